//! Answers the cryptographic queries of stepbox's runtimes.
//!
//! This crate is internal to stepbox and makes no promise of stability.

use serde::Deserialize;

/// A question of a guest, which is not trusted.
#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
pub enum Query {}

impl Query {
    /// The reply, or why there is none. What the work costs is added to `fuel` in either case.
    pub fn answer(self, _attachment: &[u8], _fuel: &mut u64) -> Result<Vec<u8>, String> {
        match self {}
    }
}
