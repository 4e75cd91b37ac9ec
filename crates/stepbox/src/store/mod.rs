//! The SQLite store of runs.

mod journal;
mod kept;
mod references;
mod run;
mod waits;

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, Params, TransactionBehavior};

pub(crate) use self::journal::{Entry, Journal, SCRIPT_KEY};
pub use self::run::{RunState, StoredRun};
pub(crate) use self::waits::Waiting;
pub use self::waits::{Answer, Interaction};
use crate::{ErrorKind, StepError, locked, now_us};

/// Each one brings the store from the format of its position to the next. The JSON in the store is part
/// of the format, so a new field of a stored type needs a default. `tests/formats` has a store of each.
const MIGRATIONS: [&str; 1] = [include_str!("format_1.sql")];
const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Why the store could not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is no such run or interaction.
    #[error("{0}")]
    NotFound(String),
    /// The run is not in a state that allows this, or an answer does not fit.
    #[error("{0}")]
    Refused(String),
    /// Another process or task is driving the run.
    #[error("the run {0} is being driven by another process")]
    Driven(String),
    /// The store cannot be read or written.
    #[error("{0}")]
    Fault(String),
}

impl From<StoreError> for StepError {
    fn from(error: StoreError) -> Self {
        Self::new(ErrorKind::Host, error.to_string()).named("StoreError")
    }
}

impl From<StepError> for StoreError {
    fn from(error: StepError) -> Self {
        Self::Refused(error.message)
    }
}

/// Recorded and waiting runs, in a folder that only its user can read. It is cheap to clone, and
/// any number of processes may have it open.
#[derive(Clone)]
pub struct Store(Arc<Opened>);

struct Opened {
    folder: PathBuf,
    connection: Mutex<Connection>,
}

fn private_folder(folder: &Path) -> std::io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(folder)
}

fn private_file(file: &Path) -> std::io::Result<File> {
    OpenOptions::new().create(true).append(true).mode(0o600).open(file)
}

fn fault(folder: &Path, cause: &dyn std::fmt::Display) -> StoreError {
    StoreError::Fault(format!(
        "cannot use the run store in {}: {cause} (STEPBOX_STATE_DIR picks another)",
        folder.display()
    ))
}

impl Store {
    /// Opens the store in `folder`, usually [`Config::state_dir`](crate::Config::state_dir), and makes it if need be.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, StoreError> {
        let folder = folder.as_ref().to_owned();
        let open = || -> Result<Connection, Box<dyn std::error::Error>> {
            private_folder(&folder.join("locks"))?;
            // Changing to a write-ahead log does not wait for other processes, so openers take turns.
            let turn = private_file(&folder.join("locks/open"))?;
            turn.lock()?;
            let file = folder.join("runs.db");
            // Closing any handle of the file would drop the locks that SQLite holds on it in this process.
            if !file.exists() {
                private_file(&file)?;
            }
            let mut connection = Connection::open(file)?;
            connection.busy_timeout(BUSY_TIMEOUT)?;
            migrate(&mut connection)?;
            Ok(connection)
        };
        let connection = open().map_err(|cause| fault(&folder, &cause))?.into();
        Ok(Self(Arc::new(Opened { folder, connection })))
    }

    fn fault(&self, cause: &dyn std::fmt::Display) -> StoreError {
        fault(&self.0.folder, cause)
    }

    fn with<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        work(&locked(&self.0.connection)).map_err(|cause| self.fault(&cause))
    }

    /// All of `work` is written, or none of it.
    fn atomically<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T, StoreError> {
        let mut connection = locked(&self.0.connection);
        let done = connection.transaction_with_behavior(TransactionBehavior::Immediate).and_then(|transaction| {
            let value = work(&transaction)?;
            transaction.commit().map(|()| value)
        });
        done.map_err(|cause| self.fault(&cause))
    }

    /// The first column of each row.
    fn column<T: rusqlite::types::FromSql>(&self, query: &str, values: impl Params) -> Result<Vec<T>, StoreError> {
        self.with(|db| db.prepare_cached(query)?.query_map(values, |row| row.get(0))?.collect())
    }

    fn parse<T: serde::de::DeserializeOwned>(&self, json: &str) -> Result<T, StoreError> {
        serde_json::from_str(json).map_err(|cause| self.fault(&format!("an entry is damaged: {cause}")))
    }

    /// The right to drive a run. The system takes it back if its holder dies.
    fn try_lock(&self, run: &str) -> Result<Option<File>, StoreError> {
        let file = private_file(&self.0.folder.join("locks").join(run)).map_err(|cause| self.fault(&cause))?;
        match file.try_lock() {
            Ok(()) => Ok(Some(file)),
            Err(TryLockError::WouldBlock) => Ok(None),
            Err(TryLockError::Error(cause)) => Err(self.fault(&cause)),
        }
    }

    fn shared_folder(&self, run: &str) -> PathBuf {
        self.0.folder.join("shared").join(run)
    }

    /// Removes the files of a run that has ended. What cannot be removed only takes up room.
    fn tidy(&self, run: &str) {
        let _ = std::fs::remove_dir_all(self.shared_folder(run));
        let _ = std::fs::remove_file(self.0.folder.join("locks").join(run));
    }

    /// The latest `limit` runs, newest first.
    pub fn runs(&self, limit: usize) -> Result<Vec<StoredRun>, StoreError> {
        self.select("ORDER BY number DESC LIMIT ?1", [i64::try_from(limit).unwrap_or(i64::MAX)])
    }

    /// The run with this id, or with an id that starts so, or the newest for `last`.
    pub fn run(&self, name: &str) -> Result<StoredRun, StoreError> {
        let mut found = match name {
            "last" => self.runs(1)?,
            "" => Vec::new(),
            _ => self.select("WHERE id >= ?1 AND id < ?1 || '~' LIMIT 2", [name])?,
        };
        match found.pop() {
            Some(run) if found.is_empty() => Ok(run),
            Some(_) => Err(StoreError::NotFound(format!("several runs start with {name}; give more of the id"))),
            None => Err(StoreError::NotFound(format!("there is no run `{name}`; `stepbox runs list` shows them"))),
        }
    }

    /// The newest run of the script or flow with this [name](crate::Target::name).
    pub fn last_run_of(&self, target: &str) -> Result<StoredRun, StoreError> {
        let found = self.select("WHERE target = ?1 ORDER BY number DESC LIMIT 1", [target])?.pop();
        found.ok_or_else(|| StoreError::NotFound(format!("no run of {target} is stored")))
    }

    /// The runs that can go on now, oldest first: those whose wait is over, and interrupted ones.
    pub fn due_runs(&self) -> Result<Vec<StoredRun>, StoreError> {
        let is_due = "EXISTS (SELECT 1 FROM waits WHERE run = runs.number AND open AND due_us <= ?1)";
        let filter = format!("WHERE ended_us IS NULL AND is_flow AND (state = 'running' OR {is_due}) ORDER BY number");
        let mut runs = self.select(&filter, [now_us() as i64])?;
        runs.retain(|run| run.state != RunState::Running);
        Ok(runs)
    }

    /// Removes the runs that ended longer than `age` ago, and says how many. Unfinished runs stay.
    pub fn prune(&self, age: Duration) -> Result<usize, StoreError> {
        let now = now_us() as i64;
        let before = now.saturating_sub(i64::try_from(age.as_micros()).unwrap_or(i64::MAX));
        let removed = self.atomically(|db| {
            let removed = db.execute("DELETE FROM runs WHERE ended_us <= ?1", [before])?;
            db.execute("DELETE FROM steps WHERE hash NOT IN (SELECT hash FROM run_steps)", [])?;
            db.execute("DELETE FROM kept WHERE expires_us <= ?1", [now])?;
            Ok(removed)
        })?;
        self.with(|db| db.execute_batch("VACUUM; PRAGMA wal_checkpoint(TRUNCATE)")).map(|()| removed)
    }
}

fn migrate(connection: &mut Connection) -> Result<(), Box<dyn std::error::Error>> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if format > MIGRATIONS.len() {
        return Err(format!("it has format {format}, which a newer stepbox wrote; upgrade stepbox").into());
    }
    // A commit survives the death of the process. It reaches the disk at the next checkpoint.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
    )?;
    for (from, migration) in MIGRATIONS.iter().enumerate().skip(format) {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(&format!("{migration}\nPRAGMA user_version = {};", from + 1))?;
        transaction.commit()?;
    }
    Ok(())
}
