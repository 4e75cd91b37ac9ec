//! Resolves the symbols of several libraries and gives them fixed addresses.
//!
//! One module with constant addresses instantiates in microseconds, because Wasmtime fills its
//! table lazily. The same libraries linked at run time take hundreds.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{ConstExpr, Operator};

use crate::layout::{PAGE_BYTES, STACK_BYTES};
use crate::library::Library;
use crate::op::Op;
use crate::resolved::{ABI, Function, Global, Resolved};

const DATA_ALIGNMENT: u32 = 64;

/// Every library may export these, and means its own.
const INITIALIZERS: [&str; 2] = ["__wasm_apply_data_relocs", "_initialize"];

#[derive(Default)]
pub(crate) struct Linked {
    pub(crate) code: Vec<u8>,
    /// The memory from the top of the stack to the end of the first heap page.
    pub(crate) data: Vec<u8>,
}

/// Links `libraries`. A function exported by an earlier one replaces that of a later one everywhere,
/// but for an import from `replaced`.
pub(crate) fn link(libraries: &[Library<'_>]) -> Result<Linked> {
    let mut symbols = Symbols::of(libraries);
    let functions: Vec<_> = (0..libraries.len()).map(|library| symbols.functions_of(library)).collect::<Result<_>>()?;
    for (library, functions) in libraries.iter().zip(&functions) {
        symbols.table_bases.push(symbols.table.len() as u32 + 1);
        symbols.table.extend(library.table.iter().map(|index| functions[*index as usize]));
    }
    let globals: Vec<_> = (0..libraries.len()).map(|library| symbols.globals_of(library)).collect::<Result<_>>()?;

    let mut data = vec![0; (symbols.addresses["__heap_end"] - STACK_BYTES) as usize];
    for (library, globals) in libraries.iter().zip(&globals) {
        for (address, bytes) in &library.segments {
            let Global::I32(address) = evaluate(address, globals)? else { bail!("data at no address") };
            data[(address as u32 - STACK_BYTES) as usize..][..bytes.len()].copy_from_slice(bytes);
        }
    }

    let mut initializers = Vec::new();
    for export in [None, Some(INITIALIZERS[0]), Some(INITIALIZERS[1])] {
        for (library, parts) in libraries.iter().enumerate() {
            let index = export.map_or(parts.start, |name| parts.function_exports.get(name).copied());
            initializers.extend(index.map(|index| Function::Defined { library, index }));
        }
    }
    let enter = *symbols.functions.get("enter").context("no library exports `enter`")?;
    let resolved = Resolved { libraries, functions, globals, table: symbols.table, initializers, enter };
    Ok(Linked { code: crate::emit::module(&resolved)?, data })
}

struct Symbols<'a> {
    libraries: &'a [Library<'a>],
    functions: BTreeMap<&'a str, Function>,
    addresses: BTreeMap<&'a str, u32>,
    memory_bases: Vec<u32>,
    table_bases: Vec<u32>,
    table: Vec<Function>,
}

impl<'a> Symbols<'a> {
    fn of(libraries: &'a [Library<'a>]) -> Self {
        let (mut functions, mut addresses, mut memory_bases) = (BTreeMap::new(), BTreeMap::new(), Vec::new());
        let mut base = STACK_BYTES;
        for (library, parts) in libraries.iter().enumerate() {
            for (name, index) in parts.function_exports.iter().filter(|(name, _)| !INITIALIZERS.contains(name)) {
                functions.entry(*name).or_insert(Function::Defined { library, index: *index });
            }
            for (name, offset) in &parts.data_exports {
                addresses.entry(*name).or_insert(base + offset);
            }
            memory_bases.push(base);
            base = (base + parts.data_bytes).next_multiple_of(DATA_ALIGNMENT);
        }
        addresses.extend([
            ("__stack_low", 0),
            ("__stack_high", STACK_BYTES),
            ("__heap_base", base),
            ("__heap_end", (base + PAGE_BYTES).next_multiple_of(PAGE_BYTES)),
        ]);
        Self { libraries, functions, addresses, memory_bases, table_bases: Vec::new(), table: Vec::new() }
    }

    fn functions_of(&self, library: usize) -> Result<Vec<Function>> {
        let parts = &self.libraries[library];
        let mut functions: Vec<_> =
            (0..parts.function_types.len() as u32).map(|index| Function::Defined { library, index }).collect();
        for (name, index) in &parts.function_exports {
            match self.functions.get(name) {
                Some(winner @ Function::Defined { library: owner, .. }) if *owner != library => {
                    functions[*index as usize] = *winner;
                }
                _ => {}
            }
        }
        for (index, (module, name)) in parts.function_imports.iter().enumerate() {
            let symbol = match module.split_once('@') {
                Some((interface, _version)) => format!("{interface}.{name}"),
                None => (*name).to_owned(),
            };
            functions[index] = match *module {
                "abi" => Function::Abi(ABI.iter().position(|known| known == name).context("no such ABI function")?),
                "link" => Function::Initialize,
                "replaced" => (self.libraries.iter().enumerate().skip(library + 1))
                    .find_map(|(library, parts)| {
                        Some(Function::Defined { library, index: *parts.function_exports.get(name)? })
                    })
                    .with_context(|| format!("no later library has a {name} to replace"))?,
                _ => match self.functions.get(symbol.as_str()) {
                    Some(function) => self.replacement(*function),
                    None => Function::Missing { library, index: index as u32 },
                },
            };
        }
        Ok(functions)
    }

    /// A function may have several names, of which an earlier library replaces only one.
    fn replacement(&self, function: Function) -> Function {
        let Function::Defined { library, index } = function else { return function };
        let names = self.libraries[library].function_exports.iter().filter(|(_, other)| **other == index);
        names.filter_map(|(name, _)| self.functions.get(name).copied()).min().unwrap_or(function)
    }

    fn globals_of(&mut self, library: usize) -> Result<Vec<Global>> {
        let parts = &self.libraries[library];
        let mut globals = Vec::new();
        for import in &parts.global_imports {
            let value = match *import {
                ("env", "__stack_pointer") => {
                    globals.push(Global::StackPointer);
                    continue;
                }
                ("env", "__memory_base") => Some(self.memory_bases[library]),
                ("env", "__table_base") => Some(self.table_bases[library]),
                ("GOT.mem", name) => self.addresses.get(name).copied(),
                ("GOT.func", name) => Some(self.table_slot(name)),
                ("op", name) => Op::from_name(name).map(|op| op as u32),
                _ => None,
            };
            let value = value.with_context(|| format!("nothing provides {import:?} to {}", parts.name))?;
            globals.push(Global::I32(value as i32));
        }
        for global in &parts.globals {
            globals.push(evaluate(global, &globals)?);
        }
        Ok(globals)
    }

    /// A function has one address in all libraries. A weak symbol that is missing has address 0.
    fn table_slot(&mut self, name: &str) -> u32 {
        let Some(function) = self.functions.get(name).map(|function| self.replacement(*function)) else { return 0 };
        let position = self.table.iter().position(|other| *other == function).unwrap_or_else(|| {
            self.table.push(function);
            self.table.len() - 1
        });
        position as u32 + 1
    }
}

fn evaluate(expression: &ConstExpr<'_>, globals: &[Global]) -> Result<Global> {
    let mut stack = Vec::new();
    for operator in expression.get_operators_reader() {
        let value = match operator? {
            Operator::I32Const { value } => Global::I32(value),
            Operator::I64Const { value } => Global::I64(value),
            Operator::GlobalGet { global_index } => globals[global_index as usize],
            Operator::I32Add => match (stack.pop(), stack.pop()) {
                (Some(Global::I32(right)), Some(Global::I32(left))) => Global::I32(left.wrapping_add(right)),
                _ => bail!("a constant expression adds something other than addresses"),
            },
            Operator::End => break,
            other => bail!("unexpected {other:?} in a constant expression"),
        };
        stack.push(value);
    }
    ensure!(stack.len() == 1, "a constant expression has {} values", stack.len());
    Ok(stack[0])
}
