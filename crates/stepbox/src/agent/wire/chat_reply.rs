//! Answers in the format of OpenAI's chat completions.

use serde::Deserialize;
use serde::de::Error;
use serde_json::{Map, Value, json};

use super::budget::Budget;
use super::streamed_calls::{Piece, StreamedCalls};
use crate::agent::conversation::{Assembler, Reply, Tokens};
use crate::agent::message::{Content, Part, as_count, or_default};
use crate::json::items;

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
    finish_reason: Option<String>,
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
#[serde(default)]
struct Usage {
    #[serde(deserialize_with = "as_count")]
    prompt_tokens: Option<u64>,
    #[serde(deserialize_with = "as_count")]
    completion_tokens: Option<u64>,
}

#[derive(Default)]
pub(in crate::agent) struct Completion {
    reply: Reply,
    text: Option<String>,
    calls: StreamedCalls,
    budget: Budget,
    drops_details: bool,
    /// Whether the stream has had text or a call in a `delta`, and in a `message`.
    has_delta: bool,
    has_message: bool,
}

impl Delta {
    fn has_output(&self) -> bool {
        !self.tool_calls.is_empty()
            || !self.content.text().is_empty()
            || self.refusal.as_ref().is_some_and(|why| !why.is_empty())
    }
}

fn append(text: &mut Option<String>, more: Option<&str>) {
    if let Some(more) = more {
        text.get_or_insert_default().push_str(more);
    }
}

/// Each piece repeats most fields, and those cost nothing.
fn add_fields(
    whole: &mut Map<String, Value>,
    piece: Map<String, Value>,
    budget: &mut Budget,
) -> serde_json::Result<()> {
    for (key, value) in piece {
        if !value.is_null() && whole.get(&key) != Some(&value) {
            budget.charge(&(&key, &value))?;
            whole.insert(key, value);
        }
    }
    Ok(())
}

/// OpenRouter streams a detail in pieces, with its signature in the last, and wants it back whole.
fn add_detail(details: &mut Vec<Part>, mut piece: Part, budget: &mut Budget) -> serde_json::Result<()> {
    let continues = |last: &&mut Part| {
        let is_text = ["reasoning.text", "reasoning.summary"].contains(&piece.kind.as_str());
        let is_signed = last.field("signature").is_some_and(|signature| !signature.is_empty());
        is_text && !is_signed && last.kind == piece.kind && last.other.get("index") == piece.other.get("index")
    };
    let Some(last) = details.last_mut().filter(continues) else {
        budget.charge(&piece)?;
        details.push(piece);
        return Ok(());
    };
    append(&mut last.text, piece.text.as_deref());
    if let Some(Value::String(summary)) = piece.other.shift_remove("summary") {
        last.append("summary", &summary);
    }
    add_fields(&mut last.other, piece.other, budget)
}

/// Mistral streams its thinking as parts that each hold a list of texts.
fn add_thinking(whole: &mut Vec<Part>, mut piece: Part, budget: &mut Budget) -> serde_json::Result<()> {
    let texts = piece.other.shift_remove("thinking").unwrap_or_default();
    if whole.is_empty() {
        let other = [("thinking".to_owned(), json!([{"type": "text", "text": ""}]))].into_iter().collect();
        whole.push(Part { kind: piece.kind, text: None, other });
    }
    let thinking = &mut whole[0].other;
    if let Some(Value::String(text)) = thinking.get_mut("thinking").and_then(|texts| texts.pointer_mut("/0/text")) {
        text.extend(texts.as_str().into_iter().chain(items(&texts).filter_map(|part| part["text"].as_str())));
    }
    add_fields(thinking, piece.other, budget)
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
        if matches!(delta.content, Content::Object(_)) {
            return Err(Error::custom("its `content` is an object"));
        }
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
                    "thinking" => add_thinking(&mut message.continuation, part, &mut self.budget)?,
                    _ => append(&mut message.refusal, part.field("refusal")),
                }
            }
        }
        for piece in delta.tool_calls {
            self.budget.charge(&piece.extra_content)?;
            self.calls.take(piece)?;
        }
        Ok(said)
    }

    /// Gives the text of `message`, which is the whole answer.
    fn add_whole(&mut self, mut message: Delta) -> serde_json::Result<String> {
        for (index, call) in (0..).zip(&mut message.tool_calls) {
            call.index = Some(index);
        }
        self.reply.message.reasoning_details = std::mem::take(&mut message.reasoning_details);
        self.add(message)
    }
}

impl Assembler for Completion {
    fn take(&mut self, event: Value) -> serde_json::Result<String> {
        let Choice { message, delta, finish_reason } = self.open(event)?;
        // Once the answer has gone wrong, a later reason does not mend it.
        if let Some(reason) = finish_reason.filter(|reason| !reason.is_empty() && !self.reply.has_failed()) {
            self.reply.stop = reason;
        }
        let mut delta = delta.unwrap_or_default();
        self.has_delta |= delta.has_output();
        // Some servers stream a `message` in place of deltas. Beside deltas, it only repeats them.
        if let Some(message) = message.filter(|message| !self.has_delta && message.has_output()) {
            if std::mem::replace(&mut self.has_message, true) {
                return Err(Error::custom("several chunks have a `message`, which may be pieces or repeats"));
            }
            return self.add_whole(message);
        }
        for piece in std::mem::take(&mut delta.reasoning_details) {
            add_detail(&mut self.reply.message.reasoning_details, piece, &mut self.budget)?;
        }
        self.add(delta)
    }

    fn take_whole(&mut self, body: Value) -> serde_json::Result<()> {
        let Choice { message: Some(message), finish_reason, .. } = self.open(body)? else { return Ok(()) };
        // A stub need not have a reason, and some servers write null.
        self.reply.stop = finish_reason.unwrap_or_else(|| "stop".to_owned());
        self.add_whole(message).map(drop)
    }

    fn finish(&mut self) -> serde_json::Result<Reply> {
        let Self { mut reply, text, calls, drops_details, .. } = std::mem::take(self);
        let message = &mut reply.message;
        message.tool_calls = calls.finish();
        message.content = match text {
            None if !message.tool_calls.is_empty() => Content::Null,
            text => Content::Text(text.unwrap_or_default()),
        };
        if drops_details {
            message.reasoning_details.clear();
        }
        Ok(reply)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_ordinary_stream_stays_within_the_budget() {
        let detail = json!({"type": "reasoning.text", "text": "a", "format": "unknown", "index": 0});
        let chunk = json!({"choices": [{"index": 0, "delta": {"content": "b", "reasoning_details": [detail]}}]});
        let mut completion = Completion::default();
        for _ in 0..150_000 {
            completion.take(chunk.clone()).unwrap();
        }
        let message = completion.finish().unwrap().message;
        assert_eq!((message.content.text().len(), message.reasoning_details.len()), (150_000, 1));
    }
}
