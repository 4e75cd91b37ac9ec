//! Text as people save it, and positions in it.

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use stepbox_policy::{ErrorKind, StepError};

/// Reads UTF-8 or UTF-16, with or without a byte-order mark, or the encoding that a Python
/// `coding:` comment names. The error says where the text stops being valid.
pub fn decode(bytes: &[u8]) -> Result<String, String> {
    let (encoding, mark_length) = Encoding::for_bom(bytes).unwrap_or_else(|| match bytes {
        [0, second, ..] if *second != 0 => (UTF_16BE, 0),
        [first, 0, ..] if *first != 0 => (UTF_16LE, 0),
        _ => (declared_encoding(bytes).unwrap_or(UTF_8), 0),
    });
    let (text, malformed) = encoding.decode_without_bom_handling(&bytes[mark_length..]);
    if !malformed {
        return Ok(text.into_owned());
    }
    let line = text.split('\u{fffd}').next().unwrap_or_default().split('\n').count();
    Err(format!("line {line} is not valid {}; save the file as UTF-8", encoding.name()))
}

fn declared_encoding(bytes: &[u8]) -> Option<&'static Encoding> {
    let comments = bytes.split(|byte| *byte == b'\n').take(2).filter(|line| line.starts_with(b"#"));
    let label = comments.filter_map(|line| str::from_utf8(line).ok()).find_map(|line| {
        let rest = line.split_once("coding")?.1.strip_prefix([':', '='])?;
        rest.split_whitespace().next()
    })?;
    Encoding::for_label(label.replace("latin-1", "latin1").as_bytes())
}

/// An error at the byte `offset` of `source`, with that line and a caret as its stack.
pub(crate) fn located(kind: ErrorKind, path: &str, source: &str, offset: usize, message: &str) -> StepError {
    const SHOWN_AROUND: usize = 80;
    let (before, after) = source.split_at(source.floor_char_boundary(offset));
    let start: Vec<_> = before.rsplit('\n').next().unwrap_or_default().chars().collect();
    let (line, column) = (before.split('\n').count(), start.len() + 1);
    let start: String = start[start.len().saturating_sub(SHOWN_AROUND)..].iter().collect();
    let end: String = after.lines().next().unwrap_or_default().chars().take(SHOWN_AROUND).collect();
    let indent: String = start.chars().map(|character| if character == '\t' { '\t' } else { ' ' }).collect();
    let mut error = StepError::new(kind, format!("{path}:{line}:{column}: {message}"));
    error.stack = Some(format!("    {start}{end}\n    {indent}^").into());
    error
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_usual_way_of_saving_gives_the_same_text() {
        let text = "x = 'é'\n";
        let utf16 = |text: &str, bytes: fn(u16) -> [u8; 2]| text.encode_utf16().flat_map(bytes).collect::<Vec<_>>();
        let marked = format!("\u{feff}{text}");
        for bytes in [
            text.into(),
            marked.clone().into(),
            utf16(&marked, u16::to_le_bytes),
            utf16(&marked, u16::to_be_bytes),
            utf16(text, u16::to_le_bytes),
        ] {
            assert_eq!(decode(&bytes).as_deref(), Ok(text));
        }
        assert!(decode(b"# -*- coding: latin-1 -*-\nx = '\xe9'\n").unwrap().ends_with(text));
        assert_eq!(decode(b"\n\nx = '\xe9'").unwrap_err(), "line 3 is not valid UTF-8; save the file as UTF-8");
    }
}
