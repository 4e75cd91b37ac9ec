//! The parts of the Python interpreter.

use std::fs::File;
use std::io::{BufReader, Read};
use std::path::Path;

use anyhow::Result;
use ruzstd::decoding::StreamingDecoder;

use crate::Files;
use crate::compiler::{Compiler, GLUE_FLAGS, c_files, flags};

pub(crate) const GLUE_FOLDERS: &[&str] = &[
    "glue",
    "glue/python",
    "glue/python/builtins",
    "glue/python/compiled",
    "glue/python/json",
    "glue/python/linux",
    "glue/python/regex",
];

/// Parts of the standard library that need a screen, a terminal or an installation.
const LEFT_OUT: &[&str] = &["curses/", "ensurepip/", "idlelib/", "pydoc_data/", "tkinter/", "turtle", "venv/"];

/// The wheels use the first form of Wasm's exceptions, which the linker turns into branches.
const WITH_EXCEPTIONS: [&str; 5] = ["-Os", "-w", "-fwasm-exceptions", "-mllvm", "-wasm-use-legacy-eh=true"];
/// What a build of libc++ would write to `__config_site`, as far as the prebuilt one and the wheels depend on it.
const LIBCXX_SETTINGS: [&str; 11] = [
    "ABI_VERSION=2",
    "ABI_NAMESPACE=__2",
    "ASSERTION_SEMANTIC_DEFAULT=_LIBCPP_ASSERTION_SEMANTIC_IGNORE",
    "HARDENING_MODE_DEFAULT=_LIBCPP_HARDENING_MODE_NONE",
    "HAS_LOCALIZATION=1",
    "HAS_MONOTONIC_CLOCK=1",
    "HAS_MUSL_LIBC=1",
    "HAS_THREADS=0",
    "HAS_VENDOR_AVAILABILITY_ANNOTATIONS=0",
    "HAS_WIDE_CHARACTERS=1",
    "PSTL_BACKEND_SERIAL",
];
/// The parts of libc++abi that differ when there are exceptions.
const CXXABI_SOURCES: [&str; 8] = [
    "abort_message",
    "cxa_aux_runtime",
    "cxa_default_handlers",
    "cxa_exception",
    "cxa_exception_storage",
    "cxa_handlers",
    "cxa_personality",
    "fallback_malloc",
];

pub(crate) fn glue(compiler: &Compiler, folders: &[&str]) -> Result<Vec<u8>> {
    // The glue sees one block as several types of object, as CPython does.
    let options = ["-O2", "-msimd128", "-fno-strict-aliasing"];
    let objects = compiler.objects(&c_files(folders)?, &flags(GLUE_FLAGS.into_iter().chain(options)))?;
    // Two functions of one name and different types are only a warning, and one of them is lost.
    compiler.shared_library(&objects, &flags(["-Bsymbolic", "--fatal-warnings"]))
}

/// C++ exceptions and `longjmp`, which the prebuilt libraries lack, from the sources that come with the compiler.
pub(crate) fn exceptions(compiler: &Compiler) -> Result<Vec<u8>> {
    let source = |path: &str| compiler.library.join(path);
    let include = |path: &str| format!("-I{}", source(path).display());
    let mut common = flags(WITH_EXCEPTIONS.into_iter().chain(["-fvisibility=default", "-D_LIBUNWIND_HIDE_SYMBOLS"]));
    common.extend([include("libunwind/include"), format!("-ffile-prefix-map={}=", compiler.library.display())]);

    let c = ["libunwind/src/Unwind-wasm.c", "libc/wasi/libc-top-half/musl/src/setjmp/wasm32/rt.c"];
    let mut objects = compiler.objects(&c.map(source), &common)?;
    common.extend(flags(["-std=c++23", "-D_LIBCXXABI_BUILDING_LIBRARY", "-D_LIBCXXABI_HAS_NO_THREADS"]));
    common.extend(flags(["-D_LIBCPP_BUILDING_LIBRARY"]));
    common.extend(LIBCXX_SETTINGS.map(|setting| format!("-D_LIBCPP_{setting}")));
    common.extend(["libcxxabi/include", "libcxx/include", "libcxx/src"].map(include));
    objects
        .extend(compiler.objects(&CXXABI_SOURCES.map(|name| source(&format!("libcxxabi/src/{name}.cpp"))), &common)?);
    compiler.shared_library(&objects, &[])
}

pub(crate) fn standard_library(package: &Path) -> Result<Files> {
    let archive = StreamingDecoder::new(BufReader::new(File::open(package.join("python-lib.tar.zst"))?))?;
    let mut files = Files::new();
    for entry in tar::Archive::new(archive).entries()? {
        let mut entry = entry?;
        let name = entry.path()?.to_string_lossy().into_owned();
        if name.ends_with(".py") && !LEFT_OUT.iter().any(|prefix| name.starts_with(prefix)) {
            entry.read_to_end(files.entry(name).or_default())?;
        }
    }
    Ok(files)
}
