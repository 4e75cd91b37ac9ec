//! The messages of a conversation. As JSON they have the form of OpenAI's chat completions, as Windmill's do.
//!
//! Stored runs and saved cases hold that JSON, so a field that is absent must stay absent.

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::value::RawValue;
use serde_json::{Map, Value};

#[derive(Clone, Copy, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Role {
    System,
    Developer,
    User,
    #[default]
    Assistant,
    Tool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Message {
    pub(super) role: Role,
    #[serde(default, skip_serializing_if = "Content::is_absent")]
    pub(super) content: Content,
    /// A model's thinking, as DeepSeek and llama.cpp give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reasoning_content: Option<String>,
    /// The same, as Groq and OpenRouter give it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) reasoning: Option<String>,
    /// OpenRouter's signed or encrypted thinking.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub(super) reasoning_details: Vec<Part>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) refusal: Option<String>,
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub(super) tool_calls: Vec<ToolCall>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) tool_call_id: Option<String>,
    /// Whether a tool's result is an error.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) is_error: Option<bool>,
    /// All blocks of an answer by Anthropic that has thinking, which is signed and must go back as it came.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub(super) blocks: Vec<Part>,
    /// What the server that wrote the message wants back in the next turn: the items of a response of the Responses
    /// API, or the thinking among Mistral's parts. A step's result leaves it out.
    #[serde(default, deserialize_with = "or_default", skip_serializing_if = "Vec::is_empty")]
    pub(super) continuation: Vec<Part>,
    /// Such as `name`, in the messages that a flow supplies.
    #[serde(flatten)]
    pub(super) other: Map<String, Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(untagged, expecting = "`content` must be text, a list of parts or an object")]
pub(super) enum Content {
    Null,
    Text(String),
    Parts(Vec<Part>),
    /// Only in a message that a flow supplies, such as a tool's result. Some servers take it.
    Object(Map<String, Value>),
    #[default]
    #[serde(skip_deserializing)]
    Absent,
}

/// A piece of a message, such as text, an image or thinking. Providers keep adding types, so the rest is kept as it is.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Part {
    #[serde(rename = "type", default, skip_serializing_if = "String::is_empty")]
    pub(super) kind: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) text: Option<String>,
    #[serde(flatten)]
    pub(super) other: Map<String, Value>,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ToolCall {
    /// Some servers give none, and the loop then makes one up.
    pub(super) id: Option<String>,
    #[serde(rename = "type", default)]
    pub(super) kind: CallKind,
    pub(super) function: Function,
    /// Gemini signs its calls here, and wants that back.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub(super) extra_content: Option<Value>,
}

#[derive(Clone, Copy, Default, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum CallKind {
    #[default]
    Function,
}

#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(super) struct Function {
    #[serde(deserialize_with = "or_default")]
    pub(super) name: String,
    /// The model's own text, which need not be JSON.
    #[serde(deserialize_with = "as_text")]
    pub(super) arguments: String,
}

/// Servers write null for what they leave out.
pub(super) fn or_default<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(field: D) -> Result<T, D::Error> {
    Option::deserialize(field).map(Option::unwrap_or_default)
}

/// A number of tokens, which some servers write as `3.0`. Anything but a number counts as absent.
pub(super) fn as_count<'de, D: Deserializer<'de>, T: From<u64> + Default>(field: D) -> Result<T, D::Error> {
    let count = Value::deserialize(field)?;
    Ok(count.as_u64().or_else(|| count.as_f64().map(|count| count as u64)).map(T::from).unwrap_or_default())
}

/// Some servers give arguments as an object, and not as its text.
fn as_text<'de, D: Deserializer<'de>>(field: D) -> Result<String, D::Error> {
    Ok(match Value::deserialize(field)? {
        Value::Null => String::new(),
        Value::String(text) => text,
        other => other.to_string(),
    })
}

impl Message {
    pub(super) fn new(role: Role, text: String) -> Self {
        Self { role, content: Content::Text(text), ..Self::default() }
    }

    pub(super) fn tool_result(call: &ToolCall, text: String, is_error: bool) -> Self {
        Self { tool_call_id: call.id.clone(), is_error: is_error.then_some(true), ..Self::new(Role::Tool, text) }
    }

    pub(super) fn is_instruction(&self) -> bool {
        matches!(self.role, Role::System | Role::Developer)
    }
}

impl Content {
    fn is_absent(&self) -> bool {
        matches!(self, Self::Absent)
    }

    /// Without thinking and images.
    pub(super) fn text(&self) -> String {
        match self {
            Self::Text(text) => text.clone(),
            Self::Parts(parts) => parts.iter().filter_map(Part::said).collect(),
            Self::Object(fields) => serde_json::to_string(fields).unwrap_or_default(),
            Self::Null | Self::Absent => String::new(),
        }
    }
}

impl Part {
    pub(super) fn of_text(kind: &str, text: String) -> Self {
        Self { kind: kind.to_owned(), text: Some(text), other: Map::new() }
    }

    /// Its text, if that is meant for the reader.
    pub(super) fn said(&self) -> Option<&str> {
        self.text.as_deref().filter(|_| ["text", "output_text", ""].contains(&self.kind.as_str()))
    }

    /// The field `key`, if it is text.
    pub(super) fn field(&self, key: &str) -> Option<&str> {
        self.other.get(key)?.as_str()
    }

    /// Adds a streamed piece to the text in the field `key`.
    pub(super) fn append(&mut self, key: &str, more: &str) {
        match self.other.entry(key).or_insert(Value::Null) {
            Value::String(text) => text.push_str(more),
            unset => *unset = more.into(),
        }
    }
}

impl Function {
    /// Some servers parse the arguments of earlier calls, and refuse the request if they cannot.
    pub(super) fn arguments_to_send(&self) -> &str {
        let is_object = serde_json::from_str::<&RawValue>(&self.arguments).is_ok_and(|it| it.get().starts_with('{'));
        if is_object { &self.arguments } else { "{}" }
    }
}

impl ToolCall {
    pub(super) fn new(id: Option<&str>, name: String, arguments: String) -> Self {
        let id = id.filter(|id| !id.is_empty()).map(str::to_owned);
        Self { id, function: Function { name, arguments }, ..Self::default() }
    }
}
