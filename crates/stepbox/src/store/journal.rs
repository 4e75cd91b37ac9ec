//! What a run writes down as it goes, so that it can be resumed, replayed and looked into.

use std::fs::File;
use std::path::PathBuf;
use std::sync::Arc;

use rusqlite::params;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stepbox_sandbox::check_arguments;

use super::references::{conceal, random_hex, reveal};
use super::run::Setup;
use super::{Store, StoreError, StoredRun, private_folder};
use crate::flows::Sources;
use crate::json::{Json, to_json};
use crate::prepared::Loaded;
use crate::session::{Changes, Job, Session};
use crate::testing::{Recording, Tape};
use crate::variables::Variable;
use crate::{
    Executor, Flow, Grants, Mode, Record, RunOptions, Step, StepError, StepRecord, Target, Test, locked, now_us,
};

pub(super) const START_KEY: &str = "!start";
pub(super) const CHANGES_KEY: &str = "!changes";
pub(super) const READ_KEY: &str = "!read";
pub(super) const RECORD_KEY: &str = "!record";
/// Of the one entry in the run of a script.
pub(crate) const SCRIPT_KEY: &str = "script";
const INSERT: &str = "INSERT OR REPLACE INTO journal VALUES (?1, ?2, ?3)";

/// One try of a script, or one evaluation of an expression.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Entry {
    pub(crate) id: String,
    pub(crate) address: String,
    pub(crate) kind: String,
    pub(crate) attempt: u32,
    pub(crate) args: Json,
    pub(crate) mode: Mode,
    pub(crate) started_at_us: u64,
    pub(crate) duration_us: u64,
    /// Its result and error are not masked.
    pub(crate) record: Record,
    pub(crate) recording: Recording,
}

impl Entry {
    pub(crate) fn new(args: Json, record: Record) -> Self {
        let duration_us = record.usage.duration_us;
        Self {
            id: String::new(),
            address: String::new(),
            kind: String::new(),
            attempt: 1,
            args,
            mode: Mode::Real,
            started_at_us: now_us().saturating_sub(duration_us),
            duration_us,
            record,
            recording: Recording::default(),
        }
    }

    pub(crate) fn to_step(&self) -> StepRecord {
        StepRecord {
            id: self.id.clone(),
            address: self.address.clone(),
            kind: self.kind.clone(),
            status: self.record.status,
            args: self.args.clone(),
            result: self.record.result.clone(),
            error: self.record.error.clone(),
            mode: self.mode,
            attempts: self.attempt,
            branch: None,
            logs: self.record.logs.clone(),
            usage: self.record.usage,
            started_at_us: self.started_at_us,
            duration_us: self.duration_us,
        }
    }
}

/// What a run was started with that may hold a secret.
#[derive(Serialize, Deserialize)]
pub(crate) struct Start {
    pub(crate) args: Json,
    pub(crate) grants: Grants,
    pub(crate) test: Option<Test>,
    certificates: Option<Arc<str>>,
    flow: Option<Sources>,
    /// The hash and the workspace path of each script.
    steps: Vec<(String, Option<Arc<str>>)>,
}

pub(crate) struct Started {
    pub(crate) args: Json,
    pub(crate) target: Target,
}

impl Start {
    pub(super) fn target(self, store: &Store) -> Result<Target, StoreError> {
        let load = |(hash, path): (String, _)| {
            let bundle = store.column::<String>("SELECT bundle FROM steps WHERE hash = ?1", [hash])?.pop();
            Ok(Step::of(store.parse(&bundle.unwrap_or_default())?, path))
        };
        let mut steps = self.steps.into_iter().map(load).collect::<Result<Vec<_>, StoreError>>()?;
        match self.flow {
            Some(sources) => Ok(Target::Flow(Flow::assemble(sources, steps))),
            None => steps.pop().map(Target::Step).ok_or_else(|| store.fault(&"a run has lost its script")),
        }
    }
}

/// A secret that a step has set has no other home, so it is stored as it is until the run ends.
#[derive(Serialize, Deserialize)]
struct SavedChanges {
    secrets: Vec<(String, Variable)>,
    others: Json,
}

pub(crate) struct Journal {
    pub(crate) run: StoredRun,
    pub(crate) session: Arc<Session>,
    /// Held by whoever may write.
    lock: Option<File>,
}

impl Journal {
    pub(crate) fn create(
        store: &Store,
        session: &Arc<Session>,
        target: &Target,
        args: Json,
        job: &Job,
    ) -> Result<Self, StoreError> {
        let options = &session.options;
        let (steps, flow, source) = match target {
            Target::Step(step) => (std::slice::from_ref(step), None, step.source.as_deref().cloned()),
            Target::Flow(flow) => (flow.steps(), Some(flow.sources().clone()), flow.source()),
        };
        let setup = Setup {
            started_at_us: now_us(),
            seed: job.seed,
            chosen_seed: options.seed,
            now: options.now,
            marker: random_hex(16)?,
            limits: options.limits,
            flow: options.flow,
            trusted_args: options.trusted_args,
            is_test: options.test.is_some(),
            is_gated: options.gate.is_some(),
            environment: options.environment.clone(),
            workspace: options.workspace.as_ref().and_then(|workspace| workspace.origin()),
            source,
        };
        let start = Start {
            args,
            grants: options.grants.clone(),
            test: options.test.clone(),
            certificates: options.extra_certificates.clone(),
            steps: steps.iter().map(|step| (step.hash().to_hex().to_string(), step.path.clone())).collect(),
            flow,
        };
        let (id, concealed) = (random_hex(6)?, conceal(session, &setup.marker, &start));
        let lock = store.try_lock(&id)?;
        store.atomically(|db| {
            let (is_flow, setup) = (start.flow.is_some(), to_json(&setup));
            db.execute(
                "INSERT INTO runs VALUES (NULL, ?1, ?2, ?3, 'running', NULL, ?4)",
                params![id, target.name(), is_flow, setup.get()],
            )?;
            let number = db.last_insert_rowid();
            for (step, (hash, _)) in steps.iter().zip(&start.steps) {
                if !db.prepare_cached("SELECT 1 FROM steps WHERE hash = ?1")?.exists([hash])? {
                    db.execute("INSERT INTO steps VALUES (?1, ?2)", params![hash, to_json(&step.bundle).get()])?;
                }
                db.execute("INSERT OR IGNORE INTO run_steps VALUES (?1, ?2)", params![number, hash])?;
            }
            db.execute(INSERT, params![number, START_KEY, concealed.get()])
        })?;
        options.events.iter().for_each(|events| events(&crate::Event::Stored { run_id: &id }));
        Ok(Self { run: store.run(&id)?, session: session.clone(), lock })
    }

    /// Takes over a run that has not ended. `options` must have been restored.
    pub(crate) fn for_driving(run: &StoredRun, executor: &Executor, options: RunOptions) -> Result<Self, StoreError> {
        run.require_unfinished()?;
        if run.setup.is_gated && options.gate.is_none() {
            return Err(StoreError::Refused(format!(
                "{} began behind an approval gate and needs one to go on; give --ask or --refuse again",
                run.id
            )));
        }
        // Whoever lists runs holds the lock for a moment, too.
        let again = || {
            std::thread::sleep(std::time::Duration::from_millis(20));
            run.store.try_lock(&run.id)
        };
        let lock = run.store.try_lock(&run.id)?.map_or_else(again, |lock| Ok(Some(lock)))?;
        let lock = Some(lock.ok_or_else(|| StoreError::Driven(run.id.clone()))?);
        run.require_unfinished()?;

        let skip_waits = options.test.as_ref().is_some_and(|test| test.skip_waits);
        if skip_waits && !run.test {
            return Err(StoreError::Refused(format!("only a test run can skip its waits, and {} is not one", run.id)));
        }
        let first = Self { run: run.clone(), session: Session::new(executor.clone(), &options), lock };
        let Start { grants, mut test, certificates, .. } = first.required(START_KEY)?;
        test.iter_mut().for_each(|test| test.skip_waits |= skip_waits);
        let journal = first.with_options(&RunOptions { grants, test, extra_certificates: certificates, ..options });
        if let Some(SavedChanges { secrets, others }) =
            run.raw(CHANGES_KEY)?.map(|json| run.store.parse(&json)).transpose()?
        {
            locked(&journal.session.changes).values.variables.extend(secrets.iter().cloned());
            let mut changes: Changes = journal.revealed(others.get().to_owned())?;
            changes.values.variables.extend(secrets.iter().cloned());
            *locked(&journal.session.changes) = changes;
            secrets.iter().for_each(|(path, variable)| locked(&journal.session.secrets).add(path, &variable.value));
        }
        Ok(journal)
    }

    /// For a replay, with the run's grants for variables and environment, and its mounts read-only.
    pub(crate) fn for_replaying(run: &StoredRun, executor: &Executor, options: RunOptions) -> Result<Self, StoreError> {
        let first = Self::for_reading(run, Session::new(executor.clone(), &options));
        let Start { mut grants, test, .. } = first.required(START_KEY)?;
        grants.network = crate::Network::default();
        grants.mounts.iter_mut().for_each(|mount| mount.access = crate::Access::ReadOnly);
        let test = test.map(|test| Test { stubs: crate::Stubs::default(), ..test });
        Ok(first.with_options(&RunOptions { grants, test, store: None, gate: None, ..options }))
    }

    pub(crate) fn for_reading(run: &StoredRun, session: Arc<Session>) -> Self {
        Self { run: run.clone(), session, lock: None }
    }

    fn with_options(self, options: &RunOptions) -> Self {
        let session = Session::new(self.session.executor.clone(), options);
        *locked(&session.secrets) = locked(&self.session.secrets).clone();
        Self { session, ..self }
    }

    pub(super) fn revealed<T: DeserializeOwned>(&self, json: String) -> Result<T, StoreError> {
        self.run.store.parse(&reveal(&self.session, &self.run.setup.marker, json, self.lock.is_none())?)
    }

    pub(super) fn concealed(&self, value: &impl Serialize) -> Json {
        conceal(&self.session, &self.run.setup.marker, value)
    }

    pub(crate) fn get<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, StoreError> {
        self.run.raw(key)?.map(|json| self.revealed(json)).transpose()
    }

    fn required<T: DeserializeOwned>(&self, key: &str) -> Result<T, StoreError> {
        self.get(key)?.ok_or_else(|| self.run.store.fault(&format!("the run {} has lost its start", self.run.id)))
    }

    pub(crate) fn start(&self) -> Result<Started, StoreError> {
        let start: Start = self.required(START_KEY)?;
        Ok(Started { args: start.args.clone(), target: start.target(&self.run.store)? })
    }

    /// Writes `entry`, and with it whatever steps have changed.
    pub(crate) fn put(&self, key: &str, entry: &impl Serialize) -> Result<(), StoreError> {
        let entry = self.concealed(entry);
        let unsaved = {
            let mut changes = locked(&self.session.changes);
            std::mem::take(&mut changes.unsaved).then(|| changes.clone())
        };
        let changes = unsaved.map(|mut changes| {
            let secrets = changes.values.variables.extract_if(.., |_, variable| variable.secret).collect();
            to_json(&SavedChanges { secrets, others: self.concealed(&changes) })
        });
        let mut rows = [(key, &entry)].into_iter().chain(changes.as_ref().map(|changes| (CHANGES_KEY, changes)));
        self.run.store.atomically(|db| {
            rows.try_for_each(|(key, json)| {
                db.prepare_cached(INSERT)?.execute(params![self.run.number, key, json.get()]).map(drop)
            })
        })
    }

    pub(crate) fn mark_running(&self) -> Result<(), StoreError> {
        let update = "UPDATE runs SET state = 'running' WHERE number = ?1 AND ended_us IS NULL";
        self.run.store.with(|db| db.execute(update, [self.run.number])).map(drop)
    }

    /// Saves the masked `record`. If the run was cancelled meanwhile, that record counts.
    pub(crate) fn finish(&self, record: &mut Record) -> Result<(), StoreError> {
        record.run_id = Some(self.run.id.clone());
        let read = locked(&self.session.changes).read.clone();
        self.put(READ_KEY, &read)?;
        if !self.run.save(record)? {
            *record = self.run.store.run(&self.run.id)?.record()?;
        }
        Ok(())
    }

    /// The folder that the steps of a `same_worker` flow share. It outlives a wait.
    pub(crate) fn shared_folder(&self) -> std::io::Result<PathBuf> {
        let folder = self.run.store.shared_folder(&self.run.id);
        private_folder(&folder).map(|()| folder)
    }
}

impl Store {
    /// Runs a script, and stores the run with its recording.
    pub(crate) async fn record_script(
        &self,
        session: &Arc<Session>,
        step: &Step,
        loaded: Option<&Arc<Loaded>>,
        args: &str,
        job: Job,
    ) -> Record {
        let begin = || {
            check_arguments(args, &job.limits)?;
            let args: Json = serde_json::from_str(args).unwrap_or_default();
            Ok::<_, StepError>((Journal::create(self, session, &Target::Step(step.clone()), args.clone(), &job)?, args))
        };
        let (journal, args) = match begin() {
            Ok(begun) => begun,
            Err(error) => return error.into(),
        };
        let tape = Tape::new(None);
        let mut record = session.run_step(step, loaded, args.get(), Job { tape: Some(tape.clone()), ..job }).await;
        let entry = Entry { recording: tape.recording(), ..Entry::new(args, record.clone()) };
        session.conclude(&mut record);
        if let Err(error) = journal.put(SCRIPT_KEY, &entry).and_then(|()| journal.finish(&mut record)) {
            record.warnings.push(crate::Warning::new(format!("the run was not stored: {error}")));
        }
        record
    }
}
