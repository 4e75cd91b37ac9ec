//! One connection to a server, from its handshake to its end.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use rmcp::model::{
    CallToolRequestParams, CallToolResult, ClientCapabilities, ClientConfig, ClientRequest, ErrorData, Implementation,
    ListRootsRequestMethod, ListToolsRequest, PaginatedRequestParams, ProtocolVersion, ServerResult,
};
use rmcp::service::{ClientLifecycleMode, ClientServiceExt, RequestContext, RunningService};
use rmcp::{ClientHandler, Peer, RoleClient, ServiceError};
use tokio::sync::RwLock;

use super::child::{self, Watchdog};
use super::config::Transport;
use super::{failure, http};
use crate::tasks::locked;

pub(super) const MAX_MESSAGE_BYTES: usize = 16 << 20;

pub(super) struct Connection {
    /// Calls share it. Closing ends them, and then takes it alone.
    service: RwLock<RunningService<RoleClient, Client>>,
    peer: Peer<RoleClient>,
    watchdog: Mutex<Option<Watchdog>>,
    /// A call went unanswered, so the server may be dead or stuck.
    is_suspect: AtomicBool,
}

impl Connection {
    pub(super) async fn open(transport: &Transport) -> Result<Self, String> {
        let newest_first = ClientLifecycleMode::Auto {
            preferred_versions: vec![ProtocolVersion::LATEST],
            legacy_version: Some(ProtocolVersion::LATEST_WITH_INITIALIZE),
        };
        match Self::handshake(transport, newest_first).await {
            Ok(connection) => Ok(connection),
            // Some older servers exit or hang up if the first message is not `initialize`.
            Err(_) => Self::handshake(transport, ClientLifecycleMode::Initialize).await,
        }
    }

    async fn handshake(transport: &Transport, mode: ClientLifecycleMode) -> Result<Self, String> {
        let (service, watchdog) = match transport {
            Transport::Stdio(program) => {
                let (child, watchdog) = child::spawn(program, MAX_MESSAGE_BYTES)?;
                (Client.serve_with_lifecycle(child, mode).await, watchdog)
            }
            Transport::Http(endpoint) => {
                (Client.serve_with_lifecycle(http::transport(endpoint, MAX_MESSAGE_BYTES)?, mode).await, None)
            }
        };
        let service = service.map_err(|error| failure::of_handshake(&error))?;
        Ok(Self {
            peer: service.peer().clone(),
            service: RwLock::new(service),
            watchdog: Mutex::new(watchdog),
            is_suspect: AtomicBool::new(false),
        })
    }

    /// Not the library's `list_tools`, which answers from a cache and refuses a whole page for one malformed tool.
    pub(super) async fn tools_page(&self, cursor: Option<String>) -> Result<ServerResult, ServiceError> {
        let request = ListToolsRequest::with_param(PaginatedRequestParams::default().with_cursor(cursor));
        self.peer.send_request(ClientRequest::ListToolsRequest(request)).await
    }

    /// Dropping the future sends the cancellation.
    pub(super) async fn call(&self, request: CallToolRequestParams) -> Result<CallToolResult, ServiceError> {
        let mut pending = PendingCall { connection: self, was_answered: false };
        let outcome = self.service.read().await.call_tool(request).await;
        pending.was_answered = is_answer(&outcome);
        outcome
    }

    pub(super) fn is_healthy(&self) -> bool {
        !self.peer.is_transport_closed() && !self.is_suspect.load(Ordering::Relaxed)
    }

    /// Whether the server still answers. The newest revision has no ping, so this lists tools.
    pub(super) async fn probe(&self, timeout: Duration) -> bool {
        let outcome = tokio::time::timeout(timeout, self.tools_page(None)).await;
        let answers = outcome.is_ok_and(|outcome| is_answer(&outcome));
        self.is_suspect.store(!answers, Ordering::Relaxed);
        answers
    }

    /// Kills a child and whatever it has started.
    pub(super) async fn kill(&self) {
        let watchdog = locked(&self.watchdog).take();
        if let Some(watchdog) = watchdog {
            watchdog.kill_group().await;
        }
    }

    /// Ends an HTTP session, or closes a child's input and gives it time to exit.
    pub(super) async fn close(&self) {
        self.service.read().await.cancellation_token().cancel();
        // An error means that the service's task is gone already.
        let _ = self.service.write().await.close().await;
        self.kill().await;
    }
}

fn is_answer<T>(outcome: &Result<T, ServiceError>) -> bool {
    !matches!(outcome, Err(ServiceError::TransportClosed | ServiceError::TransportSend(_)))
}

/// Also notices a call that is dropped, as when the run's timeout is shorter than the call's.
struct PendingCall<'a> {
    connection: &'a Connection,
    was_answered: bool,
}

impl Drop for PendingCall<'_> {
    fn drop(&mut self) {
        if !self.was_answered {
            self.connection.is_suspect.store(true, Ordering::Relaxed);
        }
    }
}

/// Declares no capability. The library declines sampling and elicitation by default.
struct Client;

impl ClientHandler for Client {
    fn get_info(&self) -> ClientConfig {
        ClientConfig::new(ClientCapabilities::default(), Implementation::new("stepbox", env!("CARGO_PKG_VERSION")))
            .with_protocol_version(ProtocolVersion::LATEST_WITH_INITIALIZE)
    }

    // The default is an empty list, which a server could take to mean that nothing is off limits.
    #[expect(deprecated, reason = "servers of older revisions still ask")]
    async fn list_roots(&self, _: RequestContext<RoleClient>) -> Result<rmcp::model::ListRootsResult, ErrorData> {
        Err(ErrorData::method_not_found::<ListRootsRequestMethod>())
    }
}
