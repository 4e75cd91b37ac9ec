//! Reads a Python function's parameters and their annotations.

use std::cell::Cell;

use ruff_python_ast::{Expr, Number, Operator, ParameterWithDefault, Stmt, StmtClassDef, StmtFunctionDef, UnaryOp};
use serde_json::{Value, json};
use stepbox_policy::StepError;

use crate::signature::{MAX_TYPE_DEPTH, MAX_TYPES, Parameter, Signature, Type, no_entrypoint};

pub(crate) fn signature(path: &str, source: &str, function: &str) -> Result<Signature, StepError> {
    super::with_tree(path, source, |module| {
        let functions = || module.iter().filter_map(Stmt::as_function_def_stmt);
        if let Some(definition) = functions().rfind(|definition| definition.name.as_str() == function) {
            return Ok(Types { module, visited: Cell::new(0) }.signature(definition));
        }
        if module.iter().any(|statement| may_bind(statement, function)) {
            return Ok(Signature::opaque());
        }
        let names: Vec<_> = functions().map(|definition| definition.name.as_str()).collect();
        Err(no_entrypoint(path, function, &format!("def {function}():"), &names))
    })
}

fn may_bind(statement: &Stmt, name: &str) -> bool {
    let any = |body: &[Stmt]| body.iter().any(|statement| may_bind(statement, name));
    match statement {
        Stmt::FunctionDef(definition) => definition.name.as_str() == name,
        Stmt::Assign(assignment) => assignment.targets.iter().any(|target| last_name(target) == Some(name)),
        Stmt::AnnAssign(assignment) => last_name(&assignment.target) == Some(name),
        Stmt::ImportFrom(import) => import
            .names
            .iter()
            .any(|alias| [name, "*"].contains(&alias.asname.as_ref().unwrap_or(&alias.name).as_str())),
        Stmt::If(branches) => any(&branches.body) || branches.elif_else_clauses.iter().any(|clause| any(&clause.body)),
        Stmt::Try(attempt) => any(&attempt.body) || any(&attempt.orelse),
        _ => false,
    }
}

/// `date` for both `date` and `datetime.date`.
fn last_name(expression: &Expr) -> Option<&str> {
    match expression {
        Expr::Name(name) => Some(name.id.as_str()),
        Expr::Attribute(attribute) => Some(attribute.attr.as_str()),
        _ => None,
    }
}

fn literal(expression: &Expr, depth: usize) -> Option<Value> {
    let inner = |expression| literal(expression, depth + 1).filter(|_| depth < MAX_TYPE_DEPTH);
    Some(match expression {
        Expr::NoneLiteral(_) => Value::Null,
        Expr::BooleanLiteral(flag) => flag.value.into(),
        Expr::StringLiteral(text) => text.value.to_str().into(),
        Expr::NumberLiteral(number) => match &number.value {
            Number::Int(integer) => integer.as_i64()?.into(),
            Number::Float(float) => (*float).into(),
            Number::Complex { .. } => return None,
        },
        Expr::UnaryOp(unary) if unary.op == UnaryOp::USub => {
            let number = inner(&unary.operand)?;
            number.as_i64().map(|integer| json!(-integer)).or_else(|| Some(json!(-number.as_f64()?)))?
        }
        Expr::List(list) => list.elts.iter().map(inner).collect::<Option<_>>()?,
        Expr::Tuple(tuple) => tuple.elts.iter().map(inner).collect::<Option<_>>()?,
        Expr::Dict(dict) => {
            let entry = |key: &Option<Expr>, value| {
                Some((key.as_ref()?.as_string_literal_expr()?.value.to_str().to_owned(), inner(value)?))
            };
            dict.items.iter().map(|item| entry(&item.key, &item.value)).collect::<Option<_>>()?
        }
        _ => return None,
    })
}

struct Types<'a> {
    module: &'a [Stmt],
    visited: Cell<usize>,
}

impl Types<'_> {
    fn signature(&self, function: &StmtFunctionDef) -> Signature {
        let all = &function.parameters;
        let positional = all.posonlyargs.iter().map(|parameter| self.parameter(parameter, true));
        let named = all.args.iter().chain(&all.kwonlyargs).map(|parameter| self.parameter(parameter, false));
        Signature { parameters: positional.chain(named).collect(), takes_more: all.kwarg.is_some(), opaque: false }
    }

    fn parameter(
        &self,
        ParameterWithDefault { parameter, default, .. }: &ParameterWithDefault,
        positional_only: bool,
    ) -> Parameter {
        let value = default.as_deref().and_then(|default| literal(default, 0));
        let mut ty = match (&parameter.annotation, &value) {
            (Some(annotation), _) => self.of(annotation, 0),
            (None, Some(value)) => Type::of_default(value, "integer"),
            (None, None) => Type::default(),
        };
        ty.schema.extend(value.map(|value| ("default".to_owned(), value)));
        Parameter {
            name: parameter.name.to_string(),
            has_default: default.is_some(),
            positional_only,
            conversion: ty.conversion(),
            ty,
        }
    }

    fn of(&self, annotation: &Expr, depth: usize) -> Type {
        self.visited.set(self.visited.get() + 1);
        if depth > MAX_TYPE_DEPTH || self.visited.get() > MAX_TYPES {
            return Type::default();
        }
        match annotation {
            Expr::NoneLiteral(_) => Type::nothing(),
            Expr::BinOp(union) if union.op == Operator::BitOr => {
                Type::union([self.of(&union.left, depth), self.of(&union.right, depth)])
            }
            Expr::StringLiteral(text) => ruff_python_parser::parse_expression(text.value.to_str())
                .map_or(Type::default(), |parsed| self.of(parsed.expr(), depth + 1)),
            Expr::Subscript(generic) => {
                let arguments =
                    generic.slice.as_tuple_expr().map_or(std::slice::from_ref(&*generic.slice), |tuple| &tuple.elts);
                self.named(last_name(&generic.value).unwrap_or("Any"), arguments, depth + 1)
            }
            _ => self.named(last_name(annotation).unwrap_or("Any"), &[], depth + 1),
        }
    }

    fn named(&self, name: &str, arguments: &[Expr], depth: usize) -> Type {
        let types = || {
            arguments
                .iter()
                .filter(|argument| !argument.is_ellipsis_literal_expr())
                .map(|argument| self.of(argument, depth))
        };
        match name {
            "str" => Type::named("string"),
            "bool" => Type::named("boolean"),
            "int" => Type::named("integer"),
            "float" => Type::named("number"),
            "bytes" => Type::named("string").with("contentEncoding", "base64".into()),
            "datetime" => Type::named("string").with("format", "date-time".into()),
            "date" => Type::named("string").with("format", "date".into()),
            "dict" | "Dict" | "Mapping" => Type::named("object"),
            "list" | "List" | "Sequence" | "Iterable" | "tuple" | "Tuple" | "set" | "Set" => {
                Type::array(Type::union(types()))
            }
            "Optional" => Type::union(types().chain([Type::nothing()])),
            "Union" => Type::union(types()),
            "Annotated" | "Required" | "NotRequired" => types().next().unwrap_or_default(),
            "Literal" => Type::union(arguments.iter().map(|argument| match literal(argument, 0) {
                Some(Value::Null) => Type::nothing(),
                value => value.map(Type::literal).unwrap_or_default(),
            })),
            "Any" | "object" | "Decimal" => Type::default(),
            "UUID" | "Path" => Type::named("string"),
            _ => self.local(name, depth).unwrap_or_else(|| Type::resource(name)),
        }
    }

    /// A class or alias of this module. `postgresql = dict` names a resource type, not an alias.
    fn local(&self, name: &str, depth: usize) -> Option<Type> {
        self.module.iter().rev().find_map(|statement| match statement {
            Stmt::ClassDef(class) if class.name.as_str() == name => Some(self.class(class, depth)),
            Stmt::TypeAlias(alias) if last_name(&alias.name) == Some(name) => Some(self.of(&alias.value, depth)),
            Stmt::Assign(alias)
                if alias.targets.first().and_then(last_name) == Some(name) && !alias.value.is_call_expr() =>
            {
                (last_name(&alias.value) != Some("dict")).then(|| self.of(&alias.value, depth))
            }
            _ => None,
        })
    }

    fn class(&self, class: &StmtClassDef, depth: usize) -> Type {
        if class.bases().iter().filter_map(last_name).any(|base| base.ends_with("Enum")) {
            let members = class.body.iter().filter_map(Stmt::as_assign_stmt);
            return Type::union(members.map(|member| literal(&member.value, 0).map(Type::literal).unwrap_or_default()));
        }
        let fields = class.body.iter().filter_map(Stmt::as_ann_assign_stmt);
        let fields =
            fields.filter_map(|field| Some((last_name(&field.target)?.to_owned(), self.of(&field.annotation, depth))));
        Type::object(fields).with("format", format!("resource-{}", class.name).into())
    }
}
