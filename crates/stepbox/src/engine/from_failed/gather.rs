//! Decides which steps of a failed run count as finished.

use std::collections::{BTreeMap, BTreeSet};

use stepbox_flow::Target;
use stepbox_policy::json::fields;

use super::places::{is_handler, locate, step_at};
use crate::engine::journal::{
    Entry, FINISHED_KEY, Finished, Gap, IMPORTED_KEY, Imported, ImportedStep, Reader, address_in, without_tries,
};
use crate::host::Recording;
use crate::store::CHANGES_KEY;
use crate::{Answer, Flow, Mode, Record, StoreError, Warning};

fn has_field(record: &Record, name: &str, holds: impl Fn(&str) -> bool) -> bool {
    let result = record.result.get();
    result.starts_with('{') && fields(result).any(|(key, value)| key == name && holds(value))
}

/// The keys of expressions end in a count, and those of other decisions do not.
fn holds_entry(key: &str) -> bool {
    key.rsplit_once('?').is_none_or(|(_, end)| end.parse::<usize>().is_ok())
}

/// Tells the failures that the old run went on from, which are results like any other, from those that ended it.
struct Tolerance<'a> {
    recorded: &'a Flow,
    /// The addresses of the failure modules that answered with `recover: true`.
    recovered: BTreeSet<String>,
}

impl Tolerance<'_> {
    /// Whether a holder of `address`, or a failure module, let the run go on after a failure there.
    fn of_surroundings(&self, address: &str) -> bool {
        let is_recovered =
            address.match_indices('/').any(|(end, _)| self.recovered.contains(&format!("{}/failure", &address[..end])));
        let mut holders = locate(self.recorded, address).unwrap_or_default();
        holders.pop();
        // A tool's error goes to the model.
        let is_agent = |target: &Target| matches!(target, Target::Agent { .. });
        is_recovered
            || holders.iter().any(|holder| {
                holder.module.tolerates_failure(holder.index)
                    || holder.module.step().is_some_and(|step| is_agent(&step.target))
            })
    }

    fn of_failure(&self, address: &str) -> bool {
        let step = step_at(self.recorded, address).filter(|_| !is_handler(address));
        step.is_some_and(|step| step.module.tolerates_failure(None)) || self.of_surroundings(address)
    }

    /// Whether an approval with these answers let the run go on.
    fn of_approval(&self, address: &str, answers: &[Answer]) -> bool {
        let Some(asker) = step_at(self.recorded, address).map(|step| step.module) else { return false };
        is_approved(asker, answers) || asker.tolerates_refusal() || self.of_surroundings(address)
    }
}

pub(super) fn is_approved(asker: &stepbox_flow::Module, answers: &[Answer]) -> bool {
    asker.suspend.as_ref().is_some_and(|suspend| answers.len() >= suspend.required)
        && answers.iter().all(|answer| !answer.deny)
}

/// All that the run of `reader` finished or had taken over itself, and what finished with an outcome that is not known.
pub(super) fn gather(reader: &Reader, recorded: &Flow) -> Result<(Finished, Vec<Gap>), StoreError> {
    let earlier = reader.structure::<Finished>(FINISHED_KEY)?.unwrap_or_default();
    let mut finished = Finished { kept: Vec::new(), warnings: Vec::new(), ..earlier };
    let (own, has_set_values) = last_tries(reader)?;
    if has_set_values && reader.run.row(CHANGES_KEY)?.is_none() {
        let message = "the old run did not keep the variables and resources that its steps set; they have their \
                       usual values, unless those steps run again with --rerun";
        finished.warnings.push(Warning::new(message));
    }

    let all = finished.entries.iter().chain(&own);
    let recovered =
        all.filter(|(key, entry)| is_handler(key) && has_field(&entry.record, "recover", |it| it == "true"));
    let tolerance = Tolerance { recorded, recovered: recovered.map(|(key, _)| key.clone()).collect() };
    let mut unfinished = BTreeSet::new();
    for (key, entry) in own {
        let (address, failed) = (address_in(&key).to_owned(), entry.record.error.is_some());
        let stands = match key.contains('?') {
            true => !failed && !has_field(&entry.record, "thrown", |thrown| thrown != "null"),
            false => {
                !(failed || is_handler(&address)) || entry.mode == Mode::TakenOver || tolerance.of_failure(&address)
            }
        };
        if stands {
            finished.sleeps.extend(failed.then(|| format!("{address}?retry")));
            finished.entries.insert(key, entry);
        } else {
            finished.entries.remove(&key);
            // The earlier turns of an agent stand, since its tools have had their effects.
            unfinished.extend((key == address).then_some(address));
        }
    }

    for key in reader.run.ended_waits()? {
        let plain = without_tries(&key);
        if key.ends_with("?sleep") {
            finished.sleeps.insert(plain);
        } else if key.ends_with("?approval")
            && let Some(settled) = reader.settled(&key)?
            && tolerance.of_approval(address_in(&plain), &settled.answers)
        {
            finished.approvals.insert(plain, settled.answers);
        }
    }
    let Imported { steps, mut gaps } = reader.structure(IMPORTED_KEY)?.unwrap_or_default();
    add_imported_sleeps(&steps, recorded, &mut finished.sleeps);
    finished.drop_where(|address| unfinished.contains(address));
    gaps.retain(|gap| !gap.is_failure || tolerance.of_failure(&gap.address));
    Ok((finished, gaps))
}

/// Only what they gave, and whether any of them set a variable or a resource.
fn last_tries(reader: &Reader) -> Result<(BTreeMap<String, Entry>, bool), StoreError> {
    let (mut entries, mut has_set_values) = (BTreeMap::new(), false);
    for key in reader.run.keys()?.into_iter().filter(|key| holds_entry(key)) {
        let Some(entry) = reader.recall(&key)? else { continue };
        let entry: Entry = entry.parse()?;
        has_set_values |= (entry.record.calls.iter())
            .any(|call| matches!(&*call.kind, "variable" | "resource") && call.args.get().contains("\"set\""));
        let record = Record::new(entry.record.into_result());
        entries.insert(without_tries(&key), Entry { record, recording: Recording::default(), ..entry });
    }
    Ok((entries, has_set_values))
}

/// A job does not list its sleeps, but one is over if the step after it began.
fn add_imported_sleeps(steps: &[ImportedStep], recorded: &Flow, sleeps: &mut BTreeSet<String>) {
    for (position, step) in steps.iter().enumerate() {
        let is_last = || step_at(recorded, &step.address).is_none_or(|step| step.next.is_none());
        if position + 1 < steps.len() || (!step.failed && is_last()) {
            sleeps.insert(format!("{}?sleep", step.address));
        }
        for inner in step.bodies.iter().filter_map(|body| body.steps.as_ref()) {
            add_imported_sleeps(inner, recorded, sleeps);
        }
    }
}
