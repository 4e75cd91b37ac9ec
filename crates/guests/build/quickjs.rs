//! The parts of the JavaScript interpreter.

use std::fs;
use std::path::Path;

use anyhow::{Result, ensure};

use crate::library::Library;
use crate::link::{self, Linked};

const GLUE: &[&str] = &["abi", "arguments", "quickjs", "quickjs-regexp", "quickjs-values"];

/// The BLAKE3 hash of the one module that the indices below and `glue/quickjs.wat` describe.
const MODULE_HASH: &str = "7d7d8e8896cfe9075da3f51d01252aa61096435720b808b72c0f037ae234a07f";

/// The module has no names. `docs/architecture.md` says how to find these in a new version.
const FUNCTIONS: &[(&str, u32)] = &[
    ("create_context", 38),
    ("lre_exec", 595),
    ("js_arena_malloc", 618),
    ("js_free_rt", 622),
    ("JS_ThrowTypeError", 642),
    ("JS_CallInternal", 645),
    ("js_free_value_rt", 647),
    ("JS_NewCFunction3", 661),
    ("JS_NewObjectFromShape", 663),
    ("JS_NewStringLen", 738),
    ("JS_ToCStringLen2", 748),
    ("JS_NewArrayFrom", 760),
    ("strlen", 1602),
    ("malloc", 1613),
    ("free", 1614),
];

/// Where `create_context` leaves the `JSContext` pointer, from the start of the module's data.
const CONTEXT_OFFSET: u32 = 149_168;

pub(crate) fn link(package: &Path) -> Result<Linked> {
    let module = fs::read(package.join("prebuilt/runtime-sync.wasm"))?;
    let hash = blake3::hash(&module).to_hex();
    ensure!(hash.as_str() == MODULE_HASH, "the glue was written for another QuickJS module than {hash}");

    let glue = GLUE.iter().map(|name| wat::parse_file(format!("glue/{name}.wat"))).collect::<Result<Vec<_>, _>>()?;
    let mut libraries =
        GLUE.iter().zip(&glue).map(|(name, bytes)| Library::parse(name, bytes)).collect::<Result<Vec<_>>>()?;
    let mut engine = Library::parse("quickjs", &module)?;
    engine.function_exports.extend(FUNCTIONS.iter().copied());
    engine.data_exports.insert("quickjs_context", CONTEXT_OFFSET);
    libraries.push(engine);
    link::link(&libraries)
}
