//! What outlives a run: cached results, and the state of scripts.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};
use serde_json::value::RawValue;

use super::references::{conceal, random_hex, reveal};
use super::{Store, StoreError};
use crate::json::Json;
use crate::now_us;
use crate::session::Session;

/// Workspaces and environments do not see each other's values.
fn scoped(session: &Session, name: &str) -> String {
    let options = &session.options;
    let root = options.workspace.as_ref().and_then(|workspace| workspace.root()).map(|root| root.to_string_lossy());
    blake3::hash(serde_json::json!([root, options.environment, name]).to_string().as_bytes()).to_hex().to_string()
}

impl Store {
    pub(crate) fn kept(&self, session: &Session, name: &str) -> Result<Option<Json>, StoreError> {
        let query = "SELECT value, marker FROM kept WHERE key = ?1 AND (expires_us IS NULL OR expires_us > ?2)";
        let values = params![scoped(session, name), now_us() as i64];
        let found =
            self.with(|db| db.query_row(query, values, |row| Ok((row.get(0)?, row.get::<_, String>(1)?))).optional())?;
        found.map(|(value, marker)| self.parse(&reveal(session, &marker, value, false)?)).transpose()
    }

    pub(crate) fn keep(
        &self,
        session: &Session,
        name: &str,
        value: &RawValue,
        ttl: Option<Duration>,
    ) -> Result<(), StoreError> {
        let (marker, expires) = (random_hex(16)?, ttl.map(|ttl| (now_us() + ttl.as_micros() as u64) as i64));
        let value = conceal(session, &marker, &value);
        let values = params![scoped(session, name), value.get(), marker, expires];
        self.with(|db| db.execute("INSERT OR REPLACE INTO kept VALUES (?1, ?2, ?3, ?4)", values)).map(drop)
    }

    pub(crate) fn state(&self, session: &Session, path: &str) -> Result<Option<Json>, StoreError> {
        self.kept(session, &format!("state {path}"))
    }

    pub(crate) fn set_state(&self, session: &Session, path: &str, value: &RawValue) -> Result<(), StoreError> {
        self.keep(session, &format!("state {path}"), value, None)
    }
}
