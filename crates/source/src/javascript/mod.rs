//! JavaScript and TypeScript steps. Modules stay modules, so QuickJS links them by the book.

mod chains;
mod client_names;
mod expression;
mod gather;
mod link;
mod outline;
mod rewrite;
mod scan;
mod signature;
mod snippet;
mod specifier;
mod transpile;
mod trial;

use oxc_allocator::Allocator;
use oxc_ast::ast::Program;
use oxc_diagnostics::OxcDiagnostic;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;
use stepbox_policy::{ErrorKind, StepError};

pub use self::chains::{Chain, Key};
pub(crate) use self::client_names::lacking_client_names;
pub use self::expression::{Expression, Link, Read};
pub(crate) use self::gather::{gather, installed, requirements};
pub(crate) use self::link::{cell, compile};
pub(crate) use self::signature::signature;
pub(crate) use self::snippet::keeping_imports;
use crate::bundle::NODE_MODULES;
use crate::text::located;
use crate::{Bundle, Language};

fn source_type(bundle: &Bundle, path: &str) -> SourceType {
    let typescript = if path == bundle.entry {
        bundle.language == Language::TypeScript
    } else {
        path.ends_with(".ts") || path.ends_with(".mts")
    };
    match typescript {
        true => SourceType::ts().with_module(true),
        false if path.starts_with(NODE_MODULES) => SourceType::unambiguous(),
        false => SourceType::mjs(),
    }
}

fn parse<'a>(
    allocator: &'a Allocator,
    path: &str,
    source: &'a str,
    source_type: SourceType,
) -> Result<Program<'a>, StepError> {
    parse_with(allocator, path, source, source_type, false)
}

/// Allows `return` outside a function, as a snippet or a CommonJS file may have it.
fn parse_leniently<'a>(
    allocator: &'a Allocator,
    path: &str,
    source: &'a str,
    source_type: SourceType,
) -> Result<Program<'a>, StepError> {
    parse_with(allocator, path, source, source_type, true)
}

fn parse_with<'a>(
    allocator: &'a Allocator,
    path: &str,
    source: &'a str,
    source_type: SourceType,
    allow_return_outside_function: bool,
) -> Result<Program<'a>, StepError> {
    let options = ParseOptions { preserve_parens: false, allow_return_outside_function, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, source, source_type).with_options(options).parse();
    first_error(path, source, parsed.diagnostics.iter()).map(|()| parsed.program)
}

fn first_error<'a>(
    path: &str,
    source: &str,
    mut diagnostics: impl Iterator<Item = &'a OxcDiagnostic>,
) -> Result<(), StepError> {
    let Some(error) = diagnostics.find(|diagnostic| diagnostic.severity == oxc_diagnostics::Severity::Error) else {
        return Ok(());
    };
    let offset = error.labels.iter().map(|label| label.offset() as usize).max().unwrap_or(0);
    Err(located(ErrorKind::Syntax, path, source, offset, &error.message))
}
