//! Makes a stored run of a flow job that ran on a Windmill server.

mod claim;
mod job;
mod jobs;
mod listing;
mod outline;
mod server;
mod storing;
mod walk;

use self::jobs::Jobs;
use self::server::{JobAddress, fetch};
use self::storing::store_run;
use crate::tasks::blocking;
use crate::{FlowOptions, RunOptions, Store, StoreError, StoredRun};

/// A Windmill job to import, and where it is.
#[derive(Clone)]
#[non_exhaustive]
pub struct ImportRequest {
    source: Source,
    /// The job's id, where the URL does not have it, or the JSON holds several flow jobs.
    pub job: Option<String>,
    /// The path of the flow in the local workspace, where it is not the job's own.
    pub flow: Option<String>,
    /// The operator takes the job's arguments for their own, so references in them are resolved.
    /// This needs [`RunOptions::trusted_args`]. Results stay data.
    pub trusts_args: bool,
}

#[derive(Clone)]
enum Source {
    Saved(Vec<(String, String)>),
    Server { url: String, token: String },
}

impl ImportRequest {
    /// From what the API gave for a flow job, and for as many of the jobs under it as were saved.
    /// Each of `files` is a name for messages, and a text that holds jobs: alone, in lists or in objects.
    pub fn from_json(files: Vec<(String, String)>) -> Self {
        Self::of(Source::Saved(files))
    }

    /// From the API. `url` is that of the run's page, or of the server with `?workspace=ID`. No grant applies to it,
    /// so it must be the operator's choice. `token` is sent there alone, and is not stored.
    pub fn from_server(url: impl Into<String>, token: impl Into<String>) -> Self {
        Self::of(Source::Server { url: url.into(), token: token.into() })
    }

    fn of(source: Source) -> Self {
        Self { source, job: None, flow: None, trusts_args: false }
    }
}

pub(crate) async fn import(store: &Store, request: ImportRequest, given: &RunOptions) -> Result<StoredRun, StoreError> {
    let ImportRequest { source, mut job, flow, trusts_args } = request;
    if trusts_args && !given.trusted_args {
        return Err(StoreError::Refused("only the operator can vouch for the arguments of a job".to_owned()));
    }
    let jobs = match source {
        Source::Saved(files) => blocking(move || Jobs::saved(&files).map_err(StoreError::Refused)).await?,
        Source::Server { url, token } => {
            let address = JobAddress::parse(&url, job.as_deref()).map_err(StoreError::Refused)?;
            job = Some(address.job.clone());
            let certificates = given.extra_certificates.as_deref().unwrap_or_default();
            fetch(&address, &token, certificates).await.map_err(StoreError::Refused)?
        }
    };
    // What ran on the server was real, and had no gate, seed or clock of ours.
    let options = RunOptions {
        trusted_args: trusts_args,
        test: None,
        gate: None,
        seed: None,
        now: None,
        flow: FlowOptions::default(),
        ..given.clone()
    };
    let store = store.clone();
    blocking(move || store_run(&store, jobs, job.as_deref(), flow.as_deref(), options)).await
}
