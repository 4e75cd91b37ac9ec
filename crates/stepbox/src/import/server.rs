//! Reads a job, and those of its steps, from the API of a Windmill server.

use std::collections::HashSet;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use futures::StreamExt;
use futures::stream::FuturesUnordered;
use reqwest::header::{AUTHORIZATION, HeaderValue};
use reqwest::{Certificate, Client, StatusCode};
use url::Url;

use super::job::Job;
use super::jobs::{Jobs, MAX_BYTES, MAX_JOBS, require_ended_flow, too_many_bytes, too_many_jobs};
use crate::host::crypto_provider;
use crate::secrets::{Secret, Secrets, compact};
use crate::tasks::blocking;
use crate::{ErrorKind, StepError};

const REQUESTS_AT_ONCE: usize = 8;
const REQUEST_TIMEOUT: Duration = Duration::from_secs(60);
const IMPORT_TIMEOUT: Duration = Duration::from_secs(600);
/// A shorter one would be found in data by chance. Those that Windmill makes have 32 characters.
const SHORTEST_MASKED_TOKEN: usize = 8;
const MAX_NAME_BYTES: usize = 100;

/// Where a job is.
pub(super) struct JobAddress {
    /// That of the server's pages.
    base: Url,
    workspace: String,
    pub(super) job: String,
}

/// It becomes a segment of a path, so nothing in it may mean anything there.
fn checked_name<'a>(name: &'a str, what: &str) -> Result<&'a str, String> {
    let is_plain = name.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"-_".contains(&byte));
    if is_plain && (1..=MAX_NAME_BYTES).contains(&name.len()) {
        return Ok(name);
    }
    Err(format!("{what} may have only letters, digits, `-` and `_`, and at most {MAX_NAME_BYTES} of them"))
}

impl JobAddress {
    /// `url` is that of a server, of a run's page or of a job in the API. It may hold a token, so no error repeats it.
    pub(super) fn parse(url: &str, job: Option<&str>) -> Result<Self, String> {
        let url = Url::parse(url.trim()).ok().filter(|url| matches!(url.scheme(), "http" | "https"));
        let mut base = url.ok_or("the server's address must be a URL that starts with https:// or http://")?;
        if !base.username().is_empty() || base.password().is_some() {
            return Err("the server's URL must not hold a user or a password; give a token".to_owned());
        }
        let in_query = base.query_pairs().find(|(name, _)| name == "workspace").map(|(_, it)| it.into_owned());
        let path = base.path().to_owned();
        let segments: Vec<_> = path.split('/').filter(|segment| !segment.is_empty()).collect();
        let (prefix, in_path, named) = match (segments.windows(2).position(|pair| pair == ["api", "w"]), &segments[..])
        {
            (Some(at), all) => (&all[..at], all.get(at + 2), all.last().filter(|_| all.len() > at + 3)),
            (None, [prefix @ .., "run", id]) => (prefix, None, Some(id)),
            (None, [prefix @ .., "api"] | prefix) => (prefix, None, None),
        };
        let workspace = in_path.copied().or(in_query.as_deref());
        let workspace = workspace.ok_or("the URL names no workspace; add ?workspace=ID, or give --remote-workspace")?;
        let job = job.or(named.copied()).ok_or("the URL does not name a job; give that of a run's page, or --job")?;
        base.set_path(&prefix.join("/"));
        base.set_query(None);
        base.set_fragment(None);
        Ok(Self {
            base,
            workspace: checked_name(workspace, "the id of a workspace")?.to_owned(),
            job: checked_name(job, "the id of a job")?.to_ascii_lowercase(),
        })
    }
}

struct Server<'a> {
    address: &'a JobAddress,
    client: Client,
    authorization: HeaderValue,
    /// The token, which a job's logs or an answer could repeat.
    token: Secrets,
    bytes: AtomicU64,
}

fn client(certificates: &str) -> reqwest::Result<Client> {
    // The client takes the process's provider, which this installs.
    crypto_provider();
    let certificates = Certificate::from_pem_bundle(certificates.as_bytes())?;
    // The token goes to the server that the user named, and to no other.
    let builder = || Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).timeout(REQUEST_TIMEOUT);
    builder().tls_certs_merge(certificates.clone()).build().or_else(|_| builder().tls_certs_only(certificates).build())
}

impl Server<'_> {
    /// `None` if the server does not have it, or does not show it to this token.
    async fn get(&self, route: &str, id: &str) -> Result<Option<String>, String> {
        let JobAddress { base, workspace, .. } = self.address;
        let (base, id) = (base.as_str().trim_end_matches('/'), checked_name(id, "the id of a job")?);
        let url = format!("{base}/api/w/{workspace}/jobs_u/{route}/{id}");
        let failed =
            |error: reqwest::Error| format!("cannot read {url}: {:#}", anyhow::Error::new(error.without_url()));
        let request = self.client.get(&url).header(AUTHORIZATION, self.authorization.clone());
        let mut response = request.send().await.map_err(failed)?;
        match response.status() {
            StatusCode::OK => {}
            StatusCode::NOT_FOUND | StatusCode::FORBIDDEN => return Ok(None),
            // Windmill takes a caller with a wrong token for one with none, and says so with 400.
            status @ (StatusCode::UNAUTHORIZED | StatusCode::BAD_REQUEST) => {
                return Err(format!("{url} answered {status}; check the token, the workspace and the job's id"));
            }
            status if status.is_redirection() => {
                return Err(format!(
                    "{url} answered with a redirect, which the token must not follow; give the final URL"
                ));
            }
            status => return Err(format!("{url} answered {status}")),
        }
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(failed)? {
            if self.bytes.fetch_add(chunk.len() as u64, Ordering::Relaxed) + chunk.len() as u64 > MAX_BYTES {
                return Err(too_many_bytes());
            }
            body.extend_from_slice(&chunk);
        }
        let is_json = |text: &String| serde_json::from_str::<serde::de::IgnoredAny>(text).is_ok();
        let text = String::from_utf8(body).ok().filter(is_json);
        let text =
            text.ok_or_else(|| format!("{url} did not answer with JSON; is that the address of a Windmill server?"))?;
        Ok(Some(compact(&self.token.replaced_in_json(&text).unwrap_or(text))))
    }

    /// With the arguments and the result that were too big to come with it.
    async fn job(&self, id: String) -> Result<Option<Job>, String> {
        let Some(text) = self.get("get", &id).await? else { return Ok(None) };
        let misfit = |error| format!("the job {id} is not as Windmill writes one: {error}");
        let mut job: Job = serde_json::from_str(&text).map_err(misfit)?;
        if job.id != id {
            return Err(format!("the server was asked for the job {id}, and gave another"));
        }
        if job.has_cut_args()
            && let Some(args) = self.get("get_args", &id).await?
        {
            job.args = serde_json::from_str(&args).map_err(misfit)?;
        }
        if job.has_cut_result()
            && let Some(result) = self.get("completed/get_result", &id).await?
        {
            (job.result, job.has_whole_result) = (Some(serde_json::from_str(&result).map_err(misfit)?), true);
        }
        Ok(Some(job))
    }

    async fn all_jobs(&self) -> Result<Jobs, String> {
        let JobAddress { workspace, job: id, .. } = self.address;
        let absent = || format!("the workspace {workspace} has no job {id} that this token may read");
        let mut arrived = Some(self.job(id.clone()).await?.ok_or_else(absent)?);
        arrived.iter().try_for_each(require_ended_flow)?;
        let (mut jobs, mut seen, mut wanted) = (Jobs::default(), HashSet::from([id.clone()]), Vec::new());
        let mut requests = FuturesUnordered::new();
        loop {
            if let Some(job) = arrived {
                for child in job.children() {
                    wanted.extend(seen.insert(child.to_owned()).then(|| child.to_owned()));
                    if seen.len() > MAX_JOBS {
                        return Err(too_many_jobs());
                    }
                }
                jobs.add(job)?;
            }
            while requests.len() < REQUESTS_AT_ONCE
                && let Some(id) = wanted.pop()
            {
                requests.push(self.job(id));
            }
            match requests.next().await {
                Some(answer) => arrived = answer?,
                None => return Ok(jobs),
            }
        }
    }
}

/// The job at `address` and all under it that the server still has.
pub(super) async fn fetch(address: &JobAddress, token: &str, certificates: &str) -> Result<Jobs, String> {
    let token = token.trim();
    let authorization = HeaderValue::from_str(&format!("Bearer {token}")).ok();
    let mut authorization = authorization
        .filter(|_| !token.is_empty() && token.bytes().all(|byte| byte.is_ascii_graphic()))
        .ok_or("the token must be one word of ASCII")?;
    authorization.set_sensitive(true);
    let (certificates, fault) = (certificates.to_owned(), |error| format!("cannot set up HTTP: {error}"));
    let client = blocking(move || client(&certificates).map_err(|error| StepError::new(ErrorKind::Host, fault(error))));
    let server = Server {
        address,
        client: client.await.map_err(|error| error.message)?,
        authorization,
        token: Secrets::from_iter((token.len() >= SHORTEST_MASKED_TOKEN).then(|| Secret::undisclosed("token", token))),
        bytes: AtomicU64::new(0),
    };
    let late = |_| Err(format!("the server did not give all of the jobs within {} s", IMPORT_TIMEOUT.as_secs()));
    tokio::time::timeout(IMPORT_TIMEOUT, server.all_jobs()).await.unwrap_or_else(late)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_is_that_of_a_page_of_the_api_or_of_the_server() {
        let parsed =
            |url, job| JobAddress::parse(url, job).map(|it| format!("{} {} {}", it.base, it.workspace, it.job));
        let same = Ok("https://a.example/wm acme 1f".to_owned());
        assert_eq!(parsed("https://a.example/wm/run/1F/?workspace=acme&token=t#logs", None), same);
        assert_eq!(parsed("https://a.example/wm/api/w/acme/jobs_u/get/1f", None), same);
        assert_eq!(parsed("https://a.example/wm/api/?workspace=acme", Some("1f")), same);
        assert!(
            parsed("https://a.example/runs?workspace=w", None).is_err_and(|why| why.contains("does not name a job"))
        );
        assert!(parsed("https://a.example?workspace=w", Some("../me")).is_err_and(|why| why.contains("only letters")));
    }
}
