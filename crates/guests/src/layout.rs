//! Addresses that the linker and the host agree on.

/// The C stack fills the lowest addresses, so that overflowing it traps instead of reaching data.
///
/// One of the kernel's page tables covers 2 MiB, and a reset scans each that is in use. With the extra page, the part of
/// the stack that most runs keep to shares its table with the data.
pub const STACK_BYTES: u32 = (2 << 20) + PAGE_BYTES;

/// The size of a Wasm page.
pub const PAGE_BYTES: u32 = 1 << 16;
