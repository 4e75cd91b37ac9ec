//! Words the client library's errors for an operator or a model. No URL is shown, since it may hold a key.

use std::error::Error;

use rmcp::ServiceError;
use rmcp::service::ClientInitializeError;
use rmcp::transport::DynamicTransportError;
use rmcp::transport::streamable_http_client::StreamableHttpError;
use stepbox_policy::format_size;

pub(super) fn of_handshake(error: &ClientInitializeError) -> String {
    match error {
        ClientInitializeError::LegacyFallbackFailed { fallback, .. } => of_handshake(fallback),
        ClientInitializeError::TransportError { error, .. } => of_transport(error),
        ClientInitializeError::ConnectionClosed(_) => CLOSED.to_owned(),
        ClientInitializeError::ResponseTooLarge { max_line_length } => too_large(*max_line_length),
        ClientInitializeError::ExpectedInitResponse(_) | ClientInitializeError::ExpectedInitResult(_) => {
            MALFORMED.to_owned()
        }
        other => other.to_string(),
    }
}

pub(super) fn of_request(error: &ServiceError) -> String {
    match error {
        ServiceError::McpError(error) => format!("{} (error {})", error.message, error.code.0),
        ServiceError::TransportSend(error) => of_transport(error),
        ServiceError::TransportClosed => CLOSED.to_owned(),
        ServiceError::ResponseTooLarge { max_line_length } => too_large(*max_line_length),
        ServiceError::UnexpectedResponse => MALFORMED.to_owned(),
        other => other.to_string(),
    }
}

const CLOSED: &str = "it ended or closed the connection before it answered";
const MALFORMED: &str = "its answer does not follow the protocol";

fn of_transport(error: &DynamicTransportError) -> String {
    let Some(error) = error.error.downcast_ref::<StreamableHttpError<reqwest::Error>>() else {
        // Writing to a child's input is the only other thing that can fail.
        return CLOSED.to_owned();
    };
    match error {
        StreamableHttpError::Client(error) => {
            let what = if error.is_connect() { "cannot connect" } else { "the request failed" };
            // The outermost message has the URL, and the innermost the cause.
            let cause = std::iter::successors(error.source(), |&cause| cause.source()).last();
            cause.map_or_else(|| what.to_owned(), |cause| format!("{what}: {cause}"))
        }
        StreamableHttpError::AuthRequired(_) | StreamableHttpError::InsufficientScope(_) => {
            "it refused access; give a valid token in `headers`, since signing in with OAuth is not supported"
                .to_owned()
        }
        StreamableHttpError::ResponseBodyTooLarge { max_size } => too_large(*max_size),
        // The status is followed by the body, which may quote the request.
        StreamableHttpError::UnexpectedServerResponse(text) if text.starts_with("HTTP ") => {
            let status = text.split_once(": ").map_or(&**text, |(status, _body)| status);
            let hint = if status.starts_with("HTTP 405") { "; the legacy SSE transport is not supported" } else { "" };
            format!("it answered {status}{hint}")
        }
        other => other.to_string(),
    }
}

fn too_large(limit: usize) -> String {
    format!("its answer is larger than {}", format_size(limit as u64))
}
