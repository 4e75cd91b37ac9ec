//! Reads one position-independent Wasm module. The module must be valid.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{
    ConstExpr, DataKind, Dylink0Subsection, ElementItems, ElementKind, Export, ExternalKind, FuncType, FunctionBody,
    Import, KnownCustom, Name, NameSectionReader, Operator, Parser, Payload, SymbolFlags, TypeRef, ValType,
};

/// The start of a library's data is aligned to at least this.
const LEAST_ALIGNMENT: u32 = 64;
const MOST_ALIGNMENT_BITS: u32 = 16;

/// The module and the name of an import.
pub(crate) type Symbol<'a> = (&'a str, &'a str);

/// A number, plus the value of an imported global.
#[derive(Clone, Copy)]
pub(crate) struct Address {
    pub(crate) base: Option<u32>,
    pub(crate) offset: i32,
}

#[derive(Default)]
pub(crate) struct Library<'a> {
    pub(crate) name: &'a str,
    pub(crate) data_bytes: u32,
    pub(crate) alignment: u32,
    pub(crate) types: Vec<FuncType>,
    pub(crate) function_imports: Vec<Symbol<'a>>,
    pub(crate) global_imports: Vec<Symbol<'a>>,
    /// The imports that may be missing.
    pub(crate) weak: BTreeSet<&'a str>,
    /// The file names of the libraries that it was linked against.
    pub(crate) needed: Vec<&'a str>,
    /// The type of each function, imported ones first.
    pub(crate) function_types: Vec<u32>,
    pub(crate) bodies: Vec<FunctionBody<'a>>,
    /// The globals after the imported ones, with the values that the start function gives them.
    pub(crate) globals: Vec<Address>,
    /// The name of each kind of exception.
    pub(crate) tags: Vec<&'a str>,
    pub(crate) function_exports: BTreeMap<&'a str, u32>,
    names: Option<NameSectionReader<'a>>,
    /// Offsets from the library's memory base.
    pub(crate) data_exports: BTreeMap<&'a str, u32>,
    pub(crate) start: Option<u32>,
    /// The start function and those that it calls. Only they may set the library's globals.
    pub(crate) starters: Vec<u32>,
    /// The functions at the library's table base.
    pub(crate) table: Vec<u32>,
    /// Each with its offset from the memory base.
    pub(crate) segments: Vec<(u32, &'a [u8])>,
}

impl<'a> Library<'a> {
    pub(crate) fn parse(name: &'a str, bytes: &'a [u8]) -> Result<Self> {
        let mut library = Self { name, alignment: LEAST_ALIGNMENT, ..Self::default() };
        for payload in Parser::new(0).parse_all(bytes) {
            library.read(payload?)?;
        }
        let fits = |(offset, data): &(u32, &[u8])| u64::from(*offset) + data.len() as u64 <= library.data_bytes.into();
        ensure!(library.segments.iter().all(fits), "its data lies outside the memory that it asks for");
        library.apply_start()?;
        Ok(library)
    }

    pub(crate) fn type_of(&self, function: u32) -> &FuncType {
        &self.types[self.function_types[function as usize] as usize]
    }

    /// `None` for an import.
    pub(crate) fn body(&self, function: u32) -> Option<&FunctionBody<'a>> {
        self.bodies.get((function as usize).checked_sub(self.function_imports.len())?)
    }

    /// Those of its own functions that its name section lists, static ones too.
    pub(crate) fn function_names(&self) -> impl Iterator<Item = (&'a str, u32)> {
        let subsections = self.names.clone().into_iter().flatten().map_while(Result::ok);
        let namings = subsections.filter_map(|names| if let Name::Function(map) = names { Some(map) } else { None });
        let namings = namings.flat_map(|map| map.into_iter().map_while(Result::ok));
        namings.filter(|naming| self.body(naming.index).is_some()).map(|naming| (naming.name, naming.index))
    }

    pub(crate) fn is_global(&self, index: u32, name: &str) -> bool {
        self.global_imports.get(index as usize) == Some(&("env", name))
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::CustomSection(section) => match section.as_known() {
                KnownCustom::Dylink0(subsections) => {
                    subsections.into_iter().try_for_each(|subsection| self.read_dylink(subsection?))?;
                }
                KnownCustom::Name(names) => self.names = Some(names),
                _ => {}
            },
            Payload::TypeSection(types) => self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::ImportSection(imports) => imports.into_imports().try_for_each(|import| self.import(import?))?,
            Payload::FunctionSection(types) => {
                self.function_types.extend(types.into_iter().collect::<Result<Vec<_>, _>>()?)
            }
            Payload::MemorySection(_) | Payload::TableSection(_) => {
                bail!("it has a memory or a table of its own, so it is not a shared library")
            }
            Payload::TagSection(tags) => {
                for tag in tags {
                    self.add_tag("", tag?.func_type_idx)?;
                }
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let value = self.address(&global?.init_expr)?;
                    self.globals.push(value);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    self.export(export?);
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(elements) => {
                for element in elements {
                    let element = element?;
                    let (ElementKind::Active { offset_expr, .. }, ElementItems::Functions(functions)) =
                        (element.kind, element.items)
                    else {
                        bail!("it has passive table elements")
                    };
                    let offset = self.offset_from("__table_base", &offset_expr)?;
                    ensure!(offset as usize == self.table.len(), "its table has gaps");
                    self.table.extend(functions.into_iter().collect::<Result<Vec<_>, _>>()?);
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = segment.kind else {
                        bail!("it has passive data, as a module that is built for threads does")
                    };
                    self.segments.push((self.offset_from("__memory_base", &offset_expr)?, segment.data));
                }
            }
            _ => {}
        }
        Ok(())
    }

    fn read_dylink(&mut self, subsection: Dylink0Subsection<'a>) -> Result<()> {
        match subsection {
            Dylink0Subsection::MemInfo(info) => {
                ensure!(info.memory_alignment <= MOST_ALIGNMENT_BITS, "its data must be aligned to more than a page");
                self.data_bytes = info.memory_size;
                self.alignment = LEAST_ALIGNMENT.max(1 << info.memory_alignment);
            }
            Dylink0Subsection::Needed(names) => self.needed.extend(names),
            Dylink0Subsection::ImportInfo(imports) => {
                let weak = imports.iter().filter(|import| import.flags.contains(SymbolFlags::BINDING_WEAK));
                self.weak.extend(weak.map(|import| import.field));
            }
            _ => {}
        }
        Ok(())
    }

    fn import(&mut self, Import { module, name, ty }: Import<'a>) -> Result<()> {
        match ty {
            TypeRef::Func(ty) => {
                self.function_imports.push((module, name));
                self.function_types.push(ty);
            }
            TypeRef::Global(ty) if ty.content_type == ValType::I32 => self.global_imports.push((module, name)),
            TypeRef::Tag(ty) => self.add_tag(name, ty.func_type_idx)?,
            TypeRef::Memory(_) | TypeRef::Table(_) => {}
            _ => bail!("its import `{name}` is neither a function nor an address"),
        }
        Ok(())
    }

    fn add_tag(&mut self, name: &'a str, ty: u32) -> Result<()> {
        ensure!(self.types[ty as usize].params() == [ValType::I32], "it throws something other than an address");
        self.tags.push(name);
        Ok(())
    }

    fn export(&mut self, Export { name, kind, index }: Export<'a>) {
        let own_global = (index as usize).checked_sub(self.global_imports.len()).and_then(|at| self.globals.get(at));
        match (kind, own_global) {
            (ExternalKind::Func, _) if index as usize >= self.function_imports.len() => {
                self.function_exports.insert(name, index);
            }
            (ExternalKind::Global, Some(Address { base: None, offset })) => {
                self.data_exports.insert(name, *offset as u32);
            }
            (ExternalKind::Tag, _) => self.tags[index as usize] = name,
            _ => {}
        }
    }

    fn address(&self, expression: &ConstExpr<'_>) -> Result<Address> {
        let operators = expression.get_operators_reader().into_iter().collect::<Result<Vec<_>, _>>()?;
        let found = operators.split_last().and_then(|(_end, rest)| self.address_at_end(rest));
        found.filter(|(_, length)| length + 1 == operators.len()).map(|(address, _)| address).context(NOT_AN_ADDRESS)
    }

    fn offset_from(&self, base: &str, expression: &ConstExpr<'_>) -> Result<u32> {
        let address = self.address(expression)?;
        ensure!(address.base.is_some_and(|index| self.is_global(index, base)), "it is not position-independent");
        Ok(address.offset as u32)
    }

    /// What the last of `operators` compute, and how many they are.
    fn address_at_end(&self, operators: &[Operator<'_>]) -> Option<(Address, usize)> {
        use Operator::{GlobalGet, I32Add, I32Const};
        let (base, offset, length) = match *operators {
            [.., GlobalGet { global_index }, I32Const { value }, I32Add]
            | [.., I32Const { value }, GlobalGet { global_index }, I32Add] => (Some(global_index), value, 3),
            [.., GlobalGet { global_index }] => (Some(global_index), 0, 1),
            [.., I32Const { value }] => (None, value, 1),
            _ => return None,
        };
        let is_constant = |index| (index as usize) < self.global_imports.len() && !self.is_global(index, STACK_POINTER);
        base.is_none_or(is_constant).then_some((Address { base, offset }, length))
    }

    /// An image holds only memory, so the addresses that the start function puts in globals are worked out here.
    fn apply_start(&mut self) -> Result<()> {
        let operators_of = |library: &Self, function: u32| match library.body(function) {
            Some(body) => body.get_operators_reader()?.into_iter().collect::<Result<Vec<_>, _>>(),
            None => Ok(Vec::new()),
        };
        let Some(start) = self.start else { return Ok(()) };
        let mut starters = BTreeSet::from([start]);
        starters.extend(operators_of(self, start)?.iter().filter_map(|operator| match operator {
            Operator::Call { function_index } => Some(*function_index),
            _ => None,
        }));
        for function in &starters {
            let operators = operators_of(self, *function)?;
            for (at, operator) in operators.iter().enumerate() {
                if let Operator::GlobalSet { global_index } = operator
                    && let Some(own) = (*global_index as usize).checked_sub(self.global_imports.len())
                {
                    self.globals[own] = self.address_at_end(&operators[..at]).context(NOT_AN_ADDRESS)?.0;
                }
            }
        }
        self.starters = starters.into_iter().collect();
        Ok(())
    }
}

pub(crate) const STACK_POINTER: &str = "__stack_pointer";
const NOT_AN_ADDRESS: &str = "one of its globals is not a plain address";
