//! The memory that the writes of a whole run may take. A `Quota` is one sandbox's, and keeps its host alive.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, AtomicU64, Ordering::Relaxed};

use crate::fs::{Errno, Result};

pub(super) struct Room {
    limit: u64,
    left: AtomicU64,
    has_refused: AtomicBool,
}

impl Room {
    pub(super) fn new(limit: u64) -> Arc<Self> {
        Arc::new(Self { limit, left: AtomicU64::new(limit), has_refused: AtomicBool::new(false) })
    }

    pub(super) fn take(&self, bytes: u64) -> Result<()> {
        if self.left.fetch_update(Relaxed, Relaxed, |left| left.checked_sub(bytes)).is_ok() {
            return Ok(());
        }
        self.has_refused.store(true, Relaxed);
        Err(Errno::NOSPC)
    }

    pub(super) fn give_back(&self, bytes: u64) {
        self.left.fetch_add(bytes, Relaxed);
    }

    pub(super) fn exceeded_limit(&self) -> Option<u64> {
        self.has_refused.load(Relaxed).then_some(self.limit)
    }
}
