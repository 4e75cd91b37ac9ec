//! How the jobs of a recorded run ended, as far as its steps asked.

use std::collections::HashMap;

use serde_json::{Value, json};

use crate::host::RecordedCall;
use crate::{StoreError, StoredRun};

/// By the id of the job, in the form of a stub's answer.
pub(super) struct RecordedJobs(HashMap<String, Value>);

fn parsed(json: &str) -> Option<Value> {
    serde_json::from_str(json).ok()
}

fn outcome(call: &RecordedCall) -> Option<Value> {
    let thrown = |name: &str, message: &str| json!({"throw": {"name": name, "message": message}});
    match (call.field("action").as_str(), call.reply.as_ref()?) {
        ("wait", Ok((result, _))) => Some(json!({ "result": parsed(result.get())? })),
        ("wait", Err(error)) => Some(thrown(&error.name, &error.message)),
        ("get", Ok((job, _))) => {
            let job = parsed(job.get())?;
            if job["success"].as_bool()? {
                return Some(json!({ "result": job["result"] }));
            }
            let error = &job["result"]["error"];
            Some(thrown(error["name"].as_str()?, error["message"].as_str()?))
        }
        _ => None,
    }
}

impl RecordedJobs {
    /// A later step may read what an earlier one has started, so this looks at them all.
    pub(super) fn of(run: &StoredRun) -> Result<Self, StoreError> {
        let mut outcomes = HashMap::new();
        run.each_entry(|_, entry| {
            let about_jobs = entry.recording.calls.iter().filter(|call| call.field("kind") == "job");
            outcomes.extend(about_jobs.filter_map(|call| Some((call.field("name"), outcome(call)?))));
        })?;
        Ok(Self(outcomes))
    }

    /// If `call` started a job, the answer of its stub. That of a job whose result nobody read is null.
    pub(super) fn answer_for(&self, call: &RecordedCall) -> Option<Value> {
        if !["run_script", "run_flow"].contains(&&*call.field("kind")) || parsed(call.request.get())?["as_job"] != true
        {
            return None;
        }
        let id = parsed(call.reply.as_ref()?.as_ref().ok()?.0.get())?;
        Some(self.0.get(id.as_str()?).cloned().unwrap_or_else(|| json!({ "result": null })))
    }
}
