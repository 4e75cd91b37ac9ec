//! The tables that a batch writes.

mod columns;
mod delimited;
mod value;
mod workbook;

use std::fs::File;
use std::path::Path;

use anyhow::{Result, bail};

pub use self::columns::{Columns, OutputRow};
use self::delimited::DelimitedWriter;
pub use self::workbook::MAX_EXCEL_ROWS;
use self::workbook::WorkbookWriter;
use crate::Notes;

/// The format of an output that is a table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TableFormat {
    /// With commas.
    Csv,
    /// With tabs.
    Tsv,
    /// An `.xlsx` workbook.
    Excel,
}

impl TableFormat {
    /// What the ending of `path` asks for. `None` is JSON Lines.
    pub fn of(path: &Path) -> Result<Option<Self>> {
        let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).unwrap_or_default();
        Ok(match ending.as_str() {
            "csv" => Some(Self::Csv),
            "tsv" => Some(Self::Tsv),
            "xlsx" => Some(Self::Excel),
            "xls" | "xlsm" | "xlsb" | "ods" | "parquet" | "gz" => {
                bail!("a batch cannot write .{ending}; end the name in .jsonl, .csv, .tsv or .xlsx")
            }
            _ => None,
        })
    }
}

enum Writer {
    Delimited(Box<DelimitedWriter>),
    Workbook(Box<WorkbookWriter>),
}

/// Writes a table whose columns are known.
pub struct TableWriter(Writer);

impl TableWriter {
    /// Begins a table in `file`. A workbook keeps its rows in a temporary file in `folder` until it is finished.
    pub fn new(format: TableFormat, file: File, folder: &Path, columns: &Columns, notes: Notes) -> Result<Self> {
        let names = columns.names();
        Ok(Self(match format {
            TableFormat::Csv => Writer::Delimited(DelimitedWriter::new(file, b',', &names, notes)?.into()),
            TableFormat::Tsv => Writer::Delimited(DelimitedWriter::new(file, b'\t', &names, notes)?.into()),
            TableFormat::Excel => Writer::Workbook(WorkbookWriter::new(file, folder, &names, notes)?.into()),
        }))
    }

    /// Writes a workbook to `file` that says only `message`.
    pub fn write_notice(file: File, message: &str) -> Result<()> {
        workbook::write_notice(file, message)
    }

    /// Adds `row`, unless `columns` lacks a column for it. That gives `false`.
    pub fn write(&mut self, columns: &Columns, row: &OutputRow<'_>) -> Result<bool> {
        let Some(values) = columns.values(row) else { return Ok(false) };
        match &mut self.0 {
            Writer::Delimited(writer) => writer.write(&values)?,
            Writer::Workbook(writer) => writer.write(&values)?,
        }
        Ok(true)
    }

    /// Lets other programs see the rows so far, if the format allows that.
    pub fn flush(&mut self) -> Result<()> {
        match &mut self.0 {
            Writer::Delimited(writer) => writer.flush(),
            Writer::Workbook(_) => Ok(()),
        }
    }

    /// Ends the table.
    pub fn finish(self) -> Result<()> {
        match self.0 {
            Writer::Delimited(mut writer) => writer.flush(),
            Writer::Workbook(writer) => writer.finish(),
        }
    }
}
