//! Answers in the format of OpenAI's chat completions.

use serde::Deserialize;
use serde_json::{Value, json};

use super::streamed_calls::{Piece, StreamedCalls};
use crate::agent::conversation::{Assembler, Reply, Tokens};
use crate::agent::message::{Content, Part, or_default};
use crate::json::items;
use crate::overrides::even_null;

/// A whole answer, or one chunk of a stream.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Chunk {
    #[serde(deserialize_with = "or_default")]
    choices: Vec<Choice>,
    #[serde(deserialize_with = "or_default")]
    usage: Usage,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Choice {
    message: Option<Delta>,
    delta: Option<Delta>,
    #[serde(deserialize_with = "even_null")]
    finish_reason: Option<Option<String>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Delta {
    content: Content,
    reasoning_content: Option<String>,
    reasoning: Option<String>,
    #[serde(deserialize_with = "or_default")]
    reasoning_details: Vec<Part>,
    refusal: Option<String>,
    #[serde(deserialize_with = "or_default")]
    tool_calls: Vec<Piece>,
}

#[derive(Default, Deserialize)]
struct Usage {
    prompt_tokens: Option<u64>,
    completion_tokens: Option<u64>,
}

#[derive(Default)]
pub(in crate::agent) struct Completion {
    reply: Reply,
    text: Option<String>,
    calls: StreamedCalls,
    drops_details: bool,
}

fn append(text: &mut Option<String>, more: Option<&str>) {
    if let Some(more) = more {
        text.get_or_insert_default().push_str(more);
    }
}

/// OpenRouter streams a detail in pieces, with its signature in the last, and wants it back whole.
fn add_detail(details: &mut Vec<Part>, mut piece: Part) {
    let continues = |last: &&mut Part| {
        let is_text = ["reasoning.text", "reasoning.summary"].contains(&piece.kind.as_str());
        let is_signed = last.field("signature").is_some_and(|signature| !signature.is_empty());
        is_text && !is_signed && last.kind == piece.kind && last.other.get("index") == piece.other.get("index")
    };
    let Some(last) = details.last_mut().filter(continues) else { return details.push(piece) };
    append(&mut last.text, piece.text.as_deref());
    if let Some(Value::String(summary)) = piece.other.shift_remove("summary") {
        last.append("summary", &summary);
    }
    last.other.extend(piece.other.into_iter().filter(|(_, value)| !value.is_null()));
}

/// Mistral streams its thinking as parts that each hold a list of texts.
fn add_thinking(whole: &mut Vec<Part>, mut piece: Part) {
    let texts = piece.other.shift_remove("thinking").unwrap_or_default();
    if whole.is_empty() {
        let other = [("thinking".to_owned(), json!([{"type": "text", "text": ""}]))].into_iter().collect();
        whole.push(Part { kind: piece.kind, text: None, other });
    }
    let thinking = &mut whole[0].other;
    if let Some(Value::String(text)) = thinking.get_mut("thinking").and_then(|texts| texts.pointer_mut("/0/text")) {
        text.extend(texts.as_str().into_iter().chain(items(&texts).filter_map(|part| part["text"].as_str())));
    }
    thinking.extend(piece.other.into_iter().filter(|(_, value)| !value.is_null()));
}

impl Completion {
    /// As the first release read an answer.
    pub(in crate::agent) fn without_details() -> Self {
        Self { drops_details: true, ..Self::default() }
    }

    /// Counts the tokens, and gives the only choice that was asked for.
    fn open(&mut self, chunk: Value) -> serde_json::Result<Choice> {
        let Chunk { choices, usage } = serde_json::from_value(chunk)?;
        if let (Some(input_tokens), Some(output_tokens)) = (usage.prompt_tokens, usage.completion_tokens) {
            self.reply.usage = Tokens { input_tokens, output_tokens };
        }
        Ok(choices.into_iter().next().unwrap_or_default())
    }

    /// Gives the text that `delta` adds. Its `reasoning_details` are the caller's to add.
    fn add(&mut self, delta: Delta) -> serde_json::Result<String> {
        let (message, said) = (&mut self.reply.message, delta.content.text());
        append(&mut message.reasoning_content, delta.reasoning_content.as_deref());
        append(&mut message.reasoning, delta.reasoning.as_deref());
        append(&mut message.refusal, delta.refusal.as_deref());
        if matches!(delta.content, Content::Text(_)) || !said.is_empty() {
            append(&mut self.text, Some(&said));
        }
        if let Content::Parts(parts) = delta.content {
            for part in parts {
                match part.kind.as_str() {
                    "thinking" => add_thinking(&mut message.continuation, part),
                    _ => append(&mut message.refusal, part.field("refusal")),
                }
            }
        }
        for piece in delta.tool_calls {
            self.calls.take(piece)?;
        }
        Ok(said)
    }
}

impl Assembler for Completion {
    fn take(&mut self, event: Value) -> serde_json::Result<String> {
        let Choice { delta, finish_reason, .. } = self.open(event)?;
        // Once the answer has gone wrong, a later reason does not mend it.
        if let Some(reason) = finish_reason.flatten().filter(|reason| !reason.is_empty() && !self.reply.has_failed()) {
            self.reply.stop = reason;
        }
        let mut delta = delta.unwrap_or_default();
        for piece in std::mem::take(&mut delta.reasoning_details) {
            add_detail(&mut self.reply.message.reasoning_details, piece);
        }
        self.add(delta)
    }

    fn take_whole(&mut self, body: Value) -> serde_json::Result<()> {
        let Choice { message: Some(mut message), finish_reason, .. } = self.open(body)? else { return Ok(()) };
        // A stub need not have the field.
        self.reply.stop = finish_reason.map_or_else(|| "stop".to_owned(), Option::unwrap_or_default);
        for (index, call) in (0..).zip(&mut message.tool_calls) {
            call.index = Some(index);
        }
        self.reply.message.reasoning_details = std::mem::take(&mut message.reasoning_details);
        self.add(message).map(drop)
    }

    fn finish(&mut self) -> Reply {
        let Self { mut reply, text, calls, drops_details } = std::mem::take(self);
        let message = &mut reply.message;
        message.tool_calls = calls.finish();
        message.content = match text {
            None if !message.tool_calls.is_empty() => Content::Null,
            text => Content::Text(text.unwrap_or_default()),
        };
        if drops_details {
            message.reasoning_details.clear();
        }
        reply
    }
}
