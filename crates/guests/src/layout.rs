//! Addresses that the linker and the host agree on.

/// The C stack fills the lowest addresses, so that overflowing it traps instead of reaching data.
pub const STACK_BYTES: u32 = 2 << 20;

/// The size of a Wasm page.
pub const PAGE_BYTES: u32 = 1 << 16;
