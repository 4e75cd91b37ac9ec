//! The failures that prove nothing about a step's logic, and so satisfy no case that does not name them.

use crate::setup_faults::is_setup_fault;
use crate::{ErrorKind, StepError};

/// Whether the step could not be loaded or called, or lacked something from outside.
pub(super) fn is_setup_failure(error: &StepError) -> bool {
    is_setup_fault(error)
        || matches!(error.kind, ErrorKind::BadArgs | ErrorKind::Cancelled | ErrorKind::Busy | ErrorKind::Host)
}

/// Why a case with this `error` is invalid.
pub(super) fn complaint(error: &StepError) -> String {
    let place = error.step_id.as_ref().map(|id| format!("step {id}: ")).unwrap_or_default();
    format!(
        "the failure is one of set-up, so it tests nothing: {place}{error}\n\
         mend that, or if it is meant, name it in `expect`, as with `error: {{ name: {} }}`, \
         which for a step that the flow outlives goes in its `result` under `steps`",
        error.name
    )
}
