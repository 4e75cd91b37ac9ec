//! What may differ from run to run.

use std::sync::Arc;
use std::time::{Duration, SystemTime};

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::{Gate, Grants, Limits, StepRecord, Store, Test, Tools, Variables, Workspace};

/// The surroundings of a run. The default has the usual limits and grants nothing.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// What each sandbox may use.
    pub limits: Limits,
    /// What each sandbox may reach.
    pub grants: Grants,
    /// Makes all randomness repeat. Without it, every run has its own.
    pub seed: Option<u64>,
    /// Starts the clock here. It then advances only by sleeps.
    pub now: Option<SystemTime>,
    /// The functions that steps can call.
    pub tools: Tools,
    /// Variables and resources, which take the place of the workspace's own.
    pub variables: Variables,
    /// Where other scripts, flows, variables and resources are found.
    pub workspace: Option<Workspace>,
    /// Certificates in PEM form, to trust for HTTPS besides the system's.
    pub extra_certificates: Option<Arc<str>>,
    /// The arguments were written by the operator, so `$var:` and `$res:` references in them are
    /// resolved. Leave it off for data: rows, requests, and what a model wrote.
    pub trusted_args: bool,
    /// The environment of `stepbox.toml` that these options came from. A stored run notes it.
    pub environment: Option<String>,
    /// Where the run is recorded. Without a store, a flow sleeps in place and cannot be resumed.
    pub store: Option<Store>,
    /// Marks the run as a test, which alone may have stubs, made-up answers and skipped waits.
    pub test: Option<Test>,
    /// Decides whether the run, and each tool call in it, may go ahead.
    pub gate: Option<Gate>,
    /// What applies to flows alone.
    pub flow: FlowOptions,
    /// Hears what happens while the run goes on. It is called on the run's own task, so keep it quick.
    pub events: Option<Listener>,
}

type Listener = Arc<dyn Fn(&Event<'_>) + Send + Sync>;

/// How a flow is run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct FlowOptions {
    /// An expression that reads something that is not there fails the run, instead of warning.
    pub strict: bool,
    /// The arguments come from a trigger, so the flow's preprocessor gets them first.
    pub triggered: bool,
    /// A stored run parks at a sleep or retry delay that is longer than this.
    pub park_after: Duration,
    /// How many steps the run may start, counting each iteration and retry.
    pub max_steps: u64,
}

impl Default for FlowOptions {
    fn default() -> Self {
        Self {
            strict: false,
            triggered: false,
            park_after: Duration::from_secs(60),
            max_steps: stepbox_flow::MAX_STEPS,
        }
    }
}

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
    /// A step of a flow has ended.
    #[non_exhaustive]
    StepEnded {
        /// What it did.
        step: &'a StepRecord,
    },
    /// The step that a flow's `early_return` names has its result. The flow runs on.
    #[non_exhaustive]
    EarlyReturn {
        /// What a caller who does not wait for the end is to be given.
        result: &'a RawValue,
    },
}
