//! Turns a tool's reply into the value that code gets, and its output schema into the schema of that value.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, STANDARD_NO_PAD};
use rmcp::model::{CallToolResult, ContentBlock, ResourceContents};
use serde_json::{Value, json};
use stepbox_policy::json::outside_strings;

const DEFINITIONS: [&str; 2] = ["$defs", "definitions"];

/// What a tool has promised to return.
#[derive(Clone, Copy)]
pub(super) enum Output {
    Undeclared,
    Structured,
    /// FastMCP puts a result that is not an object in `{"result": …}`. Code gets what is inside.
    Wrapped,
}

impl Output {
    /// Also gives the schema to show for the result.
    pub(super) fn declared_by(schema: Value) -> (Self, Option<Value>) {
        if !schema.is_object() {
            return (Self::Undeclared, None);
        }
        match unwrapped(&schema) {
            Some(inner) => (Self::Wrapped, Some(inner)),
            None => (Self::Structured, Some(schema)),
        }
    }

    pub(super) fn value_of(self, reply: CallToolResult) -> Result<Value, &'static str> {
        match (self, reply.structured_content) {
            (Self::Undeclared, None | Some(Value::Null)) => content_value(reply.content),
            (Self::Undeclared | Self::Structured, Some(value)) => Ok(value),
            (Self::Wrapped, Some(Value::Object(mut wrapper))) if wrapper.keys().eq(["result"]) => {
                Ok(wrapper["result"].take())
            }
            (Self::Wrapped, Some(_)) => Err("its result does not fit its output schema"),
            (Self::Structured | Self::Wrapped, None) => Err("it has an output schema but gave no structured content"),
        }
    }
}

/// The text of a reply that is marked as an error.
pub(super) fn error_text(reply: &CallToolResult) -> Option<String> {
    let texts: Vec<_> = reply.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())).collect();
    let text = Some(texts.join("\n")).filter(|text| !text.trim().is_empty());
    text.or_else(|| reply.structured_content.as_ref().map(Value::to_string))
}

fn unwrapped(schema: &Value) -> Option<Value> {
    let only_result = schema["properties"].as_object()?.len() == 1
        && schema["required"] == json!(["result"])
        && matches!(schema["additionalProperties"], Value::Null | Value::Bool(false));
    // The wrapper is marked, untitled, or named after the function. Any other title is a class of the author's.
    let is_generated = schema["x-fastmcp-wrap-result"] == true
        || schema["title"].as_str().is_none_or(|title| title.ends_with("Output"));
    if !only_result || !is_generated || has_reference_by_position(schema) {
        return None;
    }
    let mut inner = schema["properties"]["result"].as_object()?.clone();
    for key in DEFINITIONS {
        if let Some(definitions) = schema.get(key) {
            inner.insert(key.to_owned(), definitions.clone());
        }
    }
    Some(Value::Object(inner))
}

/// Such a reference would point elsewhere once the wrapper is gone.
fn has_reference_by_position(schema: &Value) -> bool {
    let is_to_definition = |target: &str| DEFINITIONS.iter().any(|key| target.starts_with(&format!("#/{key}/")));
    match schema {
        Value::Object(fields) => {
            schema["$ref"].as_str().is_some_and(|target| !is_to_definition(target))
                || fields.values().any(has_reference_by_position)
        }
        Value::Array(items) => items.iter().any(has_reference_by_position),
        _ => false,
    }
}

fn content_value(blocks: Vec<ContentBlock>) -> Result<Value, &'static str> {
    let mut values = blocks.into_iter().map(block_value).collect::<Result<Vec<_>, _>>()?;
    Ok(if values.len() > 1 { Value::Array(values) } else { values.pop().unwrap_or_default() })
}

fn block_value(block: ContentBlock) -> Result<Value, &'static str> {
    const UNKNOWN: &str = "its result has content of an unknown type";
    Ok(match block {
        ContentBlock::Text(block) => text_value(block.text),
        ContentBlock::Image(image) => {
            json!({"type": "image", "media_type": image.mime_type, "data": tagged_bytes(&image.data)?})
        }
        ContentBlock::Audio(audio) => {
            json!({"type": "audio", "media_type": audio.mime_type, "data": tagged_bytes(&audio.data)?})
        }
        ContentBlock::Resource(embedded) => match embedded.resource {
            ResourceContents::TextResourceContents { uri, mime_type, text, .. } => {
                json!({"type": "resource", "uri": uri, "media_type": mime_type, "text": text})
            }
            ResourceContents::BlobResourceContents { uri, mime_type, blob, .. } => {
                json!({"type": "resource", "uri": uri, "media_type": mime_type, "data": tagged_bytes(&blob)?})
            }
            _ => return Err(UNKNOWN),
        },
        ContentBlock::ResourceLink(link) => {
            json!({"type": "resource_link", "uri": link.uri, "media_type": link.mime_type, "name": link.name})
        }
        _ => return Err(UNKNOWN),
    })
}

fn text_value(text: String) -> Value {
    if text.trim_start().starts_with(['{', '['])
        && !has_integer_beyond_64_bits(&text)
        && let Ok(parsed) = serde_json::from_str(&text)
    {
        return parsed;
    }
    Value::String(text)
}

/// Parsing would round such an integer.
fn has_integer_beyond_64_bits(json: &str) -> bool {
    let bare: String = outside_strings(json.as_bytes()).map(|(_, byte)| char::from(byte)).collect();
    bare.split([',', ':', '[', ']', '{', '}']).map(str::trim).any(|token| {
        let digits = token.strip_prefix('-').unwrap_or(token);
        let is_integer = !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit());
        is_integer && token.parse::<i64>().is_err() && token.parse::<u64>().is_err()
    })
}

/// Servers also send base64 in lines or without padding, and the guests read only the standard form.
fn tagged_bytes(base64: &str) -> Result<Value, &'static str> {
    let compact: String = base64.split_ascii_whitespace().collect();
    let bytes = STANDARD_NO_PAD.decode(compact.trim_end_matches('='));
    Ok(json!({"$bytes": STANDARD.encode(bytes.map_err(|_| "its result has data that is not valid base64")?)}))
}
