//! Opens a batch's input, tells its format, and reads it on a thread of its own.

use std::io::{self, BufRead, BufReader, Cursor, Read};
use std::path::Path;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use anyhow::{Context, Result, bail};
use encoding_rs::{UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;
use futures::{Stream, StreamExt, stream};
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox::{ErrorKind, StepError};
use tokio::sync::{Semaphore, mpsc};

use super::json_rows::{JsonRows, Layout};
use super::table::Table;

const ROWS_AHEAD: usize = 1024;
const BYTES_AHEAD: usize = 16 << 20;

/// The values that `--keep` copies, by name.
pub(super) type Kept = Vec<(String, Box<RawValue>)>;
pub(super) type Text = Box<dyn BufRead + Send>;

pub(super) struct InputRow {
    pub(super) args: Result<String, StepError>,
    pub(super) kept: Kept,
}

pub(super) fn bad_row(line: u64, why: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::BadArgs, format!("line {line}: {why}")).named("BadRow")
}

impl From<StepError> for InputRow {
    fn from(error: StepError) -> Self {
        Self { args: Err(error), kept: Kept::new() }
    }
}

/// How many bytes have been read, and how many there are if that is known.
#[derive(Clone)]
pub(super) struct Progress(pub(super) Arc<AtomicU64>, pub(super) Option<u64>);

struct Counted<R>(R, Arc<AtomicU64>);

impl<R: Read> Read for Counted<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.0.read(buffer).inspect(|length| _ = self.1.fetch_add(*length as u64, Ordering::Relaxed))
    }
}

pub(super) struct Input {
    rows: Box<dyn Iterator<Item = InputRow> + Send>,
    progress: Progress,
}

/// UTF-8 without a byte-order mark, from that or from UTF-16. Bytes that are neither stay, for a row to report.
fn decoded(source: impl Read + Send + 'static) -> Result<Text> {
    let mut source = BufReader::with_capacity(64 << 10, source);
    let encoding = match source.fill_buf()? {
        [b'P', b'K', 3, 4, ..] | [0xd0, 0xcf, 0x11, 0xe0, ..] => {
            bail!("it is a workbook or an archive; save it as CSV")
        }
        [0x1f, 0x8b, ..] => bail!("it is compressed; unpack it, or pipe it in with zcat"),
        [0, 1..=255, ..] => Some(UTF_16BE),
        [1..=255, 0, ..] => Some(UTF_16LE),
        _ => None,
    };
    Ok(Box::new(BufReader::new(
        DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(source),
    )))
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
    pub(super) fn open(path: &Path, schema: &Value, keep: &[String], max_row: u64) -> Result<Self> {
        let is_stdin = path == Path::new("-");
        let open = || {
            let size = path.metadata().ok().filter(|file| file.is_file() && !is_stdin).map(|file| file.len());
            let source: Box<dyn Read + Send> =
                if is_stdin { Box::new(io::stdin()) } else { Box::new(std::fs::File::open(path)?) };
            let progress = Progress(Arc::default(), size);
            let (start, text) = opening(decoded(Counted(source, progress.0.clone()))?)?;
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
                ("jsonl" | "ndjson" | "json", _) | (_, [b'{', ..]) => Some(Layout::Lines),
                _ => None,
            };
            let rows: Box<dyn Iterator<Item = InputRow> + Send> = match layout {
                Some(layout) => Box::new(JsonRows::new(text, layout, schema, keep, max_row)),
                None => Box::new(Table::new(text, schema, keep, max_row)?),
            };
            Ok::<_, anyhow::Error>(Self { rows, progress })
        };
        open().with_context(|| {
            format!("cannot read {}", if is_stdin { Path::new("standard input") } else { path }.display())
        })
    }

    pub(super) fn progress(&self) -> Progress {
        self.progress.clone()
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
