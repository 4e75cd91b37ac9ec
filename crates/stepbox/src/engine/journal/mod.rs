//! What a run writes down as it goes, so that it can be resumed, replayed and looked into.

mod changes;
mod creation;
mod entry;
mod finished;
mod imported;
mod live;
mod reader;
mod start;

use std::path::PathBuf;
use std::time::Duration;

use serde::de::DeserializeOwned;
use stepbox_flow::{Halt, Notice};

pub(crate) use self::creation::{create_run, setup_of};
pub(crate) use self::entry::{Entry, SCRIPT_KEY};
pub(crate) use self::finished::{FINISHED_KEY, Finished, address_in, is_under, without_tries};
pub(crate) use self::imported::{Gap, Holds, IMPORTED_KEY, Imported, ImportedBody, ImportedStep};
pub(super) use self::live::Live;
pub(crate) use self::reader::{Audience, Reader, Recalled};
pub(crate) use self::start::Start;
use crate::host::Job;
use crate::json::Json;
use crate::secrets::Mask;
use crate::time::now_us;
use crate::{Answer, Interaction, StoredRun};

/// The memory of a pass over a flow. The driver asks it before each effect, and tells it afterwards.
///
/// A live run, a replay and a probe differ only in their journal. The defaults remember nothing.
pub(crate) trait Journal: Sync {
    /// The stored run that it belongs to.
    fn run(&self) -> Option<&StoredRun> {
        None
    }

    /// Whether the pass begins by catching up with an earlier one.
    fn is_resumed(&self) -> bool {
        false
    }

    /// What it takes over from a run that failed.
    fn finished(&self) -> Option<&Finished> {
        None
    }

    /// What an earlier pass wrote under `key`.
    fn recall(&self, _key: &str) -> Result<Option<Recalled>, Halt> {
        Ok(None)
    }

    /// Writes a decision that is not an [`Entry`].
    fn note(&self, _key: &str, _decision: &Json) -> Result<(), Halt> {
        Ok(())
    }

    /// Says whether the sandbox `key` must run, and as what job.
    fn begin(&self, _key: &str, job: Job) -> Result<Begun, Halt> {
        Ok(Begun::Run(Attempt { job, recorded: None }))
    }

    /// Takes what that sandbox did.
    fn end(&self, _key: &str, _attempt: Attempt, _entry: &mut Entry) -> Result<(), Halt> {
        Ok(())
    }

    /// Begins or finds the sleep `key`. `question` is `None` if a new one is to be skipped.
    fn sleep(&self, _key: &str, _question: Option<Interaction>, duration: Duration) -> Result<Sleep, Halt> {
        Ok(Sleep::Until(now_us() + duration.as_micros() as u64))
    }

    fn end_sleep(&self, _key: &str) -> Result<(), Halt> {
        Ok(())
    }

    /// Begins or finds the approval `key`. `None` while it is open.
    fn approval(
        &self,
        _key: &str,
        _question: &dyn Fn() -> Interaction,
        _timeout: Duration,
    ) -> Result<Option<Settled>, Halt> {
        Ok(None)
    }

    /// The folder that the steps of a `same_worker` flow share, if it must outlive the pass.
    fn shared_folder(&self) -> Option<std::io::Result<PathBuf>> {
        None
    }

    /// Gives `true` if the driver is to ignore `notice`.
    fn intercepts(&self, _notice: &Notice<'_>) -> bool {
        false
    }
}

impl dyn Journal + '_ {
    /// What an earlier pass wrote under `key`, parsed.
    pub(crate) fn get<T: DeserializeOwned + Mask>(&self, key: &str) -> Result<Option<T>, Halt> {
        Ok(self.recall(key)?.map(Recalled::parse).transpose()?)
    }
}

/// The journal of a run that is not stored.
pub(crate) struct Unstored;

impl Journal for Unstored {}

#[expect(clippy::large_enum_variant, reason = "it is matched at once")]
pub(crate) enum Begun {
    Done(Entry),
    Run(Attempt),
}

pub(crate) struct Attempt {
    pub(crate) job: Job,
    /// In a replay, what the recording has.
    pub(crate) recorded: Option<Box<Entry>>,
}

/// Times are microseconds since the Unix epoch.
pub(crate) enum Sleep {
    Skipped,
    EndedAt(u64),
    Until(u64),
}

/// An approval that takes no more answers.
pub(crate) struct Settled {
    pub(crate) at_us: u64,
    pub(crate) answers: Vec<Answer>,
}
