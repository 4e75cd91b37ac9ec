//! The image of an interpreter that has imported some libraries. All scripts with those libraries start from it.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use serde::{Deserialize, Serialize};
use serde_json::json;
use serde_json::value::RawValue;
use stepbox_policy::{ErrorKind, StepError};
use tokio::sync::OnceCell;

use super::abi::Phase;
use super::boot::Interpreter;
use super::instance::{Image, Sandbox};
use super::preparing::{Attempt, Preparing};
use super::program::Program;
use super::report::reported_error;
use super::sources::Sources;
use crate::artifacts::{blocking, host_fault};
use crate::pool::Pool;

/// Failures that depend on the machine or the limits, and not on the packages alone.
const PASSING_FAILURES: [ErrorKind; 5] =
    [ErrorKind::Timeout, ErrorKind::Fuel, ErrorKind::Memory, ErrorKind::Busy, ErrorKind::Host];
/// After a second try has met a limit, the next is made this much later, and then twice as late each time.
const RETRY_DELAY: Duration = Duration::from_secs(30);
const MOST_DOUBLINGS: u32 = 6;
/// Packages with native code are large, and get this many times the fuel and the time.
const NATIVE_ALLOWANCE: u32 = 4;

/// An import that fails wherever it is tried.
#[derive(Clone, Serialize, Deserialize)]
pub struct FailedImport {
    /// The module's name.
    pub module: String,
    /// How it fails.
    pub error: StepError,
    /// The import itself succeeds, with a placeholder for what is lacking, and the error comes when that is used.
    #[serde(default)]
    pub is_deferred: bool,
}

/// What a runtime says after importing.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Report {
    /// An import that must not be made ahead of the run. The sandbox is spoilt by it.
    rejected: Option<String>,
    /// Its error, unless it only did something that must happen in every run.
    failure: Option<Box<RawValue>>,
    /// The errors of imports that got a placeholder.
    deferred: BTreeMap<String, Box<RawValue>>,
    unset_variables: Vec<String>,
}

#[derive(Default, Serialize, Deserialize)]
pub(super) struct Facts {
    /// Environment variables that packages looked for, and were told are not set.
    pub(super) unset_variables: Vec<String>,
    pub(super) failures: Vec<FailedImport>,
    has_image: bool,
}

pub(super) struct Preloaded {
    pub(super) image: Arc<Image>,
    pub(super) facts: Facts,
}

impl Preloaded {
    pub(super) fn nothing(interpreter: &Interpreter) -> Self {
        Self { image: interpreter.base.clone(), facts: Facts::default() }
    }
}

/// The tries that have met a limit.
#[derive(Default)]
struct Backoff {
    tries: u32,
    retry_at: Option<Instant>,
}

impl Backoff {
    fn note_failure(&mut self) {
        self.retry_at = Some(Instant::now() + RETRY_DELAY * ((1 << self.tries.min(MOST_DOUBLINGS)) / 2));
        self.tries += 1;
    }
}

enum NoImage {
    RetryLater,
    Failed(StepError),
}

/// One set of libraries.
#[derive(Default)]
pub(super) struct Preloading {
    done: OnceCell<Arc<Preloaded>>,
    backoff: Mutex<Backoff>,
}

impl Preloading {
    /// `None` while importing meets a limit. Another try may go better, so nothing is kept of that.
    pub(super) async fn get(
        &self,
        pool: &Pool,
        interpreter: &Interpreter,
        program: &Program,
        preparing: &Preparing,
    ) -> Result<Option<Arc<Preloaded>>, StepError> {
        let backoff = || self.backoff.lock().unwrap_or_else(PoisonError::into_inner);
        let make = async || {
            if backoff().retry_at > Some(Instant::now()) {
                return Err(NoImage::RetryLater);
            }
            let made = cached_or_made(pool, interpreter, program, preparing).await.map_err(NoImage::Failed)?;
            made.map(Arc::new).ok_or_else(|| {
                backoff().note_failure();
                NoImage::RetryLater
            })
        };
        match self.done.get_or_try_init(|| Box::pin(make())).await {
            Ok(preloaded) => Ok(Some(preloaded.clone())),
            Err(NoImage::RetryLater) => Ok(None),
            Err(NoImage::Failed(error)) => Err(error),
        }
    }
}

async fn cached_or_made(
    pool: &Pool,
    interpreter: &Interpreter,
    program: &Program,
    preparing: &Preparing,
) -> Result<Option<Preloaded>, StepError> {
    let artifacts = pool.artifacts.clone();
    let [image_key, facts_key] = ["image", "facts"]
        .map(|label| artifacts.key(label, &[interpreter.hash.as_bytes(), program.libraries.hash.as_bytes()]));
    let cached = || {
        let facts = serde_json::from_slice::<Facts>(&artifacts.get(&facts_key)?.into_bytes().ok()?).ok()?;
        match facts.has_image {
            true => Some((Some(artifacts.get(&image_key)?.into_module(&artifacts.engine).ok()?), facts)),
            false => Some((None, facts)),
        }
    };
    let (module, facts) = match cached() {
        Some(found) => found,
        None => {
            let Some((snapshot, facts)) = import(pool, interpreter, program, preparing).await? else { return Ok(None) };
            blocking(move || {
                let store = |module: Vec<u8>| {
                    let compiled = artifacts.engine.precompile_module(&module).map_err(host_fault)?;
                    artifacts.put(&image_key, compiled).into_module(&artifacts.engine)
                };
                let module = snapshot.map(store).transpose()?;
                artifacts.put(&facts_key, serde_json::to_vec(&facts).map_err(host_fault)?);
                Ok((module, facts))
            })
            .await?
        }
    };
    let image = module.map_or_else(|| Ok(interpreter.base.clone()), |module| interpreter.code.with_image(&module))?;
    Ok(Some(Preloaded { image, facts }))
}

/// Imports as many of the libraries as allow it, and gives the image module unless that is none of them.
async fn import(
    pool: &Pool,
    interpreter: &Interpreter,
    program: &Program,
    preparing: &Preparing,
) -> Result<Option<(Option<Vec<u8>>, Facts)>, StepError> {
    let sources = Arc::new(Sources { libraries: Some(program.libraries.clone()), ..interpreter.sources.clone() });
    let mut admission = pool.scheduler.admit(1, preparing.queueing).await?;
    let mut limits = preparing.own_limits();
    if !program.libraries.native.by_path.is_empty() {
        limits.fuel = limits.fuel.saturating_mul(NATIVE_ALLOWANCE.into());
        limits.timeout = limits.timeout.saturating_mul(NATIVE_ALLOWANCE);
    }
    // All attempts share the time.
    let (allowed, started, queued_before) = (limits.timeout, Instant::now(), admission.queued);
    let (mut imports, mut facts) = (program.libraries.imports.clone(), Facts::default());
    // A sandbox that was ended cannot say by which import, so after that each try takes one import more than the last.
    let mut at_most = usize::MAX;
    while !imports.is_empty() {
        let tried = &imports[..at_most.min(imports.len())];
        limits.timeout = allowed.saturating_sub(started.elapsed().saturating_sub(admission.queued - queued_before));
        let attempt = Attempt {
            phase: Phase::Preload,
            image: &interpreter.base,
            sources: &sources,
            input: json!(tried).to_string(),
            limits,
            pure_host: program.pure_host.clone(),
        };
        let outcome: Result<(Sandbox, Report), _> = attempt.make(pool, &mut admission).await;
        for (module, failure) in outcome.iter().flat_map(|(_, report)| &report.deferred) {
            if facts.failures.iter().all(|known| known.module != *module) {
                let error = reported_error(failure.get().as_bytes(), &limits);
                facts.failures.push(FailedImport { module: module.clone(), error, is_deferred: true });
            }
        }
        let (module, failure) = match outcome {
            Ok((_, Report { rejected: None, .. })) if tried.len() < imports.len() => {
                at_most += 1;
                continue;
            }
            Ok((sandbox, Report { rejected: None, unset_variables, .. })) => {
                let snapshot = sandbox.snapshot();
                return Ok(Some((Some(snapshot), Facts { unset_variables, has_image: true, ..facts })));
            }
            Ok((_, Report { rejected: Some(module), failure, .. })) => {
                (module, failure.map(|failure| reported_error(failure.get().as_bytes(), &limits)))
            }
            Err(error) if PASSING_FAILURES.contains(&error.kind) => return Ok(None),
            Err(_) if at_most == usize::MAX => {
                at_most = 1;
                continue;
            }
            Err(error) => (tried[tried.len() - 1].clone(), Some(error)),
        };
        if !imports.contains(&module) {
            break;
        }
        // Python imports a package before its modules.
        let inside = format!("{module}.");
        imports.retain(|name| *name != module && !name.starts_with(&inside));
        facts.failures.extend(failure.map(|error| FailedImport { module, error, is_deferred: false }));
    }
    Ok(Some((None, facts)))
}
