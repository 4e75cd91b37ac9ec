//! What a run did.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{OutputFile, StepError};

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
    /// The first 1,000 steps of a flow in the order in which they began, and up to 100 later ones that failed.
    pub steps: Vec<StepRecord>,
    /// There were more steps than are listed.
    pub steps_truncated: bool,
    /// The arguments of a step that was run alone.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub arguments: Vec<Argument>,
    /// It was a test run.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub test: bool,
    /// The name of the run in the store, if it is stored.
    pub run_id: Option<String>,
    /// What a script or a turn made or changed in its working folder.
    #[serde(default)]
    pub files: Vec<OutputFile>,
    /// It was a turn that met a limit or was cancelled, and its session is as it was before.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub undone: bool,
    #[serde(skip)]
    pub(crate) result_with_bytes: Option<Box<RawValue>>,
    /// How many attempts at this row of a batch failed before.
    #[serde(skip)]
    pub(crate) retries: u32,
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
            steps_truncated: false,
            arguments: Vec::new(),
            test: false,
            run_id: None,
            files: Vec::new(),
            undone: false,
            result_with_bytes: None,
            retries: 0,
        }
    }

    /// Ends a run that had not ended, and with it the steps that were under way.
    pub(crate) fn fail(&mut self, error: StepError) {
        for step in self.steps.iter_mut().filter(|step| step.status == Status::Waiting) {
            step.status = Status::Failed;
        }
        self.status = Status::Failed;
        self.error = Some(error);
    }

    /// The result with `{"$bytes": BASE64}` wherever a snippet or a turn returned bytes, for which
    /// [`result`](Self::result) has only the base64 text. `None` if it returned none.
    pub fn result_with_bytes(&self) -> Option<&RawValue> {
        self.result_with_bytes.as_deref()
    }

    /// The result, or the error of a failed run.
    pub fn into_result(self) -> Result<Box<RawValue>, StepError> {
        self.error.map_or(Ok(self.result), Err)
    }
}

/// The record of something that gave this result and ran no step.
#[doc(hidden)] // For the command.
impl From<Box<RawValue>> for Record {
    fn from(result: Box<RawValue>) -> Self {
        Self::new(Ok(result))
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

/// What a run cost. A flow's is the sum over its sandboxes, and the largest of their memories.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Usage {
    /// The fuel that was used, without that of preparing.
    pub fuel: u64,
    /// The size that the sandbox's memory reached, including the interpreter's own.
    pub peak_memory_bytes: u64,
    /// The time in the sandbox, without preparing or waiting for a slot or a processor.
    pub duration_us: u64,
    /// The time spent waiting for a slot or a processor.
    #[serde(default)]
    pub queued_us: u64,
}

impl Usage {
    pub(crate) fn add(&mut self, other: &Self) {
        self.fuel = self.fuel.saturating_add(other.fuel);
        self.peak_memory_bytes = self.peak_memory_bytes.max(other.peak_memory_bytes);
        self.duration_us += other.duration_us;
        self.queued_us += other.queued_us;
    }
}

/// One step of a flow: a script, or a loop, branch or flow with its own steps after it.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct StepRecord {
    /// Its id in the flow.
    pub id: String,
    /// Where it ran, such as `each[3]/b`.
    pub address: String,
    /// OpenFlow's name for its type, such as `rawscript` or `forloopflow`.
    #[serde(rename = "type")]
    pub kind: String,
    /// How its last try ended.
    pub status: Status,
    /// Its arguments. In a flow's record, JSON of more than 16 KiB is replaced by a string with its start.
    pub args: Box<RawValue>,
    /// Its result, cut like `args`.
    pub result: Box<RawValue>,
    /// Why it failed.
    pub error: Option<StepError>,
    /// Whether it really ran.
    pub mode: Mode,
    /// How often it was tried.
    pub attempts: u32,
    /// The branch that a `branchone` took, from 0. The default comes last.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub branch: Option<usize>,
    /// What its last try printed, cut like `args`.
    pub logs: String,
    /// What its last try cost. It is zero for a step that only holds others.
    pub usage: Usage,
    /// When its first try began, in microseconds since the Unix epoch.
    pub started_at_us: u64,
    /// The time from then to its end.
    pub duration_us: u64,
}

/// An argument of a step that was run alone.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Argument {
    /// The parameter's name.
    pub name: String,
    /// What the step was given, with references not resolved.
    pub value: Box<RawValue>,
    /// Where that came from, in words.
    pub source: String,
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
    #[doc(hidden)] // For the command.
    pub fn new(message: impl Into<String>) -> Self {
        Self { message: message.into(), step_id: None, expression: None }
    }
}

/// One call that a step made to the outside.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Call {
    /// Such as `http`, `tcp`, `tool`, `script`, `flow`, `variable` or `s3`.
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
    /// When it began, in microseconds since the Unix epoch.
    pub started_at_us: u64,
    /// How long it took.
    pub duration_us: u64,
    /// The address of the step that made it, in a flow.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub step: Option<String>,
    /// Those of a request, only while a saved case checks them. They hold tokens that nobody has marked as secret.
    #[serde(skip)]
    pub(crate) headers: Vec<(String, String)>,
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
    /// It ran on a Windmill server, whose job was imported.
    Imported,
    /// It finished in the failed run that this one goes on from.
    TakenOver,
}
