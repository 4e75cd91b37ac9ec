//! Requests in the format of OpenAI's chat completions, which many other servers take too.

use serde::Serialize;
use serde_json::{Value, json};

use crate::ToolSpec;
use crate::agent::conversation::{NO_REASONING, Prompt};
use crate::agent::kind::Kind;
use crate::agent::message::{Content, Message, Part};

#[derive(Serialize)]
pub(in crate::agent) struct Request<'a> {
    model: &'a str,
    messages: Vec<Message>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    response_format: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning_effort: Option<&'a str>,
    /// DeepSeek's way to turn reasoning off.
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_completion_tokens: Option<u64>,
    /// The older name, which is the only one that some servers know.
    #[serde(skip_serializing_if = "Option::is_none")]
    max_tokens: Option<u64>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    stream_options: Option<Value>,
}

impl<'a> Request<'a> {
    pub(in crate::agent) fn new(prompt: &Prompt<'a>, kind: Kind) -> Self {
        let mut messages: Vec<_> = prompt.messages.iter().map(as_sent).collect();
        for message in messages.iter_mut().take(prompt.supplied) {
            remove_what_is_foreign(message, kind);
        }
        let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
        let disables_thinking = kind == Kind::DeepSeek && prompt.reasoning_effort == Some(NO_REASONING);
        let is_openais = kind == Kind::OpenAi || kind.is_azure();
        Self {
            model: prompt.model,
            messages,
            tools: prompt.tools.iter().map(ToolSpec::to_openai).collect(),
            response_format: prompt.format.map(format),
            temperature: prompt.temperature,
            reasoning_effort: prompt.reasoning_effort.filter(|_| !disables_thinking),
            thinking: disables_thinking.then(|| json!({"type": "disabled"})),
            max_completion_tokens: prompt.max_tokens.filter(|_| is_openais),
            max_tokens: prompt.max_tokens.filter(|_| !is_openais),
            stream: prompt.streams,
            // Mistral's API has no such field.
            stream_options: (prompt.streams && kind != Kind::Mistral).then(|| json!({"include_usage": true})),
        }
    }
}

/// Without the fields that only stepbox and Windmill know.
fn as_sent(message: &Message) -> Message {
    let mut sent = Message { is_error: None, blocks: Vec::new(), ..message.clone() };
    sent.other.shift_remove("agent_action");
    let mut parts = std::mem::take(&mut sent.continuation);
    parts.retain(|part| part.kind == "thinking");
    if !parts.is_empty() {
        let text = sent.content.text();
        parts.extend((!text.is_empty()).then(|| Part::of_text("text", text)));
        sent.content = Content::Parts(parts);
    }
    for call in &mut sent.tool_calls {
        call.function.arguments = call.function.arguments_to_send().to_owned();
    }
    sent
}

/// Strict servers refuse a message that has another provider's fields. Nothing is known of a custom server.
fn remove_what_is_foreign(message: &mut Message, kind: Kind) {
    let is_one_of = |kinds: &[Kind]| kind == Kind::Custom || kinds.contains(&kind);
    if !is_one_of(&[Kind::DeepSeek, Kind::Together]) {
        message.reasoning_content = None;
    }
    if !is_one_of(&[Kind::Groq, Kind::OpenRouter, Kind::Together]) {
        message.reasoning = None;
    }
    if !is_one_of(&[Kind::OpenRouter]) {
        message.reasoning_details.clear();
    }
    if !is_one_of(&[Kind::OpenAi, Kind::AzureOpenAi]) {
        message.refusal = None;
    }
    if !is_one_of(&[Kind::Google]) {
        for call in &mut message.tool_calls {
            call.extra_content = None;
        }
    }
}
