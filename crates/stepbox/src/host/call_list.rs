//! The list of a step's calls, as its record shows them.

use std::collections::HashMap;
use std::time::Duration;

use serde::Serialize;

use super::calls::{ConnectionUse, HostCall, ShownResult};
use super::{Response, open_response};
use crate::json::{Json, to_json, tree};
use crate::secrets::Secrets;
use crate::{Call, ErrorKind, Mode, Status, StepError};

const MAX_LISTED: u64 = 1000;
const MAX_SHOWN_BYTES: usize = 4096;

#[derive(Default)]
pub(super) struct CallList {
    made: u64,
    /// By number, from 1.
    listed: Vec<(u64, Call)>,
    /// Those that are listed, by their number in the guest.
    connections: HashMap<u32, Traffic>,
    /// The positions in `listed` of the requests whose responses were left open, by the numbers of those.
    responses: HashMap<u64, usize>,
}

/// The `result` of the call that opened a connection.
#[derive(Default, Serialize)]
struct Traffic {
    /// Of that call in `listed`.
    #[serde(skip)]
    position: usize,
    sent_bytes: u64,
    received_bytes: u64,
    tls: bool,
}

fn shown_error(error: &StepError, secrets: &Secrets) -> StepError {
    StepError::new(error.kind, shortened(&error.message, secrets)).named(shortened(&error.name, secrets))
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
    /// The number of the next call.
    pub(super) fn count(&mut self) -> u64 {
        self.made += 1;
        self.made
    }

    pub(super) fn begin(&mut self, number: u64, call: &dyn HostCall, with_headers: bool, secrets: &Secrets) {
        if number > MAX_LISTED {
            return;
        }
        if let Some((connection, ConnectionUse::Open)) = call.connection_use() {
            let traffic = Traffic { position: self.listed.len(), ..Traffic::default() };
            if let Some(earlier) = self.connections.insert(connection, traffic) {
                self.show(&earlier);
            }
        }
        let headers = call.headers().iter().filter(|_| with_headers);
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
            headers: headers.map(|(name, value)| (name.clone(), secrets.mask(value.clone()))).collect(),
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
                if call.kind == "http" {
                    self.responses.extend(open_response(&response.value).map(|open| (open, position)));
                }
            }
            Err(error) => call.error = Some(shown_error(error, secrets)),
        }
    }

    /// A connection's entry lasts until its latest use, and has its first error.
    pub(super) fn add_to_connection(
        &mut self,
        connection: u32,
        how: ConnectionUse,
        response: &Result<Response, StepError>,
        secrets: &Secrets,
    ) {
        let Some(traffic) = self.connections.get_mut(&connection) else { return };
        let call = &mut self.listed[traffic.position].1;
        call.duration_us = crate::time::now_us().saturating_sub(call.started_at_us);
        match (how, response) {
            (ConnectionUse::Open | ConnectionUse::Close, _) => {}
            (ConnectionUse::Send(bytes), Ok(_)) => traffic.sent_bytes += bytes as u64,
            (ConnectionUse::Receive, Ok(response)) => traffic.received_bytes += response.body.len() as u64,
            (ConnectionUse::StartTls, Ok(_)) => traffic.tls = true,
            (_, Err(error)) => {
                call.status = Status::Failed;
                call.error.get_or_insert_with(|| shown_error(error, secrets));
            }
        }
    }

    /// A request's entry lasts until its latest read, and has the error that ended its body.
    pub(super) fn add_to_response(&mut self, open: u64, piece: &Result<Response, StepError>, secrets: &Secrets) {
        let Some(position) = self.responses.get(&open) else { return };
        let call = &mut self.listed[*position].1;
        call.duration_us = crate::time::now_us().saturating_sub(call.started_at_us);
        match piece {
            Ok(piece) => {
                let mut result = tree(call.result.get());
                if let Some(bytes) = result.get_mut("body_bytes") {
                    *bytes = (bytes.as_u64().unwrap_or_default() + piece.body.len() as u64).into();
                }
                call.result = to_json(&result);
            }
            Err(error) => {
                call.status = Status::Failed;
                call.error.get_or_insert_with(|| shown_error(error, secrets));
            }
        }
    }

    fn show(&mut self, traffic: &Traffic) {
        self.listed[traffic.position].1.result = to_json(traffic);
    }

    /// Lists the calls of a script that the step started.
    pub(super) fn adopt(&mut self, calls: &[Call], truncated: bool) {
        for call in calls {
            self.made += 1;
            self.listed.extend((self.made <= MAX_LISTED).then(|| (self.made, call.clone())));
        }
        self.made += u64::from(truncated);
    }

    /// The calls, and whether there were more.
    pub(super) fn finish(mut self) -> (Vec<Call>, bool) {
        for traffic in std::mem::take(&mut self.connections).values() {
            self.show(traffic);
        }
        let truncated = self.made > self.listed.len() as u64;
        (self.listed.into_iter().map(|(_, call)| call).collect(), truncated)
    }
}
