//! A batch and its outcomes in the form in which they can be sent to another process.

use std::time::SystemTime;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Compile, Record, Status, StepError, Target, Warning};

/// Everything that decides a row's output, other than the row, the limits and the grants.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct BatchRequest {
    /// What runs for each row.
    pub target: Target,
    /// The one step of the flow that runs, with each row as its arguments.
    pub step: Option<String>,
    /// For that step, fields of `flow_input` as a JSON object.
    pub flow_input: Option<Box<RawValue>>,
    /// For that step, the results of earlier steps by id.
    pub results: Vec<(String, Box<RawValue>)>,
    /// Makes each row's randomness repeat.
    pub seed: Option<u64>,
    /// Where each row's clock starts.
    pub now: Option<SystemTime>,
    /// When the functions of scripts are compiled. Whoever runs the rows can still turn that off.
    #[serde(default)]
    pub compile: Compile,
    /// An expression that reads something that is not there fails its row.
    pub strict: bool,
    /// Outcomes keep their logs.
    pub wants_logs: bool,
    /// A JSON object of arguments that every row is given, in place of its own of those names. With
    /// [`trusted_args`](crate::RunOptions::trusted_args) the references in it resolve. Those in rows never do.
    #[serde(default)]
    pub args: Option<Box<RawValue>>,
    /// How often a row runs again after a failure that can pass. At most 100.
    #[serde(default)]
    pub retries: u32,
    /// How many attempts may start in a second, in the whole batch.
    #[serde(default)]
    pub rate: Option<f64>,
}

impl BatchRequest {
    /// A batch of all of `target`.
    pub fn new(target: Target) -> Self {
        Self {
            target,
            step: None,
            flow_input: None,
            results: Vec::new(),
            seed: None,
            now: None,
            compile: Compile::Auto,
            strict: false,
            wants_logs: false,
            args: None,
            retries: 0,
            rate: None,
        }
    }
}

/// What is kept of one row's record.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct RowOutcome {
    /// How its run ended.
    pub status: Status,
    /// Its result.
    pub result: Box<RawValue>,
    /// Why it failed.
    pub error: Option<StepError>,
    /// Its logs, if they were wanted.
    pub logs: Option<String>,
    /// What looks wrong but did not fail it.
    pub warnings: Vec<Warning>,
    /// The fuel that it used.
    pub fuel: u64,
    /// Its time in sandboxes.
    pub duration_us: u64,
    /// How many attempts failed before this one.
    #[serde(default)]
    pub retries: u32,
}

impl RowOutcome {
    /// The outcome in `record`.
    pub fn new(record: Record, wants_logs: bool) -> Self {
        let Record { status, result, error, logs, warnings, usage, retries, .. } = record;
        Self {
            status,
            result,
            error,
            logs: wants_logs.then_some(logs),
            warnings,
            fuel: usage.fuel,
            duration_us: usage.duration_us,
            retries,
        }
    }
}
