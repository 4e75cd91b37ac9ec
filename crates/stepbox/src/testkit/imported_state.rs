//! Finds the state that an imported run had at one step, from the shape of its jobs.

use stepbox_flow::{Approval, Json, State};

use super::sighting::Sighting;
use crate::Author;
use crate::engine::{Holds, ImportedBody, ImportedStep};
use crate::flow::{Route, split_part};

/// What the steps of one body can read.
#[derive(Clone)]
struct Scope<'a> {
    flow: &'a str,
    /// `flow_input` outside any loop. `None` if it is not known.
    input: Option<Json>,
    state: State,
    iterations: Vec<usize>,
    /// No result so far is missing.
    is_whole: bool,
}

struct Search<'a> {
    route: &'a Route<'a>,
    first: Option<(Sighting, bool)>,
    failed: Option<(Sighting, bool)>,
    /// The end of the step's flow, for a step that the run did not reach.
    latest: Option<(Sighting, bool)>,
}

fn data(json: &crate::json::Json) -> Json {
    Json::new(json.clone(), Author::Data)
}

impl<'a> Scope<'a> {
    fn of_flow(flow: &'a str, input: Option<Json>) -> Self {
        let state = State::new(input.clone().unwrap_or_else(|| Json::object(Default::default())));
        Self { flow, input, state, iterations: Vec::new(), is_whole: true }
    }

    fn inside(&self, holder: &'a ImportedStep, index: usize, body: &ImportedBody) -> Self {
        let mut inner = self.clone();
        match (&holder.holds, &body.input) {
            (Holds::Flow { path }, input) => return Self::of_flow(path, input.as_ref().map(data)),
            (Holds::Branches, _) => {}
            (Holds::Iterations { .. }, own) => {
                inner.iterations.push(index);
                // Without any `iter`, the items are computed from the loops' iterators.
                let fields = own.as_ref().map(data);
                let fields = fields.iter().flat_map(|it| it.fields().map(|(name, value)| (name.into_owned(), value)));
                inner.state.input = self.input.as_ref().unwrap_or(&self.state.input).with_fields(fields.collect());
            }
        }
        (inner.state.previous, inner.state.approval) = (inner.state.input.clone(), None);
        inner
    }

    /// Also says whether the flow's input is known.
    fn sighting(&self, address: Option<&str>, failed: bool, is_whole: bool) -> (Sighting, bool) {
        let (state, address) = (self.state.clone(), address.map(str::to_owned));
        let iterations = Some(self.iterations.clone()).filter(|_| address.is_some());
        (Sighting { state, address, failed, is_whole: self.is_whole && is_whole, iterations }, self.input.is_some())
    }
}

impl<'a> Search<'a> {
    fn is_in_flow(&self, step: &ImportedStep, scope: &Scope<'_>) -> bool {
        scope.flow == self.route.definition.path && super::sighting::leads_on(&self.route.callers, &step.address)
    }

    fn consider(&mut self, step: &ImportedStep, before: Option<&ImportedStep>, scope: &Scope<'_>) {
        let (label, _) = split_part(step.address.rsplit('/').next().unwrap_or_default());
        let is_wanted = *label == *self.route.step.label && scope.iterations.starts_with(&self.route.iterations);
        if !is_wanted || !self.is_in_flow(step, scope) {
            return;
        }
        let lacks_answer = before.is_some_and(|before| before.approvers.is_some() && before.answer.is_none());
        let lacks_answer = lacks_answer && self.route.step.reads_answer();
        let sighting = || {
            let (mut sighting, has_input) = scope.sighting(Some(&step.address), step.failed, !lacks_answer);
            sighting.state.approval.take_if(|_| lacks_answer);
            // Windmill puts what a preprocessor gave in the place of what it got.
            (sighting, has_input && (step.failed || step.id != "preprocessor"))
        };
        self.first.get_or_insert_with(sighting);
        if step.failed {
            self.failed.get_or_insert_with(sighting);
        }
    }

    fn walk(&mut self, steps: &'a [ImportedStep], scope: &mut Scope<'a>) {
        for (position, step) in steps.iter().enumerate() {
            self.consider(step, position.checked_sub(1).map(|before| &steps[before]), scope);
            if step.id == "preprocessor" && !step.failed {
                continue;
            }
            let earlier = scope.state.results.clone();
            for (index, body) in step.bodies.iter().enumerate() {
                let mut inner = scope.inside(step, index, body);
                match &body.steps {
                    Some(steps) => self.walk(steps, &mut inner),
                    // What an earlier iteration left has been overwritten.
                    None => (inner.state.results, inner.is_whole) = (earlier.clone(), false),
                }
                if !matches!(step.holds, Holds::Flow { .. } | Holds::Iterations { parallel: true }) {
                    (scope.state.results, scope.is_whole) = (inner.state.results, inner.is_whole);
                }
            }
            let result = step.result.as_ref().map(data);
            match &result {
                Some(result) => drop(scope.state.results.insert(step.id.as_str().into(), result.clone())),
                None => drop(scope.state.results.shift_remove(step.id.as_str())),
            }
            scope.is_whole &= result.is_some();
            scope.state.previous = result.unwrap_or_else(Json::null);
            let answers = step.answer.iter().map(data).collect();
            scope.state.approval = step.approvers.clone().map(|approvers| Approval { answers, approvers });
        }
        if steps.first().is_some_and(|step| self.is_in_flow(step, scope)) {
            let (mut sighting, has_input) = scope.sighting(None, false, false);
            let failures = steps.iter().filter(|step| step.failed);
            failures.for_each(|step| drop(sighting.state.results.shift_remove(step.id.as_str())));
            let input = scope.input.clone().unwrap_or(sighting.state.input);
            sighting.state = State { results: sighting.state.results, ..State::new(input) };
            self.latest = Some((sighting, has_input));
        }
    }
}

/// The state where the step first failed, or else where it first ran, or else what is known. The error says why a
/// step cannot be given its `flow_input`.
pub(super) fn find(
    steps: &[ImportedStep],
    flow: &str,
    input: Json,
    route: &Route<'_>,
) -> Result<Option<Sighting>, String> {
    let (mut search, mut scope) =
        (Search { route, first: None, failed: None, latest: None }, Scope::of_flow(flow, Some(input)));
    let at_start = (flow == route.definition.path).then(|| scope.sighting(None, false, false));
    search.walk(steps, &mut scope);
    match search.failed.or(search.first).or(search.latest).or(at_start) {
        Some((_, false)) => Err(format!("Windmill's job did not show the input that `{}` had", route.plain_address)),
        found => Ok(found.map(|(sighting, _)| sighting)),
    }
}
