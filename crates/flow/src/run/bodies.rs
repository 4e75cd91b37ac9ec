//! Loops and branches.

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use stepbox_policy::{ErrorKind, StepError, format_size};

use super::evaluate::Purpose;
use super::{End, Runner, limit};
use crate::scope::Scope;
use crate::{Action, Branch, Halt, Host, Json, Module, Notice, Outcome, Place, Transform};

/// The most iterations of one loop.
const MAX_ITERATIONS: usize = 1_000_000;
/// The most that the results of one loop or `branchall` may hold together.
const MAX_COLLECTED_BYTES: usize = 256 << 20;

/// One iteration or branch.
struct Turn<'s> {
    modules: &'s [Module],
    input: Json,
    skips_failure: bool,
}

/// The results of a loop or `branchall`, in order.
#[derive(Default)]
struct Collected {
    results: Vec<Json>,
    bytes: usize,
    /// The earliest failure that is not skipped.
    failure: Option<(usize, End)>,
}

impl Collected {
    fn put(&mut self, index: usize, end: End, skips_failure: bool, place: &Place<'_>) -> Result<(), Halt> {
        self.bytes += end.result.bytes();
        if self.bytes > MAX_COLLECTED_BYTES {
            let most = format_size(MAX_COLLECTED_BYTES as u64);
            return Err(limit(format!(
                "the results of {} come to more than {most}; return less from each",
                place.address
            )));
        }
        if self.results.len() <= index {
            self.results.resize(index + 1, end.result.clone());
        }
        self.results[index] = end.result.clone();
        if end.error.is_some() && !skips_failure && self.failure.as_ref().is_none_or(|(first, _)| index < *first) {
            self.failure = Some((index, end));
        }
        Ok(())
    }

    /// A failed module's result is still the array.
    fn end(self) -> End {
        let result = Json::array(self.results);
        match self.failure {
            Some((_, failure)) => End { result, stopped: false, ..failure },
            None => End::ok(result),
        }
    }
}

fn too_many_iterations(place: &Place<'_>) -> Halt {
    limit(format!("the loop {} passes the limit of {MAX_ITERATIONS} iterations", place.address))
}

impl<H: Host> Runner<'_, H> {
    /// Runs a module that takes no arguments.
    pub(super) async fn bodies<'s>(&self, place: &Place<'s>, scope: &mut Scope<'s>) -> Result<End, Halt> {
        let module = place.module;
        let outer = crate::State::new(scope.state.input.clone());
        match &module.action {
            Action::For { iterator, body, skip_failures, parallel, width } => {
                let items = match self.items(iterator, place, scope).await? {
                    Ok(items) => items,
                    Err(error) => return Ok(End::of(Err(error), module)),
                };
                let turns = items.items().take(if body.is_empty() { 0 } else { usize::MAX }).enumerate().map(
                    |(index, item)| Turn {
                        modules: body,
                        input: outer.input_for_iteration(index, item),
                        skips_failure: *skip_failures,
                    },
                );
                match parallel {
                    true => self.side_by_side(turns, width.as_ref(), place, scope).await,
                    false => self.one_by_one(turns, place, scope).await.map(|(end, _)| end),
                }
            }
            Action::While { body, .. } if body.is_empty() => Ok(End::ok(Json::array(Vec::new()))),
            Action::While { body, skip_failures, max_iterations } => {
                let own_limit = max_iterations.map(|most| most as usize).filter(|most| *most <= MAX_ITERATIONS);
                let turns = (0..own_limit.unwrap_or(MAX_ITERATIONS)).map(|index| Turn {
                    modules: body,
                    input: outer.input_for_iteration(index, Json::of(&index)),
                    skips_failure: *skip_failures,
                });
                match (self.one_by_one(turns, place, scope).await?, own_limit) {
                    ((end, false), _) => Ok(end),
                    (_, None) => Err(too_many_iterations(place)),
                    (_, Some(most)) => {
                        let message = format!("the loop did not stop within its max_iterations of {most}");
                        Ok(End::of(Err(StepError::new(ErrorKind::Flow, message).named("LoopExhausted")), module))
                    }
                }
            }
            Action::One { branches } => self.choose(branches, place, scope).await,
            Action::All { branches, parallel, width } => {
                let turns = branches.iter().map(|branch| Turn {
                    modules: &branch.modules,
                    input: outer.input.clone(),
                    skips_failure: branch.skip_failure,
                });
                let turns = turns.collect::<Vec<_>>().into_iter();
                match parallel {
                    true => self.side_by_side(turns, width.as_ref(), place, scope).await,
                    false => self.one_by_one(turns, place, scope).await.map(|(end, _)| end),
                }
            }
            Action::Identity | Action::Step(_) => Ok(End::ok(scope.state.previous.clone())),
        }
    }

    pub(crate) async fn items(
        &self,
        iterator: &Transform,
        place: &Place<'_>,
        scope: &Scope<'_>,
    ) -> Result<Outcome, Halt> {
        let array = self.value(iterator, scope, Purpose::at(place, "iterator")).await?;
        match array.as_ref().map(|value| (value.length(), value.described())) {
            Ok((Some(length), _)) if length > MAX_ITERATIONS => Err(too_many_iterations(place)),
            Ok((None, found)) => {
                let message = format!("Expected an array value in the iterator expression, found {found}");
                Ok(Err(StepError::new(ErrorKind::Flow, message)))
            }
            _ => Ok(array),
        }
    }

    /// A body that reads and adds to the results of `scope`.
    async fn in_place<'s>(
        &self,
        modules: &'s [Module],
        mut inner: Scope<'s>,
        scope: &mut Scope<'s>,
    ) -> Result<End, Halt> {
        inner.state.results = std::mem::take(&mut scope.state.results);
        let end = self.sequence(modules, &mut inner).await;
        scope.state.results = inner.state.results;
        end
    }

    async fn choose<'s>(&self, branches: &'s [Branch], place: &Place<'s>, scope: &mut Scope<'s>) -> Result<End, Halt> {
        for (index, branch) in branches.iter().enumerate() {
            if let Some(condition) = &branch.condition {
                match self.holds(condition, scope, Purpose::at(place, &index.to_string())).await? {
                    Ok(true) => {}
                    Ok(false) => continue,
                    Err(error) => return Ok(End::of(Err(error), place.module)),
                }
            }
            self.host.notice(Notice::Chose { place, branch: index })?;
            if branch.modules.is_empty() {
                break;
            }
            return self.in_place(&branch.modules, scope.inside(place, None, scope.state.input.clone()), scope).await;
        }
        Ok(End::ok(scope.state.previous.clone()))
    }

    /// Also says whether it ran out of turns, with nothing having stopped it.
    async fn one_by_one<'s>(
        &self,
        turns: impl Iterator<Item = Turn<'s>>,
        place: &Place<'s>,
        scope: &mut Scope<'s>,
    ) -> Result<(End, bool), Halt> {
        let (module, mut collected) = (place.module, Collected::default());
        for (index, turn) in turns.enumerate() {
            let end = self.in_place(turn.modules, scope.inside(place, Some(index), turn.input), scope).await?;
            let (stopped, skipped, succeeded) = (end.stopped, end.skipped, end.error.is_none());
            collected.put(index, end, turn.skips_failure, place)?;
            if stopped && !module.is_loop() {
                return Ok((End { stopped, skipped, ..collected.end() }, false));
            }
            if stopped || collected.failure.is_some() {
                return Ok((collected.end(), false));
            }
            if let Some(stop) = module.stop_after.as_ref().filter(|_| succeeded && module.is_loop()) {
                let name = format!("stop{index}");
                let purpose = Purpose { iterations: Some(&collected.results), ..Purpose::at(place, &name) };
                match self.holds(&stop.condition, scope, purpose.on(&collected.results[index])).await? {
                    Ok(false) => {}
                    Ok(true) => return Ok((collected.end(), false)),
                    Err(error) => return Ok((End::of(Err(error), module), false)),
                }
            }
        }
        Ok((collected.end(), true))
    }

    /// Every turn finishes or parks, whatever the others do.
    async fn side_by_side<'s>(
        &self,
        turns: impl Iterator<Item = Turn<'s>>,
        width: Option<&Transform>,
        place: &Place<'s>,
        scope: &mut Scope<'s>,
    ) -> Result<End, Halt> {
        let asked = match width {
            Some(width) => self.value(width, scope, Purpose::at(place, "parallelism")).await?.and_then(parallelism),
            None => Ok(None),
        };
        let asked = match asked {
            Ok(asked) => asked.unwrap_or(usize::MAX),
            Err(error) => return Ok(End::of(Err(error), place.module)),
        };
        let at_once = turns
            .size_hint()
            .1
            .unwrap_or(usize::MAX)
            .min(asked)
            .clamp(1, if self.settings.takes_turns { 1 } else { scope.width });
        let (earlier, mut turns) = (scope.state.results.clone(), turns.enumerate());
        let (mut running, mut collected, mut parked) = (FuturesUnordered::new(), Collected::default(), 0);
        loop {
            // A parked turn counts against the flow's own `parallelism`, but holds no memory.
            while running.len() < at_once
                && running.len() + parked < asked
                && let Some((index, turn)) = turns.next()
            {
                let mut inner = scope.inside(place, Some(index), turn.input.clone());
                (inner.state.results, inner.width, inner.concurrent) = (earlier.clone(), scope.width / at_once, true);
                running.push(async move { (index, self.sequence(turn.modules, &mut inner).await, inner, turn) });
            }
            match running.next().await {
                None if parked > 0 => return Err(Halt::Parked),
                None => return Ok(collected.end()),
                Some((_, Err(Halt::Parked), ..)) => parked += 1,
                Some((index, end, inner, turn)) => {
                    collected.put(index, end?, turn.skips_failure, place)?;
                    let visible = turn.modules.iter().filter(|_| !place.module.is_loop()).flat_map(Module::with_inner);
                    let results = visible.filter_map(|module| inner.state.results.get_key_value(&module.id));
                    scope.state.results.extend(results.map(|(id, result)| (id.clone(), result.clone())));
                }
            }
        }
    }
}

/// Null and zero set no limit.
fn parallelism(value: Json) -> Result<Option<usize>, StepError> {
    match value.number() {
        Some(count) if count >= 0.0 => Ok(Some(count as usize).filter(|count| *count > 0)),
        None if value.is_null() => Ok(None),
        _ => Err(StepError::new(ErrorKind::Flow, format!("`parallelism` must be a count, not {}", value.described()))),
    }
}
