//! JSON as text, so that numbers of any size and the order of keys survive, and it takes little memory.

use serde::Serialize;
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox_policy::json::parse_bounded;
pub(crate) use stepbox_policy::json::same;

pub(crate) type Json = Box<RawValue>;

/// For values that always serialise.
pub(crate) fn to_json(value: &impl Serialize) -> Json {
    serde_json::value::to_raw_value(value).unwrap_or_default()
}

/// For text that is known to be JSON.
pub(crate) fn from_text(text: String) -> Json {
    RawValue::from_string(text).unwrap_or_default()
}

/// The start of `json` as a string, in place of a text of `length` bytes.
pub(crate) fn start_of(json: &str, limit: usize, length: usize) -> Json {
    to_json(&format!("{}… (cut from {length} bytes)", &json[..json.floor_char_boundary(limit)]))
}

/// `json` if it has at most `limit` bytes, and otherwise a string with its start.
pub(crate) fn abridged(json: &RawValue, limit: usize) -> Json {
    let text = json.get();
    if text.len() <= limit { json.to_owned() } else { start_of(text, limit, text.len()) }
}

/// `json` as a tree, or a string with its start if a tree would take too much memory.
pub(crate) fn tree(json: &str) -> Value {
    let start = || serde_json::from_str(start_of(json, 4096, json.len()).get()).unwrap_or_default();
    parse_bounded(json.as_bytes()).unwrap_or_else(start)
}

/// The items of a value that is an array. Anything else has none.
pub(crate) fn items(list: &Value) -> impl Iterator<Item = &Value> {
    list.as_array().into_iter().flatten()
}
