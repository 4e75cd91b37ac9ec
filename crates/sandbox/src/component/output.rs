//! A component's standard output and error.

use std::io;
use std::pin::Pin;
use std::sync::{Arc, Mutex, PoisonError};
use std::task::{Context, Poll};

use bytes::Bytes;
use stepbox_policy::{Limit, Limits, StepError};
use tokio::io::AsyncWrite;
use wasmtime_wasi::async_trait;
use wasmtime_wasi::cli::{IsTerminal, StdoutStream};
use wasmtime_wasi::p2::{OutputStream, Pollable, StreamError, StreamResult};

use crate::Host;

pub(super) const MAX_WRITE: usize = 64 << 10;

#[derive(Clone)]
pub(super) enum Output {
    /// Accepts everything; the host decides how much to keep.
    Logs(Arc<dyn Host>),
    /// A command's result.
    Result(Arc<Mutex<Vec<u8>>>, Limits),
}

impl Output {
    fn accept(&self, bytes: &[u8]) -> Result<(), StepError> {
        match self {
            Self::Logs(host) => host.log(bytes),
            Self::Result(result, limits) => {
                let mut result = result.lock().unwrap_or_else(PoisonError::into_inner);
                if (result.len() + bytes.len()) as u64 > limits.max_result {
                    return Err(limits.exceeded(Limit::Result));
                }
                result.extend_from_slice(bytes);
            }
        }
        Ok(())
    }
}

impl IsTerminal for Output {
    fn is_terminal(&self) -> bool {
        false
    }
}

impl StdoutStream for Output {
    fn async_stream(&self) -> Box<dyn AsyncWrite + Send + Sync> {
        Box::new(self.clone())
    }

    fn p2_stream(&self) -> Box<dyn OutputStream> {
        Box::new(self.clone())
    }
}

impl OutputStream for Output {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.accept(&bytes).map_err(|error| StreamError::Trap(error.into()))
    }

    fn write_zeroes(&mut self, count: usize) -> StreamResult<()> {
        write_permitted_zeroes(self, count)
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_WRITE)
    }
}

/// The count costs the guest nothing, so it is checked before anything is allocated.
pub(super) fn write_permitted_zeroes(stream: &mut impl OutputStream, count: usize) -> StreamResult<()> {
    if count > MAX_WRITE {
        Err(StreamError::trap("wrote more than check-write permits"))
    } else {
        stream.write(vec![0; count].into())
    }
}

#[async_trait]
impl Pollable for Output {
    async fn ready(&mut self) {}
}

impl AsyncWrite for Output {
    fn poll_write(self: Pin<&mut Self>, _: &mut Context<'_>, bytes: &[u8]) -> Poll<io::Result<usize>> {
        Poll::Ready(self.accept(bytes).map(|()| bytes.len()).map_err(io::Error::other))
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, _: &mut Context<'_>) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }
}
