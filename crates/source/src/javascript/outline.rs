//! What must be known of a snippet's top level to run it.

use std::collections::BTreeSet;

use oxc_ast::ast::{
    ArrowFunctionExpression, CallExpression, Declaration, ExportDefaultDeclarationKind, Expression, FormalParameters,
    Function, IdentifierReference, ImportMeta, Program, ReturnStatement, Statement, StringLiteral,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::ScopeFlags;
use oxc_span::{GetSpan, Span};

use crate::snippet::CallMain;

const MAIN: &str = "main";

/// Where `main` is defined.
pub(super) enum Main {
    /// The offset just inside a declaration's body.
    Function(u32),
    /// The value of a variable.
    Value(Span),
    /// A variable that is plainly no function.
    Data,
}

/// A `return` outside any function.
pub(super) struct Return {
    pub(super) span: Span,
    pub(super) has_value: bool,
    /// The statement of the top level that it is or lies in.
    pub(super) within: Span,
}

/// The last statement, if it is an expression.
pub(super) struct Last {
    pub(super) span: Span,
    pub(super) is_function: bool,
}

#[derive(Default)]
pub(super) struct Outline<'a> {
    /// What the function that may be called is named.
    pub(super) name: &'a str,
    pub(super) main: Option<Main>,
    pub(super) last: Option<Last>,
    pub(super) returns: Vec<Return>,
    pub(super) is_module: bool,
    pub(super) uses_import_meta: bool,
    mentions_main: bool,
    calls_main: bool,
    parameters: Vec<&'a str>,
    /// Outside `main`.
    references: Vec<&'a str>,
    functions_around: usize,
    statement: Span,
}

/// The function called `name`, with its parameters if they are written there.
fn main_in<'a>(statement: &'a Statement<'a>, name: &str) -> Option<(Main, Option<&'a FormalParameters<'a>>)> {
    let of_function = |function: &'a Function<'a>| {
        let body = function.body.as_ref().filter(|_| function.name().is_some_and(|own| own == name))?;
        let start = body.directives.last().map_or(body.span.start + 1, |last| last.span.end);
        Some((Main::Function(start), Some(&*function.params)))
    };
    let declaration = match statement {
        Statement::ExportDeclaration(export) => &export.declaration,
        Statement::ExportDefaultDeclaration(export) => match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => return of_function(function),
            _ => return None,
        },
        _ => statement.as_declaration()?,
    };
    match declaration {
        Declaration::FunctionDeclaration(function) => of_function(function),
        Declaration::VariableDeclaration(variables) => {
            let mut all = variables.declarations.iter();
            let main = all.find(|variable| variable.id.get_identifier_name().is_some_and(|own| own == name))?;
            let value = main.init.as_ref()?;
            Some(match value {
                Expression::ArrowFunctionExpression(function) => (Main::Value(value.span()), Some(&*function.params)),
                Expression::ObjectExpression(_) | Expression::ArrayExpression(_) => (Main::Data, None),
                _ if value.is_literal() => (Main::Data, None),
                _ => (Main::Value(value.span()), None),
            })
        }
        _ => None,
    }
}

/// `main`, or if there is none the name of the default export.
fn name_of_main<'a>(program: &'a Program<'a>) -> &'a str {
    let exported = |statement: &'a Statement<'a>| match statement {
        Statement::ExportDefaultDeclaration(export) => match &export.declaration {
            ExportDefaultDeclarationKind::FunctionDeclaration(function) => Some(function.name()?.as_str()),
            other => Some(other.as_expression()?.get_identifier_reference()?.name.as_str()),
        },
        _ => None,
    };
    let has_main = program.body.iter().any(|statement| main_in(statement, MAIN).is_some());
    program.body.iter().find_map(exported).filter(|_| !has_main).unwrap_or(MAIN)
}

/// Whether `statement` only offers `main` to others.
fn is_export(statement: &Statement<'_>) -> bool {
    match statement {
        Statement::ExportNamedDeclaration(_) => true,
        Statement::ExportDefaultDeclaration(export) => {
            export.declaration.as_expression().is_some_and(Expression::is_identifier_reference)
        }
        _ => false,
    }
}

fn last_of(program: &Program<'_>, code: &str) -> Option<Last> {
    let counts = |statement: &&Statement<'_>| {
        !matches!(statement, Statement::EmptyStatement(_) | Statement::ExportNamedDeclaration(_))
    };
    let (span, is_function) = match program.body.iter().rfind(counts) {
        Some(Statement::ExpressionStatement(last)) => (last.span, last.expression.is_function()),
        Some(_) => return None,
        None => (program.directives.last()?.span, false),
    };
    let span = span.shrink_right(u32::from(span.source_text(code).ends_with(';')));
    Some(Last { span, is_function })
}

impl<'a> Outline<'a> {
    pub(super) fn of(program: &'a Program<'a>, code: &str) -> Self {
        let mut outline = Self { name: name_of_main(program), last: last_of(program, code), ..Self::default() };
        for statement in &program.body {
            outline.is_module |= statement.is_module_declaration();
            outline.statement = statement.span();
            let (mentions_main, references) = (outline.mentions_main, outline.references.len());
            outline.visit_statement(statement);
            let (main, parameters) = main_in(statement, outline.name).unzip();
            // Its own recursion does not start it.
            if matches!(main, Some(Main::Function(_))) || is_export(statement) {
                outline.mentions_main = mentions_main;
            }
            if let Some(parameters) = parameters.flatten() {
                let names = parameters.items.iter().filter_map(|parameter| parameter.pattern.get_identifier_name());
                outline.parameters = names.map(|name| name.as_str()).collect();
                outline.references.truncate(references);
            }
            outline.main = main.or(outline.main);
        }
        outline
    }

    /// What to do if the code has a `main` or a default export.
    pub(super) fn call_main(&self) -> CallMain {
        match self.main {
            _ if self.calls_main || !self.returns.is_empty() => CallMain::Never,
            Some(Main::Data) => CallMain::Never,
            Some(_) if self.mentions_main => CallMain::UnlessCalled,
            _ => CallMain::Always,
        }
    }

    /// The parameters of `main` that the rest of the code does not read as globals either.
    pub(super) fn unread_parameters(&self) -> Vec<String> {
        let read: BTreeSet<_> = self.references.iter().collect();
        let unread = self.parameters.iter().filter(|name| !read.contains(name) && !read.contains(&"args"));
        unread.map(|name| (*name).to_owned()).collect()
    }
}

impl<'a> Visit<'a> for Outline<'a> {
    fn visit_function(&mut self, function: &Function<'a>, flags: ScopeFlags) {
        self.functions_around += 1;
        walk::walk_function(self, function, flags);
        self.functions_around -= 1;
    }

    fn visit_arrow_function_expression(&mut self, function: &ArrowFunctionExpression<'a>) {
        self.functions_around += 1;
        walk::walk_arrow_function_expression(self, function);
        self.functions_around -= 1;
    }

    fn visit_return_statement(&mut self, statement: &ReturnStatement<'a>) {
        if self.functions_around == 0 {
            let has_value = statement.argument.is_some();
            self.returns.push(Return { span: statement.span, has_value, within: self.statement });
        }
        walk::walk_return_statement(self, statement);
    }

    fn visit_call_expression(&mut self, call: &CallExpression<'a>) {
        self.calls_main |= self.functions_around == 0 && call.callee.is_specific_id(self.name);
        walk::walk_call_expression(self, call);
    }

    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        self.mentions_main |= reference.name == self.name;
        self.references.push(reference.name.as_str());
    }

    fn visit_string_literal(&mut self, text: &StringLiteral<'a>) {
        self.mentions_main |= text.value.contains("main(");
    }

    fn visit_import_meta(&mut self, _: &ImportMeta) {
        self.is_module = true;
        self.uses_import_meta = true;
    }
}
