//! Reads and sets variables and resources, and resolves `$var:`, `$jsonvar:` and `$res:` references.

use serde_json::value::RawValue;
use stepbox_flow::split_reference;
use stepbox_policy::json::{quoted, replace_strings};
use stepbox_policy::{Limit, format_size};
use url::Url;

use super::RunContext;
use crate::json::{Json, from_text, to_json};
use crate::secrets::{Disclosure, MASK, Secret, placeholder};
use crate::tasks::locked;
use crate::variables::Variable;
use crate::{Author, ErrorKind, Fix, StepError};

/// Resources may refer to resources.
const MAX_REFERENCE_DEPTH: usize = 8;
const MAX_REFERENCES: usize = 10_000;
const MAX_SET_VALUES: usize = 1000;
/// Everything that is masked is searched for in all output.
const MAX_SECRET_BYTES: usize = 64 << 10;
const MAX_SECRET_FORMS_BYTES: usize = 1 << 20;

/// One read, with the references that it leads to.
struct Reading {
    author: Author,
    /// The resource whose definition is being read. What that refers to needs no grant of its own.
    resource: Option<String>,
    depth: usize,
    references: usize,
    bytes: usize,
}

impl Reading {
    fn by(author: Author) -> Self {
        Self { author, resource: None, depth: 0, references: 0, bytes: 0 }
    }
}

fn not_found(what: &str, path: &str) -> StepError {
    let message = format!(
        "there is no {what} {path}; add {path}.{what}.yaml to the workspace, or set it under [{what}s] in stepbox.toml"
    );
    StepError::new(ErrorKind::Exception, message).named("NotFound")
}

/// For a host call that is malformed, or asks too much.
pub(crate) fn invalid_call(why: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::Exception, format!("the call is not valid: {why}")).named("InvalidRequest")
}

impl RunContext {
    pub(crate) fn require_access(&self, author: Author, path: &str) -> Result<(), StepError> {
        if self.options.grants.lets_read(author, path) {
            return Ok(());
        }
        let error = StepError::new(ErrorKind::Denied, format!("this step may not use {path}"));
        Err(error.with_fix(Fix::AllowVariable { path: path.to_owned() }))
    }

    /// The variable as the options or the workspace define it, whatever steps have set.
    pub(super) fn defined_variable(&self, path: &str) -> Result<Option<Variable>, StepError> {
        match self.options.variables.0.as_ref().and_then(|values| values.variables.get(path)) {
            Some(variable) => Ok(Some(variable.clone())),
            None => Ok(self.options.workspace.as_ref().map_or(Ok(None), |workspace| workspace.variable(path))?),
        }
    }

    /// For the host's own use. It checks no grant.
    pub(super) fn find_variable(&self, path: &str) -> Result<Option<Variable>, StepError> {
        let changed = self.changes().values.variables.get(path).cloned();
        let recorded =
            || locked(&self.recorded_secrets).get(path).map(|secret| Variable::new(secret.value.clone(), true));
        let found =
            changed.or_else(recorded).map_or_else(|| self.defined_variable(path), |variable| Ok(Some(variable)))?;
        if let Some(variable) = found.as_ref().filter(|variable| variable.secret) {
            self.secrets().add(Secret::undisclosed(path, &variable.value));
        }
        Ok(found)
    }

    /// Notes that code is given a secret, so that what the run stores can be kept from those who may not read it.
    fn disclose(&self, path: &str, value: &str, disclosure: Disclosure) {
        self.note_disclosure(path, &disclosure);
        self.secrets().add(Secret::disclosed(path, value, disclosure));
    }

    pub(crate) fn note_disclosure(&self, path: &str, disclosure: &Disclosure) {
        let mut changes = self.changes();
        let before = changes.disclosures.get(path).cloned();
        let after = changes.disclosures.entry(path.to_owned()).or_default();
        after.merge(disclosure);
        let is_new = before.as_ref() != Some(after);
        changes.unsaved |= is_new;
    }

    pub(crate) fn variable(&self, author: Author, path: &str) -> Result<String, StepError> {
        self.require_access(author, path)?;
        self.hand_out_variable(path, &Reading::by(author))
    }

    fn is_overridden(&self, path: &str) -> bool {
        self.options.test.as_ref().is_some_and(|test| test.variables.contains_key(path))
    }

    fn hand_out_variable(&self, path: &str, reading: &Reading) -> Result<String, StepError> {
        let variable = self.find_variable(path)?.ok_or_else(|| {
            let mut error = not_found("variable", path);
            if self.options.variables.0.as_ref().is_some_and(|values| values.withheld.iter().any(|other| other == path))
            {
                error.message =
                    format!("the variable {path} comes from the host's environment, so it needs --environment NAME");
            }
            error
        })?;
        if self.is_overridden(path) {
            self.note_use("variable", path);
        }
        if self.options.store.is_some() && !self.changes().read.variables.contains_key(path) {
            let value = if variable.secret { MASK.to_owned() } else { variable.value.clone() };
            self.change(|changes| {
                changes.read.variables.insert(path.to_owned(), Variable { value, ..variable.clone() })
            });
        }
        if !variable.hosts.is_empty() {
            if !self.changes().placeholders.contains(path) {
                self.change(|changes| changes.placeholders.insert(path.to_owned()));
            }
            return Ok(placeholder(path));
        }
        if variable.secret {
            let disclosure = Disclosure {
                resources: reading.resource.iter().cloned().collect(),
                by_operator: reading.author == Author::Operator,
                from_embedder: variable.from_embedder,
            };
            self.disclose(path, &variable.value, disclosure);
        }
        Ok(variable.value)
    }

    pub(crate) fn resource(&self, author: Author, path: &str) -> Result<Json, StepError> {
        self.require_access(author, path)?;
        self.hand_out_resource(path, &mut Reading::by(author)).map(from_text)
    }

    fn hand_out_resource(&self, path: &str, reading: &mut Reading) -> Result<String, StepError> {
        // A step wrote this one, so references in it are data.
        if let Some(changed) = self.changes().values.resources.get(path) {
            return Ok(changed.get().to_owned());
        }
        let outer = reading.resource.clone();
        let value = match self.case_resource(path) {
            Some(value) => value.clone(),
            None => {
                reading.resource.get_or_insert_with(|| path.to_owned());
                self.defined_resource(path)?.ok_or_else(|| not_found("resource", path))?
            }
        };
        if self.options.store.is_some() && !self.changes().read.resources.contains_key(path) {
            self.change(|changes| changes.read.resources.insert(path.to_owned(), value.clone()));
        }
        reading.depth += 1;
        let resolved = self.follow_all(value.get(), reading)?;
        reading.depth -= 1;
        reading.resource = outer;
        Ok(resolved.unwrap_or_else(|| value.get().to_owned()))
    }

    fn case_resource(&self, path: &str) -> Option<&Json> {
        self.options.test.as_ref()?.resources.get(path)
    }

    fn defined_resource(&self, path: &str) -> Result<Option<Json>, StepError> {
        if let Some(value) = self.options.variables.0.as_ref().and_then(|values| values.resources.get(path)) {
            return Ok(Some(value.clone()));
        }
        let value = self.options.workspace.as_ref().map_or(Ok(None), |workspace| workspace.resource(path))?;
        Ok(value.as_ref().map(to_json))
    }

    /// `None` if `json` holds no reference.
    fn follow_all(&self, json: &str, reading: &mut Reading) -> Result<Option<String>, StepError> {
        replace_strings(json, |text, is_key| if is_key { Ok(None) } else { self.follow(text, reading) })
    }

    /// The JSON that `text` stands for, if it is a reference.
    fn follow(&self, text: &str, reading: &mut Reading) -> Result<Option<String>, StepError> {
        let Some((scheme, path)) = split_reference(text) else { return Ok(None) };
        if reading.depth == 0 && self.options.test.as_ref().is_some_and(|test| test.literals.contains(text)) {
            return Ok(None);
        }
        let invalid = |why: String| StepError::new(ErrorKind::BadArgs, format!("cannot resolve {text}: {why}"));
        reading.references += 1;
        if reading.depth > MAX_REFERENCE_DEPTH || reading.references > MAX_REFERENCES {
            return Err(invalid(format!(
                "references may go {MAX_REFERENCE_DEPTH} deep and number {MAX_REFERENCES}; look for a cycle"
            )));
        }
        // What a test supplies itself is no secret to it.
        let is_supplied = if scheme == "$res" { self.case_resource(path).is_some() } else { self.is_overridden(path) };
        if reading.resource.is_none() && !is_supplied {
            self.require_access(reading.author, path)?;
        }
        let bytes_before = reading.bytes;
        let json = match scheme {
            "$var" => quoted(&self.hand_out_variable(path, reading)?),
            "$res" => self.hand_out_resource(path, reading)?,
            _ => serde_json::from_str::<&RawValue>(&self.hand_out_variable(path, reading)?)
                .map(|json| json.get().to_owned())
                .map_err(|error| invalid(format!("its value is not JSON: {error}")))?,
        };
        reading.bytes = bytes_before + json.len();
        if reading.bytes as u64 > self.options.limits.max_args {
            return Err(self.options.limits.exceeded(Limit::Args));
        }
        Ok(Some(json))
    }

    /// A script's arguments with their references resolved, if they have any and are more than data.
    pub(crate) fn resolve_arguments(&self, args: &str) -> Result<Option<String>, StepError> {
        if let Some(shared) = self.options.shared_args.as_ref().filter(|shared| shared.has_references()) {
            let mut reading = Reading::by(shared.author);
            return shared.replaced_in(args, |value| self.follow_all(value, &mut reading)).map(Some);
        }
        if self.args_author == Author::Data || !args.contains('$') {
            return Ok(None);
        }
        self.follow_all(args, &mut Reading::by(self.args_author))
    }

    /// The arguments of a flow or of one of its steps, where those that a batch gives every row have their own author.
    pub(crate) fn with_shared_author(&self, args: stepbox_flow::Json) -> stepbox_flow::Json {
        match self.options.shared_args.as_ref().filter(|shared| shared.has_references()) {
            Some(shared) => shared.attributed_in(&args),
            None => args,
        }
    }

    /// A value of a flow with its references resolved. Only the operator's have more rights than the
    /// flow's author, also where another flow wrote them.
    pub(crate) fn resolve(
        &self,
        value: &stepbox_flow::Json,
        flow_author: Author,
    ) -> Result<stepbox_flow::Json, StepError> {
        let mut reading = Reading::by(flow_author);
        value.resolve_references(&mut |text, author| {
            reading.author = if author == Author::Operator { author } else { author.min(flow_author) };
            reading.references = 0;
            Ok(self.follow(text, &mut reading)?.unwrap_or_else(|| quoted(text)))
        })
    }

    fn require_room(&self, path: &str) -> Result<(), StepError> {
        let values = &self.changes().values;
        let is_new = !values.variables.contains_key(path) && !values.resources.contains_key(path);
        if is_new && values.variables.len() + values.resources.len() >= MAX_SET_VALUES {
            return Err(invalid_call(format!("a run may set at most {MAX_SET_VALUES} variables and resources")));
        }
        Ok(())
    }

    /// A variable that was secret stays so.
    pub(crate) fn set_variable(&self, path: String, value: String, secret: bool) -> Result<(), StepError> {
        self.require_room(&path)?;
        let secret = secret || self.find_variable(&path)?.is_some_and(|old| old.secret);
        if secret {
            if value.len() > MAX_SECRET_BYTES || value.len() + self.secrets().total_bytes() > MAX_SECRET_FORMS_BYTES {
                let [one, all] = [MAX_SECRET_BYTES, MAX_SECRET_FORMS_BYTES].map(|bytes| format_size(bytes as u64));
                return Err(invalid_call(format!(
                    "a secret may have at most {one}, and all forms of a run's secrets {all} together"
                )));
            }
            self.disclose(&path, &value, Disclosure::default());
        }
        self.change(|changes| changes.values.variables.insert(path, Variable::new(value, secret)));
        Ok(())
    }

    pub(crate) fn set_resource(&self, path: String, value: Json) -> Result<(), StepError> {
        self.require_room(&path)?;
        self.change(|changes| changes.values.resources.insert(path, value));
        Ok(())
    }

    /// The path and value of each secret that is bound to the host of `url`.
    pub(crate) fn secrets_bound_to<'a>(&'a self, url: &'a Url) -> impl Iterator<Item = (&'a str, &'a str)> {
        let bound = self
            .options
            .variables
            .secrets()
            .filter(|(_, variable)| variable.hosts.iter().any(|host| host.matches(url)));
        bound.map(|(path, variable)| (path.as_str(), variable.value.as_str()))
    }

    /// Placeholders can be guessed, so only those that this run has handed out count.
    pub(crate) fn has_handed_out_placeholder(&self, path: &str) -> bool {
        self.changes().placeholders.contains(path)
    }
}
