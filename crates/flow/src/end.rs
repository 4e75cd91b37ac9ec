//! How a part of a flow ended.

use indexmap::IndexMap;
use stepbox_policy::StepError;

use crate::{Json, Module};

/// How a module, a body or a flow ended.
#[derive(Clone, Debug)]
pub struct End {
    /// Its result, also if it failed.
    pub result: Json,
    /// Why it failed.
    pub error: Option<StepError>,
    /// A condition ended it, and asked for the status `skipped`.
    pub skipped: bool,
    /// A `stop_after_if` ended it.
    pub(crate) stopped: bool,
    /// The failure module has seen the error.
    pub(crate) handled: bool,
}

impl End {
    pub(crate) fn ok(result: Json) -> Self {
        Self { result, error: None, skipped: false, stopped: false, handled: false }
    }

    /// The failure of the module `step_id`, with `{error}` as its result.
    pub(crate) fn failed(mut error: StepError, step_id: Option<&str>) -> Self {
        error.step_id = error.step_id.or(step_id.map(Box::from));
        let mut fields = IndexMap::new();
        fields.insert("name".to_owned(), Json::of(&error.name));
        fields.insert("message".to_owned(), Json::of(&error.message));
        fields.insert("stack".to_owned(), Json::of(&error.stack));
        fields.insert("step_id".to_owned(), Json::of(&error.step_id));
        fields.extend(error.extra.as_ref().map(|extra| ("extra".to_owned(), Json::of(extra))));
        Self { error: Some(error), ..Self::ok(Json::object([("error".to_owned(), Json::object(fields))].into())) }
    }

    pub(crate) fn of(outcome: Result<Json, StepError>, module: &Module) -> Self {
        outcome.map_or_else(|error| Self::failed(error, Some(&module.id)), Self::ok)
    }
}
