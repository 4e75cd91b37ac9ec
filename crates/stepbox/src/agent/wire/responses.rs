//! OpenAI's Responses API. Each request has the whole conversation, and the server is asked to store none of it.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::agent::conversation::{Assembler, NO_REASONING, Prompt, Reply, Tokens};
use crate::agent::message::{Content, Message, Part, Role, ToolCall, or_default};
use crate::json::items;

#[derive(Serialize)]
pub(in crate::agent) struct Request<'a> {
    model: &'a str,
    #[serde(skip_serializing_if = "String::is_empty")]
    instructions: String,
    input: Vec<Item<'a>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tools: Vec<Tool<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    text: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reasoning: Option<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    include: Option<[&'static str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
    store: bool,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    stream: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename = "function")]
struct Tool<'a> {
    name: &'a str,
    description: &'a str,
    parameters: &'a Value,
    /// Strict mode would make every parameter required.
    strict: bool,
}

#[derive(Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
enum Item<'a> {
    Message {
        role: Role,
        content: Content,
    },
    FunctionCall {
        call_id: Option<&'a str>,
        name: &'a str,
        arguments: &'a str,
    },
    FunctionCallOutput {
        call_id: Option<&'a str>,
        output: String,
    },
    #[serde(untagged)]
    Own(&'a Part),
}

/// A part of a chat message, under this API's names.
fn input_part(part: &Part) -> Part {
    let inner = |key: &str| part.other.get(key).and_then(Value::as_object).cloned().unwrap_or_default();
    match part.kind.as_str() {
        "text" => Part::of_text("input_text", part.text.clone().unwrap_or_default()),
        "image_url" => {
            let mut other = inner("image_url");
            let url = other.shift_remove("url").unwrap_or_default();
            other.insert("image_url".to_owned(), url);
            other.entry("detail").or_insert("auto".into());
            Part { kind: "input_image".to_owned(), text: None, other }
        }
        "file" => Part { kind: "input_file".to_owned(), text: None, other: inner("file") },
        _ => part.clone(),
    }
}

fn items_of(message: &Message) -> Vec<Item<'_>> {
    let (role, text) = (message.role, message.content.text());
    let mut items = match (role, &message.content) {
        (Role::Tool, _) => vec![Item::FunctionCallOutput { call_id: message.tool_call_id.as_deref(), output: text }],
        (Role::User, Content::Parts(parts)) => {
            vec![Item::Message { role, content: Content::Parts(parts.iter().map(input_part).collect()) }]
        }
        _ if !message.continuation.is_empty() => message.continuation.iter().map(Item::Own).collect(),
        _ if text.is_empty() => Vec::new(),
        _ => vec![Item::Message { role, content: Content::Text(text) }],
    };
    items.extend(message.tool_calls.iter().map(|call| Item::FunctionCall {
        call_id: call.id.as_deref(),
        name: &call.function.name,
        arguments: call.function.arguments_to_send(),
    }));
    items
}

impl<'a> Request<'a> {
    pub(in crate::agent) fn new(prompt: &Prompt<'a>) -> Self {
        let (instructions, said): (Vec<_>, Vec<_>) = prompt.messages.iter().partition(|it| it.is_instruction());
        let instructions: Vec<_> = instructions.iter().map(|message| message.content.text()).collect();
        let tools = prompt.tools.iter().map(|spec| Tool {
            name: &spec.name,
            description: &spec.description,
            parameters: &spec.input_schema,
            strict: false,
        });
        let format = |schema| json!({"type": "json_schema", "name": "answer", "schema": schema, "strict": false});
        let reasons = prompt.reasoning_effort.is_some_and(|effort| effort != NO_REASONING);
        Self {
            model: prompt.model,
            instructions: instructions.join("\n\n"),
            input: said.into_iter().flat_map(items_of).collect(),
            tools: tools.collect(),
            text: prompt.format.map(|schema| json!({"format": format(schema)})),
            temperature: prompt.temperature,
            reasoning: prompt.reasoning_effort.map(|effort| json!({"effort": effort})),
            // Only a model that reasons is sure to take this.
            include: reasons.then_some(["reasoning.encrypted_content"]),
            max_output_tokens: prompt.max_tokens,
            store: false,
            stream: prompt.streams,
        }
    }
}

#[derive(Deserialize)]
#[serde(tag = "type")]
enum Event {
    #[serde(rename = "response.output_text.delta")]
    Text { delta: String },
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
    output: Vec<Part>,
    max_tokens: Option<u64>,
}

impl Answer {
    /// `max_tokens` is the limit that the request had.
    pub(in crate::agent) fn new(max_tokens: Option<u64>) -> Self {
        Self { max_tokens, ..Self::default() }
    }

    fn end(&mut self, response: Response, usual_status: &str) {
        let reason = response.incomplete_details.reason.or(response.status);
        (self.reply.stop, self.reply.usage) = (reason.unwrap_or_else(|| usual_status.to_owned()), response.usage);
        // Some servers do not repeat the items at the end of a stream.
        if let Some(output) = response.output.filter(|output| !output.is_empty()) {
            self.output = output;
        }
    }
}

impl Assembler for Answer {
    fn take(&mut self, event: Value) -> serde_json::Result<String> {
        match serde_json::from_value(event)? {
            Event::Text { delta } => return Ok(delta),
            Event::Item { item } => self.output.push(item),
            Event::Completed { response } => self.end(response, "completed"),
            Event::Incomplete { response } => self.end(response, "incomplete"),
            Event::Other => {}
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

    fn finish(&mut self) -> Reply {
        let (Self { mut reply, output, max_tokens }, mut text) = (std::mem::take(self), String::new());
        // llama.cpp calls a response completed even if it was cut off at the limit.
        let is_at_limit = max_tokens.is_some_and(|most| reply.usage.output_tokens >= most);
        let has_half_an_item = output.iter().any(|item| item.field("status") == Some("incomplete"));
        if reply.stop == "completed" && (is_at_limit || has_half_an_item) {
            "max_output_tokens".clone_into(&mut reply.stop);
        }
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
                    let parts = || items(item.other.get("content").unwrap_or(&Value::Null));
                    let said: String = parts().filter_map(|part| part["text"].as_str()).collect();
                    for refusal in parts().filter_map(|part| part["refusal"].as_str()) {
                        message.refusal.get_or_insert_default().push_str(refusal);
                    }
                    text.push_str(&said);
                    message.continuation.extend((!said.is_empty()).then(|| sent_back(&item, said)));
                }
                // Nothing is stored, so the server could not find reasoning that does not come with its content.
                "reasoning" if item.field("encrypted_content").is_some() => message.continuation.push(item),
                _ => {}
            }
        }
        reply.message.content = Content::Text(text);
        reply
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
