//! Runs a phase that comes before the run. It sees nothing that differs from run to run.

use std::sync::Arc;
use std::time::Duration;

use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;
use stepbox_policy::{ErrorKind, Limits, StepError};

use super::abi::{Delivery, Dispatcher, Phase};
use super::instance::{Image, Sandbox};
use super::no_grants::NoGrants;
use super::sources::Sources;
use crate::artifacts::host_fault;
use crate::pool::Pool;
use crate::scheduler::Admission;
use crate::{PureHost, Queueing};

/// Preparing imports libraries, which a run's tight timeout is not meant for.
const LEAST_TIME: Duration = Duration::from_secs(30);
/// Declarations are the step's own code, outside its limits, so they get only about a tenth of a second. These do not
/// depend on a run's limits, or its fuel would depend on the run for which the image was made.
const DECLARING_FUEL: u64 = 200_000_000;
const DECLARING_MEMORY: u64 = 8 << 20;

/// For whom a script is prepared.
#[derive(Clone, Copy)]
pub struct Preparing {
    /// Those of its runs. Preparing gets the default limits where they are higher.
    pub limits: Limits,

    /// How to wait for a slot.
    pub queueing: Queueing,
}

impl Preparing {
    pub(super) fn own_limits(&self) -> Limits {
        let mut limits = Limits::default();
        limits.fuel = limits.fuel.max(self.limits.fuel);
        limits.memory = limits.memory.max(self.limits.memory);
        limits.timeout = LEAST_TIME.max(self.limits.timeout);
        limits
    }
}

/// One phase in a fresh instance of `image`.
#[derive(Clone)]
pub(super) struct Attempt<'a> {
    pub(super) phase: Phase,
    pub(super) image: &'a Arc<Image>,
    pub(super) sources: &'a Arc<Sources>,
    pub(super) input: String,
    pub(super) limits: Limits,
    pub(super) pure_host: Arc<dyn PureHost>,
}

impl Attempt<'_> {
    /// The sandbox afterwards, and what the runtime reported.
    pub(super) async fn make<T: DeserializeOwned>(
        self,
        pool: &Pool,
        admission: &mut Admission,
    ) -> Result<(Sandbox, T), StepError> {
        let mut sandbox = Sandbox::new(self.image.clone(), &pool.budget);
        let report = self.enter(&mut sandbox, admission).await?;
        Ok((sandbox, report))
    }

    /// Prepares a step and runs its declarations. If they meet a limit, it is prepared anew without them.
    pub(super) async fn make_and_declare(self, pool: &Pool, admission: &mut Admission) -> Result<Sandbox, StepError> {
        let (mut sandbox, report) = self.clone().make::<Value>(pool, admission).await?;
        if report["may_declare"] != true {
            return Ok(sandbox);
        }
        let mut declaring = Self { phase: Phase::Declare, input: String::new(), ..self.clone() };
        declaring.limits.fuel = DECLARING_FUEL;
        declaring.limits.memory = sandbox.peak_memory() + DECLARING_MEMORY;
        let Err(error) = declaring.enter::<IgnoredAny>(&mut sandbox, admission).await else { return Ok(sandbox) };
        // These depend on the machine, which an image must not.
        if matches!(error.kind, ErrorKind::Timeout | ErrorKind::Busy | ErrorKind::Host) {
            return Err(error);
        }
        drop(sandbox);
        Ok(self.make::<IgnoredAny>(pool, admission).await?.0)
    }

    async fn enter<T: DeserializeOwned>(
        self,
        sandbox: &mut Sandbox,
        admission: &mut Admission,
    ) -> Result<T, StepError> {
        let run = Arc::new(NoGrants::new(Some(self.pure_host))).run(self.limits);
        let dispatcher = Dispatcher::new(self.phase, run, self.sources.clone(), self.input.into());
        let report = match sandbox.enter(Box::new(dispatcher), admission).await.result? {
            Delivery::Bytes(json) => serde_json::from_slice(&json).ok(),
            Delivery::Result(_) => None,
        };
        report.ok_or_else(|| host_fault("the runtime did not say how preparing went"))
    }
}
