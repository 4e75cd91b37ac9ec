//! Reads variables and resources, and resolves `$var:`, `$jsonvar:` and `$res:` references.

use serde_json::Value;
use serde_json::value::RawValue;
use stepbox_flow::split_reference;

use super::Session;
use crate::json::{Json, replace_strings, to_json};
use crate::secrets::MASK;
use crate::variables::Variable;
use crate::{ErrorKind, StepError, locked};

/// Resources may refer to resources.
const MAX_REFERENCE_DEPTH: usize = 8;
const MAX_REFERENCES: usize = 10_000;

/// Who is asking for a value.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reader {
    /// The operator, or the definition of a resource that may be read.
    Operator,
    /// A script or flow of the workspace.
    Workspace,
    /// Any other code.
    Outsider,
}

fn not_found(what: &str, path: &str) -> StepError {
    let message = format!(
        "there is no {what} {path}; add {path}.{what}.yaml to the workspace, or set it under [{what}s] in stepbox.toml"
    );
    StepError::new(ErrorKind::Exception, message).named("NotFound")
}

/// What a step holds in place of a secret that is bound to hosts. It survives URL and form encoding.
pub(crate) fn placeholder(path: &str) -> String {
    format!("stepbox-secret-{}", &blake3::hash(path.as_bytes()).to_hex()[..24])
}

impl Session {
    pub(crate) fn require_access(&self, path: &str, reader: Reader) -> Result<(), StepError> {
        if reader == Reader::Operator || self.options.grants.allows_variable(path, reader == Reader::Workspace) {
            return Ok(());
        }
        Err(StepError::new(
            ErrorKind::Denied,
            format!("this step may not use {path}; allow it with --allow-var {path}"),
        ))
    }

    pub(crate) fn find_variable(&self, path: &str) -> Result<Option<Variable>, StepError> {
        let changed = locked(&self.changes).values.variables.get(path).cloned();
        let found = match changed.or_else(|| self.options.variables.0.as_ref()?.variables.get(path).cloned()) {
            Some(variable) => Some(variable),
            None => self.options.workspace.as_ref().map_or(Ok(None), |workspace| workspace.variable(path))?,
        };
        Ok(found.inspect(|variable| {
            if variable.secret {
                locked(&self.secrets).add(path, &variable.value);
            }
        }))
    }

    pub(crate) fn variable(&self, path: &str, reader: Reader) -> Result<String, StepError> {
        self.require_access(path, reader)?;
        let variable = self.find_variable(path)?.ok_or_else(|| {
            let mut error = not_found("variable", path);
            if self.options.variables.0.as_ref().is_some_and(|values| values.withheld.iter().any(|other| other == path))
            {
                error.message =
                    format!("the variable {path} comes from the host's environment, so it needs --environment NAME");
            }
            error
        })?;
        if self.options.test.as_ref().is_some_and(|test| test.variables.contains_key(path)) {
            self.note_use("variable", path);
        }
        if self.options.store.is_some() && !locked(&self.changes).read.variables.contains_key(path) {
            let value = if variable.secret { MASK.to_owned() } else { variable.value.clone() };
            self.change(|changes| {
                changes.read.variables.insert(path.to_owned(), Variable { value, ..variable.clone() })
            });
        }
        if variable.hosts.is_empty() {
            return Ok(variable.value);
        }
        if !locked(&self.changes).placeholders.contains(path) {
            self.change(|changes| changes.placeholders.insert(path.to_owned()));
        }
        Ok(placeholder(path))
    }

    pub(crate) fn resource(&self, path: &str, reader: Reader) -> Result<Json, StepError> {
        self.resource_at(path, reader, 0, &mut 0)
    }

    fn resource_at(&self, path: &str, reader: Reader, depth: usize, count: &mut usize) -> Result<Json, StepError> {
        self.require_access(path, reader)?;
        // A step wrote this one, so references in it are data.
        if let Some(changed) = locked(&self.changes).values.resources.get(path) {
            return Ok(to_json(changed));
        }
        let value = match self.options.variables.0.as_ref().and_then(|values| values.resources.get(path)) {
            Some(value) => Some(value.clone()),
            None => self.options.workspace.as_ref().map_or(Ok(None), |workspace| workspace.resource(path))?,
        };
        let value: Value = value.ok_or_else(|| not_found("resource", path))?;
        if self.options.store.is_some() && !locked(&self.changes).read.resources.contains_key(path) {
            self.change(|changes| changes.read.resources.insert(path.to_owned(), value.clone()));
        }
        replace_strings(&to_json(&value), |text, is_key| {
            if is_key { Ok(None) } else { self.follow(text, Reader::Operator, depth + 1, count) }
        })
    }

    fn follow(&self, text: &str, reader: Reader, depth: usize, count: &mut usize) -> Result<Option<Json>, StepError> {
        let Some((scheme, path)) = split_reference(text) else { return Ok(None) };
        let invalid = |why: String| StepError::new(ErrorKind::BadArgs, format!("cannot resolve {text}: {why}"));
        *count += 1;
        if depth > MAX_REFERENCE_DEPTH || *count > MAX_REFERENCES {
            return Err(invalid(format!(
                "references may go {MAX_REFERENCE_DEPTH} deep and number {MAX_REFERENCES}; look for a cycle"
            )));
        }
        Ok(Some(match scheme {
            "$var" => to_json(&self.variable(path, reader)?),
            "$res" => self.resource_at(path, reader, depth, count)?,
            _ => serde_json::from_str(&self.variable(path, reader)?)
                .map_err(|error| invalid(format!("its value is not JSON: {error}")))?,
        }))
    }

    /// What one reference stands for.
    pub(crate) fn resolve_reference(&self, text: &str, reader: Reader) -> Result<Option<Json>, StepError> {
        self.follow(text, reader, 0, &mut 0)
    }

    /// The operator's arguments with their references resolved, if they have any.
    pub(super) fn resolve_arguments(&self, args: &str) -> Result<Option<Json>, StepError> {
        let Some(args) = args.contains('$').then(|| serde_json::from_str::<&RawValue>(args).ok()).flatten() else {
            return Ok(None);
        };
        let mut count = 0;
        let resolve =
            |text: &str, is_key| if is_key { Ok(None) } else { self.follow(text, Reader::Operator, 0, &mut count) };
        replace_strings(args, resolve).map(Some)
    }
}
