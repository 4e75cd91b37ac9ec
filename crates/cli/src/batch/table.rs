//! Rows of CSV and TSV. The step's schema says what each cell is; nothing is guessed from its look.

use std::io::{self, Cursor, Read};

use anyhow::{Result, bail, ensure};
use csv::{ByteRecord, ReaderBuilder};
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};

use super::cell::{Decimals, convert, has_decimal_comma};
use super::row::{InputRow, NOT_UTF8, Text, bad_row};
use crate::output;

const DELIMITERS: [u8; 4] = *b",;\t|";
/// The header is looked for among this many records at the start.
const HEADER_WITHIN: usize = 30;
const SAMPLE_BYTES: u64 = 256 << 10;

struct Column {
    position: usize,
    parameter: String,
    schema: Value,
    is_required: bool,
}

/// Where the next byte lies in a table that has a space after each delimiter.
#[derive(Clone, Copy)]
enum Place {
    AfterDelimiter,
    /// Where a quote opens a cell, or goes on with one.
    Edge,
    Plain,
    Quoted,
}

impl Place {
    /// Moves past `byte`, and tells whether it is such a space.
    fn passes_padding(&mut self, byte: u8, delimiter: u8) -> bool {
        let is_padding = matches!((*self, byte), (Self::AfterDelimiter, b' '));
        *self = match (*self, byte) {
            (Self::Quoted, b'"') => Self::Edge,
            (Self::Quoted, _) | (Self::AfterDelimiter | Self::Edge, b'"') => Self::Quoted,
            _ if byte == delimiter => Self::AfterDelimiter,
            _ if is_padding || matches!(byte, b'\n' | b'\r') => Self::Edge,
            _ => Self::Plain,
        };
        is_padding
    }
}

/// Makes every line end in `\n`, and ends a record that has grown too large, as one does after a stray quote.
struct Bounded {
    text: Box<dyn Read + Send>,
    since_record: u64,
    limit: u64,
    last_sign: u8,
    has_ended: bool,
    after_return: bool,
    /// With the delimiter, if the header has a space after each.
    padding: Option<(Place, u8)>,
}

impl Read for Bounded {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.since_record > self.limit.saturating_add(buffer.len() as u64) {
            return Err(io::Error::other(
                "the row is larger than --max-args allows; look for a quote that is not closed",
            ));
        }
        let mut length = 0;
        while length == 0 {
            let read = self.text.read(buffer)?;
            if read == 0 {
                break;
            }
            for at in 0..read {
                let byte = buffer[at];
                buffer[length] = if byte == b'\r' { b'\n' } else { byte };
                let is_padding =
                    self.padding.as_mut().is_some_and(|(place, delimiter)| place.passes_padding(byte, *delimiter));
                let ends_return = std::mem::replace(&mut self.after_return, byte == b'\r') && byte == b'\n';
                length += usize::from(!is_padding && !ends_return);
            }
        }
        self.last_sign = buffer[..length].trim_ascii_end().last().copied().unwrap_or(self.last_sign);
        (self.since_record, self.has_ended) = (self.since_record + length as u64, length == 0);
        Ok(length)
    }
}

pub(super) struct Table {
    reader: csv::Reader<Bounded>,
    record: ByteRecord,
    header: Vec<String>,
    columns: Vec<Column>,
    kept: Vec<(String, usize)>,
    decimals: Decimals,
    has_failed: bool,
}

fn reader<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

/// `Unit Price`, `unit_price` and `unitPrice` are one name.
fn plain(name: &str) -> String {
    name.chars().filter(|character| character.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

fn cells(record: &ByteRecord) -> Vec<String> {
    record.iter().map(|cell| String::from_utf8_lossy(cell).trim().trim_matches('"').to_owned()).collect()
}

/// The delimiter and the number of the record that names the most of `wanted`. Among equals, the
/// one that most records after it agree with in width, then the widest, then the first.
fn find_header(sample: &[u8], wanted: &[String]) -> Option<(u8, usize, Vec<String>)> {
    let mut candidates = Vec::new();
    for delimiter in DELIMITERS.into_iter().rev() {
        let records: Vec<_> = reader(delimiter, sample)
            .byte_records()
            .map_while(Result::ok)
            .take(2 * HEADER_WITHIN)
            .map(|record| cells(&record))
            .collect();
        for (number, names) in records.iter().enumerate().take(HEADER_WITHIN).rev() {
            let named = wanted.iter().filter(|wanted| names.iter().any(|name| plain(name) == **wanted)).count();
            let alike = records.iter().filter(|other| other.len() == names.len() && names.len() > 1).count();
            let filled = names.iter().filter(|name| !name.is_empty()).count();
            candidates.push(((named, alike, filled.min(2)), (delimiter, number, names.clone())));
        }
    }
    candidates.into_iter().max_by_key(|(rank, _)| *rank).map(|(_, header)| header)
}

/// An exact match wins over one that differs in case or spacing.
fn position_of(header: &[String], name: &str, line: u64) -> Result<Option<usize>> {
    let matching = |fits: &dyn Fn(&String) -> bool| {
        header.iter().enumerate().filter(|(_, own)| fits(own)).map(|(at, _)| at).collect::<Vec<_>>()
    };
    let found = Some(matching(&|own| own == name))
        .filter(|exact| !exact.is_empty())
        .unwrap_or_else(|| matching(&|own| plain(own) == plain(name)));
    if let [first, second, ..] = found[..] {
        bail!("line {line}: the columns {} and {} both stand for `{name}`; rename one", first + 1, second + 1);
    }
    Ok(found.first().copied())
}

impl Table {
    pub(super) fn new(
        mut text: Text,
        schema: &Value,
        keep: &[String],
        max_row: u64,
        decimal_comma: bool,
    ) -> Result<Self> {
        let mut sample = Vec::new();
        (&mut text).take(SAMPLE_BYTES).read_to_end(&mut sample)?;
        let parameters = schema["properties"].as_object().cloned().unwrap_or_default();
        let wanted: Vec<_> = parameters.keys().chain(keep).map(|name| plain(name)).collect();
        let (delimiter, number, header) = find_header(&sample, &wanted).unwrap_or_default();
        let mut opening = reader(delimiter, sample.as_slice()).into_byte_records().map_while(Result::ok).skip(number);
        let is_padded = opening
            .next()
            .is_some_and(|names| names.len() > 1 && names.iter().skip(1).all(|name| name.starts_with(b" ")));
        let first_rows: Vec<_> = opening.filter(|row| row.len() == header.len()).collect();

        let text = Bounded {
            text: Box::new(Cursor::new(sample).chain(text)),
            since_record: 0,
            limit: max_row,
            last_sign: 0,
            has_ended: false,
            after_return: false,
            padding: is_padded.then_some((Place::Edge, delimiter)),
        };
        let (mut reader, mut record) = (reader(delimiter, text), ByteRecord::new());
        (0..=number).try_for_each(|_| reader.read_byte_record(&mut record).map(drop))?;
        let (line, listed) = (record.position().map_or(1, csv::Position::line), header.join(", "));
        ensure!(!listed.contains('\u{fffd}'), "line {line} {NOT_UTF8}");

        let mut columns = Vec::new();
        for (parameter, own) in &parameters {
            let is_required =
                schema["required"].as_array().is_some_and(|names| names.iter().any(|name| name == parameter));
            match position_of(&header, parameter, line)? {
                Some(position) => {
                    columns.push(Column { position, parameter: parameter.clone(), schema: own.clone(), is_required })
                }
                None => ensure!(
                    !is_required,
                    "line {line}: no column is named for the parameter `{parameter}`; the header has {listed}"
                ),
            }
        }
        let find = |name: &String| match position_of(&header, name, line)? {
            Some(position) => Ok((name.clone(), position)),
            None => bail!("line {line}: there is no column `{name}` to keep; the header has {listed}"),
        };
        let kept: Vec<_> = keep.iter().map(find).collect::<Result<_>>()?;
        let others: Vec<_> = (0..header.len())
            .filter(|at| !header[*at].is_empty() && columns.iter().all(|column| column.position != *at))
            .collect();
        if schema["additionalProperties"] == true {
            others.iter().try_for_each(|at| position_of(&header, &header[*at], line).map(drop))?;
            columns.extend(others.iter().map(|at| Column {
                position: *at,
                parameter: header[*at].clone(),
                schema: Value::Null,
                is_required: true,
            }));
        } else {
            ensure!(
                !columns.is_empty() || parameters.is_empty(),
                "line {line}: no column is named for a parameter; the header has {listed}"
            );
            let unused = others.iter().filter(|at| kept.iter().all(|(_, kept)| kept != *at));
            note("no parameter takes these columns", unused.map(|at| &header[*at]));
        }
        let untyped = columns.iter().filter(|column| column.schema["type"].is_null());
        note("these parameters have no type, so their cells stay text", untyped.map(|column| &column.parameter));
        let numbers =
            columns.iter().filter(|column| column.schema["type"] == "number" || column.schema["type"] == "integer");
        let is_doubtful = numbers
            .flat_map(|column| first_rows.iter().filter_map(move |row| row.get(column.position)))
            .any(|cell| has_decimal_comma(String::from_utf8_lossy(cell).trim()));
        let decimals = match (decimal_comma, is_doubtful) {
            (true, _) => Decimals::Comma,
            (false, true) => Decimals::Doubtful,
            (false, false) => Decimals::Point,
        };
        Ok(Self { reader, record, header, columns, kept, decimals, has_failed: false })
    }

    /// The reader's own position for a record lies before any blank lines, so this counts back from its end.
    fn first_line(&self) -> u64 {
        let inside = self.record.as_slice().iter().filter(|byte| **byte == b'\n').count() as u64;
        let has_passed_break = !self.reader.get_ref().has_ended;
        self.reader.position().line().saturating_sub(inside + u64::from(has_passed_break)).max(1)
    }

    fn arguments(&self) -> Result<String> {
        let (width, expected) = (self.record.len(), self.header.len());
        let source = self.reader.get_ref();
        let swallows_rest = source.has_ended
            && source.last_sign != b'"'
            && self.record.iter().next_back().is_some_and(|cell| cell.contains(&b'\n'));
        ensure!(!swallows_rest, "a quote is not closed, so the rest of the input lies in this row");
        let is_missing = |at: usize| !self.header[at].is_empty();
        let fits = self.record.iter().skip(expected).all(|cell| cell.trim_ascii().is_empty())
            && !(width..expected).any(is_missing);
        ensure!(
            fits,
            "the row has {width} cells and the header has {expected}; a cell that holds the delimiter needs quotes"
        );
        // Joined files have a header each, and perhaps a byte-order mark before it.
        let is_name = |(cell, name): (&[u8], &String)| {
            cell.strip_prefix("\u{feff}".as_bytes()).unwrap_or(cell).trim_ascii() == name.as_bytes()
        };
        ensure!(expected == 1 || !self.record.iter().zip(&self.header).all(is_name), "the row repeats the header");
        for (_, at) in &self.kept {
            let is_valid = str::from_utf8(self.record.get(*at).unwrap_or_default()).is_ok();
            ensure!(is_valid, "the column `{}` {NOT_UTF8}", self.header[*at]);
        }

        let mut args: IndexMap<&str, Box<RawValue>> = IndexMap::new();
        for Column { position, parameter, schema, is_required } in &self.columns {
            let name = &self.header[*position];
            let Ok(cell) = str::from_utf8(self.record.get(*position).unwrap_or_default()) else {
                bail!("the column `{name}` {NOT_UTF8}");
            };
            let is_text = schema["type"].is_null() || schema["type"] == "string";
            let value = match if is_text { cell } else { cell.trim() } {
                "" if !is_required => continue,
                "" if !is_text => bail!("the column `{name}` is empty, and `{parameter}` needs a value"),
                text if is_text => to_raw_value(text)?,
                text => convert(text, schema, self.decimals)
                    .map_err(|error| error.context(format!("the column `{name}`")))?,
            };
            args.insert(parameter, value);
        }
        Ok(serde_json::to_string(&args)?)
    }
}

fn note<'a>(what: &str, names: impl Iterator<Item = &'a String>) {
    let names: Vec<_> = names.take(20).map(String::as_str).collect();
    if !names.is_empty() {
        output::diagnose("note", &format!("{what}: {}", names.join(", ")));
    }
}

impl Iterator for Table {
    type Item = InputRow;

    fn next(&mut self) -> Option<InputRow> {
        while !self.has_failed {
            let before = self.reader.position().line();
            self.reader.get_mut().since_record = 0;
            match self.reader.read_byte_record(&mut self.record) {
                Ok(false) => break,
                Ok(true) if self.record.iter().all(|cell| cell.trim_ascii().is_empty()) => {}
                Ok(true) => {
                    let cell = |at: usize| {
                        to_raw_value(&String::from_utf8_lossy(self.record.get(at).unwrap_or_default()))
                            .unwrap_or_default()
                    };
                    let kept = self.kept.iter().map(|(name, at)| (name.clone(), cell(*at))).collect();
                    return Some(InputRow {
                        args: self.arguments().map_err(|error| bad_row(self.first_line(), format!("{error:#}"))),
                        kept,
                        end: self.reader.position().byte(),
                    });
                }
                Err(error) => {
                    self.has_failed = true;
                    return Some(bad_row(before, format!("{error}; the rest of the input was not read")).into());
                }
            }
        }
        None
    }
}
