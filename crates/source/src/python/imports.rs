//! The modules that a Python file may import.

use std::collections::BTreeSet;

use ruff_python_ast::Stmt;
use ruff_python_ast::statement_visitor::{StatementVisitor, walk_stmt};
use stepbox_policy::StepError;

pub(super) fn module_name(path: &str) -> String {
    let stem = path.strip_suffix("/__init__.py").or_else(|| path.strip_suffix(".py")).unwrap_or(path);
    stem.replace('.', "_").replace('/', ".")
}

/// Absolute names, with their parents. `from a import b` gives `a.b` too, since `b` may be a module.
pub(super) fn imports_of(path: &str, source: &str) -> Result<BTreeSet<String>, StepError> {
    super::with_tree(path, source, |statements| {
        let mut collector = Collector { folders: path.split('/').collect(), modules: BTreeSet::new() };
        collector.folders.pop();
        collector.visit_body(statements);
        Ok(collector.modules)
    })
}

struct Collector<'a> {
    folders: Vec<&'a str>,
    modules: BTreeSet<String>,
}

impl Collector<'_> {
    fn add(&mut self, parts: &[&str]) {
        const MOST_PARTS: usize = 32;
        self.modules.extend((1..=parts.len().min(MOST_PARTS)).map(|length| parts[..length].join(".")));
    }
}

impl<'a> StatementVisitor<'a> for Collector<'a> {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Import(import) => {
                import.names.iter().for_each(|alias| self.add(&alias.name.split('.').collect::<Vec<_>>()))
            }
            Stmt::ImportFrom(import) => {
                let kept = if import.level == 0 {
                    Some(0)
                } else {
                    (self.folders.len() + 1).checked_sub(import.level as usize)
                };
                let Some(kept) = kept else { return };
                let mut parts = self.folders[..kept].to_vec();
                parts.extend(import.module.iter().flat_map(|module| module.split('.')));
                self.add(&parts);
                for alias in import.names.iter().filter(|alias| alias.name.as_str() != "*") {
                    self.add(&[&parts[..], &[alias.name.as_str()]].concat());
                }
            }
            _ => walk_stmt(self, statement),
        }
    }
}
