//! Reads one position-independent Wasm module, in the dynamic-linking convention of LLVM.

use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use wasmparser::{
    ConstExpr, DataKind, Dylink0Subsection, ElementItems, ElementKind, ExternalKind, FuncType, FunctionBody,
    KnownCustom, Operator, Parser, Payload, TypeRef,
};

/// The data that a module without a `dylink.0` section (our glue) may use.
const GLUE_DATA_BYTES: u32 = 512;

#[derive(Default)]
pub(crate) struct Library<'a> {
    pub(crate) name: &'a str,
    pub(crate) data_bytes: u32,
    pub(crate) types: Vec<FuncType>,
    /// Module and name.
    pub(crate) function_imports: Vec<(&'a str, &'a str)>,
    pub(crate) global_imports: Vec<(&'a str, &'a str)>,
    /// The type of each function, imported ones first.
    pub(crate) function_types: Vec<u32>,
    pub(crate) bodies: Vec<FunctionBody<'a>>,
    pub(crate) globals: Vec<ConstExpr<'a>>,
    pub(crate) function_exports: BTreeMap<&'a str, u32>,
    /// Offsets from the library's memory base.
    pub(crate) data_exports: BTreeMap<&'a str, u32>,
    pub(crate) start: Option<u32>,
    /// The functions at the library's table base.
    pub(crate) table: Vec<u32>,
    pub(crate) segments: Vec<(ConstExpr<'a>, &'a [u8])>,
}

impl<'a> Library<'a> {
    pub(crate) fn parse(name: &'a str, bytes: &'a [u8]) -> Result<Self> {
        let mut library = Self { name, data_bytes: GLUE_DATA_BYTES, ..Self::default() };
        for payload in Parser::new(0).parse_all(bytes) {
            library.read(payload?).with_context(|| format!("cannot link {name}"))?;
        }
        Ok(library)
    }

    fn read(&mut self, payload: Payload<'a>) -> Result<()> {
        match payload {
            Payload::CustomSection(section) => {
                if let KnownCustom::Dylink0(subsections) = section.as_known() {
                    for subsection in subsections {
                        if let Dylink0Subsection::MemInfo(info) = subsection? {
                            self.data_bytes = info.memory_size;
                        }
                    }
                }
            }
            Payload::TypeSection(types) => self.types = types.into_iter_err_on_gc_types().collect::<Result<_, _>>()?,
            Payload::ImportSection(imports) => {
                for import in imports.into_imports() {
                    let import = import?;
                    match import.ty {
                        TypeRef::Func(ty) => {
                            self.function_imports.push((import.module, import.name));
                            self.function_types.push(ty);
                        }
                        TypeRef::Global(_) => self.global_imports.push((import.module, import.name)),
                        TypeRef::Memory(_) | TypeRef::Table(_) => {}
                        other => bail!("unexpected import {other:?}"),
                    }
                }
            }
            Payload::FunctionSection(types) => {
                self.function_types.extend(types.into_iter().collect::<Result<Vec<_>, _>>()?)
            }
            Payload::GlobalSection(globals) => {
                for global in globals {
                    let global = global?;
                    ensure!(!global.ty.mutable, "an image holds only memory, so a mutable global would be lost");
                    self.globals.push(global.init_expr);
                }
            }
            Payload::ExportSection(exports) => {
                for export in exports {
                    let export = export?;
                    if export.kind == ExternalKind::Func {
                        self.function_exports.insert(export.name, export.index);
                    } else if export.kind == ExternalKind::Global {
                        let offset = &self.globals[export.index as usize - self.global_imports.len()];
                        let Operator::I32Const { value } = offset.get_operators_reader().read()? else {
                            bail!("the export {} is not a plain offset", export.name)
                        };
                        self.data_exports.insert(export.name, value as u32);
                    }
                }
            }
            Payload::StartSection { func, .. } => self.start = Some(func),
            Payload::ElementSection(elements) => {
                for element in elements {
                    let element = element?;
                    let (ElementKind::Active { .. }, ElementItems::Functions(functions), true) =
                        (element.kind, element.items, self.table.is_empty())
                    else {
                        bail!("expected one active segment of functions")
                    };
                    self.table = functions.into_iter().collect::<Result<_, _>>()?;
                }
            }
            Payload::CodeSectionEntry(body) => self.bodies.push(body),
            Payload::DataSection(segments) => {
                for segment in segments {
                    let segment = segment?;
                    let DataKind::Active { offset_expr, .. } = segment.kind else { bail!("unexpected passive data") };
                    self.segments.push((offset_expr, segment.data));
                }
            }
            _ => {}
        }
        Ok(())
    }
}
