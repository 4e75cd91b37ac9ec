//! Gives a run its place in the store.

use super::changes::unsaved_changes;
use super::start::{Start, code_of};
use crate::context::RunContext;
use crate::host::Job;
use crate::json::Json;
use crate::step::Home;
use crate::store::{Lease, NewRun, Row, RunLock, Setup};
use crate::time::now_us;
use crate::{Store, StoreError, Target, Workspace};

/// That of a run that begins now, whose target was read from `home`.
pub(crate) fn setup_of(context: &RunContext, home: Option<Home>, job: &Job) -> Setup {
    let options = &context.options;
    Setup {
        started_at_us: now_us(),
        seed: job.seed,
        chosen_seed: options.seed,
        now: options.now,
        marker: String::new(),
        limits: options.limits,
        compile: options.compile,
        is_repeated: job.is_repeated,
        flow: options.flow,
        trusted_args: options.trusted_args,
        is_test: options.test.is_some(),
        is_gated: options.gate.is_some(),
        environment: options.environment.clone(),
        workspace: options.workspace.as_ref().and_then(Workspace::location),
        home_id: home.as_ref().map(|home| home.workspace_id.to_string()),
        source: home.and_then(|home| Some((home.location?, home.file))),
        imported_from: None,
        resumed_from: None,
    }
}

/// The run is never in the store without `rows`, and what its context holds of earlier steps.
pub(crate) fn create_run(
    store: &Store,
    context: &RunContext,
    (target, args): (&Target, Json),
    setup: Setup,
    mut rows: Vec<(&str, Row)>,
) -> Result<(Lease, RunLock), StoreError> {
    let (start, code) = (Start::new(target, args, &context.options), code_of(target));
    rows.extend(unsaved_changes(context));
    let run = NewRun {
        target: target.name(),
        is_flow: matches!(target, Target::Flow(_)),
        workspace_id: context.scope.workspace.as_deref(),
        setup,
        start: context.row(&start),
        rows,
        hashes: code.iter().map(|(key, _)| key.as_str()).collect(),
        bundle: &|position| context.row(&code[position].1),
    };
    Lease::create(store, run)
}
