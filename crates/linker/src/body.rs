//! Copies one function into the linked module, renumbering what it refers to.

use std::collections::HashMap;

use anyhow::{Context, Result, bail};
use wasm_encoder::reencode::{Reencode, RoundtripReencoder};
use wasm_encoder::{BlockType, Encode, Instruction, InstructionSink, ValType};
use wasmparser::{FuncType, Operator};

use crate::arity;
use crate::library::Library;
use crate::resolved::{Boundary, Function, Global, Resolved};
use crate::symbols::GLUE;
use crate::unwind::{Unwinder, stop_if_thrown};

const STACK_POINTER: u32 = 0;

/// The functions and types of the linked module, in the order in which they were first needed.
#[derive(Default)]
pub(crate) struct Numbering {
    pub(crate) functions: Vec<Function>,
    pub(crate) types: Vec<FuncType>,
    function_numbers: HashMap<Function, u32>,
    type_numbers: HashMap<FuncType, u32>,
}

impl Numbering {
    pub(crate) fn function(&mut self, function: Function) -> u32 {
        *self.function_numbers.entry(function).or_insert_with(|| {
            self.functions.push(function);
            self.functions.len() as u32 - 1
        })
    }

    pub(crate) fn ty(&mut self, ty: &FuncType) -> u32 {
        *self.type_numbers.entry(ty.clone()).or_insert_with(|| {
            self.types.push(ty.clone());
            self.types.len() as u32 - 1
        })
    }

    fn block_type(&mut self, library: &Library<'_>, ty: wasmparser::BlockType) -> Result<BlockType> {
        Ok(match ty {
            wasmparser::BlockType::FuncType(index) => BlockType::FunctionType(self.ty(&library.types[index as usize])),
            plain => RoundtripReencoder.block_type(plain)?,
        })
    }
}

/// Addresses become constants and are added up here, because fuel is charged for each instruction
/// whether or not the compiler folds it.
pub(crate) fn relocated(
    resolved: &Resolved<'_>,
    numbering: &mut Numbering,
    library: usize,
    index: u32,
) -> Result<wasm_encoder::Function> {
    let parts = &resolved.libraries[library];
    let body = parts.body(index).context("an import was taken for a definition")?;
    let mut locals = Vec::new();
    for group in body.get_locals_reader()? {
        let (count, ty) = group?;
        locals.push((count, RoundtripReencoder.val_type(ty)?));
    }
    let used_locals = parts.type_of(index).params().len() as u32 + locals.iter().map(|(count, _)| count).sum::<u32>();

    let mut out = Vec::new();
    let unwinds = library >= resolved.first_unwinding;
    let mut unwinder =
        unwinds.then(|| Unwinder::new(&mut out, used_locals, parts.type_of(index).results(), &parts.tags));
    let mut constants: Vec<i32> = Vec::new();
    let mut needs_slot_local = false;
    let (mut reader, origin) = (body.get_operators_reader()?, body.range().start);
    while !reader.eof() {
        let (operator, start) = reader.read_with_offset()?;
        let mut may_throw = false;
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
                Global::Constant(value) => {
                    constants.push(value as i32);
                    continue;
                }
                Global::StackPointer => Some(Instruction::GlobalGet(STACK_POINTER)),
            },
            Operator::GlobalSet { global_index } => match resolved.globals[library][global_index as usize] {
                Global::StackPointer => Some(Instruction::GlobalSet(STACK_POINTER)),
                Global::Constant(_) if parts.starters.binary_search(&index).is_ok() => Some(Instruction::Drop),
                Global::Constant(_) => bail!("{} writes to an address that linking made constant", parts.name),
            },
            Operator::Call { function_index } => {
                let callee = resolved.functions[library][function_index as usize];
                may_throw = matches!(callee, Function::Defined { library, .. } if library >= resolved.first_unwinding);
                Some(Instruction::Call(numbering.function(callee)))
            }
            // Wasmtime makes a few moves of a short copy whose length is a constant.
            Operator::MemoryCopy { .. } if library != GLUE && constants.is_empty() => {
                resolved.copy_memory.map(|function| Instruction::Call(numbering.function(function)))
            }
            Operator::MemoryFill { .. } if library != GLUE => {
                resolved.fill_memory.map(|function| Instruction::Call(numbering.function(function)))
            }
            Operator::CallIndirect { type_index, .. } => {
                may_throw = true;
                let type_index = numbering.ty(&parts.types[type_index as usize]);
                Some(Instruction::CallIndirect { type_index, table_index: 0 })
            }
            Operator::Block { blockty } | Operator::Try { blockty } => {
                Some(Instruction::Block(numbering.block_type(parts, blockty)?))
            }
            Operator::Loop { blockty } => Some(Instruction::Loop(numbering.block_type(parts, blockty)?)),
            Operator::If { blockty } => Some(Instruction::If(numbering.block_type(parts, blockty)?)),
            Operator::RefFunc { .. } | Operator::ReturnCall { .. } | Operator::ReturnCallIndirect { .. } => {
                bail!("cannot relocate {operator:?} in {}", parts.name)
            }
            _ => None,
        };
        for value in constants.drain(..) {
            Instruction::I32Const(value).encode(&mut out);
        }
        if let Some(unwinder) = &mut unwinder
            && unwinder.replace(&operator, &mut out)?
        {
            continue;
        }
        if let (Operator::CallIndirect { type_index, .. }, None, Some(boundary)) =
            (&operator, &unwinder, resolved.boundary)
            && let Some(given) = arity::adapted(&parts.types[*type_index as usize])
        {
            call_across(&mut InstructionSink::new(&mut out), numbering, boundary, given, used_locals);
            needs_slot_local = true;
            continue;
        }
        match replacement {
            Some(instruction) => instruction.encode(&mut out),
            None => out.extend_from_slice(&body.as_bytes()[start - origin..reader.original_position() - origin]),
        }
        match (&mut unwinder, resolved.boundary) {
            (Some(unwinder), _) => unwinder.follow(&operator, may_throw, &mut out),
            (None, Some(Boundary { uncaught, .. })) if may_throw => {
                stop_if_thrown(&mut InstructionSink::new(&mut out), numbering.function(uncaught))
            }
            (None, _) => {}
        }
    }
    locals.extend(unwinder.map(|unwinder| (unwinder.extra_locals(), ValType::I32)));
    locals.extend(needs_slot_local.then_some((1, ValType::I32)));
    let mut function = wasm_encoder::Function::new(locals);
    function.raw(out);
    Ok(function)
}

/// An indirect call of the interpreter's with `given` arguments. Only one into a package pays for the checks.
fn call_across(code: &mut InstructionSink<'_>, numbering: &mut Numbering, boundary: Boundary, given: usize, slot: u32) {
    let ty = numbering.ty(&arity::type_with(given));
    code.local_tee(slot).i32_const(boundary.first_slot as i32).i32_sub();
    code.i32_const(boundary.slot_count as i32).i32_ge_u().if_(BlockType::FunctionType(ty));
    code.local_get(slot).call_indirect(0, ty).else_();
    code.local_get(slot).call(numbering.function(Function::Adapter(given)));
    stop_if_thrown(code, numbering.function(boundary.uncaught));
    code.end();
}
