//! Adds up the waits that a run's timeout does not count.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

/// A stopwatch that runs while at least one wait is open. Its total never falls, so a deadline only moves later.
#[derive(Default)]
pub struct Pause(Mutex<Waits>);

#[derive(Default)]
struct Waits {
    open: usize,
    since: Option<Instant>,
    past: Duration,
}

/// A wait, which ends when this is dropped.
pub struct Paused<'a>(&'a Pause);

impl Pause {
    /// Opens a wait.
    pub fn begin(&self) -> Paused<'_> {
        let mut waits = self.waits();
        waits.open += 1;
        waits.since.get_or_insert_with(Instant::now);
        Paused(self)
    }

    /// The time waited so far, also by the waits that are open.
    pub fn total(&self) -> Duration {
        let waits = self.waits();
        waits.past + waits.since.map_or(Duration::ZERO, |since| since.elapsed())
    }

    pub(crate) fn is_open(&self) -> bool {
        self.waits().open > 0
    }

    fn waits(&self) -> MutexGuard<'_, Waits> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Drop for Paused<'_> {
    fn drop(&mut self) {
        let Waits { open, since, past } = &mut *self.0.waits();
        *open -= 1;
        *past += since.take_if(|_| *open == 0).map_or(Duration::ZERO, |since| since.elapsed());
    }
}
