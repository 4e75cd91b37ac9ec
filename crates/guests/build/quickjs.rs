//! Builds QuickJS-ng and its glue from source.

use std::path::Path;

use anyhow::Result;

use crate::compiler::{Compiler, GLUE_FLAGS, c_files, flags};

/// `glue/javascript/` includes the other two, for their private parts.
const SOURCES: [&str; 2] = ["dtoa.c", "libunicode.c"];

/// `package` is the crate that carries the source.
pub(crate) fn build(compiler: &Compiler, package: &Path) -> Result<Vec<u8>> {
    let folder = package.join("quickjs");
    let mut sources = c_files(&["glue", "glue/javascript"])?;
    sources.extend(SOURCES.map(|file| folder.join(file)));
    // `EMSCRIPTEN` only selects dispatch by `switch`, which in Wasm is cheaper than computed jumps.
    let mut flags = flags(GLUE_FLAGS.into_iter().chain(["-O3", "-D_GNU_SOURCE", "-DEMSCRIPTEN", "-w"]));
    flags.extend([format!("-I{}", folder.display()), format!("-ffile-prefix-map={}=", folder.display())]);
    compiler.shared_library(&compiler.objects(&sources, &flags)?, &["-Bsymbolic".to_owned()])
}
