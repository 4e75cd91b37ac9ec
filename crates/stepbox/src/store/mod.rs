//! The SQLite store of runs, state and cached results. It holds text, and knows little of what that means.

mod error;
mod format_1;
mod kept;
mod lease;
mod migrate;
mod prune;
mod run;
mod seal;
mod waits;

use std::fs::{DirBuilder, File, OpenOptions, TryLockError};
use std::os::unix::fs::{DirBuilderExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rusqlite::{Connection, Params, TransactionBehavior};

pub use self::error::StoreError;
pub(crate) use self::kept::{Kept, Scope};
pub(crate) use self::lease::{Lease, NewRun, RunLock};
pub(crate) use self::run::{CHANGES_KEY, READ_KEY, RECORD_KEY, START_KEY, Setup};
pub use self::run::{RunState, StoredRun};
pub(crate) use self::seal::Row;
use self::seal::Sealer;
pub use self::waits::Interaction;
use crate::tasks::locked;

const BUSY_TIMEOUT: Duration = Duration::from_secs(30);

/// Recorded and waiting runs, in a folder that only its user can read. It is cheap to clone, and
/// any number of processes may have it open.
#[derive(Clone)]
pub struct Store(Arc<Opened>);

struct Opened {
    folder: PathBuf,
    connection: Mutex<Connection>,
    sealer: Sealer,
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

fn random_hex(bytes: usize) -> Result<String, StoreError> {
    let mut random = vec![0; bytes];
    getrandom::fill(&mut random).map_err(|cause| StoreError::Fault(format!("no randomness: {cause}")))?;
    Ok(random.iter().map(|byte| format!("{byte:02x}")).collect())
}

impl Store {
    /// Opens the store in `folder`, usually [`Config::state_dir`](crate::Config::state_dir), and makes it if need be.
    pub fn open(folder: impl AsRef<Path>) -> Result<Self, StoreError> {
        let folder = folder.as_ref().to_owned();
        let sealer = Sealer::new(&folder);
        let connect = || -> Result<Connection, Box<dyn std::error::Error>> {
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
            migrate::to_latest(&mut connection, &sealer)?;
            Ok(connection)
        };
        let connection = match connect() {
            Ok(connection) => Ok(connection).inspect(|_| prune::keep_reserve(&folder)),
            // Even opening takes some room on the disk.
            Err(cause) if prune::is_lack_of_room(&*cause) && prune::spend_reserve(&folder) => connect(),
            failed => failed,
        };
        let connection = connection.map_err(|cause| fault(&folder, &cause))?.into();
        Ok(Self(Arc::new(Opened { folder, connection, sealer })))
    }

    /// Opens the store in the user's state folder, or in `STEPBOX_STATE_DIR`.
    pub fn open_default() -> Result<Self, StoreError> {
        let homeless = || StoreError::Fault("there is no home folder; set STEPBOX_STATE_DIR".to_owned());
        Self::open(crate::Config::default().state_dir.ok_or_else(homeless)?)
    }

    pub(crate) fn fault(&self, cause: &dyn std::fmt::Display) -> StoreError {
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

    pub(crate) fn parse<T: serde::de::DeserializeOwned>(&self, json: &str) -> Result<T, StoreError> {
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

    /// A row from the text of a column. `marker` is that of its run or its key, if it has format 1.
    fn row(&self, text: String, marker: &str) -> Result<Row, StoreError> {
        let mut row = self.0.sealer.open(text).map_err(|cause| self.fault(&cause))?;
        marker.clone_into(&mut row.marker);
        Ok(row)
    }

    /// The text of a column for `row`.
    fn text(&self, row: Row) -> Result<String, StoreError> {
        if row.secrets.is_empty() { Ok(row.json) } else { self.sealed(row) }
    }

    fn sealed(&self, row: Row) -> Result<String, StoreError> {
        self.0.sealer.seal(row).map_err(|cause| self.fault(&cause))
    }

    /// The sources of the step with this hash.
    pub(crate) fn bundle(&self, hash: &str) -> Result<Row, StoreError> {
        self.row(self.column("SELECT bundle FROM steps WHERE hash = ?1", [hash])?.pop().unwrap_or_default(), "")
    }
}
