//! Bytes in JSON. Between a caller, a snippet and a tool they travel as `{"$bytes": BASE64}`.

use std::ops::Range;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::Value;

const KEY: &str = "$bytes";
/// As our runtimes write it. Inside a string, the quotes would be escaped.
const OPENING: &str = "{\"$bytes\":\"";

pub(crate) fn may_hold_bytes(json: &str) -> bool {
    json.contains("\"$bytes\"")
}

/// The base64 text of each value in a guest's `json` that is bytes, with where its tag stands.
fn tags(json: &str) -> impl Iterator<Item = (Range<usize>, &str)> {
    let is_digit = |character: char| character.is_ascii_alphanumeric() || matches!(character, '+' | '/' | '=');
    json.match_indices(OPENING).filter_map(move |(start, _)| {
        let rest = &json[start + OPENING.len()..];
        let (digits, after) = rest.split_at(rest.find(|character| !is_digit(character))?);
        let end = json.len() - after.strip_prefix("\"}")?.len();
        (digits.len() % 4 == 0).then_some((start..end, digits))
    })
}

/// `None` if `replace` changes no tag.
fn replaced(json: &str, replace: impl Fn(&str) -> Option<String>) -> Option<String> {
    let (mut edited, mut copied) = (String::new(), 0);
    for (span, new) in tags(json).filter_map(|(span, digits)| Some((span, replace(digits)?))) {
        edited.extend([&json[copied..span.start], &new]);
        copied = span.end;
    }
    (copied > 0).then(|| edited + &json[copied..])
}

/// A guest's `json` with the bytes that `edit` gives in the place of others.
pub(crate) fn edited(json: &str, edit: impl Fn(&[u8]) -> Option<Vec<u8>>) -> String {
    let replace = |digits: &str| {
        Some(format!("{OPENING}{}\"}}", BASE64_STANDARD.encode(edit(&BASE64_STANDARD.decode(digits).ok()?)?)))
    };
    replaced(json, replace).unwrap_or_else(|| json.to_owned())
}

/// A guest's `json` with plain base64 text in the place of bytes. `None` if it holds none.
pub(crate) fn as_base64(json: &str) -> Option<String> {
    replaced(json, |digits| Some(format!("\"{digits}\"")))
}

/// The same for a tree.
pub(crate) fn untag(value: &mut Value) {
    match value {
        Value::Object(fields) if fields.len() == 1 && fields.get(KEY).is_some_and(Value::is_string) => {
            *value = fields[KEY].take();
        }
        Value::Object(fields) => fields.values_mut().for_each(untag),
        Value::Array(items) => items.iter_mut().for_each(untag),
        _ => {}
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_tag_becomes_text() {
        assert_eq!(as_base64(r#"[{"$bytes":"AP8="},{"a":{"$bytes":""}}]"#).unwrap(), r#"["AP8=",{"a":""}]"#);
        for json in [r#"{"$bytes":"AP8=","a":1}"#, r#"{"$bytes":"é"}"#, r#""{\"$bytes\":\"AP8=\"}""#] {
            assert_eq!(as_base64(json), None, "{json}");
        }
    }
}
