//! A step between its source and its runs.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use bytes::Bytes;
use futures::future::BoxFuture;
use serde_json::Value;
use stepbox_sandbox::{
    self as sandbox, Libraries, Modules, PreparedComponent, PreparedScript, Preparing, Program, Queueing, Run,
    RunOutcome, Sandboxes,
};
use stepbox_source::{Loadable, SourceMaps};
use tokio::sync::OnceCell;

use crate::host::Queries;
use crate::json::to_json;
use crate::{Language, Limits, Step, StepError};

/// What an image is worth, in the units of [`Script::spent`].
const IMAGE_COST: u64 = 1_000_000;

pub(crate) enum Loaded {
    Script(Script),
    Component { source: Bytes, entrypoint: Option<String>, compiled: OnceCell<(PreparedComponent, Value)> },
}

pub(crate) struct Script {
    program: Arc<Program>,
    schema: Value,
    inferred: Vec<String>,
    source_maps: Arc<SourceMaps>,
    image: OnceCell<PreparedScript>,
    /// How much has gone on preparing in place. Once that is what an image costs, one is the cheaper way.
    spent: AtomicU64,
}

pub(super) fn modules(Loadable { files, modules, resolutions }: Loadable) -> Modules {
    Modules::new(&files, modules, resolutions)
}

impl Script {
    /// `None` while importing its packages meets a limit.
    async fn image(
        &self,
        sandboxes: &Sandboxes,
        limits: &Limits,
        queueing: Queueing,
    ) -> Result<Option<&PreparedScript>, StepError> {
        // With its type erased, for the reason that `Loaded::run` gives.
        let make = || -> BoxFuture<'_, _> {
            let preparing = Preparing { limits: *limits, queueing };
            Box::pin(async move { sandboxes.interpreters.prepare(self.program.clone(), &preparing).await?.ok_or(None) })
        };
        match self.image.get_or_try_init(make).await {
            Ok(image) => Ok(Some(image)),
            Err(error) => error.map_or(Ok(None), Err),
        }
    }
}

impl Loaded {
    pub(crate) fn new(step: &Step) -> Result<Self, StepError> {
        let bundle = &step.bundle;
        let language = match bundle.language {
            Language::Component => {
                let (source, entrypoint) = (Bytes::copy_from_slice(bundle.entry_content()), bundle.entrypoint.clone());
                return Ok(Self::Component { source, entrypoint, compiled: OnceCell::new() });
            }
            Language::Python | Language::PostgreSql => sandbox::Language::Python,
            _ => sandbox::Language::JavaScript,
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
        let source_maps = Arc::new(compiled.source_maps);
        let packages = compiled.packages.iter().map(|package| sandbox::Package {
            files: package.files().clone(),
            hash: package.content_hash(),
            native_modules: package.native_modules().to_vec(),
        });
        let libraries = Libraries::new(compiled.preloads, modules(compiled.libraries), packages.collect());
        let queries = Arc::new(Queries(source_maps.clone()));
        let program = Program::new(language, to_json(&compiled.manifest), modules(compiled.own), libraries, queries);
        Ok(Self::Script(Script {
            program: Arc::new(if bundle.is_snippet() { program.located() } else { program }),
            schema: compiled.signature.schema(),
            inferred: compiled.signature.inferred(),
            source_maps,
            image: OnceCell::new(),
            spent: AtomicU64::new(0),
        }))
    }

    pub(super) fn program(&self) -> Option<&Program> {
        match self {
            Self::Script(script) => Some(&script.program),
            Self::Component { .. } => None,
        }
    }

    /// The parameters whose type is only that of their default.
    pub(crate) fn inferred(&self) -> &[String] {
        match self {
            Self::Script(script) => &script.inferred,
            Self::Component { .. } => &[],
        }
    }

    /// A component's is known once it is prepared.
    pub(crate) fn schema(&self) -> &Value {
        match self {
            Self::Script(script) => &script.schema,
            Self::Component { compiled, .. } => compiled.get().map_or(&Value::Null, |(_, schema)| schema),
        }
    }

    pub(crate) fn source_maps(&self) -> Option<Arc<SourceMaps>> {
        match self {
            Self::Script(script) => Some(script.source_maps.clone()),
            Self::Component { .. } => None,
        }
    }

    pub(super) async fn prepare(
        &self,
        sandboxes: &Sandboxes,
        limits: &Limits,
        queueing: Queueing,
    ) -> Result<Ready<'_>, StepError> {
        match self {
            Self::Script(script) => {
                let image = script.image(sandboxes, limits, queueing).await?;
                Ok(image.map_or(Ready::WithoutImage(&script.program), Ready::Script))
            }
            Self::Component { source, entrypoint, compiled } => {
                let prepare = async || {
                    let component = sandboxes.components.prepare(source.clone(), entrypoint.as_deref()).await?;
                    let schema = component.schema();
                    Ok((component, schema))
                };
                compiled.get_or_try_init(|| Box::pin(prepare())).await.map(|(component, _)| Ready::Component(component))
            }
        }
    }

    /// Boxed, or each crate that awaits it would compile it again and spend its `recursion_limit` on it.
    #[inline(never)]
    pub(super) fn run<'a>(&'a self, sandboxes: &'a Sandboxes, args: Bytes, run: Run) -> BoxFuture<'a, RunOutcome> {
        Box::pin(self.choose_and_run(sandboxes, args, run))
    }

    async fn choose_and_run(&self, sandboxes: &Sandboxes, args: Bytes, run: Run) -> RunOutcome {
        let Sandboxes { interpreters, components, .. } = sandboxes;
        if let Self::Script(Script { program, image, spent, .. }) = self
            && !image.initialized()
            && spent.load(Ordering::Relaxed) < IMAGE_COST
        {
            let outcome = Box::pin(interpreters.run_without_image(program, args, run)).await;
            spent.fetch_add((outcome.share_of_image.min(1.0) * IMAGE_COST as f64) as u64, Ordering::Relaxed);
            return outcome;
        }
        match self.prepare(sandboxes, &run.limits, run.queueing).await {
            Ok(Ready::Script(script)) => interpreters.run(script, args, run).await,
            Ok(Ready::WithoutImage(program)) => Box::pin(interpreters.run_without_image(program, args, run)).await,
            Ok(Ready::Component(component)) => Box::pin(components.run(component, args, run)).await,
            Err(error) => error.into(),
        }
    }
}

pub(super) enum Ready<'a> {
    Script(&'a PreparedScript),
    WithoutImage(&'a Arc<Program>),
    Component(&'a PreparedComponent),
}
