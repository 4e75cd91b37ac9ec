//! The host of a sandbox. Everything that a step does outside itself arrives here, whatever its language.
//!
//! Calls go through the one `pipeline`. Each kind of call is a module in `calls`.

mod call_list;
mod call_log;
mod calls;
mod clients;
mod environment;
mod job;
mod logs;
mod pipeline;
mod queries;

use std::sync::atomic::{AtomicBool, AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use stepbox_policy::Limit;
use stepbox_sandbox::{Host, HostReply, PureHost};
use stepbox_source::SourceMaps;
use tokio::sync::Semaphore;

use self::call_list::CallList;
pub(crate) use self::call_log::{CallLog, RecordedCall, Recording};
pub(crate) use self::clients::HttpClients;
pub(crate) use self::job::{InFlow, Job};
use self::logs::Logs;
pub(crate) use self::queries::Queries;
use crate::context::RunContext;
use crate::json::Json;
use crate::tasks::locked;
use crate::{Author, Event, Fix, Record, Step, StepError, Warning};

const MAX_WARNINGS: usize = 100;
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

pub(crate) struct StepHost {
    services: Arc<dyn Services>,
    context: Arc<RunContext>,
    job: Job,
    caller: Caller,
    logs: Mutex<Logs>,
    warnings: Mutex<Vec<Warning>>,
    calls: Mutex<CallList>,
    /// Those of the latest calls that failed. Only their text passes through the sandbox.
    fixes: Mutex<Vec<Fix>>,
    traffic: AtomicU64,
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
            services,
            context,
            job,
            caller,
            logs: Mutex::default(),
            warnings: Mutex::default(),
            calls: Mutex::default(),
            fixes: Mutex::default(),
            traffic: AtomicU64::new(0),
            has_given_environment: AtomicBool::new(false),
            in_flight: Semaphore::new(CALLS_IN_FLIGHT),
            listener: None,
        }
    }

    /// The same host, which shows `listener` the bodies of successful responses as they arrive.
    /// Secrets that are bound to hosts are still in them.
    pub(crate) fn listening(self, listener: impl Fn(&[u8]) + Send + Sync + 'static) -> Self {
        Self { listener: Some(Box::new(listener)), ..self }
    }

    /// Moves the logs, warnings and calls into `record`, masked.
    pub(crate) fn complete(&self, record: &mut Record) {
        let mut logs = std::mem::take(&mut *locked(&self.logs));
        self.stream(logs.unstreamed(self.job.limits.max_logs, true));
        (record.logs, record.logs_truncated) = logs.finish(self.job.limits.max_logs, &self.context.secrets());
        record.warnings = std::mem::take(&mut *locked(&self.warnings));
        crate::secrets::Mask::mask(&mut record.warnings, &self.context.secrets());
        (record.calls, record.calls_truncated) = std::mem::take(&mut *locked(&self.calls)).finish();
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

    /// Takes over the logs, warnings and calls of a script that this step started.
    fn adopt(&self, record: &Record) {
        locked(&self.logs).add_streamed(&record.logs, self.job.limits.max_logs);
        for warning in &record.warnings {
            self.warn(&warning.message);
        }
        locked(&self.calls).adopt(&record.calls, record.calls_truncated);
    }

    fn charge(&self, bytes: usize) -> Result<(), StepError> {
        let total = self.traffic.fetch_add(bytes as u64, Ordering::Relaxed).saturating_add(bytes as u64);
        if total > self.job.limits.max_traffic { Err(self.job.limits.exceeded(Limit::Traffic)) } else { Ok(()) }
    }
}

impl PureHost for StepHost {
    fn query(&self, query: &[u8], attachment: &[u8]) -> Result<Vec<u8>, String> {
        queries::answer(query, attachment, self.caller.source_maps.as_deref(), Some(&self.context.options.tools))
    }
}

impl Host for StepHost {
    fn log(&self, bytes: &[u8]) {
        let (limit, slack) = (self.job.limits.max_logs, self.context.secrets().longest());
        let mut logs = locked(&self.logs);
        logs.add(bytes, limit, slack);
        if self.context.options.events.is_some() && bytes.contains(&b'\n') {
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
        self.has_given_environment.store(true, Ordering::Relaxed);
        self.variables()
    }

    fn paused_for(&self) -> Duration {
        self.job.pause.as_ref().map(|pause| pause.total()).unwrap_or_default()
    }

    fn start(self: Arc<Self>, request: &[u8], body: Bytes) -> BoxFuture<'static, HostReply> {
        pipeline::start(self, request, body)
    }
}
