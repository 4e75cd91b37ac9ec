//! Writes resolved libraries out as one module, keeping only the functions that can be reached.

use std::borrow::Cow;

use anyhow::{Context, Result};
use stepbox_guests::STACK_BYTES;
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    CodeSection, ConstExpr, ElementSection, Elements, EntityType, ExportKind, ExportSection, FunctionSection,
    GlobalSection, GlobalType, ImportSection, MemArg, MemoryType, Module, RefType, TableSection, TableType,
    TypeSection, ValType,
};
use wasmparser::FuncType;

use crate::arity;
use crate::body::{Numbering, relocated};
use crate::fuel::{FUEL, metered};
use crate::resolved::{ABI, Boundary, Function, Initializer, Resolved};
use crate::unwind::{self, stop_if_thrown};

/// The name of the function that runs a phase.
pub const ENTER: &str = "enter";
/// The name of the table of function pointers.
pub const TABLE: &str = "table";
/// The table ends with this many empty slots, for the functions that a run has compiled.
pub const COMPILED_SLOTS: u32 = 500;

pub(crate) fn module(resolved: &Resolved<'_>) -> Result<Vec<u8>> {
    let mut numbering = Numbering::default();
    let mut imports = ImportSection::new();
    let memory = MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
    imports.import("env", "memory", memory);
    for (position, (name, ..)) in ABI.iter().enumerate() {
        numbering.function(Function::Abi(position));
        imports.import("abi", name, EntityType::Function(numbering.ty(&type_of(resolved, Function::Abi(position))?)));
    }

    let mut exports = ExportSection::new();
    for (name, function) in &resolved.exports {
        exports.export(name, ExportKind::Func, numbering.function(*function));
    }
    let table: Vec<_> = resolved.table.iter().map(|function| numbering.function(*function)).collect();
    let mut elements = ElementSection::new();
    elements.active(None, &ConstExpr::i32_const(1), Elements::Functions(Cow::Borrowed(&table)));
    let size = 1 + table.len() as u64 + u64::from(COMPILED_SLOTS);
    let mut tables = TableSection::new();
    tables.table(TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: size,
        maximum: Some(size),
        shared: false,
    });
    let mut globals = GlobalSection::new();
    let mutable = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
    globals.global(mutable, &ConstExpr::i32_const(STACK_BYTES as i32));
    for _ in unwind::GLOBALS.iter().filter(|_| resolved.boundary.is_some()) {
        globals.global(mutable, &ConstExpr::i32_const(0));
    }
    exports.export(TABLE, ExportKind::Table, 0).export(FUEL, ExportKind::Global, globals.len());
    globals.global(GlobalType { val_type: ValType::I64, ..mutable }, &ConstExpr::i64_const(0));

    // Writing a body adds the functions that it calls to the end of the order.
    let (mut functions, mut code) = (FunctionSection::new(), CodeSection::new());
    while let Some(&function) = numbering.functions.get(ABI.len() + code.len() as usize) {
        functions.function(numbering.ty(&type_of(resolved, function)?));
        code.function(&match function {
            Function::Defined { library, index } => relocated(resolved, &mut numbering, library, index)?,
            Function::Initializer(number) => initializer(resolved, &mut numbering, &resolved.initializers[number]),
            Function::Adapter(given) => {
                let boundary = resolved.boundary.context("an adapter is called where there are no packages")?;
                arity::adapter(given, boundary.arities, |ty| numbering.ty(ty))
            }
            Function::Missing { .. } | Function::Abi(_) => {
                let mut body = wasm_encoder::Function::new([]);
                body.instructions().unreachable().end();
                body
            }
        });
    }

    let mut types = TypeSection::new();
    for ty in numbering.types {
        types.ty().func_type(&RoundtripReencoder.func_type(ty)?);
    }
    let mut module = Module::new();
    module.section(&types).section(&imports).section(&functions).section(&tables).section(&globals);
    module.section(&exports).section(&elements).section(&code);
    metered(&module.finish(), |index| match numbering.functions[index as usize] {
        Function::Defined { library, .. } => library < resolved.first_unwinding,
        _ => true,
    })
}

fn type_of(resolved: &Resolved<'_>, function: Function) -> Result<FuncType> {
    let (library, index) = match function {
        Function::Abi(position) => {
            let (_, params, results) = ABI[position];
            return Ok(FuncType::new(params.iter().copied(), results.iter().copied()));
        }
        Function::Initializer(_) => return Ok(FuncType::new([], [])),
        Function::Adapter(given) => return Ok(arity::type_with(given + 1)),
        Function::Defined { library, index } | Function::Missing { library, index } => (library, index),
    };
    Ok(resolved.libraries[library].type_of(index).clone())
}

fn initializer(
    resolved: &Resolved<'_>,
    numbering: &mut Numbering,
    initializer: &Initializer,
) -> wasm_encoder::Function {
    let flag = MemArg { offset: initializer.flag.into(), align: 0, memory_index: 0 };
    let mut body = wasm_encoder::Function::new([]);
    let mut code = body.instructions();
    code.i32_const(0).i32_load8_u(flag).br_if(0).i32_const(0).i32_const(1).i32_store8(flag);
    for function in &initializer.calls {
        code.call(numbering.function(*function));
        if let Some(Boundary { uncaught, .. }) = resolved.boundary {
            stop_if_thrown(&mut code, numbering.function(uncaught));
        }
    }
    code.end();
    body
}
