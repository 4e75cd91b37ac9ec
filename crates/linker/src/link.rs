//! Gives the libraries fixed addresses, and resolves their imports.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;

use anyhow::{Context, Result, anyhow, ensure};
use stepbox_guests::{PAGE_BYTES, STACK_BYTES};

use crate::directory::{self, Entry};
use crate::fuel::REFUEL;
use crate::library::{Address, Library, STACK_POINTER, Symbol};
use crate::packages::{MAX_MODULES, Packages, Refusal, is_entry_point, keep_linkable, most_slots, package_of};
use crate::resolved::{ABI, Boundary, Function, Global, Initializer, Resolved};
use crate::symbols::{Definition, GLUE, INITIALIZERS, Interpreter, ORIGINAL_PREFIX};
use crate::{arity, emit, review};

/// The flags of the initializers come first after the stack.
const FLAGS_ADDRESS: u32 = STACK_BYTES;
/// How the names of the glue's functions start that compiled code may call.
const RUNTIME_PREFIX: &str = "rt_";
const HEAP_ALIGNMENT: u32 = 64;

/// Named libraries.
#[derive(Clone, Copy, Default)]
pub struct Input<'a> {
    /// The interpreter's own, which are trusted. An earlier one's function replaces a later one's.
    pub interpreter: &'a [(&'a str, &'a [u8])],
    /// More of those, which only native modules need. Exceptions may pass through them.
    pub support: &'a [(&'a str, &'a [u8])],
    /// The native modules of packages, by their paths in the folder of packages. They may be any bytes.
    pub modules: &'a [(&'a str, &'a [u8])],
}

/// An interpreter.
pub struct Linked {
    /// The core module with all of its code. It imports its memory.
    pub code: Vec<u8>,
    /// The memory from the top of the stack to the end of the first heap page.
    pub data: Vec<u8>,
    /// The native modules that it lacks. Importing one fails with the reason.
    pub refusals: Vec<Refusal>,
}

/// Links `input`. A fault in a native module is a refusal, and never an error.
pub fn link(input: Input<'_>) -> Result<Linked> {
    let mut libraries = Vec::new();
    for (name, bytes) in input.interpreter.iter().chain(input.support) {
        libraries.push(Library::parse(name, bytes).with_context(|| format!("cannot link {name}"))?);
    }
    let (first_module, mut refusals) = (libraries.len(), Vec::new());
    for (path, bytes) in input.modules {
        let admitted = match libraries.len() - first_module < MAX_MODULES {
            true => review::admit(path, bytes),
            false => Err(anyhow!("with it, there are more than {MAX_MODULES} native modules")),
        };
        match admitted {
            Ok(library) => libraries.push(library),
            Err(error) => refusals.push(Refusal { path: (*path).to_owned(), reason: format!("{error:#}") }),
        }
    }
    keep_linkable(&mut libraries, first_module, &mut refusals);
    refusals.sort_by(|left, right| left.path.cmp(&right.path));

    let interpreter = Interpreter::of(&libraries[..first_module]);
    let packages = Packages::new(&libraries, first_module, &interpreter);
    let mut linker = Linker::new(&libraries, first_module, &interpreter, packages);
    let functions = (0..libraries.len()).map(|library| linker.functions_of(library)).collect::<Result<Vec<_>>>()?;
    linker.lay_out_table(&functions);
    linker.lay_out_directory(&refusals);
    let globals = (0..libraries.len()).map(|library| linker.globals_of(library)).collect::<Result<_>>()?;

    let export = |name| interpreter.function(name).map(defined).with_context(|| format!("nothing exports `{name}`"));
    // With no module linked, there are no arities, and no slot is a package's.
    let first_slot =
        if libraries.len() > first_module { linker.table_bases[input.interpreter.len()] } else { u32::MAX };
    let slot_count = (1 + linker.table.len() as u32).saturating_sub(first_slot);
    let boundary = |uncaught| Boundary { first_slot, slot_count, arities: linker.arities.start, uncaught };
    let boundary = (!input.modules.is_empty()).then(|| export("uncaught_exception").map(boundary)).transpose()?;
    let glue_exports = libraries.first().into_iter().flat_map(|glue| glue.function_exports.keys().copied());
    let exported =
        [emit::ENTER, REFUEL].into_iter().chain(glue_exports.filter(|name| name.starts_with(RUNTIME_PREFIX)));
    let exports = exported.map(|name| Ok((name, export(name)?))).collect::<Result<_>>()?;
    let (data, initializers) = (linker.data(), linker.initializers()?);
    let resolved = Resolved {
        libraries: &libraries,
        first_unwinding: input.interpreter.len(),
        boundary,
        functions,
        globals,
        table: linker.table,
        initializers,
        copy_memory: export("copy_memory").ok(),
        fill_memory: export("fill_memory").ok(),
        exports,
    };
    Ok(Linked { code: emit::module(&resolved)?, data, refusals })
}

fn defined(Definition { library, at }: Definition) -> Function {
    Function::Defined { library, index: at }
}

struct Linker<'a> {
    libraries: &'a [Library<'a>],
    first_module: usize,
    interpreter: &'a Interpreter<'a>,
    packages: Packages<'a>,
    /// The number of each package's initializer.
    initializer_of: BTreeMap<&'a str, usize>,
    memory_bases: Vec<u32>,
    /// After the data of the libraries come these addresses, the directory and the heap.
    arities: Range<u32>,
    directory: Vec<u8>,
    table_bases: Vec<u32>,
    table: Vec<Function>,
    slots: HashMap<Function, u32>,
}

impl<'a> Linker<'a> {
    fn new(
        libraries: &'a [Library<'a>],
        first_module: usize,
        interpreter: &'a Interpreter<'a>,
        packages: Packages<'a>,
    ) -> Self {
        let names: BTreeSet<_> = libraries[first_module..].iter().map(|module| package_of(module.name)).collect();
        let mut end = FLAGS_ADDRESS + names.len() as u32 + 1;
        let place = |library: &Library<'_>| {
            let base = end.next_multiple_of(library.alignment);
            end = base + library.data_bytes;
            base
        };
        let memory_bases = libraries.iter().map(place).collect();
        let slots = if names.is_empty() { 0 } else { 1 + libraries.iter().map(most_slots).sum::<usize>() };
        Self {
            libraries,
            first_module,
            interpreter,
            packages,
            initializer_of: names.into_iter().zip(1..).collect(),
            memory_bases,
            arities: end..(end + slots as u32).next_multiple_of(4),
            directory: Vec::new(),
            table_bases: Vec::new(),
            table: Vec::new(),
            slots: HashMap::new(),
        }
    }

    fn function(&self, library: usize, name: &str) -> Option<Function> {
        let is_module = library >= self.first_module;
        let found = match library {
            _ if is_module => self.packages.function(library, name),
            GLUE => self.interpreter.function_for_glue(name),
            _ => self.interpreter.function(name),
        };
        found.map(defined)
    }

    fn functions_of(&self, library: usize) -> Result<Vec<Function>> {
        let parts = &self.libraries[library];
        let resolve = |index: u32| {
            let found = match parts.function_imports.get(index as usize) {
                None => Some(defined(self.interpreter.replacement(Definition { library, at: index }))),
                // A package imports from `env` alone, or it has been refused.
                Some(("env", name)) => self.function(library, name),
                Some(("abi", name)) => {
                    let position = ABI.iter().position(|(known, ..)| known == name);
                    Some(Function::Abi(position.context("no such ABI function")?))
                }
                Some(("link", _)) => Some(Function::Initializer(0)),
                Some((module, name)) => {
                    let interface = module.split('@').next().unwrap_or(module);
                    self.function(library, &format!("{interface}.{name}"))
                }
            };
            if let (GLUE, None, Some(("env", name))) = (library, found, parts.function_imports.get(index as usize)) {
                ensure!(!name.starts_with(ORIGINAL_PREFIX), "the glue wants `{name}`, but replaces no such function");
            }
            Ok(found.unwrap_or(Function::Missing { library, index }))
        };
        (0..parts.function_types.len() as u32).map(resolve).collect()
    }

    fn lay_out_table(&mut self, functions: &[Vec<Function>]) {
        for (library, functions) in self.libraries.iter().zip(functions) {
            self.table_bases.push(self.table.len() as u32 + 1);
            for function in library.table.iter().map(|index| functions[*index as usize]) {
                self.table.push(function);
                self.slots.entry(function).or_insert(self.table.len() as u32);
            }
        }
    }

    /// A function has one address in all libraries.
    fn slot(&mut self, function: Function) -> u32 {
        *self.slots.entry(function).or_insert_with(|| {
            self.table.push(function);
            self.table.len() as u32
        })
    }

    fn lay_out_directory(&mut self, refusals: &[Refusal]) {
        let mut entries = Vec::new();
        for (library, module) in self.libraries.iter().enumerate().skip(self.first_module) {
            let start = self.slot(Function::Initializer(self.initializer_of[package_of(module.name)]));
            let exported = module.function_exports.iter().filter(|(name, _)| is_entry_point(name));
            let slots = exported.map(|(name, at)| (*name, self.slot(Function::Defined { library, index: *at })));
            entries.push(Entry { path: module.name, refusal: None, start, entry_points: slots.collect() });
        }
        for Refusal { path, reason } in refusals {
            entries.push(Entry { path, refusal: Some(reason), start: 0, entry_points: Vec::new() });
        }
        self.directory = directory::encode(&entries, self.arities.end);
    }

    fn heap(&self) -> Range<u32> {
        let base = (self.arities.end + self.directory.len() as u32).next_multiple_of(HEAP_ALIGNMENT);
        base..(base + PAGE_BYTES).next_multiple_of(PAGE_BYTES)
    }

    fn address(&self, library: usize, name: &str) -> Option<u32> {
        let found = match name {
            _ if library >= self.first_module => self.packages.data(library, name),
            "native_modules" => return Some(self.arities.end),
            "__stack_low" => return Some(0),
            "__stack_high" => return Some(STACK_BYTES),
            "__heap_base" => return Some(self.heap().start),
            "__heap_end" => return Some(self.heap().end),
            _ => self.interpreter.scope.data.get(name).copied(),
        };
        found.map(|Definition { library, at }| self.memory_bases[library].wrapping_add(at))
    }

    /// A weak symbol that is missing has the address 0.
    fn global(&mut self, library: usize, import: Symbol<'_>) -> Option<Global> {
        Some(Global::Constant(match import {
            ("env", STACK_POINTER) => return Some(Global::StackPointer),
            ("env", "__memory_base") => self.memory_bases[library],
            ("env", "__table_base") => self.table_bases[library],
            ("GOT.func", name) => self.function(library, name).map_or(0, |function| self.slot(function)),
            ("GOT.mem", name) => self.address(library, name).or(self.libraries[library].weak.get(name).map(|_| 0))?,
            _ => return None,
        }))
    }

    fn globals_of(&mut self, library: usize) -> Result<Vec<Global>> {
        let parts = &self.libraries[library];
        let mut globals = Vec::new();
        for import in &parts.global_imports {
            let global = self.global(library, *import);
            globals.push(global.with_context(|| format!("nothing provides {import:?} to {}", parts.name))?);
        }
        for Address { base, offset } in &parts.globals {
            let base = match base.map(|index| globals[index as usize]) {
                Some(Global::Constant(base)) => base,
                _ => 0,
            };
            globals.push(Global::Constant(base.wrapping_add_signed(*offset)));
        }
        Ok(globals)
    }

    fn data(&self) -> Vec<u8> {
        let mut data = vec![0; (self.heap().end - STACK_BYTES) as usize];
        let mut put = |address: u32, bytes: &[u8]| {
            data[(address - STACK_BYTES) as usize..][..bytes.len()].copy_from_slice(bytes);
        };
        for (library, base) in self.libraries.iter().zip(&self.memory_bases) {
            for (offset, bytes) in &library.segments {
                put(base + offset, bytes);
            }
        }
        for (function, address) in
            self.table.iter().zip(self.arities.start + 1..).filter(|_| !self.initializer_of.is_empty())
        {
            let found = match function {
                Function::Defined { library, index } => arity::arity_of(self.libraries[*library].type_of(*index)),
                _ => arity::OTHER,
            };
            put(address, &[found]);
        }
        put(self.arities.end, &self.directory);
        data
    }

    /// A package's code first runs when it is imported, so under the limits of a step that wants it.
    fn initializers(&self) -> Result<Vec<Initializer>> {
        let mut members = vec![Vec::new(); self.initializer_of.len() + 1];
        let number_of = |library: usize| match library < self.first_module {
            true => 0,
            false => self.initializer_of[package_of(self.libraries[library].name)],
        };
        // A library needs all that those it needs do, so this starts it after them.
        let mut in_order: Vec<_> = (0..self.libraries.len()).collect();
        in_order.sort_by_key(|library| self.packages.needed(*library).len());
        for library in in_order {
            members[number_of(library)].push(library);
        }

        let mut initializers = Vec::new();
        for (libraries, flag) in members.iter().zip(FLAGS_ADDRESS..) {
            let mut needed = BTreeSet::new();
            for library in libraries.iter().filter(|library| **library >= self.first_module) {
                needed.extend(self.packages.providers(*library)?.into_iter().map(number_of));
            }
            let mut calls: Vec<_> = needed.into_iter().map(Function::Initializer).collect();
            for export in std::iter::once(None).chain(INITIALIZERS.map(Some)) {
                for &library in libraries {
                    let parts = &self.libraries[library];
                    let index = export.map_or(parts.start, |name| parts.function_exports.get(name).copied());
                    let own = index.filter(|index| parts.body(*index).is_some());
                    calls.extend(own.map(|index| Function::Defined { library, index }));
                }
            }
            initializers.push(Initializer { flag, calls });
        }
        Ok(initializers)
    }
}
