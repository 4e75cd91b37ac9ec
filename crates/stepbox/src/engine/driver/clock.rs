//! The time of a pass over a flow. Times are microseconds since the Unix epoch.

use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use crate::time::now_us;

pub(super) struct Clock {
    /// While the pass is catching up with the journal, the time that it has reached there. Otherwise 0.
    past_us: AtomicU64,
    /// The waits so far, which move a clock that was set.
    waited_us: AtomicU64,
}

impl Clock {
    pub(super) fn new(catching_up_from: Option<u64>) -> Self {
        Self { past_us: catching_up_from.unwrap_or(0).into(), waited_us: AtomicU64::new(0) }
    }

    pub(super) fn now_us(&self) -> u64 {
        match self.past_us.load(Ordering::Relaxed) {
            0 => now_us(),
            past => past,
        }
    }

    /// Whether what happens now is new, and not something that an earlier pass has seen.
    pub(super) fn is_live(&self) -> bool {
        self.past_us.load(Ordering::Relaxed) == 0
    }

    pub(super) fn go_live(&self) {
        self.past_us.store(0, Ordering::Relaxed);
    }

    /// The journal has told of something that ended at `time_us`.
    pub(super) fn catch_up_to(&self, time_us: u64) {
        let _ = self
            .past_us
            .fetch_update(Ordering::Relaxed, Ordering::Relaxed, |past| (past > 0).then_some(past.max(time_us)));
    }

    pub(super) fn waited(&self) -> Duration {
        Duration::from_micros(self.waited_us.load(Ordering::Relaxed))
    }

    /// Waits side by side overlap, so they do not add up.
    pub(super) fn note_waited(&self, total: Duration) {
        self.waited_us.fetch_max(u64::try_from(total.as_micros()).unwrap_or(u64::MAX), Ordering::Relaxed);
    }
}
