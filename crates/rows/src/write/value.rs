//! What one cell of an output holds.

use std::borrow::Cow;

use stepbox_policy::json::unquoted;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Value<'a> {
    Empty,
    Text(Cow<'a, str>),
    /// In JSON's form.
    Number(&'a str),
    Bool(bool),
    /// A date of the input, in ISO 8601.
    Moment(Cow<'a, str>),
}

impl<'a> Value<'a> {
    /// An array or an object stays JSON text.
    pub(super) fn of_json(json: &'a str) -> Self {
        match json.as_bytes().first() {
            Some(b'"') => Self::Text(unquoted(json)),
            Some(b'[' | b'{') => Self::Text(json.into()),
            Some(b't' | b'f') => Self::Bool(json == "true"),
            Some(b'n') | None => Self::Empty,
            Some(_) => Self::Number(json),
        }
    }

    /// One of the cells that were [copied](crate::cell::copied) from a table.
    pub(super) fn of_copied(json: &'a str) -> Self {
        match json.strip_prefix('[').and_then(|json| json.strip_suffix(']')) {
            Some(date) => Self::Moment(unquoted(date)),
            None => Self::of_json(json),
        }
    }
}
