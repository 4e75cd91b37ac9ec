//! Installs Python packages.
//!
//! `pip` lists and downloads, `resolver` chooses the versions, `plan` decides what changes and what is said, and `wheel`
//! and `site` write the files. The folder is not touched until every wheel is unpacked.

mod graph;
mod indexes;
mod listing;
mod marker;
mod metadata;
mod pip;
mod pip_log;
mod plan;
mod preference;
mod project;
mod recipes;
mod record;
mod requests;
mod requirement;
mod resolver;
mod search;
mod site;
mod wheel;

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result};

use self::indexes::Indexes;
use self::listing::Kind;
use self::plan::{Change, Plan};
use self::recipes::Inputs;
use self::requests::Requests;
use self::site::{Installed, Site};
use self::wheel::Wheel;
use crate::folder::Folder;
use crate::types::{Failure, Options};

/// The sandbox has its own code in the place of this package's native module.
const COMPLETED_BY_THE_SANDBOX: &str = "psycopg2-binary";

/// Adds `requirements` and what they need to `folder`, and returns those that could not be installed.
///
/// What is there already stays as it is, if it still fits. A pin that cannot run gets the nearest version that can.
/// `notify` is given a line for each such thing that the user should know.
///
/// # Errors
/// If nothing can be installed: there is no pip, an index is not a folder or URL, or the folder cannot be written.
pub fn install_python(
    folder: &Path,
    requirements: &[String],
    options: &Options,
    notify: &dyn Fn(&str),
) -> Result<Vec<Failure>> {
    PythonInstaller::new(options)?.install(folder, requirements, notify)
}

/// Does what [`install_python`] does for several folders, and looks up, downloads and builds each package only once.
pub struct PythonInstaller {
    options: Options,
    indexes: Indexes,
    /// Why each of these failed. They take minutes, so they are not tried again.
    failed_builds: BTreeMap<String, String>,
}

impl PythonInstaller {
    /// Fails if an index is neither a folder nor a URL.
    pub fn new(options: &Options) -> Result<Self> {
        Ok(Self { options: options.clone(), indexes: Indexes::new(options)?, failed_builds: BTreeMap::new() })
    }

    /// See [`install_python`].
    pub fn install(&mut self, folder: &Path, requirements: &[String], notify: &dyn Fn(&str)) -> Result<Vec<Failure>> {
        let folder = Folder::open(folder)?;
        let site = Site::read(folder.path())?;
        let installed = site.installed();
        let mut failures = Vec::new();
        let mut met = requests::earlier(&folder.requested());
        let requests = requests::merge(&met, requirements, &mut failures);

        let mut plan = self.plan(&requests, &installed)?;
        let mut causes = BTreeMap::new();
        if self.options.may_build && !plan.to_build.is_empty() {
            for name in &plan.to_build {
                if !self.failed_builds.contains_key(name)
                    && let Err(error) = self.build(name, notify)
                {
                    self.failed_builds.insert(name.clone(), format!("{error:#}"));
                }
                causes.extend(self.failed_builds.get(name).map(|cause| (name.clone(), cause.clone())));
            }
            plan = self.plan(&requests, &installed)?;
        }
        for (name, cause) in plan.failures {
            causes.entry(name).or_insert(cause);
        }

        let done = apply(&folder, &site, &self.indexes, plan.changes, &mut causes)?;
        plan.notes.iter().chain(done.iter().flat_map(|change| &change.notes)).for_each(|note| notify(note));
        let is_lacking = |it: &&Change| it.candidate.kind == Kind::Half && it.name != COMPLETED_BY_THE_SANDBOX;
        let halves: Vec<_> = done.iter().filter(is_lacking).map(|it| &*it.name).collect();
        if !halves.is_empty() {
            notify(&format!(
                "installed without their native code (many packages work without it): {}",
                halves.join(", ")
            ));
        }

        for (name, cause) in &causes {
            failures.push(Failure::new(requests.get(name).and_then(|it| it.line.as_ref()).unwrap_or(name), cause));
        }
        met.extend(requests.into_iter().filter(|(name, _)| !causes.contains_key(name)));
        folder.set_requested(&met.values().map(|it| it.requirement.to_string()).collect::<Vec<_>>())?;
        Ok(failures)
    }

    fn plan(&mut self, requests: &Requests, installed: &BTreeMap<String, Installed>) -> Result<Plan> {
        let resolution = resolver::resolve(requests, installed, &mut self.indexes)?;
        Ok(plan::plan(&resolution, requests, &self.indexes.recipes))
    }

    fn build(&mut self, name: &str, notify: &dyn Fn(&str)) -> Result<()> {
        let numpy_wheel = recipes::needs_numpy(name).then(|| self.indexes.numpy_wheel()).transpose()?;
        let inputs = Inputs { pip: self.indexes.pip()?, python_sysconfig: self.options.python_sysconfig, numpy_wheel };
        self.indexes.recipes.build(name, &inputs, notify)
    }
}

/// Returns the changes that were made, and adds to `causes` why the others were not.
fn apply(
    folder: &Folder,
    site: &Site,
    indexes: &Indexes,
    changes: Vec<Change>,
    causes: &mut BTreeMap<String, String>,
) -> Result<Vec<Change>> {
    if changes.is_empty() {
        return Ok(changes);
    }
    folder.require_no_links()?;
    // Beside the folder, so that the files can be moved in.
    let parent = folder.path().parent().context("a package folder cannot be the root")?;
    let staging = tempfile::tempdir_in(parent).with_context(|| format!("cannot write to {}", parent.display()))?;
    let mut unpacked = Vec::new();
    for change in changes {
        let Change { name, candidate, .. } = &change;
        let wheel = indexes.path(name, candidate).with_context(|| format!("the wheel of {name} is gone"))?;
        match Wheel::open(&wheel, name).and_then(|wheel| wheel.unpack(candidate.kind, &staging.path().join(name))) {
            Ok(files) => unpacked.push((change, files)),
            Err(error) => drop(causes.insert(change.name, format!("its wheel cannot be unpacked: {error:#}"))),
        }
    }
    // All leave before any arrives, since a file can pass from one package to another.
    let written = site.remove(&unpacked.iter().map(|(change, _)| &*change.name).collect()).and_then(|()| {
        unpacked.iter().try_for_each(|(change, files)| site.add(&staging.path().join(&change.name), files))
    });
    folder.mark_changed()?;
    written?;
    Ok(unpacked.into_iter().map(|(change, _)| change).collect())
}
