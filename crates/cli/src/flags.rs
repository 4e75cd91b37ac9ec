//! The flags that several commands share, and the options that they make.

use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use stepbox::{Compile, Mount, RunOptions, Settings, SettingsError, Workspace};

const COMPILE_VARIABLE: &str = "STEPBOX_COMPILE";

#[derive(Args)]
#[command(next_help_heading = "Limits of each sandbox")]
pub(crate) struct LimitFlags {
    /// Computing: a unit is one or two Wasm instructions [default: 100000000000]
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
    /// When to compile a step's functions to Wasm: auto (those that run hot), never or always
    #[arg(long, value_name = "WHEN", env = COMPILE_VARIABLE, default_value = "auto")]
    compile: Compile,
}

impl LimitFlags {
    pub(crate) fn added_to(&self, mut settings: Settings) -> Settings {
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
        settings.limits.extend(flags.into_iter().filter_map(|(name, text)| Some((name.to_owned(), text.clone()?))));
        settings.compile = self.compile;
        settings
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
    /// Open sockets to a host; a private one needs --allow-private too
    #[arg(long, value_name = "HOST:PORT", value_delimiter = ',')]
    allow_tcp: Vec<String>,
    /// Read only the variables and resources that match, also from outside the workspace
    #[arg(long, value_name = "GLOB")]
    allow_var: Vec<String>,
    /// See a folder, read-only unless :rw is added
    #[arg(long, value_name = "HOST_DIR:GUEST_DIR[:rw]")]
    mount: Vec<String>,
    /// Set an environment variable
    #[arg(long, value_name = "NAME=VALUE")]
    env: Vec<String>,
    /// Also trust the certificates in this PEM file
    #[arg(long, env = "STEPBOX_CA_FILE", value_name = "FILE")]
    ca_file: Option<PathBuf>,
    /// Back the Windmill client's S3 calls with this folder or bucket [default: the workspace's .stepbox/s3]
    #[arg(long, env = "STEPBOX_S3", value_name = "DIR|s3://BUCKET/PREFIX")]
    s3: Option<String>,
    /// Make the links of get_resume_urls from this URL, with {run}, {interaction} and {action} in it
    #[arg(long, env = "STEPBOX_RESUME_URL", value_name = "TEMPLATE")]
    resume_url: Option<String>,
}

impl GrantFlags {
    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = Settings::default();
        settings.environment.clone_from(&self.environment);
        settings.allow_net.clone_from(&self.allow_net);
        settings.allow_private.clone_from(&self.allow_private);
        settings.allow_tcp.clone_from(&self.allow_tcp);
        settings.s3.clone_from(&self.s3);
        settings.resume_url.clone_from(&self.resume_url);
        settings.allow_var.clone_from(&self.allow_var);
        for text in &self.mount {
            let mount: Mount = text.parse().context("--mount")?;
            ensure!(mount.host.is_dir(), "--mount: {} is not a folder", mount.host.display());
            settings.mounts.push(text.clone());
        }
        for setting in &self.env {
            let (name, value) = setting.split_once('=').with_context(|| format!("write --env {setting}=VALUE"))?;
            settings.env.insert(name.to_owned(), value.to_owned());
        }
        if let Some(file) = &self.ca_file {
            let pem = crate::arguments::read_text(file, 1 << 20)?;
            ensure!(
                pem.contains("-----BEGIN CERTIFICATE-----"),
                "--ca-file: {} holds no PEM certificate",
                file.display()
            );
            settings.certificates = Some(pem);
        }
        Ok(settings)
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
    pub(crate) fn settings(&self) -> Result<Settings> {
        let mut settings = self.limits.added_to(self.grants.settings()?);
        settings.seed = self.seed;
        // A time before the epoch stays before it, and is refused with those that are too late.
        settings.now = self.now.map(|now| {
            Duration::try_from(now.as_duration())
                .map_or(UNIX_EPOCH - Duration::from_secs(1), |since| UNIX_EPOCH + since)
        });
        Ok(settings)
    }

    /// For runs whose arguments the operator writes.
    pub(crate) fn options(&self, workspace: Option<&Workspace>) -> Result<RunOptions> {
        let mut options = options(&self.settings()?, workspace)?;
        options.trusted_args = true;
        Ok(options)
    }
}

/// For the commands that go on with a stored run. They take no limits, but compiling can be turned off for them too.
pub(crate) fn compile_in_environment() -> Result<Compile> {
    let Ok(text) = std::env::var(COMPILE_VARIABLE) else { return Ok(Compile::Auto) };
    text.parse().map_err(|why| anyhow!("{COMPILE_VARIABLE}: {why}"))
}

pub(crate) fn in_flags(error: SettingsError) -> anyhow::Error {
    anyhow!(error.spelled(|name| format!("--{}", name.replace('_', "-"))))
}

/// The workspace's settings, with `settings` on top.
pub(crate) fn options(settings: &Settings, workspace: Option<&Workspace>) -> Result<RunOptions> {
    settings.options(workspace).map_err(in_flags)
}

/// Unlike a limit, a wait may be zero.
pub(crate) fn parse_wait(text: &str) -> Result<Duration> {
    let is_zero = text.trim_end_matches(char::is_alphabetic) == "0";
    Ok(if is_zero { Duration::ZERO } else { stepbox_policy::parse_duration(text)? })
}
