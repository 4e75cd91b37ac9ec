//! The side of a batch that sends rows and collects their results in order.

use std::collections::VecDeque;
use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::{Error, Result, ensure};
use async_nats::connection::State;
use async_nats::jetstream::consumer::{Info, PullConsumer, pull};
use futures::future::BoxFuture;
use futures::stream::{Fuse, FuturesUnordered};
use futures::{FutureExt, Stream, StreamExt, stream};

use crate::queue::{Chunk, KEPT_FOR, Notice, Queue, Results, SUBJECTS, WORKERS, fresh_name, size};
use stepbox::{BatchRequest, RowOutcome, StepError};

/// A row's index, and its arguments or why it has none.
type Row = (u64, Result<String, StepError>);

const USUAL_CHUNKS_UNDER_WAY: u32 = 256;
/// A chunk is about this much of a worker's time.
const CHUNK_TIME: Duration = Duration::from_millis(25);
const MAX_CHUNK_ROWS: usize = 256;
const MAX_CHUNK_BYTES: usize = 256 << 10;
const MAX_HELD_BYTES: usize = 128 << 20;
/// After this long without a result, the batch looks for the cause.
const QUIET: Duration = Duration::from_secs(3);
const LONGEST_OUTAGE: Duration = Duration::from_secs(300);

/// The indices of rows that the server did not take, and the cause.
type Refusal = (Vec<u64>, Error);

/// A batch that workers can find.
pub struct Submission {
    queue: Queue,
    name: String,
    job: Vec<u8>,
    wants_logs: bool,
    consumer: PullConsumer,
}

enum Slot {
    Sent(String),
    Done(Box<RowOutcome>),
}

struct Exchange<'a, R> {
    submission: &'a Submission,
    rows: Pin<Box<Fuse<R>>>,
    /// The rows from `first` on that have not been given out yet.
    slots: VecDeque<Slot>,
    first: u64,
    held_bytes: usize,
    chunk_rows: usize,
    chunks_under_way: usize,
    sending: FuturesUnordered<BoxFuture<'a, Option<Refusal>>>,
    /// When the server began to take no chunk.
    refused_since: Option<Instant>,
    results: Option<pull::Stream>,
    last_heard: Instant,
    last_connected: Instant,
    has_warned: bool,
}

impl Queue {
    /// Makes `job` known to the workers.
    pub async fn submit(&self, job: &BatchRequest) -> Result<Submission> {
        let (name, wants_logs, job) = (fresh_name(), job.wants_logs, serde_json::to_vec(job)?);
        self.put(&name, &job).await?;
        Ok(Submission { consumer: self.results_of(&name).await?, queue: self.clone(), name, job, wants_logs })
    }

    async fn results_of(&self, batch: &str) -> Result<PullConsumer> {
        let config = pull::Config {
            filter_subject: format!("{SUBJECTS}.results.{batch}"),
            inactive_threshold: KEPT_FOR,
            ack_wait: QUIET,
            ..Default::default()
        };
        Self::consumer(&self.results, batch, config).await
    }
}

impl Submission {
    /// Sends `rows`, with a bound on the chunks under way, and gives their outcomes in order.
    pub fn run(
        &self,
        rows: impl Stream<Item = Row>,
        chunks: Option<u32>,
    ) -> impl Stream<Item = Result<(u64, RowOutcome)>> {
        let exchange = Exchange {
            submission: self,
            rows: Box::pin(rows.fuse()),
            slots: VecDeque::new(),
            first: 0,
            held_bytes: 0,
            chunk_rows: 1,
            chunks_under_way: chunks.unwrap_or(USUAL_CHUNKS_UNDER_WAY) as usize,
            sending: FuturesUnordered::new(),
            refused_since: None,
            results: None,
            last_heard: Instant::now(),
            last_connected: Instant::now(),
            has_warned: false,
        };
        stream::unfold(exchange, async |mut exchange| exchange.next().await.transpose().map(|next| (next, exchange)))
    }

    /// Takes back what no worker has begun. What is left if the server is gone expires by itself.
    pub async fn withdraw(self) {
        let Self { queue, name, .. } = self;
        let tidy = async {
            let _ = queue.work.purge().filter(format!("{SUBJECTS}.work.{name}")).await;
            let _ = queue.objects.delete(&name).await;
            let _ = queue.results.delete_consumer(&name).await;
            let _ = queue.results.purge().filter(format!("{SUBJECTS}.results.{name}")).await;
        };
        let _ = tokio::time::timeout(QUIET, tidy).await;
    }
}

impl<R: Stream<Item = Row>> Exchange<'_, R> {
    async fn next(&mut self) -> Result<Option<(u64, RowOutcome)>> {
        loop {
            if let Some(Slot::Done(outcome)) = self.slots.pop_front_if(|slot| matches!(slot, Slot::Done(_))) {
                (self.first, self.held_bytes) = (self.first + 1, self.held_bytes - size(&outcome));
                return Ok(Some((self.first - 1, *outcome)));
            }
            if self.slots.is_empty() && self.rows.is_done() {
                return Ok(None);
            }
            if self.results.is_none() {
                self.results = self.submission.consumer.messages().await.ok();
            }
            let has_room = self.slots.len() + self.chunk_rows <= self.chunks_under_way * self.chunk_rows
                && self.held_bytes < MAX_HELD_BYTES;
            let results = &mut self.results;
            tokio::select! {
                Some(refused) = self.sending.next() => self.retry(refused)?,
                Some(message) = async { results.as_mut()?.next().await } => match message {
                    Ok(message) => self.receive(&message).await,
                    Err(_) => self.results = None,
                },
                row = self.rows.next(), if has_room && !self.rows.is_done() => self.take(row),
                () = tokio::time::sleep_until((self.last_heard + QUIET).into()) => self.investigate().await?,
            }
        }
    }

    /// Makes a chunk of `row` and of those that are ready behind it.
    fn take(&mut self, mut row: Option<Row>) {
        let (mut indices, bytes_before) = (Vec::new(), self.held_bytes);
        while let Some((index, args)) = row {
            self.first = if self.slots.is_empty() { index } else { self.first };
            let wants_logs = self.submission.wants_logs;
            let slot =
                args.map_or_else(|error| Slot::Done(RowOutcome::new(error.into(), wants_logs).into()), Slot::Sent);
            indices.push(index);
            self.held_bytes += slot.bytes();
            self.slots.push_back(slot);
            let is_full = indices.len() >= self.chunk_rows || self.held_bytes - bytes_before >= MAX_CHUNK_BYTES;
            row = if is_full { None } else { self.rows.next().now_or_never().flatten() };
        }
        self.send(indices, Duration::ZERO);
    }

    fn slot(&mut self, index: u64) -> Option<&mut Slot> {
        self.slots.get_mut(usize::try_from(index.checked_sub(self.first)?).ok()?)
    }

    /// Sends those of the rows that have no result yet.
    fn send(&mut self, indices: Vec<u64>, delay: Duration) {
        let unanswered =
            |index: &u64| if let Slot::Sent(args) = self.slot(*index)? { Some((*index, args.clone())) } else { None };
        let (rows, Submission { queue, name, .. }): (Vec<_>, _) =
            (indices.iter().filter_map(unanswered).collect(), self.submission);
        if !rows.is_empty() {
            self.sending.push(Box::pin(async move {
                if !delay.is_zero() {
                    tokio::time::sleep(delay).await;
                }
                queue.send("work", name, &Chunk { batch: name.clone(), rows }).await.err().map(|error| (indices, error))
            }));
        }
    }

    fn retry(&mut self, refused: Option<Refusal>) -> Result<()> {
        let Some((indices, error)) = refused else {
            self.refused_since = None;
            return Ok(());
        };
        let since = *self.refused_since.get_or_insert_with(|| {
            (self.submission.queue.notices)(Notice::Warning(&format!(
                "the NATS server did not take some rows, which go again: {error}"
            )));
            Instant::now()
        });
        ensure!(since.elapsed() < LONGEST_OUTAGE, "the NATS server has taken no rows for {LONGEST_OUTAGE:?}: {error}");
        self.send(indices, QUIET);
        Ok(())
    }

    async fn receive(&mut self, message: &async_nats::jetstream::Message) {
        let queue = &self.submission.queue;
        // Without an acknowledgement it comes again.
        let Ok(unpacked) = queue.unpack::<Results>(&message.payload).await else { return };
        let (results, object) = unpacked.unzip();
        if let Some(Results { rows, took }) = results {
            let fitting = CHUNK_TIME.as_micros() * rows.len() as u128 / took.as_micros().max(1);
            self.chunk_rows = (fitting as usize).clamp(1, MAX_CHUNK_ROWS.min(2 * self.chunk_rows));
            for (index, outcome) in rows {
                if let Some(slot @ Slot::Sent(_)) = self.slot(index) {
                    let (added, freed) = (size(&outcome), std::mem::replace(slot, Slot::Done(outcome.into())).bytes());
                    self.held_bytes = self.held_bytes + added - freed;
                }
            }
        }
        (self.last_heard, self.last_connected) = (Instant::now(), Instant::now());
        queue.settle(message, object.flatten()).await;
    }

    /// Finds out why no results come.
    async fn investigate(&mut self) -> Result<()> {
        (self.last_heard, self.results) = (Instant::now(), None);
        if self.submission.queue.client.connection_state() != State::Connected {
            ensure!(
                self.last_connected.elapsed() < LONGEST_OUTAGE,
                "the NATS server has been away for {LONGEST_OUTAGE:?}"
            );
            return Ok(());
        }
        self.last_connected = Instant::now();
        // What fails here is tried again after the next silence.
        let _ = self.restore().await;
        self.last_heard = Instant::now();
        Ok(())
    }

    /// A server that was killed may have lost its last writes, or all. If it will deliver nothing more of this batch,
    /// the rows go again.
    async fn restore(&mut self) -> Result<()> {
        let Submission { queue, name, job, .. } = self.submission;
        Queue::set_up(queue.client.clone(), queue.notices).await?;
        queue.results_of(name).await?;
        if queue.objects.info(name).await.is_err() {
            queue.put(name, job).await?;
        }
        if self.slots.is_empty() || !self.sending.is_empty() {
            return Ok(());
        }
        let workers = queue.work.consumer_info(WORKERS).await.ok();
        let has_workers = workers.as_ref().is_some_and(|workers| workers.num_waiting + workers.num_ack_pending > 0);
        if !has_workers && !std::mem::replace(&mut self.has_warned, true) {
            (self.submission.queue.notices)(Notice::NoWorker);
        }
        // Work first, since a worker stores its results before its chunk goes.
        let is_idle = |consumer: &Info| consumer.num_pending == 0 && consumer.num_ack_pending == 0;
        let mut subjects = queue.work.info_with_subjects(format!("{SUBJECTS}.work.{name}")).await?;
        let has_work = subjects.next().await.transpose()?.is_some() && !workers.as_ref().is_some_and(is_idle);
        if !has_work && is_idle(&queue.results.consumer_info(name).await?) {
            let indices: Vec<_> = (self.first..).take(self.slots.len()).collect();
            indices.chunks(self.chunk_rows).for_each(|chunk| self.send(chunk.to_vec(), Duration::ZERO));
        }
        Ok(())
    }
}

impl Slot {
    fn bytes(&self) -> usize {
        match self {
            Self::Sent(args) => args.len(),
            Self::Done(outcome) => size(outcome),
        }
    }
}
