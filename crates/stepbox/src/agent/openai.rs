//! OpenAI's chat completions, which many other servers speak too.

use serde_json::value::RawValue;
use serde_json::{Value, json};

use super::conversation::{Assembler, Prompt, Reply, Tokens, append};
use crate::ToolSpec;
use crate::json::items;

/// Where servers put a model's thinking.
const TEXTS: [&str; 4] = ["content", "reasoning_content", "reasoning", "refusal"];

/// `tokens_key` differs between OpenAI and the servers that follow it.
pub(super) fn request(prompt: &Prompt<'_>, tokens_key: &str) -> Value {
    let mut messages = prompt.messages.to_vec();
    for message in messages.iter_mut().filter_map(Value::as_object_mut) {
        message.retain(|key, _| !["is_error", "blocks", "agent_action"].contains(&&**key));
        // Some servers parse the arguments of earlier calls, and refuse the request if they cannot.
        for call in message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten() {
            if let Some(text) = call.pointer_mut("/function/arguments").filter(|text| !is_object(text)) {
                *text = "{}".into();
            }
        }
    }
    let mut body = json!({"model": prompt.model, "messages": messages});
    let format = |schema| json!({"type": "json_schema", "json_schema": {"name": "answer", "schema": schema}});
    let optional = [
        ("tools", (!prompt.tools.is_empty()).then(|| prompt.tools.iter().map(ToolSpec::to_openai).collect())),
        ("response_format", prompt.format.map(format)),
        ("temperature", prompt.temperature.map(Value::from)),
        (tokens_key, prompt.max_tokens.map(Value::from)),
        ("stream", prompt.streams.then_some(true.into())),
        ("stream_options", prompt.streams.then(|| json!({"include_usage": true}))),
    ];
    optional.into_iter().filter_map(|(key, value)| Some((key, value?))).for_each(|(key, value)| body[key] = value);
    body
}

fn is_object(text: &Value) -> bool {
    text.as_str()
        .is_some_and(|text| serde_json::from_str::<&RawValue>(text).is_ok_and(|json| json.get().starts_with('{')))
}

#[derive(Default)]
pub(super) struct Completion {
    reply: Reply,
    /// With the index by which the stream knows each.
    calls: Vec<(Value, Value)>,
}

impl Completion {
    fn take_call(&mut self, piece: &Value) {
        let id = piece["id"].as_str().filter(|id| !id.is_empty());
        let continues = |(index, call): &(Value, Value)| {
            *index == piece["index"] && id.is_none_or(|id| call["id"] == id || call["id"].is_null())
        };
        let position = self.calls.iter().rposition(continues).unwrap_or_else(|| {
            self.calls.push((
                piece["index"].clone(),
                json!({"id": null, "type": "function", "function": {"name": "", "arguments": ""}}),
            ));
            self.calls.len() - 1
        });
        let (call, function) = (&mut self.calls[position].1, &piece["function"]);
        id.into_iter().for_each(|id| call["id"] = id.into());
        if call["function"]["name"] != function["name"] {
            append(&mut call["function"]["name"], &function["name"]);
        }
        let arguments = if function["arguments"].is_object() {
            &function["arguments"].to_string().into()
        } else {
            &function["arguments"]
        };
        append(&mut call["function"]["arguments"], arguments);
        // Gemini signs its calls here, and wants that back.
        piece.get("extra_content").into_iter().for_each(|extra| call["extra_content"] = extra.clone());
    }

    fn take_rest(&mut self, event: &Value, part: &Value) {
        for key in TEXTS.into_iter().filter(|key| part[key].is_string()) {
            append(&mut self.reply.message[key], &part[key]);
        }
        event["choices"][0]["finish_reason"]
            .as_str()
            .into_iter()
            .for_each(|stop| stop.clone_into(&mut self.reply.stop));
        if let (Some(input_tokens), Some(output_tokens)) =
            (event["usage"]["prompt_tokens"].as_u64(), event["usage"]["completion_tokens"].as_u64())
        {
            self.reply.usage = Tokens { input_tokens, output_tokens };
        }
    }
}

impl Assembler for Completion {
    fn take(&mut self, event: &Value) -> Option<String> {
        let delta = &event["choices"][0]["delta"];
        items(&delta["tool_calls"]).for_each(|piece| self.take_call(piece));
        self.take_rest(event, delta);
        delta["content"].as_str().map(str::to_owned)
    }

    fn take_whole(&mut self, body: &Value) {
        let message = &body["choices"][0]["message"];
        for (index, mut call) in items(&message["tool_calls"]).filter(|call| call.is_object()).cloned().enumerate() {
            call["index"] = index.into();
            self.take_call(&call);
        }
        self.reply.stop = if message.is_object() { "stop" } else { "" }.to_owned();
        self.take_rest(body, message);
    }

    fn finish(&mut self) -> Reply {
        let Self { mut reply, calls } = std::mem::take(self);
        let mut message =
            json!({"role": "assistant", "content": if calls.is_empty() { json!("") } else { json!(null) }});
        reply.message.as_object().into_iter().flatten().for_each(|(key, text)| message[key] = text.clone());
        if !calls.is_empty() {
            message["tool_calls"] = calls.into_iter().map(|(_, call)| call).collect();
        }
        reply.message = message;
        reply
    }
}
