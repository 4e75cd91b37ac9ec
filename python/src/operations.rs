//! What an engine can be asked to do.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, to_string};
use stepbox::{Answer, Executor, Record, RunOptions, StepInputs, StoredRun, Target, ToolSpec, Workspace};

use crate::{Runnable, failure};

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StepRequest {
    id: String,
    args: Option<Box<RawValue>>,
    flow_input: Option<Box<RawValue>>,
    results: BTreeMap<String, Box<RawValue>>,
    resume: Option<Box<RawValue>>,
    error: Option<Box<RawValue>>,
    from_run: Option<String>,
    iterations: Vec<usize>,
    source: Option<String>,
    /// Static inputs, by name.
    inputs: BTreeMap<String, Value>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct RunRequest {
    run_id: String,
    interaction: String,
    answer: Answer,
}

pub(crate) fn workspace(options: &RunOptions) -> Result<&Workspace> {
    options
        .workspace
        .as_ref()
        .filter(|workspace| workspace.root().is_some())
        .context("this needs a Sandbox with a `workspace`")
}

fn stored(options: &RunOptions, name: &str) -> Result<StoredRun> {
    Ok(options.store.as_ref().context("this needs a Sandbox with `store=True`")?.run(name)?)
}

pub(crate) async fn perform(
    executor: &Executor,
    operation: &str,
    runnable: Option<&Runnable>,
    payload: &str,
    options: &RunOptions,
) -> Result<String> {
    let Some(Runnable { target, prepared }) = runnable else {
        return Box::pin(on_stored_run(executor, operation, serde_json::from_str(payload)?, options)).await;
    };
    Ok(match (operation, target, prepared.get()) {
        ("run", _, Some(prepared)) => to_string(&prepared.run(payload, options).await)?,
        ("run", _, None) => to_string(&target.run(executor, payload, options).await)?,
        ("prepare", Target::Step(step), _) => {
            let ready = executor.prepare(step, options).await?;
            to_string(&prepared.get_or_init(|| ready).schema())?
        }
        ("prepare" | "schema", ..) => to_string(&target.schema(executor).await?)?,
        ("describe", ..) => to_string(&target.tool_spec(executor, workspace(options)?).await?.description)?,
        ("step", Target::Flow(flow), _) => {
            to_string(&Box::pin(run_step(executor, flow, serde_json::from_str(payload)?, options)).await?)?
        }
        _ => bail!("{} is not a flow", target.name()),
    })
}

async fn run_step(
    executor: &Executor,
    flow: &stepbox::Flow,
    request: StepRequest,
    options: &RunOptions,
) -> Result<Record> {
    let StepRequest { id, args, flow_input, results, resume, error, from_run, iterations, source, inputs: statics } =
        request;
    let flow = source.map_or_else(|| Ok(flow.clone()), |source| flow.with_source(&id, source))?;
    let flow = statics.into_iter().try_fold(flow, |flow, (name, value)| flow.with_input(&id, &name, value))?;
    let mut inputs = StepInputs::default();
    inputs.from = match (from_run.as_deref(), &options.store) {
        (Some("last"), Some(store)) => Some(store.last_run_of(flow.path())?),
        (name, _) => name.map(|name| stored(options, name)).transpose()?,
    };
    (inputs.args, inputs.flow_input, inputs.results) = (args, flow_input, results);
    (inputs.resume, inputs.error, inputs.iterations) = (resume, error, iterations);
    Ok(executor.run_step(&flow, &id, &inputs, options).await?)
}

async fn on_stored_run(
    executor: &Executor,
    operation: &str,
    request: RunRequest,
    options: &RunOptions,
) -> Result<String> {
    let run = stored(options, &request.run_id)?;
    Ok(match operation {
        "record" => to_string(&run.record()?)?,
        "interactions" => to_string(&run.interactions()?)?,
        "cancel" => to_string(&run.cancel()?)?,
        "answer" | "resume" => {
            if operation == "answer" {
                run.answer(&request.interaction, &request.answer)?;
            }
            to_string(&executor.resume(&run, options).await?)?
        }
        _ => bail!("there is no operation `{operation}`"),
    })
}

/// A record as text for a model.
#[pyfunction]
pub(crate) fn model_text(record: &str) -> PyResult<String> {
    Ok(serde_json::from_str::<Record>(record).map_err(failure)?.to_model_text())
}

fn spec_of(name: &str, description: &str, schema: &str) -> PyResult<ToolSpec> {
    Ok(ToolSpec::new(name, description, &serde_json::from_str(schema).map_err(failure)?))
}

/// `{name, description, input_schema}` in the form that providers accept.
#[pyfunction]
pub(crate) fn tool_spec(name: &str, description: &str, schema: &str) -> PyResult<String> {
    to_string(&spec_of(name, description, schema)?).map_err(failure)
}

/// The arguments that a model gave for that tool, as a JSON object.
#[pyfunction]
pub(crate) fn tool_arguments(name: &str, schema: &str, given: &str) -> PyResult<String> {
    spec_of(name, "", schema)?.arguments(given).map_err(failure)
}
