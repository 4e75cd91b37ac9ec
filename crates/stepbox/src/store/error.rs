//! Why the store could not do something.

use crate::{ErrorKind, StepError};

/// Why the store could not do something.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
pub enum StoreError {
    /// There is no such run or interaction.
    #[error("{0}")]
    NotFound(String),
    /// The run is not in a state that allows this, or an answer does not fit.
    #[error("{0}")]
    Refused(String),
    /// Another process or task is driving the run.
    #[error("the run {0} is being driven by another process")]
    Driven(String),
    /// The run was cancelled or removed while it was being driven, so nothing more is written to it.
    #[error("the run was cancelled")]
    Lost,
    /// The store cannot be read or written.
    #[error("{0}")]
    Fault(String),
}

impl From<StoreError> for StepError {
    fn from(error: StoreError) -> Self {
        match error {
            StoreError::Lost => Self::new(ErrorKind::Cancelled, error.to_string()),
            _ => Self::new(ErrorKind::Host, error.to_string()).named("StoreError"),
        }
    }
}

impl From<StepError> for StoreError {
    fn from(error: StepError) -> Self {
        Self::Refused(error.message)
    }
}

impl From<StoreError> for stepbox_flow::Halt {
    fn from(error: StoreError) -> Self {
        Self::Aborted(error.into())
    }
}

impl StoreError {
    /// For a write that does not matter to a run that was cancelled.
    pub(crate) fn unless_lost(self) -> Result<(), Self> {
        if matches!(self, Self::Lost) { Ok(()) } else { Err(self) }
    }
}
