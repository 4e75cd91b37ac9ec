//! Turns a recorded run, or one of its steps, into a case.

use std::collections::BTreeSet;
use std::sync::Arc;

use serde_json::value::RawValue;
use serde_json::{Map, Value, json};
use stepbox_flow::{Json, split_reference};

use super::expectation::Expectation;
use super::file::{Case, to_yaml};
use super::recorded_files::{known_secrets, take_mounts};
use super::recorded_stubs::{RecordedStubs, parsed, recorded_stubs};
use super::run::run_case;
use super::setup_failure::is_setup_failure;
use crate::engine::Engine;
use crate::json::{same, tree};
use crate::secrets::{MASK, Mask, Secrets};
use crate::testkit::diff::diff;
use crate::testkit::probe::probe;
use crate::testkit::recorded_mounts::{RecordedMounts, read_only};
use crate::time::{micros, rfc3339};
use crate::{Access, Author, Flow, Mount, Record, RunOptions, StoreError, StoredRun, Target};

/// A case that has not been written anywhere yet.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct SavedCase {
    /// The text of a `*.test.yaml` file. Known secrets are masked in it.
    pub yaml: String,
    /// Whether it passes with the code on disk now. The case of a failure expects success, unless `expects_run_outcome`.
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
    /// Those of `needs_mounts` that the run could write to.
    pub needs_writable_mounts: Vec<String>,
    /// Whether the run or step failed. A case that passes then has not reproduced that.
    pub run_failed: bool,
    /// Whether it expects the run's own result or error, and fails, since its files may not be what the run found.
    pub expects_run_outcome: bool,
    /// The mounted files whose content it holds, by where the steps see them.
    pub files: Vec<String>,
    /// The files that it holds without their content, since they were not read.
    pub emptied_files: Vec<String>,
    /// The files that it may depend on and that the run removed or overwrote, so that their earlier content is lost.
    pub lost_files: Vec<String>,
    /// The files that it looks at and that have been made or changed since the run began, other than by the run.
    pub changed_files: Vec<String>,
}

/// How a run or step ended.
struct Outcome<'a> {
    failed: bool,
    result: &'a RawValue,
}

impl Outcome<'_> {
    fn is_repeated_by(&self, record: &Record) -> bool {
        self.failed == record.error.is_some() && (self.failed || same(self.result.get(), record.result.get()))
    }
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
    if let Target::Step(script) = &target {
        case.entrypoint.clone_from(&script.bundle.entrypoint);
    }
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
    let own_step = recorded.steps.iter().find(|step| step.address == address);
    let (own, own_error) = own_step.map_or((&recorded.result, &recorded.error), |step| (&step.result, &step.error));
    let as_recorded = || Expectation::default().updated(&Record::new(Ok(own.clone())));
    let mut saved = SavedCase { needs_server, run_failed: failed, ..SavedCase::default() };
    if needs_server {
        (case.variables, case.resources) = Default::default();
        case.expect = if failed { Expectation::success() } else { as_recorded() };
        return Ok(SavedCase { yaml: yaml_of(&case)?, ..saved });
    }

    let offline = RunOptions {
        grants: start.grants.only_variables(),
        workspace: options.workspace.clone(),
        limits: options.limits,
        compile: options.compile,
        tools: options.tools.clone(),
        ..RunOptions::default()
    };
    let outcome = Outcome { failed, result: own };
    let (record, doubts_files) = match RecordedMounts::before(engine, run, &start.grants.mounts, &address)? {
        Some(mounts) => {
            let secrets = known_secrets(run, options)?;
            let (on_folders, on_copies) =
                try_with_mounts(engine, &target, &mut case, &offline, &mounts, &secrets).await?;
            let repeats_on_folders = outcome.is_repeated_by(&on_folders);
            let record = on_copies.unwrap_or(on_folders);
            saved.name_files(&case, &mounts, !outcome.is_repeated_by(&record), &secrets);
            let lacks_content = repeats_on_folders && !saved.emptied_files.is_empty();
            (record, lacks_content || !saved.lost_files.is_empty() || !saved.changed_files.is_empty())
        }
        None => (run_case(engine, &target, &case, &offline).await.map_err(StoreError::Refused)?, false),
    };
    case.variables.retain(|path, _| {
        record.warnings.iter().all(|warning| !warning.message.contains(&format!("variable {path} was never")))
    });
    let repeats_run = outcome.is_repeated_by(&record);
    // What it gives on the wrong files must not become what is right.
    saved.expects_run_outcome = doubts_files && !repeats_run && !own_error.as_ref().is_some_and(is_setup_failure);
    case.expect = match own_error {
        Some(error) if saved.expects_run_outcome => Expectation::default().updated(&Record::new(Err(error.clone()))),
        None if saved.expects_run_outcome => as_recorded(),
        _ if failed || record.error.is_some() => Expectation::success(),
        _ => Expectation::default().updated(&record),
    };
    let difference = (!repeats_run).then(|| match &record.error {
        Some(error) => format!("it fails with {error}"),
        None if failed => "it succeeds, and the run failed".to_owned(),
        None => format!("its result differs (- run, + case):\n{}", diff(&tree(own.get()), &tree(record.result.get()))),
    });
    let passes = case.expect.problems(&record).is_empty();
    Ok(SavedCase { yaml: yaml_of(&case)?, passes, repeats_run, difference, ..saved })
}

impl SavedCase {
    /// Says what `case` holds of `recorded`, and what it lacks. It `differs` if it does not end as the run did.
    fn name_files(&mut self, case: &Case, recorded: &RecordedMounts, differs: bool, secrets: &Secrets) {
        let is_held = |mount: &Mount| case.mounts.contains_key(&mount.guest);
        for mount in recorded.mounts.iter().filter(|mount| !is_held(mount) && recorded.overlays.was_used(&mount.guest))
        {
            self.needs_mounts.push(mount.guest.clone());
            if mount.access == Access::ReadWrite {
                self.needs_writable_mounts.push(mount.guest.clone());
            }
        }
        let masked = |paths: Vec<String>| -> Vec<String> { paths.into_iter().map(|path| secrets.mask(path)).collect() };
        self.files = masked(recorded.files(|mount, file| is_held(mount) && file.was_read));
        self.emptied_files = masked(recorded.files(|mount, file| is_held(mount) && !file.was_read && file.size > 0));
        self.lost_files = masked(recorded.lost_files(differs));
        self.changed_files = masked(recorded.changed_files());
    }
}

/// Tries `case` on the run's folders, and gives it the files that it looked at. If all fit, tries it on those too.
async fn try_with_mounts(
    engine: &Arc<Engine>,
    target: &Target,
    case: &mut Case,
    offline: &RunOptions,
    recorded: &RecordedMounts,
    secrets: &Secrets,
) -> Result<(Record, Option<Record>), StoreError> {
    let mut mounted = RunOptions { overlays: Some(recorded.overlays.clone()), ..offline.clone() };
    mounted.grants.mounts = recorded.mounts.iter().map(read_only).collect();
    let mut on_folders = run_case(engine, target, case, &mounted).await.map_err(StoreError::Refused)?;
    on_folders.mask(secrets);
    let all_fit = take_mounts(case, recorded, secrets);
    if !all_fit || case.mounts.is_empty() {
        return Ok((on_folders, None));
    }
    let mut on_copies = run_case(engine, target, case, offline).await.map_err(StoreError::Refused)?;
    on_copies.mask(secrets);
    Ok((on_folders, Some(on_copies)))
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
