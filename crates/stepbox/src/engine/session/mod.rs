//! Runs the turns of a session.

mod history;
mod saved;
mod start;
mod state;

pub(crate) use self::state::SessionState;
