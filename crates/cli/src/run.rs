//! `stepbox run` and `stepbox schema`.

use std::path::Path;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use anyhow::{Result, bail, ensure};
use clap::Args;
use stepbox::{Executor, Fix, RunOptions, Service, StepError, Store, Target, Wording};

use crate::arguments::ArgumentFlags;
use crate::flags::RunFlags;
use crate::machine::{FLOW_SLOTS, SCRIPT_SLOTS, executor};
use crate::output;
use crate::overrides::OverrideFlags;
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
    overrides: OverrideFlags,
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
    #[arg(long, env = "STEPBOX_PARK_AFTER", value_name = "DURATION", value_parser = crate::flags::parse_wait)]
    park_after: Option<Duration>,
    /// How many steps a run may start, counting iterations and retries [default: 1000000]
    #[arg(long, env = "STEPBOX_MAX_STEPS", value_name = "N", value_parser = stepbox_policy::parse_count)]
    max_steps: Option<u64>,
}

impl FlowFlags {
    pub(crate) fn apply(&self, options: &mut RunOptions) {
        let flow = &mut options.flow;
        (flow.strict, flow.triggered) = (self.strict, self.triggered);
        flow.park_after = self.park_after.unwrap_or(flow.park_after);
        flow.max_steps = self.max_steps.unwrap_or(flow.max_steps);
    }
}

/// A target with its arguments and their schema.
pub(crate) type Invocation = (Target, String, serde_json::Value);

/// Names the user's own target in the advice to install.
struct ForTarget<'a>(&'a Path);

impl Wording for ForTarget<'_> {
    fn fix(&self, fix: &Fix) -> Option<String> {
        let target = self.0.display();
        matches!(fix, Fix::InstallPackage)
            .then(|| format!("run `stepbox install {target}`, or name its folder with --packages"))
    }
}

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
    Ok(Ok((target, flags.complete(arguments, &schema)?, schema)))
}

impl Run {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let located = self.target.locate()?;
        let mut options = self.flags.options(located.workspace.as_ref())?;
        self.flow.apply(&mut options);
        options.gate = self.gate.in_terminal()?;
        if self.test {
            options.test.insert(self.overrides.test()?).skip_waits = self.skip_waits;
        } else if let Some(flag) = self.overrides.given().or(self.skip_waits.then_some("--skip-waits")) {
            bail!("only a test run accepts {flag}; add --test");
        }
        if !self.json {
            options.events = Some(Arc::new(output::show_event));
        }
        let executor = executor(if self.target.names_script() { SCRIPT_SLOTS } else { FLOW_SLOTS })?;
        let wording = ForTarget(&self.target.target);
        let record = match invocation(&located, &self.arguments, &executor, &options).await? {
            Ok((mut target, args, _)) => {
                match &mut target {
                    Target::Flow(flow) => *flow = self.overrides.changed(flow.clone(), None)?,
                    _ => ensure!(!self.overrides.changes_code(), "--source and --set change the steps of a flow"),
                }
                options.store =
                    (self.record || matches!(target, Target::Flow(_))).then(Store::open_default).transpose()?;
                Service::new(&executor, &options).worded(&wording).run(&target, &args).await
            }
            Err(mut error) => {
                error.reword(|fix| wording.fix(fix));
                error.into()
            }
        };
        // Unmapping the pool takes longer than leaving it to the exit.
        std::mem::forget(executor);
        output::finish_run(&record, options.store.as_ref(), self.json)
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
