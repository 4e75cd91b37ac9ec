//! Compiles one function from an interpreter's bytecode to a Wasm module. Start at [`compile`].
//!
//! The module works on the interpreter's own objects and calls its runtime, so it runs in the same sandbox. The
//! interpreter's glue finds hot functions, writes the requests and calls the compiled code.
//! This crate is internal to stepbox and makes no promise of stability.

mod javascript;
mod python;
mod refusal;
mod wasm;

pub use refusal::Refusal;
pub use wasm::ENTRY;

/// A longer request is refused.
pub const MAX_REQUEST_BYTES: usize = 64 << 10;

/// Whose bytecode a request holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Language {
    /// QuickJS's.
    JavaScript,
    /// CPython's.
    Python,
}

/// The module for the function in `request`, which comes from a sandbox and may be any bytes.
pub fn compile(language: Language, request: &[u8]) -> Result<Vec<u8>, Refusal> {
    if request.len() > MAX_REQUEST_BYTES {
        return Err(Refusal("the request is too long"));
    }
    match language {
        Language::JavaScript => javascript::compile(request),
        Language::Python => python::compile(request),
    }
}
