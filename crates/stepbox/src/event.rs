//! What a caller can hear while a run goes on.

use serde::Serialize;
use serde_json::value::RawValue;

use crate::StepRecord;

/// Something that has just happened in a run.
#[derive(Debug, Serialize)]
#[serde(tag = "event", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Event<'a> {
    /// A step wrote to its logs: whole lines, or at its end the rest, with secrets masked.
    #[non_exhaustive]
    Log {
        /// The step's address, in a flow.
        step: Option<&'a str>,
        /// What it wrote.
        text: &'a str,
    },
    /// A run has been given its place in the store.
    #[non_exhaustive]
    Stored {
        /// Its name there.
        run_id: &'a str,
    },
    /// An agent's model wrote more of its answer.
    #[non_exhaustive]
    AgentText {
        /// The agent's address.
        step: &'a str,
        /// What it added.
        text: &'a str,
    },
    /// An agent's model has called a tool.
    #[non_exhaustive]
    ToolStarted {
        /// The agent's address.
        step: &'a str,
        /// The model's id for the call.
        id: &'a str,
        /// The tool.
        name: &'a str,
        /// The first 15,000 characters of the arguments, as the model wrote them.
        args: &'a str,
    },
    /// That call has ended.
    #[non_exhaustive]
    ToolFinished {
        /// The agent's address.
        step: &'a str,
        /// The model's id for the call.
        id: &'a str,
        /// The tool.
        name: &'a str,
        /// The first 15,000 characters of what the model is given.
        result: &'a str,
        /// That is an error or a denial.
        failed: bool,
    },
    /// A try of a step of a flow has ended.
    #[non_exhaustive]
    StepEnded {
        /// What it did.
        step: &'a StepRecord,
        /// The step has a retry rule, so a failure need not be its last word.
        #[serde(skip)]
        has_retry: bool,
    },
    /// The step that a flow's `early_return` names has its result. The flow runs on.
    #[non_exhaustive]
    EarlyReturn {
        /// What a caller who does not wait for the end is to be given.
        result: &'a RawValue,
    },
    /// A step has come further, by its own account.
    #[non_exhaustive]
    Progress {
        /// The step's address, in a flow.
        step: Option<&'a str>,
        /// From 0 to 99.
        percent: u8,
    },
}
