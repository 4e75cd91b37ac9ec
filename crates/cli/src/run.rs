//! `stepbox run` and `stepbox schema`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use stepbox::{Executor, RunOptions, StepError, Target, Warning};

use crate::arguments::ArgumentFlags;
use crate::flags::{FLOW_SLOTS, RunFlags, SCRIPT_SLOTS, executor, store};
use crate::output;
use crate::pretend::PretendFlags;
use crate::target::{Located, TargetFlags};

#[derive(Args)]
pub(crate) struct Run {
    #[command(flatten)]
    pub(crate) target: TargetFlags,
    #[command(flatten)]
    arguments: ArgumentFlags,
    /// Print the whole record as JSON
    #[arg(long)]
    json: bool,
    /// Store the run of a script, as that of a flow always is
    #[arg(long)]
    record: bool,
    #[command(flatten)]
    flow: FlowFlags,
    #[command(flatten)]
    flags: RunFlags,
    #[command(flatten)]
    gate: crate::gate::GateFlags,
    #[command(flatten)]
    pretend: PretendFlags,
    /// Mark the run as a test, which alone accepts stubs, synthetic answers and skipped waits
    #[arg(long)]
    test: bool,
    /// Pass over a flow's sleeps and retry delays
    #[arg(long)]
    skip_waits: bool,
}

#[derive(Args)]
#[command(next_help_heading = "Flows")]
pub(crate) struct FlowFlags {
    /// Fail when an expression reads something that is not there
    #[arg(long)]
    strict: bool,
    /// Give the arguments to the flow's preprocessor first, as a trigger does
    #[arg(long)]
    triggered: bool,
    /// Park at a sleep or retry delay that is longer than this [default: 60s]
    #[arg(long, env = "STEPBOX_PARK_AFTER", value_name = "DURATION", value_parser = parse_wait)]
    park_after: Option<Duration>,
    /// How many steps a run may start, counting iterations and retries [default: 1000000]
    #[arg(long, env = "STEPBOX_MAX_STEPS", value_name = "N", value_parser = stepbox_policy::parse_count)]
    max_steps: Option<u64>,
}

/// Unlike a limit, a wait may be zero.
pub(crate) fn parse_wait(text: &str) -> Result<Duration> {
    let is_zero = text.trim_end_matches(char::is_alphabetic) == "0";
    Ok(if is_zero { Duration::ZERO } else { stepbox_policy::parse_duration(text)? })
}

impl FlowFlags {
    pub(crate) fn apply(&self, options: &mut RunOptions) {
        let flow = &mut options.flow;
        (flow.strict, flow.triggered) = (self.strict, self.triggered);
        flow.park_after = self.park_after.unwrap_or(flow.park_after);
        flow.max_steps = self.max_steps.unwrap_or(flow.max_steps);
    }
}

/// A target with its arguments, and warnings about them.
pub(crate) type Invocation = (Target, String, Vec<Warning>);

/// The outer error is wrong usage; the inner one is a step that cannot run.
pub(crate) async fn invocation(
    located: &Located,
    flags: &ArgumentFlags,
    executor: &Executor,
    options: &RunOptions,
) -> Result<Result<Invocation, StepError>> {
    let mut arguments = flags.read(options.limits.max_args)?;
    let target = match located.load()? {
        Ok(Target::Step(step)) => match arguments.take_entrypoint() {
            Some(name) => Target::Step(step.with_entrypoint(&name)),
            None => Target::Step(step),
        },
        Ok(flow) => flow,
        Err(error) => return Ok(Err(error)),
    };
    let schema = match target.schema(executor).await {
        Ok(_) if options.flow.triggered => serde_json::json!({"additionalProperties": true}),
        Ok(schema) => schema,
        Err(error) => return Ok(Err(error)),
    };
    let (args, mut warnings) = flags.complete(arguments, &schema)?;
    // A flow warns of unknown inputs by itself.
    warnings.retain(|_| matches!(target, Target::Step(_)));
    Ok(Ok((target, args, warnings)))
}

impl Run {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let located = self.target.locate()?;
        let mut options = self.flags.options(located.workspace.as_ref())?;
        self.flow.apply(&mut options);
        options.gate = self.gate.in_terminal();
        if self.test {
            options.test.insert(self.pretend.test()?).skip_waits = self.skip_waits;
        } else if let Some(flag) = self.pretend.given().or(self.skip_waits.then_some("--skip-waits")) {
            bail!("only a test run accepts {flag}; add --test");
        }
        if !self.json {
            options.events = Some(Arc::new(output::show_event));
        }
        let executor = executor(if self.target.names_script() { SCRIPT_SLOTS } else { FLOW_SLOTS })?;
        let mut record = match invocation(&located, &self.arguments, &executor, &options).await? {
            Ok((mut target, args, warnings)) => {
                match &mut target {
                    Target::Flow(flow) => *flow = self.pretend.changed(flow.clone(), None)?,
                    _ => ensure!(!self.pretend.changes_code(), "--source and --set change the steps of a flow"),
                }
                options.store = (self.record || matches!(target, Target::Flow(_))).then(store).transpose()?;
                let mut record = target.run(&executor, &args, &options).await;
                record.warnings.splice(..0, warnings);
                record
            }
            Err(error) => error.into(),
        };
        if let Some(error) = &mut record.error {
            error.message =
                error.message.replace("install TARGET", &format!("install {}", self.target.target.display()));
        }
        // Unmapping the pool takes longer than leaving it to the exit.
        std::mem::forget(executor);
        crate::runs::finish(&record, options.store.as_ref(), self.json)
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
        let schema = match self.target.locate()?.load()? {
            Ok(target) => target.schema(&executor(SCRIPT_SLOTS)?).await,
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
