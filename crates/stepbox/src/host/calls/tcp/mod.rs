//! Outgoing TCP. Opening a connection is a call, and what the step then does with it counts only as traffic.

mod connection;

use std::borrow::Cow;

use bytes::Bytes;
use futures::future::BoxFuture;
use serde::Deserialize;
use serde_json::json;
use stepbox_policy::Endpoint;
use stepbox_sandbox::Host;

use self::connection::Connection;
pub(in crate::host) use self::connection::Connections;
use super::{ConnectionUse, HostCall, Request, ShownResult, checked_name, whole_value};
use crate::host::{Response, StepHost};
use crate::json::Json;
use crate::secrets::{PLACEHOLDER_PREFIX, Secrets};
use crate::{ErrorKind, StepError};

/// `code` is the name of an errno, which the runtimes turn into their own exceptions.
fn failure(code: &str, message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named(code)
}

struct Connect {
    /// The guest chooses it, so that it is the same in a replay and never that of a session's earlier turn.
    connection: u32,
    endpoint: Endpoint,
    name: String,
}

pub(super) fn parse_connect(request: &Request<'_>) -> Result<Box<dyn HostCall>, StepError> {
    #[derive(Deserialize)]
    struct Fields {
        connection: u32,
        host: Option<String>,
        port: u16,
    }
    let Fields { connection, host, port } = request.fields()?;
    let host = checked_name(host)?;
    // The name is not quoted: a URL that was split in the wrong place leaves a password in it.
    let endpoint = Endpoint::new(&host, port)
        .map_err(|error| failure("ENOTFOUND", format!("the host is not a name or an address: {error}")))?;
    Ok(Box::new(Connect { connection, name: endpoint.to_string(), endpoint }))
}

/// Nothing can be put into or taken out of a stream of unknown bytes, so the host could hand such a secret back.
fn refuse_host_of_bound_secret(host: &StepHost, endpoint: &Endpoint) -> Result<(), StepError> {
    let mut bound = host.context.options.variables.bound();
    let Some((path, _)) = bound.find(|(_, secret)| secret.hosts.iter().any(|pattern| pattern.covers(endpoint))) else {
        return Ok(());
    };
    let message = format!(
        "no socket can be opened to {endpoint}, since the secret {path} is bound to it and a bound secret works only in \
         HTTP requests; give a socket's password no `hosts`, and bind other secrets to their own port"
    );
    Err(StepError::new(ErrorKind::Denied, message))
}

impl HostCall for Connect {
    fn kind(&self) -> &'static str {
        "tcp"
    }

    fn name(&self) -> &str {
        &self.name
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        json!({"host": self.endpoint.host.to_string(), "port": self.endpoint.port}).to_string().into()
    }

    fn shown_result(&self) -> ShownResult {
        Some(whole_value)
    }

    fn connection_use(&self) -> Option<(u32, ConnectionUse)> {
        Some((self.connection, ConnectionUse::Open))
    }

    /// The grant is checked here, as for HTTP, since a replay needs none.
    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(async move {
            let permit = host.context.options.grants.network.check_tcp(&self.endpoint)?;
            refuse_host_of_bound_secret(host, &self.endpoint)?;
            host.connections.open(self.connection, self.endpoint, permit).await?;
            Ok(Json::default().into())
        })
    }
}

#[derive(Clone, Copy, Deserialize)]
enum Action {
    #[serde(rename = "tcp_send")]
    Send,
    #[serde(rename = "tcp_receive")]
    Receive,
    #[serde(rename = "tcp_start_tls")]
    StartTls,
    #[serde(rename = "tcp_shutdown")]
    Shutdown,
    #[serde(rename = "tcp_close")]
    Close,
}

/// Something that is done with an open connection.
#[derive(Deserialize)]
struct Operation {
    kind: Action,
    connection: u32,
    server_name: Option<String>,
    #[serde(default)]
    alpn: Vec<String>,
    #[serde(skip)]
    body: Bytes,
}

pub(super) fn parse_operation(json: &[u8], body: &Bytes) -> Option<Box<dyn HostCall>> {
    let operation = serde_json::from_slice(json).ok()?;
    Some(Box::new(Operation { body: body.clone(), ..operation }))
}

impl Operation {
    async fn send(&self, host: &StepHost, connection: &Connection) -> Result<(), StepError> {
        let is_bound = host.context.options.variables.bound().next().is_some();
        if is_bound && memchr::memmem::find(&self.body, PLACEHOLDER_PREFIX.as_bytes()).is_some() {
            host.warn("a socket was sent the placeholder of a bound secret, whose value goes only into HTTP requests");
        }
        connection.send(&self.body).await
    }

    async fn perform(self, host: &StepHost) -> Result<Response, StepError> {
        let connection = || host.connections.get(self.connection);
        match self.kind {
            Action::Send => self.send(host, &*connection()?).await?,
            Action::Receive => {
                let body = connection()?.receive().await?;
                host.charge(body.len())?;
                return Ok(Response { value: Json::default(), body });
            }
            Action::StartTls => {
                let connection = connection()?;
                let certificates = host.context.options.extra_certificates.as_ref();
                let secured = async {
                    let config = host.services.http_clients().tls.get(certificates).await?;
                    connection.start_tls(config, self.server_name, self.alpn).await
                };
                return secured.await.inspect_err(|_| host.connections.close(self.connection));
            }
            Action::Shutdown => connection()?.shut_down().await?,
            Action::Close => host.connections.close(self.connection),
        }
        Ok(Json::default().into())
    }
}

/// It is not listed by itself, and so shows nothing.
impl HostCall for Operation {
    fn kind(&self) -> &'static str {
        "tcp"
    }

    fn name(&self) -> &str {
        ""
    }

    fn shown_args(&self, _secrets: &Secrets) -> Cow<'_, str> {
        "{}".into()
    }

    fn connection_use(&self) -> Option<(u32, ConnectionUse)> {
        let how = match self.kind {
            Action::Send => ConnectionUse::Send(self.body.len()),
            Action::Receive => ConnectionUse::Receive,
            Action::StartTls => ConnectionUse::StartTls,
            Action::Shutdown | Action::Close => ConnectionUse::Close,
        };
        Some((self.connection, how))
    }

    fn perform(self: Box<Self>, host: &StepHost, _number: u64) -> BoxFuture<'_, Result<Response, StepError>> {
        Box::pin(Self::perform(*self, host))
    }
}
