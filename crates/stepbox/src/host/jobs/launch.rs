//! Runs a script or flow of the workspace on a step's behalf.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use bytes::Bytes;
use stepbox_sandbox::{Queueing, check_arguments};

use crate::host::origin::Origin;
use crate::host::{Job, StepHost};
use crate::json::Json;
use crate::tasks::blocking;
use crate::{ErrorKind, Files, LoadError, Record, StepError, Workspace};

#[derive(Clone)]
pub(in crate::host) enum Runnable {
    Script {
        hash: Option<String>,
    },
    /// A detached flow is its own root, and has its own user state.
    Flow {
        is_detached: bool,
    },
}

/// What a step asks to have run.
pub(in crate::host) struct Launch {
    /// Canonical, or the hash if that leads to no script.
    pub(in crate::host) name: String,
    /// As the step wrote it, which can choose between files of one name.
    pub(in crate::host) path: String,
    pub(in crate::host) runnable: Runnable,
    pub(in crate::host) args: Json,
}

impl Launch {
    pub(in crate::host) fn is_flow(&self) -> bool {
        matches!(self.runnable, Runnable::Flow { .. })
    }

    /// The job that it runs as, under the limits of the step.
    pub(in crate::host) fn job(&self, host: &StepHost, seed: [u8; 32], is_awaited: bool) -> Job {
        let parent = &host.job;
        let mut job = Job {
            depth: parent.depth + 1,
            queueing: Queueing::Nested,
            seed,
            is_turn: false,
            call_log: None,
            files: Files::default(),
            in_flow: parent.in_flow.clone().filter(|_| !self.is_flow()),
            ..parent.clone()
        };
        // A script that is awaited has limits of its own, unless that would lead out of a shared budget.
        let shares_calls = !is_awaited || self.is_flow() || parent.shared_calls().is_some();
        let shared_calls = shares_calls.then(|| host.calls_spent.clone());
        let (activity, spent, max_logs) = (host.activity.clone(), host.calls_spent.clone(), parent.limits.max_logs);
        let reporter = Box::new(move |record: &Record| {
            activity.adopt(record, max_logs);
            if !shares_calls {
                spent.fetch_add(record.calls.len() as u64 + u64::from(record.calls_truncated), Ordering::Relaxed);
            }
        });
        let (parent, root, is_detached) = match self.runnable {
            Runnable::Flow { is_detached: true } => (None, job.id(), true),
            _ => (Some(parent.id()), parent.root_id(), parent.origin.as_ref().is_some_and(|origin| origin.is_detached)),
        };
        let sandboxes = host.jobs.sandboxes_of_flows();
        job.origin = Some(Arc::new(Origin { parent, root, is_detached, sandboxes, shared_calls, reporter }));
        job
    }

    fn workspace(&self, host: &StepHost) -> Result<Workspace, StepError> {
        let homeless =
            || StepError::new(ErrorKind::Denied, format!("cannot run {}: this step has no workspace", self.name));
        host.context.options.workspace.clone().ok_or_else(homeless)
    }

    /// Fails if there is nothing to run, as Windmill does when a job is queued.
    pub(in crate::host) async fn check(&self, host: &StepHost) -> Result<(), StepError> {
        let (workspace, path, runnable) = (self.workspace(host)?, self.path.clone(), self.runnable.clone());
        blocking(move || match runnable {
            Runnable::Script { hash } => workspace.referenced_script(&path, hash.as_deref()).map(drop),
            Runnable::Flow { .. } => match workspace.flow_file(&path)? {
                Some(_) => Ok(()),
                None => Err(LoadError::Unreadable(format!("the workspace has no flow {path}"))),
            },
        })
        .await?;
        check_arguments(self.args.get(), &host.job.limits).map(drop)
    }

    /// The step takes over the logs, warnings and calls in the record.
    pub(in crate::host) async fn run(self, host: &StepHost, job: Job) -> Result<Json, StepError> {
        let (workspace, origin) = (self.workspace(host)?, job.origin.clone());
        let (Self { path, runnable, args, .. }, services, context) =
            (self, host.services.clone(), host.context.clone());
        let record = match runnable {
            Runnable::Script { hash } => {
                let step = blocking(move || workspace.referenced_script(&path, hash.as_deref())).await?;
                check_arguments(args.get(), &job.limits)?;
                services.run_script(context, step, Bytes::from(Box::<str>::from(args).into_boxed_bytes()), job).await
            }
            Runnable::Flow { .. } => {
                let flow = blocking(move || workspace.flow(&path)).await?;
                services.run_flow(context, flow, args, job).await
            }
        };
        if let Some(origin) = origin {
            origin.report(&record);
        }
        record.into_result()
    }
}
