//! Turns the records of any table into rows of arguments.

use std::collections::VecDeque;

use anyhow::{Result, bail, ensure};

use super::header::{Column, Header};
use super::row::{
    InputRow, Lookahead, Record, Records, Source, SourceKind, bad_row, close_object, one_line, push_field,
};
use crate::ReadOptions;
use crate::cell::{Cell, copied};
use crate::numbers::NumberForm;

pub(super) struct Table {
    pub(super) header: Header,
    /// The first records, which have been observed already.
    sample: VecDeque<Result<Record>>,
    records: Option<Records>,
    lookahead: Lookahead<Record>,
    kind: SourceKind,
    numbers: NumberForm,
    options: ReadOptions,
    last_line: u64,
    /// The blank records since the last row, and those that lay between rows.
    trailing_blanks: u64,
    inner_blanks: u64,
}

impl Table {
    pub(super) fn new(mut source: Source, lookahead: Lookahead<Record>, options: &ReadOptions) -> Result<Self> {
        let header = Header::bind(&source, options)?;
        let mut sample = VecDeque::new();
        while sample.len() < source.at_hand
            && sample.back().is_none_or(Result::is_ok)
            && let Some(record) = source.records.next()
        {
            sample.push_back(record);
        }
        let mut table = Self {
            header,
            sample: VecDeque::new(),
            records: Some(source.records),
            lookahead,
            kind: source.kind,
            numbers: NumberForm::new(options.decimal_mark, source.kind == SourceKind::Delimited(b';')),
            options: options.clone(),
            last_line: source.header.line,
            trailing_blanks: 0,
            inner_blanks: 0,
        };
        sample.iter().flatten().for_each(|record| table.observe(record));
        table.sample = sample;
        Ok(table)
    }

    /// Some number or date can be read in two ways, and nothing has shown which is meant.
    fn is_open(&self) -> bool {
        self.numbers.is_open() || self.header.columns.iter().any(|column| column.parameter.has_open_dates())
    }

    fn look_ahead(&mut self) {
        while self.is_open()
            && let Some(record) = self.lookahead.next()
        {
            self.observe(&record);
        }
    }

    fn observe(&mut self, record: &Record) {
        if self.check_shape(record).is_ok() {
            for Column { position, parameter } in &mut self.header.columns {
                parameter.observe(record.cells.get(*position).unwrap_or(&Cell::Null), &mut self.numbers);
            }
        }
    }

    fn check_shape(&self, Record { cells, flaw, .. }: &Record) -> Result<()> {
        if let Some(flaw) = flaw {
            bail!("{flaw}");
        }
        let names = &self.header.names;
        let (width, expected) = (cells.len(), names.len());
        let fits = cells.iter().skip(expected).all(Cell::is_blank) && names.iter().skip(width).all(String::is_empty);
        ensure!(
            fits || !matches!(self.kind, SourceKind::Delimited(_)),
            "the row has {width} cells and the header has {expected}; a cell that holds the delimiter needs quotes"
        );
        // Joined files have a header each, and perhaps a byte-order mark before it.
        let is_name = |(cell, name): (&Cell, &String)| matches!(cell, Cell::Text(text) if text.trim_start_matches('\u{feff}').trim_ascii() == name);
        let is_header = expected > 1 && width > 1 && cells.iter().zip(names).all(is_name);
        ensure!(!is_header || self.kind == SourceKind::Parquet, "the row repeats the header");
        Ok(())
    }

    /// A cell of CSV that its parameter has read as a number, just as it is written, becomes one in the record.
    fn arguments(&mut self, record: &mut Record) -> Result<String> {
        self.check_shape(record)?;
        let names = &self.header.names;
        let place = |position: usize| format!("the column `{}`", names.get(position).map_or("", String::as_str));
        for (position, cell) in record.cells.iter().enumerate() {
            let is_copied = self.options.keeps_cells || self.header.kept.contains(&position);
            ensure!(
                !is_copied || !matches!(cell, Cell::Undecodable(_)),
                "{} {}",
                place(position),
                self.options.not_utf8()
            );
        }
        let (mut args, blank) = (String::new(), Cell::BLANK);
        for Column { position, parameter } in &self.header.columns {
            let cell = record.cells.get(*position).unwrap_or(&blank);
            let Some(json) = parameter.argument(cell, || place(*position), &mut self.numbers, &self.options)? else {
                continue;
            };
            push_field(&mut args, &parameter.name, &json);
            let is_as_written = matches!(cell, Cell::Text(text) if *text == json && text != "null");
            if self.is_copied_as_number(*position) && is_as_written {
                record.cells[*position] = Cell::Exact(json.into_owned());
            }
        }
        Ok(close_object(args))
    }

    fn is_copied_as_number(&self, position: usize) -> bool {
        let mut takers = self.header.columns.iter().filter(|column| column.position == position);
        self.options.keeps_cells
            && matches!(self.kind, SourceKind::Delimited(_))
            && takers.all(|column| column.parameter.takes_numbers())
    }

    fn row(&mut self, mut record: Record) -> InputRow {
        self.look_ahead();
        let kept = |position: &usize| one_line(&record.cells.get(*position).unwrap_or(&Cell::BLANK).json());
        let kept = self.header.kept.iter().map(kept).collect();
        let args = self.arguments(&mut record);
        InputRow {
            args: args.map_err(|error| bad_row(self.kind.unit(), record.line, format!("{error:#}"))),
            kept,
            cells: self.options.keeps_cells.then(|| copied(&record.cells)),
            progress: record.progress,
        }
    }

    fn next_record(&mut self) -> Option<Result<Record>> {
        self.sample.pop_front().or_else(|| {
            let record = self.records.as_mut()?.next()?;
            Some(record.inspect(|record| self.observe(record)))
        })
    }
}

impl Iterator for Table {
    type Item = InputRow;

    fn next(&mut self) -> Option<InputRow> {
        while let Some(record) = self.next_record() {
            match record {
                Ok(record) if !self.kind.is_row(&record) => self.trailing_blanks += 1,
                Ok(record) => {
                    self.last_line = record.line;
                    self.inner_blanks += std::mem::take(&mut self.trailing_blanks);
                    return Some(self.row(record));
                }
                Err(error) => {
                    self.records = None;
                    let why = format!("{error:#}; the rest of the input was not read");
                    return Some(bad_row(self.kind.unit(), self.last_line + 1, why).into());
                }
            }
        }
        if let blanks @ 1.. = std::mem::take(&mut self.inner_blanks) {
            (self.options.notes)(format!("rows with no value in any cell are skipped: {blanks}"));
        }
        None
    }
}
