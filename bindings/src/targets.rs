//! Scripts and flows: loading them, and what they can be asked besides a run.

use std::collections::BTreeMap;
use std::sync::OnceLock;

use anyhow::{Context, Result, bail};
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox::{Author, Code, Executor, RunOptions, Service, StepRequest, Target, Workspace};

use crate::handle::{Handle, Held, Runnable};
use crate::request::{Output, Request};
use crate::stored_runs::require_store;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct CodePayload {
    language: String,
    entrypoint: Option<String>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct PathPayload {
    path: String,
    trusted: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct StepPayload {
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

fn handle_of(target: Target) -> Handle {
    Handle::new(Held::Target(Runnable { target, prepared: OnceLock::new() }))
}

fn workspace(options: &RunOptions) -> Result<&Workspace> {
    let on_disk = options.workspace.as_ref().filter(|workspace| workspace.root().is_some());
    on_disk.context("this needs a Sandbox with a `workspace`")
}

fn code_of(options: &RunOptions, language: &str, source: Vec<u8>, entrypoint: Option<String>) -> Result<Code> {
    let mut code = Code::new(language.parse()?, source);
    code.entrypoint = entrypoint;
    if options.workspace.is_none() {
        "step".clone_into(&mut code.name);
    }
    Ok(code)
}

/// The operation `load_code`, on the calling thread. With a workspace, it reads what the code imports.
pub fn load_code(options: &RunOptions, language: &str, source: Vec<u8>, entrypoint: Option<String>) -> Result<Handle> {
    let step = code_of(options, language, source, entrypoint)?.into_step(options.workspace.as_ref())?;
    Ok(handle_of(Target::Step(step)))
}

/// The operation `load_path`, on the calling thread. What is not `trusted` is an outsider's.
pub fn load_path(options: &RunOptions, path: &str, trusted: bool) -> Result<Handle> {
    Ok(as_trusted(workspace(options)?.target(path)?, trusted))
}

fn as_trusted(target: Target, trusted: bool) -> Handle {
    handle_of(if trusted { target } else { target.into_outsider() })
}

pub(crate) async fn code(service: Service<'_>, options: &RunOptions, request: &Request<'_>) -> Result<Output> {
    let CodePayload { language, entrypoint } = serde_json::from_str(request.payload)?;
    let source = if request.code.is_empty() { request.bytes } else { request.code.as_bytes() };
    let code = code_of(options, &language, source.to_vec(), entrypoint)?;
    let step = service.load_code(code).await?;
    Ok(Output::nothing().with_handle(handle_of(Target::Step(step))))
}

pub(crate) async fn path(service: Service<'_>, options: &RunOptions, payload: &str) -> Result<Output> {
    let PathPayload { path, trusted } = serde_json::from_str(payload)?;
    workspace(options)?;
    let target = service.load(&path).await?;
    Ok(Output::nothing().with_handle(as_trusted(target, trusted)))
}

pub(crate) async fn prepare(executor: &Executor, options: &RunOptions, runnable: &Runnable) -> Result<Output> {
    let Target::Step(step) = &runnable.target else {
        return schema(executor, runnable).await;
    };
    let ready = executor.prepare(step, options).await?;
    Output::of(&runnable.prepared.get_or_init(|| ready).schema())
}

pub(crate) async fn schema(executor: &Executor, runnable: &Runnable) -> Result<Output> {
    Output::of(&runnable.target.schema(executor).await?)
}

pub(crate) async fn describe(executor: &Executor, options: &RunOptions, runnable: &Runnable) -> Result<Output> {
    let workspace = workspace(options)?;
    Output::of(&runnable.target.tool_spec(executor, workspace).await?.description)
}

pub(crate) async fn run_step(
    service: Service<'_>,
    options: &RunOptions,
    runnable: &Runnable,
    payload: &str,
) -> Result<Output> {
    let Target::Flow(flow) = &runnable.target else { bail!("{} is not a flow", runnable.target.name()) };
    let given: StepPayload = serde_json::from_str(payload)?;
    if given.from_run.is_some() {
        require_store(options)?;
    }
    let mut request = StepRequest::new(given.id);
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
    Output::of_record(&service.test_step(flow, request).await?)
}
