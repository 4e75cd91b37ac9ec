//! The engine, its slots, and admission to them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use stepbox_policy::{ErrorKind, Limits, Mount, StepError};
use tokio::sync::{OnceCell, Semaphore, SemaphorePermit};
use wasmtime::component::Linker;
use wasmtime::{Engine, Store};

use crate::artifacts::{Artifacts, Notices, host_fault};
use crate::component::ComponentState;
use crate::deadline::FUEL_PER_SLICE;
use crate::engine::{self, Layout};
use crate::fs::OpenMount;
use crate::interpreter::Interpreter;
use crate::meter::{Budget, Meter};

/// Slots that only runs started by a step can take, so that parents cannot leave them none.
const NESTED_SLOTS: u32 = 16;
/// Slots for starting the interpreters, which no run may hold up.
pub(crate) const BOOT_SLOTS: u32 = 8;

/// What is fixed for the life of [`Sandboxes`].
pub struct Settings {
    /// How many sandboxes may exist at once.
    pub slots: u32,
    /// How long a run waits for a slot.
    pub queue_timeout: Duration,
    /// The memory that all sandboxes may hold together.
    pub total_memory: u64,
    /// Where compiled code is kept.
    pub cache_dir: Option<PathBuf>,
    /// Folders that no mount may expose to writing.
    pub protected_dirs: Vec<PathBuf>,
    /// Takes messages about slow one-time work and fallbacks.
    pub notices: Notices,
}

/// Prepares and runs guests.
pub struct Sandboxes {
    pub(crate) artifacts: Artifacts,
    pub(crate) layout: Layout,
    pub(crate) budget: Arc<Budget>,
    pub(crate) interpreters: [Arc<OnceCell<Arc<Interpreter>>>; 2],
    pub(crate) component_linker: OnceLock<Linker<ComponentState>>,
    pub(crate) settings: Settings,
    slots: Semaphore,
    nested_slots: Semaphore,
}

impl Sandboxes {
    /// Reserves the pool's address space, or falls back to slower sandboxes if that is refused.
    pub fn new(settings: Settings) -> Result<Self, StepError> {
        let (engine, layout) = match engine::pooled(settings.slots + NESTED_SLOTS + BOOT_SLOTS) {
            Ok(engine) => (engine, Layout::Roomy),
            Err(error) => {
                let cause = error.root_cause();
                (settings.notices)(&format!(
                    "cannot reserve address space for the pool ({cause}), so steps run more slowly"
                ));
                (Engine::new(&engine::compiler_config(Layout::Tight)).map_err(host_fault)?, Layout::Tight)
            }
        };
        Ok(Self {
            artifacts: Artifacts::new(engine, settings.cache_dir.as_deref(), settings.notices.clone()),
            layout,
            budget: Arc::new(Budget::new(settings.total_memory)),
            interpreters: Default::default(),
            component_linker: OnceLock::new(),
            slots: Semaphore::new(settings.slots as usize),
            nested_slots: Semaphore::new(NESTED_SLOTS as usize),
            settings,
        })
    }

    /// Opens host folders for a run, refusing those through which a step could leave its sandbox.
    pub fn open_mounts(&self, mounts: &[Mount]) -> Result<Vec<OpenMount>, StepError> {
        OpenMount::open_all(mounts, &self.settings.protected_dirs)
    }

    /// Takes `count` slots, and says how long that took. The permit must outlive the store.
    pub(crate) async fn admit(&self, count: u32, nested: bool) -> Result<(SemaphorePermit<'_>, Duration), StepError> {
        if let Ok(permit) = self.slots.try_acquire_many(count) {
            return Ok((permit, Duration::ZERO));
        }
        let (started, Settings { slots, queue_timeout, .. }) = (Instant::now(), &self.settings);
        if nested {
            let permit = self.nested_slots.try_acquire_many(count).map(|permit| (permit, Duration::ZERO));
            let message =
                format!("all {slots} sandboxes are in use, and a script that a step starts cannot wait for one");
            return permit.map_err(|_| StepError::new(ErrorKind::Busy, message));
        }
        match tokio::time::timeout(*queue_timeout, self.slots.acquire_many(count)).await {
            Ok(Ok(permit)) => Ok((permit, started.elapsed())),
            _ => Err(StepError::new(
                ErrorKind::Busy,
                format!(
                    "all {slots} sandboxes stayed in use for {queue_timeout:?}; raise `slots` or `queue_timeout` in the executor's Config"
                ),
            )),
        }
    }
}

/// Store data with a meter.
pub(crate) trait Metered: Send + 'static {
    fn meter(&mut self) -> &mut Meter;
}

/// A store whose limits are in place before anything is instantiated in it.
pub(crate) fn limited_store<T: Metered>(engine: &Engine, state: T, limits: &Limits) -> Result<Store<T>, StepError> {
    let mut store = Store::new(engine, state);
    store.limiter(|state| state.meter());
    store.fuel_async_yield_interval(Some(FUEL_PER_SLICE)).map_err(host_fault)?;
    store.set_fuel(limits.fuel).map_err(host_fault)?;
    Ok(store)
}

pub(crate) fn fuel_used<T>(store: &Store<T>, limits: &Limits) -> u64 {
    limits.fuel.saturating_sub(store.get_fuel().unwrap_or(0))
}
