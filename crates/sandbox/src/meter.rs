//! Counts a store's memory, and turns the way that a guest stopped into an error.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use stepbox_policy::{ErrorKind, Limit, Limits, StepError, format_size};
use wasmtime::{PoolConcurrencyLimitError, ResourceLimiter, Trap};

use crate::engine::MAX_TABLE_ELEMENTS;

/// Each sandbox has this much outside the shared budget, so small runs never contend for it.
const UNBUDGETED_BYTES: u64 = 32 << 20;

/// A 32-bit memory ends here, whatever the limit is.
const ADDRESSABLE_BYTES: u64 = 4 << 30;

/// The memory that all sandboxes of an executor may hold together.
pub(crate) struct Budget {
    total: u64,
    used: AtomicU64,
}

impl Budget {
    pub(crate) fn new(total: u64) -> Self {
        Self { total, used: AtomicU64::new(0) }
    }
}

pub(crate) struct Meter {
    pub(crate) limits: Limits,
    /// Memories never shrink, so this is also the peak.
    pub(crate) memory: u64,
    before_growth: u64,
    budget: Arc<Budget>,
    charged: u64,
}

impl Meter {
    pub(crate) fn new(limits: Limits, budget: Arc<Budget>) -> Self {
        Self { limits, memory: 0, before_growth: 0, budget, charged: 0 }
    }

    /// Takes an idle sandbox out of the shared budget, so that it cannot keep a run from its memory.
    pub(crate) fn release(&mut self) {
        if self.charged > 0 {
            self.budget.used.fetch_sub(std::mem::take(&mut self.charged), Ordering::Relaxed);
        }
    }

    /// Puts what the sandbox holds already under `limits`.
    pub(crate) fn apply(&mut self, limits: Limits) -> Result<(), StepError> {
        self.limits = limits;
        if self.memory > limits.memory { Err(limits.exceeded(Limit::Memory)) } else { self.charge(self.memory) }
    }

    fn charge(&mut self, memory: u64) -> Result<(), StepError> {
        let extra = memory.saturating_sub(UNBUDGETED_BYTES).saturating_sub(self.charged);
        if extra == 0 {
            return Ok(());
        }
        self.charged += extra;
        if self.budget.used.fetch_add(extra, Ordering::Relaxed) + extra <= self.budget.total {
            return Ok(());
        }
        let total = format_size(self.budget.total);
        let message = format!("the steps that are running need more than {total} together; run fewer at once");
        Err(StepError::new(ErrorKind::Busy, message))
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        self.release();
    }
}

impl ResourceLimiter for Meter {
    /// A refusal is a trap, so a step cannot catch it and carry on.
    fn memory_growing(&mut self, current: usize, desired: usize, maximum: Option<usize>) -> wasmtime::Result<bool> {
        self.before_growth = self.memory;
        let memory = self.memory.saturating_add(desired.saturating_sub(current) as u64);
        if memory > self.limits.memory {
            return Err(self.limits.exceeded(Limit::Memory).into());
        }
        // The interpreters' allocators rely on a refusal being a trap.
        if desired as u64 > ADDRESSABLE_BYTES {
            let message = "the step ran out of memory: Wasm cannot address more than 4GiB";
            return Err(StepError::new(ErrorKind::Memory, message).into());
        }
        if maximum.is_some_and(|maximum| desired > maximum) {
            return Ok(false);
        }
        self.charge(memory)?;
        self.memory = memory;
        Ok(true)
    }

    fn memory_grow_failed(&mut self, error: wasmtime::Error) -> wasmtime::Result<()> {
        self.memory = self.before_growth;
        Err(StepError::new(ErrorKind::Memory, format!("the machine refused the step more memory: {error}")).into())
    }

    fn table_growing(&mut self, _current: usize, desired: usize, _maximum: Option<usize>) -> wasmtime::Result<bool> {
        Ok(desired <= MAX_TABLE_ELEMENTS)
    }
}

/// Classifies by type, never by text that the guest could have chosen.
pub(crate) fn explain(error: &wasmtime::Error, limits: &Limits) -> StepError {
    if let Some(error) = error.downcast_ref::<StepError>() {
        return error.clone();
    }
    if error.is::<PoolConcurrencyLimitError>() {
        return StepError::new(ErrorKind::Busy, format!("no sandbox is free: {}", error.root_cause()));
    }
    if error.is::<rustix::io::Errno>() || error.is::<std::io::Error>() {
        return StepError::new(ErrorKind::Host, format!("the machine refused a sandbox: {error:#}"));
    }
    match error.downcast_ref::<Trap>() {
        Some(Trap::OutOfFuel) => limits.exceeded(Limit::Fuel),
        Some(Trap::StackOverflow) => limits.exceeded(Limit::Stack),
        Some(trap) => StepError::new(ErrorKind::Exception, trap.to_string()).named("Trap"),
        None => StepError::new(ErrorKind::Exception, crate::text::cut(error.root_cause().to_string())).named("Trap"),
    }
}

pub(crate) fn exit_error(code: i64) -> StepError {
    StepError::new(ErrorKind::Exception, format!("the step exited with code {code} instead of returning")).named("Exit")
}
