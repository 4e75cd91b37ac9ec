//! What a model reads and writes. The message of an error that these throw is a record's `error`, as JSON.

use napi_derive::napi;
use stepbox_bindings::error_json;

use crate::wording::OptionNames;

fn thrown(error: anyhow::Error) -> napi::Error {
    napi::Error::from_reason(error_json(error, &OptionNames))
}

/// A record, given as JSON, as text for a model.
#[napi(catch_unwind)]
pub fn model_text(record: String) -> napi::Result<String> {
    stepbox_bindings::model_text(&record).map_err(thrown)
}

/// `{name, description, input_schema}` in the form that providers accept.
#[napi(catch_unwind)]
pub fn tool_spec(name: String, description: String, schema: String) -> napi::Result<String> {
    stepbox_bindings::tool_spec(&name, &description, &schema).map_err(thrown)
}

/// The arguments that a model gave for that tool, as a JSON object.
#[napi(catch_unwind)]
pub fn tool_arguments(name: String, schema: String, given: String) -> napi::Result<String> {
    stepbox_bindings::tool_arguments(&name, &schema, &given).map_err(thrown)
}
