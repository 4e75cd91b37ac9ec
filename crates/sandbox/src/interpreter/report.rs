//! Reads the failures that a guest reports about itself.

use serde::Deserialize;
use serde_json::value::RawValue;
use stepbox_policy::{ErrorKind, Fix, Limit, Limits, StepError};

use crate::text::{MAX_ERROR_TEXT, checked_result, cut};

/// Runtimes cut their texts first, so only a guest that bypasses them can send more.
const MAX_REPORT_BYTES: usize = 32 * MAX_ERROR_TEXT;

#[derive(Deserialize)]
struct Report {
    kind: ErrorKind,
    name: Option<String>,
    message: String,
    stack: Option<String>,
    extra: Option<Box<RawValue>>,
    #[serde(default)]
    lacks_package: bool,
}

pub(super) fn reported_error(json: &[u8], limits: &Limits) -> StepError {
    let Some(Ok(report)) = (json.len() <= MAX_REPORT_BYTES).then(|| serde_json::from_slice::<Report>(json)) else {
        return StepError::new(ErrorKind::Exception, "the step failed with an error that cannot be read");
    };
    let mut error = match report.kind {
        ErrorKind::Memory => limits.exceeded(Limit::Memory),
        ErrorKind::Stack => limits.exceeded(Limit::Stack),
        // A guest must not pass its own failure off as one that only the host can know of.
        ErrorKind::Fuel
        | ErrorKind::Timeout
        | ErrorKind::Busy
        | ErrorKind::Cancelled
        | ErrorKind::Flow
        | ErrorKind::Host => StepError::new(ErrorKind::Exception, cut(report.message)),
        kind if report.lacks_package => StepError::new(kind, cut(report.message)).with_fix(Fix::InstallPackage),
        kind => StepError::new(kind, cut(report.message)),
    };
    if let Some(name) = report.name {
        error.name = cut(name);
    }
    error.stack = report.stack.map(|stack| cut(stack).into());
    error.extra = report.extra.filter(|extra| extra.get().len() <= MAX_ERROR_TEXT);
    error.extra = error.extra.and_then(|extra| checked_result(extra.get().as_bytes(), &Limits::default()).ok());
    error
}
