//! What a test run puts in the place of the real thing: stubs, answers and variables.

mod answer;
mod stubs;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex};

use serde::{Deserialize, Serialize};

pub use self::answer::Answer;
pub use self::stubs::Stubs;
pub(crate) use self::stubs::{Stub, Subject, even_null, fits, snake_case, without_indices};
use crate::json::Json;

/// The steps and branches that have really run: the flow's path, the step's label, and the branch.
pub(crate) type Coverage = Arc<Mutex<BTreeSet<(String, String, Option<usize>)>>>;

/// What a test run overrides. The default overrides nothing.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Test {
    /// What stands in for steps, scripts, tools and HTTP.
    pub stubs: Stubs,
    /// A flow's sleeps and retry delays take no time. With a set clock, nor do a step's own.
    pub skip_waits: bool,
    /// Answers to approvals, by the id or address of the step that asks.
    pub answers: BTreeMap<String, Answer>,
    /// Variables that have another value in this run, by path.
    pub variables: BTreeMap<String, String>,
    #[serde(skip)]
    pub(crate) coverage: Option<Coverage>,
    /// The resources of a saved case, in which references have no more rights than their reader.
    #[serde(skip)]
    pub(crate) resources: BTreeMap<String, Json>,
    /// References that stay text in the arguments of a saved case.
    #[serde(skip)]
    pub(crate) literals: BTreeSet<String>,
    /// A saved case, whose parallel parts take turns, so that stubs answer in the same order every time.
    #[serde(skip)]
    pub(crate) is_case: bool,
}

/// The name under which the uses of an overridden variable or a given answer are counted beside those of stubs.
pub(crate) fn counted(what: &str, name: &str) -> String {
    format!("{what} {name}")
}

impl Test {
    /// What was never used is probably misspelt.
    pub(crate) fn unused(&self, uses: &BTreeMap<String, usize>) -> Vec<crate::Warning> {
        let stubs = self.stubs.names().map(|name| (name.to_owned(), format!("the stub `{name}`")));
        let answers = self.answers.keys().map(|id| (counted("answer", id), format!("the answer for `{id}`")));
        let variables =
            self.variables.keys().map(|path| (counted("variable", path), format!("the value for the variable {path}")));
        let unused = stubs.chain(answers).chain(variables).filter(|(key, _)| !uses.contains_key(key));
        unused.map(|(_, what)| crate::Warning::new(format!("{what} was never used"))).collect()
    }
}
