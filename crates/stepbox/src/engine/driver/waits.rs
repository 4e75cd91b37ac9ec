//! Sleeps and approvals: waited out in place, skipped in a test, or parked in the store.

use std::time::Duration;

use serde_json::Value;
use stepbox_flow::{Approval, Halt, Json, Place, Suspend, Verdict, Wait};
use stepbox_policy::format_duration;

use super::Driver;
use crate::engine::journal::{Settled, Sleep};
use crate::engine::report::shown;
use crate::tasks::locked;
use crate::time::now_us;
use crate::{Answer, Author, ErrorKind, Interaction, StepError, Warning};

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

fn approval_key(place: &Place<'_>) -> String {
    format!("{}?approval", place.key)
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
        let total = self.clock.waited().saturating_add(duration);
        if !duration.is_zero() {
            self.wait_out(place, why, duration).await?;
        }
        self.clock.note_waited(total);
        Ok(())
    }

    async fn wait_out(&self, place: &Place<'_>, why: Wait, duration: Duration) -> Result<(), Halt> {
        let (id, time) = (&place.module.id, format_duration(Duration::from_millis(duration.as_millis() as u64)));
        let (kind, prompt) = match why {
            Wait::Sleep => ("sleep", format!("sleeps for {time} after {id}")),
            Wait::Retry => ("retry", format!("tries {id} again after {time}")),
        };
        let (key, options) = (format!("{}?{kind}", place.key), &self.context.options);
        let question = (!options.skips_waits()).then(|| question(place, kind, prompt));
        let due_us = match self.journal.sleep(&key, question, duration)? {
            Sleep::Skipped => return Ok(()),
            Sleep::EndedAt(time_us) => {
                self.clock.catch_up_to(time_us);
                return Ok(());
            }
            Sleep::Until(due_us) => due_us,
        };
        self.clock.go_live();
        if !options.skips_waits() {
            let left = Duration::from_micros(due_us.saturating_sub(now_us()));
            if left > options.flow.park_after && self.journal.run().is_some() {
                return Err(Halt::Parked);
            }
            tokio::time::sleep(left).await;
        }
        self.journal.end_sleep(&key)
    }

    /// The key of the approval that follows the step at `place`, by which `runs answer` finds it.
    pub(super) fn answerable_approval(&self, place: &Place<'_>) -> Option<String> {
        (place.module.suspend.is_some() && !self.is_started_by_step()).then(|| approval_key(place))
    }

    pub(super) fn verdict(&self, place: &Place<'_>, suspend: &Suspend, result: &Json) -> Result<Verdict, Halt> {
        if let Some(verdict) = self.scripted_verdict(place, suspend)? {
            return Ok(verdict);
        }
        if self.journal.run().is_none() && !self.settings.takes_turns && !self.is_started_by_step() {
            let message = format!(
                "step {} waits for an approval, and a run that is not stored cannot be answered",
                place.address
            );
            locked(&self.report).warn(Warning { step_id: Some(place.module.id.to_string()), ..Warning::new(message) });
        }
        let (key, question) = (approval_key(place), || self.ask(place, suspend, result));
        let Settled { at_us, answers } =
            self.journal.approval(&key, &question, suspend.timeout)?.ok_or(Halt::Parked)?;
        self.clock.catch_up_to(at_us);
        Ok(verdict_of(&answers, suspend.required).unwrap_or(Verdict::Expired))
    }

    /// A test's own answer counts for as many approvals as it takes.
    fn scripted_verdict(&self, place: &Place<'_>, suspend: &Suspend) -> Result<Option<Verdict>, Halt> {
        let answers = self.context.options.test.iter().flat_map(|test| &test.answers);
        let subject = self.subject_at(place);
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
        self.context.note_use("answer", name);
        let count = suspend.required.min(100);
        Ok(verdict_of(&vec![answer.checked(&suspend.schema).map_err(misfit)?; count], count))
    }

    fn ask(&self, place: &Place<'_>, suspend: &Suspend, result: &Json) -> Interaction {
        let (module, secrets) = (place.module, self.context.secrets());
        let own = result
            .get("description")
            .and_then(|text| text.string())
            .or_else(|| Some(module.summary.clone()).filter(|text| !text.is_empty()));
        let mut prompt = secrets.mask(own.unwrap_or_else(|| format!("Approve the step {}", module.id)));
        prompt.truncate(prompt.floor_char_boundary(MAX_PROMPT_BYTES));
        let (schema, context) = (suspend.schema.clone(), shown(result, &secrets));
        Interaction { schema, context, required: suspend.required, ..question(place, "approval", prompt) }
    }
}
