//! A step's arguments, from `--args` and `-a`.

use std::io::Read;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail, ensure};
use clap::Args;
use indexmap::IndexMap;
use serde_json::Value;
use serde_json::value::{RawValue, to_raw_value};
use stepbox::UnknownArguments;
use stepbox_policy::format_size;
use stepbox_policy::json::fields;
use stepbox_rows::by_type;

/// Windmill's way to call another function than `main`.
const ENTRYPOINT_OVERRIDE: &str = "_ENTRYPOINT_OVERRIDE";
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
    pub(crate) fn are_given(&self) -> bool {
        self.args.is_some() || !self.overrides.is_empty()
    }

    pub(crate) fn reads_standard_input(&self) -> bool {
        self.args.as_deref() == Some("-")
    }

    pub(crate) fn read(&self, limit: u64) -> Result<Arguments> {
        let Some(given) = &self.args else { return Ok(Arguments(IndexMap::new())) };
        let text = json_text(given, limit).context("--args (whose limit --max-args raises)")?;
        let shape = "--args must be a JSON object, such as '{\"name\": 1}'";
        let object = serde_json::from_str::<&RawValue>(&text).context(shape)?.get();
        ensure!(object.starts_with('{'), shape);
        ensure!(
            fields(object).nth(MAX_NAMES).is_none(),
            "--args may hold at most {MAX_NAMES} names; pass the data as one argument"
        );
        serde_json::from_str(&text).map(Arguments).context(shape)
    }

    /// The arguments with the overrides applied, which must be among the parameters of `schema`.
    pub(crate) fn complete(&self, Arguments(mut arguments): Arguments, schema: &Value) -> Result<String> {
        for given in &self.overrides {
            let (name, text) = given.split_once('=').with_context(|| format!("write -a {given}=VALUE"))?;
            if let Some(unknown) = UnknownArguments::among([name], schema) {
                bail!("there is no parameter `{name}`{}", unknown.advice(name));
            }
            // A component's parameters have hyphens.
            let spellings = [name.to_owned(), name.replace('_', "-")];
            let name =
                spellings.iter().find(|own| schema["properties"].get(own).is_some()).map_or(name, String::as_str);
            let value = convert(text, &schema["properties"][name]).with_context(|| format!("-a {name}"))?;
            arguments.insert(name.to_owned(), value);
        }
        Ok(serde_json::to_string(&arguments)?)
    }
}

impl Arguments {
    pub(crate) fn take_entrypoint(&mut self) -> Option<String> {
        serde_json::from_str(self.0.shift_remove(ENTRYPOINT_OVERRIDE)?.get()).ok()
    }
}

/// By the parameter's type if it has one, else as JSON, else as text.
fn convert(text: &str, property: &Value) -> Result<Box<RawValue>> {
    let is_reference = ["$var:", "$res:", "$jsonvar:"].iter().any(|scheme| text.starts_with(scheme));
    if is_reference { Ok(to_raw_value(text)?) } else { by_type(text, property) }
}
