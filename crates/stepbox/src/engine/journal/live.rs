//! The journal of a stored run that is being driven.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use serde::{Deserialize, Serialize};
use stepbox_flow::Halt;

use super::reader::{Audience, Reader, Recalled};
use super::start::code_of;
use super::{Attempt, Begun, Entry, Journal, Settled, Sleep, Start};
use crate::context::{Changes, Missing, RunContext};
use crate::host::{CallLog, Job};
use crate::json::{Json, to_json};
use crate::secrets::{Disclosure, Mask, Secret};
use crate::store::{CHANGES_KEY, Lease, NewRun, READ_KEY, RunLock, Setup};
use crate::time::now_us;
use crate::variables::Variable;
use crate::{Event, Interaction, Record, RunOptions, Store, StoreError, StoredRun, Target, Workspace};

#[derive(Serialize, Deserialize)]
struct SavedChanges {
    /// Only format 1 has any: the secrets that steps have set, which `others` may refer to.
    #[serde(default)]
    secrets: Vec<(String, Variable)>,
    others: Json,
}

pub(crate) struct Live {
    reader: Reader,
    pub(crate) lease: Lease,
    is_resumed: bool,
    _lock: RunLock,
}

impl Live {
    fn new(context: Arc<RunContext>, (lease, lock): (Lease, RunLock), is_resumed: bool) -> Self {
        context.set_lease(lease.clone());
        let reader = Reader { run: lease.run.clone(), context, audience: Audience::SameRun, missing: Missing::Refuse };
        Self { reader, lease, is_resumed, _lock: lock }
    }

    pub(crate) fn create(
        store: &Store,
        context: &Arc<RunContext>,
        target: &Target,
        args: Json,
        job: &Job,
    ) -> Result<Self, StoreError> {
        let (options, home) = (&context.options, target.home());
        let setup = Setup {
            started_at_us: now_us(),
            seed: job.seed,
            chosen_seed: options.seed,
            now: options.now,
            marker: String::new(),
            limits: options.limits,
            flow: options.flow,
            trusted_args: options.trusted_args,
            is_test: options.test.is_some(),
            is_gated: options.gate.is_some(),
            environment: options.environment.clone(),
            workspace: options.workspace.as_ref().and_then(Workspace::location),
            home_id: home.as_ref().map(|home| home.workspace_id.to_string()),
            source: home.and_then(|home| Some((home.location?, home.file))),
        };
        let (start, code) = (Start::new(target, args, options), code_of(target));
        let run = NewRun {
            target: target.name(),
            is_flow: matches!(target, Target::Flow(_)),
            workspace_id: context.scope.workspace.as_deref(),
            setup,
            start: context.row(&start),
            hashes: code.iter().map(|(key, _)| key.as_str()).collect(),
            bundle: &|position| context.row(&code[position].1),
        };
        let journal = Self::new(context.clone(), Lease::create(store, run)?, false);
        options.emit(&Event::Stored { run_id: &journal.lease.run.id });
        Ok(journal)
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
        let options = RunOptions {
            grants: start.grants.clone(),
            test,
            extra_certificates: start.certificates.clone(),
            ..options
        };
        let mut context = RunContext::new(options, run.home_id().as_ref());
        context.scope.workspace = run.workspace_id.as_deref().map(Arc::from).or(context.scope.workspace);
        let journal = Self::new(Arc::new(context), lease, true);
        start.args.mask(&journal.reader.screen(&secrets));
        journal.restore_changes()?;
        Ok((journal, start))
    }

    fn restore_changes(&self) -> Result<(), StoreError> {
        let Reader { run, context, .. } = &self.reader;
        let Some(mut row) = run.row(CHANGES_KEY)? else { return Ok(()) };
        let set_by_steps = run.store.parse::<SavedChanges>(&row.json)?.secrets;
        context.changes().values.variables.extend(set_by_steps.iter().cloned());
        context.open(&mut row, Missing::Refuse)?;
        row.secrets.extend(
            set_by_steps.iter().map(|(path, variable)| Secret::disclosed(path, &variable.value, Disclosure::default())),
        );
        let mut others = run.store.parse::<SavedChanges>(&row.json)?.others;
        others.mask(&self.reader.screen(&row.secrets));
        let mut changes: Changes = run.store.parse(others.get())?;
        changes.values.variables.extend(set_by_steps);
        *context.changes() = changes;
        Ok(())
    }

    pub(crate) fn context(&self) -> &Arc<RunContext> {
        &self.reader.context
    }

    /// Writes `content`, and with it whatever steps have changed.
    pub(crate) fn put(&self, key: &str, content: &impl Serialize) -> Result<(), StoreError> {
        let context = self.context();
        let unsaved = {
            let mut changes = context.changes();
            std::mem::take(&mut changes.unsaved)
                .then(|| SavedChanges { secrets: Vec::new(), others: to_json(&*changes) })
        };
        let changes = unsaved.map(|changes| {
            // A secret that a step was given may be in no row yet, and must still be known after a resume.
            let mut row = context.row(&changes);
            row.secrets.extend(context.secrets().iter().filter(|secret| secret.disclosure.is_some()).cloned());
            (CHANGES_KEY, row)
        });
        self.lease.put([(key, context.row(content))].into_iter().chain(changes).collect())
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
        Ok(self.put(key, entry)?)
    }

    fn sleep(&self, key: &str, question: Option<Interaction>, duration: Duration) -> Result<Sleep, Halt> {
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
        match self.lease.run.wait(key)? {
            None => drop(self.lease.begin_wait(key, self.context().row(&question()), timeout)?),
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
