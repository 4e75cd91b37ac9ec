//! Starts a new run from the finished steps of one that failed.

mod gather;
mod places;
mod review;

use std::sync::Arc;

use self::gather::gather;
use self::review::Review;
use super::Engine;
use super::flow_runs::drive;
use super::journal::{Audience, Finished, Live, Reader, Start};
use super::preflight::check_start;
use crate::context::{Missing, Recipient, RunContext};
use crate::host::Job;
use crate::json::Json;
use crate::secrets::Mask;
use crate::tasks::blocking;
use crate::variables::Variable;
use crate::{Author, Flow, Record, RunOptions, RunState, Settings, StoreError, StoredRun, Target, Test, Warning};

/// How a new run differs from the failed one that it goes on from. The default changes nothing but the code.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct ResumeRequest {
    /// The flow to run, in place of the run's own as it is in the workspace now.
    pub flow: Option<Flow>,
    /// Finished steps that run again all the same, by id or address. That of a holder stands for all in it.
    pub rerun: Vec<String>,
    /// Finished steps whose results are taken over even if their arguments have changed.
    pub keep: Vec<String>,
    /// Limits and grants, on top of those of the old run.
    pub settings: Settings,
    /// Makes the new run a test, as it is anyway if the old one was. This goes on top of what that one overrode.
    pub test: Option<Test>,
}

fn refused(why: impl ToString) -> StoreError {
    StoreError::Refused(why.to_string())
}

fn require_failed_flow(run: &StoredRun) -> Result<(), StoreError> {
    let id = &run.id;
    match run.state {
        _ if !run.is_flow => Err(refused(format!("{id} is the run of a script, which has no steps; run it again"))),
        RunState::Failed => Ok(()),
        RunState::Waiting | RunState::Interrupted => {
            Err(refused(format!("the run {id} has not failed, but is {}; resume it as it is, or cancel it", run.state)))
        }
        state => Err(refused(format!("the run {id} has not failed: its status is {state}"))),
    }
}

fn layered(old: Option<Test>, new: Option<Test>) -> Option<Test> {
    let (Some(mut test), Some(new)) = (old.clone(), new.clone()) else { return old.or(new) };
    test.stubs.extend(new.stubs);
    test.answers.extend(new.answers);
    test.variables.extend(new.variables);
    test.skip_waits |= new.skip_waits;
    Some(test)
}

/// An imported run had no grants or limits of ours, so it gets the caller's.
fn options_for(
    run: &StoredRun,
    start: &Start,
    request: &ResumeRequest,
    given: &RunOptions,
) -> Result<RunOptions, StoreError> {
    let mut options = match (&run.imported_from, &request.settings.environment) {
        (Some(_), _) => {
            RunOptions { limits: given.limits, environment: given.environment.clone(), ..run.restore(given) }
        }
        (None, Some(other)) if run.environment.as_ref() != Some(other) => {
            return Err(refused(format!("the run {} was not in the environment `{other}`, and keeps its own", run.id)));
        }
        (None, _) => start.restore(run.restore(given)),
    };
    options.test = layered(start.test.clone(), request.test.clone());
    match &mut options.test {
        Some(test) => test.skip_waits |= given.skips_waits(),
        None if given.skips_waits() => return Err(refused("only a test run can skip its waits")),
        None => {}
    }
    let (seed, now) = (request.settings.seed.or(options.seed), request.settings.now.or(options.now));
    request.settings.apply(&mut options, &std::env::current_dir().unwrap_or_default()).map_err(refused)?;
    Ok(RunOptions { seed, now, ..options })
}

/// It is trusted no more and no less than the code that ran.
fn current_flow(run: &StoredRun, start: &Start, given: Option<Flow>, options: &RunOptions) -> Result<Flow, StoreError> {
    let author = if run.imported_from.is_some() { Author::Workspace } else { start.author() };
    let in_workspace = || Some(options.workspace.as_ref()?.flow(&run.target).map(Target::Flow));
    let flow = match given.map(|flow| Ok(Target::Flow(flow))).or_else(|| run.current_target()).or_else(in_workspace) {
        Some(Ok(Target::Flow(flow))) => flow,
        Some(Err(error)) => return Err(refused(format!("cannot read {} as it is now: {error}", run.target))),
        _ => return Err(refused(format!("no workspace has the flow {}", run.target))),
    };
    if flow.author() < author {
        return Err(refused(format!("code from outside the workspace cannot take over the run {}", run.id)));
    }
    Ok(if author < flow.author() { flow.into_outsider() } else { flow })
}

/// A step that really runs must not get `***` in the place of a secret, so such a run does not start.
fn require_secrets(reader: &Reader, author: Author) -> Result<(), StoreError> {
    let Reader { run, context, .. } = reader;
    let held: Vec<_> = context.secrets().iter().filter(|secret| secret.disclosure.is_some()).cloned().collect();
    let mut fresh = RunContext::new(context.options.clone(), None);
    fresh.scope = context.scope.clone();
    let recipient = Recipient { author, has_operators_args: context.args_author == Author::Operator, recording: run };
    let (withheld, bound) = (fresh.withheld(recipient, &held), fresh.bound_since(&held));
    match withheld.iter().find(|secret| bound.iter().all(|other| other.value != secret.value)) {
        Some(secret) => Err(refused(format!(
            "the run {} holds the secret {}, which the new run could not read; grant or supply it as before",
            run.id, secret.path
        ))),
        None => Ok(()),
    }
}

struct Prepared {
    context: Arc<RunContext>,
    flow: Flow,
    args: Json,
    finished: Finished,
}

fn prepare(run: &StoredRun, request: ResumeRequest, given: &RunOptions) -> Result<Prepared, StoreError> {
    require_failed_flow(run)?;
    run.require_fitting(&RunOptions { test: None, ..given.clone() })?;
    let (mut start, secrets) = Reader::start_of(run, given, Missing::Refuse)?;
    let Target::Flow(recorded) = start.target(&run.store)? else { return Err(refused("the run has lost its flow")) };
    let mut options = options_for(run, &start, &request, given)?;
    let flow = current_flow(run, &start, request.flow, given)?;
    // The operator's references were for the code of then, and only the operator can pass them to an outsider's.
    options.trusted_args &= given.trusted_args || flow.author() == Author::Workspace;

    let mut context = RunContext::new(options, flow.home_id());
    context.scope.workspace = run.workspace_id.as_deref().map(Arc::from).or(context.scope.workspace);
    let reader = Reader::new(run, context, Audience::SameRun).strict();
    start.args.mask(&reader.screen(&secrets));
    reader.restore_changes()?;
    for (path, value) in request.test.iter().flat_map(|test| &test.variables) {
        reader.context.changes().values.variables.insert(path.clone(), Variable::new(value.clone(), false));
    }
    let (mut finished, gaps) = gather(&reader, &recorded)?;
    require_secrets(&reader, flow.author())?;
    finished.kept = request.keep;
    Review { run, recorded: &recorded, current: &flow }.apply(&mut finished, &gaps, &request.rerun)?;
    if let Some(other) = run.successor()?.filter(|_| reader.context.options.test.is_none()) {
        finished.warnings.push(Warning::new(format!(
            "the run {other} went on from {} before this one, and what finished there was not taken over",
            run.id
        )));
    }
    finished.warnings.extend(run.unresolved_references(&start.args));
    Ok(Prepared { context: reader.context, flow, args: start.args, finished })
}

pub(crate) async fn resume_failed(
    engine: &Arc<Engine>,
    run: &StoredRun,
    request: ResumeRequest,
    given: &RunOptions,
) -> Result<Record, StoreError> {
    let (old, options) = (run.clone(), given.clone());
    let Prepared { context, flow, args, mut finished } = blocking(move || prepare(&old, request, &options)).await?;
    let args = match context.admit_run(flow.path(), args.get(), None).await {
        Ok(changed) => changed.unwrap_or(args),
        Err(error) => return Ok(context.failed(error)),
    };
    let job = Job::first(&context.options)?;
    match check_start(&flow, args.get(), &context.options) {
        Ok(warnings) => finished.warnings.extend(warnings),
        Err(error) => return Ok(context.failed(error)),
    }
    let journal = Live::create_after(run, finished, &context, &Target::Flow(flow.clone()), args.clone(), &job)?;
    Box::pin(drive(engine, journal, &flow, args.get(), &context.options)).await
}
