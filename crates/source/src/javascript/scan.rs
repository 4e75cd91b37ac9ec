//! Finds what a JavaScript file imports and requires.

use std::ops::Range;

use oxc_allocator::Allocator;
use oxc_ast::AstKind;
use oxc_ast::ast::{
    BindingIdentifier, CallExpression, ExportAllDeclaration, ExportFromDeclaration, Expression, ImportDeclaration,
    ImportDeclarationSpecifier, ImportExpression, Program,
};
use oxc_ast_visit::{Visit, walk};
use stepbox_policy::StepError;

use super::trial::trial;
use super::{NODE_MODULES, parse_leniently, source_type};
use crate::Bundle;
use crate::stack::with_stack;

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum How {
    Static,
    Dynamic,
    Require,
}

/// Where `* as name` stands, and the name.
pub(super) type Namespace = (Range<usize>, String);

pub(super) struct Request {
    pub(super) specifier: String,
    pub(super) how: How,
    /// The exports that are imported by name.
    pub(super) names: Vec<String>,
    pub(super) namespace: Option<Namespace>,
    /// Whether the file may catch its failure: it is an `import()`, or stands in a `try` or a function.
    pub(super) may_be_caught: bool,
}

impl Request {
    /// A package may give `import` and `require` different files, so they are recorded apart.
    pub(super) fn key(&self) -> String {
        if self.how == How::Require { format!("require:{}", self.specifier) } else { self.specifier.clone() }
    }
}

#[derive(Default)]
pub(super) struct Scan {
    pub(super) requests: Vec<Request>,
    pub(super) is_module: bool,
    pub(super) declares_require: bool,
    /// How many functions and `try` statements are around the node that is being visited.
    depth: usize,
}

/// `code` is the file `path` as JavaScript.
pub(super) fn scan(bundle: &Bundle, path: &str, code: &str) -> Result<Scan, StepError> {
    if path.ends_with(".json") && path.starts_with(NODE_MODULES) {
        return Ok(Scan::default());
    }
    let source_type = source_type(bundle, path).with_javascript(true);
    with_stack(path, code, &trial(source_type), || {
        let allocator = Allocator::default();
        let program = parse_leniently(&allocator, path, code, source_type)?;
        let has_module_syntax = program.body.iter().any(|statement| statement.is_module_declaration());
        let is_module = has_module_syntax || !path.starts_with(NODE_MODULES) || path.ends_with(".mjs");
        Ok(Scan { is_module, ..Scan::of(&program) })
    })
}

impl Scan {
    pub(super) fn of(program: &Program<'_>) -> Self {
        let mut scan = Self::default();
        scan.visit_program(program);
        scan
    }

    /// An `import()` in the same file has the same key, and so gets the same module.
    pub(super) fn imports_statically(&self, key: &str) -> bool {
        self.requests.iter().any(|request| request.how == How::Static && request.specifier == key)
    }

    /// Whether the file cannot load if the `require` of `specifier` fails.
    pub(super) fn requires_to_load(&self, specifier: &str) -> bool {
        let is_needed = |request: &Request| request.how == How::Require && !request.may_be_caught;
        self.requests.iter().any(|request| is_needed(request) && request.specifier == specifier)
    }

    fn add(&mut self, specifier: &str, how: How, names: Vec<String>) -> &mut Request {
        let may_be_caught = how == How::Dynamic || self.depth > 0;
        self.requests.push_mut(Request { specifier: specifier.to_owned(), how, names, namespace: None, may_be_caught })
    }

    fn add_if_literal(&mut self, specifier: &Expression<'_>, how: How) {
        let text = match specifier {
            Expression::StringLiteral(text) => Some(text.value),
            Expression::TemplateLiteral(template) => template.single_quasi(),
            _ => None,
        };
        if let Some(text) = text {
            self.add(&text, how, Vec::new());
        }
    }
}

fn is_function_or_try(node: AstKind<'_>) -> bool {
    matches!(node, AstKind::Function(_) | AstKind::ArrowFunctionExpression(_) | AstKind::TryStatement(_))
}

impl<'a> Visit<'a> for Scan {
    fn enter_node(&mut self, node: AstKind<'a>) {
        self.depth += usize::from(is_function_or_try(node));
    }

    fn leave_node(&mut self, node: AstKind<'a>) {
        self.depth -= usize::from(is_function_or_try(node));
    }

    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        let request = self.add(&import.source.value, How::Static, Vec::new());
        for specifier in import.specifiers.iter().flatten() {
            match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(named) => {
                    request.names.push(named.imported.name().to_string())
                }
                ImportDeclarationSpecifier::ImportNamespaceSpecifier(all) => {
                    request.namespace =
                        Some((all.span.start as usize..all.span.end as usize, all.local.name.to_string()));
                }
                ImportDeclarationSpecifier::ImportDefaultSpecifier(_) => {}
            }
        }
        walk::walk_import_declaration(self, import);
    }

    fn visit_export_from_declaration(&mut self, export: &ExportFromDeclaration<'a>) {
        let names = export.specifiers.iter().map(|specifier| specifier.local.name().to_string());
        self.add(&export.source.value, How::Static, names.collect());
    }

    fn visit_export_all_declaration(&mut self, export: &ExportAllDeclaration<'a>) {
        self.add(&export.source.value, How::Static, Vec::new());
    }

    fn visit_import_expression(&mut self, import: &ImportExpression<'a>) {
        self.add_if_literal(&import.source, How::Dynamic);
        walk::walk_import_expression(self, import);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        if let ([argument], true) = (call.arguments.as_slice(), call.callee.is_specific_id("require"))
            && let Some(specifier) = argument.as_expression()
        {
            self.add_if_literal(specifier, How::Require);
        }
        walk::walk_call_expression(self, call);
    }

    fn visit_binding_identifier(&mut self, binding: &BindingIdentifier<'a>) {
        self.declares_require |= binding.name == "require";
    }
}
