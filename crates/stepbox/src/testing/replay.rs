//! Runs a recorded run again, with every call answered from its recording.

use serde::Serialize;
use serde_json::{Value, json};
use stepbox_sandbox::Time;

use super::Tape;
use crate::flows::{Driver, Pass};
use crate::json::to_json;
use crate::session::{Job, Session};
use crate::store::{Entry, Journal, SCRIPT_KEY};
use crate::{ErrorKind, Executor, Record, RunOptions, StoreError, StoredRun, Target, Warning, locked};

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
        super::diff(&self.recorded, &self.replayed)
    }
}

/// A stack trace moves with every edit, so it is left out.
fn outcome(record: &Record) -> Value {
    match &record.error {
        Some(error) => json!({"error": {"kind": error.kind, "name": error.name, "message": error.message}}),
        None => serde_json::from_str(record.result.get()).unwrap_or_default(),
    }
}

/// What is found while a run is replayed.
#[derive(Default)]
pub(crate) struct Findings {
    differences: Vec<Difference>,
    warnings: Vec<Warning>,
    /// The keys that the replay has asked its recording for.
    pub(crate) recalled: std::collections::HashSet<String>,
}

impl Findings {
    fn add(&mut self, step: Option<&str>, what: &str, recorded: Value, replayed: Value) {
        if recorded != replayed && self.differences.len() < MAX_DIFFERENCES {
            self.differences.push(Difference {
                step: step.map(str::to_owned),
                what: what.to_owned(),
                recorded,
                replayed,
            });
        }
    }

    pub(crate) fn compare(&mut self, step: Option<&str>, recorded: Option<&Entry>, replayed: &Entry, tape: &Tape) {
        let parsed = |entry: &Entry| serde_json::from_str(entry.args.get()).unwrap_or_default();
        self.add(step, "arguments", recorded.map(parsed).unwrap_or_default(), parsed(replayed));
        if let Some(call) = tape.divergence() {
            self.add(step, &format!("call {}", call.number), call.recorded, call.replayed);
        }
        self.add(
            step,
            "result",
            recorded.map(|entry| outcome(&entry.record)).unwrap_or_default(),
            outcome(&replayed.record),
        );
        if recorded.is_some_and(|entry| !entry.recording.is_whole()) && self.warnings.is_empty() {
            let step = step.unwrap_or("the step");
            self.warnings
                .push(Warning::new(format!("the recording of {step} passed its size limit, so its replay may differ")));
        }
    }
}

/// `job`, on the recording of `entry`.
pub(crate) fn replaying(job: Job, entry: Option<&Entry>, started_at_us: u64) -> (Job, std::sync::Arc<Tape>) {
    let tape = Tape::new(Some(entry.map(|entry| entry.recording.clone()).unwrap_or_default()));
    let time = match job.time {
        Time::Stepped(start) | Time::Simulated(start) => start,
        Time::Real => {
            std::time::UNIX_EPOCH
                + std::time::Duration::from_micros(entry.map_or(started_at_us, |entry| entry.started_at_us))
        }
    };
    // Skipping its sleeps would let it finish.
    let timed_out =
        entry.and_then(|entry| entry.record.error.as_ref()).is_some_and(|error| error.kind == ErrorKind::Timeout);
    let time = if timed_out { Time::Stepped(time) } else { Time::Simulated(time) };
    (Job { time, tape: Some(tape.clone()), ..job }, tape)
}

impl Executor {
    /// Runs `run` again with its recorded seed, clock readings and replies, and no network. With
    /// `edited`, that code runs in place of the recorded code. Mounted folders are read as they
    /// are now, and are read-only. Of `options`, the variables, workspace, tools and events are used.
    pub async fn replay(
        &self,
        run: &StoredRun,
        edited: Option<&Target>,
        options: &RunOptions,
    ) -> Result<Replay, StoreError> {
        let journal = Journal::for_replaying(run, self, run.restore(options))?;
        let (session, stored) = (journal.session.clone(), journal.start()?);
        let job = Job { seed: run.setup.seed, ..session.first_job()? };

        let (mut record, mut findings) = match (edited.unwrap_or(&stored.target), &stored.target) {
            (Target::Flow(flow), Target::Flow(_)) => {
                let driver = Driver::new(session.clone(), flow, job, Some(&journal), Pass::Replay);
                let record = driver.pass(driver.input(stored.args.get())).await;
                let mut findings = std::mem::take(&mut *locked(&driver.findings));
                run.each_entry(|key, entry| {
                    if !findings.recalled.contains(key) {
                        findings.add(Some(&entry.address), "step", "ran".into(), "did not run".into());
                    }
                })?;
                let (recorded, mut masked) = (run.record()?, record.clone());
                session.conclude(&mut masked);
                findings.add(None, "result", outcome(&recorded), outcome(&masked));
                (record, findings)
            }
            (Target::Step(step), Target::Step(_)) => {
                let recorded = journal.get::<Entry>(SCRIPT_KEY)?;
                let (job, tape) = replaying(job, recorded.as_ref(), run.setup.started_at_us);
                let record = session.run_step(step, None, stored.args.get(), job).await;
                let mut findings = Findings::default();
                findings.compare(None, recorded.as_ref(), &Entry::new(stored.args, record.clone()), &tape);
                (record, findings)
            }
            _ => {
                return Err(StoreError::Refused(
                    "a flow cannot replay a script's run, nor a script a flow's".to_owned(),
                ));
            }
        };
        record.warnings.append(&mut findings.warnings);
        mask(&session, &mut findings.differences);
        session.conclude(&mut record);
        record.warnings.retain(|warning| !warning.message.ends_with("was never used"));
        record.test = run.test;
        Ok(Replay { record, differences: findings.differences })
    }
}

fn mask(session: &Session, differences: &mut [Difference]) {
    let secrets = locked(&session.secrets);
    for value in differences.iter_mut().flat_map(|difference| [&mut difference.recorded, &mut difference.replayed]) {
        *value = serde_json::from_str(secrets.masked_json(&to_json(value)).get()).unwrap_or_default();
    }
}
