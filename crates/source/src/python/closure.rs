//! Chooses the installed packages that a step sees: those that it names, and those that they need.
//!
//! Nothing else is part of the step, so installing a package changes nothing for a step that does not use it.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use stepbox_policy::StepError;

use super::imports::Imports;
use super::names::{distribution_for, is_provided, normalized, top_level};
use super::site::{Distribution, MAX_PACKAGE_BYTES, Site, too_large};
use crate::{Package, Surroundings};

/// `imports` leaves out the workspace's own modules.
pub(super) fn packages_for(imports: &Imports, surroundings: Surroundings<'_>) -> Result<Vec<Package>, StepError> {
    let named: Vec<_> = imports.modules.keys().filter(|module| !is_provided(top_level(module))).collect();
    if named.is_empty() && imports.requirements.is_empty() && !imports.is_open {
        return Ok(Vec::new());
    }
    let sites: Vec<_> = surroundings.package_dirs.iter().filter_map(|folder| Site::open(folder)).collect();
    let mut closure = Closure { sites: &sites, packages: BTreeMap::new(), bytes: 0, seen: BTreeSet::new() };
    for module in &named {
        closure.add_named(module)?;
    }
    for requirement in &imports.requirements {
        closure.add_distribution(&normalized(requirement))?;
    }
    for module in sites.iter().filter(|_| imports.is_open).flat_map(|site| site.module_names()) {
        closure.add_module(module)?;
    }
    closure.add_extras()?;
    if surroundings.shares_interpreter && closure.packages.values().any(|package| !package.native_modules().is_empty())
    {
        let native = sites.iter().flat_map(|site| &site.distributions).filter(|distribution| distribution.is_native);
        native.into_iter().try_for_each(|distribution| closure.add_distribution(&distribution.name))?;
    }
    Ok(closure.packages.into_values().collect())
}

struct Closure<'a> {
    /// The first that has a module or a distribution gives it.
    sites: &'a [Arc<Site>],
    packages: BTreeMap<&'a str, Package>,
    bytes: u64,
    /// The names of the distributions that have been added.
    seen: BTreeSet<&'a str>,
}

/// The top-level modules that `lines` import. Reading lines is quick, and a wrong guess only adds a package.
fn imported_in<'a>(lines: impl Iterator<Item = &'a str>) -> BTreeSet<String> {
    let imports = lines.filter_map(|line| line.strip_prefix("import ").or_else(|| line.strip_prefix("from ")));
    imports.filter_map(|rest| rest.split([' ', '.', ',']).next()).map(str::to_owned).collect()
}

impl<'a> Closure<'a> {
    /// A module that the step names may import packages that its distribution does not declare.
    fn add_named(&mut self, module: &str) -> Result<(), StepError> {
        if !self.add_module(top_level(module))?
            && let Some((_, distribution)) = distribution_for(module)
        {
            self.add_distribution(&normalized(&distribution))?;
        }
        let stem = module.replace('.', "/");
        let files = [format!("{stem}/__init__.py"), format!("{stem}.py")];
        let source = self.packages.values().find_map(|package| files.iter().find_map(|file| package.get(file)));
        // An indented import may be optional.
        let names = imported_in(String::from_utf8_lossy(source.unwrap_or_default()).lines());
        names.iter().try_for_each(|name| self.add_module(name).map(drop))
    }

    /// Whether the top-level module `name` is installed.
    fn add_module(&mut self, name: &str) -> Result<bool, StepError> {
        let found = self.sites.iter().find_map(|site| Some((&**site, site.entries_of(name)?)));
        let Some((site, entries)) = found.filter(|_| !is_provided(name)) else { return Ok(false) };
        entries.iter().try_for_each(|entry| self.add_entry(site, entry)).map(|()| true)
    }

    fn add_entry(&mut self, site: &'a Site, entry: &'a str) -> Result<(), StepError> {
        if self.packages.contains_key(entry) {
            return Ok(());
        }
        let package = site.package(entry)?;
        self.bytes += package.files().len() as u64;
        if self.bytes > MAX_PACKAGE_BYTES {
            return Err(too_large(entry));
        }
        self.packages.insert(entry, package.clone());
        if site.owners(entry).next().is_some() {
            return site.owners(entry).try_for_each(|owner| self.add_from(site, owner));
        }
        // With no metadata, only its lines can tell what it needs.
        let sources = package.entries_from("").filter(|(path, _)| path.ends_with(".py"));
        let names: BTreeSet<_> = sources
            .flat_map(|(_, source)| imported_in(String::from_utf8_lossy(source).lines().map(str::trim_start)))
            .collect();
        names.iter().try_for_each(|name| self.add_module(name).map(drop))
    }

    fn find(&self, name: &str) -> Option<(&'a Site, &'a Distribution)> {
        let in_site =
            |site: &'a Arc<Site>| Some((&**site, site.distributions.iter().find(|found| found.name == name)?));
        let found = self.sites.iter().find_map(in_site);
        // The installer takes `psycopg2-binary` for `psycopg2`.
        found.or_else(|| if name == "psycopg2" { self.find("psycopg2_binary") } else { None })
    }

    fn add_distribution(&mut self, name: &str) -> Result<(), StepError> {
        self.find(name).map_or(Ok(()), |(site, distribution)| self.add_from(site, distribution))
    }

    fn add_from(&mut self, site: &'a Site, distribution: &'a Distribution) -> Result<(), StepError> {
        if self.seen.insert(&distribution.name) {
            distribution.entries.iter().try_for_each(|entry| self.add_entry(site, entry))?;
            distribution.requires.iter().try_for_each(|name| self.add_distribution(name))?;
        }
        Ok(())
    }

    /// Not those that would bring native code, since that takes another interpreter.
    fn add_extras(&mut self) -> Result<(), StepError> {
        let present = self.seen.iter().filter_map(|name| self.find(name));
        let extras: BTreeSet<_> = present.flat_map(|(_, distribution)| &distribution.extras).collect();
        for name in extras {
            if !self.brings_native_code(name, &mut self.seen.clone()) {
                self.add_distribution(name)?;
            }
        }
        Ok(())
    }

    fn brings_native_code(&self, name: &str, seen: &mut BTreeSet<&'a str>) -> bool {
        let Some((_, distribution)) = self.find(name).filter(|(_, found)| seen.insert(&found.name)) else {
            return false;
        };
        distribution.is_native || distribution.requires.iter().any(|name| self.brings_native_code(name, seen))
    }
}
