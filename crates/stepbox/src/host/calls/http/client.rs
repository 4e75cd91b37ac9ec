//! The one HTTP client of all languages. It follows redirects itself, to check every hop.

use std::time::Duration;

use bytes::Bytes;
use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, HeaderMap, HeaderName, HeaderValue, LOCATION, USER_AGENT};
use http::uri::PathAndQuery;
use http::{Method, Request, StatusCode};
use serde::Deserialize;
use stepbox_policy::Limit;
use url::{Position, Url};

use super::bound_secrets::BoundSecrets;
use super::failure::{failure, invalid, origin};
use super::response::Arrival;
use super::transfer::Transfer;
use crate::host::StepHost;
use crate::{ErrorKind, StepError};

/// As in the standard of `fetch`.
const MAX_REDIRECTS: usize = 20;
/// They describe the connection, which is the host's.
const HOST_HEADERS: &[&str] = &[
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
    /// The path and query that are sent.
    target: String,
    headers: Vec<(String, String)>,
    body: Bytes,
    /// The step's library asks for compression and undoes it by itself.
    leaves_compressed: bool,
}

/// The path and query of `url` as they are written, if HTTP can carry them so. A URL parser would rewrite some.
fn written_target(url: &str) -> Option<&str> {
    let (_, rest) = url.split('#').next()?.split_once("://")?;
    let start = rest.find(['/', '?', '\\']).filter(|start| *start > 0)?;
    Some(&rest[start..]).filter(|it| it.starts_with('/') && it.is_ascii() && PathAndQuery::try_from(*it).is_ok())
}

fn target_of(url: &Url) -> String {
    url[Position::BeforePath..Position::AfterQuery].to_owned()
}

impl Hop {
    pub(super) fn first(
        method: &str,
        url: &str,
        mut headers: Vec<(String, String)>,
        body: Bytes,
        leaves_compressed: bool,
    ) -> Result<Self, StepError> {
        let written = written_target(url);
        let url = Url::parse(url).map_err(|error| invalid(format!("`{url}` is not a URL: {error}")))?;
        let target = written.map_or_else(|| target_of(&url), str::to_owned);
        let method = (Method::from_bytes(method.as_bytes()).ok())
            .filter(|method| !["CONNECT", "TRACE"].contains(&method.as_str().to_uppercase().as_str()))
            .ok_or_else(|| invalid(format!("the method `{method}` cannot be used")))?;
        for (name, _) in &mut headers {
            name.make_ascii_lowercase();
        }
        headers.retain(|(name, _)| !HOST_HEADERS.contains(&name.as_str()));
        Ok(Self { method, url, target, headers, body, leaves_compressed })
    }

    /// AWS's clients take an object as it was stored, and check it against the checksum of that.
    fn is_signed_for_aws(&self) -> bool {
        self.headers.iter().any(|(name, value)| name == "authorization" && value.starts_with("AWS4-"))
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

/// Gives the last response of the chain, once its head has come.
pub(super) async fn fetch(
    host: &StepHost,
    mut hop: Hop,
    redirect: Redirect,
    timeout: Option<Duration>,
) -> Result<Arrival, StepError> {
    let options = &host.context.options;
    for hops in 0..=MAX_REDIRECTS {
        let permit = options.grants.network.check(&hop.url)?;
        let certificates = options.extra_certificates.as_ref();
        let client = host.services.http_clients().get(&options.grants.network, permit, certificates).await?;
        let (secrets, transfer) = (BoundSecrets::for_url(&host.context, &hop.url), Transfer::new(&hop.url, timeout));
        let response = transfer.send(&client, request(host, &hop, &secrets)?).await?;
        let is_redirect = matches!(response.status().as_u16(), 301..=303 | 307 | 308) && redirect != Redirect::Manual;
        let Some(location) = response.headers().get(LOCATION).filter(|_| is_redirect) else {
            let decompresses = decompresses(&hop, &secrets);
            return Ok(Arrival { url: hop.url, redirected: hops > 0, response, transfer, secrets, decompresses });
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
    (hop.target, hop.url) = (target_of(&next), next);
    host.charge(hop.body.len())
}

/// A bound secret is looked for in the response, which therefore cannot stay compressed.
fn decompresses(hop: &Hop, secrets: &BoundSecrets) -> bool {
    !(secrets.is_empty() && (hop.leaves_compressed || hop.is_signed_for_aws()))
}

fn request(host: &StepHost, hop: &Hop, secrets: &BoundSecrets) -> Result<Request<Bytes>, StepError> {
    let content_type = hop.headers.iter().find(|(name, _)| name == "content-type").map_or("", |(_, value)| value);
    let body = secrets.insert_in_body(&hop.body, content_type, host.job.limits.max_body);
    let body = body.ok_or_else(|| host.job.limits.exceeded(Limit::Body))?;
    host.charge(body.len().saturating_sub(hop.body.len()))?;

    let mut headers = hop.header_map(secrets)?;
    headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(concat!("stepbox/", env!("CARGO_PKG_VERSION"))));
    // A range of compressed bytes could not be decompressed.
    let takes_compressed = decompresses(hop, secrets) && !headers.contains_key("range");
    // A secret could not be masked in a body that is recorded as it was compressed.
    let has_secrets = !secrets.is_empty() || !host.context.secrets().is_empty();
    if !hop.leaves_compressed || has_secrets {
        let encodings = if takes_compressed { "gzip,deflate" } else { "identity" };
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(encodings));
    }
    if !body.is_empty() || [Method::POST, Method::PUT, Method::PATCH].contains(&hop.method) {
        headers.insert(CONTENT_LENGTH, body.len().into());
    }

    let uri = origin(&hop.url) + &secrets.insert_in_target(&hop.target);
    let mut request = Request::new(body);
    *request.uri_mut() = uri.parse().map_err(|error| invalid(format!("the URL cannot be sent: {error}")))?;
    (*request.method_mut(), *request.headers_mut()) = (hop.method.clone(), headers);
    Ok(request)
}
