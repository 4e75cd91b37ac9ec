//! Why a step failed.

use std::fmt;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Fix;

/// The kind of a failure: what callers branch on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum ErrorKind {
    /// The step threw, trapped or exited with a failure.
    Exception,
    /// The step's source, or a component's bytes, cannot be parsed.
    Syntax,
    /// The step used all of its fuel.
    Fuel,
    /// The step ran past its deadline.
    Timeout,
    /// The step needed more memory than it may have.
    Memory,
    /// The step recursed too deeply.
    Stack,
    /// The result is larger than allowed.
    ResultSize,
    /// The result cannot be written as JSON.
    BadResult,
    /// The arguments do not fit the step.
    BadArgs,
    /// The step reached for something that was not granted.
    Denied,
    /// The step needs a language or feature that stepbox does not have.
    Unsupported,
    /// The run was cancelled.
    Cancelled,
    /// The executor had no room for the run.
    Busy,
    /// The flow itself failed: an early stop, a refused approval or a strict check.
    Flow,
    /// A fault of stepbox or of the machine, not of the step.
    Host,
}

impl fmt::Display for ErrorKind {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(formatter)
    }
}

/// A failure, as it appears in a record.
#[derive(Clone, Debug, Serialize, Deserialize, thiserror::Error)]
#[error("{name}: {message}")]
#[non_exhaustive]
pub struct StepError {
    /// What callers branch on.
    pub kind: ErrorKind,
    /// The exception's class, or a name for the kind.
    pub name: String,
    /// What went wrong and, where there is one, the fix.
    pub message: String,
    /// The step's own stack trace.
    #[serde(default)]
    pub stack: Option<Box<str>>,
    /// The step that failed, in a flow.
    #[serde(default)]
    pub step_id: Option<Box<str>>,
    /// The exception's own extra properties, as a JSON object.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub extra: Option<Box<RawValue>>,
    /// The fix that the message names, as data.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub fix: Option<Box<Fix>>,
}

impl StepError {
    /// An error with the usual name of its kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        let name = match kind {
            ErrorKind::Exception => "Error",
            ErrorKind::Syntax => "SyntaxError",
            ErrorKind::Fuel => "OutOfFuel",
            ErrorKind::Timeout => "Timeout",
            ErrorKind::Memory => "OutOfMemory",
            ErrorKind::Stack => "StackOverflow",
            ErrorKind::ResultSize => "ResultTooLarge",
            ErrorKind::BadResult => "BadResult",
            ErrorKind::BadArgs => "BadArguments",
            ErrorKind::Denied => "Denied",
            ErrorKind::Unsupported => "Unsupported",
            ErrorKind::Cancelled => "Cancelled",
            ErrorKind::Busy => "Busy",
            ErrorKind::Flow => "FlowError",
            ErrorKind::Host => "HostError",
        };
        Self {
            kind,
            name: name.to_owned(),
            message: message.into(),
            stack: None,
            step_id: None,
            extra: None,
            fix: None,
        }
    }

    /// The same error under another name.
    #[must_use]
    pub fn named(self, name: impl Into<String>) -> Self {
        Self { name: name.into(), ..self }
    }

    /// The same error with `fix`, whose text is added to the message.
    #[must_use]
    pub fn with_fix(self, fix: Fix) -> Self {
        let advice = fix.to_string();
        let joint = if advice.starts_with('\n') { "" } else { "; " };
        Self { message: [&self.message, joint, &advice].concat(), fix: Some(Box::new(fix)), ..self }
    }

    /// Words the fix for another reader than a user of the command. `None` leaves the message as it is.
    pub fn reword(&mut self, advice: impl FnOnce(&Fix) -> Option<String>) {
        if let Some(fix) = &self.fix
            && let Some(advice) = advice(fix)
        {
            let usual = fix.to_string();
            self.message = self.message.replace(&usual, &advice);
            self.stack = self.stack.take().map(|stack| stack.replace(&usual, &advice).into());
        }
    }
}

/// A limit or grant that cannot be read. The text names the cause.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct InvalidSetting(pub(crate) String);
