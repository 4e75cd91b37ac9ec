//! Moves the bodies of one request and its response. A timeout is for each stall, as a socket's is.

use std::io;
use std::sync::Arc;
use std::time::Duration;

use async_compression::tokio::bufread::{DeflateDecoder, GzipDecoder, ZlibDecoder};
use bytes::Bytes;
use futures::{StreamExt, TryStreamExt, stream};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use http::{Request, Response};
use http_body_util::{BodyExt, Full, StreamBody};
use hyper::body::{Frame, Incoming};
use tokio::io::{AsyncBufRead, AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio::sync::Notify;
use tokio_util::io::StreamReader;
use url::Url;

use super::failure::{explain, failure, origin, timed_out};
use crate::StepError;
use crate::host::clients::{Client, RequestBody};

const PIECE_BYTES: usize = 64 << 10;
const GZIP_START: u8 = 0x1f;

#[derive(Clone, Copy, PartialEq)]
enum Compression {
    Gzip,
    Deflate,
}

pub(super) struct Transfer<'a> {
    url: &'a Url,
    timeout: Option<Duration>,
    progress: Arc<Notify>,
}

impl<'a> Transfer<'a> {
    pub(super) fn new(url: &'a Url, timeout: Option<Duration>) -> Self {
        Self { url, timeout, progress: Arc::default() }
    }

    async fn unless_stalled<T>(&self, work: impl Future<Output = Result<T, StepError>>) -> Result<T, StepError> {
        let Some(timeout) = self.timeout else { return work.await };
        let stalled = async { while tokio::time::timeout(timeout, self.progress.notified()).await.is_ok() {} };
        tokio::select! {
            biased;
            outcome = work => outcome,
            () = stalled => Err(timed_out(self.url, timeout)),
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
        self.unless_stalled(async { response.await.map_err(|error| explain(&error, self.url, !error.is_connect())) })
            .await
    }

    /// Hands the body to `take` as it arrives. If it `decompresses` that, the headers that no longer hold are removed.
    pub(super) async fn receive(
        &self,
        response: &mut Response<Incoming>,
        decompresses: bool,
        mut take: impl FnMut(&[u8]) -> Result<(), StepError> + Send,
    ) -> Result<(), StepError> {
        let encoding = response.headers().get(CONTENT_ENCODING).filter(|_| decompresses);
        let compression = match encoding.map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
            Some(b"gzip" | b"x-gzip") => Some(Compression::Gzip),
            Some(b"deflate") => Some(Compression::Deflate),
            _ => None,
        };
        if compression.is_some() {
            response.headers_mut().remove(CONTENT_ENCODING);
            response.headers_mut().remove(CONTENT_LENGTH);
        }
        let pieces = response.body_mut().into_data_stream().inspect(|_| self.progress.notify_one());
        let body = StreamReader::new(pieces.map_err(io::Error::other));
        self.unless_stalled(self.decompress(body, compression, &mut take)).await
    }

    async fn decompress(
        &self,
        mut body: impl AsyncBufRead + Unpin,
        compression: Option<Compression>,
        take: &mut impl FnMut(&[u8]) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        let Some(first) = self.peek(&mut body).await? else { return Ok(()) };
        match compression {
            None => self.copy(body, take).await,
            // Servers differ on whether `deflate` has zlib's header, which names method 8 in its low bits.
            Some(Compression::Deflate) if first & 0x0f == 8 => self.copy(ZlibDecoder::new(body), take).await,
            Some(Compression::Deflate) => self.copy(DeflateDecoder::new(body), take).await,
            // It may have several members, and padding after the last.
            Some(Compression::Gzip) => loop {
                self.copy(GzipDecoder::new(&mut body), take).await?;
                if self.peek(&mut body).await? != Some(GZIP_START) {
                    return Ok(());
                }
            },
        }
    }

    async fn peek(&self, body: &mut (impl AsyncBufRead + Unpin)) -> Result<Option<u8>, StepError> {
        body.fill_buf().await.map(|bytes| bytes.first().copied()).map_err(|error| self.unreadable(&error))
    }

    async fn copy(
        &self,
        mut reader: impl AsyncRead + Unpin,
        take: &mut impl FnMut(&[u8]) -> Result<(), StepError>,
    ) -> Result<(), StepError> {
        let mut piece = Vec::with_capacity(PIECE_BYTES);
        loop {
            // A few bytes can hold much work, which must not keep the deadline from being checked.
            tokio::task::consume_budget().await;
            piece.clear();
            if reader.read_buf(&mut piece).await.map_err(|error| self.unreadable(&error))? == 0 {
                return Ok(());
            }
            take(&piece)?;
        }
    }

    fn unreadable(&self, error: &io::Error) -> StepError {
        if error.get_ref().is_some_and(|cause| cause.is::<hyper::Error>()) {
            return explain(error, self.url, true);
        }
        failure("DecodingError", format!("the response of {} cannot be decompressed: {error}", origin(self.url)))
    }
}
