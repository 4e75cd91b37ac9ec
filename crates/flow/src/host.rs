//! Everything that a flow needs from outside.

use std::sync::Arc;
use std::time::Duration;

use futures::future::BoxFuture;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use stepbox_policy::StepError;

use crate::{Approval, Definition, End, Json, Module, State, Suspend};

/// What a step or an expression gave.
pub type Outcome = Result<Json, StepError>;

/// Why a run does not go on. No retry, handler or `continue_on_error` catches it.
#[derive(Clone, Debug)]
pub enum Halt {
    /// It waits for something, and can be run again later.
    Parked,
    /// It has failed for good.
    Aborted(StepError),
}

/// One execution of a module.
#[derive(Clone, Debug)]
pub struct Place<'a> {
    /// The flow that the module is in.
    pub flow: &'a Definition,
    /// The module.
    pub module: &'a Module,
    /// Such as `each[3]/b`.
    pub address: String,
    /// The address with the number of each retry in it, so that it is unique in the run.
    pub key: String,
    /// From 1.
    pub attempt: u32,
    /// It lies in a loop, at any depth.
    pub is_in_loop: bool,
}

/// A step that is about to be called.
#[derive(Clone, Debug)]
pub struct Call<'a> {
    /// Where.
    pub place: &'a Place<'a>,
    /// Its arguments, with references not yet resolved.
    pub args: Json,
    /// The most that the flow allows it.
    pub timeout: Option<Duration>,
    /// How long a success may be reused.
    pub cache_ttl: Option<Duration>,
    /// It sees the run's `./shared` folder.
    pub shares_folder: bool,
    /// Other steps run beside it.
    pub concurrent: bool,
}

/// Why a flow waits for a time.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Wait {
    /// A module's `sleep`.
    Sleep,
    /// The delay before a retry.
    Retry,
}

/// How an approval ended.
#[derive(Clone, Debug)]
pub enum Verdict {
    /// Enough people said yes.
    Approved(Approval),
    /// This person said no.
    Refused(String),
    /// Its time ran out.
    Expired,
}

/// What a host may want to know, and need not answer.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields are named for what they hold")]
pub enum Notice<'a> {
    /// A module is next, and can read `state`.
    Reached { place: &'a Place<'a>, state: &'a State },
    /// One try of a module has begun.
    Began { place: &'a Place<'a>, args: Option<&'a Json> },
    /// A `branchone` took this branch.
    Chose { place: &'a Place<'a>, branch: usize },
    /// A try has ended.
    Ended { place: &'a Place<'a>, end: &'a End, skipped: bool, mocked: bool },
    /// An expression read something that is not there, or an integer that it cannot hold.
    Missing { step_id: Option<&'a str>, expression: &'a str, message: &'a str },
    /// The step that `early_return` names has this result.
    EarlyReturn(&'a Json),
}

/// Runs the tools of one agent.
pub trait Toolbox: Sync {
    /// Runs `tool` as the agent's call `number`, with the arguments that the model has `chosen`.
    fn call<'f>(
        &'f self,
        tool: &'f Module,
        number: usize,
        chosen: IndexMap<String, Json>,
    ) -> BoxFuture<'f, Result<Outcome, Halt>>;
}

/// Performs a flow's effects. A host that is asked the same key again must give the same answer.
pub trait Host: Sync {
    /// The flow at a workspace path.
    fn flow(&self, path: &str) -> Result<Arc<Definition>, StepError>;

    /// A stub's answer for a module that the runner would otherwise go into: any but a script.
    fn stand_in(&self, call: &Call<'_>) -> Result<Option<Outcome>, Halt>;

    /// Runs an agent.
    fn agent<'f>(&'f self, call: &'f Call<'f>, toolbox: &'f dyn Toolbox) -> BoxFuture<'f, Result<Outcome, Halt>>;

    /// Runs a script.
    fn run(&self, call: &Call<'_>) -> impl Future<Output = Result<Outcome, Halt>> + Send;

    /// A result of `flow` for `input` that is still fresh.
    fn cached(&self, key: &str, flow: &Definition, input: &Json) -> Result<Option<Json>, Halt>;

    /// Keeps a result of `flow` for `input`.
    fn cache(&self, flow: &Definition, input: &Json, result: &Json, ttl: Duration) -> Result<(), Halt>;

    /// Runs the expression evaluator on `request` in a sandbox.
    fn evaluate(
        &self,
        key: &str,
        request: &Json,
    ) -> impl Future<Output = Result<Result<Box<RawValue>, StepError>, Halt>> + Send;

    /// `value` with the references resolved that data did not write.
    fn resolve(&self, value: &Json) -> Outcome;

    /// Waits for `duration` from the first time that it was asked.
    fn sleep(&self, place: &Place<'_>, why: Wait, duration: Duration) -> impl Future<Output = Result<(), Halt>> + Send;

    /// The verdict on a step that has given `result`.
    fn approval(&self, place: &Place<'_>, suspend: &Suspend, result: &Json) -> Result<Verdict, Halt>;

    /// A number in -1..=1 that depends only on the run and `key`.
    fn chance(&self, key: &str) -> f64;

    /// Hears what happens. It may end the run.
    fn notice(&self, notice: Notice<'_>) -> Result<(), Halt>;
}
