//! HTTP requests.

mod body;
mod bound_secrets;
mod client;
mod compression;
mod failure;
mod open_responses;
mod reading;
mod response;
mod scrubber;
mod transfer;

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::{Value, json};
use stepbox_policy::Limit;
use url::Url;

use self::client::{Hop, Redirect};
use self::failure::invalid;
pub(in crate::host) use self::open_responses::OpenResponses;
pub(super) use self::reading::parse_operation;
use super::{HostCall, Request, ShownResult};
use crate::StepError;
use crate::context::RunContext;
use crate::host::{Response, StepHost};
use crate::json::to_json;
use crate::overrides::{Stub, Subject};
use crate::secrets::Secrets;

/// For the method, URL and headers of a request together.
const MAX_HEAD_BYTES: usize = 64 << 10;
/// No head within that limit takes more as JSON, whose longest escape has six bytes.
const MAX_HEAD_JSON_BYTES: usize = 7 * MAX_HEAD_BYTES;
const MAX_HEADERS: usize = 256;
/// A record shows a request's body if it is text and no longer than this.
const MAX_SHOWN_BODY: usize = 2048;

#[derive(Deserialize)]
struct HttpCall {
    method: String,
    url: String,
    #[serde(default)]
    headers: Vec<(String, String)>,
    #[serde(default)]
    redirect: Redirect,
    timeout_ms: Option<f64>,
    decompresses: Option<bool>,
    /// The step can read on in a body that has not ended.
    #[serde(default)]
    stream: bool,
    /// One spelling for stubs and records, whichever library wrote the URL.
    #[serde(skip)]
    canonical_url: String,
    #[serde(skip)]
    body: Bytes,
}

/// The sizes are checked first, since a URL's host takes long to parse.
pub(super) fn parse(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    let too_large = || invalid(format!("a request may have {MAX_HEADERS} headers, and 64KiB of URL and headers"));
    if request.json.len() > MAX_HEAD_JSON_BYTES {
        return Err(too_large());
    }
    let mut call: HttpCall = request.fields()?;
    let header_bytes: usize = call.headers.iter().map(|(name, value)| name.len() + value.len()).sum();
    if call.url.len() + call.method.len() + header_bytes > MAX_HEAD_BYTES || call.headers.len() > MAX_HEADERS {
        return Err(too_large());
    }
    call.canonical_url = Url::parse(&call.url).map_or_else(|_| call.url.clone(), String::from);
    call.body = request.body.clone();
    Ok(Box::new(call))
}

/// Response headers hold cookies and tokens that nobody has marked as secret.
fn status_and_size(response: &Response) -> Cow<'_, str> {
    let status = stepbox_policy::json::fields(response.value.get()).find(|(key, _)| key == "status");
    format!(r#"{{"status":{},"body_bytes":{}}}"#, status.map_or("null", |(_, status)| status), response.body.len())
        .into()
}

impl HostCall for HttpCall {
    fn kind(&self) -> &'static str {
        "http"
    }

    fn name(&self) -> &str {
        &self.canonical_url
    }

    fn shown_args(&self, secrets: &Secrets) -> Cow<'_, str> {
        let mut args = json!({"method": self.method, "url": self.canonical_url, "body_bytes": self.body.len()});
        if let Some(text) =
            (1..=MAX_SHOWN_BODY).contains(&self.body.len()).then(|| str::from_utf8(&self.body).ok()).flatten()
        {
            let text = secrets.mask(text.to_owned());
            args["body"] = serde_json::from_str(&text).unwrap_or(Value::String(text));
        }
        args.to_string().into()
    }

    fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    fn shown_result(&self) -> ShownResult {
        Some(status_and_size)
    }

    fn stub(&self, context: &RunContext) -> Option<Result<Response, StepError>> {
        let stub = context.stub(Subject::Http { method: &self.method, url: &self.canonical_url })?;
        Some(stubbed_response(stub, &self.canonical_url))
    }

    /// The client checks the allowlist, for this URL and for each that it is redirected to.
    fn perform(self: Box<Self>, host: &StepHost, number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move {
            if self.body.len() as u64 > host.job.limits.max_body {
                return Err(host.job.limits.exceeded(Limit::Body));
            }
            let timeout =
                self.timeout_ms.and_then(|milliseconds| Duration::try_from_secs_f64(milliseconds / 1000.0).ok());
            let first = Hop::first(&self.method, &self.url, self.headers, self.body, self.decompresses == Some(false))?;
            let arrival = client::fetch(host, first, self.redirect, timeout).await?;
            arrival.deliver(host, self.stream.then_some(number)).await
        })
    }
}

fn stubbed_response(stub: Stub, url: &str) -> Result<Response, StepError> {
    stub.thrown("ConnectError")?;
    let (status, content) = (stub.status.unwrap_or(200), stub.content());
    let mut headers: BTreeMap<_, _> = stub
        .headers
        .into_iter()
        .map(|(name, value)| (name.to_lowercase(), value.as_str().map_or_else(|| value.to_string(), str::to_owned)))
        .collect();
    let body = match stub.json.or(stub.result) {
        Some(json) => {
            headers.entry("content-type".to_owned()).or_insert_with(|| "application/json".to_owned());
            json.get().into()
        }
        None => content.unwrap_or_default(),
    };
    headers.insert("content-length".to_owned(), body.len().to_string());
    let reason = http::StatusCode::from_u16(status).ok().and_then(|status| status.canonical_reason());
    let headers: Vec<_> = headers.into_iter().collect();
    let head = json!({
        "status": status, "status_text": reason.unwrap_or_default(), "url": url, "redirected": false, "headers": headers,
    });
    Ok(Response { value: to_json(&head), body: body.into() })
}
