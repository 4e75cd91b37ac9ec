//! Writes the jobs of an import to the store, as a run that has ended.

use stepbox_policy::json::fields;
use stepbox_policy::listed;

use super::job::{Job, Stage, error_of};
use super::jobs::{Jobs, require_ended_flow};
use super::listing::{Listing, not_imported};
use super::outline::outline;
use super::walk::{Body, Walk};
use crate::context::RunContext;
use crate::engine::{IMPORTED_KEY, Imported, ImportedStep, Report, create_run, setup_of};
use crate::json::{Json, from_text};
use crate::secrets::{Disclosure, Mask, Secret};
use crate::store::Setup;
use crate::time::now_us;
use crate::{
    Author, ErrorKind, Flow, Interaction, Record, RunOptions, Status, StepError, Store, StoreError, StoredRun, Target,
    Warning, Workspace,
};

/// The secrets of the options and of the workspace's files. Any of them may have been given to a step of the job.
fn known_secrets(options: &RunOptions, files: &[String]) -> Vec<Secret> {
    let mut variables: Vec<_> = options.variables.secrets().map(|(path, it)| (path.clone(), it.clone())).collect();
    if let Some(workspace) = &options.workspace {
        for file in files {
            let Some((stem, _)) = file.rsplit_once(".variable.") else { continue };
            // The name of a branch or an environment may follow the path.
            let paths = [Some(stem), stem.rsplit_once('.').map(|(path, _)| path)].into_iter().flatten();
            variables.extend(paths.filter_map(|path| Some((path.to_owned(), workspace.variable(path).ok()??))));
        }
    }
    let disclosed = variables.into_iter().filter(|(_, variable)| variable.secret).map(|(path, variable)| {
        Secret::disclosed(
            &path,
            &variable.value,
            Disclosure { from_embedder: variable.from_embedder, ..Disclosure::default() },
        )
    });
    disclosed.collect()
}

/// Once a preprocessor has succeeded, Windmill keeps its result as the job's arguments.
fn arguments(root: &Job) -> Result<Json, String> {
    match (root.known_args(), &root.args) {
        (Some(args), _) => Ok(args.clone()),
        (None, None) if !root.is_deleted() => Ok(from_text("{}".to_owned())),
        _ if root.has_cut_args() => Err(format!(
            "the arguments of the job {} were too big to be saved with it; import it from the server, or put what \
             jobs_u/get_args gives in its `args`",
            root.id
        )),
        _ => Err(format!("the job {} does not have its arguments, as an object in `args`", root.id)),
    }
}

fn warnings(root: &Job, listing: &Listing) -> Vec<Warning> {
    let mut messages = Vec::new();
    if root.args.is_none() {
        messages.push("the job has no `args`, so the flow's input is taken to be empty".to_owned());
    }
    if let Some(first) = listing.gaps.first() {
        let all = listed(listing.gaps.iter().map(|gap| gap.address.as_str()));
        messages.push(format!("the import lacks what these steps gave: {all} ({}: {})", first.address, first.why));
    }
    if !listing.unknown_answers.is_empty() {
        let askers = listed(listing.unknown_answers.iter().map(String::as_str));
        messages.push(format!("Windmill does not keep what the approvers of {askers} sent, so it is asked for again"));
    }
    messages.into_iter().map(Warning::new).collect()
}

fn record(root: &Job, listing: &Listing, cause: Option<StepError>, context: &RunContext) -> Record {
    let result = root.known_result();
    let mut record = Record::new(Ok(result.as_ref().map_or_else(|why| not_imported(why), |result| (*result).clone())));
    if root.success == Some(false) {
        let own = result.ok().map(|result| error_of(result));
        let unknown = || StepError::new(ErrorKind::Exception, "the job failed, and the import does not have its error");
        let mut error = if root.is_cancelled() { own.or(cause) } else { cause.or(own) }.unwrap_or_else(unknown);
        error.kind = if root.is_cancelled() { ErrorKind::Cancelled } else { error.kind };
        record.fail(error);
    } else if root.is_skipped == Some(true) {
        record.status = Status::Skipped;
    }
    let (mut report, secrets) = (Report::new(context.options.limits.max_logs), context.secrets());
    for line in &listing.lines {
        report.add_imported(&line.entry, line.branch, &secrets);
    }
    warnings(root, listing).into_iter().for_each(|warning| report.warn(warning));
    report.into_record(record)
}

fn question(address: &str, required: usize) -> Interaction {
    let step_id = address.rsplit('/').next().unwrap_or_default().to_owned();
    Interaction {
        id: String::new(),
        kind: "approval".to_owned(),
        prompt: format!("Approve the step {step_id}"),
        step_id,
        address: address.to_owned(),
        schema: serde_json::Value::Null,
        context: Json::default(),
        required,
        received: 0,
        due_at: String::new(),
    }
}

/// The error of the step that ended the flow, unless the flow went on after the last that failed.
fn cause(steps: &[ImportedStep], listing: &Listing) -> Option<StepError> {
    let last = steps.iter().rfind(|step| step.id != "failure").filter(|step| step.failed)?;
    listing.lines.iter().rfind(|line| line.entry.address == last.address)?.entry.record.error.clone()
}

/// `path` is that of the workspace's flow, if it is not the job's.
pub(super) fn store_run(
    store: &Store,
    mut jobs: Jobs,
    root: Option<&str>,
    path: Option<&str>,
    mut options: RunOptions,
) -> Result<StoredRun, StoreError> {
    let root = jobs.take_root(root).map_err(StoreError::Refused)?;
    let args = require_ended_flow(&root).and_then(|()| arguments(&root)).map_err(StoreError::Refused)?;
    let nameless = || StoreError::Refused(format!("the job {} names no flow; name one with --flow", root.id));
    let wanted = path.or(root.script_path.as_deref()).ok_or_else(nameless)?;
    let own = options.workspace.as_ref().ok_or_else(|| "there is no workspace here".to_owned());
    let own = own.and_then(|workspace| workspace.flow(wanted).map_err(|error| error.to_string()));
    let outline = outline(&root, &jobs, own.as_ref().map_or(wanted, Flow::path), own.as_ref().ok());
    let outline = match (outline, &own) {
        (_, Err(why)) if path.is_some() => return Err(StoreError::Refused(why.clone())),
        (Some(outline), _) => outline,
        (None, own) => {
            return Err(StoreError::Refused(format!(
                "the job {} has no `raw_flow`, and {}; import it in the flow's workspace, or name the flow with --flow",
                root.id,
                own.as_ref().err().cloned().unwrap_or_default()
            )));
        }
    };

    let mut walk = Walk::new(jobs, &outline);
    let body = Body { flow: Some(outline.main()), modules: &outline.main().modules, prefix: "", depth: 0 };
    let (steps, mut listing) = (walk.steps(&root, body).map_err(StoreError::Refused)?, walk.listing);
    let started_at_us = root.started_at_us().unwrap_or_else(now_us);
    for line in listing.lines.iter_mut().filter(|line| line.entry.started_at_us == 0) {
        line.entry.started_at_us = started_at_us;
    }

    let preprocessor = root.flow_status().and_then(|status| status.preprocessor_module.as_ref());
    options.flow.triggered = preprocessor.is_some_and(|status| status.has_begun() && status.stage != Stage::Success);
    let context = RunContext::new(options, own.as_ref().ok().and_then(Flow::home_id));
    let files = context.options.workspace.as_ref().map_or(Ok(Vec::new()), Workspace::files);
    context.take_over(&known_secrets(&context.options, files.as_deref().unwrap_or_default()));
    let mut record = record(&root, &listing, cause(&steps, &listing), &context);
    if let Err(why) = files {
        record.warnings.push(Warning::new(format!("the secrets in the workspace's files are not masked: {why}")));
    }
    if let Err(why) = &own {
        record.warnings.push(Warning::new(format!("its steps cannot run here yet: {why}; --flow names another flow")));
    }
    let journaled = listing.lines.iter().filter_map(|line| Some((line.key.as_deref()?, context.row(&line.entry))));
    let mut rows: Vec<_> = journaled.collect();
    rows.push((IMPORTED_KEY, context.row(&Imported { steps, gaps: listing.gaps })));

    let states = root.flow_status().and_then(|status| status.user_states.as_ref());
    for (key, value) in states.iter().filter(|it| it.get().starts_with('{')).flat_map(|states| fields(states.get())) {
        context.set_user_state(Author::Workspace, "", &key, from_text(value.to_owned()))?;
    }

    let home = own.ok().and_then(|flow| flow.home());
    let setup = setup_of(&context, home, &crate::host::Job::first(&context.options)?);
    let setup = Setup { started_at_us, imported_from: Some(root.id.clone()), ..setup };
    let (lease, _lock) = create_run(store, &context, (&Target::Flow(outline), args.clone()), setup, rows)?;
    for (address, answers) in &listing.approvals {
        let question = context.row(&question(address, answers.len()));
        lease.add_settled(&format!("{address}?approval"), question, context.row(answers))?;
    }
    record.run_id = Some(lease.run.id.clone());
    record.warnings.extend(lease.run.unresolved_references(&args));
    record.mask(&context.secrets());
    lease.conclude(record.status, context.row(&record))?;
    store.run(&lease.run.id)
}
