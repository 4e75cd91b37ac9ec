//! Checks and bounds the text that crosses a step's boundary.

use serde_json::value::RawValue;
use stepbox_policy::{ErrorKind, Limit, Limits, MAX_JSON_DEPTH, StepError};

/// The most of an error's name, message or stack that is kept.
pub const MAX_ERROR_TEXT: usize = 64 << 10;
/// Ends a text that was longer.
pub const CUT: &str = "… (cut)";

pub(crate) fn cut(mut text: String) -> String {
    if text.len() > MAX_ERROR_TEXT {
        text.truncate(text.floor_char_boundary(MAX_ERROR_TEXT));
        text.push_str(CUT);
    }
    text
}

/// Checks that `text` is a JSON object that every language and every later hop can read.
pub fn check_arguments(text: &str, limits: &Limits) -> Result<(), StepError> {
    if text.len() as u64 > limits.max_args {
        return Err(limits.exceeded(Limit::Args));
    }
    let problem = match serde_json::from_str::<&RawValue>(text) {
        Err(error) => format!("are not JSON: {error}"),
        Ok(value) if !value.get().starts_with('{') => "must be a JSON object, such as {\"name\": 1}".to_owned(),
        Ok(_) => match unportable(text.as_bytes()) {
            Some(problem) => format!("hold {problem}"),
            None => return Ok(()),
        },
    };
    Err(StepError::new(ErrorKind::BadArgs, format!("the arguments {problem}")))
}

pub(crate) fn checked_result(bytes: &[u8], limits: &Limits) -> Result<Box<RawValue>, StepError> {
    if bytes.len() as u64 > limits.max_result {
        return Err(limits.exceeded(Limit::Result));
    }
    let problem = match (serde_json::from_slice::<&RawValue>(bytes), unportable(bytes)) {
        (Err(error), _) => format!("is not JSON: {error}"),
        (Ok(_), Some(problem)) => format!("holds {problem}"),
        (Ok(value), None) => return Ok(value.to_owned()),
    };
    Err(StepError::new(ErrorKind::BadResult, format!("the result {problem}")))
}

/// Finds what `RawValue` lets through but a full parse would refuse.
fn unportable(json: &[u8]) -> Option<String> {
    if is_too_deep(json) {
        return Some(format!("nesting beyond the depth limit of {MAX_JSON_DEPTH}; flatten it"));
    }
    has_lone_surrogate(json).then(|| "text with half of a surrogate pair, which is not valid Unicode".to_owned())
}

/// Every byte of every argument passes here. The shared lexer branches at each quote, and takes twice as long.
fn is_too_deep(json: &[u8]) -> bool {
    let (mut depth, mut in_string, mut bytes) = (0_usize, false, json.iter());
    while let Some(&byte) = bytes.next() {
        in_string ^= byte == b'"';
        // One comparison for the brackets, the braces and the backslash.
        if !(b'{'..=b'}').contains(&(byte | 0x20)) {
            continue;
        }
        match byte {
            b'\\' => _ = bytes.next(),
            _ if in_string => {}
            b'[' | b'{' if depth == MAX_JSON_DEPTH => return true,
            b'[' | b'{' => depth += 1,
            _ => depth = depth.saturating_sub(1),
        }
    }
    false
}

fn has_lone_surrogate(json: &[u8]) -> bool {
    let surrogate = |at: usize| match json.get(at..)? {
        [b'\\', b'u', b'd' | b'D', b'8' | b'9' | b'a' | b'b' | b'A' | b'B', ..] => Some(Half::High),
        [b'\\', b'u', b'd' | b'D', b'c'..=b'f' | b'C'..=b'F', ..] => Some(Half::Low),
        _ => None,
    };
    // Far quicker than stopping at each escaped quote.
    if memchr::memmem::find(json, b"\\u").is_none() {
        return false;
    }
    let mut next = 0;
    while let Some(at) = json.get(next..).and_then(|rest| Some(next + memchr::memchr(b'\\', rest)?)) {
        next = match (surrogate(at), surrogate(at + 6)) {
            (Some(Half::High), Some(Half::Low)) => at + 12,
            (Some(_), _) => return true,
            (None, _) => at + 2,
        };
    }
    false
}

enum Half {
    High,
    Low,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_scan_refuses_exactly_what_a_full_parse_refuses() {
        for json in
            [r#""\ud83d\ude00""#, r#""\\ud83d""#, r#""\ud83d""#, r#""\ude00\ud83d""#, r#""\ud83dx""#, r#"["\"["]"#]
        {
            assert_eq!(
                unportable(json.as_bytes()).is_none(),
                serde_json::from_str::<serde_json::Value>(json).is_ok(),
                "{json}"
            );
        }
    }

    #[test]
    fn depth_counts_only_brackets_outside_strings() {
        let nested = |depth| format!("{}\"[[[\"{}", "[".repeat(depth), "]".repeat(depth));
        assert_eq!(unportable(nested(MAX_JSON_DEPTH).as_bytes()), None);
        assert!(unportable(nested(MAX_JSON_DEPTH + 1).as_bytes()).is_some());
    }
}
