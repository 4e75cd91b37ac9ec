//! The use cases that the command, the MCP server and the packages for Python and Node share.

mod batches;
mod requests;
mod wording;

use serde_json::Value;
use stepbox_policy::json::fields;

pub use self::requests::{Code, StepRequest};
use self::wording::Usual;
pub use self::wording::Wording;
use crate::engine::resume_failed;
use crate::import::import;
use crate::tasks::blocking;
use crate::{
    Answer, Author, Diagnostic, ErrorKind, Executor, Flow, ImportRequest, LoadError, PreparedStep, Record,
    ResumeRequest, RunOptions, Session, Step, StepError, Store, StoreError, StoredRun, Target, UnknownArguments,
    Warning, Workspace,
};

/// An executor with the options of one caller. It keeps that caller to its own workspace, warns of unknown
/// arguments, and words fixes for it. It costs nothing to make, so make one for each request.
///
/// ```
/// use stepbox::{Code, Config, Executor, Language, Service, Settings, Target};
///
/// # #[tokio::main] async fn main() -> Result<(), Box<dyn std::error::Error>> {
/// let (executor, options) = (Executor::new(Config::default())?, Settings::default().options(None)?);
/// let service = Service::new(&executor, &options);
/// let step = service.load_code(Code::new(Language::JavaScript, "export const main = (n) => n + 1")).await?;
///
/// let record = service.run(&Target::Step(step), r#"{"n": 1, "m": 2}"#).await;
/// assert_eq!(record.result.get(), "2");
/// assert!(record.warnings[0].message.contains("no parameter `m`"));
/// # Ok(()) }
/// ```
#[derive(Clone, Copy)]
pub struct Service<'a> {
    pub(crate) executor: &'a Executor,
    pub(crate) options: &'a RunOptions,
    wording: &'a dyn Wording,
}

fn refused(error: impl ToString) -> StepError {
    StepError::new(ErrorKind::BadArgs, error.to_string())
}

impl<'a> Service<'a> {
    /// A service whose advice names the flags of the `stepbox` command.
    pub fn new(executor: &'a Executor, options: &'a RunOptions) -> Self {
        Self { executor, options, wording: &Usual }
    }

    /// The same service for another kind of reader.
    #[must_use]
    pub fn worded(self, wording: &'a dyn Wording) -> Self {
        Self { wording, ..self }
    }

    fn word_error(&self, mut error: StepError) -> StepError {
        error.reword(|fix| self.wording.fix(fix));
        error
    }

    fn word_record(&self, mut record: Record) -> Record {
        record.error = record.error.map(|error| self.word_error(error));
        record
    }

    fn workspace(&self) -> Result<Workspace, LoadError> {
        self.options.workspace.clone().ok_or_else(|| LoadError::Unreadable("this needs a workspace".to_owned()))
    }

    /// Reading and parsing stay off the async threads.
    async fn read<T: Send + 'static>(
        &self,
        read: impl FnOnce() -> Result<T, LoadError> + Send + 'static,
    ) -> Result<T, LoadError> {
        blocking(read).await.map_err(|error| match error {
            LoadError::Step(error) => LoadError::Step(self.word_error(error)),
            other => other,
        })
    }

    /// The flow or else the script at `path` in the workspace.
    pub async fn load(&self, path: &str) -> Result<Target, LoadError> {
        let (workspace, path) = (self.workspace()?, path.to_owned());
        self.read(move || workspace.target(&path)).await
    }

    /// The flow at `path` in the workspace.
    pub async fn load_flow(&self, path: &str) -> Result<Flow, LoadError> {
        let (workspace, path) = (self.workspace()?, path.to_owned());
        self.read(move || workspace.flow(&path)).await
    }

    /// `code` as a step, with what it imports from the workspace.
    pub async fn load_code(&self, code: Code) -> Result<Step, LoadError> {
        match self.options.workspace.clone() {
            Some(workspace) => self.read(move || code.into_step(Some(&workspace))).await,
            None => code.into_step(None),
        }
    }

    /// Runs `target` once, with `args` as a JSON object.
    pub async fn run(&self, target: &Target, args: &str) -> Record {
        let mut record = target.run(self.executor, args, self.options).await;
        // A flow warns of unknown inputs by itself, and a step that used no fuel may be slow to fail again.
        if let Target::Step(step) = target
            && record.usage.fuel > 0
            && let Ok(loaded) = self.executor.0.load_with_schema(step).await
        {
            self.warn_of_unknown(&mut record, args, loaded.schema());
        }
        self.word_record(record)
    }

    /// The same for a step that has been prepared.
    pub async fn run_prepared(&self, step: &PreparedStep, args: &str) -> Record {
        let mut record = step.run(args, self.options).await;
        if record.usage.fuel > 0 {
            self.warn_of_unknown(&mut record, args, step.loaded.schema());
        }
        self.word_record(record)
    }

    /// Runs the next turn of `session`, as [`Session::run`] does.
    pub async fn run_turn(&self, session: &Session, code: &str, args: &str) -> Record {
        self.word_record(session.run(code, args, self.options).await)
    }

    /// Opens a saved session, as [`Executor::restore`] does.
    pub async fn restore(&self, saved: &[u8]) -> Result<Session, StepError> {
        self.executor.restore(saved, self.options).await.map_err(|error| self.word_error(error))
    }

    fn warn_of_unknown(&self, record: &mut Record, args: &str, schema: &Value) {
        if let Some(unknown) = UnknownArguments::among(fields(args.trim()).map(|(name, _)| name), schema) {
            record.warnings.splice(..0, self.wording.unknown_arguments(&unknown).into_iter().map(Warning::new));
        }
    }

    /// Runs one step of `flow` as [`Executor::run_step`] does, after the changes of `request`.
    pub async fn test_step(&self, flow: &Flow, request: StepRequest) -> Result<Record, StepError> {
        let StepRequest { id, mut inputs, from_run, source, source_author, static_inputs } = request;
        if let Some(name) = from_run {
            inputs.from = Some(self.run_of(flow, &name).map_err(refused)?);
        }
        let mut flow = flow.clone();
        if source.is_some() || !static_inputs.is_empty() {
            let id = id.clone();
            let change = move || {
                let flow = match source {
                    Some(source) if source_author >= Author::Workspace => flow.with_source(&id, source)?,
                    Some(source) => flow.with_outside_source(&id, source)?,
                    None => flow,
                };
                static_inputs.into_iter().try_fold(flow, |flow, (name, value)| flow.with_input(&id, &name, value))
            };
            flow = self.read(change).await.map_err(|error| match error {
                LoadError::Step(error) => error,
                unreadable => refused(unreadable).named("LoadError"),
            })?;
        }
        let tested = self.executor.run_step(&flow, &id, &inputs, self.options).await;
        tested.map(|record| self.word_record(record)).map_err(|error| self.word_error(error))
    }

    /// Every problem at or under `path` in the workspace, as [`Executor::validate`] finds them.
    pub async fn validate(&self, path: &str) -> Result<Vec<Diagnostic>, LoadError> {
        self.executor.validate(&self.workspace()?, path).await
    }

    fn store(&self) -> Result<&Store, StoreError> {
        self.options.store.as_ref().ok_or_else(|| StoreError::Refused("this needs a store".to_owned()))
    }

    /// The workspace whose runs the caller sees. One with no folder and no name leaves the whole store in sight.
    fn scope(&self) -> Option<&Workspace> {
        self.options.workspace.as_ref().filter(|workspace| Workspace::is_lasting(&workspace.id))
    }

    /// The workspace's latest `limit` runs, newest first.
    pub fn runs(&self, limit: usize) -> Result<Vec<StoredRun>, StoreError> {
        let store = self.store()?;
        self.scope().map_or_else(|| store.runs(limit), |workspace| store.runs_in(workspace, limit))
    }

    /// The workspace's run with this id, or its newest for `last`. The operator can give the id of any run.
    pub fn find_run(&self, name: &str) -> Result<StoredRun, StoreError> {
        match self.scope().filter(|_| name == "last" || !self.options.trusted_args) {
            Some(workspace) => self.store()?.run_in(workspace, name),
            None => self.store()?.run(name),
        }
    }

    /// The same, where `last` is the newest run of `flow`.
    fn run_of(&self, flow: &Flow, name: &str) -> Result<StoredRun, StoreError> {
        match name {
            "last" => self.store()?.last_run_in(self.options.workspace.as_ref(), &Target::Flow(flow.clone())),
            _ => self.find_run(name),
        }
    }

    /// Carries `run` on, as [`Executor::resume`] does.
    pub async fn resume(&self, run: &StoredRun) -> Result<Record, StoreError> {
        self.executor.resume(run, self.options).await.map(|record| self.word_record(record))
    }

    /// Starts a new run of the flow of `run`, which has failed, with the code that the workspace has now.
    /// The steps that finished in `run` do not run again, and `run` stays as it is.
    ///
    /// As in a resume, the arguments, limits and grants are those of `run`, and the workspace, variables, tools, gate
    /// and events are this service's. An imported run gets this service's limits and grants too.
    pub async fn resume_failed(&self, run: &StoredRun, request: ResumeRequest) -> Result<Record, StoreError> {
        let resumed = Box::pin(resume_failed(&self.executor.0, run, request, self.options));
        resumed.await.map(|record| self.word_record(record))
    }

    /// Stores a flow job that has ended on a Windmill server as a run of this workspace. No step runs.
    /// The warnings of its [record](StoredRun::record) say what the import lacks.
    pub async fn import(&self, request: ImportRequest) -> Result<StoredRun, StoreError> {
        import(self.store()?, request, self.options).await
    }

    /// Gives `answer` to an interaction of `run`, and carries the run on. If another process is driving it, that
    /// one acts on the answer, and the record is of the run as it stands.
    pub async fn answer(&self, run: &StoredRun, interaction: &str, answer: &Answer) -> Result<Record, StoreError> {
        run.answer(interaction, answer)?;
        match self.resume(run).await {
            Err(StoreError::Driven(_)) => {
                let mut record = run.store.run(&run.id)?.record()?;
                record
                    .warnings
                    .push(Warning::new("the answer is stored, and the process that drives the run will act on it"));
                Ok(record)
            }
            Err(error) => run
                .final_record()?
                .ok_or_else(|| StoreError::Refused(format!("the answer is stored, but the run cannot go on: {error}"))),
            resumed => resumed,
        }
    }
}
