//! What the modules of one flow or body can read, and where they stand.

use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::json;

use crate::{Approval, Definition, Json, Module, Place};

/// The values that a module's expressions can read.
#[derive(Clone, Debug)]
pub struct State {
    /// `flow_input`.
    pub input: Json,
    /// The latest result of each step that has one.
    pub results: IndexMap<Arc<str>, Json>,
    /// `previous_result`.
    pub previous: Json,
    /// The answers to the approval just before.
    pub approval: Option<Approval>,
}

impl State {
    /// The state before a flow's first step.
    pub fn new(input: Json) -> Self {
        Self { previous: input.clone(), input, results: IndexMap::new(), approval: None }
    }

    /// `flow_input` inside an iteration. Outer loops move to `iter_parent` and on.
    pub(crate) fn input_for_iteration(&self, index: usize, value: Json) -> Json {
        let mut fields = self.input.fields().cloned().unwrap_or_default();
        let mut iter = Json::object([("index".to_owned(), Json::of(&index)), ("value".to_owned(), value)].into());
        let mut name = "iter".to_owned();
        while let Some(outer) = fields.insert(name.clone(), iter) {
            (iter, name) = (outer, name + "_parent");
        }
        Json::object(fields)
    }
}

#[derive(Clone)]
pub(crate) struct Scope<'a> {
    pub(crate) flow: &'a Definition,
    pub(crate) state: State,
    pub(crate) env: Option<Json>,
    /// What comes before a module's label in its address, and in its key.
    pub(crate) address: String,
    pub(crate) key: String,
    /// How many bodies and flows are around it.
    pub(crate) depth: usize,
    /// How many iterations or branches may be under way at once in it.
    pub(crate) width: usize,
    pub(crate) timeout: Option<Duration>,
    pub(crate) shares_folder: bool,
    pub(crate) concurrent: bool,
    pub(crate) in_subflow: bool,
}

impl<'a> Scope<'a> {
    pub(crate) fn place(&self, module: &'a Module) -> Place<'a> {
        let (address, key) = ([&*self.address, &module.label].concat(), [&*self.key, &module.label].concat());
        Place { flow: self.flow, module, address, key, attempt: 1 }
    }

    /// The scope of a body of the module at `place`, which starts with `input` and no results.
    pub(crate) fn inside(&self, place: &Place<'_>, index: Option<usize>, input: Json) -> Self {
        let joint = index.map_or_else(|| "/".to_owned(), |index| format!("[{index}]/"));
        Self {
            state: State::new(input),
            env: self.env.clone(),
            address: [&*place.address, &joint].concat(),
            key: [&*place.key, &joint].concat(),
            depth: self.depth + 1,
            ..*self
        }
    }
}

/// The name `error`, which is never undefined.
pub(crate) fn error_in(previous: &Json) -> Json {
    if let Some(error) = previous.get("error") {
        return error.clone();
    }
    let errors: Vec<_> = previous.items().into_iter().flatten().filter_map(|item| item.get("error")).collect();
    match errors.as_slice() {
        [] => Json::of(&json!({"name": "UnknownError", "message": "the previous result holds no error"})),
        [only] => (*only).clone(),
        many => {
            let message = format!("{} iterations or branches failed", many.len());
            let fields =
                [("name", Json::of(&"MultipleErrors")), ("message", Json::of(&message)), ("errors", previous.clone())];
            Json::object(fields.map(|(key, value)| (key.to_owned(), value)).into())
        }
    }
}
