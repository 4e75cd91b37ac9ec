//! `stepbox worker`.

use std::path::PathBuf;
use std::process::ExitCode;

use anyhow::Result;
use clap::Args;
use stepbox::Workspace;
use stepbox_views::count;
use tokio::signal::ctrl_c;
use tokio::signal::unix::{SignalKind, signal};

use crate::flags::{GrantFlags, LimitFlags, options};
use crate::machine::{FLOW_SLOTS, allow_open_files, cores, executor};
use crate::nats::ConnectionFlags;
use crate::output;

#[derive(Args)]
pub(crate) struct Worker {
    /// The NATS server, such as nats://localhost:4222 or tls://USER:PASSWORD@HOST:4222
    #[arg(long, env = "STEPBOX_NATS", value_name = "URL", hide_env_values = true)]
    nats: String,
    /// How many rows run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    jobs: Option<u32>,
    /// Take settings and variables from this workspace; jobs read only what --allow-var names
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    grants: GrantFlags,
}

impl Worker {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let workspace = self.workspace.as_ref().map(Workspace::open).transpose()?;
        let options = options(&self.limits.added_to(self.grants.settings()?), workspace.as_ref())?;
        let (queue, jobs) = (self.connection.connect(&self.nats).await?, self.jobs.unwrap_or_else(cores));
        let mut worker = stepbox_nats::Worker::join(queue, executor(jobs + FLOW_SLOTS)?, options, jobs).await?;
        allow_open_files(jobs);
        let mut terminate = signal(SignalKind::terminate())?;
        output::inform(&format!("ready for {} at once", count(jobs as usize, "row")));
        tokio::select! { () = worker.serve() => {}, _ = terminate.recv() => {}, _ = ctrl_c() => {} }
        output::inform("finishing the rows under way");
        worker.finish(ctrl_c()).await;
        Ok(ExitCode::SUCCESS)
    }
}
