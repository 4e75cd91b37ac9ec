//! The scripts of a flow: from the journal, a stub or the cache, or else from a sandbox.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use stepbox_flow::{Call, Halt, Host, Json, Outcome, Place};
use stepbox_sandbox::{OpenMount, check_arguments};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::Driver;
use crate::engine::journal::{Attempt, Entry};
use crate::host::{InFlow, Job};
use crate::overrides::Subject;
use crate::tasks::locked;
use crate::time::now_us;
use crate::{Author, ErrorKind, Mode, Record, Step, StepError};

/// Windmill's way to call another function than `main`.
const ENTRYPOINT_OVERRIDE: &str = "_ENTRYPOINT_OVERRIDE";

fn host_fault(cause: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::Host, cause.to_string())
}

impl Driver<'_> {
    pub(super) fn entry(&self, call: &Call<'_>, mode: Mode, started_at_us: u64, record: Record) -> Entry {
        let (place, is_kept) = (call.place, self.journal.run().is_some());
        Entry {
            id: place.module.id.to_string(),
            address: place.address.clone(),
            kind: if is_kept { place.module.type_name().to_owned() } else { String::new() },
            attempt: place.attempt,
            args: if is_kept { call.args.raw().to_owned() } else { Box::default() },
            mode,
            started_at_us,
            duration_us: now_us().saturating_sub(started_at_us),
            record,
            recording: Default::default(),
            request_version: None,
        }
    }

    /// What a stub for the step at `place` may be named after, the closest first.
    fn subjects<'p>(&'p self, place: &'p Place<'p>) -> impl Iterator<Item = Subject<'p>> {
        let paths = self.flow.paths_of(place.flow, place.module).map(Subject::Path);
        std::iter::once(self.subject_at(place)).chain(paths)
    }

    fn stub(&self, call: &Call<'_>) -> Option<Entry> {
        self.context.options.test.as_ref()?;
        let stub = self.subjects(call.place).find_map(|subject| self.context.stub(subject))?;
        Some(self.entry(call, Mode::Stubbed, now_us(), Record::new(stub.into_result())))
    }

    pub(super) fn is_stubbed(&self, place: &Place<'_>) -> bool {
        let test = self.context.options.test.as_ref();
        test.is_some_and(|test| self.subjects(place).any(|subject| test.stubs.covers(subject)))
    }

    fn deliver(&self, entry: Entry) -> Outcome {
        self.clock.catch_up_to(entry.started_at_us + entry.duration_us);
        locked(&self.report).add(&entry);
        entry.record.into_result().map(|result| Json::new(result, Author::Data))
    }

    /// A loop, branch or flow has an entry of its own only if it was stubbed, or taken over as a whole.
    pub(super) fn stub_for_holder(&self, call: &Call<'_>) -> Result<Option<Outcome>, Halt> {
        if self.context.options.test.is_none() && self.journal.run().is_none_or(|run| run.resumed_from.is_none()) {
            return Ok(None);
        }
        let entry = match self.journal.get::<Entry>(&call.place.key) {
            Ok(Some(entry)) if matches!(entry.mode, Mode::Stubbed | Mode::TakenOver) => entry,
            Ok(Some(_)) | Err(Halt::Parked) => return Ok(None),
            Ok(None) => {
                let taken_over = self.take_over(&call.place.key, call, None)?;
                let Some(mut entry) = taken_over.or_else(|| self.stub(call)) else { return Ok(None) };
                self.clock.go_live();
                self.journal.end(&call.place.key, Attempt { job: self.job.clone(), recorded: None }, &mut entry)?;
                entry
            }
            Err(halt) => return Err(halt),
        };
        Ok(Some(self.deliver(entry)))
    }

    pub(super) async fn run_script(&self, call: &Call<'_>) -> Result<Outcome, Halt> {
        self.journaled(&call.place.key, |job| self.fresh_entry(call, job)).await.map(|entry| self.deliver(entry))
    }

    async fn fresh_entry(&self, call: &Call<'_>, job: Job) -> Result<Entry, Halt> {
        self.clock.go_live();
        if let Some(entry) = self.take_over(&call.place.key, call, None)?.or_else(|| self.stub(call)) {
            return Ok(entry);
        }
        let (started_at_us, mode) = (now_us(), if job.is_replay() { Mode::Replayed } else { Mode::Real });
        let cache =
            call.cache_ttl.filter(|_| mode == Mode::Real).and_then(|ttl| Some((self.step_cache_name(call)?, ttl)));
        if let Some((name, _)) = &cache
            && let Some(result) = self.cached_result(name)?
        {
            return Ok(self.entry(call, Mode::Cached, started_at_us, Record::new(Ok(result))));
        }
        let record = self.perform(call, job).await.unwrap_or_else(Record::from);
        if let Some((name, ttl)) = cache.filter(|_| record.error.is_none()) {
            self.cache_result(&name, &record.result, ttl)?;
        }
        Ok(self.entry(call, mode, started_at_us, record))
    }

    async fn perform(&self, call: &Call<'_>, mut job: Job) -> Result<Record, StepError> {
        let (step, script_timeout) = self.flow.script(call.place.flow, call.place.module)?;
        let own_timeout = call.timeout.or_else(|| Duration::try_from_secs_f64(script_timeout?).ok());
        let own_timeout = own_timeout.filter(|timeout| *timeout <= job.limits.timeout);
        job.limits.timeout = own_timeout.unwrap_or(job.limits.timeout);
        let renamed = call
            .args
            .get(ENTRYPOINT_OVERRIDE)
            .and_then(|name| name.string())
            .map(|name| step.clone().with_entrypoint(&name));
        let mut record = self.in_sandbox(call, renamed.as_ref().unwrap_or(step), job).await?;
        record.warnings.extend(self.flow.metadata_warning(call.place.flow, call.place.module));
        if let Some(error) = record.error.as_mut().filter(|error| error.kind == ErrorKind::Timeout) {
            "ExecutionErr".clone_into(&mut error.name);
            if let Some(limit) = own_timeout.map(stepbox_policy::format_duration) {
                error.message = format!(
                    "the step ran out of time (the limit is {limit}); raise its `timeout` in the flow or script"
                );
                error.fix = None;
            }
        }
        Ok(record)
    }

    async fn in_sandbox(&self, call: &Call<'_>, step: &Step, mut job: Job) -> Result<Record, StepError> {
        let _slot = if call.concurrent { self.slots.acquire().await.ok() } else { None };
        let args = self.resolve(&call.args)?.text().into_owned();
        check_arguments(&args, &job.limits)?;
        let (args, loaded) = (Bytes::from(args), self.engine.load(step).await?);
        job.is_repeated |= call.place.is_in_loop;
        job.in_flow = Some(Arc::new(InFlow {
            run: self.settings.job_id.clone(),
            flow: call.place.flow.path.clone(),
            id: call.place.module.id.to_string(),
            address: call.place.address.clone(),
            shared: call.shares_folder.then(|| self.shared_folder()).transpose()?,
            depth: job.depth,
            approval: self.answerable_approval(call.place),
        }));
        // What a step has started computes in that step's time, and so on its task.
        if !call.concurrent || self.is_started_by_step() {
            return Ok(self.engine.run_sandbox(&self.context, step, &loaded, args, job).await);
        }
        // A task of its own can have a core of its own. Dropping the set stops it.
        let (engine, context, step, mut task) =
            (self.engine.clone(), self.context.clone(), step.clone(), JoinSet::new());
        task.spawn(async move { engine.run_sandbox(&context, &step, &loaded, args, job).await }.in_current_span());
        task.join_next().await.ok_or_else(|| host_fault("a step's task is gone"))?.map_err(host_fault)
    }

    fn shared_folder(&self) -> Result<OpenMount, StepError> {
        let open = || match self.journal.shared_folder() {
            Some(folder) => Ok((OpenMount::shared(&folder?)?, None)),
            None => tempfile::tempdir().and_then(|folder| Ok((OpenMount::shared(folder.path())?, Some(folder)))),
        };
        let shared = self
            .shared_folder
            .get_or_init(|| open().map_err(|cause| host_fault(format!("cannot make ./shared: {cause}"))));
        shared.as_ref().map(|(mount, _)| mount.clone()).map_err(Clone::clone)
    }
}
