//! An interpreter that lasts from turn to turn.
//!
//! Its state is a checkpoint of its memory, and the redo logs of the few small turns since. An instance is only a
//! cache of that. So a small turn copies nothing, undoing a turn is dropping the instance, a fork shares all that
//! there is, and an idle session holds no slot.

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use stepbox_policy::{ErrorKind, Limit, Limits, StepError};

use super::abi::{Carried, Dispatcher, Phase};
use super::checkpoint::{Checkpoint, Pristine};
use super::instance::{Entered, Image, Sandbox};
use super::locating::locate;
use super::no_grants::NoGrants;
use super::program::Modules;
use super::redo::{MAX_REDO_BYTES, RedoLog};
use super::saved::SavedSandbox;
use super::sources::Sources;
use super::warm::Ticket;
use crate::artifacts::{blocking, host_fault};
use crate::pool::Pool;
use crate::scheduler::Admission;
use crate::{Folder, Queueing, Run, RunOutcome, Stopped};

/// Turns are done again for at most this much fuel, which is some milliseconds, or for as long as a checkpoint takes.
const REDO_FUEL: u64 = 20_000_000;
/// Nor if they have grown the memory by more than this, since only a checkpoint tells what a session holds.
const REDO_GROWTH: u64 = 1 << 20;
/// A smaller checkpoint is written without leaving the async thread.
const QUICK_BYTES: u64 = 1 << 20;

/// What the sessions of one script share.
pub(super) struct Origin {
    pub(super) pool: Arc<Pool>,
    pub(super) image: Arc<Image>,
    pub(super) pristine: Pristine,
    pub(super) interpreter_hash: blake3::Hash,
}

impl Origin {
    /// Saved memory fits only the same code and the same image.
    fn identity(&self) -> String {
        blake3::keyed_hash(self.interpreter_hash.as_bytes(), self.pristine.hash().as_bytes()).to_string()
    }
}

/// The code of one turn.
pub struct Turn {
    /// Tells the runtime what to run, as JSON.
    pub cell: Bytes,
    /// What it imports. They stay for later turns.
    pub modules: Vec<Modules>,
}

#[derive(Clone, Default)]
struct Memory {
    checkpoint: Arc<Checkpoint>,
    redo: Vec<Arc<RedoLog>>,
    redo_fuel: u64,
    redo_bytes: usize,
}

/// The sandbox of a session.
pub struct SessionSandbox {
    origin: Arc<Origin>,
    ticket: Ticket,
    memory: Memory,
    sources: Arc<Sources>,
    carried: Carried,
}

/// A turn that has returned. Dropping it undoes it.
pub struct FinishedTurn {
    // Before the admission, so that the slot is free by the time that it is given back.
    sandbox: Sandbox,
    _admission: Admission,
    sources: Arc<Sources>,
    carried: Carried,
    log: RedoLog,
    fuel: u64,
    /// Earlier turns were done again for it.
    has_redone: bool,
}

impl SessionSandbox {
    pub(super) fn new(origin: Arc<Origin>, sources: Arc<Sources>, ticket: Ticket) -> Self {
        let checkpoint = Arc::new(Checkpoint { memory_size: origin.pristine.size(), pages: Vec::new() });
        Self {
            origin,
            ticket,
            memory: Memory { checkpoint, ..Memory::default() },
            sources,
            carried: Carried::default(),
        }
    }

    /// An independent copy.
    pub async fn fork(&mut self) -> Result<Self, StepError> {
        // Or each copy would do the latest turns again.
        self.settle().await?;
        Ok(Self {
            origin: self.origin.clone(),
            ticket: self.ticket.another(),
            memory: self.memory.clone(),
            sources: self.sources.clone(),
            carried: self.carried.clone(),
        })
    }

    /// Makes `modules` importable, as a turn does.
    pub fn add_modules(&mut self, modules: Vec<Modules>) {
        self.sources = Arc::new(self.sources.with(modules));
    }

    /// Lets the clock go on from `clock`.
    pub fn set_clock(&mut self, clock: Stopped) {
        self.carried.clock = clock;
    }

    /// The size of its memory before the first turn.
    pub fn image_size(&self) -> u64 {
        self.origin.pristine.size()
    }

    /// The bytes that it holds while it is idle.
    pub fn size(&self) -> u64 {
        idle_size(&self.memory, &self.carried, &self.sources)
    }

    /// An instance in the session's state, and whether that took doing turns again.
    async fn wake(&self, limits: &Limits, admission: &mut Admission) -> Result<(Sandbox, bool), StepError> {
        match self.ticket.take() {
            Some(sandbox) => Ok((sandbox, false)),
            None => Ok((Box::pin(self.rebuild(limits, admission)).await?, !self.memory.redo.is_empty())),
        }
    }

    async fn rebuild(&self, limits: &Limits, admission: &mut Admission) -> Result<Sandbox, StepError> {
        let checkpoint = self.memory.checkpoint.clone();
        let mut sandbox = Sandbox::new(self.origin.image.clone(), &self.origin.pool.budget);
        sandbox.expose_memory(checkpoint.memory_size, limits).await?;
        let is_quick = checkpoint.size() <= QUICK_BYTES;
        let write = move || {
            checkpoint.write_to(sandbox.memory());
            Ok(sandbox)
        };
        let mut sandbox = if is_quick { write()? } else { blocking(write).await? };

        // These turns have kept to their own limits before. Only forged memory can make one go on for longer.
        let mut limits = *limits;
        (limits.fuel, limits.timeout) = (self.memory.redo_fuel.saturating_mul(2), Duration::MAX);
        for log in &self.memory.redo {
            let run = Run { seed: log.seed, ..Arc::new(NoGrants::new(None)).run(limits) };
            let dispatcher = Dispatcher::new(Phase::Run, run, self.sources.clone(), Bytes::new()).redoing(log.clone());
            match sandbox.enter(Box::new(dispatcher), admission).await {
                Entered { is_intact: true, dispatcher: Some(dispatcher), .. } if dispatcher.has_redone() => {}
                Entered { is_intact: false, result: Err(error), .. } => return Err(error),
                _ => return Err(host_fault("a turn went another way when it was done again")),
            }
        }
        Ok(sandbox)
    }

    /// Runs `turn` with the files of `run` added to those that are there. It counts only once it is committed, which
    /// one that was stopped, or that failed at a limit on files, cannot be. `args` must have passed `check_arguments`.
    pub async fn run(&self, turn: Turn, args: Bytes, run: Run) -> (RunOutcome, Option<FinishedTurn>) {
        self.try_run(turn, args, run).await.unwrap_or_else(|error| (error.into(), None))
    }

    async fn try_run(
        &self,
        Turn { cell, modules }: Turn,
        args: Bytes,
        mut run: Run,
    ) -> Result<(RunOutcome, Option<FinishedTurn>), StepError> {
        let mut carried = self.carried.clone();
        if let Some(given) = &run.folder {
            add_files(Arc::make_mut(&mut carried.folder), given)?;
        }
        if carried.folder.size() + carried.open_files.size() > run.limits.max_tmp {
            return Err(run.limits.exceeded(Limit::Files));
        }
        run.folder = Some(carried.folder.clone());
        let sources = if modules.is_empty() { self.sources.clone() } else { Arc::new(self.sources.with(modules)) };

        let pool = &self.origin.pool;
        let mut admission = pool.scheduler.admit(1, run.queueing).await?;
        let (mut sandbox, has_redone) = self.wake(&run.limits, &mut admission).await?;
        let (started, queued_before, host) = (Instant::now(), admission.queued, run.host.clone());
        let dispatcher = Dispatcher::new(Phase::Run, run, sources.clone(), args).for_turn(cell, carried);
        let mut entered = sandbox.enter(Box::new(dispatcher), &mut admission).await;
        let dispatcher = entered
            .dispatcher
            .take()
            .filter(|dispatcher| entered.is_intact && !(entered.result.is_err() && dispatcher.has_met_quota()));
        let files = dispatcher.as_ref().map(|dispatcher| dispatcher.changed_files()).unwrap_or_default();
        let mut outcome = RunOutcome { files, ..entered.outcome(&sandbox, &admission, started, queued_before) };

        let Some((carried, log)) = dispatcher.and_then(|dispatcher| dispatcher.end_turn()) else {
            match &mut outcome.result {
                Err(error) => locate(error, sandbox, host, sources, pool, &mut admission).await,
                Ok(_) => drop(sandbox),
            }
            return Ok((outcome, None));
        };
        let fuel = outcome.fuel;
        Ok((outcome, Some(FinishedTurn { sandbox, _admission: admission, sources, carried, log, fuel, has_redone })))
    }

    /// Makes `turn` count, unless `admit` refuses the size that the session would have.
    pub async fn commit(
        &mut self,
        turn: FinishedTurn,
        admit: impl FnOnce(u64) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        let FinishedTurn { _admission, sandbox, sources, carried, log, fuel, has_redone } = turn;
        let Memory { checkpoint, redo_fuel, redo_bytes, .. } = &self.memory;
        let (redo_fuel, redo_bytes) = (redo_fuel.saturating_add(fuel), redo_bytes.saturating_add(log.size));
        let is_small = redo_fuel <= REDO_FUEL.max(4 * checkpoint.size())
            && redo_bytes <= MAX_REDO_BYTES
            && sandbox.peak_memory() <= checkpoint.memory_size + REDO_GROWTH;
        let sandbox = if is_small && !has_redone {
            admit(idle_size(&self.memory, &carried, &sources) + log.size as u64)?;
            self.memory.redo.push(Arc::new(log));
            self.memory.redo_fuel = redo_fuel;
            self.memory.redo_bytes = redo_bytes;
            sandbox
        } else {
            let (sandbox, memory) = Box::pin(self.checkpoint(sandbox)).await?;
            admit(idle_size(&memory, &carried, &sources))?;
            self.memory = memory;
            sandbox
        };
        self.carried = carried;
        self.sources = sources;
        self.ticket.put(sandbox);
        Ok(())
    }

    async fn checkpoint(&self, mut sandbox: Sandbox) -> Result<(Sandbox, Memory), StepError> {
        let (origin, earlier) = (self.origin.clone(), self.memory.checkpoint.clone());
        blocking(move || {
            let checkpoint = Arc::new(earlier.next(sandbox.memory(), &origin.pristine));
            Ok((sandbox, Memory { checkpoint, ..Memory::default() }))
        })
        .await
    }

    /// Replaces the redo logs with a checkpoint.
    async fn settle(&mut self) -> Result<(), StepError> {
        if self.memory.redo.is_empty() {
            return Ok(());
        }
        let mut limits = Limits::default();
        limits.memory = u64::MAX;
        let mut admission = self.origin.pool.scheduler.admit(1, Queueing::Bounded).await?;
        let (sandbox, _) = self.wake(&limits, &mut admission).await?;
        let (sandbox, memory) = self.checkpoint(sandbox).await?;
        self.memory = memory;
        self.ticket.put(sandbox);
        Ok(())
    }

    /// Its state, which holds no native code and no grant.
    pub async fn save(&mut self) -> Result<SavedSandbox, StepError> {
        self.settle().await?;
        let origin = self.origin.clone();
        let identity = blocking(move || Ok(origin.identity())).await?;
        Ok(SavedSandbox::new(identity, self.memory.checkpoint.clone(), self.carried.clone()))
    }

    /// Takes the state `saved`, unless that is of another interpreter or image. It must not have run a turn.
    pub async fn restore(&mut self, saved: &SavedSandbox, limits: &Limits) -> Result<bool, StepError> {
        let origin = self.origin.clone();
        let Some((checkpoint, carried)) = saved.state_for(&blocking(move || Ok(origin.identity())).await?) else {
            return Ok(false);
        };
        if checkpoint.memory_size > limits.memory {
            return Err(limits.exceeded(Limit::Memory));
        }
        self.memory = Memory { checkpoint, ..Memory::default() };
        self.carried = carried;
        Ok(true)
    }
}

fn idle_size(memory: &Memory, carried: &Carried, sources: &Sources) -> u64 {
    let modules: usize = sources.added.iter().map(|modules| modules.size).sum();
    memory.checkpoint.size() + (memory.redo_bytes + modules) as u64 + carried.folder.size() + carried.open_files.size()
}

fn add_files(folder: &mut Folder, given: &Folder) -> Result<(), StepError> {
    given.files().try_for_each(|(path, content)| {
        let refused = |why| StepError::new(ErrorKind::BadArgs, format!("cannot add the file {path}: {why}"));
        folder.insert(path, Some(content.clone())).map_err(refused)
    })
}
