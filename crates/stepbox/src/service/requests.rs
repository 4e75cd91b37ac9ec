//! What a [`Service`](crate::Service) is asked for, where that is more than a path or an id.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::{Author, Language, LoadError, Step, StepInputs, Workspace};

/// Source that does not come from the workspace, although it can import from there. Its author is an outsider.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Code {
    /// What it is written in.
    pub language: Language,
    /// Its text, or a component's bytes.
    pub source: Vec<u8>,
    /// The function to call. Without one, the code runs as a [snippet](crate::Step::or_snippet).
    pub entrypoint: Option<String>,
    /// The name of its file without the ending, which the gate and stack traces show. By default `code`.
    pub name: String,
}

impl Code {
    /// `source` under the usual name.
    pub fn new(language: Language, source: impl Into<Vec<u8>>) -> Self {
        Self { language, source: source.into(), entrypoint: None, name: "code".to_owned() }
    }

    /// The step, with what it imports from `workspace`. This reads and parses; in async code, use
    /// [`Service::load_code`](crate::Service::load_code).
    pub fn into_step(self, workspace: Option<&Workspace>) -> Result<Step, LoadError> {
        let Self { language, source, entrypoint, name } = self;
        let file = format!("{name}.{}", language.extension());
        // Before its imports are looked for.
        let bare = str::from_utf8(&source).ok().filter(|_| language != Language::Component);
        let source = bare.and_then(|text| stepbox_source::unwrapped(language, text)).map_or(source, String::into_bytes);
        let step = match workspace {
            Some(workspace) => workspace.outside_step(language, &file, source)?,
            None => Step::in_file(language, &file, source),
        };
        Ok(match entrypoint {
            Some(name) => step.with_entrypoint(&name).or_snippet(),
            None => step.or_snippet(),
        })
    }
}

/// One step of a flow to test, with the changes to make to it in memory.
#[derive(Clone)]
#[non_exhaustive]
pub struct StepRequest {
    /// The step's id, or an address such as `each[3]/b`.
    pub id: String,
    /// What the step is told of the flow around it.
    pub inputs: StepInputs,
    /// Sets `inputs.from` by the id of a run, or by `last` for the flow's latest in this workspace.
    pub from_run: Option<String>,
    /// Code to run in place of the step's own.
    pub source: Option<Vec<u8>>,
    /// Who wrote `source`. An outsider's, which is the default, makes the whole flow an outsider's.
    pub source_author: Author,
    /// Static values in place of the step's own inputs, by name. They are as trusted as the flow.
    pub static_inputs: BTreeMap<String, Value>,
}

impl StepRequest {
    /// The step `id` as it is.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            inputs: StepInputs::default(),
            from_run: None,
            source: None,
            source_author: Author::Outsider,
            static_inputs: BTreeMap::new(),
        }
    }
}
