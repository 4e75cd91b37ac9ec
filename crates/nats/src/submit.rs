//! The start and the end of a batch that runs on workers.

use anyhow::{Context as _, Result};
use async_nats::jetstream::consumer::PullConsumer;
use futures::{Stream, stream};
use stepbox::{BatchRequest, RowOutcome};

use crate::exchange::{Exchange, Row};
use crate::job::{Job, QUIET};
use crate::messages::{fresh_name, write_job};
use crate::pace::PaceServer;
use crate::queue::Queue;
use crate::streams::SUBJECTS;

/// A batch that workers can find.
pub struct Submission {
    job: Job,
    consumer: PullConsumer,
    pace: Option<PaceServer>,
}

impl Queue {
    /// Makes `request` known to the workers.
    pub async fn submit(&self, request: &BatchRequest) -> Result<Submission> {
        let job =
            Job { queue: self.clone(), name: fresh_name(), bytes: write_job(request)?, wants_logs: request.wants_logs };
        let pace = match request.rate {
            Some(rate) => Some(PaceServer::start(&self.client, &job.name, rate).await?),
            None => None,
        };
        let consumer = self.start(|| job.post()).await.context("the NATS server did not take the batch's job")?;
        Ok(Submission { job, consumer, pace })
    }
}

impl Submission {
    /// Sends `rows`, with a bound on the chunks under way, and gives their outcomes in order.
    /// Their indices must rise, and may have gaps.
    pub fn run(
        &self,
        rows: impl Stream<Item = Row>,
        chunks: Option<u32>,
    ) -> impl Stream<Item = Result<(u64, RowOutcome)>> {
        let exchange = Exchange::new(&self.job, &self.consumer, self.pace.as_ref(), rows, chunks);
        stream::unfold(exchange, async |mut exchange| exchange.next().await.transpose().map(|next| (next, exchange)))
    }

    /// Takes back what no worker has begun. What is left if the server is gone expires by itself.
    pub async fn withdraw(self) {
        let Job { queue, name, .. } = &self.job;
        let (work, results) = (&queue.streams.work, &queue.streams.results);
        let tidy = async {
            work.remove(format!("{SUBJECTS}.work.{name}")).await;
            queue.objects().delete_batch(name).await;
            let _ = results.stream.delete_consumer(name).await;
            results.remove(format!("{SUBJECTS}.results.{name}")).await;
        };
        let _ = tokio::time::timeout(QUIET, tidy).await;
    }
}
