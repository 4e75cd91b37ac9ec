//! Errors as the packages read them.

use stepbox::{ErrorKind, LoadError, StepError, Wording};

/// `error` in the form of a record's `error`. One that has no kind of its own is the caller's: `bad_args`.
pub fn error_json(error: anyhow::Error, wording: &dyn Wording) -> String {
    let mut error = match error.downcast::<LoadError>() {
        Ok(LoadError::Unreadable(message)) => StepError::new(ErrorKind::BadArgs, message).named("LoadError"),
        Ok(error) => error.into(),
        Err(other) => other.downcast().unwrap_or_else(|other| StepError::new(ErrorKind::BadArgs, format!("{other:#}"))),
    };
    error.reword(|fix| wording.fix(fix));
    serde_json::to_string::<StepError>(&error).unwrap_or_default()
}
