//! Which failures are worth another attempt, and how long to wait for it.

use std::time::Duration;

use stepbox_policy::json::fields;

use crate::setup_faults::is_setup_fault;
use crate::{ErrorKind, Record};

pub(crate) const MAX_RETRIES: u32 = 100;
const FIRST_DELAY: Duration = Duration::from_millis(250);
const LONGEST_DELAY: Duration = Duration::from_secs(30);
/// The statuses from 400 to 499 that mean "not now": timeout, conflict, locked, too early, too many requests.
const PASSING_STATUSES: [u16; 5] = [408, 409, 423, 425, 429];

/// The server's last word was that the request itself is wrong.
fn was_refused(record: &Record) -> bool {
    let last = record.calls.last().filter(|call| call.kind == "http" && !record.calls_truncated);
    let status = last.and_then(|call| fields(call.result.get()).find(|(key, _)| key == "status")?.1.parse().ok());
    status.is_some_and(|status| (400..500).contains(&status) && !PASSING_STATUSES.contains(&status))
}

pub(super) fn can_pass(record: &Record) -> bool {
    record.error.as_ref().filter(|error| !is_setup_fault(error)).is_some_and(|error| match error.kind {
        ErrorKind::Exception => !was_refused(record),
        ErrorKind::Timeout | ErrorKind::Busy | ErrorKind::Host => true,
        _ => false,
    })
}

/// It doubles, and is up to a half longer by chance, so that rows that failed together do not come back together.
pub(super) fn backoff(earlier_retries: u32) -> Duration {
    let chance = f64::from(getrandom::u32().unwrap_or(0)) / f64::from(u32::MAX);
    FIRST_DELAY.saturating_mul(2_u32.saturating_pow(earlier_retries)).min(LONGEST_DELAY).mul_f64(1.0 + chance / 2.0)
}
