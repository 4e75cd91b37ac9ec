//! The clocks that a guest reads.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, Instant, SystemTime, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use crate::clock_log::{ClockLog, Reading};

/// How a run's clock moves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Time {
    /// With the machine's.
    Real,
    /// From this start, and only when the step sleeps.
    Stepped(SystemTime),
    /// As [`Time::Stepped`], and sleeps take no real time.
    Simulated(SystemTime),
}

/// Where a clock stood at the end of a turn.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Stopped {
    monotonic: u64,
    at: Option<SystemTime>,
}

pub(crate) struct Clock {
    time: Time,
    started: Instant,
    /// What the monotonic clock read at the start.
    origin: u64,
    slept: AtomicU64,
    clock_log: Option<Arc<ClockLog>>,
}

impl Clock {
    pub(crate) fn new(time: Time, clock_log: Option<Arc<ClockLog>>) -> Self {
        Self { time, started: Instant::now(), origin: 0, slept: AtomicU64::new(0), clock_log }
    }

    /// The same clock, going on from where that of an earlier turn stopped.
    pub(crate) fn after(self, earlier: Stopped) -> Self {
        let idle = earlier.at.filter(|_| self.time == Time::Real).and_then(|at| at.elapsed().ok()).unwrap_or_default();
        let origin = earlier.monotonic.saturating_add(idle.as_nanos() as u64);
        Self { origin, slept: AtomicU64::new(origin), ..self }
    }

    pub(crate) fn stop(&self) -> Stopped {
        Stopped { monotonic: self.monotonic(), at: Some(SystemTime::now()) }
    }

    /// A reading for the guest, in nanoseconds.
    pub(crate) fn read(&self, which: Reading) -> u64 {
        let actual = match which {
            Reading::Wall => u64::try_from(self.wall().as_nanos()).unwrap_or(u64::MAX),
            Reading::Monotonic => self.monotonic(),
        };
        self.clock_log.as_ref().map_or(actual, |clock_log| clock_log.reading(which, actual))
    }

    /// Nanoseconds since the run or its session began.
    pub(crate) fn monotonic(&self) -> u64 {
        match self.time {
            Time::Real => self.origin.saturating_add(self.started.elapsed().as_nanos() as u64),
            Time::Stepped(_) | Time::Simulated(_) => self.slept.load(Ordering::Relaxed),
        }
    }

    /// The time since the Unix epoch.
    fn wall(&self) -> Duration {
        let since_epoch = |time: SystemTime| time.duration_since(UNIX_EPOCH).unwrap_or_default();
        match self.time {
            Time::Real => since_epoch(SystemTime::now()),
            Time::Stepped(start) | Time::Simulated(start) => {
                since_epoch(start) + Duration::from_nanos(self.monotonic())
            }
        }
    }

    pub(crate) fn alarm_after(&self, nanoseconds: u64) -> Alarm {
        let real_due = tokio::time::Instant::now() + Duration::from_nanos(nanoseconds);
        Alarm { due: self.monotonic().saturating_add(nanoseconds), real_due }
    }

    pub(crate) fn skips_sleeps(&self) -> bool {
        matches!(self.time, Time::Simulated(_))
    }

    /// Moves a clock that does not move by itself up to `alarm`.
    pub(crate) fn reach(&self, alarm: Alarm) {
        self.slept.fetch_max(alarm.due, Ordering::Relaxed);
    }
}

/// A moment on both the guest's clock and the real one.
#[derive(Clone, Copy)]
pub(crate) struct Alarm {
    pub(crate) due: u64,
    real_due: tokio::time::Instant,
}

impl Alarm {
    /// Waits in real time. Tokio rounds a sleep up to a millisecond, so a past one is not started.
    pub(crate) async fn ring(self) {
        if self.real_due > tokio::time::Instant::now() {
            tokio::time::sleep_until(self.real_due).await;
        }
    }
}
