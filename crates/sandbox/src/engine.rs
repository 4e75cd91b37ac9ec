//! Wasmtime's configuration.

use std::num::NonZeroUsize;

use stepbox_linker::{COMPILED_SLOTS, MAX_TABLE_SLOTS};
use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

pub(crate) const MAX_TABLE_ELEMENTS: usize = MAX_TABLE_SLOTS + COMPILED_SLOTS as usize;
/// A trap with this many frames is taken to be deep in a recursion.
pub(crate) const BACKTRACE_FRAMES: NonZeroUsize = NonZeroUsize::new(64).unwrap();

/// What one slot holds. A component that needs more takes several.
pub(crate) const TABLES_PER_SLOT: u32 = 4;
pub(crate) const MAX_MEMORIES: u32 = 8;
const MAX_CORE_INSTANCES: u32 = 200;

/// The interpreters check their own C stack, and that check must fire before this one does.
const WASM_STACK_BYTES: usize = 12 << 20;
/// Host functions run on what is left of the fiber, and overflowing that would abort the process.
const FIBER_STACK_BYTES: usize = WASM_STACK_BYTES + (2 << 20);

/// Changed pages up to this size are restored in place, which is faster than faulting them in again.
const RESIDENT_BYTES_PER_SLOT: usize = 8 << 20;
/// The rest of a stack is given back after each run, or deep recursion would hold it for good.
const RESIDENT_STACK_BYTES: usize = 32 << 10;
/// Slots for starting the interpreters, which no run may hold up.
pub(crate) const BOOT_SLOTS: u32 = 8;
const MAX_IDLE_WARM_SLOTS: u32 = 64;

/// How sandboxes get their address space.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Layout {
    /// 4 GiB for each memory, which makes bounds checks unnecessary.
    Roomy,
    /// Little more than is used, with bounds checks in the code.
    Tight,
}

impl Layout {
    /// The reverse of `as u8`, for a helper process.
    pub(crate) fn from_byte(byte: u8) -> Self {
        if byte == Self::Tight as u8 { Self::Tight } else { Self::Roomy }
    }
}

/// Each kind has an engine of its own, because they are metered differently.
#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Guests {
    /// Their code charges its own fuel.
    Interpreters,
    /// Wasmtime counts their fuel.
    Components,
}

/// The settings that compiled code depends on.
pub(crate) fn compiler_config(guests: Guests, layout: Layout) -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(guests == Guests::Components)
        .wasm_branch_hinting(guests == Guests::Interpreters)
        .max_wasm_stack(WASM_STACK_BYTES)
        .async_stack_size(FIBER_STACK_BYTES)
        .wasm_memory64(false)
        .relaxed_simd_deterministic(true)
        .wasm_backtrace_max_frames(Some(BACKTRACE_FRAMES))
        .native_unwind_info(false)
        .generate_address_map(false)
        .memory_guaranteed_dense_image_size(256 << 20);
    if let Layout::Tight = layout {
        config.memory_reservation(0).memory_reservation_for_growth(32 << 20).memory_guard_size(64 << 10);
    }
    config
}

/// Reserves the address space for `slots`, or falls back to slower sandboxes if that is refused.
pub(crate) fn start(guests: Guests, slots: u32, notify: &dyn Fn(&str)) -> wasmtime::Result<(Engine, Layout)> {
    pooled(guests, slots).map(|engine| (engine, Layout::Roomy)).or_else(|error| {
        let cause = error.root_cause();
        notify(&format!("cannot reserve address space for the pool ({cause}), so steps run more slowly"));
        Ok((Engine::new(&compiler_config(guests, Layout::Tight))?, Layout::Tight))
    })
}

fn pooled(guests: Guests, slots: u32) -> wasmtime::Result<Engine> {
    let (tables, instances) = match guests {
        // The image, the code and the compiled functions.
        Guests::Interpreters => (1, 2 + COMPILED_SLOTS),
        Guests::Components => (TABLES_PER_SLOT, MAX_CORE_INSTANCES),
    };
    // Without the kernel's list of changed pages, all of the resident size is copied at every reset.
    let resident = if PoolingAllocationConfig::is_pagemap_scan_available() { RESIDENT_BYTES_PER_SLOT } else { 0 };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_memories(slots)
        .total_tables(slots * tables)
        .total_core_instances(slots * instances)
        .max_core_instances_per_component(MAX_CORE_INSTANCES)
        .max_memories_per_module(MAX_MEMORIES)
        .max_tables_per_module(TABLES_PER_SLOT)
        .max_core_instance_size(8 << 20)
        .max_component_instance_size(16 << 20)
        .table_elements(MAX_TABLE_ELEMENTS)
        .async_stack_keep_resident(RESIDENT_STACK_BYTES)
        .table_keep_resident(128 << 10)
        .linear_memory_keep_resident(resident)
        .max_unused_warm_slots(MAX_IDLE_WARM_SLOTS.min(slots))
        .pagemap_scan(Enabled::Auto);
    Engine::new(
        compiler_config(guests, Layout::Roomy)
            .async_stack_zeroing(true)
            .allocation_strategy(InstanceAllocationStrategy::Pooling(pool)),
    )
}
