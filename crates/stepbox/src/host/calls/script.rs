//! Runs another script or a flow of the workspace, or starts one as a job.

use std::borrow::Cow;

use futures::future::BoxFuture;
use serde::Deserialize;

use super::{HostCall, Request, ShownResult, checked_name, checked_path, no_arguments, whole_value};
use crate::context::{RunContext, StartedJob};
use crate::host::jobs::{Launch, Runnable};
use crate::host::{Job, Response, StepHost};
use crate::json::{Json, to_json};
use crate::overrides::Subject;
use crate::paths::canonical;
use crate::secrets::Secrets;
use crate::{Author, ErrorKind, StepError};

/// How many steps may be waiting for a script or flow that they started.
const MAX_DEPTH: u8 = 8;

#[derive(Deserialize)]
struct Fields {
    path: Option<String>,
    hash: Option<String>,
    args: Option<Json>,
    #[serde(default)]
    detached: bool,
    /// The answer is the id of a job, instead of the result.
    #[serde(default)]
    as_job: bool,
}

struct RunCall {
    launch: Launch,
    /// If the step does not wait for the result.
    as_job: Option<(StartedJob, Job)>,
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    let Fields { path, hash, args, as_job, .. } = request.fields()?;
    let (path, hash) = (checked_path(path)?, Some(checked_name(hash)?).filter(|hash| !hash.is_empty()));
    let name = match &request.host.context.options.workspace {
        Some(workspace) => workspace.script_name(&path, hash.as_deref()),
        None => canonical(&path).to_owned(),
    };
    let name = hash.clone().filter(|_| name.is_empty()).unwrap_or(name);
    let launch = Launch { name, path, runnable: Runnable::Script { hash }, args: args.unwrap_or_else(no_arguments) };
    Ok(RunCall::of(launch, as_job, request.host))
}

pub(super) fn parse_flow(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    let Fields { path, args, detached, as_job, .. } = request.fields()?;
    let path = checked_path(path)?;
    let name = canonical(flow_file(request.host, &path).as_deref().unwrap_or(&path)).to_owned();
    let runnable = Runnable::Flow { is_detached: detached };
    Ok(RunCall::of(Launch { name, path, runnable, args: args.unwrap_or_else(no_arguments) }, as_job, request.host))
}

fn flow_file(host: &StepHost, path: &str) -> Option<String> {
    host.context.options.workspace.as_ref()?.flow_file(path).ok()?
}

impl RunCall {
    fn of(launch: Launch, as_job: bool, host: &StepHost) -> Box<dyn HostCall> {
        let as_job = as_job.then(|| {
            let job = launch.job(host, host.jobs.next_seed(&host.job), false);
            let started = StartedJob {
                id: job.id(),
                path: launch.name.clone(),
                is_flow: launch.is_flow(),
                parent: job.origin.as_ref().and_then(|origin| origin.parent.clone()),
                root: job.root_id(),
                starter: host.caller.author,
                duration_ms: 0,
                outcome: None,
            };
            (started, job)
        });
        Box::new(Self { launch, as_job })
    }
}

impl HostCall for RunCall {
    fn kind(&self) -> &'static str {
        if self.launch.is_flow() { "flow" } else { "script" }
    }

    fn name(&self) -> &str {
        &self.launch.name
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        self.launch.args.get().into()
    }

    fn shown_result(&self) -> ShownResult {
        Some(whole_value)
    }

    /// A stub may also spell the script in a way that only the workspace can resolve, as the call did.
    /// A stubbed job has ended at once.
    fn stub(&self, context: &RunContext) -> Option<Result<Response, StepError>> {
        let Launch { name, path, .. } = &self.launch;
        let outcome = context.stub(Subject::Path(name)).or_else(|| context.stub(Subject::Path(path)))?.into_result();
        let Some((started, _)) = &self.as_job else { return Some(outcome.map(Response::from)) };
        context.keep_job(&StartedJob { outcome: Some(outcome), ..started.clone() });
        Some(Ok(to_json(&started.id).into()))
    }

    /// The script could read variables, so an outsider needs the same grant to start it as to read one.
    fn authorise(&self, host: &StepHost) -> Result<(), StepError> {
        let name = &self.launch.name;
        if host.job.depth >= MAX_DEPTH {
            let message =
                format!("scripts may start scripts at most {MAX_DEPTH} deep; look for a cycle through {name}");
            return Err(StepError::new(ErrorKind::Denied, message));
        }
        match host.caller.author {
            Author::Workspace => Ok(()),
            author => host.context.require_access(author, name),
        }
    }

    fn gated(&mut self) -> Option<(&str, &mut Json)> {
        Some((&self.launch.name, &mut self.launch.args))
    }

    fn file(&self, host: &StepHost) -> Option<String> {
        let Launch { name, path, .. } = &self.launch;
        if self.launch.is_flow() {
            return flow_file(host, path);
        }
        let workspace = host.context.options.workspace.as_ref()?;
        workspace.script_file(if path.is_empty() { name } else { path }).ok().map(|(file, _)| file)
    }

    /// What runs lives inside this step's future, so this step's deadline ends both.
    fn perform(self: Box<Self>, host: &StepHost, number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move {
            let Self { launch, as_job } = *self;
            let Some((started, job)) = as_job else {
                let job = launch.job(host, blake3::keyed_hash(&host.job.seed, &number.to_le_bytes()).into(), true);
                return launch.run(host, job).await.map(Response::from);
            };
            launch.check(host).await?;
            let id = to_json(&started.id);
            host.jobs.enqueue(started, launch, job);
            Ok(id.into())
        })
    }
}
