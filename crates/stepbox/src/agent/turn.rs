//! One request to a model. It is a host call, and so meets the policy, stubs and recording of any other.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;
use stepbox_flow::Call;
use stepbox_policy::json::parse_bounded;
use stepbox_sandbox::{Host, HostReply};
use url::Url;

use super::conversation::{ONLY_COMMENTARY, Reply, Stop};
use super::listener::{Fault, Listener};
use super::question::{Question, Request};
use super::retry::{Retry, retry_for};
use crate::context::RunContext;
use crate::host::{Caller, Job, Services, StepHost};
use crate::json::{Json, to_json};
use crate::secrets::{Mask, Secrets};
use crate::tasks::locked;
use crate::{Author, ErrorKind, Fix, Mode, Record, StepError};

const MAX_TRIES: u32 = 5;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(60);
const MAX_EXPLANATION_BYTES: usize = 1000;

/// A failed request, and whether another may go better.
struct Failure(Box<StepError>, Retry);

fn failed<T>(error: StepError, retry: Retry) -> Result<T, Failure> {
    Err(Failure(Box::new(error), retry))
}

/// What a host call for HTTP answers.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Answered {
    ok: Head,
    error: Option<StepError>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Head {
    status: u16,
    headers: Vec<(String, String)>,
}

pub(super) fn model_error(message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named("ModelError")
}

/// The requests of one turn.
struct Turn<'a> {
    services: Arc<dyn Services>,
    context: &'a Arc<RunContext>,
    call: &'a Call<'a>,
    question: &'a Question,
    job: Job,
    calls: Vec<crate::Call>,
    /// That of the latest request, or 0 if it had no response.
    status: u16,
}

/// The record of asking the model, as often as it takes. Its result is a [`Reply`].
pub(crate) async fn ask_model(
    services: Arc<dyn Services>,
    context: &Arc<RunContext>,
    call: &Call<'_>,
    question: &Question,
    job: Job,
) -> Record {
    let mut turn = Turn { services, context, call, question, job, calls: Vec::new(), status: 0 };
    let outcome = turn.ask_in_order().await.map(|reply| to_json(&reply));
    let mut record = Record { calls: turn.calls, ..Record::new(outcome) };
    // A streamed answer is heard as the server sent it, and may spell a secret across several events.
    if let Some(url) = question.requests.first().and_then(|request| Url::parse(&request.endpoint.url).ok()) {
        let bound = Secrets::bound(context.secrets_bound_to(&url));
        record.result.mask(&bound);
        record.error.mask(&bound);
    }
    record
}

impl Turn<'_> {
    /// If all endpoints fail, the error has what each said, since any of them may have named the real cause.
    async fn ask_in_order(&mut self) -> Result<Reply, StepError> {
        let (question, mut latest) = (self.question, None::<StepError>);
        for request in &question.requests {
            let Failure(mut error, retry) = match self.ask_patiently(request).await {
                Ok(reply) => return Ok(Reply { endpoint: Some(request.position).filter(|at| *at > 0), ..reply }),
                Err(failure) => failure,
            };
            if let Some(earlier) = latest.filter(|earlier| earlier.message != error.message) {
                error.message = format!("{}; at the URL that was tried before, {}", error.message, earlier.message);
            }
            latest = Some(*error);
            let may_lack_route = question.imitates_openai && matches!(self.status, 403 | 500..);
            if retry != Retry::AtNextEndpoint && !may_lack_route {
                break;
            }
        }
        Err(latest.unwrap_or_else(|| model_error("the provider has no endpoint".to_owned())))
    }

    async fn ask_patiently(&mut self, request: &Request) -> Result<Reply, Failure> {
        for tries in 1..MAX_TRIES {
            let delay = match self.ask_once(request).await {
                Err(Failure(_, Retry::WithBackoff)) => FIRST_DELAY * (1 << (tries - 1)),
                Err(Failure(_, Retry::After(delay))) => delay,
                outcome => return outcome,
            };
            if self.calls.last().is_some_and(|call| call.mode == Mode::Real) {
                tokio::time::sleep(delay.min(LONGEST_DELAY)).await;
            }
        }
        self.ask_once(request).await
    }

    async fn ask_once(&mut self, Request { endpoint, body, .. }: &Request) -> Result<Reply, Failure> {
        self.status = 0;
        let timeout = self.call.timeout.map_or(self.job.limits.timeout, |own| own.min(self.job.limits.timeout));
        let listener = Listener::new(
            endpoint.assembler(self.question.max_tokens),
            self.context.clone(),
            self.call.place.address.clone(),
        );
        let listener = Arc::new(Mutex::new(listener));
        let (heard, caller) = (listener.clone(), Caller { author: Author::Outsider, path: None, source_maps: None });
        let host = StepHost::new(self.services.clone(), self.context.clone(), self.job.clone(), caller);
        let host = Arc::new(host.listening(move |bytes: &[u8]| locked(&heard).hear(bytes)));
        let sent = host.clone().start(endpoint.head().as_bytes(), Bytes::copy_from_slice(body.get().as_bytes()));
        let outcome = match tokio::time::timeout(timeout, sent).await {
            Ok(response) => self.interpret(&response, &mut locked(&listener)),
            Err(_) => {
                let message = format!("the model did not finish its answer within {timeout:?}");
                let fix = Fix::RaiseLimit { limit: "timeout".to_owned() };
                failed(StepError::new(ErrorKind::Timeout, message).with_fix(fix), Retry::Never)
            }
        };
        let mut record = Record::new(Ok(Json::default()));
        host.complete(&mut record);
        self.calls.append(&mut record.calls);
        // Text that has been shown cannot be taken back.
        let has_spoken = locked(&listener).has_spoken;
        outcome.map_err(|Failure(error, retry)| Failure(error, if has_spoken { Retry::Never } else { retry }))
    }

    fn interpret(&mut self, response: &HostReply, listener: &mut Listener) -> Result<Reply, Failure> {
        let Answered { ok: head, error } = serde_json::from_str(&response.json).unwrap_or_default();
        if let Some(error) = error {
            let is_of_network = ["ConnectError", "ResponseError"].contains(&error.name.as_str());
            return failed(error, if is_of_network { Retry::WithBackoff } else { Retry::Never });
        }
        self.status = head.status;
        if head.status != 200 {
            return self.refused_request(&head, &response.body);
        }
        let detail = match listener.finish(&response.body) {
            Ok(reply) if reply.stop() != Stop::Missing => {
                let reply = self.judge(reply).or_else(|error| failed(error, Retry::Never))?;
                if !listener.is_stream {
                    listener.say(&reply.message.content.text(), true);
                }
                return Ok(reply);
            }
            Ok(_) => String::new(),
            Err(Fault::Malformed(why)) => format!(" ({})", self.shown(why.to_string())),
            Err(Fault::Reported(error)) => {
                let why = self.explanation(&error);
                return failed(model_error(format!("the model's server failed: {why}")), Retry::WithBackoff);
            }
        };
        let start = self.context.secrets().shown(to_json(&String::from_utf8_lossy(&response.body)).get(), 200);
        let message = format!("the model's answer broke off, or is not in the provider's format{detail}: {start}");
        let broke_off = listener.is_stream && detail.is_empty();
        failed(model_error(message), if broke_off { Retry::Never } else { Retry::AtNextEndpoint })
    }

    fn refused_request(&self, Head { status, headers }: &Head, body: &[u8]) -> Result<Reply, Failure> {
        let body = parse_bounded(body).unwrap_or_else(|| String::from_utf8_lossy(body).into());
        let why = self.explanation(body.get("error").unwrap_or(&body));
        let retry = match status {
            _ if body["error"]["code"] == "insufficient_quota" => Retry::Never,
            // A key may be limited to chat completions.
            401 | 403 if why.contains("responses") => Retry::AtNextEndpoint,
            _ => retry_for(*status, headers, Timestamp::now()),
        };
        failed(model_error(format!("the model's server answered {status}: {why}")), retry)
    }

    /// Only a reason to stop that is known to be good makes a reply.
    fn judge(&self, reply: Reply) -> Result<Reply, StepError> {
        let (message, stop) = (&reply.message, reply.stop());
        let refusal = message.refusal.as_ref().filter(|why| !why.is_empty());
        if refusal.is_some() || stop == Stop::Refused {
            let why = self.shown(refusal.unwrap_or(&reply.stop).clone());
            return Err(model_error(format!("the model refused: {why}")).named("ModelRefused"));
        }
        let has_calls = !message.tool_calls.is_empty();
        let is_usable = self.question.accepts_cut_text(reply.usage) && !message.content.text().is_empty();
        let why = match stop {
            Stop::Finished => return Ok(reply),
            // The loop tells the model of calls that were cut off, and runs none of them.
            Stop::CalledTools | Stop::CutOff if has_calls => return Ok(reply),
            Stop::CutOff if is_usable => return Ok(reply),
            Stop::CutOff if self.question.is_short_of_limit(reply.usage) => {
                "so its answer is cut off; it had not used all of `max_completion_tokens`, so its context may be full"
            }
            Stop::CutOff => "so its answer is cut off; raise `max_completion_tokens`",
            Stop::CalledTools => "but called no tool",
            Stop::Other if reply.stop == ONLY_COMMENTARY => "so it gave neither a final answer nor a tool call",
            Stop::Refused | Stop::Missing | Stop::Other => "which does not mark a whole answer",
        };
        Err(model_error(format!("the model stopped for the reason `{}`, {why}", self.shown(reply.stop))))
    }

    fn explanation(&self, error: &Value) -> String {
        self.shown(error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned))
    }

    /// Masked before it is cut, so that no part of a secret is left.
    fn shown(&self, text: String) -> String {
        let text = self.context.secrets().mask(text);
        text[..text.floor_char_boundary(MAX_EXPLANATION_BYTES)].to_owned()
    }
}
