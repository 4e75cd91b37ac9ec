//! Notes the order of the calls to a session, before the protocol library gives each a task of its own.

use std::sync::Arc;

use rmcp::RoleServer;
use rmcp::model::{ClientRequest, JsonRpcMessage};
use rmcp::service::{RxJsonRpcMessage, TxJsonRpcMessage};
use rmcp::transport::Transport;

use crate::input::text_in;
use crate::server::Server;

/// Puts a [`stepbox::Arrival`] among the extensions of each such call.
pub(crate) struct InOrder<T> {
    pub(crate) inner: T,
    pub(crate) server: Arc<Server>,
}

impl<T: Transport<RoleServer>> Transport<RoleServer> for InOrder<T> {
    type Error = T::Error;

    fn send(
        &mut self,
        item: TxJsonRpcMessage<RoleServer>,
    ) -> impl Future<Output = Result<(), T::Error>> + Send + 'static {
        self.inner.send(item)
    }

    async fn receive(&mut self) -> Option<RxJsonRpcMessage<RoleServer>> {
        let mut message = self.inner.receive().await?;
        // The answer to an approval must pass the calls that wait for its turn to end.
        if let JsonRpcMessage::Request(request) = &mut message
            && let ClientRequest::CallToolRequest(call) = &mut request.request
            && call.params.request_state.is_none()
            && ["run_code", "end_session"].contains(&&*call.params.name)
            && let Some(arrival) = call.params.arguments.as_ref().and_then(|it| self.server.code.arrive(text_in(it)?))
        {
            call.extensions.insert(arrival);
        }
        Some(message)
    }

    fn close(&mut self) -> impl Future<Output = Result<(), T::Error>> + Send {
        self.inner.close()
    }
}
