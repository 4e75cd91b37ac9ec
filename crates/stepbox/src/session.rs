//! A sandbox that lasts from turn to turn.

use std::sync::{Arc, Mutex, OnceLock, Weak};
use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;

use crate::arrivals::{Arrival, Arrivals};
use crate::engine::{Engine, SessionState};
use crate::model_text::calls_made;
use crate::session_limits::Expiring;
use crate::tasks::locked;
use crate::{ErrorKind, Language, Record, RunOptions, StepError, Warning};

/// An interpreter whose variables, imports and files last from turn to turn, as in a notebook.
///
/// A turn that throws keeps its changes. One that meets a limit, or whose future is dropped, is undone. A session has no
/// limits or grants of its own: each turn brings those. Clones are the same session, whose turns take place one after
/// another, and dropping the last closes it.
///
/// ```
/// use stepbox::{Config, Executor, Language, RunOptions};
///
/// # #[tokio::main] async fn main() -> Result<(), stepbox::StepError> {
/// let (executor, options) = (Executor::new(Config::default())?, RunOptions::default());
/// let session = executor.session(Language::JavaScript)?;
/// session.run("let total = price * 2", r#"{"price": 20}"#, &options).await.into_result()?;
///
/// let restored = executor.restore(&session.save().await?, &options).await?;
/// assert_eq!(restored.run("total + 2", "{}", &options).await.result.get(), "42");
/// # Ok(()) }
/// ```
#[derive(Clone)]
pub struct Session(Arc<Shared>);

struct Shared {
    engine: Arc<Engine>,
    language: Language,
    /// `None` once it has ended.
    state: tokio::sync::Mutex<Option<SessionState>>,
    /// Why it has.
    end: OnceLock<String>,
    last_used: Mutex<Instant>,
    cancelled: Mutex<Option<Record>>,
    arrivals: Arrivals,
}

impl Expiring for Shared {
    fn expire_if_idle(&self) {
        if let Ok(mut state) = self.state.try_lock() {
            self.settle(&mut state);
        }
    }
}

impl Shared {
    /// Frees the state if the session is closed or too old.
    fn settle(&self, state: &mut Option<SessionState>) {
        if locked(&self.last_used).elapsed() > self.engine.sessions.idle_timeout {
            self.end.get_or_init(|| self.engine.sessions.expiry());
        }
        if self.end.get().is_some() {
            *state = None;
        }
    }
}

/// The right to use a session.
struct InUse<'a> {
    shared: &'a Shared,
    state: tokio::sync::MutexGuard<'a, Option<SessionState>>,
}

impl InUse<'_> {
    fn state(&mut self) -> Result<&mut SessionState, StepError> {
        self.state.as_mut().ok_or_else(|| {
            let why = self.shared.end.get().map_or("", String::as_str);
            let message = format!("the session has ended, since {why}; start a new one, and set up again what it held");
            StepError::new(ErrorKind::BadArgs, message).named("SessionEnded")
        })
    }
}

impl Drop for InUse<'_> {
    fn drop(&mut self) {
        *locked(&self.shared.last_used) = Instant::now();
        self.shared.settle(&mut self.state);
    }
}

impl Session {
    pub(crate) fn new(engine: &Arc<Engine>, state: SessionState) -> Self {
        Self(Arc::new_cyclic(|shared: &Weak<Shared>| {
            state.place.watch(shared.clone());
            Shared {
                engine: engine.clone(),
                language: state.language(),
                state: Some(state).into(),
                end: OnceLock::new(),
                last_used: Mutex::new(Instant::now()),
                cancelled: Mutex::default(),
                arrivals: Arrivals::default(),
            }
        }))
    }

    pub(crate) fn restore<'a>(
        engine: &'a Arc<Engine>,
        saved: &'a [u8],
        options: &'a RunOptions,
    ) -> BoxFuture<'a, Result<Self, StepError>> {
        engine.sessions.keep_sweeping();
        async move { Ok(Self::new(engine, SessionState::restore(engine, saved, options).await?)) }.boxed()
    }

    async fn enter(&self) -> InUse<'_> {
        let mut state = self.0.state.lock().await;
        self.0.settle(&mut state);
        self.0.engine.sessions.keep_sweeping();
        InUse { shared: &self.0, state }
    }

    /// Runs `code` as the next turn. Its result is its last expression. The fields of `args`, a JSON object, become
    /// global variables, and are also in `args`.
    pub async fn run(&self, code: &str, args: &str, options: &RunOptions) -> Record {
        self.run_as(self.0.language, code, args, options).await
    }

    /// JavaScript and TypeScript can share a session. Boxed, for the reason that `Loaded::run` gives.
    pub(crate) fn run_as<'a>(
        &'a self,
        language: Language,
        code: &'a str,
        args: &'a str,
        options: &'a RunOptions,
    ) -> BoxFuture<'a, Record> {
        Box::pin(async move {
            let mut in_use = self.enter().await;
            let state = match in_use.state() {
                Ok(state) => state,
                Err(error) => return error.into(),
            };
            if let Some(Record { calls, .. }) = locked(&self.0.cancelled).take() {
                let made = if calls.is_empty() { "" } else { ", but it had made these calls:\n" };
                let message = format!("the turn before was cancelled and undone{made}{}", calls_made(&calls));
                state.warnings.push(Warning::new(message));
            }
            state.run(&self.0.engine, (language, code), args, options, &self.0.cancelled).await
        })
    }

    /// An independent copy, with randomness of its own.
    pub async fn fork(&self) -> Result<Self, StepError> {
        Ok(Self::new(&self.0.engine, self.enter().await.state()?.fork(&self.0.engine).boxed().await?))
    }

    /// The session as bytes, which [`Executor::restore`](crate::Executor::restore) opens in any process and any later
    /// release. They are not encrypted, and reveal all that the session was ever given or fetched, secrets too.
    pub async fn save(&self) -> Result<Vec<u8>, StepError> {
        self.enter().await.state()?.save().boxed().await
    }

    /// The record of the latest turn, if that was cancelled. It lists the calls that had been made.
    pub fn cancelled_turn(&self) -> Option<Record> {
        locked(&self.0.cancelled).clone()
    }

    /// Frees the session, after the turn that is under way. Later turns fail.
    pub fn close(&self) {
        self.0.end.get_or_init(|| "it was closed".to_owned());
        self.0.expire_if_idle();
    }

    /// For a front end that spawns a task for each call.
    #[doc(hidden)]
    pub fn arrive(&self) -> Arrival {
        self.0.arrivals.arrive("")
    }

    /// What its turns are written in.
    pub fn language(&self) -> Language {
        self.0.language
    }

    /// No turn has counted, and none is under way.
    pub(crate) fn is_unused(&self) -> bool {
        self.0.state.try_lock().is_ok_and(|state| state.as_ref().is_some_and(SessionState::is_unused))
    }

    pub(crate) fn has_ended(&self) -> bool {
        self.0.end.get().is_some()
    }
}
