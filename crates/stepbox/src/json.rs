//! Edits JSON as text, so that numbers of any size and the order of keys survive.

use serde::Serialize;
use serde_json::value::RawValue;

pub(crate) type Json = Box<RawValue>;

/// For values that always serialise.
pub(crate) fn to_json(value: &impl Serialize) -> Json {
    serde_json::value::to_raw_value(value).unwrap_or_else(|_| RawValue::NULL.to_owned())
}

/// Calls `replace` with each string in `json`, and whether it is a key, and puts the JSON that it
/// returns in that string's place.
pub(crate) fn replace_strings<E>(
    json: &RawValue,
    mut replace: impl FnMut(&str, bool) -> Result<Option<Json>, E>,
) -> Result<Json, E> {
    let (text, mut edited, mut copied, mut at) = (json.get(), String::new(), 0, 0);
    while let Some(start) = text[at..].find('"').map(|offset| at + offset) {
        let mut strings = serde_json::Deserializer::from_str(&text[start..]).into_iter::<String>();
        let Some(Ok(string)) = strings.next() else { break };
        at = start + strings.byte_offset();
        if let Some(replacement) = replace(&string, text[at..].trim_start().starts_with(':'))? {
            edited.extend([&text[copied..start], replacement.get()]);
            copied = at;
        }
    }
    Ok(if copied == 0 { json.to_owned() } else { RawValue::from_string(edited + &text[copied..]).unwrap_or_default() })
}

/// Rewrites the text of every string and key.
pub(crate) fn map_text(json: &RawValue, map: impl Fn(&str) -> String) -> Json {
    let Ok(mapped) = replace_strings::<std::convert::Infallible>(json, |text, _| {
        Ok(Some(map(text)).filter(|new| new != text).map(|new| to_json(&new)))
    });
    mapped
}

/// `json` if it has at most `limit` bytes, and otherwise a string with its start.
pub(crate) fn abridged(json: Json, limit: usize) -> Json {
    let text = json.get();
    if text.len() <= limit {
        json
    } else {
        to_json(&format!("{}… (cut from {} bytes)", &text[..text.floor_char_boundary(limit)], text.len()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_chosen_strings_change() {
        let json =
            RawValue::from_string(r#"{"a" : ["a", "\"a\\", 123456789012345678901234567890], "b": "\u0061"}"#.into())
                .unwrap();
        let edited =
            replace_strings::<()>(&json, |text, is_key| Ok((text == "a" && !is_key).then(|| to_json(&[1])))).unwrap();
        assert_eq!(edited.get(), r#"{"a" : [[1], "\"a\\", 123456789012345678901234567890], "b": [1]}"#);
    }
}
