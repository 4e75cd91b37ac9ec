//! What a worker does with one chunk.

use std::sync::Arc;
use std::time::{Duration, Instant};

use async_nats::jetstream::Message;
use indexmap::IndexMap;
use stepbox::{ErrorKind, Executor, RunOptions, StepError};
use tokio::sync::{Mutex, OnceCell};

use crate::fault::{Cause, Fault};
use crate::messages::{Chunk, Results, size};
use crate::pace::{NoTurn, PaceClient};
use crate::prepared::{LONGEST_WAIT, Prepared};
use crate::queue::Queue;
use crate::report::report;

/// From this delivery on, a row may be what kills workers. It runs alone, so that no other row is blamed.
pub(crate) const SUSPECT_FROM: i64 = 3;
const KEPT_JOBS: usize = 16;
/// Larger results are sent at once, so that a chunk of them is never held whole.
const RESULT_BYTES: usize = 512 << 10;
/// A row that gets no turn in this time goes to the back of the queue, so that other batches get its slot.
const USUAL_WAIT: Duration = Duration::from_secs(3);

pub(crate) struct Runner {
    pub(crate) queue: Queue,
    executor: Executor,
    options: RunOptions,
    jobs: Mutex<IndexMap<String, Arc<OnceCell<Arc<Prepared>>>>>,
}

impl Runner {
    pub(crate) fn new(queue: Queue, executor: Executor, options: RunOptions) -> Self {
        Self { queue, executor, options, jobs: Mutex::default() }
    }

    pub(crate) async fn process(&self, message: &Message, deliveries: i64) -> Result<(), Fault> {
        let (chunk, object) = self.queue.unpack::<Chunk>(&message.payload).await?.unzip();
        // The name goes into a subject.
        match chunk.filter(|chunk| !chunk.batch.is_empty() && chunk.batch.bytes().all(|byte| byte.is_ascii_hexdigit()))
        {
            Some(Chunk { batch, rows }) if deliveries > 1 && rows.len() > 1 => {
                for row in rows {
                    self.put_back(Chunk { batch: batch.clone(), rows: vec![row] }).await?;
                }
            }
            Some(chunk) if deliveries >= SUSPECT_FROM => self.try_suspect(chunk, deliveries - 1).await?,
            // Going back to the queue would reset its count of deliveries.
            Some(chunk) if deliveries > 1 => self.run_if_wanted(chunk, LONGEST_WAIT).await?,
            Some(chunk) => self.run_if_wanted(chunk, USUAL_WAIT).await?,
            None => {}
        }
        self.queue.settle(message, object.flatten()).await;
        Ok(())
    }

    /// Only workers make room in a full queue, so they must not wait for it. The batch sends dropped rows again.
    async fn put_back(&self, chunk: Chunk) -> Result<(), Fault> {
        match self.queue.send_chunk(&chunk).await {
            Err(fault) if matches!(fault.cause, Cause::Full | Cause::TooLarge) => Ok(()),
            sent => sent,
        }
    }

    /// A mark on the server outlives a worker that dies with the row alone. Counting deliveries would also blame a
    /// row that only waited for its turn.
    async fn try_suspect(&self, chunk: Chunk, deaths: i64) -> Result<(), Fault> {
        let mark = format!("{}.alone.{}", chunk.batch, chunk.rows.first().map_or(0, |(index, _)| *index));
        let objects = self.queue.objects();
        let done = if objects.has(&mark).await? {
            let message = format!(
                "{deaths} workers died or lost touch with this row, the last with no other, so it was given up"
            );
            let given_up = Prepared::failing(StepError::new(ErrorKind::Host, message).named("WorkerDied"));
            self.run(chunk, &given_up, LONGEST_WAIT).await
        } else {
            objects.put(&mark, b"true").await?;
            self.run_if_wanted(chunk, LONGEST_WAIT).await
        };
        // Also after a fault: this worker is alive, so the row is not to blame.
        objects.delete(&mark).await;
        done
    }

    async fn run_if_wanted(&self, chunk: Chunk, longest_wait: Duration) -> Result<(), Fault> {
        match self.prepared(&chunk.batch).await? {
            Some(prepared) => self.run(chunk, &prepared, longest_wait).await,
            None => Ok(()),
        }
    }

    /// `None` if the batch has been withdrawn.
    async fn prepared(&self, name: &str) -> Result<Option<Arc<Prepared>>, Fault> {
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
            let job = self.queue.objects().get(name).await.map_err(Some)?.ok_or(None::<Fault>)?;
            let pace = PaceClient::new(&self.queue.client, name);
            Ok::<_, Option<Fault>>(Arc::new(Prepared::new(&job, pace, &self.executor, &self.options).await))
        };
        match known.get_or_try_init(|| prepare).await {
            Ok(prepared) => Ok(Some(prepared.clone())),
            Err(fault) => fault.map_or(Ok(None), Err),
        }
    }

    async fn run(&self, chunk: Chunk, prepared: &Prepared, longest_wait: Duration) -> Result<(), Fault> {
        let Chunk { batch, rows } = chunk;
        let (mut done, mut bytes, mut started) = (Vec::new(), 0, Instant::now());
        let mut stopped = None;
        for (at, (index, row)) in rows.iter().enumerate() {
            match prepared.run_row(*index, row, longest_wait).await {
                Ok(outcome) => {
                    bytes += size(&outcome);
                    done.push((*index, outcome));
                }
                Err(reason) => {
                    stopped = Some((at, reason));
                    break;
                }
            }
            if bytes > RESULT_BYTES {
                report(&self.queue, &batch, Results { rows: std::mem::take(&mut done), took: started.elapsed() })
                    .await?;
                (bytes, started) = (0, Instant::now());
            }
        }
        if !done.is_empty() {
            report(&self.queue, &batch, Results { rows: done, took: started.elapsed() }).await?;
        }
        match stopped {
            Some((at, NoTurn::NotYet)) => self.put_back(Chunk { batch, rows: rows[at..].to_vec() }).await,
            // If the batch is alive after all, it sends these rows again.
            Some((_, NoTurn::Silent)) | None => Ok(()),
        }
    }
}
