//! YAML and JSON files, with the line of each value.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::{Spanned, Tagged};

use super::LoadError;

const MAX_DOCUMENT_BYTES: usize = 8 << 20;

#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) file: String,
    /// A scalar with the tag `!inline` is here as the string `!inline …`, which means the same.
    pub(crate) value: Value,
    /// By JSON pointer.
    lines: HashMap<String, u64>,
}

/// The file that `value` stands for, if it is `!inline FILE`.
pub(crate) fn inline_file(value: &Value) -> Option<&str> {
    value.as_str()?.strip_prefix("!inline ").map(str::trim)
}

impl Document {
    pub(crate) fn parse(file: &str, text: &str) -> Result<Self, LoadError> {
        let malformed = |why: &dyn fmt::Display| LoadError::Unreadable(format!("{file}: {why}"));
        if text.len() > MAX_DOCUMENT_BYTES {
            return Err(malformed(&"a YAML or JSON file may be at most 8MiB"));
        }
        let options = serde_saphyr::options! { strict_booleans: true, with_snippet: false };
        let mut lines = HashMap::new();
        let yaml = serde_saphyr::from_str_with_options::<Node>(text, options)
            .map(|node| node.into_value(&mut String::new(), &mut lines));
        // JSON is read as YAML only for its lines: the two differ on tabs and escapes.
        let value = match file.ends_with(".json") {
            true => serde_json::from_str(text).map_err(|error| malformed(&error))?,
            false => yaml.map_err(|error| malformed(&error))?,
        };
        Ok(Self { file: file.to_owned(), value, lines })
    }

    /// The line of the value at `pointer`, or of the nearest one around it.
    pub(crate) fn line(&self, pointer: &str) -> u64 {
        let around = std::iter::successors(Some(pointer), |pointer| Some(pointer.rsplit_once('/')?.0));
        around.filter_map(|pointer| self.lines.get(pointer).copied()).next().unwrap_or(1)
    }
}

#[derive(Deserialize)]
struct Node(Spanned<Tagged<Content>>);

enum Content {
    Scalar(Value),
    Sequence(Vec<Node>),
    Mapping(Vec<(String, Node)>),
}

impl Node {
    fn into_value(self, pointer: &mut String, lines: &mut HashMap<String, u64>) -> Value {
        lines.insert(pointer.clone(), self.0.referenced.line());
        let mut child = |key: &dyn fmt::Display, node: Self| {
            let length = pointer.len();
            pointer.push_str(&format!("/{key}"));
            let value = node.into_value(pointer, lines);
            pointer.truncate(length);
            value
        };
        let Tagged(content, tag) = self.0.value;
        match content {
            Content::Scalar(Value::String(file)) if tag.is_some_and(|tag| tag == "!inline") => {
                format!("!inline {file}").into()
            }
            Content::Scalar(value) => value,
            Content::Sequence(items) => {
                items.into_iter().enumerate().map(|(index, item)| child(&index, item)).collect()
            }
            Content::Mapping(entries) => entries
                .into_iter()
                .map(|(key, node)| (child(&key, node), key))
                .map(|(value, key)| (key, value))
                .collect(),
        }
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(ContentVisitor)
    }
}

struct ContentVisitor;

macro_rules! visit_scalars {
    ($($method:ident($scalar:ty)),*) => {
        $(fn $method<E>(self, value: $scalar) -> Result<Content, E> {
            Ok(Content::Scalar(value.into()))
        })*
    };
}

impl<'de> Visitor<'de> for ContentVisitor {
    type Value = Content;

    fn expecting(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str("a value that JSON can hold")
    }

    visit_scalars!(visit_bool(bool), visit_i64(i64), visit_u64(u64), visit_f64(f64), visit_str(&str));

    fn visit_i128<E>(self, value: i128) -> Result<Content, E> {
        Ok(Content::Scalar((value as f64).into()))
    }

    fn visit_u128<E>(self, value: u128) -> Result<Content, E> {
        Ok(Content::Scalar((value as f64).into()))
    }

    fn visit_unit<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_none<E>(self) -> Result<Content, E> {
        Ok(Content::Scalar(Value::Null))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Content::Sequence)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Result<Content, A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Content::Mapping)
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn both_spellings_of_inline_mean_the_same_and_values_know_their_lines() {
        let document = Document::parse(
            "a.yaml",
            "a: !inline x.py\nb:\n  - '!inline x.py'\n  - {no: no, 1: 1.5, d: 2025-01-01, e: ~, f: ''}\n",
        )
        .unwrap();
        let scalars = json!({"no": "no", "1": 1.5, "d": "2025-01-01", "e": null, "f": ""});
        assert_eq!(document.value, json!({"a": "!inline x.py", "b": ["!inline x.py", scalars]}));
        assert_eq!((document.line("/b/0"), document.line("/b/1/missing")), (3, 4));
    }

    #[test]
    fn aliases_and_nesting_are_bounded() {
        let bomb: String =
            (1..30).map(|level| format!("a{level}: &a{level} [{}]\n", format!("*a{},", level - 1).repeat(9))).collect();
        assert!(Document::parse("a.yaml", &format!("a0: &a0 x\n{bomb}")).is_err());
        assert!(Document::parse("a.yaml", &"[".repeat(100_000)).is_err());
        assert!(Document::parse("a.json", &"[".repeat(100_000)).is_err());
    }
}
