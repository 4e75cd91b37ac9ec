//! The one exception that native code raises. Python turns it into the class for its kind.

use pyo3::exceptions::PyException;
use pyo3::prelude::*;

use crate::wording::Keywords;

pyo3::create_exception!(_native, Failure, PyException, "Its one argument is a record's `error`, as JSON.");

pub(crate) fn error_json(error: anyhow::Error) -> String {
    stepbox_bindings::error_json(error, &Keywords)
}

pub(crate) fn failure(error: anyhow::Error) -> PyErr {
    Failure::new_err(error_json(error))
}
