//! Follows a flow job's status to the jobs of its steps, and gives each the address that it would have had here.
//!
//! Nothing is evaluated: what ran is told by the jobs alone. The flow's document only names what they do not.

mod bodies;

use std::collections::HashSet;

use stepbox_flow::{Definition, Module};

use super::claim::{Claim, Kind};
use super::job::{Job, ModuleStatus, Stage, error_in, error_of};
use super::jobs::{Jobs, MAX_BYTES, MAX_ID_BYTES};
use super::listing::{Listed, Listing};
use crate::engine::ImportedStep;
use crate::json::Json;
use crate::{ErrorKind, Flow, StepError};

/// The stored tree is read by a parser that goes 128 levels deep, and each body takes four.
const MAX_DEPTH: usize = 24;
/// What a walk may copy and search. A status can name any number of steps that have no job, and so were not counted.
const MAX_WORK_BYTES: usize = 2 * MAX_BYTES as usize;
const BYTES_OF_A_STEP: usize = 4096;

pub(super) struct Walk<'a> {
    jobs: Jobs,
    outline: &'a Flow,
    /// The jobs that `delete_after_use` has emptied.
    cleaned: HashSet<String>,
    work_bytes: usize,
    pub(super) listing: Listing,
}

/// A flow, an iteration or a branch.
#[derive(Clone, Copy)]
pub(super) struct Body<'a> {
    /// `None` if the outline does not have it.
    pub(super) flow: Option<&'a Definition>,
    pub(super) modules: &'a [Module],
    /// What comes before a step's label in its address.
    pub(super) prefix: &'a str,
    pub(super) depth: usize,
}

impl<'a> Walk<'a> {
    pub(super) fn new(jobs: Jobs, outline: &'a Flow) -> Self {
        Self { jobs, outline, cleaned: HashSet::new(), work_bytes: 0, listing: Listing::default() }
    }

    /// Counts a step, an iteration or a branch, for which `json` was copied or searched.
    fn charge(&mut self, json: Option<&Json>) -> Result<(), String> {
        self.work_bytes += json.map_or(0, |json| json.get().len()) + BYTES_OF_A_STEP;
        if self.work_bytes > MAX_WORK_BYTES {
            return Err("the job has too many steps, or too many copies of their results, to be imported".to_owned());
        }
        Ok(())
    }

    fn take(&mut self, id: &str) -> Result<Job, String> {
        let mut job = self.jobs.take(id).ok_or_else(|| format!("its job {id} was not among those imported"))?;
        job.deleted = job.deleted.filter(|deleted| *deleted).or(Some(self.cleaned.contains(id)));
        Ok(job)
    }

    /// The steps of `job`, which is a flow's, an iteration's or a branch's.
    pub(super) fn steps(&mut self, job: &Job, body: Body<'_>) -> Result<Vec<ImportedStep>, String> {
        let Some(status) = job.flow_status() else { return Ok(Vec::new()) };
        if body.depth > MAX_DEPTH {
            return Err(format!("the loops, branches and flows of an import may nest {MAX_DEPTH} deep"));
        }
        self.cleaned.extend(status.cleaned().iter().cloned());
        let special = |pick: fn(&Definition) -> &Option<Module>| body.flow.and_then(|flow| pick(flow).as_ref());
        let first =
            status.preprocessor_module.iter().map(|it| ("preprocessor", it, special(|flow| &flow.preprocessor)));
        let own = status.modules().iter().enumerate().map(|(position, status)| {
            let id = status.id.as_deref().or_else(|| Some(&*body.modules.get(position)?.id)).unwrap_or_default();
            (id, status, body.modules.iter().find(|module| *module.id == *id))
        });
        // A body's copy of the failure module may have a longer id.
        let last = status.failure_module.iter().map(|it| ("failure", it, special(|flow| &flow.failure)));
        let all: Vec<_> = first.chain(own).chain(last).filter(|(_, status, _)| status.has_begun()).collect();
        let last_own = all.iter().rposition(|(id, ..)| *id != "failure");

        let (mut steps, mut asker) = (Vec::<ImportedStep>::new(), None);
        for (position, &(id, own, module)) in all.iter().enumerate() {
            if id.is_empty() || id.len() > MAX_ID_BYTES {
                return Err(format!("each step of the job {} needs an id, of at most {MAX_ID_BYTES} bytes", job.id));
            }
            let is_last = Some(position) >= last_own;
            let retried = if is_last && own.stage != Stage::Success { status.retried() } else { &[] };
            let child = own.job().filter(|child| own.flow_jobs.is_none() && *child != job.id);
            let child =
                child.map_or_else(|| Err("the flow's status names no job for it".to_owned()), |id| self.take(id));
            let tries = own.failed_retries().iter().chain(retried).filter(|_| own.flow_jobs.is_none());
            let failed_tries = tries.filter_map(|id| self.take(id).ok()).collect();
            // Windmill adds a step that does nothing after a last one that waits, and to a flow that has none.
            if module.is_none()
                && child.as_ref().map_or(own.had_no_job() && id == "failure", |it| it.is_kind("identity"))
            {
                continue;
            }
            if let Some(asker) = asker.take() {
                self.listing.note_answer(&mut steps[asker], module, child.as_ref().ok().and_then(Job::known_args));
            }
            let previous = steps.last().map_or(job.known_args(), |step| step.result.as_ref());
            let outer_result = job.known_result().ok();
            let claim = Claim { id, module, status: Some(own), job: child, failed_tries, previous, outer_result };
            let mut step = self.step(claim, body)?;
            if own.approvers.is_some() || module.is_some_and(|module| module.suspend.is_some()) {
                step.approvers = Some(own.approvers.iter().flatten().map(|it| it.approver.clone()).collect());
                asker = Some(steps.len());
            }
            steps.push(step);
        }
        if let Some(asker) = asker {
            let mut rest = body.modules.iter().skip_while(|module| *module.id != steps[asker].id);
            let next = rest.nth(1);
            self.listing.note_answer(&mut steps[asker], next, None);
        }
        Ok(steps)
    }

    fn step(&mut self, claim: Claim<'_>, body: Body<'_>) -> Result<ImportedStep, String> {
        let Claim { id, module, status, ref job, .. } = claim;
        let label =
            module.map_or_else(|| id.replace(['/', '[', ']', '#', '?', '!', '@'], "_"), |it| it.label.to_string());
        let (kind, mark) = (Kind::of(&claim), self.listing.mark());
        let succeeded = match (status.map(|status| status.stage), job.as_ref().ok().and_then(|job| job.success)) {
            // A script that has stopped its flow with an error has the status `Failure`, and has had its effects.
            (_, Some(success)) if kind == Kind::Script => success,
            (Some(Stage::Success), _) => true,
            (Some(Stage::Failure), _) => false,
            (_, success) => success == Some(true),
        };
        let address = format!("{}{label}", body.prefix);
        let mut step = ImportedStep { id: id.to_owned(), address, failed: !succeeded, ..ImportedStep::default() };
        let mut result = job.as_ref().map_err(Clone::clone).and_then(|job| job.known_result().cloned());
        match (kind, status) {
            (Kind::Turns, Some(status)) => result = self.turns(&mut step, module, status, body)?,
            (Kind::Choice | Kind::Passing, _) if job.is_err() && succeeded && is_passed_through(&claim, kind) => {
                result = claim.previous.cloned().ok_or_else(|| "the result before it is not known".to_owned());
            }
            (Kind::Choice | Kind::Flow, _) if !status.is_some_and(ModuleStatus::had_no_job) => {
                self.inner(&mut step, &claim, kind, body)?;
                if let (Ok(job), Some(inner)) = (job, step.bodies.last()) {
                    result = result_of_body(job, inner.steps.as_deref());
                }
            }
            _ => {}
        }
        // A step whose arguments could not be computed has no job.
        if let Some(outer) = claim.outer_result.filter(|_| result.is_err() && step.failed && kind == Kind::Script) {
            self.charge(Some(outer))?;
            let is_own = |error: StepError| error.step_id.is_none_or(|own| *own == *id);
            if outer.get().starts_with('{') && error_in(outer).is_some_and(is_own) {
                result = Ok(outer.clone());
            }
        }
        self.charge(result.as_ref().ok())?;
        let error = step.failed.then(|| {
            let unknown = || StepError::new(ErrorKind::Exception, "it failed, and the import does not have its error");
            let error = self.listing.error_since(mark).or_else(|| Some(error_of(result.as_ref().ok()?)));
            let mut error = error.unwrap_or_else(unknown);
            error.step_id.get_or_insert_with(|| id.into());
            error
        });
        step.result = result.as_ref().ok().cloned();
        self.listing.add(mark, Listed { step: &step, claim: &claim, kind, result, error });
        Ok(step)
    }
}

/// Whether a step that has no job here gave the result of the one before it.
fn is_passed_through(claim: &Claim<'_>, kind: Kind) -> bool {
    if kind != Kind::Choice {
        return claim.module.is_none_or(|module| module.mock.is_none());
    }
    let chosen = claim.status.zip(claim.module).and_then(|(status, holder)| {
        holder.bodies().get(status.chosen_branch(Some(holder))?).copied().filter(|_| status.job().is_none())
    });
    chosen.is_some_and(<[Module]>::is_empty) || claim.status.is_some_and(ModuleStatus::had_no_job)
}

/// That of a flow's, an iteration's or a branch's `job`. If it succeeded and was saved without one, its last step's.
fn result_of_body(job: &Job, steps: Option<&[ImportedStep]>) -> Result<Json, String> {
    let is_left_out = job.result.is_none() && job.success == Some(true);
    let last = steps.and_then(<[_]>::last).filter(|last| is_left_out && !last.failed);
    last.and_then(|last| last.result.clone()).map_or_else(|| job.known_result().cloned(), Ok)
}
