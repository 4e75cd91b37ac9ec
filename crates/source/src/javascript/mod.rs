//! JavaScript and TypeScript steps. Modules stay modules, so QuickJS links them by the book.

mod chains;
mod expression;
mod gather;
mod link;
mod scan;
mod signature;
mod specifier;
mod transpile;
mod trial;

use oxc_allocator::Allocator;
use oxc_ast::ast::{Program, Statement};
use oxc_diagnostics::OxcDiagnostic;
use oxc_parser::{ParseOptions, Parser};
use oxc_span::SourceType;
use stepbox_policy::{ErrorKind, StepError};

pub use self::chains::{Chain, Key};
pub use self::expression::{Expression, Link, Read};
pub(crate) use self::gather::{gather, requirements};
pub(crate) use self::link::compile;
pub(crate) use self::signature::signature;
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
    let allow_return_outside_function = path.starts_with(NODE_MODULES);
    let options = ParseOptions { preserve_parens: false, allow_return_outside_function, ..ParseOptions::default() };
    let parsed = Parser::new(allocator, source, source_type).with_options(options).parse();
    first_error(path, source, parsed.diagnostics.iter()).map(|()| parsed.program)
}

/// Where the last statement's expression stands, if that is all it is.
pub(crate) fn last_expression(bundle: &Bundle, source: &str) -> Result<Option<std::ops::Range<usize>>, StepError> {
    let source_type = source_type(bundle, &bundle.entry);
    crate::stack::with_stack(&bundle.entry, source, &trial::trial(source_type), || {
        let allocator = Allocator::default();
        let program = parse(&allocator, &bundle.entry, source, source_type)?;
        let span = match program.body.iter().rfind(|statement| !matches!(statement, Statement::EmptyStatement(_))) {
            Some(Statement::ExpressionStatement(last)) => Some(last.span),
            Some(_) => None,
            None => program.directives.last().map(|last| last.span),
        };
        let without_semicolon = |span: oxc_span::Span| {
            span.start as usize..span.end as usize - usize::from(span.source_text(source).ends_with(';'))
        };
        Ok(span.map(without_semicolon))
    })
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
