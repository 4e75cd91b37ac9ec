//! What a flow job's status says of one step.

use stepbox_flow::{Action, Module, Target};

use super::job::{Job, ModuleStatus};
use crate::json::Json;

pub(super) struct Claim<'a> {
    pub(super) id: &'a str,
    pub(super) module: Option<&'a Module>,
    pub(super) status: Option<&'a ModuleStatus>,
    pub(super) job: Result<Job, String>,
    pub(super) failed_tries: Vec<Job>,
    /// The result of the step before it, or the body's input.
    pub(super) previous: Option<&'a Json>,
    /// That of its body, which shows the error of a step that has no job.
    pub(super) outer_result: Option<&'a Json>,
}

/// How a step's jobs are arranged.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Kind {
    /// One job with a result. An agent counts as one.
    Script,
    /// It was skipped or mocked, or is an `identity`.
    Passing,
    /// A loop or a `branchall`.
    Turns,
    /// A `branchone`.
    Choice,
    Flow,
}

impl Kind {
    pub(super) fn of(Claim { module, status, job, .. }: &Claim<'_>) -> Self {
        let (job, action) = (job.as_ref().ok(), module.map(|module| &module.action));
        match (action, status) {
            _ if job.is_some_and(|job| job.is_kind("identity")) => Self::Passing,
            (_, Some(status)) if status.was_passed_over() => Self::Passing,
            (_, Some(status)) if status.flow_jobs.is_some() && status.branch_chosen.is_none() => Self::Turns,
            (_, Some(status)) if status.branch_chosen.is_some() => Self::Choice,
            _ if job.is_some_and(|job| job.flow_status().is_some()) && !matches!(action, Some(Action::One { .. })) => {
                Self::Flow
            }
            (Some(Action::Identity), _) => Self::Passing,
            (Some(Action::For { .. } | Action::While { .. } | Action::All { .. }), _) => Self::Turns,
            (Some(Action::One { .. }), _) => Self::Choice,
            (Some(Action::Step(step)), _) if matches!(step.target, Target::Flow { .. }) => Self::Flow,
            _ => Self::Script,
        }
    }

    /// OpenFlow's name, for a step that the flow's document does not have.
    pub(super) fn type_name(self) -> &'static str {
        match self {
            Self::Script => "script",
            Self::Passing => "identity",
            Self::Turns => "forloopflow",
            Self::Choice => "branchone",
            Self::Flow => "flow",
        }
    }
}
