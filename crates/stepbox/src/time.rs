//! Times as the store and records hold them: microseconds since the Unix epoch.

use std::time::{Duration, SystemTime, UNIX_EPOCH};

/// A clock that a run is given may start no later than this, in 2255, or its nanoseconds would overflow.
pub(crate) const LATEST_START: Duration = Duration::from_secs(9_000_000_000);

pub(crate) fn micros(time: SystemTime) -> u64 {
    time.duration_since(UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

pub(crate) fn now_us() -> u64 {
    micros(SystemTime::now())
}

/// To the second.
pub(crate) fn rfc3339(micros: u64) -> String {
    jiff::Timestamp::from_second((micros / 1_000_000) as i64).unwrap_or(jiff::Timestamp::MAX).to_string()
}
