//! `stepbox run` and `stepbox schema`.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::Result;
use clap::Args;
use stepbox::{Executor, RunOptions, Step, StepError, Warning};

use crate::arguments::ArgumentFlags;
use crate::flags::{RunFlags, executor};
use crate::output;
use crate::target::{Target, TargetFlags};

/// Enough for a component with several memories, or a step that starts scripts.
const SCRIPT_SLOTS: u32 = 8;

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    target: TargetFlags,
    #[command(flatten)]
    arguments: ArgumentFlags,
    /// Print the whole record as JSON
    #[arg(long)]
    json: bool,
    #[command(flatten)]
    flags: RunFlags,
}

/// A step with its arguments, and warnings about them.
pub(crate) type Invocation = (Step, String, Vec<Warning>);

/// The outer error is wrong usage; the inner one is a step that cannot run.
pub(crate) async fn invocation(
    target: &Target,
    flags: &ArgumentFlags,
    executor: &Executor,
    options: &RunOptions,
) -> Result<Result<Invocation, StepError>> {
    let mut arguments = flags.read(options.limits.max_args)?;
    let step = match (target.step()?, arguments.take_entrypoint()) {
        (Ok(step), Some(name)) => step.with_entrypoint(&name),
        (Ok(step), None) => step,
        (Err(error), _) => return Ok(Err(error)),
    };
    match executor.schema(&step).await {
        Ok(schema) => flags.complete(arguments, &schema).map(|(args, warnings)| Ok((step, args, warnings))),
        Err(error) => Ok(Err(error)),
    }
}

impl Run {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let target = self.target.locate()?;
        let mut options = self.flags.options(target.workspace.as_ref())?;
        if !self.json {
            options.events = Some(Arc::new(output::show_event));
        }
        let executor = executor(SCRIPT_SLOTS)?;
        let record = match invocation(&target, &self.arguments, &executor, &options).await? {
            Ok((step, args, warnings)) => {
                let mut record = executor.run(&step, &args, &options).await;
                record.warnings.splice(..0, warnings);
                record
            }
            Err(error) => error.into(),
        };
        // Unmapping the pool takes longer than leaving it to the exit.
        std::mem::forget(executor);
        output::finish(&record, self.json)
    }
}

#[derive(Args)]
pub(crate) struct Schema {
    #[command(flatten)]
    target: TargetFlags,
    /// Print it on one line
    #[arg(long)]
    json: bool,
}

impl Schema {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let schema = match self.target.locate()?.step()? {
            Ok(step) => executor(SCRIPT_SLOTS)?.schema(&step).await,
            Err(error) => Err(error),
        };
        match schema {
            Ok(schema) => output::print(&if self.json { schema.to_string() } else { format!("{schema:#}") })
                .map(|()| ExitCode::SUCCESS),
            Err(error) => {
                output::show_error(&error);
                Ok(ExitCode::FAILURE)
            }
        }
    }
}
