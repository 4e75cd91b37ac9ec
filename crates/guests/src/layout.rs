//! Addresses that the linker and the host agree on.

/// The C stack fills the lowest addresses, so that overflowing it traps instead of reaching data.
pub const STACK_BYTES: u32 = 2 << 20;

/// Holds the address at which the guest wants the next reply. `glue/abi.c` knows it as `reply_cell`.
pub const REPLY_ADDRESS_CELL: u32 = STACK_BYTES;

/// The size of a Wasm page.
pub const PAGE_BYTES: u32 = 1 << 16;
