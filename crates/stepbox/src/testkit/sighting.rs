//! What a stored run shows of one step.

use stepbox_flow::{State, results_read};

use crate::flow::{Route, split_part};

pub(super) struct Sighting {
    pub(super) state: State,
    /// `None` if the run did not reach the step.
    pub(super) address: Option<String>,
    pub(super) failed: bool,
    /// What `state` lacks was missing in the run too. An import may lack more.
    pub(super) is_whole: bool,
    /// In an imported run, the index of each loop around the step, since `state` may not have the items.
    pub(super) iterations: Option<Vec<usize>>,
}

impl Sighting {
    pub(super) fn recorded(state: State, address: Option<String>, failed: bool) -> Self {
        Self { state, is_whole: address.is_some(), address, failed, iterations: None }
    }

    /// Whether the items of the loops around the step must be computed again.
    pub(super) fn lacks_items(&self) -> bool {
        self.iterations.as_ref().is_some_and(|loops| !loops.is_empty()) && self.state.input.get("iter").is_none()
    }

    /// The ids of the results that it takes to run the step, or what of that is not known.
    pub(super) fn results_needed<'a>(&self, route: &Route<'a>) -> Result<Vec<&'a str>, String> {
        let loops = route.lineage.iter().filter(|holder| holder.is_loop() && self.lacks_items());
        let readers = loops.chain([&route.step]);
        let ids: Vec<_> = readers.flat_map(|module| results_read(route.definition, module)).collect();
        match ids.iter().find(|id| !self.state.results.contains_key(**id)) {
            _ if self.is_whole => Ok(ids),
            Some(id) => Err(format!("the result of `{id}`")),
            None if route.step.reads_answer() && self.state.approval.is_none() => {
                Err("the answer to the approval before it".to_owned())
            }
            None => Ok(ids),
        }
    }
}

/// Whether `address` starts with `callers`. One flow may be called from several steps and iterations.
pub(super) fn leads_on(callers: &[(String, Option<usize>)], address: &str) -> bool {
    let mut parts = address.split('/').map(split_part);
    callers.iter().all(|(label, chosen)| {
        parts.next().is_some_and(|(own, index)| own == label && (chosen.is_none() || index == *chosen))
    })
}
