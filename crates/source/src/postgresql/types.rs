//! The types that a parameter may be given, and what they are in a schema.

use serde::Serialize;
use serde_json::Value;

use super::{is_word, split_run};
use crate::signature::Type;

/// The name in PostgreSQL's catalog, and the others that a step may use.
const ALIASES: &[(&str, &[&str])] = &[
    ("bool", &["boolean"]),
    ("int2", &["smallint", "smallserial", "serial2"]),
    ("int4", &["int", "integer", "serial", "serial4"]),
    ("int8", &["bigint", "bigserial", "serial8"]),
    ("float4", &["real"]),
    ("float8", &["double precision", "double", "float"]),
    ("numeric", &["decimal"]),
    ("varchar", &["character varying"]),
    ("text", &["char", "character"]),
    ("timetz", &["time with time zone"]),
    ("timestamptz", &["timestamp with time zone"]),
    ("time", &["time without time zone"]),
    ("timestamp", &["timestamp without time zone"]),
];

#[derive(Clone, Serialize)]
pub(super) struct SqlType {
    /// Of an element, if it is an array.
    pub(super) name: String,
    is_array: bool,
}

impl SqlType {
    /// The type that `text` starts with.
    pub(super) fn at_start_of(text: &str) -> Option<Self> {
        let aliases = ALIASES.iter().flat_map(|(name, aliases)| aliases.iter().map(move |alias| (*name, *alias)));
        let mut known = aliases.filter_map(|(name, alias)| Some((name, after_words(text, alias)?)));
        let (name, rest) = known.next().unwrap_or_else(|| split_run(text, is_word));
        (!name.is_empty()).then(|| Self { name: name.to_lowercase(), is_array: rest.starts_with("[]") })
    }

    pub(super) fn schema(&self) -> Type {
        let text = Type::named("string");
        let element = match self.name.as_str() {
            "bool" => Type::named("boolean"),
            "int2" | "int4" | "int8" | "oid" => Type::named("integer"),
            "float4" | "float8" | "numeric" => Type::named("number"),
            "json" | "jsonb" => Type::default(),
            "date" => text.with("format", "date".into()),
            "timestamp" | "timestamptz" => text.with("format", "date-time".into()),
            "bytea" => text.with("contentEncoding", "base64".into()),
            _ => text,
        };
        if self.is_array { Type::array(element) } else { element }
    }
}

/// What follows `words` at the start of `text`, whatever their case and the space between them.
fn after_words<'a>(text: &'a str, words: &str) -> Option<&'a str> {
    words.split(' ').try_fold(text, |text, wanted| {
        let (word, rest) = split_run(text.trim_start(), is_word);
        word.eq_ignore_ascii_case(wanted).then_some(rest)
    })
}

/// The default that is written as `text`. One that does not fit its type stays text, for the server to refuse.
pub(super) fn default_value(text: &str, ty: &Type) -> Value {
    if text.eq_ignore_ascii_case("null") {
        return Value::Null;
    }
    let typed = match ty.schema.get("type").and_then(Value::as_str) {
        Some("integer") => text.parse::<i64>().ok().map(Value::from),
        Some("number") => text.parse().ok().and_then(serde_json::Number::from_f64).map(Value::from),
        Some("boolean") => text.parse::<bool>().ok().map(Value::from),
        _ => None,
    };
    typed.unwrap_or_else(|| text.strip_prefix('\'').and_then(|rest| rest.strip_suffix('\'')).unwrap_or(text).into())
}
