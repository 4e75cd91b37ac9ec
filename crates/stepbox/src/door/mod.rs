//! The far side of the door: everything that a step does outside itself arrives here, whatever
//! its language, and is budgeted, checked against policy and recorded.

mod bound_secrets;
mod calls;
mod clients;
mod environment;
mod http;
mod logs;
mod queries;
mod requests;
mod stand_ins;

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use bytes::Bytes;
use futures::FutureExt;
use futures::future::{BoxFuture, ready};
use serde_json::json;
use stepbox_policy::Limit;
use stepbox_sandbox::{Answer, Host, Oracle};
use stepbox_source::SourceMaps;
use tokio::sync::Semaphore;

use self::calls::Calls;
pub(crate) use self::clients::HttpClients;
pub(crate) use self::environment::job_id;
use self::logs::Logs;
pub(crate) use self::queries::Queries;
use self::requests::Request;
use crate::json::Json;
use crate::session::{Job, Reader, Session};
use crate::testing::Taped;
use crate::{Event, Mode, Record, StepError, Warning, locked};

const MAX_WARNINGS: usize = 100;
/// More calls than this wait their turn, so that one step cannot use up the host's sockets.
const CALLS_IN_FLIGHT: usize = 64;

/// The host of one sandbox.
pub(crate) struct StepHost {
    session: Arc<Session>,
    job: Job,
    path: Option<Arc<str>>,
    source_maps: Option<Arc<SourceMaps>>,
    logs: Mutex<Logs>,
    warnings: Mutex<Vec<Warning>>,
    calls: Mutex<Calls>,
    traffic: AtomicU64,
    in_flight: Semaphore,
    listener: Option<Listener>,
}

type Listener = Box<dyn Fn(&[u8]) + Send + Sync>;

/// A value, and the bytes that go with it.
pub(crate) type Reply = (Json, Bytes);

impl StepHost {
    pub(crate) fn new(
        session: Arc<Session>,
        job: Job,
        path: Option<Arc<str>>,
        source_maps: Option<Arc<SourceMaps>>,
    ) -> Self {
        Self {
            session,
            job,
            path,
            source_maps,
            logs: Mutex::default(),
            warnings: Mutex::default(),
            calls: Mutex::default(),
            traffic: AtomicU64::new(0),
            in_flight: Semaphore::new(CALLS_IN_FLIGHT),
            listener: None,
        }
    }

    /// The same host, which shows `listener` the bodies of successful responses as they arrive.
    pub(crate) fn listening(self, listener: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Moves the logs, warnings and calls into `record`, masked.
    pub(crate) fn complete(&self, record: &mut Record) {
        let mut logs = std::mem::take(&mut *locked(&self.logs));
        self.stream(logs.unstreamed(self.job.limits.max_logs, true));
        let secrets = locked(&self.session.secrets);
        (record.logs, record.logs_truncated) = logs.finish(self.job.limits.max_logs, &secrets);
        record.warnings = std::mem::take(&mut *locked(&self.warnings));
        record
            .warnings
            .iter_mut()
            .for_each(|warning| warning.message = secrets.mask(std::mem::take(&mut warning.message)));
        (record.calls, record.calls_truncated) = std::mem::take(&mut *locked(&self.calls)).finish();
    }

    fn stream(&self, text: Option<String>) {
        if let (Some(events), Some(text)) = (&self.session.options.events, text) {
            let text = locked(&self.session.secrets).mask(text);
            events(&Event::Log { step: self.job.in_flow.as_ref().map(|place| &*place.address), text: &text });
        }
    }

    /// Takes over the logs, warnings and calls of a script that this step started.
    fn adopt(&self, record: &Record) {
        locked(&self.logs).add_streamed(&record.logs, self.job.limits.max_logs);
        record.warnings.iter().for_each(|warning| self.warn(&warning.message));
        locked(&self.calls).adopt(&record.calls, record.calls_truncated);
    }

    fn reader(&self) -> Reader {
        if self.path.is_some() { Reader::Workspace } else { Reader::Outsider }
    }

    fn count_traffic(&self, bytes: usize) -> Result<(), StepError> {
        let total = self.traffic.fetch_add(bytes as u64, Ordering::Relaxed).saturating_add(bytes as u64);
        if total > self.job.limits.max_traffic { Err(self.job.limits.exceeded(Limit::Traffic)) } else { Ok(()) }
    }

    fn admit(&self, request: &[u8], body: &Bytes) -> Result<(Request, u64, Taped), StepError> {
        let number = locked(&self.calls).count(&self.job.limits)?;
        self.count_traffic(request.len() + body.len())?;
        let parsed = Request::parse(request)?;
        locked(&self.calls).begin(number, &parsed, body, &locked(&self.session.secrets));
        Ok((parsed, number, self.job.tape.as_ref().map_or(Taped::No, |tape| tape.begin(request, body))))
    }

    async fn answer(
        self: Arc<Self>,
        request: Request,
        number: u64,
        taped: Taped,
        body: Bytes,
    ) -> Result<Reply, StepError> {
        let (started, shows_result) = (Instant::now(), request.shows_result());
        let (mode, reply) = match taped {
            Taped::Answered(reply) => (Mode::Replayed, reply),
            Taped::Unanswered => std::future::pending().await,
            Taped::No | Taped::At(_) => {
                let _turn = self.in_flight.acquire().await;
                let (mode, reply) = match self.stubbed(&request) {
                    Some(reply) => (Mode::Stubbed, reply),
                    None => (Mode::Real, self.perform(request, number, body).await),
                };
                let reply = reply.and_then(|reply| self.count_traffic(reply.0.get().len()).map(|()| reply));
                if let (Some(tape), Taped::At(position)) = (&self.job.tape, taped) {
                    tape.end(position, &reply);
                }
                (mode, reply)
            }
        };
        let shown = reply.as_ref().map(|(value, body)| (shows_result.then_some(&**value), body.len()));
        locked(&self.calls).end(number, mode, shown, started.elapsed(), &locked(&self.session.secrets));
        reply
    }
}

fn encode(reply: Result<Reply, StepError>) -> Answer {
    match reply {
        Ok((value, body)) => Answer { json: format!("{{\"ok\":{value}}}"), body },
        Err(error) => Answer { json: json!({ "error": error }).to_string(), body: Bytes::new() },
    }
}

impl Oracle for StepHost {
    fn query(&self, query: &[u8], attachment: &[u8]) -> Result<Vec<u8>, String> {
        queries::answer(query, attachment, self.source_maps.as_deref(), Some(&self.session.options.tools))
    }
}

impl Host for StepHost {
    fn log(&self, bytes: &[u8]) {
        let (limit, slack) = (self.job.limits.max_logs, locked(&self.session.secrets).longest());
        let mut logs = locked(&self.logs);
        logs.add(bytes, limit, slack);
        if self.session.options.events.is_some() && bytes.contains(&b'\n') {
            let lines = logs.unstreamed(limit, false);
            drop(logs);
            self.stream(lines);
        }
    }

    fn warn(&self, message: &str) {
        let mut warnings = locked(&self.warnings);
        if warnings.len() < MAX_WARNINGS && !warnings.iter().any(|warning| warning.message == message) {
            warnings.push(Warning::new(message));
        }
    }

    fn environment(&self) -> Vec<(String, String)> {
        self.variables()
    }

    fn paused_for(&self) -> std::time::Duration {
        self.job.pause.as_ref().map(|pause| pause.total()).unwrap_or_default()
    }

    fn waits(&self) {
        self.job.in_flow.iter().for_each(|place| drop(locked(&place.processor).take()));
    }

    fn start(self: Arc<Self>, request: &[u8], body: Bytes) -> BoxFuture<'static, Answer> {
        self.waits();
        match self.admit(request, &body) {
            Ok((request, number, taped)) => {
                let span = tracing::debug_span!("call", number, kind = request.summary(&[], &Default::default()).0);
                tracing::Instrument::instrument(self.answer(request, number, taped, body), span).map(encode).boxed()
            }
            Err(error) => ready(encode(Err(error))).boxed(),
        }
    }
}
