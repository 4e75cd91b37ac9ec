//! An agent's inputs, once their references are resolved.

use serde::Deserialize;
use serde_json::Value;

use super::message::{Message, Role};
use super::provider::Provider;
use crate::json::items;
use crate::{ErrorKind, StepError};

pub(super) const INPUTS: [&str; 16] = [
    "provider",
    "user_message",
    "system_prompt",
    "previous_messages",
    "enabled_tools",
    "output_schema",
    "output_type",
    "max_iterations",
    "max_completion_tokens",
    "temperature",
    "streaming",
    "memory",
    "memory_id",
    "messages_context_length",
    "user_attachments",
    "user_images",
];
const USUAL_TURNS: u64 = 10;
pub(super) const MAX_TURNS: u64 = 1000;

pub(super) struct Inputs {
    pub(super) provider: Provider,
    /// The system prompt, the earlier messages and the user's.
    pub(super) messages: Vec<Message>,
    /// `None` enables all.
    pub(super) enabled_tools: Option<Vec<String>>,
    pub(super) output_schema: Value,
    pub(super) max_turns: usize,
    pub(super) max_tokens: Option<u64>,
    pub(super) temperature: Option<f64>,
    pub(super) streams: bool,
}

pub(super) fn wrong(message: &str) -> StepError {
    StepError::new(ErrorKind::BadArgs, message)
}

/// A restriction that cannot be read is refused, since to ignore it would enable every tool.
pub(super) fn enabled_tools(value: &Value) -> Result<Option<Vec<String>>, StepError> {
    Option::deserialize(value).map_err(|_| wrong("the agent's `enabled_tools` must be a list of names"))
}

/// `list` is the input `name`.
pub(super) fn earlier_messages(name: &str, list: &Value) -> Result<Vec<Message>, StepError> {
    let read = |(index, message): (usize, &Value)| {
        Message::deserialize(message).map_err(|why| {
            wrong(&format!("each earlier message of an agent needs a `role` and a `content`; {name}[{index}]: {why}"))
        })
    };
    items(list).enumerate().map(read).collect()
}

/// The text of a prompt, if it has any.
pub(super) fn prompt_text(prompt: &Value) -> Option<String> {
    match prompt {
        Value::Null => None,
        Value::String(text) => (!text.is_empty()).then(|| text.clone()),
        other => Some(other.to_string()),
    }
}

fn opening(inputs: &Value) -> Result<Vec<Message>, StepError> {
    let said = |role: Role, name: &str| prompt_text(&inputs[name]).map(|text| Message::new(role, text));
    let (system, memory) = (said(Role::System, "system_prompt"), &inputs["memory"]);
    let mut earlier =
        if memory["kind"] == "off" { Vec::new() } else { earlier_messages("memory.messages", &memory["messages"])? };
    earlier.extend(earlier_messages("previous_messages", &inputs["previous_messages"])?);
    earlier.retain(|message| system.is_none() || message.role != Role::System);
    let messages: Vec<_> = system.into_iter().chain(earlier).chain(said(Role::User, "user_message")).collect();
    if messages.iter().all(|message| message.role == Role::System) {
        return Err(wrong("the agent needs a `user_message`"));
    }
    Ok(messages)
}

impl Inputs {
    /// Leaves out what cannot be used. `review` warns of that.
    pub(super) fn new(inputs: &Value) -> Result<Self, StepError> {
        let count = |name: &str| inputs[name].as_u64().filter(|count| *count > 0);
        Ok(Self {
            provider: Provider::new(&inputs["provider"])?,
            messages: opening(inputs)?,
            enabled_tools: enabled_tools(&inputs["enabled_tools"])?,
            output_schema: inputs["output_schema"].clone(),
            max_turns: count("max_iterations").unwrap_or(USUAL_TURNS).min(MAX_TURNS) as usize,
            max_tokens: count("max_completion_tokens"),
            temperature: inputs["temperature"].as_f64(),
            streams: inputs["streaming"] == true,
        })
    }
}
