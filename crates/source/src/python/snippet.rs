//! Reads how a Python snippet is meant to run.

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{Expr, Stmt};
use serde::Serialize;
use stepbox_policy::StepError;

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
    #[serde(skip)]
    pub(super) defines_main: bool,
}

/// What the code does with `main`, outside `main` itself.
#[derive(Default)]
struct Uses {
    functions_around: usize,
    is_mentioned: bool,
    is_called_at_the_top: bool,
}

impl<'a> Visitor<'a> for Uses {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let is_function = usize::from(statement.is_function_def_stmt());
        self.is_mentioned |= statement.is_return_stmt() && self.functions_around == 0;
        self.functions_around += is_function;
        walk_stmt(self, statement);
        self.functions_around -= is_function;
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        let is_main = |expression: &Expr| expression.as_name_expr().is_some_and(|name| name.id == MAIN);
        match expression {
            Expr::Call(call) => self.is_called_at_the_top |= self.functions_around == 0 && is_main(&call.func),
            Expr::StringLiteral(text) => self.is_mentioned |= [MAIN, "__main__"].contains(&text.value.to_str()),
            _ => self.is_mentioned |= is_main(expression),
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
    pub(super) fn read(path: &str, source: &'a str) -> Result<Self, StepError> {
        super::with_tree(path, source, |module| {
            let (mut uses, mut defines_main) = (Uses::default(), false);
            for statement in module {
                match statement.as_function_def_stmt().filter(|function| function.name.as_str() == MAIN) {
                    // A decorator may call it.
                    Some(main) => {
                        defines_main = true;
                        uses.is_mentioned |= !main.decorator_list.is_empty();
                    }
                    None => uses.visit_stmt(statement),
                }
            }
            let call_main = match uses {
                Uses { is_called_at_the_top: true, .. } => CallMain::Never,
                Uses { is_mentioned: false, .. } if defines_main => CallMain::Always,
                _ => CallMain::UnlessCalled,
            };
            let last =
                module.last().and_then(Stmt::as_expr_stmt).map(|last| std::ops::Range::<usize>::from(last.range));
            let statements = &source[..last.as_ref().map_or(source.len(), |last| last.start)];
            let expression = last.map(|last| in_place(source, last.start, last.end));
            Ok(Self { source, statements, expression, call_main, defines_main })
        })
    }

    /// A star import may bring a `main`, but code that never names one and ends in an expression has none.
    pub(super) fn may_have_main(&self) -> bool {
        self.expression.is_none() || self.source.contains(MAIN)
    }
}
