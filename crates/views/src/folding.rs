//! Picks the iterations of a loop that are not worth a line each.

use stepbox::{Status, StepRecord};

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

/// The folds of `holder`, if it is a loop. `waits` has the addresses at which the run waits.
pub(crate) fn folds<'a>(holder: &StepRecord, steps: &'a [StepRecord], waits: &[&str]) -> Vec<Fold<'a>> {
    if !["forloopflow", "whileloopflow"].contains(&holder.kind.as_str()) {
        return Vec::new();
    }
    let mut inside: Vec<(u64, &StepRecord)> =
        steps.iter().filter_map(|step| Some((index_in(holder, &step.address)?, step))).collect();
    inside.sort_by_key(|(index, _)| *index);
    let is_plain = |step: &StepRecord| matches!(step.status, Status::Ok | Status::Skipped) && step.attempts <= 1;
    let mut folds: Vec<Fold<'a>> = Vec::new();
    for iteration in inside.chunk_by(|left, right| left.0 == right.0) {
        let (index, own) = (iteration[0].0, iteration.iter().map(|(_, step)| *step));
        let is_waiting = waits.iter().any(|address| index_in(holder, address) == Some(index));
        if is_waiting || !own.clone().all(is_plain) {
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
