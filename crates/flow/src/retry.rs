//! How long a failed step waits before its next try.

use std::time::Duration;

use crate::model::Retry;

const MAX_RETRIES: u64 = 1000;
const LONGEST_DELAY_SECONDS: f64 = 6.0 * 3600.0;

impl Retry {
    /// The wait before retry `number`, from 1, if there is such a retry. `chance` is in -1..=1.
    pub(crate) fn delay(&self, number: u32, chance: f64) -> Option<Duration> {
        let seconds = match u64::from(number) {
            late if late > self.constant_attempts.saturating_add(self.exponential_attempts).min(MAX_RETRIES) => {
                return None;
            }
            early if early <= self.constant_attempts => self.constant_seconds,
            _ => {
                let spread = 1.0 + chance * self.random_percent.min(100.0) / 100.0;
                self.multiplier * self.base_seconds.powf(number.into()) * spread
            }
        };
        Some(Duration::try_from_secs_f64(seconds.min(LONGEST_DELAY_SECONDS)).unwrap_or_default())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn delays(retry: &Retry, chance: f64) -> Vec<u64> {
        (1..).map_while(|number| retry.delay(number, chance)).map(|delay| delay.as_secs()).collect()
    }

    #[test]
    fn seconds_is_the_base_and_constant_retries_count_in_the_exponent() {
        let mut retry = Retry { exponential_attempts: 3, multiplier: 2.0, base_seconds: 5.0, ..Retry::default() };
        assert_eq!(delays(&retry, 1.0), [10, 50, 250]);
        (retry.constant_attempts, retry.constant_seconds, retry.random_percent) = (1, 7.0, 50.0);
        assert_eq!(delays(&retry, -1.0), [7, 25, 125, 625]);
    }

    #[test]
    fn delays_and_retries_are_capped() {
        let retry = Retry { exponential_attempts: u64::MAX, multiplier: 1.0, base_seconds: 9.0, ..Retry::default() };
        let delays = delays(&retry, 0.0);
        assert_eq!((delays.len(), delays[999]), (1000, 6 * 3600));
    }
}
