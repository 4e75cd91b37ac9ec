//! The arguments of a built-in tool, as forgiving as models need. Values stay JSON text.

use std::borrow::Cow;
use std::collections::BTreeMap;

use anyhow::{Context, Result, bail, ensure};
use serde::de::DeserializeOwned;
use serde_json::value::RawValue;
use stepbox_policy::StrayKeys;
use stepbox_policy::json::{fields, unquoted};

use crate::catalog;

/// Of `results` and `answers`. Each name takes far more memory than its text.
const MAX_NAMES: usize = 10_000;

/// Other spellings that models and Windmill's own tools use.
const ALIASES: [(&str, &str); 10] = [
    ("stepId", "step_id"),
    ("step", "step_id"),
    ("run", "run_id"),
    ("interaction", "interaction_id"),
    ("id", "interaction_id"),
    ("from", "from_run"),
    ("script", "path"),
    ("flow", "path"),
    ("target", "path"),
    ("path", "flow"),
];

pub(crate) struct Arguments<'a> {
    known: BTreeMap<&'static str, &'a str>,
    /// A warning about the keys that mean nothing here.
    pub(crate) ignored: Option<String>,
}

fn raw(json: &str) -> Result<Box<RawValue>> {
    Ok(serde_json::from_str(json)?)
}

impl<'a> Arguments<'a> {
    /// `given` is a JSON object.
    pub(crate) fn new(tool: &str, given: &'a str) -> Result<Self> {
        let parameters = catalog::parameters_of(tool);
        let names = || parameters.iter().map(|name| name.trim_end_matches('?'));
        let (mut known, mut strays) = (BTreeMap::new(), StrayKeys::of(tool));
        for (name, value) in fields(given).filter(|(_, value)| *value != "null") {
            let aliased = ALIASES.iter().filter(|(alias, _)| *alias == name).map(|(_, real)| *real);
            let real = [&*name].into_iter().chain(aliased).find_map(|meaning| names().find(|own| *own == meaning));
            match real {
                Some(real) => drop(known.insert(real, value)),
                None => strays.note(&name, value, names())?,
            }
        }
        match parameters.iter().find(|name| !name.ends_with('?') && !known.contains_key(**name)) {
            Some(missing) => bail!("{tool} needs `{missing}`"),
            None => Ok(Self { known, ignored: strays.warning() }),
        }
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.known.contains_key(name)
    }

    /// A string's content, or else the JSON. Models sometimes send JSON inside a string.
    pub(crate) fn text(&self, name: &str) -> Cow<'a, str> {
        self.known
            .get(name)
            .map_or("".into(), |json| if json.starts_with('"') { unquoted(json) } else { (*json).into() })
    }

    /// For small values only.
    pub(crate) fn get<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        if !self.has(name) {
            return Ok(T::default());
        }
        serde_json::from_str(&self.text(name)).with_context(|| format!("`{name}` has the wrong type"))
    }

    pub(crate) fn object(&self, name: &str) -> Result<Box<RawValue>> {
        let object = raw(&if self.has(name) { self.text(name) } else { "{}".into() }).ok();
        object
            .filter(|json| json.get().starts_with('{'))
            .with_context(|| format!("`{name}` has the wrong type: it must be an object"))
    }

    /// The fields of an object.
    pub(crate) fn by_name(&self, name: &str) -> Result<BTreeMap<String, Box<RawValue>>> {
        let object = self.object(name)?;
        ensure!(fields(object.get()).nth(MAX_NAMES).is_none(), "`{name}` may hold at most {MAX_NAMES} names");
        Ok(serde_json::from_str(object.get())?)
    }

    /// Any value, if it was given.
    pub(crate) fn any(&self, name: &str) -> Option<Box<RawValue>> {
        let json = self.known.get(name)?;
        self.object(name).or_else(|_| raw(json)).ok()
    }
}
