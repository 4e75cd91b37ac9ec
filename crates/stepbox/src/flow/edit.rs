//! Changes to a loaded flow. Nothing is written.

use serde_json::{Value, json};

use super::{Flow, Sources};
use crate::paths::{SCRIPT_IN_FOLDER, split_ending};
use crate::{Author, LoadError, Step};

impl Flow {
    /// The same flow as if it came from outside the workspace. Its steps, and the references in it,
    /// read no variable unless that is granted.
    #[must_use]
    pub fn into_outsider(self) -> Self {
        self.changed(Sources { author: Author::Outsider, ..self.sources().clone() }, self.steps().to_vec())
    }

    /// The same flow, in which the script of the step `id` has another source, by the flow's own author.
    pub fn with_source(&self, id: &str, source: impl AsRef<[u8]>) -> Result<Self, LoadError> {
        let no_script = || LoadError::Unreadable(format!("the step `{id}` is not a script, so it has no source"));
        let (flow, lineage, _) = self.find(id)?;
        let module = lineage.last().ok_or_else(no_script)?;
        let file = self.file_of(&flow.path)?;
        let target = &module.step().ok_or_else(no_script)?.target;
        let (home, _) = self.home.as_deref().ok_or_else(no_script)?;
        let step =
            home.script_of((&flow.path, &file), &module.id, target, Some(source.as_ref()))?.ok_or_else(no_script)?;

        let (mut sources, mut steps) = (self.sources().clone(), self.steps().to_vec());
        let script = sources.scripts.get_mut(&flow.path).and_then(|scripts| scripts.get_mut(&*module.label));
        script.ok_or_else(no_script)?.step = Ok(steps.len());
        steps.push(step);
        Ok(self.changed(sources, steps))
    }

    /// The same for source that an outsider wrote, such as a model. The flow hands that code its arguments,
    /// so all of the flow [becomes an outsider's](Self::into_outsider).
    pub fn with_outside_source(&self, id: &str, source: impl AsRef<[u8]>) -> Result<Self, LoadError> {
        self.with_source(id, source).map(Self::into_outsider)
    }

    /// The same flow, in which the argument `name` of the step `id` is always `value`.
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
        // An agent's `tool_inputs` would take its place.
        if let [.., agent, _] = lineage[..]
            && let Some(Ok(document)) = sources.documents.get_mut(&flow.path)
            && let Some(Value::Object(by_tool)) = document.pointer_mut(&format!("{}/value/tool_inputs", agent.pointer))
            && let Some(Value::Object(inputs)) = by_tool.get_mut(&*module.id)
        {
            inputs.shift_remove(name);
        }
        Ok(self.changed(sources, self.steps().to_vec()))
    }

    /// The same flow as the first release read it.
    pub(crate) fn as_in_format_1(&self) -> Self {
        let mut sources = self.sources().clone();
        for flow in self.definitions() {
            let Some(scripts) = sources.scripts.get_mut(&flow.path) else { continue };
            for module in flow.all_modules() {
                let Some(script) = scripts.get_mut(&*module.label) else { continue };
                (script.tool_schema, script.metadata_error) = (None, None);
                // It found no settings for a path with a file ending, or in a script's own folder.
                let has_ending = module.referenced_path().and_then(split_ending).is_some();
                let entry = self.script(flow, module).ok().and_then(|(step, _)| split_ending(&step.bundle.entry));
                if has_ending || entry.is_some_and(|(stem, _)| stem.ends_with(SCRIPT_IN_FOLDER)) {
                    (script.timeout, script.description) = (None, String::new());
                }
            }
        }
        self.changed(sources, self.steps().to_vec())
    }

    fn changed(&self, sources: Sources, steps: Vec<Step>) -> Self {
        Self { home: self.home.clone(), ..Self::assemble(sources, steps) }
    }
}
