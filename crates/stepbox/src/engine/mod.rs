//! Runs scripts and flows: it loads steps, gives each sandbox its host, and keeps the journal of a stored run.

mod driver;
mod flow_runs;
mod from_failed;
mod journal;
mod loaded;
mod preflight;
mod report;
mod sandbox;
mod script_runs;
mod session;
mod started_flows;
mod stored_runs;

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use futures::FutureExt;
use indexmap::IndexMap;
use serde_json::{Value, json};
use stepbox_flow::{Definition, Module};
use stepbox_sandbox::{FailedImport, Preparing, Queueing, Sandboxes, Settings};
use tokio::sync::Semaphore;
use tracing::Instrument;

pub(crate) use self::driver::Driver;
pub(crate) use self::flow_runs::{resume, run_flow};
pub use self::from_failed::ResumeRequest;
pub(crate) use self::from_failed::resume_failed;
pub(crate) use self::journal::{
    Attempt, Audience, Begun, Entry, Gap, Holds, IMPORTED_KEY, Imported, ImportedBody, ImportedStep, Journal, Reader,
    Recalled, SCRIPT_KEY, Settled, Sleep, Unstored, create_run, setup_of,
};
pub(crate) use self::loaded::Loaded;
pub(crate) use self::preflight::check_options;
pub(crate) use self::report::Report;
pub(crate) use self::script_runs::{run_script, run_with_args};
pub(crate) use self::session::SessionState;
use crate::host::HttpClients;
use crate::schema::Form;
use crate::session_limits::SessionLimits;
use crate::tasks::{blocking, locked};
use crate::{Config, Flow, Language, Limits, Record, RunOptions, Step, StepError, Target};

/// How many steps are kept ready. A Python step's image takes about 15 MB.
const LOADED_STEPS: usize = 64;

/// How many steps may be parsed at once. A hostile one takes up to 1 GiB, in a helper process.
const PARSERS: usize = 4;

const MOST_SLOTS: u32 = 1 << 16;

pub(crate) struct Engine {
    sandboxes: Sandboxes,
    http_clients: HttpClients,
    pub(crate) slots: usize,
    pub(crate) sessions: Arc<SessionLimits>,
    parsers: Arc<Semaphore>,
    /// With the most recently used last.
    loaded: Mutex<IndexMap<blake3::Hash, Arc<Loaded>>>,
}

impl Engine {
    pub(crate) fn new(config: Config) -> Result<Self, StepError> {
        let (cache_size, sessions) = (config.cache_bytes()?, SessionLimits::new(&config));
        let Config { slots, queue_timeout, total_memory, cache_dir, state_dir, notices, .. } = config;
        let (slots, protected_dirs) =
            (slots.clamp(1, MOST_SLOTS), cache_dir.iter().chain(&state_dir).cloned().collect());
        Ok(Self {
            sandboxes: Sandboxes::new(Settings {
                slots,
                queue_timeout,
                total_memory,
                cache_dir,
                cache_size,
                protected_dirs,
                notices,
            })?,
            http_clients: HttpClients::default(),
            slots: slots as usize,
            sessions,
            parsers: Arc::new(Semaphore::new(PARSERS)),
            loaded: Mutex::default(),
        })
    }

    /// `step`, parsed.
    pub(crate) async fn load(self: &Arc<Self>, step: &Step) -> Result<Arc<Loaded>, StepError> {
        match self.recall(step) {
            Some(loaded) => Ok(loaded),
            None => Box::pin(self.clone().parse(step.clone())).await,
        }
    }

    async fn parse(self: Arc<Self>, step: Step) -> Result<Arc<Loaded>, StepError> {
        let turn = self.parsers.clone().acquire_owned().await;
        blocking(move || {
            let _turn = turn;
            self.recall(&step).map_or_else(|| Ok(self.keep(&step, Loaded::new(&step)?)), Ok)
        })
        .await
    }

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

    /// `step`, parsed and with its image made.
    pub(crate) async fn prepare(self: &Arc<Self>, step: &Step, limits: &Limits) -> Result<Arc<Loaded>, StepError> {
        let loaded = self.load(step).await?;
        let span = tracing::info_span!("prepare", name = step.name());
        loaded.prepare(&self.sandboxes, limits, Queueing::Bounded).instrument(span).await?;
        Ok(loaded)
    }

    /// Makes the interpreter of `step` and the image of its libraries, and says which of its imports fail.
    pub(crate) async fn preload(self: &Arc<Self>, step: &Step) -> Result<Vec<FailedImport>, StepError> {
        let preparing = Preparing { limits: Limits::default(), queueing: Queueing::Bounded };
        match self.load(step).await?.program() {
            Some(program) => self.sandboxes.interpreters.preload(program, &preparing).boxed().await,
            None => Ok(Vec::new()),
        }
    }

    /// The path of each native module of `step` that cannot be linked, and why.
    pub(crate) async fn refused_modules(self: &Arc<Self>, step: &Step) -> Result<BTreeMap<String, String>, StepError> {
        match self.load(step).await?.program() {
            Some(program) => self.sandboxes.interpreters.refused_modules(program).await,
            None => Ok(BTreeMap::new()),
        }
    }

    /// Runs `target` once, with `args` as a JSON object.
    pub(crate) async fn run(self: &Arc<Self>, target: &Target, args: &str, options: &RunOptions) -> Record {
        match target {
            Target::Step(step) => run_script(self, step, None, args, options).await,
            Target::Flow(flow) => Box::pin(run_flow(self, flow, args, options)).await,
        }
    }

    /// `step`, far enough along to know its schema. None of its code runs.
    pub(crate) async fn load_with_schema(self: &Arc<Self>, step: &Step) -> Result<Arc<Loaded>, StepError> {
        match step.language() {
            Language::Component => self.prepare(step, &Limits::default()).await,
            _ => self.load(step).await,
        }
    }

    pub(crate) async fn schema(self: &Arc<Self>, step: &Step) -> Result<Value, StepError> {
        Ok(self.load_with_schema(step).await?.schema().clone())
    }

    pub(crate) async fn target_schema(self: &Arc<Self>, target: &Target) -> Result<Value, StepError> {
        match target {
            Target::Step(step) => self.schema(step).await,
            Target::Flow(flow) => Ok(flow.schema()),
        }
    }

    /// The same for a module of `flow`. A loop or branch takes no arguments, and what cannot be read takes any.
    pub(crate) async fn module_schema(
        self: &Arc<Self>,
        flow: &Flow,
        definition: &Definition,
        module: &Module,
    ) -> Value {
        let known = match (module.step().map(|step| &step.target), flow.script(definition, module)) {
            (None, _) => Some(json!({"type": "object", "properties": {}})),
            (Some(stepbox_flow::Target::Flow { path }), _) => {
                flow.definition(path).ok().map(|flow| flow.schema.clone()).filter(|schema| !Form::new(schema).is_open())
            }
            (_, Ok((step, _))) => self.schema(step).await.ok(),
            (_, Err(_)) => None,
        };
        known.unwrap_or_else(|| json!({"type": "object", "properties": {}, "additionalProperties": true}))
    }

    pub(crate) async fn step_schema(self: &Arc<Self>, flow: &Flow, id: &str) -> Result<Value, StepError> {
        let route = flow.route(id, &[])?;
        Ok(self.module_schema(flow, route.definition, route.step).await)
    }
}
