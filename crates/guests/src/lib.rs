//! The interpreters that stepbox runs, as Wasm, and the runtimes that live inside them.
//!
//! The build script links each prebuilt interpreter with the glue in `glue/` into one core module.
//! This crate holds only bytes and names; `stepbox-sandbox` compiles and runs them.
//! It is internal to stepbox and makes no promise of stability.

mod layout;
mod op;
mod pack;

pub use layout::{PAGE_BYTES, REPLY_ADDRESS_CELL, STACK_BYTES};
pub use op::Op;
pub use pack::Pack;

macro_rules! built {
    ($file:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $file))
    };
}

/// The component that joins an interpreter's code to a memory image, in the text format.
pub const COMPONENT: &str = include_str!("../wit/interpreter.wat");

/// One language's interpreter.
pub struct Interpreter {
    /// The core module with all of the interpreter's code. It imports its memory.
    /// It is empty if the language's cargo feature is off.
    pub code: &'static [u8],
    /// The memory above the stack before the interpreter first runs.
    pub data: &'static [u8],
    /// A hash of `code`, `data` and `library`.
    pub fingerprint: &'static [u8; 32],
    /// The language's standard library, as a [`Pack`] of sources.
    pub library: &'static [u8],
    /// Our code that runs inside the interpreter, as a [`Pack`].
    pub runtime: &'static [u8],
}

/// QuickJS-ng.
pub static JAVASCRIPT: Interpreter = Interpreter {
    code: built!("js.wasm"),
    data: built!("js.data"),
    fingerprint: built!("js.hash"),
    library: built!("js.library"),
    runtime: built!("js.runtime"),
};

/// CPython.
pub static PYTHON: Interpreter = Interpreter {
    code: built!("python.wasm"),
    data: built!("python.data"),
    fingerprint: built!("python.hash"),
    library: built!("python.library"),
    runtime: built!("python.runtime"),
};
