//! The scripts of a flow: from the journal, a stub or the cache, or else from a sandbox.

use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde_json::value::RawValue;
use stepbox_flow::{Author, Call, Definition, Halt, Host, Json, Outcome};
use stepbox_sandbox::{OpenMount, check_arguments};
use tokio::task::JoinSet;
use tracing::Instrument;

use super::{Driver, Pass};
use crate::session::{InFlow, Job};
use crate::store::Entry;
use crate::testing::{Subject, Tape, replaying};
use crate::{ErrorKind, Mode, Record, Step, StepError, locked, now_us};

/// Windmill's way to call another function than `main`.
const ENTRYPOINT_OVERRIDE: &str = "_ENTRYPOINT_OVERRIDE";

fn outcome_of(entry: Entry) -> Outcome {
    entry.record.into_result().map(|result| Json::new(result, Author::Data))
}

fn host_fault(cause: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::Host, cause.to_string())
}

impl Driver<'_> {
    pub(crate) fn entry(&self, call: &Call<'_>, mode: Mode, started_at_us: u64, record: Record) -> Entry {
        let (place, is_kept) = (call.place, self.journal.is_some());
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
        }
    }

    fn stub(&self, call: &Call<'_>) -> Option<Entry> {
        self.session.options.test.as_ref()?;
        let by_path = || self.session.stub(Subject::Path(call.place.module.referenced_path()?));
        let stub = self.session.stub(Subject::at(call.place, self.flow.path())).or_else(by_path)?;
        Some(self.entry(call, Mode::Stubbed, now_us(), Record::new(stub.into_result())))
    }

    pub(super) fn is_stubbed(&self, place: &stepbox_flow::Place<'_>) -> bool {
        let subjects = [Some(Subject::at(place, self.flow.path())), place.module.referenced_path().map(Subject::Path)];
        self.session
            .options
            .test
            .as_ref()
            .is_some_and(|test| subjects.into_iter().flatten().any(|subject| test.stubs.covers(subject)))
    }

    fn deliver(&self, entry: Entry) -> Outcome {
        self.recalled(entry.started_at_us + entry.duration_us);
        locked(&self.report).add(&entry);
        outcome_of(entry)
    }

    pub(crate) fn write(&self, key: &str, entry: &Entry) -> Result<(), Halt> {
        self.go_live();
        Ok(self.writable().map_or(Ok(()), |journal| journal.put(key, entry))?)
    }

    /// Only a stubbed loop, branch or flow has an entry of its own.
    pub(super) fn stub_for_holder(&self, call: &Call<'_>) -> Result<Option<Outcome>, Halt> {
        if self.session.options.test.is_none() && matches!(self.pass, Pass::Live { .. }) {
            return Ok(None);
        }
        let entry = match self.recall::<Entry>(&call.place.key) {
            Ok(Some(entry)) if entry.mode == Mode::Stubbed => Some(entry),
            Ok(Some(_)) | Err(Halt::Parked) => None,
            Ok(None) => self.stub(call).map(|entry| self.write(&call.place.key, &entry).map(|()| entry)).transpose()?,
            Err(halt) => return Err(halt),
        };
        Ok(entry.map(|entry| self.deliver(entry)))
    }

    pub(super) async fn run_script(&self, call: &Call<'_>) -> Result<Outcome, Halt> {
        let key = &call.place.key;
        let entry = match (self.recall::<Entry>(key)?, &self.pass) {
            (recorded, Pass::Replay) if recorded.as_ref().is_none_or(|entry| entry.mode == Mode::Real) => {
                Box::pin(self.replay_script(call, recorded)).await
            }
            (Some(entry), _) => entry,
            (None, _) => {
                self.go_live();
                let entry = match self.stub(call) {
                    Some(entry) => entry,
                    None => self.through_cache(call).await?,
                };
                self.write(key, &entry)?;
                entry
            }
        };
        Ok(self.deliver(entry))
    }

    async fn replay_script(&self, call: &Call<'_>, recorded: Option<Entry>) -> Entry {
        let (job, tape) = replaying(self.job_for(&call.place.key), recorded.as_ref(), now_us());
        let entry = self.entry(call, Mode::Replayed, now_us(), self.perform(call, job).await);
        locked(&self.findings).compare(Some(&call.place.address), recorded.as_ref(), &entry, &tape);
        entry
    }

    async fn through_cache(&self, call: &Call<'_>) -> Result<Entry, Halt> {
        let started_at_us = now_us();
        let cache = call.cache_ttl.and_then(|ttl| {
            let code = self
                .flow
                .script(call.place.flow, call.place.module)
                .map_or_else(|_| self.flow.hash(), |(step, _)| step.hash());
            // With references resolved, so that a changed variable gives a new result.
            Some((format!("step {code} {}", self.resolve(&call.args).ok()?.raw()), ttl))
        });
        if let Some(result) = cache.as_ref().map(|(name, _)| self.kept(name)).transpose()?.flatten() {
            return Ok(self.entry(call, Mode::Cached, started_at_us, Record::new(Ok(result))));
        }
        let tape = self.journal.map(|_| Tape::new(None));
        let record = self.perform(call, Job { tape: tape.clone(), ..self.job_for(&call.place.key) }).await;
        if let Some((name, ttl)) = cache.filter(|_| record.error.is_none()) {
            self.keep(&name, &record.result, ttl)?;
        }
        let recording = tape.map(|tape| tape.recording()).unwrap_or_default();
        Ok(Entry { recording, ..self.entry(call, Mode::Real, started_at_us, record) })
    }

    async fn perform(&self, call: &Call<'_>, job: Job) -> Record {
        let run = async {
            let (step, own_timeout) = self.flow.script(call.place.flow, call.place.module)?;
            let timeout = call.timeout.or_else(|| Duration::try_from_secs_f64(own_timeout?).ok());
            let timeout = timeout.filter(|timeout| *timeout <= job.limits.timeout);
            let renamed = call
                .args
                .get(ENTRYPOINT_OVERRIDE)
                .and_then(Json::string)
                .map(|name| step.clone().with_entrypoint(&name));
            let mut record = self.in_sandbox(call, renamed.as_ref().unwrap_or(step), job, timeout).await?;
            if let (Some(error), Some(timeout)) =
                (record.error.as_mut().filter(|error| error.kind == ErrorKind::Timeout), timeout)
            {
                let limit = stepbox_policy::format_duration(timeout);
                error.message = format!(
                    "the step ran out of time (the limit is {limit}); raise its `timeout` in the flow or script"
                );
            }
            record
                .error
                .iter_mut()
                .filter(|error| error.kind == ErrorKind::Timeout)
                .for_each(|error| error.name = "ExecutionErr".to_owned());
            Ok(record)
        };
        run.await.unwrap_or_else(|error: StepError| error.into())
    }

    pub(super) async fn in_sandbox(
        &self,
        call: &Call<'_>,
        step: &Step,
        mut job: Job,
        timeout: Option<Duration>,
    ) -> Result<Record, StepError> {
        let args = self.resolve(&call.args)?;
        check_arguments(args.raw().get(), &job.limits)?;
        let (args, loaded) =
            (Bytes::copy_from_slice(args.raw().get().as_bytes()), self.session.executor.load(step).await?);

        let (_slot, processor) = match call.concurrent {
            true => (self.slots.acquire().await.ok(), self.processors.clone().acquire_owned().await.ok()),
            false => (None, None),
        };
        job.limits.timeout = timeout.unwrap_or(job.limits.timeout);
        job.in_flow = Some(Arc::new(InFlow {
            run: self.settings.job_id.clone(),
            flow: call.place.flow.path.clone(),
            id: call.place.module.id.to_string(),
            address: call.place.address.clone(),
            shared: call.shares_folder.then(|| self.shared_folder()).transpose()?,
            processor: Mutex::new(processor),
        }));
        if !call.concurrent {
            return Ok(self.session.run_sandbox(step, &loaded, args, job).await);
        }
        // A task of its own can have a core of its own. Dropping the set stops it.
        let (session, step, mut task) = (self.session.clone(), step.clone(), JoinSet::new());
        task.spawn(async move { session.run_sandbox(&step, &loaded, args, job).await }.in_current_span());
        task.join_next().await.ok_or_else(|| host_fault("a step's task is gone"))?.map_err(host_fault)
    }

    fn shared_folder(&self) -> Result<OpenMount, StepError> {
        let open = || match self.writable() {
            Some(journal) => Ok((OpenMount::shared(&journal.shared_folder()?)?, None)),
            None => tempfile::tempdir().and_then(|folder| Ok((OpenMount::shared(folder.path())?, Some(folder)))),
        };
        let shared =
            self.shared.get_or_init(|| open().map_err(|cause| host_fault(format!("cannot make ./shared: {cause}"))));
        shared.as_ref().map(|(mount, _)| mount.clone()).map_err(Clone::clone)
    }

    pub(super) fn flow_cache_name(&self, flow: &Definition, input: &Json) -> String {
        format!("flow {} {} {}", self.flow.hash(), flow.path, self.resolve(input).as_ref().unwrap_or(input).raw())
    }

    /// The journal notes a miss too, or a resumed run could meet a result that it has just cached.
    pub(super) fn cached_flow(&self, key: &str, flow: &Definition, input: &Json) -> Result<Option<Json>, Halt> {
        let found = match self.recall::<Vec<Box<RawValue>>>(key)? {
            Some(found) => found,
            None => {
                let found = Vec::from_iter(self.kept(&self.flow_cache_name(flow, input))?);
                self.writable().map_or(Ok(()), |journal| journal.put(key, &found)).map(|()| found)?
            }
        };
        if let Some(address) =
            key.rsplit_once('?').filter(|_| !found.is_empty()).map(|(key, _)| key.trim_end_matches('/'))
        {
            locked(&self.report).step(address).into_iter().for_each(|step| step.mode = Mode::Cached);
        }
        Ok(found.into_iter().next().map(|result| Json::new(result, Author::Data)))
    }

    /// A test run, and one with no store, caches only for itself.
    fn kept(&self, name: &str) -> Result<Option<Box<RawValue>>, Halt> {
        match self.session.options.store.as_ref().filter(|_| !self.settings.is_test) {
            Some(store) => Ok(store.kept(&self.session, name)?),
            None => {
                let kept = locked(&self.session.cached).get(&blake3::hash(name.as_bytes())).cloned();
                Ok(kept.filter(|(_, expires_us)| *expires_us > self.cache_clock_us()).map(|(result, _)| result))
            }
        }
    }

    pub(super) fn keep(&self, name: &str, result: &RawValue, ttl: Duration) -> Result<(), Halt> {
        match self.session.options.store.as_ref().filter(|_| !self.settings.is_test) {
            Some(store) => Ok(store.keep(&self.session, name, result, Some(ttl))?),
            None => {
                let expires_us = self.cache_clock_us() + ttl.as_micros() as u64;
                locked(&self.session.cached).insert(blake3::hash(name.as_bytes()), (result.to_owned(), expires_us));
                Ok(())
            }
        }
    }

    fn cache_clock_us(&self) -> u64 {
        let skips_waits = self.session.options.test.as_ref().is_some_and(|test| test.skip_waits);
        now_us() + if skips_waits { self.waited_us.load(Ordering::Relaxed) } else { 0 }
    }
}
