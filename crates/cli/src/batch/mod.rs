//! `stepbox batch`.

mod files;
mod summary;

use std::io::IsTerminal;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use futures::{FutureExt, StreamExt};
use serde_json::value::RawValue;
use stepbox::{BatchFiles, BatchRequest, Ending, RowOutcome, RunOptions, Service, StepError, Target};

use self::files::FileFlags;
use self::summary::Display;
use crate::arguments::ArgumentFlags;
use crate::flags::RunFlags;
use crate::machine::{FLOW_SLOTS, allow_open_files, cores, executor};
use crate::output;
use crate::overrides::{json, named_json};
use crate::target::TargetFlags;

const INTERRUPTED: u8 = 130;

#[derive(Args)]
pub(crate) struct Batch {
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    files: FileFlags,
    #[command(flatten)]
    shared: ArgumentFlags,
    /// How many rows run at once [default: one for each core]; with --nats, how many chunks are under way [default: 256]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    jobs: Option<u32>,
    /// Run a row up to N times more, with growing pauses, if its failure can pass
    #[arg(long, value_name = "N", default_value_t = 0, value_parser = clap::value_parser!(u32).range(..=100))]
    retries: u32,
    /// Start no more attempts than this in the whole batch, as in 50/s, 600/min or 1000/h
    #[arg(long, value_name = "N/s", value_parser = per_second)]
    rate: Option<f64>,
    /// Add each row's logs to the output
    #[arg(long)]
    logs: bool,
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

fn per_second(given: &str) -> Result<f64> {
    let (count, unit) = given.split_once('/').unwrap_or((given, "s"));
    let seconds = match unit {
        "s" | "sec" | "second" => 1.0,
        "m" | "min" | "minute" => 60.0,
        "h" | "hour" => 3600.0,
        _ => bail!("the unit must be s, min or h"),
    };
    let count = count.parse::<f64>().ok().filter(|count| count.is_finite() && *count > 0.0);
    Ok(count.context("write a number above 0, as in 50/s")? / seconds)
}

impl Batch {
    pub(crate) fn needs_threads(&self) -> bool {
        cores() > 1 && (self.jobs != Some(1) || !self.target.names_script())
    }

    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let files = BatchFiles::from(self.files.clone());
        ensure!(
            !(self.shared.reads_standard_input() && files.input == Path::new("-")),
            "the rows and --args cannot both come from standard input"
        );
        let (located, jobs) = (self.target.locate()?, self.jobs.unwrap_or_else(cores));
        let options = self.flags.options(located.workspace.as_ref())?;
        let executor = executor(jobs + FLOW_SLOTS)?;
        let service = Service::new(&executor, &options);
        allow_open_files(jobs);
        let prepared = match located.load()? {
            Ok(target) => self.prepare(&service, self.job(target, &options)?, &options).await?,
            Err(error) => Err(error),
        };
        let Ok((job, batch)) = prepared.inspect_err(output::show_error) else { return Ok(ExitCode::FAILURE) };

        let queue = match &self.nats {
            Some(url) => Some(self.connection.connect(url).await?),
            None => None,
        };
        let opened = service.open_batch(&batch, &job, &files, |note| output::diagnose("note", &note)).await;
        let opened = opened.map_err(|error| anyhow!(error.message))?;
        // Lines and the bar would overwrite each other.
        let is_printed = files.output.as_deref().is_none_or(|path| path == Path::new("-"));
        let display = Display::new(opened.has_known_size(), !(is_printed && std::io::stdout().is_terminal()));
        let (interruption, redraw) = (tokio::signal::ctrl_c().map(drop), |progress| display.redraw(progress));
        let (summary, ending) = match &queue {
            Some(queue) => {
                if options.grants != Default::default() || options.limits != Default::default() {
                    output::diagnose("note", "workers apply their own limits and grants, not these");
                }
                let submission = queue.submit(&job).await?;
                let ended = opened.run(|rows| submission.run(rows, self.jobs), interruption, redraw).await;
                submission.withdraw().await;
                ended
            }
            None => {
                let outcome = |(index, record)| Ok((index, RowOutcome::new(record, self.logs)));
                opened.run(|rows| batch.run(rows, jobs as usize).map(outcome), interruption, redraw).await
            }
        };
        display.show(&summary, self.json);
        summary.stopped.iter().for_each(output::show_error);
        if !is_printed && !matches!(ending, Ok(Ending::Complete | Ending::Stopped)) {
            output::diagnose("note", "the batch is not complete; the same command with --resume finishes it");
        }
        Ok(ExitCode::from(match ending.map_err(|error| anyhow!(error.message))? {
            Ending::Interrupted => INTERRUPTED,
            _ => (summary.failed > 0).into(),
        }))
    }

    /// `job` with the arguments for every row, and ready to run. The inner error is the target's.
    async fn prepare(
        &self,
        service: &Service<'_>,
        mut job: BatchRequest,
        options: &RunOptions,
    ) -> Result<Result<(BatchRequest, stepbox::Batch), StepError>> {
        let mut prepared = service.batch(&job).await;
        // What `-a` means depends on the schema.
        if let Some(batch) = prepared.as_ref().ok().filter(|_| self.shared.are_given()) {
            let args = self.shared.complete(self.shared.read(options.limits.max_args)?, batch.schema())?;
            job.args = Some(RawValue::from_string(args)?);
            prepared = service.batch(&job).await;
        }
        Ok(prepared.map(|batch| (job, batch)))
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
        job.retries = self.retries;
        job.rate = self.rate;
        Ok(job)
    }
}
