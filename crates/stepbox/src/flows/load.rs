//! Reads a flow, and everything that it refers to, from a workspace.

use std::collections::BTreeMap;
use std::sync::Arc;

use serde_json::{Value, json};
use stepbox_flow::{Definition, Problem, Target};

use super::{Flow, Script, Sources};
use crate::workspace::{Document, inline_file, without_ending};
use crate::{ErrorKind, Language, LoadError, Requirements, Step, StepError, Workspace};

const MAX_FLOWS: usize = 1000;
const FOLDER_ENDINGS: [&str; 2] = [".flow", "__flow"];
const FILE_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];

/// A flow's own document, parsed.
pub(super) struct Parsed {
    pub(super) document: Document,
    pub(super) definition: Definition,
    pub(super) problems: Vec<Problem>,
}

/// `f/a/x` for `f/a/x.flow/flow.yaml`, and `a/x` for `a/x.yaml`.
pub(super) fn path_of(file: &str) -> &str {
    let stem = FILE_ENDINGS.iter().find_map(|ending| without_ending(file, ending)).unwrap_or(file);
    let folder = stem.strip_suffix("/flow").unwrap_or(stem);
    FOLDER_ENDINGS.iter().find_map(|ending| folder.strip_suffix(ending)).unwrap_or(folder)
}

pub(crate) fn is_flow_file(file: &str) -> bool {
    let name = file.rsplit('/').next().unwrap_or(file);
    FILE_ENDINGS
        .iter()
        .any(|ending| name.strip_suffix(ending).is_some_and(|stem| stem == "flow" || stem.ends_with(".flow")))
}

/// `name`, taken from the folder of `file`.
pub(crate) fn beside(file: &str, name: &str) -> String {
    let mut parts: Vec<_> = file.split('/').collect();
    parts.pop();
    for part in name.split(['/', '\\']) {
        match part {
            "" | "." => {}
            ".." if !parts.is_empty() => drop(parts.pop()),
            _ => parts.push(part),
        }
    }
    parts.join("/")
}

impl Workspace {
    /// The flow at a workspace path such as `f/crm/sale`, or in a folder or file, by its path from the root.
    ///
    /// A script or nested flow that cannot be read is no error here, because a test may stub it.
    pub fn flow(&self, path: &str) -> Result<Flow, LoadError> {
        let file = self.flow_file(path)?.ok_or_else(|| no_flow(path))?;
        let (mut loader, main) = (Loader::new(self), path_of(&file));
        loader.add(main, self.parse_flow(main, &file)?)?;
        while let Some(path) = loader.wanted.pop() {
            if !loader.sources.documents.contains_key(&path) {
                let file = self.flow_file(&path).and_then(|file| file.ok_or_else(|| no_flow(&path)));
                if let Err(error) = file.and_then(|file| loader.add(&path, self.parse_flow(&path, &file)?)) {
                    loader.sources.documents.insert(path, Err(error.into()));
                }
            }
        }
        let sources = Sources { main: main.to_owned(), is_own: true, ..loader.sources };
        Ok(Flow { home: Some(Arc::new((self.clone(), file))), ..Flow::of(loader.definitions, sources, loader.steps) })
    }

    /// What the script or flow at `path` needs installed, for each of its scripts.
    #[doc(hidden)] // For the command.
    pub fn requirements(&self, path: &str) -> Result<Vec<Requirements>, LoadError> {
        if self.flow_file(path)?.is_none() {
            return Ok(vec![self.script_requirements(path)?]);
        }
        let (flow, mut needs) = (self.flow(path)?, Vec::new());
        for definition in flow.definitions() {
            let file = flow.file_of(&definition.path)?;
            for module in definition.all_modules() {
                let Ok((step, _)) = flow.script(definition, module) else { continue };
                let need = match module.step().map(|step| &step.target) {
                    Some(Target::Inline { lock, .. }) => {
                        self.needs_of(step, self.inline_lock(&file, lock.as_deref())?.as_deref())
                    }
                    _ => self.script_requirements(step.path.as_deref().unwrap_or_default()),
                };
                needs.extend(need.ok().filter(|need| !needs.contains(need)));
            }
        }
        Ok(needs)
    }

    pub(crate) fn flow_file(&self, path: &str) -> Result<Option<String>, LoadError> {
        let path = path.trim_end_matches('/');
        let is_file = FILE_ENDINGS.iter().any(|ending| without_ending(path, ending).is_some());
        let folders = FOLDER_ENDINGS.iter().chain(&[""]).map(|ending| format!("{path}{ending}/flow"));
        let stems = folders.chain([format!("{path}.flow")]).map(|stem| stem.trim_start_matches('/').to_owned());
        let files = stems.flat_map(|stem| FILE_ENDINGS.map(|ending| format!("{stem}{ending}")));
        let is_script = crate::workspace::split_ending(path).is_some();
        for file in is_file.then(|| path.to_owned()).into_iter().chain(files).filter(|_| !is_script) {
            if self.read(&file)?.is_some() {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    pub(super) fn parse_flow(&self, path: &str, file: &str) -> Result<Parsed, LoadError> {
        let document = Document::parse(file, &self.read_text(file)?.unwrap_or_default())?;
        let (definition, problems) = Definition::parse(path, &document.value);
        Ok(Parsed { document, definition, problems })
    }

    fn inline_lock(&self, file: &str, lock: Option<&str>) -> Result<Option<String>, LoadError> {
        match lock.and_then(|lock| inline_file(&lock.into()).map(str::to_owned)) {
            Some(name) => self.read_text(&beside(file, &name)),
            None => Ok(lock.map(str::to_owned)),
        }
    }

    /// The script that `target` runs, in the flow `path` whose document is `file`.
    /// `source` takes the place of the script's own.
    pub(super) fn script_of(
        &self,
        (path, file): (&str, &str),
        id: &str,
        target: &Target,
        source: Option<&[u8]>,
    ) -> Result<Option<Step>, LoadError> {
        let step = match (target, source) {
            (Target::Inline { language, content, lock }, _) => {
                let language: Language = language.parse()?;
                let named = inline_file(&content.as_str().into()).map(|name| beside(file, name));
                let content = match (source, &named) {
                    (Some(source), _) => source.to_vec(),
                    (None, None) => content.clone().into_bytes(),
                    (None, Some(named)) => self.read(named)?.ok_or_else(|| {
                        LoadError::Unreadable(format!("the step `{id}` is in the file {named}, which does not exist"))
                    })?,
                };
                let entry = named.unwrap_or_else(|| {
                    beside(file, &format!("{}.{}", id.replace(['/', '.'], "_"), language.extension()))
                });
                let lock = self.inline_lock(file, lock.as_deref())?;
                let step = self.bundle(language, &entry, content, Some(&format!("{path}/{id}")), lock.as_deref())?;
                if id == "preprocessor" { step.with_entrypoint(id) } else { step }
            }
            (Target::Script { path, hash }, None) => {
                let step = self.referenced_script(path, hash.as_deref())?;
                if id == "preprocessor" { step.with_entrypoint(id) } else { step }
            }
            (Target::Script { path, .. }, Some(source)) => {
                let (entry, _) = self.script_file(path)?;
                self.bundle(
                    Language::of_file(&entry)?,
                    &entry,
                    source.to_vec(),
                    Some(path),
                    self.script_lock(path)?.as_deref(),
                )?
            }
            (Target::Unknown { name }, _) => {
                let message = format!("stepbox does not run modules of the type `{name}`; stub or mock the step");
                return Err(StepError::new(ErrorKind::Unsupported, message).into());
            }
            (Target::Flow { .. } | Target::Agent { .. }, _) => return Ok(None),
        };
        Ok(Some(step))
    }
}

fn no_flow(path: &str) -> LoadError {
    LoadError::Unreadable(format!("the workspace has no flow {path}"))
}

struct Loader<'a> {
    workspace: &'a Workspace,
    sources: Sources,
    steps: Vec<Step>,
    definitions: BTreeMap<String, Arc<Definition>>,
    wanted: Vec<String>,
}

impl<'a> Loader<'a> {
    fn new(workspace: &'a Workspace) -> Self {
        Self {
            workspace,
            sources: Sources::default(),
            steps: Vec::new(),
            definitions: BTreeMap::new(),
            wanted: Vec::new(),
        }
    }

    fn add(&mut self, path: &str, Parsed { document, definition, problems }: Parsed) -> Result<(), LoadError> {
        let locate =
            |problem: &Problem| format!("{}:{}: {}", document.file, document.line(&problem.pointer), problem.message);
        if !problems.is_empty() {
            return Err(LoadError::Unreadable(problems.iter().take(20).map(locate).collect::<Vec<_>>().join("\n")));
        }
        if self.definitions.len() == MAX_FLOWS {
            return Err(LoadError::Unreadable(format!("a flow may lead to at most {MAX_FLOWS} other flows")));
        }
        let mut scripts = BTreeMap::new();
        for (module, step) in definition.all_modules().into_iter().filter_map(|module| Some((module, module.step()?))) {
            let about = match &step.target {
                Target::Flow { path } => {
                    self.wanted.push(path.clone());
                    None
                }
                Target::Script { path, .. } => self.workspace.item(path, "script").ok().flatten(),
                _ => None,
            };
            let description =
                about.as_ref().map(|script| crate::target::description(&script.value)).unwrap_or_default();
            let timeout = about.and_then(|script| script.value["timeout"].as_f64()).filter(|seconds| *seconds > 0.0);
            let Some(loaded) =
                self.workspace.script_of((path, &document.file), &module.id, &step.target, None).transpose()
            else {
                continue;
            };
            let step = loaded.map_err(StepError::from).map(|step| {
                self.steps.push(step);
                self.steps.len() - 1
            });
            scripts.insert(module.label.to_string(), Script { step, timeout, description });
        }
        self.sources.scripts.insert(path.to_owned(), scripts);
        self.sources.documents.insert(path.to_owned(), Ok(document.value));
        self.definitions.insert(path.to_owned(), Arc::new(definition));
        Ok(())
    }
}

impl Flow {
    fn file_of(&self, path: &str) -> Result<String, LoadError> {
        let unreadable =
            || LoadError::Unreadable("a flow that was not read from a workspace cannot be changed".to_owned());
        let (home, file) = self.home.as_deref().ok_or_else(unreadable)?;
        if path == self.path() { Ok(file.clone()) } else { home.flow_file(path)?.ok_or_else(|| no_flow(path)) }
    }

    /// The same flow, in which the script of the step `id` has another source. Nothing is written.
    pub fn with_source(&self, id: &str, source: impl AsRef<[u8]>) -> Result<Self, LoadError> {
        self.replace_source(id, source.as_ref(), self.sources().is_own)
    }

    /// The same for source that the operator did not write, which reads no variable unless that is granted.
    /// It still gets the arguments that the flow gives the step, with their secrets.
    #[doc(hidden)] // For the command.
    pub fn with_outside_source(&self, id: &str, source: impl AsRef<[u8]>) -> Result<Self, LoadError> {
        self.replace_source(id, source.as_ref(), false)
    }

    fn replace_source(&self, id: &str, source: &[u8], is_own: bool) -> Result<Self, LoadError> {
        let no_script = || LoadError::Unreadable(format!("the step `{id}` is not a script, so it has no source"));
        let (flow, lineage, _) = self.find(id)?;
        let (module, file) = (lineage.last().ok_or_else(no_script)?, self.file_of(&flow.path)?);
        let (target, (home, _)) =
            (&module.step().ok_or_else(no_script)?.target, self.home.as_deref().ok_or_else(no_script)?);
        let step = home.script_of((&flow.path, &file), &module.id, target, Some(source))?.ok_or_else(no_script)?;

        let (mut sources, mut steps) = (self.sources().clone(), self.steps().to_vec());
        let script = sources.scripts.get_mut(&flow.path).and_then(|scripts| scripts.get_mut(&*module.label));
        script.ok_or_else(no_script)?.step = Ok(steps.len());
        steps.push(if is_own { step } else { step.as_outsider() });
        Ok(Self { home: self.home.clone(), ..Self::of(self.parts.definitions.clone(), sources, steps) })
    }

    /// The same flow, in which the argument `name` of the step `id` is always `value`. Nothing is written.
    pub fn with_input(&self, id: &str, name: &str, value: Value) -> Result<Self, LoadError> {
        let no_arguments = || LoadError::Unreadable(format!("the step `{id}` takes no arguments"));
        let (flow, lineage, _) = self.find(id)?;
        let module = lineage.last().filter(|module| module.step().is_some()).ok_or_else(no_arguments)?;
        let mut sources = self.sources().clone();
        let document = sources.documents.get_mut(&flow.path).and_then(|document| document.as_mut().ok());
        let step = document
            .and_then(|document| document.pointer_mut(&module.pointer)?.get_mut("value"))
            .ok_or_else(no_arguments)?;
        let key = if step["input_transforms"].is_null() && step["input_transform"].is_object() {
            "input_transform"
        } else {
            "input_transforms"
        };
        step[key][name] = json!({"type": "static", "value": value});
        Ok(Self { home: self.home.clone(), ..Self::assemble(sources, self.steps().to_vec()) })
    }

    /// The JSON Schema of the arguments of the step `id`. A loop or branch takes none.
    #[doc(hidden)] // For the command.
    pub async fn step_schema(&self, executor: &crate::Executor, id: &str) -> Result<Value, StepError> {
        let (flow, lineage, _) = self.find(id)?;
        Ok(match lineage.last() {
            Some(module) => self.schema_of(executor, flow, module).await,
            None => Value::Null,
        })
    }

    pub(crate) async fn schema_of(
        &self,
        executor: &crate::Executor,
        flow: &Definition,
        module: &stepbox_flow::Module,
    ) -> Value {
        let known = match (module.step().map(|step| &step.target), self.script(flow, module)) {
            (None, _) => Some(json!({"type": "object", "properties": {}})),
            (Some(Target::Flow { path }), _) => self
                .definition(path)
                .ok()
                .map(|flow| flow.schema.clone())
                .filter(|schema| !super::Form::new(schema).is_open()),
            (_, Ok((step, _))) => executor.schema(step).await.ok(),
            (_, Err(_)) => None,
        };
        known.unwrap_or_else(|| json!({"type": "object", "properties": {}, "additionalProperties": true}))
    }
}
