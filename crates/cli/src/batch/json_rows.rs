//! Rows of JSON. They are cut apart before they are parsed, so that a bad one spoils no other.

use std::io::{self, BufRead};

use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox::UnknownArguments;
use stepbox_policy::format_size;
use stepbox_policy::json::Lexer;

use super::row::{InputRow, NOT_UTF8, Text, bad_row};
use crate::output;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Layout {
    /// One object on each line.
    Lines,
    /// One array of objects.
    Array,
    /// Objects that span lines, one after the other.
    Objects,
}

/// Follows the brackets and strings of JSON text.
#[derive(Default)]
struct Scanner {
    depth: usize,
    lexer: Lexer,
}

impl Scanner {
    /// Whether `byte` lies between rows, rather than in one.
    fn separates(&mut self, byte: u8, layout: Layout) -> bool {
        let between = usize::from(layout == Layout::Array);
        match byte {
            _ if layout == Layout::Lines => return byte == b'\n',
            _ if !self.lexer.is_outside_string(byte) => {}
            b'[' | b'{' => {
                self.depth += 1;
                return self.depth <= between;
            }
            b']' | b'}' => {
                self.depth = self.depth.saturating_sub(1);
                return self.depth < between;
            }
            b',' => return self.depth <= between,
            b'\n' => return self.depth == 0,
            _ => {}
        }
        false
    }
}

pub(super) struct JsonRows {
    text: Option<Text>,
    layout: Layout,
    scanner: Scanner,
    line: u64,
    bytes_read: u64,
    keep: Vec<String>,
    max_row: u64,
    /// The schema, until the first row has been compared with it.
    unchecked: Option<Value>,
}

impl JsonRows {
    pub(super) fn new(text: Text, layout: Layout, schema: &Value, keep: &[String], max_row: u64) -> Self {
        let unchecked = schema["properties"].is_object().then(|| schema.clone());
        Self {
            text: Some(text),
            layout,
            scanner: Scanner::default(),
            line: 1,
            bytes_read: 0,
            keep: keep.to_vec(),
            max_row,
            unchecked,
        }
    }

    /// The next row's first line and its bytes, of which no more are kept than it takes to see that there are too many.
    fn cut(&mut self) -> io::Result<Option<(u64, Vec<u8>)>> {
        let (mut row, mut start) = (Vec::new(), self.line);
        while let Some(text) = &mut self.text {
            let buffer = text.fill_buf()?;
            if buffer.is_empty() {
                self.text = None;
                if self.scanner.depth > 0 && row.is_empty() {
                    return Err(io::Error::other("the input ends before its array is closed"));
                }
                break;
            }
            let (mut used, mut is_whole) = (0, false);
            for byte in buffer {
                used += 1;
                start = if row.is_empty() { self.line } else { start };
                self.line += u64::from(*byte == b'\n');
                if self.scanner.separates(*byte, self.layout) {
                    is_whole = !row.is_empty();
                } else if row.len() as u64 <= self.max_row && !(row.is_empty() && byte.is_ascii_whitespace()) {
                    row.push(*byte);
                }
                if is_whole {
                    break;
                }
            }
            text.consume(used);
            self.bytes_read += used as u64;
            if is_whole {
                return Ok(Some((start, row)));
            }
        }
        // The last row of an array that was never closed may look whole, but others may be missing.
        if self.scanner.depth > 0 && !row.is_empty() {
            self.line = start;
            self.scanner.depth = 0;
            return Err(io::Error::other("the input ends inside this row, or before its array is closed"));
        }
        Ok(Some((start, row)).filter(|(_, row)| !row.is_empty()))
    }

    fn parse(&mut self, line: u64, row: Vec<u8>) -> Result<InputRow, stepbox::StepError> {
        if row.len() as u64 > self.max_row {
            return Err(bad_row(
                line,
                format!("the row is larger than {}; raise that with --max-args", format_size(self.max_row)),
            ));
        }
        let mut row = String::from_utf8(row).map_err(|_| bad_row(line, format!("the row {NOT_UTF8}")))?;
        // Joined files have a byte-order mark in the middle, and rows copied from an array end in a comma.
        row.truncate(row.trim_end().trim_end_matches(',').len());
        row.drain(..row.len() - row.trim_start_matches('\u{feff}').len());
        let not_json = |error: serde_json::Error| {
            bad_row(
                line,
                format!("the row is not JSON: {}", error.to_string().replace("at line 1 column", "at column")),
            )
        };
        if !serde_json::from_str::<&RawValue>(&row).map_err(not_json)?.get().starts_with('{') {
            return Err(bad_row(line, "the row must be a JSON object, such as {\"name\": 1}"));
        }
        if self.keep.is_empty() && self.unchecked.is_none() {
            return Ok(InputRow { args: Ok(row), kept: Vec::new(), end: self.bytes_read });
        }
        let fields: IndexMap<String, &RawValue> = serde_json::from_str(&row).map_err(not_json)?;
        let unkept = fields.keys().filter(|key| !self.keep.contains(key));
        if let Some(unknown) = self.unchecked.take().and_then(|schema| UnknownArguments::among(unkept, &schema)) {
            let (names, parameters) =
                (stepbox_policy::listed(unknown.names.iter().map(String::as_str)), unknown.parameters.join(", "));
            output::diagnose("warning", &format!("the first row has {names}, but the parameters are {parameters}"));
        }
        let kept = self
            .keep
            .iter()
            .map(|name| (name.clone(), one_line(fields.get(name).copied().unwrap_or(RawValue::NULL))))
            .collect();
        Ok(InputRow { args: Ok(row), kept, end: self.bytes_read })
    }
}

/// In JSON, a line break can only lie between tokens.
pub(super) fn one_line(json: &RawValue) -> Box<RawValue> {
    RawValue::from_string(json.get().replace(['\n', '\r'], "")).unwrap_or_default()
}

impl Iterator for JsonRows {
    type Item = InputRow;

    fn next(&mut self) -> Option<InputRow> {
        let row = match self.cut() {
            Ok(row) => row.map(|(line, row)| self.parse(line, row))?,
            Err(error) => {
                (self.text, self.scanner.depth) = (None, 0);
                Err(bad_row(self.line, error))
            }
        };
        Some(row.unwrap_or_else(InputRow::from))
    }
}
