//! Requests to OpenAI's Responses API. Each has the whole conversation, and the server is asked to store none of it.

use serde::Serialize;
use serde_json::{Value, json};

use crate::agent::conversation::{NO_REASONING, Prompt};
use crate::agent::message::{Content, Message, Part, Role};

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
