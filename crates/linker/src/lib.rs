//! Links shared Wasm libraries, in the dynamic-linking convention of LLVM, into one module. Start at [`link`].
//!
//! One module with constant addresses instantiates in microseconds, because Wasmtime fills its table lazily.
//! The same libraries linked by the engine take hundreds.
//! This crate is internal to stepbox and makes no promise of stability.

mod arity;
mod body;
mod directory;
mod emit;
mod fuel;
mod library;
mod link;
mod packages;
mod resolved;
mod review;
mod symbols;
mod unwind;

use std::io::Read;

use anyhow::{Context, Result};
pub use emit::{COMPILED_SLOTS, ENTER, TABLE};
pub use fuel::{FUEL, metered, metered_function};
pub use link::{Input, Linked, link};
pub use packages::{MAX_TABLE_SLOTS, Refusal};
pub use resolved::host_functions;
use stepbox_guests::{LIBRARIES, Pack};

/// Changes whenever the same input could be linked differently.
pub const FINGERPRINT: &str = env!("SOURCE_HASH");

/// The library that `stepbox-guests` holds under `name`.
pub fn built_in(name: &str) -> Result<Vec<u8>> {
    let stored = Pack::new(LIBRARIES).get(name).with_context(|| format!("this build of stepbox lacks {name}"))?;
    if !name.ends_with(".zst") {
        return Ok(stored.to_vec());
    }
    let mut bytes = Vec::new();
    ruzstd::decoding::StreamingDecoder::new(stored)?.read_to_end(&mut bytes)?;
    Ok(bytes)
}
