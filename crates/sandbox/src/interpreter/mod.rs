//! Scripts: preparing them in an interpreter, and running them.
//!
//! A run starts either from the step's own image, or from the base image with the preparing done
//! first. Preparing sees nothing that differs between runs, so both ways reach the same memory
//! and give the same result for the same fuel.

mod abi;
mod argument_encoding;
mod boot;
mod files;
mod image;
mod instance;
mod no_grants;
mod pending;
mod report;
mod returned;
mod sources;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepbox_policy::{ErrorKind, Limits, StepError};
use tokio::sync::OnceCell;

use self::abi::{Delivery, Dispatcher};
use self::boot::Interpreter;
use self::instance::{Image, Sandbox};
use self::no_grants::NoGrants;
use self::sources::Sources;
pub use self::sources::{Language, Program};
use crate::artifacts::{blocking, host_fault};
use crate::cache::Artifact;
use crate::pool::Pool;
use crate::scheduler::{Admission, Queueing};
use crate::{PureHost, Run, RunOutcome};

/// Preparing imports libraries, which a run's tight timeout is not meant for.
const LEAST_PREPARE_TIME: Duration = Duration::from_secs(30);
/// Failures that depend on the machine or the limits, and not on the packages alone.
const PASSING_FAILURES: [ErrorKind; 5] =
    [ErrorKind::Timeout, ErrorKind::Fuel, ErrorKind::Memory, ErrorKind::Busy, ErrorKind::Host];

#[derive(Clone, Copy, PartialEq, Eq)]
enum Phase {
    Boot = 0,
    Prepare = 1,
    Run = 2,
}

/// What a runtime says after preparing.
#[derive(Default, Serialize, Deserialize)]
#[serde(default)]
struct Preparation {
    /// A package that must not be imported ahead of the run. The sandbox is spoilt by it.
    rejected: Option<String>,
    /// Environment variables that packages looked for, and were told are not set.
    unset_variables: Vec<String>,
    /// The packages were left out because importing them met a limit.
    #[serde(skip)]
    met_limit: bool,
}

/// A script with its image.
pub struct PreparedScript {
    image: Arc<Image>,
    sources: Arc<Sources>,
    program: Arc<Program>,
    unset_variables: Vec<String>,
}

/// An interpreter with a script loaded, and the slot that it holds until it is dropped.
/// It borrows nothing, so it can be kept after a call.
pub struct Instance {
    // Before the admission, so that the slot is free by the time that it is given back.
    sandbox: Sandbox,
    admission: Admission,
    sources: Arc<Sources>,
}

impl Instance {
    /// Runs the script under the limits of `run`. `args` must have passed `check_arguments`.
    pub async fn call(&mut self, args: Bytes, run: Run) -> RunOutcome {
        let (started, queued_before) = (Instant::now(), self.admission.queued);
        let dispatcher = Box::new(Dispatcher::new(Phase::Run, run, self.sources.clone(), args));
        let (delivery, fuel) = self.sandbox.enter(dispatcher, &mut self.admission).await;
        self.admission.end_turn();
        let result = delivery.and_then(|delivery| match delivery {
            Delivery::Result(result) => Ok(result),
            Delivery::Bytes(_) => Err(host_fault("a run delivered an unchecked result")),
        });
        let queued = std::mem::take(&mut self.admission.queued);
        RunOutcome {
            result,
            fuel,
            peak_memory: self.sandbox.peak_memory(),
            duration: started.elapsed().saturating_sub(queued - queued_before),
            queued,
            preparing: Duration::ZERO,
        }
    }
}

/// Prepares and runs scripts.
pub struct Interpreters {
    pool: Arc<Pool>,
    loaded: [Arc<OnceCell<Arc<Interpreter>>>; 2],
}

impl Interpreters {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        Self { pool, loaded: Default::default() }
    }

    async fn interpreter(&self, language: Language) -> Result<Arc<Interpreter>, StepError> {
        let cell = &self.loaded[language as usize];
        if let Some(interpreter) = cell.get() {
            return Ok(interpreter.clone());
        }
        // In a task of its own, so that a cancelled run does not waste the compilation.
        let (cell, artifacts) = (cell.clone(), self.pool.artifacts.clone());
        let load = move || blocking(move || Interpreter::load(language, &artifacts).map(Arc::new));
        tokio::spawn(async move { cell.get_or_try_init(load).await.cloned() }).await.map_err(host_fault)?
    }

    /// Makes the image of `program`. Images with packages in them are worth keeping, and are cached on disk.
    ///
    /// Gives `None` if importing its packages met a limit. Another try may go better, so no image without
    /// them takes the place of the one that it would make.
    pub async fn prepare(
        &self,
        program: Arc<Program>,
        limits: &Limits,
        pure_host: Arc<dyn PureHost>,
        queueing: Queueing,
    ) -> Result<Option<PreparedScript>, StepError> {
        let interpreter = self.interpreter(program.language).await?;
        let sources = interpreter.sources_with(&program);
        let artifacts = self.pool.artifacts.clone();
        let [image_key, facts_key] = ["image", "facts"]
            .map(|label| artifacts.key(label, &[interpreter.hash.as_bytes(), program.hash.as_bytes()]));
        let cached = || {
            let facts = serde_json::from_slice::<Preparation>(&artifacts.get(&facts_key)?.into_bytes().ok()?).ok()?;
            Some((artifacts.get(&image_key)?.into_module(&artifacts.engine).ok()?, facts))
        };
        let keep = !program.packages.is_empty();
        let (module, facts) = match keep.then(cached).flatten() {
            Some(found) => found,
            None => {
                let (instance, facts) = self
                    .prepare_instance(&interpreter, &sources, &program.packages, limits, pure_host, queueing)
                    .await?;
                if facts.met_limit {
                    return Ok(None);
                }
                let module = instance.sandbox.snapshot().await.map_err(host_fault)?;
                blocking(move || {
                    let compiled = artifacts.engine.precompile_module(&module).map_err(host_fault)?;
                    let artifact = if keep {
                        artifacts.put(&facts_key, serde_json::to_vec(&facts).map_err(host_fault)?);
                        artifacts.put(&image_key, compiled)
                    } else {
                        Artifact::Bytes(compiled)
                    };
                    Ok((artifact.into_module(&artifacts.engine)?, facts))
                })
                .await?
            }
        };
        let image = interpreter.code.with_image(&module)?;
        Ok(Some(PreparedScript { image, sources, program, unset_variables: facts.unset_variables }))
    }

    /// A fresh instance of the image of `script`.
    pub async fn instantiate(&self, script: &PreparedScript, queueing: Queueing) -> Result<Instance, StepError> {
        let admission = self.pool.scheduler.admit(1, queueing).await?;
        let sandbox = Sandbox::new(script.image.clone(), &self.pool.budget)?;
        Ok(Instance { sandbox, admission, sources: script.sources.clone() })
    }

    /// Runs `script` in a fresh instance of its image. `args` must have passed `check_arguments`.
    pub async fn run(&self, script: &PreparedScript, args: Bytes, run: Run) -> RunOutcome {
        let is_set = |(name, _): &(String, String)| script.unset_variables.contains(name);
        if !script.unset_variables.is_empty() && run.host.environment().iter().any(is_set) {
            return Box::pin(self.run_without_image(&script.program, args, run)).await;
        }
        match self.instantiate(script, run.queueing).await {
            Ok(mut instance) => instance.call(args, run).await,
            Err(error) => error.into(),
        }
    }

    /// Prepares and runs `program` in one instance. Its packages are imported during the run.
    pub async fn run_without_image(&self, program: &Arc<Program>, args: Bytes, run: Run) -> RunOutcome {
        let started = async {
            let interpreter = self.interpreter(program.language).await?;
            let (sources, started) = (interpreter.sources_with(program), Instant::now());
            let (mut instance, _) =
                self.prepare_instance(&interpreter, &sources, &[], &run.limits, run.host.clone(), run.queueing).await?;
            let preparing = started.elapsed().saturating_sub(instance.admission.queued);
            Ok(RunOutcome { preparing, ..instance.call(args, run).await })
        };
        started.await.unwrap_or_else(|error: StepError| error.into())
    }

    /// Prepares with as many of `packages` as can be imported ahead of the run.
    async fn prepare_instance(
        &self,
        interpreter: &Interpreter,
        sources: &Arc<Sources>,
        packages: &[String],
        run_limits: &Limits,
        pure_host: Arc<dyn PureHost>,
        queueing: Queueing,
    ) -> Result<(Instance, Preparation), StepError> {
        let mut admission = self.pool.scheduler.admit(1, queueing).await?;
        let mut limits = Limits::default();
        limits.fuel = limits.fuel.max(run_limits.fuel);
        limits.memory = limits.memory.max(run_limits.memory);
        let allowed = LEAST_PREPARE_TIME.max(run_limits.timeout);
        let (started, queued_before) = (Instant::now(), admission.queued);
        let host = Arc::new(NoGrants::new(Some(pure_host)));
        let (mut packages, mut met_limit) = (packages.to_vec(), false);
        loop {
            // All attempts with packages share the time. The last one only compiles the step.
            let used = started.elapsed().saturating_sub(admission.queued - queued_before);
            limits.timeout = if packages.is_empty() { allowed } else { allowed.saturating_sub(used) };
            let input =
                json!({ "step": sources.program.as_ref().map(|program| &program.manifest), "packages": packages });
            let dispatcher =
                Dispatcher::new(Phase::Prepare, host.clone().run(limits), sources.clone(), input.to_string().into());
            let mut sandbox = Sandbox::new(interpreter.base.clone(), &self.pool.budget)?;
            let preparation = match sandbox.enter(Box::new(dispatcher), &mut admission).await.0 {
                Ok(Delivery::Bytes(json)) => serde_json::from_slice::<Preparation>(&json).ok(),
                Ok(Delivery::Result(_)) => None,
                Err(error) if packages.is_empty() => return Err(error),
                Err(error) => {
                    met_limit |= PASSING_FAILURES.contains(&error.kind);
                    None
                }
            };
            let count = packages.len();
            match preparation {
                Some(preparation @ Preparation { rejected: None, .. }) => {
                    let instance = Instance { sandbox, admission, sources: sources.clone() };
                    return Ok((instance, Preparation { met_limit, ..preparation }));
                }
                Some(Preparation { rejected, .. }) => packages.retain(|name| Some(name) != rejected.as_ref()),
                None => {}
            }
            if count == 0 {
                return Err(host_fault("the runtime did not say how preparing went"));
            }
            // Whatever went wrong happens again in the run, under the run's limits and with its logs.
            if packages.len() == count {
                packages.clear();
            }
        }
    }
}

impl Interpreter {
    fn sources_with(&self, program: &Arc<Program>) -> Arc<Sources> {
        Arc::new(Sources { program: Some(program.clone()), ..self.sources.clone() })
    }
}
