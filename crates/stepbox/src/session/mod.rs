//! One run that a caller asked for, with every sandbox that it leads to.

mod references;

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use stepbox_sandbox::{OpenMount, Run, Time, check_arguments};
use tokio::sync::OwnedSemaphorePermit;
use tracing::Instrument;
use tracing::field::Empty;

pub(crate) use self::references::{Reader, placeholder};
use crate::agents::Pause;
use crate::door::StepHost;
use crate::json::Json;
use crate::prepared::Loaded;
use crate::secrets::Secrets;
use crate::testing::Tape;
use crate::variables::{Values, Variable};
use crate::{ErrorKind, Executor, Language, Limits, Record, RunOptions, Step, StepError, Usage, locked};

pub(crate) struct Session {
    pub(crate) executor: Executor,
    pub(crate) options: RunOptions,
    pub(crate) secrets: Mutex<Secrets>,
    pub(crate) changes: Mutex<Changes>,
    /// Results for `cache_ttl` that no store keeps, with the time at which each expires.
    pub(crate) cached: Mutex<HashMap<blake3::Hash, (Json, u64)>>,
}

/// What steps have set. It lasts as long as the run, and is never written to the workspace.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Changes {
    pub(crate) values: Values,
    /// By script path.
    states: BTreeMap<String, Json>,
    /// The secrets bound to hosts whose placeholders steps have been given.
    pub(crate) placeholders: BTreeSet<String>,
    /// The variables and resources that a stored run has read, from which a test case can be made.
    pub(crate) read: Values,
    /// How often each stub has answered.
    pub(crate) stub_uses: BTreeMap<String, usize>,
    /// The store does not have all of this yet.
    #[serde(skip)]
    pub(crate) unsaved: bool,
}

/// Where one sandbox stands in its session.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) limits: Limits,
    pub(crate) seed: [u8; 32],
    pub(crate) time: Time,
    /// How many steps are waiting for this one.
    pub(crate) depth: u8,
    pub(crate) in_flow: Option<Arc<InFlow>>,
    pub(crate) tape: Option<Arc<Tape>>,
    /// Shared with the scripts that it starts. There is one only if there is a gate.
    pub(crate) pause: Option<Arc<Pause>>,
}

/// Where a step stands in its flow.
pub(crate) struct InFlow {
    pub(crate) run: String,
    pub(crate) flow: String,
    pub(crate) id: String,
    pub(crate) address: String,
    pub(crate) shared: Option<OpenMount>,
    /// Its turn on a processor, which it gives up when it first waits.
    pub(crate) processor: Mutex<Option<OwnedSemaphorePermit>>,
}

impl Session {
    pub(crate) fn new(executor: Executor, options: &RunOptions) -> Arc<Self> {
        let (mut secrets, mut changes) = (Secrets::default(), Changes::default());
        options.variables.secrets().for_each(|(path, variable)| secrets.add(path, &variable.value));
        for (path, value) in options.test.iter().flat_map(|test| &test.variables) {
            let variable = Variable { value: value.clone(), secret: false, hosts: Vec::new() };
            changes.values.variables.insert(path.clone(), variable);
        }
        Arc::new(Self {
            executor,
            options: options.clone(),
            secrets: Mutex::new(secrets),
            changes: Mutex::new(changes),
            cached: Mutex::default(),
        })
    }

    pub(crate) fn change<T>(&self, change: impl FnOnce(&mut Changes) -> T) -> T {
        let mut changes = locked(&self.changes);
        changes.unsaved = true;
        change(&mut changes)
    }

    pub(crate) fn note_use(&self, what: &str, name: &str) {
        self.change(|changes| changes.stub_uses.insert(crate::testing::counted(what, name), 1));
    }

    /// A script's state: what this run has set, or else what an earlier stored run did.
    pub(crate) fn state(&self, path: &str) -> Result<Json, StepError> {
        let own = locked(&self.changes).states.get(path).cloned();
        match (own, &self.options.store) {
            (None, Some(store)) if !path.is_empty() => Ok(store.state(self, path)?.unwrap_or_default()),
            (own, _) => Ok(own.unwrap_or_default()),
        }
    }

    /// A test run leaves no state behind.
    pub(crate) fn set_state(&self, path: &str, value: Json) -> Result<(), StepError> {
        match &self.options.store {
            Some(store) if self.options.test.is_none() && !path.is_empty() => store.set_state(self, path, &value)?,
            _ => drop(self.change(|changes| changes.states.insert(path.to_owned(), value))),
        }
        Ok(())
    }

    pub(crate) fn first_job(&self) -> Result<Job, StepError> {
        let mut seed = [0; 32];
        match self.options.seed {
            Some(chosen) => seed[..8].copy_from_slice(&chosen.to_le_bytes()),
            // From the kernel each time: a generator in this process would repeat after a fork.
            None => getrandom::fill(&mut seed)
                .map_err(|error| StepError::new(ErrorKind::Host, format!("no randomness: {error}")))?,
        }
        let time = match self.options.now {
            Some(now) if self.options.test.as_ref().is_some_and(|test| test.skip_waits) => Time::Simulated(now),
            Some(now) => Time::Stepped(now),
            None => Time::Real,
        };
        Ok(Job { limits: self.options.limits, seed, time, depth: 0, in_flow: None, tape: None, pause: None })
    }

    /// Runs a step that is not part of a flow.
    pub(crate) async fn run_alone(self: Arc<Self>, step: &Step, loaded: Option<&Arc<Loaded>>, args: &str) -> Record {
        let changed = match self.options.gate {
            Some(_) => {
                Box::pin(self.admit_run(step.name(), args, step.path.is_none().then(|| step.bundle.as_written()))).await
            }
            None => Ok(None),
        };
        let args = changed.as_ref().ok().and_then(Option::as_ref).map_or(args, |changed| changed.get());
        let mut record =
            match (changed.as_ref().map_err(Clone::clone).and_then(|_| self.first_job()), &self.options.store) {
                (Err(error), _) => error.into(),
                (Ok(job), Some(store)) => return Box::pin(store.record_script(&self, step, loaded, args, job)).await,
                (Ok(job), None) => self.run_step(step, loaded, args, job).await,
            };
        self.conclude(&mut record);
        record
    }

    /// The result and error of the record are not masked yet.
    pub(crate) async fn run_step(
        self: &Arc<Self>,
        step: &Step,
        loaded: Option<&Arc<Loaded>>,
        args: &str,
        job: Job,
    ) -> Record {
        let run = async {
            let args = args.trim();
            check_arguments(args, &job.limits)?;
            let resolved = if self.options.trusted_args { self.resolve_arguments(args)? } else { None };
            let args = resolved.as_ref().map_or(args, |resolved| resolved.get());
            let loaded = match loaded {
                Some(loaded) => loaded,
                None => &self.executor.load(step).await?,
            };
            Ok(self.run_sandbox(step, loaded, Bytes::copy_from_slice(args.as_bytes()), job).await)
        };
        run.await.unwrap_or_else(|error: StepError| error.into())
    }

    /// Makes the record of a whole run fit to be shown.
    pub(crate) fn conclude(&self, record: &mut Record) {
        if let Some(test) = &self.options.test {
            record.test = true;
            if record.status != crate::Status::Waiting {
                record.warnings.extend(test.unused(&locked(&self.changes).stub_uses));
            }
        }
        let secrets = locked(&self.secrets);
        secrets.mask_json(&mut record.result);
        record.error.iter_mut().for_each(|error| secrets.mask_error(error));
    }

    /// `args` must have been checked. The result and error of the record are not masked yet.
    pub(crate) async fn run_sandbox(self: &Arc<Self>, step: &Step, loaded: &Loaded, args: Bytes, job: Job) -> Record {
        let mut mounts = match self.executor.0.sandboxes.open_mounts(&self.options.grants.mounts) {
            Ok(mounts) => mounts,
            Err(error) => return error.into(),
        };
        let is_utc = |zone: &str| {
            ["", "UTC", "GMT"].contains(&zone.trim_start_matches(':').trim_start_matches("Etc/").trim_end_matches('0'))
        };
        if let Some(zone) =
            self.options.grants.env.get("TZ").filter(|zone| !is_utc(zone) && step.language() != Language::Component)
        {
            let message = format!("a local time zone other than UTC (TZ={zone}) is not available in stepbox");
            return StepError::new(ErrorKind::Unsupported, message).into();
        }
        mounts.extend(job.in_flow.as_ref().and_then(|place| place.shared.clone()));
        let (limits, seed, time, nested) = (job.limits, job.seed, job.time, job.depth > 0);
        let job = Job { pause: job.pause.or_else(|| self.options.gate.as_ref().map(|_| Arc::default())), ..job };
        let track = job.tape.as_ref().map(|tape| tape.track.clone());
        let address = job.in_flow.as_ref().map(|place| &*place.address);
        let span = tracing::debug_span!("step", name = step.name(), address, fuel = Empty, error = Empty);
        let host = Arc::new(StepHost::new(self.clone(), job, step.path.clone(), loaded.source_maps()));
        let run = Run { limits, host: host.clone(), mounts, seed, time, track, nested };
        let outcome = loaded.run(&self.executor, args, run).instrument(span.clone()).await;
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
