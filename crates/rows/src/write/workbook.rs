//! Writes an Excel workbook, a row at a time.

use std::borrow::Cow;
use std::fs::File;
use std::io::{BufWriter, Write};
use std::path::Path;

use anyhow::{Result, ensure};
use jiff::civil::DateTime;
use rust_xlsxwriter::{ExcelDateTime, Format, Workbook, Worksheet};

use super::value::Value;
use crate::Notes;

/// How many rows a sheet holds below its header.
pub const MAX_EXCEL_ROWS: usize = (1 << 20) - 1;
const MAX_COLUMNS: usize = 1 << 14;
/// In UTF-16 code units.
const MAX_TEXT: usize = 32_767;
const CUT: &str = " [cut: too long for a cell]";
/// Excel rounds after this many digits.
const KEPT_DIGITS: usize = 15;

pub(super) struct WorkbookWriter {
    file: File,
    workbook: Workbook,
    sheet: Worksheet,
    row: u32,
    formats: Formats,
    /// Until it has been said that text was cut.
    notes: Option<Notes>,
}

struct Formats {
    text: Format,
    integer: Format,
    date: Format,
    date_time: Format,
}

/// `number` as a float, if that loses none of its digits.
fn as_float(number: &str) -> Option<f64> {
    fn mantissa(number: &str) -> &str {
        number.split(['e', 'E']).next().unwrap_or(number)
    }
    let significant = |number: &str| mantissa(number).replace(['-', '.'], "").trim_matches('0').to_owned();
    let whole_digits = mantissa(number).trim_start_matches('-').split('.').next()?.len();
    let float: f64 = number.parse().ok().filter(|_| whole_digits <= KEPT_DIGITS)?;
    (significant(&format!("{float:e}")) == significant(number)).then_some(float)
}

/// `None` for what a sheet has no date for: a time alone, a time zone, or a day before March 1900.
fn as_date(text: &str) -> Option<ExcelDateTime> {
    let has_zone = text.get(10..)?.contains(['Z', '+', '-']);
    let at = text.parse::<DateTime>().ok().filter(|at| !has_zone && at.date() >= jiff::civil::date(1900, 3, 1))?;
    let date = ExcelDateTime::from_ymd(at.year() as u16, at.month() as u8, at.day() as u8).ok()?;
    let second = f64::from(at.second()) + f64::from(at.subsec_nanosecond()) / 1e9;
    date.and_hms(at.hour() as u16, at.minute() as u8, second).ok()
}

impl WorkbookWriter {
    pub(super) fn new(file: File, folder: &Path, names: &[String], notes: Notes) -> Result<Self> {
        ensure!(names.len() <= MAX_COLUMNS, "a sheet holds {MAX_COLUMNS} columns; write .csv or .jsonl");
        let mut workbook = Workbook::new();
        workbook.set_tempdir(folder)?;
        let sheet = workbook.new_worksheet_with_constant_memory()?;
        let format = |code: &str| Format::new().set_num_format(code);
        let formats = Formats {
            text: format("@"),
            integer: format("0"),
            date: format("yyyy-mm-dd"),
            date_time: format("yyyy-mm-dd hh:mm:ss"),
        };
        let mut writer = Self { file, workbook, sheet, row: 1, formats, notes: Some(notes) };
        let bold = Format::new().set_bold();
        writer.sheet.set_name("Results")?.set_freeze_panes(1, 0)?;
        for (column, name) in (0..).zip(names) {
            // Wide enough for a date with its time, which is otherwise shown as ###.
            writer.sheet.set_column_width(column, name.chars().count().clamp(19, 40) as f64)?;
            let name = writer.fitting(name);
            writer.sheet.write_string_with_format(0, column, name, &bold)?;
        }
        Ok(writer)
    }

    fn fitting<'a>(&mut self, text: &'a str) -> Cow<'a, str> {
        if text.len() <= MAX_TEXT || text.encode_utf16().count() <= MAX_TEXT {
            return text.into();
        }
        if let Some(notes) = self.notes.take() {
            notes(format!(
                "row {} of the sheet has text of more than {MAX_TEXT} characters, which is cut and marked so; .csv and .jsonl keep it whole",
                self.row + 1
            ));
        }
        format!("{}{CUT}", &text[..text.floor_char_boundary(MAX_TEXT - CUT.len())]).into()
    }

    fn write_text(&mut self, column: u16, text: &str) -> Result<()> {
        let text = self.fitting(text);
        // The format keeps it text when someone edits the cell. Excel shows long text in that format as ###.
        match text.len() {
            0 => return Ok(()),
            1..=255 => self.sheet.write_string_with_format(self.row, column, text, &self.formats.text)?,
            _ => self.sheet.write_string(self.row, column, text)?,
        };
        Ok(())
    }

    fn write_value(&mut self, column: u16, value: &Value<'_>) -> Result<()> {
        let Self { sheet, row, formats, .. } = self;
        match value {
            Value::Empty => return Ok(()),
            Value::Text(text) => return self.write_text(column, text),
            Value::Bool(flag) => sheet.write_boolean(*row, column, *flag)?,
            Value::Number(number) => match as_float(number) {
                // The usual format would show 1.23457E+11.
                Some(float) if float.fract() == 0.0 && (1e11..1e15).contains(&float.abs()) => {
                    sheet.write_number_with_format(*row, column, float, &formats.integer)?
                }
                Some(float) => sheet.write_number(*row, column, float)?,
                None => return self.write_text(column, number),
            },
            Value::Moment(text) => match as_date(text) {
                Some(date) => {
                    let format = if text.contains('T') { &formats.date_time } else { &formats.date };
                    sheet.write_datetime_with_format(*row, column, date, format)?
                }
                None => return self.write_text(column, text),
            },
        };
        Ok(())
    }

    pub(super) fn write(&mut self, values: &[Value<'_>]) -> Result<()> {
        for (column, value) in (0..).zip(values) {
            self.write_value(column, value)?;
        }
        self.row += 1;
        Ok(())
    }

    pub(super) fn finish(mut self) -> Result<()> {
        self.workbook.push_worksheet(self.sheet);
        save(self.workbook, self.file)
    }
}

fn save(mut workbook: Workbook, file: File) -> Result<()> {
    let mut file = BufWriter::new(file);
    workbook.save_to_writer(&mut file)?;
    Ok(file.flush()?)
}

pub(super) fn write_notice(file: File, message: &str) -> Result<()> {
    let mut workbook = Workbook::new();
    workbook.add_worksheet().write_string(0, 0, message)?;
    save(workbook, file)
}
