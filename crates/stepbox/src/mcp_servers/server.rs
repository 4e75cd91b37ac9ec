//! Calls one server, and replaces its connection when that has died. No call is sent twice.

use std::sync::{Arc, Mutex};

use futures::FutureExt;
use futures::future::{self, BoxFuture, Shared};
use rmcp::ServiceError;
use rmcp::model::{CallToolRequestParams, CallToolResult, JsonObject};
use stepbox_policy::{format_duration, format_size};
use tokio::task::AbortHandle;
use tokio::time::timeout;

use super::config::{ServerConfig, Transport};
use super::connection::{Connection, MAX_MESSAGE_BYTES};
use super::failure;
use super::listing::{Listing, list_tools};
use crate::tasks::locked;

pub(super) struct Server {
    config: Arc<ServerConfig>,
    /// `None` once closed.
    latest: Mutex<Option<Attempt>>,
}

/// An attempt to connect. All calls that arrive while it lasts share its outcome.
struct Attempt {
    outcome: Outcome,
    task: Option<AbortHandle>,
}

type Outcome = Shared<BoxFuture<'static, Result<Arc<Connection>, String>>>;

impl Server {
    /// The error is a warning that names the server.
    pub(super) async fn start(config: ServerConfig) -> Result<(Self, Listing), String> {
        let config = Arc::new(config);
        match spawn(connect(Arc::clone(&config))).0.await {
            Ok((connection, listing)) => {
                let attempt = Attempt { outcome: future::ok(connection).boxed().shared(), task: None };
                Ok((Self { config, latest: Mutex::new(Some(attempt)) }, listing))
            }
            Err(why) => Err(format!("the MCP server `{}` is left out: {}", config.name, config.redaction.apply(&why))),
        }
    }

    pub(super) fn name(&self) -> &str {
        &self.config.name
    }

    pub(super) fn redact(&self, message: &str) -> String {
        self.config.redaction.apply(message)
    }

    pub(super) async fn call(&self, tool: &str, arguments: JsonObject) -> Result<CallToolResult, String> {
        let name = self.name();
        let connection = self.connection().await.map_err(|why| {
            format!("the MCP server `{name}` is not available, so the call was not sent: {}", self.redact(&why))
        })?;
        let request = CallToolRequestParams::new(tool.to_owned()).with_arguments(arguments);
        let why = match timeout(self.config.call_timeout, connection.call(request)).await {
            Ok(Ok(result)) => return Ok(result),
            Ok(Err(error @ ServiceError::McpError(_))) => {
                let why = self.redact(&failure::of_request(&error));
                return Err(format!("the MCP server `{name}` failed the call: {why}"));
            }
            // The library reports an event that is too large as a stream that ended.
            Ok(Err(ServiceError::TransportClosed)) if matches!(self.config.transport, Transport::Http(_)) => {
                format!("its answer broke off, or is larger than {}", format_size(MAX_MESSAGE_BYTES as u64))
            }
            Ok(Err(error)) => self.redact(&failure::of_request(&error)),
            Err(_) => format!("it did not answer within {}", format_duration(self.config.call_timeout)),
        };
        Err(format!("the MCP server `{name}` gave no result: {why}. The call may have run, and was not repeated"))
    }

    pub(super) async fn close(&self) {
        let Some(attempt) = locked(&self.latest).take() else { return };
        if let Some(task) = attempt.task {
            task.abort();
        }
        if let Ok(connection) = attempt.outcome.await {
            connection.close().await;
        }
    }

    async fn connection(&self) -> Result<Arc<Connection>, String> {
        self.usable_attempt().ok_or("it has been closed")?.await
    }

    fn usable_attempt(&self) -> Option<Outcome> {
        let mut latest = locked(&self.latest);
        let attempt = latest.as_mut()?;
        if let Some(ended) = attempt.outcome.clone().now_or_never()
            && !ended.as_ref().is_ok_and(|connection| connection.is_healthy())
        {
            let (outcome, task) = spawn(recover(Arc::clone(&self.config), ended.ok()));
            *attempt = Attempt { outcome: outcome.shared(), task: Some(task) };
        }
        Some(attempt.outcome.clone())
    }
}

/// Connecting has a task of its own, so that a slow server comes up even if each caller gives up first.
fn spawn<T: Send + 'static>(
    work: impl Future<Output = Result<T, String>> + Send + 'static,
) -> (BoxFuture<'static, Result<T, String>>, AbortHandle) {
    let task = tokio::spawn(work);
    let abort = task.abort_handle();
    (task.map(|ended| ended.unwrap_or_else(|_| Err("connecting was interrupted".to_owned()))).boxed(), abort)
}

async fn connect(config: Arc<ServerConfig>) -> Result<(Arc<Connection>, Listing), String> {
    let connecting = async {
        let connection = Connection::open(&config.transport).await?;
        // Needed after a restart too: the list tells the HTTP transport which arguments also go in headers.
        let listing = list_tools(&connection).await?;
        Ok((Arc::new(connection), listing))
    };
    timeout(config.start_timeout, connecting).await.unwrap_or_else(|_| {
        Err(format!("it did not start within its `startTimeout` of {}", format_duration(config.start_timeout)))
    })
}

async fn recover(config: Arc<ServerConfig>, previous: Option<Arc<Connection>>) -> Result<Arc<Connection>, String> {
    if let Some(previous) = previous {
        // By the end of this wait every earlier call has had its time, so a server that is only busy loses none.
        if previous.probe(config.call_timeout).await {
            return Ok(previous);
        }
        previous.kill().await;
    }
    Ok(connect(config).await?.0)
}
