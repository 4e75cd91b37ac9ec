//! What the expressions of a flow can read.

use std::sync::Arc;

use indexmap::IndexMap;

use crate::Json;

/// How deeply loops, branches and flows may nest.
pub(crate) const MAX_DEPTH: usize = 32;

/// The answers to an approval, oldest first.
#[derive(Clone, Debug, Default)]
pub struct Approval {
    /// What each approver sent.
    pub answers: Vec<Json>,
    /// Their names.
    pub approvers: Vec<String>,
}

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
    /// The same state with each of its texts as `edit` gives it, where that changes it.
    #[must_use]
    pub fn edited(&self, mut edit: impl FnMut(&str) -> Option<String>) -> Self {
        let mut edited = |value: &Json| value.edited(&mut edit);
        let input = edited(&self.input);
        Self {
            previous: if self.previous.is_same(&self.input) { input.clone() } else { edited(&self.previous) },
            input,
            results: self.results.iter().map(|(id, result)| (id.clone(), edited(result))).collect(),
            approval: self.approval.as_ref().map(|Approval { answers, approvers }| Approval {
                answers: answers.iter().map(&mut edited).collect(),
                approvers: approvers.iter().map(|name| edited(&Json::of(name)).string().unwrap_or_default()).collect(),
            }),
        }
    }

    /// The state before a flow's first step.
    pub fn new(input: Json) -> Self {
        Self { previous: input.clone(), input, results: IndexMap::new(), approval: None }
    }

    /// `flow_input` inside an iteration. Outer loops move to `iter_parent` and on.
    pub(crate) fn input_for_iteration(&self, index: usize, value: Json) -> Json {
        let mut iter = Json::object([("index".to_owned(), Json::of(&index)), ("value".to_owned(), value)].into());
        let (mut name, mut fields) = ("iter".to_owned(), IndexMap::new());
        loop {
            fields.insert(name.clone(), iter);
            // Inputs could have these names to any depth, and the chain is walked in every iteration.
            match self.input.get(&name).filter(|_| fields.len() <= MAX_DEPTH) {
                Some(outer) => (iter, name) = (outer, name + "_parent"),
                None => return self.input.with_fields(fields),
            }
        }
    }
}
