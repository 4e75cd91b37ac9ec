//! Tools as model providers accept them. One bad schema can make a provider refuse a whole request.

use std::borrow::Cow;

use serde::Serialize;
use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use stepbox_policy::json::{fields, quoted, unquoted};

use crate::json::items;
use crate::{ErrorKind, StepError};

/// Clients put their own prefixes before a name, and providers allow 64 characters in all.
const MAX_NAME: usize = 48;
const MAX_DEPTH: usize = 8;
/// A few definitions that refer to each other can stand for a huge schema.
const MAX_INLINED: usize = 256;

/// A tool's definition that OpenAI, Anthropic and MCP clients all accept.
#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ToolSpec {
    /// Letters, digits, `_` and `-`.
    pub name: String,
    /// What it does.
    pub description: String,
    /// An object's JSON Schema. If a parameter has a name that providers reject, it has one
    /// property, `args`, which is a string that holds the arguments as JSON.
    pub input_schema: Value,
    #[serde(skip)]
    takes_text: bool,
    /// The parameters that are a list or an object, each with the bracket that opens it.
    #[serde(skip)]
    structures: Vec<(String, char)>,
}

fn is_plain(character: char) -> bool {
    character.is_ascii_alphanumeric() || matches!(character, '_' | '-')
}

/// The usual keywords of `schema`, with `items` on every array and references into `root` written out.
fn portable(schema: &Value, depth: usize, root: &Value, inlined: &mut usize) -> Value {
    let mut kept = Map::new();
    let meant = schema["$ref"].as_str().and_then(|reference| root.pointer(reference.strip_prefix('#')?));
    if let Some(meant) = meant.filter(|_| *inlined < MAX_INLINED) {
        *inlined += 1;
        kept = portable(meant, depth, root, inlined).as_object().cloned().unwrap_or_default();
    }
    let mut inner = |schema: &Value| portable(schema, depth + 1, root, inlined);
    for (key, value) in schema.as_object().into_iter().flatten().filter(|_| depth < MAX_DEPTH) {
        let value = match (key.as_str(), value) {
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), inner(field))).collect()
            }
            ("items", Value::Object(_)) => inner(value),
            ("oneOf" | "anyOf", Value::Array(forms)) if depth > 0 => forms.iter().map(&mut inner).collect(),
            ("format", Value::String(format)) if ["date", "date-time", "email", "uri", "uuid"].contains(&&**format) => {
                value.clone()
            }
            ("enum", Value::Array(choices)) if !choices.is_empty() => value.clone(),
            ("description" | "default", _) if !value.is_null() && *value != "" => value.clone(),
            ("type", Value::String(_) | Value::Array(_)) | ("required", Value::Array(_)) => value.clone(),
            ("minimum" | "maximum" | "minItems" | "maxItems", Value::Number(_))
            | ("additionalProperties", Value::Bool(_)) => value.clone(),
            _ => continue,
        };
        kept.insert(key.replace("oneOf", "anyOf"), value);
    }
    let is_array = schema["type"] == "array" || items(&schema["type"]).any(|kind| *kind == "array");
    if is_array && depth < MAX_DEPTH {
        kept.entry("items").or_insert(json!({}));
    }
    kept.into()
}

impl ToolSpec {
    /// The definition of a tool whose arguments have the JSON Schema `schema`.
    /// A path such as `f/crm/quote` becomes the name `f_crm_quote`.
    pub fn new(name: &str, description: &str, schema: &Value) -> Self {
        let mut input_schema = portable(schema, 0, schema, &mut 0);
        input_schema["type"] = "object".into();
        input_schema["properties"] = input_schema["properties"].as_object().cloned().unwrap_or_default().into();
        let opening = |field: &Value| match field["type"].as_str()? {
            "array" => Some('['),
            "object" => Some('{'),
            _ => None,
        };
        let parameters = input_schema["properties"].as_object().into_iter().flatten();
        let structures = parameters.filter_map(|(name, field)| Some((name.clone(), opening(field)?))).collect();
        let is_rejected = |name: &String| name.is_empty() || name.len() > 64 || !name.chars().all(is_plain);
        let takes_text = input_schema["properties"].as_object().is_some_and(|fields| fields.keys().any(is_rejected));
        if takes_text {
            let about = format!("The arguments, as the text of a JSON object with this schema: {input_schema}");
            input_schema = json!({"type": "object", "properties": {"args": {"type": "string", "description": about}}, "required": ["args"]});
        }
        let name: String = name.chars().map(|character| if is_plain(character) { character } else { '_' }).collect();
        let name = if name.is_empty() { "tool" } else { &name[name.len().saturating_sub(MAX_NAME)..] };
        Self { name: name.to_owned(), description: description.to_owned(), input_schema, takes_text, structures }
    }

    /// The arguments as the text of a JSON object, from the text that a model gave for this tool.
    pub fn arguments(&self, given: &str) -> Result<String, StepError> {
        let malformed =
            |why: String| StepError::new(ErrorKind::BadArgs, format!("the arguments of {} {why}", self.name));
        let text = match serde_json::from_str::<&RawValue>(given) {
            _ if given.trim().is_empty() => "{}".to_owned(),
            Ok(outer) if self.takes_text => match fields(outer.get()).find(|(key, _)| key == "args") {
                Some((_, args)) if args.starts_with('"') => unquoted(args).into_owned(),
                found => found.map_or("null", |(_, args)| args).to_owned(),
            },
            _ => given.trim().to_owned(),
        };
        match serde_json::from_str::<&RawValue>(&text) {
            Ok(object) if object.get().starts_with('{') => Ok(self.with_structures_parsed(&text).unwrap_or(text)),
            Ok(_) => Err(malformed("must be a JSON object".to_owned())),
            Err(error) => Err(malformed(format!("are not valid JSON: {error}"))),
        }
    }

    /// Models often send a list or an object as JSON inside a string. `None` if this one has not.
    fn with_structures_parsed(&self, object: &str) -> Option<String> {
        let parsed = |name: &str, json: &str| {
            let opening = match self.structures.iter().find(|(own, _)| own == name) {
                Some((_, opening)) if json.starts_with('"') => *opening,
                _ => return None,
            };
            let inner: Box<RawValue> = serde_json::from_str(&unquoted(json)).ok()?;
            inner.get().starts_with(opening).then_some(inner)
        };
        fields(object).find_map(|(name, json)| parsed(&name, json))?;
        let field = |(name, json): (Cow<'_, str>, &str)| {
            format!("{}:{}", quoted(&name), parsed(&name, json).as_deref().map_or(json, RawValue::get))
        };
        Some(format!("{{{}}}", fields(object).map(field).collect::<Vec<_>>().join(",")))
    }

    /// An entry for `tools` in OpenAI's chat completions.
    pub fn to_openai(&self) -> Value {
        json!({"type": "function", "function": {"name": self.name, "description": self.description, "parameters": self.input_schema}})
    }

    /// An entry for `tools` in Anthropic's messages.
    pub fn to_anthropic(&self) -> Value {
        json!(self)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_schema_is_cut_down_to_what_providers_accept() {
        let schema = json!({"oneOf": [], "order": [], "properties": {"rows": {"type": "array", "enum": null, "format": "resource-x"}}});
        let spec = ToolSpec::new("f/crm/quote", "", &schema);
        assert_eq!(spec.name, "f_crm_quote");
        assert_eq!(
            spec.input_schema,
            json!({"type": "object", "properties": {"rows": {"type": "array", "items": {}}}})
        );
    }

    #[test]
    fn references_are_written_out_and_cycles_end() {
        let line = json!({"type": "object", "properties": {"tags": {"type": ["array", "null"]}}});
        let schema = json!({"$defs": {"line": line}, "properties": {"first": {"$ref": "#/$defs/line"}}});
        let first = json!({"type": "object", "properties": {"tags": {"type": ["array", "null"], "items": {}}}});
        assert_eq!(ToolSpec::new("a", "", &schema).input_schema["properties"]["first"], first);

        let fields: Value = (0..20).map(|number| (format!("p{number}"), json!({"$ref": "#"}))).collect();
        for endless in [json!({"$ref": "#"}), json!({"properties": fields})] {
            let text = ToolSpec::new("a", "", &endless).input_schema.to_string();
            assert!(text.len() < 100_000 && !text.contains("$ref"));
        }
    }

    #[test]
    fn a_rejected_name_makes_the_arguments_one_string() {
        let spec = ToolSpec::new("a", "", &json!({"properties": {"größe": {"type": "number"}}}));
        assert_eq!(spec.input_schema["required"], json!(["args"]));
        assert_eq!(spec.arguments(r#"{"args": "{\"größe\": 1}"}"#).unwrap(), r#"{"größe": 1}"#);
        assert!(spec.arguments(r#"{"args": "{"}"#).unwrap_err().message.contains("not valid JSON"));
    }
}
