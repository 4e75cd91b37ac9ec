//! The surroundings of a run, from JSON settings and Python callbacks.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result, ensure};
use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stepbox::{Answer, Config, Decision, Gate, Rule, RunOptions, Store, Test, Workspace};
use tokio::sync::oneshot;

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct Settings {
    workspace: Option<PathBuf>,
    environment: Option<String>,
    packages: Vec<PathBuf>,
    /// As the flags take them, by the name of each field of `Limits`.
    limits: BTreeMap<String, String>,
    allow_net: Vec<String>,
    allow_private: Vec<String>,
    allow_var: Vec<String>,
    mounts: Vec<String>,
    env: BTreeMap<String, String>,
    certificates: Option<String>,
    variables: BTreeMap<String, String>,
    /// Each value with the hosts that it is bound to.
    secrets: BTreeMap<String, (String, Vec<String>)>,
    resources: Map<String, Value>,
    seed: Option<u64>,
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

struct NoFiles;

impl stepbox::Catalog for NoFiles {
    fn read(&self, _: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(None)
    }
}

fn build(settings: Settings, call_tool: Py<PyAny>, approve: Option<Py<PyAny>>) -> Result<RunOptions> {
    ensure!(settings.workspace.is_some() || settings.environment.is_none(), "an environment needs a workspace");
    for folder in &settings.packages {
        ensure!(folder.is_dir(), "packages: {} is not a folder", folder.display());
    }
    let workspace = settings.workspace.map(Workspace::open).transpose()?;
    let mut options = match workspace.or_else(|| (!settings.packages.is_empty()).then(|| Workspace::new(NoFiles))) {
        Some(workspace) => workspace.with_packages(settings.packages).run_options(settings.environment.as_deref())?,
        None => RunOptions::default(),
    };
    settings
        .limits
        .iter()
        .try_for_each(|(name, value)| options.limits.set(name, value).with_context(|| name.clone()))?;
    let grants = &mut options.grants;
    settings.allow_net.iter().try_for_each(|pattern| grants.network.allow(pattern))?;
    settings.allow_private.iter().try_for_each(|host| grants.network.allow_private(host))?;
    settings.allow_var.iter().try_for_each(|glob| grants.allow_variables(glob))?;
    grants
        .mounts
        .extend(settings.mounts.iter().map(|mount| mount.parse()).collect::<Result<Vec<stepbox::Mount>, _>>()?);
    grants.env.extend(settings.env);
    options.extra_certificates = settings.certificates.map(Arc::from).or(options.extra_certificates);

    settings.variables.into_iter().for_each(|(path, value)| options.variables.set(&path, value));
    settings.resources.into_iter().for_each(|(path, value)| options.variables.set_resource(&path, value));
    for (path, (value, hosts)) in settings.secrets {
        options.variables.set_secret(&path, value, &hosts.iter().map(String::as_str).collect::<Vec<_>>())?;
    }
    ensure!(settings.now.is_none_or(|now| (0.0..9e9).contains(&now)), "`now` must lie between 1970 and 2255");
    (options.seed, options.now) = (settings.seed, settings.now.map(|now| UNIX_EPOCH + Duration::from_secs_f64(now)));
    (options.trusted_args, options.flow.strict, options.flow.triggered) =
        (settings.trusted_args, settings.strict, settings.triggered);
    if settings.store {
        options.store =
            Some(Store::open(Config::default().state_dir.context("there is no home folder; set STEPBOX_STATE_DIR")?)?);
    }
    if let Some(TestSettings { stubs, skip_waits, answers }) = settings.test {
        let test = options.test.insert(Test::default());
        test.stubs.add_document("stubs.json", &json!(stubs).to_string())?;
        (test.skip_waits, test.answers) = (skip_waits, answers);
    }

    let call_tool = Arc::new(call_tool);
    for (name, description, schema) in settings.tools {
        let (callback, own_name) = (call_tool.clone(), name.clone());
        options
            .tools
            .add(&name, &description, schema, move |args| request(&callback, own_name.clone(), args.to_string()))?;
    }
    let patience =
        settings.approval_timeout.map(Duration::try_from_secs_f64).transpose().context("approval_timeout")?;
    options.gate = approve.map(gate).map(|gate| patience.into_iter().fold(gate, Gate::waiting));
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
