//! The host of one pass over a flow.
//!
//! A resumed run starts again from the top. Whatever the journal holds is answered from there, so
//! the pass soon stands where the last one stopped.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::value::RawValue;
use stepbox_flow::{
    Author, Call, Definition, End, Halt, Host, Json, Notice, Outcome, Place, Runner, Settings, Suspend, Verdict, Wait,
};
use stepbox_sandbox::{OpenMount, Time};
use tokio::sync::Semaphore;
use tracing::Instrument;

use super::probe::Probe;
use super::{Flow, Form, Report};
use crate::session::{Job, Reader, Session};
use crate::store::Journal;
use crate::testing::{Findings, coverage_key};
use crate::{Event, Mode, Record, Status, StepError, StoreError, Warning, locked, micros, now_us, rfc3339};

/// What a pass is for.
pub(crate) enum Pass {
    /// To get on with the run. `resumed` says that the journal may have answers already.
    Live { resumed: bool },
    /// To run the steps again on their recordings.
    Replay,
    /// To see what one step could read. Nothing runs.
    Probe(Box<Mutex<Probe>>),
}

pub(crate) struct Driver<'a> {
    pub(crate) session: Arc<Session>,
    pub(crate) flow: &'a Flow,
    /// What each sandbox's job starts from.
    pub(super) job: Job,
    pub(super) journal: Option<&'a Journal>,
    pub(crate) pass: Pass,
    pub(super) settings: Settings,
    pub(crate) report: Mutex<Report>,
    pub(crate) findings: Mutex<Findings>,
    /// While the pass is still catching up with the journal, the time that it has reached there.
    pub(super) past_us: AtomicU64,
    /// The waits so far, which move a clock that was set.
    pub(super) waited_us: AtomicU64,
    pub(super) slots: Semaphore,
    pub(super) processors: Arc<Semaphore>,
    pub(super) shared: OnceLock<Result<(OpenMount, Option<tempfile::TempDir>), StepError>>,
    pub(super) without_grants: OnceLock<Arc<Session>>,
    early_result: OnceLock<Json>,
}

impl From<StoreError> for Halt {
    fn from(error: StoreError) -> Self {
        Self::Aborted(error.into())
    }
}

/// Steps that compute take turns, so that each has its timeout to itself.
pub(crate) fn processors() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    2 * CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}

impl<'a> Driver<'a> {
    pub(crate) fn new(
        session: Arc<Session>,
        flow: &'a Flow,
        job: Job,
        journal: Option<&'a Journal>,
        pass: Pass,
    ) -> Self {
        let (options, started_us) =
            (&session.options, journal.map_or_else(now_us, |journal| journal.run.setup.started_at_us));
        let settings = Settings {
            strict: options.flow.strict,
            is_test: options.test.is_some(),
            triggered: options.flow.triggered,
            takes_turns: options.test.as_ref().is_some_and(|test| test.is_case),
            max_steps: options.flow.max_steps,
            limits: options.limits,
            started_at: rfc3339(options.now.map_or(started_us, micros)),
            job_id: crate::door::job_id(&job.seed),
        };
        Self {
            past_us: AtomicU64::new(if matches!(pass, Pass::Live { resumed: true }) { started_us } else { 0 }),
            report: Report::new(options.limits.max_logs).into(),
            slots: Semaphore::new(session.executor.0.slots),
            processors: Arc::new(Semaphore::new(processors())),
            findings: Mutex::default(),
            waited_us: AtomicU64::new(0),
            shared: OnceLock::new(),
            without_grants: OnceLock::new(),
            early_result: OnceLock::new(),
            session,
            flow,
            job,
            journal,
            pass,
            settings,
        }
    }

    /// `flow_input`, from arguments that have been checked.
    pub(crate) fn input(&self, args: &str) -> Json {
        let author = if self.session.options.trusted_args { Author::Operator } else { Author::Data };
        let args = Json::new(serde_json::from_str(args).unwrap_or_default(), author);
        let main = self.flow.main();
        if self.settings.triggered && main.preprocessor.is_some() {
            return args;
        }
        Form::new(&main.schema).with_defaults(&args, Author::Definition)
    }

    /// The result and error of the record are not masked yet. Boxed for the reason that [`Loaded::run`] is.
    ///
    /// [`Loaded::run`]: crate::prepared::Loaded::run
    #[inline(never)]
    pub(crate) fn pass(&self, input: Json) -> BoxFuture<'_, Record> {
        let span =
            tracing::info_span!("flow", path = self.flow.path(), run_id = self.journal.map(|journal| &*journal.run.id));
        let run = async move { self.record(Runner::new(self, &self.settings).run(self.flow.main(), input).await) };
        Box::pin(run.instrument(span))
    }

    pub(super) fn record(&self, ended: Result<End, Halt>) -> Record {
        let report = std::mem::take(&mut *locked(&self.report));
        let mut record = report.into_record(Record::new(Ok(Box::default())));
        match ended {
            Ok(End { result, error, skipped, .. }) => {
                record.result = result.raw().to_owned();
                record.status = if skipped { Status::Skipped } else { Status::Ok };
                error.into_iter().for_each(|error| record.fail(error));
            }
            Err(Halt::Parked) => record.status = Status::Waiting,
            Err(Halt::Aborted(error)) => record.fail(error),
        }
        if let Some(result) = self.early_result.get() {
            record.result = result.raw().to_owned();
        }
        record
    }

    /// The time of what the pass is at, which lies in the past while it catches up.
    pub(super) fn now_us(&self) -> u64 {
        match self.past_us.load(Ordering::Relaxed) {
            0 => now_us(),
            past => past,
        }
    }

    /// The pass has caught up with the journal.
    pub(crate) fn go_live(&self) {
        self.past_us.store(0, Ordering::Relaxed);
    }

    /// Tells of something, unless an earlier pass has.
    pub(crate) fn emit_news(&self, event: &Event<'_>) {
        if self.past_us.load(Ordering::Relaxed) == 0 {
            self.emit(event);
        }
    }

    /// The journal has told of something that ended at `time_us`.
    pub(crate) fn recalled(&self, time_us: u64) {
        let _ = self
            .past_us
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |past| (past > 0).then_some(past.max(time_us)));
    }

    /// The journal's answer for `key`. Where there is none, a probe can go no further.
    pub(crate) fn recall<T: serde::de::DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Halt> {
        let Some(journal) = self.journal.filter(|_| !matches!(self.pass, Pass::Live { resumed: false })) else {
            return Ok(None);
        };
        if matches!(self.pass, Pass::Replay) {
            locked(&self.findings).recalled.insert(key.to_owned());
        }
        match journal.get(key)? {
            None if matches!(self.pass, Pass::Probe(_)) => Err(Halt::Parked),
            found => Ok(found),
        }
    }

    /// The journal, if this pass writes to it.
    pub(crate) fn writable(&self) -> Option<&'a Journal> {
        self.journal.filter(|_| matches!(self.pass, Pass::Live { .. }))
    }

    /// The job of the sandbox `key`, whose randomness depends on nothing but that and the run's seed.
    pub(crate) fn job_for(&self, key: &str) -> Job {
        let waited = Duration::from_micros(self.waited_us.load(Ordering::Relaxed));
        let time = match self.job.time {
            Time::Real => Time::Real,
            Time::Stepped(start) => Time::Stepped(start + waited),
            Time::Simulated(start) => Time::Simulated(start + waited),
        };
        Job { seed: blake3::keyed_hash(&self.job.seed, key.as_bytes()).into(), time, ..self.job.clone() }
    }

    fn emit(&self, event: &Event<'_>) {
        if let Some(events) = self.session.options.events.as_ref().filter(|_| !matches!(self.pass, Pass::Probe(_))) {
            events(event);
        }
    }

    fn cover(&self, place: &Place<'_>, branch: Option<usize>) {
        if let Some(reached) = self.session.options.test.as_ref().and_then(|test| test.reached.as_ref()) {
            locked(reached).insert(coverage_key(&place.flow.path, &place.module.label, branch));
        }
    }

    fn ended(&self, place: &Place<'_>, end: &End, skipped: bool, mocked: bool) {
        if !skipped && !mocked && !self.is_stubbed(place) {
            self.cover(place, None);
        }
        let is_news = self.session.options.events.is_some() && self.past_us.load(Ordering::Relaxed) == 0;
        let step =
            locked(&self.report).end(place, end, self.now_us(), &locked(&self.session.secrets)).and_then(|step| {
                step.status = if skipped { Status::Skipped } else { step.status };
                step.mode = if mocked { Mode::Stubbed } else { step.mode };
                is_news.then(|| step.clone())
            });
        step.iter().for_each(|step| self.emit(&Event::StepEnded { step }));
    }
}

impl Host for Driver<'_> {
    fn flow(&self, path: &str) -> Result<Arc<Definition>, StepError> {
        self.flow.definition(path).cloned()
    }

    fn stand_in(&self, call: &Call<'_>) -> Result<Option<Outcome>, Halt> {
        self.stub_for_holder(call)
    }

    fn run(&self, call: &Call<'_>) -> impl Future<Output = Result<Outcome, Halt>> + Send {
        self.run_script(call)
    }

    fn agent<'f>(
        &'f self,
        call: &'f Call<'f>,
        toolbox: &'f dyn stepbox_flow::Toolbox,
    ) -> BoxFuture<'f, Result<Outcome, Halt>> {
        Box::pin(self.run_agent(call, toolbox))
    }

    fn cached(&self, key: &str, flow: &Definition, input: &Json) -> Result<Option<Json>, Halt> {
        self.cached_flow(key, flow, input)
    }

    fn cache(&self, flow: &Definition, input: &Json, result: &Json, ttl: Duration) -> Result<(), Halt> {
        // While catching up, the result is an old one, and keeping it again would make it look fresh.
        if self.past_us.load(Ordering::Relaxed) > 0 {
            return Ok(());
        }
        self.keep(&self.flow_cache_name(flow, input), result.raw(), ttl)
    }

    fn evaluate(
        &self,
        key: &str,
        request: &Json,
    ) -> impl Future<Output = Result<Result<Box<RawValue>, StepError>, Halt>> + Send {
        self.run_expression(key, request)
    }

    fn resolve(&self, value: &Json) -> Outcome {
        value.map_references(false, &mut |text, author| {
            let reader = match author {
                Author::Operator => Reader::Operator,
                _ if self.flow.sources().is_own => Reader::Workspace,
                _ => Reader::Outsider,
            };
            Ok(self.session.resolve_reference(text, reader)?.map(|value| Json::new(value, Author::Data)))
        })
    }

    fn sleep(&self, place: &Place<'_>, why: Wait, duration: Duration) -> impl Future<Output = Result<(), Halt>> + Send {
        self.wait(place, why, duration)
    }

    fn approval(&self, place: &Place<'_>, suspend: &Suspend, result: &Json) -> Result<Verdict, Halt> {
        self.verdict(place, suspend, result)
    }

    fn chance(&self, key: &str) -> f64 {
        let bytes = self.job_for(&format!("{key}?chance")).seed;
        f64::from(i16::from_le_bytes([bytes[0], bytes[1]])) / 32_768.0
    }

    fn notice(&self, notice: Notice<'_>) -> Result<(), Halt> {
        if let Pass::Probe(probe) = &self.pass {
            return locked(probe).hear(&notice);
        }
        match notice {
            Notice::Reached { .. } => {}
            Notice::Began { place, args } => {
                locked(&self.report).begin(place, args, self.now_us(), &locked(&self.session.secrets))
            }
            Notice::Chose { place, branch } => {
                self.cover(place, Some(branch));
                locked(&self.report).step(&place.address).into_iter().for_each(|step| step.branch = Some(branch));
            }
            Notice::Ended { place, end, skipped, mocked } => self.ended(place, end, skipped, mocked),
            Notice::Missing { step_id, expression, message } => {
                let [message, expression] =
                    [message, expression].map(|text| locked(&self.session.secrets).mask(text.to_owned()));
                locked(&self.report).warn(Warning {
                    message,
                    step_id: step_id.map(str::to_owned),
                    expression: Some(expression),
                });
            }
            Notice::EarlyReturn(result) => {
                if self.early_result.set(result.clone()).is_ok() && self.past_us.load(Ordering::Relaxed) == 0 {
                    let result = locked(&self.session.secrets).masked_json(result.raw());
                    self.emit(&Event::EarlyReturn { result: &result });
                }
            }
        }
        Ok(())
    }
}
