//! Runs guests in fresh Wasmtime sandboxes. No other crate of stepbox sees Wasmtime.
//!
//! Start at [`Sandboxes`]. A guest reaches the outside only through the [`Host`] of its [`Run`].
//! This crate is internal to stepbox and makes no promise of stability.

mod artifacts;
mod cache;
mod clock;
mod clock_log;
mod component;
mod engine;
mod fs;
mod host;
mod interpreter;
mod jobs;
mod meter;
mod mount;
mod pause;
mod pool;
mod sandboxes;
mod scheduler;
mod text;

pub use artifacts::Notices;
pub use clock::{Stopped, Time};
pub use clock_log::{ClockLog, Timeline};
pub use component::{Components, MAX_COMPONENT_BYTES, PreparedComponent};
pub use fs::{
    ChangeLog, Content, Fate, Folder, FoundFile, MountAction, MountChange, MountLog, MountRecording, Overlays,
    SeenFiles,
};
pub use host::{Host, HostReply, PureHost, Run, RunOutcome};
pub use interpreter::{
    FailedImport, FinishedTurn, Interpreters, Language, Libraries, Modules, Package, PreparedScript, Preparing,
    Program, SavedSandbox, SessionSandbox, Turn,
};
pub use mount::OpenMount;
pub use pause::{Pause, Paused};
pub use pool::Settings;
pub use sandboxes::Sandboxes;
pub use scheduler::Queueing;
pub use text::{CUT, MAX_ERROR_TEXT, check_arguments};
