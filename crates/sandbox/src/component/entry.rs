//! Chooses the export to call.

use stepbox_policy::{ErrorKind, StepError};
use wasmtime::component::types::{ComponentFunc, ComponentItem};
use wasmtime::component::{Component, ComponentExportIndex};

#[derive(Clone)]
pub(super) struct Entry {
    /// The interface that exports the function, if the world itself does not.
    interface: Option<String>,
    name: String,
    pub(super) index: ComponentExportIndex,
    pub(super) ty: ComponentFunc,
}

impl Entry {
    /// `wanted` if given; else `main`, the `run` of a command, or the only function.
    pub(super) fn choose(component: &Component, wanted: Option<&str>) -> Result<Self, StepError> {
        let all = exported_functions(component);
        let named = |name: &str| -> Vec<_> { all.iter().filter(|entry| entry.answers_to(name)).collect() };
        let choices = match wanted {
            Some(name) => vec![named(name)],
            None => vec![named("main"), all.iter().filter(|entry| entry.is_command()).collect(), all.iter().collect()],
        };
        if let Some([entry]) = choices.iter().map(Vec::as_slice).find(|choice| choice.len() == 1) {
            return Ok((*entry).clone());
        }
        let names: Vec<_> = all.iter().map(Self::full_name).collect();
        let message = match names.as_slice() {
            [] => "the component exports no function".to_owned(),
            _ => format!(
                "the component has no single export named `{}`; choose one with --entrypoint: {}",
                wanted.unwrap_or("main"),
                names.join(", ")
            ),
        };
        Err(StepError::new(ErrorKind::BadArgs, crate::text::cut(message)).named("NoEntrypoint"))
    }

    pub(super) fn is_command(&self) -> bool {
        self.interface.as_ref().is_some_and(|interface| interface.starts_with("wasi:cli/run@")) && self.name == "run"
    }

    /// componentize-py has called this while it built the component, and leaves it among the exports.
    fn is_build_hook(&self) -> bool {
        self.full_name() == "exports#init" && self.ty.params().any(|(name, _)| name == "app-name")
    }

    fn answers_to(&self, name: &str) -> bool {
        self.name == name.replace('_', "-") || self.full_name() == name
    }

    fn full_name(&self) -> String {
        self.interface.as_ref().map_or(self.name.clone(), |interface| format!("{interface}#{}", self.name))
    }
}

fn exported_functions(component: &Component) -> Vec<Entry> {
    let engine = component.engine();
    let entry = |interface: Option<&str>, name: &str| {
        let parent = interface.and_then(|interface| component.get_export_index(None, interface));
        let (ComponentItem::ComponentFunc(ty), index) = component.get_export(parent.as_ref(), name)? else {
            return None;
        };
        Some(Entry { interface: interface.map(str::to_owned), name: name.to_owned(), index, ty })
    };
    let mut entries = Vec::new();
    for (name, export) in component.component_type().exports(engine) {
        match export.ty {
            ComponentItem::ComponentInstance(instance) => {
                entries.extend(instance.exports(engine).filter_map(|(function, _)| entry(Some(name), function)));
            }
            _ => entries.extend(entry(None, name)),
        }
    }
    entries.retain(|entry| !entry.is_build_hook());
    entries
}
