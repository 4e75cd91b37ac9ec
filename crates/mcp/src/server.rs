//! What all calls share.

use std::path::Path;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use serde_json::Value;
use stepbox::{CodeTool, Executor, RunOptions, Service, ToolSpec, Workspace};
use tokio::sync::{OnceCell, watch};

use crate::catalog;
use crate::replies::Outputs;

/// What the operator fixes at the start. No call can change it.
pub struct Setup {
    /// Runs the steps.
    pub executor: Executor,
    /// The workspace, limits and grants. The server puts the questions of their gate to the client's user.
    pub options: RunOptions,
    /// The paths of the scripts and flows that are tools of their own.
    pub offered: Vec<String>,
    /// How long a question waits for its answer.
    pub ask_timeout: Duration,
}

pub(crate) struct Server {
    pub(crate) setup: Setup,
    /// One for each of `setup.offered`.
    specs: OnceCell<Vec<ToolSpec>>,
    pub(crate) code: CodeTool,
    pub(crate) outputs: Outputs,
    /// Each call under way listens to this.
    pub(crate) has_ended: watch::Sender<bool>,
}

impl Server {
    pub(crate) fn new(mut setup: Setup) -> Result<Self> {
        // A model writes the arguments, so references in them stay text.
        setup.options.trusted_args = false;
        let server = Self {
            setup,
            specs: OnceCell::new(),
            code: CodeTool::default(),
            outputs: Outputs::default(),
            has_ended: watch::Sender::new(false),
        };
        let mut names = Vec::new();
        for path in &server.setup.offered {
            let name = ToolSpec::new(server.workspace()?.target(path)?.name(), "", &Value::Null).name;
            ensure!(
                !names.contains(&name) && !catalog::is_built_in(&name),
                "--tool {path}: another tool is called {name}"
            );
            names.push(name);
        }
        Ok(server)
    }

    pub(crate) fn root(&self) -> Option<&Path> {
        self.setup.options.workspace.as_ref()?.root()
    }

    /// Opened for each call, so that edits show.
    pub(crate) fn workspace(&self) -> Result<Workspace> {
        let on_disk = self.setup.options.workspace.as_ref().filter(|workspace| workspace.root().is_some());
        Ok(on_disk.context("this server has no workspace; start it as `stepbox mcp WORKSPACE`")?.reopened()?)
    }

    /// A component's schema takes a compile, which the handshake must not wait for.
    pub(crate) async fn specs(&self) -> &[ToolSpec] {
        let load = async || {
            let mut specs = Vec::new();
            for path in &self.setup.offered {
                let unfit = |error| ToolSpec::new(path, &format!("Cannot run now: {error}"), &Value::Null);
                specs.push(self.spec(path).await.unwrap_or_else(unfit));
            }
            specs
        };
        self.specs.get_or_init(load).await
    }

    async fn spec(&self, path: &str) -> Result<ToolSpec> {
        let (workspace, mut options) = (self.workspace()?, RunOptions::default());
        options.workspace = Some(workspace.clone());
        let target = Service::new(&self.setup.executor, &options).load(path).await?;
        Ok(target.tool_spec(&self.setup.executor, &workspace).await?)
    }
}
