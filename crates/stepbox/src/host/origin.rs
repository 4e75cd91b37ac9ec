//! How a script or flow that a step has started is related to that step, and to the rest of its run.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use tokio::sync::Semaphore;

use crate::Record;

type Reporter = Box<dyn Fn(&Record) + Send + Sync>;

pub(crate) struct Origin {
    /// The id of that step's job, unless this is a detached flow.
    pub(super) parent: Option<String>,
    pub(super) root: String,
    /// `root` is not the run's own job, but a flow that was started to stand alone.
    pub(super) is_detached: bool,
    /// For the parallel parts of all the flows that the step starts.
    pub(crate) sandboxes: Arc<Semaphore>,
    /// The step's count of calls, unless this has a budget of its own.
    pub(super) shared_calls: Option<Arc<AtomicU64>>,
    pub(super) reporter: Reporter,
}

impl Origin {
    /// Gives the step the logs, warnings and calls in `record`, whether what it started has ended or was stopped.
    pub(crate) fn report(&self, record: &Record) {
        (self.reporter)(record);
    }
}
