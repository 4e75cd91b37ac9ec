//! The modules that a Python file may import.

use std::collections::{BTreeMap, BTreeSet};

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_stmt};
use ruff_python_ast::{ExceptHandler, Expr, ExprCall, Stmt, StmtImportFrom, StmtTry};
use stepbox_policy::StepError;

use super::names::IMPLIED;

const MOST_PARTS: usize = 32;
/// Functions that take the name of a module.
const IMPORTERS: [&str; 4] = ["import_module", "find_spec", "__import__", "importorskip"];
/// What a step calls to see all that is installed.
const LISTERS: [&str; 4] = ["iter_modules", "walk_packages", "distributions", "packages_distributions"];

/// How much a file depends on a module.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Need {
    /// It names the module to a function, and may only want to know that it is there.
    Named,
    /// It imports the module, and handles a failure.
    Optional,
    Required,
}

#[derive(Default)]
pub(super) struct Imports {
    /// Absolute names, with their parents. `from a import b` gives `a.b` too, since `b` may be a module.
    pub(super) modules: BTreeMap<String, Need>,
    /// Those that it imports under `if TYPE_CHECKING`, and so not when it runs.
    pub(super) for_types: BTreeSet<String>,
    /// What its comments ask to have installed.
    pub(super) requirements: Vec<String>,
    /// It imports by a name that is known only when it runs.
    pub(super) is_open: bool,
}

impl Imports {
    pub(super) fn extend(&mut self, other: Self) {
        other.modules.into_iter().for_each(|(module, need)| self.add(module, need));
        self.for_types.extend(other.for_types);
        self.requirements.extend(other.requirements);
        self.is_open |= other.is_open;
    }

    fn add(&mut self, module: String, need: Need) {
        let known = self.modules.entry(module).or_insert(need);
        *known = need.max(*known);
    }
}

pub(super) fn module_name(path: &str) -> String {
    let stem = path.strip_suffix("/__init__.py").or_else(|| path.strip_suffix(".py")).unwrap_or(path);
    stem.replace('.', "_").replace('/', ".")
}

pub(super) fn imports_of(path: &str, source: &str) -> Result<Imports, StepError> {
    let mut imports = super::with_tree(path, source, |statements| {
        let mut folders: Vec<_> = path.split('/').collect();
        folders.pop();
        let mut collector = Collector { folders, need: Need::Required, imports: Imports::default() };
        collector.visit_body(statements);
        Ok(collector.imports)
    })?;
    for (package, word, module) in IMPLIED {
        if imports.modules.contains_key(*package) && source.contains(word) {
            imports.add((*module).to_owned(), Need::Optional);
        }
    }
    imports.requirements = requirements_in_comments(source);
    Ok(imports)
}

/// The lines after Windmill's `# requirements:` or `# extra_requirements:`, up to the end of that comment.
fn requirements_in_comments(source: &str) -> Vec<String> {
    // Prose has a second word where a requirement has an operator.
    let is_requirement = |line: &str| {
        let mut words = line.split_whitespace();
        words.next().is_some_and(|name| name.starts_with(char::is_alphanumeric) && !name.ends_with(':'))
            && words.next().is_none_or(|second| !second.starts_with(char::is_alphabetic))
    };
    let (mut requirements, mut is_in_block) = (Vec::new(), false);
    for line in source.lines() {
        match line.strip_prefix('#').and_then(|comment| comment.split(" #").next()).map(str::trim) {
            Some("requirements:" | "extra_requirements:") => is_in_block = true,
            Some(comment) if is_in_block && is_requirement(comment) => requirements.push(comment.to_owned()),
            _ => is_in_block = false,
        }
    }
    requirements
}

struct Collector<'a> {
    folders: Vec<&'a str>,
    /// Of an import statement here.
    need: Need,
    imports: Imports,
}

/// The last part of a name such as `importlib.import_module`.
fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
        _ => None,
    }
}

fn handles_import_errors(statement: &StmtTry) -> bool {
    let catches = |ty: &Expr| matches!(last_name(ty), Some("ImportError" | "ModuleNotFoundError"));
    statement.handlers.iter().any(|ExceptHandler::ExceptHandler(handler)| match handler.type_.as_deref() {
        Some(Expr::Tuple(types)) => types.iter().any(catches),
        ty => ty.is_some_and(catches),
    })
}

impl Collector<'_> {
    fn add(&mut self, parts: &[&str], need: Need) {
        for length in 1..=parts.len().min(MOST_PARTS) {
            self.imports.add(parts[..length].join("."), need);
        }
    }

    fn add_from(&mut self, import: &StmtImportFrom) {
        let kept = match import.level {
            0 => Some(0),
            level => (self.folders.len() + 1).checked_sub(level as usize),
        };
        let Some(kept) = kept else { return };
        let mut parts = self.folders[..kept].to_vec();
        parts.extend(import.module.iter().flat_map(|module| module.split('.')));
        self.add(&parts, self.need);
        for alias in import.names.iter().filter(|alias| alias.name.as_str() != "*") {
            self.add(&[&parts[..], &[alias.name.as_str()]].concat(), self.need);
        }
    }

    fn add_call(&mut self, call: &ExprCall) {
        let function = last_name(&call.func).unwrap_or_default();
        if IMPORTERS.contains(&function) {
            match call.arguments.args.first().and_then(Expr::as_string_literal_expr) {
                Some(name) => self.add(&name.value.to_str().split('.').collect::<Vec<_>>(), Need::Named),
                None => self.imports.is_open = true,
            }
        }
        self.imports.is_open |= LISTERS.contains(&function);
    }
}

impl<'a> Visitor<'a> for Collector<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        let outer = self.need;
        match statement {
            Stmt::Import(import) => {
                import.names.iter().for_each(|alias| self.add(&alias.name.split('.').collect::<Vec<_>>(), outer))
            }
            Stmt::ImportFrom(import) => self.add_from(import),
            Stmt::If(branch) if last_name(&branch.test) == Some("TYPE_CHECKING") => {
                let at_run_time = std::mem::take(&mut self.imports);
                self.visit_body(&branch.body);
                let inside = std::mem::replace(&mut self.imports, at_run_time);
                self.imports.for_types.extend(inside.modules.into_keys().chain(inside.for_types));
                branch.elif_else_clauses.iter().for_each(|clause| self.visit_body(&clause.body))
            }
            Stmt::Try(attempt) if handles_import_errors(attempt) => {
                self.need = Need::Optional;
                walk_stmt(self, statement);
                self.need = outer;
            }
            _ => walk_stmt(self, statement),
        }
    }

    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Expr::Call(call) = expression {
            self.add_call(call);
        }
        walk_expr(self, expression);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn requirements_are_read_from_each_block_of_comments() {
        let source = "#requirements:\r\n#a==1 # why\r\n# b >= 2\n# Some prose\n# c\n\n# extra_requirements:\n# d[x]\n";
        assert_eq!(requirements_in_comments(source), ["a==1", "b >= 2", "d[x]"]);
    }
}
