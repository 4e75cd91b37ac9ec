//! What a Python step imports and may not have.

use std::collections::BTreeMap;

use stepbox_policy::StepError;

use super::imports::{Need, module_name};
use super::names::{distribution_for, is_provided, is_unavailable, normalized, top_level};
use super::{all_imports, outside_imports, own_files};
use crate::{Bundle, Requirement};

/// The folders of a workspace.
const WORKSPACE_ROOTS: [&str; 2] = ["f", "u"];

pub(crate) fn requirements(bundle: &Bundle) -> Result<Vec<Requirement>, StepError> {
    let (imports, packages) = (outside_imports(bundle)?, bundle.python_packages());
    let has_metadata = |name: &str| {
        let mut paths = packages.iter().filter_map(|package| package.entries_from("").next());
        paths.any(|(path, _)| {
            path.contains(".dist-info/") && path.split('-').next().map(normalized).as_deref() == Some(name)
        })
    };
    let mut found = BTreeMap::new();
    for name in &imports.requirements {
        let key = normalized(name);
        let is_installed = has_metadata(&key);
        found.insert(key, Requirement { name: name.clone(), is_guessed: false, is_optional: false, is_installed });
    }
    for (module, need) in imports.modules.iter().filter(|(_, need)| **need > Need::Named) {
        let is_foreign = !is_provided(top_level(module)) && !WORKSPACE_ROOTS.contains(&top_level(module));
        let Some((provided, name)) = distribution_for(module).filter(|_| is_foreign) else { continue };
        let key = normalized(&name);
        let is_guessed = !has_metadata(&key);
        let is_installed = !is_guessed || packages.iter().any(|package| package.has_module(provided));
        let requirement = found.entry(key).or_insert(Requirement { name, is_guessed, is_optional: true, is_installed });
        requirement.is_optional &= *need == Need::Optional;
    }
    found.remove("wmill");
    Ok(found.into_values().collect())
}

/// The modules that the step cannot do without, whether or not they are there.
pub(crate) fn required_modules(bundle: &Bundle) -> Result<Vec<String>, StepError> {
    let modules = all_imports(bundle)?.modules.into_iter();
    Ok(modules.filter(|(_, need)| *need == Need::Required).map(|(module, _)| module).collect())
}

/// A sentence for each import of the standard library or of the workspace that must fail.
pub(crate) fn impossible_imports(bundle: &Bundle) -> Result<Vec<String>, StepError> {
    let own: Vec<_> = own_files(bundle).map(|path| format!("{}.", module_name(path))).collect();
    let mut problems = Vec::new();
    let mut reported: Option<String> = None;
    for module in required_modules(bundle)? {
        let dotted = format!("{module}.");
        let is_found = own.iter().any(|file| file.starts_with(&dotted) || dotted.starts_with(file));
        if is_found || reported.as_ref().is_some_and(|parent| dotted.starts_with(parent)) {
            continue;
        }
        if is_unavailable(&module) {
            problems.push(format!("it imports {module}, a part of the standard library that a sandbox does not have"));
        } else if WORKSPACE_ROOTS.contains(&top_level(&module)) && module.split('.').count() > 2 {
            problems.push(format!("it imports {module}, and there is no such script in the workspace"));
        } else {
            continue;
        }
        reported = Some(dotted);
    }
    Ok(problems)
}
