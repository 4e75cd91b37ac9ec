//! The flags of a test run: stubs, and changes that are made in memory only.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail};
use clap::Args;
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox::{Answer, Flow, Test};

use crate::arguments::{json_text, read, read_text};

const MAX_FILE_BYTES: u64 = 64 << 20;

#[derive(Args)]
#[command(next_help_heading = "Test runs")]
pub(crate) struct OverrideFlags {
    /// Answer for a step id, a script or flow path, a tool, or 'METHOD URL'; the JSON may be @FILE
    #[arg(long = "stub", value_name = "NAME=JSON")]
    stubs: Vec<String>,
    /// Read stubs from a YAML or JSON file, where they can also throw or answer in sequence
    #[arg(long = "stubs", value_name = "FILE")]
    stub_files: Vec<PathBuf>,
    /// Approve the step ID with this answer
    #[arg(long = "answer", value_name = "ID=JSON")]
    answers: Vec<String>,
    /// Give a variable another value
    #[arg(long = "var", value_name = "PATH=VALUE")]
    variables: Vec<String>,
    /// Run the code in FILE in place of a step's own
    #[arg(long = "source", value_name = "[ID=]FILE")]
    sources: Vec<String>,
    /// Give a step's input a static value
    #[arg(long = "set", value_name = "[ID.]NAME=VALUE")]
    inputs: Vec<String>,
}

/// JSON given in place or as `@FILE`.
pub(crate) fn json(given: &str, flag: &str) -> Result<Box<RawValue>> {
    let text = json_text(given, MAX_FILE_BYTES).with_context(|| flag.to_owned())?;
    serde_json::from_str(&text).with_context(|| format!("{flag} needs JSON, in which text has double quotes"))
}

/// A URL may hold `=`, so the name ends at the first one that JSON follows.
pub(crate) fn named_json(given: &str, flag: &str) -> Result<(String, Box<RawValue>)> {
    let splits = || given.match_indices('=').map(|(at, _)| (&given[..at], &given[at + 1..]));
    let is_json = |value: &str| value.starts_with('@') || serde_json::from_str::<&RawValue>(value).is_ok();
    let split = splits().find(|(_, value)| is_json(value)).or_else(|| splits().next());
    let (name, value) = split.with_context(|| format!("write {flag} {given}=JSON"))?;
    Ok((name.to_owned(), json(value, &format!("{flag} {name}"))?))
}

pub(crate) fn set_variable(test: &mut Test, given: &str) -> Result<()> {
    let (path, value) = given.split_once('=').with_context(|| format!("write --var {given}=VALUE"))?;
    test.variables.insert(path.to_owned(), value.to_owned());
    Ok(())
}

/// `step` is the step that is meant where `given` names none.
pub(crate) fn set_source(flow: &Flow, given: &str, step: Option<&str>) -> Result<Flow> {
    let named = given.split_once('=').filter(|_| !Path::new(given).is_file());
    let (id, file) = named.or(step.zip(Some(given))).with_context(|| format!("write --source ID={given}"))?;
    Ok(flow.with_source(id, read(Path::new(file), MAX_FILE_BYTES)?)?)
}

pub(crate) fn set_input(flow: &Flow, given: &str, step: Option<&str>) -> Result<Flow> {
    let (name, text) = given.split_once('=').with_context(|| format!("write --set {given}=VALUE"))?;
    let Some((id, name)) = name.rsplit_once('.').or(step.zip(Some(name))) else { bail!("write --set ID.{given}") };
    Ok(flow.with_input(id, name, serde_json::from_str(text).unwrap_or_else(|_| Value::from(text)))?)
}

impl OverrideFlags {
    /// The first of these flags that was given.
    pub(crate) fn given(&self) -> Option<&'static str> {
        let counts = [
            ("--stub", self.stubs.len()),
            ("--stubs", self.stub_files.len()),
            ("--answer", self.answers.len()),
            ("--var", self.variables.len()),
            ("--source", self.sources.len()),
            ("--set", self.inputs.len()),
        ];
        counts.into_iter().find_map(|(flag, count)| (count > 0).then_some(flag))
    }

    pub(crate) fn changes_code(&self) -> bool {
        !self.sources.is_empty() || !self.inputs.is_empty()
    }

    pub(crate) fn test(&self) -> Result<Test> {
        let mut test = Test::default();
        for file in &self.stub_files {
            test.stubs.add_document(&file.to_string_lossy(), &read_text(file, MAX_FILE_BYTES)?)?;
        }
        for stub in &self.stubs {
            let (name, result) = named_json(stub, "--stub")?;
            test.stubs.add(&name, &result);
        }
        for given in &self.answers {
            let ((id, value), mut answer) = (named_json(given, "--answer")?, Answer::default());
            answer.value = value;
            test.answers.insert(id, answer);
        }
        self.variables.iter().try_for_each(|given| set_variable(&mut test, given)).map(|()| test)
    }

    pub(crate) fn changed(&self, flow: Flow, step: Option<&str>) -> Result<Flow> {
        let flow = self.sources.iter().try_fold(flow, |flow, given| set_source(&flow, given, step))?;
        self.inputs.iter().try_fold(flow, |flow, given| set_input(&flow, given, step))
    }
}
