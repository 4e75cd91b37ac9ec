//! Moves the bodies of one request and its response. A timeout is for each stall, as a socket's is.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::{HeaderMap, Request, Response};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use tokio::sync::Notify;
use url::Url;

use super::compression::{Pieces, decompressed};
use super::failure::{explain, failure, origin, timed_out};
use crate::StepError;
use crate::host::clients::{Client, RequestBody};

const PIECE_BYTES: usize = 64 << 10;

pub(super) struct Transfer {
    url: Url,
    timeout: Option<Duration>,
    progress: Arc<Notify>,
}

impl Transfer {
    pub(super) fn new(url: &Url, timeout: Option<Duration>) -> Self {
        Self { url: url.clone(), timeout, progress: Arc::default() }
    }

    async fn unless_stalled<T>(&self, work: impl Future<Output = Result<T, StepError>>) -> Result<T, StepError> {
        let Some(timeout) = self.timeout else { return work.await };
        let stalled = async { while tokio::time::timeout(timeout, self.progress.notified()).await.is_ok() {} };
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = stalled => Err(timed_out(&self.url, timeout)),
        }
    }

    fn in_pieces(&self, body: Bytes) -> RequestBody {
        if body.len() <= PIECE_BYTES {
            return Full::new(body).boxed();
        }
        let progress = self.progress.clone();
        let pieces = stream::iter((0..body.len()).step_by(PIECE_BYTES)).map(move |start| {
            progress.notify_one();
            Ok(Frame::data(body.slice(start..body.len().min(start + PIECE_BYTES))))
        });
        BodyExt::boxed(StreamBody::new(pieces))
    }

    pub(super) async fn send(&self, client: &Client, request: Request<Bytes>) -> Result<Response<Incoming>, StepError> {
        let response = client.request(request.map(|body| self.in_pieces(body)));
        self.unless_stalled(async { response.await.map_err(|error| explain(&error, &self.url, !error.is_connect())) })
            .await
    }

    /// If it `decompresses` the body, the headers that no longer hold are removed.
    pub(super) fn pieces(&self, headers: &mut HeaderMap, body: Incoming, decompresses: bool) -> Pieces {
        let progress = self.progress.clone();
        let pieces = body.into_data_stream().inspect(move |_| progress.notify_one()).map_err(io::Error::other);
        if decompresses { decompressed(headers, Box::pin(pieces)) } else { Box::pin(pieces) }
    }

    /// The time in which nobody reads is no stall.
    pub(super) async fn next_piece(&self, pieces: &mut Pieces) -> Result<Option<Bytes>, StepError> {
        // A few bytes can hold much work, which must not keep the deadline from being checked.
        tokio::task::consume_budget().await;
        self.unless_stalled(async { pieces.try_next().await.map_err(|error| self.unreadable(&error)) }).await
    }

    fn unreadable(&self, error: &io::Error) -> StepError {
        if error.get_ref().is_some_and(|cause| cause.is::<hyper::Error>()) {
            return explain(error, &self.url, true);
        }
        failure("DecodingError", format!("the response of {} cannot be decompressed: {error}", origin(&self.url)))
    }
}
