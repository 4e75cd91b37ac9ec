//! The interpreters that stepbox runs, as shared Wasm libraries, and the runtimes that live inside them.
//!
//! This crate holds only bytes and names; `stepbox-linker` links them, and `stepbox-sandbox` compiles and runs them.
//! It is internal to stepbox and makes no promise of stability.

mod layout;
mod op;
mod pack;

pub use layout::{PAGE_BYTES, STACK_BYTES};
pub use op::Op;
pub use pack::Pack;

macro_rules! built {
    ($file:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $file))
    };
}

/// The shared libraries by name, as a [`Pack`]. It lacks those of a language whose cargo feature is off.
pub static LIBRARIES: &[u8] = built!("libraries");

/// A hash of [`LIBRARIES`], of how they are laid out, and of Python's standard library.
pub static FINGERPRINT: &[u8; 32] = built!("hash");

/// What is linked after CPython's own libraries when packages have native code.
pub const NATIVE_SUPPORT: &[&str] =
    &["emscripten.so", "builtins.so", "exceptions.so", "libc++abi.so.zst", "libc++.so.zst"];

/// One language's interpreter.
pub struct Interpreter {
    /// Its parts in [`LIBRARIES`], in the order in which they are linked and initialised.
    pub parts: &'static [&'static str],
    /// The language's standard library, as a [`Pack`] of sources.
    pub library: &'static [u8],
    /// Our code that runs inside the interpreter, as a [`Pack`].
    pub runtime: &'static [u8],
    /// The hash of `runtime`, so that no process has to read all of that.
    pub runtime_hash: &'static [u8; 32],
}

/// QuickJS-ng.
pub static JAVASCRIPT: Interpreter = Interpreter {
    parts: &["quickjs.so", "libc.so.zst", "builtins.so"],
    library: &[],
    runtime: built!("js.runtime"),
    runtime_hash: built!("js.hash"),
};

/// CPython.
pub static PYTHON: Interpreter = Interpreter {
    parts: &[
        "python-glue.so",
        "libc.so.zst",
        "libwasi-emulated-getpid.so.zst",
        "libwasi-emulated-process-clocks.so.zst",
        "libwasi-emulated-signal.so.zst",
        "libpython3.14.so.zst",
    ],
    library: built!("python.library"),
    runtime: built!("python.runtime"),
    runtime_hash: built!("python.hash"),
};

/// The settings that CPython was built with, as Python source.
pub fn python_sysconfig() -> &'static [u8] {
    Pack::new(PYTHON.library).get("_sysconfigdata__wasi_wasm32-wasi.py").unwrap_or_default()
}
