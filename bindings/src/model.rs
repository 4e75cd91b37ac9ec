//! What a model reads and writes.

use anyhow::Result;
use serde::Deserialize;
use stepbox::{CodeTool, Record, ToolSpec};

use crate::request::Output;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SessionPayload {
    name: String,
}

/// A record, given as JSON, as text for a model.
pub fn model_text(record: &str) -> Result<String> {
    Ok(serde_json::from_str::<Record>(record)?.to_model_text())
}

fn spec_of(name: &str, description: &str, schema: &str) -> Result<ToolSpec> {
    Ok(ToolSpec::new(name, description, &serde_json::from_str(schema)?))
}

/// `{name, description, input_schema}` in the form that providers accept.
pub fn tool_spec(name: &str, description: &str, schema: &str) -> Result<String> {
    Ok(serde_json::to_string(&spec_of(name, description, schema)?)?)
}

/// The arguments that a model gave for that tool, as a JSON object.
pub fn tool_arguments(name: &str, schema: &str, given: &str) -> Result<String> {
    Ok(spec_of(name, "", schema)?.arguments(given)?)
}

pub(crate) fn end_session(tool: &CodeTool, payload: &str) -> Result<Output> {
    let SessionPayload { name } = serde_json::from_str(payload)?;
    tool.end_session(&name)?;
    Ok(Output::nothing())
}

pub(crate) fn end_sessions(tool: &CodeTool) -> Output {
    tool.end_sessions();
    Output::nothing()
}
