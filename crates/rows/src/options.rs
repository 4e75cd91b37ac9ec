//! What the user says about an input, and what the step asks of it.

use encoding_rs::Encoding;
use serde_json::Value;

use crate::{DateFormat, DecimalMark, Notes, Spelling};

/// How to read an input.
#[derive(Clone)]
pub struct ReadOptions {
    /// The JSON Schema of a row.
    pub schema: Value,
    /// The parameters whose type is only that of their default. Values of JSON go to them as they are.
    pub inferred: Vec<String>,
    /// JavaScript may get the row. It rounds long integers, and takes milliseconds for a date.
    pub is_javascript: bool,
    /// The schema is that of a flow, where `object` means any value.
    pub is_form: bool,
    /// The parameters that every row is given from elsewhere.
    pub shared: Vec<String>,
    /// Columns, each with its parameter.
    pub map: Vec<(String, String)>,
    /// The columns that are copied to the output.
    pub keep: Vec<String>,
    /// Rows carry all of their cells, for an output that is a table.
    pub keeps_cells: bool,
    /// An earlier batch has numbered the rows from the same header, so a doubt about it stops nothing.
    pub is_resumed: bool,
    /// The sheet of a workbook.
    pub sheet: Option<String>,
    /// The encoding of text that is not Unicode.
    pub encoding: Option<&'static Encoding>,
    /// What marks decimals. Without it, the input must show that.
    pub decimal_mark: Option<DecimalMark>,
    /// How dates are written. Without it, the input must show that.
    pub date_format: Option<DateFormat>,
    /// The most bytes in a row.
    pub max_row: u64,
    /// For the options that messages name.
    pub spelling: Spelling,
    /// Where notes go.
    pub notes: Notes,
}

impl ReadOptions {
    /// Notes `what` with the first few of `names`, if there are any.
    pub(crate) fn note_names<'a>(&self, what: &str, names: impl Iterator<Item = &'a String>) {
        let names: Vec<_> = names.take(20).map(String::as_str).collect();
        if !names.is_empty() {
            (self.notes)(format!("{what}: {}", names.join(", ")));
        }
    }

    pub(crate) fn not_utf8(&self) -> String {
        let option = (self.spelling)("encoding");
        format!("is not valid UTF-8; name the file's encoding, such as windows-1252, with {option}")
    }
}
