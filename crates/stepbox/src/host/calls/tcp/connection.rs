//! The open connections of one sandbox.

use std::collections::HashMap;
use std::io::{self, ErrorKind as Io};
use std::net::SocketAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use futures::FutureExt;
use rustls::ClientConfig;
use rustls::pki_types::ServerName;
use serde_json::json;
use stepbox_policy::{Endpoint, Permit};
use tokio::io::{AsyncRead, AsyncReadExt, AsyncWrite, AsyncWriteExt, ReadHalf, WriteHalf};
use tokio::net::TcpStream;
use tokio::sync::{Mutex as AsyncMutex, OwnedSemaphorePermit, Semaphore};
use tokio_rustls::TlsConnector;
use url::Host;

use super::failure;
use crate::StepError;
use crate::host::Response;
use crate::host::tls::with_advice;
use crate::json::to_json;
use crate::tasks::locked;

const MAX_OPEN: usize = 64;
const RECEIVE_BYTES: usize = 64 << 10;
/// How long one of a name's addresses is tried while there is another.
const ATTEMPT_TIMEOUT: Duration = Duration::from_secs(5);

trait Stream: AsyncRead + AsyncWrite + Send + Unpin {}
impl<T: AsyncRead + AsyncWrite + Send + Unpin> Stream for T {}

#[derive(Default)]
pub(in crate::host) struct Connections(Mutex<Table>);

#[derive(Default)]
struct Table {
    open: HashMap<u32, Arc<Connection>>,
    /// Made on first use. It counts sockets and not entries, since a pending receive outlives its entry.
    room: Option<Arc<Semaphore>>,
}

pub(super) struct Connection {
    endpoint: Endpoint,
    /// Both halves are gone while TLS starts, and after that has failed.
    reader: AsyncMutex<Option<ReadHalf<Box<dyn Stream>>>>,
    writer: AsyncMutex<Option<WriteHalf<Box<dyn Stream>>>>,
    /// Each layer of TLS would take more of the host's memory and stack.
    has_tls: Mutex<bool>,
    _room: OwnedSemaphorePermit,
}

fn closed() -> StepError {
    failure("ENOTCONN", "the connection is closed; each ends with the run or turn that opened it".to_owned())
}

fn explain(error: &io::Error, endpoint: &Endpoint) -> StepError {
    if let Some(cause) = error.get_ref().and_then(|cause| cause.downcast_ref::<rustls::Error>()) {
        let name = if matches!(cause, rustls::Error::InvalidCertificate(_)) { "CertificateError" } else { "TlsError" };
        return with_advice(failure(name, format!("TLS with {endpoint} failed: {cause}")), cause);
    }
    let code = match error.kind() {
        Io::ConnectionRefused => "ECONNREFUSED",
        Io::ConnectionReset | Io::ConnectionAborted | Io::UnexpectedEof => "ECONNRESET",
        Io::HostUnreachable | Io::NetworkUnreachable | Io::AddrNotAvailable => "EHOSTUNREACH",
        Io::TimedOut => "ETIMEDOUT",
        Io::BrokenPipe => "EPIPE",
        Io::NotConnected => "ENOTCONN",
        _ => "EIO",
    };
    failure(code, format!("the connection to {endpoint} failed: {error}"))
}

/// Exactly these are dialled, so no second look-up can give another answer.
async fn checked_addresses(endpoint: &Endpoint, permit: Permit) -> Result<Vec<SocketAddr>, StepError> {
    let addresses: Vec<_> = match &endpoint.host {
        Host::Ipv4(address) => vec![(*address, endpoint.port).into()],
        Host::Ipv6(address) => vec![(*address, endpoint.port).into()],
        Host::Domain(name) => tokio::net::lookup_host((name.as_str(), endpoint.port))
            .await
            .map_err(|error| failure("ENOTFOUND", format!("cannot resolve {name}: {error}")))?
            .collect(),
    };
    if permit != Permit::AnyAddress {
        addresses.iter().try_for_each(|address| endpoint.check_resolved(address.ip()))?;
    }
    Ok(addresses)
}

async fn dial(addresses: &[SocketAddr]) -> io::Result<TcpStream> {
    let (last, earlier) = addresses.split_last().ok_or(Io::AddrNotAvailable)?;
    for address in earlier {
        if let Ok(Ok(stream)) = tokio::time::timeout(ATTEMPT_TIMEOUT, TcpStream::connect(address)).await {
            return Ok(stream);
        }
    }
    TcpStream::connect(last).await
}

impl Connections {
    pub(super) async fn open(&self, number: u32, endpoint: Endpoint, permit: Permit) -> Result<(), StepError> {
        let room = locked(&self.0).room.get_or_insert_with(|| Arc::new(Semaphore::new(MAX_OPEN))).clone();
        let too_many = |_| failure("EMFILE", format!("a step may have {MAX_OPEN} connections open; close some"));
        let room = room.try_acquire_owned().map_err(too_many)?;
        let stream = dial(&checked_addresses(&endpoint, permit).await?).await;
        let stream = stream.and_then(|stream| stream.set_nodelay(true).map(|()| stream));
        let (reader, writer) = tokio::io::split(Box::new(stream.map_err(|error| explain(&error, &endpoint))?) as _);
        let (reader, writer) = (Some(reader).into(), Some(writer).into());
        let connection = Connection { endpoint, reader, writer, has_tls: Mutex::new(false), _room: room };
        locked(&self.0).open.insert(number, Arc::new(connection));
        Ok(())
    }

    pub(super) fn get(&self, number: u32) -> Result<Arc<Connection>, StepError> {
        locked(&self.0).open.get(&number).cloned().ok_or_else(closed)
    }

    pub(super) fn close(&self, number: u32) {
        let connection = locked(&self.0).open.remove(&number);
        // TLS says goodbye, if that takes no waiting.
        connection.inspect(|connection| drop(connection.shut_down().now_or_never()));
    }

    pub(in crate::host) fn close_all(&self) {
        locked(&self.0).open.clear();
    }
}

impl Connection {
    pub(super) async fn send(&self, bytes: &[u8]) -> Result<(), StepError> {
        let mut writer = self.writer.lock().await;
        let writer = writer.as_mut().ok_or_else(closed)?;
        let sent = async {
            writer.write_all(bytes).await?;
            writer.flush().await
        };
        sent.await.map_err(|error| explain(&error, &self.endpoint))
    }

    /// Empty at the end of the stream.
    pub(super) async fn receive(&self) -> Result<Bytes, StepError> {
        let mut reader = self.reader.lock().await;
        let mut received = Vec::with_capacity(RECEIVE_BYTES);
        match reader.as_mut().ok_or_else(closed)?.read_buf(&mut received).await {
            // Many servers close without ending TLS, and Python and Node take that as the end too.
            Err(error) if error.kind() != Io::UnexpectedEof => Err(explain(&error, &self.endpoint)),
            _ => Ok(received.into_boxed_slice().into()),
        }
    }

    pub(super) async fn shut_down(&self) -> Result<(), StepError> {
        let mut writer = self.writer.lock().await;
        writer.as_mut().ok_or_else(closed)?.shutdown().await.map_err(|error| explain(&error, &self.endpoint))
    }

    fn server_name(&self, given: Option<String>) -> Result<ServerName<'static>, StepError> {
        let name = match (given, &self.endpoint.host) {
            (Some(name), _) => name,
            (None, Host::Ipv6(address)) => address.to_string(),
            (None, host) => host.to_string(),
        };
        ServerName::try_from(name).map_err(|error| failure("EINVAL", format!("TLS cannot start: {error}")))
    }

    /// Gives what was agreed, with the server's certificate as the body.
    pub(super) async fn start_tls(
        &self,
        mut config: ClientConfig,
        server_name: Option<String>,
        alpn: Vec<String>,
    ) -> Result<Response, StepError> {
        if std::mem::replace(&mut *locked(&self.has_tls), true) {
            return Err(failure("EINVAL", "the connection has TLS already".to_owned()));
        }
        if alpn.iter().any(|protocol| !(1..=255).contains(&protocol.len())) {
            return Err(failure("EINVAL", "the name of an ALPN protocol has 1 to 255 bytes".to_owned()));
        }
        config.alpn_protocols = alpn.into_iter().map(String::into_bytes).collect();
        let server_name = self.server_name(server_name)?;

        let (mut reader, mut writer) = (self.reader.lock().await, self.writer.lock().await);
        let plain = reader.take().zip(writer.take()).map(|(reader, writer)| reader.unsplit(writer));
        let secured = TlsConnector::from(Arc::new(config)).connect(server_name, plain.ok_or_else(closed)?).await;
        let secured = secured.map_err(|error| explain(&error, &self.endpoint))?;

        let (_, session) = secured.get_ref();
        let version = session.protocol_version().and_then(|version| version.as_str());
        let cipher = session.negotiated_cipher_suite().and_then(|suite| suite.suite().as_str());
        let agreed = json!({
            "version": version.map(|name| name.replace('_', ".")),
            "cipher": cipher.map(|name| name.replace("TLS13_", "TLS_")),
            "alpn": session.alpn_protocol().map(String::from_utf8_lossy),
        });
        let certificate = session.peer_certificates().and_then(<[_]>::first);
        let body = certificate.map(|certificate| Bytes::copy_from_slice(certificate)).unwrap_or_default();

        let (new_reader, new_writer) = tokio::io::split(Box::new(secured) as _);
        (*reader, *writer) = (Some(new_reader), Some(new_writer));
        Ok(Response { value: to_json(&agreed), body })
    }
}
