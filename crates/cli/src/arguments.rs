//! A step's arguments, from `--args` and `-a`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, ensure};
use clap::Args;
use indexmap::IndexMap;
use serde::de::{Deserializer, IgnoredAny, MapAccess, Visitor};
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use stepbox::Warning;
use stepbox_policy::format_size;

use crate::typed::by_type;

/// Windmill's way to call another function than `main`.
const ENTRYPOINT_OVERRIDE: &str = "_ENTRYPOINT_OVERRIDE";
const MAX_WARNINGS: usize = 100;
/// Each name takes far more memory than its text.
const MAX_NAMES: usize = 100_000;

#[derive(Args)]
pub(crate) struct ArgumentFlags {
    /// The arguments as a JSON object, or @FILE, or - for standard input
    #[arg(long, value_name = "JSON", allow_hyphen_values = true)]
    args: Option<String>,
    /// Set one argument; the value is converted by the step's schema
    #[arg(short = 'a', long = "arg", value_name = "NAME=VALUE")]
    overrides: Vec<String>,
}

/// Values stay text, so that integers of any size survive.
pub(crate) struct Arguments(IndexMap<String, Box<RawValue>>);

pub(crate) fn read(path: &Path, limit: u64) -> Result<Vec<u8>> {
    let read = || read_within(std::fs::File::open(path)?, limit);
    read().with_context(|| format!("cannot read {}", path.display()))
}

pub(crate) fn read_text(path: &Path, limit: u64) -> Result<String> {
    stepbox_source::decode(&read(path, limit)?).map_err(|why| anyhow!("{}: {why}", path.display()))
}

fn read_within(source: impl Read, limit: u64) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    source.take(limit.saturating_add(1)).read_to_end(&mut bytes)?;
    ensure!(bytes.len() as u64 <= limit, "it is larger than {}", format_size(limit));
    Ok(bytes)
}

/// JSON given in place, as `@FILE`, or as `-` for standard input.
pub(crate) fn json_text(given: &str, limit: u64) -> Result<String> {
    match given.strip_prefix('@') {
        Some(file) => read_text(Path::new(file), limit),
        None if given == "-" => {
            stepbox_source::decode(&read_within(std::io::stdin(), limit)?).map_err(|why| anyhow!(why))
        }
        None => Ok(given.to_owned()),
    }
}

impl ArgumentFlags {
    pub(crate) fn read(&self, limit: u64) -> Result<Arguments> {
        let Some(given) = &self.args else { return Ok(Arguments(IndexMap::new())) };
        let text = json_text(given, limit).context("--args (whose limit --max-args raises)")?;
        let shape = "--args must be a JSON object, such as '{\"name\": 1}'";
        let names = serde_json::Deserializer::from_str(&text).deserialize_map(NameCounter).context(shape)?;
        ensure!(names <= MAX_NAMES, "--args may hold at most {MAX_NAMES} names; pass the data as one argument");
        serde_json::from_str(&text).map(Arguments).context(shape)
    }

    /// The arguments with the overrides applied, and warnings about the names that `schema` lacks.
    pub(crate) fn complete(
        &self,
        Arguments(mut arguments): Arguments,
        schema: &Value,
    ) -> Result<(String, Vec<Warning>)> {
        let names: Vec<_> = schema["properties"]
            .as_object()
            .into_iter()
            .flat_map(|properties| properties.keys())
            .map(String::as_str)
            .collect();
        let find = |name: &str| names.iter().copied().find(|known| *known == name || *known == name.replace('_', "-"));
        let is_unknown = |name: &str| find(name).is_none() && schema["additionalProperties"] != true;
        let warn =
            |name: &String| Warning::new(format!("{}, so it is dropped{}", unknown(name), choices(name, &names)));
        let warnings = arguments.keys().filter(|name| is_unknown(name)).take(MAX_WARNINGS).map(warn).collect();
        for given in &self.overrides {
            let (name, text) = given.split_once('=').with_context(|| format!("write -a {given}=VALUE"))?;
            ensure!(!is_unknown(name), "{}{}", unknown(name), choices(name, &names));
            let name = find(name).unwrap_or(name);
            arguments.insert(
                name.to_owned(),
                convert(text, &schema["properties"][name]).with_context(|| format!("-a {name}"))?,
            );
        }
        Ok((serde_json::to_string(&arguments)?, warnings))
    }
}

struct NameCounter;

impl<'de> Visitor<'de> for NameCounter {
    type Value = usize;

    fn expecting(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.write_str("an object")
    }

    fn visit_map<A: MapAccess<'de>>(self, mut fields: A) -> Result<usize, A::Error> {
        let mut entries = std::iter::from_fn(|| fields.next_entry::<IgnoredAny, IgnoredAny>().transpose());
        entries.try_fold(0, |count, entry| entry.map(|_| count + 1))
    }
}

impl Arguments {
    pub(crate) fn take_entrypoint(&mut self) -> Option<String> {
        serde_json::from_str(self.0.shift_remove(ENTRYPOINT_OVERRIDE)?.get()).ok()
    }
}

fn unknown(name: &str) -> String {
    format!("there is no parameter `{name}`")
}

fn choices(name: &str, names: &[&str]) -> String {
    match names.iter().find(|known| name.len() > 2 && strsim::damerau_levenshtein(name, known) <= name.len() / 3 + 1) {
        Some(nearest) => format!("; did you mean `{nearest}`?"),
        None if names.is_empty() => "; the target takes none".to_owned(),
        None => format!("; there are {}", names.join(", ")),
    }
}

/// By the parameter's type if it has one, else as JSON, else as text.
fn convert(text: &str, property: &Value) -> Result<Box<RawValue>> {
    let is_reference = ["$var:", "$res:", "$jsonvar:"].iter().any(|scheme| text.starts_with(scheme));
    if is_reference { Ok(to_raw_value(text)?) } else { by_type(text, property) }
}
