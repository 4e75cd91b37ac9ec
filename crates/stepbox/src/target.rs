//! A step or a flow, for callers that take either.

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::{Executor, Flow, LoadError, Record, RunOptions, Step, StepError, ToolSpec, Workspace};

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

/// The summary and description in the document of a script or a flow.
pub(crate) fn description(document: &Value) -> String {
    let parts = ["summary", "description"].map(|key| document[key].as_str().unwrap_or_default().trim());
    parts.into_iter().filter(|part| !part.is_empty()).collect::<Vec<_>>().join("\n")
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
    #[doc(hidden)] // For the command.
    pub fn into_outsider(self) -> Self {
        match self {
            Self::Step(step) => Self::Step(step.as_outsider()),
            Self::Flow(flow) => Self::Flow(flow.as_outsider()),
        }
    }

    /// It as a tool for a model, with the summary and description that its workspace has for it.
    pub async fn tool_spec(&self, executor: &Executor, workspace: &Workspace) -> Result<ToolSpec, StepError> {
        let about = match self {
            Self::Step(_) => {
                workspace.item(self.name(), "script").ok().flatten().map(|script| description(&script.value))
            }
            Self::Flow(flow) => flow.document(flow.path()).map(description),
        };
        let about = about.filter(|about| !about.is_empty()).unwrap_or_else(|| format!("Runs {}.", self.name()));
        Ok(ToolSpec::new(self.name(), &about, &self.schema(executor).await?))
    }

    /// Changes whenever its code does, or that of anything it refers to. A batch keeps it for resuming.
    #[doc(hidden)] // For the command.
    pub fn fingerprint(&self) -> String {
        match self {
            Self::Step(step) => step.hash(),
            Self::Flow(flow) => flow.hash(),
        }
        .to_string()
    }

    /// Its workspace path, or else the name of its file.
    pub fn name(&self) -> &str {
        match self {
            Self::Step(step) => step.name(),
            Self::Flow(flow) => flow.path(),
        }
    }
}
