//! What is said to a model and what it says back, whoever serves it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::ToolSpec;

/// One request. Messages have OpenAI's form, as Windmill's do.
pub(super) struct Prompt<'a> {
    pub(super) model: &'a str,
    pub(super) messages: &'a [Value],
    pub(super) tools: &'a [ToolSpec],
    /// The JSON Schema that the text of the answer must fit.
    pub(super) format: Option<&'a Value>,
    pub(super) temperature: Option<f64>,
    pub(super) max_tokens: Option<u64>,
    pub(super) streams: bool,
}

/// One answer.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Reply {
    /// With `content`, `tool_calls` whose arguments are the model's own text, and any thinking.
    pub(super) message: Value,
    /// Why the model stopped, in the provider's word. Empty if the answer broke off.
    pub(super) stop: String,
    pub(super) usage: Tokens,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub(super) struct Tokens {
    pub(super) input_tokens: u64,
    pub(super) output_tokens: u64,
}

/// Puts an answer together from the events of a stream.
pub(super) trait Assembler: Send {
    /// Takes one event, and gives the text that it adds.
    fn take(&mut self, event: &Value) -> Option<String>;

    /// Takes an answer that was not streamed.
    fn take_whole(&mut self, body: &Value);

    fn finish(&mut self) -> Reply;
}

pub(super) fn append(text: &mut Value, more: &Value) {
    match (&mut *text, more) {
        (Value::String(text), Value::String(more)) => text.push_str(more),
        (Value::Null, Value::String(_)) => *text = more.clone(),
        _ => {}
    }
}

pub(super) fn tool_result(id: &Value, text: String, is_error: bool) -> Value {
    let mut message = json!({"role": "tool", "tool_call_id": id, "content": text});
    if is_error {
        message["is_error"] = true.into();
    }
    message
}
