//! `stepbox.toml`. It grants nothing by merely being there: grants, and variables that come from
//! the host's environment, apply only for an environment that the user names.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Read;
use std::path::Path;

use serde::Deserialize;
use serde_json::Value;

use super::Settings;
use crate::workspace::hidden_cause;
use crate::{LoadError, RunOptions, Workspace};

const FILE: &str = "stepbox.toml";
/// Of the settings, and of a file of certificates.
const MAX_BYTES: usize = 1 << 20;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct SettingsFile {
    limits: BTreeMap<String, toml::Value>,
    variables: BTreeMap<String, VariableSetting>,
    resources: BTreeMap<String, Value>,
    environments: BTreeMap<String, Environment>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Environment {
    limits: BTreeMap<String, toml::Value>,
    variables: BTreeMap<String, VariableSetting>,
    resources: BTreeMap<String, Value>,
    allow_net: Vec<String>,
    allow_private: Vec<String>,
    allow_tcp: Vec<String>,
    allow_var: Vec<String>,
    s3: Option<String>,
    resume_url: Option<String>,
    mount: Vec<String>,
    env: BTreeMap<String, String>,
    ca_file: Option<String>,
}

#[derive(Deserialize)]
#[serde(
    untagged,
    expecting = "a variable is a string, or a table with `value` or `env`, and maybe `secret` and `hosts`"
)]
enum VariableSetting {
    Plain(String),
    Detailed(DetailedVariable),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct DetailedVariable {
    value: Option<String>,
    env: Option<String>,
    secret: Option<bool>,
    #[serde(default)]
    hosts: Vec<String>,
}

impl Workspace {
    /// Options for running in this workspace: the limits, variables and resources of its
    /// `stepbox.toml`, and those of the named `environment` with its grants.
    pub fn run_options(&self, environment: Option<&str>) -> Result<RunOptions, LoadError> {
        let text = self.read_text(FILE)?.unwrap_or_default();
        if text.len() > MAX_BYTES {
            return Err(LoadError::Unreadable(format!("{FILE} may be at most 1MiB")));
        }
        let options = toml::from_str(&text)
            // The error's own text quotes the line, which may hold a secret.
            .map_err(|error: toml::de::Error| {
                let before = error.span().and_then(|span| text.get(..span.start)).unwrap_or_default();
                format!("line {}: {}{}", before.split('\n').count(), error.message().trim_end(), hidden_cause(&text))
            })
            .and_then(|settings| self.apply(settings, environment));
        options.map_err(|why| LoadError::Unreadable(format!("{FILE}: {}", why.trim_end())))
    }

    fn apply(&self, mut file: SettingsFile, environment: Option<&str>) -> Result<RunOptions, String> {
        let chosen = match environment {
            None => Environment::default(),
            Some(name) if !file.environments.contains_key(name) && self.syncs_with(name) => Environment::default(),
            Some(name) => file.environments.remove(name).ok_or_else(|| {
                let known: Vec<_> = file.environments.keys().map(String::as_str).collect();
                format!(
                    "there is no [environments.{name}]{}{}",
                    if known.is_empty() { "" } else { "; there are " },
                    known.join(", ")
                )
            })?,
        };
        let mut options =
            RunOptions { workspace: Some(self.clone().specific_to(environment)), ..RunOptions::default() };
        options.environment = environment.map(str::to_owned);
        file.variables.extend(chosen.variables);
        for (path, variable) in file.variables {
            set_variable(&mut options, &path, variable, environment.is_some())
                .map_err(|why| format!("the variable {path}: {why}"))?;
        }
        options.variables.belong_to_workspace();

        let root = self.root().unwrap_or(Path::new("."));
        let as_text = |value: toml::Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
        let read =
            |file: String| read_certificates(&root.join(&file)).map_err(|why| format!("cannot read {file}: {why}"));
        let settings = Settings {
            limits: file.limits.into_iter().chain(chosen.limits).map(|(name, value)| (name, as_text(value))).collect(),
            allow_net: chosen.allow_net,
            allow_private: chosen.allow_private,
            allow_tcp: chosen.allow_tcp,
            s3: chosen.s3,
            resume_url: chosen.resume_url,
            allow_var: chosen.allow_var,
            mounts: chosen.mount,
            env: chosen.env,
            certificates: chosen.ca_file.map(read).transpose()?,
            resources: file.resources.into_iter().chain(chosen.resources).collect(),
            ..Settings::default()
        };
        let spell =
            |name: &str| if settings.limits.contains_key(name) { format!("limits.{name}") } else { name.to_owned() };
        settings.apply(&mut options, root).map_err(|error| error.spelled(spell))?;
        Ok(options)
    }
}

fn read_certificates(file: &Path) -> Result<String, String> {
    let mut bytes = Vec::new();
    let read = File::open(file).and_then(|file| file.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes));
    if read.map_err(|error| error.to_string())? > MAX_BYTES {
        return Err("it is larger than 1MiB".to_owned());
    }
    stepbox_source::decode(&bytes)
}

fn set_variable(
    options: &mut RunOptions,
    path: &str,
    setting: VariableSetting,
    reads_host: bool,
) -> Result<(), String> {
    let DetailedVariable { value, env, secret, hosts } = match setting {
        VariableSetting::Plain(value) => {
            DetailedVariable { value: Some(value), env: None, secret: None, hosts: Vec::new() }
        }
        VariableSetting::Detailed(detailed) => detailed,
    };
    let secret = secret.unwrap_or(env.is_some()) || !hosts.is_empty();
    let value = match (value, env) {
        (Some(value), None) => value,
        (None, Some(_)) if !reads_host => {
            options.variables.withhold(path);
            return Ok(());
        }
        (None, Some(name)) => {
            std::env::var(&name).map_err(|_| format!("set the environment variable {name}, which it comes from"))?
        }
        _ => return Err("give either `value` or `env`".to_owned()),
    };
    if !secret {
        options.variables.set(path, value);
        return Ok(());
    }
    options
        .variables
        .set_secret(path, value, &hosts.iter().map(String::as_str).collect::<Vec<_>>())
        .map_err(|error| error.to_string())
}
