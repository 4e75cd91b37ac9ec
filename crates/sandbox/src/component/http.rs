//! `wasi:http` as host calls, so that components meet the same policy as scripts.

use std::sync::Arc;

use bytes::Bytes;
use http::{HeaderName, HeaderValue, Request, Response};
use http_body_util::{BodyExt, Full, LengthLimitError, Limited};
use serde::Deserialize;
use serde_json::json;
use stepbox_policy::{ErrorKind, Limit, Limits, StepError};
use tokio::sync::Semaphore;
use wasmtime::component::ResourceTable;
use wasmtime_wasi_http::p2::bindings::http::types::Method;
use wasmtime_wasi_http::p2::types::HostOutgoingRequest;
use wasmtime_wasi_http::{Error, RequestOptions, WasiBody, WasiHttpHooks};

use super::failed_call::FailedCall;
use crate::Host;

/// Each holds its body in host memory until it is sent.
const BODIES_IN_PROGRESS: usize = 8;

/// For the method, authority and path of a request that is being built.
const MAX_TARGET_BYTES: usize = 64 << 10;

type Finished = Box<dyn Future<Output = Result<(), Error>> + Send>;

#[derive(Clone)]
pub(super) struct Http {
    host: Arc<dyn Host>,
    limits: Limits,
    uploads: Arc<Semaphore>,
    /// `wasi:http` has no room for an explanation, so a refusal is kept for the step's error.
    failed_call: FailedCall,
}

#[derive(Deserialize)]
#[serde(rename_all = "snake_case")]
enum ResponseHead {
    Ok { status: u16, headers: Vec<(String, String)> },
    Error(StepError),
}

/// Wasmtime keeps these texts in host memory whatever their length, for every handle.
pub(super) fn check_unsent_requests(table: &mut ResourceTable) -> Result<(), StepError> {
    let size = |request: &HostOutgoingRequest| {
        let method = if let Method::Other(name) = &request.method { name.len() } else { 0 };
        method + request.authority.iter().chain(&request.path_with_query).map(String::len).sum::<usize>()
    };
    let mut requests = table.iter_mut().filter_map(|entry| entry.downcast_mut::<HostOutgoingRequest>());
    if requests.any(|request| size(request) > MAX_TARGET_BYTES) {
        let message = "a request's method and URL may have 64KiB together";
        return Err(StepError::new(ErrorKind::Exception, message).named("InvalidRequest"));
    }
    Ok(())
}

impl Http {
    pub(super) fn new(host: Arc<dyn Host>, limits: Limits, failed_call: FailedCall) -> Self {
        Self { host, limits, uploads: Arc::new(Semaphore::new(BODIES_IN_PROGRESS)), failed_call }
    }

    async fn send(self, request: Request<WasiBody>) -> Result<Response<WasiBody>, Error> {
        let internal = |error: &dyn std::fmt::Display| Error::InternalError(Some(error.to_string()));
        let (head, body) = request.into_parts();
        let body = {
            let _turn = self.uploads.acquire().await;
            let body = Limited::new(body, self.limits.max_body as usize).collect().await;
            let too_large = |error: Box<dyn std::error::Error + Send + Sync>| {
                if error.is::<LengthLimitError>() {
                    self.failed_call.note(self.limits.exceeded(Limit::Body));
                }
                Error::HttpRequestBodySize(Some(self.limits.max_body))
            };
            body.map_err(too_large)?.to_bytes()
        };
        // Header values travel as Latin-1, one character for each byte.
        let text = |value: &HeaderValue| value.as_bytes().iter().copied().map(char::from).collect::<String>();
        let headers: Vec<_> = head.headers.iter().map(|(name, value)| (name.as_str(), text(value))).collect();
        let request = json!({
            "kind": "http", "method": head.method.as_str(), "url": head.uri.to_string(), "headers": headers, "redirect": "manual",
        });
        let answer = self.host.clone().start(request.to_string().as_bytes(), body).await;
        match serde_json::from_str(&answer.json).map_err(|error| internal(&error))? {
            ResponseHead::Ok { status, headers } => {
                self.failed_call.note_success();
                let mut response = Response::builder().status(status);
                for (name, value) in headers {
                    let value: Vec<_> = value.chars().map(|character| character as u8).collect();
                    response = response.header(HeaderName::try_from(name).map_err(|error| internal(&error))?, value);
                }
                let body = Full::<Bytes>::new(answer.body).map_err(|never| match never {});
                response.body(body.boxed_unsync()).map_err(|error| internal(&error))
            }
            ResponseHead::Error(error) if error.kind == ErrorKind::Denied => {
                self.failed_call.note(error);
                Err(Error::HttpRequestDenied)
            }
            ResponseHead::Error(error) => Err(internal(&error.message)),
        }
    }
}

impl WasiHttpHooks for Http {
    fn set_host_header(&mut self) -> bool {
        false
    }

    fn p2_outgoing_body_chunk_size(&mut self) -> usize {
        super::output::MAX_WRITE
    }

    fn send_request(
        &mut self,
        request: Request<WasiBody>,
        options: Option<RequestOptions>,
        _response_done: Finished,
    ) -> Box<dyn Future<Output = Result<(Response<WasiBody>, Finished), Error>> + Send> {
        let (sending, timeout) = (self.clone().send(request), options.and_then(|options| options.first_byte_timeout));
        Box::new(async move {
            let response = match timeout {
                Some(timeout) => {
                    tokio::time::timeout(timeout, sending).await.map_err(|_| Error::ConnectionReadTimeout)?
                }
                None => sending.await,
            };
            Ok((response?, Box::new(async { Ok(()) }) as Finished))
        })
    }
}
