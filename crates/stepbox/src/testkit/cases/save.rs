//! Turns a recorded run, or one of its steps, into a case.

use std::collections::BTreeSet;
use std::sync::Arc;

use indexmap::{IndexMap, IndexSet};
use serde_json::{Map, Value, json};
use stepbox_flow::Json;

use super::expectation::Expectation;
use super::file::{Case, to_yaml};
use super::run::run_case;
use crate::engine::{Engine, Entry};
use crate::host::RecordedCall;
use crate::json::same;
use crate::overrides::without_indices;
use crate::secrets::Secrets;
use crate::testkit::probe::probe;
use crate::time::{micros, rfc3339};
use crate::{Author, Flow, Mode, RunOptions, StepError, StoreError, StoredRun, Target};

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
}

fn parsed(json: &str) -> Value {
    serde_json::from_str(json).unwrap_or_default()
}

fn thrown(error: &StepError) -> Value {
    json!({"throw": {"name": error.name, "message": error.message}})
}

/// The name of a stub for `call`, and its answer.
fn stub_for(call: &RecordedCall) -> Option<(String, Value)> {
    let text = |key: &str| call.field(key);
    let name = match text("kind").as_str() {
        "http" => format!("{} {}", text("method"), text("url")),
        "tool" => format!("tool:{}", text("name")),
        "run_script" => format!("path:{}", text("path")),
        _ => return None,
    };
    let answer = match call.reply.as_ref()? {
        Err(error) => thrown(error),
        Ok((value, _)) if text("kind") != "http" => json!({ "result": parsed(value.get()) }),
        Ok((head, body)) => {
            let (head, body) = (parsed(head.get()), String::from_utf8_lossy(&body.bytes()).into_owned());
            // Other headers hold cookies and tokens that nobody has marked as secret.
            let is_telling = |name: &str| ["content-type", "link", "location", "retry-after"].contains(&name);
            let pairs = head["headers"]
                .as_array()
                .into_iter()
                .flatten()
                .filter_map(|pair| Some((pair[0].as_str()?, pair[1].clone())));
            let headers: Value = pairs.filter(|(name, _)| is_telling(name)).collect();
            // Only where writing it out again changes nothing but spaces, as it would a large integer.
            let squeezed = |text: &str| text.split_whitespace().collect::<String>();
            let json =
                serde_json::from_str::<Value>(&body).ok().filter(|json| squeezed(&json.to_string()) == squeezed(&body));
            match json {
                Some(json) => json!({"status": head["status"], "headers": headers, "json": json}),
                None => json!({"status": head["status"], "headers": headers, "body": body}),
            }
        }
    };
    Some((name, answer))
}

/// Orders keys as a case runs them, with parallel parts in turn. `ranks` holds names by first sight.
fn turn_of(key: &str, ranks: &mut IndexSet<String>) -> Vec<(usize, usize)> {
    let mut outer = String::new();
    let place = |part: &str| {
        let (name, index) = part.strip_suffix(']').and_then(|part| part.split_once('[')).unwrap_or((part, "0"));
        outer.extend([name, "/"]);
        (ranks.insert_full(outer.clone()).0, index.parse().unwrap_or(0))
    };
    key.split('/').map(place).collect()
}

/// Stubs that answer as the outside answered the scripts at or under `address`.
fn stubs(run: &StoredRun, address: &str) -> Result<Map<String, Value>, StoreError> {
    let (mut found, mut ranks, mut has_files) = (Vec::new(), IndexSet::new(), false);
    run.each_entry(|key, Entry { address: own, mode, kind, record, recording, .. }| {
        has_files |= recording.has_files();
        if address.is_empty()
            || own.strip_prefix(address).is_some_and(|rest| rest.is_empty() || rest.starts_with(['/', '[']))
        {
            let stood_in = (mode != Mode::Real && kind != Entry::TURN).then(|| {
                let answer =
                    record.error.as_ref().map_or_else(|| json!({ "result": parsed(record.result.get()) }), thrown);
                (format!("step:{}", without_indices(&own)), answer)
            });
            found.push((
                turn_of(key, &mut ranks),
                recording.calls.iter().filter_map(stub_for).chain(stood_in).collect::<Vec<_>>(),
            ));
        }
    })?;
    if has_files {
        return Err(StoreError::Refused("the run was given files, which a case cannot hold; mount them".to_owned()));
    }
    found.sort_by(|(left, _), (right, _)| left.cmp(right));
    let mut answers: IndexMap<String, Vec<Value>> = IndexMap::new();
    for (name, answer) in found.into_iter().flat_map(|(_, stubs)| stubs) {
        answers.entry(name).or_default().push(answer);
    }
    let stub = |mut answers: Vec<Value>| {
        if answers.iter().all(|answer| *answer == answers[0]) {
            answers.swap_remove(0)
        } else {
            json!({ "sequence": answers })
        }
    };
    Ok(answers.into_iter().map(|(name, answers)| (name, stub(answers))).collect())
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
    case.stubs = stubs(run, &address)?;

    let offline = RunOptions {
        grants: start.grants.only_variables(),
        workspace: options.workspace.clone(),
        limits: options.limits,
        tools: options.tools.clone(),
        ..RunOptions::default()
    };
    let record = run_case(engine, &target, &case, &offline).await.map_err(StoreError::Refused)?;
    case.variables.retain(|path, _| {
        record.warnings.iter().all(|warning| !warning.message.contains(&format!("variable {path} was never")))
    });
    let recorded = run.record()?;
    let own = recorded.steps.iter().find(|step| step.address == address).map_or(&recorded.result, |step| &step.result);
    let repeats_run = failed == record.error.is_some() && (failed || same(own.get(), record.result.get()));
    case.expect =
        if failed || record.error.is_some() { Expectation::success() } else { Expectation::default().updated(&record) };
    let mut keys: Map<_, _> =
        serde_json::to_value(&case).ok().and_then(|case| serde_json::from_value(case).ok()).unwrap_or_default();
    keys.retain(|key, value| key == "resume" || ![json!(null), json!(false), json!({}), json!([])].contains(value));
    Ok(SavedCase {
        yaml: to_yaml(&keys.into()).map_err(StoreError::Fault)?,
        repeats_run,
        passes: case.expect.problems(&record).is_empty(),
    })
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
    let (secrets, address) = (Secrets::from_iter(secrets), sighting.address.ok_or_else(unreached)?);
    let state = sighting.state.edited(|json| secrets.replaced_in_json(json));

    let shown = |json: &Json| parsed(&json.text());
    case.literals = literals(&state.input);
    let result = |id: &str| (id.to_owned(), state.results.get(id).map(shown).unwrap_or_default());
    case.results = stepbox_flow::results_read(definition, module).into_iter().map(result).collect();
    case.flow_input = serde_json::from_value(shown(&state.input)).unwrap_or_default();
    case.resume = state.approval.as_ref().and_then(|approval| approval.answers.last()).map(shown);
    case.error = state.previous.get("error").filter(|_| &*module.id == "failure").as_ref().map(shown);
    let is_nested = definition.path != flow.path();
    case.step = Some(if is_nested { route.plain_address } else { module.label.to_string() });
    Ok((address, sighting.failed))
}
