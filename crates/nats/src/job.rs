//! What one batch keeps on the server, and how it checks that nothing of that is lost.

use std::time::Duration;

use async_nats::jetstream::consumer::{Info, PullConsumer, pull};
use futures::StreamExt;

use crate::fault::{Cause, Fault};
use crate::queue::{Queue, WORKERS};
use crate::streams::{KEPT_FOR, SUBJECTS};

/// After this long without a result, the batch looks for the cause.
pub(crate) const QUIET: Duration = Duration::from_secs(3);

pub(crate) struct Job {
    pub(crate) queue: Queue,
    pub(crate) name: String,
    /// What workers read.
    pub(crate) bytes: Vec<u8>,
    pub(crate) wants_logs: bool,
}

/// What the server says of a batch that gets no results.
pub(crate) struct Progress {
    pub(crate) has_workers: bool,
    /// Whether it still holds rows or results to deliver.
    pub(crate) has_more: bool,
}

impl Job {
    /// Stores the job and makes the consumer of its results, unless they are there.
    pub(crate) async fn post(&self) -> Result<PullConsumer, Fault> {
        let Self { queue, name, bytes, .. } = self;
        if !queue.objects().has(name).await? {
            queue.objects().put(name, bytes).await?;
        }
        let config = pull::Config {
            filter_subject: format!("{SUBJECTS}.results.{name}"),
            inactive_threshold: KEPT_FOR,
            ack_wait: QUIET,
            ..Default::default()
        };
        Queue::consumer(&queue.streams.results, name, config).await
    }

    pub(crate) async fn progress(&self) -> Result<Progress, Fault> {
        let Self { queue, name, .. } = self;
        let (work, results) = (&queue.streams.work.stream, &queue.streams.results.stream);
        let is_idle = |consumer: &Info| consumer.num_pending == 0 && consumer.num_ack_pending == 0;
        // Work first, since a worker stores its results before its chunk goes.
        let workers = work.consumer_info(WORKERS).await.ok();
        let mut subjects = work.info_with_subjects(format!("{SUBJECTS}.work.{name}")).await.map_err(Fault::away)?;
        let has_chunks = subjects.next().await.transpose().map_err(Fault::away)?.is_some();
        let has_work = has_chunks && !workers.as_ref().is_some_and(is_idle);
        let has_results = !is_idle(&results.consumer_info(name).await.map_err(Fault::away)?);
        if has_work && !has_results {
            self.check_room_for_results().await?;
        }
        Ok(Progress {
            has_workers: workers.is_some_and(|workers| workers.num_waiting + workers.num_ack_pending > 0),
            has_more: has_work || has_results,
        })
    }

    /// Workers have no way to tell the batch that the stream of results is full.
    async fn check_room_for_results(&self) -> Result<(), Fault> {
        let store = &self.queue.streams.results;
        let info = store.stream.get_info().await.map_err(Fault::away)?;
        let needed = info.state.bytes + store.max_message_bytes(self.queue.client.max_payload()) as u64;
        if u64::try_from(info.config.max_bytes).is_ok_and(|limit| limit > 0 && needed > limit) {
            let message = format!("the stream {} is full of the results of other batches", info.config.name);
            return Err(Fault::new(Cause::Full, message));
        }
        Ok(())
    }
}
