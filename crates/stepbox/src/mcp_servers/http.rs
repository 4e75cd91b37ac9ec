//! The streamable HTTP transport to a server.

use std::sync::Arc;

use reqwest::redirect::{Action, Attempt, Policy};
use reqwest::{Client, StatusCode};
use rmcp::transport::StreamableHttpClientTransport;
use rmcp::transport::common::client_side_sse::ExponentialBackoff;
use rmcp::transport::streamable_http_client::StreamableHttpClientTransportConfig;

use super::config::Endpoint;

const MAX_REDIRECTS: usize = 5;
const MAX_CONCURRENT_REQUESTS: usize = 256;
/// Resuming a broken stream asks for the rest of an answer, and does not send the call again.
const MAX_RESUME_ATTEMPTS: usize = 3;

pub(super) fn transport(
    endpoint: &Endpoint,
    max_message_bytes: usize,
) -> Result<StreamableHttpClientTransport<Client>, String> {
    let mut config = StreamableHttpClientTransportConfig::with_uri(endpoint.url.as_str())
        .custom_headers(endpoint.headers.iter().map(|(name, value)| (name.clone(), value.clone())).collect())
        .max_concurrent_requests(MAX_CONCURRENT_REQUESTS)
        .max_sse_event_size(max_message_bytes)
        .max_json_response_size(max_message_bytes);
    let mut resuming = ExponentialBackoff::default();
    resuming.max_times = Some(MAX_RESUME_ATTEMPTS);
    config.retry_config = Arc::new(resuming);
    let client = client().map_err(|error| format!("cannot set up HTTP: {error}"))?;
    Ok(StreamableHttpClientTransport::with_client(client, config))
}

fn client() -> reqwest::Result<Client> {
    // This fails only if a provider is installed already, which is then used.
    #[expect(deprecated, reason = "the other provider adds minutes of C to the build, for post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let builder = || {
        let builder = Client::builder().no_proxy().redirect(Policy::custom(follow_within_origin)).referer(false);
        // A call on an idle connection that the server is just closing would fail, and could not be sent again.
        builder.pool_max_idle_per_host(0).user_agent(concat!("stepbox/", env!("CARGO_PKG_VERSION")))
    };
    // A machine without root certificates can still use plain HTTP.
    builder().build().or_else(|_| builder().tls_certs_only([]).build())
}

/// Servers redirect `/mcp` to `/mcp/`. Another origin must not get the headers.
fn follow_within_origin(attempt: Attempt<'_>) -> Action {
    let keeps_body = matches!(attempt.status(), StatusCode::TEMPORARY_REDIRECT | StatusCode::PERMANENT_REDIRECT);
    let same_origin = attempt.previous().first().is_some_and(|first| first.origin() == attempt.url().origin());
    if keeps_body && same_origin && attempt.previous().len() <= MAX_REDIRECTS {
        attempt.follow()
    } else {
        attempt.stop()
    }
}
