//! Holds what a failed run finished against the flow as it is now, before anything runs.

use indexmap::{IndexMap, IndexSet};
use stepbox_flow::{Target, results_read};
use stepbox_policy::listed;

use super::gather::is_approved;
use super::places::{Part, step_at};
use crate::engine::journal::{Entry, Finished, Gap, address_in, is_under};
use crate::overrides::without_indices;
use crate::{Flow, Mode, StoreError, StoredRun, Warning};

pub(super) struct Review<'a> {
    pub(super) run: &'a StoredRun,
    pub(super) recorded: &'a Flow,
    pub(super) current: &'a Flow,
}

fn names<'a>(addresses: impl Iterator<Item = &'a str>) -> Option<String> {
    let plain: IndexSet<_> = addresses.map(without_indices).collect();
    (!plain.is_empty()).then(|| listed(plain.iter().map(String::as_str)))
}

/// The id of a step in `holder` whose result is read outside it.
fn read_from_outside<'a>(holder: &Part<'a>) -> Option<&'a str> {
    let inside = holder.module.with_inner();
    let outside = holder.flow.all_modules().into_iter().filter(|it| inside.iter().all(|inner| inner.label != it.label));
    let mut read = outside.flat_map(|module| results_read(holder.flow, module));
    read.find(|id| inside[1..].iter().any(|inner| *inner.id == **id))
}

impl Review<'_> {
    /// Takes out of `finished` what is to run again, and adds the warnings about the rest.
    pub(super) fn apply(&self, finished: &mut Finished, gaps: &[Gap], rerun: &[String]) -> Result<(), StoreError> {
        self.require_known_names(finished, gaps, rerun)?;
        let is_rerun = |address: &str| rerun.iter().any(|name| is_under(address, name));
        // An approval was given for what its step had done.
        let redone: Vec<_> =
            finished.steps().map(|step| step.address.clone()).filter(|address| is_rerun(address)).collect();
        finished.approvals.retain(|key, _| !redone.iter().any(|address| is_under(address, address_in(key))));
        finished.drop_where(is_rerun);

        let (id, mut gaps) = (&self.run.id, gaps.iter().filter(|gap| !is_rerun(&gap.address)).peekable());
        if let Some(Gap { address, why, .. }) = gaps.peek().copied() {
            return Err(StoreError::Refused(format!(
                "the run {id} lacks what these steps gave, and they may have had their effects: {} ({address}: {why}). \
                 Import the job with all of its children, or run a step again with --rerun ID",
                listed(gaps.map(|gap| gap.address.as_str()))
            )));
        }
        let addresses = finished.steps().map(|step| step.address.as_str());
        if let Some(gone) = names(addresses.filter(|address| step_at(self.current, address).is_none())) {
            return Err(StoreError::Refused(format!(
                "these steps finished in the run {id}, and {} no longer has them in the same place: {gone}. One that \
                 was renamed or moved would run again; put it back, or give up its result with --rerun ID",
                self.current.path()
            )));
        }
        self.require_enough_of_holders(finished, rerun)?;
        finished.approvals.retain(|key, answers| self.approval_stands(address_in(key), answers));
        let warnings = self.warnings(finished);
        finished.warnings.extend(warnings);
        Ok(())
    }

    fn require_known_names(&self, finished: &Finished, gaps: &[Gap], rerun: &[String]) -> Result<(), StoreError> {
        for name in rerun.iter().chain(&finished.kept) {
            let mut addresses = finished.steps().map(|step| &step.address).chain(gaps.iter().map(|gap| &gap.address));
            if !addresses.any(|address| is_under(address, name)) {
                self.current.find(name)?;
            }
        }
        Ok(())
    }

    /// The loop, branch or flow of `step`, if an import had its result and not all of its steps.
    fn whole_holder(&self, step: &Entry) -> Option<Part<'_>> {
        // In a test, what was taken over may have been a stub.
        let is_imported = step.mode == Mode::Imported || (step.mode == Mode::TakenOver && !self.run.test);
        step_at(self.current, &step.address).filter(|_| is_imported).filter(|part| match part.module.step() {
            Some(step) => matches!(step.target, Target::Flow { .. }),
            None => !part.module.bodies().is_empty(),
        })
    }

    /// Nothing in a holder that an import has only as a whole can be read, or run again alone.
    fn require_enough_of_holders(&self, finished: &Finished, rerun: &[String]) -> Result<(), StoreError> {
        let by_name: IndexMap<_, _> = finished.steps().map(|step| (without_indices(&step.address), step)).collect();
        for (name, step) in by_name {
            let Some(holder) = self.whole_holder(step) else { continue };
            let is_inside = |id: &&String| self.current.find(id).is_ok_and(|(.., plain)| is_under(&plain, &name));
            let inner = rerun.iter().find(is_inside).map(String::as_str).or_else(|| read_from_outside(&holder));
            if let Some(inner) = inner {
                return Err(StoreError::Refused(format!(
                    "the run {} has the result of {name}, and not that of `{inner}` in it. Import the job with all \
                     of its children, or run it all again with --rerun {name}",
                    self.run.id
                )));
            }
        }
        Ok(())
    }

    fn approval_stands(&self, address: &str, answers: &[crate::Answer]) -> bool {
        let (Some(then), Some(now)) = (step_at(self.recorded, address), step_at(self.current, address)) else {
            return false;
        };
        let takes_more = is_approved(then.module, answers) && !is_approved(now.module, answers);
        // An imported answer has no content if nothing read it then.
        let reads = |step: &Part<'_>| step.next.is_some_and(|next| next.reads_answer());
        let is_unknown = self.run.imported_from.is_some() && reads(&now) && !reads(&then);
        !takes_more && !is_unknown
    }

    fn has_new_code(&self, address: &str) -> bool {
        let (Some(then), Some(now)) = (step_at(self.recorded, address), step_at(self.current, address)) else {
            return false;
        };
        let script = |flow: &Flow, step: &Part<'_>| flow.script(step.flow, step.module).ok().map(|it| it.0.clone());
        match (script(self.recorded, &then), script(self.current, &now), then.module.step().map(|step| &step.target)) {
            _ if then.module.referenced_path() != now.module.referenced_path() => true,
            _ if then.module.step().is_some() != now.module.step().is_some() => true,
            (Some(old), Some(new), _) => old.hash() != new.hash(),
            // Of an imported run, only the code in the flow's own document is known.
            (None, Some(new), Some(Target::Inline { content, .. })) => {
                let source = String::from_utf8_lossy(new.bundle.entry_content());
                !content.is_empty()
                    && !content.starts_with("!inline")
                    && !content.trim().lines().eq(source.trim().lines())
            }
            _ => false,
        }
    }

    fn warnings(&self, finished: &Finished) -> Vec<Warning> {
        let (mut warnings, mut one_of_each) = (Vec::new(), IndexMap::new());
        for step in finished.steps() {
            let (_, has_failed) = one_of_each.entry(without_indices(&step.address)).or_insert((step, false));
            *has_failed |= step.record.error.is_some();
        }
        let id = &self.run.id;
        for (name, (step, has_failed)) in one_of_each {
            let mut warn = |what: String| {
                let message = format!("step {name}: {what}; --rerun {name} would run it again");
                warnings.push(Warning { step_id: Some(step.id.clone()), ..Warning::new(message) });
            };
            if self.has_new_code(&step.address) {
                warn(format!("its code has changed since the run {id}, and what the old code gave was taken over"));
            }
            if self.whole_holder(step).is_some() {
                warn("the import lacks steps in it, so it was taken over as a whole, changed or not".to_owned());
            }
            if has_failed {
                warn(format!("it failed in the run {id}, which went on, so that failure was taken over"));
            }
        }
        if finished.steps().next().is_some() && self.recorded.definitions().any(|flow| flow.shares_folder()) {
            warnings.push(Warning::new(format!(
                "./shared starts empty, since that of the run {id} went with it; --rerun the steps that filled it"
            )));
        }
        warnings
    }
}
