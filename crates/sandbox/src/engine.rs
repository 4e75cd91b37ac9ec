//! Wasmtime's configuration.

use std::num::NonZeroUsize;

use wasmtime::{Config, Enabled, Engine, InstanceAllocationStrategy, PoolingAllocationConfig};

pub(crate) const MAX_TABLE_ELEMENTS: usize = stepbox_linker::MAX_TABLE_SLOTS;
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

/// The settings that compiled code depends on.
pub(crate) fn compiler_config(layout: Layout) -> Config {
    let mut config = Config::new();
    config
        .consume_fuel(true)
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

pub(crate) fn pooled(slots: u32) -> wasmtime::Result<Engine> {
    // Without the kernel's list of changed pages, all of the resident size is copied at every reset.
    let resident = if PoolingAllocationConfig::is_pagemap_scan_available() { RESIDENT_BYTES_PER_SLOT } else { 0 };
    let mut pool = PoolingAllocationConfig::new();
    pool.total_component_instances(slots)
        .total_stacks(slots)
        .total_memories(slots)
        .total_tables(slots * TABLES_PER_SLOT)
        .total_core_instances(slots * MAX_CORE_INSTANCES)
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
        compiler_config(Layout::Roomy)
            .async_stack_zeroing(true)
            .allocation_strategy(InstanceAllocationStrategy::Pooling(pool)),
    )
}
