//! Expands `${…}` in a configuration, in the spellings of Claude Code, Cursor and VS Code.

use std::env::{self, VarError};
use std::path::Path;

pub(super) struct References<'a> {
    workspace_folder: Option<&'a Path>,
    values_read: Vec<String>,
}

impl<'a> References<'a> {
    pub(super) fn new(workspace_folder: Option<&'a Path>) -> Self {
        Self { workspace_folder, values_read: Vec::new() }
    }

    /// The values of the environment variables that were referred to, which may be secrets.
    pub(super) fn values_read(&self) -> &[String] {
        &self.values_read
    }

    /// The error continues a sentence whose subject is the setting.
    pub(super) fn expand(&mut self, text: &str) -> Result<String, String> {
        let mut expanded = String::new();
        let mut rest = text;
        while let Some((before, opened)) = rest.split_once("${")
            && let Some((reference, after)) = opened.split_once('}')
        {
            expanded.push_str(before);
            expanded.push_str(&self.resolve(reference)?);
            rest = after;
        }
        Ok(expanded + rest)
    }

    fn resolve(&mut self, reference: &str) -> Result<String, String> {
        match reference {
            "userHome" => env::var("HOME").map_err(|_| "refers to `${userHome}`, and `HOME` is not set".to_owned()),
            "workspaceFolder" => self.workspace_folder.and_then(Path::to_str).map(str::to_owned).ok_or_else(|| {
                "refers to `${workspaceFolder}`, which only a file in `.vscode` or `.cursor` has".to_owned()
            }),
            "pathSeparator" | "/" => Ok(std::path::MAIN_SEPARATOR_STR.to_owned()),
            _ if reference.starts_with("input:") => {
                Err("refers to `${input:…}`, which only an editor can ask for; use `${env:NAME}`".to_owned())
            }
            _ => self.variable(reference.strip_prefix("env:").unwrap_or(reference)),
        }
    }

    fn variable(&mut self, reference: &str) -> Result<String, String> {
        let (name, default) = match reference.split_once(":-") {
            Some((name, default)) => (name, Some(default)),
            None => (reference, None),
        };
        let is_name = !name.is_empty() && name.bytes().all(|byte| byte.is_ascii_alphanumeric() || byte == b'_');
        if !is_name || reference.contains("${") {
            return Err("has a reference that is none of `${NAME}`, `${NAME:-DEFAULT}` and `${env:NAME}`".to_owned());
        }
        match (env::var(name), default) {
            (Ok(value), Some(default)) if value.is_empty() => Ok(default.to_owned()),
            (Ok(value), _) => {
                self.values_read.push(value.clone());
                Ok(value)
            }
            (Err(VarError::NotPresent), Some(default)) => Ok(default.to_owned()),
            (Err(VarError::NotPresent), None) => Err(format!("refers to the variable `{name}`, which is not set")),
            (Err(VarError::NotUnicode(_)), _) => Err(format!("refers to the variable `{name}`, which is not UTF-8")),
        }
    }
}
