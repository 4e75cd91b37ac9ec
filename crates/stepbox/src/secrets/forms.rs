//! The encodings in which a secret is recognised.

use base64::Engine;
use base64::prelude::{BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD};
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox_policy::json::Lexer;

/// How many of [`forms_of`] are the whole value.
pub(super) const WHOLE_FORMS: usize = 8;

/// The ways in which `value` is usually written. Stores of format 1 refer to them by position.
pub(crate) fn forms_of(value: &str) -> Vec<String> {
    // Python's `quote` and `quote_plus`, JavaScript's `encodeURIComponent`, and forms.
    let mut forms = vec![value.to_owned(), json_escaped(value), ascii_escaped(value)];
    forms.extend(["~/", "~!*'()", "~"].map(|kept| percent_encoded(value, kept)));
    forms.extend(["~", "*"].map(|kept| percent_encoded(value, kept).replace("%20", "+")));
    forms.extend(base64_forms(value).chain(value.lines().map(|line| line.trim().to_owned())));
    let mut inside = Vec::from_iter(serde_json::from_str::<Value>(value));
    let mut numbers = Vec::new();
    while let Some(part) = inside.pop() {
        match part {
            Value::String(text) => forms.extend([json_escaped(&text), text]),
            Value::Array(items) => inside.extend(items),
            Value::Object(fields) => inside.extend(fields.into_values()),
            Value::Number(number) => numbers.push(number.to_string()),
            _ => {}
        }
    }
    // JSON within a JSON string, as in an echo of a request's body, and JSON as PHP writes it.
    let escaped = json_escaped(value);
    forms.extend([json_escaped(&escaped), ascii_escaped(&escaped), ascii_escaped(value).replace('/', "\\/")]);
    // Its UTF-8 read as Latin-1, as headers and recorded binary bodies are.
    forms.push(value.bytes().map(char::from).collect());
    forms.extend(as_structure(value).into_iter().chain(numbers));
    forms
}

/// How a `value` that is a JSON object or array stands in other JSON, once `$jsonvar:` or a step has parsed it.
pub(super) fn as_structure(value: &str) -> Option<String> {
    let json = serde_json::from_str::<&RawValue>(value).ok()?.get();
    json.starts_with(['{', '[']).then(|| compact(json))
}

/// `json` without the spaces between its tokens.
pub(crate) fn compact(json: &str) -> String {
    let mut lexer = Lexer::default();
    let kept = json.bytes().filter(|byte| !(lexer.is_outside_string(*byte) && byte.is_ascii_whitespace()));
    String::from_utf8(kept.collect()).unwrap_or_default()
}

/// `text` as it stands inside a JSON string.
pub(crate) fn json_escaped(text: &str) -> String {
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

/// As Python's `json.dumps` writes it.
fn ascii_escaped(text: &str) -> String {
    let escape = |unit: u16| {
        u8::try_from(unit)
            .ok()
            .filter(u8::is_ascii)
            .map_or_else(|| format!("\\u{unit:04x}"), |byte| char::from(byte).into())
    };
    json_escaped(text).encode_utf16().map(escape).collect()
}

/// With everything escaped but letters, digits, `-_.` and `kept`.
pub(crate) fn percent_encoded(text: &str, kept: &str) -> String {
    let mut encoded = String::with_capacity(text.len());
    for byte in text.bytes() {
        if byte.is_ascii_alphanumeric() || b"-_.".contains(&byte) || kept.as_bytes().contains(&byte) {
            encoded.push(byte.into());
        } else {
            encoded.push_str(&format!("%{byte:02X}"));
        }
    }
    encoded
}

/// The characters that `value` alone decides, at each of the three places where it can start.
fn base64_forms(value: &str) -> impl Iterator<Item = String> {
    (0..3).flat_map(move |offset| {
        let padded = [&[0; 2][..offset], value.as_bytes()].concat();
        let decided = (offset * 8).div_ceil(6)..padded.len() * 8 / 6;
        [BASE64_STANDARD_NO_PAD, BASE64_URL_SAFE_NO_PAD]
            .map(|alphabet| alphabet.encode(&padded)[decided.clone()].to_owned())
    })
}
