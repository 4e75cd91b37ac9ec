//! `stepbox mcp`: a Model Context Protocol server on standard input and output.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use stepbox::{McpServers, Workspace};

use crate::flags::{RunFlags, options};
use crate::gate::GateFlags;
use crate::machine::{allow_open_files, executor};
use crate::output;

/// How many sandboxes can exist at once, most of them waiting on I/O.
const SLOTS: u32 = 1024;

#[derive(Args)]
pub(crate) struct Mcp {
    /// The workspace's root [default: found above the current folder; without one, only run_code is offered]
    workspace: Option<PathBuf>,
    /// Offer this script or flow as a tool of its own
    #[arg(long = "tool", value_name = "PATH")]
    offered: Vec<String>,
    /// Let code call the tools of the MCP servers in this file, which holds {"mcpServers": {…}}
    #[arg(long, value_name = "FILE")]
    tools_from: Option<PathBuf>,
    /// Also look for packages in this folder or node_modules
    #[arg(long, env = "STEPBOX_PACKAGES", value_name = "DIR", value_delimiter = ':')]
    packages: Vec<PathBuf>,
    /// Use the file at a script's path where a flow pins a hash
    #[arg(long)]
    ignore_hashes: bool,
    #[command(flatten)]
    flags: RunFlags,
    #[command(flatten)]
    gate: GateFlags,
}

impl Mcp {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let workspace =
            self.workspace.as_ref().map_or_else(|| Workspace::find("."), |root| Workspace::open(root).map(Some))?;
        let mut settings = self.flags.settings()?;
        let (packages, missing): (_, Vec<_>) = self.packages.into_iter().partition(|folder| folder.is_dir());
        for folder in missing {
            output::diagnose("warning", &format!("--packages: {} is not a folder, and is left out", folder.display()));
        }
        settings.packages = packages;
        settings.ignore_hashes = self.ignore_hashes;
        let mut options = options(&settings, workspace.as_ref())?;
        options.gate = self.gate.gate()?;
        allow_open_files(SLOTS);
        let servers = match &self.tools_from {
            Some(file) => Some(McpServers::connect_file(file).await.map_err(output::plain)?),
            None => None,
        };
        if let Some(servers) = &servers {
            servers.warnings().iter().for_each(|warning| output::diagnose("warning", warning));
            options.tools.merge(servers.tools()).map_err(output::plain)?;
        }
        let setup = stepbox_mcp::Setup {
            executor: executor(SLOTS)?,
            options,
            offered: self.offered,
            ask_timeout: self.gate.ask_timeout,
        };
        let served = stepbox_mcp::serve(setup).await;
        if let Some(servers) = servers {
            servers.close().await;
        }
        served.map(|()| ExitCode::SUCCESS)
    }
}
