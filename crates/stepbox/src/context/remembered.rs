//! What the turns of a session hand on, as the steps of a flow do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::RunContext;
use crate::secrets::Secret;
use crate::variables::Values;
use crate::{Author, Grants};

const MOST_RESOURCES: usize = 1000;

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Remembered {
    /// Its memory may hold them, so they stay masked.
    secrets: Vec<Secret>,
    /// What its code has set.
    values: Values,
    placeholders: BTreeSet<String>,
    /// The grants under which it came by those two. A saved session has none.
    #[serde(skip)]
    grants: Option<Grants>,
    /// Those that its code has read, since a grant of one stands for the placeholders in it.
    resources_read: BTreeSet<String>,
}

impl Remembered {
    /// Without the secrets that the session was not given. To keep one that only occurs in it would confirm a guess.
    pub(crate) fn for_saving(&self) -> Self {
        let is_own =
            |secret: &Secret| self.values.variables.get(&secret.path).is_some_and(|it| it.value == secret.value);
        let held = self.secrets.iter().filter(|secret| secret.disclosure.is_some() || is_own(secret));
        Self { secrets: held.cloned().collect(), ..self.clone() }
    }

    /// The bytes of the secrets, each of which is searched for in all output.
    pub(crate) fn secret_bytes(&self) -> usize {
        self.secrets.iter().map(|secret| size_of::<Secret>() + secret.path.len() + secret.value.len()).sum()
    }

    /// About the memory that it takes.
    pub(crate) fn size(&self) -> usize {
        let variables = self.values.variables.values().map(|variable| variable.value.len());
        self.secret_bytes()
            + self.resources_read.iter().map(String::len).sum::<usize>()
            + variables.chain(self.values.resources.values().map(|json| json.get().len())).sum::<usize>()
    }
}

impl RunContext {
    /// Takes over from an earlier turn, as far as the grants of this one go.
    pub(crate) fn recall(&self, remembered: &Remembered) {
        self.take_over(&remembered.secrets);
        let grants = &self.options.grants;
        let is_unchanged =
            remembered.grants.as_ref().is_some_and(|old| old.variable_patterns() == grants.variable_patterns());
        let is_granted = |path: &String| is_unchanged || grants.lets_read(Author::Outsider, path);
        let Values { variables, resources, .. } = &remembered.values;
        let (granted, others): (BTreeSet<_>, BTreeSet<_>) =
            remembered.placeholders.iter().cloned().partition(is_granted);
        let reached =
            if others.is_empty() { BTreeSet::new() } else { self.placeholders_in(&remembered.resources_read) };
        let mut changes = self.changes();
        changes.placeholders.extend(granted.into_iter().chain(others.intersection(&reached).cloned()));
        changes.values.variables.extend(variables.clone().into_iter().filter(|(path, _)| is_granted(path)));
        changes.values.resources.extend(resources.clone().into_iter().filter(|(path, _)| is_granted(path)));
    }

    /// Those that an outsider would be given now by reading `resources`.
    fn placeholders_in(&self, resources: &BTreeSet<String>) -> BTreeSet<String> {
        let trial = Self::new(self.options.clone(), None);
        for path in resources.iter().take(MOST_RESOURCES) {
            // One that is refused hands out nothing.
            let _ = trial.resource(Author::Outsider, path);
        }
        std::mem::take(&mut trial.changes().placeholders)
    }

    /// What to hand on, after a turn that began with `earlier` and read the resources `read`.
    pub(crate) fn remember(&self, earlier: &Remembered, read: impl Iterator<Item = String>) -> Remembered {
        let mut resources_read = earlier.resources_read.clone();
        resources_read.extend(read.take(MOST_RESOURCES.saturating_sub(resources_read.len())));
        let secrets = self.secrets().iter().cloned().collect();
        let changes = self.changes();
        let (values, placeholders) = (changes.values.clone(), changes.placeholders.clone());
        Remembered { secrets, values, placeholders, grants: Some(self.options.grants.only_variables()), resources_read }
    }
}
