//! Adds what an author wrote in a script's `.script.yaml` to the schema of the script's signature.
//!
//! That file may be older than the code, so the signature decides which parameters there are, and their types.

use serde_json::{Value, json};
use stepbox_flow::is_blank;

use crate::json::items;

const TYPES: [&str; 6] = ["string", "number", "integer", "boolean", "array", "object"];
const CONSTRAINTS: [&str; 11] = [
    "format",
    "pattern",
    "minimum",
    "maximum",
    "min",
    "max",
    "minLength",
    "maxLength",
    "minItems",
    "maxItems",
    "disableCreate",
];

/// Both are schemas of the same value. A document's depth is bounded, and so is this recursion.
pub(super) fn enrich(own: &mut Value, declared: &Value) {
    let Some(schema) = own.as_object_mut() else { return };
    if declared["description"].as_str().is_some_and(|text| !text.is_empty()) {
        schema.insert("description".to_owned(), declared["description"].clone());
    }
    // Windmill writes `object` for a value of any type.
    let is_any = declared["type"] == "object" && is_blank(&declared["properties"]);
    let is_union = schema.contains_key("anyOf") || schema.contains_key("oneOf");
    if let Some(kind) = declared["type"].as_str().filter(|kind| TYPES.contains(kind) && !is_any && !is_union) {
        let own_type = schema.entry("type").or_insert(kind.into());
        let is_numeric = |kind: &str| ["number", "integer"].contains(&kind);
        let agrees = |own: &Value| own.as_str().is_some_and(|own| own == kind || is_numeric(own) && is_numeric(kind));
        if !agrees(own_type) && !items(own_type).any(agrees) {
            return;
        }
    }
    for key in CONSTRAINTS.into_iter().filter(|key| !declared[key].is_null() && declared[key] != "") {
        let standard = match key {
            "min" => "minimum",
            "max" => "maximum",
            _ => key,
        };
        schema.insert(standard.to_owned(), declared[key].clone());
    }
    // A choice in a form may have a label.
    let choices: Vec<_> =
        items(&declared["enum"]).map(|choice| choice.get("value").unwrap_or(choice).clone()).collect();
    if !choices.is_empty() && declared["type"] != "array" {
        schema.insert("enum".to_owned(), choices.into());
    }
    if declared["items"].is_object() {
        enrich(schema.entry("items").or_insert(json!({})), &declared["items"]);
    }
    enrich_fields(own, declared);
}

fn enrich_fields(own: &mut Value, declared: &Value) {
    let Some(declared_fields) = declared["properties"].as_object().filter(|fields| !fields.is_empty()) else { return };
    // A signature that says nothing about the fields, such as `dict`, takes them all.
    if is_blank(&own["properties"]) && own["additionalProperties"] != false {
        own["properties"] = declared_fields.keys().map(|name| (name.clone(), json!({}))).collect();
    }
    let mut required: Vec<_> = items(&own["required"]).cloned().collect();
    for (name, field) in own.get_mut("properties").and_then(Value::as_object_mut).into_iter().flatten() {
        enrich(field, &declared["properties"][name]);
        let name = Value::from(name.as_str());
        if items(&declared["required"]).any(|other| *other == name) && !required.contains(&name) {
            required.push(name);
        }
    }
    own["required"] = required.into();
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_signature_wins_where_the_file_is_out_of_date() {
        let mut own = json!({"type": "object", "properties": {"n": {"type": "number"}, "any": {}, "row": {}}});
        let declared = json!({"type": "object", "required": ["gone", "n"], "properties": {
            "n": {"type": "string", "description": "How many", "enum": ["a"]},
            "gone": {"type": "string"},
            "any": {"type": "object", "description": "", "enum": null, "default": null},
            "row": {"type": "object", "properties": {"age": {"type": "integer", "min": 0}}},
        }});
        enrich(&mut own, &declared);
        let row = json!({"type": "object", "properties": {"age": {"type": "integer", "minimum": 0}}, "required": []});
        let properties = json!({"n": {"type": "number", "description": "How many"}, "any": {}, "row": row});
        assert_eq!(own, json!({"type": "object", "properties": properties, "required": ["n"]}));
    }
}
