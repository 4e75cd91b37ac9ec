//! Takes chunks of rows from the queue while it has free slots.

use std::sync::Arc;
use std::time::Duration;

use anyhow::Result;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::{AckKind, Message};
use futures::StreamExt;
use stepbox::{Executor, RunOptions};
use tokio::sync::Semaphore;

use crate::fault::{Fault, RETRY_DELAY};
use crate::queue::{Queue, SILENCE, WORKERS};
use crate::runner::{Runner, SUSPECT_FROM};

/// How long one request for a chunk waits on the server.
const FETCH_TIME: Duration = Duration::from_secs(2);

/// Runs the rows of any batch, under its own limits and grants.
pub struct Worker {
    runner: Arc<Runner>,
    consumer: PullConsumer,
    /// One for each row that may run at once.
    slots: Arc<Semaphore>,
    rows_at_once: u32,
    has_warned: bool,
}

impl Worker {
    /// Joins the other workers of `queue`.
    pub async fn join(queue: Queue, executor: Executor, options: RunOptions, rows_at_once: u32) -> Result<Self> {
        let consumer = queue.start(|| shared_consumer(&queue)).await?;
        Ok(Self {
            runner: Arc::new(Runner::new(queue, executor, options)),
            consumer,
            slots: Arc::new(Semaphore::new(rows_at_once as usize)),
            rows_at_once,
            has_warned: false,
        })
    }

    /// Takes chunks until the future is dropped. The rows under way then go on.
    pub async fn serve(&mut self) {
        while let Ok(slot) = self.slots.clone().acquire_owned().await {
            let Some(message) = self.next_message().await else { continue };
            let deliveries = message.info().map_or(1, |info| info.delivered);
            let (runner, slots, is_suspect) = (self.runner.clone(), self.slots.clone(), deliveries >= SUSPECT_FROM);
            let other_slots = if is_suspect { self.rows_at_once - 1 } else { 0 };
            let task = tokio::spawn(async move {
                let work = async {
                    let _others = slots.acquire_many(other_slots).await;
                    runner.process(&message, deliveries).await
                };
                let done = tokio::select! { done = work => done, never = keep_alive(&message) => never };
                if let Err(fault) = done {
                    let cause = runner.queue.explain(&fault);
                    runner.queue.warn(&format!("a chunk is left to be delivered again: {cause}"));
                }
                drop(slot);
            });
            if is_suspect {
                let _ = task.await;
            }
        }
    }

    /// Waits for the rows under way, or for `interruption`.
    pub async fn finish(self, interruption: impl Future) {
        tokio::select! { _ = self.slots.acquire_many(self.rows_at_once) => {}, _ = interruption => {} }
        let _ = tokio::time::timeout(RETRY_DELAY, self.runner.queue.client.flush()).await;
    }

    /// One at a time, so that a worker that dies holds only what it was running.
    async fn next_message(&mut self) -> Option<Message> {
        let fetch = async {
            let mut messages = self.consumer.batch().max_messages(1).expires(FETCH_TIME).messages().await.ok()?;
            messages.next().await.transpose().ok()
        };
        if let Ok(Some(message)) = tokio::time::timeout(SILENCE, fetch).await {
            self.has_warned = false;
            return message;
        }
        tokio::time::sleep(RETRY_DELAY).await;
        let queue = &self.runner.queue;
        match rejoin(queue).await {
            Ok(consumer) => self.consumer = consumer,
            Err(_) if self.has_warned => {}
            Err(fault) => {
                self.has_warned = true;
                queue.warn(&format!("no rows come through NATS, and the worker waits: {}", queue.explain(&fault)));
            }
        }
        None
    }
}

async fn shared_consumer(queue: &Queue) -> Result<PullConsumer, Fault> {
    let config = pull::Config { ack_wait: SILENCE, max_waiting: 10_000, ..Default::default() };
    Queue::consumer(&queue.streams.work, WORKERS, config).await
}

async fn rejoin(queue: &Queue) -> Result<PullConsumer, Fault> {
    queue.repair().await?;
    shared_consumer(queue).await
}

async fn keep_alive(message: &Message) -> Result<(), Fault> {
    loop {
        tokio::time::sleep(SILENCE / 4).await;
        // If this is lost, the chunk runs twice, and the batch keeps one result.
        let _ = message.ack_with(AckKind::Progress).await;
    }
}
