//! What the turns of a session hand on, as the steps of a flow do.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use super::RunContext;
use crate::secrets::Secret;
use crate::variables::Values;
use crate::{Author, Grants};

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
}

impl Remembered {
    /// Without the secrets that the session has never had. `history` is the JSON of all that went into it.
    pub(crate) fn for_saving(&self, history: &str) -> Self {
        let is_held = |secret: &&Secret| {
            secret.disclosure.is_some() || history.contains(&crate::secrets::json_escaped(&secret.value))
        };
        Self { secrets: self.secrets.iter().filter(is_held).cloned().collect(), ..self.clone() }
    }

    /// The bytes of the secrets, each of which is searched for in all output.
    pub(crate) fn secret_bytes(&self) -> usize {
        self.secrets.iter().map(|secret| size_of::<Secret>() + secret.path.len() + secret.value.len()).sum()
    }

    /// About the memory that it takes.
    pub(crate) fn size(&self) -> usize {
        let variables = self.values.variables.values().map(|variable| variable.value.len());
        self.secret_bytes()
            + variables.chain(self.values.resources.values().map(|json| json.get().len())).sum::<usize>()
    }
}

impl RunContext {
    /// Takes over from an earlier turn, as far as the grants of this one go.
    pub(crate) fn recall(&self, remembered: &Remembered) {
        for secret in &remembered.secrets {
            self.secrets().add(secret.clone());
        }
        let grants = &self.options.grants;
        let is_unchanged =
            remembered.grants.as_ref().is_some_and(|old| old.variable_patterns() == grants.variable_patterns());
        let is_granted = |path: &String| is_unchanged || grants.lets_read(Author::Outsider, path);
        let Values { variables, resources, .. } = &remembered.values;
        let mut changes = self.changes();
        changes.placeholders.extend(remembered.placeholders.iter().filter(|path| is_granted(path)).cloned());
        changes.values.variables.extend(variables.clone().into_iter().filter(|(path, _)| is_granted(path)));
        changes.values.resources.extend(resources.clone().into_iter().filter(|(path, _)| is_granted(path)));
    }

    pub(crate) fn remember(&self) -> Remembered {
        let secrets = self.secrets().iter().cloned().collect();
        let changes = self.changes();
        let (values, placeholders) = (changes.values.clone(), changes.placeholders.clone());
        Remembered { secrets, values, placeholders, grants: Some(self.options.grants.only_variables()) }
    }
}
