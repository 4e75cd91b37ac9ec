//! The logs, warnings and calls of a step, with those of the scripts and flows that it has started.

use std::sync::Mutex;

use super::call_list::CallList;
use super::logs::Logs;
use crate::tasks::locked;
use crate::{Record, Warning};

const MAX_WARNINGS: usize = 100;

#[derive(Default)]
pub(super) struct Activity {
    pub(super) logs: Mutex<Logs>,
    pub(super) warnings: Mutex<Vec<Warning>>,
    pub(super) calls: Mutex<CallList>,
}

impl Activity {
    pub(super) fn warn(&self, message: &str) {
        let mut warnings = locked(&self.warnings);
        if warnings.len() < MAX_WARNINGS && !warnings.iter().any(|warning| warning.message == message) {
            warnings.push(Warning::new(message));
        }
    }

    /// Takes over what is in the record of a script or flow that the step has started.
    pub(super) fn adopt(&self, record: &Record, max_logs: u64) {
        locked(&self.logs).add_streamed(&record.logs, record.logs_truncated, max_logs);
        for warning in &record.warnings {
            self.warn(&warning.message);
        }
        locked(&self.calls).adopt(&record.calls, record.calls_truncated);
    }
}
