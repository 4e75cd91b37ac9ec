//! What a model reads and writes.

use pyo3::prelude::*;

use crate::failure::failure;

/// A record as text for a model.
#[pyfunction]
pub(crate) fn model_text(record: &str) -> PyResult<String> {
    stepbox_bindings::model_text(record).map_err(failure)
}

/// `{name, description, input_schema}` in the form that providers accept.
#[pyfunction]
pub(crate) fn tool_spec(name: &str, description: &str, schema: &str) -> PyResult<String> {
    stepbox_bindings::tool_spec(name, description, schema).map_err(failure)
}

/// The arguments that a model gave for that tool, as a JSON object.
#[pyfunction]
pub(crate) fn tool_arguments(name: &str, schema: &str, given: &str) -> PyResult<String> {
    stepbox_bindings::tool_arguments(name, schema, given).map_err(failure)
}
