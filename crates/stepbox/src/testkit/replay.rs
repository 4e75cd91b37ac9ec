//! Runs a recorded run again, with every call answered from its recording.

use std::collections::HashSet;
use std::sync::{Arc, Mutex};
use std::time::{Duration, UNIX_EPOCH};

use serde::Serialize;
use serde_json::{Value, json};
use stepbox_flow::Halt;
use stepbox_sandbox::Time;

use super::diff::diff;
use super::recorded_mounts::RecordedMounts;
use crate::context::Missing;
use crate::engine::{
    Attempt, Audience, Begun, Driver, Engine, Entry, Journal, Reader, Recalled, SCRIPT_KEY, Settled, Sleep,
    run_with_args,
};
use crate::host::{CallLog, Job};
use crate::json::{same, tree};
use crate::secrets::Mask;
use crate::tasks::locked;
use crate::time::now_us;
use crate::{ErrorKind, Interaction, Mode, Record, RunOptions, StoreError, StoredRun, Target, Warning};

const MAX_DIFFERENCES: usize = 100;

/// A replay, beside its recording.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct Replay {
    /// What the replay did.
    #[serde(flatten)]
    pub record: Record,
    /// Where it left the recording, earliest first.
    pub differences: Vec<Difference>,
}

/// One way in which a replay is not its recording.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[non_exhaustive]
pub struct Difference {
    /// The address of the step, or `None` for the run as a whole.
    pub step: Option<String>,
    /// `call 2`, `arguments`, `result`, or `step` for one that no longer runs.
    pub what: String,
    /// What the recording has, or null.
    pub recorded: Value,
    /// What the replay had, or null.
    pub replayed: Value,
}

impl Difference {
    /// The lines that differ: `-` for the recording, `+` for the replay.
    pub fn diff(&self) -> String {
        diff(&self.recorded, &self.replayed)
    }
}

/// As JSON. A stack trace moves with every edit, so it is left out.
fn outcome(record: &Record) -> String {
    match &record.error {
        Some(error) => json!({"error": {"kind": error.kind, "name": error.name, "message": error.message}}).to_string(),
        None => record.result.get().to_owned(),
    }
}

/// The journal of a replay: it has each sandbox run again on its recording, and compares the two.
struct Replayer {
    reader: Reader,
    /// The code is trusted less than the recorded code was.
    is_less_trusted: bool,
    findings: Mutex<Findings>,
}

#[derive(Default)]
struct Findings {
    differences: Vec<Difference>,
    warnings: Vec<Warning>,
    /// The keys that the replay has asked its recording for.
    recalled: HashSet<String>,
}

impl Replayer {
    /// `recorded` and `replayed` are JSON.
    fn compare(&self, step: Option<&str>, what: &str, recorded: &str, replayed: &str) {
        if locked(&self.findings).differences.len() == MAX_DIFFERENCES || same(recorded, replayed) {
            return;
        }
        let shown = |json: &str| tree(self.reader.context.secrets().replaced_in_json(json).as_deref().unwrap_or(json));
        let difference = Difference {
            step: step.map(str::to_owned),
            what: what.to_owned(),
            recorded: shown(recorded),
            replayed: shown(replayed),
        };
        locked(&self.findings).differences.push(difference);
    }

    fn compare_attempt(&self, step: Option<&str>, Attempt { job, recorded }: Attempt, replayed: &Entry) {
        self.compare(
            step,
            "arguments",
            recorded.as_ref().map_or("null", |entry| entry.args.get()),
            replayed.args.get(),
        );
        if let Some(call) = job.call_log.and_then(|log| log.divergence()) {
            self.compare(step, &format!("call {}", call.number), call.recorded.get(), call.replayed.get());
        }
        let recorded_outcome = recorded.as_ref().map(|entry| outcome(&entry.record));
        self.compare(step, "result", recorded_outcome.as_deref().unwrap_or("null"), &outcome(&replayed.record));
        let warnings = &mut locked(&self.findings).warnings;
        if recorded.is_some_and(|entry| !entry.recording.is_whole()) && warnings.is_empty() {
            let step = step.unwrap_or("the step");
            warnings
                .push(Warning::new(format!("the recording of {step} passed its size limit, so its replay may differ")));
        }
    }

    /// `job`, on the recording of `recorded`.
    fn attempt(&self, job: Job, recorded: Option<Entry>, started_at_us: u64) -> Attempt {
        let recording = recorded.as_ref().map(|entry| entry.recording.clone()).unwrap_or_default();
        let files = recording.files();
        let start = match job.time {
            Time::Stepped(start) | Time::Simulated(start) => start,
            Time::Real => {
                UNIX_EPOCH + Duration::from_micros(recorded.as_ref().map_or(started_at_us, |entry| entry.started_at_us))
            }
        };
        // Skipping its sleeps would let it finish.
        let timed_out = recorded
            .as_ref()
            .and_then(|entry| entry.record.error.as_ref())
            .is_some_and(|error| error.kind == ErrorKind::Timeout);
        let time = if timed_out { Time::Stepped(start) } else { Time::Simulated(start) };
        let call_log = Some(CallLog::playing(recording, self.is_less_trusted));
        Attempt { job: Job { time, call_log, files, ..job }, recorded: recorded.map(Box::new) }
    }
}

impl Journal for Replayer {
    fn run(&self) -> Option<&StoredRun> {
        Some(&self.reader.run)
    }

    fn recall(&self, key: &str) -> Result<Option<Recalled>, Halt> {
        locked(&self.findings).recalled.insert(key.to_owned());
        Ok(self.reader.recall(key)?)
    }

    fn begin(&self, key: &str, job: Job) -> Result<Begun, Halt> {
        Ok(match self.recall(key)?.map(Recalled::parse::<Entry>).transpose()? {
            // No sandbox ran for it then.
            Some(entry) if entry.mode != Mode::Real && entry.kind != Entry::TURN => Begun::Done(entry),
            Some(entry) if entry.mode == Mode::TakenOver => Begun::Done(entry),
            recorded => Begun::Run(self.attempt(job, recorded, now_us())),
        })
    }

    fn end(&self, _key: &str, attempt: Attempt, entry: &mut Entry) -> Result<(), Halt> {
        // An expression that differs shows in the arguments that it makes.
        if !entry.kind.is_empty() {
            self.compare_attempt(Some(&entry.address), attempt, entry);
        }
        Ok(())
    }

    fn sleep(&self, key: &str, _question: Option<Interaction>, _duration: Duration) -> Result<Sleep, Halt> {
        self.reader.recorded_sleep(key)
    }

    fn approval(
        &self,
        key: &str,
        _question: &dyn Fn() -> Interaction,
        _timeout: Duration,
    ) -> Result<Option<Settled>, Halt> {
        Ok(self.reader.settled(key)?)
    }
}

pub(crate) async fn replay(
    engine: &Arc<Engine>,
    run: &StoredRun,
    edited: Option<&Target>,
    options: &RunOptions,
) -> Result<Replay, StoreError> {
    if run.imported_from.is_some() {
        return Err(StoreError::Refused(format!(
            "the run {} was imported, and a Windmill job has no recording of its calls, so it cannot be replayed; \
             run one of its steps again with `stepbox step {} ID --from {0}`",
            run.id, run.target
        )));
    }
    let (mut start, secrets) = Reader::start_of(run, options, Missing::Mask)?;
    let recorded_target = start.target(&run.store)?;
    let target = edited.unwrap_or(&recorded_target);
    let mut context = Reader::context_for_rereading(run, &start, options);
    let mounts = RecordedMounts::before(engine, run, &start.grants.mounts, "")?;
    context.options.overlays = mounts.as_ref().map(|mounts| mounts.overlays.clone());
    let (author, recorded_author) = (target.author(), recorded_target.author());
    let is_new_code = author != recorded_author || target.fingerprint() != recorded_target.fingerprint();
    // The recorded arguments were for other code, and only the operator can pass them on.
    let audience = if is_new_code && !options.trusted_args {
        context.args_author = context.args_author.min(author);
        Audience::NewCode(author)
    } else {
        Audience::Replay(author)
    };
    let is_less_trusted = author < recorded_author;
    let journal = Replayer { reader: Reader::new(run, context, audience), is_less_trusted, findings: Mutex::default() };
    start.args.mask(&journal.reader.screen(&secrets));
    let context = &journal.reader.context;
    let job = Job { seed: run.setup.seed, ..Job::first(&context.options)? };

    let mut record = match (target, &recorded_target) {
        (Target::Flow(flow), Target::Flow(_)) => {
            let mut record = Driver::new(engine, context.clone(), flow, job, &journal).pass(start.args.get()).await;
            let recalled = std::mem::take(&mut locked(&journal.findings).recalled);
            run.each_entry(|key, entry| {
                if !recalled.contains(key) {
                    journal.compare(Some(&entry.address), "step", r#""ran""#, r#""did not run""#);
                }
            })?;
            record.mask(&context.secrets());
            journal.compare(None, "result", &outcome(&run.record()?), &outcome(&record));
            record
        }
        (Target::Step(step), Target::Step(_)) => {
            let recorded = journal.reader.recall(SCRIPT_KEY)?.map(Recalled::parse).transpose()?;
            let attempt = journal.attempt(job, recorded, run.setup.started_at_us);
            let record = run_with_args(engine, context, step, None, start.args.get(), attempt.job.clone()).await;
            let entry = Entry::new(start.args, record);
            journal.compare_attempt(None, attempt, &entry);
            entry.record
        }
        _ => return Err(StoreError::Refused("a flow cannot replay a script's run, nor a script a flow's".to_owned())),
    };
    let Findings { differences, mut warnings, .. } = std::mem::take(&mut *locked(&journal.findings));
    record.warnings.append(&mut warnings);
    record.warnings.extend(mounts.as_ref().and_then(RecordedMounts::overflow));
    record.warnings.extend(mounts.as_ref().and_then(|mounts| mounts.loss(!differences.is_empty())));
    record.mask(&context.secrets());
    record.test = run.test;
    Ok(Replay { record, differences })
}
