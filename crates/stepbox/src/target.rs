//! A step or a flow, for callers that take either.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Executor, Flow, LoadError, Record, RunOptions, Step, StepError, Workspace};

/// Something that can be run.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum Target {
    /// A script or a component.
    Step(Step),
    /// A flow.
    Flow(Flow),
}

impl Workspace {
    /// The flow at `path` if there is one, and otherwise the script.
    pub fn target(&self, path: &str) -> Result<Target, LoadError> {
        match self.flow_file(path)? {
            Some(_) => self.flow(path).map(Target::Flow),
            None => self.script(path).map(Target::Step),
        }
    }
}

impl Target {
    /// Runs it once, with `args` as a JSON object.
    pub async fn run(&self, executor: &Executor, args: &str, options: &RunOptions) -> Record {
        match self {
            Self::Step(step) => executor.run(step, args, options).await,
            Self::Flow(flow) => Box::pin(executor.run_flow(flow, args, options)).await,
        }
    }

    /// The JSON Schema of its arguments.
    pub async fn schema(&self, executor: &Executor) -> Result<Value, StepError> {
        match self {
            Self::Step(step) => executor.schema(step).await,
            Self::Flow(flow) => Ok(flow.schema()),
        }
    }

    /// The same code as if it came from outside the workspace: it reads no variable unless that is granted.
    #[must_use]
    pub fn into_outsider(self) -> Self {
        match self {
            Self::Step(step) => Self::Step(step.as_outsider()),
            Self::Flow(flow) => Self::Flow(flow.as_outsider()),
        }
    }

    /// Its workspace path, or else the name of its file.
    pub fn name(&self) -> &str {
        match self {
            Self::Step(step) => step.path.as_deref().unwrap_or(&step.bundle.entry),
            Self::Flow(flow) => flow.path(),
        }
    }
}
