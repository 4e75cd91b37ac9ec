//! Picks the iterations of a loop that are not worth a line each.

use std::collections::BTreeSet;

use serde_json::Value;
use stepbox::{Call, Record, Status, StepRecord};

/// The index of the iteration or branch of `holder` that `address` lies in, at any depth.
pub(crate) fn index_in(holder: &StepRecord, address: &str) -> Option<u64> {
    address.strip_prefix(holder.address.as_str())?.strip_prefix('[')?.split(']').next()?.parse().ok()
}

/// Two or more iterations in a row in which everything succeeded at the first try.
pub(crate) struct Fold<'a> {
    pub(crate) first: u64,
    pub(crate) last: u64,
    /// All that ran in them, at any depth.
    pub(crate) steps: Vec<&'a StepRecord>,
}

fn went_wrong(call: &Call) -> bool {
    let status = || serde_json::from_str::<Value>(call.result.get()).ok()?["status"].as_u64();
    call.error.is_some() || (call.kind == "http" && status().is_some_and(|status| status >= 400))
}

/// The folds of `holder`, if it is a loop. `waits` has the addresses at which the run waits.
pub(crate) fn folds<'a>(holder: &StepRecord, record: &'a Record, waits: &[&str]) -> Vec<Fold<'a>> {
    if !["forloopflow", "whileloopflow"].contains(&holder.kind.as_str()) {
        return Vec::new();
    }
    let mut inside: Vec<(u64, &StepRecord)> =
        record.steps.iter().filter_map(|step| Some((index_in(holder, &step.address)?, step))).collect();
    inside.sort_by_key(|(index, _)| *index);
    let index_if_wrong = |call: &Call| index_in(holder, call.step.as_deref()?).filter(|_| went_wrong(call));
    let with_wrong_calls: BTreeSet<u64> = record.calls.iter().filter_map(index_if_wrong).collect();
    let is_plain = |step: &StepRecord| matches!(step.status, Status::Ok | Status::Skipped) && step.attempts <= 1;
    let mut folds: Vec<Fold<'a>> = Vec::new();
    for iteration in inside.chunk_by(|left, right| left.0 == right.0) {
        let (index, own) = (iteration[0].0, iteration.iter().map(|(_, step)| *step));
        let is_waiting = waits.iter().any(|address| index_in(holder, address) == Some(index));
        if is_waiting || with_wrong_calls.contains(&index) || !own.clone().all(is_plain) {
            continue;
        }
        match folds.last_mut() {
            Some(fold) if fold.last + 1 == index => {
                fold.last = index;
                fold.steps.extend(own);
            }
            _ => folds.push(Fold { first: index, last: index, steps: own.collect() }),
        }
    }
    folds.retain(|fold| fold.first < fold.last);
    folds
}
