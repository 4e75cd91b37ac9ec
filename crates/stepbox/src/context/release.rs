//! Decides which of the secrets in stored data code may be given: those that it could have read directly.

use stepbox_flow::split_reference;

use super::RunContext;
use crate::secrets::{Disclosure, MASK, Secret, Secrets, placeholder};
use crate::store::{Row, StoredRun};
use crate::tasks::locked;
use crate::{Author, StepError, StoreError};

/// What to do if a row of format 1 refers to a secret that is gone.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Missing {
    Refuse,
    Mask,
}

/// Code that is to be given data from a recorded run.
#[derive(Clone, Copy)]
pub(crate) struct Recipient<'a> {
    pub(crate) author: Author,
    /// The operator has chosen to give it the run's arguments, and so what those led to.
    pub(crate) has_operators_args: bool,
    pub(crate) recording: &'a StoredRun,
}

impl RunContext {
    /// Makes the secrets in `row` known to the run, so that they stay masked. Gives the paths of those that are gone.
    pub(crate) fn open(&self, row: &mut Row, missing: Missing) -> Result<Vec<String>, StoreError> {
        let (mut found, mut gone) = (Vec::new(), Vec::new());
        row.fill_references(|path| match self.find_variable(path) {
            Ok(Some(variable)) if !variable.hosts.is_empty() => Ok(placeholder(path)),
            Ok(Some(variable)) => {
                if found.iter().all(|secret: &Secret| secret.path != path) {
                    found.push(Secret::disclosed(path, &variable.value, Disclosure::default()));
                }
                Ok(variable.value)
            }
            _ if missing == Missing::Mask => {
                gone.push(path.to_owned());
                Ok(MASK.to_owned())
            }
            _ => Err(StoreError::Refused(format!(
                "the run used the secret {path}, which cannot be found now; supply it as when the run began"
            ))),
        })?;
        row.secrets.extend(found);
        let mut known = self.secrets();
        for secret in &row.secrets {
            known.add(Secret::undisclosed(&secret.path, &secret.value));
        }
        Ok(gone)
    }

    /// The same for a row or a turn that the run carries on from, so that it also remembers how each secret was disclosed.
    pub(crate) fn take_over(&self, secrets: &[Secret]) {
        let mut known = self.secrets();
        for secret in secrets {
            known.add(secret.clone());
        }
    }

    /// Whether code by `author` could get the secret at `path` in this run, by the way that it was disclosed in another.
    pub(super) fn require_disclosure(
        &self,
        author: Author,
        path: &str,
        disclosure: &Disclosure,
    ) -> Result<(), StepError> {
        if disclosure.from_embedder && self.defined_variable(path)?.is_none() {
            let message = format!("this run has not been given the secret {path}; supply it as before");
            return Err(StepError::new(crate::ErrorKind::Denied, message));
        }
        let operators = locked(&self.operators_paths);
        let is_in_arguments = operators.contains(path) || !operators.is_disjoint(&disclosure.resources);
        drop(operators);
        if is_in_arguments || self.changes().disclosures.contains_key(path) {
            return Ok(());
        }
        if !disclosure.resources.iter().any(|resource| self.options.grants.lets_read(author, resource)) {
            self.require_access(author, path)?;
        }
        Ok(())
    }

    /// Notes what the operator's references in a flow's `input` lead to. They are resolved only when a step gets them,
    /// and a step before that one must not be denied its state for it.
    pub(crate) fn note_operators_references(&self, input: &stepbox_flow::Json) {
        if self.args_author == Author::Operator {
            let mut paths = locked(&self.operators_paths);
            input.each_reference(&mut |text, _| paths.extend(split_reference(text).map(|(_, path)| path.to_owned())));
        }
    }

    /// The path under which `value` is bound to hosts now.
    fn binding_of(&self, value: &str) -> Option<&str> {
        self.options.variables.bound().find(|(_, variable)| variable.value == value).map(|(path, _)| path.as_str())
    }

    /// Those of `secrets` that code was once given, and that have been bound to hosts since.
    pub(crate) fn bound_since(&self, secrets: &[Secret]) -> Secrets {
        let disclosed = secrets.iter().filter(|secret| secret.disclosure.is_some());
        Secrets::bound(disclosed.filter_map(|secret| Some((self.binding_of(&secret.value)?, secret.value.as_str()))))
    }

    fn may_receive(&self, Recipient { author, has_operators_args, recording }: Recipient<'_>, secret: &Secret) -> bool {
        let disclosure = secret.disclosure.clone().unwrap_or_default();

        let author = if disclosure.by_operator && has_operators_args { Author::Operator } else { author };
        // Elsewhere, the same path is another secret.
        let is_same_place = recording.environment == self.scope.environment && self.is_workspace_of(recording);
        let is_current =
            || self.defined_variable(&secret.path).is_ok_and(|now| now.is_some_and(|now| now.value == secret.value));
        self.require_disclosure(author, &secret.path, &disclosure).is_ok() && (is_same_place || is_current())
    }

    pub(crate) fn is_workspace_of(&self, run: &StoredRun) -> bool {
        run.workspace_id.as_deref() == self.scope.workspace.as_deref()
    }

    /// Those of a recording's `secrets` that `recipient` must not get, each with what it gets instead.
    pub(crate) fn withheld(&self, recipient: Recipient<'_>, secrets: &[Secret]) -> Secrets {
        let (allowed, forbidden): (Vec<_>, Vec<_>) =
            secrets.iter().partition(|secret| self.may_receive(recipient, secret));
        let mut withheld = self.bound_since(secrets);
        for secret in forbidden.into_iter().filter(|secret| allowed.iter().all(|other| other.value != secret.value)) {
            withheld.add(secret.clone());
        }
        withheld
    }

    /// Lets a replay read secrets as the recording has them, so that a rotation makes no difference.
    pub(crate) fn use_recorded(&self, recipient: Recipient<'_>, secrets: &[Secret]) {
        let is_usable = |secret: &&Secret| {
            let is_bound = self.options.variables.bound().any(|(path, _)| *path == secret.path);
            secret.disclosure.is_some()
                && !is_bound
                && self.binding_of(&secret.value).is_none()
                && self.may_receive(recipient, secret)
        };
        let usable: Vec<_> =
            secrets.iter().filter(is_usable).map(|secret| (secret.path.clone(), secret.clone())).collect();
        locked(&self.recorded_secrets).extend(usable);
    }
}
