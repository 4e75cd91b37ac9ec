//! A step or a flow, for callers that take either.

use serde::{Deserialize, Serialize};

use crate::step::Home;
use crate::{Author, Flow, LoadError, Step, Workspace};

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
    /// Whether there is a file for a flow or a script at `path`, whatever it holds.
    pub fn has(&self, path: &str) -> bool {
        !matches!(self.flow_file(path), Ok(None)) || self.script_file(path).is_ok()
    }

    /// The flow at `path` if there is one, and otherwise the script.
    pub fn target(&self, path: &str) -> Result<Target, LoadError> {
        match self.flow_file(path)? {
            Some(_) => self.flow(path).map(Target::Flow),
            None => self.script(path).map(Target::Step),
        }
    }
}

impl Target {
    /// The same code as if it came from outside the workspace: it reads no variable unless that is granted.
    #[must_use]
    pub fn into_outsider(self) -> Self {
        match self {
            Self::Step(step) => Self::Step(step.into_outsider()),
            Self::Flow(flow) => Self::Flow(flow.into_outsider()),
        }
    }

    /// Who wrote it: the workspace or an outsider.
    pub fn author(&self) -> Author {
        match self {
            Self::Step(step) => step.author(),
            Self::Flow(flow) => flow.author(),
        }
    }

    pub(crate) fn home(&self) -> Option<Home> {
        match self {
            Self::Step(step) => step.home.as_deref().cloned(),
            Self::Flow(flow) => flow.home(),
        }
    }

    pub(crate) fn steps(&self) -> &[Step] {
        match self {
            Self::Step(step) => std::slice::from_ref(step),
            Self::Flow(flow) => flow.steps(),
        }
    }

    /// Changes whenever its code does, or that of anything it refers to. A batch keeps it for resuming.
    #[doc(hidden)] // For the command.
    pub fn fingerprint(&self) -> String {
        self.hash_with(Step::hash)
    }

    /// Whether it had `fingerprint`, in this format or in an earlier one.
    #[doc(hidden)] // For the command.
    pub fn has_fingerprint(&self, fingerprint: &str) -> bool {
        let has = |it: &Self| it.fingerprint() == fingerprint || it.hash_with(Step::hash_in_format_1) == fingerprint;
        has(self) || matches!(self, Self::Flow(flow) if has(&Self::Flow(flow.as_in_format_1())))
    }

    fn hash_with(&self, hash_of: fn(&Step) -> blake3::Hash) -> String {
        match self {
            Self::Step(step) => hash_of(step),
            Self::Flow(flow) => flow.hash_with(hash_of),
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
