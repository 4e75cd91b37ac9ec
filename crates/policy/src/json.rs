//! Reads and edits JSON as text.
//!
//! A parsed value takes up to 36 times the memory of its text, and loses large integers, so what steps
//! send and return stays text. Nothing here validates: on text that is not JSON the answers are
//! meaningless, but nothing panics.

use std::borrow::Cow;
use std::hash::{BuildHasher, RandomState};
use std::ops::Range;

/// Tells the bytes of JSON's strings from the rest, one byte at a time.
#[derive(Clone, Copy, Default)]
pub struct Lexer {
    in_string: bool,
    after_backslash: bool,
}

impl Lexer {
    /// Moves past `byte`, and says whether it lies outside all strings. A quote belongs to its string.
    #[inline]
    pub fn is_outside_string(&mut self, byte: u8) -> bool {
        match byte {
            _ if !self.in_string => {
                self.in_string = byte == b'"';
                return !self.in_string;
            }
            _ if self.after_backslash => self.after_backslash = false,
            b'\\' => self.after_backslash = true,
            b'"' => self.in_string = false,
            _ => {}
        }
        false
    }
}

/// The bytes of `json` that lie outside its strings, each with its position.
pub fn outside_strings(json: &[u8]) -> impl Iterator<Item = (usize, u8)> {
    let mut lexer = Lexer::default();
    json.iter().copied().enumerate().filter(move |(_, byte)| lexer.is_outside_string(*byte))
}

/// How much a JSON text holds, which tells what parsing it would cost.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Census {
    /// One for each item or field but the first of its container.
    pub commas: u64,
    /// The fields of all objects.
    pub keys: u64,
    /// Arrays and objects.
    pub containers: u64,
}

impl Census {
    /// Counts without allocating.
    pub fn of(json: &[u8]) -> Self {
        let mut census = Self::default();
        for (_, byte) in outside_strings(json) {
            match byte {
                b',' => census.commas += 1,
                b':' => census.keys += 1,
                b'[' | b'{' => census.containers += 1,
                _ => {}
            }
        }
        census
    }
}

/// About how many bytes `json` takes as a `serde_json::Value`.
pub fn parsed_size(json: &[u8]) -> u64 {
    let Census { commas, keys, containers } = Census::of(json);
    json.len() as u64 + 80 * commas + 72 * keys + 320 * containers
}

/// Where each item of an array, or each `"key": value` of an object, lies in its text.
pub fn members(json: &str) -> impl Iterator<Item = Range<usize>> {
    let (mut depth, mut start) = (0_usize, 0);
    let spans = outside_strings(json.as_bytes()).filter_map(move |(at, byte)| {
        let ends_member = depth == 1 && matches!(byte, b',' | b']' | b'}');
        match byte {
            b'[' | b'{' if depth == 0 => (depth, start) = (1, at + 1),
            b'[' | b'{' => depth += 1,
            b']' | b'}' => depth = depth.saturating_sub(1),
            _ => {}
        }
        ends_member.then(|| std::mem::replace(&mut start, at + 1)..at)
    });
    spans.map(|span| trimmed(json, span)).filter(|span| !span.is_empty())
}

/// `span` without the white space at its ends.
pub fn trimmed(json: &str, span: Range<usize>) -> Range<usize> {
    let text = json.get(span.clone()).unwrap_or_default();
    let start = span.start + text.len() - text.trim_ascii_start().len();
    start..start + text.trim_ascii().len()
}

/// The length of the string that `json` starts with, with its quotes.
fn string_length(json: &str) -> usize {
    let mut at = 1;
    while let Some(offset) = json.as_bytes().get(at..).and_then(|rest| memchr::memchr2(b'"', b'\\', rest)) {
        if json.as_bytes()[at + offset] == b'"' {
            return at + offset + 1;
        }
        at += offset + 2;
    }
    json.len()
}

/// The text that a JSON string stands for.
pub fn unquoted(string: &str) -> Cow<'_, str> {
    match string.strip_prefix('"').and_then(|rest| rest.strip_suffix('"')) {
        Some(plain) if !plain.contains('\\') => plain.into(),
        _ => serde_json::from_str::<String>(string).map_or(string.into(), Cow::Owned),
    }
}

/// The key and the value's text in one of an object's [`members`].
pub fn split_field(member: &str) -> (Cow<'_, str>, &str) {
    let (key, rest) = member.split_at(string_length(member));
    (unquoted(key), rest.trim_ascii_start().trim_start_matches(':').trim_ascii_start())
}

/// The keys of an object, each with its value's text. Anything else has none.
pub fn fields(json: &str) -> impl Iterator<Item = (Cow<'_, str>, &str)> {
    let object = if json.trim_ascii_start().starts_with('{') { json } else { "" };
    members(object).map(|span| split_field(&object[span]))
}

/// Where each string lies, with its quotes, and whether it is a key.
pub fn strings(json: &str) -> impl Iterator<Item = (Range<usize>, bool)> {
    let mut end = 0;
    std::iter::from_fn(move || {
        let start = end + json[end..].find('"')?;
        end = start + string_length(&json[start..]);
        Some((start..end, json[end..].trim_ascii_start().starts_with(':')))
    })
}

/// Calls `replace` with each string, and whether it is a key, and puts the JSON that it returns in that
/// string's place. Gives `None` if nothing was replaced.
pub fn replace_strings<E>(
    json: &str,
    mut replace: impl FnMut(&str, bool) -> Result<Option<String>, E>,
) -> Result<Option<String>, E> {
    let (mut edited, mut copied) = (String::new(), 0);
    for (span, is_key) in strings(json) {
        if let Some(replacement) = replace(&unquoted(&json[span.clone()]), is_key)? {
            edited.extend([&json[copied..span.start], &replacement]);
            copied = span.end;
        }
    }
    Ok((copied > 0).then(|| edited + &json[copied..]))
}

/// `text` as a JSON string.
pub fn quoted(text: &str) -> String {
    serde_json::to_string(text).unwrap_or_default()
}

/// `json` as a tree, unless it is not JSON or that would take more than four times its text and 64 MiB.
pub fn parse_bounded(json: &[u8]) -> Option<serde_json::Value> {
    (parsed_size(json) <= 4 * json.len() as u64 + (64 << 20)).then(|| serde_json::from_slice(json).ok())?
}

/// Whether two texts are the same value, whatever their spacing, escapes and order of keys.
pub fn same(left: &str, right: &str) -> bool {
    const MAX_DEPTH: usize = 128;
    fn digest(json: &str, hasher: &RandomState, depth: usize) -> u64 {
        let inner = |json| digest(json, hasher, depth + 1);
        match json.as_bytes().first() {
            _ if depth > MAX_DEPTH => hasher.hash_one(json),
            Some(b'[') => members(json).fold(0, |before, span| hasher.hash_one((before, inner(&json[span])))),
            Some(b'{') => {
                fields(json).map(|(key, value)| hasher.hash_one((key, inner(value)))).fold(1, u64::wrapping_add)
            }
            _ => hasher.hash_one(
                serde_json::from_str::<serde_json::Value>(json).map_or_else(|_| json.to_owned(), |it| it.to_string()),
            ),
        }
    }
    let hasher = RandomState::new();
    left == right || digest(left.trim(), &hasher, 0) == digest(right.trim(), &hasher, 0)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_chosen_strings_change() {
        let json = r#"{"a" : ["a", "\"a\\", 123456789012345678901234567890], "b": "\u0061"}"#;
        let edited = replace_strings::<()>(json, |text, is_key| Ok((text == "a" && !is_key).then(|| "[1]".into())));
        assert_eq!(edited.unwrap().unwrap(), r#"{"a" : [[1], "\"a\\", 123456789012345678901234567890], "b": [1]}"#);
    }

    #[test]
    fn members_end_only_at_their_own_containers_commas() {
        let json = r#" [ 1, "a,\"]" ,[2, {"b": 3}],
            {} ] "#;
        let items: Vec<_> = members(json).map(|span| &json[span]).collect();
        assert_eq!(items, ["1", r#""a,\"]""#, r#"[2, {"b": 3}]"#, "{}"]);
        assert_eq!(members("[ ]").count() + members("7").count() + fields("[1]").count(), 0);
        assert_eq!(fields(r#"{"a:\n" : [1], "": 2}"#).collect::<Vec<_>>(), [("a:\n".into(), "[1]"), ("".into(), "2")]);
    }

    #[test]
    fn a_census_leaves_out_what_is_inside_strings() {
        assert_eq!(Census::of(br#"{"a": [1, "[,:\"{"]}"#), Census { commas: 1, keys: 1, containers: 2 });
    }

    #[test]
    fn the_order_of_keys_does_not_count_and_that_of_items_does() {
        assert!(same(r#"{"a": [1, "\u0062"], "c": {}}"#, r#"{"c":{},"a":[1,"b"]}"#));
        for (left, right) in [("[1,2]", "[2,1]"), ("[]", "{}"), ("[[]]", "[]"), (r#"{"a":1}"#, r#"{"a":"1"}"#)] {
            assert!(!same(left, right), "{left} {right}");
        }
    }
}
