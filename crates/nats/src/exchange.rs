//! Sends a batch's rows in chunks, and collects their results in order.

use std::pin::Pin;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use async_nats::jetstream::Message;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use futures::future::BoxFuture;
use futures::stream::{Fuse, FuturesUnordered};
use futures::{FutureExt, Stream, StreamExt};
use stepbox::{ErrorKind, RowOutcome, StepError};
use stepbox_policy::format_duration;
use tokio::sync::watch;

use crate::fault::{Cause, Fault};
use crate::job::{Job, QUIET};
use crate::messages::{Chunk, Results};
use crate::notice::Notice;
use crate::pace::PaceServer;
use crate::queue::Queue;
use crate::window::Window;

/// A row's index, and its arguments or why it has none.
pub(crate) type Row = (u64, Result<String, StepError>);

const USUAL_CHUNKS_UNDER_WAY: u32 = 256;
/// A chunk is about this much of a worker's time.
const CHUNK_TIME: Duration = Duration::from_millis(25);
const MAX_CHUNK_ROWS: usize = 256;
const MAX_CHUNK_BYTES: usize = 256 << 10;
const MAX_HELD_BYTES: usize = 128 << 20;

/// The indices of rows that the server did not take, and the cause.
type Refusal = (Vec<u64>, Fault);

/// When a run of failures began, if one is going on.
#[derive(Default)]
struct Outage(Option<Instant>);

impl Outage {
    /// Warns of the first failure, and stops the batch once they have gone on for too long.
    fn note(&mut self, queue: &Queue, what: &str, fault: &Fault) -> Result<()> {
        let (timeout, cause) = (format_duration(queue.options.timeout), queue.explain(fault));
        let since = *self.0.get_or_insert_with(|| {
            queue.warn(&format!("{what}, and the batch waits up to {timeout}: {cause}"));
            Instant::now()
        });
        ensure!(since.elapsed() < queue.options.timeout, "{what}, and --nats-timeout {timeout} has passed: {cause}");
        Ok(())
    }
}

/// Keeps a batch with a rate one second ahead of its turns. More rows would only wait in the workers' slots.
struct Lead {
    rows: usize,
    turns: watch::Receiver<u64>,
    /// The turns of rows that have ended or were lost.
    spent: u64,
}

impl Lead {
    /// How many rows may be without an outcome.
    fn allowance(&self) -> usize {
        let running = self.turns.borrow().saturating_sub(self.spent);
        self.rows.saturating_add(running as usize)
    }

    fn spend(&mut self, turns: u64) {
        // A row that could not start has had no turn.
        self.spent = self.spent.saturating_add(turns).min(*self.turns.borrow());
    }
}

pub(crate) struct Exchange<'a, R> {
    job: &'a Job,
    consumer: &'a PullConsumer,
    rows: Pin<Box<Fuse<R>>>,
    window: Window,
    lead: Option<Lead>,
    chunk_rows: usize,
    chunks_under_way: usize,
    /// Rows may take only a part of the server's storage, or there would be no room for the results that free it.
    max_open_bytes: usize,
    sending: FuturesUnordered<BoxFuture<'a, Option<Refusal>>>,
    results: Option<pull::Stream>,
    should_listen: bool,
    last_heard: Instant,
    refusals: Outage,
    failed_checks: Outage,
    has_asked_for_workers: bool,
}

impl<'a, R: Stream<Item = Row>> Exchange<'a, R> {
    pub(crate) fn new(
        job: &'a Job,
        consumer: &'a PullConsumer,
        pace: Option<&PaceServer>,
        rows: R,
        chunks: Option<u32>,
    ) -> Self {
        let streams = &job.queue.streams;
        Self {
            job,
            consumer,
            rows: Box::pin(rows.fuse()),
            window: Window::default(),
            lead: pace.map(|pace| Lead { rows: (pace.rate as usize).max(1), turns: pace.turns.clone(), spent: 0 }),
            chunk_rows: 1,
            chunks_under_way: chunks.unwrap_or(USUAL_CHUNKS_UNDER_WAY) as usize,
            max_open_bytes: (streams.work.capacity.min(streams.objects.capacity) / 4).max(1),
            sending: FuturesUnordered::new(),
            results: None,
            should_listen: true,
            last_heard: Instant::now(),
            refusals: Outage::default(),
            failed_checks: Outage::default(),
            has_asked_for_workers: false,
        }
    }

    pub(crate) async fn next(&mut self) -> Result<Option<(u64, RowOutcome)>> {
        loop {
            if let Some(done) = self.window.pop_done() {
                return Ok(Some(done));
            }
            if self.window.rows() == 0 && self.rows.is_done() {
                return Ok(None);
            }
            if std::mem::take(&mut self.should_listen) {
                self.results = self.consumer.messages().await.ok();
            }
            let has_room =
                self.window.rows() + self.chunk_rows <= self.chunks_under_way * self.chunk_rows && self.may_send_more();
            let (results, lead) = (&mut self.results, &mut self.lead);
            tokio::select! {
                Some(refused) = self.sending.next() => self.retry(refused)?,
                Some(message) = async { results.as_mut()?.next().await } => match message {
                    Ok(message) => self.receive(&message).await,
                    // The silence that follows leads to a check, and to a new subscription.
                    Err(_) => self.results = None,
                },
                row = self.rows.next(), if has_room && !self.rows.is_done() => self.take(row),
                Some(()) = async { lead.as_mut()?.turns.changed().await.ok() } => {}
                () = tokio::time::sleep_until((self.last_heard + QUIET).into()) => self.investigate().await?,
            }
        }
    }

    fn may_send_more(&self) -> bool {
        let window = &self.window;
        window.open_bytes + window.done_bytes < MAX_HELD_BYTES
            && window.open_bytes < self.max_open_bytes
            && self.lead.as_ref().is_none_or(|lead| window.open_rows < lead.allowance())
    }

    /// Makes a chunk of `row` and of those that are ready behind it.
    fn take(&mut self, mut row: Option<Row>) {
        let (mut indices, bytes_before) = (Vec::new(), self.window.open_bytes);
        while let Some((index, args)) = row {
            match args {
                Ok(args) => self.window.push_open(index, args),
                Err(error) => self.window.push_done(index, RowOutcome::new(error.into(), self.job.wants_logs)),
            }
            indices.push(index);
            let is_full = indices.len() >= self.chunk_rows
                || self.window.open_bytes - bytes_before >= MAX_CHUNK_BYTES
                || self.window.open_bytes >= self.max_open_bytes;
            row = if is_full { None } else { self.rows.next().now_or_never().flatten() };
        }
        self.send(&indices, Duration::ZERO);
    }

    /// Sends those of the rows that have no result yet.
    fn send(&mut self, indices: &[u64], delay: Duration) {
        let open = |index: &u64| Some((*index, self.window.open_args(*index)?.to_owned()));
        let rows: Vec<(u64, String)> = indices.iter().filter_map(open).collect();
        if rows.is_empty() {
            return;
        }
        let job = self.job;
        let chunk = Chunk { batch: job.name.clone(), rows };
        self.sending.push(Box::pin(async move {
            if !delay.is_zero() {
                tokio::time::sleep(delay).await;
            }
            let fault = job.queue.send_chunk(&chunk).await.err()?;
            let indices: Vec<u64> = chunk.rows.iter().map(|(index, _)| *index).collect();
            Some((indices, fault))
        }));
    }

    fn retry(&mut self, refused: Option<Refusal>) -> Result<()> {
        let Some((indices, fault)) = refused else {
            self.refusals = Outage::default();
            return Ok(());
        };
        match (fault.cause, indices.as_slice()) {
            (Cause::TooLarge, &[index]) => {
                let error = StepError::new(ErrorKind::BadArgs, format!("NATS cannot store this row: {fault}"));
                self.window.close(index, RowOutcome::new(error.into(), self.job.wants_logs));
            }
            (Cause::TooLarge, _) => indices.iter().for_each(|index| self.send(&[*index], Duration::ZERO)),
            _ => {
                self.refusals.note(&self.job.queue, "NATS takes no rows", &fault)?;
                self.send(&indices, QUIET);
            }
        }
        Ok(())
    }

    async fn receive(&mut self, message: &Message) {
        let job = self.job;
        // Without an acknowledgement it comes again.
        let Ok(unpacked) = job.queue.unpack::<Results>(&message.payload).await else { return };
        let (results, object) = unpacked.unzip();
        if let Some(Results { rows, took }) = results {
            let fitting = CHUNK_TIME.as_micros() * rows.len() as u128 / took.as_micros().max(1);
            self.chunk_rows = (fitting as usize).clamp(1, MAX_CHUNK_ROWS.min(2 * self.chunk_rows));
            for (index, outcome) in rows {
                if let Some(lead) = &mut self.lead {
                    lead.spend(1 + u64::from(outcome.retries));
                }
                self.window.close(index, outcome);
            }
        }
        job.queue.settle(message, object.flatten()).await;
        self.last_heard = Instant::now();
        self.failed_checks = Outage::default();
    }

    /// Finds out why no results come.
    async fn investigate(&mut self) -> Result<()> {
        self.results = None;
        match self.restore().await {
            Ok(()) => self.failed_checks = Outage::default(),
            Err(fault) => self.failed_checks.note(&self.job.queue, "no results come through NATS", &fault)?,
        }
        self.should_listen = true;
        self.last_heard = Instant::now();
        Ok(())
    }

    /// A server that was killed may have lost its last writes, or all, and a worker drops rows that it cannot pace.
    /// If the server will deliver nothing more of this batch, the rows go again.
    async fn restore(&mut self) -> Result<(), Fault> {
        let job = self.job;
        job.queue.repair().await?;
        job.post().await?;
        if self.window.open_rows == 0 || !self.sending.is_empty() {
            return Ok(());
        }
        let progress = job.progress().await?;
        if !progress.has_workers && !std::mem::replace(&mut self.has_asked_for_workers, true) {
            (job.queue.notices)(Notice::NoWorker);
        }
        if !progress.has_more {
            if let Some(lead) = &mut self.lead {
                lead.spend(u64::MAX);
            }
            for indices in self.window.open_indices().chunks(self.chunk_rows) {
                self.send(indices, Duration::ZERO);
            }
        }
        Ok(())
    }
}
