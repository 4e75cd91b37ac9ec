//! Writes CSV and TSV.

use std::fs::File;
use std::io::Write;

use anyhow::Result;

use super::value::Value;
use crate::Notes;

pub(super) struct DelimitedWriter {
    writer: csv::Writer<File>,
    record: csv::ByteRecord,
    /// Until it has been said that text was guarded.
    notes: Option<Notes>,
}

/// Whether a spreadsheet would run `text` as a formula. Signed numbers and telephone numbers call nothing.
fn looks_like_formula(text: &str) -> bool {
    match text.trim_ascii_start().as_bytes() {
        [b'=' | b'@', _, ..] => true,
        [b'+' | b'-', rest @ ..] => {
            !rest.iter().all(|sign| b"0123456789 .,-+/()%'".contains(sign)) && text.parse::<f64>().is_err()
        }
        _ => false,
    }
}

impl DelimitedWriter {
    pub(super) fn new(mut file: File, delimiter: u8, names: &[String], notes: Notes) -> Result<Self> {
        // Without the mark, Excel takes UTF-8 for the machine's own encoding.
        file.write_all("\u{feff}".as_bytes())?;
        let writer = csv::WriterBuilder::new().delimiter(delimiter).buffer_capacity(64 << 10).from_writer(file);
        let mut writer = Self { writer, record: csv::ByteRecord::new(), notes: Some(notes) };
        writer.write(&names.iter().map(|name| Value::Text(name.into())).collect::<Vec<_>>())?;
        Ok(writer)
    }

    pub(super) fn write(&mut self, values: &[Value<'_>]) -> Result<()> {
        self.record.clear();
        for value in values {
            match value {
                Value::Empty => self.record.push_field(b""),
                Value::Text(text) | Value::Moment(text) if looks_like_formula(text) => {
                    if let Some(notes) = self.notes.take() {
                        notes("text that a spreadsheet would run as a formula has a ' before it; .xlsx and .jsonl keep it as it is".to_owned());
                    }
                    self.record.push_field(format!("'{text}").as_bytes());
                }
                Value::Text(text) | Value::Moment(text) => self.record.push_field(text.as_bytes()),
                Value::Number(number) => self.record.push_field(number.as_bytes()),
                Value::Bool(flag) => self.record.push_field(if *flag { b"true" } else { b"false" }),
            }
        }
        Ok(self.writer.write_byte_record(&self.record)?)
    }

    pub(super) fn flush(&mut self) -> Result<()> {
        Ok(self.writer.flush()?)
    }
}
