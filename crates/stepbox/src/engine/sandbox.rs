//! One sandbox, with its host.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use stepbox_sandbox::Run;
use tracing::Instrument;
use tracing::field::Empty;

use super::{Engine, Loaded};
use crate::context::RunContext;
use crate::host::{Caller, HttpClients, Job, Services, StepHost};
use crate::{ErrorKind, Language, Record, Step, StepError, Usage};

fn is_utc(zone: &str) -> bool {
    ["", "UTC", "GMT"].contains(&zone.trim_start_matches(':').trim_start_matches("Etc/").trim_end_matches('0'))
}

impl Engine {
    /// Runs `step` in a fresh sandbox. `args` must have been checked. The result and the error are not masked yet.
    pub(super) async fn run_sandbox(
        self: &Arc<Self>,
        context: &Arc<RunContext>,
        step: &Step,
        loaded: &Loaded,
        args: Bytes,
        mut job: Job,
    ) -> Record {
        let options = &context.options;
        let mut mounts = match self.sandboxes.open_mounts(&options.grants.mounts) {
            Ok(mounts) => mounts,
            Err(error) => return error.into(),
        };
        if let Some(zone) =
            options.grants.env.get("TZ").filter(|zone| !is_utc(zone) && step.language() != Language::Component)
        {
            let message = format!("a local time zone other than UTC (TZ={zone}) is not available in stepbox");
            return StepError::new(ErrorKind::Unsupported, message).into();
        }
        mounts.extend(job.in_flow.as_ref().and_then(|place| place.shared.clone()));
        job.pause = job.pause.or_else(|| options.gate.as_ref().map(|_| Arc::default()));
        let Job { limits, seed, time, queueing, .. } = job;
        let clock_log = job.call_log.as_ref().map(|log| log.clock_log.clone());
        let address = job.in_flow.as_ref().map(|place| &*place.address);
        let span = tracing::debug_span!("step", name = step.name(), address, fuel = Empty, error = Empty);

        let caller = Caller { author: step.author, path: step.path.clone(), source_maps: loaded.source_maps() };
        let host = Arc::new(StepHost::new(self.clone(), context.clone(), job, caller));
        let run = Run { limits, host: host.clone(), mounts, seed, time, clock_log, queueing };
        let outcome = loaded.run(&self.sandboxes, args, run).instrument(span.clone()).await;

        span.record("fuel", outcome.fuel)
            .record("error", outcome.result.as_ref().err().map(|error| tracing::field::display(error.kind)));
        let mut record = Record::new(outcome.result);
        record.usage = Usage {
            fuel: outcome.fuel,
            peak_memory_bytes: outcome.peak_memory,
            duration_us: outcome.duration.as_micros() as u64,
            queued_us: outcome.queued.as_micros() as u64,
        };
        host.complete(&mut record);
        record
    }
}

impl Services for Engine {
    fn http_clients(&self) -> &HttpClients {
        &self.http_clients
    }

    fn run_script(
        self: Arc<Self>,
        context: Arc<RunContext>,
        step: Step,
        args: Bytes,
        job: Job,
    ) -> BoxFuture<'static, Record> {
        Box::pin(async move {
            match self.load(&step).await {
                Ok(loaded) => self.run_sandbox(&context, &step, &loaded, args, job).await,
                Err(error) => error.into(),
            }
        })
    }
}
