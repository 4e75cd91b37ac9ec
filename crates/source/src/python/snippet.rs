//! Reads how a Python snippet is meant to run.

use std::collections::BTreeSet;

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};
use serde::Serialize;

use super::names::{is_provided, top_level};
use crate::snippet::CallMain;

const MAIN: &str = "main";

/// A snippet in two parts that are compiled apart. Each has every character at its place in the source.
#[derive(Serialize)]
pub(super) struct Snippet<'a> {
    source: &'a str,
    statements: &'a str,
    /// The last statement, if that is an expression.
    expression: Option<String>,
    /// What to do if it has a `main`.
    pub(super) call_main: CallMain,
    /// The parameters of `main` that the rest of the code does not read as globals either.
    unread_parameters: Vec<String>,
    #[serde(skip)]
    pub(super) defines_main: bool,
}

/// What the code does with `main`, outside `main` itself.
#[derive(Default)]
struct Uses<'a> {
    functions_around: usize,
    is_mentioned: bool,
    is_called: bool,
    /// The top level calls it or has it called, or it is the standard library's.
    is_not_ours: bool,
    has_guard: bool,
    names: BTreeSet<&'a str>,
}

impl<'a> Visitor<'a> for Uses<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let is_function = usize::from(statement.is_function_def_stmt());
        self.is_mentioned |= statement.is_return_stmt() && self.functions_around == 0;
        if let Stmt::Import(import) = statement {
            self.is_mentioned |= import.names.iter().any(|module| module.name.as_str() == "__main__");
        }
        if let Stmt::ImportFrom(import) = statement {
            self.is_mentioned |= import.module.as_ref().is_some_and(|module| module.as_str() == "__main__");
            let is_standard = import.level == 0 && import.module.as_ref().is_some_and(|it| is_provided(top_level(it)));
            self.is_not_ours |=
                is_standard && import.names.iter().any(|it| it.asname.as_ref().unwrap_or(&it.name) == MAIN);
        }
        self.functions_around += is_function;
        walk_stmt(self, statement);
        self.functions_around -= is_function;
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let is_main = |expression: &Expr| expression.as_name_expr().is_some_and(|name| name.id == MAIN);
        match expression {
            Expr::Call(call) => {
                let is_at_exit = call.func.as_attribute_expr().is_some_and(|method| {
                    method.attr.as_str() == "register"
                        && method.value.as_name_expr().is_some_and(|it| it.id == "atexit")
                });
                let calls = is_main(&call.func) || is_at_exit && call.arguments.args.first().is_some_and(is_main);
                self.is_called |= calls;
                self.is_not_ours |= calls && self.functions_around == 0;
            }
            Expr::StringLiteral(text) => {
                let text = text.value.to_str();
                self.has_guard |= text == "__main__";
                self.is_mentioned |= text == MAIN || text.contains("main(") || text.contains("__main__");
            }
            Expr::Name(name) => {
                self.names.insert(&name.id);
                self.is_mentioned |= name.id == MAIN;
            }
            _ => {}
        }
        let is_function = usize::from(expression.is_lambda_expr());
        self.functions_around += is_function;
        walk_expr(self, expression);
        self.functions_around -= is_function;
    }
}

/// `source[start..end]` in brackets, at the line and column that it has in `source`.
fn in_place(source: &str, start: usize, end: usize) -> String {
    let before = source[..start].replace("\r\n", "\n").replace('\r', "\n");
    let (lines, column) = (before.matches('\n').count(), before.rsplit('\n').next().map_or(0, str::len));
    let expression = &source[start..end];
    match (lines, column) {
        (0, 0) if !expression.contains('*') => expression.to_owned(),
        (0, _) => format!("({}{expression}\n)", " ".repeat(column.saturating_sub(1))),
        _ => format!("({}{}{expression}\n)", "\n".repeat(lines), " ".repeat(column)),
    }
}

impl<'a> Snippet<'a> {
    pub(super) fn of(source: &'a str, module: &[Stmt]) -> Self {
        let (mut uses, mut definition) = (Uses::default(), None);
        for statement in module {
            match statement.as_function_def_stmt().filter(|function| function.name.as_str() == MAIN) {
                // A decorator may call it.
                Some(main) => {
                    definition = Some(main);
                    uses.is_mentioned |= !main.decorator_list.is_empty();
                }
                None => uses.visit_stmt(statement),
            }
        }
        let (defines_main, is_plain) = (definition.is_some(), definition.is_some_and(|it| it.type_params.is_none()));
        let parameters = definition.into_iter().flat_map(|main| main.parameters.iter_non_variadic_params());
        let is_unread = |name: &String| !uses.names.contains(name.as_str()) && !uses.names.contains("args");
        let unread_parameters = parameters.map(|parameter| parameter.name().to_string()).filter(is_unread).collect();
        let call_main = match uses {
            Uses { is_not_ours: true, .. } => CallMain::Never,
            // The runtime can watch only a plain `def`.
            Uses { is_called: true, has_guard, .. } if has_guard || !is_plain => CallMain::Never,
            Uses { is_mentioned: false, .. } if defines_main => CallMain::Always,
            _ => CallMain::UnlessCalled,
        };
        let last = module.last().and_then(Stmt::as_expr_stmt).map(|last| std::ops::Range::<usize>::from(last.range));
        let statements = &source[..last.as_ref().map_or(source.len(), |last| last.start)];
        let expression = last.map(|last| in_place(source, last.start, last.end));
        Self { source, statements, expression, call_main, unread_parameters, defines_main }
    }

    /// A star import may bring a `main`, but code that never names one and ends in an expression has none.
    pub(super) fn may_have_main(&self) -> bool {
        self.expression.is_none() || self.source.contains(MAIN)
    }
}
