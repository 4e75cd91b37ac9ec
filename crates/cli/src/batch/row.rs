//! One row of the input, whatever its format.

use std::io::BufRead;

use serde_json::value::RawValue;
use stepbox::{ErrorKind, StepError};

pub(super) const NOT_UTF8: &str = "is not valid UTF-8; name the file's encoding, as in --encoding windows-1252";

/// The values that `--keep` copies, by name.
pub(super) type Kept = Vec<(String, Box<RawValue>)>;
pub(super) type Text = Box<dyn BufRead + Send>;

pub(super) struct InputRow {
    pub(super) args: Result<String, StepError>,
    pub(super) kept: Kept,
    /// About how many bytes of the decoded input lie before its end.
    pub(super) end: u64,
}

pub(super) fn bad_row(line: u64, why: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::BadArgs, format!("line {line}: {why}")).named("BadRow")
}

impl From<StepError> for InputRow {
    fn from(error: StepError) -> Self {
        Self { args: Err(error), kept: Kept::new(), end: 0 }
    }
}
