//! Turns a recorded run, or one of its steps, into a case.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::{Map, Value, json};
use stepbox_flow::{Json, split_reference};

use super::expectation::Expectation;
use super::file::{Case, to_yaml};
use super::recorded_files::{known_secrets, take_mounts};
use super::recorded_stubs::{RecordedStubs, parsed, recorded_stubs};
use super::run::run_case;
use crate::engine::Engine;
use crate::json::{same, tree};
use crate::secrets::{MASK, Mask, Secrets};
use crate::testkit::diff::diff;
use crate::testkit::probe::probe;
use crate::testkit::recorded_mounts::{RecordedMounts, read_only};
use crate::time::{micros, rfc3339};
use crate::{Author, Flow, Record, RunOptions, StoreError, StoredRun, Target};

/// A case that has not been written anywhere yet.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct SavedCase {
    /// The text of a `*.test.yaml` file. Known secrets are masked in it.
    pub yaml: String,
    /// Whether it passes with the code on disk now. The case of a failure expects success.
    pub passes: bool,
    /// Whether it ends as the run did. Randomness without a seed, the clock, secrets and edits can change that.
    pub repeats_run: bool,
    /// Whether its step opens a socket. It then was not tried, and holds no variables or resources, so that it takes
    /// those of the environment in which it is run.
    pub needs_server: bool,
    /// How it ends, for a person, if it was tried and does not end as the run did.
    pub difference: Option<String>,
    /// The mounts whose files are too large or too many for a case, by where the steps see them. It was tried on them,
    /// and passes only where it is given them.
    pub needs_mounts: Vec<String>,
}

/// The references in `value` that were data, which a case must not turn into more.
fn literals(value: &Json) -> BTreeSet<String> {
    let mut literals = BTreeSet::new();
    value.each_reference(&mut |text, author| literals.extend((author == Author::Data).then(|| text.to_owned())));
    literals
}

pub(crate) async fn save_case(
    engine: &Arc<Engine>,
    run: &StoredRun,
    step: Option<&str>,
    options: &RunOptions,
) -> Result<SavedCase, StoreError> {
    let (start, read) = (run.shown_start()?, run.values_read()?);
    let target = run.current_target().and_then(Result::ok).map_or_else(|| run.recorded_target(), Ok)?;
    let mut case = Case {
        variables: read.variables.into_iter().map(|(path, variable)| (path, variable.value)).collect(),
        resources: read.resources.into_iter().map(|(path, value)| (path, parsed(value.get()))).collect(),
        now: Some(rfc3339(run.setup.now.map_or(run.setup.started_at_us, micros))),
        seed: run.setup.chosen_seed,
        strict: run.setup.flow.strict,
        ..Case::default()
    };
    let scripted = start.test.into_iter().flat_map(|test| test.answers);
    for (address, answer) in scripted.chain(run.last_answers()?) {
        if answer.deny {
            case.denials.push(address);
        } else {
            case.answers.insert(address, parsed(answer.value.get()));
        }
    }
    *if run.is_flow { &mut case.flow } else { &mut case.script } = Some(run.target.clone());
    let (address, failed) = match (&target, step) {
        (Target::Flow(flow), Some(id)) => take_state(engine, &mut case, run, flow, id, options).await?,
        (_, Some(_)) => {
            return Err(StoreError::Refused(format!("{} is the run of a script, which has no steps", run.id)));
        }
        (_, None) => {
            (case.args, case.triggered) =
                (serde_json::from_str(start.args.get()).unwrap_or_default(), run.setup.flow.triggered);
            if !run.setup.trusted_args {
                case.literals = literals(&Json::new(start.args, Author::Data));
            }
            (String::new(), run.record()?.error.is_some())
        }
    };
    case.answers.retain(|asker, _| asker.starts_with(&address) && *asker != address);
    case.denials.retain(|asker| asker.starts_with(&address) && *asker != address);
    let RecordedStubs { stubs, needs_server, run_has_sockets } = recorded_stubs(run, &address)?;
    case.stubs = stubs;
    if run_has_sockets {
        case.resources.values_mut().for_each(mask_password);
    }
    let recorded = run.record()?;
    let own = recorded.steps.iter().find(|step| step.address == address).map_or(&recorded.result, |step| &step.result);
    if needs_server {
        (case.variables, case.resources) = Default::default();
        let as_recorded = || Expectation::default().updated(&Record::new(Ok(own.clone())));
        case.expect = if failed { Expectation::success() } else { as_recorded() };
        let yaml = yaml_of(&case)?;
        return Ok(SavedCase {
            yaml,
            passes: false,
            repeats_run: false,
            needs_server,
            difference: None,
            needs_mounts: Vec::new(),
        });
    }

    let offline = RunOptions {
        grants: start.grants.only_variables(),
        workspace: options.workspace.clone(),
        limits: options.limits,
        compile: options.compile,
        tools: options.tools.clone(),
        ..RunOptions::default()
    };
    let (record, needs_mounts) = match RecordedMounts::before(engine, run, &start.grants.mounts, &address)? {
        Some(mounts) => {
            let secrets = known_secrets(run, options)?;
            try_with_mounts(engine, &target, &mut case, &offline, &mounts, &secrets).await?
        }
        None => (run_case(engine, &target, &case, &offline).await.map_err(StoreError::Refused)?, Vec::new()),
    };
    case.variables.retain(|path, _| {
        record.warnings.iter().all(|warning| !warning.message.contains(&format!("variable {path} was never")))
    });
    let repeats_run = failed == record.error.is_some() && (failed || same(own.get(), record.result.get()));
    case.expect =
        if failed || record.error.is_some() { Expectation::success() } else { Expectation::default().updated(&record) };
    let difference = (!repeats_run).then(|| match &record.error {
        Some(error) => format!("it fails with {error}"),
        None if failed => "it succeeds, and the run failed".to_owned(),
        None => format!("its result differs (- run, + case):\n{}", diff(&tree(own.get()), &tree(record.result.get()))),
    });
    let passes = case.expect.problems(&record).is_empty();
    Ok(SavedCase { yaml: yaml_of(&case)?, passes, repeats_run, needs_server, difference, needs_mounts })
}

/// Tries `case` on the run's folders, and gives it the files that it looked at. Also names the mounts that do not fit.
async fn try_with_mounts(
    engine: &Arc<Engine>,
    target: &Target,
    case: &mut Case,
    offline: &RunOptions,
    recorded: &RecordedMounts,
    secrets: &Secrets,
) -> Result<(Record, Vec<String>), StoreError> {
    let mut mounted = RunOptions { overlays: Some(recorded.overlays.clone()), ..offline.clone() };
    mounted.grants.mounts = recorded.mounts.iter().map(read_only).collect();
    let mut record = run_case(engine, target, case, &mounted).await.map_err(StoreError::Refused)?;
    let left_out = take_mounts(case, recorded, secrets);
    if left_out.is_empty() && !case.mounts.is_empty() {
        // What counts is how it ends on its own copies.
        record = run_case(engine, target, case, offline).await.map_err(StoreError::Refused)?;
    }
    record.mask(secrets);
    Ok((record, left_out))
}

/// Windmill's resources for databases and mail have this field, which people often fill in without a secret.
fn mask_password(resource: &mut Value) {
    if let Some(password) = resource.get_mut("password").filter(|it| it.as_str().and_then(split_reference).is_none()) {
        *password = MASK.into();
    }
}

/// Without the keys that say nothing.
fn yaml_of(case: &Case) -> Result<String, StoreError> {
    let mut keys: Map<_, _> =
        serde_json::to_value(case).ok().and_then(|case| serde_json::from_value(case).ok()).unwrap_or_default();
    keys.retain(|key, value| key == "resume" || ![json!(null), json!(false), json!({}), json!([])].contains(value));
    to_yaml(&keys.into()).map_err(StoreError::Fault)
}

/// Gives `case` what the step could read. Says where the step ran, and whether it failed there.
async fn take_state(
    engine: &Arc<Engine>,
    case: &mut Case,
    run: &StoredRun,
    flow: &Flow,
    id: &str,
    options: &RunOptions,
) -> Result<(String, bool), StoreError> {
    let route = flow.route(id, &[])?;
    let unreached = || StoreError::Refused(format!("the run {} did not reach the step `{id}`", run.id));
    let (definition, module) = (route.definition, route.step);
    let (sighting, secrets) = probe(engine, run, &route, options, Author::Operator).await?.ok_or_else(unreached)?;
    let (secrets, address) = (Secrets::from_iter(secrets), sighting.address.clone().ok_or_else(unreached)?);
    let lacks = |what| StoreError::Refused(format!("the step `{id}` needs {what}, which the run {} lacks", run.id));
    let needed = sighting.results_needed(&route).map_err(lacks)?;
    let state = sighting.state.edited(|json| secrets.replaced_in_json(json));

    let shown = |json: &Json| parsed(&json.text());
    case.literals = literals(&state.input);
    let result = |id: &str| (id.to_owned(), state.results.get(id).map(shown).unwrap_or_default());
    case.results = needed.into_iter().map(result).collect();
    case.flow_input = serde_json::from_value(shown(&state.input)).unwrap_or_default();
    case.resume = state.approval.as_ref().and_then(|approval| approval.answers.last()).map(shown);
    case.error = state.previous.get("error").filter(|_| &*module.id == "failure").as_ref().map(shown);
    let is_nested = definition.path != flow.path();
    let name = if is_nested { route.plain_address } else { module.label.to_string() };
    case.step = Some(if sighting.lacks_items() { address.clone() } else { name });
    Ok((address, sighting.failed))
}
