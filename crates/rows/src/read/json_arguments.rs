//! Checks a row of JSON against the step's schema. A value of another type is read as a cell would be.

use std::borrow::Cow;

use anyhow::{Result, bail};
use stepbox_policy::UnknownArguments;
use stepbox_policy::json::fields;

use super::row::{Lookahead, close_object, one_line, push_field};
use crate::ReadOptions;
use crate::cell::Cell;
use crate::numbers::NumberForm;
use crate::parameter::Parameter;

const MAX_NOTED_KEYS: usize = 20;

pub(super) struct JsonArguments {
    parameters: Vec<Parameter>,
    numbers: NumberForm,
    lookahead: Lookahead<String>,
    options: ReadOptions,
    /// The keys that no parameter takes, as far as they have been noted.
    noted: Vec<String>,
}

impl JsonArguments {
    pub(super) fn new(lookahead: Lookahead<String>, options: &ReadOptions) -> Self {
        Self {
            parameters: Parameter::all(options, false),
            numbers: NumberForm::new(options.decimal_mark, false),
            lookahead,
            options: options.clone(),
            noted: Vec::new(),
        }
    }

    pub(super) fn kept(&self, object: &str) -> Vec<String> {
        let value =
            |name: &String| fields(object).filter(|(key, _)| key == name).last().map_or("null", |(_, json)| json);
        self.options.keep.iter().map(|name| one_line(value(name))).collect()
    }

    /// The arguments in `object`, which begins in `line`.
    pub(super) fn of(&mut self, line: u64, object: String) -> Result<String> {
        if self.options.map.is_empty() && self.fits(line, &object) {
            return Ok(object);
        }
        self.observe(&object);
        while (self.numbers.is_open() || self.parameters.iter().any(Parameter::has_open_dates))
            && let Some(later) = self.lookahead.next()
        {
            self.observe(&later);
        }
        let (mut args, mut given) = (String::new(), vec![false; self.parameters.len()]);
        for (key, json) in fields(&object) {
            for name in self.names_for(&key) {
                let Some(position) = self.position_of(&name) else {
                    self.note_unused(line, &name);
                    push_field(&mut args, &name, json);
                    continue;
                };
                given[position] = true;
                if let Some(json) = self.argument(position, &key, json)? {
                    push_field(&mut args, &name, &json);
                }
            }
        }
        if let Some((missing, _)) = self.parameters.iter().zip(given).find(|(own, given)| is_needed(own) && !given) {
            let mapped = self.options.map.iter().find(|(_, name)| *name == missing.name);
            bail!("the row has no key `{}`", mapped.map_or(&missing.name, |(key, _)| key));
        }
        Ok(close_object(args))
    }

    fn observe(&mut self, object: &str) {
        for (key, json) in fields(object).filter(|(_, json)| json.starts_with('"')) {
            for name in self.names_for(&key) {
                if let Some(position) = self.position_of(&name) {
                    self.parameters[position].observe(&Cell::of_json(json), &mut self.numbers);
                }
            }
        }
    }

    /// Whether `object` can go to the step as it is, as most do.
    fn fits(&mut self, line: u64, object: &str) -> bool {
        let mut needed = 0;
        for (key, json) in fields(object) {
            match self.position_of(&key).map(|position| &self.parameters[position]) {
                Some(parameter) if parameter.takes_json(json, &self.options) => {
                    needed += usize::from(is_needed(parameter))
                }
                Some(_) => return false,
                None => self.note_unused(line, &key),
            }
        }
        needed == self.parameters.iter().filter(|parameter| is_needed(parameter)).count()
    }

    /// A component's parameters have hyphens, for which underscores are accepted.
    fn position_of(&self, name: &str) -> Option<usize> {
        let find = |name: &str| self.parameters.iter().position(|parameter| parameter.name == name);
        find(name).or_else(|| find(&name.replace('_', "-")))
    }

    /// The parameters that `key` stands for. One that is mapped from another key takes no key of its own name.
    fn names_for(&self, key: &str) -> Vec<String> {
        let map = &self.options.map;
        let mapped: Vec<_> = map.iter().filter(|(from, _)| from == key).map(|(_, name)| name.clone()).collect();
        if mapped.is_empty() && map.iter().all(|(_, name)| name != key) { vec![key.to_owned()] } else { mapped }
    }

    fn argument<'a>(&mut self, position: usize, key: &str, json: &'a str) -> Result<Option<Cow<'a, str>>> {
        let parameter = &self.parameters[position];
        if parameter.takes_json(json, &self.options) {
            return Ok(Some(json.into()));
        }
        let cell = Cell::of_json(json);
        let converted = parameter.argument(&cell, || format!("the key `{key}`"), &mut self.numbers, &self.options)?;
        Ok(converted.map(|json| json.into_owned().into()))
    }

    fn note_unused(&mut self, line: u64, key: &str) {
        let is_among = |names: &[String]| names.iter().any(|name| name == key);
        if self.noted.len() == MAX_NOTED_KEYS || is_among(&self.noted) || is_among(&self.options.keep) {
            return;
        }
        let is_declared = self.options.schema["properties"].is_object();
        let why = match UnknownArguments::among([key], &self.options.schema).filter(|_| is_declared) {
            _ if is_among(&self.options.shared) => "is not used, since every row is given that parameter".to_owned(),
            Some(unknown) => format!("is no parameter{}", unknown.advice(key)),
            None => return,
        };
        (self.options.notes)(format!("line {line}: the key `{key:.100}` {why}"));
        self.noted.push(key.to_owned());
    }
}

/// JavaScript without types does not say which parameters it can do without.
fn is_needed(parameter: &Parameter) -> bool {
    parameter.is_required && !parameter.is_untyped()
}
