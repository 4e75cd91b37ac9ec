//! Anthropic's messages.

use serde_json::{Value, json};

use super::conversation::{Assembler, Prompt, Reply, append};
use crate::ToolSpec;
use crate::json::items;

pub(super) const VERSION: &str = "2023-06-01";
/// The API requires a number.
const USUAL_MAX_TOKENS: u64 = 8192;

fn input_of(arguments: &Value) -> Value {
    stepbox_policy::json::parse_bounded(arguments.as_str().unwrap_or_default().as_bytes())
        .filter(Value::is_object)
        .unwrap_or_else(|| json!({}))
}

/// The API refuses an empty text block.
fn blocks_of(message: &Value) -> Vec<Value> {
    let tool_use = |call: &Value| json!({"type": "tool_use", "id": call["id"], "name": call["function"]["name"], "input": input_of(&call["function"]["arguments"])});
    let mut blocks: Vec<_> = match (&message["blocks"], &message["content"]) {
        (_, text) if message["role"] == "tool" => {
            vec![
                json!({"type": "tool_result", "tool_use_id": message["tool_call_id"], "content": text, "is_error": message["is_error"] == true}),
            ]
        }
        // Thinking is signed, and must go back as it came.
        (Value::Array(blocks), _) => blocks.clone(),
        (_, Value::String(text)) => [json!({"type": "text", "text": text})]
            .into_iter()
            .chain(items(&message["tool_calls"]).map(tool_use))
            .collect(),
        (_, parts) => items(parts).cloned().chain(items(&message["tool_calls"]).map(tool_use)).collect(),
    };
    blocks
        .retain(|block| block["type"] != "text" || block["text"].as_str().is_some_and(|text| !text.trim().is_empty()));
    blocks
}

pub(super) fn request(prompt: &Prompt<'_>) -> Value {
    let (mut system, mut turns) = (Vec::new(), Vec::<(&str, Vec<Value>)>::new());
    for message in prompt.messages {
        let (role, blocks) = (if message["role"] == "assistant" { "assistant" } else { "user" }, blocks_of(message));
        match turns.last_mut() {
            _ if message["role"] == "system" || message["role"] == "developer" => system.extend(blocks),
            // The results of all of a turn's calls go in one message.
            Some((last, earlier)) if *last == role => earlier.extend(blocks),
            _ => turns.extend((!blocks.is_empty()).then_some((role, blocks))),
        }
    }
    let messages: Vec<_> = turns.into_iter().map(|(role, content)| json!({"role": role, "content": content})).collect();
    let system: Vec<_> = system.iter().filter_map(|block| block["text"].as_str()).collect();
    let mut body = json!({"model": prompt.model, "max_tokens": prompt.max_tokens.unwrap_or(USUAL_MAX_TOKENS), "messages": messages});
    let optional = [
        ("system", (!system.is_empty()).then(|| system.join("\n\n").into())),
        ("tools", (!prompt.tools.is_empty()).then(|| prompt.tools.iter().map(ToolSpec::to_anthropic).collect())),
        ("temperature", prompt.temperature.map(Value::from)),
        ("stream", prompt.streams.then_some(true.into())),
    ];
    optional.into_iter().filter_map(|(key, value)| Some((key, value?))).for_each(|(key, value)| body[key] = value);
    body
}

#[derive(Default)]
pub(super) struct Message {
    reply: Reply,
    /// Each with the text of its tool input so far.
    blocks: Vec<(Value, Value)>,
}

impl Message {
    /// Counts are totals so far, and cached input is counted apart.
    fn count(&mut self, usage: &Value) {
        let inputs = ["input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens"]
            .map(|key| usage[key].as_u64().unwrap_or(0));
        let tokens = &mut self.reply.usage;
        tokens.input_tokens = tokens.input_tokens.max(inputs.into_iter().fold(0, u64::saturating_add));
        tokens.output_tokens = usage["output_tokens"].as_u64().unwrap_or(tokens.output_tokens);
    }

    fn open(&mut self, block: &Value) {
        self.blocks.extend(block.is_object().then(|| (block.clone(), Value::Null)));
    }
}

impl Assembler for Message {
    fn take(&mut self, event: &Value) -> Option<String> {
        let delta = &event["delta"];
        match event["type"].as_str()? {
            "message_start" => self.count(&event["message"]["usage"]),
            "content_block_start" => self.open(&event["content_block"]),
            "content_block_delta" => {
                let (block, input) = self.blocks.get_mut(usize::try_from(event["index"].as_u64()?).ok()?)?;
                append(input, &delta["partial_json"]);
                for key in ["text", "thinking", "signature"].into_iter().filter(|key| delta[key].is_string()) {
                    append(&mut block[key], &delta[key]);
                }
                return delta["text"].as_str().map(str::to_owned);
            }
            "message_delta" => {
                self.count(&event["usage"]);
                delta["stop_reason"].as_str()?.clone_into(&mut self.reply.stop);
            }
            _ => {}
        }
        None
    }

    fn take_whole(&mut self, body: &Value) {
        items(&body["content"]).for_each(|block| self.open(block));
        self.count(&body["usage"]);
        body["stop_reason"]
            .as_str()
            .unwrap_or(if body["content"].is_array() { "end_turn" } else { "" })
            .clone_into(&mut self.reply.stop);
    }

    fn finish(&mut self) -> Reply {
        let (Self { mut reply, mut blocks }, mut calls) = (std::mem::take(self), Vec::new());
        for (block, streamed) in blocks.iter_mut().filter(|(block, _)| block["type"] == "tool_use") {
            let arguments =
                if streamed.is_null() || streamed == "" { block["input"].to_string().into() } else { streamed.take() };
            block["input"] = input_of(&arguments);
            calls.push(json!({"id": block["id"], "type": "function", "function": {"name": block["name"], "arguments": arguments}}));
        }
        let blocks: Vec<_> = blocks.into_iter().map(|(block, _)| block).collect();
        reply.message = json!({"role": "assistant", "content": blocks.iter().filter_map(|block| block["text"].as_str()).collect::<String>()});
        if !calls.is_empty() {
            reply.message["tool_calls"] = calls.into();
        }
        if blocks.iter().any(|block| block["type"] != "text" && block["type"] != "tool_use") {
            reply.message["blocks"] = blocks.into();
        }
        reply
    }
}
