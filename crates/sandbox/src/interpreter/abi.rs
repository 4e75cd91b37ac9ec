//! The host's side of the host ABI: one dispatcher for everything that a script does.

use std::collections::BTreeMap;
use std::sync::Arc;

use bytes::Bytes;
use rand::rngs::ChaCha20Rng;
use rand::{Rng, SeedableRng};
use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use stepbox_guests::Op;
use stepbox_policy::{ErrorKind, StepError};

use super::argument_encoding::EncodedArguments;
use super::files::{FIRST_FILE, Files, OpenFiles, standard_stream_stat};
use super::pending::Pending;
use super::redo::{Redo, RedoLog};
use super::report::reported_error;
use super::returned::Returned;
use super::sources::Sources;
use crate::artifacts::host_fault;
use crate::clock::{Clock, Stopped};
use crate::clock_log::Reading;
use crate::fs::{Content, Errno, Folder};
use crate::meter::exit_error;
use crate::scheduler::Slice;
use crate::text::{MAX_ERROR_TEXT, checked_result};
use crate::{HostReply, Run};

const MAX_RANDOM_BYTES: usize = 1 << 20;

/// `guests/glue/abi.h` has the same numbers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Phase {
    /// Starts the interpreter.
    Boot = 0,
    /// Compiles a step.
    Prepare = 1,
    Run = 2,
    /// Imports libraries, before any step is known.
    Preload = 3,
    /// Says where a run was, in a copy of the memory in which it was stopped.
    Locate = 4,
    /// Runs the declarations at the top of a step, if preparing has asked for that.
    Declare = 5,
}

/// What the host keeps for a session from one turn to the next.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct Carried {
    pub(super) folder: Arc<Folder>,
    pub(super) open_files: Arc<OpenFiles>,
    pub(super) clock: Stopped,
    /// The guest may still hold the ids of old timers, so they are not given out again.
    last_id: u32,
}

/// What a phase has to do with a session.
enum InSession {
    Turn { cell: Bytes, carried: Carried, log: RedoLog },
    Redo(Redo),
}

/// What a phase delivered.
pub(super) enum Delivery {
    Result(Box<RawValue>),
    /// From a phase other than running.
    Bytes(Vec<u8>),
}

/// The state of one phase. Whatever most runs do not use is made on first use.
pub(super) struct Dispatcher {
    pub(super) phase: Phase,
    pub(super) run: Run,
    pub(super) sources: Arc<Sources>,
    pub(super) outcome: Option<Result<Delivery, StepError>>,
    pub(super) reply: Bytes,
    pub(super) slice: Slice,
    /// What the host's work has cost, until it is taken from the run's fuel.
    pub(super) fuel_owed: u64,
    input: Bytes,
    instructions: Bytes,
    clock: Clock,
    attachment: Bytes,
    answer: HostReply,
    /// Counts the calls whose effect an image would freeze.
    ambient_uses: i64,
    defers_modules: bool,
    random: Option<Box<ChaCha20Rng>>,
    pending: Option<Box<Pending>>,
    files: Option<Box<Files>>,
    session: Option<Box<InSession>>,
}

impl Dispatcher {
    pub(super) fn new(phase: Phase, run: Run, sources: Arc<Sources>, input: Bytes) -> Self {
        Self {
            phase,
            clock: Clock::new(run.time, run.clock_log.clone()),
            run,
            sources,
            outcome: None,
            reply: Bytes::new(),
            slice: Slice::new(),
            fuel_owed: 0,
            input,
            instructions: Bytes::new(),
            attachment: Bytes::new(),
            answer: HostReply::default(),
            ambient_uses: 0,
            defers_modules: false,
            random: None,
            pending: None,
            files: None,
            session: None,
        }
    }

    /// The same for a turn of a session. The run's folder is that of `carried`.
    pub(super) fn for_turn(self, cell: Bytes, carried: Carried) -> Self {
        let (clock, log) = (self.clock.after(carried.clock), RedoLog::new(self.run.seed));
        Self { clock, session: Some(Box::new(InSession::Turn { cell, carried, log })), ..self }
    }

    /// The same, which answers from `log` and does nothing.
    pub(super) fn redoing(self, log: Arc<RedoLog>) -> Self {
        Self { session: Some(Box::new(InSession::Redo(Redo::new(log)))), ..self }
    }

    /// Whether the memory is thrown away afterwards.
    pub(super) fn is_last_phase(&self) -> bool {
        self.phase == Phase::Run && self.session.is_none()
    }

    pub(super) fn has_redone(&self) -> bool {
        matches!(self.session.as_deref(), Some(InSession::Redo(redo)) if redo.is_done())
    }

    /// What the next turn starts from, and how this one can be done again.
    pub(super) fn end_turn(self) -> Option<(Carried, RedoLog)> {
        let InSession::Turn { mut carried, log, .. } = *self.session? else { return None };
        if let Some(files) = &self.files {
            carried.folder = Arc::new(files.system.folder());
            carried.open_files = Arc::new(files.keep());
        }
        carried.clock = self.clock.stop();
        carried.last_id = self.pending.map_or(carried.last_id, |pending| pending.last_id);
        Some((carried, log))
    }

    pub(super) fn changed_files(&self) -> Vec<(String, Content)> {
        let changes = |files: &Files| files.system.folder().changes_since(self.run.folder.as_deref());
        self.files.as_deref().map(changes).unwrap_or_default()
    }

    /// Whether a write was refused for a limit.
    pub(super) fn has_met_quota(&self) -> bool {
        self.files.as_ref().is_some_and(|files| files.system.refusal().is_some())
    }

    fn carried(&self) -> Option<&Carried> {
        match self.session.as_deref()? {
            InSession::Turn { carried, .. } => Some(carried),
            InSession::Redo(_) => None,
        }
    }

    fn pending(&mut self) -> &mut Pending {
        let last_id = self.carried().map_or(0, |carried| carried.last_id);
        self.pending.get_or_insert_with(|| Box::new(Pending::after(last_id)))
    }

    fn note(&mut self, number: i64, has_reply: bool) {
        if let Some(InSession::Turn { log, .. }) = self.session.as_deref_mut() {
            log.push(number, has_reply.then_some(&self.reply));
        }
    }

    /// An error ends the sandbox; what the guest can handle is a negative number.
    pub(super) fn call(&mut self, op: u32, a: i64, b: i64, data: &[u8]) -> Result<i64, StepError> {
        if let Some(InSession::Redo(redo)) = self.session.as_deref_mut() {
            let (number, reply) = redo.next().ok_or_else(|| host_fault("a turn made more calls than before"))?;
            self.reply = reply.unwrap_or_else(|| std::mem::take(&mut self.reply));
            return Ok(number);
        }
        let reply = match Op::from_number(op) {
            Some(op) => self.dispatch(op, a, b, data)?,
            None => refusal(Errno::NOTSUP),
        };
        let (number, has_reply) = match reply {
            Returned::Number(number) => (number, false),
            Returned::Bytes(bytes) => {
                self.reply = bytes;
                (self.reply.len() as i64, true)
            }
        };
        self.note(number, has_reply);
        Ok(number)
    }

    pub(super) async fn wait(&mut self, id: u32) -> u32 {
        self.slice.yield_if_over().await;
        if let Some(InSession::Redo(redo)) = self.session.as_deref_mut() {
            return redo.next().map_or(0, |(id, _)| id as u32);
        }
        let id = self.wait_for_pending(id).await;
        self.note(id.into(), false);
        id
    }

    async fn wait_for_pending(&mut self, id: u32) -> u32 {
        let Some(pending) = &mut self.pending else { return 0 };

        let clock_log = self.run.clock_log.as_ref().filter(|_| id == 0);
        let recorded = || clock_log?.next_reply().filter(|id| pending.has(*id));
        let wanted = Some(id).filter(|id| *id != 0).or_else(recorded);
        let (id, answer) = pending.wait(wanted, &self.clock).await.unwrap_or_default();
        clock_log.inspect(|clock_log| clock_log.replied(id));
        self.answer = answer;
        id
    }

    fn dispatch(&mut self, op: Op, a: i64, b: i64, data: &[u8]) -> Result<Returned, StepError> {
        const DONE: Returned = Returned::Number(0);
        let name = || str::from_utf8(data).unwrap_or_default();
        if matches!(op, Op::Clock | Op::Random | Op::Environment | Op::Timer | Op::Start | Op::Warn) {
            self.ambient_uses += 1;
        }
        Ok(match op {
            Op::Lookup => Op::from_name(name()).map_or(refusal(Errno::NOENT), |op| Returned::Number(op as i64)),
            Op::Input => Returned::Bytes(self.input.clone()),
            Op::Cell => match self.session.as_deref() {
                Some(InSession::Turn { cell, .. }) => Returned::Bytes(cell.clone()),
                _ => refusal(Errno::NOENT),
            },
            Op::OpenForWriting => Returned::Number(match (&self.files, self.carried()) {
                (Some(files), _) => files.open_for_writing(),
                (None, carried) => carried.map_or(0, |carried| carried.open_files.open_for_writing()),
            }),
            Op::Arguments => match EncodedArguments::of(&self.input) {
                Some(EncodedArguments { constants, instructions }) => {
                    self.instructions = instructions.into();
                    Returned::Bytes(constants.into())
                }
                None => Returned::Bytes(self.input.clone()),
            },
            Op::Instructions => Returned::Bytes(std::mem::take(&mut self.instructions)),
            Op::Succeed => {
                self.outcome = Some(match self.phase {
                    Phase::Run => checked_result(data, &self.run.limits).map(Delivery::Result),
                    _ => Ok(Delivery::Bytes(data.to_vec())),
                });
                DONE
            }
            Op::Fail => {
                self.outcome = Some(Err(reported_error(data, &self.run.limits)));
                DONE
            }
            Op::Warn => {
                self.run.host.warn(&String::from_utf8_lossy(&data[..data.len().min(MAX_ERROR_TEXT)]));
                DONE
            }
            Op::Exit => return Err(exit_error(a)),
            Op::Abort => {
                let message = String::from_utf8_lossy(&data[..data.len().min(MAX_ERROR_TEXT)]);
                return Err(StepError::new(ErrorKind::Exception, message).named("Abort"));
            }
            Op::Clock => {
                let reading = self.clock.read(if a == 0 { Reading::Wall } else { Reading::Monotonic });
                Returned::Number(i64::try_from(reading).unwrap_or(i64::MAX))
            }
            Op::Random => self.random_bytes(a),
            Op::Environment => {
                let variables: BTreeMap<_, _> = self.run.host.environment().into_iter().collect();
                Returned::Bytes(serde_json::to_vec(&variables).unwrap_or_default().into())
            }
            Op::AmbientUses => Returned::Number(self.ambient_uses),
            Op::Resolve => Returned::Bytes(self.sources.resolve(name()).into()),
            Op::Module => {
                self.sources.module(name(), self.defers_modules).map_or(refusal(Errno::NOENT), Returned::Bytes)
            }
            Op::DeferModules => {
                self.defers_modules = true;
                DONE
            }
            Op::Attach => {
                self.attachment = Bytes::copy_from_slice(data);
                DONE
            }
            Op::Query => match self.run.host.query(data, &std::mem::take(&mut self.attachment), &mut self.fuel_owed) {
                Ok(reply) => Returned::Bytes(reply.into()),
                Err(message) => {
                    self.answer.json = message;
                    refusal(Errno::INVAL)
                }
            },
            Op::Timer => {
                let alarm = self.clock.alarm_after(a.max(0) as u64);
                Returned::Number(self.pending().add_timer(alarm)?.into())
            }
            Op::Start if self.phase != Phase::Run => {
                return Err(StepError::new(ErrorKind::Denied, "a call was made while the step was being prepared"));
            }
            Op::Start => {
                let request = self.run.host.clone().start(data, std::mem::take(&mut self.attachment));
                Returned::Number(self.pending().add_request(request)?.into())
            }
            Op::Cancel => {
                self.pending().cancel(a as u32);
                DONE
            }
            Op::Answer => Returned::Bytes(std::mem::take(&mut self.answer.json).into()),
            Op::AnswerBody => Returned::Bytes(std::mem::take(&mut self.answer.body)),
            Op::Write | Op::Read | Op::Seek | Op::FileStat | Op::Close
                if (0..FIRST_FILE).contains(&(a & 0xffff_ffff)) =>
            {
                self.use_standard_stream(op, data)
            }
            _ => self.use_files(op, a, b, data),
        })
    }

    fn random_bytes(&mut self, count: i64) -> Returned {
        let Some(count) = usize::try_from(count).ok().filter(|count| *count <= MAX_RANDOM_BYTES) else {
            return refusal(Errno::INVAL);
        };
        let mut bytes = vec![0; count];
        self.random.get_or_insert_with(|| Box::new(ChaCha20Rng::from_seed(self.run.seed))).fill_bytes(&mut bytes);
        Returned::Bytes(bytes.into())
    }

    fn use_standard_stream(&mut self, op: Op, data: &[u8]) -> Returned {
        match op {
            Op::Write => {
                self.ambient_uses += 1;
                self.run.host.log(data);
                Returned::Number(data.len() as i64)
            }
            Op::FileStat => standard_stream_stat(),
            Op::Seek => refusal(Errno::SPIPE),
            _ => Returned::Bytes(Bytes::new()),
        }
    }

    fn use_files(&mut self, op: Op, a: i64, b: i64, data: &[u8]) -> Returned {
        let names_a_path = !data.is_empty() && op != Op::Write;
        if names_a_path && !Sources::holds(data) {
            self.ambient_uses += 1;
        }
        let kept = self.carried().map(|carried| carried.open_files.clone());
        let files = self
            .files
            .get_or_insert_with(|| Box::new(Files::new(self.run.file_system(self.sources.volumes()), kept.as_deref())));
        files.perform(op, a, b, data, &std::mem::take(&mut self.attachment)).unwrap_or_else(refusal)
    }
}

fn refusal(errno: Errno) -> Returned {
    Returned::Number(-i64::from(errno.0))
}
