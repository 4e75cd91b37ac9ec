//! One target, run once for each of many rows.

mod files;
mod pace;
mod request;
mod retry;
mod runner;
mod schedule;

pub use self::files::{BatchFiles, BatchSummary, Ending, FileBatch, Progress};
pub use self::pace::{Pace, Pacer};
pub use self::request::{BatchRequest, RowOutcome};
pub(crate) use self::retry::MAX_RETRIES;
pub use self::runner::Batch;
