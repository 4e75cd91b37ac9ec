//! Records of an Excel workbook, with the types that its cells have.

use std::collections::HashSet;
use std::fs::File;
use std::io::{BufReader, Seek};
use std::sync::mpsc::{SyncSender, sync_channel};

use anyhow::{Context, Result, anyhow, bail, ensure};
use calamine::{Data, DataRef, ExcelDateTime, Reader, SheetType, SheetVisible, Xls, Xlsx};
use stepbox_policy::format_size;

use super::header::{SAMPLE_RECORDS, best_header};
use super::row::{Record, Records, Source, SourceKind};
use crate::ReadOptions;
use crate::cell::Cell;

/// A workbook's shared strings and styles are held in memory, and so is all of an `.xls`.
const MAX_HELD_BYTES: u64 = 1 << 30;
const MAX_ROWS: u32 = 1 << 20;
const MAX_COLUMNS: u32 = 1 << 14;
const RECORDS_AT_ONCE: usize = 256;

/// `None` is the end of the sheet. A reader that stops without it has failed.
type Parcel = Option<Result<Vec<Record>>>;

/// Gathers cells into records, and sends those.
struct Gatherer {
    sender: SyncSender<Parcel>,
    records: Vec<Record>,
    last_row: u32,
}

impl Gatherer {
    fn add(&mut self, (row, column): (u32, u32), cell: Cell) -> Result<()> {
        if cell == Cell::BLANK {
            return Ok(());
        }
        ensure!(row < MAX_ROWS && column < MAX_COLUMNS, "a cell lies outside the sheet");
        let line = u64::from(row) + 1;
        if self.records.last().is_none_or(|record| record.line != line) {
            if self.records.len() == RECORDS_AT_ONCE {
                self.send()?;
            }
            let progress = row as f32 / self.last_row.max(1) as f32;
            self.records.push(Record { line, cells: Vec::new(), flaw: None, progress });
        }
        if let Some(Record { cells, .. }) = self.records.last_mut() {
            cells.resize(cells.len().max(column as usize + 1), Cell::BLANK);
            cells[column as usize] = cell;
        }
        Ok(())
    }

    fn send(&mut self) -> Result<()> {
        self.sender.send(Some(Ok(std::mem::take(&mut self.records)))).map_err(|_| anyhow!("the batch has ended"))
    }
}

fn moment(value: &ExcelDateTime) -> Cell {
    let days = value.as_f64();
    if value.is_duration() {
        let (sign, seconds) = (if days < 0.0 { "-" } else { "" }, (days.abs() * 86_400.0).round() as u64);
        return Cell::Text(format!("{sign}{}:{:02}:{:02}", seconds / 3600, seconds / 60 % 60, seconds % 60));
    }
    if !(0.0..2_958_466.0).contains(&days) {
        return Cell::Faulty { shown: days.to_string(), why: "is formatted as a date, but is none" };
    }
    let (year, month, day, hour, minute, second, millisecond) = value.to_ymd_hms_milli();
    let fraction = if millisecond == 0 { String::new() } else { format!(".{millisecond:03}") };
    let (date, time) =
        (format!("{year:04}-{month:02}-{day:02}"), format!("{hour:02}:{minute:02}:{second:02}{fraction}"));
    Cell::Moment(match time.as_str() {
        _ if days < 1.0 => time,
        "00:00:00" => date,
        _ => format!("{date}T{time}"),
    })
}

fn cell(data: Data) -> Cell {
    match data {
        Data::Empty => Cell::BLANK,
        Data::String(text) | Data::DurationIso(text) => Cell::Text(text),
        Data::Int(number) => Cell::Exact(number.to_string()),
        Data::Float(number) if number.is_finite() => Cell::Float(number),
        Data::Float(number) => Cell::Faulty { shown: number.to_string(), why: "is not a finite number" },
        Data::Bool(flag) => Cell::Bool(flag),
        Data::DateTime(value) => moment(&value),
        Data::DateTimeIso(text) => Cell::Moment(text),
        Data::Error(error) => Cell::Faulty { shown: error.to_string(), why: "is the error of a formula" },
    }
}

fn choose_sheet(sheets: &[calamine::Sheet], options: &ReadOptions) -> Result<String> {
    let sheets = || sheets.iter().filter(|sheet| sheet.typ == SheetType::WorkSheet);
    if let Some(wanted) = &options.sheet {
        let names = || sheets().map(|sheet| sheet.name.as_str());
        let found = names().find(|name| name.to_lowercase() == wanted.to_lowercase());
        let listed = || names().collect::<Vec<_>>().join(", ");
        return Ok(found.with_context(|| format!("there is no sheet `{wanted}`; there are {}", listed()))?.to_owned());
    }
    let mut visible = sheets().filter(|sheet| sheet.visible == SheetVisible::Visible).map(|sheet| &sheet.name);
    let first = visible.next().context("it has no sheet that is not hidden")?;
    let option = (options.spelling)("sheet");
    options.note_names(&format!("only the sheet `{first}` is read; {option} chooses another"), visible);
    Ok(first.clone())
}

/// Also tells a workbook from any other archive.
fn check_parts(file: &mut File) -> Result<()> {
    let other = "it is an archive, but no Excel workbook that can be read; save it as CSV or .xlsx";
    let mut archive = zip::ZipArchive::new(&mut *file).context(other)?;
    let mut has_workbook = false;
    for number in 0..archive.len() {
        let part = archive.by_index_raw(number)?;
        let name = String::from_utf8_lossy(part.name_raw()).to_lowercase();
        has_workbook |= name.ends_with("workbook.xml");
        let is_held = name.ends_with(".xml") && !name.contains("worksheets");
        ensure!(
            !is_held || part.size() <= MAX_HELD_BYTES,
            "{name} in it is larger than {}",
            format_size(MAX_HELD_BYTES)
        );
    }
    ensure!(has_workbook, other);
    Ok(file.rewind()?)
}

/// The mask of a format for codes, such as `00000` or `000-0000`.
fn digit_mask(style: &calamine::Style) -> Option<String> {
    let mask = style.number_format.as_ref()?.format_code.split(';').next()?.replace(['\\', '"'], "");
    let is_mask = mask.matches('0').count() > 1 && mask.bytes().all(|sign| b"0- ".contains(&sign));
    is_mask.then(|| mask.trim().to_owned())
}

/// `number` as `mask` shows it, if it is a code that fits.
fn masked(number: f64, mask: &str) -> Option<String> {
    let width = mask.matches('0').count();
    let digits = format!("{number:0width$}");
    let fits = digits.len() == width && number < 1e15 && digits.bytes().all(|digit| digit.is_ascii_digit());
    let mut digits = fits.then(|| digits.chars())?;
    mask.chars().map(|sign| if sign == '0' { digits.next() } else { Some(sign) }).collect()
}

fn uncalculated(formula: &str) -> Cell {
    let why = "was never calculated; open the workbook in a spreadsheet, and save it";
    Cell::Faulty { shown: format!("={formula}"), why }
}

fn read_xlsx(mut file: File, options: &ReadOptions, gatherer: &mut Gatherer) -> Result<()> {
    check_parts(&mut file)?;
    let mut workbook = Xlsx::new(BufReader::new(file))?;
    let name = choose_sheet(workbook.sheets_metadata(), options)?;
    let mut cells = workbook.worksheet_cells_reader(&name)?;
    gatherer.last_row = cells.dimensions().end.0;
    let masks: Vec<_> = cells.styles().iter().map(digit_mask).collect();
    let has_masks = masks.iter().any(Option::is_some);

    // The reader gives either a cell's formula or its style, so a workbook with masks takes two passes.
    let mut without_value = HashSet::new();
    while let Some(found) = cells.next_cell_with_formula()? {
        match found.formula.filter(|formula| found.value == DataRef::Empty && !formula.is_empty()) {
            Some(_) if has_masks => drop(without_value.insert(found.pos)),
            None if has_masks => {}
            Some(formula) => gatherer.add(found.pos, uncalculated(&formula))?,
            None => gatherer.add(found.pos, cell(found.value.into()))?,
        }
    }
    if !has_masks {
        return Ok(());
    }
    drop(cells);
    let mut cells = workbook.worksheet_cells_reader(&name)?;
    while let Some((found, style)) = cells.next_cell_with_style_id()? {
        let value = match (cell(found.get_value().clone().into()), masks.get(style)) {
            _ if without_value.contains(&found.get_position()) => uncalculated("\u{2026}"),
            (Cell::Float(number), Some(Some(mask))) => masked(number, mask).map_or(Cell::Float(number), Cell::Text),
            (value, _) => value,
        };
        gatherer.add(found.get_position(), value)?;
    }
    Ok(())
}

fn read_xls(file: File, options: &ReadOptions, gatherer: &mut Gatherer) -> Result<()> {
    ensure!(file.metadata()?.len() <= MAX_HELD_BYTES, "it is larger than {}", format_size(MAX_HELD_BYTES));
    let mut workbook =
        Xls::new(BufReader::new(file)).context("it is no workbook, or has a password; save it without one")?;
    let range = workbook.worksheet_range(&choose_sheet(workbook.sheets_metadata(), options)?)?;
    let (top, left) = range.start().unwrap_or_default();
    gatherer.last_row = range.end().unwrap_or_default().0;
    for (row, column, data) in range.used_cells() {
        gatherer.add((top + row as u32, left + column as u32), cell(data.clone()))?;
    }
    Ok(())
}

/// The library's reader borrows its workbook, so the two live on a thread of their own.
fn records(file: File, is_zipped: bool, options: ReadOptions) -> Records {
    let (sender, receiver) = sync_channel(2);
    std::thread::spawn(move || {
        let mut gatherer = Gatherer { sender, records: Vec::new(), last_row: 0 };
        let read = if is_zipped { read_xlsx } else { read_xls };
        let ended = read(file, &options, &mut gatherer);
        if ended.is_err() {
            // Its last cells may be missing.
            gatherer.records.pop();
        }
        let _ = gatherer.send();
        let _ = gatherer.sender.send(ended.err().map(Err));
    });
    let parcels = std::iter::from_fn(move || receiver.recv().unwrap_or_else(|_| Some(Err(anyhow!("it is damaged")))));
    let unpacked = |parcel: Result<Vec<Record>>| match parcel {
        Ok(records) => records.into_iter().map(Ok).collect(),
        Err(error) => vec![Err(error)],
    };
    Box::new(parcels.fuse().flat_map(unpacked))
}

pub(super) fn open(file: File, is_zipped: bool, options: &ReadOptions) -> Result<Source> {
    let mut records = records(file, is_zipped, options.clone());
    let mut sample: Vec<_> = records.by_ref().take(SAMPLE_RECORDS).collect::<Result<_>>()?;
    // A row of a sheet ends at its last value, so widths say nothing of which is the header.
    let width = sample.iter().map(|record| record.cells.len()).max().unwrap_or(0);
    sample.iter_mut().for_each(|record| record.cells.resize(width, Cell::BLANK));
    let Some((_, number)) = best_header(&sample, options) else {
        bail!("the sheet is empty; choose another with {}", (options.spelling)("sheet"))
    };
    let below = sample.split_off(number + 1);
    let header = sample.remove(number);
    let records = Box::new(below.into_iter().map(Ok).chain(records));
    Ok(Source { header, preamble: sample, records, kind: SourceKind::Sheet, at_hand: RECORDS_AT_ONCE })
}
