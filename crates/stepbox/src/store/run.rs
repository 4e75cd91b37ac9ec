//! One run in the store.

use std::path::Path;
use std::time::SystemTime;

use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use super::journal::{CHANGES_KEY, READ_KEY, RECORD_KEY, START_KEY, Start};
use super::references::masked;
use super::{Entry, Store, StoreError};
use crate::flows::Report;
use crate::json::{Json, to_json};
use crate::workspace::Origin;
use crate::{
    ErrorKind, FlowOptions, Limits, LoadError, Record, RunOptions, Status, StepError, StepRecord, Target, now_us,
    rfc3339,
};

/// Where a stored run stands.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum RunState {
    /// A process is driving it.
    Running,
    /// The process that drove it is gone. A flow can be resumed.
    Interrupted,
    /// It is parked until an approval or a time.
    Waiting,
    /// It succeeded.
    Ok,
    /// It failed or was cancelled.
    Failed,
    /// A condition of the flow passed it over.
    Skipped,
}

impl std::fmt::Display for RunState {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(formatter)
    }
}

/// A run as it stood when it was looked up, and the way to the rest of it.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct StoredRun {
    /// Its name in the store.
    #[serde(rename = "run_id")]
    pub id: String,
    /// The [name](Target::name) of what it ran.
    pub target: String,
    /// Where it stands.
    #[serde(rename = "status")]
    pub state: RunState,
    /// It is a test run.
    pub test: bool,
    /// The environment that it was started in.
    pub environment: Option<String>,
    /// When it began, in RFC 3339 form.
    pub started_at: String,
    /// When it ended.
    pub ended_at: Option<String>,
    #[serde(skip)]
    pub(super) number: i64,
    #[serde(skip)]
    pub(crate) is_flow: bool,
    #[serde(skip)]
    pub(crate) setup: Setup,
    #[serde(skip)]
    pub(super) store: Store,
}

/// What a run was started with that cannot hold a secret.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) started_at_us: u64,
    pub(crate) seed: [u8; 32],
    pub(crate) chosen_seed: Option<u64>,
    pub(crate) now: Option<SystemTime>,
    pub(super) marker: String,
    pub(super) limits: Limits,
    pub(crate) flow: FlowOptions,
    pub(super) trusted_args: bool,
    pub(super) is_test: bool,
    /// A gate cannot be stored, so whoever carries the run on must bring one.
    #[serde(default)]
    pub(super) is_gated: bool,
    pub(super) environment: Option<String>,
    pub(super) workspace: Option<Origin>,
    /// Where the target was read from, and by what path.
    pub(super) source: Option<(Origin, String)>,
}

impl Store {
    pub(super) fn select(&self, filter: &str, values: impl Params) -> Result<Vec<StoredRun>, StoreError> {
        type Row = (i64, String, String, bool, String, Option<i64>, String);
        let query = format!("SELECT number, id, target, is_flow, state, ended_us, setup FROM runs {filter}");
        let rows: Vec<Row> =
            self.with(|db| db.prepare_cached(&query)?.query_map(values, |row| row.try_into())?.collect())?;
        let run = |(number, id, target, is_flow, state, ended_us, setup): Row| {
            let setup: Setup = self.parse(&setup)?;
            let state = match self.parse(to_json(&state).get())? {
                RunState::Running if self.try_lock(&id)?.is_some() => RunState::Interrupted,
                state => state,
            };
            Ok(StoredRun {
                id,
                target,
                state,
                test: setup.is_test,
                environment: setup.environment.clone(),
                started_at: rfc3339(setup.started_at_us),
                ended_at: ended_us.map(|ended| rfc3339(ended as u64)),
                number,
                is_flow,
                setup,
                store: self.clone(),
            })
        };
        rows.into_iter().map(run).collect()
    }
}

impl StoredRun {
    pub(super) fn raw(&self, key: &str) -> Result<Option<String>, StoreError> {
        Ok(self.store.column("SELECT entry FROM journal WHERE run = ?1 AND key = ?2", params![self.number, key])?.pop())
    }

    pub(super) fn shown<T: serde::de::DeserializeOwned>(&self, json: String) -> Result<T, StoreError> {
        self.store.parse(&masked(&self.setup.marker, json)?)
    }

    /// Every try of a script, in the order in which they ended, with secrets masked.
    pub(crate) fn each_entry(&self, mut visit: impl FnMut(&str, Entry)) -> Result<(), StoreError> {
        let query =
            "SELECT key FROM journal WHERE run = ?1 AND key NOT GLOB '!*' AND key NOT GLOB '*[?]*' ORDER BY rowid";
        for key in self.store.column::<String>(query, [self.number])? {
            if let Some(entry) = self.raw(&key)? {
                visit(&key, self.shown(entry)?);
            }
        }
        Ok(())
    }

    /// What the run has done. One that has not ended has the status `waiting`.
    pub fn record(&self) -> Result<Record, StoreError> {
        if !matches!(self.state, RunState::Running | RunState::Interrupted)
            && let Some(record) = self.raw(RECORD_KEY)?
        {
            return self.shown(record);
        }
        let mut report = Report::new(self.setup.limits.max_logs);
        self.each_entry(|_, entry| report.add_finished(&entry))?;
        let record = report.into_record(Record::new(Ok(Json::default())));
        Ok(Record { status: Status::Waiting, run_id: Some(self.id.clone()), test: self.test, ..record })
    }

    /// Each try of the scripts with this id or address, with nothing cut.
    pub fn tries(&self, step: &str) -> Result<Vec<StepRecord>, StoreError> {
        let mut tries = Vec::new();
        self.each_entry(|_, entry| tries.extend((entry.id == step || entry.address == step).then(|| entry.to_step())))?;
        Ok(tries)
    }

    pub(crate) fn shown_start(&self) -> Result<Start, StoreError> {
        self.shown(self.raw(START_KEY)?.unwrap_or_default())
    }

    pub(crate) fn values_read(&self) -> Result<crate::variables::Values, StoreError> {
        self.raw(READ_KEY)?.map(|json| self.shown(json)).transpose().map(Option::unwrap_or_default)
    }

    /// Whether the run was started with the grants, limits and environment of `options`.
    /// It keeps its own when it is resumed.
    #[doc(hidden)] // For the command.
    pub fn has_powers_of(&self, options: &RunOptions) -> Result<bool, StoreError> {
        Ok(self.shown_start()?.grants == options.grants
            && self.setup.limits == options.limits
            && self.environment == options.environment)
    }

    /// The arguments that the run was started with, with secrets masked.
    pub fn args(&self) -> Result<Json, StoreError> {
        self.shown_start().map(|start| start.args)
    }

    /// The code that the run was started with.
    pub(crate) fn recorded_target(&self) -> Result<Target, StoreError> {
        self.shown_start()?.target(&self.store)
    }

    /// The run's script or flow as it is on disk now, if it was read from disk.
    pub fn current_target(&self) -> Option<Result<Target, LoadError>> {
        let (home, path) = self.setup.source.as_ref()?;
        let is_own = self.workspace_root() == Some(&home.root);
        Some(
            home.open()
                .and_then(|home| home.target(path))
                .map(|target| if is_own { target } else { target.into_outsider() }),
        )
    }

    /// The root of the workspace that the run was started in.
    #[doc(hidden)] // For the command.
    pub fn workspace_root(&self) -> Option<&Path> {
        self.setup.workspace.as_ref().map(|origin| &*origin.root)
    }

    /// Options for going on with the run: its workspace, opened again, in its environment.
    pub fn options(&self) -> Result<RunOptions, LoadError> {
        match &self.setup.workspace {
            Some(origin) => origin.open()?.run_options(self.environment.as_deref()),
            None => Ok(RunOptions::default()),
        }
    }

    /// `options`, with what the run keeps from its start. Its grants are in the journal.
    pub(crate) fn restore(&self, options: &RunOptions) -> RunOptions {
        let Setup { limits, flow, trusted_args, chosen_seed: seed, now, .. } = self.setup;
        let (store, environment) = (Some(self.store.clone()), self.environment.clone());
        RunOptions { limits, flow, trusted_args, seed, now, store, environment, ..options.clone() }
    }

    pub(crate) fn has_ended(&self) -> Result<bool, StoreError> {
        Ok(self.store.column::<bool>("SELECT ended_us IS NOT NULL FROM runs WHERE number = ?1", [self.number])?.pop()
            != Some(false))
    }

    pub(super) fn require_unfinished(&self) -> Result<(), StoreError> {
        if self.has_ended()? { Err(StoreError::Refused(format!("the run {} has ended", self.id))) } else { Ok(()) }
    }

    /// Ends the run as failed. A process that is driving it stops within a second.
    pub fn cancel(&self) -> Result<Record, StoreError> {
        self.require_unfinished()?;
        let mut record = self.record()?;
        record.fail(StepError::new(ErrorKind::Cancelled, "the run was cancelled"));
        self.save(&record).map(|_| record)
    }

    /// Writes how a pass ended, unless the run has ended already.
    pub(super) fn save(&self, record: &Record) -> Result<bool, StoreError> {
        let ended = (record.status != Status::Waiting).then(|| now_us() as i64);
        let (state, json) = (to_json(&record.status), to_json(record));
        let saved = self.store.atomically(|db| {
            let update = "UPDATE runs SET state = ?2, ended_us = ?3 WHERE number = ?1 AND ended_us IS NULL";
            if db.execute(update, params![self.number, state.get().trim_matches('"'), ended])? == 0 {
                return Ok(false);
            }
            db.execute(
                "INSERT OR REPLACE INTO journal VALUES (?1, ?2, ?3)",
                params![self.number, RECORD_KEY, json.get()],
            )?;
            if ended.is_some() {
                db.execute("DELETE FROM journal WHERE run = ?1 AND key = ?2", params![self.number, CHANGES_KEY])?;
            }
            Ok(true)
        })?;
        if ended.is_some() {
            self.store.tidy(&self.id);
        }
        Ok(saved)
    }
}
