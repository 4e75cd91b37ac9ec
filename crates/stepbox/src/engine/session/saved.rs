//! A session as bytes, which are stored data and untrusted input at once.
//!
//! They are four parts: a line that names the format, a line of JSON with the history, the state of the sandbox, and a
//! BLAKE3 hash of all that. Every later release must read the history. The state is of use only to the same
//! interpreter, and any other replays the history instead.

use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};
use stepbox_sandbox::{MountLog, SavedSandbox, Stopped, Time, check_arguments};
use stepbox_source::Cell;

use super::history::{Outcome, PastTurn};
use super::state::SessionState;
use crate::context::{Remembered, RunContext};
use crate::engine::Engine;
use crate::engine::loaded::modules;
use crate::host::{CallLog, Job};
use crate::secrets::Mask;
use crate::tasks::blocking;
use crate::{Author, ErrorKind, Files, Language, Record, RunOptions, StepError, Warning};

const NAME: &str = "stepbox session ";
const FORMAT: &str = "1";
const MAX_SECRET_BYTES: usize = 1 << 20;
const MAX_PRELOADS: usize = 1000;

#[derive(Serialize, Deserialize)]
struct Header {
    language: Language,
    preloads: Vec<String>,
    lineage: [u8; 32],
    clock: Stopped,
    remembered: Remembered,
    turns: Vec<Arc<PastTurn>>,
}

fn unreadable(why: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::BadArgs, format!("cannot restore the session: {why}")).named("BadSession")
}

fn write(header: &Header, sandbox: Option<&SavedSandbox>) -> serde_json::Result<Vec<u8>> {
    let mut bytes = format!("{NAME}{FORMAT}\n").into_bytes();
    serde_json::to_writer(&mut bytes, header)?;
    // A caller's arguments may have had line breaks between their values.
    bytes[NAME.len() + FORMAT.len() + 1..].iter_mut().filter(|byte| **byte == b'\n').for_each(|byte| *byte = b' ');
    bytes.push(b'\n');
    sandbox.map_or(Ok(()), |sandbox| sandbox.write(&mut bytes))?;
    bytes.extend(*blake3::hash(&bytes).as_bytes());
    Ok(bytes)
}

fn read(bytes: &[u8]) -> Result<(Header, Option<SavedSandbox>), StepError> {
    let mut lines = bytes.strip_prefix(NAME.as_bytes()).unwrap_or_default().splitn(2, |byte| *byte == b'\n');
    match lines.next() {
        Some(format) if format == FORMAT.as_bytes() => {}
        Some(format) if !format.is_empty() && format.iter().all(u8::is_ascii_digit) => {
            return Err(unreadable("a later release of stepbox has saved it"));
        }
        _ => return Err(unreadable("these bytes are not a saved session")),
    }
    let content = bytes.split_last_chunk().filter(|(content, hash)| blake3::hash(content) == **hash);
    let (content, _) = content.ok_or_else(|| unreadable("its bytes are damaged or cut short"))?;
    let mut parts = content.splitn(3, |byte| *byte == b'\n').skip(1);
    let header: Header = serde_json::from_slice(parts.next().unwrap_or_default()).map_err(|error| {
        // The parser's message may quote the input at any length.
        unreadable(format!("its history is malformed at byte {}", error.column()))
    })?;
    if header.remembered.secret_bytes() > MAX_SECRET_BYTES || header.preloads.len() > MAX_PRELOADS {
        return Err(unreadable("it lists too many secrets or packages"));
    }
    Ok((header, parts.next().and_then(SavedSandbox::read)))
}

impl SessionState {
    pub(crate) async fn save(&mut self) -> Result<Vec<u8>, StepError> {
        let sandbox = match &mut self.sandbox {
            Some(sandbox) => Some(sandbox.save().await?),
            None => None,
        };
        let (turns, remembered) = (self.history.clone(), self.remembered.for_saving());
        if remembered.secret_bytes() > MAX_SECRET_BYTES {
            return Err(StepError::new(
                ErrorKind::BadArgs,
                "cannot save the session: it holds more than 1 MiB of secrets",
            ));
        }
        let (language, preloads, lineage) = (self.language, self.preloads.clone(), self.lineage);
        blocking(move || {
            let clock = sandbox.as_ref().map(SavedSandbox::clock).unwrap_or_default();
            write(&Header { language, preloads, lineage, clock, remembered, turns }, sandbox.as_ref())
                .map_err(|error| StepError::new(ErrorKind::Host, format!("cannot save the session: {error}")))
        })
        .await
    }

    pub(crate) async fn restore(engine: &Arc<Engine>, saved: &[u8], options: &RunOptions) -> Result<Self, StepError> {
        engine.sessions.check_saved(saved.len())?;
        let saved = saved.to_vec();
        let (header, saved_sandbox) = blocking(move || read(&saved)).await?;
        let Header { language, preloads, lineage, clock, remembered, turns } = header;
        let is_foreign =
            |other: Language| !other.has_snippets() || (other == Language::Python) != (language == Language::Python);
        if turns.iter().any(|turn| is_foreign(turn.input.language)) {
            return Err(unreadable("a turn is in another language than the session"));
        }
        let mut state = Self::new(engine, language)?;
        state.lineage = blake3::keyed_hash(&lineage, b"restored").into();
        if turns.is_empty() {
            return Ok(state);
        }

        let sandbox = state.sandbox.insert(engine.session_sandbox(language, &preloads, options).await?);
        let fits = match &saved_sandbox {
            Some(saved) => sandbox.restore(saved, &options.limits).await?,
            None => false,
        };
        if fits {
            state.gather_imports(engine, &turns, options).await;
        } else {
            state.replay(engine, &turns, &remembered, options).await?;
        }
        if let Some(sandbox) = &mut state.sandbox {
            sandbox.set_clock(clock);
        }
        state.preloads = preloads;
        state.history_bytes = turns.iter().map(|turn| turn.size()).sum();
        state.history = turns;
        state.remembered = remembered;
        state.is_fresh = true;
        state.measure().map(|()| state)
    }

    /// Functions in the saved memory may still import what their turns named, and errors point at those turns.
    async fn gather_imports(&mut self, engine: &Engine, turns: &[Arc<PastTurn>], options: &RunOptions) {
        for (PastTurn { input, .. }, number) in turns.iter().map(|turn| &**turn).zip(1..) {
            if input.language == Language::Python && !Cell::may_import(&input.code) {
                continue;
            }
            // What this workspace lacks fails if it is ever imported.
            if let (Ok(cell), Some(sandbox)) = (engine.cell(input, number, options).await, &mut self.sandbox) {
                sandbox.add_modules(cell.modules.into_iter().map(modules).collect());
                Arc::make_mut(&mut self.source_maps).extend(cell.source_maps);
            }
            tokio::task::consume_budget().await;
        }
    }

    /// Runs `turns` again on their recordings, which reaches nothing outside.
    async fn replay(
        &mut self,
        engine: &Arc<Engine>,
        turns: &[Arc<PastTurn>],
        remembered: &Remembered,
        options: &RunOptions,
    ) -> Result<(), StepError> {
        let mut options = RunOptions {
            files: Files::default(),
            store: None,
            test: None,
            gate: None,
            events: None,
            ..options.clone()
        };
        let mut strayed = Vec::new();
        for (turn, number) in turns.iter().zip(1..) {
            options.grants.env = turn.env.clone().unwrap_or(options.grants.env);
            let context = Arc::new(RunContext::new(options.clone(), None).for_code_by(Author::Outsider));
            context.recall(remembered);
            let call_log = CallLog::playing(turn.recording.clone(), false);
            let time = Time::Simulated(UNIX_EPOCH + Duration::from_micros(turn.started_at_us));
            let job = Job { time, call_log: Some(call_log.clone()), ..Job::first(&options)? };
            let mount_log = Arc::new(MountLog::new(Some(turn.mounts.clone())));
            let perform = async {
                check_arguments(turn.input.args.get(), &options.limits)?;
                self.perform(engine, &context, turn.input.clone(), job, Some(mount_log.clone()), None).await
            };
            let Record { mut error, calls, .. } = Box::pin(perform).await.unwrap_or_else(Record::from);
            let denials = calls.iter().filter_map(|call| call.error.as_ref()).filter(|it| it.kind == ErrorKind::Denied);
            error.mask(&context.secrets());

            let replayed = self.history.get(number - 1).map(|replayed| &replayed.outcome);
            if let Some(error) = error.filter(|_| replayed.is_none() || matches!(turn.outcome, Outcome::Ok(_))) {
                let why = format!("its interpreter or packages differ from these, and replaying turn {number} failed");
                let mut refusal = unreadable(format!("{why}: {error}"));
                refusal.fix = error.fix;
                return Err(refusal);
            }
            let is_as_recorded = replayed == Some(&turn.outcome)
                && turn.recording.is_whole()
                && call_log.divergence().is_none()
                && denials.count() <= turn.recording.denials()
                && !mount_log.has_lacked_an_answer();
            if !is_as_recorded {
                strayed.push(number.to_string());
            }
            tokio::task::consume_budget().await;
        }
        let mut message = "the session was saved with another interpreter or other packages, so it was rebuilt by \
            replaying its turns; no call was made again"
            .to_owned();
        if !strayed.is_empty() {
            let turns = stepbox_policy::listed(strayed.iter().map(String::as_str));
            message += &format!(". These turns went another way, so check what they set: {turns}");
        }
        self.warnings.push(Warning::new(message));
        Ok(())
    }
}
