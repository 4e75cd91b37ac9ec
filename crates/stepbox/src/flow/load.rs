//! Reads a flow, and everything that it refers to, from a workspace.

use std::collections::BTreeMap;
use std::sync::Arc;

use stepbox_flow::{Definition, Problem, Target};

use super::{Flow, Script, Sources};
use crate::paths::{DOCUMENT_ENDINGS, FLOW_FOLDER_ENDINGS, beside, flow_path, split_ending, without_ending};
use crate::workspace::{Document, description, inline_file};
use crate::{Author, ErrorKind, Language, LoadError, Step, StepError, Workspace};

const MAX_FLOWS: usize = 1000;
/// A flow's own document, parsed.
pub(crate) struct Parsed {
    pub(crate) document: Document,
    pub(crate) definition: Definition,
    pub(crate) problems: Vec<Problem>,
}

impl Workspace {
    /// The flow at a workspace path such as `f/crm/sale`, or in a folder or file, by its path from the root.
    ///
    /// A script or nested flow that cannot be read is no error here, because a test may stub it.
    pub fn flow(&self, path: &str) -> Result<Flow, LoadError> {
        let file = self.flow_file(path)?.ok_or_else(|| no_flow(path))?;
        let (mut loader, main) = (Loader::new(self), flow_path(&file));
        loader.add(main, self.parse_flow(main, &file)?)?;
        while let Some(path) = loader.wanted.pop() {
            if !loader.sources.documents.contains_key(&path) {
                let file = self.flow_file(&path).and_then(|file| file.ok_or_else(|| no_flow(&path)));
                if let Err(error) = file.and_then(|file| loader.add(&path, self.parse_flow(&path, &file)?)) {
                    loader.sources.documents.insert(path, Err(error.into()));
                }
            }
        }
        let sources = Sources { main: main.to_owned(), ..loader.sources };
        Ok(Flow { home: Some(Arc::new((self.clone(), file))), ..Flow::of(loader.definitions, sources, loader.steps) })
    }

    pub(crate) fn flow_file(&self, path: &str) -> Result<Option<String>, LoadError> {
        let path = path.trim_end_matches('/');
        let is_file = DOCUMENT_ENDINGS.iter().any(|ending| without_ending(path, ending).is_some());
        let folders = FLOW_FOLDER_ENDINGS.iter().chain(&[""]).map(|ending| format!("{path}{ending}/flow"));
        let stems = folders.chain([format!("{path}.flow")]).map(|stem| stem.trim_start_matches('/').to_owned());
        let files = stems.flat_map(|stem| DOCUMENT_ENDINGS.map(|ending| format!("{stem}{ending}")));
        let is_script = split_ending(path).is_some();
        for file in is_file.then(|| path.to_owned()).into_iter().chain(files).filter(|_| !is_script) {
            if self.read(&file)?.is_some() {
                return Ok(Some(file));
            }
        }
        Ok(None)
    }

    pub(crate) fn parse_flow(&self, path: &str, file: &str) -> Result<Parsed, LoadError> {
        let document = Document::parse(file, &self.read_text(file)?.unwrap_or_default())?;
        let (definition, problems) = Definition::parse(path, &document.value);
        Ok(Parsed { document, definition, problems })
    }

    pub(crate) fn inline_lock(&self, file: &str, lock: Option<&str>) -> Result<Option<String>, LoadError> {
        match lock.and_then(|lock| inline_file(&lock.into()).map(str::to_owned)) {
            Some(name) => self.read_text(&beside(file, &name)),
            None => Ok(lock.map(str::to_owned)),
        }
    }

    /// The `.script.yaml` of the script that `target` refers to, however it names that script.
    pub(crate) fn metadata_of(&self, target: &Target) -> Result<Option<Document>, LoadError> {
        let Target::Script { path, hash } = target else { return Ok(None) };
        self.script_metadata(&self.script_name(path, hash.as_deref()))
    }

    /// The script that `target` runs, in the flow `path` whose document is `file`.
    /// `source` takes the place of the script's own.
    pub(crate) fn script_of(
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
                    (None, Some(named)) => self.read_inline(named)?.ok_or_else(|| {
                        LoadError::Unreadable(format!("the step `{id}` is in the file {named}, which does not exist"))
                    })?,
                };
                let entry = named.unwrap_or_else(|| {
                    beside(file, &format!("{}.{}", id.replace(['/', '.'], "_"), language.extension()))
                });
                let lock = self.inline_lock(file, lock.as_deref())?;
                self.bundle(language, &entry, content, &format!("{path}/{id}"), lock.as_deref())?
            }
            (Target::Script { path, hash }, None) => self.referenced_script(path, hash.as_deref())?,
            (Target::Script { path, .. }, Some(source)) => {
                let (entry, _) = self.script_file(path)?;
                self.bundle(
                    Language::of_file(&entry)?,
                    &entry,
                    source.to_vec(),
                    path,
                    self.script_lock(&self.script_name(path, None))?.as_deref(),
                )?
            }
            (Target::Unknown { name }, _) => {
                let message = format!("stepbox does not run modules of the type `{name}`; stub or mock the step");
                return Err(StepError::new(ErrorKind::Unsupported, message).into());
            }
            (Target::Flow { .. } | Target::Agent { .. }, _) => return Ok(None),
        };
        Ok(Some(if id == "preprocessor" { step.with_entrypoint(id) } else { step }))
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
            sources: Sources {
                main: String::new(),
                author: Author::Workspace,
                documents: BTreeMap::new(),
                scripts: BTreeMap::new(),
            },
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
        let (mut scripts, tools) = (BTreeMap::new(), definition.tool_labels());
        for (module, step) in definition.all_modules().into_iter().filter_map(|module| Some((module, module.step()?))) {
            if let Target::Flow { path } = &step.target {
                self.wanted.push(path.clone());
            }
            let loaded = self.workspace.script_of((path, &document.file), &module.id, &step.target, None);
            if let Some(loaded) = loaded.transpose() {
                let script = self.add_script(loaded, &step.target, tools.contains(&module.label));
                scripts.insert(module.label.to_string(), script);
            }
        }
        self.sources.scripts.insert(path.to_owned(), scripts);
        self.sources.documents.insert(path.to_owned(), Ok(document.value));
        self.definitions.insert(path.to_owned(), Arc::new(definition));
        Ok(())
    }

    fn add_script(&mut self, loaded: Result<Step, LoadError>, target: &Target, is_tool: bool) -> Script {
        let (loaded, metadata, metadata_error) = match self.workspace.metadata_of(target) {
            Ok(metadata) => (loaded, metadata.map(|metadata| metadata.value), None),
            // A tool must not run without the choices and ranges that its file may set for a model.
            Err(error) if is_tool => (Err(error), None, None),
            Err(error) => (loaded, None, Some(error.to_string())),
        };
        let metadata = metadata.unwrap_or_default();
        Script {
            step: loaded.map_err(StepError::from).map(|step| {
                self.steps.push(step);
                self.steps.len() - 1
            }),
            timeout: metadata["timeout"].as_f64().filter(|seconds| *seconds > 0.0),
            description: description(&metadata),
            tool_schema: metadata.get("schema").filter(|_| is_tool).cloned(),
            metadata_error,
        }
    }
}

impl Flow {
    pub(crate) fn file_of(&self, path: &str) -> Result<String, LoadError> {
        let unreadable =
            || LoadError::Unreadable("a flow that was not read from a workspace cannot be changed".to_owned());
        let (home, file) = self.home.as_deref().ok_or_else(unreadable)?;
        if path == self.path() { Ok(file.clone()) } else { home.flow_file(path)?.ok_or_else(|| no_flow(path)) }
    }
}
