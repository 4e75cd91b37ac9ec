//! Reads a model's answer as it arrives, and shows its text.

use std::sync::Arc;

use serde::de::Error;
use serde_json::Value;
use stepbox_policy::json::parse_bounded;

use super::conversation::{Assembler, Reply};
use super::stream::Events;
use crate::Event;
use crate::context::RunContext;

/// What was wrong with an answer that came with the status 200.
pub(super) enum Fault {
    /// The server's own error.
    Reported(Value),
    Malformed(serde_json::Error),
}

pub(super) struct Listener {
    events: Events,
    assembler: Box<dyn Assembler>,
    has_heard: bool,
    pub(super) is_stream: bool,
    pub(super) has_spoken: bool,
    /// Text that is held back because a secret may be starting in it.
    unsaid: String,
    fault: Option<Fault>,
    context: Arc<RunContext>,
    step: String,
}

/// The error in an event or in a whole answer, wherever the three formats put it.
fn error_in(event: &Value) -> Option<Fault> {
    let places = ["/error", "/response/error", "/choices/0/error"];
    let error = places.into_iter().filter_map(|place| event.pointer(place)).find(|error| !error.is_null());
    error.or((event["type"] == "error").then_some(event)).cloned().map(Fault::Reported)
}

impl Listener {
    /// `step` is the agent's address.
    pub(super) fn new(assembler: Box<dyn Assembler>, context: Arc<RunContext>, step: String) -> Self {
        Self {
            events: Events::default(),
            assembler,
            has_heard: false,
            is_stream: false,
            has_spoken: false,
            unsaid: String::new(),
            fault: None,
            context,
            step,
        }
    }

    pub(super) fn say(&mut self, more: &str, is_last: bool) {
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

    pub(super) fn hear(&mut self, bytes: &[u8]) {
        self.has_heard = true;
        for event in self.events.feed(bytes) {
            self.is_stream = true;
            if self.fault.is_none() {
                self.fault = self.take(&event).err();
            }
        }
    }

    fn take(&mut self, data: &str) -> Result<(), Fault> {
        let event = parse_bounded(data.as_bytes()).unwrap_or_default();
        match event.as_object() {
            None => {
                return Err(Fault::Malformed(Error::custom("an event is not a JSON object, or has too many values")));
            }
            // It only keeps the connection alive.
            Some(fields) if fields.is_empty() => return Ok(()),
            Some(_) => {}
        }
        error_in(&event).map_or(Ok(()), Err)?;
        let text = self.assembler.take(event).map_err(Fault::Malformed)?;
        if !text.is_empty() {
            self.say(&text, false);
        }
        Ok(())
    }

    /// `body` is all of the response.
    pub(super) fn finish(&mut self, body: &[u8]) -> Result<Reply, Fault> {
        if let Some(whole) = parse_bounded(body).filter(Value::is_object) {
            error_in(&whole).map_or(Ok(()), Err)?;
            self.assembler.take_whole(whole).map_err(Fault::Malformed)?;
        } else {
            // A stub or a recording gives the whole stream at once.
            self.hear(if self.has_heard { b"" } else { body });
            self.hear(b"\n\n");
            self.say("", true);
        }
        self.fault.take().map_or_else(|| self.assembler.finish().map_err(Fault::Malformed), Err)
    }
}
