//! OpenFlow: its types, its checks, and what a flow does next.
//!
//! Nothing here reads a file or a clock, or runs a guest. A [`Runner`] is a state machine, written
//! as async functions, that asks its [`Host`] for each effect. Given the same answers it asks the
//! same questions, so a host makes a run durable by writing down its answers.
//! This crate is internal to stepbox and makes no promise of stability.

mod check;
mod end;
mod finished;
mod host;
mod isolate;
mod json;
mod model;
mod narrow;
mod parse;
mod retry;
mod run;
mod scope;
mod state;
mod wide_integers;

pub use check::check;
pub use end::End;
pub use host::{Call, Halt, Host, Notice, Outcome, Place, Toolbox, Verdict, Wait};
pub use isolate::{ArgumentSource, Given, results_read};
pub use json::{Json, split_reference};
pub use model::{Action, Branch, Code, Definition, Module, Problem, Step, Suspend, Target, Transform};
pub use parse::{is_blank, unread_fields};
pub use run::{MAX_STEPS, Runner, Settings};
pub use state::{Approval, State};
pub use stepbox_policy::{Author, Need};
