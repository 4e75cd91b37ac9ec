//! The host of one pass over a flow.
//!
//! A resumed run starts again from the top. Whatever the journal holds is answered from there, so
//! the pass soon stands where the last one stopped.

mod agents;
mod cache;
mod clock;
mod expressions;
mod scripts;
mod taking_over;
mod waits;

use std::sync::{Arc, Mutex, OnceLock};
use std::time::Duration;

use futures::future::BoxFuture;
use serde_json::value::RawValue;
use stepbox_flow::{
    Call, Definition, End, Halt, Host, Json, Notice, Outcome, Place, Runner, Settings, Suspend, Verdict, Wait,
};
use stepbox_sandbox::{OpenMount, Queueing, Time};
use tokio::sync::Semaphore;
use tracing::Instrument;

use self::clock::Clock;
use super::Engine;
use super::journal::{Begun, Entry, Journal};
use super::report::Report;
use crate::context::RunContext;
use crate::host::Job;
use crate::overrides::Subject;
use crate::schema::Form;
use crate::tasks::locked;
use crate::time::{micros, now_us, rfc3339};
use crate::{Author, Event, Flow, Mode, Record, Status, StepError, Warning};

pub(crate) struct Driver<'a> {
    engine: &'a Arc<Engine>,
    context: Arc<RunContext>,
    flow: &'a Flow,
    journal: &'a dyn Journal,
    /// What each sandbox's job starts from.
    job: Job,
    pub(crate) settings: Settings,
    report: Mutex<Report>,
    clock: Clock,
    /// A wide loop joins the executor's queue only as far as there are slots.
    slots: Arc<Semaphore>,
    shared_folder: OnceLock<Result<(OpenMount, Option<tempfile::TempDir>), StepError>>,
    /// For expressions.
    without_grants: OnceLock<Arc<RunContext>>,
    early_result: OnceLock<Json>,
}

impl<'a> Driver<'a> {
    pub(crate) fn new(
        engine: &'a Arc<Engine>,
        context: Arc<RunContext>,
        flow: &'a Flow,
        job: Job,
        journal: &'a dyn Journal,
    ) -> Self {
        let (options, started_us) =
            (&context.options, journal.run().map_or_else(now_us, |run| run.setup.started_at_us));
        let is_started_by_step = job.origin.is_some();
        let settings = Settings {
            strict: options.flow.strict,
            is_test: options.test.is_some(),
            triggered: options.flow.triggered && !is_started_by_step,
            takes_turns: options.test.as_ref().is_some_and(|test| test.is_case),
            max_steps: options.flow.max_steps,
            limits: options.limits,
            started_at: rfc3339(options.now.map_or(started_us, micros)),
            job_id: job.id(),
            address_prefix: if is_started_by_step { format!("{}/", flow.path()) } else { String::new() },
        };
        // Earlier steps have had their effects, so a later one waits for a processor however long that takes.
        let queueing = if is_started_by_step { Queueing::Nested } else { Queueing::Unbounded };
        Self {
            clock: Clock::new(journal.is_resumed().then_some(started_us)),
            report: Report::new(options.limits.max_logs).into(),
            slots: (job.origin.as_ref())
                .map_or_else(|| Arc::new(Semaphore::new(engine.slots)), |origin| origin.sandboxes.clone()),
            shared_folder: OnceLock::new(),
            without_grants: OnceLock::new(),
            early_result: OnceLock::new(),
            job: Job { queueing, files: crate::Files::default(), ..job },
            engine,
            context,
            flow,
            journal,
            settings,
        }
    }

    fn is_started_by_step(&self) -> bool {
        self.job.origin.is_some()
    }

    /// The step at `place`, for stubs and answers. Only a step of the run's own flow answers to its id alone.
    fn subject_at<'p>(&self, place: &'p Place<'_>) -> Subject<'p> {
        Subject::at(place, if self.is_started_by_step() { "" } else { self.flow.path() })
    }

    /// `flow_input`, from arguments that have been checked.
    fn input(&self, args: &str) -> Json {
        let author = if self.is_started_by_step() { Author::Data } else { self.context.args_author };
        let mut args = Json::new(serde_json::from_str(args).unwrap_or_default(), author);
        if !self.is_started_by_step() {
            args = self.context.with_shared_author(args);
            self.context.note_operators_references(&args);
        }
        let main = self.flow.main();
        if self.settings.triggered && main.preprocessor.is_some() {
            return args;
        }
        Form::new(&main.schema).with_defaults(&args, self.flow.author())
    }

    /// The result and the error are not masked yet. Boxed for the reason that `Loaded::run` is.
    #[inline(never)]
    pub(crate) fn pass(&self, args: &str) -> BoxFuture<'_, Record> {
        let span =
            tracing::info_span!("flow", path = self.flow.path(), run_id = self.journal.run().map(|run| &*run.id));
        let input = self.input(args);
        let run = async move { self.record(Runner::new(self, &self.settings).run(self.flow.main(), input).await) };
        Box::pin(run.instrument(span))
    }

    pub(crate) fn record(&self, ended: Result<End, Halt>) -> Record {
        let report = std::mem::take(&mut *locked(&self.report));
        let mut record = report.into_record(Record::new(Ok(Box::default())));
        match ended {
            Ok(End { result, error, skipped, .. }) => {
                record.result = result.raw().to_owned();
                record.status = if skipped { Status::Skipped } else { Status::Ok };
                if let Some(error) = error {
                    record.fail(error);
                }
            }
            Err(Halt::Parked) => record.status = Status::Waiting,
            Err(Halt::Aborted(error)) => record.fail(error),
        }
        if let Some(result) = self.early_result.get() {
            record.result = result.raw().to_owned();
        }
        record
    }

    /// The entry for `key`: from the journal, or else from `work`, of which the journal is then told.
    async fn journaled<F>(&self, key: &str, work: impl FnOnce(Job) -> F) -> Result<Entry, Halt>
    where
        F: Future<Output = Result<Entry, Halt>>,
    {
        let attempt = match self.journal.begin(key, self.job_for(key))? {
            Begun::Done(entry) => return Ok(entry),
            Begun::Run(attempt) => attempt,
        };
        let mut entry = work(attempt.job.clone()).await?;
        self.journal.end(key, attempt, &mut entry).map(|()| entry)
    }

    /// The job of the sandbox `key`, whose randomness depends on nothing but that and the run's seed.
    fn job_for(&self, key: &str) -> Job {
        let time = match self.job.time {
            Time::Real => Time::Real,
            Time::Stepped(start) => Time::Stepped(start + self.clock.waited()),
            Time::Simulated(start) => Time::Simulated(start + self.clock.waited()),
        };
        Job { seed: blake3::keyed_hash(&self.job.seed, key.as_bytes()).into(), time, ..self.job.clone() }
    }

    fn cover(&self, place: &Place<'_>, branch: Option<usize>) {
        if let Some(coverage) = self.context.options.test.as_ref().and_then(|test| test.coverage.as_ref()) {
            locked(coverage).insert((place.flow.path.clone(), place.module.label.to_string(), branch));
        }
    }

    fn ended(&self, place: &Place<'_>, end: &End, skipped: bool, mocked: bool) {
        if !skipped && !mocked && !self.is_stubbed(place) {
            self.cover(place, None);
        }
        let mut report = locked(&self.report);
        let Some(step) = report.end(place, end, self.clock.now_us(), &self.context.secrets()) else { return };
        step.status = if skipped { Status::Skipped } else { step.status };
        step.mode = if mocked { Mode::Stubbed } else { step.mode };
        if self.context.options.events.is_some() && self.clock.is_live() {
            let step = &step.clone();
            drop(report);
            self.context.options.emit(&Event::StepEnded { step, has_retry: place.module.has_retry() });
        }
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
        Box::pin(crate::agent::run(self, call, toolbox))
    }

    fn cached(&self, key: &str, flow: &Definition, input: &Json) -> Result<Option<Json>, Halt> {
        self.cached_flow(key, flow, input)
    }

    fn cache(&self, flow: &Definition, input: &Json, result: &Json, ttl: Duration) -> Result<(), Halt> {
        self.cache_flow(flow, input, result, ttl)
    }

    fn evaluate(
        &self,
        key: &str,
        request: &Json,
    ) -> impl Future<Output = Result<Result<Box<RawValue>, StepError>, Halt>> + Send {
        self.run_expression(key, request)
    }

    fn resolve(&self, value: &Json) -> Outcome {
        self.context.resolve(value, self.flow.author())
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
        if self.journal.intercepts(&notice) {
            return Ok(());
        }
        match notice {
            Notice::Reached { .. } => {}
            Notice::Began { place, args } => {
                locked(&self.report).begin(place, args, self.clock.now_us(), &self.context.secrets())
            }
            Notice::Chose { place, branch } => {
                self.cover(place, Some(branch));
                if let Some(step) = locked(&self.report).step(&place.address) {
                    step.branch = Some(branch);
                }
            }
            Notice::Ended { place, end, skipped, mocked } => self.ended(place, end, skipped, mocked),
            Notice::Missing { step_id, expression, message } => {
                let [message, expression] =
                    [message, expression].map(|text| self.context.secrets().mask(text.to_owned()));
                locked(&self.report).warn(Warning {
                    message,
                    step_id: step_id.map(str::to_owned),
                    expression: Some(expression),
                });
            }
            Notice::EarlyReturn(result) => {
                if self.early_result.set(result.clone()).is_ok() && self.clock.is_live() {
                    let result = self.context.secrets().masked_json(result.raw());
                    self.context.options.emit(&Event::EarlyReturn { result: &result });
                }
            }
        }
        Ok(())
    }
}
