//! What the native module of a package may be made of, and may import. Such a module is untrusted.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{BlockType, FunctionBody, Operator, Validator, WasmFeatures};

use crate::library::{Library, STACK_POINTER};
use crate::unwind::{LOCALS_PER_CATCH, tag_number};

const FEATURES: WasmFeatures = WasmFeatures::LIME1
    .union(WasmFeatures::SIMD)
    .union(WasmFeatures::BULK_MEMORY)
    .union(WasmFeatures::EXCEPTIONS)
    .union(WasmFeatures::LEGACY_EXCEPTIONS);

/// Wasmtime's limit, which the linked function must keep to as well, less the one that the fuel charges add.
const MAX_LOCALS: u64 = 49_999;

/// So that it stays under Wasmtime's limit when linking has made each call four or five times as long.
const MAX_BODY_BYTES: usize = 1536 << 10;

/// The C APIs of CPython, of C++ and of its exceptions, which are the same under Emscripten.
const REVIEWED_PREFIXES: [&str; 5] = ["Py", "_Py", "_Z", "__cxa_", "_Unwind_"];

/// Whether a package may use the interpreter's function or data `name` as it is.
pub(crate) fn is_reviewed(name: &str) -> bool {
    static NAMES: LazyLock<HashSet<&str>> = LazyLock::new(|| {
        let lines = include_str!("reviewed.txt").lines().filter(|line| !line.starts_with('#'));
        lines.flat_map(str::split_whitespace).collect()
    });
    REVIEWED_PREFIXES.iter().any(|prefix| name.starts_with(prefix)) || NAMES.contains(name)
}

/// Reads a package's module, unless it holds something that cannot be linked. The error speaks of it as "it".
pub(crate) fn admit<'a>(path: &'a str, bytes: &'a [u8]) -> Result<Library<'a>> {
    Validator::new_with_features(FEATURES).validate_all(bytes).context("it is not Wasm that can run here")?;
    let library = Library::parse(path, bytes)?;
    ensure!(library.tags.iter().all(|tag| tag_number(tag).is_some()), "it has exceptions of an unknown kind");
    for (body, index) in library.bodies.iter().zip(library.function_imports.len() as u32..) {
        check_body(&library, index, body)?;
    }
    Ok(library)
}

fn check_body(library: &Library<'_>, index: u32, body: &FunctionBody<'_>) -> Result<()> {
    ensure!(body.as_bytes().len() <= MAX_BODY_BYTES, "one of its functions is larger than 1.5MiB");
    let mut locals = library.type_of(index).params().len() as u64;
    for group in body.get_locals_reader()? {
        locals += u64::from(group?.0);
    }
    for operator in body.get_operators_reader()? {
        match operator? {
            Operator::GlobalSet { global_index } => {
                let is_own = global_index as usize >= library.global_imports.len();
                let is_allowed = library.is_global(global_index, STACK_POINTER)
                    || is_own && library.starters.binary_search(&index).is_ok();
                ensure!(is_allowed, "it keeps state in a Wasm global, which an image cannot hold");
            }
            Operator::Catch { .. } | Operator::CatchAll => locals += u64::from(LOCALS_PER_CATCH),
            Operator::Try { blockty: BlockType::FuncType(ty) } => {
                ensure!(library.types[ty as usize].params().is_empty(), "it has a `try` block with parameters")
            }
            Operator::TryTable { .. } | Operator::ThrowRef => {
                bail!("it uses Wasm's newer exceptions, which the wheels for this Python do not")
            }
            Operator::MemoryInit { .. }
            | Operator::DataDrop { .. }
            | Operator::TableInit { .. }
            | Operator::TableCopy { .. }
            | Operator::ElemDrop { .. } => bail!("it changes its table or its segments while it runs"),
            _ => {}
        }
    }
    ensure!(locals <= MAX_LOCALS, "one of its functions has more than {MAX_LOCALS} locals");
    Ok(())
}
