//! Memory images: core modules that define a memory and fill it, copy-on-write.

use stepbox_guests::{PAGE_BYTES, REPLY_ADDRESS_CELL, STACK_BYTES};
use wasm_encoder::{
    CodeSection, ConstExpr, DataSection, ExportKind, ExportSection, Function, FunctionSection, MemArg, MemorySection,
    MemoryType, Module, TypeSection, ValType,
};

/// The module for a memory that holds `data` above an empty stack.
pub(super) fn encode(data: &[u8]) -> Vec<u8> {
    let word = |offset| MemArg { offset, align: 2, memory_index: 0 };
    let mut types = TypeSection::new();
    types.ty().function([ValType::I32; 4], [ValType::I32]);
    types.ty().function([ValType::I32], [ValType::I32]);
    let mut functions = FunctionSection::new();
    functions.function(0).function(1);

    let mut memories = MemorySection::new();
    let pages = (u64::from(STACK_BYTES) + data.len() as u64).div_ceil(PAGE_BYTES.into());
    memories.memory(MemoryType { minimum: pages, maximum: None, memory64: false, shared: false, page_size_log2: None });
    let mut exports = ExportSection::new();
    exports.export("memory", ExportKind::Memory, 0);
    exports.export("reply_address", ExportKind::Func, 0).export("view", ExportKind::Func, 1);

    let mut reply_address = Function::new([]);
    reply_address.instructions().i32_const(REPLY_ADDRESS_CELL as i32).i32_load(word(0)).end();
    // Grows the memory, and describes an empty list at its start. The stack is unused at address 0.
    let mut view = Function::new([]);
    view.instructions().local_get(0).memory_grow(0).drop();
    view.instructions().i32_const(0).i64_const(0).i64_store(word(0)).i32_const(0).end();
    let mut code = CodeSection::new();
    code.function(&reply_address).function(&view);

    let used = data.iter().rposition(|byte| *byte != 0).map_or(0, |last| last + 1);
    let mut segments = DataSection::new();
    segments.active(0, &ConstExpr::i32_const(STACK_BYTES as i32), data[..used].iter().copied());

    let mut module = Module::new();
    module.section(&types).section(&functions).section(&memories).section(&exports).section(&code).section(&segments);
    module.finish()
}
