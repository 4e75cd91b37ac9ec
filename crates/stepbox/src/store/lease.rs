//! The right to write to a run. It ends when the run is cancelled or removed, or another driver takes over.

use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

use rusqlite::{Connection, params};

use super::run::{START_KEY, Setup, StoredRun};
use super::seal::Row;
use super::{Store, StoreError, private_folder, random_hex};
use crate::Status;
use crate::json::to_json;

const INSERT: &str = "INSERT OR REPLACE INTO journal VALUES (?1, ?2, ?3)";

/// Tells other processes that the run is being driven. The system takes it back if its holder dies.
pub(crate) struct RunLock {
    _file: File,
}

#[derive(Clone)]
pub(crate) struct Lease {
    pub(crate) run: StoredRun,
    token: String,
}

pub(crate) struct NewRun<'a> {
    pub(crate) target: &'a str,
    pub(crate) is_flow: bool,
    pub(crate) workspace_id: Option<&'a str>,
    pub(crate) setup: Setup,
    pub(crate) start: Row,
    /// The other rows that its journal begins with.
    pub(crate) rows: Vec<(&'a str, Row)>,
    /// The hash of each of its steps, and of each of their packages.
    pub(crate) hashes: Vec<&'a str>,
    /// The sources at a position, which are asked for only if the store lacks them.
    pub(crate) bundle: &'a dyn Fn(usize) -> Row,
}

impl Lease {
    pub(crate) fn create(store: &Store, run: NewRun<'_>) -> Result<(Self, RunLock), StoreError> {
        let (id, token, start) = (random_hex(6)?, random_hex(8)?, store.text(run.start)?);
        let rows = run.rows.into_iter().map(|(key, row)| Ok((key, store.text(row)?)));
        let rows = rows.collect::<Result<Vec<_>, StoreError>>()?;
        let lock = store.try_lock(&id)?.ok_or_else(|| StoreError::Driven(id.clone()))?;
        store.atomically(|db| {
            let number: i64 =
                db.query_row("UPDATE last_run SET number = number + 1 RETURNING number", [], |row| row.get(0))?;
            db.execute(
                "INSERT INTO runs VALUES (?1, ?2, ?3, ?4, 'running', NULL, ?5, ?6, ?7)",
                params![number, id, run.target, run.is_flow, to_json(&run.setup).get(), run.workspace_id, token],
            )?;
            for (position, hash) in run.hashes.iter().enumerate() {
                if !db.prepare_cached("SELECT 1 FROM steps WHERE hash = ?1")?.exists([hash])? {
                    let bundle = store.text((run.bundle)(position));
                    let bundle = bundle.map_err(|error| rusqlite::Error::ToSqlConversionFailure(error.into()))?;
                    db.execute("INSERT INTO steps VALUES (?1, ?2)", params![hash, bundle])?;
                }
                db.prepare_cached("INSERT OR IGNORE INTO run_steps VALUES (?1, ?2)")?.execute(params![number, hash])?;
            }
            for (key, text) in &rows {
                db.prepare_cached(INSERT)?.execute(params![number, key, text])?;
            }
            db.execute(INSERT, params![number, START_KEY, start])
        })?;
        Ok((Self { run: store.run(&id)?, token }, RunLock { _file: lock }))
    }

    /// Takes over a run that has not ended.
    pub(crate) fn take(run: &StoredRun) -> Result<(Self, RunLock), StoreError> {
        run.require_unfinished()?;
        // Whoever lists runs holds the lock for a moment, too.
        let again = || {
            std::thread::sleep(Duration::from_millis(20));
            run.store.try_lock(&run.id)
        };
        let lock = run.store.try_lock(&run.id)?.map_or_else(again, |lock| Ok(Some(lock)))?;
        let lock = lock.ok_or_else(|| StoreError::Driven(run.id.clone()))?;
        let token = random_hex(8)?;
        let update = "UPDATE runs SET driver = ?2 WHERE number = ?1 AND ended_us IS NULL";
        run.store.with(|db| db.execute(update, params![run.number, token]))?;
        run.require_unfinished().map(|()| (Self { run: run.clone(), token }, RunLock { _file: lock }))
    }

    fn holds(&self, db: &Connection) -> rusqlite::Result<bool> {
        let query = "SELECT 1 FROM runs WHERE number = ?1 AND driver = ?2 AND ended_us IS NULL";
        db.prepare_cached(query)?.exists(params![self.run.number, self.token])
    }

    pub(crate) fn is_lost(&self) -> Result<bool, StoreError> {
        self.run.store.with(|db| self.holds(db)).map(|holds| !holds)
    }

    /// Every write of a driver goes through here.
    pub(super) fn write<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        self.run.store.atomically(|db| self.holds(db)?.then(|| work(db)).transpose())?.ok_or(StoreError::Lost)
    }

    pub(crate) fn mark_running(&self) -> Result<(), StoreError> {
        self.write(|db| db.execute("UPDATE runs SET state = 'running' WHERE number = ?1", [self.run.number])).map(drop)
    }

    /// Writes all of `rows` to the journal, or none.
    pub(crate) fn put(&self, rows: Vec<(&str, Row)>) -> Result<(), StoreError> {
        let texts = rows.into_iter().map(|(key, row)| Ok((key, self.run.store.text(row)?)));
        let texts = texts.collect::<Result<Vec<_>, StoreError>>()?;
        self.write(|db| {
            texts.iter().try_for_each(|(key, text)| {
                db.prepare_cached(INSERT)?.execute(params![self.run.number, key, text]).map(drop)
            })
        })
    }

    pub(crate) fn conclude(&self, status: Status, record: Row) -> Result<(), StoreError> {
        self.run.conclude(status, record, Some(&self.token))
    }

    /// The folder that the steps of a `same_worker` flow share. It outlives a wait.
    pub(crate) fn shared_folder(&self) -> std::io::Result<PathBuf> {
        let folder = self.run.store.shared_folder(&self.run.id);
        private_folder(&folder).map(|()| folder)
    }
}
