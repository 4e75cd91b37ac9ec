//! What all guests of one executor share.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::Duration;

use stepbox_policy::StepError;

use crate::artifacts::{Artifacts, Notices, host_fault};
use crate::engine::{self, BOOT_SLOTS, Guests, Layout};
use crate::meter::Budget;
use crate::scheduler::{NESTED_SLOTS, Scheduler};

/// What is fixed for the life of [`Sandboxes`](crate::Sandboxes).
pub struct Settings {
    /// How many sandboxes may exist at once.
    pub slots: u32,
    /// How long a run waits for a slot or a processor.
    pub queue_timeout: Duration,
    /// The memory that all sandboxes may hold together.
    pub total_memory: u64,
    /// Where compiled code is kept.
    pub cache_dir: Option<PathBuf>,
    /// The bytes that it may hold.
    pub cache_size: u64,
    /// Folders that no mount may expose to writing.
    pub protected_dirs: Vec<PathBuf>,
    /// Takes messages about slow one-time work and fallbacks.
    pub notices: Notices,
}

impl Settings {
    /// The slots, beyond those of runs, in which idle sessions keep their instances.
    pub(crate) fn warm_slots(&self) -> u32 {
        self.slots.min(32)
    }
}

pub(crate) struct Pool {
    /// Those of the interpreters' engine.
    pub(crate) artifacts: Artifacts,
    pub(crate) layout: Layout,
    pub(crate) budget: Arc<Budget>,
    pub(crate) scheduler: Arc<Scheduler>,
    pub(crate) settings: Settings,
}

impl Pool {
    pub(crate) fn new(settings: Settings) -> Result<Self, StepError> {
        let slots = settings.slots + NESTED_SLOTS + BOOT_SLOTS + settings.warm_slots();
        let (engine, layout) = engine::start(Guests::Interpreters, slots, &*settings.notices).map_err(host_fault)?;
        Ok(Self {
            artifacts: Artifacts::new(
                engine,
                settings.cache_dir.as_deref(),
                settings.cache_size,
                settings.notices.clone(),
            ),
            layout,
            budget: Arc::new(Budget::new(settings.total_memory)),
            scheduler: Scheduler::new(settings.slots, settings.queue_timeout),
            settings,
        })
    }
}
