//! A job that is ready to run rows on a worker, at its batch's rate.

use std::cell::Cell;
use std::sync::Arc;
use std::time::Duration;

use futures::FutureExt;
use stepbox::{Batch, ErrorKind, Executor, Pace, RowOutcome, RunOptions, Service, StepError};
use stepbox_policy::format_duration;

use crate::messages::read_job;
use crate::pace::{NoTurn, PaceClient};

/// The longest that a job can make a row hold its slot for one turn.
pub(crate) const LONGEST_WAIT: Duration = Duration::from_secs(600);
const BATCH_SILENT: &str = "BatchSilent";

tokio::task_local! {
    /// The turn of a row's first attempt is taken before the row starts, while it can still go back to the queue.
    static HAS_TURN: Cell<bool>;
}

pub(crate) struct Prepared {
    batch: Result<Batch, StepError>,
    wants_logs: bool,
    pace: Option<Arc<PaceClient>>,
}

impl Prepared {
    /// A job is code from outside, whatever it says of itself.
    pub(crate) async fn new(job: &[u8], pace: PaceClient, executor: &Executor, options: &RunOptions) -> Self {
        let job = match read_job(job) {
            Ok(job) => job,
            Err(error) => {
                return Self::failing(StepError::new(
                    ErrorKind::Host,
                    format!("a worker cannot read the job: {error}"),
                ));
            }
        };
        let (wants_logs, has_rate, pace) = (job.wants_logs, job.rate.is_some(), Arc::new(pace));
        let client = pace.clone();
        let before_attempt: Pace = Arc::new(move || next_turn(client.clone()).boxed());
        match Service::new(executor, options).outside_batch(job, before_attempt).await {
            Ok(batch) => Self { batch: Ok(batch), wants_logs, pace: has_rate.then_some(pace) },
            Err(error) => Self::failing(error),
        }
    }

    /// One that gives `error` for every row.
    pub(crate) fn failing(error: StepError) -> Self {
        Self { batch: Err(error), wants_logs: false, pace: None }
    }

    /// Waits up to `limit` for the row's first turn, and runs it.
    pub(crate) async fn run_row(&self, index: u64, row: &str, limit: Duration) -> Result<RowOutcome, NoTurn> {
        let batch = match &self.batch {
            Ok(batch) => batch,
            Err(error) => return Ok(RowOutcome::new(error.clone().into(), false)),
        };
        if let Some(pace) = &self.pace {
            pace.wait(limit).await?;
        }
        let record = HAS_TURN.scope(Cell::new(true), batch.run_row(index, row)).await;
        let outcome = RowOutcome::new(record, self.wants_logs);
        match &outcome.error {
            Some(error) if error.kind == ErrorKind::Cancelled && error.name == BATCH_SILENT => Err(NoTurn::Silent),
            _ => Ok(outcome),
        }
    }
}

/// Its errors are of a kind that is not retried, or the row would hold its slot for each further wait.
async fn next_turn(client: Arc<PaceClient>) -> Result<(), StepError> {
    if HAS_TURN.try_with(Cell::take).unwrap_or(false) {
        return Ok(());
    }
    client.wait(LONGEST_WAIT).await.map_err(|reason| match reason {
        NoTurn::NotYet => {
            let limit = format_duration(LONGEST_WAIT);
            StepError::new(
                ErrorKind::Cancelled,
                format!("the row failed, and --rate gave its retry no turn in {limit}"),
            )
        }
        NoTurn::Silent => StepError::new(ErrorKind::Cancelled, "the batch does not answer").named(BATCH_SILENT),
    })
}
