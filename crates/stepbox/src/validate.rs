//! Finds what is wrong with flows and scripts without running them.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
use stepbox_flow::{Module, Problem, Target, check};
use stepbox_policy::hint;
use stepbox_source::LackingName;
use tokio::runtime::Handle;

use crate::agent;
use crate::engine::Engine;
use crate::flow::Parsed;
use crate::imports;
use crate::items::{Items, items_at, nothing_at};
use crate::paths::flow_path;
use crate::schema::Form;
use crate::tasks::blocking;
use crate::workspace::Document;
use crate::{ErrorKind, Fix, LoadError, Step, StepError, Workspace};

/// How much a [`Diagnostic`] matters.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Severity {
    /// The flow or script is wrong.
    Error,
    /// It looks wrong, or stepbox cannot run it.
    Warning,
}

impl Severity {
    fn of(is_error: bool) -> Self {
        if is_error { Self::Error } else { Self::Warning }
    }
}

/// One problem in a workspace.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[non_exhaustive]
pub struct Diagnostic {
    /// The file's path from the workspace's root.
    pub file: String,
    /// From 1.
    pub line: u64,
    /// Whether it is an error.
    pub severity: Severity,
    /// The step that it concerns.
    pub step_id: Option<String>,
    /// What is wrong.
    pub message: String,
}

/// Where a problem is reported if it has no place of its own.
#[derive(Clone, Copy)]
struct Spot<'a> {
    file: &'a str,
    line: u64,
    step_id: Option<&'a str>,
}

struct Validation<'a> {
    engine: &'a Arc<Engine>,
    workspace: &'a Workspace,
    found: BTreeSet<Diagnostic>,
    /// By flow file: the flow files that it calls, each with its line and step.
    calls: BTreeMap<String, Vec<(String, u64, String)>>,
    /// The schema of each flow that has been called, by its file.
    schemas: HashMap<String, Option<Value>>,
}

/// All of it is reading and parsing, so it stays off the async threads.
pub(crate) async fn validate(
    engine: &Arc<Engine>,
    workspace: &Workspace,
    path: &str,
) -> Result<Vec<Diagnostic>, LoadError> {
    let (engine, workspace, path) = (engine.clone(), workspace.clone(), path.to_owned());
    blocking(move || find_problems(&engine, &workspace, &path)).await
}

fn find_problems(engine: &Arc<Engine>, workspace: &Workspace, path: &str) -> Result<Vec<Diagnostic>, LoadError> {
    let mut validation =
        Validation { engine, workspace, found: BTreeSet::new(), calls: BTreeMap::new(), schemas: HashMap::new() };
    let Items { mut flows, scripts, .. } = items_at(workspace, path)?;
    if flows.is_empty() && scripts.is_empty() {
        return Err(nothing_at(path));
    }
    while let Some(file) = flows.pop() {
        if !validation.calls.contains_key(&file) {
            let calls = validation.flow(&file);
            flows.extend(calls.iter().map(|(file, ..)| file.clone()));
            validation.calls.insert(file, calls);
        }
    }
    for file in scripts {
        let spot = Spot { file: &file, line: 1, step_id: None };
        validation.script_metadata(workspace.script_metadata(&workspace.script_name(&file, None)), spot);
        validation.script(workspace.script(&file), spot, true);
    }
    validation.cycles();
    Ok(validation.found.into_iter().collect())
}

/// `("a.py", 3, "why")` for `a.py:3:7: why`.
fn located(message: &str) -> Option<(&str, u64, &str)> {
    let (place, why) = message.split_once(": ")?;
    let (file, line) = place.rsplit_once(':')?.0.rsplit_once(':')?;
    Some((file, line.parse().ok()?, why))
}

impl Validation<'_> {
    fn add(&mut self, Spot { file, line, step_id }: Spot<'_>, severity: Severity, message: String) {
        self.found.insert(Diagnostic {
            file: file.to_owned(),
            line,
            severity,
            step_id: step_id.map(str::to_owned),
            message,
        });
    }

    /// At a line of a step's code, or at `spot` if that code has no file of its own.
    fn add_in_code(&mut self, spot: Spot<'_>, (file, line): (&str, u64), severity: Severity, message: String) {
        match self.workspace.read(file) {
            Ok(Some(_)) => self.add(Spot { file, line, step_id: None }, severity, message),
            _ => self.add(spot, severity, format!("line {line} of the step's code: {message}")),
        }
    }

    fn flow(&mut self, file: &str) -> Vec<(String, u64, String)> {
        let Parsed { document, definition, problems } = match self.workspace.parse_flow(flow_path(file), file) {
            Ok(parsed) => parsed,
            Err(error) => {
                let message = error.to_string();
                let line = message
                    .split("line ")
                    .nth(1)
                    .and_then(|rest| rest.split(|c: char| !c.is_ascii_digit()).next()?.parse().ok());
                let message = message.strip_prefix(&format!("{file}: ")).unwrap_or(&message).to_owned();
                self.add(Spot { file, line: line.unwrap_or(1), step_id: None }, Severity::Error, message);
                return Vec::new();
            }
        };
        for problem in problems.into_iter().chain(check(&definition)) {
            let spot = Spot { file, line: document.line(&problem.pointer), step_id: problem.step_id.as_deref() };
            self.add(spot, Severity::of(problem.is_error), problem.message);
        }
        let tools = definition.tool_labels();
        let mut calls = Vec::new();
        for (module, step) in definition.all_modules().into_iter().filter_map(|module| Some((module, module.step()?))) {
            let at = |key: &str| Spot {
                file,
                line: document.line(&format!("{}/value/{key}", module.pointer)),
                step_id: Some(&module.id),
            };
            let schema = match &step.target {
                Target::Flow { path } => match self.workspace.flow_file(path) {
                    Ok(Some(inner)) => {
                        let parse =
                            || self.workspace.parse_flow(path, &inner).ok().map(|inner| inner.definition.schema);
                        let schema = self.schemas.entry(inner.clone()).or_insert_with(parse).clone();
                        calls.push((inner, at("path").line, module.id.to_string()));
                        schema.filter(|schema| !Form::new(schema).is_open()).map(|schema| (schema, Severity::Warning))
                    }
                    _ => {
                        self.add(at("path"), Severity::Error, format!("the workspace has no flow {path}"));
                        None
                    }
                },
                Target::Agent { .. } => {
                    let resource = |path: &str| self.workspace.resource(path).ok().flatten();
                    for Problem { pointer, message, is_error, .. } in agent::problems(module, &resource) {
                        let spot = Spot { file, line: document.line(&pointer), step_id: Some(&module.id) };
                        self.add(spot, Severity::of(is_error), message);
                    }
                    None
                }
                // Its agent says that it is not offered.
                Target::Unknown { .. } if tools.contains(&module.label) => None,
                target => {
                    let Some(loaded) =
                        self.workspace.script_of((&definition.path, file), &module.id, target, None).transpose()
                    else {
                        continue;
                    };
                    let spot = at(if matches!(target, Target::Script { .. }) { "path" } else { "content" });
                    if loaded.is_ok() {
                        self.script_metadata(self.workspace.metadata_of(target), spot);
                    }
                    self.script(loaded, spot, false).map(|schema| (schema, Severity::Error))
                }
            };
            if let Some((schema, severity)) = schema.filter(|_| &*module.id != "preprocessor") {
                for (name, message) in argument_problems(module, &schema, tools.contains(&module.label)) {
                    self.add(at(&format!("input_transforms/{name}")), severity, message);
                }
            }
        }
        calls
    }

    fn script_metadata(&mut self, read: Result<Option<Document>, LoadError>, spot: Spot<'_>) {
        if let Err(error) = read {
            let message = format!("its settings are ignored, and it fails as an agent's tool: {error}");
            self.add(spot, Severity::Warning, message);
        }
    }

    /// The schema of the script's arguments, if it can run. With `may_be_module`, it need have no `main`.
    fn script(&mut self, loaded: Result<Step, LoadError>, spot: Spot<'_>, may_be_module: bool) -> Option<Value> {
        let checked = match loaded {
            Ok(step) => {
                for problem in Handle::current().block_on(imports::problems(self.engine, &step)) {
                    self.add(spot, Severity::Warning, problem);
                }
                for imports::BashProblem { line, is_error, message } in
                    Handle::current().block_on(imports::bash_problems(self.engine, &step))
                {
                    self.add_in_code(spot, (&step.bundle.entry, line), Severity::of(is_error), message);
                }
                for LackingName { file, line, name } in step.bundle.lacking_client_names() {
                    let message = format!("stepbox lacks wmill.{name}; only a test's stub of that name can answer it");
                    self.add_in_code(spot, (&file, line), Severity::Warning, message);
                }
                Handle::current().block_on(self.engine.schema(&step))
            }
            Err(error) => Err(error.into()),
        };
        let mut error = match checked {
            Ok(schema) => return Some(schema),
            Err(error) => error,
        };
        // The whole workspace is installed at once.
        error.reword(|fix| matches!(fix, Fix::InstallPackage).then(|| fix.to_string().replace(" TARGET", "")));
        let StepError { kind, name, message, fix, .. } = error;
        let is_operators_to_mend = matches!(fix.as_deref(), Some(Fix::IgnoreHashes | Fix::InstallPackage));
        let exists = |file: &str| self.workspace.read(file).is_ok_and(|content| content.is_some());
        match located(&message) {
            _ if may_be_module && name == "NoEntrypoint" => {}
            _ if kind == ErrorKind::Unsupported || is_operators_to_mend => self.add(spot, Severity::Warning, message),
            Some((file, line, why)) if exists(file) => {
                self.add(Spot { file, line, step_id: None }, Severity::Error, why.to_owned())
            }
            Some((_, line, why)) => self.add(spot, Severity::Error, format!("line {line} of the step's code: {why}")),
            None => self.add(spot, Severity::Error, message),
        }
        None
    }

    fn cycles(&mut self) {
        let calls = std::mem::take(&mut self.calls);
        for (file, (callee, line, id)) in
            calls.iter().flat_map(|(file, calls)| calls.iter().map(move |call| (file, call)))
        {
            let (mut seen, mut next) = (BTreeSet::new(), vec![callee]);
            while let Some(reached) = next.pop() {
                next.extend(
                    calls.get(reached).into_iter().flatten().map(|(file, ..)| file).filter(|file| seen.insert(*file)),
                );
            }
            if seen.contains(file) {
                let message = format!(
                    "nested flows form a cycle: {} calls {}, which leads back to it",
                    flow_path(file),
                    flow_path(callee)
                );
                self.add(Spot { file, line: *line, step_id: Some(id) }, Severity::Error, message);
            }
        }
    }
}

/// By the name of the argument.
fn argument_problems(module: &Module, schema: &Value, is_tool: bool) -> Vec<(String, String)> {
    let given: Vec<_> = module.step().into_iter().flat_map(|step| step.inputs.keys()).map(String::as_str).collect();
    let parameters =
        || schema["properties"].as_object().into_iter().flat_map(|parameters| parameters.keys()).map(String::as_str);
    if given.contains(&"_ENTRYPOINT_OVERRIDE") {
        return Vec::new();
    }
    // Of the scripts, only a component has hyphens in its parameters, and it takes underscores for them.
    let is_flow = module.step().is_some_and(|step| matches!(step.target, Target::Flow { .. }));
    let fills = |name: &str, parameter: &str| name == parameter || !is_flow && name == parameter.replace('-', "_");
    let is_extra =
        |name: &&&str| schema["additionalProperties"] != true && !parameters().any(|known| fills(name, known));
    let extra = given.iter().filter(is_extra).map(|name| {
        let advice = hint(name, parameters());
        ((*name).to_owned(), format!("`{name}` is given, but the step takes no such argument{advice}"))
    });
    let required = schema["required"].as_array().into_iter().flatten().filter_map(Value::as_str);
    let missing = required.filter(|parameter| !given.iter().any(|name| fills(name, parameter)) && !is_tool);
    extra
        .chain(
            missing.map(|name| (name.to_owned(), format!("the step needs the argument `{name}`, which is not given"))),
        )
        .collect()
}
