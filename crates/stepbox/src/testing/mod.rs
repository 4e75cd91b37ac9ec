//! Test runs: stubs, recordings and saved cases.

mod cases;
mod replay;
mod stubs;
mod tape;

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

pub(crate) use self::cases::coverage_key;
pub use self::cases::{CaseOutcome, CaseReport, SavedCase, TestReport, Unreached};
pub use self::replay::{Difference, Replay};
pub(crate) use self::replay::{Findings, replaying};
pub use self::stubs::Stubs;
pub(crate) use self::stubs::Subject;
pub(crate) use self::tape::{Recording, Tape, Taped};
use crate::Answer;

/// What a test run may pretend. The default pretends nothing.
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
    pub(crate) reached: Option<cases::Reached>,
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

/// The lines that differ between two values, with a few around them. Keys are sorted first.
fn diff(old: &Value, new: &Value) -> String {
    let [old, new] = [old, new].map(|value| {
        let mut value = value.clone();
        value.sort_all_objects();
        // Text reads better as lines than as one escaped string.
        value
            .as_str()
            .filter(|text| text.contains('\n'))
            .map_or_else(|| format!("{value:#}\n"), |text| format!("{text}\n"))
    });
    let lines = similar::TextDiff::configure().timeout(std::time::Duration::from_secs(1)).diff_lines(&old, &new);
    let text = lines.unified_diff().to_string();
    let hunks = text.lines().skip(1).map(|line| if line.starts_with("@@") { " …" } else { line });
    hunks.collect::<Vec<_>>().join("\n")
}
