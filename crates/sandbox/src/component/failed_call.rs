//! Explains a component's failure by the host call that led to it.
//!
//! An exception that Python or JavaScript does not catch leaves a component as a bare trap, and WASI's errors are only
//! codes. So the step's own error often cannot say what was refused, or how to allow it.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use serde_json::json;
use stepbox_policy::{ErrorKind, StepError};

use crate::text::cut;

/// The error of the latest call that failed. Its clones share it.
#[derive(Clone, Default)]
pub(super) struct FailedCall(Arc<Mutex<Option<StepError>>>);

impl FailedCall {
    pub(super) fn note(&self, error: StepError) {
        *self.locked() = Some(error);
    }

    /// The step has got over the failure. A refusal stays, since this call may only be cleaning up after it.
    pub(super) fn note_success(&self) {
        self.locked().take_if(|error| error.kind != ErrorKind::Denied);
    }

    pub(super) fn take(&self) -> Option<StepError> {
        self.locked().take()
    }

    fn locked(&self) -> MutexGuard<'_, Option<StepError>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// The step's error, given its `own` and that of an earlier `call`. Neither one's message is lost to a guess.
pub(super) fn explained(own: StepError, mut call: StepError) -> StepError {
    if own.kind != ErrorKind::Exception {
        return own;
    }
    let as_returned = json!({ "kind": call.kind, "name": call.name, "message": call.message }).to_string();
    let gives_no_reason = ["Trap", "Exit"].contains(&own.name.as_str());
    call.message = if own.message == as_returned {
        call.message
    } else if own.message.contains(&call.message) {
        own.message
    } else if call.kind == ErrorKind::Denied || gives_no_reason {
        cut(format!("{} (the component then failed: {})", call.message, own.message))
    } else {
        return own;
    };
    call.stack = own.stack;
    call
}
