//! The schemas of Windmill's forms: a flow's inputs, and the answer to an approval.
//!
//! They are looser than JSON Schema. `object` alone means any value, null means not given, and a
//! reference may stand for a value of any type.

use serde_json::{Map, Value};
use stepbox_flow::{Json, split_reference};
use stepbox_policy::{Author, UnknownArguments};

use super::piecewise;
use super::validator::Validator;

const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];

pub(crate) struct Form<'a>(&'a Value);

impl<'a> Form<'a> {
    pub(crate) fn new(schema: &'a Value) -> Self {
        Self(schema)
    }

    fn fields(&self) -> impl Iterator<Item = (&'a String, &'a Value)> + use<'a> {
        self.0["properties"].as_object().into_iter().flatten()
    }

    /// It declares no field, and so takes anything.
    pub(crate) fn is_open(&self) -> bool {
        self.fields().next().is_none()
    }

    fn requires(&self, name: &str) -> bool {
        self.0["required"].as_array().is_some_and(|names| names.iter().any(|required| required == name))
    }

    /// `given`, which is an object, with the defaults of the fields that it lacks.
    /// Windmill writes an empty text as the default of a field that must be filled in.
    pub(crate) fn with_defaults(&self, given: &Json, author: Author) -> Json {
        let has_default = |(name, field): &(&String, &Value)| {
            !(field["default"].is_null()
                || (field["default"] == "" && (self.requires(name) || field["type"] != "string")))
        };
        let mut defaults = self.fields().filter(|(name, _)| given.get(name).is_none()).filter(has_default).peekable();
        if defaults.peek().is_none() {
            return given.clone();
        }
        given.with_fields(
            defaults.map(|(name, field)| (name.clone(), Json::written(&field["default"], author))).collect(),
        )
    }

    /// `given` with defaults, and a message for each name that is no field. The error lists what is wrong, by path.
    pub(crate) fn fill(&self, given: &Json, author: Author) -> Result<(Json, Vec<String>), String> {
        if self.is_open() {
            return Ok((given.clone(), Vec::new()));
        }
        if !given.is_object() {
            return Err(format!("it must be a JSON object, not {}", given.described()));
        }
        let filled = self.with_defaults(given, author);
        let lacks = |name: &str, field: &Value| {
            filled.get(name).is_none_or(|value| value.is_null() && field["nullable"] != true)
        };
        let missing = self.fields().filter(|(name, field)| self.requires(name) && lacks(name, field));
        let mut problems: Vec<_> = missing.map(|(name, _)| format!("{name}: is required")).collect();

        let mut schema = strict(self.0, 0);
        schema.remove("required");
        // A pattern in a dialect that we cannot compile must not make the flow unusable.
        let schema = Some(schema.into())
            .filter(|schema| Validator::new(schema).is_ok())
            .unwrap_or_else(|| without_patterns(self.0));
        problems.extend(piecewise::problems(&schema, &given.text(), is_excused));

        let unknown = UnknownArguments::among(given.fields().map(|(name, _)| name), self.0);
        let explain = |unknown: UnknownArguments| {
            unknown
                .names
                .iter()
                .take(20)
                .map(|name| format!("there is no field `{name}`{}", unknown.advice(name)))
                .collect()
        };
        let unknown = unknown.map(explain).unwrap_or_default();
        if problems.is_empty() { Ok((filled, unknown)) } else { Err([problems, unknown].concat().join("; ")) }
    }
}

fn is_excused(value: &Value) -> bool {
    value.is_null() || value.as_str().and_then(split_reference).is_some()
}

fn without_patterns(schema: &Value) -> Value {
    fn remove(schema: &mut Value) {
        let Some(schema) = schema.as_object_mut() else { return };
        schema.remove("pattern");
        schema.get_mut("items").into_iter().for_each(remove);
        schema
            .get_mut("properties")
            .and_then(Value::as_object_mut)
            .into_iter()
            .flat_map(Map::values_mut)
            .for_each(remove);
    }
    let mut schema = strict(schema, 0);
    schema.remove("required");
    let mut schema = schema.into();
    remove(&mut schema);
    schema
}

/// The part of `schema` that means what JSON Schema says.
fn strict(schema: &Value, depth: usize) -> Map<String, Value> {
    let has_fields = !Form(schema).is_open();
    let keep = |(key, value): (&String, &Value)| {
        let value = match (key.as_str(), value) {
            ("type", Value::String(name)) if TYPES.contains(&name.as_str()) && (name != "object" || has_fields) => {
                value.clone()
            }
            ("enum", Value::Array(choices))
                if !choices.is_empty() && schema["type"] != "array" && schema["disableCreate"] != false =>
            {
                choices.iter().map(|choice| choice.get("value").unwrap_or(choice).clone()).collect()
            }
            ("properties", Value::Object(fields)) => {
                fields.iter().map(|(name, field)| (name.clone(), Value::from(strict(field, depth + 1)))).collect()
            }
            ("items", Value::Object(_)) => strict(value, depth + 1).into(),
            ("required", Value::Array(names)) if names.iter().all(Value::is_string) => value.clone(),
            ("pattern", Value::String(_)) => value.clone(),
            ("minimum" | "maximum" | "exclusiveMinimum" | "exclusiveMaximum", Value::Number(_)) => value.clone(),
            ("minLength" | "maxLength" | "minItems" | "maxItems", Value::Number(count)) if count.is_u64() => {
                value.clone()
            }
            ("min", Value::Number(_)) => return Some(("minimum".to_owned(), value.clone())),
            ("max", Value::Number(_)) => return Some(("maximum".to_owned(), value.clone())),
            _ => return None,
        };
        Some((key.clone(), value))
    };
    schema.as_object().into_iter().flatten().filter(|_| depth < 16).filter_map(keep).collect()
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    fn fill(given: Value) -> Result<Value, String> {
        let schema = json!({"required": ["name"], "properties": {
            "name": {"type": "string", "default": "", "enum": null, "pattern": "(?<!x"},
            "units": {"type": "integer", "default": 3},
            "db": {"type": "object", "format": "resource-db", "properties": {"port": {"type": "integer"}}},
            "any": {"type": "object", "default": null},
        }});
        let (filled, _) = Form::new(&schema).fill(&Json::of(&given), Author::Data)?;
        Ok(serde_json::from_str(filled.raw().get()).unwrap())
    }

    #[test]
    fn defaults_fill_what_is_missing_and_loose_fields_take_anything() {
        let given = json!({"name": "a", "db": "$res:f/a/db", "any": 5});
        assert_eq!(fill(given), Ok(json!({"name": "a", "db": "$res:f/a/db", "any": 5, "units": 3})));
    }

    #[test]
    fn every_problem_is_named_by_its_path() {
        let problems = fill(json!({"units": "many", "db": {"port": "x"}})).unwrap_err();
        assert!(["name: is required", "units: ", "db.port: "].iter().all(|part| problems.contains(part)), "{problems}");
    }
}
