//! What a run did.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use crate::StepError;

/// The account of one run, with known secrets masked. It serialises to what `--json` prints.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Record {
    /// How the run ended.
    pub status: Status,
    /// The result as JSON text. A failed script's is `null`.
    pub result: Box<RawValue>,
    /// Why the run failed.
    pub error: Option<StepError>,
    /// What the step printed, also if it failed.
    pub logs: String,
    /// The logs went past [`Limits::max_logs`](crate::Limits::max_logs), and the rest was dropped.
    pub logs_truncated: bool,
    /// What looks wrong but did not fail the run.
    pub warnings: Vec<Warning>,
    /// What the run cost.
    pub usage: Usage,
    /// The first 1,000 calls to the outside.
    pub calls: Vec<Call>,
    /// There were more calls than are listed.
    pub calls_truncated: bool,
    /// The steps of a flow.
    pub steps: Vec<Value>,
    /// The name of the run in the store, if it is stored.
    pub run_id: Option<String>,
}

impl Record {
    pub(crate) fn new(outcome: Result<Box<RawValue>, StepError>) -> Self {
        let (status, result, error) = match outcome {
            Ok(result) => (Status::Ok, result, None),
            Err(error) => (Status::Failed, RawValue::NULL.to_owned(), Some(error)),
        };
        Self {
            status,
            result,
            error,
            logs: String::new(),
            logs_truncated: false,
            warnings: Vec::new(),
            usage: Usage::default(),
            calls: Vec::new(),
            calls_truncated: false,
            steps: Vec::new(),
            run_id: None,
        }
    }

    /// The result, or the error of a failed run.
    pub fn into_result(self) -> Result<Box<RawValue>, StepError> {
        self.error.map_or(Ok(self.result), Err)
    }
}

/// The record of a run that failed before it began.
impl From<StepError> for Record {
    fn from(error: StepError) -> Self {
        Self::new(Err(error))
    }
}

/// How a run, step or call ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Status {
    /// It succeeded.
    Ok,
    /// It failed or was cancelled.
    Failed,
    /// A flow's own condition passed it over, which counts as success.
    Skipped,
    /// A flow is parked until an approval or a time.
    Waiting,
}

/// What a run cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The fuel that was used, without that of preparing.
    pub fuel: u64,
    /// The size that the sandbox's memory reached, including the interpreter's own.
    pub peak_memory_bytes: u64,
    /// The time in the sandbox, without preparing or waiting for a slot.
    pub duration_us: u64,
    /// The time spent waiting for a slot.
    #[serde(default)]
    pub queued_us: u64,
}

/// Something that looks wrong but did not fail the run.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Warning {
    /// What was noticed, in full.
    pub message: String,
    /// The step that it concerns, in a flow.
    pub step_id: Option<String>,
    /// The flow expression that it concerns.
    pub expression: Option<String>,
}

impl Warning {
    /// A warning about no step in particular.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), step_id: None, expression: None }
    }
}

/// One call that a step made to the outside.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// `http`, `tool`, `script`, `variable`, `resource`, `state` or `resume_urls`.
    pub kind: String,
    /// The URL, the tool's name, or the path.
    pub name: String,
    /// What was asked. JSON of more than 4 KiB is replaced by a string with its start.
    pub args: Box<RawValue>,
    /// Whether the call reached the real thing.
    pub mode: Mode,
    /// How it ended. A call that the step left unfinished has failed as cancelled.
    pub status: Status,
    /// What came back, cut like `args`. The values of variables and resources are left out.
    pub result: Box<RawValue>,
    /// Why it failed.
    pub error: Option<StepError>,
    /// How long it took.
    pub duration_us: u64,
    /// The address of the step that made it, in a flow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
}

/// Where the outcome of a step or call came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Mode {
    /// It ran.
    Real,
    /// A stub or a flow's mock stood in for it.
    Stubbed,
    /// It was read from a recording.
    Replayed,
    /// An earlier result was reused.
    Cached,
}
