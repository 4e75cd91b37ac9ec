//! Memory images: modules that define a memory and fill it, copy-on-write.

use stepbox_guests::{PAGE_BYTES, STACK_BYTES};
use wasm_encoder::{ConstExpr, DataSection, ExportKind, ExportSection, MemorySection, MemoryType, Module};

use super::imports::MEMORY;

/// The module for a memory that holds `data` above an empty stack.
pub(super) fn encode(data: &[u8]) -> Vec<u8> {
    let mut memories = MemorySection::new();
    let pages = (u64::from(STACK_BYTES) + data.len() as u64).div_ceil(PAGE_BYTES.into());
    memories.memory(MemoryType { minimum: pages, maximum: None, memory64: false, shared: false, page_size_log2: None });
    let mut exports = ExportSection::new();
    exports.export(MEMORY, ExportKind::Memory, 0);

    let used = data.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let mut segments = DataSection::new();
    segments.active(0, &ConstExpr::i32_const(STACK_BYTES as i32), data[..used].iter().copied());

    let mut module = Module::new();
    module.section(&memories).section(&exports).section(&segments);
    module.finish()
}
