//! One module and its options, in OpenFlow's order.

use std::sync::atomic::Ordering;

use indexmap::IndexMap;
use stepbox_policy::{ErrorKind, Limit, StepError};

use super::evaluate::Purpose;
use super::tools::Tools;
use super::{End, Runner, limit};
use crate::model::Stop;
use crate::scope::Scope;
use crate::{Action, Call, Halt, Host, Json, Module, Notice, Outcome, Place, Step, Target, Transform, Wait};

impl<H: Host> Runner<'_, H> {
    /// Runs `module` and waits for what follows it. Its result is left in `scope`.
    pub(super) async fn module<'s>(&self, module: &'s Module, scope: &mut Scope<'s>) -> Result<End, Halt> {
        let mut place = scope.place(module);
        let (mut end, skipped) = self.enter(&mut place, scope, None).await?;
        let failed = end.error.is_some();
        scope.state.results.insert(module.id.clone(), end.result.clone());
        (scope.state.previous, scope.state.approval) = (end.result.clone(), None);
        if failed && module.continue_on_error {
            end = End::ok(end.result);
        }
        let stop = match module.action {
            Action::For { .. } | Action::While { .. } | Action::All { .. } => &module.stop_after_all,
            _ => &module.stop_after,
        };
        if let Some(stop) = stop.as_ref().filter(|_| !failed && !skipped && !end.stopped) {
            end = self.stop_if(stop, &place, scope, end.result).await?;
        }
        let waits = module.suspend.is_some() || module.sleep.is_some();
        if waits && end.error.is_none() && !end.stopped && !skipped {
            return Ok(Box::pin(self.wait_after(&place, scope))
                .await?
                .map_or_else(|error| End::of(Err(error), module), |()| end));
        }
        Ok(end)
    }

    /// The module's mock, the previous result if it is skipped, or else its last try.
    pub(super) async fn enter<'s>(
        &self,
        place: &mut Place<'s>,
        scope: &mut Scope<'s>,
        given: Option<&Json>,
    ) -> Result<(End, bool), Halt> {
        let module = place.module;
        self.host.notice(Notice::Reached { place, state: &scope.state })?;
        let mock = module.mock.clone().filter(|_| self.settings.is_test || !module.mock_in_tests_only);
        let skips = match module.skip_if.as_ref().filter(|_| mock.is_none()) {
            Some(condition) => self.holds(condition, scope, Purpose::at(place, "skip_if")).await?,
            None => Ok(false),
        };
        let (mocked, skipped) = (mock.is_some(), matches!(skips, Ok(true)));
        let outcome = match (mock, skips) {
            (Some(mock), _) => Ok(mock),
            (_, Ok(true)) => Ok(scope.state.previous.clone()),
            (_, Err(error)) => Err(error),
            (_, Ok(false)) => match module.step() {
                None => return Ok((self.try_until_done(place, scope, None).await?, false)),
                Some(step) => match self.arguments(step, place, scope, given).await? {
                    Ok(args) => return Ok((self.try_until_done(place, scope, Some(args)).await?, false)),
                    Err(error) => Err(error),
                },
            },
        };
        self.begin(place, None)?;
        let end = End::of(outcome, module);
        self.host.notice(Notice::Ended { place, end: &end, skipped, mocked })?;
        Ok((end, skipped))
    }

    /// The step's arguments. The transforms of those in `given` are not evaluated.
    pub(crate) async fn arguments(
        &self,
        step: &Step,
        place: &Place<'_>,
        scope: &Scope<'_>,
        given: Option<&Json>,
    ) -> Result<Outcome, Halt> {
        let mut args = IndexMap::with_capacity(step.inputs.len());
        for (name, transform) in &step.inputs {
            let purpose = Purpose { is_argument: true, ..Purpose::at(place, name) };
            let value = match given.and_then(|given| given.get(name)) {
                Some(value) => Ok(value),
                None if matches!(transform, Transform::Ai) => continue,
                None => self.value(transform, scope, purpose).await?,
            };
            match value {
                Ok(value) => args.insert(name.clone(), value),
                Err(mut error) => {
                    error.message = format!("the argument `{name}`: {}", error.message);
                    return Ok(Err(error));
                }
            };
        }
        // Joining shares its parts, so it could build a value of any size for free.
        let limits = &self.settings.limits;
        let args = match given.filter(|given| given.fields().any(|(name, _)| !args.contains_key(&*name))) {
            Some(given) => given.with_fields(args),
            None => Json::object(args),
        };
        Ok(if args.bytes() as u64 > limits.max_args { Err(limits.exceeded(Limit::Args)) } else { Ok(args) })
    }

    pub(crate) async fn try_until_done<'s>(
        &self,
        place: &mut Place<'s>,
        scope: &mut Scope<'s>,
        args: Option<Json>,
    ) -> Result<End, Halt> {
        let (module, first_key_length) = (place.module, place.key.len());
        loop {
            let end = self.try_once(place, scope, args.as_ref()).await?;
            let Some(retry) = module.retry.as_ref().filter(|_| end.error.is_some()) else { return Ok(end) };
            let Some(delay) = retry.delay(place.attempt, self.host.chance(&place.key)) else { return Ok(end) };
            if let Some(condition) = &retry.condition {
                match self.holds(condition, scope, Purpose::at(place, "retry_if").on(&end.result)).await? {
                    Ok(true) => {}
                    Ok(false) => return Ok(end),
                    Err(error) => return Ok(End::of(Err(error), module)),
                }
            }
            Box::pin(self.host.sleep(place, Wait::Retry, delay)).await?;
            place.attempt += 1;
            place.key = format!("{}#{}", &place.key[..first_key_length], place.attempt);
        }
    }

    fn begin(&self, place: &Place<'_>, args: Option<&Json>) -> Result<(), Halt> {
        let most = self.settings.max_steps;
        if self.steps.fetch_add(1, Ordering::Relaxed) >= most {
            return Err(limit(format!(
                "the run started too many steps, at {} (the limit is {most}); raise it with --max-steps",
                place.address
            )));
        }
        self.host.notice(Notice::Began { place, args })
    }

    pub(crate) async fn try_once<'s>(
        &self,
        place: &Place<'s>,
        scope: &mut Scope<'s>,
        args: Option<&Json>,
    ) -> Result<End, Halt> {
        let (module, outer_timeout) = (place.module, scope.timeout);
        self.begin(place, args)?;
        let own_timeout = match &module.timeout {
            Some(timeout) => Box::pin(self.time_limit(timeout, place, scope)).await?,
            None => Ok(None),
        };
        let end = match own_timeout {
            Ok(own_timeout) => {
                scope.timeout = own_timeout.into_iter().chain(outer_timeout).min();
                let end = self.act(place, scope, args).await;
                scope.timeout = outer_timeout;
                end?
            }
            Err(error) => End::of(Err(error), module),
        };
        self.host.notice(Notice::Ended { place, end: &end, skipped: false, mocked: false })?;
        Ok(end)
    }

    async fn act<'s>(&self, place: &Place<'s>, scope: &mut Scope<'s>, args: Option<&Json>) -> Result<End, Halt> {
        let module = place.module;
        let call = Call {
            place,
            args: args.cloned().unwrap_or_else(Json::null),
            timeout: scope.timeout,
            cache_ttl: module.cache_ttl,
            shares_folder: scope.shares_folder,
            concurrent: scope.concurrent,
        };
        let target = module.step().map(|step| &step.target);
        if let Some(Target::Inline { .. } | Target::Script { .. } | Target::Unknown { .. }) = target {
            return Ok(End::of(self.host.run(&call).await?, module));
        }
        if let Some(outcome) = self.host.stand_in(&call)? {
            return Ok(End::of(outcome, module));
        }
        match target {
            Some(Target::Flow { path }) => Box::pin(self.subflow(path, &call, scope)).await,
            Some(_) => Ok(End::of(self.host.agent(&call, &Tools { runner: self, agent: place, scope }).await?, module)),
            None => Box::pin(self.bodies(place, scope)).await,
        }
    }

    async fn stop_if(&self, stop: &Stop, place: &Place<'_>, scope: &Scope<'_>, result: Json) -> Result<End, Halt> {
        let module = place.module;
        match self.holds(&stop.condition, scope, Purpose::at(place, "stop")).await? {
            Ok(true) => {}
            Ok(false) => return Ok(End::ok(result)),
            Err(error) => return Ok(End::of(Err(error), module)),
        }
        let Some(message) = stop.error_message.as_deref().filter(|_| !stop.as_skipped) else {
            return Ok(End { stopped: true, skipped: stop.as_skipped, ..End::ok(result) });
        };
        let message =
            if message.is_empty() { format!("stop after if: {}", stop.condition.text()) } else { message.to_owned() };
        let mut fields: IndexMap<_, _> =
            [("name".to_owned(), Json::of(&"EarlyStopError")), ("message".to_owned(), Json::of(&message))].into();
        fields.extend(stop.error_includes_result.then(|| ("result".to_owned(), result)));
        Ok(End {
            result: Json::object([("error".to_owned(), Json::object(fields))].into()),
            stopped: true,
            ..End::of(Err(StepError::new(ErrorKind::Flow, message).named("EarlyStopError")), module)
        })
    }
}
