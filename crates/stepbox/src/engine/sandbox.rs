//! One sandbox, with its host.

use std::sync::Arc;

use bytes::Bytes;
use futures::future::BoxFuture;
use stepbox_sandbox::{OpenMount, Run, RunOutcome};
use tracing::Instrument;
use tracing::field::Empty;

use super::{Engine, Loaded};
use crate::context::RunContext;
use crate::host::{Caller, HttpClients, Job, Services, StepHost};
use crate::json::{Json, from_text};
use crate::{ErrorKind, Flow, Language, Mount, OutputFile, Record, Step, StepError, Usage, binary};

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
        job: Job,
    ) -> Record {
        let address = job.in_flow.as_ref().map(|place| &*place.address);
        let span = tracing::debug_span!("step", name = step.name(), address, fuel = Empty, error = Empty);
        // Only a caller can be handed files.
        let gives_files = job.in_flow.is_none() && job.depth == 0;
        let caller = Caller { author: step.author, path: step.path.clone(), source_maps: loaded.source_maps() };
        let (host, run) = match self.surroundings(context, step.language(), caller, job) {
            Ok(surroundings) => surroundings,
            Err(error) => return error.into(),
        };
        let mut outcome = loaded.run(&self.sandboxes, args, run).instrument(span.clone()).await;

        span.record("fuel", outcome.fuel)
            .record("error", outcome.result.as_ref().err().map(|error| tracing::field::display(error.kind)));
        if !gives_files {
            outcome.files.clear();
        }
        record_of(outcome, &host, step.bundle.is_snippet())
    }

    /// `None` if its folder is gone or is refused.
    pub(crate) fn open_mount(&self, mount: Mount) -> Option<OpenMount> {
        self.sandboxes.open_mounts(&[mount]).ok()?.pop()
    }

    /// The host of one sandbox, and all else that it runs in.
    pub(super) fn surroundings(
        self: &Arc<Self>,
        context: &Arc<RunContext>,
        language: Language,
        caller: Caller,
        mut job: Job,
    ) -> Result<(Arc<StepHost>, Run), StepError> {
        let options = &context.options;
        let mut mounts = self.sandboxes.open_mounts(&options.grants.mounts)?;
        if let Some(zone) = options.grants.env.get("TZ").filter(|zone| !is_utc(zone) && language != Language::Component)
        {
            let message = format!("a local time zone other than UTC (TZ={zone}) is not available in stepbox");
            return Err(StepError::new(ErrorKind::Unsupported, message));
        }
        mounts.extend(job.in_flow.as_ref().and_then(|place| place.shared.clone()));
        job.pause = job.pause.or_else(|| options.gate.as_ref().map(|_| Arc::default()));
        let Job { limits, seed, time, queueing, is_repeated, .. } = job;
        let clock_log = job.call_log.as_ref().map(|log| log.clock_log.clone());
        let change_log = job.call_log.as_ref().and_then(|log| log.change_log.clone());
        let folder = job.files.0.take();
        let host = Arc::new(StepHost::new(self.clone(), context.clone(), job, caller));
        let compile = options.compile;
        let run = Run {
            limits,
            host: host.clone(),
            mounts,
            mount_log: None,
            // The steps of a replay fill a `./shared` of their own, so that alone needs no notes.
            change_log: change_log.filter(|_| !options.grants.mounts.is_empty()),
            overlays: options.overlays.clone(),
            folder,
            seed,
            time,
            clock_log,
            queueing,
            compile,
            is_repeated,
        };
        Ok((host, run))
    }
}

/// The result and the error are not masked yet.
pub(super) fn record_of(outcome: RunOutcome, host: &StepHost, may_hold_bytes: bool) -> Record {
    let mut record = Record::new(outcome.result);
    if let Some(plain) = may_hold_bytes.then(|| binary::as_base64(record.result.get())).flatten() {
        record.result_with_bytes = Some(std::mem::replace(&mut record.result, from_text(plain)));
    }
    record.files = outcome.files.into_iter().map(|(path, content)| OutputFile::new(path, content)).collect();
    record.usage = Usage {
        fuel: outcome.fuel,
        peak_memory_bytes: outcome.peak_memory,
        duration_us: outcome.duration.as_micros() as u64,
        queued_us: outcome.queued.as_micros() as u64,
    };
    host.complete(&mut record);
    record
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

    fn run_flow(
        self: Arc<Self>,
        context: Arc<RunContext>,
        flow: Flow,
        args: Json,
        job: Job,
    ) -> BoxFuture<'static, Record> {
        Box::pin(async move { self.run_started_flow(context, &flow, args.get(), job).await })
    }
}
