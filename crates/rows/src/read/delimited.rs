//! Records of CSV and TSV.

use std::io::{self, Cursor, Read};

use anyhow::{Context, Result, anyhow};
use csv::{ByteRecord, ReaderBuilder};

use super::header::{SAMPLE_RECORDS, best_header};
use super::quotes::Watched;
use super::row::{Record, Source, SourceKind};
use super::text::{Text, share};
use crate::ReadOptions;
use crate::cell::Cell;

/// Among equals the last one wins.
const DELIMITERS: [u8; 4] = *b"|\t;,";
const SAMPLE_BYTES: u64 = 256 << 10;

struct Delimited {
    reader: csv::Reader<Watched>,
    record: ByteRecord,
    delimiter: u8,
    size: Option<u64>,
    options: ReadOptions,
    has_noted_lookalike: bool,
}

fn reader<R: Read>(delimiter: u8, text: R) -> csv::Reader<R> {
    ReaderBuilder::new().delimiter(delimiter).has_headers(false).flexible(true).from_reader(text)
}

fn sampled(delimiter: u8, sample: &[u8]) -> impl Iterator<Item = ByteRecord> {
    reader(delimiter, sample).into_byte_records().map_while(Result::ok)
}

fn cells(record: &ByteRecord) -> Vec<Cell> {
    record.iter().map(Cell::of_utf8).collect()
}

pub(super) fn open(Text { reader: mut text, size }: Text, options: &ReadOptions) -> Result<Source> {
    let mut sample = Vec::new();
    (&mut text).take(SAMPLE_BYTES).read_to_end(&mut sample)?;
    let candidates = DELIMITERS.into_iter().filter_map(|delimiter| {
        let record = |record| Record { line: 0, cells: cells(&record), flaw: None, progress: 0.0 };
        let records: Vec<_> = sampled(delimiter, &sample).take(SAMPLE_RECORDS).map(record).collect();
        best_header(&records, options).map(|(rank, number)| (rank, delimiter, number))
    });
    let (_, delimiter, number) = candidates.max_by_key(|(rank, ..)| *rank).context("it has no header")?;
    let mut from_header = sampled(delimiter, &sample).skip(number);
    let is_padded = from_header
        .next()
        .is_some_and(|names| names.len() > 1 && names.iter().skip(1).all(|name| name.starts_with(b" ")));
    let at_hand = from_header.count();

    let text = Watched::new(Box::new(Cursor::new(sample).chain(text)), delimiter, is_padded, options.max_row);
    let mut records = Delimited {
        reader: reader(delimiter, text),
        record: ByteRecord::new(),
        delimiter,
        size,
        options: options.clone(),
        has_noted_lookalike: false,
    };
    let preamble = records.by_ref().take(number).collect::<Result<_>>()?;
    let header = records.next().context("it has no header")??;
    Ok(Source { header, preamble, records: Box::new(records), kind: SourceKind::Delimited(delimiter), at_hand })
}

impl Delimited {
    fn current(&mut self) -> Record {
        let breaks = memchr::memchr_iter(b'\n', self.record.as_slice()).count() as u64;
        let (end, next_line) = (self.reader.position().byte(), self.reader.position().line());
        // The reader's own position for a record lies before any blank lines, so this counts back from its end.
        let last_line = next_line - u64::from(!self.reader.get_ref().has_ended);
        let line = last_line.saturating_sub(breaks).max(1);

        let source = self.reader.get_mut();
        let flaw = match (source.has_stray_before(end), breaks) {
            _ if source.ends_inside_quotes() => {
                Some("a quote is not closed, so the rest of the input lies in this row".to_owned())
            }
            (true, 0) => Some(
                "text follows the quote that ends a cell; quote the whole cell, and double the quotes in it".to_owned(),
            ),
            (true, _) => Some(format!("a quote is not closed, so the lines up to {last_line} lie in this row")),
            (false, _) => None,
        };
        if flaw.is_none() && breaks > 0 && !self.has_noted_lookalike && self.may_hold_rows() {
            self.has_noted_lookalike = true;
            (self.options.notes)(format!(
                "lines {line} to {last_line} are one row, since a cell is in quotes; if they are several, a quote is astray"
            ));
        }
        Record { line, cells: cells(&self.record), flaw, progress: share(end, self.size) }
    }

    /// Two stray quotes make valid CSV. The cell between them then has the delimiters of all the rows that it swallowed.
    fn may_hold_rows(&self) -> bool {
        let cells = self.record.as_slice();
        let further_lines = cells.split(|byte| *byte == b'\n').skip(1).filter(|line| !line.trim_ascii().is_empty());
        let (inside, width) = (memchr::memchr_iter(self.delimiter, cells).count(), self.record.len());
        inside > 0 && inside >= further_lines.count() * (width - 1)
    }
}

impl Iterator for Delimited {
    type Item = Result<Record>;

    fn next(&mut self) -> Option<Result<Record>> {
        self.reader.get_mut().begin_record();
        match self.reader.read_byte_record(&mut self.record) {
            Ok(is_read) => is_read.then(|| Ok(self.current())),
            Err(error) => Some(Err(match error.kind() {
                csv::ErrorKind::Io(cause) if cause.kind() == io::ErrorKind::FileTooLarge => anyhow!(
                    "the row is larger than {} allows; look for a quote that is not closed",
                    (self.options.spelling)("max_args")
                ),
                _ => error.into(),
            })),
        }
    }
}
