//! Adds fuel charges to a module. Wasmtime's own would count every block, and slow an interpreter by a third.
//!
//! A charge subtracts from the global `fuel`, and calls the function `refuel` if that leaves it below zero. It counts
//! the instructions on the shortest path since the charge before, so it is no more than the work that was done,
//! apart from a small least charge in code that is not trusted.
//! No loop and no recursion can go round without a charge, and bulk copies pay by the byte.

mod charges;
mod recursion;

use std::collections::HashMap;

use anyhow::{Context, Result};
use wasm_encoder::{BranchHints, CodeSection, Module, RawSection};
use wasmparser::{BranchHint, ExternalKind, FuncType, FunctionBody, KnownCustom, Parser, Payload, TypeRef};

use self::charges::{Meter, Trust, charged};
use self::recursion::recursive_calls;

/// The name under which a module imports or exports its `i64` global of fuel.
pub const FUEL: &str = "fuel";
/// The same for the function that gets more.
pub(crate) const REFUEL: &str = "refuel";

/// What the charges depend on.
#[derive(Default)]
struct Outline<'a> {
    types: Vec<FuncType>,
    /// Of the functions that the module defines.
    function_types: Vec<u32>,
    bodies: Vec<FunctionBody<'a>>,
    imported_functions: u32,
    imported_globals: u32,
    fuel: Option<u32>,
    refuel: Option<u32>,
    hints: HashMap<u32, Vec<BranchHint>>,
    /// All but the code and the hints.
    other_sections: Vec<RawSection<'a>>,
}

impl<'a> Outline<'a> {
    fn of(module: &'a [u8]) -> Result<Self> {
        let mut outline = Self::default();
        for payload in Parser::new(0).parse_all(module) {
            let payload = payload?;
            if !matches!(payload, Payload::CodeSectionStart { .. } | Payload::CustomSection(_)) {
                let section = payload.as_section().map(|(id, range)| RawSection { id, data: &module[range] });
                outline.other_sections.extend(section);
            }
            outline.read(payload)?;
        }
        Ok(outline)
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::TypeSection(types) => self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::FunctionSection(types) => self.function_types = types.into_iter().collect::<Result<_, _>>()?,
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    let (kind, count) = match import.ty {
                        TypeRef::Func(_) => (ExternalKind::Func, &mut self.imported_functions),
                        TypeRef::Global(_) => (ExternalKind::Global, &mut self.imported_globals),
                        _ => continue,
                    };
                    let index = std::mem::replace(count, *count + 1);
                    self.note(import.name, kind, index);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    self.note(export.name, export.kind, export.index);
                }
            }
            Payload::CustomSection(section) => {
                if let KnownCustom::BranchHints(functions) = section.as_known() {
                    for function in functions {
                        let function = function?;
                        self.hints.insert(function.func, function.hints.into_iter().collect::<Result<_, _>>()?);
                    }
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn note(&mut self, name: &str, kind: ExternalKind, index: u32) {
        match (name, kind) {
            (FUEL, ExternalKind::Global) => self.fuel = Some(index),
            (REFUEL, ExternalKind::Func) => self.refuel = Some(index),
            _ => {}
        }
    }
}

/// `module` with charges. It must have no data section. `is_trusted` is asked with the index of each function: one that
/// is not may have been shaped to work much and pay little, so it gets more charges.
pub fn metered(module: &[u8], is_trusted: impl Fn(u32) -> bool) -> Result<Vec<u8>> {
    with_charges(module, is_trusted, Trust::Untrusted)
}

/// The same for the module of a hot function, which the compiler has written.
pub fn metered_function(module: &[u8]) -> Result<Vec<u8>> {
    with_charges(module, |_| false, Trust::Compiled)
}

fn with_charges(module: &[u8], is_trusted: impl Fn(u32) -> bool, others: Trust<'static>) -> Result<Vec<u8>> {
    let outline = Outline::of(module)?;
    let meter = Meter {
        fuel: outline.fuel.context("the module has no fuel")?,
        refuel: outline.refuel.context("the module cannot refuel")?,
        imported_functions: outline.imported_functions,
    };
    let recursive = recursive_calls(&outline.bodies, outline.imported_functions)?;
    let (mut hints, mut code) = (BranchHints::new(), CodeSection::new());
    for ((index, body), ty) in (outline.imported_functions..).zip(&outline.bodies).zip(&outline.function_types) {
        let may_recurse = |callee| recursive.contains(&(index, callee));
        let trust = if is_trusted(index) { Trust::Trusted { may_recurse: &may_recurse } } else { others };
        let parameters = outline.types.get(*ty as usize).context("a function has no type")?.params().len();
        let old_hints = outline.hints.get(&index).map_or(&[][..], Vec::as_slice);
        let (function, new_hints) = charged(body, parameters as u32, old_hints, meter, trust)?;
        code.function(&function);
        hints.function_hints(index, new_hints);
    }

    let mut module = Module::new();
    for section in &outline.other_sections {
        module.section(section);
    }
    module.section(&hints).section(&code);
    Ok(module.finish())
}
