//! Counts what a batch does.

use std::collections::{BTreeMap, VecDeque};
use std::time::Instant;

use serde::Serialize;

use super::line::{LineStatus, status_word};
use crate::batch::request::RowOutcome;
use crate::{ErrorKind, Status, StepError};

/// The figures of a batch that has ended. It serialises to what `stepbox batch --json` prints.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct BatchSummary {
    /// The rows in the output.
    pub rows: u64,
    /// Those that succeeded.
    pub ok: u64,
    /// Those that did not.
    pub failed: u64,
    /// How many failed with each kind of error.
    pub errors: BTreeMap<String, u64>,
    /// The rows that are as an earlier batch wrote them. The figures below leave them out.
    pub resumed: u64,
    /// The attempts beyond each row's first.
    pub retries: u64,
    /// How many rows ended in a second.
    pub rows_per_s: f64,
    /// The median of a row's time in sandboxes.
    pub p50_us: u64,
    /// Its 90th percentile.
    pub p90_us: u64,
    /// Its 99th percentile.
    pub p99_us: u64,
    /// The fuel of all attempts.
    pub fuel: u64,
    /// What was noticed about the files, such as columns that no parameter takes.
    pub notes: Vec<String>,
    /// Why the batch stopped after its first rows, and how to go on.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stopped: Option<StepError>,
}

/// How far a batch has come.
#[non_exhaustive]
pub struct Progress {
    /// The rows in the output.
    pub rows: u64,
    /// Those that failed.
    pub failed: u64,
    /// How many have ended in a second.
    pub rows_per_s: f64,
    /// About what share of the work is done, if the input is a file.
    pub share: f32,
}

/// The kind of a row's error, or its status if it has none.
type Failure = Result<ErrorKind, &'static str>;

fn failure(status: Status, error: Option<&StepError>) -> Option<Failure> {
    (!matches!(status, Status::Ok | Status::Skipped)).then(|| error.map(|error| error.kind).ok_or(status_word(status)))
}

pub(super) struct Tally {
    /// The rows that an earlier batch wrote, and that have not run again.
    earlier: u64,
    /// Those of them that will, in order.
    to_retry: VecDeque<(u64, Failure)>,
    rows: u64,
    failures: BTreeMap<Failure, u64>,
    retries: u64,
    fuel: u64,
    /// How many rows took each time, rounded to its first six bits so that there are few.
    times_us: BTreeMap<u64, u64>,
    started: Instant,
    share: f32,
}

impl Tally {
    pub(super) fn new() -> Self {
        Self {
            earlier: 0,
            to_retry: VecDeque::new(),
            rows: 0,
            failures: BTreeMap::new(),
            retries: 0,
            fuel: 0,
            times_us: BTreeMap::new(),
            started: Instant::now(),
            share: 0.0,
        }
    }

    pub(super) fn count_earlier(&mut self, line: &LineStatus, retries_failed: bool) {
        self.earlier += 1;
        if let Some(failure) = failure(line.status, line.error.as_ref()) {
            *self.failures.entry(failure).or_default() += 1;
            self.to_retry.extend(retries_failed.then_some((line.index, failure)));
        }
    }

    /// Tells whether a row is to run, when asked for each index in turn.
    pub(super) fn wanted_rows(&self) -> impl FnMut(u64) -> bool + use<> {
        let (earlier, mut failed) =
            (self.earlier, self.to_retry.iter().map(|(index, _)| *index).collect::<VecDeque<_>>());
        move |index| index >= earlier || failed.pop_front_if(|failed| *failed == index).is_some()
    }

    pub(super) fn count(&mut self, index: u64, outcome: &RowOutcome, share: f32) {
        if let Some((_, before)) = self.to_retry.pop_front_if(|(failed, _)| *failed == index) {
            self.earlier -= 1;
            self.failures.entry(before).and_modify(|count| *count -= 1);
        }
        if let Some(failure) = failure(outcome.status, outcome.error.as_ref()) {
            *self.failures.entry(failure).or_default() += 1;
        }
        self.rows += 1;
        self.retries += u64::from(outcome.retries);
        self.fuel = self.fuel.saturating_add(outcome.fuel);
        self.share = self.share.max(share);
        let dropped_bits = (u64::BITS - outcome.duration_us.leading_zeros()).saturating_sub(6);
        if outcome.fuel > 0 {
            *self.times_us.entry(outcome.duration_us >> dropped_bits << dropped_bits).or_default() += 1;
        }
    }

    pub(super) fn progress(&self) -> Progress {
        Progress {
            rows: self.earlier + self.rows,
            failed: self.failures.values().sum(),
            rows_per_s: (self.rows as f64 / self.started.elapsed().as_secs_f64().max(1e-6) * 10.0).round() / 10.0,
            share: self.share,
        }
    }

    fn percentile(&self, percent: u64) -> u64 {
        let (rank, mut passed) = ((self.times_us.values().sum::<u64>() * percent).div_ceil(100), 0);
        let is_reached = |(_, count): &(&u64, &u64)| {
            passed += **count;
            passed >= rank
        };
        self.times_us.iter().find(is_reached).map_or(0, |(time, _)| *time)
    }

    pub(super) fn summary(&self, notes: Vec<String>, stopped: Option<StepError>) -> BatchSummary {
        let Progress { rows, failed, rows_per_s, .. } = self.progress();
        let name = |failure: &Failure| failure.map_or_else(str::to_owned, |kind| kind.to_string());
        let errors =
            self.failures.iter().filter(|(_, count)| **count > 0).map(|(failure, count)| (name(failure), *count));
        BatchSummary {
            rows,
            ok: rows - failed,
            failed,
            errors: errors.collect(),
            resumed: self.earlier,
            retries: self.retries,
            rows_per_s,
            p50_us: self.percentile(50),
            p90_us: self.percentile(90),
            p99_us: self.percentile(99),
            fuel: self.fuel,
            notes,
            stopped,
        }
    }
}
