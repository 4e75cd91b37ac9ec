//! Makes native code of the functions that a run finds hot, once for all runs.

use std::sync::Arc;
use std::time::Duration;

use stepbox_compiler::Language;
use stepbox_helper::Bounds;
use stepbox_policy::{Compile, StepError};
use tokio::sync::{OnceCell, Semaphore};
use wasmtime::{Engine, Module};

use super::recent::Recent;
use crate::artifacts::{Artifacts, blocking, host_fault};
use crate::engine::{Guests, Layout, compiler_config};
use crate::pool::Pool;
use crate::{Pause, Run};

/// How many compiled functions stay loaded. One has some tens of KiB.
const LOADED_FUNCTIONS: usize = 2048;
/// A run's timeout does not count this much of waiting for the compiler, so that a cold cache does not fail it.
pub(super) const MOST_EXCUSED_WAIT: Duration = Duration::from_secs(1);

/// Cranelift's time can grow faster than its input, so it gets a larger module only in a helper process.
const MOST_BYTES_IN_PROCESS: usize = 32 << 10;
const BOUNDS: Bounds = Bounds { cpu_time: Duration::from_secs(10), memory: 2 << 30 };

stepbox_helper::job!(COMPILE_FUNCTION, answer);

/// `guests/glue/compiling.h` has the same number.
pub(super) const NEVER_HOT: u32 = u32::MAX;

/// At the end of how many slices of fuel a function must be running to be compiled.
/// It counts fuel and not time, and ignores the cache, so that a run's fuel repeats.
pub(super) fn samples_until_hot(run: &Run) -> u32 {
    match run.compile {
        Compile::Always => 0,
        Compile::Auto if run.is_repeated => 2,
        // About as long as compiling a function takes.
        Compile::Auto => 200,
        _ => NEVER_HOT,
    }
}

pub(super) struct FunctionCompiler {
    artifacts: Artifacts,
    layout: Layout,
    /// `None` for a function that was refused.
    loaded: Recent<OnceCell<Option<Module>>>,
    turns: Arc<Semaphore>,
}

impl FunctionCompiler {
    pub(super) fn new(pool: &Pool) -> Self {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Self {
            artifacts: pool.artifacts.for_functions(),
            layout: pool.layout,
            loaded: Recent::new(LOADED_FUNCTIONS),
            turns: Arc::new(Semaphore::new(cores)),
        }
    }

    /// `None` if the function stays interpreted.
    pub(super) async fn module(&self, language: Language, request: &[u8], wait: &Pause) -> Option<Module> {
        let cell = self.loaded.get_or_default(blake3::keyed_hash(&[language as u8; 32], request));
        if let Some(module) = cell.get() {
            return module.clone();
        }
        let load = async || {
            let turn = self.turns.clone().acquire_owned().await;
            let (artifacts, layout, request) = (self.artifacts.clone(), self.layout, request.to_vec());
            let load = move || {
                // Held here, because the compiler runs on if the run is stopped.
                let _turn = turn;
                let wasm = stepbox_compiler::compile(language, &request).map_err(host_fault)?;
                let wasm = stepbox_linker::metered_function(&wasm).map_err(host_fault)?;
                let key = artifacts.key("function", &[&wasm]);
                let native = match artifacts.get(&key) {
                    Some(native) => native,
                    None => artifacts.put(&key, native_code(wasm, &artifacts.engine, layout)?),
                };
                native.into_copied_module(&artifacts.engine)
            };
            blocking(load).await.ok()
        };
        let _waiting = wait.begin();
        Box::pin(cell.get_or_init(load)).await.clone()
    }
}

fn native_code(mut wasm: Vec<u8>, engine: &Engine, layout: Layout) -> Result<Vec<u8>, StepError> {
    if wasm.len() <= MOST_BYTES_IN_PROCESS {
        return engine.precompile_module(&wasm).map_err(host_fault);
    }
    wasm.push(layout as u8);
    let native = stepbox_helper::run(&COMPILE_FUNCTION, BOUNDS, &wasm).ok().filter(|native| !native.is_empty());
    native.ok_or_else(|| host_fault("the helper did not compile the function"))
}

/// The last byte of `request` is the layout. The answer is empty if compiling fails.
fn answer(request: &[u8]) -> Vec<u8> {
    let (layout, wasm) = request.split_last().unwrap_or((&0, &[]));
    let config = compiler_config(Guests::Interpreters, Layout::from_byte(*layout)).parallel_compilation(false).clone();
    Engine::new(&config).and_then(|engine| engine.precompile_module(wasm)).unwrap_or_default()
}
