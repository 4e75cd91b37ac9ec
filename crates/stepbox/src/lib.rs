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

mod config;
mod door;
mod executor;
mod json;
mod options;
mod prepared;
mod record;
mod schema;
mod secrets;
mod session;
mod step;
mod tools;
mod variables;
mod workspace;

pub use stepbox_policy::{Access, ErrorKind, Grants, InvalidSetting, Limits, Mount, Network, StepError};
pub use stepbox_source::Language;

pub use self::config::Config;
pub use self::executor::Executor;
pub use self::options::{Event, RunOptions};
pub use self::prepared::PreparedStep;
pub use self::record::{Call, Mode, Record, Status, Usage, Warning};
pub use self::step::Step;
pub use self::tools::Tools;
pub use self::variables::Variables;
pub use self::workspace::{Catalog, LoadError, Requirements, Workspace};

use std::sync::{Mutex, MutexGuard, PoisonError};

/// No lock here guards state that a panic could leave half changed.
fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
