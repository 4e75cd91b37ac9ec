//! The surroundings of a run, from JSON settings and the program's callbacks.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, UNIX_EPOCH};

use anyhow::{Context, Result};
use serde::Deserialize;
use serde_json::{Map, Value, json};
use stepbox::{Answer, Gate, RunOptions, Settings, Store, Test, Tool, Workspace};

use crate::callbacks::{Callback, Callbacks, ask, gate};

#[derive(Default, Deserialize)]
#[serde(default)]
struct Given {
    workspace: Option<PathBuf>,
    /// The fields of [`Settings`], which are the same for every front end.
    #[serde(flatten)]
    settings: Map<String, Value>,
    /// Seconds since the Unix epoch.
    now: Option<f64>,
    trusted_args: bool,
    strict: bool,
    triggered: bool,
    store: bool,

    test: Option<TestSettings>,
    tools: Vec<ToolSettings>,
    /// In seconds.
    approval_timeout: Option<f64>,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct TestSettings {
    stubs: Map<String, Value>,
    skip_waits: bool,
    answers: BTreeMap<String, Answer>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ToolSettings {
    name: String,
    description: String,
    schema: Value,
    /// The JSON Schema of its result.
    #[serde(default)]
    returns: Option<Value>,
    /// It gets `{"$bytes": …}` where the code passed bytes, and not plain base64 text.
    #[serde(default)]
    tagged_bytes: bool,
}

pub(crate) fn build(settings: &str, callbacks: Callbacks, state_dir: Option<&Path>) -> Result<RunOptions> {
    let given: Given = serde_json::from_str(settings)?;
    let mut settings: Settings = serde_json::from_value(given.settings.into())?;
    let since_epoch =
        given.now.map(|now| Duration::try_from_secs_f64(now).ok().and_then(|since| UNIX_EPOCH.checked_add(since)));
    settings.now = since_epoch.map(|now| now.context("`now` must lie between 1970 and 2255")).transpose()?;
    let mut options = settings.options(given.workspace.map(Workspace::open).transpose()?.as_ref())?;
    options.trusted_args = given.trusted_args;
    options.flow.strict = given.strict;
    options.flow.triggered = given.triggered;
    if given.store {
        options.store = Some(state_dir.map_or_else(Store::open_default, Store::open)?);
    }
    if let Some(TestSettings { stubs, skip_waits, answers }) = given.test {
        let test = options.test.insert(Test::default());
        test.stubs.add_document("stubs.json", &json!(stubs).to_string())?;
        test.skip_waits = skip_waits;
        test.answers = answers;
    }

    for settings in given.tools {
        options.tools.insert(tool(settings, callbacks.call_tool.clone())?);
    }
    let timeout = given.approval_timeout.map(Duration::try_from_secs_f64).transpose().context("approval_timeout")?;
    options.gate = callbacks.approve.map(gate).map(|gate| timeout.into_iter().fold(gate, Gate::waiting));
    if let Some(on_event) = callbacks.on_event {
        options.events = Some(Arc::new(move |event| on_event(serde_json::to_string(event).unwrap_or_default())));
    }
    Ok(options)
}

fn tool(settings: ToolSettings, call_tool: Callback) -> Result<Tool> {
    let name = settings.name.clone();
    let handler = move |args: Value| ask(&call_tool, name.clone(), args.to_string());
    let mut tool = Tool::new(&settings.name, &settings.description, settings.schema, handler)?;
    if let Some(schema) = settings.returns {
        tool = tool.returning(schema);
    }
    Ok(if settings.tagged_bytes { tool.with_tagged_bytes() } else { tool })
}
