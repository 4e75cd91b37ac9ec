//! The flows and scripts at a path of a workspace.

use crate::paths::{SCRIPT_IN_FOLDER, is_flow_file, split_ending};
use crate::{LoadError, Workspace};

const FOLDERS_OF_PARTS: [&str; 6] = [".app/", "__app/", ".raw_app/", "__raw_app/", "__mod/", ".fileset/"];

/// Files, by their paths from the root.
#[derive(Default)]
pub(crate) struct Items {
    pub(crate) flows: Vec<String>,
    pub(crate) scripts: Vec<String>,
    /// Source files that are neither synced scripts nor parts of an item. Any of them may be a step.
    pub(crate) loose: Vec<String>,
}

/// The flow or script at `path`, or all of those under the folder `path`. `""` is the root.
pub(crate) fn items_at(workspace: &Workspace, path: &str) -> Result<Items, LoadError> {
    if let Some(file) = workspace.flow_file(path)? {
        return Ok(Items { flows: vec![file], ..Items::default() });
    }
    let missing = match workspace.script_file(path) {
        Ok((file, _)) => return Ok(Items { scripts: vec![file], ..Items::default() }),
        Err(missing) => missing,
    };
    let (all, folder) = (workspace.files()?, format!("{}/", path.trim_end_matches('/')));
    let inside = all.iter().filter(|file| path.is_empty() || file.starts_with(&folder)).cloned();
    // What Windmill never gets, such as tests, counts only in a folder that has nothing else.
    let (excluded, synced): (Vec<_>, Vec<_>) = inside.partition(|file| workspace.excludes(file));
    let inside = if synced.is_empty() { excluded } else { synced };
    let (flows, others): (Vec<_>, Vec<_>) =
        inside.into_iter().partition(|file| is_flow_file(file) && !file.contains(".fileset/"));
    let has_loose_steps = !(path.is_empty() && workspace.is_synced());
    if flows.is_empty() && others.is_empty() && !path.is_empty() {
        return Err(if let LoadError::Unreadable(_) = missing { nothing_at(path) } else { missing });
    }
    let mut items = Items { flows, ..Items::default() };
    for file in others {
        let Some((stem, _)) = split_ending(&file) else { continue };
        // In a synced workspace, a script is a file that has metadata beside it.
        let has_metadata =
            ["yaml", "json"].iter().any(|ending| all.binary_search(&format!("{stem}.script.{ending}")).is_ok());
        let holds_file = |flow: &String| {
            flow.rsplit_once('/')
                .is_some_and(|(folder, name)| name.starts_with("flow.") && file.starts_with(&format!("{folder}/")))
        };
        let is_part = FOLDERS_OF_PARTS.iter().any(|folder| file.contains(folder)) || items.flows.iter().any(holds_file);
        if has_metadata
            || stem.ends_with(SCRIPT_IN_FOLDER)
            || !is_part && (file.starts_with("f/") || file.starts_with("u/"))
        {
            items.scripts.push(file);
        } else if !is_part && has_loose_steps {
            items.loose.push(file);
        }
    }
    Ok(items)
}

pub(crate) fn nothing_at(path: &str) -> LoadError {
    LoadError::Unreadable(match path {
        "" => "the folder holds no flow, and no script under f/ or u/".to_owned(),
        _ => format!("there is no flow or script at {path}"),
    })
}
