//! The stages that every host call goes through, in order:
//!
//! 1. It is charged to the step's budgets, before anything is parsed or copied.
//! 2. It is parsed, and its name is made canonical.
//! 3. It is listed in the record, and written to the call log if there is one.
//! 4. In a replay or a test, the recording or a stub may answer it.
//! 5. It is authorised by the grants, and then put to the gate.
//! 6. It is performed.
//! 7. Its response is charged, logged and listed.
//!
//! What a step does with an open connection or response takes the same stages, but is charged only as traffic, and is
//! listed in the entry of the call that opened it.

use std::sync::Arc;
use std::time::Instant;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use serde_json::json;
use stepbox_sandbox::HostReply;
use tracing::Instrument;

use super::call_log::Logged;
use super::calls::{self, HostCall};
use super::{Response, StepHost};
use crate::tasks::locked;
use crate::{Mode, StepError, binary};

/// A call that has passed the first three stages.
struct Accepted {
    call: Box<dyn HostCall>,
    /// From 1. An operation on an open connection or response has none.
    number: Option<u64>,
    logged: Logged,
}

pub(super) fn start(host: Arc<StepHost>, request: &[u8], body: Bytes) -> BoxFuture<'static, HostReply> {
    match accept(&host, request, body) {
        Ok(accepted) => {
            let span = tracing::debug_span!("call", number = accepted.number, kind = accepted.call.kind());
            let may_give_bytes = accepted.call.may_give_bytes();
            async move { encode(&host, answer(&host, accepted).await, may_give_bytes) }.instrument(span).boxed()
        }
        Err(error) => ready(encode(&host, Err(error), false)).boxed(),
    }
}

fn accept(host: &StepHost, request: &[u8], body: Bytes) -> Result<Accepted, StepError> {
    let (call, number) = if let Some(operation) = calls::parse_operation(request, &body) {
        host.charge(request.len() + body.len())?;
        (operation, None)
    } else {
        let number = locked(&host.activity.calls).count();
        host.charge_call()?;
        host.charge(request.len() + body.len())?;
        let call = calls::parse(request, &body, host)?;
        let is_case = host.context.options.test.as_ref().is_some_and(|test| test.is_case);
        locked(&host.activity.calls).begin(number, &*call, is_case, &host.context.secrets());
        (call, Some(number))
    };
    let logged = host.job.call_log.as_ref().map_or(Logged::No, |log| log.begin(request, &body));
    Ok(Accepted { call, number, logged })
}

async fn answer(host: &StepHost, Accepted { call, number, logged }: Accepted) -> Result<Response, StepError> {
    let (started, shown, connection_use) = (Instant::now(), call.shown_result(), call.connection_use());
    let response_read = call.response_read();
    let (mode, response) = match logged {
        // In a replay the code may not be the recorded code, so what no record shows needs its grant again.
        Logged::Answered(response) if shown.is_none() || host.job.is_strangers_replay() => {
            (Mode::Replayed, call.authorise(host).and(response))
        }
        Logged::Answered(response) => (Mode::Replayed, response),
        Logged::Unanswered => std::future::pending().await,
        Logged::No | Logged::At(_) => {
            // Idle connections and responses must not hold up calls, and have a limit of their own.
            let _turn = if number.is_some() { Some(host.in_flight.acquire().await) } else { None };
            let (mode, response) = match call.stub(&host.context) {
                Some(response) => (Mode::Stubbed, response),
                None => (Mode::Real, perform(host, call, number.unwrap_or_default()).await),
            };
            let response = response.and_then(|response| host.charge(response.value.get().len()).map(|()| response));
            if let (Some(log), Logged::At(position)) = (&host.job.call_log, logged) {
                log.end(position, &response);
            }
            (mode, response)
        }
    };
    let (mut calls, secrets) = (locked(&host.activity.calls), host.context.secrets());
    match (number, connection_use, response_read) {
        (Some(number), ..) => calls.end(number, mode, &response, shown, started.elapsed(), &secrets),
        (None, Some((connection, how)), _) => calls.add_to_connection(connection, how, &response, &secrets),
        (None, None, Some(open)) => calls.add_to_response(open, &response, &secrets),
        (None, None, None) => {}
    }
    response
}

async fn perform(host: &StepHost, mut call: Box<dyn HostCall>, number: u64) -> Result<Response, StepError> {
    call.authorise(host)?;
    let file = host.context.options.gate.as_ref().and_then(|_| call.file(host));
    if let Some((name, args)) = call.gated()
        && let Some(changed) = host.context.admit_call(name, file, args, host.job.pause.as_deref()).await?
    {
        *args = changed;
    }
    call.perform(host, number).await
}

fn encode(host: &StepHost, response: Result<Response, StepError>, may_give_bytes: bool) -> HostReply {
    match response {
        Ok(Response { value, body }) => {
            let has_bytes = may_give_bytes && binary::may_hold_bytes(value.get());
            let end = if has_bytes { r#","has_bytes":true}"# } else { "}" };
            HostReply { json: [r#"{"ok":"#, value.get(), end].concat(), body }
        }
        Err(error) => {
            host.note_fix(&error);
            HostReply { json: json!({ "error": error }).to_string(), body: Bytes::new() }
        }
    }
}
