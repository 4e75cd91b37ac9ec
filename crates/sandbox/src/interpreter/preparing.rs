//! Runs a phase that comes before the run. It sees nothing that differs from run to run.

use std::sync::Arc;
use std::time::Duration;

use serde::de::DeserializeOwned;
use stepbox_policy::{Limits, StepError};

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
        let run = Arc::new(NoGrants::new(Some(self.pure_host))).run(self.limits);
        let dispatcher = Dispatcher::new(self.phase, run, self.sources.clone(), self.input.into());
        let mut sandbox = Sandbox::new(self.image.clone(), &pool.budget)?;
        let report = match sandbox.enter(Box::new(dispatcher), admission).await.result? {
            Delivery::Bytes(json) => serde_json::from_slice(&json).ok(),
            Delivery::Result(_) => None,
        };
        Ok((sandbox, report.ok_or_else(|| host_fault("the runtime did not say how preparing went"))?))
    }
}
