//! Answers in the format of OpenAI's Responses API.

use serde::Deserialize;
use serde_json::Value;

use super::budget::Budget;
use crate::agent::conversation::{Assembler, ONLY_COMMENTARY, Reply, Stop, Tokens};
use crate::agent::message::{Content, Part, ToolCall, or_default};
use crate::json::items;

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta")]
    Text { delta: String },
    #[serde(rename = "response.output_item.added")]
    Added { item: Option<Part> },
    #[serde(rename = "response.output_item.done")]
    Item { item: Part },
    #[serde(rename = "response.completed")]
    Completed { response: Response },
    #[serde(rename = "response.incomplete", alias = "response.failed")]
    Incomplete { response: Response },
    #[serde(other)]
    Other,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Response {
    status: Option<String>,
    #[serde(deserialize_with = "or_default")]
    incomplete_details: IncompleteDetails,
    output: Option<Vec<Part>>,
    #[serde(deserialize_with = "or_default")]
    usage: Tokens,
}

#[derive(Default, Deserialize)]
struct IncompleteDetails {
    reason: Option<String>,
}

#[derive(Default)]
pub(in crate::agent) struct Answer {
    reply: Reply,
    /// The items that a stream has given whole.
    done: Vec<Part>,
    /// The messages of which it has given only deltas.
    open: Vec<Part>,
    /// The items in the response at the end. Some servers do not repeat them there.
    output: Vec<Part>,
    budget: Budget,
    max_tokens: Option<u64>,
}

fn content_of(message: &Part) -> &Value {
    message.other.get("content").unwrap_or(&Value::Null)
}

fn text_of(message: &Part) -> String {
    let content = content_of(message);
    content.as_str().into_iter().chain(items(content).filter_map(|part| part["text"].as_str())).collect()
}

fn has_text(item: &Part) -> bool {
    item.kind == "message" && !text_of(item).is_empty()
}

impl Answer {
    /// `max_tokens` is the limit that the request had.
    pub(in crate::agent) fn new(max_tokens: Option<u64>) -> Self {
        Self { max_tokens, ..Self::default() }
    }

    fn end(&mut self, response: Response, usual_status: &str) {
        // Once the answer has gone wrong, a later end does not mend it.
        if self.reply.has_failed() {
            return;
        }
        let reason = response.incomplete_details.reason.or(response.status);
        (self.reply.stop, self.reply.usage) = (reason.unwrap_or_else(|| usual_status.to_owned()), response.usage);
        if let Some(output) = response.output.filter(|output| !output.is_empty()) {
            self.output = output;
        }
    }

    fn add_text(&mut self, delta: &str) {
        if self.open.is_empty() {
            self.open.push(Part { kind: "message".to_owned(), ..Part::default() });
        }
        if let Some(message) = self.open.last_mut() {
            message.append("content", delta);
        }
    }

    /// The items at the end, and the streamed text if they lack it.
    fn take_output(&mut self) -> Vec<Part> {
        let mut output = std::mem::take(&mut self.output);
        if output.is_empty() {
            output.append(&mut self.done);
        } else if output.iter().any(has_text) {
            return output;
        }
        output.extend(self.done.iter().chain(&self.open).filter(|item| has_text(item)).cloned());
        output
    }
}

impl Assembler for Answer {
    fn take(&mut self, event: Value) -> serde_json::Result<String> {
        match serde_json::from_value(event)? {
            Event::Text { delta } => {
                self.add_text(&delta);
                return Ok(delta);
            }
            Event::Added { item: Some(item) } if item.kind == "message" => {
                let message = sent_back(&item, String::new());
                self.budget.charge(&message)?;
                self.open.push(message);
            }
            Event::Item { item } => {
                self.budget.charge(&item)?;
                if has_text(&item) {
                    self.open.pop();
                }
                self.done.push(item);
            }
            Event::Completed { response } => self.end(response, "completed"),
            Event::Incomplete { response } => self.end(response, "incomplete"),
            Event::Added { .. } | Event::Other => {}
        }
        Ok(String::new())
    }

    fn take_whole(&mut self, body: Value) -> serde_json::Result<()> {
        let response: Response = serde_json::from_value(body)?;
        // A stub need not have a status.
        let usual_status = if response.output.is_some() { "completed" } else { "" };
        self.end(response, usual_status);
        Ok(())
    }

    fn finish(&mut self) -> serde_json::Result<Reply> {
        let output = self.take_output();
        let Self { mut reply, max_tokens, .. } = std::mem::take(self);
        // llama.cpp calls a response completed even if it was cut off at the limit.
        let is_at_limit = max_tokens.is_some_and(|most| reply.usage.output_tokens >= most);
        let has_half_an_item = output.iter().any(|item| item.field("status") == Some("incomplete"));
        if reply.stop == "completed" && (is_at_limit || has_half_an_item) {
            "max_output_tokens".clone_into(&mut reply.stop);
        }
        let has_calls = output.iter().any(|item| item.kind == "function_call");
        let (mut text, mut has_commented) = (String::new(), false);
        for item in output {
            let message = &mut reply.message;
            match item.kind.as_str() {
                "function_call" => {
                    let arguments = item.other.get("arguments").unwrap_or(&Value::Null);
                    let arguments = arguments.as_str().map_or_else(|| arguments.to_string(), str::to_owned);
                    let name = item.field("name").unwrap_or_default().to_owned();
                    message.tool_calls.push(ToolCall::new(item.field("call_id"), name, arguments));
                }
                "message" => {
                    let said = text_of(&item);
                    for refusal in items(content_of(&item)).filter_map(|part| part["refusal"].as_str()) {
                        message.refusal.get_or_insert_default().push_str(refusal);
                    }
                    // Without calls the text is the answer, of which a comment is no part.
                    if !has_calls && item.field("phase") == Some("commentary") {
                        has_commented = true;
                    } else {
                        text.push_str(&said);
                    }
                    message.continuation.extend((!said.is_empty()).then(|| sent_back(&item, said)));
                }
                // Nothing is stored, so the server could not find reasoning that does not come with its content.
                "reasoning" if item.field("encrypted_content").is_some() => message.continuation.push(item),
                _ => {}
            }
        }
        if has_commented && text.is_empty() && reply.stop() == Stop::Finished {
            ONLY_COMMENTARY.clone_into(&mut reply.stop);
        }
        reply.message.content = Content::Text(text);
        Ok(reply)
    }
}

/// A message of the model as an item of the next request. Its `phase` tells a comment from the final answer.
fn sent_back(message: &Part, said: String) -> Part {
    let mut other = serde_json::Map::new();
    other.insert("role".to_owned(), "assistant".into());
    other.insert("content".to_owned(), said.into());
    other.extend(message.field("phase").map(|phase| ("phase".to_owned(), phase.into())));
    Part { kind: message.kind.clone(), text: None, other }
}
