//! What batches and workers send each other.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stepbox::{BatchRequest, RowOutcome};

use crate::fault::{Cause, Fault};

/// Rows of one batch, each with its index.
#[derive(Serialize, Deserialize)]
pub(crate) struct Chunk {
    /// The name of its job in the object store, and the last part of its subjects.
    pub(crate) batch: String,
    pub(crate) rows: Vec<(u64, String)>,
}

/// The outcomes of some rows, and how long a worker spent on them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Results {
    pub(crate) rows: Vec<(u64, RowOutcome)>,
    pub(crate) took: Duration,
}

/// What is too large for a message travels through the object store.
#[derive(Serialize, Deserialize)]
pub(crate) enum Parcel<T> {
    Here(T),
    Stored(String),
}

/// Part of the format: workers compare it.
const NEEDS_NEWER_WORKER: &str = "this batch uses --args, --retries or --rate, which need a newer stepbox worker";

/// A job with fields that older workers would ignore. They cannot read this `target`, and quote it in each row's error.
#[derive(Serialize, Deserialize)]
struct GuardedJob<J> {
    target: String,
    job: J,
}

pub(crate) fn write_job(job: &BatchRequest) -> Result<Vec<u8>, Fault> {
    if job.args.is_some() || job.retries > 0 || job.rate.is_some() {
        to_json(&GuardedJob { target: NEEDS_NEWER_WORKER.to_owned(), job })
    } else {
        to_json(job)
    }
}

pub(crate) fn read_job(bytes: &[u8]) -> serde_json::Result<BatchRequest> {
    match serde_json::from_slice::<GuardedJob<Box<RawValue>>>(bytes) {
        Ok(guarded) if guarded.target == NEEDS_NEWER_WORKER => serde_json::from_str(guarded.job.get()),
        _ => serde_json::from_slice(bytes),
    }
}

pub(crate) fn to_json(content: &impl Serialize) -> Result<Vec<u8>, Fault> {
    serde_json::to_vec(content).map_err(|error| Fault::new(Cause::Refused, error))
}

pub(crate) fn fresh_name() -> String {
    format!("{:032x}", rand::random::<u128>())
}

/// The size of the parts of `outcome` that a step can make large.
pub(crate) fn size(outcome: &RowOutcome) -> usize {
    let error = outcome
        .error
        .as_ref()
        .map_or(0, |error| error.message.len() + error.stack.as_ref().map_or(0, |stack| stack.len()));
    outcome.result.get().len() + outcome.logs.as_ref().map_or(0, String::len) + error
}
