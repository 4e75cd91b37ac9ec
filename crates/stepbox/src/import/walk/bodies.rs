//! The walk inside a step that holds others.

use stepbox_flow::{Action, Module};

use super::{Body, Walk, result_of_body};
use crate::Author;
use crate::engine::{Gap, Holds, ImportedBody, ImportedStep};
use crate::import::claim::{Claim, Kind};
use crate::import::job::{Job, ModuleStatus};
use crate::json::{Json, to_json};

impl Walk<'_> {
    /// The chosen branch, or the nested flow.
    pub(super) fn inner(
        &mut self,
        step: &mut ImportedStep,
        claim: &Claim<'_>,
        kind: Kind,
        outer: Body<'_>,
    ) -> Result<(), String> {
        let (prefix, job) = (format!("{}/", step.address), claim.job.as_ref().ok());
        let mut body = Body { prefix: &prefix, depth: outer.depth + 1, ..outer };
        if kind == Kind::Flow {
            let path =
                claim.module.and_then(Module::referenced_path).or(job.and_then(|job| job.script_path.as_deref()));
            body.flow = path.and_then(|path| self.outline.definition(path).ok()).map(|flow| &**flow);
            body.modules = body.flow.map_or(&[], |flow| &flow.modules);
            step.holds = Holds::Flow { path: path.unwrap_or_default().to_owned() };
        } else {
            let chosen = claim.status.and_then(|status| status.chosen_branch(claim.module));
            let branch = job.and_then(|job| branch_of(claim.module?, job, chosen));
            body.modules = branch.map_or(&[], |(_, modules)| modules);
        }
        let steps = match job.filter(|job| job.flow_status().is_some()) {
            Some(job) => Some(self.steps(job, body)?),
            None => {
                let why =
                    claim.job.as_ref().err().cloned().unwrap_or_else(|| "its job has no `flow_status`".to_owned());
                self.listing.gaps.push(Gap { address: step.address.clone(), why, is_failure: false });
                None
            }
        };
        let input = job.and_then(Job::known_args).filter(|_| kind == Kind::Flow).cloned();
        step.bodies.push(ImportedBody { input, steps });
        Ok(())
    }

    /// The iterations of a loop, or the branches of a `branchall`. Gives their results as one array.
    pub(super) fn turns(
        &mut self,
        step: &mut ImportedStep,
        module: Option<&Module>,
        status: &ModuleStatus,
        outer: Body<'_>,
    ) -> Result<Result<Json, String>, String> {
        let is_loop = module.is_none_or(Module::is_loop);
        if is_loop {
            let parallel = module.is_some_and(|module| matches!(module.action, Action::For { parallel: true, .. }));
            step.holds = Holds::Iterations { parallel };
        }
        // Empty branches may have had no job, and then a job's position does not tell its branch.
        let is_in_order = module.is_some_and(|module| module.bodies().iter().all(|modules| !modules.is_empty()));
        let mut results = Ok(Vec::new());
        for (index, id) in status.flow_jobs.iter().flatten().enumerate() {
            self.charge(None)?;
            let job = self.take(id);
            let branch = job.as_ref().ok().and_then(|job| branch_of(module?, job, is_in_order.then_some(index)));
            let index = branch.filter(|_| !is_loop).map_or(index, |(index, _)| index);
            let of_loop = module.filter(|_| is_loop).and_then(|module| module.bodies().pop());
            let (address, modules) = (format!("{}[{index}]", step.address), of_loop.or(branch.map(|it| it.1)));
            let prefix = format!("{address}/");
            let body = Body { modules: modules.unwrap_or_default(), prefix: &prefix, depth: outer.depth + 1, ..outer };
            let mut result = job.as_ref().map_err(Clone::clone).and_then(|job| job.known_result().cloned());
            let (input, steps) = match (job, body.modules) {
                (Ok(job), [only]) if is_collapsed(&job, only) => {
                    let (id, module, failed_tries) = (&*only.id, Some(only), Vec::new());
                    let claim = Claim {
                        id,
                        module,
                        status: None,
                        job: Ok(job),
                        failed_tries,
                        previous: None,
                        outer_result: None,
                    };
                    (None, Some(vec![self.step(claim, body)?]))
                }
                (Ok(job), _) if job.flow_status().is_some() => {
                    let steps = self.steps(&job, body)?;
                    result = result_of_body(&job, Some(&steps));
                    (iteration_in(&job), Some(steps))
                }
                (job, _) => {
                    let why =
                        job.err().unwrap_or_else(|| format!("the flow does not tell which step its job {id} ran"));
                    self.listing.gaps.push(Gap { address, why, is_failure: false });
                    (None, None)
                }
            };
            step.bodies.push(ImportedBody { input, steps });
            results = results.and_then(|mut all: Vec<Json>| result.map(|result| all.push(result)).map(|()| all));
        }
        let is_listed = status.flow_jobs.is_some() || (status.had_no_job() && !step.failed);
        if !is_listed && !step.failed {
            let why = "the flow's status does not list its jobs".to_owned();
            self.listing.gaps.push(Gap { address: step.address.clone(), why, is_failure: false });
        }
        Ok(if is_listed { results.map(|all| to_json(&all)) } else { Err("it has no jobs".to_owned()) })
    }
}

/// Windmill runs a loop's only step as the iteration itself, with no flow around it.
fn is_collapsed(job: &Job, only: &Module) -> bool {
    let is_its_flow = only.type_name() == "flow" && only.referenced_path() == job.script_path.as_deref();
    only.step().is_some() && (job.flow_status().is_none() || is_its_flow)
}

/// The position and the modules of the branch of `holder` that `job` ran.
/// The id of its first step counts before `position`, since the workspace's flow may have other branches by now.
fn branch_of<'a>(holder: &'a Module, job: &Job, position: Option<usize>) -> Option<(usize, &'a [Module])> {
    let mut branches = holder.bodies().into_iter().enumerate();
    match job.flow_status()?.modules().first()?.id.as_deref() {
        Some(first) => branches.find(|(_, modules)| modules.iter().any(|module| *module.id == *first)),
        None => branches.nth(position?),
    }
}

/// `iter` and those of the loops around it, from the arguments of an iteration.
fn iteration_in(job: &Job) -> Option<Json> {
    let args = stepbox_flow::Json::new(job.known_args()?.clone(), Author::Data);
    args.get("iter")?;
    let own = args.fields().filter(|(name, _)| name == "iter" || name.starts_with("iter_parent"));
    Some(stepbox_flow::Json::object(own.map(|(name, value)| (name.into_owned(), value)).collect()).raw().to_owned())
}
