//! Links and compiles an interpreter. With native modules, which are untrusted, a helper process does that.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use stepbox_guests::{NATIVE_SUPPORT, Pack};
use stepbox_helper::{Bounds, Stopped};
use stepbox_linker::{Input, Linked, Refusal};
use stepbox_policy::{ErrorKind, StepError, format_duration, format_size};
use wasmtime::Engine;

use super::program::{Language, NativeModules};
use crate::artifacts::host_fault;
use crate::engine::{Guests, Layout, compiler_config};
use crate::text::cut;

const BOUNDS: Bounds = Bounds { cpu_time: Duration::from_secs(20 * 60), memory: 16 << 30 };
/// More threads gain little, and each takes address space.
const MOST_THREADS: usize = 8;

/// What the helper is asked for. A request ends with its place in [`Product::ALL`].
#[derive(Clone, Copy, PartialEq)]
enum Product {
    Code(Layout),
    Data,
    Refusals,
}

impl Product {
    const ALL: [Self; 4] = [Self::Code(Layout::Roomy), Self::Code(Layout::Tight), Self::Data, Self::Refusals];
}

/// The last byte of an answer.
const MADE: u8 = 0;
const FAILED: u8 = 1;

stepbox_helper::job!(LINK, answer);

pub(super) fn announcement(language: Language, native: &NativeModules) -> String {
    if native.by_path.is_empty() {
        return format!("compiling the {language:?} interpreter; this takes some seconds, and only once");
    }
    let packages: BTreeSet<_> = native.by_path.keys().filter_map(|path| path.split(['/', '.']).next()).collect();
    format!(
        "compiling the Python interpreter with the native code of {}; this takes up to some minutes, and only once",
        Vec::from_iter(packages).join(", ")
    )
}

/// The interpreter's code, as native code for `engine`.
pub(super) fn compiled(
    language: Language,
    native: &NativeModules,
    engine: &Engine,
    layout: Layout,
) -> Result<Vec<u8>, StepError> {
    if !native.by_path.is_empty() {
        return in_helper(native, Product::Code(layout));
    }
    engine.precompile_module(&link(language, &[]).map_err(host_fault)?.code).map_err(host_fault)
}

/// The memory above the stack before the interpreter first runs.
pub(super) fn data(language: Language, native: &NativeModules) -> Result<Vec<u8>, StepError> {
    if !native.by_path.is_empty() {
        return in_helper(native, Product::Data);
    }
    Ok(link(language, &[]).map_err(host_fault)?.data)
}

/// The path of each module that is left out, and why.
pub(super) fn refusals(native: &NativeModules) -> Result<BTreeMap<String, String>, StepError> {
    if native.by_path.is_empty() {
        return Ok(BTreeMap::new());
    }
    serde_json::from_slice(&in_helper(native, Product::Refusals)?).map_err(host_fault)
}

fn link(language: Language, modules: &[(&str, &[u8])]) -> wasmtime::Result<Linked> {
    let own = language.guest().parts;
    let names: Vec<_> = own.iter().chain(NATIVE_SUPPORT.iter().filter(|_| !modules.is_empty())).copied().collect();
    let unpacked = names.iter().map(|name| stepbox_linker::built_in(name)).collect::<Result<Vec<_>, _>>();
    let unpacked = unpacked.map_err(wasmtime::Error::from_anyhow)?;
    let libraries: Vec<_> = names.into_iter().zip(unpacked.iter().map(Vec::as_slice)).collect();
    let (interpreter, support) = libraries.split_at(own.len());
    stepbox_linker::link(Input { interpreter, support, modules }).map_err(wasmtime::Error::from_anyhow)
}

fn in_helper(native: &NativeModules, product: Product) -> Result<Vec<u8>, StepError> {
    let too_much = |what: String| {
        StepError::new(ErrorKind::Unsupported, cut(format!("compiling the native code of the step's packages {what}")))
    };
    let mut request = Pack::write(&native.by_path);
    request.extend(Product::ALL.iter().position(|known| *known == product).map(|place| place as u8));
    let mut output = stepbox_helper::run(&LINK, BOUNDS, &request).map_err(|stopped| match stopped {
        Stopped::OutOfTime => too_much(format!("took more than {} of CPU time", format_duration(BOUNDS.cpu_time))),
        Stopped::OutOfStack => too_much("overflowed the compiler's stack".to_owned()),
        Stopped::OutOfMemory => too_much(format!("needs more than {}", format_size(BOUNDS.memory))),
        Stopped::Failed(error) => host_fault(format!("cannot compile the native code of packages: {error}")),
    })?;
    match output.pop() {
        Some(MADE) => Ok(output),
        _ => Err(too_much(format!("failed: {}", String::from_utf8_lossy(&output)))),
    }
}

fn answer(request: &[u8]) -> Vec<u8> {
    let made = std::panic::catch_unwind(|| make(request).map_err(|error| format!("{error:#}")));
    let (mut answer, tag) = match made.unwrap_or_else(|_| Err("the compiler cannot handle it".to_owned())) {
        Ok(product) => (product, MADE),
        Err(message) => (message.into_bytes(), FAILED),
    };
    answer.push(tag);
    answer
}

fn make(request: &[u8]) -> wasmtime::Result<Vec<u8>> {
    let [pack @ .., product] = request else { wasmtime::bail!("the request is empty") };
    let linked = link(Language::Python, &Pack::new(pack).entries_from("").collect::<Vec<_>>())?;
    match Product::ALL[usize::from(*product)] {
        Product::Data => Ok(linked.data),
        Product::Refusals => {
            let refusals = linked.refusals.into_iter().map(|Refusal { path, reason }| (path, reason));
            Ok(serde_json::to_vec(&refusals.collect::<BTreeMap<_, _>>())?)
        }
        Product::Code(layout) => {
            let engine = Engine::new(&compiler_config(Guests::Interpreters, layout))?;
            let cores = std::thread::available_parallelism().map_or(1, usize::from);
            let threads = rayon::ThreadPoolBuilder::new().num_threads(cores.min(MOST_THREADS)).build()?;
            threads.install(|| engine.precompile_module(&linked.code))
        }
    }
}
