//! Scripts: preparing them in an interpreter, and running them.
//!
//! Images build on each other: the interpreter's, then that of a set of libraries, then a script's own. A run starts
//! from the script's, or from the one before with the preparing done first. Preparing sees nothing that differs
//! between runs, so both ways reach the same memory and give the same result for the same fuel.

mod abi;
mod argument_encoding;
mod boot;
mod checkpoint;
mod compiling;
mod files;
mod fuel;
mod image;
mod imports;
mod instance;
mod linking;
mod locating;
mod no_grants;
mod pending;
mod preloading;
mod preparing;
mod program;
mod recent;
mod redo;
mod report;
mod returned;
mod saved;
mod session;
mod sources;
mod warm;

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::Bytes;
use stepbox_policy::{ErrorKind, StepError};
use tokio::sync::{OnceCell, Semaphore};

use self::abi::{Dispatcher, Phase};
use self::boot::Interpreter;
use self::checkpoint::Pristine;
use self::compiling::FunctionCompiler;
use self::instance::{Image, Sandbox};
use self::locating::locate;
pub use self::preloading::FailedImport;
use self::preloading::{Preloaded, Preloading};
use self::preparing::Attempt;
pub use self::preparing::Preparing;
pub use self::program::{Language, Libraries, Modules, Package, Program};
use self::recent::Recent;
pub use self::saved::SavedSandbox;
use self::session::Origin;
pub use self::session::{FinishedTurn, SessionSandbox, Turn};
use self::sources::Sources;
use self::warm::WarmInstances;
use crate::artifacts::{blocking, host_fault};
use crate::cache::Artifact;
use crate::pool::Pool;
use crate::scheduler::{Admission, Queueing};
use crate::{Run, RunOutcome};

/// How many interpreters with native modules, and how many images of libraries, stay loaded. Both are mapped files.
const NATIVE_INTERPRETERS: usize = 16;
const LIBRARY_IMAGES: usize = 64;
/// About how many bytes of an image are made in a microsecond.
const IMAGE_BYTES_PER_MICROSECOND: usize = 400;

/// Each takes all cores.
static NATIVE_COMPILERS: Semaphore = Semaphore::const_new(1);

/// An interpreter, or why its native code cannot be compiled. Finding that out again could take many minutes.
type Loaded = Result<Arc<Interpreter>, StepError>;

/// A script with its image.
pub struct PreparedScript {
    image: Arc<Image>,
    sources: Arc<Sources>,
    program: Arc<Program>,
    unset_variables: Vec<String>,
    interpreter_hash: blake3::Hash,
    /// Made for its first session.
    origin: OnceCell<Arc<Origin>>,
}

impl PreparedScript {
    /// Whether none of its libraries has taken a variable of `environment` to be unset.
    pub fn suits(&self, environment: &BTreeMap<String, String>) -> bool {
        !self.unset_variables.iter().any(|name| environment.contains_key(name))
    }
}

/// An interpreter with a script loaded, and the slot that it holds until it is dropped.
struct Instance {
    // Before the admission, so that the slot is free by the time that it is given back.
    sandbox: Sandbox,
    admission: Admission,
    sources: Arc<Sources>,
}

impl Instance {
    fn pristine(mut self) -> Pristine {
        Pristine::of(self.sandbox.memory())
    }

    /// Runs the script under the limits of `run`.
    async fn call(mut self, pool: &Pool, args: Bytes, run: Run) -> RunOutcome {
        let (started, queued_before) = (Instant::now(), self.admission.queued);
        let is_located = self.sources.program.as_ref().is_some_and(|program| program.is_located);
        let host = is_located.then(|| run.host.clone());
        let dispatcher = Box::new(Dispatcher::new(Phase::Run, run, self.sources.clone(), args));
        let entered = self.sandbox.enter(dispatcher, &mut self.admission).await;
        self.admission.end_turn();
        let mut outcome = entered.outcome(&self.sandbox, &self.admission, started, queued_before);
        if let (Some(host), Err(error)) = (host, &mut outcome.result) {
            locate(error, self.sandbox, host, self.sources, pool, &mut self.admission).await;
        }
        outcome
    }
}

/// Prepares and runs scripts.
pub struct Interpreters {
    pool: Arc<Pool>,
    plain: [Arc<OnceCell<Loaded>>; 2],
    native: Recent<OnceCell<Loaded>>,
    libraries: Recent<Preloading>,
    warm: Arc<WarmInstances>,
    compiler: Arc<FunctionCompiler>,
}

impl Interpreters {
    pub(crate) fn new(pool: Arc<Pool>) -> Self {
        let (native, libraries) = (Recent::new(NATIVE_INTERPRETERS), Recent::new(LIBRARY_IMAGES));
        let warm = WarmInstances::new(pool.settings.warm_slots());
        let compiler = Arc::new(FunctionCompiler::new(&pool));
        Self { pool, plain: Default::default(), native, libraries, warm, compiler }
    }

    async fn interpreter(&self, program: &Program) -> Result<Arc<Interpreter>, StepError> {
        let (language, native) = (program.language, &program.libraries.native);
        let is_plain = native.by_path.is_empty();
        let cell =
            if is_plain { self.plain[language as usize].clone() } else { self.native.get_or_default(native.hash) };
        if let Some(loaded) = cell.get() {
            return loaded.clone();
        }
        let (pool, native, compiler) = (self.pool.clone(), native.clone(), self.compiler.clone());
        let load = async move || {
            let is_quick = is_plain || Interpreter::is_compiled(language, &native, &pool);
            let _turn = if is_quick { None } else { NATIVE_COMPILERS.acquire().await.ok() };
            match blocking(move || Interpreter::load(language, &native, &pool, compiler).map(Arc::new)).await {
                Err(error) if error.kind != ErrorKind::Unsupported => Err(error),
                lasting => Ok(lasting),
            }
        };
        // In a task of its own, so that a cancelled run does not waste the compilation.
        tokio::spawn(async move { cell.get_or_try_init(load).await?.clone() }).await.map_err(host_fault)?
    }

    /// `None` while importing the libraries meets a limit.
    async fn preloaded(
        &self,
        interpreter: &Interpreter,
        program: &Program,
        preparing: &Preparing,
    ) -> Result<Option<Arc<Preloaded>>, StepError> {
        let libraries = &program.libraries;
        if libraries.imports.is_empty() {
            return Ok(Some(Arc::new(Preloaded::nothing(interpreter))));
        }
        let key = blake3::keyed_hash(interpreter.hash.as_bytes(), libraries.hash.as_bytes());
        self.libraries.get_or_default(key).get(&self.pool, interpreter, program, preparing).await
    }

    /// Makes and caches the interpreter of `program` and the image of its libraries, and says which imports fail.
    pub async fn preload(&self, program: &Program, preparing: &Preparing) -> Result<Vec<FailedImport>, StepError> {
        let preloaded = self.preloaded(&*self.interpreter(program).await?, program, preparing).await?;
        Ok(preloaded.map(|preloaded| preloaded.facts.failures.clone()).unwrap_or_default())
    }

    /// The path of each native module of `program` that cannot be linked, and why.
    pub async fn refused_modules(&self, program: &Program) -> Result<BTreeMap<String, String>, StepError> {
        let native = program.libraries.native.clone();
        blocking(move || linking::refusals(&native)).await
    }

    /// Makes the image of `program`. Gives `None` while importing its libraries meets a limit.
    pub async fn prepare(
        &self,
        program: Arc<Program>,
        preparing: &Preparing,
    ) -> Result<Option<PreparedScript>, StepError> {
        let interpreter = self.interpreter(&program).await?;
        let Some(preloaded) = self.preloaded(&interpreter, &program, preparing).await? else { return Ok(None) };
        let instance = self.prepare_instance(&interpreter, &preloaded.image, &program, preparing).await?;
        let snapshot = instance.sandbox.snapshot();
        drop(instance.admission);
        let (engine, interpreter_hash) = (self.pool.artifacts.engine.clone(), interpreter.hash);
        let image = blocking(move || {
            let compiled = Artifact::Bytes(engine.precompile_module(&snapshot).map_err(host_fault)?);
            interpreter.code.with_image(&compiled.into_module(&engine)?)
        });
        let unset_variables = preloaded.facts.unset_variables.clone();
        Ok(Some(PreparedScript {
            image: image.await?,
            sources: instance.sources,
            program,
            unset_variables,
            interpreter_hash,
            origin: OnceCell::new(),
        }))
    }

    /// A session that starts from the image of `script`.
    pub async fn session(&self, script: &PreparedScript, preparing: &Preparing) -> Result<SessionSandbox, StepError> {
        let make = async || {
            let mut instance = self.instantiate(script, preparing.queueing).await?;
            instance.sandbox.expose_memory(0, &preparing.own_limits()).await?;
            let pristine = blocking(move || Ok(instance.pristine())).await?;
            let (pool, image) = (self.pool.clone(), script.image.clone());
            Ok::<_, StepError>(Arc::new(Origin { pool, image, pristine, interpreter_hash: script.interpreter_hash }))
        };
        let origin = script.origin.get_or_try_init(make).await?.clone();
        Ok(SessionSandbox::new(origin, script.sources.clone(), self.warm.ticket()))
    }

    /// A fresh instance of the image of `script`.
    async fn instantiate(&self, script: &PreparedScript, queueing: Queueing) -> Result<Instance, StepError> {
        let admission = self.pool.scheduler.admit(1, queueing).await?;
        let sandbox = Sandbox::new(script.image.clone(), &self.pool.budget);
        Ok(Instance { sandbox, admission, sources: script.sources.clone() })
    }

    /// Runs `script` in a fresh instance of its image. `args` must have passed `check_arguments`.
    pub async fn run(&self, script: &PreparedScript, args: Bytes, run: Run) -> RunOutcome {
        if !suits(&script.unset_variables, &run) {
            return Box::pin(self.run_without_image(&script.program, args, run)).await;
        }
        match self.instantiate(script, run.queueing).await {
            Ok(instance) => instance.call(&self.pool, args, run).await,
            Err(error) => error.into(),
        }
    }

    /// Prepares and runs `program` in one instance.
    pub async fn run_without_image(&self, program: &Arc<Program>, args: Bytes, run: Run) -> RunOutcome {
        let started = async {
            let preparing = Preparing { limits: run.limits, queueing: run.queueing };
            let interpreter = self.interpreter(program).await?;
            let preloaded = self.preloaded(&interpreter, program, &preparing).await?;
            // From the interpreter's own image, the run imports the libraries itself.
            let image = preloaded.as_ref().filter(|preloaded| suits(&preloaded.facts.unset_variables, &run));
            let (image, started) = (image.map_or(&interpreter.base, |preloaded| &preloaded.image), Instant::now());
            let instance = self.prepare_instance(&interpreter, image, program, &preparing).await?;
            let spent = started.elapsed().saturating_sub(instance.admission.queued);
            let image_cost = Duration::from_micros((image.bytes / IMAGE_BYTES_PER_MICROSECOND) as u64);
            Ok(RunOutcome {
                share_of_image: spent.div_duration_f64(image_cost),
                ..instance.call(&self.pool, args, run).await
            })
        };
        started.await.unwrap_or_else(|error: StepError| error.into())
    }

    async fn prepare_instance(
        &self,
        interpreter: &Interpreter,
        image: &Arc<Image>,
        program: &Arc<Program>,
        preparing: &Preparing,
    ) -> Result<Instance, StepError> {
        let libraries = Some(program.libraries.clone());
        let sources = Arc::new(Sources { libraries, program: Some(program.clone()), ..interpreter.sources.clone() });
        let mut admission = self.pool.scheduler.admit(1, preparing.queueing).await?;
        let attempt = Attempt {
            phase: Phase::Prepare,
            image,
            sources: &sources,
            input: program.manifest.get().to_owned(),
            limits: preparing.own_limits(),
            pure_host: program.pure_host.clone(),
        };
        let sandbox = attempt.make_and_declare(&self.pool, &mut admission).await?;
        Ok(Instance { sandbox, admission, sources })
    }
}

/// Not if the run sets a variable that a library took to be unset.
fn suits(unset: &[String], run: &Run) -> bool {
    unset.is_empty() || !run.host.environment().iter().any(|(name, _)| unset.contains(name))
}
