//! One row of the input: as its file has it, and as a step gets it.

use std::fmt::Display;

use anyhow::Result;
use stepbox_policy::json::quoted;
use stepbox_policy::{ErrorKind, StepError};

use crate::MAX_EXCEL_ROWS;
use crate::cell::Cell;

/// One row, ready to run.
pub struct InputRow {
    /// Its arguments as a JSON object, or why it has none.
    pub args: Result<String, StepError>,
    /// The JSON of each column that is kept, on one line. Empty if the row cannot be read.
    pub kept: Vec<String>,
    /// If they are wanted, its cells as a JSON array, or the object that it is.
    pub cells: Option<String>,
    /// About what share of the input lies before its end.
    pub progress: f32,
}

/// `unit` is what the file counts in: lines or rows.
pub(super) fn bad_row(unit: &str, number: u64, why: impl Display) -> StepError {
    StepError::new(ErrorKind::BadArgs, format!("{unit} {number}: {why}")).named("BadRow")
}

impl From<StepError> for InputRow {
    fn from(error: StepError) -> Self {
        Self { args: Err(error), kept: Vec::new(), cells: None, progress: 0.0 }
    }
}

/// One row of a table.
pub(super) struct Record {
    /// Where it begins, from 1.
    pub(super) line: u64,
    pub(super) cells: Vec<Cell>,
    /// Why its cells cannot be trusted.
    pub(super) flaw: Option<String>,
    pub(super) progress: f32,
}

impl Record {
    pub(super) fn is_blank(&self) -> bool {
        self.flaw.is_none() && self.cells.iter().all(Cell::is_blank)
    }

    /// Its cells as the names of columns.
    pub(super) fn names(&self) -> Vec<String> {
        self.cells.iter().map(|cell| cell.text().trim().trim_matches('"').to_owned()).collect()
    }
}

/// After an error, nothing more is read.
pub(super) type Records = Box<dyn Iterator<Item = Result<Record>> + Send>;

/// A second pass over a file, which is opened only when a cell can be read in two ways. It goes on until another
/// cell shows which is meant, and from there if that happens again. A pipe has none.
pub(super) type Lookahead<T> = Box<dyn Iterator<Item = T> + Send>;

/// A table whose header has been found.
pub(super) struct Source {
    pub(super) header: Record,
    /// What lies above the header.
    pub(super) preamble: Vec<Record>,
    pub(super) records: Records,
    pub(super) kind: SourceKind,
    /// How many records can be read without waiting for more input. They are all that a pipe can look ahead.
    pub(super) at_hand: usize,
}

impl Source {
    pub(super) fn overflows_sheet(self) -> bool {
        self.kind != SourceKind::Sheet
            && self
                .records
                .map_while(Result::ok)
                .filter(|record| self.kind.is_row(record))
                .nth(MAX_EXCEL_ROWS)
                .is_some()
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum SourceKind {
    /// With this delimiter.
    Delimited(u8),
    Sheet,
    Parquet,
}

impl SourceKind {
    /// Parquet has no blank lines, so a row of nulls is meant.
    pub(super) fn is_row(self, record: &Record) -> bool {
        self == Self::Parquet || !record.is_blank()
    }

    pub(super) fn unit(self) -> &'static str {
        if matches!(self, Self::Delimited(_)) { "line" } else { "row" }
    }
}

/// Adds a field to `object`, which is empty or begun. [`close_object`] ends it.
pub(super) fn push_field(object: &mut String, name: &str, json: &str) {
    object.push(if object.is_empty() { '{' } else { ',' });
    object.extend([&quoted(name), ":", json]);
}

pub(super) fn close_object(object: String) -> String {
    if object.is_empty() { "{}".to_owned() } else { object + "}" }
}

/// In JSON, a line break can only lie between tokens.
pub(super) fn one_line(json: &str) -> String {
    json.replace(['\n', '\r'], "")
}
