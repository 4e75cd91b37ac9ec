//! Saved test cases.

mod expectation;
mod file;
mod headers;
mod junit;
mod mounts;
mod recorded_files;
mod recorded_jobs;
mod recorded_stubs;
mod report;
mod run;
mod save;
mod setup_failure;

pub use self::report::{CaseOutcome, CaseReport, TestReport, Unreached};
pub(crate) use self::run::run_cases;
pub use self::save::SavedCase;
pub(crate) use self::save::save_case;
