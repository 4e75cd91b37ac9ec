//! What a step takes: its placeholders, as its comments name them, and the identifiers that are put into its text.

use std::collections::{BTreeMap, HashSet};

use serde::Serialize;
use serde_json::Value;

use super::statements::Statement;
use super::types::{SqlType, default_value};
use super::{Problem, is_word, lines, split_run};
use crate::Signature;
use crate::signature::{Parameter, Type};

const DATABASE: &str = "database";

pub(super) struct Parameters<'a> {
    /// By the number of the placeholder.
    pub(super) bound: BTreeMap<u16, Bound>,
    pub(super) identifiers: Vec<Identifier<'a>>,
    takes_database: bool,
}

#[derive(Serialize)]
pub(super) struct Bound {
    name: String,
    #[serde(rename = "type")]
    ty: Option<SqlType>,
    #[serde(skip_serializing_if = "Option::is_none")]
    default: Option<Value>,
    /// Windmill also makes a parameter of a `$1` that is only in a string or a comment, and flows pass it.
    #[serde(skip)]
    is_used: bool,
}

/// Declared as `-- %%name%% one/other = default`.
#[derive(Serialize)]
pub(super) struct Identifier<'a> {
    name: &'a str,
    /// If there are none, it may be any identifier.
    choices: Vec<&'a str>,
    default: Option<Value>,
}

/// `-- $1 name (type) = default`.
struct Declaration<'a> {
    number: u16,
    name: &'a str,
    ty: Option<SqlType>,
    default: Option<&'a str>,
}

impl<'a> Declaration<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let (digits, rest) = split_run(line.strip_prefix("-- $")?, |character| character.is_ascii_digit());
        let (name, rest) = split_run(rest.strip_prefix(' ')?, is_word);
        let is_type = |text: &str| text.chars().all(|character| is_word(character) || "[]".contains(character));
        let (ty, rest) = match rest.strip_prefix(" (") {
            Some(rest) => rest.split_once(')').filter(|(ty, _)| is_type(ty))?,
            None => ("", rest),
        };
        let (number, default) = (digits.parse().ok()?, written_default(rest)?);
        (!name.is_empty()).then(|| Self { number, name, ty: SqlType::at_start_of(ty), default })
    }
}

impl<'a> Identifier<'a> {
    fn read(line: &'a str) -> Option<Self> {
        let (name, rest) = line.strip_prefix("--")?.trim_start().strip_prefix("%%")?.split_once("%%")?;
        let is_name = name.starts_with(|first: char| !first.is_ascii_digit())
            && name.chars().all(|character| matches!(character, 'a'..='z' | '0'..='9' | '_'));
        let (choices, rest) = split_run(rest, |character| is_word(character) || " \t/".contains(character));
        let choices = choices.split('/').map(str::trim).filter(|choice| !choice.is_empty()).collect();
        let default = written_default(rest)?.map(|text| default_value(text, &Type::default()));
        is_name.then_some(Self { name, choices, default })
    }

    fn schema(&self) -> Type {
        let text = Type::named("string");
        if self.choices.is_empty() { text } else { text.with("enum", self.choices.as_slice().into()) }
    }
}

/// The default in the `rest` of a declaration. `None` if that makes the line an ordinary comment.
fn written_default(rest: &str) -> Option<Option<&str>> {
    if rest.is_empty() {
        return Some(None);
    }
    let text = rest.strip_prefix(' ').unwrap_or(rest).strip_prefix('=')?;
    Some(Some(text.strip_prefix(' ').unwrap_or(text)))
}

impl Bound {
    fn unnamed(number: u16) -> Self {
        Self { name: format!("${number}"), ty: None, default: None, is_used: false }
    }

    fn schema(&self) -> Type {
        self.ty.as_ref().map_or_else(|| Type::named("string"), SqlType::schema)
    }
}

impl<'a> Parameters<'a> {
    pub(super) fn read(source: &'a str, statements: &[Statement<'_>], takes_database: bool) -> Result<Self, Problem> {
        let numbers = source.split('$').skip(1).map(|rest| split_run(rest, |character| character.is_ascii_digit()).0);
        let mut bound: BTreeMap<_, _> =
            numbers.filter_map(|digits| digits.parse().ok()).map(|number| (number, Bound::unnamed(number))).collect();
        for placeholder in statements.iter().flat_map(|statement| &statement.placeholders) {
            let parameter = bound.entry(placeholder.number).or_insert_with(|| Bound::unnamed(placeholder.number));
            parameter.is_used = true;
            if parameter.ty.is_none() {
                parameter.ty = source[placeholder.end..].strip_prefix("::").and_then(SqlType::at_start_of);
            }
        }

        let mut identifiers = Vec::new();
        for (offset, line) in lines(source) {
            let check_name = |name: &str| match name {
                DATABASE if takes_database => Err(Problem::syntax(offset, "the name `database` is the connection's")),
                _ => Ok(()),
            };
            if let Some(Declaration { number, name, ty, default }) = Declaration::read(line) {
                check_name(name)?;
                if ty.as_ref().is_some_and(|ty| ty.name == "s3object") {
                    return Err(Problem::unsupported(offset, "a parameter of the type `s3object`"));
                }
                let parameter = bound.entry(number).or_insert_with(|| Bound::unnamed(number));
                name.clone_into(&mut parameter.name);
                parameter.ty = ty.or(parameter.ty.take());
                parameter.default = default.map(|text| default_value(text, &parameter.schema()));
            } else if let Some(identifier) = Identifier::read(line) {
                check_name(identifier.name)?;
                identifiers.push(identifier);
            }
        }
        Ok(Self { bound, identifiers, takes_database })
    }

    pub(super) fn signature(&self) -> Signature {
        let database = self.takes_database.then(|| parameter(DATABASE, Type::resource("postgresql"), None));
        let bound = self.bound.values().map(|bound| {
            parameter(&bound.name, Type { optional: !bound.is_used, ..bound.schema() }, bound.default.as_ref())
        });
        let identifiers = self.identifiers.iter().map(|it| parameter(it.name, it.schema(), it.default.as_ref()));
        let mut names = HashSet::new();
        let all = database.into_iter().chain(bound).chain(identifiers);
        Signature { parameters: all.filter(|it| names.insert(it.name.clone())).collect(), ..Signature::default() }
    }
}

fn parameter(name: &str, ty: Type, default: Option<&Value>) -> Parameter {
    let ty = match default {
        Some(value) if !value.is_null() => ty.with("default", value.clone()),
        _ => ty,
    };
    Parameter { name: name.to_owned(), has_default: default.is_some(), positional_only: false, conversion: None, ty }
}
