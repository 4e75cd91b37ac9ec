//! Finds the state that a recorded run had at one step.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use stepbox_flow::{Halt, Json, Notice, Place, State};

use super::imported_state;
use super::sighting::{Sighting, leads_on};
use crate::context::Missing;
use crate::engine::{
    Audience, Begun, Driver, Engine, IMPORTED_KEY, Imported, Journal, Reader, Recalled, Settled, Sleep,
};
use crate::flow::Route;
use crate::host::Job;
use crate::secrets::Secret;
use crate::tasks::locked;
use crate::{Author, ErrorKind, Interaction, RunOptions, StepError, StoredRun, Target};

/// Listens to a pass over a recorded run.
struct Watcher {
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

/// The indices in `flow_input`, outermost first.
fn indices(input: &Json) -> Vec<usize> {
    let names = std::iter::successors(Some("iter".to_owned()), |name| Some(format!("{name}_parent")));
    let mut indices: Vec<_> =
        names.map_while(|name| Some(input.get(&name)?.get("index")?.number()? as usize)).collect();
    indices.reverse();
    indices
}

impl Watcher {
    fn new(route: &Route<'_>) -> Self {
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

    fn is_in_flow(&self, place: &Place<'_>) -> bool {
        place.flow.path == self.flow && leads_on(&self.callers, &place.address)
    }

    fn hear(&mut self, notice: &Notice<'_>) {
        match *notice {
            Notice::Reached { place, state } if self.is_in_flow(place) => {
                // The preprocessor's input is not the flow's.
                if !place.flow.is_preprocessor(place.module) {
                    self.latest.get_or_insert_with(|| State::new(state.input.clone()));
                }
                if *place.module.label == self.label && indices(&state.input).starts_with(&self.iterations) {
                    self.first
                        .get_or_insert_with(|| Sighting::recorded(state.clone(), Some(place.address.clone()), false));
                    self.under_way.insert(place.address.clone(), state.clone());
                }
            }
            Notice::Ended { place, end, .. } if self.is_in_flow(place) => {
                let state = self.under_way.remove(&place.address);
                if end.error.is_some() {
                    let failed = state.map(|state| Sighting::recorded(state, Some(place.address.clone()), true));
                    self.failed = self.failed.take().or(failed);
                } else if let Some(latest) = &mut self.latest {
                    latest.results.insert(place.module.id.clone(), end.result.clone());
                }
            }
            _ => {}
        }
    }

    /// The state where the step first failed, or else where it first ran, or else what is known.
    fn found(&mut self) -> Option<Sighting> {
        let unreached = self.latest.take().map(|state| Sighting::recorded(state, None, false));
        self.failed.take().or(self.first.take()).or(unreached)
    }
}

/// The journal of a pass in which nothing runs. It goes no further than the recording does.
struct Probe {
    reader: Reader,
    watcher: Mutex<Watcher>,
}

impl Journal for Probe {
    fn run(&self) -> Option<&StoredRun> {
        Some(&self.reader.run)
    }

    fn recall(&self, key: &str) -> Result<Option<Recalled>, Halt> {
        self.reader.recall(key)?.ok_or(Halt::Parked).map(Some)
    }

    fn begin(&self, key: &str, _job: Job) -> Result<Begun, Halt> {
        Ok(Begun::Done(self.reader.recall(key)?.ok_or(Halt::Parked)?.parse()?))
    }

    fn sleep(&self, key: &str, _question: Option<Interaction>, _duration: Duration) -> Result<Sleep, Halt> {
        self.reader.recorded_sleep(key)
    }

    fn approval(
        &self,
        key: &str,
        _question: &dyn Fn() -> Interaction,
        _timeout: Duration,
    ) -> Result<Option<Settled>, Halt> {
        Ok(self.reader.settled(key)?)
    }

    fn intercepts(&self, notice: &Notice<'_>) -> bool {
        locked(&self.watcher).hear(notice);
        true
    }
}

/// What `run` shows of the step at the end of `route`, and the secrets that may occur in that.
/// The references in the run's arguments get no more rights than `args_author` has.
pub(super) async fn probe(
    engine: &Arc<Engine>,
    run: &StoredRun,
    route: &Route<'_>,
    options: &RunOptions,
    args_author: Author,
) -> Result<Option<(Sighting, Vec<Secret>)>, StepError> {
    let options = RunOptions { events: None, ..options.clone() };
    let (start, secrets) = Reader::start_of(run, &options, Missing::Mask)?;
    let Target::Flow(flow) = &start.target(&run.store)? else { return Ok(None) };
    let mut context = Reader::context_for_rereading(run, &start, &options);
    context.args_author = context.args_author.min(args_author);
    context.take_over(&secrets);
    let journal = Probe { reader: Reader::new(run, context, Audience::SameRun), watcher: Watcher::new(route).into() };
    let context = &journal.reader.context;
    let found = match journal.reader.structure::<Imported>(IMPORTED_KEY)? {
        Some(imported) => {
            let input = Json::new(start.args, context.args_author);
            imported_state::find(&imported.steps, flow.path(), input, route)
                .map_err(|why| StepError::new(ErrorKind::BadArgs, why).named("MissingState"))?
        }
        None => {
            let job = Job { seed: run.setup.seed, ..Job::first(&context.options)? };
            Driver::new(engine, context.clone(), flow, job, &journal).pass(start.args.get()).await;
            locked(&journal.watcher).found()
        }
    };
    Ok(found.map(|sighting| (sighting, context.secrets().iter().cloned().collect())))
}
