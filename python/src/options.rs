//! The options of a run, and the Python functions that it calls.

use std::sync::Arc;

use pyo3::call::PyCallArgs;
use pyo3::prelude::*;
use stepbox::RunOptions;
use stepbox_bindings::{Callback, Listener};

use crate::failure::failure;
use crate::request::Handle;

/// The way back from a callback, which may answer later and from any thread.
#[pyclass(frozen)]
pub(crate) struct Reply(stepbox_bindings::Reply);

#[pymethods]
impl Reply {
    /// With `succeeded`, `text` is JSON. Otherwise it is a message.
    fn send(&self, succeeded: bool, text: String) {
        self.0.send(succeeded, text);
    }

    /// Whether nobody waits for it any more.
    fn is_abandoned(&self) -> bool {
        self.0.is_abandoned()
    }
}

/// While Python shuts down, nothing is called.
pub(crate) fn notify(function: &Py<PyAny>, args: impl for<'py> PyCallArgs<'py>) {
    Python::try_attach(|py| function.call1(py, args).map_err(|error| error.write_unraisable(py, None)).ok());
}

pub(crate) fn callback(function: Py<PyAny>) -> Callback {
    Arc::new(move |name: String, json: String, reply: stepbox_bindings::Reply| {
        notify(&function, (name, json, Reply(reply)));
    })
}

pub(crate) fn listener(function: Py<PyAny>) -> Listener {
    Arc::new(move |json: String| notify(&function, (json,)))
}

#[pyclass(frozen)]
pub(crate) struct Options(pub(crate) Arc<RunOptions>);

#[pymethods]
impl Options {
    fn load_code(
        &self,
        py: Python<'_>,
        language: &str,
        source: Vec<u8>,
        entrypoint: Option<String>,
    ) -> PyResult<Handle> {
        py.detach(|| stepbox_bindings::load_code(&self.0, language, source, entrypoint)).map(Handle).map_err(failure)
    }

    fn load_path(&self, py: Python<'_>, path: &str, trusted: bool) -> PyResult<Handle> {
        py.detach(|| stepbox_bindings::load_path(&self.0, path, trusted)).map(Handle).map_err(failure)
    }
}
