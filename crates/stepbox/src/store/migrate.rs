//! Brings a store of any released format to the latest.

use std::error::Error;

use rusqlite::{Connection, TransactionBehavior, params};

use super::seal::{Row, Sealer};

/// Each one brings the store from the format of its position to the next. The JSON in the store is part
/// of the format, so a new field of a stored type needs a default. `tests/formats` has a store of each.
const MIGRATIONS: [&str; 2] = [include_str!("format_1.sql"), include_str!("format_2.sql")];

pub(super) fn to_latest(connection: &mut Connection, sealer: &Sealer) -> Result<(), Box<dyn Error>> {
    let format = connection.pragma_query_value(None, "user_version", |row| row.get::<_, u32>(0))? as usize;
    if format > MIGRATIONS.len() {
        return Err(format!("it has format {format}, which a newer stepbox wrote; upgrade stepbox").into());
    }
    if format == 0 {
        // It lets pruning give room back without a copy of the database, and must come before any table.
        connection.execute_batch("PRAGMA auto_vacuum = INCREMENTAL")?;
    }
    // A commit survives the death of the process. It reaches the disk at the next checkpoint.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA foreign_keys = ON; PRAGMA secure_delete = ON",
    )?;
    if format < MIGRATIONS.len() {
        let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
        transaction.execute_batch(&MIGRATIONS[format..].concat())?;
        if format == 1 {
            seal_what_format_1_left_in_clear(&transaction, sealer)?;
        }
        transaction.pragma_update(None, "user_version", MIGRATIONS.len() as u32)?;
        transaction.commit()?;
    }
    Ok(())
}

/// Those are the secrets that steps have set, and answers that the run has not read yet.
fn seal_what_format_1_left_in_clear(db: &Connection, sealer: &Sealer) -> Result<(), Box<dyn Error>> {
    let places = [
        ("journal", "entry", "key = '!changes' AND entry NOT LIKE '{\"secrets\":[]%'"),
        ("waits", "answers", "open AND answers != '[]'"),
    ];
    for (table, column, filter) in places {
        let mut query = db.prepare(&format!("SELECT rowid, {column} FROM {table} WHERE {filter}"))?;
        let rows: Vec<(i64, String)> = query.query_map([], |row| row.try_into())?.collect::<Result<_, _>>()?;
        for (rowid, json) in rows {
            let sealed = sealer.seal(Row::new(json, Vec::new()))?;
            db.execute(&format!("UPDATE {table} SET {column} = ?2 WHERE rowid = ?1"), params![rowid, sealed])?;
        }
    }
    Ok(())
}
