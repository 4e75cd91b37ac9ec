//! Finds what the user named on the command line.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use stepbox::{Flow, Language, LoadError, Settings, StepError, Target, Workspace};

use crate::flags::in_flags;

#[derive(Args, Clone)]
pub(crate) struct TargetFlags {
    /// A script (.py, .ts, .js, .sh, .pg.sql), a component (.wasm, .wat), a flow, or a workspace path such as f/crm/quote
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

pub(crate) struct Located {
    /// The workspace that supplies settings, variables and other scripts.
    pub(crate) workspace: Option<Workspace>,
    /// Where the target itself is read from: the workspace, or else the target's own folder.
    pub(crate) home: Workspace,
    /// The target's path in `home`.
    pub(crate) path: String,
    pub(crate) is_outside: bool,
    entrypoint: Option<String>,
}

impl TargetFlags {
    /// Told from the name alone, before anything is read.
    pub(crate) fn names_script(&self) -> bool {
        Language::of_file(&self.target.to_string_lossy()).is_ok()
    }

    /// An empty target stands for the workspace, or else for the current folder.
    pub(crate) fn locate_or_workspace(&mut self) -> Result<Located> {
        if self.target.as_os_str().is_empty() {
            let found = Workspace::find(".")?.and_then(|workspace| workspace.root().map(Path::to_owned));
            self.target = self.workspace.clone().or(found).unwrap_or_else(|| ".".into());
        }
        self.locate()
    }

    pub(crate) fn locate(&self) -> Result<Located> {
        let mut settings = Settings::default();
        settings.packages.clone_from(&self.packages);
        settings.ignore_hashes = self.ignore_hashes;
        let configured = |workspace| settings.configure(workspace).map_err(in_flags);
        let workspace = match &self.workspace {
            Some(root) => Some(Workspace::open(root)?),
            None => Workspace::find(&self.target)?.map_or_else(|| Workspace::find("."), |found| Ok(Some(found)))?,
        };
        let (workspace, entrypoint) = (workspace.map(configured).transpose()?, self.entrypoint.clone());
        let text = |path: &Path| {
            path.to_str().map(str::to_owned).with_context(|| format!("the path {} is not UTF-8", path.display()))
        };

        let Ok(file) = self.target.canonicalize() else {
            let path = text(&self.target)?;
            if !path.starts_with("f/") && !path.starts_with("u/") {
                bail!("{path} does not exist");
            }
            let home = workspace.map_or_else(|| configured(Workspace::open(".")?), Ok)?;
            return Ok(Located { workspace: Some(home.clone()), home, path, is_outside: false, entrypoint });
        };
        if let Some((home, path)) =
            workspace.as_ref().and_then(|home| Some((home.clone(), file.strip_prefix(home.root()?).ok()?)))
        {
            return Ok(Located { workspace, home, path: text(path)?, is_outside: false, entrypoint });
        }
        // A flow's folder is named for the flow, and its scripts may import from beside it.
        let is_flow_folder =
            |folder: &&Path| folder.to_str().is_some_and(|name| name.ends_with(".flow") || name.ends_with("__flow"));
        let item = file.ancestors().take(2).find(is_flow_folder).unwrap_or(&file);
        let is_item = item.is_file()
            || is_flow_folder(&item)
            || ["yaml", "yml", "json"].iter().any(|ending| item.join("flow").with_extension(ending).is_file());
        let folder = item.parent().filter(|_| is_item).unwrap_or(item);
        let (home, path) = (configured(Workspace::open(folder)?)?, text(file.strip_prefix(folder)?)?);
        Ok(Located { workspace, home, path, is_outside: true, entrypoint })
    }
}

impl Located {
    /// The outer error is input that cannot be read; the inner one is a step that cannot run.
    pub(crate) fn load(&self) -> Result<Result<Target, StepError>> {
        let on_disk = self.home.root().map(|root| root.join(&self.path));
        let is_document = [".yaml", ".yml", ".json"].iter().any(|ending| self.path.to_lowercase().ends_with(ending));
        if let (true, false, Err(unsupported)) =
            (on_disk.as_ref().is_some_and(|file| file.is_file()), is_document, Language::of_file(&self.path))
        {
            return Ok(Err(unsupported));
        }
        match (
            self.home.target(&self.path).map(|target| if self.is_outside { target.into_outsider() } else { target }),
            &self.entrypoint,
        ) {
            (Ok(Target::Step(step)), Some(name)) => Ok(Ok(Target::Step(step.with_entrypoint(name)))),
            (Ok(_), Some(_)) => bail!("a flow has no --entrypoint"),
            (Ok(target), None) => Ok(Ok(target)),
            (Err(LoadError::Step(error)), _) => Ok(Err(error)),
            (Err(_), _) if on_disk.is_some_and(|folder| folder.is_dir()) && !self.home.has(&self.path) => {
                bail!("the folder {} is not a flow: it has no flow.yaml", self.shown(&self.path))
            }
            (Err(error), _) => Err(error.into()),
        }
    }

    pub(crate) fn flow(&self) -> Result<Flow> {
        match self.load()? {
            Ok(Target::Flow(flow)) => Ok(flow),
            _ => bail!("{} is not a flow; run a script with `stepbox run`", self.path),
        }
    }

    /// A file of the target's home, as the user can open it from here.
    pub(crate) fn shown(&self, file: &str) -> String {
        let path = self.home.root().unwrap_or(Path::new("")).join(file);
        let near = std::env::current_dir().ok().and_then(|here| path.strip_prefix(here).ok());
        Some(near.unwrap_or(&path).display().to_string())
            .filter(|shown| !shown.is_empty())
            .unwrap_or_else(|| ".".to_owned())
    }
}
