//! The names of `windmill-client` that a file uses and our module lacks.

use std::collections::{BTreeSet, HashMap};
use std::sync::LazyLock;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    BindingIdentifier, BindingPattern, Expression, ImportDeclaration, ImportDeclarationSpecifier, ObjectExpression,
    Statement, VariableDeclarator,
};
use oxc_ast_visit::{Visit, walk};
use oxc_semantic::{Scoping, SemanticBuilder, SymbolId};
use oxc_span::{GetSpan, SourceType};
use stepbox_guests::{JAVASCRIPT, Pack};
use stepbox_policy::StepError;

use super::specifier::{Specifier, classify};
use super::trial::trial;
use super::{parse, parse_leniently, source_type};
use crate::Bundle;
use crate::stack::with_stack;

const FILE: &str = "windmill/client.js";

/// The keys of the object `client` in our module, and for a service also `SERVICE.METHOD`.
static PROVIDED: LazyLock<BTreeSet<String>> = LazyLock::new(|| {
    let source = String::from_utf8_lossy(Pack::new(JAVASCRIPT.runtime).get(FILE).unwrap_or_default());
    let allocator = Allocator::default();
    let Ok(program) = parse(&allocator, FILE, &source, SourceType::mjs()) else { return BTreeSet::new() };
    let declarators = program.body.iter().flat_map(|statement| match statement {
        Statement::VariableDeclaration(declaration) => declaration.declarations.as_slice(),
        _ => &[],
    });
    let mut names = BTreeSet::new();
    for declarator in declarators.filter(|it| it.id.get_identifier_name().is_some_and(|name| name == "client")) {
        if let Some(Expression::ObjectExpression(client)) = &declarator.init {
            add_keys(&mut names, "", client);
        }
    }
    names
});

fn add_keys(names: &mut BTreeSet<String>, prefix: &str, object: &ObjectExpression<'_>) {
    for property in object.properties.iter().filter_map(|property| property.as_property()) {
        let Some(name) = property.key.static_name() else { continue };
        if let Expression::CallExpression(call) = &property.value
            && let Some(Expression::ObjectExpression(methods)) = call.arguments.last().and_then(|it| it.as_expression())
            && is_service(&name)
        {
            add_keys(names, &format!("{name}."), methods);
        }
        names.insert(format!("{prefix}{name}"));
    }
}

fn is_service(name: &str) -> bool {
    name.ends_with("Service") && !name.contains('.')
}

fn is_client(specifier: &str) -> bool {
    matches!(classify(specifier), Specifier::Provided(module) if module.ends_with(FILE))
}

/// A name in the client, where that of the whole module is empty.
fn member(owner: &str, name: &str) -> Option<String> {
    match owner {
        "" if name == "default" => Some(String::new()),
        "" => Some(name.to_owned()),
        service => is_service(service).then(|| format!("{service}.{name}")),
    }
}

struct Uses<'s> {
    scoping: &'s Scoping,
    /// What of the client each variable holds.
    variables: HashMap<SymbolId, String>,
    found: Vec<(usize, String)>,
}

impl Uses<'_> {
    /// Nothing of the client lies more than a few `links` deep.
    fn name_of(&self, expression: &Expression<'_>, links: u8) -> Option<String> {
        let module = |specifier: &Expression<'_>| {
            matches!(specifier, Expression::StringLiteral(text) if is_client(&text.value)).then(String::new)
        };
        match expression.get_inner_expression() {
            Expression::Identifier(variable) => {
                self.variables.get(&self.scoping.get_reference(variable.reference_id.get()?).symbol_id()?).cloned()
            }
            Expression::StaticMemberExpression(access) => {
                member(&self.name_of(&access.object, links.checked_sub(1)?)?, &access.property.name)
            }
            Expression::AwaitExpression(awaited) => match &awaited.argument {
                Expression::ImportExpression(import) => module(&import.source),
                _ => None,
            },
            Expression::CallExpression(call) if call.callee.is_specific_id("require") => {
                module(call.arguments.first()?.as_expression()?)
            }
            _ => None,
        }
    }

    fn bind(&mut self, variable: &BindingIdentifier<'_>, name: Option<String>) {
        self.variables.extend(variable.symbol_id.get().zip(name));
    }
}

impl<'a> Visit<'a> for Uses<'_> {
    fn visit_import_declaration(&mut self, import: &ImportDeclaration<'a>) {
        for specifier in import.specifiers.iter().flatten().filter(|_| is_client(&import.source.value)) {
            let name = match specifier {
                ImportDeclarationSpecifier::ImportSpecifier(named) => member("", &named.imported.name()),
                _ => Some(String::new()),
            };
            self.bind(specifier.local(), name);
        }
    }

    fn visit_variable_declarator(&mut self, declarator: &VariableDeclarator<'a>) {
        match (&declarator.id, declarator.init.as_ref().and_then(|value| self.name_of(value, 3))) {
            (BindingPattern::BindingIdentifier(variable), name @ Some(_)) => self.bind(variable, name),
            (BindingPattern::ObjectPattern(pattern), Some(owner)) => {
                for property in &pattern.properties {
                    if let Some((variable, key)) =
                        property.value.get_binding_identifier().zip(property.key.static_name())
                    {
                        self.bind(variable, member(&owner, &key));
                    }
                }
            }
            _ => walk::walk_variable_declarator(self, declarator),
        }
    }

    /// A type is no expression, so `wmill.S3Object` as one is not met here.
    fn visit_expression(&mut self, expression: &Expression<'a>) {
        match self.name_of(expression, 3) {
            Some(name) if name.is_empty() || PROVIDED.contains(&name) || PROVIDED.is_empty() => {}
            Some(name) => self.found.push((expression.span().start as usize, name)),
            None => walk::walk_expression(self, expression),
        }
    }
}

/// Each with its offset in `source`.
pub(crate) fn lacking_client_names(
    bundle: &Bundle,
    path: &str,
    source: &str,
) -> Result<Vec<(usize, String)>, StepError> {
    let source_type = source_type(bundle, path);
    with_stack(path, source, &trial(source_type), || {
        let allocator = Allocator::default();
        let program = parse_leniently(&allocator, path, source, source_type)?;
        let scoping = SemanticBuilder::new().build(&program).semantic.into_scoping();
        let mut uses = Uses { scoping: &scoping, variables: HashMap::new(), found: Vec::new() };
        // A function may use what is imported or declared below it, so the first pass only finds the variables.
        uses.visit_program(&program);
        uses.found.clear();
        uses.visit_program(&program);
        Ok(uses.found)
    })
}
