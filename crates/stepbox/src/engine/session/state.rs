//! What a session is between its turns, and how a turn changes that.

use std::sync::{Arc, Mutex};

use bytes::Bytes;
use stepbox_sandbox::{Content, MountLog, SessionSandbox, Turn, check_arguments};
use stepbox_source::{Cell, SourceMaps};

use super::history::{Outcome, PastTurn, TurnInput};
use crate::context::{Remembered, RunContext};
use crate::engine::Engine;
use crate::engine::loaded::modules;
use crate::engine::sandbox::record_of;
use crate::host::{CallLog, Caller, Job, StepHost};
use crate::json::from_text;
use crate::session_limits::Place;
use crate::tasks::locked;
use crate::time::now_us;
use crate::{Author, ErrorKind, Files, Fix, Language, Record, RunOptions, StepError, Warning};

const UNCALLED_MAIN: &str = "`main` is defined and has not run: in a session, only the code itself calls it";
const NOT_STORED: &str = "the turns of a session are not stored as runs; save the session instead";

pub(crate) struct SessionState {
    pub(crate) place: Place,
    pub(super) language: Language,
    /// `None` until the first turn.
    pub(super) sandbox: Option<SessionSandbox>,
    pub(super) preloads: Vec<String>,
    pub(super) history: Vec<Arc<PastTurn>>,
    pub(super) history_bytes: u64,
    pub(super) source_maps: Arc<SourceMaps>,
    pub(super) remembered: Remembered,
    /// Sets its randomness apart from that of its forks, also under a fixed seed.
    pub(super) lineage: [u8; 32],
    forks: u64,
    pub(super) is_fresh: bool,
    /// For the next record.
    pub(crate) warnings: Vec<Warning>,
}

/// Leaves the record of a turn whose future is dropped.
struct Cancellation<'a> {
    host: Arc<StepHost>,
    context: &'a RunContext,
    record: Option<&'a Mutex<Option<Record>>>,
}

impl Drop for Cancellation<'_> {
    fn drop(&mut self) {
        let Some(place) = self.record else { return };
        let mut record = Record::from(StepError::new(ErrorKind::Cancelled, "the turn was cancelled"));
        record.undone = true;
        self.host.complete(&mut record);
        self.context.conclude(&mut record);
        *locked(place) = Some(record);
    }
}

fn is_limit(error: &StepError) -> bool {
    error.kind == ErrorKind::Stack || matches!(error.fix.as_deref(), Some(Fix::RaiseLimit { .. }))
}

impl SessionState {
    pub(crate) fn new(engine: &Engine, language: Language) -> Result<Self, StepError> {
        if !language.has_snippets() {
            let message = format!("a session runs Python, JavaScript or TypeScript; run {language:?} as a step");
            return Err(StepError::new(ErrorKind::Unsupported, message));
        }
        Ok(Self {
            place: engine.sessions.admit()?,
            language,
            sandbox: None,
            preloads: Vec::new(),
            history: Vec::new(),
            history_bytes: 0,
            source_maps: Arc::default(),
            remembered: Remembered::default(),
            lineage: [0; 32],
            forks: 0,
            is_fresh: true,
            warnings: Vec::new(),
        })
    }

    pub(crate) fn language(&self) -> Language {
        self.language
    }

    pub(crate) fn is_unused(&self) -> bool {
        self.history.is_empty()
    }

    pub(crate) async fn fork(&mut self, engine: &Engine) -> Result<Self, StepError> {
        let sandbox = match &mut self.sandbox {
            Some(sandbox) => Some(sandbox.fork().await?),
            None => None,
        };
        self.measure()?;
        self.forks += 1;
        let mut fork = Self {
            sandbox,
            preloads: self.preloads.clone(),
            history: self.history.clone(),
            history_bytes: self.history_bytes,
            source_maps: self.source_maps.clone(),
            remembered: self.remembered.clone(),
            lineage: blake3::keyed_hash(&self.lineage, &self.forks.to_le_bytes()).into(),
            ..Self::new(engine, self.language)?
        };
        fork.measure().map(|()| fork)
    }

    pub(super) fn measure(&mut self) -> Result<(), StepError> {
        let sandbox = self.sandbox.as_ref().map_or(0, SessionSandbox::size);
        self.place.resize(sandbox + self.history_bytes + self.remembered.size() as u64)
    }

    /// The whole turn: through the gate, and masked. If it is cancelled, its record is left in `cancelled`.
    pub(crate) async fn run(
        &mut self,
        engine: &Arc<Engine>,
        (language, code): (Language, &str),
        args: &str,
        options: &RunOptions,
        cancelled: &Mutex<Option<Record>>,
    ) -> Record {
        let context = Arc::new(RunContext::new(options.clone(), None).for_code_by(Author::Outsider));
        context.recall(&self.remembered);
        let run = async {
            let code: Arc<str> = stepbox_source::unwrapped(language, code).map_or_else(|| code.into(), Arc::from);
            let name = format!("code.{}", language.extension());
            let changed = context.admit_run(&name, args, Some(code.as_bytes())).await?;
            let args = changed.as_ref().map_or(args, |changed| changed.get()).trim();
            check_arguments(args, &options.limits)?;
            let args = from_text(context.resolve_arguments(args)?.unwrap_or_else(|| args.to_owned()));

            let job = Job::first(options)?;
            let mut seed = blake3::Hasher::new_keyed(&job.seed);
            seed.update(&self.lineage).update(&(self.history.len() as u64).to_le_bytes());
            let seed = Content(Arc::new(seed.finalize().as_bytes().into()));
            let input = TurnInput { language, code, args, files: job.files.0.clone(), seed, is_first: self.is_fresh };
            // The limit on traffic bounds the log.
            let job = Job { is_turn: true, call_log: Some(CallLog::writing_up_to(usize::MAX)), ..job };
            let mount_log = (!options.grants.mounts.is_empty()).then(|| Arc::new(MountLog::new(None)));
            self.perform(engine, &context, input, job, mount_log, Some(cancelled)).await
        };
        let mut record = run.await.unwrap_or_else(|error| Record { undone: true, ..error.into() });
        record.warnings.splice(..0, std::mem::take(&mut self.warnings));
        record.warnings.extend(options.store.as_ref().map(|_| Warning::new(NOT_STORED)));
        context.conclude(&mut record);
        record
    }

    /// Runs `input`, and makes it a part of the history unless it is undone. The record is not masked yet.
    pub(super) async fn perform(
        &mut self,
        engine: &Arc<Engine>,
        context: &Arc<RunContext>,
        input: TurnInput,
        mut job: Job,
        mount_log: Option<Arc<MountLog>>,
        cancelled: Option<&Mutex<Option<Record>>>,
    ) -> Result<Record, StepError> {
        let (options, number) = (&context.options, self.history.len() + 1);
        let cell = engine.cell(&input, number, options).await?;
        let Cell { instructions, modules: imported, source_maps, leaves_main_uncalled } = cell;
        if !source_maps.is_empty() {
            Arc::make_mut(&mut self.source_maps).extend(source_maps);
        }
        let sandbox = match &mut self.sandbox {
            Some(sandbox) => sandbox,
            None => {
                self.preloads = Box::pin(engine.session_preloads(self.language, input.code.clone(), options)).await?;
                self.sandbox.insert(Box::pin(engine.session_sandbox(self.language, &self.preloads, options)).await?)
            }
        };

        job.seed = input.seed.0.first_chunk().copied().unwrap_or_default();
        job.files = Files(input.files.clone());
        let (call_log, started_at_us) = (job.call_log.clone(), now_us());
        let caller = Caller { author: Author::Outsider, path: None, source_maps: Some(self.source_maps.clone()) };
        let (host, mut run) = engine.surroundings(context, self.language, caller, job)?;
        run.mount_log = mount_log.clone();
        let mut cancellation = Cancellation { host, context, record: cancelled };
        let turn = Turn { cell: instructions.into(), modules: imported.into_iter().map(modules).collect() };
        let (mut outcome, finished) = sandbox.run(turn, Bytes::copy_from_slice(input.args.get().as_bytes()), run).await;

        if let Err(error) = &mut outcome.result {
            cancellation.host.restore_fix(error);
        }
        let mut is_kept = false;
        if let Some(finished) = finished.filter(|_| !outcome.result.as_ref().is_err_and(is_limit)) {
            let recording = call_log.filter(|log| !log.is_playing()).map(|log| log.recording()).unwrap_or_default();
            let mounts = mount_log.filter(|log| !log.is_playing()).map(|log| log.take()).unwrap_or_default();
            let env = cancellation.host.has_given_environment().then(|| options.grants.env.clone());
            let remembered = context.remember(&self.remembered, recording.resources_read());
            let past = PastTurn { input, started_at_us, recording, mounts, env, outcome: Outcome::of(&outcome.result) };
            let history_bytes = self.history_bytes + past.size();
            let admit = |bytes| self.place.resize(bytes + history_bytes + remembered.size() as u64);
            match sandbox.commit(finished, admit).await {
                Ok(()) => {
                    self.history.push(Arc::new(past));
                    self.history_bytes = history_bytes;
                    self.remembered = remembered;
                    self.is_fresh = false;
                    is_kept = true;
                }
                Err(error) => outcome.result = Err(error),
            }
        }
        cancellation.record = None;
        let mut record = record_of(outcome, &cancellation.host, true);
        if !is_kept {
            record.undone = true;
            record.files.clear();
        }
        record.warnings.extend((leaves_main_uncalled && is_kept).then(|| Warning::new(UNCALLED_MAIN)));
        Ok(record)
    }
}
