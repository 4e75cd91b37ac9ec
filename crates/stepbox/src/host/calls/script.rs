//! Runs another script of the workspace.

use std::borrow::Cow;

use bytes::Bytes;
use futures::future::BoxFuture;
use serde::Deserialize;
use stepbox_sandbox::{Queueing, check_arguments};

use super::{HostCall, Request, ShownResult, checked_name, checked_path, no_arguments, whole_value};
use crate::context::RunContext;
use crate::host::{Job, Response, StepHost};
use crate::json::Json;
use crate::overrides::Subject;
use crate::paths::canonical;
use crate::secrets::Secrets;
use crate::tasks::blocking;
use crate::{Author, ErrorKind, Files, StepError};

/// How many scripts may be waiting for a script that they started.
const MAX_DEPTH: u8 = 8;

#[derive(Deserialize)]
struct Fields {
    path: Option<String>,
    hash: Option<String>,
    args: Option<Json>,
}

struct ScriptCall {
    /// Canonical, or the hash if that leads to no script.
    name: String,
    /// As the step wrote it, which can choose between files of one name.
    path: String,
    hash: Option<String>,
    args: Json,
}

pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    let Fields { path, hash, args } = request.fields()?;
    let (path, hash) = (checked_path(path)?, Some(checked_name(hash)?).filter(|hash| !hash.is_empty()));
    let name = match &request.host.context.options.workspace {
        Some(workspace) => workspace.script_name(&path, hash.as_deref()),
        None => canonical(&path).to_owned(),
    };
    let name = hash.clone().filter(|_| name.is_empty()).unwrap_or(name);
    Ok(Box::new(ScriptCall { name, path, hash, args: args.unwrap_or_else(no_arguments) }))
}

impl HostCall for ScriptCall {
    fn kind(&self) -> &'static str {
        "script"
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        self.args.get().into()
    }

    fn shown_result(&self) -> ShownResult {
        Some(whole_value)
    }

    /// A stub may also spell the script in a way that only the workspace can resolve, as the call did.
    fn stub(&self, context: &RunContext) -> Option<Result<Response, StepError>> {
        let stub = context.stub(Subject::Path(&self.name)).or_else(|| context.stub(Subject::Path(&self.path)))?;
        Some(stub.into_result().map(Response::from))
    }

    /// The script could read variables, so an outsider needs the same grant to start it as to read one.
    fn authorise(&self, host: &StepHost) -> Result<(), StepError> {
        if host.job.depth >= MAX_DEPTH {
            let message =
                format!("scripts may start scripts at most {MAX_DEPTH} deep; look for a cycle through {}", self.name);
            return Err(StepError::new(ErrorKind::Denied, message));
        }
        match host.caller.author {
            Author::Workspace => Ok(()),
            author => host.context.require_access(author, &self.name),
        }
    }

    fn gated(&mut self) -> Option<(&str, &mut Json)> {
        Some((&self.name, &mut self.args))
    }

    fn file(&self, host: &StepHost) -> Option<String> {
        let (workspace, path) =
            (host.context.options.workspace.as_ref()?, if self.path.is_empty() { &self.name } else { &self.path });
        workspace.script_file(path).ok().map(|(file, _)| file)
    }

    /// The script's future lives inside this step's, so this step's deadline ends both.
    fn perform(self: Box<Self>, host: &StepHost, number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move {
            let Self { name, path, hash, args } = *self;
            let homeless =
                || StepError::new(ErrorKind::Denied, format!("cannot run {name}: this step has no workspace"));
            let workspace = host.context.options.workspace.clone().ok_or_else(homeless)?;
            let step = blocking(move || workspace.referenced_script(&path, hash.as_deref())).await?;
            check_arguments(args.get(), &host.job.limits)?;
            let job = Job {
                depth: host.job.depth + 1,
                queueing: Queueing::Nested,
                seed: blake3::keyed_hash(&host.job.seed, &number.to_le_bytes()).into(),
                call_log: None,
                files: Files::default(),
                ..host.job.clone()
            };
            let args = Bytes::from(Box::<str>::from(args).into_boxed_bytes());
            let record = host.services.clone().run_script(host.context.clone(), step, args, job).await;
            host.adopt(&record);
            record.into_result().map(Response::from)
        })
    }
}
