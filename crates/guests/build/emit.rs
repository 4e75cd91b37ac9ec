//! Writes resolved libraries out as one module, keeping only the functions that can be reached.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{
    BlockType, CodeSection, ConstExpr, ElementSection, Elements, Encode, EntityType, ExportKind, ExportSection,
    FunctionSection, GlobalSection, GlobalType, ImportSection, Instruction, MemoryType, Module, RefType, TableSection,
    TableType, TypeSection, ValType,
};
use wasmparser::{FuncType, Operator};

use crate::layout::STACK_BYTES;
use crate::resolved::{ABI, Function, Global, Resolved};

pub(crate) fn module(resolved: &Resolved<'_>) -> Result<Vec<u8>> {
    let mut emitter = Emitter { resolved, types: Vec::new(), order: Vec::new(), indices: BTreeMap::new() };
    let mut imports = ImportSection::new();
    let memory = MemoryType { minimum: 0, maximum: None, memory64: false, shared: false, page_size_log2: None };
    imports.import("env", "memory", memory);
    for (position, name) in ABI.iter().enumerate() {
        emitter.function_index(Function::Abi(position));
        imports.import("abi", name, EntityType::Function(emitter.type_of(Function::Abi(position))?));
    }

    let mut exports = ExportSection::new();
    exports.export("enter", ExportKind::Func, emitter.function_index(resolved.enter));
    let table: Vec<_> = resolved.table.iter().map(|function| emitter.function_index(*function)).collect();
    let mut elements = ElementSection::new();
    elements.active(None, &ConstExpr::i32_const(1), Elements::Functions(Cow::Borrowed(&table)));
    let size = table.len() as u64 + 1;
    let mut tables = TableSection::new();
    tables.table(TableType {
        element_type: RefType::FUNCREF,
        table64: false,
        minimum: size,
        maximum: Some(size),
        shared: false,
    });
    let mut globals = GlobalSection::new();
    let stack_pointer = GlobalType { val_type: ValType::I32, mutable: true, shared: false };
    globals.global(stack_pointer, &ConstExpr::i32_const(STACK_BYTES as i32));

    // Writing a body adds the functions that it calls to the end of the order.
    let (mut functions, mut code) = (FunctionSection::new(), CodeSection::new());
    while let Some(&function) = emitter.order.get(ABI.len() + code.len() as usize) {
        functions.function(emitter.type_of(function)?);
        code.raw(&emitter.body(function)?);
    }

    let mut types = TypeSection::new();
    for ty in emitter.types {
        types.ty().func_type(&RoundtripReencoder.func_type(ty)?);
    }
    let mut module = Module::new();
    module.section(&types).section(&imports).section(&functions).section(&tables).section(&globals);
    module.section(&exports).section(&elements).section(&code);
    Ok(module.finish())
}

struct Emitter<'a> {
    resolved: &'a Resolved<'a>,
    types: Vec<FuncType>,
    order: Vec<Function>,
    indices: BTreeMap<Function, u32>,
}

impl Emitter<'_> {
    fn function_index(&mut self, function: Function) -> u32 {
        *self.indices.entry(function).or_insert_with(|| {
            self.order.push(function);
            self.order.len() as u32 - 1
        })
    }

    fn type_index(&mut self, ty: &FuncType) -> u32 {
        let position = self.types.iter().position(|other| other == ty).unwrap_or_else(|| {
            self.types.push(ty.clone());
            self.types.len() - 1
        });
        position as u32
    }

    fn type_of(&mut self, function: Function) -> Result<u32> {
        let (library, index) = match function {
            Function::Initialize => return Ok(self.type_index(&FuncType::new([], []))),
            Function::Defined { library, index } | Function::Missing { library, index } => (library, index as usize),
            Function::Abi(_) => (self.resolved.functions.iter().enumerate())
                .find_map(|(library, functions)| Some((library, functions.iter().position(|f| *f == function)?)))
                .context("the glue leaves an ABI function unused")?,
        };
        let library = &self.resolved.libraries[library];
        Ok(self.type_index(&library.types[library.function_types[index] as usize]))
    }

    fn body(&mut self, function: Function) -> Result<Vec<u8>> {
        let mut body = wasm_encoder::Function::new([]);
        match function {
            Function::Defined { library, index } => return self.relocated_body(library, index),
            Function::Initialize => {
                for initializer in &self.resolved.initializers {
                    body.instructions().call(self.function_index(*initializer));
                }
            }
            Function::Missing { .. } | Function::Abi(_) => drop(body.instructions().unreachable()),
        }
        body.instructions().end();
        Ok(body.into_raw_body())
    }

    /// Copies a body, renumbering what it refers to. Addresses become constants and are added up
    /// here, because fuel is charged for each instruction whether or not the compiler folds it.
    fn relocated_body(&mut self, library: usize, index: u32) -> Result<Vec<u8>> {
        let resolved = self.resolved;
        let parts = &resolved.libraries[library];
        let body = &parts.bodies[index as usize - parts.function_imports.len()];
        let (bytes, origin) = (body.as_bytes(), body.range().start);
        let mut reader = body.get_operators_reader()?;
        let mut out = bytes[..reader.original_position() - origin].to_vec();
        let mut constants: Vec<i32> = Vec::new();
        while !reader.eof() {
            let (operator, start) = reader.read_with_offset()?;
            let callee = |index: u32| resolved.functions[library][index as usize];
            let ty = |index: u32| &parts.types[index as usize];
            let replacement = match operator {
                Operator::I32Const { value } => {
                    constants.push(value);
                    continue;
                }
                Operator::I32Add if constants.len() >= 2 => {
                    let sum = constants.drain(constants.len() - 2..).fold(0, i32::wrapping_add);
                    constants.push(sum);
                    continue;
                }
                Operator::GlobalGet { global_index } => match resolved.globals[library][global_index as usize] {
                    Global::I32(value) => {
                        constants.push(value);
                        continue;
                    }
                    Global::I64(value) => Some(Instruction::I64Const(value)),
                    Global::StackPointer => Some(Instruction::GlobalGet(0)),
                },
                Operator::GlobalSet { global_index } => match resolved.globals[library][global_index as usize] {
                    Global::StackPointer => Some(Instruction::GlobalSet(0)),
                    _ => bail!("{} writes to an address that linking made constant", parts.name),
                },
                Operator::Call { function_index } => {
                    Some(Instruction::Call(self.function_index(callee(function_index))))
                }
                Operator::CallIndirect { type_index, .. } => {
                    Some(Instruction::CallIndirect { type_index: self.type_index(ty(type_index)), table_index: 0 })
                }
                Operator::Block { blockty: wasmparser::BlockType::FuncType(index) } => {
                    Some(Instruction::Block(BlockType::FunctionType(self.type_index(ty(index)))))
                }
                Operator::Loop { blockty: wasmparser::BlockType::FuncType(_) }
                | Operator::If { blockty: wasmparser::BlockType::FuncType(_) }
                | Operator::RefFunc { .. }
                | Operator::ReturnCall { .. }
                | Operator::ReturnCallIndirect { .. } => bail!("cannot relocate {operator:?} in {}", parts.name),
                _ => None,
            };
            for value in constants.drain(..) {
                Instruction::I32Const(value).encode(&mut out);
            }
            match replacement {
                Some(instruction) => instruction.encode(&mut out),
                None => out.extend_from_slice(&bytes[start - origin..reader.original_position() - origin]),
            }
        }
        Ok(out)
    }
}
