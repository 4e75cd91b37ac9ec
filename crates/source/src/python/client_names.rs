//! The names of `wmill` that a file uses and our module lacks.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use ruff_python_ast::visitor::{Visitor, walk_expr, walk_parameter, walk_stmt};
use ruff_python_ast::{Alias, Expr, Parameter, Stmt};
use ruff_text_size::Ranged;
use stepbox_guests::{PYTHON, Pack};
use stepbox_policy::StepError;

use super::with_tree;

const CLASS: &str = "Windmill";

/// The names that our client binds, and the members of its class.
static PROVIDED: LazyLock<(BTreeSet<String>, BTreeSet<String>)> = LazyLock::new(|| {
    let source = Pack::new(PYTHON.runtime).get("modules/wmill/client.py").unwrap_or_default();
    let read = |module: &[Stmt]| {
        let class = module.iter().filter_map(Stmt::as_class_def_stmt).filter(|class| class.name.as_str() == CLASS);
        let members: Vec<_> = class.flat_map(|class| &class.body).collect();
        let in_methods = members.iter().filter_map(|member| member.as_function_def_stmt()).flat_map(|it| &it.body);
        let attributes = in_methods.filter(|statement| statement.is_assign_stmt());
        Ok((
            module.iter().flat_map(bound).collect(),
            members.iter().copied().chain(attributes).flat_map(bound).collect(),
        ))
    };
    with_tree("wmill/client.py", &String::from_utf8_lossy(source), read).unwrap_or_default()
});

/// The names that `statement` defines. `self.path = …` counts as `path`.
fn bound(statement: &Stmt) -> Vec<String> {
    let target = |target: &Expr| match target {
        Expr::Attribute(attribute) => Some(attribute.attr.to_string()),
        other => Some(other.as_name_expr()?.id.to_string()),
    };
    match statement {
        Stmt::FunctionDef(function) => vec![function.name.to_string()],
        Stmt::ClassDef(class) => vec![class.name.to_string()],
        Stmt::Assign(assignment) => assignment.targets.iter().filter_map(target).collect(),
        Stmt::ImportFrom(import) => import.names.iter().map(|alias| local_name(alias).to_owned()).collect(),
        _ => Vec::new(),
    }
}

fn local_name(alias: &Alias) -> &str {
    alias.asname.as_ref().unwrap_or(&alias.name).as_str()
}

#[derive(Clone, PartialEq, Eq)]
enum Meaning {
    /// `wmill` or `wmill.client`.
    Module,
    Class,
    Instance,
    Lacking(String),
}

fn member(owner: &Meaning, name: &str) -> Option<Meaning> {
    let (names, members) = &*PROVIDED;
    let is_submodule = || Pack::new(PYTHON.runtime).get(&format!("modules/wmill/{name}.py")).is_some();
    match owner {
        _ if name.starts_with("__") || names.is_empty() => None,
        Meaning::Module if name == "client" => Some(Meaning::Module),
        Meaning::Module if name == CLASS => Some(Meaning::Class),
        Meaning::Module if is_submodule() => None,
        Meaning::Class | Meaning::Instance if members.contains(name) => None,
        Meaning::Lacking(_) => None,
        _ => (!names.contains(name)).then(|| Meaning::Lacking(name.to_owned())),
    }
}

/// Scopes are not told apart, so a name that is also bound to something else means nothing.
#[derive(Default)]
struct Bindings(BTreeMap<String, Option<Meaning>>);

impl Bindings {
    fn bind(&mut self, name: &str, meaning: Option<Meaning>) {
        let known = self.0.entry(name.to_owned()).or_insert_with(|| meaning.clone());
        if *known != meaning {
            *known = None;
        }
    }

    fn meaning(&self, expression: &Expr) -> Option<Meaning> {
        match expression {
            Expr::Name(name) => self.0.get(name.id.as_str())?.clone(),
            // Nothing of the client lies deeper, and a long chain must not be walked again from each link.
            Expr::Attribute(attribute) if is_shallow(&attribute.value, 3) => {
                member(&self.meaning(&attribute.value)?, &attribute.attr)
            }
            Expr::Call(call) if is_shallow(&call.func, 3) => {
                (self.meaning(&call.func)? == Meaning::Class).then_some(Meaning::Instance)
            }
            _ => None,
        }
    }
}

fn is_shallow(expression: &Expr, links: u8) -> bool {
    match expression {
        Expr::Attribute(attribute) => links > 0 && is_shallow(&attribute.value, links - 1),
        Expr::Call(call) => links > 0 && is_shallow(&call.func, links - 1),
        _ => true,
    }
}

fn is_client(module: &str) -> bool {
    ["wmill", "wmill.client"].contains(&module)
}

impl<'a> Visitor<'a> for Bindings {
    fn visit_stmt(&mut self, statement: &'a Stmt) {
        match statement {
            Stmt::Import(import) => {
                for alias in import.names.iter().filter(|alias| is_client(&alias.name)) {
                    self.bind(alias.asname.as_deref().unwrap_or("wmill"), Some(Meaning::Module));
                }
            }
            Stmt::ImportFrom(import) => {
                let is_ours = import.level == 0 && import.module.as_deref().is_some_and(is_client);
                for alias in &import.names {
                    self.bind(local_name(alias), member(&Meaning::Module, &alias.name).filter(|_| is_ours));
                }
            }
            Stmt::Assign(assignment) => {
                let meaning = self.meaning(&assignment.value);
                for target in assignment.targets.iter().filter_map(Expr::as_name_expr) {
                    self.bind(&target.id, meaning.clone());
                }
            }
            _ => walk_stmt(self, statement),
        }
    }

    /// A loop, a `with` or the like binds it.
    fn visit_expr(&mut self, expression: &'a Expr) {
        if let Some(name) = expression.as_name_expr().filter(|name| name.ctx.is_store()) {
            self.bind(&name.id, None);
        }
        walk_expr(self, expression);
    }

    fn visit_parameter(&mut self, parameter: &'a Parameter) {
        let is_instance = parameter.annotation().and_then(|class| self.meaning(class)) == Some(Meaning::Class);
        self.bind(&parameter.name, is_instance.then_some(Meaning::Instance));
        walk_parameter(self, parameter);
    }
}

struct Uses {
    bindings: Bindings,
    found: Vec<(usize, String)>,
}

impl<'a> Visitor<'a> for Uses {
    /// It is not evaluated.
    fn visit_annotation(&mut self, _annotation: &'a Expr) {}

    fn visit_expr(&mut self, expression: &'a Expr) {
        match self.bindings.meaning(expression) {
            Some(Meaning::Lacking(name)) => self.found.push((expression.start().to_usize(), name)),
            _ => walk_expr(self, expression),
        }
    }
}

/// Each with its offset in `source`.
pub(crate) fn lacking_client_names(path: &str, source: &str) -> Result<Vec<(usize, String)>, StepError> {
    with_tree(path, source, |module| {
        let mut uses = Uses { bindings: Bindings::default(), found: Vec::new() };
        uses.bindings.visit_body(module);
        uses.visit_body(module);
        Ok(uses.found)
    })
}
