//! Holds a batch to a rate.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use tokio::sync::Mutex;
use tokio::time::Instant;

use crate::StepError;

/// Timers wake up to a millisecond late, which would otherwise cost a high rate much of its turns.
const TIMER_SLACK: Duration = Duration::from_millis(2);
const LONGEST_INTERVAL: Duration = Duration::from_secs(86_400);

/// Waits until an attempt may start. An error fails its row.
pub type Pace = Arc<dyn Fn() -> BoxFuture<'static, Result<(), StepError>> + Send + Sync>;

/// Spaces attempts evenly. Turns that nobody took are not saved up, so there is no burst after a pause.
pub struct Pacer {
    interval: Duration,
    next: Mutex<Instant>,
}

impl Pacer {
    /// For this many attempts a second.
    pub fn new(per_second: f64) -> Self {
        let interval = Duration::try_from_secs_f64(per_second.recip()).unwrap_or(LONGEST_INTERVAL);
        Self { interval: interval.min(LONGEST_INTERVAL), next: Mutex::new(Instant::now()) }
    }

    /// Returns when the next attempt may start. Those who wait are served in order.
    pub async fn wait(&self) {
        // The lock is held while waiting, so a machine that stalls does not wake many at once.
        let mut next = self.next.lock().await;
        if *next > Instant::now() {
            tokio::time::sleep_until(*next).await;
        }
        let now = Instant::now();
        *next = (*next).max(now.checked_sub(TIMER_SLACK).unwrap_or(now)) + self.interval;
    }
}
