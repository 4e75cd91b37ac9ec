//! The entry to the library.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use serde_json::Value;
use stepbox_sandbox::{Sandboxes, Settings};
use tokio::sync::Semaphore;

use crate::door::HttpClients;
use crate::prepared::Loaded;
use crate::session::Session;
use crate::{Config, ErrorKind, Language, PreparedStep, Record, RunOptions, Step, StepError, locked};

/// How many steps [`Executor::run`] keeps ready. A Python step's image takes about 15 MB.
const LOADED_STEPS: usize = 64;

/// How many steps may be parsed at once. A hostile one takes up to 1 GiB, in a child process.
const PARSERS: usize = 4;

const MOST_SLOTS: u32 = 1 << 16;

/// Prepares and runs steps. Clones share one engine and one set of slots, so make one per process.
#[derive(Clone)]
pub struct Executor(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) sandboxes: Sandboxes,
    pub(crate) http: HttpClients,
    pub(crate) slots: usize,
    parsers: Arc<Semaphore>,
    /// With the most recently used last.
    loaded: Mutex<IndexMap<blake3::Hash, Arc<Loaded>>>,
}

impl Executor {
    /// Starts the engine. Interpreters are loaded when a step first needs them.
    ///
    /// If the machine refuses the address space for the slots, sandboxes are made one by one
    /// instead, which is slower, and [`Config::notices`] is told.
    pub fn new(config: Config) -> Result<Self, StepError> {
        let Config { slots, queue_timeout, total_memory, cache_dir, state_dir, notices } = config;
        let protected_dirs = cache_dir.iter().chain(&state_dir).cloned().collect();
        let settings = Settings {
            slots: slots.clamp(1, MOST_SLOTS),
            queue_timeout,
            total_memory,
            cache_dir,
            protected_dirs,
            notices,
        };
        Ok(Self(Arc::new(Shared {
            sandboxes: Sandboxes::new(settings)?,
            http: HttpClients::default(),
            slots: slots.clamp(1, MOST_SLOTS) as usize,
            parsers: Arc::new(Semaphore::new(PARSERS)),
            loaded: Mutex::default(),
        })))
    }

    /// Runs `step` once, with `args` as a JSON object, in a fresh sandbox.
    ///
    /// This does not wait for an image that it would use once. A step that is run often gets one
    /// in time; [`Executor::prepare`] makes it at once.
    pub async fn run(&self, step: &Step, args: &str, options: &RunOptions) -> Record {
        Session::new(self.clone(), options).run_alone(step, None, args).await
    }

    /// Does everything that can be done ahead of a run: parses and compiles `step`, imports its
    /// libraries, and saves the result as an image. Of `options`, only the limits are used.
    pub async fn prepare(&self, step: &Step, options: &RunOptions) -> Result<PreparedStep, StepError> {
        let loaded = self.load(step).await?;
        tracing::Instrument::instrument(
            loaded.prepare(self, &options.limits, false),
            tracing::info_span!("prepare", name = step.name()),
        )
        .await?;
        Ok(PreparedStep { executor: self.clone(), step: step.clone(), loaded })
    }

    /// The JSON Schema of the step's arguments. None of its code runs.
    pub async fn schema(&self, step: &Step) -> Result<Value, StepError> {
        match step.language() {
            Language::Component => Ok(self.prepare(step, &RunOptions::default()).await?.schema()),
            _ => Ok(self.load(step).await?.schema()),
        }
    }

    pub(crate) async fn load(&self, step: &Step) -> Result<Arc<Loaded>, StepError> {
        match self.0.recall(step) {
            Some(loaded) => Ok(loaded),
            None => Box::pin(self.parse(step.clone())).await,
        }
    }

    /// Off the async threads, where a source that is slow to parse would hold up other runs and their timeouts.
    async fn parse(&self, step: Step) -> Result<Arc<Loaded>, StepError> {
        let (shared, turn) = (self.0.clone(), self.0.parsers.clone().acquire_owned().await);
        let parsing = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            shared.recall(&step).map_or_else(|| Ok(shared.keep(&step, Loaded::new(&step)?)), Ok)
        });
        parsing.await.map_err(|fault| StepError::new(ErrorKind::Host, format!("cannot parse the step: {fault}")))?
    }
}

impl Shared {
    fn recall(&self, step: &Step) -> Option<Arc<Loaded>> {
        let hash = step.hash();
        let mut loaded = locked(&self.loaded);
        let (position, last) = (loaded.get_index_of(&hash)?, loaded.len() - 1);
        loaded.move_index(position, last);
        Some(loaded[last].clone())
    }

    fn keep(&self, step: &Step, fresh: Loaded) -> Arc<Loaded> {
        let mut loaded = locked(&self.loaded);
        if loaded.len() >= LOADED_STEPS {
            loaded.shift_remove_index(0);
        }
        loaded.entry(step.hash()).or_insert(Arc::new(fresh)).clone()
    }
}
