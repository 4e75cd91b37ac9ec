//! Says what a well-formed component needs that stepbox lacks.

use stepbox_policy::{ErrorKind, StepError};
use wasmparser::{Validator, WasmFeatures};
use wasmtime::Engine;
use wasmtime::component::Component;

use crate::text::cut;

const ASYNC_FEATURES: WasmFeatures = WasmFeatures::CM_ASYNC
    .union(WasmFeatures::CM_ASYNC_STACKFUL)
    .union(WasmFeatures::CM_MORE_ASYNC_BUILTINS)
    .union(WasmFeatures::CM_THREADING)
    .union(WasmFeatures::CM_ERROR_CONTEXT);

fn async_component(evidence: &str) -> String {
    format!(
        "this is an async component, which stepbox does not run: {evidence}; \
         build it for WASI 0.2, with no `async` function, `stream` or `future` in its WIT or its bindings"
    )
}

/// The message for a component that `engine` refuses only because a proposal is not enabled.
pub(super) fn missing_feature(engine: &Engine, binary: &[u8]) -> Option<String> {
    let error = Validator::new_with_features(engine.get_wasm_features()).validate_all(binary).err()?;
    Some(if error.missing_wasm_feature()?.intersects(ASYNC_FEATURES) {
        async_component(error.message())
    } else {
        format!("the component uses a feature of Wasm that stepbox lacks: {}; build it without", error.message())
    })
}

/// `error` is the linker's.
pub(super) fn missing_import(component: &Component, error: &wasmtime::Error) -> StepError {
    let is_wasi_0_3 = |name: &&str| name.starts_with("wasi:") && name.contains("@0.3.");
    let ty = component.component_type();
    let message = match ty.imports(component.engine()).map(|(name, _)| name).find(is_wasi_0_3) {
        Some(name) => async_component(&format!("it imports `{name}`, of WASI 0.3")),
        None => format!("stepbox offers only WASI 0.2, wasi:http and stepbox:host@0.1.0: {error:#}"),
    };
    StepError::new(ErrorKind::Unsupported, cut(message))
}
