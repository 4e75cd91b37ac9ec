//! `stepbox batch`.

mod cell;
mod input;
mod json_rows;
mod row;
mod sink;
mod summary;
mod table;

use std::collections::VecDeque;
use std::os::unix::fs::FileTypeExt;
use std::path::{Path, PathBuf};
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Mutex;
use std::time::Duration;

use anyhow::{Result, ensure};
use clap::Args;
use futures::{Stream, StreamExt};
use stepbox::{BatchRequest, RowOutcome, RunOptions, Service, Target};

use self::input::{Input, InputFlags};
use self::row::Kept;
use self::sink::Sink;
use self::summary::Summary;
use crate::flags::RunFlags;
use crate::machine::{FLOW_SLOTS, allow_open_files, cores, executor};
use crate::output;
use crate::overrides::{json, named_json};
use crate::target::TargetFlags;

const FLUSH_INTERVAL: Duration = Duration::from_millis(200);
const INTERRUPTED: u8 = 130;
const OWN_KEYS: [&str; 6] = ["index", "status", "result", "error", "logs", "warnings"];

#[derive(Args)]
pub(crate) struct Batch {
    #[command(flatten)]
    target: TargetFlags,
    /// JSON Lines, a JSON array, CSV or TSV; or - for standard input
    input: PathBuf,
    #[command(flatten)]
    reading: InputFlags,
    /// Write JSON Lines here [default: standard output]
    #[arg(short, long, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Go on where an earlier batch into the same output stopped
    #[arg(long, requires = "output")]
    resume: bool,
    /// Overwrite the output if it exists
    #[arg(long, requires = "output", conflicts_with = "resume", visible_alias = "overwrite")]
    force: bool,
    /// How many rows run at once [default: one for each core]; with --nats, how many chunks are under way [default: 256]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    jobs: Option<u32>,
    /// Copy this column or key of each row to its output line
    #[arg(long, value_name = "COLUMN")]
    keep: Vec<String>,
    /// Add each row's logs to its output line
    #[arg(long)]
    logs: bool,
    /// Stop after the first N rows
    #[arg(long, value_name = "N")]
    limit: Option<u64>,
    /// Print the summary as JSON
    #[arg(long)]
    json: bool,
    /// Run only this step of the flow, with each row as its arguments
    #[arg(long, value_name = "ID")]
    step: Option<String>,
    /// With --step: fields of flow_input
    #[arg(long, value_name = "JSON", requires = "step")]
    flow_input: Option<String>,
    /// With --step: the result of an earlier step
    #[arg(long = "result", value_name = "ID=JSON", requires = "step")]
    results: Vec<String>,
    /// Fail a row when an expression of the flow reads something that is not there
    #[arg(long)]
    strict: bool,
    /// Send the rows to `stepbox worker` processes through this NATS server
    #[arg(long, value_name = "URL")]
    nats: Option<String>,
    #[command(flatten)]
    connection: crate::nats::ConnectionFlags,
    #[command(flatten)]
    flags: RunFlags,
}

impl Batch {
    pub(crate) fn needs_threads(&self) -> bool {
        // A reader that pauses would block the only thread, while the deadlines of rows under way pass.
        let output = self.output.as_deref().filter(|path| *path != Path::new("-")).unwrap_or(Path::new("/dev/stdout"));
        let may_block =
            output.metadata().is_ok_and(|output| output.file_type().is_fifo() || output.file_type().is_socket());
        may_block || (cores() > 1 && (self.jobs != Some(1) || !self.target.names_script()))
    }

    pub(crate) async fn execute(self) -> Result<ExitCode> {
        ensure!(
            !self.keep.iter().any(|name| OWN_KEYS.contains(&name.as_str())),
            "--keep cannot copy {}",
            OWN_KEYS.join(", ")
        );
        let (located, jobs) = (self.target.locate()?, self.jobs.unwrap_or_else(cores));
        let options = self.flags.options(located.workspace.as_ref())?;
        let executor = executor(jobs + FLOW_SLOTS)?;
        allow_open_files(jobs);
        let prepared = match located.load()? {
            Ok(target) => {
                let job = self.job(target, &options)?;
                Service::new(&executor, &options).batch(&job).await.map(|batch| (job, batch))
            }
            Err(error) => Err(error),
        };
        let Ok((job, batch)) = prepared.inspect_err(output::show_error) else { return Ok(ExitCode::FAILURE) };

        let input = Input::open(&self.input, &self.reading, batch.schema(), &self.keep, options.limits.max_args)?;
        let queue = match &self.nats {
            Some(url) => Some(self.connection.connect(url).await?),
            None => None,
        };
        let mut summary = Summary::new(input.size, self.limit);
        let mut sink = Sink::open(&self, &job, &mut summary)?;
        let kept = Mutex::new(VecDeque::new());
        let rows = input.into_stream(summary.earlier, self.limit).map(|(index, row)| {
            kept.lock().unwrap_or_else(std::sync::PoisonError::into_inner).push_back((row.kept, row.end));
            (index, row.args)
        });
        let finished = match &queue {
            Some(queue) => {
                if options.grants != Default::default() || options.limits != Default::default() {
                    output::diagnose("note", "workers apply their own limits and grants, not these");
                }
                let submission = queue.submit(&job).await?;
                let finished = drain(submission.run(rows, self.jobs), &kept, &mut sink, &mut summary).await;
                submission.withdraw().await;
                finished
            }
            None => {
                let outcomes = batch
                    .run(rows, jobs as usize)
                    .map(|(index, record)| Ok((index, RowOutcome::new(record, self.logs))));
                drain(outcomes, &kept, &mut sink, &mut summary).await
            }
        };
        let finished = finished.and_then(|finished| sink.close().map(|()| finished));
        summary.show(self.json);
        if !matches!(finished, Ok(true)) && self.output.is_some() {
            output::diagnose("note", "the batch is not complete; the same command with --resume finishes it");
        }
        Ok(ExitCode::from(if finished? { summary.has_failures().into() } else { INTERRUPTED }))
    }

    fn job(&self, target: Target, options: &RunOptions) -> Result<BatchRequest> {
        ensure!(self.step.is_none() || matches!(target, Target::Flow(_)), "--step needs a flow");
        let mut job = BatchRequest::new(target);
        job.step.clone_from(&self.step);
        job.flow_input = self.flow_input.as_deref().map(|given| json(given, "--flow-input")).transpose()?;
        job.results = self.results.iter().map(|given| named_json(given, "--result")).collect::<Result<_>>()?;
        job.seed = options.seed;
        job.now = options.now;
        job.compile = options.compile;
        job.strict = self.strict;
        job.wants_logs = self.logs;
        Ok(job)
    }
}

/// Writes `outcomes` until they end, which gives `true`, or until Ctrl-C or the reader's leaving.
async fn drain(
    outcomes: impl Stream<Item = Result<(u64, RowOutcome)>>,
    kept: &Mutex<VecDeque<(Kept, u64)>>,
    sink: &mut Sink,
    summary: &mut Summary,
) -> Result<bool> {
    let (mut outcomes, mut interrupt) = (pin!(outcomes.ready_chunks(256)), pin!(tokio::signal::ctrl_c()));
    let mut flush = tokio::time::interval(FLUSH_INTERVAL);
    while sink.is_read() {
        tokio::select! {
            biased;
            _ = &mut interrupt => return Ok(false),
            _ = flush.tick() => sink.flush().inspect(|()| summary.redraw())?,
            next = outcomes.next() => {
                let Some(ready) = next else { return Ok(true) };
                for next in ready {
                    let (index, outcome) = next?;
                    let kept = kept.lock().unwrap_or_else(std::sync::PoisonError::into_inner).pop_front();
                    let (kept, end) = kept.unwrap_or_default();
                    sink.write(index, &outcome, &kept)?;
                    summary.count(&outcome, end);
                }
            }
        }
    }
    Ok(true)
}
