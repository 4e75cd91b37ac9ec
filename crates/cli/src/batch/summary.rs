//! A batch's progress bar, and its figures at the end.

use std::time::Instant;

use indicatif::{ProgressBar, ProgressStyle};
use stepbox::{BatchSummary, Progress};
use stepbox_views as views;

use crate::output;

const BAR_STEPS: u64 = 100_000;

pub(super) struct Display {
    bar: ProgressBar,
    started: Instant,
}

impl Display {
    pub(super) fn new(has_known_size: bool, has_bar: bool) -> Self {
        let template = if has_known_size { "{bar:30} {percent}% {msg}, {eta} left" } else { "{spinner} {msg}" };
        let style = ProgressStyle::with_template(template).unwrap_or_else(|_| ProgressStyle::default_bar());
        let bar = if has_bar { ProgressBar::new(BAR_STEPS) } else { ProgressBar::hidden() };
        Self { bar: bar.with_style(style), started: Instant::now() }
    }

    pub(super) fn redraw(&self, Progress { rows, failed, rows_per_s, share, .. }: Progress) {
        self.bar.set_message(format!("{rows} rows, {failed} failed, {rows_per_s:.0} a second"));
        let was_at_start = self.bar.position() == 0;
        self.bar.set_position((share.min(1.0) * BAR_STEPS as f32) as u64);
        // The leap over resumed rows says nothing of the speed.
        if was_at_start {
            self.bar.reset_eta();
        }
        self.bar.tick();
    }

    pub(super) fn show(&self, summary: &BatchSummary, as_json: bool) {
        self.bar.finish_and_clear();
        if as_json {
            return output::inform(&serde_json::to_string(summary).unwrap_or_default());
        }
        let BatchSummary { rows, ok, failed, errors, resumed, retries, rows_per_s, fuel, .. } = summary;
        let kinds: Vec<_> = errors.iter().map(|(kind, count)| format!("{kind}: {count}")).collect();
        let kinds = if kinds.is_empty() { String::new() } else { format!(" ({})", kinds.join(", ")) };
        let earlier = if *resumed > 0 { format!(", {resumed} of them from before") } else { String::new() };
        let retried = if *retries > 0 { format!("; retries: {retries}") } else { String::new() };
        let took = self.started.elapsed().as_micros() as u64;
        let [p50, p90, p99, took] = [summary.p50_us, summary.p90_us, summary.p99_us, took].map(views::duration);
        output::inform(&format!(
            "{}{earlier}: {ok} ok, {failed} failed{kinds}{retried}\n\
             {took}, {rows_per_s} rows a second; in the sandbox: median {p50}, p90 {p90}, p99 {p99}; {fuel} fuel",
            views::count(*rows as usize, "row"),
        ));
    }
}
