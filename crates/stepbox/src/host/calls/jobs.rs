//! Asks about a job, waits for it or cancels it.

use std::borrow::Cow;
use std::time::Duration;

use futures::future::BoxFuture;
use serde::{Deserialize, Serialize};
use serde_json::json;
use stepbox_sandbox::Time;

use super::{HostCall, Request, ShownResult, checked_name, whole_value};
use crate::context::StartedJob;
use crate::host::environment::{USERNAME, WORKSPACE};
use crate::host::{Response, StepHost};
use crate::json::{Json, to_json};
use crate::secrets::Secrets;
use crate::{ErrorKind, StepError};

/// A question about a job that has not ended takes this long, so that a loop of them does not use up the step's calls.
const POLL_DELAY: Duration = Duration::from_millis(20);

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Action {
    /// Windmill's description of the job, without the result.
    Status,
    /// The same with it.
    Get,
    /// The result, or the job's error.
    Wait,
    Cancel,
    /// The id of its root.
    Root,
}

struct JobCall {
    action: Action,
    id: String,
    reason: String,
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    #[derive(Deserialize)]
    struct Fields {
        action: Action,
        name: Option<String>,
        reason: Option<String>,
    }
    let Fields { action, name, reason } = request.fields()?;
    let mut reason = reason.unwrap_or_else(|| "no reason was given".to_owned());
    reason.truncate(reason.floor_char_boundary(1000));
    Ok(Box::new(JobCall { action, id: checked_name(name.or_else(|| Some(request.host.job.id())))?, reason }))
}

/// The fields of Windmill's `QueuedJob` and `CompletedJob` that have a meaning here.
#[derive(Serialize)]
struct Description<'a> {
    r#type: &'static str,
    id: &'a str,
    workspace_id: &'static str,
    created_by: &'static str,
    parent_job: Option<&'a str>,
    job_kind: &'static str,
    script_path: &'a str,
    running: bool,
    canceled: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    success: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    duration_ms: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    result: Option<Json>,
}

fn describe(mut job: StartedJob, has_begun: bool, with_result: bool) -> Json {
    let outcome = job.outcome.take();
    let failure = |error: StepError| {
        to_json(&json!({"error": {"name": error.name, "message": error.message, "stack": error.stack}}))
    };
    to_json(&Description {
        r#type: if outcome.is_some() { "CompletedJob" } else { "QueuedJob" },
        id: &job.id,
        workspace_id: WORKSPACE,
        created_by: USERNAME,
        parent_job: job.parent.as_deref(),
        job_kind: if job.is_flow { "flow" } else { "script" },
        script_path: &job.path,
        running: has_begun && outcome.is_none(),
        canceled: matches!(&outcome, Some(Err(error)) if error.kind == ErrorKind::Cancelled),
        success: outcome.as_ref().map(Result::is_ok),
        duration_ms: outcome.as_ref().map(|_| job.duration_ms),
        result: outcome.filter(|_| with_result).map(|outcome| outcome.unwrap_or_else(failure)),
    })
}

/// The step's own job or that of its flow, if `id` is one of them.
fn enclosing_job(host: &StepHost, id: &str) -> Option<StartedJob> {
    let (flow, starter) =
        (host.job.in_flow.as_ref(), host.job.origin.as_ref().and_then(|origin| origin.parent.clone()));
    let (path, is_flow, parent) = match flow {
        Some(flow) if flow.run == id => (flow.flow.clone(), true, None),
        _ if host.job.id() == id => {
            // The steps of a flow that a step has started have that flow's origin.
            let flow = flow.filter(|flow| flow.depth == host.job.depth).map(|flow| flow.run.clone());
            (host.job_path().to_owned(), false, flow.or(starter))
        }
        _ => return None,
    };
    let (id, root, starter) = (id.to_owned(), host.job.root_id(), host.caller.author);
    Some(StartedJob { id, path, is_flow, parent, root, starter, duration_ms: 0, outcome: None })
}

impl JobCall {
    /// The job, and whether it has begun.
    fn find(&self, host: &StepHost) -> Result<(StartedJob, bool), StepError> {
        let own = host.jobs.get(&self.id, matches!(self.action, Action::Get | Action::Wait));
        let known = own.or_else(|| Some((enclosing_job(host, &self.id)?, true)));
        known.map_or_else(|| Ok((host.context.ended_job(host.caller.author, &self.id)?, true)), Ok)
    }

    async fn answer(&self, host: &StepHost) -> Result<Json, StepError> {
        let id = &self.id;
        let own_job = |what| {
            StepError::new(ErrorKind::Unsupported, format!("a step cannot {what} its own job or that of its flow"))
        };
        match self.action {
            Action::Root if *id == host.job.root_id() => Ok(to_json(id)),
            Action::Root => Ok(to_json(&self.find(host)?.0.root)),
            Action::Wait => {
                host.jobs.until_ended(id).await;
                self.find(host)?.0.outcome.ok_or_else(|| own_job("wait for"))?
            }
            Action::Cancel if host.cancel_job(id, &self.reason) => Ok(to_json(id)),
            Action::Cancel => {
                let has_ended = self.find(host)?.0.outcome.map(|_| to_json(&format!("the job {id} has ended already")));
                has_ended.ok_or_else(|| own_job("cancel"))
            }
            Action::Status | Action::Get => {
                // Where sleeps take no time, a step that polls would give up before the job could end.
                if matches!(host.job.time, Time::Simulated(_)) {
                    host.jobs.until_ended(id).await;
                }
                let _ = tokio::time::timeout(POLL_DELAY, host.jobs.until_ended(id)).await;
                let (job, has_begun) = self.find(host)?;
                Ok(describe(job, has_begun, self.action == Action::Get))
            }
        }
    }
}

impl HostCall for JobCall {
    fn kind(&self) -> &'static str {
        "job"
    }

    fn name(&self) -> &str {
        &self.id
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        json!({ "action": self.action }).to_string().into()
    }

    fn shown_result(&self) -> ShownResult {
        Some(whole_value)
    }

    /// A recording holds the results of jobs that this step may not have been allowed to start.
    fn authorise(&self, host: &StepHost) -> Result<(), StepError> {
        if self.action != Action::Root && host.job.is_strangers_replay() {
            let message = "the recorded jobs are those of other code, so this step may not read them";
            return Err(StepError::new(ErrorKind::Denied, message));
        }
        Ok(())
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move { self.answer(host).await.map(Response::from) })
    }
}
