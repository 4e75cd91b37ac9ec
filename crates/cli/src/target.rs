//! Finds what the user named on the command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use stepbox::{Language, LoadError, Step, StepError, Workspace};

#[derive(Args)]
pub(crate) struct TargetFlags {
    /// A script (.py, .ts, .js), a component (.wasm, .wat), a flow, or a workspace path such as f/crm/quote
    pub(crate) target: PathBuf,
    /// Call this function or export instead of main
    #[arg(long, value_name = "NAME")]
    entrypoint: Option<String>,
    /// The workspace's root [default: found above the target, or above the current folder]
    #[arg(long, env = "STEPBOX_WORKSPACE", value_name = "DIR")]
    workspace: Option<PathBuf>,
    /// Also look for packages in this folder or node_modules
    #[arg(long, env = "STEPBOX_PACKAGES", value_name = "DIR", value_delimiter = ':')]
    packages: Vec<PathBuf>,
    /// Use the file at a script's path where a flow pins a hash
    #[arg(long)]
    ignore_hashes: bool,
}

pub(crate) struct Target {
    /// The workspace that supplies settings, variables and other scripts.
    pub(crate) workspace: Option<Workspace>,
    /// Where the target itself is read from: the workspace, or else the target's own folder.
    pub(crate) home: Workspace,
    /// The target's path in `home`.
    pub(crate) path: String,
    is_outside: bool,
    entrypoint: Option<String>,
}

impl TargetFlags {
    pub(crate) fn locate(&self) -> Result<Target> {
        for folder in &self.packages {
            ensure!(folder.is_dir(), "--packages: {} is not a folder", folder.display());
        }
        let configured = |workspace: Workspace| {
            let workspace = workspace.with_packages(self.packages.iter().cloned());
            if self.ignore_hashes { workspace.ignoring_hashes() } else { workspace }
        };
        let workspace = match &self.workspace {
            Some(root) => Some(Workspace::open(root)?),
            None => Workspace::find(&self.target)?.map_or_else(|| Workspace::find("."), |found| Ok(Some(found)))?,
        };
        let (workspace, entrypoint) = (workspace.map(configured), self.entrypoint.clone());
        let text = |path: &Path| {
            path.to_str().map(str::to_owned).with_context(|| format!("the path {} is not UTF-8", path.display()))
        };

        let Ok(file) = self.target.canonicalize() else {
            let path = text(&self.target)?;
            if !path.starts_with("f/") && !path.starts_with("u/") {
                bail!("{path} does not exist");
            }
            let home = workspace.map_or_else(|| Workspace::open(".").map(configured), Ok)?;
            return Ok(Target { workspace: Some(home.clone()), home, path, is_outside: false, entrypoint });
        };
        if let Some((home, path)) =
            workspace.as_ref().and_then(|home| Some((home.clone(), file.strip_prefix(home.root()?).ok()?)))
        {
            return Ok(Target { workspace, home, path: text(path)?, is_outside: false, entrypoint });
        }
        let folder = file.parent().unwrap_or(&file);
        let (home, path) = (configured(Workspace::open(folder)?), text(file.strip_prefix(folder)?)?);
        Ok(Target { workspace, home, path, is_outside: true, entrypoint })
    }
}

impl Target {
    /// The outer error is input that cannot be read; the inner one is a step that cannot run.
    pub(crate) fn step(&self) -> Result<Result<Step, StepError>> {
        let file = self.home.root().map(|root| root.join(&self.path)).filter(|file| file.is_file());
        let loaded = match file.map(|file| (Language::of_file(&self.path), file)) {
            Some((Err(unsupported), _)) => return Ok(Err(unsupported)),
            Some((Ok(language), file)) if self.is_outside => {
                self.home.outside_step(language, &self.path, crate::arguments::read(&file, 64 << 20)?)
            }
            _ => self.home.script(&self.path),
        };
        match (loaded, &self.entrypoint) {
            (Ok(step), Some(name)) => Ok(Ok(step.with_entrypoint(name))),
            (Ok(step), None) => Ok(Ok(step)),
            (Err(LoadError::Step(error)), _) => Ok(Err(error)),
            (Err(error), _) => Err(error.into()),
        }
    }
}
