//! The paths of a workspace's scripts and flows, and their files.

use crate::Language;

pub(crate) const FLOW_FOLDER_ENDINGS: [&str; 2] = [".flow", "__flow"];
pub(crate) const DOCUMENT_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];
/// A script with modules of its own lies in a folder.
pub(crate) const SCRIPT_IN_FOLDER: &str = "__mod/script";

/// The one name of a script or flow that rules, stubs and the gate see: `f/a/x` for `f/a/x.py`,
/// `f/a/x__mod/script.ts` and `f/a/x.flow/flow.yaml`.
pub(crate) fn canonical(path: &str) -> &str {
    let path = without_scheme(path).trim_start_matches("./").trim_end_matches('/');
    split_ending(path).map_or_else(|| script_name(flow_path(path)), |(stem, _)| script_name(stem))
}

/// Windmill's clients accept a reference where a path is meant.
pub(crate) fn without_scheme(path: &str) -> &str {
    ["$var:", "$res:", "res://"].iter().find_map(|scheme| path.strip_prefix(scheme)).unwrap_or(path)
}

/// `f/a/x` for the stem of `f/a/x.py` or `f/a/x__mod/script.py`.
pub(crate) fn script_name(stem: &str) -> &str {
    stem.strip_suffix(SCRIPT_IN_FOLDER).unwrap_or(stem)
}

/// `f/a/x` for `f/a/x.flow/flow.yaml`, and `a/x` for `a/x.yaml`.
pub(crate) fn flow_path(file: &str) -> &str {
    let stem = DOCUMENT_ENDINGS.iter().find_map(|ending| without_ending(file, ending)).unwrap_or(file);
    let folder = stem.strip_suffix("/flow").unwrap_or(stem);
    FLOW_FOLDER_ENDINGS.iter().find_map(|ending| folder.strip_suffix(ending)).unwrap_or(folder)
}

pub(crate) fn is_flow_file(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    DOCUMENT_ENDINGS
        .iter()
        .any(|ending| name.strip_suffix(ending).is_some_and(|stem| stem == "flow" || stem.ends_with(".flow")))
}

/// `name`, taken from the folder of `file`.
pub(crate) fn beside(file: &str, name: &str) -> String {
    let mut parts: Vec<_> = file.split('/').collect();
    parts.pop();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if !parts.is_empty() => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

/// `("f/a/x", ".bun.ts")` for `f/a/x.bun.ts`.
pub(crate) fn split_ending(file: &str) -> Option<(&str, &str)> {
    Language::file_endings().find_map(|(ending, _)| Some((without_ending(file, ending)?, ending)))
}

/// `file` without `ending`, which may be in either case.
pub(crate) fn without_ending<'a>(file: &'a str, ending: &str) -> Option<&'a str> {
    let (stem, own) = file.split_at_checked(file.len().checked_sub(ending.len())?)?;
    own.eq_ignore_ascii_case(ending).then_some(stem)
}

/// Whether `file` can hold the value of a secret.
pub(crate) fn holds_variables(file: &str) -> bool {
    let is_variable =
        |ending| without_ending(file, ending).and_then(|stem| without_ending(stem, ".variable")).is_some();
    without_ending(file, "stepbox.toml").is_some() || DOCUMENT_ENDINGS.into_iter().any(is_variable)
}
