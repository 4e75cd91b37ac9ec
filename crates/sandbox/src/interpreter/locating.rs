//! Finds the line at which a run was stopped. A trapped instance cannot be entered again, so a copy of it is asked.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use stepbox_policy::{ErrorKind, Limits, StepError};

use super::abi::{Delivery, Dispatcher, Phase};
use super::checkpoint::Checkpoint;
use super::instance::Sandbox;
use super::no_grants::NoGrants;
use super::sources::Sources;
use crate::Host;
use crate::artifacts::blocking;
use crate::pool::Pool;
use crate::scheduler::Admission;
use crate::text::cut;

/// Copying more would make a timeout late.
const MOST_COPIED_BYTES: usize = 96 << 20;
const SPARE_BYTES: u64 = 16 << 20;

/// Gives `error` the stack of the guest that it stopped, if that can be had.
pub(super) async fn locate(
    error: &mut StepError,
    stopped: Sandbox,
    host: Arc<dyn Host>,
    sources: Arc<Sources>,
    pool: &Pool,
    admission: &mut Admission,
) {
    if matches!(error.kind, ErrorKind::Timeout | ErrorKind::Fuel) {
        error.stack = Box::pin(stack_of(stopped, host, sources, pool, admission)).await.map(Into::into);
    }
}

async fn stack_of(
    mut stopped: Sandbox,
    host: Arc<dyn Host>,
    sources: Arc<Sources>,
    pool: &Pool,
    admission: &mut Admission,
) -> Option<String> {
    let image = stopped.image().clone();
    let copy = blocking(move || Ok(Checkpoint::of_stopped(stopped.memory(), MOST_COPIED_BYTES))).await.ok()??;
    let mut limits = Limits::default();
    limits.fuel = 100_000_000;
    limits.timeout = Duration::from_millis(200);
    limits.memory = copy.memory_size + SPARE_BYTES;

    let mut sandbox = Sandbox::new(image, &pool.budget);
    sandbox.expose_memory(Some(copy.memory_size).filter(|size| *size > 0)?, &limits).await.ok()?;
    let write = move || {
        copy.write_to(sandbox.memory());
        Ok(sandbox)
    };
    let mut sandbox = blocking(write).await.ok()?;
    let run = Arc::new(NoGrants::new(Some(host))).run(limits);
    let dispatcher = Dispatcher::new(Phase::Locate, run, sources, Bytes::new());
    match sandbox.enter(Box::new(dispatcher), admission).await.result.ok()? {
        Delivery::Bytes(text) if !text.is_empty() => Some(cut(String::from_utf8_lossy(&text).into_owned())),
        _ => None,
    }
}
