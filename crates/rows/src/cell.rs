//! One value of an input, with the type that its file gave it.

use std::borrow::Cow;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use stepbox_policy::json::{quoted, unquoted};

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Cell {
    /// A missing value, in a format that tells it from empty text.
    Null,
    Text(String),
    /// Text that is not UTF-8, with its faults replaced.
    Undecodable(String),
    /// A number in JSON's form, with all of its digits.
    Exact(String),
    /// A finite number, which has only about 15 digits.
    Float(f64),
    Bool(bool),
    /// A date, a time or both, in ISO 8601.
    Moment(String),
    Bytes(Vec<u8>),
    /// An array or an object.
    Nested(String),
    /// What the file shows in place of a value, such as `#DIV/0!`, and why that is none.
    Faulty {
        shown: String,
        why: &'static str,
    },
}

impl Cell {
    pub(crate) const BLANK: Self = Self::Text(String::new());

    pub(crate) fn of_utf8(bytes: &[u8]) -> Self {
        match String::from_utf8_lossy(bytes) {
            Cow::Borrowed(text) => Self::Text(text.to_owned()),
            Cow::Owned(text) => Self::Undecodable(text),
        }
    }

    /// `json` is one valid value.
    pub(crate) fn of_json(json: &str) -> Self {
        match json.as_bytes().first() {
            Some(b'"') => Self::Text(unquoted(json).into_owned()),
            Some(b'[' | b'{') => Self::Nested(json.to_owned()),
            Some(b't' | b'f') => Self::Bool(json == "true"),
            Some(b'n') | None => Self::Null,
            Some(_) => Self::Exact(json.to_owned()),
        }
    }

    pub(crate) fn is_blank(&self) -> bool {
        match self {
            Self::Text(text) => text.trim_ascii().is_empty(),
            other => *other == Self::Null,
        }
    }

    pub(crate) fn text(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "".into(),
            Self::Text(text)
            | Self::Undecodable(text)
            | Self::Exact(text)
            | Self::Moment(text)
            | Self::Nested(text)
            | Self::Faulty { shown: text, .. } => text.into(),
            Self::Float(number) => number.to_string().into(),
            Self::Bool(flag) => flag.to_string().into(),
            Self::Bytes(bytes) => STANDARD.encode(bytes).into(),
        }
    }

    pub(crate) fn json(&self) -> Cow<'_, str> {
        match self {
            Self::Null => "null".into(),
            Self::Exact(_) | Self::Float(_) | Self::Bool(_) | Self::Nested(_) => self.text(),
            _ => quoted(&self.text()).into(),
        }
    }
}

/// `cells` as a JSON array, for a table of outcomes. A date stands in an array of its own, which tells it from text.
pub(crate) fn copied(cells: &[Cell]) -> String {
    let mut json = Vec::with_capacity(24 * cells.len() + 2);
    json.push(b'[');
    for (position, cell) in cells.iter().enumerate() {
        if position > 0 {
            json.push(b',');
        }
        // Writing to memory cannot fail.
        let _ = match cell {
            Cell::Moment(text) => serde_json::to_writer(&mut json, &[text]),
            Cell::Null | Cell::Exact(_) | Cell::Float(_) | Cell::Bool(_) => {
                json.extend(cell.json().as_bytes());
                Ok(())
            }
            _ => serde_json::to_writer(&mut json, &cell.text()),
        };
    }
    json.push(b']');
    String::from_utf8(json).unwrap_or_default()
}
