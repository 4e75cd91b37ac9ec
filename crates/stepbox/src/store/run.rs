//! One run in the store, and the ways to find it.

use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use rusqlite::{Params, params};
use serde::{Deserialize, Serialize};

use super::seal::Row;
use super::{Store, StoreError};
use crate::json::to_json;
use crate::secrets::{Mask, Secrets};
use crate::step::Location;
use crate::time::{now_us, rfc3339};
use crate::{Compile, FlowOptions, Limits, Record, Status, Target, Workspace};

/// The keys of a run's journal that are not those of its steps.
pub(crate) const START_KEY: &str = "!start";
pub(crate) const CHANGES_KEY: &str = "!changes";
pub(crate) const READ_KEY: &str = "!read";
pub(crate) const RECORD_KEY: &str = "!record";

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
    /// The id of the Windmill job that it was imported from.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub imported_from: Option<String>,
    /// The id of the failed run whose finished steps it took over.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub resumed_from: Option<String>,
    #[serde(skip)]
    pub(super) number: i64,
    #[serde(skip)]
    pub(crate) is_flow: bool,
    #[serde(skip)]
    pub(crate) setup: Setup,
    /// The id of the workspace that it belongs to.
    #[serde(skip)]
    pub(crate) workspace_id: Option<String>,
    #[serde(skip)]
    pub(crate) store: Store,
}

/// What a run was started with that cannot hold a secret.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Setup {
    pub(crate) started_at_us: u64,
    pub(crate) seed: [u8; 32],
    pub(crate) chosen_seed: Option<u64>,
    pub(crate) now: Option<SystemTime>,
    /// Only a run that began in format 1 has one.
    #[serde(default, skip_serializing_if = "String::is_empty")]
    pub(crate) marker: String,
    pub(crate) limits: Limits,
    /// With `is_repeated`, it decides the fuel that a replay needs.
    #[serde(default)]
    pub(crate) compile: Compile,
    #[serde(default)]
    pub(crate) is_repeated: bool,
    pub(crate) flow: FlowOptions,
    pub(crate) trusted_args: bool,
    pub(crate) is_test: bool,
    /// A gate cannot be stored, so whoever carries the run on must bring one.
    #[serde(default)]
    pub(crate) is_gated: bool,
    pub(crate) environment: Option<String>,
    pub(crate) workspace: Option<Location>,
    /// Where on disk the target was read from, and by what path.
    pub(crate) source: Option<(Location, String)>,
    /// The id of the workspace that the target was read from.
    #[serde(default)]
    pub(crate) home_id: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) imported_from: Option<String>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) resumed_from: Option<String>,
}

impl Store {
    /// The latest `limit` runs of all workspaces, newest first.
    pub fn runs(&self, limit: usize) -> Result<Vec<StoredRun>, StoreError> {
        self.select("ORDER BY number DESC LIMIT ?1", [i64::try_from(limit).unwrap_or(i64::MAX)])
    }

    /// The latest `limit` runs of `workspace`, newest first.
    pub fn runs_in(&self, workspace: &Workspace, limit: usize) -> Result<Vec<StoredRun>, StoreError> {
        let values = params![workspace.id, i64::try_from(limit).unwrap_or(i64::MAX)];
        self.select("WHERE workspace = ?1 ORDER BY number DESC LIMIT ?2", values)
    }

    /// The run with this id, or with an id that starts so, or the newest for `last`, in any workspace.
    pub fn run(&self, name: &str) -> Result<StoredRun, StoreError> {
        self.find(name, None)
    }

    /// The same among the runs of `workspace`.
    pub fn run_in(&self, workspace: &Workspace, name: &str) -> Result<StoredRun, StoreError> {
        self.find(name, Some(&workspace.id))
    }

    fn find(&self, name: &str, workspace: Option<&str>) -> Result<StoredRun, StoreError> {
        let mut found = match name {
            "last" => self.select("WHERE ?1 IS NULL OR workspace = ?1 ORDER BY number DESC LIMIT 1", [workspace])?,
            "" => Vec::new(),
            _ => self.select(
                "WHERE id >= ?1 AND id < ?1 || '~' AND (?2 IS NULL OR workspace = ?2) LIMIT 2",
                params![name, workspace],
            )?,
        };
        let missing = match (found.pop(), workspace) {
            (Some(run), _) if found.is_empty() => return Ok(run),
            (Some(_), _) => format!("several runs start with {name}; give more of the id"),
            (None, Some(_)) => format!("this workspace has no run `{name}`"),
            (None, None) => format!("there is no run `{name}`; `stepbox runs list` shows them"),
        };
        Err(StoreError::NotFound(missing))
    }

    /// The newest run of a script or flow with this [name](crate::Target::name), in any workspace.
    /// [`Store::last_run_in`] keeps to one.
    pub fn last_run_of(&self, target: &str) -> Result<StoredRun, StoreError> {
        let found = self.select("WHERE target = ?1 ORDER BY number DESC LIMIT 1", [target])?.pop();
        found.ok_or_else(|| StoreError::NotFound(format!("no run of {target} is stored")))
    }

    /// The newest run of `target`, as it was read from the same place, in `workspace` or else in none.
    pub fn last_run_in(&self, workspace: Option<&Workspace>, target: &Target) -> Result<StoredRun, StoreError> {
        let home = target.home();
        let id = workspace.map(|workspace| &workspace.id).or(home.as_ref().map(|home| &home.workspace_id));
        let root = home.as_ref().and_then(|home| home.location.as_ref()?.root.to_str());
        let filter = "WHERE workspace IS ?1 AND target = ?2 AND (?3 IS NULL OR setup ->> '$.source[0].root' = ?3)
            ORDER BY number DESC LIMIT 1";
        let found = self.select(filter, params![id, target.name(), root])?.pop();
        found.ok_or_else(|| StoreError::NotFound(format!("no run of {} is stored for this workspace", target.name())))
    }

    /// The runs that can go on now, oldest first: those whose wait is over, and interrupted ones.
    pub fn due_runs(&self) -> Result<Vec<StoredRun>, StoreError> {
        let is_due = "EXISTS (SELECT 1 FROM waits WHERE run = runs.number AND open AND due_us <= ?1)";
        let filter = format!("WHERE ended_us IS NULL AND is_flow AND (state = 'running' OR {is_due}) ORDER BY number");
        let mut runs = self.select(&filter, [now_us() as i64])?;
        runs.retain(|run| run.state != RunState::Running && run.imported_from.is_none());
        Ok(runs)
    }

    pub(super) fn select(&self, filter: &str, values: impl Params) -> Result<Vec<StoredRun>, StoreError> {
        type Columns = (i64, String, String, bool, String, Option<i64>, String, Option<String>);
        let query = format!("SELECT number, id, target, is_flow, state, ended_us, setup, workspace FROM runs {filter}");
        let rows: Vec<Columns> =
            self.with(|db| db.prepare_cached(&query)?.query_map(values, |row| row.try_into())?.collect())?;
        let run = |(number, id, target, is_flow, state, ended_us, setup, workspace_id): Columns| {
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
                imported_from: setup.imported_from.clone(),
                resumed_from: setup.resumed_from.clone(),
                number,
                is_flow,
                setup,
                workspace_id,
                store: self.clone(),
            })
        };
        rows.into_iter().map(run).collect()
    }
}

impl StoredRun {
    /// Whether [`Executor::resume`](crate::Executor::resume) has anything to do with it at some time.
    pub fn can_resume(&self) -> bool {
        self.is_flow && self.imported_from.is_none() && matches!(self.state, RunState::Waiting | RunState::Interrupted)
    }

    /// The root of the workspace that the run was started in.
    pub fn workspace_root(&self) -> Option<&Path> {
        self.setup.workspace.as_ref().map(|location| &*location.root)
    }

    pub(super) fn open(&self, text: String) -> Result<Row, StoreError> {
        self.store.row(text, &self.setup.marker)
    }

    /// What its journal has under `key`.
    pub(crate) fn row(&self, key: &str) -> Result<Option<Row>, StoreError> {
        let query = "SELECT entry FROM journal WHERE run = ?1 AND key = ?2";
        self.store.column(query, params![self.number, key])?.pop().map(|text| self.open(text)).transpose()
    }

    /// The content of `row` for a person, with its secrets masked.
    pub(crate) fn shown<T: serde::de::DeserializeOwned + Mask>(&self, mut row: Row) -> Result<T, StoreError> {
        row.mask_references();
        let mut content: T = self.store.parse(&row.json)?;
        if !row.secrets.is_empty() {
            content.mask(&Secrets::from_iter(row.secrets));
        }
        Ok(content)
    }

    /// The record that the run ended with, if it has ended and has not been pruned.
    pub(crate) fn final_record(&self) -> Result<Option<Record>, StoreError> {
        let row = if self.has_ended()? { self.row(RECORD_KEY)? } else { None };
        row.map(|row| self.shown(row)).transpose()
    }

    /// The id of the workspace or folder that its target was read from.
    pub(crate) fn home_id(&self) -> Option<Arc<str>> {
        let in_format_1 = || Some(self.setup.source.as_ref()?.0.root.to_string_lossy().into());
        self.setup.home_id.as_deref().map(Arc::from).or_else(in_format_1)
    }

    /// The keys of the tries of its scripts, in the order in which they ended.
    pub(crate) fn step_keys(&self) -> Result<Vec<String>, StoreError> {
        let query =
            "SELECT key FROM journal WHERE run = ?1 AND key NOT GLOB '!*' AND key NOT GLOB '*[?]*' ORDER BY rowid";
        self.store.column(query, [self.number])
    }

    /// Those keys, and the keys of its expressions and other decisions.
    pub(crate) fn keys(&self) -> Result<Vec<String>, StoreError> {
        self.store.column("SELECT key FROM journal WHERE run = ?1 AND key NOT GLOB '!*' ORDER BY rowid", [self.number])
    }

    /// The id of the latest run that went on from this one, other than a test.
    pub(crate) fn successor(&self) -> Result<Option<String>, StoreError> {
        let query = "SELECT id FROM runs WHERE number > ?1 AND setup ->> '$.resumed_from' = ?2
            AND NOT setup ->> '$.is_test' ORDER BY number DESC LIMIT 1";
        Ok(self.store.column(query, params![self.number, self.id])?.pop())
    }

    pub(crate) fn has_ended(&self) -> Result<bool, StoreError> {
        Ok(self.store.column::<bool>("SELECT ended_us IS NOT NULL FROM runs WHERE number = ?1", [self.number])?.pop()
            != Some(false))
    }

    pub(crate) fn require_unfinished(&self) -> Result<(), StoreError> {
        if self.has_ended()? { Err(StoreError::Refused(format!("the run {} has ended", self.id))) } else { Ok(()) }
    }

    /// Writes how the run stands, unless it has ended, or `driver` is given and no longer drives it.
    pub(crate) fn conclude(&self, status: Status, record: Row, driver: Option<&str>) -> Result<(), StoreError> {
        let ended = (status != Status::Waiting).then(|| now_us() as i64);
        let (state, record) = (to_json(&status), self.store.text(record)?);
        let is_written = self.store.atomically(|db| {
            let update = "UPDATE runs SET state = ?2, ended_us = ?3
                WHERE number = ?1 AND ended_us IS NULL AND (?4 IS NULL OR driver = ?4)";
            if db.execute(update, params![self.number, state.get().trim_matches('"'), ended, driver])? == 0 {
                return Ok(false);
            }
            db.execute("INSERT OR REPLACE INTO journal VALUES (?1, ?2, ?3)", params![self.number, RECORD_KEY, record])?;
            // A new run may go on from a flow that has failed.
            if ended.is_some() && !(self.is_flow && status == Status::Failed) {
                db.execute("DELETE FROM journal WHERE run = ?1 AND key = ?2", params![self.number, CHANGES_KEY])?;
            }
            Ok(true)
        })?;
        if self.has_ended()? {
            self.store.tidy(&self.id);
        }
        if is_written { Ok(()) } else { Err(StoreError::Lost) }
    }
}
