//! Folders that a guest is reading. Each is held whole in host memory, so they share a bound.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::{Errno, Kind, Result};

const MAX_ENTRIES_HELD: usize = 200_000;

pub(crate) struct Listing {
    entries: std::vec::IntoIter<(String, Kind)>,
    count: usize,
    /// The entries in all open listings of the run.
    held: Arc<AtomicUsize>,
}

impl Listing {
    pub(super) fn new(entries: Vec<(String, Kind)>, held: Arc<AtomicUsize>) -> Result<Self> {
        let count = entries.len();
        let total = held.fetch_add(count, Ordering::Relaxed) + count;
        let listing = Self { entries: entries.into_iter(), count, held };
        if total > MAX_ENTRIES_HELD { Err(Errno::MFILE) } else { Ok(listing) }
    }
}

impl Iterator for Listing {
    type Item = (String, Kind);

    fn next(&mut self) -> Option<Self::Item> {
        self.entries.next()
    }
}

impl Drop for Listing {
    fn drop(&mut self) {
        self.held.fetch_sub(self.count, Ordering::Relaxed);
    }
}
