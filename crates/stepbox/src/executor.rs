//! The entry to the library. Each method only hands over to the module that does the work.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::Value;

use crate::engine::{self, Engine, Loaded, SessionState};
use crate::workspace::description;
use crate::{
    Batch, Config, Diagnostic, Flow, Language, LoadError, Record, Replay, RunOptions, SavedCase, Session, Step,
    StepError, StepInputs, StoreError, StoredRun, Target, TestReport, ToolSpec, Workspace, imports, testkit, validate,
};

/// Prepares and runs steps. Clones share one engine and one set of slots, so make one per process.
#[derive(Clone)]
pub struct Executor(pub(crate) Arc<Engine>);

/// A step that is ready to run, as often as you like and from any number of tasks.
#[derive(Clone)]
pub struct PreparedStep {
    engine: Arc<Engine>,
    step: Step,
    pub(crate) loaded: Arc<Loaded>,
}

impl PreparedStep {
    /// Runs the step in a fresh sandbox, with `args` as a JSON object.
    pub async fn run(&self, args: &str, options: &RunOptions) -> Record {
        engine::run_script(&self.engine, &self.step, Some(&self.loaded), args, options).await
    }

    /// The JSON Schema of the step's arguments.
    pub fn schema(&self) -> Value {
        self.loaded.schema().clone()
    }
}

impl Executor {
    /// Starts the engine. Interpreters are loaded when a step first needs them.
    ///
    /// If the machine refuses the address space for the slots, sandboxes are made one by one
    /// instead, which is slower, and [`Config::notices`] is told.
    pub fn new(config: Config) -> Result<Self, StepError> {
        Ok(Self(Arc::new(Engine::new(config)?)))
    }

    /// Runs `step` once, with `args` as a JSON object, in a fresh sandbox.
    ///
    /// This does not wait for an image that it would use once. A step that is run often gets one
    /// in time; [`Executor::prepare`] makes it at once.
    pub async fn run(&self, step: &Step, args: &str, options: &RunOptions) -> Record {
        engine::run_script(&self.0, step, None, args, options).await
    }

    /// Does everything that can be done ahead of a run: parses and compiles `step`, imports its
    /// libraries, and saves the result as an image. Of `options`, only the limits are used.
    pub async fn prepare(&self, step: &Step, options: &RunOptions) -> Result<PreparedStep, StepError> {
        let loaded = self.0.prepare(step, &options.limits).await?;
        Ok(PreparedStep { engine: self.0.clone(), step: step.clone(), loaded })
    }

    /// A new session, which takes up nothing until its first turn.
    pub fn session(&self, language: Language) -> Result<Session, StepError> {
        Ok(Session::new(&self.0, SessionState::new(&self.0, language)?))
    }

    /// The session that [`Session::save`] made `saved` of. The bytes may come from anyone: they hold no native code
    /// and no grant.
    ///
    /// If the interpreter or the packages are not those that it was saved with, it is rebuilt by replaying its turns,
    /// each under the limits of `options`. No call is made again, and the next record warns of it.
    pub async fn restore(&self, saved: &[u8], options: &RunOptions) -> Result<Session, StepError> {
        Session::restore(&self.0, saved, options).await
    }

    /// The JSON Schema of the step's arguments. None of its code runs.
    pub async fn schema(&self, step: &Step) -> Result<Value, StepError> {
        self.0.schema(step).await
    }

    /// Runs `flow`, with `args` as a JSON object, each step in a sandbox of its own.
    ///
    /// With a [store](RunOptions::store) the run is recorded as it goes, and parks at an approval or
    /// a long wait. Dropping the future stops the steps under way and leaves the run interrupted.
    pub async fn run_flow(&self, flow: &Flow, args: &str, options: &RunOptions) -> Record {
        engine::run_flow(&self.0, flow, args, options).await
    }

    /// Carries a parked or interrupted run on, as far as it can go now. Finished steps do not run
    /// again, but one that was under way when a process died does.
    ///
    /// The run keeps its code, limits and grants. Of `options` ([`StoredRun::options`] has the usual
    /// ones), the workspace, variables, tools and events are used, and a test's `skip_waits`.
    pub async fn resume(&self, run: &StoredRun, options: &RunOptions) -> Result<Record, StoreError> {
        engine::resume(&self.0, run, options).await
    }

    /// Runs one step of `flow` as a test, and nothing before or after it. Nothing is stored.
    ///
    /// `id` may name a step at any depth, a loop or a branch, `failure` or `preprocessor`, or be an
    /// address such as `each[3]/b` or `subflow/b`. The step's own mock, retries, skips and waits do
    /// not apply. The error is for an unknown id, or for state that the step needs and was not given.
    pub fn run_step<'a>(
        &'a self,
        flow: &'a Flow,
        id: &'a str,
        inputs: &'a StepInputs,
        options: &'a RunOptions,
    ) -> impl Future<Output = Result<Record, StepError>> + Send + 'a {
        testkit::run_step(&self.0, flow, id, inputs, options)
    }

    /// Runs `run` again with its recorded seed, clock readings and replies, and no network. With
    /// `edited`, that code runs in place of the recorded code. Mounted folders are read as they
    /// are now, and are read-only. Of `options`, the variables, workspace, tools and events are used.
    ///
    /// Edited code gets the recorded grants, but no recorded secret that it could not read under them, unless
    /// [`trusted_args`](RunOptions::trusted_args) says that the operator has chosen it.
    pub async fn replay(
        &self,
        run: &StoredRun,
        edited: Option<&Target>,
        options: &RunOptions,
    ) -> Result<Replay, StoreError> {
        testkit::replay(&self.0, run, edited, options).await
    }

    /// Runs the cases in the file `path`, or in every `*.test.yaml` under the folder `path` (`""` is
    /// the root), side by side. With `filters`, only those whose name or file holds one of them.
    pub async fn test(
        &self,
        workspace: &Workspace,
        path: &str,
        filters: &[String],
        options: &RunOptions,
    ) -> Result<TestReport, LoadError> {
        testkit::run_cases(&self.0, workspace, path, filters, options).await
    }

    /// The recorded `run`, or its `step`, as a case that needs no network and no environment.
    /// It expects the result that it gives now, or success if the recorded run or step failed.
    pub async fn save_case(
        &self,
        run: &StoredRun,
        step: Option<&str>,
        options: &RunOptions,
    ) -> Result<SavedCase, StoreError> {
        testkit::save_case(&self.0, run, step, options).await
    }

    /// Every problem in the flow or script at `path`, or in all of those under the folder `path`
    /// (`""` is the root), and in what they refer to. No step runs.
    pub async fn validate(&self, workspace: &Workspace, path: &str) -> Result<Vec<Diagnostic>, LoadError> {
        validate::validate(&self.0, workspace, path).await
    }

    /// Prepares `target` for a batch. Rows are data, so references in them stay text, and no run is stored.
    pub async fn batch(&self, target: &Target, options: &RunOptions) -> Result<Batch, StepError> {
        Batch::of_target(&self.0, target, options).await
    }

    /// The same for one step of a flow. Each row takes the place of `inputs.args`.
    pub async fn batch_of_step(
        &self,
        flow: &Flow,
        id: &str,
        inputs: &StepInputs,
        options: &RunOptions,
    ) -> Result<Batch, StepError> {
        Batch::of_step(&self.0, flow, id, inputs, options).await
    }
}

impl Executor {
    /// The path of each native module of `step` that cannot be linked, and why.
    #[doc(hidden)] // For the command.
    pub async fn refused_modules(&self, step: &Step) -> Result<BTreeMap<String, String>, StepError> {
        self.0.refused_modules(step).await
    }

    /// Caches what the runs of `step` share with others, and gives a sentence for each package that fails to import.
    #[doc(hidden)] // For the command.
    pub async fn preload(&self, step: &Step) -> Result<Vec<String>, StepError> {
        imports::failing_packages(&self.0, step).await
    }
}

impl Target {
    /// Runs it once, with `args` as a JSON object.
    pub async fn run(&self, executor: &Executor, args: &str, options: &RunOptions) -> Record {
        executor.0.run(self, args, options).await
    }

    /// The JSON Schema of its arguments.
    pub async fn schema(&self, executor: &Executor) -> Result<Value, StepError> {
        executor.0.target_schema(self).await
    }

    /// It as a tool for a model, with the summary and description that its workspace has for it.
    pub async fn tool_spec(&self, executor: &Executor, workspace: &Workspace) -> Result<ToolSpec, StepError> {
        let about = match self {
            Self::Step(_) => {
                workspace.script_metadata(self.name()).ok().flatten().map(|script| description(&script.value))
            }
            Self::Flow(flow) => flow.document(flow.path()).map(description),
        };
        let about = about.filter(|about| !about.is_empty()).unwrap_or_else(|| format!("Runs {}.", self.name()));
        Ok(ToolSpec::new(self.name(), &about, &self.schema(executor).await?))
    }
}

impl Flow {
    /// The JSON Schema of the arguments of the step `id`. A loop or branch takes none.
    #[doc(hidden)] // For the command.
    pub async fn step_schema(&self, executor: &Executor, id: &str) -> Result<Value, StepError> {
        executor.0.step_schema(self, id).await
    }
}
