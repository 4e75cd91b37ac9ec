//! What a parked run waits for, and the answers to it.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;
use stepbox_flow::Author;

use super::{Journal, StoreError, StoredRun};
use crate::flows::Form;
use crate::json::{Json, to_json};
use crate::{now_us, rfc3339};

const MAX_ANSWER_BYTES: usize = 1 << 20;
const MAX_NAME_BYTES: usize = 256;

/// Something that a run waits for.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Interaction {
    /// Its name in the run.
    pub id: String,
    /// `approval`, `sleep` or `retry`.
    pub kind: String,
    /// The step that it follows.
    pub step_id: String,
    /// That step's address.
    pub address: String,
    /// What to tell whoever answers. It comes from the flow or its step, so treat it as data.
    pub prompt: String,
    /// The JSON Schema of an answer, or null if any will do.
    pub schema: Value,
    /// The result of the step that asks, cut to 16 KiB.
    pub context: Box<RawValue>,
    /// How many approvals it takes.
    pub required: usize,
    /// How many it has.
    pub received: usize,
    /// When an approval expires or a sleep ends, in RFC 3339 form.
    pub due_at: String,
}

/// An answer to an approval. The default is a made-up yes with no content.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
#[non_exhaustive]
pub struct Answer {
    /// What the next step reads as `resume`.
    pub value: Box<RawValue>,
    /// The person who answers. Without one the answer is synthetic, which only a test run accepts.
    pub approver: Option<String>,
    /// The answer is no.
    pub deny: bool,
}

/// A wait as the run that drives it sees it.
pub(crate) struct Waiting {
    pub(crate) is_open: bool,
    pub(crate) due_us: u64,
    pub(crate) answers: Vec<Answer>,
}

impl Answer {
    /// The answer with the defaults of the form `schema` filled in, if it fits that.
    pub(crate) fn checked(&self, schema: &Value) -> Result<Self, String> {
        if self.value.get().len() > MAX_ANSWER_BYTES
            || self.approver.as_ref().is_some_and(|name| name.len() > MAX_NAME_BYTES)
        {
            return Err("an answer may be at most 1MiB, and a name 256 bytes".to_owned());
        }
        let form = Form::new(schema);
        if self.deny || form.is_open() {
            return Ok(self.clone());
        }
        let given = if self.value.get() == "null" { to_json(&serde_json::Map::new()) } else { self.value.clone() };
        let (value, unknown) = form.fill(&stepbox_flow::Json::new(given, Author::Data), Author::Data)?;
        match unknown.first() {
            Some(unknown) => Err(unknown.clone()),
            None => Ok(Self { value: value.raw().to_owned(), ..self.clone() }),
        }
    }
}

impl Journal {
    pub(crate) fn waiting(&self, key: &str) -> Result<Option<Waiting>, StoreError> {
        let query = "SELECT open, due_us, answers FROM waits WHERE run = ?1 AND key = ?2";
        let row = self.run.store.with(|db| {
            db.prepare_cached(query)?
                .query_row(params![self.run.number, key], |row| <(bool, i64, String)>::try_from(row))
                .optional()
        })?;
        row.map(|(is_open, due, answers)| Ok(Waiting { is_open, due_us: due as u64, answers: self.revealed(answers)? }))
            .transpose()
    }

    pub(crate) fn begin_wait(
        &self,
        key: &str,
        question: &Interaction,
        duration: Duration,
    ) -> Result<Waiting, StoreError> {
        let insert = "INSERT INTO waits (run, number, key, open, due_us, question)
                      SELECT ?1, coalesce(max(number), 0) + 1, ?2, TRUE, ?3, ?4 FROM waits WHERE run = ?1";
        let (due_us, question) = (now_us() + duration.as_micros() as u64, self.concealed(question));
        self.run.store.with(|db| {
            db.prepare_cached(insert)?.execute(params![self.run.number, key, due_us as i64, question.get()])
        })?;
        Ok(Waiting { is_open: true, due_us, answers: Vec::new() })
    }

    /// Takes no more answers, and gives the wait as it then stands.
    pub(crate) fn end_wait(&self, key: &str) -> Result<Option<Waiting>, StoreError> {
        let update = "UPDATE waits SET open = FALSE, due_us = min(due_us, ?3) WHERE run = ?1 AND key = ?2";
        self.run.store.with(|db| db.prepare_cached(update)?.execute(params![self.run.number, key, now_us() as i64]))?;
        let waiting = self.waiting(key)?;
        // Whoever answers has no session, so only now are the run's secrets known.
        if let Some(Waiting { answers, .. }) = waiting.as_ref().filter(|waiting| !waiting.answers.is_empty()) {
            let (update, answers) =
                ("UPDATE waits SET answers = ?3 WHERE run = ?1 AND key = ?2", self.concealed(answers));
            self.run.store.with(|db| db.execute(update, params![self.run.number, key, answers.get()]))?;
        }
        Ok(waiting)
    }
}

impl StoredRun {
    /// What the run waits for. It is empty once the run has ended.
    pub fn interactions(&self) -> Result<Vec<Interaction>, StoreError> {
        type Row = (i64, i64, String, String);
        let query = "SELECT waits.number, due_us, question, answers FROM waits JOIN runs ON run = runs.number
                     WHERE run = ?1 AND open AND ended_us IS NULL ORDER BY waits.number";
        let rows: Vec<Row> =
            self.store.with(|db| db.prepare(query)?.query_map([self.number], |row| row.try_into())?.collect())?;
        let interaction = |(number, due, question, answers): Row| {
            let received = self.store.parse::<Vec<Answer>>(&answers)?.len();
            Ok(Interaction { id: number.to_string(), received, due_at: rfc3339(due as u64), ..self.shown(question)? })
        };
        rows.into_iter().map(interaction).collect()
    }

    /// Whether something that the run waits for has come.
    pub(crate) fn is_due(&self) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM waits WHERE run = ?1 AND open AND due_us <= ?2 LIMIT 1";
        Ok(!self.store.column::<i64>(query, params![self.number, now_us() as i64])?.is_empty())
    }

    /// The last answer to each approval, by the address of the step that asked.
    pub(crate) fn last_answers(&self) -> Result<Vec<(String, Answer)>, StoreError> {
        let query = "SELECT json_array(question ->> 'address', answers -> '$[#-1]') FROM waits WHERE run = ?1 AND answers != '[]'";
        self.store.column::<String>(query, [self.number])?.into_iter().map(|row| self.shown(row)).collect()
    }

    /// Answers the interaction with this id, or the only one of the step with this id or address.
    /// In a test run, answering a sleep ends it. [`Executor::resume`](crate::Executor::resume) then carries the run on.
    pub fn answer(&self, interaction: &str, answer: &Answer) -> Result<(), StoreError> {
        self.require_unfinished()?;
        let question = self.find_interaction(interaction)?;
        let refused = |why: String| StoreError::Refused(why);
        let (is_approval, id) = (question.kind == "approval", &self.id);
        if !self.test && !is_approval {
            return Err(refused(format!(
                "only a test run can skip a wait, and {id} is not one; it goes on at {}",
                question.due_at
            )));
        }
        if !self.test && answer.approver.as_ref().is_none_or(|name| name.trim().is_empty()) {
            return Err(refused(format!(
                "the run {id} is not a test run, so it refuses a synthetic answer; name the person with --approver NAME"
            )));
        }
        let answer = answer
            .checked(&question.schema)
            .map_err(|why| refused(format!("the answer does not fit the form: {why}")))?;

        let now = now_us() as i64;
        let outcome = self.store.atomically(|db| {
            let query = "SELECT answers FROM waits WHERE run = ?1 AND number = ?2 AND open AND due_us > ?3";
            let answers: Option<String> =
                db.query_row(query, params![self.number, question.id, now], |row| row.get(0)).optional()?;
            let Some(mut answers) = answers.and_then(|answers| serde_json::from_str::<Vec<Answer>>(&answers).ok())
            else {
                return Ok(Err(format!(
                    "it has been settled or has expired; carry the run on with `stepbox runs resume {id}`"
                )));
            };
            if let Some(name) =
                answer.approver.as_ref().filter(|_| answers.iter().any(|old| old.approver == answer.approver))
            {
                return Ok(Err(format!("{name} has answered it already")));
            }
            let settles = answer.deny || answers.len() + 1 >= question.required;
            answers.extend(is_approval.then_some(answer));
            let update = "UPDATE waits SET answers = ?3, due_us = iif(?4, ?5, due_us) WHERE run = ?1 AND number = ?2";
            let answers: Json = to_json(&answers);
            db.execute(update, params![self.number, question.id, answers.get(), settles, now]).map(|_| Ok(()))
        })?;
        outcome.map_err(|why| refused(format!("cannot answer {interaction}: {why}")))
    }

    fn find_interaction(&self, name: &str) -> Result<Interaction, StoreError> {
        let all = self.interactions()?;
        let of_step: Vec<_> = all.iter().filter(|open| open.step_id == name || open.address == name).collect();
        let found = all.iter().find(|open| open.id == name).or(of_step.first().copied().filter(|_| of_step.len() == 1));
        found.cloned().ok_or_else(|| {
            let open: Vec<_> = all.iter().map(|open| format!("{} ({})", open.id, open.address)).collect();
            let open = if open.is_empty() {
                "nothing".to_owned()
            } else {
                stepbox_flow::listed(open.iter().map(String::as_str))
            };
            StoreError::NotFound(format!(
                "`{name}` does not name one interaction of the run {}; it waits for {open}",
                self.id
            ))
        })
    }
}
