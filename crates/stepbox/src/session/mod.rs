//! One run that a caller asked for, with every sandbox that it leads to.

mod references;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use stepbox_sandbox::{Run, Time, check_arguments};

use crate::door::StepHost;
use crate::json::Json;
use crate::prepared::Loaded;
use crate::secrets::Secrets;
use crate::variables::Values;
use crate::{ErrorKind, Executor, Limits, Record, RunOptions, Step, StepError, Usage, locked};

pub(crate) use self::references::{Reader, placeholder};

pub(crate) struct Session {
    pub(crate) executor: Executor,
    pub(crate) options: RunOptions,
    pub(crate) secrets: Mutex<Secrets>,
    pub(crate) changes: Mutex<Changes>,
}

/// What steps have set. It lasts as long as the session, and is never written to the workspace.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Changes {
    pub(crate) values: Values,
    /// By script path.
    pub(crate) states: BTreeMap<String, Json>,
    /// The secrets bound to hosts whose placeholders steps have been given.
    pub(crate) placeholders: BTreeSet<String>,
}

/// Where one sandbox stands in its session.
#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) limits: Limits,
    pub(crate) seed: [u8; 32],
    pub(crate) time: Time,
    /// How many steps are waiting for this one.
    pub(crate) depth: u8,
    /// The step's address, in a flow.
    pub(crate) address: Option<Arc<str>>,
}

impl Session {
    pub(crate) fn new(executor: Executor, options: &RunOptions) -> Arc<Self> {
        let mut secrets = Secrets::default();
        options.variables.secrets().for_each(|(path, variable)| secrets.add(path, &variable.value));
        Arc::new(Self { executor, options: options.clone(), secrets: Mutex::new(secrets), changes: Mutex::default() })
    }

    pub(crate) fn first_job(&self) -> Result<Job, StepError> {
        let mut seed = [0; 32];
        match self.options.seed {
            Some(chosen) => seed[..8].copy_from_slice(&chosen.to_le_bytes()),
            // From the kernel each time: a generator in this process would repeat after a fork.
            None => getrandom::fill(&mut seed)
                .map_err(|error| StepError::new(ErrorKind::Host, format!("no randomness: {error}")))?,
        }
        Ok(Job {
            limits: self.options.limits,
            seed,
            time: self.options.now.map_or(Time::Real, Time::Stepped),
            depth: 0,
            address: None,
        })
    }

    /// Runs a step that is not part of a flow.
    pub(crate) async fn run_alone(self: Arc<Self>, step: &Step, loaded: Option<&Arc<Loaded>>, args: &str) -> Record {
        let run = async {
            let job = self.first_job()?;
            let args = args.trim();
            check_arguments(args, &job.limits)?;
            let resolved = if self.options.trusted_args { self.resolve_arguments(args)? } else { None };
            let args = resolved.as_ref().map_or(args, |resolved| resolved.get());
            let loaded = match loaded {
                Some(loaded) => loaded,
                None => &self.executor.load(step)?,
            };
            Ok(self.run_sandbox(step, loaded, Bytes::copy_from_slice(args.as_bytes()), job).await)
        };
        let mut record = run.await.unwrap_or_else(|error: StepError| error.into());
        let secrets = locked(&self.secrets);
        secrets.mask_json(&mut record.result);
        record.error.iter_mut().for_each(|error| secrets.mask_error(error));
        record
    }

    /// `args` must have been checked. The result and error of the record are not masked yet.
    pub(crate) async fn run_sandbox(self: &Arc<Self>, step: &Step, loaded: &Loaded, args: Bytes, job: Job) -> Record {
        let mounts = match self.executor.0.sandboxes.open_mounts(&self.options.grants.mounts) {
            Ok(mounts) => mounts,
            Err(error) => return error.into(),
        };
        let (limits, seed, time, nested) = (job.limits, job.seed, job.time, job.depth > 0);
        let host = Arc::new(StepHost::new(self.clone(), job, step.path.clone(), loaded.source_maps()));
        let outcome =
            loaded.run(&self.executor, args, Run { limits, host: host.clone(), mounts, seed, time, nested }).await;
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
