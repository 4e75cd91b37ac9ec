//! The journal of a stored run that is being driven.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::Serialize;
use stepbox_flow::Halt;

use super::changes::{row_with_given_secrets, unsaved_changes};
use super::creation::{create_run, setup_of};
use super::reader::{Audience, Reader, Recalled};
use super::{Attempt, Begun, Entry, FINISHED_KEY, Finished, Journal, Settled, Sleep, Start, without_tries};
use crate::context::{Missing, RunContext};
use crate::host::{CallLog, Job};
use crate::json::Json;
use crate::secrets::Mask;
use crate::store::{Lease, READ_KEY, Row, RunLock, Setup};
use crate::time::now_us;
use crate::{Event, Interaction, Record, RunOptions, Status, Store, StoreError, StoredRun, Target, Warning};

pub(crate) struct Live {
    reader: Reader,
    pub(crate) lease: Lease,
    is_resumed: bool,
    finished: Option<Finished>,
    _lock: RunLock,
}

impl Live {
    fn new(context: Arc<RunContext>, (lease, lock): (Lease, RunLock), is_resumed: bool) -> Self {
        context.set_lease(lease.clone());
        let reader = Reader { run: lease.run.clone(), context, audience: Audience::SameRun, missing: Missing::Refuse };
        Self { reader, lease, is_resumed, finished: None, _lock: lock }
    }

    pub(crate) fn create(
        store: &Store,
        context: &Arc<RunContext>,
        target: &Target,
        args: Json,
        job: &Job,
    ) -> Result<Self, StoreError> {
        let created = create_run(store, context, (target, args), setup_of(context, target.home(), job), Vec::new())?;
        context.options.emit(&Event::Stored { run_id: &created.0.run.id });
        Ok(Self::new(context.clone(), created, false))
    }

    /// The same for a run that takes over what `failed` has finished. `context` has what those steps set.
    pub(crate) fn create_after(
        failed: &StoredRun,
        finished: Finished,
        context: &Arc<RunContext>,
        target: &Target,
        args: Json,
        job: &Job,
    ) -> Result<Self, StoreError> {
        let setup = Setup { resumed_from: Some(failed.id.clone()), ..setup_of(context, target.home(), job) };
        context.changes().unsaved = true;
        let rows = vec![(FINISHED_KEY, context.row(&finished))];
        let created = create_run(&failed.store, context, (target, args), setup, rows)?;
        context.options.emit(&Event::Stored { run_id: &created.0.run.id });
        Ok(Self { finished: Some(finished), ..Self::new(context.clone(), created, false) })
    }

    /// Takes over a run that has not ended, and gives what it was started with.
    pub(crate) fn take_over(run: &StoredRun, options: &RunOptions) -> Result<(Self, Start), StoreError> {
        run.require_unfinished()?;
        run.require_fitting(options)?;
        let (lease, options) = (Lease::take(run)?, run.restore(options));
        let (mut start, secrets) = Reader::start_of(run, &options, Missing::Refuse)?;
        let mut test = start.test.clone();
        if let Some(test) = &mut test {
            test.skip_waits |= options.skips_waits();
        }
        let options = RunOptions { test, ..start.restore(options) };
        let mut context = RunContext::new(options, run.home_id().as_ref());
        context.scope.workspace = run.workspace_id.as_deref().map(Arc::from).or(context.scope.workspace);
        let mut journal = Self::new(Arc::new(context), lease, true);
        start.args.mask(&journal.reader.screen(&secrets));
        journal.reader.restore_changes()?;
        journal.finished = journal.reader.structure(FINISHED_KEY)?;
        Ok((journal, start))
    }

    pub(crate) fn context(&self) -> &Arc<RunContext> {
        &self.reader.context
    }

    /// Writes `content`, and with it whatever steps have changed.
    fn put(&self, key: &str, content: &impl Serialize) -> Result<(), StoreError> {
        self.put_row(key, self.context().row(content))
    }

    pub(crate) fn put_entry(&self, key: &str, entry: &Entry) -> Result<(), StoreError> {
        if entry.recording.has_connections() {
            // A login has its password in pieces, or in a digest against which guesses could be tried.
            return self.put_row(key, row_with_given_secrets(self.context(), entry));
        }
        self.put(key, entry)
    }

    fn put_row(&self, key: &str, row: Row) -> Result<(), StoreError> {
        self.lease.put([(key, row)].into_iter().chain(unsaved_changes(self.context())).collect())
    }

    /// What there is to say of the steps that were taken over, in a record with this `status`.
    pub(crate) fn warnings(&self, status: Status) -> Result<Vec<Warning>, StoreError> {
        let Some(finished) = &self.finished else { return Ok(Vec::new()) };
        let is_done = matches!(status, Status::Ok | Status::Skipped);
        let unused = if is_done { finished.unused(&self.lease.run.step_keys()?) } else { None };
        Ok(finished.warnings.iter().cloned().chain(unused).collect())
    }

    /// Saves the masked `record`. If the run was cancelled meanwhile, `record` becomes that of the cancelled run.
    pub(crate) fn finish(&self, record: &mut Record) -> Result<(), StoreError> {
        let (run, read) = (&self.lease.run, self.context().changes().read.clone());
        record.run_id = Some(run.id.clone());
        // Masking leaves numbers alone, so the record may need sealing too.
        let row = self.context().row(record);
        match self.put(READ_KEY, &read).and_then(|()| self.lease.conclude(record.status, row)) {
            Err(StoreError::Lost) => {
                match run.final_record()? {
                    Some(cancelled) => *record = cancelled,
                    None => record.fail(StoreError::Lost.into()),
                }
                Ok(())
            }
            saved => saved,
        }
    }

    /// Whoever answers does not know the run's secrets, so only now can those in the answers be marked.
    fn end_approval(&self, key: &str) -> Result<(), StoreError> {
        self.lease.end_wait(key)?;
        let Some(settled) = self.reader.settled(key)? else { return Ok(()) };
        let answers = self.context().row(&settled.answers);
        if answers.secrets.is_empty() { Ok(()) } else { self.lease.replace_answers(key, answers) }
    }
}

impl Journal for Live {
    fn run(&self) -> Option<&StoredRun> {
        Some(&self.lease.run)
    }

    fn is_resumed(&self) -> bool {
        self.is_resumed
    }

    fn finished(&self) -> Option<&Finished> {
        self.finished.as_ref()
    }

    fn recall(&self, key: &str) -> Result<Option<Recalled>, Halt> {
        if self.is_resumed { Ok(self.reader.recall(key)?) } else { Ok(None) }
    }

    fn note(&self, key: &str, decision: &Json) -> Result<(), Halt> {
        Ok(self.put(key, decision)?)
    }

    fn begin(&self, key: &str, job: Job) -> Result<Begun, Halt> {
        match self.recall(key)? {
            Some(entry) => Ok(Begun::Done(entry.parse()?)),
            // A driver that has lost its run must start no more steps.
            None if self.lease.is_lost()? => Err(StoreError::Lost.into()),
            None => Ok(Begun::Run(Attempt { job: Job { call_log: Some(CallLog::writing()), ..job }, recorded: None })),
        }
    }

    fn end(&self, key: &str, attempt: Attempt, entry: &mut Entry) -> Result<(), Halt> {
        entry.recording = attempt.job.call_log.map(|log| log.recording()).unwrap_or_default();
        Ok(self.put_entry(key, entry)?)
    }

    fn sleep(&self, key: &str, question: Option<Interaction>, duration: Duration) -> Result<Sleep, Halt> {
        if self.finished.as_ref().is_some_and(|finished| finished.sleeps.contains(&without_tries(key))) {
            return Ok(Sleep::Skipped);
        }
        Ok(match (self.lease.run.wait(key)?, question) {
            (Some(wait), _) if wait.is_open => Sleep::Until(wait.due_us),
            (Some(wait), _) => Sleep::EndedAt(wait.due_us),
            (None, Some(question)) => {
                Sleep::Until(self.lease.begin_wait(key, self.context().row(&question), duration)?)
            }
            (None, None) => Sleep::Skipped,
        })
    }

    fn end_sleep(&self, key: &str) -> Result<(), Halt> {
        Ok(self.lease.end_wait(key)?)
    }

    fn approval(
        &self,
        key: &str,
        question: &dyn Fn() -> Interaction,
        timeout: Duration,
    ) -> Result<Option<Settled>, Halt> {
        let context = self.context();
        match self.lease.run.wait(key)? {
            None => match self.finished.as_ref().and_then(|finished| finished.approvals.get(&without_tries(key))) {
                Some(answers) => self.lease.add_settled(key, context.row(&question()), context.row(answers))?,
                None => drop(self.lease.begin_wait(key, context.row(&question()), timeout)?),
            },
            // The answer that settles a wait also makes it due.
            Some(wait) if wait.is_open && wait.due_us <= now_us() => self.end_approval(key)?,
            Some(_) => {}
        }
        Ok(self.reader.settled(key)?)
    }

    fn shared_folder(&self) -> Option<std::io::Result<PathBuf>> {
        Some(self.lease.shared_folder())
    }
}
