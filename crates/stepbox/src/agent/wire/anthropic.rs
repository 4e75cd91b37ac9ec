//! Anthropic's Messages API.

use std::collections::HashMap;

use serde::de::Error;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepbox_policy::json::parse_bounded;

use super::budget::Budget;
use crate::ToolSpec;
use crate::agent::conversation::{Assembler, NO_REASONING, Prompt, Reply};
use crate::agent::message::{Content, Message, Part, Role, ToolCall, as_count, or_default};

pub(in crate::agent) const VERSION: &str = "2023-06-01";
/// The API requires a number.
const USUAL_MAX_TOKENS: u64 = 8192;

#[derive(Serialize)]
pub(in crate::agent) struct Request<'a> {
    model: &'a str,
    max_tokens: u64,
    messages: Vec<Turn<'a>>,
    #[serde(skip_serializing_if = "String::is_empty")]
    system: String,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    thinking: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_config: Option<Value>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
}

#[derive(Serialize)]
struct Turn<'a> {
    role: Role,
    content: Vec<Block<'a>>,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Block<'a> {
    ToolUse {
        id: Option<&'a str>,
        name: &'a str,
        input: Value,
    },
    ToolResult {
        tool_use_id: Option<&'a str>,
        content: &'a Content,
        is_error: bool,
    },
    #[serde(untagged)]
    Other(Part),
}

fn input_of(arguments: &str) -> Value {
    parse_bounded(arguments.as_bytes()).filter(Value::is_object).unwrap_or_else(|| json!({}))
}

fn parts_of(message: &Message) -> Vec<Part> {
    let mut parts = match &message.content {
        _ if !message.blocks.is_empty() => message.blocks.clone(),
        Content::Parts(parts) => parts.clone(),
        content => vec![Part::of_text("text", content.text())],
    };
    // The API refuses an empty text block.
    parts.retain(|part| part.kind != "text" || part.said().is_some_and(|text| !text.trim().is_empty()));
    parts
}

fn blocks_of(message: &Message) -> Vec<Block<'_>> {
    if message.role == Role::Tool {
        let (tool_use_id, is_error) = (message.tool_call_id.as_deref(), message.is_error == Some(true));
        return vec![Block::ToolResult { tool_use_id, content: &message.content, is_error }];
    }
    // Its own blocks have the calls among them.
    let calls = message.tool_calls.iter().filter(|_| message.blocks.is_empty()).map(|call| Block::ToolUse {
        id: call.id.as_deref(),
        name: &call.function.name,
        input: input_of(&call.function.arguments),
    });
    parts_of(message).into_iter().map(Block::Other).chain(calls).collect()
}

impl<'a> Request<'a> {
    pub(in crate::agent) fn new(prompt: &Prompt<'a>) -> Self {
        let (mut system, mut messages) = (Vec::new(), Vec::<Turn<'a>>::new());
        for message in prompt.messages {
            if message.is_instruction() {
                system.extend(parts_of(message).into_iter().filter_map(|part| part.text));
                continue;
            }
            let role = if message.role == Role::Assistant { Role::Assistant } else { Role::User };
            let content = blocks_of(message);
            match messages.last_mut() {
                // The results of all of a turn's calls go in one message.
                Some(last) if last.role == role => last.content.extend(content),
                _ => messages.extend((!content.is_empty()).then_some(Turn { role, content })),
            }
        }
        let effort = prompt.reasoning_effort.filter(|effort| *effort != NO_REASONING);
        let thinking = if effort.is_some() { "adaptive" } else { "disabled" };
        Self {
            model: prompt.model,
            max_tokens: prompt.max_tokens.unwrap_or(USUAL_MAX_TOKENS),
            messages,
            system: system.join("\n\n"),
            tools: prompt.tools.iter().map(ToolSpec::to_anthropic).collect(),
            temperature: prompt.temperature,
            thinking: prompt.reasoning_effort.map(|_| json!({"type": thinking})),
            output_config: effort.map(|effort| json!({"effort": effort})),
            stream: prompt.streams,
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Event {
    MessageStart {
        message: Whole,
    },
    ContentBlockStart {
        index: Option<u64>,
        content_block: Part,
    },
    ContentBlockDelta {
        index: u64,
        delta: Part,
    },
    MessageDelta {
        delta: Whole,
        #[serde(default, deserialize_with = "or_default")]
        usage: Usage,
    },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Whole {
    content: Option<Vec<Part>>,
    stop_reason: Option<String>,
    #[serde(deserialize_with = "or_default")]
    usage: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Usage {
    #[serde(deserialize_with = "as_count")]
    input_tokens: Option<u64>,
    #[serde(deserialize_with = "as_count")]
    cache_creation_input_tokens: Option<u64>,
    #[serde(deserialize_with = "as_count")]
    cache_read_input_tokens: Option<u64>,
    #[serde(deserialize_with = "as_count")]
    output_tokens: Option<u64>,
}

#[derive(Default)]
pub(in crate::agent) struct Answer {
    reply: Reply,
    /// Each with the text of its tool input so far.
    blocks: Vec<(Part, String)>,
    /// The positions in `blocks`, by the index in the stream.
    positions: HashMap<u64, usize>,
    budget: Budget,
}

impl Answer {
    /// Counts are totals so far, and cached input is counted apart.
    fn count(&mut self, usage: &Usage) {
        let inputs = [usage.input_tokens, usage.cache_creation_input_tokens, usage.cache_read_input_tokens];
        let tokens = &mut self.reply.usage;
        tokens.input_tokens = tokens.input_tokens.max(inputs.into_iter().flatten().fold(0, u64::saturating_add));
        tokens.output_tokens = usage.output_tokens.unwrap_or(tokens.output_tokens);
    }

    fn block_at(&mut self, index: u64) -> Option<&mut (Part, String)> {
        self.blocks.get_mut(*self.positions.get(&index)?)
    }

    /// Some gateways start a block twice, which must not call its tool twice.
    fn start(&mut self, index: Option<u64>, block: Part) -> String {
        let index = index.unwrap_or(self.blocks.len() as u64);
        if self
            .block_at(index)
            .is_some_and(|(open, _)| open.kind == block.kind && open.field("id") == block.field("id"))
        {
            return String::new();
        }
        let said = block.said().unwrap_or_default().to_owned();
        self.positions.insert(index, self.blocks.len());
        self.blocks.push((block, String::new()));
        said
    }

    fn extend(&mut self, index: u64, delta: Part) -> serde_json::Result<String> {
        let unstarted = || serde_json::Error::custom(format!("it adds to the block {index}, which it never started"));
        let (block, input) = self.block_at(index).ok_or_else(unstarted)?;
        input.push_str(delta.field("partial_json").unwrap_or_default());
        if let Some(thinking) = delta.field("thinking") {
            block.append("thinking", thinking);
        }
        if let Some(signature) = delta.field("signature") {
            block.other.insert("signature".to_owned(), signature.into());
        }
        if let Some(text) = &delta.text {
            block.text.get_or_insert_default().push_str(text);
        }
        Ok(delta.text.unwrap_or_default())
    }
}

impl Assembler for Answer {
    fn take(&mut self, event: Value) -> serde_json::Result<String> {
        match serde_json::from_value(event)? {
            Event::MessageStart { message } => self.count(&message.usage),
            Event::ContentBlockStart { index, content_block } => {
                self.budget.charge(&content_block)?;
                return Ok(self.start(index, content_block));
            }
            Event::ContentBlockDelta { index, delta } => return self.extend(index, delta),
            Event::MessageDelta { delta, usage } => {
                self.count(&usage);
                if let Some(reason) = delta.stop_reason.filter(|_| !self.reply.has_failed()) {
                    self.reply.stop = reason;
                }
            }
            Event::Other => {}
        }
        Ok(String::new())
    }

    fn take_whole(&mut self, body: Value) -> serde_json::Result<()> {
        let Whole { content, stop_reason, usage } = serde_json::from_value(body)?;
        self.count(&usage);
        // A stub need not have a reason, and some servers write null.
        let usual = if content.is_some() { "end_turn" } else { "" };
        self.reply.stop = stop_reason.unwrap_or_else(|| usual.to_owned());
        self.blocks.extend(content.into_iter().flatten().map(|block| (block, String::new())));
        Ok(())
    }

    fn finish(&mut self) -> serde_json::Result<Reply> {
        let Self { mut reply, blocks, mut budget, .. } = std::mem::take(self);
        let message = &mut reply.message;
        for (mut block, mut arguments) in blocks {
            if block.kind == "tool_use" {
                if arguments.is_empty() {
                    arguments = block.other.get("input").unwrap_or(&Value::Null).to_string();
                }
                budget.charge_text(&arguments)?;
                block.other.insert("input".to_owned(), input_of(&arguments));
                let name = block.field("name").unwrap_or_default().to_owned();
                message.tool_calls.push(ToolCall::new(block.field("id"), name, arguments));
            }
            message.blocks.push(block);
        }
        message.content = Content::Text(message.blocks.iter().filter_map(Part::said).collect());
        if message.blocks.iter().all(|block| block.kind == "text" || block.kind == "tool_use") {
            message.blocks.clear();
        }
        Ok(reply)
    }
}
