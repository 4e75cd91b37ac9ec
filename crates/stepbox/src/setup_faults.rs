//! Tells a failure of a step's logic from a fault in how it was set up.

use crate::{ErrorKind, Fix, StepError};

/// How the JavaScript linker goes on after `cannot import 'NAME`.
const LINKER_REASONS: [&str; 5] = [
    "': the package is not installed",
    "': there is no such script inside the workspace",
    "': stepbox does not have this module",
    "': it is native code",
    "': only modules that the source names in a string literal are bundled",
];

const PYTHON_IMPORT_WORDS: [&str; 3] = ["No module named '", "cannot import name '", "attempted relative import "];

/// Whether the step could not be loaded, or lacked a grant, a package, a variable or a resource.
pub(crate) fn is_setup_fault(error: &StepError) -> bool {
    if matches!(error.kind, ErrorKind::Syntax | ErrorKind::Denied | ErrorKind::Unsupported)
        || error.fix.as_deref().is_some_and(|fix| !matches!(fix, Fix::RaiseLimit { .. }))
    {
        return true;
    }
    let says = |phrases: &[&str]| phrases.iter().any(|words| error.message.contains(words));
    // The engine names the error of a failed `import()` itself, and keeps only the linker's words.
    if says(&["cannot import '"]) && says(&LINKER_REASONS) {
        return true;
    }
    // A step may well have a class of any of these names.
    match error.name.as_str() {
        "ImportError" | "ModuleNotFoundError" => says(&PYTHON_IMPORT_WORDS),
        "LoadError" => error.stack.is_none() || says(&["the workspace has no "]),
        "NotFound" => says(&["there is no variable ", "there is no resource ", "the variable "]),
        _ => false,
    }
}
