//! Scripts: preparing them in an interpreter, and running them.
//!
//! A run starts either from the step's own image, or from the base image with the preparing done
//! first. Preparing sees nothing that differs between runs, so both ways reach the same memory
//! and give the same result for the same fuel.

mod boot;
mod door;
mod files;
mod image;
mod instance;
mod pending;
mod recipe;
mod report;
mod sealed;
mod sources;

use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepbox_policy::{Limits, StepError};

pub(crate) use self::boot::Interpreter;
use self::door::{Delivery, Door};
use self::instance::{Image, Sandbox};
pub(crate) use self::report::exit_error;
use self::sealed::Sealed;
use self::sources::Sources;
pub use self::sources::{Language, Program};
use crate::artifacts::{blocking, host_fault};
use crate::cache::Artifact;
use crate::{Oracle, Outcome, Run, Sandboxes};

/// Preparing imports libraries, which a run's tight timeout is not meant for.
const LEAST_PREPARE_TIME: Duration = Duration::from_secs(30);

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
}

/// A script with its image.
pub struct PreparedScript {
    image: Image,
    sources: Arc<Sources>,
    program: Arc<Program>,
    unset_variables: Vec<String>,
}

impl Sandboxes {
    async fn interpreter(&self, language: Language) -> Result<Arc<Interpreter>, StepError> {
        let cell = &self.interpreters[language as usize];
        if let Some(interpreter) = cell.get() {
            return Ok(interpreter.clone());
        }
        // In a task of its own, so that a cancelled run does not waste the compilation.
        let (cell, artifacts) = (cell.clone(), self.artifacts.clone());
        let load = move || blocking(move || Interpreter::load(language, &artifacts).map(Arc::new));
        tokio::spawn(async move { cell.get_or_try_init(load).await.cloned() }).await.map_err(host_fault)?
    }

    /// Loads the interpreter of `language`, compiling it if the cache does not have it.
    pub async fn warm_up(&self, language: Language) -> Result<(), StepError> {
        self.interpreter(language).await.map(drop)
    }

    /// Makes the image of `program`.
    /// Images with packages in them are worth keeping, and are cached on disk.
    pub async fn prepare_script(
        &self,
        program: Arc<Program>,
        limits: &Limits,
        oracle: Arc<dyn Oracle>,
        nested: bool,
    ) -> Result<PreparedScript, StepError> {
        let interpreter = self.interpreter(program.language).await?;
        let sources = interpreter.sources_with(&program);
        let artifacts = self.artifacts.clone();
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
                let (_permit, _) = self.admit(1, nested).await?;
                let (sandbox, facts) =
                    self.prepared_sandbox(&interpreter, &sources, &program.packages, limits, oracle).await?;
                let module = sandbox.snapshot().await.map_err(host_fault)?;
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
        Ok(PreparedScript { image, sources, program, unset_variables: facts.unset_variables })
    }

    /// Runs `script` in a fresh instance of its image. `args` must have passed `check_arguments`.
    pub async fn run_script(&self, script: &PreparedScript, args: Bytes, run: Run) -> Outcome {
        let is_set = |(name, _): &(String, String)| script.unset_variables.contains(name);
        if !script.unset_variables.is_empty() && run.host.environment().iter().any(is_set) {
            return Box::pin(self.run_script_once(&script.program, args, run)).await;
        }
        let started = async {
            let (_permit, queued) = self.admit(1, run.nested).await?;
            Ok(finish(Sandbox::new(&script.image, &self.budget)?, &script.sources, args, run, queued).await)
        };
        started.await.unwrap_or_else(|error: StepError| error.into())
    }

    /// Runs `program` without making an image. Its packages are imported during the run.
    pub async fn run_script_once(&self, program: &Arc<Program>, args: Bytes, run: Run) -> Outcome {
        let started = async {
            let interpreter = self.interpreter(program.language).await?;
            let sources = interpreter.sources_with(program);
            let (_permit, queued) = self.admit(1, run.nested).await?;
            let started = Instant::now();
            let (sandbox, _) =
                self.prepared_sandbox(&interpreter, &sources, &[], &run.limits, run.host.clone()).await?;
            let preparing = started.elapsed();
            Ok(Outcome { preparing, ..finish(sandbox, &sources, args, run, queued).await })
        };
        started.await.unwrap_or_else(|error: StepError| error.into())
    }

    /// Prepares with as many of `packages` as can be imported ahead of the run.
    async fn prepared_sandbox<'a>(
        &self,
        interpreter: &'a Interpreter,
        sources: &Arc<Sources>,
        packages: &[String],
        run_limits: &Limits,
        oracle: Arc<dyn Oracle>,
    ) -> Result<(Sandbox<'a>, Preparation), StepError> {
        let mut limits = Limits::default();
        limits.fuel = limits.fuel.max(run_limits.fuel);
        limits.memory = limits.memory.max(run_limits.memory);
        let (allowed, started) = (LEAST_PREPARE_TIME.max(run_limits.timeout), Instant::now());
        let host = Arc::new(Sealed::new(Some(oracle)));
        let mut packages = packages.to_vec();
        loop {
            // All attempts with packages share the time. The last one only compiles the step.
            limits.timeout = if packages.is_empty() { allowed } else { allowed.saturating_sub(started.elapsed()) };
            let input =
                json!({ "step": sources.program.as_ref().map(|program| &program.manifest), "packages": packages });
            let door = Door::new(Phase::Prepare, host.clone().run(limits), sources.clone(), input.to_string().into());
            let mut sandbox = Sandbox::new(&interpreter.base, &self.budget)?;
            let preparation = match sandbox.enter(Box::new(door)).await.0 {
                Ok(Delivery::Bytes(json)) => serde_json::from_slice::<Preparation>(&json).ok(),
                Err(error) if packages.is_empty() => return Err(error),
                _ => None,
            };
            let count = packages.len();
            match preparation {
                Some(preparation @ Preparation { rejected: None, .. }) => return Ok((sandbox, preparation)),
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

async fn finish(mut sandbox: Sandbox<'_>, sources: &Arc<Sources>, args: Bytes, run: Run, queued: Duration) -> Outcome {
    let started = Instant::now();
    let (delivery, fuel) = sandbox.enter(Box::new(Door::new(Phase::Run, run, sources.clone(), args))).await;
    let result = delivery.and_then(|delivery| match delivery {
        Delivery::Result(result) => Ok(result),
        Delivery::Bytes(_) => Err(host_fault("a run delivered an unchecked result")),
    });
    Outcome {
        result,
        fuel,
        peak_memory: sandbox.peak_memory(),
        duration: started.elapsed(),
        queued,
        preparing: Duration::ZERO,
    }
}
