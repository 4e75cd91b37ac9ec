//! Tells a failure of a step's logic from a fault in how it was set up.

use crate::{ErrorKind, Fix, StepError};

/// Whether the step could not be loaded, or lacked a grant, a package, a variable or a resource.
pub(crate) fn is_setup_fault(error: &StepError) -> bool {
    if matches!(error.kind, ErrorKind::Syntax | ErrorKind::Denied | ErrorKind::Unsupported)
        || error.fix.as_deref().is_some_and(|fix| !matches!(fix, Fix::RaiseLimit { .. }))
    {
        return true;
    }
    match error.name.as_str() {
        "ImportError" | "ModuleNotFoundError" | "LoadError" => true,
        // A step may well have a class of that name.
        "NotFound" => ["there is no variable ", "there is no resource ", "the variable "]
            .iter()
            .any(|words| error.message.contains(words)),
        // The engine names the error of a failed `import()` itself, and keeps only the linker's words.
        _ => error.message.contains(" cannot import '"),
    }
}
