//! What a parked run waits for, and the answers to it.

use std::time::Duration;

use rusqlite::{OptionalExtension, params};
use serde::{Deserialize, Serialize};
use serde_json::Value;
use serde_json::value::RawValue;

use super::StoreError;
use super::lease::Lease;
use super::run::StoredRun;
use super::seal::Row;
use crate::Answer;
use crate::json::to_json;
use crate::secrets::{Mask, Secrets};
use crate::time::{now_us, rfc3339};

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

impl Mask for Interaction {
    fn mask(&mut self, secrets: &Secrets) {
        self.prompt.mask(secrets);
        self.context.mask(secrets);
    }
}

/// A wait as the run that drives it sees it.
pub(crate) struct Wait {
    pub(crate) is_open: bool,
    pub(crate) due_us: u64,
    /// A list of [`Answer`].
    pub(crate) answers: Row,
}

impl Lease {
    /// Gives the time at which the wait is due.
    pub(crate) fn begin_wait(&self, key: &str, question: Row, duration: Duration) -> Result<u64, StoreError> {
        let insert = "INSERT INTO waits (run, number, key, open, due_us, question)
            SELECT ?1, coalesce(max(number), 0) + 1, ?2, TRUE, ?3, ?4 FROM waits WHERE run = ?1";
        let (due_us, question) = (now_us() + duration.as_micros() as u64, self.run.store.text(question)?);
        self.write(|db| db.prepare_cached(insert)?.execute(params![self.run.number, key, due_us as i64, question]))?;
        Ok(due_us)
    }

    /// Takes no more answers.
    pub(crate) fn end_wait(&self, key: &str) -> Result<(), StoreError> {
        let update = "UPDATE waits SET open = FALSE, due_us = min(due_us, ?3) WHERE run = ?1 AND key = ?2";
        self.write(|db| db.prepare_cached(update)?.execute(params![self.run.number, key, now_us() as i64])).map(drop)
    }

    /// Writes down an approval that was settled before this run began.
    pub(crate) fn add_settled(&self, key: &str, question: Row, answers: Row) -> Result<(), StoreError> {
        let insert = "INSERT INTO waits (run, number, key, open, due_us, question, answers)
            SELECT ?1, coalesce(max(number), 0) + 1, ?2, FALSE, ?3, ?4, ?5 FROM waits WHERE run = ?1";
        let store = &self.run.store;
        let values = params![self.run.number, key, now_us() as i64, store.text(question)?, store.text(answers)?];
        self.write(|db| db.execute(insert, values)).map(drop)
    }

    pub(crate) fn replace_answers(&self, key: &str, answers: Row) -> Result<(), StoreError> {
        let (update, answers) =
            ("UPDATE waits SET answers = ?3 WHERE run = ?1 AND key = ?2", self.run.store.text(answers)?);
        self.write(|db| db.execute(update, params![self.run.number, key, answers])).map(drop)
    }
}

impl StoredRun {
    pub(crate) fn wait(&self, key: &str) -> Result<Option<Wait>, StoreError> {
        let query = "SELECT open, due_us, answers FROM waits WHERE run = ?1 AND key = ?2";
        let found: Option<(bool, i64, String)> = self.store.with(|db| {
            db.prepare_cached(query)?.query_row(params![self.number, key], |row| row.try_into()).optional()
        })?;
        found
            .map(|(is_open, due, answers)| Ok(Wait { is_open, due_us: due as u64, answers: self.open(answers)? }))
            .transpose()
    }

    /// The waits that meet the SQL condition `filter`, with their answers, and with secrets masked.
    fn waits(&self, filter: &str) -> Result<Vec<(Interaction, Vec<Answer>)>, StoreError> {
        type Columns = (i64, i64, String, String);
        let query = format!(
            "SELECT waits.number, due_us, question, answers FROM waits JOIN runs ON run = runs.number
            WHERE run = ?1 AND {filter} ORDER BY waits.number"
        );
        let rows: Vec<Columns> =
            self.store.with(|db| db.prepare(&query)?.query_map([self.number], |row| row.try_into())?.collect())?;
        let read = |(number, due, question, answers): Columns| {
            let answers: Vec<Answer> = self.shown(self.open(answers)?)?;
            let question = self.shown(self.open(question)?)?;
            Ok((
                Interaction {
                    id: number.to_string(),
                    received: answers.len(),
                    due_at: rfc3339(due as u64),
                    ..question
                },
                answers,
            ))
        };
        rows.into_iter().map(read).collect()
    }

    /// What the run waits for. It is empty once the run has ended.
    pub fn interactions(&self) -> Result<Vec<Interaction>, StoreError> {
        Ok(self.waits("open AND ended_us IS NULL")?.into_iter().map(|(question, _)| question).collect())
    }

    /// The keys of the waits that are over, oldest first.
    pub(crate) fn ended_waits(&self) -> Result<Vec<String>, StoreError> {
        self.store.column("SELECT key FROM waits WHERE run = ?1 AND NOT open ORDER BY number", [self.number])
    }

    /// Whether something that the run waits for has come.
    pub(crate) fn is_due(&self) -> Result<bool, StoreError> {
        let query = "SELECT 1 FROM waits WHERE run = ?1 AND open AND due_us <= ?2 LIMIT 1";
        Ok(!self.store.column::<i64>(query, params![self.number, now_us() as i64])?.is_empty())
    }

    /// The last answer to each approval, by the address of the step that asked.
    pub(crate) fn last_answers(&self) -> Result<Vec<(String, Answer)>, StoreError> {
        let last = |(question, mut answers): (Interaction, Vec<_>)| Some((question.address, answers.pop()?));
        Ok(self.waits("answers != '[]'")?.into_iter().filter_map(last).collect())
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
        self.store.atomically(|db| {
            let query = "SELECT answers FROM waits WHERE run = ?1 AND number = ?2 AND open AND due_us > ?3";
            let earlier = db.query_row(query, params![self.number, question.id, now], |row| row.get(0)).optional()?;
            let (answers, settles) = match self.with_answer(earlier, &question, answer) {
                Ok(added) => added,
                Err(StoreError::Refused(why)) => {
                    return Ok(Err(refused(format!("cannot answer {interaction}: {why}"))));
                }
                Err(error) => return Ok(Err(error)),
            };
            let update = "UPDATE waits SET answers = ?3, due_us = iif(?4, ?5, due_us) WHERE run = ?1 AND number = ?2";
            db.execute(update, params![self.number, question.id, answers, settles, now]).map(|_| Ok(()))
        })?
    }

    /// The new text of a wait's answers, and whether they settle it.
    fn with_answer(
        &self,
        earlier: Option<String>,
        question: &Interaction,
        answer: Answer,
    ) -> Result<(String, bool), StoreError> {
        let Some(earlier) = earlier else {
            let advice = format!("carry the run on with `stepbox runs resume {}`", self.id);
            return Err(StoreError::Refused(format!("it has been settled or has expired; {advice}")));
        };
        if question.kind != "approval" {
            return Ok((earlier, true));
        }
        let mut answers: Vec<Answer> = self.store.parse(&self.open(earlier)?.json)?;
        if let Some(name) =
            answer.approver.as_ref().filter(|_| answers.iter().any(|old| old.approver == answer.approver))
        {
            return Err(StoreError::Refused(format!("{name} has answered it already")));
        }
        let settles = answer.deny || answers.len() + 1 >= question.required;
        answers.push(answer);
        // Whoever answers does not know the run's secrets, so the answers stay sealed until the run reads them.
        Ok((self.store.sealed(Row::new(to_json(&answers).get().to_owned(), Vec::new()))?, settles))
    }

    fn find_interaction(&self, name: &str) -> Result<Interaction, StoreError> {
        let all = self.interactions()?;
        // A resume link names its approval by the key, since ids and addresses can be ambiguous.
        let query = "SELECT number FROM waits WHERE run = ?1 AND key = ?2";
        let number = self.store.column::<i64>(query, params![self.number, name])?.pop().map(|it| it.to_string());
        let of_step: Vec<_> = all.iter().filter(|open| open.step_id == name || open.address == name).collect();
        let found = all.iter().find(|open| open.id == number.as_deref().unwrap_or(name));
        let found = found.or(of_step.first().copied().filter(|_| of_step.len() == 1));
        found.cloned().ok_or_else(|| {
            let open: Vec<_> = all.iter().map(|open| format!("{} ({})", open.id, open.address)).collect();
            let open = if open.is_empty() {
                "nothing".to_owned()
            } else {
                stepbox_policy::listed(open.iter().map(String::as_str))
            };
            StoreError::NotFound(format!(
                "`{name}` does not name one interaction of the run {}; it waits for {open}",
                self.id
            ))
        })
    }
}
