//! Sleeps and approvals: waited out in place, skipped in a test, or parked in the store.

use std::sync::atomic::Ordering;
use std::time::Duration;

use serde_json::Value;
use stepbox_flow::{Approval, Author, Halt, Json, Place, Suspend, Verdict, Wait};
use stepbox_policy::format_duration;

use super::report::shown;
use super::{Driver, Pass};
use crate::store::Waiting;
use crate::testing::Subject;
use crate::{Answer, ErrorKind, Interaction, StepError, Warning, locked, now_us};

const SYNTHETIC_APPROVER: &str = "a synthetic answer";
const MAX_PROMPT_BYTES: usize = 4096;

fn question(place: &Place<'_>, kind: &str, prompt: String) -> Interaction {
    Interaction {
        id: String::new(),
        kind: kind.to_owned(),
        step_id: place.module.id.to_string(),
        address: place.address.clone(),
        prompt,
        schema: Value::Null,
        context: Box::default(),
        required: 0,
        received: 0,
        due_at: String::new(),
    }
}

/// `None` while more answers are needed.
fn verdict_of(answers: &[Answer], required: usize) -> Option<Verdict> {
    let name = |answer: &Answer| answer.approver.clone().unwrap_or_else(|| SYNTHETIC_APPROVER.to_owned());
    if let Some(refusal) = answers.iter().find(|answer| answer.deny) {
        return Some(Verdict::Refused(name(refusal)));
    }
    let values = answers.iter().map(|answer| Json::new(answer.value.clone(), Author::Data));
    (answers.len() >= required).then(|| {
        Verdict::Approved(Approval { answers: values.collect(), approvers: answers.iter().map(name).collect() })
    })
}

impl Driver<'_> {
    pub(super) async fn wait(&self, place: &Place<'_>, why: Wait, duration: Duration) -> Result<(), Halt> {
        let until_us = self.waited_us.load(Ordering::Relaxed).saturating_add(duration.as_micros() as u64);
        if !duration.is_zero() {
            self.wait_out(place, why, duration).await?;
        }
        self.waited_us.fetch_max(until_us, Ordering::Relaxed);
        Ok(())
    }

    async fn wait_out(&self, place: &Place<'_>, why: Wait, duration: Duration) -> Result<(), Halt> {
        let (options, kind) = (&self.session.options, if why == Wait::Sleep { "sleep" } else { "retry" });
        let (key, skips) = (format!("{}?{kind}", place.key), options.test.as_ref().is_some_and(|test| test.skip_waits));
        let Some(journal) = self.journal else {
            if !skips {
                tokio::time::sleep(duration).await;
            }
            return Ok(());
        };
        let due_us = match (journal.waiting(&key)?, &self.pass) {
            (Some(Waiting { is_open: false, due_us, .. }), _) => {
                self.recalled(due_us);
                return Ok(());
            }
            (Some(Waiting { due_us, .. }), Pass::Live { .. }) => due_us,
            (Some(_), _) => return Err(Halt::Parked),
            (None, Pass::Live { .. }) if !skips => {
                let (id, time) =
                    (&place.module.id, format_duration(Duration::from_millis(duration.as_millis() as u64)));
                let prompt = if why == Wait::Sleep {
                    format!("sleeps for {time} after {id}")
                } else {
                    format!("tries {id} again after {time}")
                };
                journal.begin_wait(&key, &question(place, kind, prompt), duration)?.due_us
            }
            (None, _) => return Ok(()),
        };
        self.go_live();
        let left = Duration::from_micros(if skips { 0 } else { due_us.saturating_sub(now_us()) });
        if left > options.flow.park_after {
            return Err(Halt::Parked);
        }
        tokio::time::sleep(left).await;
        Ok(journal.end_wait(&key).map(drop)?)
    }

    pub(super) fn verdict(&self, place: &Place<'_>, suspend: &Suspend, result: &Json) -> Result<Verdict, Halt> {
        if let Some(verdict) = self.scripted_verdict(place, suspend)? {
            return Ok(verdict);
        }
        let Some(journal) = self.journal else {
            if self.settings.takes_turns {
                return Err(Halt::Parked);
            }
            let message = format!(
                "step {} waits for an approval, and a run that is not stored cannot be answered",
                place.address
            );
            locked(&self.report).warn(Warning { step_id: Some(place.module.id.to_string()), ..Warning::new(message) });
            return Err(Halt::Parked);
        };
        let key = format!("{}?approval", place.key);
        let mut waiting = journal.waiting(&key)?;
        if matches!(self.pass, Pass::Live { .. }) {
            match &waiting {
                None => drop(journal.begin_wait(&key, &self.ask(place, suspend, result), suspend.timeout)?),
                // The answer that settles a wait also makes it due.
                Some(Waiting { is_open: true, due_us, .. }) if *due_us <= now_us() => {
                    waiting = journal.end_wait(&key)?
                }
                Some(_) => {}
            }
        }
        let Waiting { due_us, answers, .. } = waiting.filter(|waiting| !waiting.is_open).ok_or(Halt::Parked)?;
        self.recalled(due_us);
        Ok(verdict_of(&answers, suspend.required).unwrap_or(Verdict::Expired))
    }

    /// A test's own answer counts for as many approvals as it takes.
    fn scripted_verdict(&self, place: &Place<'_>, suspend: &Suspend) -> Result<Option<Verdict>, Halt> {
        let answers = self.session.options.test.iter().flat_map(|test| &test.answers);
        let subject = Subject::at(place, self.flow.path());
        let Some((name, answer)) =
            answers.filter(|(name, _)| subject.answers_to(name)).max_by_key(|(name, _)| name.len())
        else {
            return Ok(None);
        };
        let misfit = |why| {
            Halt::Aborted(StepError::new(
                ErrorKind::BadArgs,
                format!("the answer for `{name}` does not fit the form: {why}"),
            ))
        };
        self.session.note_use("answer", name);
        let count = suspend.required.min(100);
        Ok(verdict_of(&vec![answer.checked(&suspend.schema).map_err(misfit)?; count], count))
    }

    fn ask(&self, place: &Place<'_>, suspend: &Suspend, result: &Json) -> Interaction {
        let (module, secrets) = (place.module, locked(&self.session.secrets));
        let own = result
            .get("description")
            .and_then(Json::string)
            .or_else(|| Some(module.summary.clone()).filter(|text| !text.is_empty()));
        let mut prompt = secrets.mask(own.unwrap_or_else(|| format!("Approve the step {}", module.id)));
        prompt.truncate(prompt.floor_char_boundary(MAX_PROMPT_BYTES));
        let (schema, context) = (suspend.schema.clone(), shown(result.raw(), &secrets));
        Interaction { schema, context, required: suspend.required, ..question(place, "approval", prompt) }
    }
}
