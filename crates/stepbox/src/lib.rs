//! Runs the steps of a flow in fresh, fuel-limited WebAssembly sandboxes.
//!
//! A [`Step`] is JavaScript, TypeScript, Python or a Wasm component. An [`Executor`] prepares it
//! once, and each run then starts from fresh state, under [`Limits`] and with no [`Grants`] unless
//! you give some. Every run ends in a [`Record`].
//!
//! ```
//! use stepbox::{Config, Executor, Language, RunOptions, Step};
//!
//! # #[tokio::main] async fn main() -> Result<(), stepbox::StepError> {
//! let executor = Executor::new(Config::default())?;
//! let step = Step::new(Language::TypeScript, "export const main = (a: number, b: number) => a + b");
//! let mut options = RunOptions::default();
//! options.limits.timeout = std::time::Duration::from_secs(1);
//! let add = executor.prepare(&step, &options).await?;
//!
//! let record = add.run(r#"{"a": 19, "b": 23}"#, &options).await;
//! assert_eq!(record.result.get(), "42");
//! # Ok(()) }
//! ```
//!
//! The futures need a Tokio runtime with its timer, and its I/O driver if steps use the network.
//! Dropping one cancels its run.
//!
//! Later releases may add fields, variants, and methods of [`Catalog`] that have a default. What is
//! hidden from these pages serves the `stepbox` command, and may change in any release.

mod agents;
mod batch;
mod config;
mod door;
mod executor;
mod flows;
mod json;
mod options;
mod page;
mod prepared;
mod record;
mod schema;
mod secrets;
mod session;
mod step;
mod store;
mod target;
mod testing;
mod tools;
mod variables;
mod workspace;

pub use stepbox_policy::{Access, ErrorKind, Grants, InvalidSetting, Limits, Mount, Network, StepError};
pub use stepbox_source::Language;

pub use self::agents::{Decision, Gate, Question, Rule, ToolSpec};
pub use self::batch::Batch;
pub use self::config::Config;
pub use self::executor::Executor;
pub use self::flows::{Diagnostic, Flow, Severity, StepInputs};
pub use self::options::{Event, FlowOptions, RunOptions};
pub use self::prepared::PreparedStep;
pub use self::record::{Argument, Call, Mode, Record, Status, StepRecord, Usage, Warning};
pub use self::step::Step;
pub use self::store::{Answer, Interaction, RunState, Store, StoreError, StoredRun};
pub use self::target::Target;
pub use self::testing::{CaseOutcome, CaseReport, Difference, Replay, SavedCase, Stubs, Test, TestReport, Unreached};
pub use self::tools::Tools;
pub use self::variables::Variables;
#[doc(hidden)] // For the command.
pub use self::workspace::Requirements;
pub use self::workspace::{Catalog, LoadError, Workspace};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// Microseconds since the Unix epoch.
fn micros(time: std::time::SystemTime) -> u64 {
    time.duration_since(std::time::UNIX_EPOCH).map_or(0, |since| since.as_micros() as u64)
}

fn now_us() -> u64 {
    micros(std::time::SystemTime::now())
}

/// A time from [`micros`] in RFC 3339 form, to the second.
fn rfc3339(micros: u64) -> String {
    jiff::Timestamp::from_second((micros / 1_000_000) as i64).unwrap_or(jiff::Timestamp::MAX).to_string()
}

/// No lock here guards state that a panic could leave half changed.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
