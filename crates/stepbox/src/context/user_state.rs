//! Windmill's flow user state: values by key, which the steps of one flow share.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stepbox_policy::format_size;

use super::RunContext;
use super::variables::invalid_call;
use crate::json::Json;
use crate::{Author, ErrorKind, StepError};

const MAX_KEYS: usize = 1000;
/// All of it is written again with each step that changes it.
const MAX_BYTES: usize = 4 << 20;

/// By `FLOW/KEY`. `FLOW` is empty for the run's own flow, or else the id of a flow that a step has started.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct UserState(BTreeMap<String, Entry>);

#[derive(Serialize, Deserialize)]
struct Entry {
    author: Author,
    value: Json,
}

impl UserState {
    /// Trusted code may have put a secret there, and relies on what it finds.
    fn entry_for(&self, author: Author, name: &str) -> Result<Option<&Entry>, StepError> {
        match self.0.get(name) {
            Some(entry) if entry.author > author => {
                let message =
                    "the workspace's own code has set this key of the user state, so this step may not use it";
                Err(StepError::new(ErrorKind::Denied, message))
            }
            entry => Ok(entry),
        }
    }
}

impl RunContext {
    pub(crate) fn user_state(&self, author: Author, flow: &str, key: &str) -> Result<Json, StepError> {
        let changes = self.changes();
        let entry = changes.user_state.entry_for(author, &format!("{flow}/{key}"))?;
        Ok(entry.map(|entry| entry.value.clone()).unwrap_or_default())
    }

    /// Null removes the key.
    pub(crate) fn set_user_state(&self, author: Author, flow: &str, key: &str, value: Json) -> Result<(), StepError> {
        let name = format!("{flow}/{key}");
        self.change(|changes| {
            let state = &mut changes.user_state;
            state.entry_for(author, &name)?;
            if value.get() == "null" {
                state.0.remove(&name);
                return Ok(());
            }
            let others = || state.0.iter().filter(|(other, _)| **other != name);
            let bytes = others().map(|(_, entry)| entry.value.get().len()).sum::<usize>() + value.get().len();
            if others().count() >= MAX_KEYS || bytes > MAX_BYTES {
                let size = format_size(MAX_BYTES as u64);
                return Err(invalid_call(format!("a run's user state may have at most {MAX_KEYS} keys and {size}")));
            }
            state.0.insert(name, Entry { author, value });
            Ok(())
        })
    }
}
