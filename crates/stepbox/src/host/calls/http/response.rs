//! What a request is answered with: the head of its response, and all or the start of the body.

use std::time::Duration;

use http::header::{CONTENT_LENGTH, CONTENT_TYPE, TRANSFER_ENCODING};
use http::{HeaderMap, HeaderValue};
use hyper::body::Incoming;
use serde_json::json;
use url::Url;

use super::body::Body;
use super::bound_secrets::BoundSecrets;
use super::open_responses::OpenResponse;
use super::scrubber::Scrubber;
use super::transfer::Transfer;
use crate::StepError;
use crate::host::{Response, StepHost};
use crate::json::to_json;

/// How long a head waits for the end of its body, so that an ordinary response takes one host call.
const MOMENT: Duration = Duration::from_millis(100);

/// A response whose head has come.
pub(super) struct Arrival {
    pub(super) url: Url,
    pub(super) redirected: bool,
    pub(super) response: http::Response<Incoming>,
    pub(super) transfer: Transfer,
    pub(super) secrets: BoundSecrets,
    pub(super) decompresses: bool,
}

fn is_event_stream(headers: &HeaderMap) -> bool {
    headers.get(CONTENT_TYPE).is_some_and(|it| it.as_bytes().starts_with(b"text/event-stream"))
}

impl Arrival {
    /// With a number to `keep_open_as`, a body that takes its time is left for the step to read on.
    pub(super) async fn deliver(self, host: &StepHost, keep_open_as: Option<u64>) -> Result<Response, StepError> {
        let Self { url, redirected, response, transfer, secrets, decompresses } = self;
        let (mut head, incoming) = response.into_parts();
        let pieces = transfer.pieces(&mut head.headers, incoming, decompresses);
        let latin1 =
            |value: &HeaderValue| secrets.remove(&value.as_bytes().iter().copied().map(char::from).collect::<String>());
        let headers = head.headers.iter().filter(|(name, _)| **name != TRANSFER_ENCODING);
        let mut headers: Vec<_> = headers.map(|(name, value)| (name.as_str(), latin1(value))).collect();
        let may_change_length = !secrets.is_empty();
        let mut body = Body::new(transfer, pieces, Scrubber::new(secrets), head.status.is_success());

        let has_events = is_event_stream(&head.headers);
        // A connection ends with its turn, and a session's code often reads the body in the next.
        let keep_open_as = keep_open_as.filter(|_| has_events || !host.job.is_turn);
        if keep_open_as.is_some() {
            body.wait_briefly(host, if has_events { Duration::ZERO } else { MOMENT }).await?;
        }
        // Without room it is received whole. To wait for room could be to wait for a step that waits for this.
        let open = keep_open_as.filter(|_| !body.is_complete()).and_then(|it| Some((it, host.responses.reserve()?)));
        let start = if open.is_some() { body.take(host)? } else { body.whole(host).await? };
        if may_change_length && !body.has_kept_its_length() {
            headers.retain(|(name, _)| *name != CONTENT_LENGTH.as_str());
        }
        let mut value = json!({
            "status": head.status.as_u16(),
            "status_text": head.status.canonical_reason().unwrap_or_default(),
            "url": url.as_str(),
            "redirected": redirected,
            "headers": headers,
        });
        if let Some((number, room)) = open {
            value["open"] = number.into();
            host.responses.put(number, OpenResponse { body, _room: room });
        }
        Ok(Response { value: to_json(&value), body: start })
    }
}
