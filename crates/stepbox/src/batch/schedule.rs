//! Runs many rows at once, and gives their records in order.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::time::{Duration, Instant};

use futures::future::join_all;
use futures::{FutureExt, Stream, StreamExt, stream};
use tokio::sync::{OwnedSemaphorePermit, Semaphore, watch};
use tokio::task::JoinHandle;

use super::runner::Batch;
use crate::{ErrorKind, Record, StepError};

/// Quick rows go to a task together, about this much work at a time, so that handing over costs little.
const CHUNK_TIME: Duration = Duration::from_millis(4);
const MAX_CHUNK_ROWS: usize = 128;
/// A chunk takes no more rows once it has this much, so large rows after quick ones do not pile up.
const FULL_CHUNK_BYTES: usize = 256 << 10;
/// How many finished chunks may wait behind a slow one. Then reading stops, so memory stays flat.
const CHUNKS_AHEAD: usize = 64;
/// A row that waits for its retry is slow for seconds. So more chunks may pass it, while they are small.
const CHUNKS_AHEAD_OF_RETRY: usize = 16_384;
const BYTES_AHEAD_OF_RETRY: usize = 32 << 20;
/// About what a record, or a call in it, takes besides its texts.
const RECORD_BYTES: usize = 1 << 10;

/// A row's index, and its arguments or why it has none.
pub(super) type Row = (u64, Result<String, StepError>);

fn chunk_of(rows: impl Iterator<Item = Row>) -> Vec<Row> {
    let (mut chunk, mut bytes) = (Vec::new(), 0);
    for row in rows {
        bytes += row.1.as_ref().map_or(0, String::len);
        chunk.push(row);
        if bytes >= FULL_CHUNK_BYTES {
            break;
        }
    }
    chunk
}

fn held_bytes((row, record): (&Row, &Record)) -> usize {
    let error = record.error.as_ref().map_or(0, |error| error.message.len());
    let texts = row.1.as_ref().map_or(0, String::len) + record.result.get().len() + record.logs.len() + error;
    let calls: usize = record.calls.iter().map(|call| call.args.get().len() + call.result.get().len()).sum();
    texts + calls + RECORD_BYTES * (1 + record.calls.len() + record.steps.len())
}

struct StopOnDrop<T>(JoinHandle<T>);

impl<T> Drop for StopOnDrop<T> {
    fn drop(&mut self) {
        self.0.abort();
    }
}

/// What the chunks of one stream share.
struct Schedule {
    batch: Batch,
    /// One for each row that may run at once.
    turns: Semaphore,
    /// One for each chunk that may be on its first attempts, or wait for them. A retry waits behind no more.
    places: Arc<Semaphore>,
    chunk_rows: AtomicUsize,
    /// With retries, the size of the records that have not been given out.
    held: watch::Sender<usize>,
}

impl Schedule {
    /// The records, and what they add to `held`.
    async fn run(&self, chunk: Vec<Row>, place: Option<OwnedSemaphorePermit>) -> (Vec<Record>, usize) {
        let records = self.first_attempts(&chunk).await;
        if self.batch.retries == 0 {
            return (records, 0);
        }
        let bytes = chunk.iter().zip(&records).map(held_bytes).sum();
        self.held.send_modify(|held| *held += bytes);
        drop(place);
        (join_all(chunk.iter().zip(records).map(|(row, record)| self.retry(row, record))).await, bytes)
    }

    async fn first_attempts(&self, chunk: &[Row]) -> Vec<Record> {
        let _turn = self.turns.acquire().await;
        let (started, mut records) = (Instant::now(), Vec::with_capacity(chunk.len()));
        for (index, row) in chunk {
            records.push(match row {
                Ok(row) => self.batch.attempt(*index, row).await,
                Err(error) => error.clone().into(),
            });
        }
        let fitting = CHUNK_TIME.as_nanos() * records.len() as u128 / started.elapsed().as_nanos().max(1);
        // It grows by steps, so that one row that fails at once does not line slow ones up.
        self.chunk_rows.store((fitting as usize).clamp(1, MAX_CHUNK_ROWS.min(2 * records.len())), Ordering::Relaxed);
        records
    }

    /// A row holds no turn while it waits.
    async fn retry(&self, (index, row): &Row, mut record: Record) -> Record {
        while let (Ok(row), Some(delay)) = (row, self.batch.delay_after(&record)) {
            tokio::time::sleep(delay).await;
            let _turn = self.turns.acquire().await;
            record = self.batch.attempt_again(*index, row, &record).await;
        }
        record
    }

    async fn wait_for_room(&self) -> Option<OwnedSemaphorePermit> {
        if self.batch.retries == 0 {
            return None;
        }
        let _ = self.held.subscribe().wait_for(|held| *held < BYTES_AHEAD_OF_RETRY).await;
        self.places.clone().acquire_owned().await.ok()
    }
}

impl Batch {
    /// Runs up to `jobs` of `rows` at once, and gives their records in the order of the rows, each
    /// with its index. A row that is an error becomes a failed record. Dropping the stream stops the runs.
    pub fn run<R>(&self, rows: R, jobs: usize) -> impl Stream<Item = (u64, Record)> + use<R>
    where
        R: Stream<Item = (u64, Result<String, StepError>)>,
    {
        let jobs = jobs.clamp(1, self.slots());
        let schedule = Arc::new(Schedule {
            batch: self.clone(),
            turns: Semaphore::new(jobs),
            places: Arc::new(Semaphore::new(jobs + CHUNKS_AHEAD)),
            chunk_rows: AtomicUsize::new(1),
            held: watch::Sender::new(0),
        });
        let chunks = stream::unfold((Box::pin(rows.fuse()), schedule.clone()), |(mut rows, schedule)| async move {
            let place = schedule.wait_for_room().await;
            let first = rows.next().await?;
            let ready = std::iter::from_fn(|| rows.next().now_or_never()?);
            let chunk = chunk_of(std::iter::once(first).chain(ready).take(schedule.chunk_rows.load(Ordering::Relaxed)));
            Some(((chunk, place), (rows, schedule)))
        });
        let start = move |(chunk, place): (Vec<Row>, Option<OwnedSemaphorePermit>)| {
            let indices: Vec<_> = chunk.iter().map(|(index, _)| *index).collect();
            let (schedule, own) = (schedule.clone(), schedule.clone());
            let mut task = StopOnDrop(tokio::spawn(async move { own.run(chunk, place).await }));
            async move {
                let (records, bytes) = (&mut task.0).await.unwrap_or_else(|fault| {
                    let lost = StepError::new(ErrorKind::Host, format!("a row's task failed: {fault}"));
                    (vec![lost.into(); indices.len()], 0)
                });
                drop(task);
                (indices, records, bytes, schedule)
            }
        };
        let ahead = if self.retries > 0 { CHUNKS_AHEAD_OF_RETRY } else { CHUNKS_AHEAD };
        chunks.map(start).buffered(jobs + ahead).flat_map(|(indices, records, bytes, schedule)| {
            if bytes > 0 {
                schedule.held.send_modify(|held| *held -= bytes);
            }
            stream::iter(indices.into_iter().zip(records))
        })
    }
}
