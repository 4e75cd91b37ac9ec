//! Reads a JavaScript function's parameters and their TypeScript types.

use std::cell::Cell;

use oxc_allocator::Allocator;
use oxc_ast::ast::{
    Declaration, ExportDefaultDeclarationKind, Expression, FormalParameter, FormalParameters, ObjectPropertyKind,
    Statement, TSLiteral, TSSignature, TSType, TSTypeName, TSTypeReference, UnaryOperator,
};
use serde_json::{Value, json};
use stepbox_policy::StepError;

use super::trial::trial;
use super::{parse, source_type};
use crate::Bundle;
use crate::signature::{Conversion, MAX_TYPE_DEPTH, MAX_TYPES, Parameter, Signature, Type, no_entrypoint};
use crate::stack::with_stack;

/// Also says whether the function is declared but not exported.
pub(crate) fn signature(bundle: &Bundle, source: &str) -> Result<(Signature, bool), StepError> {
    let (path, wanted) = (&bundle.entry, bundle.function_name());
    with_stack(path, source, &trial(source_type(bundle, path)), || {
        let allocator = Allocator::default();
        let program = parse(&allocator, path, source, source_type(bundle, path))?;
        let module = Module { statements: &program.body, visited: Cell::new(0) };
        let signature = |parameters: Option<&FormalParameters<'_>>| {
            parameters.map_or_else(Signature::opaque, |found| module.signature(found))
        };
        if let Some(parameters) = module.exported(wanted) {
            return Ok((signature(parameters), false));
        }
        if let Some(parameters) = module.declared(wanted, 0) {
            return Ok((signature(parameters), true));
        }
        if let Some(parameters) = module.default_export().filter(|_| wanted == "main") {
            return Ok((signature(parameters), false));
        }
        let functions = module.declarations().filter_map(|declaration| match declaration {
            Declaration::FunctionDeclaration(function) => Some(function.name()?.as_str()),
            _ => None,
        });
        Err(no_entrypoint(path, wanted, &format!("export function {wanted}() {{}}"), &functions.collect::<Vec<_>>()))
    })
}

/// `None` if there is no such binding; `Some(None)` if its parameters cannot be read.
type Found<'a> = Option<Option<&'a FormalParameters<'a>>>;

struct Module<'a> {
    statements: &'a [Statement<'a>],
    visited: Cell<usize>,
}

impl<'a> Module<'a> {
    fn declarations(&self) -> impl Iterator<Item = &'a Declaration<'a>> {
        self.statements.iter().filter_map(|statement| match statement {
            Statement::ExportDeclaration(export) => Some(&export.declaration),
            _ => statement.as_declaration(),
        })
    }

    fn exported(&self, name: &str) -> Found<'a> {
        self.statements.iter().find_map(|statement| match statement {
            Statement::ExportDeclaration(export) => self.binding_in(&export.declaration, name, 0),
            Statement::ExportNamedDeclaration(export) => {
                let specifier = export.specifiers.iter().find(|specifier| specifier.exported.name() == name)?;
                Some(self.declared(&specifier.local.name(), 0).flatten())
            }
            Statement::ExportFromDeclaration(export) => {
                export.specifiers.iter().any(|specifier| specifier.exported.name() == name).then_some(None)
            }
            _ => None,
        })
    }

    fn default_export(&self) -> Found<'a> {
        self.statements.iter().find_map(|statement| match statement {
            Statement::ExportDefaultDeclaration(export) => match &export.declaration {
                ExportDefaultDeclarationKind::FunctionDeclaration(function) => Some(Some(&*function.params)),
                other => self.parameters_of(other.as_expression()?, 0).map(Some),
            },
            Statement::ExportAllDeclaration(_) => Some(None),
            _ => None,
        })
    }

    fn declared(&self, name: &str, depth: usize) -> Found<'a> {
        self.declarations().find_map(|declaration| self.binding_in(declaration, name, depth))
    }

    fn binding_in(&self, declaration: &'a Declaration<'a>, name: &str, depth: usize) -> Found<'a> {
        match declaration {
            Declaration::FunctionDeclaration(function) if function.body.is_some() && function.name()? == name => {
                Some(Some(&function.params))
            }
            Declaration::VariableDeclaration(variables) => {
                let variable = variables
                    .declarations
                    .iter()
                    .find(|variable| variable.id.get_identifier_name().is_some_and(|id| id == name))?;
                Some(variable.init.as_ref().and_then(|value| self.parameters_of(value, depth)))
            }
            _ => None,
        }
    }

    fn parameters_of(&self, value: &'a Expression<'a>, depth: usize) -> Option<&'a FormalParameters<'a>> {
        match value.get_inner_expression() {
            _ if depth > MAX_TYPE_DEPTH => None,
            Expression::ArrowFunctionExpression(function) => Some(&function.params),
            Expression::FunctionExpression(function) => Some(&function.params),
            Expression::Identifier(alias) => self.declared(&alias.name, depth + 1).flatten(),
            // A wrapper such as `traced(async (a, b) => …)` takes what it wraps.
            Expression::CallExpression(call) => {
                call.arguments.iter().find_map(|argument| self.parameters_of(argument.as_expression()?, depth + 1))
            }
            _ => None,
        }
    }

    fn signature(&self, parameters: &FormalParameters<'a>) -> Signature {
        let mut anonymous = 0;
        let parameters = parameters.items.iter().map(|parameter| {
            let name = parameter.pattern.get_identifier_name().map(|name| name.to_string()).unwrap_or_else(|| {
                anonymous += 1;
                format!("anon{anonymous}")
            });
            self.parameter(name, parameter)
        });
        Signature { parameters: parameters.collect(), ..Signature::default() }
    }

    fn parameter(&self, name: String, parameter: &FormalParameter<'a>) -> Parameter {
        let value = parameter.initializer.as_deref().and_then(|default| literal(default, 0));
        let mut ty = match (&parameter.type_annotation, &value) {
            (Some(annotation), _) => self.of(&annotation.type_annotation, 0),
            (None, Some(value)) => Type::of_default(value, "number"),
            (None, None) => Type::default(),
        };
        let is_bigint = ty.schema.get("type").is_some_and(|ty| ty == "integer") && !ty.schema.contains_key("enum");
        let conversion = if is_bigint {
            Some(Conversion::Bigint)
        } else {
            ty.conversion().filter(|it| matches!(it, Conversion::Datetime))
        };
        ty.optional |= parameter.optional;
        ty.schema.extend(value.map(|value| ("default".to_owned(), value)));
        Parameter { name, has_default: parameter.initializer.is_some(), positional_only: true, conversion, ty }
    }

    fn of(&self, ty: &TSType<'a>, depth: usize) -> Type {
        self.visited.set(self.visited.get() + 1);
        if depth > MAX_TYPE_DEPTH || self.visited.get() > MAX_TYPES {
            return Type::default();
        }
        match ty {
            TSType::TSStringKeyword(_) | TSType::TSTemplateLiteralType(_) => Type::named("string"),
            TSType::TSBooleanKeyword(_) => Type::named("boolean"),
            TSType::TSNumberKeyword(_) => Type::named("number"),
            TSType::TSBigIntKeyword(_) => Type::named("integer"),
            TSType::TSObjectKeyword(_) | TSType::TSMappedType(_) => Type::named("object"),
            TSType::TSNullKeyword(_) | TSType::TSUndefinedKeyword(_) => Type::nothing(),
            TSType::TSArrayType(array) => Type::array(self.of(&array.element_type, depth + 1)),
            TSType::TSTupleType(_) => Type::array(Type::default()),
            TSType::TSUnionType(union) => Type::union(union.types.iter().map(|member| self.of(member, depth))),
            TSType::TSParenthesizedType(inner) => self.of(&inner.type_annotation, depth),
            TSType::TSTypeOperatorType(inner) if inner.operator.to_str() == "readonly" => {
                self.of(&inner.type_annotation, depth)
            }
            TSType::TSTypeLiteral(object) => self.object(&object.members, depth),
            TSType::TSTypeReference(reference) => self.reference(reference, depth + 1),
            TSType::TSLiteralType(literal) => match &literal.literal {
                TSLiteral::StringLiteral(text) => Type::literal(text.value.as_str().into()),
                TSLiteral::NumericLiteral(value) => Type::literal(number(value.value)),
                TSLiteral::BooleanLiteral(flag) => Type::literal(flag.value.into()),
                _ => Type::default(),
            },
            _ => Type::default(),
        }
    }

    fn object(&self, members: &[TSSignature<'a>], depth: usize) -> Type {
        Type::object(members.iter().filter_map(|member| {
            let TSSignature::TSPropertySignature(property) = member else { return None };
            let ty =
                property.type_annotation.as_ref().map(|annotation| self.of(&annotation.type_annotation, depth + 1));
            Some((property.key.static_name()?.into_owned(), ty.unwrap_or_default()))
        }))
    }

    fn reference(&self, reference: &TSTypeReference<'a>, depth: usize) -> Type {
        let name = match &reference.type_name {
            TSTypeName::IdentifierReference(name) => name.name.as_str(),
            TSTypeName::QualifiedName(name) => name.right.name.as_str(),
            TSTypeName::ThisExpression(_) => return Type::default(),
        };
        let argument = || {
            reference
                .type_arguments
                .as_ref()
                .and_then(|all| all.params.first())
                .map(|ty| self.of(ty, depth))
                .unwrap_or_default()
        };
        match name {
            "Array" | "ReadonlyArray" => Type::array(argument()),
            "Record" | "Object" | "Partial" | "Pick" | "Omit" | "Required" => Type::named("object"),
            "Readonly" => argument(),
            "String" | "Sql" => Type::named("string"),
            "Number" => Type::named("number"),
            "Boolean" => Type::named("boolean"),
            "Date" => Type::named("string").with("format", "date-time".into()),
            "Email" => Type::named("string").with("format", "email".into()),
            "Base64" => Type::named("string").with("contentEncoding", "base64".into()),
            "Resource" => {
                Type::resource(argument().schema.get("enum").and_then(|names| names[0].as_str()).unwrap_or("unknown"))
            }
            _ => match self.local(name, depth) {
                Some(ty) if ty.schema.contains_key("properties") => {
                    ty.with("format", format!("resource-{}", snake_case(name)).into())
                }
                local => local.unwrap_or_else(|| Type::resource(&snake_case(name))),
            },
        }
    }

    fn local(&self, name: &str, depth: usize) -> Option<Type> {
        self.declarations().find_map(|declaration| match declaration {
            Declaration::TSTypeAliasDeclaration(alias) if alias.id.name == name => {
                Some(self.of(&alias.type_annotation, depth))
            }
            Declaration::TSInterfaceDeclaration(interface) if interface.id.name == name => {
                Some(self.object(&interface.body.body, depth))
            }
            Declaration::TSEnumDeclaration(choices) if choices.id.name == name => {
                let value = |initializer: &Option<_>| initializer.as_ref().and_then(|value| literal(value, 0));
                Some(Type::union(
                    choices
                        .body
                        .members
                        .iter()
                        .map(|member| value(&member.initializer).map_or(Type::named("number"), Type::literal)),
                ))
            }
            _ => None,
        })
    }
}

fn snake_case(name: &str) -> String {
    let mut result = String::new();
    for (index, character) in name.char_indices() {
        if character.is_uppercase()
            && name[..index].ends_with(|previous: char| previous.is_lowercase() || previous.is_numeric())
        {
            result.push('_');
        }
        result.extend(character.to_lowercase());
    }
    result
}

fn number(value: f64) -> Value {
    if value.fract() == 0.0 && value.abs() < 1e15 { json!(value as i64) } else { json!(value) }
}

fn literal(expression: &Expression<'_>, depth: usize) -> Option<Value> {
    let inner = |expression| literal(expression, depth + 1).filter(|_| depth < MAX_TYPE_DEPTH);
    Some(match expression.get_inner_expression() {
        Expression::NullLiteral(_) => Value::Null,
        Expression::BooleanLiteral(flag) => flag.value.into(),
        Expression::NumericLiteral(value) => number(value.value),
        Expression::StringLiteral(text) => text.value.as_str().into(),
        Expression::TemplateLiteral(template) => template.single_quasi()?.as_str().into(),
        Expression::UnaryExpression(unary) if unary.operator == UnaryOperator::UnaryNegation => {
            number(-inner(&unary.argument)?.as_f64()?)
        }
        Expression::ArrayExpression(array) => {
            array.elements.iter().map(|item| inner(item.as_expression()?)).collect::<Option<_>>()?
        }
        Expression::ObjectExpression(object) => {
            let entries = object.properties.iter().map(|property| match property {
                ObjectPropertyKind::ObjectProperty(property) => {
                    Some((property.key.static_name()?.into_owned(), inner(&property.value)?))
                }
                ObjectPropertyKind::SpreadProperty(_) => None,
            });
            entries.collect::<Option<_>>()?
        }
        _ => return None,
    })
}
