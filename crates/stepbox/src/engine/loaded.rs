//! A step between its source and its runs.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use bytes::Bytes;
use futures::future::BoxFuture;
use serde_json::Value;
use stepbox_sandbox::{
    self as sandbox, PreparedComponent, PreparedScript, Program, Queueing, Run, RunOutcome, Sandboxes,
};
use stepbox_source::SourceMaps;
use tokio::sync::OnceCell;

use crate::host::Queries;
use crate::json::to_json;
use crate::tasks::locked;
use crate::{Language, Limits, Step, StepError};

/// After a second image has met a limit, the next is tried this much later, and then twice as late each time.
const RETRY_DELAY: Duration = Duration::from_secs(30);
const MOST_DOUBLINGS: u32 = 6;

pub(crate) enum Loaded {
    Script(Script),
    Component { source: Bytes, entrypoint: Option<String>, compiled: OnceCell<(PreparedComponent, Value)> },
}

pub(crate) struct Script {
    program: Arc<Program>,
    schema: Value,
    source_maps: Arc<SourceMaps>,
    image: OnceCell<PreparedScript>,
    /// How many more microseconds may go on preparing in place before an image is the cheaper way.
    image_after_us: AtomicU64,
    /// How many images have met a limit, and when the next may be tried.
    failed_images: Mutex<(u32, Instant)>,
}

impl Script {
    /// `None` while importing its packages meets a limit.
    async fn image(
        &self,
        sandboxes: &Sandboxes,
        limits: &Limits,
        queueing: Queueing,
    ) -> Result<Option<&PreparedScript>, StepError> {
        let make = async || {
            if locked(&self.failed_images).1 > Instant::now() {
                return Err(None);
            }
            let queries = Arc::new(Queries(self.source_maps.clone()));
            let image = sandboxes.interpreters.prepare(self.program.clone(), limits, queries, queueing).await?;
            image.ok_or_else(|| {
                let (failures, retry_at) = &mut *locked(&self.failed_images);
                *retry_at = Instant::now() + RETRY_DELAY * ((1 << (*failures).min(MOST_DOUBLINGS)) / 2);
                *failures += 1;
                None
            })
        };
        match self.image.get_or_try_init(|| Box::pin(make())).await {
            Ok(image) => Ok(Some(image)),
            Err(error) => error.map_or(Ok(None), Err),
        }
    }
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
        let image_after_us = if compiled.packages.is_empty() { image_cost_us } else { 0 };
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
            schema: compiled.signature.schema(),
            source_maps: Arc::new(compiled.source_maps),
            image: OnceCell::new(),
            image_after_us: image_after_us.into(),
            failed_images: Mutex::new((0, Instant::now())),
        }))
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
        if let Self::Script(Script { program, image, image_after_us, .. }) = self
            && !image.initialized()
            && image_after_us.load(Ordering::Relaxed) > 0
        {
            let outcome = Box::pin(interpreters.run_without_image(program, args, run)).await;
            let spend = |left: u64| Some(left.saturating_sub(outcome.preparing.as_micros() as u64));
            let _ = image_after_us.fetch_update(Ordering::Relaxed, Ordering::Relaxed, spend);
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
