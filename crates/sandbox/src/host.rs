//! What the embedder supplies to a run, and what it gets back.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use serde_json::value::RawValue;
use stepbox_policy::{Compile, Limits, StepError};

use crate::ClockLog;
use crate::clock::Time;
use crate::fs::{ChangeLog, Content, FileSystem, Folder, MountLog, Overlays, Setup, Volume};
use crate::mount::OpenMount;
use crate::scheduler::Queueing;

/// The host calls that have no effect, and so can be made while a step is prepared too.
pub trait PureHost: Send + Sync {
    /// Answers a pure JSON query within milliseconds, or says what is wrong with it.
    /// Adds the cost of its work to `fuel`: about a unit for a nanosecond, and always the same for the same query.
    fn query(&self, query: &[u8], attachment: &[u8], fuel: &mut u64) -> Result<Vec<u8>, String>;
}

/// Answers the calls of a guest. Every argument comes from the guest and is untrusted.
pub trait Host: PureHost {
    /// Takes output of the step, which may end in the middle of a character.
    fn log(&self, bytes: &[u8]);

    /// Takes a warning for the record.
    fn warn(&self, message: &str);

    /// The step's environment variables.
    fn environment(&self) -> Vec<(String, String)>;

    /// Starts a JSON request. Dropping the future cancels it.
    fn start(self: Arc<Self>, request: &[u8], body: Bytes) -> BoxFuture<'static, HostReply>;

    /// Runs the jobs that the guest has started, if any are waiting. The future ends when none is left.
    fn jobs(&self) -> Option<BoxFuture<'_, ()>> {
        None
    }

    /// How long the run has waited for things that do not count against its timeout.
    fn paused_for(&self) -> Duration {
        Duration::ZERO
    }
}

/// The reply to a request.
#[derive(Clone, Debug, Default)]
pub struct HostReply {
    /// `{"ok": value}` or `{"error": {kind, name, message}}`.
    pub json: String,
    /// The bytes that go with it, such as an HTTP response body.
    pub body: Bytes,
}

/// The surroundings of one run.
#[derive(Clone)]
pub struct Run {
    /// What the run may use.
    pub limits: Limits,
    /// Where its calls go.
    pub host: Arc<dyn Host>,
    /// The host folders that it can see.
    pub mounts: Vec<OpenMount>,
    /// Where what they answer is written, or played from.
    pub mount_log: Option<Arc<MountLog>>,
    /// Where its changes to them are noted.
    pub change_log: Option<Arc<ChangeLog>>,
    /// What stands in for them, so that they are not changed.
    pub overlays: Option<Arc<Overlays>>,
    /// What its working folder holds at the start. It must fit `max_tmp`.
    pub folder: Option<Arc<Folder>>,
    /// The source of all of its randomness.
    pub seed: [u8; 32],
    /// How its clock moves.
    pub time: Time,
    /// Where its clock readings and the order of its replies are written, or played from.
    pub clock_log: Option<Arc<ClockLog>>,
    /// How it waits when the executor is full.
    pub queueing: Queueing,
    /// When its functions are compiled.
    pub compile: Compile,
    /// Its step will run many times, so compiling pays sooner.
    pub is_repeated: bool,
}

impl Run {
    /// Its files, beside `volumes`.
    pub(crate) fn file_system(&self, volumes: Vec<(String, Box<dyn Volume>)>) -> FileSystem {
        let host = self.host.clone();
        let setup = Setup {
            limits: &self.limits,
            folder: self.folder.as_deref(),
            mounts: &self.mounts,
            mount_log: self.mount_log.as_ref(),
            change_log: self.change_log.as_ref(),
            overlays: self.overlays.as_deref(),
            warn: Arc::new(move |message| host.warn(message)),
        };
        FileSystem::new(&setup, volumes)
    }
}

/// How a run ended and what it cost.
#[derive(Debug)]
pub struct RunOutcome {
    /// Checked JSON, or the failure.
    pub result: Result<Box<RawValue>, StepError>,
    /// The files that it made or changed in its working folder.
    pub files: Vec<(String, Content)>,
    /// The fuel that was used.
    pub fuel: u64,
    /// The size that the step's memories reached.
    pub peak_memory: u64,
    /// The time from the fresh sandbox to the outcome.
    pub duration: Duration,
    /// The time spent waiting for a slot or a processor.
    pub queued: Duration,
    /// The work that an image would have saved, as a share of the work of making one.
    pub share_of_image: f64,
}

impl From<StepError> for RunOutcome {
    fn from(error: StepError) -> Self {
        Self {
            result: Err(error),
            files: Vec::new(),
            fuel: 0,
            peak_memory: 0,
            duration: Duration::ZERO,
            queued: Duration::ZERO,
            share_of_image: 0.0,
        }
    }
}
