//! A job as Windmill's API gives it: the parts of `Job`, `FlowStatus` and `FlowStatusModule` that an import needs.

use serde::Deserialize;
use serde_json::value::RawValue;
use stepbox_flow::Module;
use stepbox_policy::json::same;

use crate::json::Json;
use crate::overrides::even_null;
use crate::{ErrorKind, StepError};

/// What the API gives in the place of a result or of arguments of more than about 90 kB.
const RESULT_TOO_BIG: &str = r#""WINDMILL_TOO_BIG""#;
const ARGS_TOO_BIG: &str = r#"{"reason":"WINDMILL_TOO_BIG"}"#;
const ARGS_DISCARDED: &str = r#"{"reason":"PREPROCESSOR_ARGS_ARE_DISCARDED"}"#;
/// What `delete_after_use` leaves of the logs. It leaves `{}` of the result.
const LOGS_DELETED: &str = "##DELETED##";
/// Stands where a module had no job, as an empty loop has none.
const NO_JOB: &str = "00000000-0000-0000-0000-000000000000";

/// Any field but the id may be absent or null.
#[derive(Deserialize)]
pub(super) struct Job {
    pub(super) id: String,
    pub(super) parent_job: Option<String>,
    pub(super) job_kind: Option<String>,
    pub(super) script_path: Option<String>,
    /// Only a job that has ended has this.
    pub(super) success: Option<bool>,
    pub(super) is_skipped: Option<bool>,
    canceled: Option<bool>,
    pub(super) deleted: Option<bool>,
    pub(super) args: Option<Json>,
    #[serde(default, deserialize_with = "even_null")]
    pub(super) result: Option<Json>,
    pub(super) logs: Option<String>,
    started_at: Option<String>,
    created_at: Option<String>,
    duration_ms: Option<f64>,
    flow_status: Option<FlowStatus>,
    pub(super) raw_flow: Option<Json>,
    /// The result was asked for by itself, so it is what the step gave, whatever it looks like.
    #[serde(skip)]
    pub(super) has_whole_result: bool,
}

#[derive(Deserialize)]
pub(super) struct FlowStatus {
    /// A script that is a workflow as code has a status too, without this.
    modules: Option<Vec<ModuleStatus>>,
    pub(super) preprocessor_module: Option<ModuleStatus>,
    pub(super) failure_module: Option<ModuleStatus>,
    retry: Option<Retry>,
    cleanup_module: Option<Cleanup>,
    pub(super) user_states: Option<Json>,
}

#[derive(Deserialize)]
struct Retry {
    failed_jobs: Option<Vec<String>>,
}

#[derive(Deserialize)]
struct Cleanup {
    flow_jobs_to_clean: Option<Vec<String>>,
}

#[derive(Clone, Copy, PartialEq, Eq, Deserialize)]
pub(super) enum Stage {
    WaitingForPriorSteps,
    WaitingForEvents,
    WaitingForExecutor,
    InProgress,
    Success,
    Failure,
}

#[derive(Deserialize)]
pub(super) struct ModuleStatus {
    #[serde(rename = "type")]
    pub(super) stage: Stage,
    pub(super) id: Option<String>,
    job: Option<String>,
    /// One for each iteration or branch.
    pub(super) flow_jobs: Option<Vec<String>>,
    pub(super) branch_chosen: Option<BranchChosen>,
    pub(super) approvers: Option<Vec<Approver>>,
    failed_retries: Option<Vec<String>>,
    pub(super) skipped: Option<bool>,
}

#[derive(Deserialize)]
pub(super) struct BranchChosen {
    /// `None` for the default.
    branch: Option<usize>,
}

#[derive(Deserialize)]
pub(super) struct Approver {
    pub(super) approver: String,
}

#[derive(Deserialize)]
struct Failure {
    error: Thrown,
}

#[derive(Deserialize)]
struct Thrown {
    name: Option<String>,
    message: Option<String>,
    stack: Option<Box<str>>,
    step_id: Option<Box<str>>,
    extra: Option<Json>,
}

/// The error in the result of a job that failed, or the first in that of a loop.
pub(super) fn error_in(result: &RawValue) -> Option<StepError> {
    let parse =
        |json: &RawValue| serde_json::from_str::<Failure>(json.get()).ok().filter(|_| json.get().starts_with('{'));
    let in_items = || serde_json::from_str::<Vec<&RawValue>>(result.get()).ok()?.into_iter().find_map(parse);
    let Thrown { name, message, stack, step_id, extra } = parse(result).or_else(in_items)?.error;
    let mut error = StepError::new(ErrorKind::Exception, message.unwrap_or_default());
    (error.stack, error.step_id, error.extra) = (stack, step_id, extra);
    Some(error.named(name.unwrap_or_else(|| "Error".to_owned())))
}

/// The error of a job that failed with `result`, whatever shape that has.
pub(super) fn error_of(result: &RawValue) -> StepError {
    const SHOWN_CHARS: usize = 1000;
    let shown = || result.get().chars().take(SHOWN_CHARS).collect::<String>();
    error_in(result).unwrap_or_else(|| StepError::new(ErrorKind::Exception, format!("it failed with {}", shown())))
}

fn is_marker(json: &RawValue, marker: &str) -> bool {
    json.get().len() < 4 * marker.len() && same(json.get(), marker)
}

impl Job {
    /// `None` unless it is a flow, an iteration or a branch.
    pub(super) fn flow_status(&self) -> Option<&FlowStatus> {
        self.flow_status.as_ref().filter(|status| status.modules.is_some())
    }

    pub(super) fn is_kind(&self, kind: &str) -> bool {
        self.job_kind.as_deref() == Some(kind)
    }

    pub(super) fn is_cancelled(&self) -> bool {
        self.canceled == Some(true)
    }

    pub(super) fn is_deleted(&self) -> bool {
        self.deleted == Some(true) || self.logs.as_deref() == Some(LOGS_DELETED)
    }

    pub(super) fn has_cut_args(&self) -> bool {
        self.args.as_deref().is_some_and(|args| is_marker(args, ARGS_TOO_BIG))
    }

    pub(super) fn has_cut_result(&self) -> bool {
        !self.has_whole_result && self.result.as_deref().is_some_and(|result| is_marker(result, RESULT_TOO_BIG))
    }

    pub(super) fn known_args(&self) -> Option<&Json> {
        let is_real = |args: &&Json| args.get().starts_with('{') && !is_marker(args, ARGS_DISCARDED);
        self.args.as_ref().filter(is_real).filter(|_| !self.is_deleted() && !self.has_cut_args())
    }

    /// The result, or why it is not known.
    pub(super) fn known_result(&self) -> Result<&Json, String> {
        let id = &self.id;
        match &self.result {
            _ if self.success.is_none() => Err(format!("its job {id} had not ended")),
            _ if self.is_deleted() => Err(format!("Windmill has deleted the result of its job {id}")),
            _ if self.has_cut_result() => Err(format!("the result of its job {id} was too big to be saved with it")),
            None => Err(format!("its job {id} was saved without a result")),
            Some(result) => Ok(result),
        }
    }

    pub(super) fn started_at_us(&self) -> Option<u64> {
        let time: jiff::Timestamp = self.started_at.as_ref().or(self.created_at.as_ref())?.parse().ok()?;
        u64::try_from(time.as_microsecond()).ok()
    }

    pub(super) fn duration_us(&self) -> u64 {
        const LONGEST_MS: f64 = 1e12;
        (self.duration_ms.unwrap_or_default().min(LONGEST_MS) * 1000.0) as u64
    }

    /// The ids of the jobs of its steps, with their earlier tries.
    pub(super) fn children(&self) -> Vec<&str> {
        let Some(status) = self.flow_status() else { return Vec::new() };
        let modules = status.preprocessor_module.iter().chain(status.modules()).chain(&status.failure_module);
        let of_modules = modules.filter(|module| module.has_begun()).flat_map(|module| {
            let listed = module.flow_jobs.iter().chain(&module.failed_retries).flatten();
            listed.map(String::as_str).chain(module.job())
        });
        let retried = status.retried().iter().map(String::as_str);
        of_modules.chain(retried).filter(|id| *id != NO_JOB && *id != self.id).collect()
    }
}

impl FlowStatus {
    pub(super) fn modules(&self) -> &[ModuleStatus] {
        self.modules.as_deref().unwrap_or_default()
    }

    /// The failed tries of the module that was last retried, unless it then succeeded.
    pub(super) fn retried(&self) -> &[String] {
        self.retry.as_ref().and_then(|retry| retry.failed_jobs.as_deref()).unwrap_or_default()
    }

    /// The jobs whose arguments and results `delete_after_use` has emptied.
    pub(super) fn cleaned(&self) -> &[String] {
        self.cleanup_module.as_ref().and_then(|cleanup| cleanup.flow_jobs_to_clean.as_deref()).unwrap_or_default()
    }
}

impl ModuleStatus {
    /// One that waits for an approval names the job of the step before it.
    pub(super) fn has_begun(&self) -> bool {
        !matches!(self.stage, Stage::WaitingForPriorSteps | Stage::WaitingForEvents)
    }

    pub(super) fn job(&self) -> Option<&str> {
        self.job.as_deref().filter(|id| *id != NO_JOB)
    }

    /// Windmill has no job for it, and has not only left the id out.
    pub(super) fn had_no_job(&self) -> bool {
        self.job.as_deref() == Some(NO_JOB)
    }

    /// `skipped` also marks a step that ran, and then stopped its flow as skipped. That one has a job.
    pub(super) fn was_passed_over(&self) -> bool {
        self.skipped == Some(true) && self.job().is_none()
    }

    /// The position of the branch that was taken, among those of `holder`, whose last is the default.
    pub(super) fn chosen_branch(&self, holder: Option<&Module>) -> Option<usize> {
        self.branch_chosen.as_ref()?.branch.or_else(|| holder?.bodies().len().checked_sub(1))
    }

    pub(super) fn failed_retries(&self) -> &[String] {
        self.failed_retries.as_deref().unwrap_or_default()
    }
}
