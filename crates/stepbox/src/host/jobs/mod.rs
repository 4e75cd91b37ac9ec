//! The scripts and flows that a step starts without waiting for them.
//!
//! They run beside the guest, inside its future, so the step ends only when they have, and its deadline ends them
//! too. The guest learns of them only through calls, so a replay needs none of them to run.

mod launch;

use std::collections::VecDeque;
use std::future::poll_fn;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, OnceLock};
use std::task::Poll;
use std::time::Instant;

use futures::future::{AbortHandle, BoxFuture, abortable};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use indexmap::IndexMap;
use stepbox_sandbox::Host;
use tokio::sync::{Notify, Semaphore};

pub(super) use self::launch::{Launch, Runnable};
use super::{Job, StepHost};
use crate::context::StartedJob;
use crate::json::Json;
use crate::tasks::locked;
use crate::{ErrorKind, StepError};

/// How many of a step's jobs run at once, and how many parallel steps of its flows. A run that a step starts
/// cannot wait for a sandbox, and together these stay within the number that the executor holds back for such runs.
const AT_ONCE: usize = 8;

#[derive(Default)]
pub(super) struct Jobs {
    asked_for: AtomicU64,
    table: Mutex<Table>,
    ended: Notify,
    sandboxes_of_flows: OnceLock<Arc<Semaphore>>,
}

#[derive(Default)]
struct Table {
    by_id: IndexMap<String, OwnJob>,
    waiting: VecDeque<(Launch, Job)>,
}

struct OwnJob {
    job: StartedJob,
    /// There is one once it runs.
    stopper: Option<AbortHandle>,
    /// The step knows how it ended.
    is_read: bool,
}

impl Jobs {
    /// The seed of the next job of the step `parent`.
    pub(super) fn next_seed(&self, parent: &Job) -> [u8; 32] {
        let number = self.asked_for.fetch_add(1, Ordering::Relaxed);
        blake3::keyed_hash(&parent.seed, format!("job {number}").as_bytes()).into()
    }

    fn sandboxes_of_flows(&self) -> Arc<Semaphore> {
        self.sandboxes_of_flows.get_or_init(|| Arc::new(Semaphore::new(AT_ONCE))).clone()
    }

    pub(super) fn enqueue(&self, started: StartedJob, launch: Launch, job: Job) {
        let mut table = locked(&self.table);
        table.by_id.insert(started.id.clone(), OwnJob { job: started, stopper: None, is_read: false });
        table.waiting.push_back((launch, job));
    }

    /// A job of this step, and whether it has begun. With `reads_outcome`, a failure counts as known to the step.
    pub(super) fn get(&self, id: &str, reads_outcome: bool) -> Option<(StartedJob, bool)> {
        let mut table = locked(&self.table);
        let own = table.by_id.get_mut(id)?;
        own.is_read |= reads_outcome && own.job.outcome.is_some();
        Some((own.job.clone(), own.stopper.is_some()))
    }

    /// Returns at once for a job that is not this step's.
    pub(super) async fn until_ended(&self, id: &str) {
        loop {
            let ended = self.ended.notified();
            if locked(&self.table).by_id.get(id).is_none_or(|own| own.job.outcome.is_some()) {
                return;
            }
            ended.await;
        }
    }
}

impl StepHost {
    /// Runs the jobs that are waiting, and those that are added meanwhile. It must be polled after each poll of the
    /// guest, since adding a job wakes nothing.
    pub(super) fn run_jobs(&self) -> Option<BoxFuture<'_, ()>> {
        locked(&self.jobs.table).waiting.front()?;
        let mut running = FuturesUnordered::new();
        Some(Box::pin(poll_fn(move |context| {
            loop {
                running.extend(std::iter::from_fn(|| self.next_job()).take(AT_ONCE - running.len()));
                if std::task::ready!(running.poll_next_unpin(context)).is_none() {
                    return Poll::Ready(());
                }
            }
        })))
    }

    fn next_job(&self) -> Option<BoxFuture<'_, ()>> {
        let mut table = locked(&self.jobs.table);
        let (launch, job) = table.waiting.pop_front()?;
        let id = job.id();
        let own = table.by_id.get_mut(&id)?;
        let (run, stopper) = abortable(async move {
            let started = Instant::now();
            let outcome = launch.run(self, job).await;
            self.end_job(&id, outcome, started.elapsed().as_millis() as u64);
        });
        if own.job.outcome.is_some() {
            stopper.abort();
        }
        own.stopper = Some(stopper);
        Some(run.map(drop).boxed())
    }

    /// Only the first end of a job counts. Its outcome is held until the step ends, so it is charged as traffic.
    fn end_job(&self, id: &str, outcome: Result<Json, StepError>, duration_ms: u64) -> bool {
        let mut table = locked(&self.jobs.table);
        let Some(own) = table.by_id.get_mut(id).filter(|own| own.job.outcome.is_none()) else { return false };
        (own.job.outcome, own.job.duration_ms) = (Some(outcome), duration_ms);
        if let Err(error) = self.charge(own.job.size()) {
            own.job.outcome = Some(Err(error));
        }
        // A script that runs alone has nobody to pass the id on to.
        if self.job.in_flow.is_some() || self.job.depth > 0 {
            self.context.keep_job(&own.job);
        }
        self.jobs.ended.notify_waiters();
        true
    }

    /// Whether it had not ended yet.
    pub(super) fn cancel_job(&self, id: &str, reason: &str) -> bool {
        let error = StepError::new(ErrorKind::Cancelled, format!("the job was cancelled: {reason}")).named("Canceled");
        let is_cancelled = self.end_job(id, Err(error), 0);
        if let Some(own) = locked(&self.jobs.table).by_id.get_mut(id).filter(|_| is_cancelled) {
            own.is_read = true;
            if let Some(stopper) = &own.stopper {
                stopper.abort();
            }
        }
        is_cancelled
    }

    /// At the step's end: stops what is left, and warns of that and of failures that the step has not read.
    pub(super) fn close_jobs(&self) {
        let unread: Vec<_> = {
            let table = locked(&self.jobs.table);
            let unread = table.by_id.values().filter(|own| !own.is_read && !matches!(own.job.outcome, Some(Ok(_))));
            unread.map(|own| own.job.clone()).collect()
        };
        for StartedJob { id, path, outcome, .. } in unread {
            match outcome {
                Some(Err(error)) => {
                    let failure = self.context.secrets().mask(error.to_string());
                    let failure = &failure[..failure.floor_char_boundary(1000)];
                    self.warn(&format!("a job of {path} failed, and the step did not read its result: {failure}"));
                }
                _ => {
                    self.cancel_job(&id, "the step that started it was stopped");
                    self.warn(&format!("a job of {path} was stopped with the step, whose time limit it shares"));
                }
            }
        }
    }
}
