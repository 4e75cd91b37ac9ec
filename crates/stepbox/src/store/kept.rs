//! What outlives a run: cached results, and the state of scripts.

use std::sync::Arc;
use std::time::Duration;

use rusqlite::{OptionalExtension, params};

use super::lease::Lease;
use super::seal::Row;
use super::{Store, StoreError};
use crate::Author;
use crate::time::now_us;

/// Whose values a run sees. Workspaces and environments do not see each other's.
#[derive(Clone, Default)]
pub(crate) struct Scope {
    /// The id of the workspace that the run is in, or else that its target was read from.
    pub(crate) workspace: Option<Arc<str>>,
    /// The id of the workspace or folder that its target was read from.
    pub(crate) home: Option<Arc<str>>,
    pub(crate) environment: Option<String>,
}

impl Scope {
    /// An outsider's values are apart from the workspace's, also under the same name.
    fn key(&self, author: Author, name: &str) -> String {
        let parts = match author {
            Author::Workspace => serde_json::json!([self.workspace, self.environment, name]),
            _ => serde_json::json!([self.workspace, self.environment, name, self.home]),
        };
        blake3::hash(parts.to_string().as_bytes()).to_hex().to_string()
    }
}

pub(crate) struct Kept {
    pub(crate) value: Row,
    /// The secrets that the writing run had been given. Format 1 did not note them.
    pub(crate) disclosures: Option<Row>,
}

impl Store {
    pub(crate) fn kept(&self, scope: &Scope, author: Author, name: &str) -> Result<Option<Kept>, StoreError> {
        let query =
            "SELECT value, marker, disclosures FROM kept WHERE key = ?1 AND (expires_us IS NULL OR expires_us > ?2)";
        let values = params![scope.key(author, name), now_us() as i64];
        let found: Option<(String, String, Option<String>)> =
            self.with(|db| db.prepare_cached(query)?.query_row(values, |row| row.try_into()).optional())?;
        let open = |(value, marker, disclosures): (String, String, Option<String>)| {
            Ok(Kept {
                value: self.row(value, &marker)?,
                disclosures: disclosures.map(|text| self.row(text, "")).transpose()?,
            })
        };
        found.map(open).transpose()
    }
}

impl Lease {
    pub(crate) fn keep(
        &self,
        scope: &Scope,
        author: Author,
        name: &str,
        [value, disclosures]: [Row; 2],
        ttl: Option<Duration>,
    ) -> Result<(), StoreError> {
        let store = &self.run.store;
        let expires = ttl.map(|ttl| (now_us() + ttl.as_micros() as u64) as i64);
        let values = params![scope.key(author, name), store.text(value)?, expires, store.text(disclosures)?];
        self.write(|db| db.prepare_cached("INSERT OR REPLACE INTO kept VALUES (?1, ?2, '', ?3, ?4)")?.execute(values))
            .map(drop)
    }
}
