//! The entry to the library.

use std::sync::{Arc, Mutex};

use indexmap::IndexMap;
use serde_json::Value;
use stepbox_sandbox::{Sandboxes, Settings};

use crate::door::HttpClients;
use crate::prepared::Loaded;
use crate::session::Session;
use crate::{Config, Language, PreparedStep, Record, RunOptions, Step, StepError, locked};

/// How many steps [`Executor::run`] keeps ready. A Python step's image takes about 15 MB.
const LOADED_STEPS: usize = 64;

const MOST_SLOTS: u32 = 1 << 16;

/// Prepares and runs steps. Clones share one engine and one set of slots, so make one per process.
#[derive(Clone)]
pub struct Executor(pub(crate) Arc<Shared>);

pub(crate) struct Shared {
    pub(crate) sandboxes: Sandboxes,
    pub(crate) http: HttpClients,
    pub(crate) slots: usize,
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
        let loaded = self.load(step)?;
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
            _ => Ok(self.load(step)?.schema()),
        }
    }

    pub(crate) fn load(&self, step: &Step) -> Result<Arc<Loaded>, StepError> {
        let hash = step.hash();
        {
            let mut loaded = locked(&self.0.loaded);
            if let Some(position) = loaded.get_index_of(&hash) {
                let last = loaded.len() - 1;
                loaded.move_index(position, last);
                return Ok(loaded[last].clone());
            }
        }
        let fresh = Arc::new(Loaded::new(step)?);
        let mut loaded = locked(&self.0.loaded);
        if loaded.len() >= LOADED_STEPS {
            loaded.shift_remove_index(0);
        }
        Ok(loaded.entry(hash).or_insert(fresh).clone())
    }
}
