//! Runs a flow that a step has started. It is a part of that step: it shares the run's context, keeps no journal of
//! its own, and ends with the step's deadline.

use std::sync::Arc;
use std::time::Duration;

use stepbox_flow::{Halt, Notice};

use super::Engine;
use super::driver::Driver;
use super::journal::{Journal, Settled};
use super::preflight::check_started_flow;
use crate::context::RunContext;
use crate::host::{Job, Origin};
use crate::{ErrorKind, Flow, Interaction, Record, StepError};

impl Engine {
    /// The result and the error are not masked yet.
    pub(super) async fn run_started_flow(
        self: &Arc<Self>,
        context: Arc<RunContext>,
        flow: &Flow,
        args: &str,
        job: Job,
    ) -> Record {
        let warnings = match check_started_flow(flow, args, &context.options) {
            Ok(warnings) => warnings,
            Err(error) => return error.into(),
        };
        let origin = job.origin.clone();
        let driver = Driver::new(self, context, flow, job, &InStep);
        let mut pass = driver.pass(args);
        // It is dropped before `pass`, so the steps that have ended come before those that are stopped.
        let _interruption = origin.map(|origin| Interruption { driver: &driver, origin });
        let mut record = (&mut pass).await;
        record.warnings.splice(..0, warnings);
        record
    }
}

/// Reports the finished steps of a flow whose future is dropped. One that has given its record has none left.
struct Interruption<'a> {
    driver: &'a Driver<'a>,
    origin: Arc<Origin>,
}

impl Drop for Interruption<'_> {
    fn drop(&mut self) {
        let stopped = StepError::new(ErrorKind::Cancelled, "the flow was stopped");
        self.origin.report(&self.driver.record(Err(Halt::Aborted(stopped))));
    }
}

/// Remembers nothing.
struct InStep;

impl Journal for InStep {
    fn approval(
        &self,
        _key: &str,
        question: &dyn Fn() -> Interaction,
        _timeout: Duration,
    ) -> Result<Option<Settled>, Halt> {
        let address = question().address;
        let message = format!(
            "{address} waits for an approval, which a flow that a step has started cannot do; make that flow a step \
             of the calling flow, or in a test give an answer for {address}"
        );
        Err(Halt::Aborted(StepError::new(ErrorKind::Unsupported, message)))
    }

    /// The step gets the flow's last result, and the run's caller must not take an early one for the run's.
    fn intercepts(&self, notice: &Notice<'_>) -> bool {
        matches!(notice, Notice::EarlyReturn(_))
    }
}
