//! The one HTTP client of all languages. It follows redirects itself, to check every hop.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, StatusCode};
use serde::Deserialize;
use serde_json::json;
use stepbox_policy::{Limit, Network};
use url::Url;

use super::bound_secrets::BoundSecrets;
use crate::host::clients::SpecialAddress;
use crate::host::{Response, StepHost};
use crate::json::to_json;
use crate::{ErrorKind, Fix, StepError};

const MAX_REDIRECTS: usize = 5;
/// They describe the connection, which is the host's.
const HOST_HEADERS: &[&str] = &[
    "accept-encoding",
    "connection",
    "content-length",
    "expect",
    "host",
    "http2-settings",
    "keep-alive",
    "proxy-authenticate",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "transfer-encoding",
    "upgrade",
];

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(super) enum Redirect {
    #[default]
    Follow,
    Manual,
    Error,
}

/// One request of a chain of redirects, with placeholders still in place.
pub(super) struct Hop {
    method: Method,
    url: Url,
    headers: Vec<(String, String)>,
    body: Bytes,
}

fn failure(name: &str, message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named(name)
}

pub(super) fn invalid(why: String) -> StepError {
    failure("InvalidRequest", why)
}

/// Errors name only this much of a URL, since the rest often holds a key.
fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Hop {
    pub(super) fn first(
        method: &str,
        url: &str,
        mut headers: Vec<(String, String)>,
        body: Bytes,
    ) -> Result<Self, StepError> {
        let url = Url::parse(url).map_err(|error| invalid(format!("`{url}` is not a URL: {error}")))?;
        let method = (Method::from_bytes(method.as_bytes()).ok())
            .filter(|method| !["CONNECT", "TRACE"].contains(&method.as_str().to_uppercase().as_str()))
            .ok_or_else(|| invalid(format!("the method `{method}` cannot be used")))?;
        for (name, _) in &mut headers {
            name.make_ascii_lowercase();
        }
        headers.retain(|(name, _)| !HOST_HEADERS.contains(&name.as_str()));
        Ok(Self { method, url, headers, body })
    }

    fn header_map(&self, secrets: &BoundSecrets) -> Result<HeaderMap, StepError> {
        let header = |(name, value): &(String, String)| {
            let value = secrets.insert_in_header(value.trim());
            let latin1 = value.chars().map(|character| u8::try_from(character).ok()).collect::<Option<Vec<_>>>();
            let parsed =
                HeaderName::try_from(name).ok().zip(latin1.and_then(|bytes| HeaderValue::from_bytes(&bytes).ok()));
            parsed.ok_or_else(|| invalid(format!("the header `{name}` has a character that HTTP does not allow")))
        };
        self.headers.iter().map(header).collect()
    }
}

pub(super) async fn fetch(
    host: &StepHost,
    first: Hop,
    redirect: Redirect,
    timeout: Option<Duration>,
) -> Result<Response, StepError> {
    let Some(timeout) = timeout else { return follow(host, first, redirect).await };
    let timed_out = failure("TimeoutError", format!("{} did not answer within {timeout:?}", origin(&first.url)));
    tokio::time::timeout(timeout, follow(host, first, redirect)).await.unwrap_or(Err(timed_out))
}

async fn follow(host: &StepHost, mut hop: Hop, redirect: Redirect) -> Result<Response, StepError> {
    for hops in 0..=MAX_REDIRECTS {
        let secrets = BoundSecrets::for_url(&host.context, &hop.url);
        let response = send(host, &hop, &secrets).await?;
        let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308) && redirect != Redirect::Manual;
        let Some(location) = response.headers().get(LOCATION).filter(|_| is_redirect) else {
            return receive(host, response, &hop.url, hops > 0, &secrets).await;
        };
        if redirect == Redirect::Error {
            return Err(failure(
                "TooManyRedirects",
                format!("{} redirected, which the request forbids", origin(&hop.url)),
            ));
        }
        let location = secrets.remove(&String::from_utf8_lossy(location.as_bytes()));
        go_on_to(host, &mut hop, response.status(), &location)?;
    }
    Err(failure("TooManyRedirects", format!("gave up after {MAX_REDIRECTS} redirects, at {}", origin(&hop.url))))
}

fn go_on_to(host: &StepHost, hop: &mut Hop, status: StatusCode, location: &str) -> Result<(), StepError> {
    let from = origin(&hop.url);
    let next = hop
        .url
        .join(location)
        .map_err(|error| invalid(format!("{from} redirected to something that is not a URL: {error}")))?;
    if hop.url.scheme() == "https" && next.scheme() != "https" {
        return Err(StepError::new(
            ErrorKind::Denied,
            format!("{from} redirected from https to {}, which is never followed", origin(&next)),
        ));
    }
    if next.origin() != hop.url.origin() {
        let secrets = host.context.secrets();
        let is_credential =
            |name: &str| ["auth", "cookie", "key", "secret", "token"].iter().any(|word| name.contains(word));
        hop.headers.retain(|(name, value)| !is_credential(name) && !secrets.occur_in(value));
    }
    let becomes_get = match status.as_u16() {
        303 => hop.method != Method::HEAD,
        301 | 302 => hop.method == Method::POST,
        _ => false,
    };
    if becomes_get {
        (hop.method, hop.body) = (Method::GET, Bytes::new());
        hop.headers.retain(|(name, _)| !name.starts_with("content-"));
    }
    hop.url = next;
    host.charge(hop.body.len())
}

async fn send(host: &StepHost, hop: &Hop, secrets: &BoundSecrets) -> Result<reqwest::Response, StepError> {
    let options = &host.context.options;
    let permit = options.grants.network.check(&hop.url)?;
    let client =
        host.services.http_clients().get(&options.grants.network, permit, options.extra_certificates.as_ref())?;
    let mut request =
        client.request(hop.method.clone(), secrets.insert_in_url(&hop.url)).headers(hop.header_map(secrets)?);
    if !hop.body.is_empty() {
        let content_type = hop.headers.iter().find(|(name, _)| name == "content-type").map_or("", |(_, value)| value);
        let body = secrets.insert_in_body(&hop.body, content_type, host.job.limits.max_body);
        let body = body.ok_or_else(|| host.job.limits.exceeded(Limit::Body))?;
        host.charge(body.len().saturating_sub(hop.body.len()))?;
        request = request.body(body);
    } else if [Method::POST, Method::PUT, Method::PATCH].contains(&hop.method) {
        request = request.header("content-length", "0");
    }
    request.send().await.map_err(|error| explain(error, &hop.url))
}

/// Counts the body as it arrives, after decompression, whatever length was announced.
async fn receive(
    host: &StepHost,
    mut response: reqwest::Response,
    url: &Url,
    redirected: bool,
    secrets: &BoundSecrets,
) -> Result<Response, StepError> {
    let mut body = Vec::new();
    while let Some(chunk) = response.chunk().await.map_err(|error| explain(error, url))? {
        if (body.len() + chunk.len()) as u64 > host.job.limits.max_body {
            return Err(host.job.limits.exceeded(Limit::Body));
        }
        host.charge(chunk.len())?;
        if let Some(listener) = host.listener.as_ref().filter(|_| response.status().is_success()) {
            listener(&chunk);
        }
        body.extend_from_slice(&chunk);
    }
    let received = body.len();
    let body = secrets
        .remove_from_body(body, host.job.limits.max_body)
        .ok_or_else(|| host.job.limits.exceeded(Limit::Body))?;
    host.charge(body.len().saturating_sub(received))?;
    let latin1 =
        |value: &HeaderValue| secrets.remove(&value.as_bytes().iter().copied().map(char::from).collect::<String>());
    let still_true =
        |name: &&HeaderName| *name != "transfer-encoding" && (*name != "content-length" || received == body.len());
    let headers = response.headers().iter().filter(|(name, _)| still_true(name));
    let head = json!({
        "status": response.status().as_u16(),
        "status_text": response.status().canonical_reason().unwrap_or_default(),
        "url": url.as_str(),
        "redirected": redirected,
        "headers": headers.map(|(name, value)| (name.as_str(), latin1(value))).collect::<Vec<_>>(),
    });
    Ok(Response { value: to_json(&head), body })
}

fn explain(error: reqwest::Error, url: &Url) -> StepError {
    let error = error.without_url();
    // An I/O error's `source` skips the error that it wraps.
    let causes = || {
        std::iter::successors(Some(&error as &(dyn Error + 'static)), |cause| {
            match cause.downcast_ref::<std::io::Error>().and_then(|io| io.get_ref()) {
                Some(wrapped) => Some(wrapped),
                None => (*cause).source(),
            }
        })
    };
    if let Some(Err(denied)) = causes()
        .find_map(|cause| cause.downcast_ref())
        .map(|SpecialAddress(address)| Network::check_resolved(url, *address))
    {
        return denied.into();
    }
    let (origin, cause) = (origin(url), causes().last().map(ToString::to_string).unwrap_or_default());
    if causes().any(|cause| cause.is::<rustls::Error>()) {
        return failure("TlsError", format!("TLS with {origin} failed: {cause}")).with_fix(Fix::TrustCertificate);
    }
    failure("ConnectError", format!("the request to {origin} failed: {cause}"))
}
