//! What the driver does for the agents of a flow.

use std::sync::Arc;

use futures::future::BoxFuture;
use serde_json::Value;
use stepbox_flow::{Call, Definition, Halt, Module};

use super::Driver;
use crate::agent::{Admission, AgentHost, Question, RecordedTurn, ask_model};
use crate::context::RunContext;
use crate::engine::journal::{Entry, without_tries};
use crate::json::{Json, to_json};
use crate::tasks::locked;
use crate::time::now_us;
use crate::{Event, Flow, Mode, Record, Warning};

fn turn_key(call: &Call<'_>, number: usize) -> String {
    format!("{}@{number}", call.place.key)
}

impl AgentHost for Driver<'_> {
    fn context(&self) -> &Arc<RunContext> {
        &self.context
    }

    fn flow(&self) -> &Flow {
        self.flow
    }

    fn schema_of<'f>(&'f self, flow: &'f Definition, module: &'f Module) -> BoxFuture<'f, Value> {
        Box::pin(self.engine.module_schema(self.flow, flow, module))
    }

    fn warn(&self, warning: Warning) {
        locked(&self.report).warn(warning);
    }

    fn emit(&self, event: &Event<'_>) {
        if self.clock.is_live() {
            self.context.options.emit(event);
        }
    }

    fn recorded_turn(&self, call: &Call<'_>, number: usize) -> Result<Option<RecordedTurn>, Halt> {
        let key = turn_key(call, number);
        let taken_over = || self.journal.finished()?.entries.get(&without_tries(&key)).cloned();
        Ok(self.journal.get::<Entry>(&key)?.or_else(taken_over).map(|entry| RecordedTurn {
            url: entry.recording.calls.first().map(|call| call.field("url")),
            request: entry.args,
            version: entry.request_version,
        }))
    }

    fn turn<'f>(
        &'f self,
        call: &'f Call<'f>,
        number: usize,
        question: Question,
    ) -> BoxFuture<'f, Result<Record, Halt>> {
        let key = move || turn_key(call, number);
        let ask = move |job| async move {
            self.clock.go_live();
            let (request, request_version) = (question.first_request(), question.version);
            if let Some(entry) = self.take_over(&key(), call, Some(&request))? {
                return Ok(Entry { request_version, ..entry });
            }
            let (id, started_at_us) = (format!("turn{number}"), now_us());
            let record = ask_model(self.engine.clone(), &self.context, call, &question, job).await;
            let mode = record.calls.last().map_or(Mode::Real, |call| call.mode);
            let address = format!("{}/{id}", call.place.address);
            Ok(Entry {
                id,
                address,
                kind: Entry::TURN.to_owned(),
                args: request,
                request_version,
                ..self.entry(call, mode, started_at_us, record)
            })
        };
        Box::pin(async move {
            let entry = self.journaled(&key(), ask).await?;
            self.clock.catch_up_to(entry.started_at_us + entry.duration_us);
            locked(&self.report).add_turn(&entry, &self.context.secrets());
            Ok(entry.record)
        })
    }

    fn admit<'f>(&'f self, key: String, tool: &'f str, args: Json) -> BoxFuture<'f, Result<Admission, Halt>> {
        Box::pin(async move {
            if let Some(decided) = self.journal.get(&key)? {
                return Ok(decided);
            }
            let decided = self.context.admit_call(tool, None, &args, None).await;
            self.journal.note(&key, &to_json(&decided)).map(|()| decided)
        })
    }
}
