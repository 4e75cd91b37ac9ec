//! What a run knows of the jobs that its steps have started: how they ended, and how far they have come.

use std::collections::VecDeque;

use serde::{Deserialize, Serialize};
use stepbox_policy::format_size;

use super::RunContext;
use crate::json::Json;
use crate::tasks::locked;
use crate::{Author, ErrorKind, StepError};

/// The oldest are forgotten first.
const MAX_KEPT_JOBS: usize = 1000;
/// All of it is written again with each step that adds to it.
const MAX_KEPT_BYTES: usize = 4 << 20;
/// As in Windmill, where only the end of a job makes it 100.
const MAX_PERCENT: f64 = 99.0;

/// A script or flow that a step has started without waiting for it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct StartedJob {
    pub(crate) id: String,
    pub(crate) path: String,
    pub(crate) is_flow: bool,
    /// The id of the job that started it, unless it is a flow that stands alone.
    pub(crate) parent: Option<String>,
    pub(crate) root: String,
    /// Who wrote the step that started it.
    pub(crate) starter: Author,
    pub(crate) duration_ms: u64,
    /// `None` until it has ended.
    pub(crate) outcome: Option<Result<Json, StepError>>,
}

impl StartedJob {
    /// About the memory that its outcome takes.
    pub(crate) fn size(&self) -> usize {
        match &self.outcome {
            Some(Ok(result)) => result.get().len(),
            Some(Err(error)) => serde_json::to_string(error).map_or(0, |json| json.len()),
            None => 0,
        }
    }
}

/// With the latest last.
#[derive(Default, Serialize, Deserialize)]
#[serde(transparent)]
pub(super) struct EndedJobs(VecDeque<(StartedJob, usize)>);

fn unknown_job(id: &str) -> StepError {
    let size = format_size(MAX_KEPT_BYTES as u64);
    let message = format!(
        "there is no job {id}; a step knows the jobs that it has started, and of its run's other jobs the last \
         {MAX_KEPT_JOBS} that have ended, with up to {size} of results"
    );
    StepError::new(ErrorKind::Exception, message).named("NotFound")
}

impl RunContext {
    /// Lets the other steps of the run read a job that has ended.
    pub(crate) fn keep_job(&self, job: &StartedJob) {
        let size = job.size();
        if size > MAX_KEPT_BYTES {
            return;
        }
        self.change(|changes| {
            let kept = &mut changes.jobs.0;
            let mut bytes = size + kept.iter().map(|(_, size)| size).sum::<usize>();
            while kept.len() >= MAX_KEPT_JOBS || bytes > MAX_KEPT_BYTES {
                let Some((_, freed)) = kept.pop_front() else { break };
                bytes -= freed;
            }
            kept.push_back((job.clone(), size));
        });
    }

    /// An outsider gets only a job that an outsider has started, as trusted code may have passed it a secret.
    pub(crate) fn ended_job(&self, author: Author, id: &str) -> Result<StartedJob, StepError> {
        let found = self.changes().jobs.0.iter().rfind(|(job, _)| job.id == id).map(|(job, _)| job.clone());
        let job = found.ok_or_else(|| unknown_job(id))?;
        if job.starter > author {
            let message = format!("the workspace's own code has started the job {id}, so this step may not read it");
            return Err(StepError::new(ErrorKind::Denied, message));
        }
        Ok(job)
    }

    pub(crate) fn progress(&self, id: &str) -> Option<u8> {
        locked(&self.progress).get(id).copied()
    }

    /// Gives the job's progress, which never goes back.
    pub(crate) fn set_progress(&self, id: String, percent: f64) -> u8 {
        let mut progress = locked(&self.progress);
        if progress.len() >= MAX_KEPT_JOBS && !progress.contains_key(&id) {
            progress.shift_remove_index(0);
        }
        let known = progress.entry(id).or_default();
        *known = (percent.clamp(0.0, MAX_PERCENT) as u8).max(*known);
        *known
    }
}
