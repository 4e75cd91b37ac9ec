//! Where one sandbox stands in its run.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;

use stepbox_sandbox::{OpenMount, Pause, Queueing, Time};

use super::call_log::CallLog;
use super::origin::Origin;
use crate::{ErrorKind, Files, Limits, RunOptions, StepError};

#[derive(Clone)]
pub(crate) struct Job {
    pub(crate) limits: Limits,
    pub(crate) seed: [u8; 32],
    pub(crate) time: Time,
    pub(crate) queueing: Queueing,
    /// Its step will run many times, so compiling pays soon.
    pub(crate) is_repeated: bool,
    /// It is a turn of a session, so a later turn may use what it has left.
    pub(crate) is_turn: bool,
    /// How many steps are waiting for this one.
    pub(crate) depth: u8,
    pub(crate) files: Files,
    pub(crate) in_flow: Option<Arc<InFlow>>,
    /// For what a step has started, and for the steps of such a flow.
    pub(crate) origin: Option<Arc<Origin>>,
    pub(crate) call_log: Option<Arc<CallLog>>,
    /// Its waits for answers, shared with the scripts that it starts. There is one only if there is a gate.
    pub(crate) pause: Option<Arc<Pause>>,
}

/// Where a step stands in its flow.
pub(crate) struct InFlow {
    pub(crate) run: String,
    pub(crate) flow: String,
    pub(crate) id: String,
    pub(crate) address: String,
    pub(crate) shared: Option<OpenMount>,
    /// The `depth` of the flow's own steps. A script that one of them starts has a greater one.
    pub(crate) depth: u8,
    /// The key of the approval that follows the step, if there is one that can be answered.
    pub(crate) approval: Option<String>,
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
            is_repeated: options.is_repeated,
            is_turn: false,
            depth: 0,
            files,
            in_flow: None,
            origin: None,
            call_log: None,
            pause: None,
        })
    }

    /// The count of calls that it shares with the step that has started it, if it has no budget of its own.
    pub(super) fn shared_calls(&self) -> Option<&Arc<AtomicU64>> {
        self.origin.as_ref()?.shared_calls.as_ref()
    }

    /// Whether its calls are answered from a recording.
    pub(crate) fn is_replay(&self) -> bool {
        self.call_log.as_ref().is_some_and(|log| log.is_playing())
    }

    /// Whether they are, and the recording is of code that was trusted more.
    pub(super) fn is_strangers_replay(&self) -> bool {
        self.call_log.as_ref().is_some_and(|log| log.is_strangers())
    }

    /// The id of the outermost flow or script that it is a part of.
    pub(super) fn root_id(&self) -> String {
        match (&self.origin, &self.in_flow) {
            (Some(origin), _) => origin.root.clone(),
            (None, Some(place)) => place.run.clone(),
            (None, None) => self.id(),
        }
    }

    /// An id in the form of a UUID, which repeats when the seed does.
    pub(crate) fn id(&self) -> String {
        let hex = blake3::keyed_hash(&self.seed, b"job id").to_hex();
        format!("{}-{}-4{}-a{}-{}", &hex[..8], &hex[8..12], &hex[13..16], &hex[17..20], &hex[20..32])
    }
}
