//! The one HTTP client of all languages. It follows redirects itself, to check every hop.

use std::error::Error;
use std::time::Duration;

use bytes::Bytes;
use reqwest::header::{HeaderMap, HeaderName, HeaderValue, LOCATION};
use reqwest::{Method, Response, StatusCode};
use serde::Deserialize;
use serde_json::json;
use stepbox_policy::{Limit, Network};
use url::Url;

use super::bound_secrets::BoundSecrets;
use super::clients::SpecialAddress;
use super::{Reply, StepHost};
use crate::json::to_json;
use crate::{ErrorKind, StepError, locked};

const MAX_REDIRECTS: usize = 5;
/// For the URL and headers of a request together.
const MAX_HEAD_BYTES: usize = 64 << 10;
const MAX_HEADERS: usize = 256;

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

#[derive(Deserialize)]
pub(super) struct HttpRequest {
    pub(super) method: String,
    pub(super) url: String,
    #[serde(default)]
    headers: Vec<(String, String)>,
    #[serde(default)]
    redirect: Redirect,
    timeout_ms: Option<f64>,
}

#[derive(Clone, Copy, Default, PartialEq, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Redirect {
    #[default]
    Follow,
    Manual,
    Error,
}

/// One request of a chain of redirects, with placeholders still in place.
struct Hop {
    method: Method,
    url: Url,
    headers: Vec<(String, String)>,
    body: Bytes,
}

fn failure(name: &str, message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named(name)
}

fn invalid(why: String) -> StepError {
    failure("InvalidRequest", why)
}

/// Errors name only this much of a URL, since the rest often holds a key.
fn origin(url: &Url) -> String {
    url.origin().ascii_serialization()
}

impl Hop {
    fn first(request: HttpRequest, body: Bytes) -> Result<Self, StepError> {
        let HttpRequest { method, url, mut headers, .. } = request;
        let head_bytes =
            url.len() + method.len() + headers.iter().map(|(name, value)| name.len() + value.len()).sum::<usize>();
        if head_bytes > MAX_HEAD_BYTES || headers.len() > MAX_HEADERS {
            return Err(invalid(format!("a request may have {MAX_HEADERS} headers, and 64KiB of URL and headers")));
        }
        let url = Url::parse(&url).map_err(|error| invalid(format!("`{url}` is not a URL: {error}")))?;
        let method = (Method::from_bytes(method.as_bytes()).ok())
            .filter(|method| !["CONNECT", "TRACE"].contains(&method.as_str().to_uppercase().as_str()))
            .ok_or_else(|| invalid(format!("the method `{method}` cannot be used")))?;
        headers.iter_mut().for_each(|(name, _)| name.make_ascii_lowercase());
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

impl StepHost {
    pub(super) async fn fetch(&self, request: HttpRequest, body: Bytes) -> Result<Reply, StepError> {
        if body.len() as u64 > self.job.limits.max_body {
            return Err(self.job.limits.exceeded(Limit::Body));
        }
        let patience =
            request.timeout_ms.and_then(|milliseconds| Duration::try_from_secs_f64(milliseconds / 1000.0).ok());
        let (redirect, hop) = (request.redirect, Hop::first(request, body)?);
        let Some(patience) = patience else { return self.follow(hop, redirect).await };
        let timed_out = failure("TimeoutError", format!("{} did not answer within {patience:?}", origin(&hop.url)));
        tokio::time::timeout(patience, self.follow(hop, redirect)).await.unwrap_or(Err(timed_out))
    }

    async fn follow(&self, mut hop: Hop, redirect: Redirect) -> Result<Reply, StepError> {
        for hops in 0..=MAX_REDIRECTS {
            let secrets = self.secrets_for(&hop.url);
            let response = self.send(&hop, &secrets).await?;
            let is_redirect =
                matches!(response.status().as_u16(), 301..=303 | 307 | 308) && redirect != Redirect::Manual;
            let Some(location) = response.headers().get(LOCATION).filter(|_| is_redirect) else {
                return self.receive(response, &hop.url, hops > 0, &secrets).await;
            };
            if redirect == Redirect::Error {
                return Err(failure(
                    "TooManyRedirects",
                    format!("{} redirected, which the request forbids", origin(&hop.url)),
                ));
            }
            let location = secrets.remove(&String::from_utf8_lossy(location.as_bytes()));
            self.redirect(&mut hop, response.status(), &location)?;
        }
        Err(failure("TooManyRedirects", format!("gave up after {MAX_REDIRECTS} redirects, at {}", origin(&hop.url))))
    }

    fn redirect(&self, hop: &mut Hop, status: StatusCode, location: &str) -> Result<(), StepError> {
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
            let secrets = locked(&self.session.secrets);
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
        self.count_traffic(hop.body.len())
    }

    async fn send(&self, hop: &Hop, secrets: &BoundSecrets) -> Result<Response, StepError> {
        let options = &self.session.options;
        let permit = options.grants.network.check(&hop.url)?;
        let client =
            self.session.executor.0.http.get(&options.grants.network, permit, options.extra_certificates.as_ref())?;
        let mut request =
            client.request(hop.method.clone(), secrets.insert_in_url(&hop.url)).headers(hop.header_map(secrets)?);
        if !hop.body.is_empty() {
            let content_type =
                hop.headers.iter().find(|(name, _)| name == "content-type").map_or("", |(_, value)| value);
            let body = secrets.insert_in_body(&hop.body, content_type, self.job.limits.max_body);
            let body = body.ok_or_else(|| self.job.limits.exceeded(Limit::Body))?;
            self.count_traffic(body.len().saturating_sub(hop.body.len()))?;
            request = request.body(body);
        } else if [Method::POST, Method::PUT, Method::PATCH].contains(&hop.method) {
            request = request.header("content-length", "0");
        }
        request.send().await.map_err(|error| explain(error, &hop.url))
    }

    /// Counts the body as it arrives, after decompression, whatever length was announced.
    async fn receive(
        &self,
        mut response: Response,
        url: &Url,
        redirected: bool,
        secrets: &BoundSecrets,
    ) -> Result<Reply, StepError> {
        let mut body = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(|error| explain(error, url))? {
            if (body.len() + chunk.len()) as u64 > self.job.limits.max_body {
                return Err(self.job.limits.exceeded(Limit::Body));
            }
            self.count_traffic(chunk.len())?;
            self.listener.iter().filter(|_| response.status().is_success()).for_each(|listener| listener(&chunk));
            body.extend_from_slice(&chunk);
        }
        let (received, body) = (body.len(), secrets.remove_from_body(&body.into()));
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
        Ok((to_json(&head), body))
    }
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
        return failure("TlsError", format!("TLS with {origin} failed: {cause}; trust a private CA with --ca-file"));
    }
    failure("ConnectError", format!("the request to {origin} failed: {cause}"))
}
