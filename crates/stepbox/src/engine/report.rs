//! Builds the record of a flow, within bounds, as its steps come and go.

use std::collections::HashMap;

use stepbox_flow::{End, Place};

use super::journal::Entry;
use crate::json::{Json, abridged};
use crate::secrets::{Mask, Secrets};
use crate::{Call, Mode, Record, Status, StepRecord, Usage, Warning};

const MAX_STEPS: usize = 1000;
const MAX_LATER_FAILURES: usize = 100;
const MAX_CALLS: usize = 1000;
const MAX_WARNINGS: usize = 100;
const MAX_TURN_BYTES: usize = 512 << 10;
const MAX_SHOWN_BYTES: usize = 16 << 10;

#[derive(Default)]
pub(crate) struct Report {
    steps: Vec<StepRecord>,
    by_address: HashMap<String, usize>,
    steps_truncated: bool,
    logs: String,
    max_logs: usize,
    logs_truncated: bool,
    calls: Vec<Call>,
    calls_truncated: bool,
    warnings: Vec<Warning>,
    usage: Usage,
}

pub(super) fn shown(value: &stepbox_flow::Json, secrets: &Secrets) -> Json {
    secrets.shown(&value.text(), MAX_SHOWN_BYTES)
}

fn blank(place: &Place<'_>, now_us: u64) -> StepRecord {
    StepRecord {
        id: place.module.id.to_string(),
        address: place.address.clone(),
        kind: place.module.type_name().to_owned(),
        status: Status::Waiting,
        args: Json::default(),
        result: Json::default(),
        error: None,
        mode: Mode::Real,
        attempts: place.attempt,
        branch: None,
        logs: String::new(),
        usage: Usage::default(),
        started_at_us: now_us,
        duration_us: 0,
    }
}

impl Report {
    pub(crate) fn new(max_logs: u64) -> Self {
        Self { max_logs: usize::try_from(max_logs).unwrap_or(usize::MAX), ..Self::default() }
    }

    pub(super) fn step(&mut self, address: &str) -> Option<&mut StepRecord> {
        self.steps.get_mut(*self.by_address.get(address)?)
    }

    /// A later try takes the place of an earlier one.
    fn list(&mut self, address: &str, room: usize, step: impl FnOnce() -> StepRecord) {
        if let Some(earlier) = self.step(address) {
            *earlier = StepRecord { started_at_us: earlier.started_at_us, ..step() };
        } else if self.steps.len() < room {
            self.by_address.insert(address.to_owned(), self.steps.len());
            self.steps.push(step());
        } else {
            self.steps_truncated = true;
        }
    }

    pub(super) fn begin(
        &mut self,
        place: &Place<'_>,
        args: Option<&stepbox_flow::Json>,
        now_us: u64,
        secrets: &Secrets,
    ) {
        let args = || args.map(|args| shown(args, secrets)).unwrap_or_default();
        self.list(&place.address, MAX_STEPS, || StepRecord { args: args(), ..blank(place, now_us) });
    }

    /// Takes the logs, calls, warnings and cost of one try of a script.
    pub(super) fn add(&mut self, entry: &Entry) {
        let Record { logs, calls, warnings, usage, .. } = &entry.record;
        self.usage.add(usage);
        let kept = &logs[..logs.floor_char_boundary(self.max_logs.saturating_sub(self.logs.len()))];
        self.logs_truncated |= entry.record.logs_truncated || kept.len() < logs.len();
        if !kept.is_empty() && !self.logs.is_empty() && !self.logs.ends_with('\n') {
            self.logs.push('\n');
        }
        self.logs.push_str(kept);
        let room = MAX_CALLS - self.calls.len();
        self.calls_truncated |= entry.record.calls_truncated || calls.len() > room;
        self.calls
            .extend(calls.iter().take(room).map(|call| Call { step: Some(entry.address.clone()), ..call.clone() }));
        for warning in warnings {
            let message = format!("step {}: {}", entry.id, warning.message);
            self.warn(Warning { message, step_id: Some(entry.id.clone()), expression: None });
        }
        if let Some(step) = self.step(&entry.address) {
            (step.mode, step.usage) = (entry.mode, *usage);
            step.logs = logs[..logs.floor_char_boundary(MAX_SHOWN_BYTES)].to_owned();
            step.started_at_us = if entry.attempt == 1 { entry.started_at_us } else { step.started_at_us };
        }
    }

    /// Lists a script from a stored entry that is masked already.
    pub(crate) fn add_finished(&mut self, entry: &Entry) {
        let cut = |json: &Json| abridged(json, MAX_SHOWN_BYTES);
        self.list(&entry.address, MAX_STEPS, || StepRecord {
            args: cut(&entry.args),
            result: cut(&entry.record.result),
            ..entry.to_step()
        });
        self.add(entry);
    }

    /// Lists a try of a step of any type that ran elsewhere.
    pub(crate) fn add_imported(&mut self, entry: &Entry, branch: Option<usize>, secrets: &Secrets) {
        let cut = |json: &Json| secrets.shown(json.get(), MAX_SHOWN_BYTES);
        let room = MAX_STEPS + if entry.record.error.is_some() { MAX_LATER_FAILURES } else { 0 };
        self.list(&entry.address, room, || StepRecord {
            args: cut(&entry.args),
            result: cut(&entry.record.result),
            branch,
            ..entry.to_step()
        });
        // Before they are cut, which could leave a part of a secret.
        let logs = secrets.mask(entry.record.logs.clone());
        self.add(&Entry { record: Record { logs, ..entry.record.clone() }, ..entry.clone() });
    }

    /// A turn of an agent shows its whole prompt, up to a larger bound.
    pub(crate) fn add_turn(&mut self, entry: &Entry, secrets: &Secrets) {
        let whole = |json: &Json| secrets.shown(json.get(), MAX_TURN_BYTES);
        let mut step = StepRecord { args: whole(&entry.args), result: whole(&entry.record.result), ..entry.to_step() };
        step.error.mask(secrets);
        self.list(&entry.address, MAX_STEPS, || step);
        self.add(entry);
    }

    pub(super) fn add_usage(&mut self, usage: &Usage) {
        self.usage.add(usage);
    }

    pub(super) fn end(
        &mut self,
        place: &Place<'_>,
        end: &End,
        now_us: u64,
        secrets: &Secrets,
    ) -> Option<&mut StepRecord> {
        if end.error.is_some() && !self.by_address.contains_key(&place.address) {
            self.list(&place.address, MAX_STEPS + MAX_LATER_FAILURES, || blank(place, now_us));
        }
        let step = self.step(&place.address)?;
        step.status = if end.error.is_some() { Status::Failed } else { Status::Ok };
        (step.result, step.error) = (shown(&end.result, secrets), end.error.clone());
        step.error.mask(secrets);
        step.duration_us = now_us.saturating_sub(step.started_at_us);
        Some(step)
    }

    pub(crate) fn warn(&mut self, warning: Warning) {
        if self.warnings.len() < MAX_WARNINGS && !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    /// `record`, with everything that has been reported.
    pub(crate) fn into_record(self, record: Record) -> Record {
        let Self { steps, steps_truncated, logs, logs_truncated, calls, calls_truncated, warnings, usage, .. } = self;
        Record { steps, steps_truncated, logs, logs_truncated, calls, calls_truncated, warnings, usage, ..record }
    }
}
