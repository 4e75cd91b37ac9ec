//! Runs guests in fresh Wasmtime sandboxes. No other crate of stepbox sees Wasmtime.
//!
//! Start at [`Sandboxes`]. A guest reaches the outside only through the [`Host`] of its [`Run`].
//! This crate is internal to stepbox and makes no promise of stability.

mod artifacts;
mod cache;
mod clock;
mod component;
mod deadline;
mod engine;
mod fs;
mod host;
mod interpreter;
mod meter;
mod sandboxes;
mod text;
mod track;

pub use artifacts::Notices;
pub use clock::Time;
pub use component::{MAX_COMPONENT_BYTES, PreparedComponent};
pub use fs::OpenMount;
pub use host::{Answer, Host, Oracle, Outcome, Run};
pub use interpreter::{Language, PreparedScript, Program};
pub use sandboxes::{Sandboxes, Settings};
pub use text::{CUT, MAX_ERROR_TEXT, check_arguments};
pub use track::{Timeline, Track};
