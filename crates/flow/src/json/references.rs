//! `$var:`, `$jsonvar:` and `$res:` references in values, and who wrote each.

use std::collections::HashMap;
use std::sync::Arc;

use serde_json::value::RawValue;
use stepbox_policy::Author;
use stepbox_policy::json::{replace_strings, strings, unquoted};

use super::{Content, Json};

/// Who wrote the references in one text.
#[derive(Clone)]
pub(super) enum Authors {
    One(Author),
    /// By the reference. Any other is data.
    ByReference(Arc<HashMap<String, Author>>),
}

impl Authors {
    fn of(&self, reference: &str) -> Author {
        match self {
            Self::One(author) => *author,
            Self::ByReference(authors) => authors.get(reference).copied().unwrap_or(Author::Data),
        }
    }
}

/// The scheme and the path, if `text` is a reference to a variable or a resource.
pub fn split_reference(text: &str) -> Option<(&str, &str)> {
    let (scheme, path) = text.starts_with('$').then(|| text.split_once(':'))??;
    matches!(scheme, "$var" | "$jsonvar" | "$res").then_some((scheme, path))
}

impl Json {
    /// `text`, in which only the references among `authors` are more than data.
    pub fn attributed(text: Box<RawValue>, authors: HashMap<String, Author>) -> Self {
        Self::whole(text, Authors::ByReference(Arc::new(authors)))
    }

    /// Calls `visit` with each reference and its author.
    pub fn each_reference(&self, visit: &mut impl FnMut(&str, Author)) {
        match &self.0.content {
            Content::Text(text) if text.get().contains("\"$") => {
                for (span, _) in strings(text.get()).filter(|(_, is_key)| !is_key) {
                    let string = unquoted(&text.get()[span]);
                    if split_reference(&string).is_some() {
                        visit(&string, text.authors.of(&string));
                    }
                }
            }
            Content::Text(_) => {}
            Content::Array(items) => items.iter().for_each(|item| item.each_reference(visit)),
            Content::Object { .. } => self.fields().for_each(|(_, value)| value.each_reference(visit)),
        }
    }

    /// Puts the JSON that `resolve` gives in the place of each reference that is not data.
    pub fn resolve_references<E>(
        &self,
        resolve: &mut impl FnMut(&str, Author) -> Result<String, E>,
    ) -> Result<Self, E> {
        self.map_texts(&mut |text, authors| {
            if matches!(authors, Authors::One(Author::Data)) || !text.contains("\"$") {
                return Ok(None);
            }
            let resolved = replace_strings(text, |string, is_key| match authors.of(string) {
                author if author == Author::Data || is_key || split_reference(string).is_none() => Ok(None),
                author => resolve(string, author).map(Some),
            })?;
            Ok(resolved.map(|text| (text, Authors::One(Author::Data))))
        })
    }
}
