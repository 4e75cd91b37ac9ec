//! What `wmill.yaml` says: which files `wmill sync` leaves out, and which Windmill workspaces it syncs with.

use std::fs::File;
use std::io::Read;
use std::path::Path;

use globset::GlobBuilder;
use serde_json::Value;

/// The first that is there counts. All but the first are older names.
const WORKSPACE_KEYS: [&str; 4] = ["workspaces", "gitBranches", "environments", "git_branches"];
const COMMON: &str = "commonSpecificItems";
const MAX_GIT_FILE_BYTES: u64 = 4096;

/// Null if there is no such file.
#[derive(Default)]
pub(super) struct SyncSettings(pub(super) Value);

fn matches(globs: &Value, file: &str) -> bool {
    let mut globs = globs.as_array().into_iter().flatten().filter_map(Value::as_str);
    globs.any(|glob| {
        GlobBuilder::new(glob).literal_separator(true).build().is_ok_and(|glob| glob.compile_matcher().is_match(file))
    })
}

impl SyncSettings {
    fn table(&self) -> &Value {
        WORKSPACE_KEYS.iter().find_map(|key| self.0.get(key)).unwrap_or(&Value::Null)
    }

    /// Each Windmill workspace's name, with its settings.
    fn workspaces(&self) -> impl Iterator<Item = (&str, &Value)> {
        let entries = self.table().as_object().into_iter().flatten();
        entries.map(|(name, entry)| (name.as_str(), entry)).filter(|(name, _)| *name != COMMON)
    }

    pub(super) fn names(&self) -> impl Iterator<Item = &str> {
        self.workspaces().map(|(name, _)| name)
    }

    /// The Windmill workspace that belongs to the Git branch that is checked out around `root`.
    pub(super) fn name_for_branch(&self, root: &Path) -> Option<&str> {
        self.names().next()?;
        let branch = current_branch(root)?;
        let is_its = |(name, entry): &(&str, &Value)| entry["gitBranch"].as_str().unwrap_or(name) == branch;
        self.workspaces().find(is_its).map(|(name, _)| name)
    }

    /// Whether the Windmill workspace `name` has an own file for the variable or resource at `path`.
    pub(super) fn is_specific(&self, name: &str, path: &str, kind: &str) -> bool {
        let lists = [&self.table()[COMMON], &self.table()[name]["specificItems"]];
        lists.iter().any(|list| matches(&list[format!("{kind}s")], &format!("{path}.{kind}.yaml")))
    }

    pub(super) fn excludes(&self, file: &str) -> bool {
        matches(&self.0["excludes"], file)
    }

    pub(super) fn exists(&self) -> bool {
        !self.0.is_null()
    }
}

fn current_branch(root: &Path) -> Option<String> {
    let read = |file: &Path| {
        let (file, mut text) = (file.is_file().then(|| File::open(file))?.ok()?, String::new());
        file.take(MAX_GIT_FILE_BYTES).read_to_string(&mut text).ok().map(|_| text.trim().to_owned())
    };
    let top = root.ancestors().find(|folder| folder.join(".git").exists())?;
    // In a linked work tree, `.git` is a file that names the folder.
    let linked = read(&top.join(".git"));
    let folder = linked.as_deref().and_then(|text| text.strip_prefix("gitdir: ")).unwrap_or(".git");
    read(&top.join(folder).join("HEAD"))?.strip_prefix("ref: refs/heads/").map(str::to_owned)
}
