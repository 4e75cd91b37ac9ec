//! Shared JSON that is split or joined only when someone looks, and that knows who wrote it.
//!
//! A loop reads the same large value in every iteration, so a look inside must not parse it again.
//! Nor may it cost much memory: a part of a text shares that text, and is made when it is asked for.

mod index;
mod references;

use std::borrow::Cow;
use std::collections::HashMap;
use std::convert::Infallible;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, OnceLock, PoisonError};

use indexmap::IndexMap;
use serde::{Serialize, Serializer};
use serde_json::value::{RawValue, to_raw_value};
use stepbox_policy::Author;
use stepbox_policy::json::{members, quoted, split_field};

use self::index::Index;
use self::references::Authors;
pub use self::references::split_reference;

/// A part of this size is kept, with its own index. A smaller one is cheap to make again.
const KEPT_PART_BYTES: usize = 1024;

/// A JSON value, cheap to clone. Numbers of any size and the order of keys survive.
#[derive(Clone)]
pub struct Json(Arc<Node>);

struct Node {
    content: Content,
    /// About the length of its text.
    bytes: usize,
    /// Its text as a value of its own, if that had to be made.
    written: OnceLock<Box<RawValue>>,
}

enum Content {
    Text(Text),
    Array(Vec<Json>),
    /// The fields of `base`, with `fields` in their place or after them.
    Object {
        base: Option<Json>,
        fields: IndexMap<String, Json>,
    },
}

struct Text {
    source: Arc<Box<RawValue>>,
    span: Range<usize>,
    authors: Authors,
    index: OnceLock<Box<Index>>,
    /// By where they start.
    kept_parts: OnceLock<Box<Mutex<HashMap<usize, Json>>>>,
}

impl Text {
    fn get(&self) -> &str {
        &self.source.get()[self.span.clone()]
    }

    fn index(&self) -> &Index {
        self.index.get_or_init(|| Box::new(Index::of(self.get())))
    }

    /// The value at `span` of this one's text.
    fn part(&self, span: Range<usize>) -> Json {
        let span = self.span.start + span.start..self.span.start + span.end;
        let make = || Json::slice(self.source.clone(), span.clone(), self.authors.clone());
        if span.len() < KEPT_PART_BYTES {
            return make();
        }
        let mut kept = self.kept_parts.get_or_init(Box::default).lock().unwrap_or_else(PoisonError::into_inner);
        kept.entry(span.start).or_insert_with(make).clone()
    }
}

impl Json {
    /// `text`, as written by `author`.
    pub fn new(text: Box<RawValue>, author: Author) -> Self {
        Self::whole(text, Authors::One(author))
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
        Self::node(2 + items.iter().map(|item| item.bytes() + 1).sum::<usize>(), Content::Array(items))
    }

    /// An object of `fields`.
    pub fn object(fields: IndexMap<String, Self>) -> Self {
        Self::node(2 + field_bytes(&fields), Content::Object { base: None, fields })
    }

    /// This object with `more` fields, which take the place of those with the same keys.
    #[must_use]
    pub fn with_fields(&self, more: IndexMap<String, Self>) -> Self {
        let (base, mut fields) = match &self.0.content {
            Content::Object { base, fields } => (base.clone(), fields.clone()),
            _ => (self.is_object().then(|| self.clone()), IndexMap::new()),
        };
        fields.extend(more);
        Self::node(base.as_ref().map_or(2, Self::bytes) + field_bytes(&fields), Content::Object { base, fields })
    }

    fn whole(text: Box<RawValue>, authors: Authors) -> Self {
        let span = 0..text.get().len();
        Self::slice(Arc::new(text), span, authors)
    }

    fn slice(source: Arc<Box<RawValue>>, span: Range<usize>, authors: Authors) -> Self {
        let (index, kept_parts) = Default::default();
        Self::node(span.len(), Content::Text(Text { source, span, authors, index, kept_parts }))
    }

    fn node(bytes: usize, content: Content) -> Self {
        Self(Arc::new(Node { content, bytes, written: OnceLock::new() }))
    }

    /// About the length of its text, without making that.
    pub fn bytes(&self) -> usize {
        self.0.bytes
    }

    /// Its text, which is made and kept if this is not a whole text already.
    pub fn raw(&self) -> &RawValue {
        match &self.0.content {
            Content::Text(text) if text.span.len() == text.source.get().len() => &text.source,
            _ => self.0.written.get_or_init(|| RawValue::from_string(self.text().into_owned()).unwrap_or_default()),
        }
    }

    /// Its text, with no copy kept.
    pub fn text(&self) -> Cow<'_, str> {
        if let Content::Text(text) = &self.0.content {
            return text.get().into();
        }
        let mut text = String::with_capacity(self.bytes());
        self.write(&mut text);
        text.into()
    }

    fn write(&self, output: &mut String) {
        let separate = |output: &mut String, position: usize| output.extend((position > 0).then_some(','));
        match &self.0.content {
            Content::Text(text) => output.push_str(text.get()),
            Content::Array(items) => {
                output.push('[');
                for (position, item) in items.iter().enumerate() {
                    separate(output, position);
                    item.write(output);
                }
                output.push(']');
            }
            Content::Object { .. } => {
                output.push('{');
                for (position, (key, value)) in self.fields().enumerate() {
                    separate(output, position);
                    output.extend([&quoted(&key), ":"]);
                    value.write(output);
                }
                output.push('}');
            }
        }
    }

    /// Whether the two are clones of one value.
    pub fn is_same(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }

    fn text_starting(&self, bracket: char) -> Option<&Text> {
        if let Content::Text(text) = &self.0.content { text.get().starts_with(bracket).then_some(text) } else { None }
    }

    /// Whether it is an array.
    pub fn is_array(&self) -> bool {
        matches!(self.0.content, Content::Array(_)) || self.text_starting('[').is_some()
    }

    /// Whether it is an object.
    pub fn is_object(&self) -> bool {
        matches!(self.0.content, Content::Object { .. }) || self.text_starting('{').is_some()
    }

    /// How many items it has, if it is an array.
    pub fn length(&self) -> Option<usize> {
        match &self.0.content {
            Content::Array(items) => Some(items.len()),
            _ => Some(self.text_starting('[')?.index().len()),
        }
    }

    /// The item `index` of an array.
    pub fn item(&self, index: usize) -> Option<Self> {
        if let Content::Array(items) = &self.0.content {
            return items.get(index).cloned();
        }
        let text = self.text_starting('[')?;
        Some(text.part(text.index().member(text.get(), index)?))
    }

    /// The items of an array. Anything else has none.
    pub fn items(&self) -> impl ExactSizeIterator<Item = Self> + use<> {
        let array = self.clone();
        (0..self.length().unwrap_or(0)).map(move |index| array.item(index).unwrap_or_else(Self::null))
    }

    /// The field `key` of an object.
    pub fn get(&self, key: &str) -> Option<Self> {
        if let Content::Object { base, fields } = &self.0.content {
            return fields.get(key).cloned().or_else(|| base.as_ref()?.get(key));
        }
        let text = self.text_starting('{')?;
        Some(text.part(text.index().field(text.get(), key)?))
    }

    /// The fields of an object. Anything else has none.
    pub fn fields(&self) -> Box<dyn Iterator<Item = (Cow<'_, str>, Self)> + Send + '_> {
        if let Content::Object { base, fields } = &self.0.content {
            let inherited = base.iter().flat_map(Self::fields).map(|(key, value)| {
                let value = fields.get(&*key).cloned().unwrap_or(value);
                (key, value)
            });
            let added = fields.iter().filter(|(key, _)| base.as_ref().is_none_or(|base| base.get(key).is_none()));
            return Box::new(inherited.chain(added.map(|(key, value)| (key.into(), value.clone()))));
        }
        Box::new(self.text_starting('{').into_iter().flat_map(|text| {
            members(text.get()).map(move |span| {
                let (key, value) = split_field(&text.get()[span.clone()]);
                (key, text.part(span.end - value.len()..span.end))
            })
        }))
    }

    /// Its text, unless it is an array or an object.
    fn scalar(&self) -> Option<&str> {
        let Content::Text(text) = &self.0.content else { return None };
        Some(text.get()).filter(|text| !text.starts_with(['[', '{']))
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
            None if self.is_array() => "an array",
            None => "an object",
        }
    }

    /// Its start, for a message about a flow's own text.
    pub fn brief(&self) -> String {
        let text = self.text();
        let start = &text[..text.floor_char_boundary(80)];
        format!("{start}{}", if start.len() < text.len() { "…" } else { "" })
    }

    /// Puts the JSON that `edit` gives, if any, in the place of each text that it is made of. Authors stay.
    #[must_use]
    pub fn edited(&self, mut edit: impl FnMut(&str) -> Option<String>) -> Self {
        let Ok(edited) =
            self.map_texts::<Infallible>(&mut |text, authors| Ok(edit(text).map(|text| (text, authors.clone()))));
        edited
    }

    /// Gives a clone if `map` changes nothing.
    fn map_texts<E>(
        &self,
        map: &mut impl FnMut(&str, &Authors) -> Result<Option<(String, Authors)>, E>,
    ) -> Result<Self, E> {
        if let Content::Text(text) = &self.0.content {
            let replace = |(text, authors)| Self::whole(RawValue::from_string(text).unwrap_or_default(), authors);
            return Ok(map(text.get(), &text.authors)?.map_or_else(|| self.clone(), replace));
        }
        let mut has_changed = false;
        let mut map_part = |part: &Self| part.map_texts(map).inspect(|mapped| has_changed |= !mapped.is_same(part));
        let mapped = match &self.0.content {
            Content::Object { base, fields } => {
                let base = base.as_ref().map(&mut map_part).transpose()?.unwrap_or_else(Self::null);
                let fields = fields.iter().map(|(key, value)| Ok((key.clone(), map_part(value)?)));
                base.with_fields(fields.collect::<Result<_, _>>()?)
            }
            _ => Self::array(self.items().map(|item| map_part(&item)).collect::<Result<_, _>>()?),
        };
        Ok(if has_changed { mapped } else { self.clone() })
    }
}

fn field_bytes(fields: &IndexMap<String, Json>) -> usize {
    fields.iter().map(|(key, value)| key.len() + value.bytes() + 4).sum()
}

impl Serialize for Json {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        self.raw().serialize(serializer)
    }
}

impl fmt::Debug for Json {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.text())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn parsed(text: &str, author: Author) -> Json {
        Json::new(RawValue::from_string(text.to_owned()).unwrap(), author)
    }

    #[test]
    fn parts_are_found_whatever_the_spacing_and_the_last_of_equal_keys_counts() {
        let value =
            parsed(r#"{ "a" : [ 1 , "x,]" , [ ] ] , "b":1, "\u0062" : 12345678901234567890123 }"#, Author::Data);
        let items: Vec<_> = value.get("a").unwrap().items().map(|item| item.text().into_owned()).collect();
        assert_eq!(items, ["1", r#""x,]""#, "[ ]"]);
        assert_eq!(value.get("b").unwrap().raw().get(), "12345678901234567890123");
        assert!(value.get("c").is_none() && value.item(0).is_none());
    }

    #[test]
    fn added_fields_keep_the_order_and_each_part_its_author() {
        let given = parsed(r#"{"a": "$var:x", "b": 1, "$var:key": 0}"#, Author::Operator);
        let more =
            [("b".to_owned(), Json::of(&"$var:y")), ("c".to_owned(), Json::written(&"$res:z", Author::Outsider))];
        let resolved = given
            .with_fields(more.into())
            .resolve_references::<()>(&mut |_, author| Ok(quoted(&format!("{author:?}"))));
        assert_eq!(resolved.unwrap().text(), r#"{"a":"Operator","b":"$var:y","$var:key":0,"c":"Outsider"}"#);
    }
}
