//! Collects a function's instructions, locals and imports, and wraps them in a module.

use wasm_encoder::{
    BlockType, BranchHints, CodeSection, EntityType, ExportKind, ExportSection, FuncType, Function, FunctionSection,
    GlobalType, ImportSection, InstructionSink, MemoryType, Module, RefType, TableType, TypeSection, ValType,
};

use super::items::{Item, Label, Likelihood};
use super::structure::structured;
use crate::refusal::Refusal;

/// The name under which a compiled module exports its function.
pub const ENTRY: &str = "run";

/// This bounds the time and memory that it takes to make native code of a function.
const MAX_CODE_BYTES: usize = 192 << 10;

/// A function that the interpreter's glue exports. Its name starts with `rt_`.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct Helper {
    pub(crate) name: &'static str,
    pub(crate) params: &'static [ValType],
    pub(crate) results: &'static [ValType],
}

/// Only the fuel charges call it, which are added to the finished module.
const REFUEL: Helper = Helper { name: "refuel", params: &[], results: &[] };

pub(crate) struct Builder {
    /// The first is that of the function itself.
    types: Vec<FuncType>,
    helpers: Vec<Helper>,
    parameter_count: usize,
    locals: Vec<ValType>,
    label_count: usize,
    items: Vec<Item>,
    /// The instructions since the last item.
    code: Vec<u8>,
}

impl Builder {
    /// The parameters are the first locals. Every path must end in a `return`.
    pub(crate) fn new(params: &[ValType], results: &[ValType]) -> Self {
        Self {
            types: vec![FuncType::new(params.iter().copied(), results.iter().copied())],
            helpers: vec![REFUEL],
            parameter_count: params.len(),
            locals: Vec::new(),
            label_count: 0,
            items: Vec::new(),
            code: Vec::new(),
        }
    }

    /// A new local, which starts as zero.
    pub(crate) fn local(&mut self, ty: ValType) -> u32 {
        self.locals.push(ty);
        (self.parameter_count + self.locals.len() - 1) as u32
    }

    /// For `return` and for instructions that do not branch.
    pub(crate) fn code(&mut self) -> InstructionSink<'_> {
        InstructionSink::new(&mut self.code)
    }

    pub(crate) fn call(&mut self, helper: &Helper) {
        let index = index_in(&mut self.helpers, *helper);
        self.code().call(index);
    }

    pub(crate) fn call_itself(&mut self) {
        self.push(Item::CallItself);
    }

    /// Calls the C function pointer that is on top of the arguments.
    pub(crate) fn call_indirect(&mut self, params: &[ValType], results: &[ValType]) {
        let ty = self.type_index(params, results);
        self.code().call_indirect(0, ty);
    }

    pub(crate) fn label(&mut self) -> Label {
        self.label_count += 1;
        Label(self.label_count - 1)
    }

    /// A label inside an `if` can be reached only from the same arm.
    pub(crate) fn place(&mut self, label: Label) {
        self.push(Item::Place(label));
    }

    /// A jump into the middle of a loop costs that loop a test in each round.
    pub(crate) fn jump(&mut self, label: Label) {
        self.push(Item::Jump(label));
    }

    /// Jumps if the `i32` on the stack is not zero. One unlikely jump to a label makes the code there rare for all.
    pub(crate) fn jump_if(&mut self, label: Label, likelihood: Likelihood) {
        self.push(Item::JumpIf(label, likelihood));
    }

    pub(crate) fn if_(&mut self, likelihood: Likelihood, result: BlockType) {
        self.push(Item::If(likelihood, result));
    }

    pub(crate) fn else_(&mut self) {
        self.push(Item::Else);
    }

    pub(crate) fn end_if(&mut self) {
        self.push(Item::EndIf);
    }

    pub(crate) fn finish(mut self) -> Result<Vec<u8>, Refusal> {
        self.code().unreachable().end();
        self.flush();
        let detour = self.local(ValType::I32);
        let mut function = Function::new_with_locals_types(self.locals.iter().copied());
        let index = self.helpers.len() as u32;
        let body = structured(&self.items, self.label_count, index, detour, function.byte_len())?;
        if body.code.len() > MAX_CODE_BYTES {
            return Err(Refusal("the function is too large"));
        }
        function.raw(body.code);

        let imports = self.imports();
        let mut types = TypeSection::new();
        for ty in &self.types {
            types.ty().func_type(ty);
        }
        let mut hints = BranchHints::new();
        hints.function_hints(index, body.hints);

        let mut module = Module::new();
        module.section(&types).section(&imports).section(FunctionSection::new().function(0));
        module.section(ExportSection::new().export(ENTRY, ExportKind::Func, index));
        module.section(&hints).section(CodeSection::new().function(&function));
        Ok(module.finish())
    }

    fn imports(&mut self) -> ImportSection {
        let memory = MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
        let table =
            TableType { element_type: RefType::FUNCREF, table64: false, minimum: 0, maximum: None, shared: false };
        let fuel = GlobalType { val_type: ValType::I64, mutable: true, shared: false };
        let mut imports = ImportSection::new();
        imports.import("env", "memory", memory).import("env", "table", table).import("env", "fuel", fuel);
        for Helper { name, params, results } in self.helpers.clone() {
            imports.import("env", name, EntityType::Function(self.type_index(params, results)));
        }
        imports
    }

    fn type_index(&mut self, params: &[ValType], results: &[ValType]) -> u32 {
        index_in(&mut self.types, FuncType::new(params.iter().copied(), results.iter().copied()))
    }

    fn push(&mut self, item: Item) {
        self.flush();
        self.items.push(item);
    }

    fn flush(&mut self) {
        if !self.code.is_empty() {
            self.items.push(Item::Code(std::mem::take(&mut self.code)));
        }
    }
}

/// Adds `wanted` if it is not there.
fn index_in<T: PartialEq>(known: &mut Vec<T>, wanted: T) -> u32 {
    let index = known.iter().position(|other| *other == wanted).unwrap_or_else(|| {
        known.push(wanted);
        known.len() - 1
    });
    index as u32
}
