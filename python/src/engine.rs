//! Performs operations, on the calling thread or on those of the runtime.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use stepbox::{ErrorKind, StepError};
use stepbox_bindings::Callbacks;
use tokio::runtime::Runtime;

use crate::failure::{error_json, failure};
use crate::options::{Options, callback, listener, notify};
use crate::request::{Handle, OutputTuple, OwnedRequest, RequestTuple, output_tuple};
use crate::wording::Keywords;

/// How often a blocking call looks for Ctrl-C.
const SIGNAL_POLL: Duration = Duration::from_millis(50);

/// Threads do not survive a fork, so each process has a runtime of its own. None is ever dropped.
fn runtime() -> std::io::Result<(u32, &'static Runtime)> {
    static CURRENT: Mutex<Option<(u32, &'static Runtime)>> = Mutex::new(None);
    let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
    let process = std::process::id();
    match *current {
        Some(found) if found.0 == process => Ok(found),
        _ => Ok(*current.insert((process, Box::leak(Box::new(Runtime::new()?))))),
    }
}

/// An operation under way.
#[pyclass(frozen)]
pub(crate) struct Task(tokio::task::AbortHandle);

#[pymethods]
impl Task {
    fn cancel(&self) {
        self.0.abort();
    }

    /// After `cancel`, whether the operation's future has been dropped.
    fn is_finished(&self) -> bool {
        self.0.is_finished()
    }
}

#[pyclass(frozen)]
pub(crate) struct Engine {
    shared: stepbox_bindings::Engine,
    process: u32,
    runtime: &'static Runtime,
}

#[pymethods]
impl Engine {
    #[new]
    fn new(settings: &str) -> PyResult<Self> {
        let (process, runtime) = runtime()?;
        Ok(Self { shared: stepbox_bindings::Engine::new(settings).map_err(failure)?, process, runtime })
    }

    fn options(
        &self,
        settings: &str,
        call_tool: Py<PyAny>,
        approve: Option<Py<PyAny>>,
        on_event: Option<Py<PyAny>>,
        servers: Option<&Handle>,
    ) -> PyResult<Options> {
        let callbacks = Callbacks {
            call_tool: callback(call_tool),
            approve: approve.map(callback),
            on_event: on_event.map(listener),
        };
        let options = self.shared.options(settings, callbacks, servers.map(|servers| &servers.0));
        Ok(Options(Arc::new(options.map_err(failure)?)))
    }

    /// Runs on the calling thread, without the GIL.
    fn call<'py>(&self, py: Python<'py>, request: RequestTuple<'py>, options: &Options) -> PyResult<OutputTuple> {
        let runtime = self.runtime()?;
        let mut request = OwnedRequest::new(request)?;
        let request = request.lend();
        py.detach(|| {
            runtime.block_on(async {
                tokio::select! {
                    biased;
                    done = self.shared.perform(&options.0, &Keywords, request) => {
                        done.map(output_tuple).map_err(failure)
                    }
                    error = interruption() => Err(error),
                }
            })
        })
    }

    /// For the operations that neither wait nor read.
    fn call_now<'py>(&self, py: Python<'py>, request: RequestTuple<'py>) -> PyResult<OutputTuple> {
        let runtime = self.runtime()?;
        let mut request = OwnedRequest::new(request)?;
        let request = request.lend();
        // Without the GIL, since a turn may hold a session's lock while it calls into Python.
        let done = py.detach(|| {
            let _context = runtime.enter();
            self.shared.perform_now(&request)
        });
        done.map(output_tuple).map_err(failure)
    }

    /// Runs on the runtime's threads, and then calls `done(succeeded, output)` from one of them, unless it is
    /// cancelled. The JSON of a failure's output is its error.
    fn start(&self, request: RequestTuple<'_>, options: &Options, done: Py<PyAny>) -> PyResult<Task> {
        let runtime = self.runtime()?;
        let mut request = OwnedRequest::new(request)?;
        let shared = self.shared.clone();
        let options = options.0.clone();
        let arrival = request.arrive();
        let work = runtime.spawn(async move {
            if let Some(arrival) = &arrival {
                arrival.wait().await;
            }
            shared.perform(&options, &Keywords, request.lend()).await
        });
        let task = Task(work.abort_handle());
        // In a task of its own, so that the caller hears of a panic too.
        runtime.spawn(async move {
            let outcome = match work.await {
                Ok(outcome) => outcome,
                Err(error) if error.is_cancelled() => return,
                Err(_) => Err(StepError::new(ErrorKind::Host, "the run's task failed").into()),
            };
            let succeeded = outcome.is_ok();
            let output: OutputTuple = match outcome {
                Ok(output) => output_tuple(output),
                Err(error) => (error_json(error), None, Vec::new(), None),
            };
            notify(&done, (succeeded, output));
        });
        Ok(task)
    }
}

impl Engine {
    fn runtime(&self) -> PyResult<&'static Runtime> {
        if self.process != std::process::id() {
            let message = "a Sandbox or an Executor does not survive a fork; make one in the child";
            return Err(PyRuntimeError::new_err(message));
        }
        Ok(self.runtime)
    }
}

/// Ends with the exception that a signal's handler raises.
async fn interruption() -> PyErr {
    loop {
        tokio::time::sleep(SIGNAL_POLL).await;
        if let Err(error) = Python::attach(|py| py.check_signals()) {
            return error;
        }
    }
}
