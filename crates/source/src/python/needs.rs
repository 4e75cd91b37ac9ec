//! What a Python step imports and may not have.

use std::collections::BTreeMap;

use stepbox_policy::StepError;

use super::imports::{Need, module_name};
use super::names::{distribution_for, is_provided, is_unavailable, normalized, top_level};
use super::{all_imports, outside_imports, own_files};
use crate::{Bundle, Package, Requirement};

/// The folders of a workspace.
const WORKSPACE_ROOTS: [&str; 2] = ["f", "u"];
/// Distributions that the sandbox has its own code for.
const BUILT_IN: [&str; 3] = ["wmill", "psycopg_binary", "psycopg_c"];

/// The version in the name of the distribution's folder of metadata. `name` is normalised.
fn installed_version<'a>(packages: &'a [Package], name: &str) -> Option<&'a str> {
    let paths = packages.iter().filter_map(|package| package.entries_from("").next());
    let mut releases = paths.filter_map(|(path, _)| path.split_once(".dist-info/")?.0.split_once('-'));
    // The installer takes `psycopg2-binary` for `psycopg2`.
    releases.find(|(found, _)| [name, &format!("{name}_binary")].contains(&&*normalized(found))).map(|(_, it)| it)
}

pub(crate) fn requirements(bundle: &Bundle) -> Result<Vec<Requirement>, StepError> {
    let (imports, packages) = (outside_imports(bundle)?, bundle.python_packages());
    let has_metadata = |name: &str| installed_version(&packages, name).is_some();
    let mut found = BTreeMap::new();
    for name in &imports.requirements {
        let key = normalized(name);
        // Only the installer can tell whether a marker holds.
        let (is_installed, is_optional) = (has_metadata(&key), name.contains(';'));
        found.insert(key, Requirement { name: name.clone(), is_guessed: false, is_optional, is_installed });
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
    found.retain(|name, _| !BUILT_IN.contains(&name.as_str()));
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

/// A sentence for each version that a comment pins and the step does not get.
pub(crate) fn unmet_pins(bundle: &Bundle) -> Result<Vec<String>, StepError> {
    let packages = bundle.python_packages();
    let unmet = |requirement: &String| {
        let pinned = requirement.split_once("==").filter(|_| !requirement.contains([';', ',', '*']))?.1.trim();
        let installed = installed_version(&packages, &normalized(requirement))?;
        (installed.trim_end_matches(".0") != pinned.trim_end_matches(".0"))
            .then(|| format!("it asks for {requirement}, and gets {installed}, the version that is installed"))
    };
    Ok(all_imports(bundle)?.requirements.iter().filter_map(unmet).collect())
}
