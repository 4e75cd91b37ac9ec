//! `stepbox bench`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use clap::Args;
use serde::Serialize;
use serde_json::value::RawValue;
use stepbox::{Executor, PreparedStep, Record, RunOptions, Target, UnknownArguments};

use crate::arguments::ArgumentFlags;
use crate::flags::RunFlags;
use crate::machine::{FLOW_SLOTS, SCRIPT_SLOTS, executor};
use crate::output;
use crate::target::TargetFlags;

const LONGEST_WARM_UP: Duration = Duration::from_millis(300);

#[derive(Args)]
pub(crate) struct Bench {
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    arguments: ArgumentFlags,
    /// How long to measure
    #[arg(long, default_value = "3s", value_parser = stepbox_policy::parse_duration)]
    duration: Duration,
    /// How many runs go on at once
    #[arg(long, default_value = "1", value_parser = clap::value_parser!(u32).range(1..=10_000), value_name = "N")]
    pub(crate) jobs: u32,
    /// Print the figures as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: RunFlags,
}

#[derive(Serialize)]
struct Figures<'a> {
    runs: usize,
    runs_per_s: f64,
    p50_us: f64,
    p99_us: f64,
    fuel: u64,
    result: &'a RawValue,
}

struct Workload {
    executor: Executor,
    target: Target,
    prepared: Option<PreparedStep>,
    args: String,
    options: RunOptions,
}

impl Bench {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let located = self.target.locate()?;
        let (options, executor) = (
            self.flags.options(located.workspace.as_ref())?,
            executor(self.jobs + if self.target.names_script() { SCRIPT_SLOTS } else { FLOW_SLOTS })?,
        );
        let (target, args, schema) =
            match crate::run::invocation(&located, &self.arguments, &executor, &options).await? {
                Ok(invocation) => invocation,
                Err(error) => return output::finish(&error.into(), self.json),
            };
        let unknown = UnknownArguments::among(stepbox_policy::json::fields(&args).map(|(name, _)| name), &schema);
        for warning in unknown.iter().flat_map(UnknownArguments::warnings) {
            output::diagnose("warning", &warning);
        }
        let prepared = match &target {
            Target::Step(step) => executor.prepare(step, &options).await.map(Some),
            _ => Ok(None),
        };
        let workload = match prepared {
            Ok(prepared) => Arc::new(Workload { executor, target, prepared, args, options }),
            Err(error) => return output::finish(&error.into(), self.json),
        };

        self.measure(&workload, LONGEST_WARM_UP.min(self.duration / 4)).await?;
        let started = Instant::now();
        let (mut times, last) = self.measure(&workload, self.duration).await?;
        let elapsed = started.elapsed();
        if last.error.is_some() {
            return output::finish(&last, self.json);
        }
        times.sort_unstable();
        let tenths = |value: f64| (value * 10.0).round() / 10.0;
        let percentile = |percent: usize| tenths(times[times.len() * percent / 100].as_secs_f64() * 1e6);
        let (runs, p50_us, p99_us, fuel) = (times.len(), percentile(50), percentile(99), last.usage.fuel);
        let runs_per_s = tenths(runs as f64 / elapsed.as_secs_f64());
        if self.json {
            output::print_json(&Figures { runs, runs_per_s, p50_us, p99_us, fuel, result: &last.result })?;
        } else {
            output::print(&format!(
                "{runs} fresh runs, {runs_per_s} a second: median {p50_us} µs, p99 {p99_us} µs, {fuel} fuel each"
            ))?;
        }
        Ok(ExitCode::SUCCESS)
    }

    /// The time of each run, and the last record, which is a failed one if any run failed.
    async fn measure(&self, workload: &Arc<Workload>, duration: Duration) -> Result<(Vec<Duration>, Record)> {
        let start = || tokio::spawn(workload.clone().repeat(duration));
        let (first, others) = (start(), (1..self.jobs).map(|_| start()).collect::<Vec<_>>());
        let (mut times, mut last) = first.await?;
        for other in others {
            let (more, record) = other.await?;
            times.extend(more);
            last = if last.error.is_some() { last } else { record };
        }
        Ok((times, last))
    }
}

impl Workload {
    /// Each time covers a whole run, from its arguments to the sandbox being reset.
    async fn repeat(self: Arc<Self>, duration: Duration) -> (Vec<Duration>, Record) {
        let (started, mut times) = (Instant::now(), Vec::new());
        loop {
            let before = Instant::now();
            let record = match &self.prepared {
                Some(step) => step.run(&self.args, &self.options).await,
                None => self.target.run(&self.executor, &self.args, &self.options).await,
            };
            let after = Instant::now();
            times.push(after - before);
            if record.error.is_some() || after - started >= duration {
                return (times, record);
            }
        }
    }
}
