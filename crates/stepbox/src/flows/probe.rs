//! Finds the state that a recorded run had at one step.

use std::collections::HashMap;

use stepbox_flow::{Halt, Json, Notice, Place, State};

use super::route::{Route, split_part};

/// Listens to a pass over a recorded run.
pub(crate) struct Probe {
    flow: String,
    label: String,
    callers: Vec<(String, Option<usize>)>,
    /// The index of each loop around the step, outermost first. It may stop short.
    iterations: Vec<usize>,
    under_way: HashMap<String, State>,
    first: Option<Sighting>,
    failed: Option<Sighting>,
    /// The flow's input and latest results, for a step that the run did not reach.
    latest: Option<State>,
}

/// What a recorded run shows of one step.
pub(crate) struct Sighting {
    pub(crate) state: State,
    /// `None` if the run did not reach the step.
    pub(crate) address: Option<String>,
    pub(crate) failed: bool,
}

/// The indices in `flow_input`, outermost first.
fn indices(input: &Json) -> Vec<usize> {
    let names = std::iter::successors(Some("iter".to_owned()), |name| Some(format!("{name}_parent")));
    let mut indices: Vec<_> =
        names.map_while(|name| Some(input.get(&name)?.get("index")?.number()? as usize)).collect();
    indices.reverse();
    indices
}

impl Probe {
    pub(crate) fn new(route: &Route<'_>) -> Self {
        Self {
            flow: route.definition.path.clone(),
            label: route.step.label.to_string(),
            callers: route.callers.clone(),
            iterations: route.iterations.clone(),
            under_way: HashMap::new(),
            first: None,
            failed: None,
            latest: None,
        }
    }

    /// One flow may be called from several steps and iterations.
    fn is_in_flow(&self, place: &Place<'_>) -> bool {
        let mut parts = place.address.split('/').map(split_part);
        let leads_on = |(label, chosen): &(String, Option<usize>)| {
            parts.next().is_some_and(|(own, index)| own == label && (chosen.is_none() || index == *chosen))
        };
        place.flow.path == self.flow && self.callers.iter().all(leads_on)
    }

    pub(super) fn hear(&mut self, notice: &Notice<'_>) -> Result<(), Halt> {
        match *notice {
            Notice::Reached { place, state } if self.is_in_flow(place) => {
                // The preprocessor's input is not the flow's.
                if !place.flow.is_preprocessor(place.module) {
                    self.latest.get_or_insert_with(|| State::new(state.input.clone()));
                }
                if *place.module.label == self.label && indices(&state.input).starts_with(&self.iterations) {
                    self.first.get_or_insert_with(|| Sighting {
                        state: state.clone(),
                        address: Some(place.address.clone()),
                        failed: false,
                    });
                    self.under_way.insert(place.address.clone(), state.clone());
                }
            }
            Notice::Ended { place, end, .. } if self.is_in_flow(place) => {
                let state = self.under_way.remove(&place.address);
                if end.error.is_some() {
                    self.failed = self.failed.take().or(state.map(|state| Sighting {
                        state,
                        address: Some(place.address.clone()),
                        failed: true,
                    }));
                } else if let Some(latest) = &mut self.latest {
                    latest.results.insert(place.module.id.clone(), end.result.clone());
                }
            }
            _ => {}
        }
        Ok(())
    }

    /// The state where the step first failed, or else where it first ran, or else what is known.
    pub(super) fn found(&mut self) -> Option<Sighting> {
        let unreached = self.latest.take().map(|state| Sighting { state, address: None, failed: false });
        self.failed.take().or(self.first.take()).or(unreached)
    }
}
