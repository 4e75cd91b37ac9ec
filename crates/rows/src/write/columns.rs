//! Lays outcomes out as a table: the input's columns, the result's fields, and then the status and the error.

use std::borrow::Cow;
use std::collections::HashSet;

use indexmap::IndexSet;
use stepbox_policy::json::{fields, members, quoted};

use super::value::Value;

/// Objects whose keys are data would make columns without end. Further keys share one column.
const MAX_FIELDS: usize = 1000;
const OWN_NAMES: [&str; 4] = ["status", "error", "logs", "warnings"];

/// One row of the input with its outcome.
pub struct OutputRow<'a> {
    /// The [cells](crate::InputRow::cells) of the input's row.
    pub input: Option<&'a str>,
    /// The result as JSON.
    pub result: &'a str,
    /// How the run ended.
    pub status: &'a str,
    /// Why it failed.
    pub error: Option<Cow<'a, str>>,
    /// What it printed, if that is wanted.
    pub logs: Option<&'a str>,
    /// What looks wrong.
    pub warnings: Option<String>,
}

/// The columns for values that are mostly objects.
#[derive(Clone, Default)]
struct Fields {
    names: IndexSet<String>,
    /// There is a column for values that are no objects, and for the fields that have none of their own.
    has_rest: bool,
}

impl Fields {
    fn width(&self) -> usize {
        self.names.len() + usize::from(self.has_rest)
    }

    fn widen(&mut self, json: &str) {
        self.has_rest |= !json.starts_with('{') && json != "null";
        for (name, _) in fields(json) {
            if !self.names.contains(&*name) {
                self.has_rest |= self.names.len() == MAX_FIELDS;
                if self.names.len() < MAX_FIELDS {
                    self.names.insert(name.into_owned());
                }
            }
        }
    }

    /// Adds a value for each column. `None` if some part of `json` has no column.
    fn spread<'a>(&self, json: &'a str, values: &mut Vec<Value<'a>>) -> Option<()> {
        let (start, mut rest) = (values.len(), Vec::new());
        values.resize(start + self.width(), Value::Empty);
        for (position, (name, field)) in fields(json).enumerate() {
            // Most rows have their fields in the order of the columns, which spares the hashing.
            let in_order = self.names.get_index(position).is_some_and(|own| *own == name).then_some(position);
            match in_order.or_else(|| self.names.get_index_of(&*name)) {
                Some(column) => values[start + column] = Value::of_json(field),
                None if self.names.len() == MAX_FIELDS => rest.push(format!("{}:{field}", quoted(&name))),
                None => return None,
            }
        }
        let rest = match json.starts_with('{') {
            true if rest.is_empty() => Value::Empty,
            true => Value::Text(format!("{{{}}}", rest.join(",")).into()),
            false => Value::of_json(json),
        };
        if rest != Value::Empty {
            *values.last_mut().filter(|_| self.has_rest)? = rest;
        }
        Some(())
    }

    fn names(&self, rest: &str) -> impl Iterator<Item = String> {
        self.names.iter().cloned().chain(self.has_rest.then(|| rest.to_owned()))
    }
}

/// The columns that the rows so far need.
#[derive(Clone, Default)]
pub struct Columns {
    /// Of an input that is a table.
    header: Vec<String>,
    /// Of an input that is JSON.
    keys: Fields,
    result: Fields,
    has_logs: bool,
    has_warnings: bool,
}

fn copied_cells(input: &str) -> impl Iterator<Item = Value<'_>> {
    let cells = if input.starts_with('[') { input } else { "[]" };
    members(cells).map(move |span| Value::of_copied(&cells[span]))
}

fn is_blank(value: &Value<'_>) -> bool {
    matches!(value, Value::Empty) || matches!(value, Value::Text(text) if text.trim().is_empty())
}

impl Columns {
    /// For an input with this header.
    pub fn new(header: Vec<String>) -> Self {
        Self { header, ..Self::default() }
    }

    /// Adds the columns that `row` needs.
    pub fn widen(&mut self, row: &OutputRow<'_>) {
        let input = row.input.unwrap_or("{}");
        if input.starts_with('{') {
            self.keys.widen(input);
        }
        let beyond = copied_cells(input).enumerate().skip(self.header.len());
        if let Some((last, _)) = beyond.filter(|(_, value)| !is_blank(value)).last() {
            self.header.resize(last + 1, String::new());
        }
        self.result.widen(row.result);
        self.has_logs |= row.logs.is_some();
        self.has_warnings |= row.warnings.is_some();
    }

    /// How many there are.
    pub fn width(&self) -> usize {
        self.header.len() + self.keys.width() + self.result.width() + self.own_names().count()
    }

    fn own_names(&self) -> impl Iterator<Item = &'static str> {
        let is_there = [true, true, self.has_logs, self.has_warnings];
        OWN_NAMES.into_iter().zip(is_there).filter_map(|(name, is_there)| is_there.then_some(name))
    }

    /// A name that is taken gets `input.` or `result.` before it.
    pub(super) fn names(&self) -> Vec<String> {
        let mut taken: HashSet<_> = self.own_names().map(str::to_owned).collect();
        let mut distinct = |prefix: &str, mut name: String| {
            while !name.is_empty() && !taken.insert(name.clone()) {
                name.insert_str(0, prefix);
            }
            name
        };
        let inputs = self.header.iter().cloned().chain(self.keys.names("input"));
        let mut names: Vec<_> = inputs.map(|name| distinct("input.", name)).collect();
        names.extend(self.result.names("result").map(|name| distinct("result.", name)));
        names.extend(self.own_names().map(str::to_owned));
        names
    }

    /// `None` if some part of `row` has no column.
    pub(super) fn values<'a>(&self, row: &'a OutputRow<'_>) -> Option<Vec<Value<'a>>> {
        let (input, mut values) = (row.input.unwrap_or("{}"), Vec::with_capacity(self.width()));
        values.extend(copied_cells(input));
        if !values.iter().skip(self.header.len()).all(is_blank) {
            return None;
        }
        values.resize(self.header.len(), Value::Empty);
        self.keys.spread(if input.starts_with('{') { input } else { "{}" }, &mut values)?;
        self.result.spread(row.result, &mut values)?;

        let text = |text: Option<&'a str>| text.map_or(Value::Empty, |text| Value::Text(text.into()));
        values.extend([text(Some(row.status)), text(row.error.as_deref())]);
        for (has_column, content) in [(self.has_logs, row.logs), (self.has_warnings, row.warnings.as_deref())] {
            match (has_column, content) {
                (true, _) => values.push(text(content)),
                (false, Some(_)) => return None,
                (false, None) => {}
            }
        }
        Some(values)
    }
}
