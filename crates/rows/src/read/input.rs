//! Opens a batch's input, and tells its format.

use std::fs::File;
use std::io::{self, BufRead, BufReader, Read, Seek};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail, ensure};
use stepbox_policy::{UnknownArguments, format_size};

use super::json_rows::{JsonRows, Layout};
use super::row::{InputRow, Record, Source};
use super::table::Table;
use super::text::Text;
use super::{delimited, parquet, workbook};
use crate::{MAX_EXCEL_ROWS, ReadOptions};

/// A workbook or a Parquet file is read from its end, so one that comes through a pipe is put on disk first.
const MAX_PIPED_BYTES: u64 = 16 << 30;

/// The rows of an input, in order.
pub struct Input {
    rows: Box<dyn Iterator<Item = InputRow> + Send>,
    /// The names of its columns. Rows of JSON bring their own.
    pub header: Vec<String>,
    /// It is a file, so its rows tell their progress and it can be read again.
    pub is_file: bool,
}

enum Content {
    Json(Text, Layout),
    Table(Source),
}

/// `None` for a table. `start` is the first line with content.
fn json_layout(ending: &str, start: &[u8]) -> Result<Option<Layout>> {
    Ok(match (ending, start) {
        (_, []) | ("csv" | "tsv", [b'{', b'{' | b'"', ..]) => Some(Layout::Lines),
        ("csv" | "tsv", [b'[', b'{' | b'"', ..]) => Some(Layout::Array),
        ("csv" | "tsv", _) => None,
        ("jsonl" | "ndjson", [b'[', rest @ ..]) if !matches!(rest.trim_ascii_start(), [] | [b'{', ..]) => {
            Some(Layout::Lines)
        }
        (_, [b'[', ..]) => Some(Layout::Array),
        (_, [b'{']) => Some(Layout::Objects),
        ("jsonl" | "ndjson", _) | (_, [b'{', ..]) => Some(Layout::Lines),
        ("json", _) => bail!("it must begin with `[` or `{{`; remove what stands before that"),
        _ => None,
    })
}

fn spooled(source: impl Read) -> Result<File> {
    let mut file = tempfile::tempfile()?;
    let length = io::copy(&mut source.take(MAX_PIPED_BYTES + 1), &mut file)?;
    ensure!(length <= MAX_PIPED_BYTES, "it is larger than {}; name the file instead", format_size(MAX_PIPED_BYTES));
    file.rewind()?;
    Ok(file)
}

fn is_standard_input(path: &Path) -> bool {
    path == Path::new("-")
}

fn file_size(path: &Path) -> Option<u64> {
    path.metadata().ok().filter(|file| file.is_file() && !is_standard_input(path)).map(|file| file.len())
}

impl Content {
    fn into_records(self) -> impl Iterator<Item = Record> {
        let records = if let Self::Table(source) = self { Some(source.records) } else { None };
        records.into_iter().flatten().map_while(Result::ok)
    }

    fn into_objects(self, options: &ReadOptions) -> impl Iterator<Item = String> + use<> {
        let rows =
            if let Self::Json(text, layout) = self { Some(JsonRows::alone(text, layout, options)) } else { None };
        rows.into_iter().flat_map(JsonRows::into_objects)
    }

    fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        let source: Box<dyn Read + Send> =
            if is_standard_input(path) { Box::new(io::stdin()) } else { Box::new(File::open(path)?) };
        let (mut source, size) = (BufReader::with_capacity(64 << 10, source), file_size(path));
        let seekable = |source| if size.is_some() { Ok(File::open(path)?) } else { spooled(source) };
        let start = source.fill_buf()?;
        let is_zipped = start.starts_with(b"PK\x03\x04");
        if is_zipped || start.starts_with(b"\xd0\xcf\x11\xe0") {
            return workbook::open(seekable(source)?, is_zipped, options).map(Self::Table);
        }
        ensure!(options.sheet.is_none(), "it is no workbook, so {} does not apply", (options.spelling)("sheet"));
        // A page's header or an empty file's footer follows, which tells it from a column named `PAR1`.
        if start.starts_with(b"PAR1")
            && start.get(4).is_none_or(|byte| !byte.is_ascii_graphic() && !byte.is_ascii_whitespace())
        {
            return parquet::open(seekable(source)?).map(Self::Table);
        }
        let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).unwrap_or_default();
        let is_named_binary = matches!(ending.as_str(), "xlsx" | "parquet");
        ensure!(!is_named_binary || !start.is_empty(), "it is empty");
        let (start, text) = Text::decode(source, size, options.encoding)?.opening()?;
        Ok(match json_layout(&ending, &start)? {
            Some(layout) => Self::Json(text, layout),
            None => Self::Table(delimited::open(text, options)?),
        })
    }
}

fn check_map(options: &ReadOptions) -> Result<()> {
    let option = (options.spelling)("map");
    for (position, (_, name)) in options.map.iter().enumerate() {
        if let Some(unknown) = UnknownArguments::among([name], &options.schema) {
            bail!("{option}: there is no parameter `{name}`{}", unknown.advice(name));
        }
        let is_repeated = options.map[..position].iter().any(|(_, earlier)| earlier == name);
        ensure!(!is_repeated && !options.shared.contains(name), "{option}: the parameter `{name}` is given twice");
    }
    Ok(())
}

/// For reading the input once more, when all has been said.
fn quiet(options: &ReadOptions) -> ReadOptions {
    ReadOptions { notes: Arc::new(drop), ..options.clone() }
}

impl Input {
    /// Opens the file at `path`, or standard input for `-`, and ties its columns to the step's parameters.
    pub fn open(path: &Path, options: &ReadOptions) -> Result<Self> {
        check_map(options)?;
        let is_file = file_size(path).is_some();
        let (own_path, own_options) = (path.to_owned(), quiet(options));
        let again =
            std::iter::once_with(move || is_file.then(|| Content::open(&own_path, &own_options).ok())?).flatten();
        let open = || match Content::open(path, options)? {
            Content::Json(text, layout) => {
                let own_options = quiet(options);
                let lookahead = Box::new(again.flat_map(move |content| content.into_objects(&own_options)));
                let rows = JsonRows::new(text, layout, lookahead, options);
                Ok(Self { rows: Box::new(rows), header: Vec::new(), is_file })
            }
            Content::Table(source) => {
                let table = Table::new(source, Box::new(again.flat_map(Content::into_records)), options)?;
                Ok::<_, anyhow::Error>(Self { header: table.header.names.clone(), rows: Box::new(table), is_file })
            }
        };
        let name = if is_standard_input(path) { Path::new("standard input") } else { path };
        open().with_context(|| format!("cannot read {}", name.display()))
    }

    /// Whether the file at `path` has more rows than a sheet of Excel holds.
    pub fn overflows_sheet(path: &Path, options: &ReadOptions) -> Result<bool> {
        let options = quiet(options);
        Ok(match Content::open(path, &options)? {
            Content::Json(text, layout) => JsonRows::alone(text, layout, &options).nth(MAX_EXCEL_ROWS).is_some(),
            Content::Table(source) => source.overflows_sheet(),
        })
    }
}

impl Iterator for Input {
    type Item = InputRow;

    fn next(&mut self) -> Option<InputRow> {
        self.rows.next()
    }
}
