//! A flow, as the runner sees it.

use std::collections::HashSet;
use std::sync::Arc;
use std::time::Duration;

use indexmap::IndexMap;
use serde_json::Value;
use stepbox_policy::{Author, StepError};
use stepbox_source::Expression;

use crate::Json;

/// One flow document.
#[derive(Debug)]
pub struct Definition {
    /// Who wrote it, and so the references in it.
    pub author: Author,
    /// Its path in the workspace.
    pub path: String,
    /// The JSON Schema of its inputs, or null.
    pub schema: Value,
    /// Its top-level steps.
    pub modules: Vec<Module>,
    /// Its error handler.
    pub failure: Option<Module>,
    /// What turns a trigger's arguments into its inputs.
    pub preprocessor: Option<Module>,
    /// The ids that the document gives those two, each with the fixed one that the module has.
    pub(crate) written_ids: Vec<(String, &'static str)>,
    /// The step whose result answers the caller.
    pub early_return: Option<String>,
    pub(crate) skip: Option<Code>,
    /// `flow_env`.
    pub env: Option<Json>,
    pub(crate) same_worker: bool,
    pub(crate) cache_ttl: Option<Duration>,
}

/// A step of any type, with its options.
#[derive(Debug)]
pub struct Module {
    /// The name of its result.
    pub id: Arc<str>,
    /// Its id, made unique in the flow if the flow repeats it.
    pub label: Arc<str>,
    /// Where it stands in the document, as a JSON pointer.
    pub pointer: String,
    /// Its title.
    pub summary: String,
    /// What a model is told about it, if it is a tool.
    pub description: String,
    /// What it does.
    pub action: Action,
    /// The result that stands in for it.
    pub mock: Option<Json>,
    /// The approval that follows it.
    pub suspend: Option<Suspend>,
    pub(crate) mock_in_tests_only: bool,
    pub(crate) skip_if: Option<Code>,
    pub(crate) sleep: Option<Transform>,
    pub(crate) timeout: Option<Transform>,
    pub(crate) cache_ttl: Option<Duration>,
    pub(crate) continue_on_error: bool,
    pub(crate) retry: Option<Retry>,
    pub(crate) stop_after: Option<Stop>,
    pub(crate) stop_after_all: Option<Stop>,
}

/// The type of a module.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields are OpenFlow's")]
pub enum Action {
    /// Calls something with arguments.
    Step(Step),
    /// Runs its body once for each item.
    For { iterator: Transform, body: Vec<Module>, skip_failures: bool, parallel: bool, width: Option<Transform> },
    /// Runs its body until a step stops it.
    While { body: Vec<Module>, skip_failures: bool, max_iterations: Option<u64> },
    /// Runs the first branch whose condition holds. The last one is the default, and has none.
    One { branches: Vec<Branch> },
    /// Runs every branch.
    All { branches: Vec<Branch>, parallel: bool, width: Option<Transform> },
    /// Passes the previous result on.
    Identity,
}

/// A module that takes arguments.
#[derive(Debug)]
pub struct Step {
    /// What it calls.
    pub target: Target,
    /// How each argument is found.
    pub inputs: IndexMap<String, Transform>,
}

/// What a step calls.
#[derive(Debug)]
#[expect(missing_docs, reason = "the fields are OpenFlow's")]
pub enum Target {
    /// Code in the flow itself.
    Inline { language: String, content: String, lock: Option<String> },
    /// A script of the workspace.
    Script { path: String, hash: Option<String> },
    /// Another flow.
    Flow { path: String },
    /// A model that may call `tools`. Their inputs have its `tool_inputs` in them, which are listed as a tool's id and
    /// an argument's name. `link` is the path in its field `agent`. `ignored` has a problem for each of its fields
    /// that has no effect, and the agent must not run if one is an error.
    Agent {
        tools: Vec<Module>,
        tool_inputs: Vec<(String, String)>,
        parallel: bool,
        link: Option<String>,
        ignored: Vec<Problem>,
    },
    /// A type that stepbox does not run.
    Unknown { name: String },
}

/// One way through a branching module.
#[derive(Debug)]
pub struct Branch {
    /// Its title.
    pub summary: String,
    /// Its steps.
    pub modules: Vec<Module>,
    pub(crate) condition: Option<Code>,
    pub(crate) skip_failure: bool,
}

/// How a value is found.
#[derive(Debug)]
pub enum Transform {
    /// It is written in the flow.
    Static(Json),
    /// An expression computes it.
    Code(Code),
    /// An agent chooses it.
    Ai,
}

/// An expression in a flow.
#[derive(Debug)]
pub struct Code {
    /// Where it stands in the document, as a JSON pointer.
    pub pointer: Box<str>,
    /// A syntax error counts only if the run gets this far.
    pub(crate) parsed: Result<Expression, StepError>,
    /// The editor writes such a one for an argument that is not set.
    pub(crate) is_blank: bool,
}

/// Something wrong in a flow document.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    /// Where, as a JSON pointer.
    pub pointer: String,
    /// The step that it concerns.
    pub step_id: Option<String>,
    /// What is wrong.
    pub message: String,
    /// Otherwise it is a warning.
    pub is_error: bool,
}

/// An approval.
#[derive(Debug)]
pub struct Suspend {
    /// How many approvals it takes.
    pub required: usize,
    /// How long it may take.
    pub timeout: Duration,
    /// The JSON Schema of an answer, or null.
    pub schema: Value,
    pub(crate) continue_if_refused: bool,
}

#[derive(Debug)]
pub(crate) struct Stop {
    pub(crate) condition: Code,
    pub(crate) as_skipped: bool,
    pub(crate) error_message: Option<String>,
    pub(crate) error_includes_result: bool,
}

#[derive(Debug, Default)]
pub(crate) struct Retry {
    pub(crate) constant_attempts: u64,
    pub(crate) constant_seconds: f64,
    pub(crate) exponential_attempts: u64,
    pub(crate) multiplier: f64,
    pub(crate) base_seconds: f64,
    pub(crate) random_percent: f64,
    pub(crate) condition: Option<Code>,
}

impl Definition {
    /// Whether `module` is the flow's preprocessor.
    pub fn is_preprocessor(&self, module: &Module) -> bool {
        self.preprocessor.as_ref().is_some_and(|first| first.label == module.label)
    }

    /// Every module at any depth, in the order in which they can run.
    pub fn all_modules(&self) -> Vec<&Module> {
        self.preprocessor.iter().chain(&self.modules).chain(&self.failure).flat_map(Module::with_inner).collect()
    }

    /// The labels of the agents' tools, and of the modules inside those.
    pub fn tool_labels(&self) -> HashSet<Arc<str>> {
        let agents = self.all_modules().into_iter().filter(|module| module.type_name() == "aiagent");
        agents.flat_map(|agent| agent.with_inner().into_iter().skip(1)).map(|tool| tool.label.clone()).collect()
    }

    /// `failure` or `preprocessor` if the document calls that module `id` and no other step has that id. Else `id`.
    pub fn label_for<'a>(&self, id: &'a str) -> &'a str {
        let fixed = self.written_ids.iter().find(|(written, _)| written == id && self.lineage(id).is_empty());
        fixed.map_or(id, |(_, fixed)| fixed)
    }

    /// The module with this id or label, after those that hold it.
    pub fn lineage(&self, label: &str) -> Vec<&Module> {
        fn lead_to<'a>(module: &'a Module, label: &str, lineage: &mut Vec<&'a Module>) -> bool {
            lineage.push(module);
            let is_found = *module.label == *label
                || module.bodies().into_iter().flatten().any(|inner| lead_to(inner, label, lineage));
            if !is_found {
                lineage.pop();
            }
            is_found
        }
        let mut lineage = Vec::new();
        self.preprocessor.iter().chain(&self.modules).chain(&self.failure).any(|top| lead_to(top, label, &mut lineage));
        lineage
    }
}

impl Module {
    /// Whether a failure of it may be followed by another try.
    pub fn has_retry(&self) -> bool {
        self.retry.as_ref().is_some_and(|retry| retry.constant_attempts > 0 || retry.exponential_attempts > 0)
    }

    /// OpenFlow's name for its type.
    pub fn type_name(&self) -> &str {
        match &self.action {
            Action::Step(Step { target: Target::Inline { .. }, .. }) => "rawscript",
            Action::Step(Step { target: Target::Script { .. }, .. }) => "script",
            Action::Step(Step { target: Target::Flow { .. }, .. }) => "flow",
            Action::Step(Step { target: Target::Agent { .. }, .. }) => "aiagent",
            Action::Step(Step { target: Target::Unknown { name }, .. }) => name,
            Action::For { .. } => "forloopflow",
            Action::While { .. } => "whileloopflow",
            Action::One { .. } => "branchone",
            Action::All { .. } => "branchall",
            Action::Identity => "identity",
        }
    }

    /// What it calls, if it takes arguments.
    pub fn step(&self) -> Option<&Step> {
        if let Action::Step(step) = &self.action { Some(step) } else { None }
    }

    /// The path of the script or flow that it refers to.
    pub fn referenced_path(&self) -> Option<&str> {
        if let Target::Script { path, .. } | Target::Flow { path } = &self.step()?.target { Some(path) } else { None }
    }

    /// The lists of modules directly inside it.
    pub fn bodies(&self) -> Vec<&[Self]> {
        match &self.action {
            Action::For { body, .. } | Action::While { body, .. } => vec![body],
            Action::One { branches } | Action::All { branches, .. } => {
                branches.iter().map(|branch| &*branch.modules).collect()
            }
            Action::Step(Step { target: Target::Agent { tools, .. }, .. }) => vec![tools],
            Action::Step(_) | Action::Identity => Vec::new(),
        }
    }

    /// It, and every module inside it.
    pub fn with_inner(&self) -> Vec<&Self> {
        std::iter::once(self).chain(self.bodies().into_iter().flatten().flat_map(Self::with_inner)).collect()
    }

    /// Whether it is a loop.
    pub fn is_loop(&self) -> bool {
        matches!(self.action, Action::For { .. } | Action::While { .. })
    }

    /// The expressions that say what it works on: its arguments, iterator or conditions.
    pub(crate) fn input_codes(&self) -> Vec<&Code> {
        match &self.action {
            Action::Step(step) => step.inputs.values().filter_map(Transform::code).collect(),
            Action::For { iterator, width, .. } => width.iter().chain([iterator]).filter_map(Transform::code).collect(),
            Action::One { branches } => branches.iter().filter_map(|branch| branch.condition.as_ref()).collect(),
            Action::All { width, .. } => width.iter().filter_map(Transform::code).collect(),
            Action::While { .. } | Action::Identity => Vec::new(),
        }
    }

    /// The expressions that are evaluated before it has a result.
    pub(crate) fn codes_before(&self) -> Vec<&Code> {
        let options = self.skip_if.iter().chain(self.timeout.as_ref().and_then(Transform::code));
        options.chain(self.input_codes()).collect()
    }

    /// The expressions that can read its result.
    pub(crate) fn codes_after(&self) -> Vec<&Code> {
        let stops = self.stop_after.iter().chain(&self.stop_after_all).map(|stop| &stop.condition);
        let retry = self.retry.as_ref().and_then(|retry| retry.condition.as_ref());
        stops.chain(retry).chain(self.sleep.as_ref().and_then(Transform::code)).collect()
    }
}

impl Step {
    /// Whether the flow sets this argument of a tool. The editor writes null for one that it does not.
    pub fn fixes(&self, name: &str) -> bool {
        match self.inputs.get(name) {
            None | Some(Transform::Ai) => false,
            Some(Transform::Static(value)) => !value.is_null(),
            Some(Transform::Code(code)) => !code.is_blank,
        }
    }

    /// The arguments that are marked as an agent's to choose.
    pub fn left_to_agent(&self) -> impl Iterator<Item = &str> {
        self.inputs.iter().filter(|(_, transform)| matches!(transform, Transform::Ai)).map(|(name, _)| name.as_str())
    }
}

impl Transform {
    pub(crate) fn code(&self) -> Option<&Code> {
        if let Self::Code(code) = self { Some(code) } else { None }
    }
}

impl Code {
    /// The expression as it was written, if it can be parsed.
    pub fn text(&self) -> &str {
        self.parsed.as_ref().map_or("", |expression| &expression.text)
    }

    pub(crate) fn reads(&self) -> &[stepbox_source::Read] {
        self.parsed.as_ref().map_or(&[], |expression| &expression.reads)
    }
}
