//! Builds the libraries that the interpreters are linked from, and packs them and the runtimes into `OUT_DIR`.

mod compiler;
mod cpython;
mod downloads;
mod intrinsics;
mod packages;
mod quickjs;
mod quickjs_compiled;
mod quickjs_runtime;

#[path = "../src/op.rs"]
#[expect(dead_code, unreachable_pub, reason = "shared with the library")]
mod op;
#[path = "../src/pack.rs"]
#[expect(dead_code, unreachable_pub, reason = "shared with the library")]
mod pack;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::{env, fs};

use anyhow::{Context, Result};
use stepbox_toolchain::{COMPILER_VARIABLE, Toolchain};

use crate::compiler::Compiler;
use crate::downloads::Downloads;
use crate::pack::Pack;

type Files = BTreeMap<String, Vec<u8>>;

/// What CPython takes from `componentize-py`, beside the C library.
const PREBUILT: [&str; 6] = [
    "libwasi-emulated-getpid",
    "libwasi-emulated-process-clocks",
    "libwasi-emulated-signal",
    "libpython3.14",
    "libc++abi",
    "libc++",
];

#[expect(clippy::print_stdout, reason = "cargo reads a build script's output")]
fn main() -> Result<()> {
    for input in ["build", "glue", "js", "packages", "python"] {
        println!("cargo::rerun-if-changed={input}");
    }
    for variable in [COMPILER_VARIABLE, packages::PACKAGES_VARIABLE] {
        println!("cargo::rerun-if-env-changed={variable}");
    }
    let out = PathBuf::from(env::var_os("OUT_DIR").context("cargo did not set OUT_DIR")?);
    let [javascript, python] =
        ["JAVASCRIPT", "PYTHON"].map(|name| env::var_os(format!("CARGO_FEATURE_{name}")).is_some());

    let (mut libraries, mut js_runtime, mut python_runtime, mut standard_library) = Default::default();
    if javascript || python {
        let cache_dir = stepbox_toolchain::cache_dir().unwrap_or_else(|| out.clone());
        let toolchain = Toolchain::obtain(&cache_dir, &|notice| println!("cargo::warning={notice}"))?;
        let (compiler, downloads) = (Compiler::new(toolchain, &out)?, Downloads::locate()?);
        libraries = build_libraries(&compiler, &downloads, javascript, python)?;
        if javascript {
            read_sources(Path::new("js"), "", ".js", &mut js_runtime)?;
            packages::add(&mut js_runtime, &cache_dir)?;
            intrinsics::bind(&mut js_runtime);
        }
        if python {
            read_sources(Path::new("python"), "", ".py", &mut python_runtime)?;
            standard_library = cpython::standard_library(&downloads.folder("componentize-py")?)?;
        }
    }

    let [libraries, standard_library] = [libraries, standard_library].map(|files: Files| Pack::write(&files));
    let mut hasher = blake3::Hasher::new();
    hasher.update(&libraries).update(&standard_library);
    // The order of the libraries and the layout of memory decide what is linked from them.
    hasher.update(include_bytes!("../src/lib.rs")).update(include_bytes!("../src/layout.rs"));
    fs::write(out.join("hash"), hasher.finalize().as_bytes())?;
    fs::write(out.join("libraries"), libraries)?;
    fs::write(out.join("python.library"), standard_library)?;
    for (language, files) in [("js", js_runtime), ("python", python_runtime)] {
        let runtime = Pack::write(&files);
        fs::write(out.join(format!("{language}.hash")), blake3::hash(&runtime).as_bytes())?;
        fs::write(out.join(format!("{language}.runtime")), runtime)?;
    }
    Ok(())
}

/// By the names in `src/lib.rs`.
fn build_libraries(compiler: &Compiler, downloads: &Downloads, javascript: bool, python: bool) -> Result<Files> {
    let mut libraries = Files::from([("builtins.so".to_owned(), compiler.builtins()?)]);
    if javascript {
        libraries.insert("quickjs.so".to_owned(), quickjs::build(compiler, downloads)?);
    }
    if python {
        libraries.insert("python-glue.so".to_owned(), cpython::glue(compiler, cpython::GLUE_FOLDERS)?);
        libraries.insert("emscripten.so".to_owned(), cpython::glue(compiler, &["glue/native"])?);
        libraries.insert("exceptions.so".to_owned(), cpython::exceptions(compiler)?);
    }
    let folder = downloads.folder("componentize-py")?;
    for name in PREBUILT.into_iter().filter(|_| python).chain(["libc"]) {
        let file = format!("{name}.so.zst");
        libraries.insert(file.clone(), fs::read(folder.join(&file)).with_context(|| format!("cannot read {file}"))?);
    }
    Ok(libraries)
}

fn read_sources(folder: &Path, prefix: &str, extension: &str, files: &mut Files) -> Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        let name = format!("{prefix}{}", entry.file_name().to_string_lossy());
        if entry.file_type()?.is_dir() {
            read_sources(&entry.path(), &format!("{name}/"), extension, files)?;
        } else if name.ends_with(extension) {
            files.insert(name, fs::read(entry.path())?);
        }
    }
    Ok(())
}
