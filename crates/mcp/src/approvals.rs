//! Puts the gate's questions to the client's user.
//!
//! Older revisions of the protocol let a server ask in the middle of a call. In newer ones the
//! call returns the question, and the client calls again with the answer. The run then waits here
//! under a random handle, which works once and only for the same tool and arguments.

use std::collections::HashMap;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::Instant;

use rmcp::model::{CallToolRequestParams, CallToolResponse, InputRequiredResult, ProtocolVersion};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use stepbox::{Decision, ErrorKind, Question, StepError};
use tokio::sync::{mpsc, oneshot};
use tokio::task::JoinSet;

use crate::actions::act;
use crate::input::text_of;
use crate::replies::Output;
use crate::server::Server;

const MAX_WAITING: usize = 256;
const QUESTION_KEY: &str = "approval";

/// A tool call under way. Dropping it stops it.
struct Call {
    tool: String,
    arguments: Arc<str>,
    task: JoinSet<Output>,
    questions: mpsc::UnboundedReceiver<(Question, oneshot::Sender<Decision>)>,
}

/// The calls that wait for the client to come back, by handle.
#[derive(Default)]
pub(crate) struct Calls(Mutex<HashMap<String, Waiting>>);

/// A call, the way to answer its question, and when it asked.
type Waiting = (Call, oneshot::Sender<Decision>, Instant);

fn form(question: &Question) -> Value {
    json!({"mode": "form", "message": question.to_string(), "requestedSchema": {"type": "object", "properties": {
        "approve": {"type": "boolean", "title": "Approve", "default": true},
        "reason": {"type": "string", "title": "If not, why"},
        "args": {"type": "string", "title": "Other arguments, as a JSON object"},
    }, "required": ["approve"]}})
}

fn decision_in(response: &Value) -> Decision {
    let field = |name: &str| response["content"][name].as_str().filter(|text| !text.trim().is_empty());
    let approves = response["action"] == "accept" && response["content"]["approve"] == true;
    match field("args") {
        _ if !approves => Decision::Deny(field("reason").unwrap_or("the user did not approve it").to_owned()),
        Some(args) => Decision::ApproveWith(serde_json::from_str(args).unwrap_or_default()),
        None => Decision::Approve,
    }
}

fn internal(error: impl std::fmt::Display) -> ErrorData {
    ErrorData::internal_error(error.to_string(), None)
}

impl Call {
    fn start(server: &Arc<Server>, tool: String, arguments: Arc<str>, can_ask: bool) -> Self {
        let (ask, questions) = mpsc::unbounded_channel();
        let gate = server.setup.options.gate.clone().map(|gate| {
            gate.asking(move |question| {
                let (reply, decision) = oneshot::channel();
                let asked = can_ask && ask.send((question, reply)).is_ok();
                let cannot = || Decision::Deny("it needs an approval, and this client cannot ask for one".to_owned());
                async move { if asked { decision.await.ok() } else { Some(cannot()) } }
            })
        });
        let (server, name, given, mut task) = (server.clone(), tool.clone(), arguments.clone(), JoinSet::new());
        let mut has_ended = server.has_ended.subscribe();
        task.spawn(async move {
            let work = act(&server, &name, &given, gate);
            let end = async { drop(has_ended.wait_for(|has_ended| *has_ended).await) };
            tokio::select! {
                output = work => output,
                () = end => Output::Run(Box::new(StepError::new(ErrorKind::Cancelled, "the server has ended").into())),
            }
        });
        Self { tool, arguments, task, questions }
    }
}

impl Calls {
    pub(crate) async fn attend(
        &self,
        server: &Arc<Server>,
        request: CallToolRequestParams,
        context: &RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (tool, arguments, timeout) =
            (request.name.into_owned(), Arc::from(text_of(request.arguments)), server.setup.ask_timeout);
        let waiting = || self.0.lock().unwrap_or_else(PoisonError::into_inner);
        let mut call = match request.request_state {
            None => {
                // A client that names no mode takes forms.
                let modes = context.client_capabilities().and_then(|client| client.elicitation);
                Call::start(
                    server,
                    tool,
                    arguments,
                    modes.is_some_and(|modes| modes.form.is_some() || modes.url.is_none()),
                )
            }
            Some(handle) => {
                let found = waiting()
                    .remove(&handle)
                    .filter(|(call, ..)| call.tool == tool && stepbox_policy::json::same(&call.arguments, &arguments));
                let (call, reply, _) = found.ok_or_else(|| {
                    ErrorData::invalid_params("this approval has been used, has expired, or is for another call", None)
                })?;
                let response = request.input_responses.and_then(|mut responses| responses.remove(QUESTION_KEY));
                // If the gate has given up waiting, it has denied the call already.
                let _ = reply.send(decision_in(&response.unwrap_or_default()));
                call
            }
        };
        loop {
            let (question, reply) = tokio::select! {
                Some(finished) = call.task.join_next() => return Ok(server.outputs.reply(finished.map_err(internal)?).into()),
                Some(asked) = call.questions.recv() => asked,
            };
            // The gate gave up on it while it stood behind another question.
            if reply.is_closed() {
                continue;
            }
            if context.protocol_version().is_none_or(|version| version < ProtocolVersion::NO_INITIALIZE) {
                let form = serde_json::from_value(form(&question)).map_err(internal)?;
                if let Ok(response) = context.peer.create_elicitation_with_timeout(form, Some(timeout)).await {
                    let _ = reply.send(decision_in(&json!(response)));
                }
                continue;
            }
            let mut waiting = waiting();
            waiting.retain(|_, (.., since)| since.elapsed() < timeout.saturating_mul(2));
            if waiting.len() < MAX_WAITING {
                let requests = serde_json::from_value(
                    json!({QUESTION_KEY: {"method": "elicitation/create", "params": form(&question)}}),
                );
                let handle = format!("{:032x}", rand::random::<u128>());
                waiting.insert(handle.clone(), (call, reply, Instant::now()));
                return Ok(InputRequiredResult::new(Some(requests.map_err(internal)?), Some(handle)).into());
            }
        }
    }
}
