//! `stepbox worker`.

use std::path::PathBuf;
use std::pin::pin;
use std::process::ExitCode;
use std::sync::Arc;
use std::time::{Duration, Instant};

use anyhow::Result;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::{AckKind, Message};
use clap::Args;
use futures::StreamExt;
use indexmap::IndexMap;
use stepbox::{Batch, ErrorKind, Executor, RunOptions, StepError, Workspace};
use tokio::signal::unix::{SignalKind, signal};
use tokio::sync::{Mutex, OnceCell, Semaphore};

use super::{Chunk, ConnectionFlags, Queue, Results, SILENCE, WORKERS};
use crate::batch::{Job, Outcome, allow_open_files, cores};
use crate::flags::{FLOW_SLOTS, GrantFlags, LimitFlags, executor};
use crate::output;

/// From this delivery on, a row may be what kills workers. It runs alone, so that no other row is blamed.
const SUSPECT_FROM: i64 = 3;
const KEPT_JOBS: usize = 16;
/// Larger results are sent at once, so that a chunk of them is never held whole.
const RESULT_BYTES: usize = 512 << 10;
const MOST_SENDS: u32 = 3;
const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Args)]
pub(crate) struct Worker {
    /// The NATS server, such as nats://localhost:4222 or tls://USER:PASSWORD@HOST:4222
    #[arg(long, env = "STEPBOX_NATS", value_name = "URL", hide_env_values = true)]
    nats: String,
    /// How many rows run at once [default: one for each core]
    #[arg(short, long, value_name = "N", value_parser = clap::value_parser!(u32).range(1..=10_000))]
    jobs: Option<u32>,
    /// Take settings and variables from this workspace; jobs read only what --allow-var names
    #[arg(long, value_name = "DIR")]
    workspace: Option<PathBuf>,
    #[command(flatten)]
    connection: ConnectionFlags,
    #[command(flatten)]
    limits: LimitFlags,
    #[command(flatten)]
    grants: GrantFlags,
}

/// A batch that is ready, and whether it wants logs.
type Ready = Result<(Batch, bool), StepError>;

struct Shop {
    queue: Queue,
    executor: Executor,
    options: RunOptions,
    jobs: Mutex<IndexMap<String, Arc<OnceCell<Ready>>>>,
}

impl Worker {
    pub(crate) async fn execute(self) -> Result<ExitCode> {
        let mut options = self.grants.options(self.workspace.as_ref().map(Workspace::open).transpose()?.as_ref())?;
        self.limits.apply(&mut options)?;
        let (queue, jobs) = (Queue::connect(&self.nats, &self.connection).await?, self.jobs.unwrap_or_else(cores));
        let shop = Arc::new(Shop { queue, executor: executor(jobs + FLOW_SLOTS)?, options, jobs: Mutex::default() });
        let (mut consumer, turns) = (shop.consumer().await?, Arc::new(Semaphore::new(jobs as usize)));
        allow_open_files(jobs);
        let mut terminate = signal(SignalKind::terminate())?;
        let mut stop = pin!(async {
            tokio::select! { _ = terminate.recv() => {}, _ = tokio::signal::ctrl_c() => {} }
        });
        output::inform(&format!("ready for {} at once", output::count(jobs as usize, "row")));

        let serve = async {
            while let Ok(turn) = turns.clone().acquire_owned().await {
                let Some(message) = shop.next_message(&mut consumer).await else { continue };
                let deliveries = message.info().map_or(1, |info| info.delivered);
                let (shop, turns) = (shop.clone(), turns.clone());
                let is_suspect = deliveries >= SUSPECT_FROM;
                let task = tokio::spawn(async move {
                    let work = async {
                        let _others = turns.acquire_many(if is_suspect { jobs - 1 } else { 0 }).await;
                        shop.process(&message, deliveries).await
                    };
                    let done = tokio::select! { done = work => done, never = keep_alive(&message) => never };
                    if let Err(error) = done {
                        output::diagnose("warning", &format!("a chunk is left to be delivered again: {error:#}"));
                    }
                    drop(turn);
                });
                if is_suspect {
                    let _ = task.await;
                }
            }
        };
        tokio::select! { () = serve => {}, () = &mut stop => {} }
        output::inform("finishing the rows under way");
        tokio::select! { _ = turns.acquire_many(jobs) => {}, _ = tokio::signal::ctrl_c() => {} }
        let _ = tokio::time::timeout(RETRY_DELAY, shop.queue.client.flush()).await;
        Ok(ExitCode::SUCCESS)
    }
}

async fn keep_alive(message: &Message) -> Result<()> {
    loop {
        tokio::time::sleep(SILENCE / 4).await;
        // If this is lost, the chunk runs twice, and the batch keeps one result.
        let _ = message.ack_with(AckKind::Progress).await;
    }
}

impl Shop {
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
            let _ = Queue::set_up(self.queue.client.clone()).await;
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
                match self.queue.get::<Job>(name).await.map_err(Some)?.ok_or(None::<anyhow::Error>)? {
                    Err(error) => {
                        Err(StepError::new(ErrorKind::Host, format!("a worker cannot read the job: {error}")))
                    }
                    Ok(job) => {
                        let job = Job { target: job.target.into_outsider(), ..job };
                        job.prepare(&self.executor, &self.options).await.map(|batch| (batch, job.wants_logs))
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
                Ok((batch, wants_logs)) => Outcome::new(batch.run_row(index, &row).await, *wants_logs),
                Err(error) => Outcome::new(error.clone().into(), false),
            };
            bytes += outcome.bytes();
            done.push((index, outcome));
            if rows.len() == 0 || bytes > RESULT_BYTES {
                self.report(&name, &Results { rows: std::mem::take(&mut done), took: started.elapsed() }).await?;
                (bytes, started) = (0, Instant::now());
            }
        }
        Ok(())
    }
}
