//! The host of a sandbox. Everything that a step does outside itself arrives here, whatever its language.
//!
//! Calls go through the one `pipeline`. Each kind of call is a module in `calls`.

mod activity;
mod call_list;
mod call_log;
mod calls;
mod client_cache;
mod clients;
mod environment;
mod job;
mod jobs;
mod logs;
mod origin;
mod pipeline;
mod queries;
mod storage;
mod tls;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use stepbox_policy::Limit;
use stepbox_sandbox::{Host, HostReply, PureHost};
use stepbox_source::SourceMaps;
use tokio::sync::Semaphore;

use self::activity::Activity;
pub(crate) use self::call_log::{CallLog, RecordedCall, Recording};
use self::calls::{Connections, OpenResponses};
pub(crate) use self::clients::HttpClients;
pub(crate) use self::job::{InFlow, Job};
use self::jobs::Jobs;
pub(crate) use self::origin::Origin;
pub(crate) use self::queries::Queries;
pub(crate) use self::tls::crypto_provider;
use crate::context::RunContext;
use crate::json::Json;
use crate::tasks::locked;
use crate::{Author, Event, Fix, Flow, Record, Step, StepError};

const MAX_FIXES: usize = 32;
/// More calls than this wait their turn, so that one step cannot use up the host's sockets.
const CALLS_IN_FLIGHT: usize = 64;

/// What calls need of the engine, which lies above them.
pub(crate) trait Services: Send + Sync {
    fn http_clients(&self) -> &HttpClients;

    /// Runs `step` in a sandbox of its own. `args` have been checked.
    fn run_script(
        self: Arc<Self>,
        context: Arc<RunContext>,
        step: Step,
        args: Bytes,
        job: Job,
    ) -> BoxFuture<'static, Record>;

    /// Runs `flow` as a part of the step that has started it.
    fn run_flow(
        self: Arc<Self>,
        context: Arc<RunContext>,
        flow: Flow,
        args: Json,
        job: Job,
    ) -> BoxFuture<'static, Record>;
}

/// The code that makes the calls.
pub(crate) struct Caller {
    pub(crate) author: Author,
    /// Where its state is kept.
    pub(crate) path: Option<Arc<str>>,
    pub(crate) source_maps: Option<Arc<SourceMaps>>,
}

/// What a call gives: a value, and the bytes that go with it.
pub(crate) struct Response {
    pub(crate) value: Json,
    pub(crate) body: Bytes,
}

impl From<Json> for Response {
    fn from(value: Json) -> Self {
        Self { value, body: Bytes::new() }
    }
}

/// The number of the HTTP response with this head, if more of its body is to come.
fn open_response(head: &Json) -> Option<u64> {
    stepbox_policy::json::fields(head.get()).find(|(key, _)| key == "open")?.1.parse().ok()
}

pub(crate) struct StepHost {
    services: Arc<dyn Services>,
    context: Arc<RunContext>,
    job: Job,
    caller: Caller,
    activity: Arc<Activity>,
    calls_spent: Arc<AtomicU64>,
    /// Those of the latest calls that failed. Only their text passes through the sandbox.
    fixes: Mutex<Vec<Fix>>,
    traffic: AtomicU64,
    /// What it has written to object storage.
    written: AtomicU64,
    connections: Connections,
    responses: OpenResponses,
    jobs: Jobs,
    has_given_environment: AtomicBool,
    in_flight: Semaphore,
    /// The KiB that the parsed arguments of tool calls may still take.
    parsing: Semaphore,
    listener: Option<Listener>,
}

type Listener = Box<dyn Fn(&[u8]) + Send + Sync>;

impl StepHost {
    pub(crate) fn new(services: Arc<dyn Services>, context: Arc<RunContext>, job: Job, caller: Caller) -> Self {
        Self {
            parsing: Semaphore::new(calls::parsing_budget(&job.limits) as usize),
            calls_spent: job.shared_calls().cloned().unwrap_or_default(),
            services,
            context,
            job,
            caller,
            activity: Arc::default(),
            fixes: Mutex::default(),
            traffic: AtomicU64::new(0),
            written: AtomicU64::new(0),
            connections: Connections::default(),
            responses: OpenResponses::default(),
            jobs: Jobs::default(),
            has_given_environment: AtomicBool::new(false),
            in_flight: Semaphore::new(CALLS_IN_FLIGHT),
            listener: None,
        }
    }

    /// The same host, which shows `listener` the bodies of successful responses as they arrive.
    /// Secrets that are bound to hosts are still in them.
    pub(crate) fn listening(mut self, listener: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        self.listener = Some(Box::new(listener));
        self
    }

    /// Moves the logs, warnings and calls into `record`, masked. The connections end here.
    pub(crate) fn complete(&self, record: &mut Record) {
        self.connections.close_all();
        self.responses.close_all();
        self.close_jobs();
        let mut logs = std::mem::take(&mut *locked(&self.activity.logs));
        self.stream(logs.unstreamed(self.job.limits.max_logs, true));
        (record.logs, record.logs_truncated) = logs.finish(self.job.limits.max_logs, &self.context.secrets());
        record.warnings = std::mem::take(&mut *locked(&self.activity.warnings));
        crate::secrets::Mask::mask(&mut record.warnings, &self.context.secrets());
        (record.calls, record.calls_truncated) = std::mem::take(&mut *locked(&self.activity.calls)).finish();
        if let Some(error) = &mut record.error {
            self.restore_fix(error);
        }
    }

    pub(crate) fn has_given_environment(&self) -> bool {
        self.has_given_environment.load(Ordering::Relaxed)
    }

    /// Gives `error` the fix of the failed call that it comes from.
    pub(crate) fn restore_fix(&self, error: &mut StepError) {
        if error.fix.is_none() {
            error.fix =
                locked(&self.fixes).drain(..).rfind(|fix| error.message.contains(&fix.to_string())).map(Box::new);
        }
    }

    fn note_fix(&self, error: &StepError) {
        let mut fixes = locked(&self.fixes);
        if let Some(fix) = error.fix.as_deref().filter(|fix| !fixes.contains(fix)) {
            if fixes.len() == MAX_FIXES {
                fixes.remove(0);
            }
            fixes.push(fix.clone());
        }
    }

    fn stream(&self, text: Option<String>) {
        if let Some(text) = text.filter(|_| self.context.options.events.is_some()) {
            let text = self.context.secrets().mask(text);
            let step = self.job.in_flow.as_ref().map(|place| &*place.address);
            self.context.options.emit(&Event::Log { step, text: &text });
        }
    }

    fn charge_call(&self) -> Result<(), StepError> {
        let earlier = self.calls_spent.fetch_add(1, Ordering::Relaxed);
        if earlier >= self.job.limits.max_calls { Err(self.job.limits.exceeded(Limit::Calls)) } else { Ok(()) }
    }

    fn charge(&self, bytes: usize) -> Result<(), StepError> {
        let total = self.traffic.fetch_add(bytes as u64, Ordering::Relaxed).saturating_add(bytes as u64);
        if total > self.job.limits.max_traffic { Err(self.job.limits.exceeded(Limit::Traffic)) } else { Ok(()) }
    }

    fn charge_write(&self, bytes: usize) -> Result<(), StepError> {
        let total = self.written.fetch_add(bytes as u64, Ordering::Relaxed).saturating_add(bytes as u64);
        if total > self.job.limits.max_writes { Err(self.job.limits.exceeded(Limit::Writes)) } else { Ok(()) }
    }
}

/// What a step has started may be stopped at any time, and then gives no record. One that is complete has nothing left.
impl Drop for StepHost {
    fn drop(&mut self) {
        if let Some(origin) = &self.job.origin {
            let mut record = Record::new(Ok(Json::default()));
            self.complete(&mut record);
            origin.report(&record);
        }
    }
}

impl PureHost for StepHost {
    fn query(&self, query: &[u8], attachment: &[u8], fuel: &mut u64) -> Result<Vec<u8>, String> {
        queries::answer(query, attachment, fuel, self.caller.source_maps.as_deref(), Some(self))
    }
}

impl Host for StepHost {
    fn log(&self, bytes: &[u8]) {
        let (limit, slack) = (self.job.limits.max_logs, self.context.secrets().longest());
        let mut logs = locked(&self.activity.logs);
        logs.add(bytes, limit, slack);
        if self.context.options.events.is_some() && bytes.contains(&b'\n') {
            let lines = logs.unstreamed(limit, false);
            drop(logs);
            self.stream(lines);
        }
    }

    fn warn(&self, message: &str) {
        self.activity.warn(message);
    }

    fn environment(&self) -> Vec<(String, String)> {
        self.has_given_environment.store(true, Ordering::Relaxed);
        self.variables()
    }

    fn jobs(&self) -> Option<BoxFuture<'_, ()>> {
        self.run_jobs()
    }

    fn paused_for(&self) -> Duration {
        self.job.pause.as_ref().map(|pause| pause.total()).unwrap_or_default()
    }

    fn start(self: Arc<Self>, request: &[u8], body: Bytes) -> BoxFuture<'static, HostReply> {
        pipeline::start(self, request, body)
    }
}
