//! Helpers for locks and threads.

use std::sync::{Mutex, MutexGuard, PoisonError};

use crate::{ErrorKind, StepError};

/// No lock in this crate guards state that a panic could leave half changed.
pub(crate) fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Runs `work` off the async threads, where reading or parsing source would hold up runs and their timeouts.
pub(crate) async fn blocking<T: Send + 'static, E: From<StepError> + Send + 'static>(
    work: impl FnOnce() -> Result<T, E> + Send + 'static,
) -> Result<T, E> {
    let failed = |fault| StepError::new(ErrorKind::Host, format!("a task failed: {fault}"));
    tokio::task::spawn_blocking(work).await.map_err(failed)?
}
