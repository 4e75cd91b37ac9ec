//! The list of a step's calls, as its record shows them.

use std::time::Duration;

use stepbox_policy::Limit;

use super::Response;
use super::calls::{HostCall, ShownResult};
use crate::json::Json;
use crate::secrets::Secrets;
use crate::{Call, ErrorKind, Limits, Mode, Status, StepError};

const MAX_LISTED: u64 = 1000;
const MAX_SHOWN_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct CallList {
    made: u64,
    /// By number, from 1.
    listed: Vec<(u64, Call)>,
}

/// Masked before it is cut, so that no part of a secret is left.
fn shortened(text: &str, secrets: &Secrets) -> String {
    let start = &text[..text.floor_char_boundary(MAX_SHOWN_BYTES + secrets.longest())];
    let mut shown = secrets.mask(start.to_owned());
    let sound = if start.len() < text.len() { shown.len().saturating_sub(secrets.longest()) } else { shown.len() };
    shown.truncate(shown.floor_char_boundary(sound.min(MAX_SHOWN_BYTES)));
    shown
}

impl CallList {
    /// The number of the next call, if the step may make another.
    pub(super) fn count(&mut self, limits: &Limits) -> Result<u64, StepError> {
        self.made += 1;
        if self.made > limits.max_calls { Err(limits.exceeded(Limit::Calls)) } else { Ok(self.made) }
    }

    pub(super) fn begin(&mut self, number: u64, call: &dyn HostCall, secrets: &Secrets) {
        if number > MAX_LISTED {
            return;
        }
        let call = Call {
            kind: call.kind().to_owned(),
            name: shortened(call.name(), secrets),
            args: secrets.shown(&call.shown_args(secrets), MAX_SHOWN_BYTES),
            mode: Mode::Real,
            status: Status::Failed,
            result: Json::default(),
            error: Some(StepError::new(ErrorKind::Cancelled, "the step did not wait for the answer")),
            started_at_us: crate::time::now_us(),
            duration_us: 0,
            step: None,
        };
        self.listed.push((number, call));
    }

    pub(super) fn end(
        &mut self,
        number: u64,
        mode: Mode,
        response: &Result<Response, StepError>,
        shown: ShownResult,
        took: Duration,
        secrets: &Secrets,
    ) {
        let Ok(position) = self.listed.binary_search_by_key(&number, |(number, _)| *number) else { return };
        let call = &mut self.listed[position].1;
        call.mode = mode;
        call.duration_us = took.as_micros() as u64;
        match response {
            Ok(response) => {
                call.status = Status::Ok;
                call.error = None;
                call.result = shown.map(|shown| secrets.shown(&shown(response), MAX_SHOWN_BYTES)).unwrap_or_default();
            }
            Err(error) => {
                let message = shortened(&error.message, secrets);
                call.error = Some(StepError::new(error.kind, message).named(shortened(&error.name, secrets)));
            }
        }
    }

    /// Lists the calls of a script that the step started, which count against its own budget.
    pub(super) fn adopt(&mut self, calls: &[Call], truncated: bool) {
        for call in calls {
            self.made += 1;
            self.listed.extend((self.made <= MAX_LISTED).then(|| (self.made, call.clone())));
        }
        self.made += u64::from(truncated);
    }

    /// The calls, and whether there were more.
    pub(super) fn finish(self) -> (Vec<Call>, bool) {
        let truncated = self.made > self.listed.len() as u64;
        (self.listed.into_iter().map(|(_, call)| call).collect(), truncated)
    }
}
