//! The jobs of one import, and how they are found in saved JSON.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::value::RawValue;
use stepbox_policy::json::{fields, members};
use stepbox_policy::{format_size, listed};

use super::job::Job;
use crate::secrets::compact;

pub(super) const MAX_JOBS: usize = 20_000;
/// Of all of an import's JSON together.
pub(super) const MAX_BYTES: u64 = 256 << 20;
pub(super) const MAX_ID_BYTES: usize = 255;
/// How far down in a file jobs are looked for.
const MAX_NESTING: usize = 64;

/// By id.
#[derive(Default)]
pub(super) struct Jobs(IndexMap<String, Job>);

pub(super) fn too_many_jobs() -> String {
    format!("an import may have at most {MAX_JOBS} jobs")
}

pub(super) fn too_many_bytes() -> String {
    format!("the jobs of an import may have at most {} of JSON", format_size(MAX_BYTES))
}

fn is_job(object: &str) -> bool {
    let has = |names: &[&str]| fields(object).any(|(name, _)| names.contains(&&*name));
    has(&["id"]) && has(&["job_kind", "flow_status", "success"])
}

impl Jobs {
    /// Those in `files`, each of which is a name and a text.
    pub(super) fn saved(files: &[(String, String)]) -> Result<Self, String> {
        if files.iter().map(|(_, text)| text.len() as u64).sum::<u64>() > MAX_BYTES {
            return Err(too_many_bytes());
        }
        let mut jobs = Self::default();
        for (name, text) in files {
            let mut found = 0;
            for value in
                serde_json::Deserializer::from_str(text.trim_start_matches('\u{feff}')).into_iter::<&RawValue>()
            {
                let value = value.map_err(|error| format!("{name} is not JSON: {error}"))?;
                found += jobs.add_all(value.get(), 0).map_err(|why| format!("{name}: {why}"))?;
            }
            if found == 0 {
                return Err(format!("{name} holds no Windmill job, which is an object with an `id` and a `job_kind`"));
            }
        }
        Ok(jobs)
    }

    /// Adds the jobs in `json`, whatever lists and objects hold them, and counts them.
    fn add_all(&mut self, json: &str, depth: usize) -> Result<usize, String> {
        match json.as_bytes().first() {
            _ if depth > MAX_NESTING => Err(format!("jobs may lie at most {MAX_NESTING} levels deep")),
            Some(b'[') => members(json).map(|span| self.add_all(json[span].trim(), depth + 1)).sum(),
            Some(b'{') if is_job(json) => {
                let id = || fields(json).find(|(name, _)| name == "id").map_or("", |(_, id)| id);
                let misfit = |error| format!("the job {} is not as Windmill writes one: {error}", listed([id()]));
                // A file may be indented, and a record is printed on one line.
                self.add(serde_json::from_str(&compact(json)).map_err(misfit)?)?;
                // A result may look like a job, so only these are looked into.
                let inner = fields(json).filter(|(name, _)| matches!(&**name, "children" | "jobs"));
                inner.map(|(_, value)| self.add_all(value.trim(), depth + 1)).chain([Ok(1)]).sum()
            }
            Some(b'{') => fields(json).map(|(_, value)| self.add_all(value.trim(), depth + 1)).sum(),
            _ => Ok(0),
        }
    }

    /// Of two copies of a job, such as one from a list and one in full, the one with a result stays.
    pub(super) fn add(&mut self, job: Job) -> Result<(), String> {
        match self.0.get(&job.id) {
            Some(other) if other.known_result().is_ok() || job.known_result().is_err() => {}
            None if self.0.len() == MAX_JOBS => return Err(too_many_jobs()),
            _ => drop(self.0.insert(job.id.clone(), job)),
        }
        Ok(())
    }

    /// Each job is handed out once, so jobs that name each other cannot make a loop.
    pub(super) fn take(&mut self, id: &str) -> Option<Job> {
        self.0.swap_remove(id)
    }

    /// The jobs under `root`, at any depth.
    pub(super) fn under(&self, root: &Job) -> Vec<&Job> {
        let (mut wanted, mut found) = (root.children(), IndexMap::new());
        while let Some(id) = wanted.pop() {
            if let Some(job) = self.0.get(id).filter(|job| found.insert(&job.id, *job).is_none()) {
                wanted.extend(job.children());
            }
        }
        found.into_values().collect()
    }

    /// The job `id`, or else the only flow job that is no other's step.
    pub(super) fn take_root(&mut self, id: Option<&str>) -> Result<Job, String> {
        let inner: HashSet<_> = self.0.values().flat_map(Job::children).collect();
        let mut outer: Vec<_> = self.0.values().filter(|job| !inner.contains(job.id.as_str())).collect();
        if outer.iter().any(|job| job.flow_status().is_some()) {
            outer.retain(|job| job.flow_status().is_some());
        }
        let id = match (id, &outer[..]) {
            (Some(id), _) => id.to_owned(),
            (None, [only]) => only.id.clone(),
            (None, []) => return Err("there is no flow job that is not a step of another".to_owned()),
            (None, several) => {
                let ids = listed(several.iter().map(|job| job.id.as_str()));
                return Err(format!(
                    "there are several jobs that are not steps of another: {ids}; name one with --job"
                ));
            }
        };
        self.take(&id).ok_or_else(|| format!("there is no job {id} in what was given"))
    }
}

/// Refuses a job that cannot become a run.
pub(super) fn require_ended_flow(job: &Job) -> Result<(), String> {
    let id = &job.id;
    if [Some(id), job.script_path.as_ref()].into_iter().flatten().any(|name| name.len() > MAX_ID_BYTES) {
        return Err(format!("the id and the path of a job may have at most {MAX_ID_BYTES} bytes"));
    }
    let advice =
        job.parent_job.as_ref().map(|parent| format!("; import its flow, the job {parent}")).unwrap_or_default();
    if job.is_kind("flownode") {
        Err(format!("the job {id} is an iteration or a branch{advice}"))
    } else if job.flow_status().is_none() {
        Err(format!("the job {id} is not a flow's, or was saved without its `flow_status`{advice}"))
    } else if job.success.is_none() {
        Err(format!("the job {id} has not ended; import it once it has, or cancel it first"))
    } else {
        Ok(())
    }
}
