//! The state of a session's sandbox as bytes. They are untrusted: memory is only ever a guest's, and the rest is checked.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::abi::Carried;
use super::checkpoint::{Checkpoint, PAGE};
use crate::Stopped;

/// The memory and the files of a session. Only the release that wrote them has a use for them.
pub struct SavedSandbox {
    identity: String,
    checkpoint: Arc<Checkpoint>,
    carried: Carried,
}

#[derive(Serialize, Deserialize)]
struct Header {
    identity: String,
    memory_size: u64,
    carried: Carried,
}

impl SavedSandbox {
    pub(super) fn new(identity: String, checkpoint: Arc<Checkpoint>, carried: Carried) -> Self {
        Self { identity, checkpoint, carried }
    }

    pub(super) fn state_for(&self, identity: &str) -> Option<(Arc<Checkpoint>, Carried)> {
        (self.identity == identity).then(|| (self.checkpoint.clone(), self.carried.clone()))
    }

    /// Where the session's clock stands.
    pub fn clock(&self) -> Stopped {
        self.carried.clock
    }

    /// Writes a line of JSON, and then each page after its number.
    pub fn write(&self, out: &mut Vec<u8>) -> serde_json::Result<()> {
        let (identity, carried) = (self.identity.clone(), self.carried.clone());
        serde_json::to_writer(&mut *out, &Header { identity, memory_size: self.checkpoint.memory_size, carried })?;
        out.push(b'\n');
        out.reserve(self.checkpoint.pages.len() * (4 + PAGE));
        for (number, page) in &self.checkpoint.pages {
            out.extend_from_slice(&number.to_le_bytes());
            out.extend_from_slice(&**page);
        }
        Ok(())
    }

    /// `None` if this release did not write `bytes`.
    pub fn read(bytes: &[u8]) -> Option<Self> {
        let (header, rest) = bytes.split_at(memchr::memchr(b'\n', bytes)? + 1);
        let Header { identity, memory_size, carried } = serde_json::from_slice(header).ok()?;
        let (entries, []) = rest.as_chunks::<{ 4 + PAGE }>() else { return None };
        let page =
            |entry: &[u8; 4 + PAGE]| Some((u32::from_le_bytes(*entry.first_chunk()?), Arc::new(*entry.last_chunk()?)));
        let pages: Vec<_> = entries.iter().map(page).collect::<Option<_>>()?;
        let is_sound = pages.is_sorted_by(|left, right| left.0 < right.0)
            && pages.last().is_none_or(|(number, _)| u64::from(*number) < memory_size / PAGE as u64);
        is_sound.then(|| Self::new(identity, Arc::new(Checkpoint { memory_size, pages }), carried))
    }
}
