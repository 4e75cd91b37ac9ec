//! One request to a model. It is a host call, and so meets the policy, stubs and recording of any other.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use stepbox_flow::Call;
use stepbox_policy::json::parse_bounded;
use stepbox_sandbox::{Host, HostReply};
use url::Url;

use super::conversation::{Assembler, Reply};
use super::provider::Provider;
use super::stream::Events;
use crate::context::RunContext;
use crate::host::{Caller, Job, Services, StepHost};
use crate::json::{Json, items, to_json};
use crate::secrets::{Mask, Secrets};
use crate::tasks::locked;
use crate::{Author, ErrorKind, Event, Fix, Mode, Record, StepError};

const MAX_TRIES: u32 = 5;
const FIRST_DELAY: Duration = Duration::from_millis(500);
const LONGEST_DELAY: Duration = Duration::from_secs(60);

/// Reads an answer as it arrives.
struct Listener {
    events: Events,
    assembler: Box<dyn Assembler>,
    has_heard: bool,
    has_spoken: bool,
    /// Text that is held back because a secret may be starting in it.
    unsaid: String,
    failure: Option<Value>,
    context: Arc<RunContext>,
    step: String,
}

impl Listener {
    fn say(&mut self, more: &str, is_last: bool) {
        self.has_spoken |= !more.is_empty();
        let Some(events) = &self.context.options.events else { return };
        let secrets = self.context.secrets();
        let mut text = secrets.mask(std::mem::take(&mut self.unsaid) + more);
        self.unsaid = text.split_off(text.len() - if is_last { 0 } else { secrets.open_end(&text) });
        drop(secrets);
        if !text.is_empty() {
            events(&Event::AgentText { step: &self.step, text: &text });
        }
    }

    fn hear(&mut self, bytes: &[u8]) {
        self.has_heard = true;
        for event in self.events.feed(bytes) {
            self.failure = self.failure.take().or(event.get("error").filter(|error| !error.is_null()).cloned());
            self.assembler.take(&event).into_iter().for_each(|text| self.say(&text, false));
        }
    }

    fn finish(&mut self, body: &[u8]) -> Reply {
        if let Some(whole) = parse_bounded(body) {
            self.failure = whole.get("error").filter(|error| !error.is_null()).cloned();
            self.assembler.take_whole(&whole);
            let reply = self.assembler.finish();
            self.say(reply.message["content"].as_str().unwrap_or_default(), true);
            return reply;
        }
        // A stub or a recording gives the whole stream at once.
        self.hear(if self.has_heard { b"" } else { body });
        self.hear(b"\n\n");
        self.say("", true);
        self.assembler.finish()
    }
}

/// A failed request, and whether another may go better.
struct Failure(Box<StepError>, Retry);

fn failed<T>(error: StepError, retry: Retry) -> Result<T, Failure> {
    Err(Failure(Box::new(error), retry))
}

enum Retry {
    Never,
    WithBackoff,
    After(Duration),
}

fn model_error(message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named("ModelError")
}

/// Masked before it is cut, so that no part of a secret is left.
fn explanation(body: &Value, secrets: &Secrets) -> String {
    let error = body.get("error").unwrap_or(body);
    let text = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    let text = secrets.mask(text);
    text[..text.floor_char_boundary(1000)].to_owned()
}

/// The record of asking the model, as often as it takes. Its result is a [`Reply`].
pub(crate) async fn ask_model(
    services: Arc<dyn Services>,
    context: &Arc<RunContext>,
    call: &Call<'_>,
    provider: &Provider,
    request: &Json,
    job: Job,
) -> Record {
    let (mut calls, mut tries) = (Vec::<crate::Call>::new(), 0);
    let timeout = call.timeout.map_or(job.limits.timeout, |own| own.min(job.limits.timeout));
    loop {
        tries += 1;
        let listener = Arc::new(Mutex::new(Listener {
            events: Events::default(),
            assembler: provider.assembler(),
            has_heard: false,
            has_spoken: false,
            unsaid: String::new(),
            failure: None,
            context: context.clone(),
            step: call.place.address.clone(),
        }));
        let (heard, caller) = (listener.clone(), Caller { author: Author::Outsider, path: None, source_maps: None });
        let host = StepHost::new(services.clone(), context.clone(), job.clone(), caller);
        let host = Arc::new(host.listening(move |bytes: &[u8]| locked(&heard).hear(bytes)));
        let sent =
            host.clone().start(provider.head.to_string().as_bytes(), Bytes::copy_from_slice(request.get().as_bytes()));
        let outcome = match tokio::time::timeout(timeout, sent).await {
            Ok(response) => interpret(&response, &mut locked(&listener)),
            Err(_) => {
                let error = StepError::new(
                    ErrorKind::Timeout,
                    format!("the model did not finish its answer within {timeout:?}"),
                );
                failed(error.with_fix(Fix::RaiseLimit { limit: "timeout".to_owned() }), Retry::Never)
            }
        };
        let mut record = Record::new(Ok(Json::default()));
        host.complete(&mut record);
        calls.append(&mut record.calls);
        // Text that has been shown cannot be taken back.
        let may_retry = tries < MAX_TRIES && !locked(&listener).has_spoken;
        let delay = match outcome {
            Err(Failure(_, Retry::WithBackoff)) if may_retry => FIRST_DELAY * (1 << (tries - 1)),
            Err(Failure(_, Retry::After(delay))) if may_retry => delay,
            _ => {
                let outcome = outcome.map(|reply| to_json(&reply)).map_err(|Failure(error, _)| *error);
                return without_bound_secrets(Record { calls, ..Record::new(outcome) }, context, provider);
            }
        };
        if calls.last().is_some_and(|call| call.mode == Mode::Real) {
            tokio::time::sleep(delay.min(LONGEST_DELAY)).await;
        }
    }
}

/// A streamed answer is heard as the server sent it, and may spell a secret across several events.
fn without_bound_secrets(mut record: Record, context: &RunContext, provider: &Provider) -> Record {
    if let Ok(url) = Url::parse(provider.head["url"].as_str().unwrap_or_default()) {
        let bound = Secrets::bound(context.secrets_bound_to(&url));
        record.result.mask(&bound);
        record.error.mask(&bound);
    }
    record
}

fn interpret(response: &HostReply, listener: &mut Listener) -> Result<Reply, Failure> {
    let mut head: Value = serde_json::from_str(&response.json).unwrap_or_default();
    if let Ok(error) = serde_json::from_value::<StepError>(head["error"].take()) {
        let is_of_network = ["ConnectError", "ResponseError"].contains(&error.name.as_str());
        let retry = if is_of_network { Retry::WithBackoff } else { Retry::Never };
        return failed(error, retry);
    }
    let status = head["ok"]["status"].as_u64().unwrap_or_default();
    if status != 200 {
        let body = parse_bounded(&response.body).unwrap_or_else(|| String::from_utf8_lossy(&response.body).into());
        let header = items(&head["ok"]["headers"]).find(|pair| pair[0] == "retry-after");
        let asked = header.and_then(|pair| Duration::try_from_secs_f64(pair[1].as_str()?.trim().parse().ok()?).ok());
        let is_passing = matches!(status, 408 | 429 | 500..) && body["error"]["code"] != "insufficient_quota";
        let retry = if is_passing { asked.map_or(Retry::WithBackoff, Retry::After) } else { Retry::Never };
        let why = explanation(&body, &listener.context.secrets());
        return failed(model_error(format!("the model's server answered {status}: {why}")), retry);
    }
    let reply = listener.finish(&response.body);
    let secrets = listener.context.secrets();
    if let Some(failure) = &listener.failure {
        let why = explanation(failure, &secrets);
        return failed(model_error(format!("the model's server failed: {why}")), Retry::WithBackoff);
    }
    let refusal = reply.message["refusal"].as_str().filter(|why| !why.is_empty());
    if reply.stop.is_empty() {
        let start = secrets.shown(to_json(&String::from_utf8_lossy(&response.body)).get(), 200);
        let message = format!("the model's answer broke off, or is not in the provider's format: {start}");
        failed(model_error(message), Retry::Never)
    } else if refusal.is_some() || ["refusal", "content_filter"].contains(&&*reply.stop) {
        let message = format!("the model refused: {}", refusal.unwrap_or(&reply.stop));
        failed(model_error(message).named("ModelRefused"), Retry::Never)
    } else {
        Ok(reply)
    }
}
