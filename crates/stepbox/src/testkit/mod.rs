//! Testing flows and scripts: one step alone, replays, and saved cases.

mod cases;
mod diff;
mod imported_state;
mod probe;
mod recorded_mounts;
mod replay;
mod sighting;
mod single_step;

pub use self::cases::{CaseOutcome, CaseReport, SavedCase, TestReport, Unreached};
pub(crate) use self::cases::{run_cases, save_case};
pub(crate) use self::replay::replay;
pub use self::replay::{Difference, Replay};
pub use self::single_step::StepInputs;
pub(crate) use self::single_step::run_step;
