//! Shared JSON that is split or joined only when someone looks, and that knows who wrote it.
//!
//! A loop reads the same large value in every iteration, so a look inside must not parse it again.

use std::fmt;
use std::sync::{Arc, OnceLock};

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};

/// Who wrote a value. That decides whether a `$var:` or `$res:` reference in it is resolved.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Author {
    /// A step, a row, an approver or a model. Its references stay text.
    Data,
    /// The flow's definition.
    Definition,
    /// Whoever started the run.
    Operator,
}

/// A JSON value, cheap to clone. Numbers of any size and the order of keys survive.
#[derive(Clone)]
pub struct Json(Arc<Node>);

/// At least one of `text` and `parts` is set.
struct Node {
    text: OnceLock<Box<RawValue>>,
    parts: OnceLock<Parts>,
    /// `None` if it was put together from parts, which have their own.
    author: Option<Author>,
    bytes: usize,
}

enum Parts {
    Scalar,
    Array(Vec<Json>),
    Object(IndexMap<String, Json>),
}

/// The scheme and the path, if `text` is a reference to a variable or a resource.
pub fn split_reference(text: &str) -> Option<(&str, &str)> {
    let (scheme, path) = text.starts_with('$').then(|| text.split_once(':'))??;
    matches!(scheme, "$var" | "$jsonvar" | "$res").then_some((scheme, path))
}

impl Json {
    /// `text`, as written by `author`.
    pub fn new(text: Box<RawValue>, author: Author) -> Self {
        Self(Arc::new(Node {
            bytes: text.get().len(),
            text: text.into(),
            parts: OnceLock::new(),
            author: Some(author),
        }))
    }

    /// Data made from a value that always serialises.
    pub fn of(value: &impl Serialize) -> Self {
        Self::written(value, Author::Data)
    }

    /// `value`, as written by `author`.
    pub fn written(value: &impl Serialize, author: Author) -> Self {
        Self::new(to_raw_value(value).unwrap_or_default(), author)
    }

    /// JSON's null.
    pub fn null() -> Self {
        Self::new(Box::default(), Author::Data)
    }

    /// An array of `items`.
    pub fn array(items: Vec<Self>) -> Self {
        Self::joined(items.iter().map(|item| item.bytes() + 1).sum(), Parts::Array(items))
    }

    /// An object of `fields`.
    pub fn object(fields: IndexMap<String, Self>) -> Self {
        Self::joined(fields.iter().map(|(key, value)| key.len() + value.bytes() + 4).sum(), Parts::Object(fields))
    }

    fn joined(inner_bytes: usize, parts: Parts) -> Self {
        Self(Arc::new(Node { text: OnceLock::new(), parts: parts.into(), author: None, bytes: inner_bytes + 2 }))
    }

    /// About the length of its text, without making that.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// Its text.
    pub fn raw(&self) -> &RawValue {
        self.0.text.get_or_init(|| to_raw_value(self).unwrap_or_default())
    }

    fn parts(&self) -> &Parts {
        self.0.parts.get_or_init(|| {
            let text = self.0.text.get().map_or("", |text| text.get());
            let part = |text: &RawValue| Self::new(text.to_owned(), self.author());
            let split = match text.as_bytes().first() {
                Some(b'[') => serde_json::from_str::<Vec<&RawValue>>(text)
                    .map(|items| Parts::Array(items.into_iter().map(part).collect())),
                Some(b'{') => serde_json::from_str::<IndexMap<String, &RawValue>>(text)
                    .map(|fields| Parts::Object(fields.into_iter().map(|(key, value)| (key, part(value))).collect())),
                _ => Ok(Parts::Scalar),
            };
            split.unwrap_or(Parts::Scalar)
        })
    }

    /// Whether the two are clones of one value.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    /// Who wrote it.
    pub fn author(&self) -> Author {
        self.0.author.unwrap_or(Author::Data)
    }

    /// Its items, if it is an array.
    pub fn items(&self) -> Option<&[Self]> {
        if let Parts::Array(items) = self.parts() { Some(items) } else { None }
    }

    /// Its fields, if it is an object.
    pub fn fields(&self) -> Option<&IndexMap<String, Self>> {
        if let Parts::Object(fields) = self.parts() { Some(fields) } else { None }
    }

    /// The field `key` of an object.
    pub fn get(&self, key: &str) -> Option<&Self> {
        self.fields()?.get(key)
    }

    /// Its text, unless it is an array or an object.
    fn scalar(&self) -> Option<&str> {
        self.0.text.get().map(|text| text.get()).filter(|text| !text.starts_with(['[', '{']))
    }

    /// Whether it is null.
    pub fn is_null(&self) -> bool {
        self.scalar() == Some("null")
    }

    /// Its value, if it is a number.
    pub fn number(&self) -> Option<f64> {
        self.scalar()?.parse().ok()
    }

    /// Its value, if it is a string.
    pub fn string(&self) -> Option<String> {
        serde_json::from_str(self.scalar()?).ok()
    }

    /// What JavaScript's `Boolean` makes of it.
    pub fn is_truthy(&self) -> bool {
        !matches!(self.scalar(), Some("null" | "false" | "\"\"")) && self.number() != Some(0.0)
    }

    /// What it is, for a message. Text is not shown, because a cut would keep a secret in it from being masked.
    pub fn described(&self) -> &str {
        match self.scalar() {
            Some(text) if text.starts_with('"') => "a string",
            Some(text) => &text[..text.len().min(40)],
            None if self.items().is_some() => "an array",
            None => "an object",
        }
    }

    /// Its start, for a message about a flow's own text.
    pub fn brief(&self) -> String {
        let text = self.raw().get();
        let start = &text[..text.floor_char_boundary(80)];
        format!("{start}{}", if start.len() < text.len() { "…" } else { "" })
    }

    /// Puts what `replace` returns in the place of each reference. It is told who wrote that one.
    /// With `all`, it is asked about references in data too.
    pub fn map_references<E>(
        &self,
        all: bool,
        replace: &mut impl FnMut(&str, Author) -> Result<Option<Self>, E>,
    ) -> Result<Self, E> {
        self.map_from(0, all, replace).map(|changed| changed.unwrap_or_else(|| self.clone()))
    }

    fn map_from<E>(
        &self,
        depth: usize,
        all: bool,
        replace: &mut impl FnMut(&str, Author) -> Result<Option<Self>, E>,
    ) -> Result<Option<Self>, E> {
        let has_none = |author| (author == Author::Data && !all) || !self.raw().get().contains("\"$");
        if depth > stepbox_policy::MAX_JSON_DEPTH || self.0.author.is_some_and(has_none) {
            return Ok(None);
        }
        let mut changed = false;
        let mut map = |part: &Self| {
            let mapped = part.map_from(depth + 1, all, replace)?;
            changed |= mapped.is_some();
            Ok(mapped.unwrap_or_else(|| part.clone()))
        };
        let mapped = match self.parts() {
            Parts::Array(items) => Self::array(items.iter().map(map).collect::<Result<_, _>>()?),
            Parts::Object(fields) => Self::object(
                fields.iter().map(|(key, value)| Ok((key.clone(), map(value)?))).collect::<Result<_, _>>()?,
            ),
            Parts::Scalar => {
                let reference = self.string().filter(|text| split_reference(text).is_some());
                return reference.map_or(Ok(None), |text| replace(&text, self.author()));
            }
        };
        Ok(changed.then_some(mapped))
    }
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        match (self.0.text.get(), self.0.parts.get()) {
            (Some(text), _) => text.serialize(serializer),
            (_, Some(Parts::Array(items))) => items.serialize(serializer),
            (_, Some(Parts::Object(fields))) => fields.serialize(serializer),
            _ => serializer.serialize_unit(),
        }
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(self.raw().get())
    }
}
