//! `stepbox step`: one step of a flow, alone.

use std::process::ExitCode;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::Args;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use stepbox::{Executor, Flow, Record, RunOptions, Service, StepRequest, Store};
use stepbox_views as views;

use crate::arguments::ArgumentFlags;
use crate::flags::RunFlags;
use crate::machine::{FLOW_SLOTS, executor};
use crate::output;
use crate::overrides::{self, OverrideFlags, json, named_json};
use crate::target::TargetFlags;

/// What the step as it is in the workspace is called beside its variants.
const ORIGINAL: &str = "original";

#[derive(Args)]
pub(crate) struct Step {
    #[command(flatten)]
    target: TargetFlags,
    /// The step's id, or an address such as 'each[3]/b' or subflow/b
    id: String,
    #[command(flatten)]
    arguments: ArgumentFlags,
    /// Print the whole record as JSON
    #[arg(long)]
    json: bool,
    /// Fail when an expression reads something that is not there
    #[arg(long)]
    strict: bool,
    /// A step that runs alone is always a test
    #[arg(long, hide = true)]
    test: bool,
    #[command(flatten)]
    state: StateFlags,
    #[command(flatten)]
    flags: RunFlags,
    #[command(flatten)]
    gate: crate::gate::GateFlags,
    #[command(flatten)]
    overrides: OverrideFlags,
    /// Also run with a change: source=FILE, set.NAME=VALUE or var.PATH=VALUE; changes with one LABEL add up
    #[arg(long = "variant", value_name = "LABEL:CHANGE")]
    variants: Vec<String>,
}

#[derive(Args)]
#[command(next_help_heading = "The state around the step")]
pub(crate) struct StateFlags {
    /// Take the state from a recorded run; `last` is this flow's latest
    #[arg(long, value_name = "RUN")]
    from: Option<String>,
    /// The iteration of each loop around the step, from 0 [default: the one that failed, or the first]
    #[arg(long = "iteration", value_name = "N[,N…]", value_delimiter = ',')]
    iterations: Vec<usize>,
    /// Fields of flow_input
    #[arg(long, value_name = "JSON")]
    flow_input: Option<String>,
    /// The result of an earlier step
    #[arg(long = "result", value_name = "ID=JSON")]
    results: Vec<String>,
    /// The answer to the approval before the step
    #[arg(long, value_name = "JSON")]
    resume: Option<String>,
    /// The error that the failure module handles
    #[arg(long, value_name = "JSON")]
    error: Option<String>,
}

impl StateFlags {
    fn request(&self, id: &str) -> Result<StepRequest> {
        let mut request = StepRequest::new(id);
        request.from_run.clone_from(&self.from);
        let inputs = &mut request.inputs;
        let optional = |given: &Option<String>, flag| given.as_deref().map(|given| json(given, flag)).transpose();
        inputs.iterations.clone_from(&self.iterations);
        inputs.flow_input = optional(&self.flow_input, "--flow-input")?;
        inputs.results = self.results.iter().map(|given| named_json(given, "--result")).collect::<Result<_>>()?;
        (inputs.resume, inputs.error) = (optional(&self.resume, "--resume")?, optional(&self.error, "--error")?);
        Ok(request)
    }
}

impl Step {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let located = self.target.locate()?;
        let flow = self.overrides.changed(located.flow()?, Some(&self.id))?;
        let mut options = self.flags.options(located.workspace.as_ref())?;
        options.gate = self.gate.in_terminal()?;
        (options.test, options.flow.strict) = (Some(self.overrides.test()?), self.strict);
        options.store = self.state.from.is_some().then(Store::open_default).transpose()?;
        let (executor, mut request) = (executor(FLOW_SLOTS)?, self.state.request(&self.id)?);
        let schema = flow.step_schema(&executor, &self.id).await.map_err(output::plain)?;
        let args = self.arguments.complete(self.arguments.read(options.limits.max_args)?, &schema)?;
        request.inputs.args = Some(RawValue::from_string(args)?);
        if !self.variants.is_empty() {
            return self.compare(&executor, &flow, &request, options).await;
        }

        if !self.json {
            options.events = Some(Arc::new(output::show_log));
        }
        let record = Service::new(&executor, &options).test_step(&flow, request).await.map_err(output::plain)?;

        if !self.json {
            output::inform(&(views::turns(&record) + &views::step_report(&record)));
        }
        output::finish(&record, self.json)
    }

    /// Every variant gets the same seed, so that only its change can make a difference.
    async fn compare(
        &self,
        executor: &Executor,
        flow: &Flow,
        request: &StepRequest,
        mut options: RunOptions,
    ) -> Result<ExitCode> {
        options.seed = options.seed.or(Some(jiff::Timestamp::now().as_nanosecond() as u64));
        let mut variants = IndexMap::from([(ORIGINAL, (flow.clone(), options.clone()))]);
        for given in &self.variants {
            let form = || {
                format!("write --variant LABEL:source=FILE, LABEL:set.NAME=VALUE or LABEL:var.PATH=VALUE, not {given}")
            };
            let (label, change) = given.split_once(':').filter(|(label, _)| *label != ORIGINAL).with_context(form)?;
            let (flow, options) = variants.entry(label).or_insert_with(|| (flow.clone(), options.clone()));
            match change.split_once(['=', '.']) {
                Some(("source", file)) => *flow = overrides::set_source(flow, file, Some(&self.id))?,
                Some(("set", input)) => *flow = overrides::set_input(flow, input, Some(&self.id))?,
                Some(("var", variable)) => overrides::set_variable(options.test.get_or_insert_default(), variable)?,
                _ => bail!(form()),
            }
        }
        let mut records: IndexMap<&str, Record> = IndexMap::new();
        for (label, (flow, options)) in &variants {
            records.insert(
                label,
                Service::new(executor, options).test_step(flow, request.clone()).await.map_err(output::plain)?,
            );
        }
        if self.json { output::print_json(&records) } else { output::show(&views::side_by_side(&records)) }?;
        Ok(ExitCode::from(u8::from(records.values().any(|record| record.error.is_some()))))
    }
}
