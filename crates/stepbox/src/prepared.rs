//! A step between its source and its runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use futures::future::BoxFuture;
use serde_json::Value;
use stepbox_sandbox::{self as sandbox, Outcome, PreparedComponent, PreparedScript, Program, Run};
use stepbox_source::{Signature, SourceMaps};
use tokio::sync::OnceCell;

use crate::json::to_json;
use crate::session::Session;
use crate::{Executor, Language, Limits, Record, RunOptions, Step, StepError};

/// A step that is ready to run, as often as you like and from any number of tasks.
#[derive(Clone)]
pub struct PreparedStep {
    pub(crate) executor: Executor,
    pub(crate) step: Step,
    pub(crate) loaded: Arc<Loaded>,
}

impl PreparedStep {
    /// Runs the step in a fresh sandbox, with `args` as a JSON object.
    pub async fn run(&self, args: &str, options: &RunOptions) -> Record {
        Session::new(self.executor.clone(), options).run_alone(&self.step, Some(&self.loaded), args).await
    }

    /// The JSON Schema of the step's arguments.
    pub fn schema(&self) -> Value {
        self.loaded.schema()
    }
}

pub(crate) enum Loaded {
    Script(Script),
    Component { source: Bytes, entrypoint: Option<String>, compiled: OnceCell<PreparedComponent> },
}

pub(crate) struct Script {
    program: Arc<Program>,
    signature: Signature,
    source_maps: Arc<SourceMaps>,
    image: OnceCell<PreparedScript>,
    /// How many more microseconds may go on preparing in place before an image is the cheaper way.
    patience_us: AtomicU64,
}

impl Loaded {
    pub(crate) fn new(step: &Step) -> Result<Self, StepError> {
        let bundle = &step.bundle;
        // About what making an image takes.
        let (language, image_cost_us) = match bundle.language {
            Language::Component => {
                let (source, entrypoint) = (Bytes::copy_from_slice(bundle.entry_content()), bundle.entrypoint.clone());
                return Ok(Self::Component { source, entrypoint, compiled: OnceCell::new() });
            }
            Language::Python => (sandbox::Language::Python, 30_000),
            _ => (sandbox::Language::JavaScript, 5_000),
        };
        let (feature, is_built) = match language {
            sandbox::Language::Python => ("python", cfg!(feature = "python")),
            sandbox::Language::JavaScript => ("javascript", cfg!(feature = "javascript")),
        };
        if !is_built {
            return Err(StepError::new(
                crate::ErrorKind::Unsupported,
                format!("this build of stepbox lacks the cargo feature `{feature}`"),
            ));
        }
        let compiled = bundle.compile()?;
        // Packages are slow to import, and their images are kept on disk for the next process.
        let patience_us = if compiled.packages.is_empty() { image_cost_us } else { 0 };
        let program = Program::new(
            language,
            to_json(&compiled.manifest),
            compiled.packages,
            &compiled.files,
            compiled.modules,
            compiled.resolutions,
        );
        Ok(Self::Script(Script {
            program: Arc::new(program),
            signature: compiled.signature,
            source_maps: Arc::new(compiled.source_maps),
            image: OnceCell::new(),
            patience_us: patience_us.into(),
        }))
    }

    /// A component's is known once it is prepared.
    pub(crate) fn schema(&self) -> Value {
        match self {
            Self::Script(script) => script.signature.schema(),
            Self::Component { compiled, .. } => compiled.get().map(PreparedComponent::schema).unwrap_or_default(),
        }
    }

    pub(crate) fn source_maps(&self) -> Option<Arc<SourceMaps>> {
        match self {
            Self::Script(script) => Some(script.source_maps.clone()),
            Self::Component { .. } => None,
        }
    }

    pub(crate) async fn prepare(
        &self,
        executor: &Executor,
        limits: &Limits,
        nested: bool,
    ) -> Result<Ready<'_>, StepError> {
        let sandboxes = &executor.0.sandboxes;
        match self {
            Self::Script(script) => {
                let prepare = || {
                    let queries = Arc::new(crate::door::Queries(script.source_maps.clone()));
                    Box::pin(sandboxes.prepare_script(script.program.clone(), limits, queries, nested))
                };
                script.image.get_or_try_init(prepare).await.map(Ready::Script)
            }
            Self::Component { source, entrypoint, compiled } => {
                let prepare = || Box::pin(sandboxes.prepare_component(source.clone(), entrypoint.as_deref()));
                compiled.get_or_try_init(prepare).await.map(Ready::Component)
            }
        }
    }

    /// Boxed, or each crate that awaits it would compile it again and spend its `recursion_limit` on it.
    #[inline(never)]
    pub(crate) fn run<'a>(&'a self, executor: &'a Executor, args: Bytes, run: Run) -> BoxFuture<'a, Outcome> {
        Box::pin(self.choose_and_run(executor, args, run))
    }

    async fn choose_and_run(&self, executor: &Executor, args: Bytes, run: Run) -> Outcome {
        let sandboxes = &executor.0.sandboxes;
        if let Self::Script(Script { program, image, patience_us, .. }) = self
            && !image.initialized()
            && patience_us.load(Ordering::Relaxed) > 0
        {
            let outcome = Box::pin(sandboxes.run_script_once(program, args, run)).await;
            let spend = |left: u64| Some(left.saturating_sub(outcome.preparing.as_micros() as u64));
            let _ = patience_us.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend);
            return outcome;
        }
        match self.prepare(executor, &run.limits, run.nested).await {
            Ok(Ready::Script(script)) => sandboxes.run_script(script, args, run).await,
            Ok(Ready::Component(component)) => Box::pin(sandboxes.run_component(component, args, run)).await,
            Err(error) => error.into(),
        }
    }
}

pub(crate) enum Ready<'a> {
    Script(&'a PreparedScript),
    Component(&'a PreparedComponent),
}
