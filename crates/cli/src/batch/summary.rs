//! A batch's progress bar, and its figures at the end.

use std::collections::BTreeMap;
use std::time::Instant;

use indicatif::{ProgressBar, ProgressDrawTarget, ProgressStyle};
use serde_json::json;
use stepbox::{RowOutcome, Status, StepError};
use stepbox_views as views;

use crate::output;

pub(super) struct Summary {
    /// The rows that an earlier batch wrote.
    pub(super) earlier: u64,
    rows: u64,
    failures: BTreeMap<String, u64>,
    fuel: u64,
    /// How many rows took each time, rounded to its first six bits so that there are few.
    times_us: BTreeMap<u64, u64>,
    started: Instant,
    /// Where the last row that was written ends in the input.
    position: u64,
    limit: Option<u64>,
    bar: ProgressBar,
}

impl Summary {
    pub(super) fn new(size: Option<u64>, limit: Option<u64>) -> Self {
        let template = if size.is_some() { "{bar:30} {percent}% {msg}, {eta} left" } else { "{spinner} {msg}" };
        let bar = ProgressBar::new(size.unwrap_or(0))
            .with_style(ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar()));
        Self {
            earlier: 0,
            rows: 0,
            failures: BTreeMap::new(),
            fuel: 0,
            times_us: BTreeMap::new(),
            started: Instant::now(),
            position: 0,
            limit,
            bar,
        }
    }

    pub(super) fn hide_bar(&self) {
        self.bar.set_draw_target(ProgressDrawTarget::hidden());
    }

    fn count_failure(&mut self, status: Status, error: Option<&StepError>) {
        if !matches!(status, Status::Ok | Status::Skipped) {
            *self
                .failures
                .entry(error.map_or_else(|| views::word(&status), |error| error.kind.to_string()))
                .or_default() += 1;
        }
    }

    pub(super) fn count_earlier(&mut self, status: Status, error: Option<&StepError>) {
        self.count_failure(status, error);
        self.earlier += 1;
    }

    pub(super) fn count(&mut self, outcome: &RowOutcome, end: u64) {
        self.position = self.position.max(end);
        self.count_failure(outcome.status, outcome.error.as_ref());
        (self.rows, self.fuel) = (self.rows + 1, self.fuel.saturating_add(outcome.fuel));
        let dropped_bits = (u64::BITS - outcome.duration_us.leading_zeros()).saturating_sub(6);
        if outcome.fuel > 0 {
            *self.times_us.entry(outcome.duration_us >> dropped_bits << dropped_bits).or_default() += 1;
        }
    }

    pub(super) fn has_failures(&self) -> bool {
        !self.failures.is_empty()
    }

    fn rate(&self) -> f64 {
        (self.rows as f64 / self.started.elapsed().as_secs_f64() * 10.0).round() / 10.0
    }

    pub(super) fn redraw(&self) {
        let failed: u64 = self.failures.values().sum();
        self.bar.set_message(format!(
            "{} rows, {failed} failed, {:.0} a second",
            self.earlier + self.rows,
            self.rate()
        ));
        let share = self.limit.map_or(0.0, |limit| (self.earlier + self.rows) as f64 / limit.max(1) as f64);
        let (size, was_at_start) = (self.bar.length().unwrap_or(0), self.bar.position() == 0);
        self.bar.set_position(self.position.max((share * size as f64) as u64).min(size));
        // The leap over resumed rows says nothing of the speed.
        if was_at_start {
            self.bar.reset_eta();
        }
        self.bar.tick();
    }

    fn percentile(&self, percent: u64) -> u64 {
        let (rank, mut passed) = ((self.times_us.values().sum::<u64>() * percent).div_ceil(100), 0);
        self.times_us.iter().find(|(_, count)| (passed += **count, passed >= rank).1).map_or(0, |(time, _)| *time)
    }

    pub(super) fn show(&self, as_json: bool) {
        self.bar.finish_and_clear();
        let (total, failed) = (self.earlier + self.rows, self.failures.values().sum::<u64>());
        let ([p50, p90, p99], rate, fuel) =
            ([50, 90, 99].map(|percent| self.percentile(percent)), self.rate(), self.fuel);
        if as_json {
            let figures = json!({
                "rows": total, "ok": total - failed, "failed": failed, "errors": self.failures, "resumed": self.earlier,
                "rows_per_s": rate, "p50_us": p50, "p90_us": p90, "p99_us": p99, "fuel": fuel,
            });
            return output::inform(&figures.to_string());
        }
        let kinds: Vec<_> = self.failures.iter().map(|(kind, count)| format!("{kind}: {count}")).collect();
        let kinds = if kinds.is_empty() { String::new() } else { format!(" ({})", kinds.join(", ")) };
        let earlier = if self.earlier > 0 { format!(", {} of them from before", self.earlier) } else { String::new() };
        let [p50, p90, p99, took] = [p50, p90, p99, self.started.elapsed().as_micros() as u64].map(views::duration);
        output::inform(&format!(
            "{}{earlier}: {} ok, {failed} failed{kinds}\n{took}, {rate} rows a second; in the sandbox: median {p50}, p90 {p90}, p99 {p99}; {fuel} fuel",
            views::count(total as usize, "row"),
            total - failed,
        ));
    }
}
