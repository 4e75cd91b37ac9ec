//! One request to a model. It goes through the door, and so meets the policy, stubs and recording of any other.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use bytes::Bytes;
use serde_json::Value;
use stepbox_flow::{Call, Halt};
use stepbox_sandbox::Host;

use super::conversation::{Assembler, Reply, items};
use super::provider::Provider;
use super::stream::Events;
use crate::door::StepHost;
use crate::flows::{Driver, Pass};
use crate::json::{Json, abridged, to_json};
use crate::session::{Job, Session};
use crate::store::Entry;
use crate::testing::{Tape, replaying};
use crate::{ErrorKind, Event, Mode, Record, StepError, locked, now_us};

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
    session: Arc<Session>,
    step: String,
}

impl Listener {
    fn say(&mut self, more: &str, is_last: bool) {
        self.has_spoken |= !more.is_empty();
        let Some(events) = &self.session.options.events else { return };
        let secrets = locked(&self.session.secrets);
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
        if let Ok(whole) = serde_json::from_slice::<Value>(body) {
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

/// A failed request, and whether another may go better: after the given time, or after our own.
struct Setback(StepError, Option<Option<Duration>>);

fn model_error(message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named("ModelError")
}

fn explanation(body: &Value) -> String {
    let error = body.get("error").unwrap_or(body);
    let text = error["message"].as_str().or(error.as_str()).map_or_else(|| error.to_string(), str::to_owned);
    text[..text.floor_char_boundary(1000)].to_owned()
}

impl Driver<'_> {
    /// The model's answer to `request`, which is the turn `number` of the agent at `call`.
    pub(super) async fn turn(
        &self,
        call: &Call<'_>,
        number: usize,
        provider: &Provider,
        request: Json,
    ) -> Result<Result<Reply, StepError>, Halt> {
        let (key, id) = (format!("{}@{number}", call.place.key), format!("turn{number}"));
        let address = format!("{}/{id}", call.place.address);
        let entry = match (self.recall::<Entry>(&key)?, &self.pass) {
            (Some(entry), Pass::Live { .. } | Pass::Probe(_)) => entry,
            (recorded, pass) => {
                self.go_live();
                let (started_at_us, job) = (now_us(), self.job_for(&key));
                let (job, tape) = if matches!(pass, Pass::Replay) {
                    replaying(job, recorded.as_ref(), started_at_us)
                } else {
                    (job, Tape::new(None))
                };
                let record = self.ask_model(call, provider, &request, Job { tape: Some(tape.clone()), ..job }).await;
                let mode = record.calls.last().map_or(Mode::Real, |call| call.mode);
                let mut entry = Entry {
                    id,
                    address,
                    kind: "turn".to_owned(),
                    args: request,
                    ..self.entry(call, mode, started_at_us, record)
                };
                if matches!(pass, Pass::Replay) {
                    locked(&self.findings).compare(Some(&entry.address), recorded.as_ref(), &entry, &tape);
                } else {
                    entry.recording = tape.recording();
                    self.write(&key, &entry)?;
                }
                entry
            }
        };
        self.recalled(entry.started_at_us + entry.duration_us);
        locked(&self.report).add_turn(&entry, &locked(&self.session.secrets));
        Ok(entry.record.into_result().map(|reply| serde_json::from_str(reply.get()).unwrap_or_default()))
    }

    async fn ask_model(&self, call: &Call<'_>, provider: &Provider, request: &Json, job: Job) -> Record {
        let (mut calls, mut tries) = (Vec::<crate::Call>::new(), 0);
        let patience = call.timeout.map_or(job.limits.timeout, |own| own.min(job.limits.timeout));
        loop {
            tries += 1;
            let listener: Arc<Mutex<Listener>> = Arc::new(Mutex::new(Listener {
                events: Events::default(),
                assembler: provider.assembler(),
                has_heard: false,
                has_spoken: false,
                unsaid: String::new(),
                failure: None,
                session: self.session.clone(),
                step: call.place.address.clone(),
            }));
            let heard = listener.clone();
            let host = Arc::new(
                StepHost::new(self.session.clone(), job.clone(), None, None)
                    .listening(move |bytes: &[u8]| locked(&heard).hear(bytes)),
            );
            let sent = host
                .clone()
                .start(provider.head.to_string().as_bytes(), Bytes::copy_from_slice(request.get().as_bytes()));
            let outcome: Result<Reply, Setback> = match tokio::time::timeout(patience, sent).await {
                Ok(answer) => interpret(&answer, &mut locked(&listener)),
                Err(_) => {
                    let message =
                        format!("the model did not finish its answer within {patience:?}; raise that with --timeout");
                    Err(Setback(StepError::new(ErrorKind::Timeout, message), None))
                }
            };
            let mut record = Record::new(Ok(Json::default()));
            host.complete(&mut record);
            calls.append(&mut record.calls);
            let outcome = match outcome {
                // Text that has been shown cannot be taken back.
                Err(Setback(_, Some(asked))) if tries < MAX_TRIES && !locked(&listener).has_spoken => {
                    if calls.last().is_some_and(|call| call.mode == Mode::Real) {
                        tokio::time::sleep(asked.unwrap_or(FIRST_DELAY * (1 << (tries - 1))).min(LONGEST_DELAY)).await;
                    }
                    continue;
                }
                outcome => outcome.map(|reply| to_json(&reply)).map_err(|Setback(error, _)| error),
            };
            return Record { calls, ..Record::new(outcome) };
        }
    }
}

fn interpret(answer: &stepbox_sandbox::Answer, listener: &mut Listener) -> Result<Reply, Setback> {
    let mut reply: Value = serde_json::from_str(&answer.json).unwrap_or_default();
    if let Ok(error) = serde_json::from_value::<StepError>(reply["error"].take()) {
        let again = (error.name == "ConnectError").then_some(None);
        return Err(Setback(error, again));
    }
    let status = reply["ok"]["status"].as_u64().unwrap_or_default();
    if status != 200 {
        let body: Value =
            serde_json::from_slice(&answer.body).unwrap_or_else(|_| String::from_utf8_lossy(&answer.body).into());
        let header = items(&reply["ok"]["headers"]).find(|pair| pair[0] == "retry-after");
        let asked = header.and_then(|pair| Duration::try_from_secs_f64(pair[1].as_str()?.trim().parse().ok()?).ok());
        let again =
            (matches!(status, 408 | 429 | 500..) && body["error"]["code"] != "insufficient_quota").then_some(asked);
        return Err(Setback(
            model_error(format!("the model's server answered {status}: {}", explanation(&body))),
            again,
        ));
    }
    let reply = listener.finish(&answer.body);
    match &listener.failure {
        Some(failure) => {
            Err(Setback(model_error(format!("the model's server failed: {}", explanation(failure))), Some(None)))
        }
        None if reply.stop.is_empty() => {
            let start = abridged(to_json(&String::from_utf8_lossy(&answer.body)), 200);
            Err(Setback(
                model_error(format!("the model's answer broke off, or is not in the provider's format: {start}")),
                None,
            ))
        }
        None if ["refusal", "content_filter"].contains(&&*reply.stop)
            || reply.message["refusal"].as_str().is_some_and(|why| !why.is_empty()) =>
        {
            let why = reply.message["refusal"].as_str().unwrap_or(&reply.stop);
            Err(Setback(model_error(format!("the model refused: {why}")).named("ModelRefused"), None))
        }
        None => Ok(reply),
    }
}
