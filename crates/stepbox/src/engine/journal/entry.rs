//! What a journal holds of one sandbox.

use serde::{Deserialize, Serialize};

use crate::host::Recording;
use crate::json::Json;
use crate::secrets::{Mask, Secrets};
use crate::time::now_us;
use crate::{Mode, Record, StepRecord};

/// Of the one entry in the run of a script.
pub(crate) const SCRIPT_KEY: &str = "script";

/// One try of a script, one turn of an agent, or one evaluation of an expression, which has no `kind`.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) address: String,
    pub(crate) kind: String,
    pub(crate) attempt: u32,
    pub(crate) args: Json,
    pub(crate) mode: Mode,
    pub(crate) started_at_us: u64,
    pub(crate) duration_us: u64,
    /// Its result and error are not masked.
    pub(crate) record: Record,
    pub(crate) recording: Recording,
    /// Of a turn: the version of the rules by which its request was written. The first release wrote none.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) request_version: Option<u32>,
}

impl Entry {
    /// The `kind` of an agent's turn.
    pub(crate) const TURN: &str = "turn";

    pub(crate) fn new(args: Json, record: Record) -> Self {
        let duration_us = record.usage.duration_us;
        Self {
            id: String::new(),
            address: String::new(),
            kind: String::new(),
            attempt: 1,
            args,
            mode: Mode::Real,
            started_at_us: now_us().saturating_sub(duration_us),
            duration_us,
            record,
            recording: Recording::default(),
            request_version: None,
        }
    }

    pub(crate) fn to_step(&self) -> StepRecord {
        StepRecord {
            id: self.id.clone(),
            address: self.address.clone(),
            kind: self.kind.clone(),
            status: self.record.status,
            args: self.args.clone(),
            result: self.record.result.clone(),
            error: self.record.error.clone(),
            mode: self.mode,
            attempts: self.attempt,
            branch: None,
            logs: self.record.logs.clone(),
            usage: self.record.usage,
            started_at_us: self.started_at_us,
            duration_us: self.duration_us,
        }
    }
}

impl Mask for Entry {
    fn mask(&mut self, secrets: &Secrets) {
        self.args.mask(secrets);
        self.record.mask(secrets);
        self.recording.mask(secrets);
    }
}
