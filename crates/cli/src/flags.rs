//! The flags that several commands share, and the options that they make.

use std::path::PathBuf;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use clap::Args;
use stepbox::{Config, Executor, Mount, RunOptions, Store, Workspace};

use crate::output;

#[derive(Args)]
#[command(next_help_heading = "Limits of each sandbox")]
pub(crate) struct LimitFlags {
    /// About one unit for each Wasm instruction [default: 100000000000]
    #[arg(long, env = "STEPBOX_FUEL", value_name = "N")]
    fuel: Option<String>,
    /// Wall-clock time, with sleeps and calls [default: 60s]
    #[arg(long, env = "STEPBOX_TIMEOUT", value_name = "DURATION")]
    timeout: Option<String>,
    /// Memory, with the interpreter's own [default: 256MiB]
    #[arg(long, env = "STEPBOX_MEMORY", value_name = "SIZE")]
    memory: Option<String>,
    /// The result as JSON [default: 10MiB]
    #[arg(long, env = "STEPBOX_MAX_RESULT", value_name = "SIZE")]
    max_result: Option<String>,
    /// The logs that are kept [default: 1MiB]
    #[arg(long, env = "STEPBOX_MAX_LOGS", value_name = "SIZE")]
    max_logs: Option<String>,
    /// The arguments as JSON [default: 64MiB]
    #[arg(long, env = "STEPBOX_MAX_ARGS", value_name = "SIZE", hide_short_help = true)]
    max_args: Option<String>,
    /// Requests, tool calls and other calls [default: 10000]
    #[arg(long, env = "STEPBOX_MAX_CALLS", value_name = "N", hide_short_help = true)]
    max_calls: Option<String>,
    /// One HTTP body, after decompression [default: 32MiB]
    #[arg(long, env = "STEPBOX_MAX_BODY", value_name = "SIZE", hide_short_help = true)]
    max_body: Option<String>,
    /// The requests and answers of all calls [default: 256MiB]
    #[arg(long, env = "STEPBOX_MAX_TRAFFIC", value_name = "SIZE", hide_short_help = true)]
    max_traffic: Option<String>,
    /// What /tmp may hold [default: 64MiB]
    #[arg(long, env = "STEPBOX_MAX_TMP", value_name = "SIZE", hide_short_help = true)]
    max_tmp: Option<String>,
    /// What may be written to mounts [default: 256MiB]
    #[arg(long, env = "STEPBOX_MAX_WRITES", value_name = "SIZE", hide_short_help = true)]
    max_writes: Option<String>,
}

impl LimitFlags {
    pub(crate) fn apply(&self, options: &mut RunOptions) -> Result<()> {
        let flags = [
            ("fuel", &self.fuel),
            ("timeout", &self.timeout),
            ("memory", &self.memory),
            ("max_result", &self.max_result),
            ("max_logs", &self.max_logs),
            ("max_args", &self.max_args),
            ("max_calls", &self.max_calls),
            ("max_body", &self.max_body),
            ("max_traffic", &self.max_traffic),
            ("max_tmp", &self.max_tmp),
            ("max_writes", &self.max_writes),
        ];
        for (name, text) in flags.into_iter().filter_map(|(name, text)| Some((name, text.as_ref()?))) {
            options.limits.set(name, text).with_context(|| format!("--{}", name.replace('_', "-")))?;
        }
        Ok(())
    }
}

#[derive(Args)]
#[command(next_help_heading = "Grants (none by default)")]
pub(crate) struct GrantFlags {
    /// Use the grants, limits and variables of this environment of stepbox.toml
    #[arg(long, env = "STEPBOX_ENVIRONMENT", value_name = "NAME")]
    pub(crate) environment: Option<String>,
    /// Reach the public addresses of a host, of *.example.com, or of *
    #[arg(long, value_name = "HOST[:PORT]", value_delimiter = ',')]
    allow_net: Vec<String>,
    /// Reach one loopback or private address
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    allow_private: Vec<String>,
    /// Read only the variables and resources that match, also from outside the workspace
    #[arg(long, value_name = "GLOB")]
    allow_var: Vec<String>,
    /// See a folder, read-only unless :rw is added
    #[arg(long, value_name = "HOST_DIR:GUEST_DIR[:rw]")]
    mount: Vec<Mount>,
    /// Set an environment variable
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, env = "STEPBOX_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
}

impl GrantFlags {
    /// The workspace's settings, with these flags on top.
    pub(crate) fn options(&self, workspace: Option<&Workspace>) -> Result<RunOptions> {
        let mut options = match (workspace, &self.environment) {
            (Some(workspace), environment) => workspace.run_options(environment.as_deref())?,
            (None, Some(name)) => bail!("--environment {name} needs a stepbox.toml, and there is none here or above"),
            (None, None) => RunOptions::default(),
        };
        let grants = &mut options.grants;
        self.allow_net.iter().try_for_each(|pattern| grants.network.allow(pattern))?;
        self.allow_private.iter().try_for_each(|host| grants.network.allow_private(host))?;
        self.allow_var.iter().try_for_each(|glob| grants.allow_variables(glob))?;
        for mount in &self.mount {
            ensure!(mount.host.is_dir(), "--mount: {} is not a folder", mount.host.display());
            let mut mount = mount.clone();
            mount.host = std::path::absolute(&mount.host)?;
            grants.mounts.push(mount);
        }
        for setting in &self.env {
            let (name, value) = setting.split_once('=').with_context(|| format!("write --env {setting}=VALUE"))?;
            grants.env.insert(name.to_owned(), value.to_owned());
        }
        if let Some(file) = &self.ca_file {
            let pem = crate::arguments::read_text(file, 1 << 20)?;
            ensure!(
                pem.contains("-----BEGIN CERTIFICATE-----"),
                "--ca-file: {} holds no PEM certificate",
                file.display()
            );
            options.extra_certificates = Some(pem.into());
        }
        Ok(options)
    }
}

#[derive(Args)]
pub(crate) struct RunFlags {
    /// Make all randomness repeat
    #[arg(long, value_name = "N")]
    seed: Option<u64>,
    /// Start the clock here; it then advances only by sleeps
    #[arg(long, value_name = "RFC3339")]
    now: Option<jiff::Timestamp>,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    pub(crate) grants: GrantFlags,
}

impl RunFlags {
    pub(crate) fn options(&self, workspace: Option<&Workspace>) -> Result<RunOptions> {
        let mut options = self.grants.options(workspace)?;
        self.limits.apply(&mut options)?;
        ensure!(
            self.now.is_none_or(|now| (0..9_000_000_000).contains(&now.as_second())),
            "--now must lie between 1970 and 2255"
        );
        (options.seed, options.now, options.trusted_args) =
            (self.seed, self.now.map(|now| std::time::UNIX_EPOCH + now.as_duration().unsigned_abs()), true);
        Ok(options)
    }
}

/// Enough for a component with several memories, or a step that starts scripts.
pub(crate) const SCRIPT_SLOTS: u32 = 8;
/// How many steps of a flow can be under way at once.
pub(crate) const FLOW_SLOTS: u32 = 128;

pub(crate) fn store() -> Result<Store> {
    Ok(Store::open(Config::default().state_dir.context("there is no home folder; set STEPBOX_STATE_DIR")?)?)
}

/// Each slot takes a little time to set up, so a command asks for no more than it can use.
pub(crate) fn executor(slots: u32) -> Result<Executor> {
    let mut config = Config::default();
    config.slots = slots;
    config.notices = Arc::new(|notice| output::diagnose("note", notice));
    Ok(Executor::new(config)?)
}
