//! Rows of JSON. They are cut apart before they are parsed, so that a bad one spoils no other.

use std::io::{self, BufRead};

use anyhow::{Result, anyhow, ensure};
use serde_json::value::RawValue;
use stepbox_policy::format_size;
use stepbox_policy::json::Lexer;

use super::json_arguments::JsonArguments;
use super::row::{InputRow, Lookahead, bad_row, one_line};
use super::text::{Text, share};
use crate::ReadOptions;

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
    text: Option<Box<dyn BufRead + Send>>,
    size: Option<u64>,
    layout: Layout,
    scanner: Scanner,
    line: u64,
    bytes_read: u64,
    arguments: JsonArguments,
    options: ReadOptions,
}

impl JsonRows {
    pub(super) fn new(text: Text, layout: Layout, lookahead: Lookahead<String>, options: &ReadOptions) -> Self {
        Self {
            text: Some(text.reader),
            size: text.size,
            layout,
            scanner: Scanner::default(),
            line: 1,
            bytes_read: 0,
            arguments: JsonArguments::new(lookahead, options),
            options: options.clone(),
        }
    }

    /// One that does not look ahead.
    pub(super) fn alone(text: Text, layout: Layout, options: &ReadOptions) -> Self {
        Self::new(text, layout, Box::new(std::iter::empty()), options)
    }

    /// The rows that are objects, as they are written.
    pub(super) fn into_objects(mut self) -> impl Iterator<Item = String> {
        std::iter::from_fn(move || self.cut().ok()?.map(|(_, row)| self.object(row))).flatten()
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
                } else if row.len() as u64 <= self.options.max_row && !(row.is_empty() && byte.is_ascii_whitespace()) {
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

    /// `row` as the text of a JSON object.
    fn object(&self, row: Vec<u8>) -> Result<String> {
        let ReadOptions { max_row, spelling, .. } = self.options;
        ensure!(
            row.len() as u64 <= max_row,
            "the row is larger than {}; raise that with {}",
            format_size(max_row),
            spelling("max_args")
        );
        let mut row = String::from_utf8(row).map_err(|_| anyhow!("the row {}", self.options.not_utf8()))?;
        // Joined files have a byte-order mark in the middle, and rows copied from an array end in a comma.
        row.truncate(row.trim_end().trim_end_matches(',').trim_end().len());
        row.drain(..row.len() - row.trim_start_matches('\u{feff}').trim_start().len());
        serde_json::from_str::<&RawValue>(&row).map_err(|error| {
            anyhow!("the row is not JSON: {}", error.to_string().replace("at line 1 column", "at column"))
        })?;
        ensure!(row.starts_with('{'), "the row must be a JSON object, such as {{\"name\": 1}}");
        Ok(row)
    }

    fn row(&mut self, line: u64, row: Vec<u8>) -> InputRow {
        let refused = |error: anyhow::Error| bad_row("line", line, format!("{error:#}"));
        let object = match self.object(row) {
            Ok(object) => object,
            Err(error) => return refused(error).into(),
        };
        InputRow {
            kept: self.arguments.kept(&object),
            cells: self.options.keeps_cells.then(|| one_line(&object)),
            args: self.arguments.of(line, object).map_err(refused),
            progress: share(self.bytes_read, self.size),
        }
    }
}

impl Iterator for JsonRows {
    type Item = InputRow;

    fn next(&mut self) -> Option<InputRow> {
        match self.cut() {
            Ok(row) => row.map(|(line, row)| self.row(line, row)),
            Err(error) => {
                (self.text, self.scanner.depth) = (None, 0);
                Some(bad_row("line", self.line, error).into())
            }
        }
    }
}
