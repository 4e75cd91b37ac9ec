//! Whole flows, and lists of modules.

mod bodies;
mod evaluate;
mod module;
mod tools;
mod waits;

use std::sync::atomic::AtomicU64;

use futures::FutureExt;
use futures::future::BoxFuture;
use indexmap::IndexMap;
use stepbox_policy::{ErrorKind, StepError};

use self::evaluate::Purpose;
use crate::scope::Scope;
use crate::state::MAX_DEPTH;
use crate::{Call, Definition, End, Halt, Host, Json, Module, Notice, State};

/// How many modules one run may start, unless its settings say otherwise.
pub const MAX_STEPS: u64 = 1_000_000;

/// How many iterations and branches may be under way at once. More wait their turn.
const MAX_WIDTH: usize = 1024;

/// What is fixed for a run.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// A read that finds nothing fails the run.
    pub strict: bool,
    /// Mocks that are for previews apply.
    pub is_test: bool,
    /// The preprocessor runs.
    pub triggered: bool,
    /// Parallel iterations and branches run one at a time, in order.
    pub takes_turns: bool,
    /// How many modules the run may start, counting each iteration and retry.
    pub max_steps: u64,
    /// Those of each sandbox.
    pub limits: stepbox_policy::Limits,
    /// When the run began, in RFC 3339 form.
    pub started_at: String,
    /// The run's name.
    pub job_id: String,
    /// What the address of each step begins with.
    pub address_prefix: String,
}

/// One pass over a flow.
pub struct Runner<'a, H> {
    pub(crate) host: &'a H,
    pub(crate) settings: &'a Settings,
    steps: AtomicU64,
}

pub(crate) fn limit(message: String) -> Halt {
    Halt::Aborted(StepError::new(ErrorKind::Flow, message).named("FlowLimit"))
}

impl<'a, H: Host> Runner<'a, H> {
    /// A runner that has started no step.
    pub fn new(host: &'a H, settings: &'a Settings) -> Self {
        Self { host, settings, steps: AtomicU64::new(0) }
    }

    /// Runs `flow` on `input`, which is an object.
    pub async fn run(&self, flow: &Definition, input: Json) -> Result<End, Halt> {
        let mut scope = Scope { address: self.settings.address_prefix.clone(), ..top_scope(flow, State::new(input)) };
        if let Some(preprocessor) = flow.preprocessor.as_ref().filter(|_| self.settings.triggered) {
            self.host.notice(Notice::Reached { place: &scope.place(preprocessor), state: &scope.state })?;
            let args = scope.state.input.clone();
            let end = self.try_until_done(&mut scope.place(preprocessor), &mut scope, Some(args)).await?;
            if end.error.is_some() {
                return self.handle(end, &mut scope).await;
            }
            scope.state = State::new(match end.result {
                object if object.is_object() => object,
                null if null.is_null() => Json::object(IndexMap::new()),
                value => Json::object([("value".to_owned(), value)].into()),
            });
        }
        self.flow(scope).await
    }

    async fn flow(&self, mut scope: Scope<'_>) -> Result<End, Halt> {
        let (flow, input, key) = (scope.flow, scope.state.input.clone(), scope.key.clone());
        if let Some(condition) = &flow.skip {
            let purpose = Purpose {
                step_id: None,
                key: &key,
                name: "skip",
                is_argument: false,
                own_result: None,
                iterations: None,
            };
            match self.holds(condition, &scope, purpose).await? {
                Ok(false) => {}
                Ok(true) => return Ok(End { skipped: true, ..End::ok(Json::of(&"stopped early")) }),
                Err(error) => return self.handle(End::failed(error, None), &mut scope).await,
            }
        }
        self.through_cache(
            &format!("{key}?flow"),
            flow,
            &input,
            flow.cache_ttl.filter(|_| scope.in_subflow || flow.early_return.is_none()),
            self.sequence(&flow.modules, &mut scope),
        )
        .await
    }

    async fn through_cache(
        &self,
        key: &str,
        flow: &Definition,
        input: &Json,
        ttl: Option<std::time::Duration>,
        run: impl Future<Output = Result<End, Halt>>,
    ) -> Result<End, Halt> {
        let Some(ttl) = ttl else { return run.await };
        if let Some(result) = self.host.cached(key, flow, input)? {
            return Ok(End::ok(result));
        }
        let end = run.await?;
        if end.error.is_none() && !end.skipped {
            self.host.cache(flow, input, &end.result, ttl)?;
        }
        Ok(end)
    }

    /// A nested flow has its own results and its own handler, and its stops end only itself.
    async fn subflow(&self, path: &str, call: &Call<'_>, outer: &Scope<'_>) -> Result<End, Halt> {
        let flow = match self.host.flow(path) {
            Ok(flow) => flow,
            Err(error) => return Ok(End::of(Err(error), call.place.module)),
        };
        let inner = outer.inside(call.place, None, call.args.clone());
        let scope = Scope {
            flow: &flow,
            env: flow.env.clone().or(inner.env.clone()),
            shares_folder: flow.same_worker || inner.shares_folder,
            in_subflow: true,
            ..inner
        };
        let key = format!("{}?cache", call.place.key);
        let End { result, error, .. } =
            self.through_cache(&key, &flow, &call.args, call.cache_ttl, self.flow(scope)).await?;
        Ok(End { error, ..End::ok(result) })
    }

    /// Boxed, because modules hold lists of modules.
    fn sequence<'f, 's: 'f>(
        &'f self,
        modules: &'s [Module],
        scope: &'f mut Scope<'s>,
    ) -> BoxFuture<'f, Result<End, Halt>> {
        async move {
            if scope.depth > MAX_DEPTH {
                let address = &scope.address[..scope.address.floor_char_boundary(200)];
                return Err(limit(format!(
                    "loops, branches and flows may nest {MAX_DEPTH} deep; look for a flow that calls itself at {address}"
                )));
            }
            for module in modules {
                let end = self.module(module, scope).await?;
                if end.error.is_some() {
                    return self.handle(end, scope).await;
                }
                if !scope.in_subflow && scope.flow.early_return.as_deref() == Some(&module.id) {
                    self.host.notice(Notice::EarlyReturn(&end.result))?;
                }
                if end.stopped {
                    return Ok(end);
                }
            }
            Ok(End::ok(scope.state.previous.clone()))
        }
        .boxed()
    }

    /// Runs the failure module, once, at the level where `end` failed.
    async fn handle(&self, end: End, scope: &mut Scope<'_>) -> Result<End, Halt> {
        let Some(handler) = scope.flow.failure.as_ref().filter(|_| !end.handled) else { return Ok(end) };
        (scope.state.previous, scope.state.approval) = (end.result.clone(), None);
        let answer = Box::pin(self.enter(&mut scope.place(handler), scope, None)).await?.0;
        let recovered =
            answer.error.is_none() && answer.result.get("recover").is_some_and(|flag| flag.raw().get() == "true");
        let error = match (answer.error, end.error) {
            (Some(mut own), Some(first)) => {
                own.message = format!(
                    "{} (while handling this, from step {}: {first})",
                    own.message,
                    first.step_id.as_deref().unwrap_or("?")
                );
                Some(own)
            }
            (own, first) => own.or(first).filter(|_| !recovered),
        };
        Ok(End { result: answer.result, error, handled: true, ..end })
    }
}

pub(crate) fn top_scope(flow: &Definition, state: State) -> Scope<'_> {
    Scope {
        flow,
        state,
        env: flow.env.clone(),
        address: String::new(),
        key: String::new(),
        depth: 0,
        width: MAX_WIDTH,
        timeout: None,
        shares_folder: flow.same_worker,
        concurrent: false,
        in_subflow: false,
        in_loop: false,
    }
}
