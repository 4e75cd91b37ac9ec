//! Compiles a user's component in a helper process, because Cranelift has no limits of its own.

use std::panic::{AssertUnwindSafe, catch_unwind};

use stepbox_helper::{Bounds, Stopped};
use stepbox_policy::{ErrorKind, StepError, format_duration, format_size};
use wasmtime::Engine;

use super::unsupported::missing_feature;
use crate::artifacts::host_fault;
use crate::engine::{Guests, Layout, compiler_config};
use crate::text::cut;

/// The last byte of the helper's output.
const COMPILED: u8 = 0;
const INVALID: u8 = 1;
const CORE_MODULE: u8 = 2;
const SWOLLEN: u8 = 3;
const UNSUPPORTED: u8 = 4;

/// Compiled code stays in host memory, so it must be in proportion to its source.
const MAX_GROWTH: usize = 64;
const LEAST_COMPILED_BYTES: usize = 32 << 20;

stepbox_helper::job!(COMPILE, compile_request);

/// Blocks until `source`, in the binary or text format, is compiled or has met a bound.
pub(super) fn in_helper(source: &[u8], layout: Layout, bounds: Bounds) -> Result<Vec<u8>, StepError> {
    let too_much =
        |kind, what| StepError::new(kind, format!("compiling the component {what}; make it smaller or simpler"));
    let request = [source, &[layout as u8]].concat();
    let mut output = stepbox_helper::run(&COMPILE, bounds, &request).map_err(|stopped| match stopped {
        Stopped::OutOfTime => {
            too_much(ErrorKind::Timeout, format!("took more than {} of CPU time", format_duration(bounds.cpu_time)))
        }
        Stopped::OutOfStack => too_much(ErrorKind::Stack, "overflowed the compiler's stack".to_owned()),
        Stopped::OutOfMemory => too_much(ErrorKind::Memory, format!("needs more than {}", format_size(bounds.memory))),
        Stopped::Failed(error) => host_fault(format!("cannot compile the component: {error}")),
    })?;
    match output.pop() {
        Some(COMPILED) => Ok(output),
        Some(SWOLLEN) => Err(too_much(ErrorKind::Memory, format!("makes it more than {MAX_GROWTH} times as large"))),
        Some(CORE_MODULE) => Err(StepError::new(
            ErrorKind::Unsupported,
            "this is a core Wasm module, not a component; build for wasm32-wasip2, or wrap it with `wasm-tools component new`",
        )),
        Some(UNSUPPORTED) => Err(StepError::new(ErrorKind::Unsupported, cut(String::from_utf8_lossy(&output).into()))),
        _ => Err(StepError::new(
            ErrorKind::Syntax,
            cut(format!("this is not a valid component: {}", String::from_utf8_lossy(&output))),
        )),
    }
}

/// The last byte of `request` is the layout.
fn compile_request(request: &[u8]) -> Vec<u8> {
    let (layout, source) = request.split_last().unwrap_or((&0, &[]));
    let mut config = compiler_config(Guests::Components, Layout::from_byte(*layout));
    // One core for each compilation, so that it cannot crowd out the runs.
    config.parallel_compilation(false);
    // An image holds the zeroes between data segments too, however far apart they lie.
    config.memory_guaranteed_dense_image_size((source.len() as u64 * 4).max(1 << 20));
    let compiled =
        Engine::new(&config).ok().and_then(|engine| catch_unwind(AssertUnwindSafe(|| compile(&engine, source))).ok());
    let (tag, mut message) = compiled.unwrap_or_else(|| (INVALID, b"the compiler cannot handle it".to_vec()));
    message.push(tag);
    message
}

fn compile(engine: &Engine, source: &[u8]) -> (u8, Vec<u8>) {
    match wat::parse_bytes(source) {
        Ok(binary) if wasmparser::Parser::is_core_wasm(&binary) => (CORE_MODULE, Vec::new()),
        Ok(binary) => match engine.precompile_component(&binary) {
            Ok(code) if code.len() > LEAST_COMPILED_BYTES.max(source.len() * MAX_GROWTH) => (SWOLLEN, Vec::new()),
            Ok(code) => (COMPILED, code),
            Err(error) => match missing_feature(engine, &binary) {
                Some(message) => (UNSUPPORTED, message.into_bytes()),
                None => (INVALID, format!("{error:#}").into_bytes()),
            },
        },
        Err(error) => (INVALID, error.to_string().into_bytes()),
    }
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use super::*;

    fn compile_large(time: Duration, memory: u64) -> ErrorKind {
        let function =
            format!("(func (param i32) {})", "(if (local.get 0) (then (call 0 (local.get 0))))".repeat(50_000));
        let source = format!("(component (core module {}))", function.repeat(8));
        in_helper(source.as_bytes(), Layout::Roomy, Bounds { cpu_time: time, memory }).unwrap_err().kind
    }

    #[test]
    fn compiled_code_is_in_proportion_to_its_source() {
        let compile = |far: u32, modules: usize| {
            let module =
                format!(r#"(core module (memory 4000) (data (i32.const 0) "a") (data (i32.const {far}) "z"))"#);
            let bounds = Bounds { cpu_time: Duration::from_secs(600), memory: 4 << 30 };
            in_helper(format!("(component {})", module.repeat(modules)).as_bytes(), Layout::Roomy, bounds)
        };
        assert!(compile(250_000_000, 1).unwrap().len() < 1 << 20);
        assert!(compile(1_000_000, 40).unwrap_err().message.contains("times as large"));
    }

    #[test]
    fn a_compilation_is_killed_at_its_time_bound() {
        assert_eq!(compile_large(Duration::from_millis(20), 4 << 30), ErrorKind::Timeout);
    }

    #[test]
    #[cfg(target_os = "linux")]
    fn a_compilation_ends_at_its_memory_bound() {
        assert_eq!(compile_large(Duration::from_secs(600), 1 << 20), ErrorKind::Memory);
    }
}
