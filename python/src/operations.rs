//! What an engine can be asked to do.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, to_string};
use stepbox::{Answer, Author, Executor, Record, RunOptions, Service, Target, ToolSpec, Workspace};

use crate::wording::Keywords;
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
    trusted_source: Option<bool>,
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

fn require_store(options: &RunOptions) -> Result<()> {
    ensure!(options.store.is_some(), "this needs a Sandbox with `store=True`");
    Ok(())
}

pub(crate) async fn perform(
    executor: &Executor,
    operation: &str,
    runnable: Option<&Runnable>,
    payload: &str,
    options: &RunOptions,
) -> Result<String> {
    let service = Service::new(executor, options).worded(&Keywords);
    let Some(Runnable { target, prepared }) = runnable else {
        return Box::pin(on_stored_run(service, operation, serde_json::from_str(payload)?, options)).await;
    };
    Ok(match (operation, target, prepared.get()) {
        ("run", _, Some(prepared)) => to_string(&service.run_prepared(prepared, payload).await)?,
        ("run", _, None) => to_string(&service.run(target, payload).await)?,
        ("prepare", Target::Step(step), _) => {
            let ready = executor.prepare(step, options).await?;
            to_string(&prepared.get_or_init(|| ready).schema())?
        }
        ("prepare" | "schema", ..) => to_string(&target.schema(executor).await?)?,
        ("describe", ..) => to_string(&target.tool_spec(executor, workspace(options)?).await?.description)?,
        ("step", Target::Flow(flow), _) => {
            to_string(&Box::pin(run_step(service, flow, serde_json::from_str(payload)?, options)).await?)?
        }
        _ => bail!("{} is not a flow", target.name()),
    })
}

async fn run_step(
    service: Service<'_>,
    flow: &stepbox::Flow,
    given: StepRequest,
    options: &RunOptions,
) -> Result<Record> {
    if given.from_run.is_some() {
        require_store(options)?;
    }
    let mut request = stepbox::StepRequest::new(given.id);
    request.from_run = given.from_run;
    request.source = given.source.map(String::into_bytes);
    // The program wrote it, unless it says otherwise.
    request.source_author = if given.trusted_source == Some(false) { Author::Outsider } else { Author::Workspace };
    request.static_inputs = given.inputs;
    request.inputs.args = given.args;
    request.inputs.flow_input = given.flow_input;
    request.inputs.results = given.results;
    request.inputs.resume = given.resume;
    request.inputs.error = given.error;
    request.inputs.iterations = given.iterations;
    Ok(service.test_step(flow, request).await?)
}

async fn on_stored_run(
    service: Service<'_>,
    operation: &str,
    request: RunRequest,
    options: &RunOptions,
) -> Result<String> {
    require_store(options)?;
    let run = service.find_run(&request.run_id)?;
    Ok(match operation {
        "record" => to_string(&run.record()?)?,
        "interactions" => to_string(&run.interactions()?)?,
        "cancel" => to_string(&run.cancel()?)?,
        "answer" => to_string(&service.answer(&run, &request.interaction, &request.answer).await?)?,
        "resume" => to_string(&service.resume(&run).await?)?,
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
