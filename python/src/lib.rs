//! The native part of the Python package. Everything crosses as JSON text; `stepbox/_native.pyi`
//! describes it, and the rest of the package gives it a Python shape.

mod operations;
mod options;
mod wording;

use std::ffi::OsString;
use std::path::PathBuf;
use std::process::ExitCode;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};
use std::time::Duration;

use pyo3::exceptions::{PyException, PyRuntimeError};
use pyo3::prelude::*;
use stepbox::{Code, Config, ErrorKind, Executor, LoadError, PreparedStep, StepError, Wording};
use tokio::runtime::Runtime;

use self::options::{Options, Reply};
use self::wording::Keywords;

/// How often a blocking call looks for Ctrl-C.
const SIGNAL_POLL: Duration = Duration::from_millis(50);

pyo3::create_exception!(_native, Failure, PyException, "Its one argument is a record's `error`, as JSON.");

fn error_json(error: anyhow::Error) -> String {
    let mut error = match error.downcast::<LoadError>() {
        Ok(LoadError::Unreadable(message)) => StepError::new(ErrorKind::BadArgs, message).named("LoadError"),
        Ok(error) => error.into(),
        Err(other) => other.downcast().unwrap_or_else(|other| StepError::new(ErrorKind::BadArgs, format!("{other:#}"))),
    };
    error.reword(|fix| Keywords.fix(fix));
    serde_json::to_string::<StepError>(&error).unwrap_or_default()
}

fn failure(error: impl Into<anyhow::Error>) -> PyErr {
    Failure::new_err(error_json(error.into()))
}

/// Threads do not survive a fork, so each process has a runtime of its own. None is ever dropped.
fn runtime() -> std::io::Result<(u32, &'static Runtime)> {
    static CURRENT: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);
    let (mut current, process) = (CURRENT.lock().unwrap_or_else(PoisonError::into_inner), std::process::id());
    match *current {
        Some(found) if found.0 == process => Ok(found),
        _ => Ok(*current.insert((process, Box::leak(Box::new(Runtime::new()?))))),
    }
}

/// A script, a component or a flow.
#[pyclass(frozen)]
struct Target(Arc<Runnable>);

struct Runnable {
    target: stepbox::Target,
    prepared: OnceLock<PreparedStep>,
}

#[pymethods]
impl Target {
    #[staticmethod]
    fn from_source(
        py: Python<'_>,
        language: &str,
        source: Vec<u8>,
        entrypoint: Option<&str>,
        options: &Options,
    ) -> PyResult<Self> {
        let (mut code, workspace) =
            (Code::new(language.parse().map_err(failure)?, source), options.0.workspace.as_ref());
        code.entrypoint = entrypoint.map(str::to_owned);
        if workspace.is_none() {
            "step".clone_into(&mut code.name);
        }
        py.detach(|| code.into_step(workspace)).map(|step| Self::of(stepbox::Target::Step(step))).map_err(failure)
    }

    #[staticmethod]
    fn from_workspace(py: Python<'_>, path: &str, trusted: bool, options: &Options) -> PyResult<Self> {
        let workspace = operations::workspace(&options.0).map_err(failure)?;
        let target = py.detach(|| workspace.target(path)).map_err(failure)?;
        Ok(Self::of(if trusted { target } else { target.into_outsider() }))
    }
}

impl Target {
    fn of(target: stepbox::Target) -> Self {
        Self(Arc::new(Runnable { target, prepared: OnceLock::new() }))
    }
}

/// An operation under way.
#[pyclass(frozen)]
struct Task(tokio::task::AbortHandle);

#[pymethods]
impl Task {
    fn cancel(&self) {
        self.0.abort();
    }
}

#[pyclass(frozen)]
struct Engine {
    executor: Executor,
    process: u32,
    runtime: &'static Runtime,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(slots: Option<u32>, cache_dir: Option<PathBuf>) -> PyResult<Self> {
        let ((process, runtime), mut config) = (runtime()?, Config::default());
        (config.slots, config.cache_dir) = (slots.unwrap_or(config.slots), cache_dir.or(config.cache_dir));
        config.notices = Arc::new(|notice| eprintln!("stepbox: {notice}"));
        Ok(Self { executor: Executor::new(config).map_err(failure)?, process, runtime })
    }

    /// Runs on the calling thread, without the GIL.
    fn call(
        &self,
        py: Python<'_>,
        operation: &str,
        target: Option<&Target>,
        payload: &str,
        options: &Options,
    ) -> PyResult<String> {
        let work = operations::perform(&self.executor, operation, target.map(|target| &*target.0), payload, &options.0);
        let interrupted = async {
            loop {
                tokio::time::sleep(SIGNAL_POLL).await;
                Python::attach(|py| py.check_signals())?;
            }
        };
        let runtime = self.runtime()?;
        py.detach(|| {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    done = work => done.map_err(failure),
                    interrupted = interrupted => interrupted,
                }
            })
        })
    }

    /// Runs on the runtime's threads, and then calls `done(succeeded, json)` from one of them.
    fn start(
        &self,
        operation: String,
        target: Option<&Target>,
        payload: String,
        options: &Options,
        done: Py<PyAny>,
    ) -> PyResult<Task> {
        let (executor, target, options) =
            (self.executor.clone(), target.map(|target| target.0.clone()), options.0.clone());
        let task = self.runtime()?.spawn(async move {
            // In a task of its own, so that the caller hears of a panic too.
            let mut work = tokio::task::JoinSet::new();
            work.spawn(async move {
                operations::perform(&executor, &operation, target.as_deref(), &payload, &options).await
            });
            let outcome = work
                .join_next()
                .await
                .and_then(Result::ok)
                .unwrap_or_else(|| Err(StepError::new(ErrorKind::Host, "the run's task failed").into()));
            options::notify(&done, (outcome.is_ok(), outcome.unwrap_or_else(error_json)));
        });
        Ok(Task(task.abort_handle()))
    }
}

impl Engine {
    fn runtime(&self) -> PyResult<&'static Runtime> {
        if self.process != std::process::id() {
            return Err(PyRuntimeError::new_err("a Sandbox does not survive a fork; make one in the child"));
        }
        Ok(self.runtime)
    }
}

/// The `stepbox` command.
#[pyfunction]
fn command(py: Python<'_>, args: Vec<OsString>) -> u8 {
    let code = py.detach(|| stepbox_cli::run(args));
    (0..=u8::MAX).find(|number| ExitCode::from(*number) == code).unwrap_or(1)
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add_class::<Engine>()?;
    module.add_class::<Options>()?;
    module.add_class::<Reply>()?;
    module.add_class::<Target>()?;
    module.add_class::<Task>()?;
    module.add_function(wrap_pyfunction!(command, module)?)?;
    module.add_function(wrap_pyfunction!(operations::model_text, module)?)?;
    module.add_function(wrap_pyfunction!(operations::tool_spec, module)?)?;
    module.add_function(wrap_pyfunction!(operations::tool_arguments, module)?)?;
    module.add("Failure", module.py().get_type::<Failure>())?;
    module.add("VERSION", env!("CARGO_PKG_VERSION"))
}
