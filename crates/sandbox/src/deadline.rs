//! Keeps a guest to its time, and keeps it from starving other tasks.
//!
//! Guests run without epoch checks, which would slow their loops. They yield instead after every
//! [`FUEL_PER_SLICE`] and after costly host calls, and the deadline is checked at each yield.

use std::future::poll_fn;
use std::pin::pin;
use std::task::Poll;
use std::time::{Duration, Instant};

use crate::Host;

/// Some tens of microseconds of interpreter work; a few milliseconds if every access misses the cache.
pub(crate) const FUEL_PER_SLICE: u64 = 250_000;

/// Host calls cost no fuel, so a guest that loops on them yields by the clock.
const HOST_TIME_PER_SLICE: Duration = Duration::from_micros(500);

/// While the deadline is paused, it is looked at again this often.
const PAUSE_POLL: Duration = Duration::from_millis(10);

const LONGEST_TIMEOUT: Duration = Duration::from_secs(10 * 365 * 86_400);

/// Runs `guest` to its end, or gives `None` after `timeout`.
pub(crate) async fn within<T>(timeout: Duration, host: &dyn Host, guest: impl Future<Output = T>) -> Option<T> {
    let due = tokio::time::Instant::now() + timeout.min(LONGEST_TIMEOUT);
    let mut guest = pin!(guest);
    // Most runs finish in their first poll, and never pay for a timer.
    let mut timer = pin!(None);
    poll_fn(|context| {
        if let Poll::Ready(output) = guest.as_mut().poll(context) {
            return Poll::Ready(Some(output));
        }
        let (now, due) = (tokio::time::Instant::now(), due + host.paused_for());
        if now >= due {
            return Poll::Ready(None);
        }
        if timer.as_mut().as_pin_mut().is_none_or(|timer: std::pin::Pin<&mut tokio::time::Sleep>| timer.is_elapsed()) {
            timer.set(Some(tokio::time::sleep_until(due.max(now + PAUSE_POLL))));
        }
        if timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready()) {
            context.waker().wake_by_ref();
        }
        Poll::Pending
    })
    .await
}

/// The time since a guest last yielded in a host call.
pub(crate) struct Slice(Instant);

impl Slice {
    pub(crate) fn new() -> Self {
        Self(Instant::now())
    }

    pub(crate) async fn yield_if_over(&mut self) {
        if self.0.elapsed() > HOST_TIME_PER_SLICE {
            tokio::task::yield_now().await;
            *self = Self::new();
        }
    }
}
