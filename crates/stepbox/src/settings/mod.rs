//! Limits and grants as a user gives them, and the options that they make.

mod file;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Deserialize;
use serde_json::Value;

use crate::time::LATEST_START;
use crate::{Compile, InvalidSetting, LoadError, Mount, ObjectStorage, RunOptions, Workspace};

const MAX_RESUME_URL_BYTES: usize = 4096;

/// What a user can set by flags, keyword arguments or a file, not yet checked. The default grants nothing.
#[derive(Clone, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Settings {
    /// An environment of the workspace's `stepbox.toml`, which the other fields add to.
    pub environment: Option<String>,
    /// More folders of Python packages, or `node_modules` folders.
    pub packages: Vec<PathBuf>,
    /// Use a script's file where a flow pins a hash that is not known.
    pub ignore_hashes: bool,
    /// Texts such as `30s` and `64MiB`, by the name of a field of [`Limits`](crate::Limits).
    pub limits: BTreeMap<String, String>,
    /// Hosts whose public addresses may be called.
    pub allow_net: Vec<String>,
    /// Loopback or private addresses that may be called, each with its port.
    pub allow_private: Vec<String>,
    /// Hosts to which sockets may be opened, each with its port.
    pub allow_tcp: Vec<String>,
    /// What backs the Windmill client's S3 calls: `DIR` or `s3://BUCKET/PREFIX`.
    pub s3: Option<String>,
    /// What the links of `get_resume_urls` are made from, with `{run}`, `{interaction}` and `{action}` in it.
    pub resume_url: Option<String>,
    /// Globs of the variables and resources that may be read.
    pub allow_var: Vec<String>,
    /// Each as `HOST_DIR:GUEST_DIR[:rw]`.
    pub mounts: Vec<String>,
    /// The steps' environment variables.
    pub env: BTreeMap<String, String>,
    /// Certificates in PEM form, to trust besides the system's.
    pub certificates: Option<String>,
    /// Variables that are not secret, by path.
    pub variables: BTreeMap<String, String>,
    /// Secrets by path, each with the hosts that it is bound to, if any.
    pub secrets: BTreeMap<String, (String, Vec<String>)>,
    /// Resources by path.
    pub resources: BTreeMap<String, Value>,
    /// Makes all randomness repeat.
    pub seed: Option<u64>,
    /// Where the clock starts.
    pub now: Option<SystemTime>,
    /// When the functions of scripts are compiled.
    pub compile: Compile,
}

/// A setting that is wrong.
#[derive(Clone, Debug, thiserror::Error)]
#[error("{}", self.spelled(str::to_owned))]
#[non_exhaustive]
pub struct SettingsError {
    /// The name of the field or the limit, unless the message tells which it is.
    pub setting: Option<String>,
    /// What is wrong with it.
    pub message: String,
}

impl SettingsError {
    fn of(setting: &str, message: impl ToString) -> Self {
        Self { setting: Some(setting.to_owned()), message: message.to_string() }
    }

    /// The message after the setting's name, as `spell` writes that for the reader.
    pub fn spelled(&self, spell: impl FnOnce(&str) -> String) -> String {
        self.setting
            .as_deref()
            .map_or_else(|| self.message.clone(), |name| format!("{}: {}", spell(name), self.message))
    }
}

impl From<InvalidSetting> for SettingsError {
    fn from(error: InvalidSetting) -> Self {
        Self { setting: None, message: error.to_string() }
    }
}

impl From<LoadError> for SettingsError {
    fn from(error: LoadError) -> Self {
        Self { setting: None, message: error.to_string() }
    }
}

impl Settings {
    /// `workspace` with `packages` and `ignore_hashes` applied.
    pub fn configure(&self, workspace: Workspace) -> Result<Workspace, SettingsError> {
        if let Some(folder) = self.packages.iter().find(|folder| !folder.is_dir()) {
            return Err(SettingsError::of("packages", format!("{} is not a folder", folder.display())));
        }
        let workspace = workspace.with_packages(self.packages.iter().cloned());
        Ok(if self.ignore_hashes { workspace.ignoring_hashes() } else { workspace })
    }

    /// The options for runs in `workspace`: those of its `stepbox.toml`, with these settings on top.
    pub fn options(&self, workspace: Option<&Workspace>) -> Result<RunOptions, SettingsError> {
        let mut options = match (workspace, &self.environment) {
            (Some(workspace), environment) => self.configure(workspace.clone())?.run_options(environment.as_deref())?,
            (None, Some(name)) => {
                return Err(SettingsError::of(
                    "environment",
                    format!("`{name}` needs a workspace with a stepbox.toml"),
                ));
            }
            (None, None) if self.packages.is_empty() => RunOptions::default(),
            (None, None) => self.configure(Workspace::empty())?.run_options(None)?,
        };
        self.apply(&mut options, &std::env::current_dir().unwrap_or_default())?;
        Ok(options)
    }

    /// Relative folders start at `folder`.
    pub(crate) fn apply(&self, options: &mut RunOptions, folder: &Path) -> Result<(), SettingsError> {
        for (name, text) in &self.limits {
            options.limits.set(name, text).map_err(|error| SettingsError::of(name, error))?;
        }

        let grants = &mut options.grants;
        self.allow_net.iter().try_for_each(|pattern| grants.network.allow(pattern))?;
        self.allow_private.iter().try_for_each(|host| grants.network.allow_private(host))?;
        self.allow_tcp.iter().try_for_each(|host| grants.network.allow_tcp(host))?;
        self.allow_var.iter().try_for_each(|glob| grants.allow_variables(glob))?;
        for mount in &self.mounts {
            let mut mount: Mount = mount.parse()?;
            mount.host = folder.join(&mount.host);
            grants.mounts.push(mount);
        }
        if let Some(storage) = &self.s3 {
            grants.s3 = Some(match storage.parse().map_err(|error| SettingsError::of("s3", error))? {
                ObjectStorage::Folder(path) => ObjectStorage::Folder(folder.join(path)),
                bucket => bucket,
            });
        }
        grants.env.extend(self.env.clone());
        if let Some(template) = &self.resume_url {
            check_resume_url(template).map_err(|why| SettingsError::of("resume_url", why))?;
            options.resume_url = Some(template.as_str().into());
        }
        if let Some(certificates) = &self.certificates {
            options.extra_certificates = Some(certificates.as_str().into());
        }

        for (path, value) in &self.variables {
            options.variables.set(path, value);
        }
        for (path, (value, hosts)) in &self.secrets {
            options.variables.set_secret(path, value, &hosts.iter().map(String::as_str).collect::<Vec<_>>())?;
        }
        for (path, value) in &self.resources {
            options.variables.set_resource(path, value.clone());
        }

        if self.now.is_some_and(|now| !(UNIX_EPOCH..UNIX_EPOCH + LATEST_START).contains(&now)) {
            return Err(SettingsError::of("now", "it must lie between 1970 and 2255"));
        }
        options.seed = self.seed;
        options.now = self.now;
        options.compile = options.compile.combined_with(self.compile);
        Ok(())
    }
}

fn check_resume_url(template: &str) -> Result<(), String> {
    if template.len() > MAX_RESUME_URL_BYTES {
        return Err(format!("it may have at most {MAX_RESUME_URL_BYTES} bytes"));
    }
    let filled =
        ["{run}", "{interaction}", "{action}"].iter().fold(template.to_owned(), |url, it| url.replace(it, "x"));
    if filled.contains(['{', '}']) {
        return Err("only {run}, {interaction} and {action} are filled in".to_owned());
    }
    url::Url::parse(&filled).map(drop).map_err(|error| format!("`{template}` is not a URL: {error}"))
}
