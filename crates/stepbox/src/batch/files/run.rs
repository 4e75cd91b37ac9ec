//! Takes a batch's rows from its input, through whatever runs them, to its output.

use std::collections::VecDeque;
use std::io;
use std::pin::pin;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use anyhow::{Context, Result, anyhow, ensure};
use futures::stream::BoxStream;
use futures::{Stream, StreamExt};
use stepbox_rows::{Input, MAX_EXCEL_ROWS, Notes, Spelling, TableFormat};

use super::early_stop::EarlyStop;
use super::line::Finished;
use super::options::BatchFiles;
use super::output::{Opening, Output, is_resumed, table_format};
use super::summary::{BatchSummary, Progress, Tally};
use super::threads::{ReadRow, Writer, read_ahead};
use crate::batch::request::{BatchRequest, RowOutcome};
use crate::batch::runner::Batch;
use crate::batch::schedule::Row;
use crate::tasks::locked;
use crate::{ErrorKind, StepError, UnknownArguments};

const PROGRESS_INTERVAL: Duration = Duration::from_millis(200);
/// The most rows that go to the writer at once.
const ROWS_AT_ONCE: usize = 256;

/// How a batch ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Ending {
    /// Every row is written, or whoever read the output has left.
    Complete,
    /// It was asked to stop.
    Interrupted,
    /// Its first rows all failed for one reason of set-up.
    Stopped,
}

/// A batch whose files are open.
pub struct FileBatch {
    input: Input,
    output: Output,
    files: BatchFiles,
    format: Option<TableFormat>,
    tally: Tally,
    spelling: Spelling,
    notes: Arc<Mutex<Vec<String>>>,
}

/// What the output needs of the rows that are under way.
#[derive(Default)]
struct UnderWay {
    /// In order, and without their arguments.
    rows: Mutex<VecDeque<ReadRow>>,
    has_read_all: AtomicBool,
}

fn batch_error(error: anyhow::Error) -> StepError {
    StepError::new(ErrorKind::BadArgs, format!("{error:#}")).named("BatchError")
}

fn output_name(files: &BatchFiles) -> String {
    files.output_path().map_or_else(|| "standard output".to_owned(), |path| path.display().to_string())
}

fn too_many_rows(spelling: Spelling) -> anyhow::Error {
    let limit = spelling("limit");
    anyhow!("a sheet holds {MAX_EXCEL_ROWS} rows, and the input has more; write .csv or .jsonl, or set {limit}")
}

impl FileBatch {
    pub(crate) fn open(
        batch: &Batch,
        request: &BatchRequest,
        files: &BatchFiles,
        spelling: Spelling,
        hear: fn(String),
    ) -> Result<Self, StepError> {
        let notes = Arc::new(Mutex::new(Vec::new()));
        let heard = notes.clone();
        let note: Notes = Arc::new(move |note| {
            let mut heard = locked(&heard);
            if !heard.contains(&note) {
                heard.push(note.clone());
                hear(note);
            }
        });
        let open = || {
            let mut reading = files.reading(batch, request, spelling, note)?;
            let format = table_format(files, &reading).with_context(|| output_name(files))?;
            let unknown = UnknownArguments::among(&reading.shared, &reading.schema);
            unknown.iter().flat_map(UnknownArguments::warnings).for_each(&*reading.notes);
            files.check(request, format.is_some(), spelling)?;
            reading.keeps_cells = format.is_some();
            reading.is_resumed = files.output_path().is_some_and(|path| is_resumed(path, files));
            let input = Input::open(&files.input, &reading)?;
            let may_overflow = format == Some(TableFormat::Excel)
                && input.is_file
                && files.limit.is_none_or(|limit| limit > MAX_EXCEL_ROWS as u64);
            ensure!(!may_overflow || !Input::overflows_sheet(&files.input, &reading)?, too_many_rows(spelling));

            let mut tally = Tally::new();
            let opening = Opening { request, files, reading: &reading, input: &input, format };
            let output = opening.open(|line| tally.count_earlier(&line, files.retry_failed));
            let output = output.with_context(|| output_name(files))?;
            Ok(Self { input, output, files: files.clone(), format, tally, spelling, notes })
        };
        open().map_err(batch_error)
    }

    /// Whether [`Progress::share`] means anything.
    pub fn has_known_size(&self) -> bool {
        self.input.is_file
    }

    /// Gives the rows to `run`, and writes the outcomes, which must come in the same order, until they end or
    /// `interruption` comes. `show` hears of the progress a few times a second.
    pub async fn run<S: Stream<Item = Result<(u64, RowOutcome)>>>(
        self,
        run: impl FnOnce(BoxStream<'static, Row>) -> S,
        interruption: impl Future<Output = ()>,
        mut show: impl FnMut(Progress),
    ) -> (BatchSummary, Result<Ending, StepError>) {
        let Self { input, output, files, format, mut tally, spelling, notes } = self;
        let can_resume = input.is_file && files.output_path().is_some();
        let (under_way, writer) = (Arc::new(UnderWay::default()), Writer::start(output));
        let mut early_stop = if files.keep_going { EarlyStop::Never } else { EarlyStop::NoRowYet };
        let rows = under_way.feed(input, files.limit, tally.wanted_rows());

        let ending = async {
            let (mut outcomes, mut interruption) = (pin!(run(rows).ready_chunks(ROWS_AT_ONCE)), pin!(interruption));
            let mut ticks = tokio::time::interval(PROGRESS_INTERVAL);
            loop {
                let ready = tokio::select! {
                    biased;
                    () = &mut interruption => return Ok(Ending::Interrupted),
                    () = writer.has_failed() => return Ok(Ending::Complete),
                    _ = ticks.tick() => { show(tally.progress()); continue }
                    ready = outcomes.next() => ready,
                };
                let Some(ready) = ready else {
                    ensure!(under_way.has_read_all.load(Ordering::Relaxed), "the input could not be read to its end");
                    return Ok(Ending::Complete);
                };
                let mut finished = Vec::with_capacity(ready.len());
                let ending = ready.into_iter().find_map(|next| match next {
                    Err(error) => Some(Err(error)),
                    Ok((_, outcome)) if early_stop.stops_at(&outcome) => Some(Ok(Ending::Stopped)),
                    Ok((index, _)) if format == Some(TableFormat::Excel) && index >= MAX_EXCEL_ROWS as u64 => {
                        Some(Err(too_many_rows(spelling)))
                    }
                    Ok((index, outcome)) => {
                        let Some((row, share)) = under_way.finish(index, outcome) else {
                            return Some(Err(anyhow!("the outcome of row {index} came out of order")));
                        };
                        tally.count(index, &row.outcome, share);
                        finished.push(row);
                        None
                    }
                });
                writer.write(finished).await;
                if let Some(ending) = ending {
                    return ending;
                }
            }
        };
        let ending = ending.await;
        let written = writer.finish().await.or_else(unless_reader_left);
        let ending = written.with_context(|| format!("cannot write to {}", output_name(&files))).and(ending);
        let notes = locked(&notes).clone();
        (tally.summary(notes, early_stop.into_error(can_resume, spelling)), ending.map_err(batch_error))
    }
}

/// A reader that has left, as `head` does, is no error.
fn unless_reader_left(error: anyhow::Error) -> Result<()> {
    let has_left = error.downcast_ref::<io::Error>().is_some_and(|error| error.kind() == io::ErrorKind::BrokenPipe);
    if has_left { Ok(()) } else { Err(error) }
}

impl UnderWay {
    /// The arguments of those among the first `limit` rows that are wanted.
    fn feed(
        self: &Arc<Self>,
        input: Input,
        limit: Option<u64>,
        mut is_wanted: impl FnMut(u64) -> bool + Send + 'static,
    ) -> BoxStream<'static, Row> {
        let rows = (0..limit.unwrap_or(u64::MAX)).zip(input).filter(move |(index, _)| is_wanted(*index));
        let under_way = self.clone();
        let note = move |read: Option<ReadRow>| {
            under_way.has_read_all.store(read.is_none(), Ordering::Relaxed);
            std::future::ready(read.map(|mut read| {
                let (index, row) = (read.index, &mut read.row);
                row.progress = row.progress.max(limit.map_or(0.0, |limit| index as f32 / limit as f32));
                let args = std::mem::replace(&mut row.args, Ok(String::new()));
                locked(&under_way.rows).push_back(read);
                (index, args)
            }))
        };
        read_ahead(rows).filter_map(note).boxed()
    }

    /// The oldest row with its outcome, and how much of the input lies before its end.
    fn finish(&self, index: u64, outcome: RowOutcome) -> Option<(Finished, f32)> {
        let ReadRow { row, .. } = locked(&self.rows).pop_front_if(|read| read.index == index)?;
        Some((Finished { index, outcome, kept: row.kept, cells: row.cells }, row.progress))
    }
}
