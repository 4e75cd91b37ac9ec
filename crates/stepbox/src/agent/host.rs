//! What an agent needs of the flow that it runs in.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;
use stepbox_flow::{Call, Definition, Halt, Module};

use super::question::{Question, RecordedTurn};
use crate::context::RunContext;
use crate::json::Json;
use crate::{Event, Flow, Record, StepError, Warning};

/// What the gate says of a tool call: its arguments if they were changed, or the denial.
pub(crate) type Admission = Result<Option<Json>, StepError>;

pub(crate) trait AgentHost: Sync {
    fn context(&self) -> &Arc<RunContext>;

    fn flow(&self) -> &Flow;

    /// The JSON Schema of the arguments of `module`.
    fn schema_of<'f>(&'f self, flow: &'f Definition, module: &'f Module) -> BoxFuture<'f, Value>;

    fn warn(&self, warning: Warning);

    fn emit(&self, event: &Event<'_>);

    /// The turn `number` of the agent at `call`, if this pass replays it, has it already, or takes it over.
    fn recorded_turn(&self, call: &Call<'_>, number: usize) -> Result<Option<RecordedTurn>, Halt>;

    /// The record of that turn, from the journal or else from the model.
    fn turn<'f>(&'f self, call: &'f Call<'f>, number: usize, question: Question)
    -> BoxFuture<'f, Result<Record, Halt>>;

    /// The gate's decision is journaled under `key`, so that nobody is asked twice.
    fn admit<'f>(&'f self, key: String, tool: &'f str, args: Json) -> BoxFuture<'f, Result<Admission, Halt>>;
}
