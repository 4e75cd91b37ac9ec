//! Tells a failure of a step's logic from one of its set-up, which proves nothing about that logic.

use crate::{ErrorKind, Fix, StepError};

/// Whether the step could not be loaded or called, or lacked something from outside.
pub(super) fn is_setup_failure(error: &StepError) -> bool {
    match error.kind {
        ErrorKind::Syntax
        | ErrorKind::BadArgs
        | ErrorKind::Denied
        | ErrorKind::Unsupported
        | ErrorKind::Cancelled
        | ErrorKind::Busy
        | ErrorKind::Host => true,
        _ if error.fix.as_deref().is_some_and(|fix| !matches!(fix, Fix::RaiseLimit { .. })) => true,
        _ => match error.name.as_str() {
            "ImportError" | "ModuleNotFoundError" | "LoadError" => true,
            // A step may well have a class of that name.
            "NotFound" => ["there is no variable ", "there is no resource ", "the variable "]
                .iter()
                .any(|words| error.message.contains(words)),
            // The engine names the error of a failed `import()` itself, and keeps only the linker's words.
            _ => error.message.contains(" cannot import '"),
        },
    }
}

/// Why a case with this `error` is invalid.
pub(super) fn complaint(error: &StepError) -> String {
    let place = error.step_id.as_ref().map(|id| format!("step {id}: ")).unwrap_or_default();
    format!(
        "the failure is one of set-up, so it tests nothing: {place}{error}\n\
         mend that, or if it is meant, name it in `expect`, as with `error: {{ name: {} }}`",
        error.name
    )
}
