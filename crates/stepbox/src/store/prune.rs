//! Removes old runs and gives their room back, also when the disk is full.
//!
//! Deleting writes to the log first, and so needs room itself. A file is kept for that, and is spent when needed.

use std::error::Error;
use std::io::Write;
use std::path::Path;
use std::time::Duration;

use rusqlite::{Connection, ErrorCode};

use super::{Store, StoreError, private_file};
use crate::time::now_us;

const RESERVE_FILE: &str = "reserve";
const RESERVE_BYTES: usize = 1 << 20;
/// Each write stays well within the reserve.
const ROWS_AT_ONCE: usize = 32;
const PAGES_AT_ONCE: usize = 32;

/// Without it, pruning only needs free room.
pub(super) fn keep_reserve(folder: &Path) {
    let file = folder.join(RESERVE_FILE);
    if !file.exists() && private_file(&file).and_then(|mut file| file.write_all(&vec![0; RESERVE_BYTES])).is_err() {
        spend_reserve(folder);
    }
}

/// Whether there was one.
pub(super) fn spend_reserve(folder: &Path) -> bool {
    std::fs::remove_file(folder.join(RESERVE_FILE)).is_ok()
}

/// SQLite reports a quota or a limit on files as a failure of I/O.
pub(super) fn is_lack_of_room(error: &(dyn Error + 'static)) -> bool {
    match error.downcast_ref::<rusqlite::Error>() {
        Some(error) => matches!(
            error.sqlite_error_code(),
            Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure | ErrorCode::CannotOpen)
        ),
        None => error.is::<std::io::Error>(),
    }
}

fn empty_log(db: &Connection) -> rusqlite::Result<()> {
    db.execute_batch("PRAGMA wal_checkpoint(TRUNCATE)")
}

/// Repeats `write` until it changes nothing, and says how many changes it made.
fn in_steps(db: &Connection, write: impl Fn() -> rusqlite::Result<usize>) -> rusqlite::Result<usize> {
    let mut total = 0;
    loop {
        let changed = match write() {
            Err(error) if is_lack_of_room(&error) => empty_log(db).and_then(|()| write()),
            written => written,
        };
        match changed? {
            0 => return Ok(total),
            count => total += count,
        }
    }
}

/// `key` identifies a row of `table`.
fn delete(db: &Connection, table: &str, key: &str, filter: &str) -> rusqlite::Result<usize> {
    let statement =
        format!("DELETE FROM {table} WHERE ({key}) IN (SELECT {key} FROM {table} WHERE {filter} LIMIT {ROWS_AT_ONCE})");
    in_steps(db, || db.prepare_cached(&statement)?.execute([]))
}

/// The runs go first, so that none is ever seen with a part missing. What an interruption leaves goes the next time.
fn delete_old(db: &Connection, before_us: i64, now_us: i64) -> rusqlite::Result<usize> {
    let numbers =
        |query: &str| db.prepare(query)?.query_map([], |row| row.get(0))?.collect::<rusqlite::Result<Vec<i64>>>();
    let old = numbers(&format!("SELECT number FROM runs WHERE ended_us <= {before_us}"))?;
    for some in old.chunks(ROWS_AT_ONCE) {
        let list = some.iter().map(i64::to_string).collect::<Vec<_>>().join(",");
        delete(db, "runs", "number", &format!("number IN ({list})"))?;
    }
    for (table, key) in [("journal", "rowid"), ("waits", "rowid"), ("run_steps", "run, hash")] {
        for run in numbers(&format!("SELECT DISTINCT run FROM {table} WHERE run NOT IN (SELECT number FROM runs)"))? {
            delete(db, table, key, &format!("run = {run}"))?;
        }
    }
    delete(db, "steps", "rowid", "hash NOT IN (SELECT hash FROM run_steps)")?;
    delete(db, "kept", "rowid", &format!("expires_us <= {now_us}"))?;
    Ok(old.len())
}

fn shrink(db: &Connection) -> rusqlite::Result<()> {
    const INCREMENTAL: u8 = 2;
    if db.pragma_query_value(None, "auto_vacuum", |row| row.get::<_, u8>(0))? == INCREMENTAL {
        let free_some = || {
            db.prepare_cached(&format!("PRAGMA incremental_vacuum({PAGES_AT_ONCE})"))?
                .query_map([], |_| Ok(()))?
                .try_fold(0, |count, page| page.map(|()| count + 1))
        };
        in_steps(db, free_some)?;
    } else {
        // A store that began in format 1 must be copied once. With no room for that, its free pages are used again.
        match empty_log(db).and_then(|()| db.execute_batch("PRAGMA auto_vacuum = INCREMENTAL; VACUUM")) {
            Err(error) if is_lack_of_room(&error) => {}
            copied => copied?,
        }
    }
    empty_log(db)
}

impl Store {
    /// Removes the runs that ended longer than `age` ago, and says how many. Unfinished runs stay.
    pub fn prune(&self, age: Duration) -> Result<usize, StoreError> {
        let now = now_us() as i64;
        let before = now.saturating_sub(i64::try_from(age.as_micros()).unwrap_or(i64::MAX));
        spend_reserve(&self.0.folder);
        let removed = self.with(|db| {
            // Overwriting what is deleted would copy all of it to the log, and shrinking drops it anyway.
            db.execute_batch("PRAGMA foreign_keys = OFF; PRAGMA secure_delete = FAST")?;
            let removed = delete_old(db, before, now).and_then(|removed| shrink(db).map(|()| removed));
            db.execute_batch("PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON").and(removed)
        })?;
        keep_reserve(&self.0.folder);
        Ok(removed)
    }
}
