//! Text from a flag or a cell, as JSON of the type that a schema asks for.

use anyhow::{Result, bail};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

/// `text` as a value of `property`, which is the JSON Schema of one parameter.
pub fn by_type(text: &str, property: &Value) -> Result<Box<RawValue>> {
    let json = serde_json::from_str::<Box<RawValue>>(text).ok();
    let starts_with =
        |starts: &[char]| json.clone().filter(|json| json.get().starts_with(starts) || json.get() == "null");
    let digits = text.trim().strip_prefix('-').unwrap_or(text.trim());
    let (converted, expected) = match property["type"].as_str() {
        Some("string") => (Some(to_raw_value(text)?), ""),
        Some("integer") if digits.bytes().all(|byte| byte.is_ascii_digit()) && json.is_some() => (json, ""),
        Some("integer") => (
            text.trim().parse::<i128>().ok().and_then(|number| to_raw_value(&number).ok()).or(starts_with(&[])),
            "an integer",
        ),
        Some("number") => match text.trim().parse::<f64>().ok().filter(|number| number.is_finite()) {
            Some(number) => (json.or(to_raw_value(&number).ok()), ""),
            None => (starts_with(&[]), "a number"),
        },
        Some("boolean") => (
            text.to_lowercase().parse::<bool>().ok().and_then(|flag| to_raw_value(&flag).ok()).or(starts_with(&[])),
            "true or false",
        ),
        Some("array") => (starts_with(&['[']), "a JSON array"),
        // A type of another module, such as an imported enum, is taken for a resource.
        Some("object") if property["format"].is_null() => (starts_with(&['{']), "a JSON object"),
        _ => (json.or(to_raw_value(text).ok()), ""),
    };
    match converted {
        Some(converted) => Ok(converted),
        None => bail!("`{text}` is not {expected}"),
    }
}
