//! What must be known of a snippet's top level to run it.

use oxc_ast::ast::{
    ArrowFunctionExpression, CallExpression, Declaration, ExportDefaultDeclarationKind, Expression, Function,
    IdentifierReference, ImportMeta, Program, ReturnStatement, Statement,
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
pub(super) struct Outline {
    pub(super) main: Option<Main>,
    pub(super) last: Option<Last>,
    pub(super) returns: Vec<Return>,
    pub(super) is_module: bool,
    pub(super) uses_import_meta: bool,
    mentions_main: bool,
    calls_main: bool,
    functions_around: usize,
    statement: Span,
}

fn main_in(statement: &Statement<'_>) -> Option<Main> {
    let of_function = |function: &Function<'_>| {
        let body = function.body.as_ref().filter(|_| function.name().is_some_and(|name| name == MAIN))?;
        Some(Main::Function(body.directives.last().map_or(body.span.start + 1, |last| last.span.end)))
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
            let main = all.find(|variable| variable.id.get_identifier_name().is_some_and(|name| name == MAIN))?;
            Some(Main::Value(main.init.as_ref()?.span()))
        }
        _ => None,
    }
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

impl Outline {
    pub(super) fn of(program: &Program<'_>, code: &str) -> Self {
        let mut outline = Self { last: last_of(program, code), ..Self::default() };
        for statement in &program.body {
            outline.is_module |= statement.is_module_declaration();
            outline.statement = statement.span();
            let mentions_main = outline.mentions_main;
            outline.visit_statement(statement);
            let main = main_in(statement);
            // Its own recursion does not start it.
            if matches!(main, Some(Main::Function(_))) || is_export(statement) {
                outline.mentions_main = mentions_main;
            }
            outline.main = main.or(outline.main);
        }
        outline
    }

    /// What to do if the code has a `main` or a default export.
    pub(super) fn call_main(&self) -> CallMain {
        match self.main {
            _ if self.calls_main || !self.returns.is_empty() => CallMain::Never,
            Some(_) if self.mentions_main => CallMain::UnlessCalled,
            _ => CallMain::Always,
        }
    }
}

impl<'a> Visit<'a> for Outline {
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
        self.calls_main |= self.functions_around == 0 && call.callee.is_specific_id(MAIN);
        walk::walk_call_expression(self, call);
    }

    fn visit_identifier_reference(&mut self, reference: &IdentifierReference<'a>) {
        self.mentions_main |= reference.name == MAIN;
    }

    fn visit_import_meta(&mut self, _: &ImportMeta) {
        self.is_module = true;
        self.uses_import_meta = true;
    }
}
