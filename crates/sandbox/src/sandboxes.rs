//! The entry to this crate.

use std::sync::Arc;

use stepbox_policy::{Mount, StepError};

use crate::component::Components;
use crate::interpreter::Interpreters;
use crate::mount::OpenMount;
use crate::pool::{Pool, Settings};

/// Prepares and runs guests.
pub struct Sandboxes {
    /// For scripts.
    pub interpreters: Interpreters,
    /// For the components that users bring.
    pub components: Components,
    pool: Arc<Pool>,
}

impl Sandboxes {
    /// Starts the engine. Interpreters are loaded when a script first needs them.
    pub fn new(settings: Settings) -> Result<Self, StepError> {
        let pool = Arc::new(Pool::new(settings)?);
        Ok(Self { interpreters: Interpreters::new(pool.clone()), components: Components::new(pool.clone()), pool })
    }

    /// Opens host folders for a run, refusing those through which a step could leave its sandbox.
    pub fn open_mounts(&self, mounts: &[Mount]) -> Result<Vec<OpenMount>, StepError> {
        OpenMount::open_all(mounts, &self.pool.settings.protected_dirs)
    }
}
