//! Opens a batch's input, tells its format, and reads it on a thread of its own.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;

use anyhow::{Context, Result, bail};
use clap::Args;
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use futures::{Stream, StreamExt, stream};
use serde_json::Value;
use tokio::sync::{Semaphore, mpsc};

use super::json_rows::{JsonRows, Layout};
use super::row::{InputRow, Text};
use super::table::Table;

const ROWS_AHEAD: usize = 1024;
const BYTES_AHEAD: usize = 16 << 20;

#[derive(Args)]
pub(super) struct InputFlags {
    /// The input's encoding, such as windows-1252 or shift_jis [default: UTF-8 or UTF-16]
    #[arg(long, value_name = "NAME", value_parser = encoding)]
    pub(super) encoding: Option<&'static Encoding>,
    /// Numbers in cells have a comma for decimals, as in 19,99
    #[arg(long)]
    pub(super) decimal_comma: bool,
}

fn encoding(name: &str) -> Result<&'static Encoding> {
    Encoding::for_label_no_replacement(name.as_bytes()).context("there is no such encoding")
}

pub(super) struct Input {
    rows: Box<dyn Iterator<Item = InputRow> + Send>,
    /// About how many bytes it has once decoded, if it is a file.
    pub(super) size: Option<u64>,
}

/// UTF-8 without a byte-order mark, and whether it was UTF-16. Bytes that are not valid stay, for a row to report.
fn decoded(source: impl Read + Send + 'static, named: Option<&'static Encoding>) -> Result<(Text, bool)> {
    let mut source = BufReader::with_capacity(64 << 10, source);
    let encoding = match source.fill_buf()? {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            bail!("it is a workbook or an archive; save it as CSV")
        }
        [0x1f, 0x8b, ..] => bail!("it is compressed; unpack it, or pipe it in with zcat"),
        [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] => bail!("it is UTF-32, or not text; save it as UTF-8"),
        [0xef, 0xbb, 0xbf, ..] => None,
        [0xfe, 0xff, ..] | [0, _, ..] => Some(UTF_16BE),
        [0xff, 0xfe, ..] | [_, 0, ..] => Some(UTF_16LE),
        _ => named.filter(|named| *named != encoding_rs::UTF_8),
    };
    let text = DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(source);
    Ok((Box::new(BufReader::new(text)), encoding == Some(UTF_16BE) || encoding == Some(UTF_16LE)))
}

/// The start of `text` up to its first line with content, and all of it again.
fn opening(mut text: Text) -> io::Result<(Vec<u8>, Text)> {
    let mut start = Vec::new();
    while start.trim_ascii().is_empty()
        && start.len() < 1 << 20
        && (&mut text).take(1 << 20).read_until(b'\n', &mut start)? > 0
    {}
    Ok((start.trim_ascii().to_vec(), Box::new(Cursor::new(start).chain(text))))
}

impl Input {
    pub(super) fn open(path: &Path, flags: &InputFlags, schema: &Value, keep: &[String], max_row: u64) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let open = || {
            let size = path.metadata().ok().filter(|file| file.is_file() && !is_stdin).map(|file| file.len());
            let source: Box<dyn Read + Send> =
                if is_stdin { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
            let (text, is_wide) = decoded(source, flags.encoding)?;
            let (start, text) = opening(text)?;
            let ending = path.extension().map(|ending| ending.to_string_lossy().to_lowercase()).unwrap_or_default();
            let layout = match (ending.as_str(), start.as_slice()) {
                (_, []) => Some(Layout::Lines),
                ("csv" | "tsv", [b'{' | b'[', b'{' | b'"', ..]) => {
                    Some(if start[0] == b'[' { Layout::Array } else { Layout::Lines })
                }
                ("csv" | "tsv", _) => None,
                ("jsonl" | "ndjson", [b'[', rest @ ..]) if !matches!(rest.trim_ascii_start(), [] | [b'{', ..]) => {
                    Some(Layout::Lines)
                }
                (_, [b'[', ..]) => Some(Layout::Array),
                (_, [b'{']) => Some(Layout::Objects),
                ("jsonl" | "ndjson", _) | (_, [b'{', ..]) => Some(Layout::Lines),
                ("json", _) => bail!("it must begin with `[` or `{{`; remove what stands before that"),
                _ => None,
            };
            let rows: Box<dyn Iterator<Item = InputRow> + Send> = match layout {
                Some(layout) => Box::new(JsonRows::new(text, layout, schema, keep, max_row)),
                None => Box::new(Table::new(text, schema, keep, max_row, flags.decimal_comma)?),
            };
            Ok::<_, anyhow::Error>(Self { rows, size: size.map(|size| if is_wide { size / 2 } else { size }) })
        };
        open().with_context(|| {
            format!("cannot read {}", if is_stdin { Path::new("standard input") } else { path }.display())
        })
    }

    /// The rows from the index `first` up to `end`, each with its index.
    pub(super) fn into_stream(self, first: u64, end: Option<u64>) -> impl Stream<Item = (u64, InputRow)> {
        let (sender, receiver) = mpsc::channel(ROWS_AHEAD);
        let (room, runtime) = (Arc::new(Semaphore::new(BYTES_AHEAD)), tokio::runtime::Handle::current());
        std::thread::spawn(move || {
            for (index, row) in (0..end.unwrap_or(u64::MAX)).zip(self.rows).skip_while(|(index, _)| *index < first) {
                let bytes = row.args.as_ref().map_or(0, String::len);
                // Only large rows need counting, since the channel holds few.
                let share = (bytes > BYTES_AHEAD / ROWS_AHEAD)
                    .then(|| runtime.block_on(room.clone().acquire_many_owned(bytes.min(BYTES_AHEAD) as u32)));
                if sender.blocking_send((index, row, share)).is_err() {
                    break;
                }
            }
        });
        // Taking many at once wakes the reader once, not once for each row.
        let batches = stream::unfold(receiver, async |mut receiver| {
            let mut rows = Vec::new();
            (receiver.recv_many(&mut rows, ROWS_AHEAD).await > 0).then(|| (stream::iter(rows), receiver))
        });
        batches.flatten().map(|(index, row, _share)| (index, row))
    }
}
