//! What the modules of one flow or body can read, and where they stand.

use std::time::Duration;

use serde_json::json;

use crate::{Action, Definition, Json, Module, Place, State};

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
    pub(crate) in_loop: bool,
}

impl<'a> Scope<'a> {
    pub(crate) fn place(&self, module: &'a Module) -> Place<'a> {
        let (address, key) = ([&*self.address, &module.label].concat(), [&*self.key, &module.label].concat());
        Place { flow: self.flow, module, address, key, attempt: 1, is_in_loop: self.in_loop }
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
            in_loop: self.in_loop || matches!(place.module.action, Action::For { .. } | Action::While { .. }),
            ..*self
        }
    }
}

/// The name `error`, which is never undefined.
pub(crate) fn error_in(previous: &Json) -> Json {
    if let Some(error) = previous.get("error") {
        return error;
    }
    let mut errors = previous.items().filter_map(|item| item.get("error"));
    match (errors.next(), errors.count()) {
        (None, _) => Json::of(&json!({"name": "UnknownError", "message": "the previous result holds no error"})),
        (Some(only), 0) => only,
        (Some(_), more) => {
            let message = format!("{} iterations or branches failed", more + 1);
            let fields =
                [("name", Json::of(&"MultipleErrors")), ("message", Json::of(&message)), ("errors", previous.clone())];
            Json::object(fields.map(|(key, value)| (key.to_owned(), value)).into())
        }
    }
}
