//! What a command takes of the machine.

use std::sync::Arc;

use anyhow::Result;
use rustix::process::{Resource, Rlimit, getrlimit, setrlimit};
use stepbox::{Config, Executor};

use crate::output;

/// Enough for a component with several memories, or a step that starts scripts.
pub(crate) const SCRIPT_SLOTS: u32 = 8;
/// How many steps of a flow can be under way at once.
pub(crate) const FLOW_SLOTS: u32 = 128;

/// Each slot takes a little time to set up, so a command asks for no more than it can use.
pub(crate) fn executor(slots: u32) -> Result<Executor> {
    let mut config = Config::default();
    config.slots = slots;
    config.notices = Arc::new(|notice| output::diagnose("note", notice));
    Ok(Executor::new(config)?)
}

pub(crate) fn cores() -> u32 {
    std::thread::available_parallelism().map_or(1, |cores| cores.get() as u32)
}

/// Each run that waits on HTTP holds a socket, and the usual soft limit is 1,024. If this fails, those runs say so.
pub(crate) fn allow_open_files(jobs: u32) {
    let Rlimit { current, maximum } = getrlimit(Resource::Nofile);
    let raised = current.map(|current| current.max(1024 + 8 * u64::from(jobs)).min(maximum.unwrap_or(u64::MAX)));
    let _ = setrlimit(Resource::Nofile, Rlimit { current: raised, maximum });
}
