//! Keeps what the steps of a run have set, for a pass that goes on from them.

use serde::{Deserialize, Serialize};

use super::Reader;
use crate::StoreError;
use crate::context::{Changes, Missing, RunContext};
use crate::json::{Json, to_json};
use crate::secrets::{Disclosure, Mask, Secret};
use crate::store::{CHANGES_KEY, Row};
use crate::variables::Variable;

#[derive(Serialize, Deserialize)]
struct SavedChanges {
    /// Only format 1 has any: the secrets that steps have set, which `others` may refer to.
    #[serde(default)]
    secrets: Vec<(String, Variable)>,
    others: Json,
}

/// `content`, sealed with every secret that steps were given, whether or not it can be found there.
pub(super) fn row_with_given_secrets(context: &RunContext, content: &impl Serialize) -> Row {
    let mut row = context.row(content);
    row.secrets.extend(context.secrets().iter().filter(|secret| secret.disclosure.is_some()).cloned());
    row
}

/// The row to write, if the store does not have all of them yet.
pub(super) fn unsaved_changes(context: &RunContext) -> Option<(&'static str, Row)> {
    let unsaved = {
        let mut changes = context.changes();
        std::mem::take(&mut changes.unsaved).then(|| SavedChanges { secrets: Vec::new(), others: to_json(&*changes) })
    };
    // A secret that a step was given may be in no row yet, and must still be known after a resume.
    unsaved.map(|changes| (CHANGES_KEY, row_with_given_secrets(context, &changes)))
}

impl Reader {
    /// Gives the context what the steps of the run had set.
    pub(crate) fn restore_changes(&self) -> Result<(), StoreError> {
        let Self { run, context, .. } = self;
        let Some(mut row) = run.row(CHANGES_KEY)? else { return Ok(()) };
        let set_by_steps = run.store.parse::<SavedChanges>(&row.json)?.secrets;
        context.changes().values.variables.extend(set_by_steps.iter().cloned());
        context.open(&mut row, Missing::Refuse)?;
        row.secrets.extend(
            set_by_steps.iter().map(|(path, variable)| Secret::disclosed(path, &variable.value, Disclosure::default())),
        );
        let mut others = run.store.parse::<SavedChanges>(&row.json)?.others;
        others.mask(&self.screen(&row.secrets));
        let mut changes: Changes = run.store.parse(others.get())?;
        changes.values.variables.extend(set_by_steps);
        *context.changes() = changes;
        Ok(())
    }
}
