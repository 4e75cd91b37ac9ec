//! The packages that a step had in format 1, where every import line of every package counted.
//!
//! A batch of that format names its step by a hash of those, and must still resume.

use std::collections::BTreeSet;
use std::path::PathBuf;

use stepbox_policy::StepError;

use super::imports::{Need, imports_of};
use super::names::is_provided;
use super::site::Site;
use super::{PACKAGES, own_files, own_top_levels};
use crate::Bundle;
use crate::content::Content;

pub(crate) fn gathered(bundle: &Bundle, package_dirs: &[PathBuf]) -> Result<Bundle, StepError> {
    let sites: Vec<_> = package_dirs.iter().filter_map(|folder| Site::open(folder)).collect();
    let mut queue = Vec::new();
    for path in own_files(bundle) {
        let imports = imports_of(path, &bundle.text(path)?)?;
        let stated = imports.modules.into_iter().filter(|(_, need)| *need > Need::Named).map(|(name, _)| name);
        queue.extend(stated.chain(imports.for_types));
    }
    let own = own_top_levels(bundle);
    queue.retain(|name| !own.contains(name));
    let (mut bundle, mut seen) = (bundle.without_packages(), BTreeSet::new());
    while let Some(name) = queue.pop() {
        let file = format!("{name}.py");
        let entry_in =
            |site: &Site| site.entries_of(&name)?.iter().find(|entry| **entry == name || **entry == file).cloned();
        let found = sites.iter().find_map(|site| Some((site, entry_in(site)?)));
        let Some((site, entry)) = found.filter(|_| !is_provided(&name) && seen.insert(name.clone())) else { continue };

        let mut packages = vec![site.package(&entry)?];
        for owner in site.owners(&entry) {
            for metadata in owner.entries.iter().filter(|entry| entry.ends_with(".dist-info")) {
                packages.push(site.package(metadata)?);
            }
            let needed = site.distributions.iter().filter(|other| owner.requires.contains(&other.name));
            queue.extend(needed.flat_map(|other| &other.entries).map(|entry| entry.trim_end_matches(".py").to_owned()));
        }
        for (path, content) in packages.iter().flat_map(|package| package.entries_from("")) {
            if path.ends_with(".py") {
                let text = String::from_utf8_lossy(content);
                let lines = text.lines().map(str::trim_start);
                let imports = lines.filter_map(|line| line.strip_prefix("import ").or(line.strip_prefix("from ")));
                queue.extend(imports.filter_map(|rest| rest.split([' ', '.', ',', '/']).next()).map(str::to_owned));
            }
            if !path.ends_with(".dist-info/entry_points.txt") {
                let content = if path.ends_with(".so") { &[] } else { content };
                bundle.files.insert(format!("{PACKAGES}{path}"), Content(content.to_vec()));
            }
        }
    }
    Ok(bundle)
}
