//! The list of a step's calls.

use std::time::Duration;

use serde_json::json;
use serde_json::value::RawValue;
use stepbox_policy::Limit;

use super::requests::Request;
use crate::json::{abridged, to_json};
use crate::secrets::Secrets;
use crate::{Call, ErrorKind, Limits, Mode, Status, StepError};

pub(crate) const MAX_LISTED: u64 = 1000;
const MAX_SHOWN_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct Calls {
    made: u64,
    /// By number, from 1.
    listed: Vec<(u64, Call)>,
}

fn shortened(mut text: String) -> String {
    text.truncate(text.floor_char_boundary(MAX_SHOWN_BYTES));
    text
}

impl Calls {
    /// The number of the next call, if the step may make another.
    pub(super) fn count(&mut self, limits: &Limits) -> Result<u64, StepError> {
        self.made += 1;
        if self.made > limits.max_calls { Err(limits.exceeded(Limit::Calls)) } else { Ok(self.made) }
    }

    pub(super) fn begin(&mut self, number: u64, request: &Request, body: &[u8], secrets: &Secrets) {
        if number > MAX_LISTED {
            return;
        }
        let (kind, name, args) = request.summary(body, secrets);
        let call = Call {
            kind: kind.to_owned(),
            name: shortened(secrets.mask(name.to_owned())),
            args: abridged(secrets.masked_json(&args), MAX_SHOWN_BYTES),
            mode: Mode::Real,
            status: Status::Failed,
            result: RawValue::NULL.to_owned(),
            error: Some(StepError::new(ErrorKind::Cancelled, "the step did not wait for the answer")),
            started_at_us: crate::now_us(),
            duration_us: 0,
            step: None,
        };
        self.listed.push((number, call));
    }

    /// `outcome` is the value, if it may be shown, and the size of the body.
    pub(super) fn end(
        &mut self,
        number: u64,
        mode: Mode,
        outcome: Result<(Option<&RawValue>, usize), &StepError>,
        took: Duration,
        secrets: &Secrets,
    ) {
        let Ok(position) = self.listed.binary_search_by_key(&number, |(number, _)| *number) else { return };
        let call = &mut self.listed[position].1;
        (call.mode, call.duration_us) = (mode, took.as_micros() as u64);
        match outcome {
            Ok((value, body_bytes)) => {
                (call.status, call.error) = (Status::Ok, None);
                call.result = match value {
                    // Response headers hold cookies and tokens that nobody has marked as secret.
                    Some(head) if call.kind == "http" => {
                        let head: serde_json::Value = serde_json::from_str(head.get()).unwrap_or_default();
                        to_json(&json!({ "status": head["status"], "body_bytes": body_bytes }))
                    }
                    value => abridged(secrets.masked_json(value.unwrap_or(RawValue::NULL)), MAX_SHOWN_BYTES),
                };
            }
            Err(error) => {
                let message = shortened(secrets.mask(error.message.clone()));
                call.error =
                    Some(StepError::new(error.kind, message).named(shortened(secrets.mask(error.name.clone()))));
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
