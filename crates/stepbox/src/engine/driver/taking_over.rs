//! Answers from what finished in the failed run that this one goes on from.

use std::collections::HashMap;

use serde_json::value::RawValue;
use stepbox_flow::{Call, Halt};
use stepbox_policy::json::fields;
use stepbox_policy::listed;

use super::Driver;
use crate::engine::journal::{Entry, is_under, without_tries};
use crate::json::{Json, same, to_json};
use crate::overrides::without_indices;
use crate::time::now_us;
use crate::{ErrorKind, Mode, StepError, Warning};

/// The arguments that have another value now, and those that are only in one of the two.
fn compare_arguments(then: &str, now: &str) -> (Vec<String>, Vec<String>) {
    let (mut changed, mut unpaired) = (Vec::new(), Vec::new());
    // An imported step may have come without its arguments.
    if !then.starts_with('{') || !now.starts_with('{') {
        return (changed, unpaired);
    }
    let mut before: HashMap<_, _> = fields(then).collect();
    for (name, value) in fields(now) {
        match before.remove(&name) {
            Some(old) => changed.extend((!same(old, value)).then(|| name.into_owned())),
            None => unpaired.push(name.into_owned()),
        }
    }
    unpaired.extend(before.into_keys().map(String::from));
    unpaired.sort();
    (changed, unpaired)
}

impl Driver<'_> {
    /// The entry of the step or turn `key`, if it finished in the old run. It halts the run if the arguments, or the
    /// turn's `request`, have changed: the old result may be wrong for them, and to run would repeat the effects.
    pub(super) fn take_over(
        &self,
        key: &str,
        call: &Call<'_>,
        request: Option<&RawValue>,
    ) -> Result<Option<Entry>, Halt> {
        let Some(finished) = self.journal.finished() else { return Ok(None) };
        let Some(old) = finished.entries.get(&without_tries(key)) else { return Ok(None) };
        let args = request.unwrap_or_else(|| call.args.raw());
        let (address, mut record) = (&call.place.address, old.record.clone());
        let (changed, unpaired) = compare_arguments(old.args.get(), args.get());
        if !changed.is_empty() && !finished.kept.iter().any(|name| is_under(address, name)) {
            let (names, name) = (listed(changed.iter().map(String::as_str)), without_indices(address));
            let message = format!(
                "the step {address} finished in the old run, and these of its arguments have changed since: {names}. \
                 Resume with --keep {name} to take over its result all the same, or --rerun {name} to run it again"
            );
            let mut error = StepError::new(ErrorKind::Flow, message).named("StepChanged");
            error.step_id = Some((*call.place.module.id).into());
            return Err(Halt::Aborted(error));
        }
        if !changed.is_empty() || !unpaired.is_empty() {
            let names = listed(changed.iter().chain(&unpaired).map(String::as_str));
            let message = format!("its result was taken over, although these arguments have changed: {names}");
            record.warnings.push(Warning::new(message));
        }
        let entry = self.entry(call, Mode::TakenOver, now_us(), record);
        let (id, address, kind) = (old.id.clone(), old.address.clone(), old.kind.clone());
        Ok(Some(if kind == Entry::TURN { Entry { id, address, kind, args: args.to_owned(), ..entry } } else { entry }))
    }

    /// Tells a later run whether it asks an expression the same. A digest would let guesses at a secret be tried.
    pub(super) fn digest(&self, request: &stepbox_flow::Json) -> Json {
        if self.journal.run().is_none() || request.bytes() as u64 > self.job.limits.max_args {
            return Json::default();
        }
        let text = request.text();
        if !self.context.secrets().found_in(&text).is_empty() {
            return Json::default();
        }
        to_json(&&blake3::hash(text.as_bytes()).to_hex()[..32])
    }

    /// What the same expression gave for the same values in the old run, so that the clock and chance change nothing.
    pub(super) fn take_over_expression(&self, key: &str, digest: &RawValue) -> Option<Entry> {
        let old = self.journal.finished()?.entries.get(&without_tries(key))?;
        (digest.get() != "null" && old.args.get() == digest.get())
            .then(|| Entry { mode: Mode::TakenOver, ..Entry::new(old.args.clone(), old.record.clone()) })
    }
}
