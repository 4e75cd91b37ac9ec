//! YAML and JSON files, with the line of each value.

use std::collections::HashMap;
use std::fmt;

use serde::Deserialize;
use serde::de::{Deserializer, MapAccess, SeqAccess, Visitor};
use serde_json::Value;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{Spanned, Tagged};
use stepbox_policy::format_size;
use stepbox_policy::json::Census;

use super::LoadError;
use crate::paths::without_ending;

const MAX_DOCUMENT_BYTES: usize = 8 << 20;
const MAX_YAML_DEPTH: usize = 64;
const MAX_VALUES: usize = 250_000;
const MAX_YAML_TEXT_BYTES: usize = 32 << 20;
/// What both parsers say of it, with no kind of error to match on.
const TOO_DEEP: &str = "recursion limit exceeded";

/// How a resource's value starts that is a folder of files.
pub(super) const INLINE_FILESET: &str = "!inline_fileset ";

#[derive(Clone)]
pub(crate) struct Document {
    pub(crate) file: String,
    /// A scalar with the tag `!inline` is here as the string `!inline …`, which means the same. So is a fileset.
    pub(crate) value: Value,
    lines: Lines,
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
        let unparsed = |why: String| malformed(&(why + &hidden_cause(text)));
        let options = serde_saphyr::options! {
            strict_booleans: true,
            with_snippet: false,
            budget: serde_saphyr::budget! {
                max_depth: MAX_YAML_DEPTH,
                max_nodes: MAX_VALUES,
                max_total_scalar_bytes: MAX_YAML_TEXT_BYTES,
                // Hundreds of steps may well share one anchor.
                enforce_alias_anchor_ratio: false,
            },
        };
        let yaml = serde_saphyr::from_str_with_options::<Node>(text, options).map(Node::into_value);
        let (value, lines) = match without_ending(file, ".json") {
            // JSON is read as YAML only for its lines: the two differ on tabs and escapes.
            Some(_) => (parse_json(text).map_err(unparsed)?, yaml.map(|(_, lines)| lines).unwrap_or_default()),
            None => yaml.map_err(|error| unparsed(explain_yaml(&error)))?,
        };
        Ok(Self { file: file.to_owned(), value, lines })
    }

    /// The line of the value at `pointer`, or of the nearest one around it.
    pub(crate) fn line(&self, pointer: &str) -> u64 {
        let mut lines = &self.lines;
        for key in pointer.split('/').skip(1) {
            let Some(inner) = lines.inner.get(key) else { break };
            lines = inner;
        }
        lines.own.max(1)
    }
}

/// The end of a parser's message: text copied from a web page has spaces that only look like spaces.
pub(crate) fn hidden_cause(text: &str) -> String {
    let line = text.lines().position(|line| line.contains('\u{a0}'));
    line.map(|index| format!("; line {} has a no-break space, which may be the cause", index + 1)).unwrap_or_default()
}

/// Counts before it parses, because a value of two bytes takes seventy in memory.
fn parse_json(text: &str) -> Result<Value, String> {
    let Census { commas, keys, containers } = Census::of(text.as_bytes());
    if commas + keys + containers > MAX_VALUES as u64 {
        return Err(format!("a JSON file may hold at most {MAX_VALUES} keys and values"));
    }
    let too_deep = "a JSON file may nest at most 127 deep, and this goes deeper";
    serde_json::from_str(text).map_err(|error| error.to_string().replace(TOO_DEEP, too_deep))
}

/// States the limit that was met, where the parser would name its own counter.
fn explain_yaml(error: &serde_saphyr::Error) -> String {
    let limit = match error.budget_breach() {
        Some(BudgetBreach::Depth { .. }) => format!("nest at most {MAX_YAML_DEPTH} deep"),
        Some(BudgetBreach::ScalarBytes { .. }) => {
            format!("hold at most {} of text, with its aliases expanded", format_size(MAX_YAML_TEXT_BYTES as u64))
        }
        Some(BudgetBreach::Nodes { .. } | BudgetBreach::Events { .. } | BudgetBreach::RecordedAnchorEvents { .. }) => {
            format!("hold at most {MAX_VALUES} keys and values, with its aliases expanded")
        }
        _ if error.to_string().starts_with(TOO_DEEP) => format!("nest at most {MAX_YAML_DEPTH} deep"),
        _ => return error.to_string(),
    };
    let place = error.location().map(|place| format!("line {}: ", place.line())).unwrap_or_default();
    format!("{place}a YAML file may {limit}")
}

/// A tree, because a table of whole pointers would repeat a long key for each value under it.
#[derive(Clone, Default)]
struct Lines {
    own: u64,
    /// By key or index.
    inner: HashMap<String, Lines>,
}

/// Transparent, because the parser would count a newtype as a level of nesting.
#[derive(Deserialize)]
#[serde(transparent)]
struct Node(Spanned<Tagged<Content>>);

enum Content {
    Scalar(Value),
    Sequence(Vec<Node>),
    Mapping(Vec<(String, Node)>),
}

impl Node {
    fn into_value(self) -> (Value, Lines) {
        let mut lines = Lines { own: self.0.referenced.line(), inner: HashMap::new() };
        let mut child = |key: String, node: Self| {
            let (value, inner) = node.into_value();
            lines.inner.insert(key, inner);
            value
        };
        let Tagged(content, tag) = self.0.value;
        let value: Value = match content {
            Content::Scalar(Value::String(text)) => match tag {
                Some(tag) if tag == "!inline" || tag == INLINE_FILESET.trim_end() => format!("{tag} {text}").into(),
                _ => text.into(),
            },
            Content::Scalar(value) => value,
            Content::Sequence(items) => {
                items.into_iter().enumerate().map(|(index, item)| child(index.to_string(), item)).collect()
            }
            Content::Mapping(entries) => {
                entries.into_iter().map(|(key, node)| (key.clone(), child(key, node))).collect()
            }
        };
        (value, lines)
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

/// The summary and description in the document of a script or a flow.
pub(crate) fn description(document: &Value) -> String {
    let parts = ["summary", "description"].map(|key| document[key].as_str().unwrap_or_default().trim());
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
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
