//! Turns a cell into the argument of one parameter. The schema says what a cell is; nothing is guessed from its look.

use std::borrow::Cow;

use anyhow::{Context, Result, bail, ensure};
use serde_json::Value;
use stepbox_policy::json::quoted;

use crate::cell::Cell;
use crate::dates::{DateForm, read_iso};
use crate::numbers::{NumberForm, is_rounded_by_float};
use crate::{ReadOptions, by_type};

/// From here on a spreadsheet has dropped digits.
const FLOAT_DIGITS_END: f64 = 1e15;
/// An integer of this many digits is milliseconds since 1970, and no year or day of Excel's.
const MILLISECOND_DIGITS: usize = 12;

#[derive(Clone, Copy, PartialEq, Eq)]
enum Kind {
    Untyped,
    Text,
    Bytes,
    Integer,
    Number,
    Boolean,
    Date,
    DateTime,
    /// An array, an object or a resource.
    Structured,
}

impl Kind {
    fn of(schema: &Value) -> Self {
        match (schema["type"].as_str(), schema["format"].as_str()) {
            (None, _) => Self::Untyped,
            (Some("string"), Some("date")) => Self::Date,
            (Some("string"), Some("date-time")) => Self::DateTime,
            (Some("string"), _) if schema["contentEncoding"] == "base64" => Self::Bytes,
            (Some("string"), _) => Self::Text,
            (Some("integer"), _) => Self::Integer,
            (Some("number"), _) => Self::Number,
            (Some("boolean"), _) => Self::Boolean,
            _ => Self::Structured,
        }
    }
}

pub(crate) struct Parameter {
    pub(crate) name: String,
    schema: Value,
    kind: Kind,
    pub(crate) is_required: bool,
    dates: DateForm,
}

impl Parameter {
    /// The step's parameters, but for those that every row is given.
    pub(crate) fn all(options: &ReadOptions, has_semicolons: bool) -> Vec<Self> {
        let required = options.schema["required"].as_array().map_or(&[][..], Vec::as_slice);
        let declared = options.schema["properties"].as_object().into_iter().flatten();
        let parameter = |(name, schema): (&String, &Value)| Self {
            name: name.clone(),
            schema: schema.clone(),
            kind: Kind::of(schema),
            // Windmill writes an empty text as the default of a field that must be filled in.
            is_required: required.iter().any(|required| required == name)
                && (schema["default"].is_null() || schema["default"] == ""),
            dates: DateForm::new(options.date_format.clone(), has_semicolons),
        };
        declared.filter(|(name, _)| !options.shared.contains(name)).map(parameter).collect()
    }

    /// One of the names that a step takes beyond its parameters.
    pub(crate) fn undeclared(name: String) -> Self {
        Self { name, schema: Value::Null, kind: Kind::Untyped, is_required: true, dates: DateForm::new(None, false) }
    }

    pub(crate) fn is_untyped(&self) -> bool {
        self.kind == Kind::Untyped
    }

    pub(crate) fn takes_numbers(&self) -> bool {
        matches!(self.kind, Kind::Integer | Kind::Number)
    }

    /// Learns from `cell` how the file writes its numbers or dates.
    pub(crate) fn observe(&mut self, cell: &Cell, numbers: &mut NumberForm) {
        match (self.kind, cell) {
            (Kind::Integer | Kind::Number, Cell::Text(text)) => numbers.observe(&self.name, text.trim()),
            (Kind::Date | Kind::DateTime, Cell::Text(text)) => self.dates.observe(text.trim()),
            _ => {}
        }
    }

    pub(crate) fn has_open_dates(&self) -> bool {
        self.dates.is_open()
    }

    /// Whether a value of a JSON row goes to the step as it is.
    pub(crate) fn takes_json(&self, json: &str, options: &ReadOptions) -> bool {
        let is_digits = || json.trim_start_matches('-').bytes().all(|byte| byte.is_ascii_digit());
        match (self.kind, json.as_bytes().first().unwrap_or(&0)) {
            _ if options.inferred.contains(&self.name) => true,
            (Kind::Untyped, _) | (Kind::Text | Kind::Bytes, b'"' | b'n') | (Kind::Boolean, b't' | b'f') => true,
            (_, b'n') => !self.is_required || self.schema["nullable"] == true,
            (Kind::Integer, _) => is_digits(),
            (Kind::Number, b'-' | b'0'..=b'9') => !(options.is_javascript && is_rounded_by_float(json)),
            (Kind::DateTime, _) => options.is_javascript && json.len() >= MILLISECOND_DIGITS && is_digits(),
            (Kind::Structured, first) if self.schema["type"] == "array" => *first == b'[',
            (Kind::Structured, first) => *first == b'{' || options.is_form || !self.schema["format"].is_null(),
            _ => false,
        }
    }

    /// `cell` as JSON, or `None` to leave the argument out. `place` names the cell for a message.
    pub(crate) fn argument<'a>(
        &self,
        cell: &'a Cell,
        place: impl Fn() -> String,
        numbers: &mut NumberForm,
        options: &ReadOptions,
    ) -> Result<Option<Cow<'a, str>>> {
        let is_empty = match (self.kind, cell) {
            (_, Cell::Undecodable(_)) => bail!("{} {}", place(), options.not_utf8()),
            (_, Cell::Faulty { shown, why }) => bail!("{}: `{shown}` {why}", place()),
            (Kind::Untyped | Kind::Text | Kind::Bytes, Cell::Null) => !self.is_required,
            (Kind::Untyped | Kind::Text | Kind::Bytes, Cell::Text(text)) => text.is_empty() && !self.is_required,
            (_, Cell::Text(text)) => text.trim().is_empty(),
            (_, cell) => *cell == Cell::Null,
        };
        if is_empty {
            ensure!(!self.is_required, "{} is empty, and `{}` needs a value", place(), self.name);
            return Ok(None);
        }
        self.convert(cell, numbers, options).map(Some).with_context(place)
    }

    fn convert<'a>(&self, cell: &'a Cell, numbers: &mut NumberForm, options: &ReadOptions) -> Result<Cow<'a, str>> {
        Ok(match (self.kind, cell) {
            (Kind::Untyped, _) | (Kind::Bytes, Cell::Bytes(_)) => cell.json(),
            (Kind::Text | Kind::Integer, Cell::Float(number)) if number.abs() >= FLOAT_DIGITS_END => {
                bail!("`{number}` is stored as a number of 15 digits, so its last ones may be lost; store it as text")
            }
            (Kind::Text, Cell::Bytes(bytes)) => {
                quoted(str::from_utf8(bytes).context("it holds bytes, not text")?).into()
            }
            (Kind::Text | Kind::Bytes, Cell::Nested(_)) => bail!("it is an array or an object, not text"),
            (Kind::Text | Kind::Bytes, _) => quoted(&cell.text()).into(),
            (Kind::Number, Cell::Float(_)) => cell.text(),
            (Kind::Integer | Kind::Number, _) => self.number(cell, numbers, options)?.into(),
            (Kind::Date | Kind::DateTime, _) => quoted(&self.date(cell, options)?).into(),
            (Kind::Boolean | Kind::Structured, _) => {
                let text = cell.text();
                match (self.kind, text.trim().to_ascii_lowercase().as_str()) {
                    (Kind::Boolean, "1" | "yes") => "true".into(),
                    (Kind::Boolean, "0" | "no") => "false".into(),
                    _ if options.is_form && self.schema["type"] == "object" && !matches!(cell, Cell::Text(_)) => {
                        cell.json()
                    }
                    _ => by_type(text.trim(), &self.schema)?.get().to_owned().into(),
                }
            }
        })
    }

    fn number(&self, cell: &Cell, numbers: &mut NumberForm, options: &ReadOptions) -> Result<String> {
        let (text, expected) = (cell.text(), if self.kind == Kind::Integer { "an integer" } else { "a number" });
        let (text, is_written) = (text.trim(), matches!(cell, Cell::Text(_)));
        let number = match cell {
            Cell::Text(_) if text == "null" && !self.is_required => return Ok(text.to_owned()),
            Cell::Text(_) => numbers.read(&self.name, text, options.spelling)?,
            Cell::Exact(_) | Cell::Float(_) => Some(text.to_owned()),
            _ => None,
        };
        let mut number = number.with_context(|| format!("`{text}` is not {expected}"))?;
        if self.kind == Kind::Integer {
            let (whole, fraction) = number.split_once('.').unwrap_or((&number, ""));
            // Exports write whole numbers as `7.0`, but `1.000` may be a thousand.
            let may_be_grouped = is_written && fraction.len() == 3 && numbers.settled(&self.name).is_none();
            let is_whole = fraction.bytes().all(|digit| digit == b'0') && !whole.contains(['e', 'E']);
            ensure!(is_whole && !may_be_grouped, "`{text}` is not {expected}");
            number.truncate(whole.len());
        } else {
            ensure!(
                !(options.is_javascript && is_rounded_by_float(&number)),
                "`{text}` has too many digits for a number, which would round it; give `{}` the type string or bigint",
                self.name
            );
        }
        Ok(number)
    }

    fn date(&self, cell: &Cell, options: &ReadOptions) -> Result<String> {
        let text = cell.text();
        let (text, is_typed) = (text.trim(), matches!(cell, Cell::Moment(_)));
        let moment = if is_typed { read_iso(text)? } else { self.dates.read(text, options.spelling)? };
        if self.kind == Kind::Date {
            let day = moment.day().with_context(|| format!("`{text}` has a time of day, which a date would lose"))?;
            return Ok(day.to_string());
        }
        // A flow may pass the text on, so what is ISO 8601 already stays as it was written.
        let usual = moment.to_string();
        let is_usual = usual.get(..19).is_some_and(|second| text.starts_with(second))
            && (text.ends_with('Z') || text.ends_with("+00:00"))
            && !text.contains([' ', ',']);
        Ok(if is_usual { text.to_owned() } else { usual })
    }
}
