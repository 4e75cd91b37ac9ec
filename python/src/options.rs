//! The surroundings of a run, from JSON settings and Python callbacks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stepbox::{Answer, Decision, Gate, Rule, RunOptions, Settings, Store, Test, Workspace};
use tokio::sync::oneshot;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    workspace: Option<PathBuf>,
    /// Those that are the same for every front end.
    #[serde(flatten)]
    settings: Map<String, Value>,
    /// Seconds since the Unix epoch.
    now: Option<f64>,
    trusted_args: bool,
    strict: bool,
    triggered: bool,
    store: bool,

    test: Option<TestSettings>,
    /// The name, description and JSON Schema of each.
    tools: Vec<(String, String, Value)>,
    /// In seconds.
    approval_timeout: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TestSettings {
    stubs: Map<String, Value>,
    skip_waits: bool,
    answers: BTreeMap<String, Answer>,
}

/// The way back from a callback, which may answer later and from any thread.
#[pyclass(frozen)]
pub(crate) struct Reply(Mutex<Option<oneshot::Sender<(bool, String)>>>);

#[pymethods]
impl Reply {
    /// With `succeeded`, `text` is JSON. Otherwise it is a message.
    fn send(&self, succeeded: bool, text: String) {
        let sender = self.0.lock().unwrap_or_else(PoisonError::into_inner).take();
        // The run may have ended meanwhile.
        let _ = sender.map(|sender| sender.send((succeeded, text)));
    }

    /// Whether nobody waits for it any more.
    fn is_abandoned(&self) -> bool {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).as_ref().is_none_or(oneshot::Sender::is_closed)
    }
}

/// While Python shuts down, nothing is called.
pub(crate) fn notify(callback: &Py<PyAny>, args: impl for<'py> PyCallArgs<'py>) {
    Python::try_attach(|py| callback.call1(py, args).map_err(|error| error.write_unraisable(py, None)).ok());
}

/// Calls `callback(name, json, reply)`, which must return at once.
fn request(callback: &Py<PyAny>, name: String, json: String) -> impl Future<Output = Result<Value, String>> + use<> {
    let (sender, receiver) = oneshot::channel();
    notify(callback, (name, json, Reply(Mutex::new(Some(sender)))));
    async move {
        match receiver.await.map_err(|_| "the Python function gave no answer")? {
            (true, json) => serde_json::from_str(&json).map_err(|error| format!("the answer is not JSON: {error}")),
            (false, message) => Err(message),
        }
    }
}

#[pyclass(frozen)]
pub(crate) struct Options(pub(crate) Arc<RunOptions>);

#[pymethods]
impl Options {
    #[new]
    fn new(
        settings: &str,
        call_tool: Py<PyAny>,
        approve: Option<Py<PyAny>>,
        on_event: Option<Py<PyAny>>,
    ) -> PyResult<Self> {
        let settings = serde_json::from_str(settings).map_err(crate::failure)?;
        let mut options = build(settings, call_tool, approve).map_err(crate::failure)?;
        if let Some(on_event) = on_event {
            options.events =
                Some(Arc::new(move |event| notify(&on_event, (serde_json::to_string(event).unwrap_or_default(),))));
        }
        Ok(Self(Arc::new(options)))
    }
}

fn build(given: Given, call_tool: Py<PyAny>, approve: Option<Py<PyAny>>) -> Result<RunOptions> {
    let mut settings: Settings = serde_json::from_value(given.settings.into())?;
    let since_epoch =
        given.now.map(|now| Duration::try_from_secs_f64(now).ok().and_then(|since| UNIX_EPOCH.checked_add(since)));
    settings.now = since_epoch.map(|now| now.context("`now` must lie between 1970 and 2255")).transpose()?;
    let mut options = settings.options(given.workspace.map(Workspace::open).transpose()?.as_ref())?;
    options.trusted_args = given.trusted_args;
    options.flow.strict = given.strict;
    options.flow.triggered = given.triggered;
    options.store = given.store.then(Store::open_default).transpose()?;
    if let Some(TestSettings { stubs, skip_waits, answers }) = given.test {
        let test = options.test.insert(Test::default());
        test.stubs.add_document("stubs.json", &json!(stubs).to_string())?;
        (test.skip_waits, test.answers) = (skip_waits, answers);
    }

    let call_tool = Arc::new(call_tool);
    for (name, description, schema) in given.tools {
        let (callback, own_name) = (call_tool.clone(), name.clone());
        options
            .tools
            .add(&name, &description, schema, move |args| request(&callback, own_name.clone(), args.to_string()))?;
    }
    let timeout = given.approval_timeout.map(Duration::try_from_secs_f64).transpose().context("approval_timeout")?;
    options.gate = approve.map(gate).map(|gate| timeout.into_iter().fold(gate, Gate::waiting));
    Ok(options)
}

/// The callback answers `true`, an object with other arguments, a reason to deny, or null.
fn gate(approve: Py<PyAny>) -> Gate {
    Gate::new(|_| Rule::Ask).asking(move |question| {
        let answer = request(&approve, question.name.clone(), serde_json::to_string(&question).unwrap_or_default());
        async move {
            match answer.await {
                Ok(Value::Bool(true)) => Some(Decision::Approve),
                Ok(args @ Value::Object(_)) => Some(Decision::ApproveWith(args)),
                Ok(Value::String(reason)) | Err(reason) => Some(Decision::Deny(reason)),
                Ok(_) => None,
            }
        }
    })
}
