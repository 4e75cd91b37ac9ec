//! Takes chunks of rows from the queue, and runs them.

use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::{AckKind, Message};
use futures::StreamExt;
use indexmap::IndexMap;
use stepbox::{Batch, BatchRequest, ErrorKind, Executor, RowOutcome, RunOptions, Service, StepError};
use tokio::sync::{Mutex, OnceCell, Semaphore};

use crate::queue::{Chunk, Notice, Queue, Results, SILENCE, WORKERS, size};

/// From this delivery on, a row may be what kills workers. It runs alone, so that no other row is blamed.
const SUSPECT_FROM: i64 = 3;
const KEPT_JOBS: usize = 16;
/// Larger results are sent at once, so that a chunk of them is never held whole.
const RESULT_BYTES: usize = 512 << 10;
const MOST_SENDS: u32 = 3;
const RETRY_DELAY: Duration = Duration::from_secs(1);

/// A batch that is ready, and whether it wants logs.
type Ready = Result<(Batch, bool), StepError>;

/// Runs the rows of any batch, under its own limits and grants.
pub struct Worker {
    runner: Arc<Runner>,
    consumer: PullConsumer,
    /// One for each row that may run at once.
    turns: Arc<Semaphore>,
    rows_at_once: u32,
}

struct Runner {
    queue: Queue,
    executor: Executor,
    options: RunOptions,
    jobs: Mutex<IndexMap<String, Arc<OnceCell<Ready>>>>,
}

impl Worker {
    /// Joins the other workers of `queue`.
    pub async fn join(queue: Queue, executor: Executor, options: RunOptions, rows_at_once: u32) -> Result<Self> {
        let runner = Arc::new(Runner { queue, executor, options, jobs: Mutex::default() });
        Ok(Self {
            consumer: runner.consumer().await?,
            runner,
            turns: Arc::new(Semaphore::new(rows_at_once as usize)),
            rows_at_once,
        })
    }

    /// Takes chunks until the future is dropped. The rows under way then go on.
    pub async fn serve(&mut self) {
        while let Ok(turn) = self.turns.clone().acquire_owned().await {
            let Some(message) = self.runner.next_message(&mut self.consumer).await else { continue };
            let deliveries = message.info().map_or(1, |info| info.delivered);
            let (runner, turns, is_suspect) = (self.runner.clone(), self.turns.clone(), deliveries >= SUSPECT_FROM);
            let other_turns = if is_suspect { self.rows_at_once - 1 } else { 0 };
            let task = tokio::spawn(async move {
                let work = async {
                    let _others = turns.acquire_many(other_turns).await;
                    runner.process(&message, deliveries).await
                };
                let done = tokio::select! { done = work => done, never = keep_alive(&message) => never };
                if let Err(error) = done {
                    (runner.queue.notices)(Notice::Warning(&format!(
                        "a chunk is left to be delivered again: {error:#}"
                    )));
                }
                drop(turn);
            });
            if is_suspect {
                let _ = task.await;
            }
        }
    }

    /// Waits for the rows under way, or for `interruption`.
    pub async fn finish(self, interruption: impl Future) {
        tokio::select! { _ = self.turns.acquire_many(self.rows_at_once) => {}, _ = interruption => {} }
        let _ = tokio::time::timeout(RETRY_DELAY, self.runner.queue.client.flush()).await;
    }
}

async fn keep_alive(message: &Message) -> Result<()> {
    loop {
        tokio::time::sleep(SILENCE / 4).await;
        // If this is lost, the chunk runs twice, and the batch keeps one result.
        let _ = message.ack_with(AckKind::Progress).await;
    }
}

impl Runner {
    async fn consumer(&self) -> Result<PullConsumer> {
        Queue::consumer(
            &self.queue.work,
            WORKERS,
            pull::Config { ack_wait: SILENCE, max_waiting: 10_000, ..Default::default() },
        )
        .await
    }

    /// One at a time, so that a worker that dies holds only what it was running.
    async fn next_message(&self, consumer: &mut PullConsumer) -> Option<Message> {
        let fetch = async {
            consumer
                .batch()
                .max_messages(1)
                .expires(2 * RETRY_DELAY)
                .messages()
                .await
                .ok()?
                .next()
                .await
                .transpose()
                .ok()
        };
        let fetched = tokio::time::timeout(SILENCE, fetch).await.ok().flatten();
        if fetched.is_none() {
            tokio::time::sleep(RETRY_DELAY).await;
            let _ = Queue::set_up(self.queue.client.clone(), self.queue.notices).await;
            self.consumer().await.into_iter().for_each(|fresh| *consumer = fresh);
        }
        fetched?
    }

    /// `None` if the batch has been withdrawn. A job is code from outside, whatever it says of itself.
    async fn ready(&self, name: &str) -> Result<Option<Ready>> {
        let known = {
            let mut jobs = self.jobs.lock().await;
            // The one used last goes last.
            let known = jobs.shift_remove(name).unwrap_or_default();
            if jobs.len() == KEPT_JOBS {
                jobs.shift_remove_index(0);
            }
            jobs.insert(name.to_owned(), known.clone());
            known
        };
        let prepare = async {
            Ok::<Ready, Option<anyhow::Error>>(
                match self.queue.get::<BatchRequest>(name).await.map_err(Some)?.ok_or(None::<anyhow::Error>)? {
                    Err(error) => {
                        Err(StepError::new(ErrorKind::Host, format!("a worker cannot read the job: {error}")))
                    }
                    Ok(mut job) => {
                        job.target = job.target.into_outsider();
                        Service::new(&self.executor, &self.options)
                            .batch(&job)
                            .await
                            .map(|batch| (batch, job.wants_logs))
                    }
                },
            )
        };
        match known.get_or_try_init(|| prepare).await {
            Ok(ready) => Ok(Some(ready.clone())),
            Err(error) => error.map_or(Ok(None), Err),
        }
    }

    async fn process(&self, message: &Message, deliveries: i64) -> Result<()> {
        let (chunk, object) = self.queue.unpack::<Chunk>(&message.payload).await?.unzip();
        // The name goes into a subject.
        match chunk.filter(|chunk| !chunk.batch.is_empty() && chunk.batch.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            Some(Chunk { batch, rows }) if deliveries > 1 && rows.len() > 1 => {
                for row in rows {
                    self.queue.send("work", &batch, &Chunk { batch: batch.clone(), rows: vec![row] }).await?;
                }
            }
            Some(chunk) if deliveries >= SUSPECT_FROM => self.try_suspect(chunk, deliveries - 1).await?,
            Some(chunk) => self.run_if_wanted(chunk).await?,
            None => {}
        }
        self.queue.settle(message, object.flatten()).await;
        Ok(())
    }

    /// A mark on the server outlives a worker that dies with the row alone. Counting deliveries would also blame a
    /// row that only waited for its turn.
    async fn try_suspect(&self, chunk: Chunk, deaths: i64) -> Result<()> {
        let mark = format!("{}.alone.{}", chunk.batch, chunk.rows.first().map_or(0, |(index, _)| *index));
        if self.queue.get::<bool>(&mark).await?.is_some() {
            let message = format!(
                "{deaths} workers died or lost touch with this row, the last with no other, so it was given up"
            );
            self.run(chunk, &Err(StepError::new(ErrorKind::Host, message).named("WorkerDied"))).await?;
        } else {
            self.queue.put(&mark, b"true").await?;
            self.run_if_wanted(chunk).await?;
        }
        let _ = self.queue.objects.delete(mark).await;
        Ok(())
    }

    async fn run_if_wanted(&self, chunk: Chunk) -> Result<()> {
        match self.ready(&chunk.batch).await? {
            Some(ready) => self.run(chunk, &ready).await,
            None => Ok(()),
        }
    }

    /// A restart of the server loses what was on its way, and sending again costs less than running again.
    async fn report(&self, batch: &str, results: &Results) -> Result<()> {
        let mut sends = 0;
        loop {
            let stored = self.queue.send("results", batch, results).await;
            sends += 1;
            if stored.is_ok() || sends == MOST_SENDS {
                return stored;
            }
            tokio::time::sleep(RETRY_DELAY).await;
        }
    }

    async fn run(&self, Chunk { batch: name, rows }: Chunk, ready: &Ready) -> Result<()> {
        let (mut done, mut bytes, mut started, mut rows) = (Vec::new(), 0, Instant::now(), rows.into_iter());
        while let Some((index, row)) = rows.next() {
            let outcome = match ready {
                Ok((batch, wants_logs)) => RowOutcome::new(batch.run_row(index, &row).await, *wants_logs),
                Err(error) => RowOutcome::new(error.clone().into(), false),
            };
            bytes += size(&outcome);
            done.push((index, outcome));
            if rows.len() == 0 || bytes > RESULT_BYTES {
                self.report(&name, &Results { rows: std::mem::take(&mut done), took: started.elapsed() }).await?;
                (bytes, started) = (0, Instant::now());
            }
        }
        Ok(())
    }
}
