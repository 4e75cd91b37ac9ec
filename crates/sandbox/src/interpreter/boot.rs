//! Makes an interpreter ready for use: compiled, started and saved as its base image.

use std::collections::BTreeMap;
use std::sync::{Arc, Once};
use std::time::Duration;

use stepbox_guests::{FINGERPRINT, Pack};
use stepbox_policy::{Limits, StepError};
use wasmtime::Module;

use super::abi::{Delivery, Dispatcher, Phase};
use super::compiling::FunctionCompiler;
use super::instance::{Code, Image, Sandbox};
use super::no_grants::NoGrants;
use super::program::{Language, NativeModules};
use super::sources::Sources;
use super::{image, imports, linking};
use crate::artifacts::host_fault;
use crate::engine::BOOT_SLOTS;
use crate::meter::Budget;
use crate::pool::Pool;
use crate::scheduler::{Queueing, Scheduler};

pub(super) struct Interpreter {
    pub(super) code: Code,
    pub(super) base: Arc<Image>,
    pub(super) sources: Sources,
    /// Identifies the base image.
    pub(super) hash: blake3::Hash,
}

/// All that the linked module is made from.
fn identity(language: Language, native: &NativeModules) -> Vec<u8> {
    [FINGERPRINT, stepbox_linker::FINGERPRINT.as_bytes(), &[language as u8], native.hash.as_bytes()].concat()
}

impl Interpreter {
    pub(super) fn is_compiled(language: Language, native: &NativeModules, pool: &Pool) -> bool {
        pool.artifacts.has(&pool.artifacts.key("code", &[&identity(language, native)]))
    }

    /// Blocks for some seconds if the cache has nothing yet. Needs a Tokio runtime.
    pub(super) fn load(
        language: Language,
        native: &NativeModules,
        pool: &Pool,
        compiler: Arc<FunctionCompiler>,
    ) -> Result<Self, StepError> {
        let artifacts = &pool.artifacts;
        let engine = &artifacts.engine;
        let announced = Once::new();
        let announce = || announced.call_once(|| (artifacts.notices)(&linking::announcement(language, native)));
        let identity = identity(language, native);
        let code = artifacts.get_or_make(&artifacts.key("code", &[&identity]), || {
            announce();
            linking::compiled(language, native, engine, pool.layout)
        })?;
        let linker = imports::linker(engine, compiler, language.bytecode()).map_err(host_fault)?;
        let code = Code { module: code.into_module(engine)?, linker: Arc::new(linker) };
        let unstarted = || {
            let module = image::encode(&linking::data(language, native)?);
            code.with_image(&Module::from_binary(engine, &module).map_err(host_fault)?)
        };

        let mut sources = Sources::of(language);
        let script = |name| Pack::new(sources.runtime).get(name).unwrap_or_default();
        let boot_script = script(if language == Language::Python { "boot.py" } else { "boot.js" });
        if language == Language::Python {
            let compiler = script("compile_library.py");
            let bytecode = artifacts.get_or_make(&artifacts.key("library", &[FINGERPRINT, compiler]), || {
                announce();
                compile_library(&unstarted()?, &sources, compiler)
            })?;
            sources.bytecode = bytecode.into_bytes()?;
        }

        let hash = blake3::Hasher::new().update(&identity).update(language.guest().runtime_hash).finalize();
        let base = artifacts.get_or_make(&artifacts.key("base", &[hash.as_bytes()]), || {
            let image = unstarted()?;
            let (booted, _) =
                tokio::runtime::Handle::current().block_on(boot(&image, &sources, boot_script.to_vec()))?;
            engine.precompile_module(&booted.snapshot()).map_err(host_fault)
        })?;
        Ok(Self { base: code.with_image(&base.into_module(engine)?)?, code, sources, hash })
    }
}

/// Starts the interpreter with `script`, and returns it with what the script delivered.
async fn boot(image: &Arc<Image>, sources: &Sources, script: Vec<u8>) -> Result<(Sandbox, Vec<u8>), StepError> {
    let mut limits = Limits::default();
    (limits.fuel, limits.timeout) = (u64::MAX, Duration::from_secs(1800));
    let host = Arc::new(NoGrants::new(None));
    let dispatcher = Dispatcher::new(Phase::Boot, host.clone().run(limits), Arc::new(sources.clone()), script.into());
    let mut sandbox = Sandbox::new(image.clone(), &Arc::new(Budget::new(u64::MAX)));
    let mut admission = Scheduler::new(1, Duration::MAX).admit(1, Queueing::Unbounded).await?;
    match sandbox.enter(Box::new(dispatcher), &mut admission).await.result {
        Ok(Delivery::Bytes(bytes)) => Ok((sandbox, bytes)),
        Ok(Delivery::Result(_)) => Err(host_fault("the interpreter ran instead of starting")),
        Err(error) => Err(host_fault(format!("the interpreter cannot start: {error}\n{}", host.logs()))),
    }
}

/// Compiles Python's standard library in several interpreters at once.
fn compile_library(image: &Arc<Image>, sources: &Sources, compiler: &[u8]) -> Result<Vec<u8>, StepError> {
    let names: Vec<_> = Pack::new(sources.language.guest().library).entries_from("").map(|(name, _)| name).collect();
    // A fixed split: marshal's output depends on what the interpreter compiled before.
    let shares = BOOT_SLOTS as usize / 2;
    let runtime = tokio::runtime::Handle::current();
    let compile = |share: usize| {
        let names: Vec<_> = names.iter().copied().skip(share).step_by(shares).collect();
        let script = [compiler, format!("\ndeliver_compiled({names:?})").as_bytes()].concat();
        let (_, output) = runtime.block_on(boot(image, sources, script))?;
        let mut rest = output.as_slice();
        let mut next = |name: &str| {
            let length = u32::from_le_bytes(*rest.split_off(..4)?.first_chunk()?);
            Some((name.to_owned(), rest.split_off(..length as usize)?.to_vec()))
        };
        names
            .into_iter()
            .map(|name| next(name).ok_or_else(|| host_fault("the compiled library is cut short")))
            .collect()
    };
    let compiled: Vec<Result<Vec<_>, StepError>> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..shares).map(|share| scope.spawn(move || compile(share))).collect();
        workers
            .into_iter()
            .map(|worker| worker.join().map_err(|_| host_fault("compiling the library panicked"))?)
            .collect()
    });
    let files: BTreeMap<_, _> = compiled.into_iter().collect::<Result<Vec<_>, _>>()?.into_iter().flatten().collect();
    Ok(Pack::write(&files))
}
