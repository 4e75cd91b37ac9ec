//! Where one sandbox stands in its run.

use std::sync::Arc;

use stepbox_sandbox::{OpenMount, Queueing, Time};

use super::call_log::CallLog;
use crate::gate::Pause;
use crate::{ErrorKind, Files, Limits, RunOptions, StepError};

#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) limits: Limits,
    pub(crate) seed: [u8; 32],
    pub(crate) time: Time,
    pub(crate) queueing: Queueing,
    /// How many steps are waiting for this one.
    pub(crate) depth: u8,
    pub(crate) files: Files,
    pub(crate) in_flow: Option<Arc<InFlow>>,
    pub(crate) call_log: Option<Arc<CallLog>>,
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
}

impl Job {
    /// The job that a run starts from.
    pub(crate) fn first(options: &RunOptions) -> Result<Self, StepError> {
        let mut seed = [0; 32];
        match options.seed {
            Some(chosen) => seed[..8].copy_from_slice(&chosen.to_le_bytes()),
            // From the kernel each time: a generator in this process would repeat after a fork.
            None => getrandom::fill(&mut seed)
                .map_err(|error| StepError::new(ErrorKind::Host, format!("no randomness: {error}")))?,
        }
        let time = match options.now {
            Some(now) if options.skips_waits() => Time::Simulated(now),
            Some(now) => Time::Stepped(now),
            None => Time::Real,
        };
        let queueing = if options.queues_patiently { Queueing::Unbounded } else { Queueing::Bounded };
        options.files.check(&options.limits)?;
        let files = options.files.clone();
        Ok(Self {
            limits: options.limits,
            seed,
            time,
            queueing,
            depth: 0,
            files,
            in_flow: None,
            call_log: None,
            pause: None,
        })
    }

    /// Whether its calls are answered from a recording.
    pub(crate) fn is_replay(&self) -> bool {
        self.call_log.as_ref().is_some_and(|log| log.is_playing())
    }

    /// Whether they are, and the recording is of code that was trusted more.
    pub(super) fn is_strangers_replay(&self) -> bool {
        self.call_log.as_ref().is_some_and(|log| log.is_strangers())
    }

    /// An id in the form of a UUID, which repeats when the seed does.
    pub(crate) fn id(&self) -> String {
        let hex = blake3::keyed_hash(&self.seed, b"job id").to_hex();
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32])
    }
}
