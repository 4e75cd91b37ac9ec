//! Finds saved cases and runs them.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Instant;

use futures::StreamExt;
use tokio::task::JoinSet;

use super::expectation::Expectation;
use super::file::{Case, Found, cases_in, is_case_file};
use super::mounts::lay_out;
use super::report::{CaseOutcome, CaseReport, TestReport, Unreached};
use super::setup_failure::complaint;
use crate::engine::Engine;
use crate::json::{to_json, tree};
use crate::overrides::Coverage;
use crate::paths::{beside, is_flow_file};
use crate::tasks::{blocking, locked};
use crate::testkit::single_step::run_step;
use crate::workspace::Document;
use crate::{Fix, Flow, LoadError, Need, Record, RunOptions, Target, UnknownArguments, Warning, Workspace};

/// The path in a case is a workspace path, or starts with `./` or `../`.
fn target_of(
    workspace: &Workspace,
    file: &str,
    case: &Case,
    known: &mut HashMap<String, Target>,
) -> Result<Target, String> {
    let path = case.flow.as_ref().or(case.script.as_ref()).map_or("", String::as_str);
    let exists =
        |path: &str| workspace.flow_file(path).is_ok_and(|file| file.is_some()) || workspace.script_file(path).is_ok();
    let path = Some(beside(file, path))
        .filter(|near| path.starts_with('.') || (!exists(path) && exists(near)))
        .unwrap_or_else(|| path.to_owned());
    let key = format!("{} {path}", case.flow.is_some());
    if let Some(target) = known.get(&key) {
        return Ok(target.clone());
    }
    let loaded = if case.flow.is_some() {
        workspace.flow(&path).map(Target::Flow)
    } else {
        workspace.script(&path).map(Target::Step)
    };
    Ok(known.entry(key).or_insert(loaded.map_err(|error| error.to_string())?).clone())
}

pub(super) async fn run_case(
    engine: &Arc<Engine>,
    target: &Target,
    case: &Case,
    base: &RunOptions,
) -> Result<Record, String> {
    let with_entrypoint = match (target, &case.entrypoint) {
        (Target::Step(step), Some(name)) => Some(Target::Step(step.clone().with_entrypoint(name))),
        _ => None,
    };
    let target = with_entrypoint.as_ref().unwrap_or(target);
    let mut options = case.options(base)?;
    let _folders = lay_out(&case.mounts, &mut options.grants)?;
    let mut record = match (target, &case.step) {
        (Target::Flow(flow), Some(id)) => {
            run_step(engine, flow, id, &case.step_inputs(), &options).await.map_err(|mut error| {
                error.reword(in_keys);
                error.message
            })?
        }
        _ => engine.run(target, to_json(&case.args).get(), &options).await,
    };
    if let (Target::Step(_), Ok(schema)) = (target, engine.target_schema(target).await) {
        let unknown = UnknownArguments::among(case.args.keys(), &schema);
        record.warnings.extend(unknown.iter().flat_map(UnknownArguments::warnings).map(Warning::new));
    }
    if [serde_json::json!(case), tree(record.result.get())].iter().any(may_be_rounded) {
        record
            .warnings
            .push(Warning::new("a number beyond 64 bits is rounded to 17 digits here; pass and return it as text"));
    }
    Ok(record)
}

fn in_keys(fix: &Fix) -> Option<String> {
    let Fix::SupplyState { needs } = fix else { return None };
    let advice = "In a case these are the keys `results`, `flow_input`, `resume`, `error` and `args`.";
    Some(format!("{}\n{advice}", Need::list(needs, |key| format!("{key}:"))))
}

fn may_be_rounded(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::Array(items) => items.iter().any(may_be_rounded),
        serde_json::Value::Object(fields) => fields.values().any(may_be_rounded),
        _ => value.is_f64() && value.as_f64().is_some_and(|number| number.abs() >= i64::MAX as f64),
    }
}

/// A flow may go on after a failure, and then has no error of its own.
fn traceback(record: &Record) -> Option<String> {
    let error = record.error.as_ref().or_else(|| record.steps.iter().find_map(|step| step.error.as_ref()))?;
    error.stack.as_deref().map(str::trim_end).filter(|stack| !stack.is_empty()).map(str::to_owned)
}

impl CaseReport {
    async fn run(mut self, engine: Arc<Engine>, target: Target, case: Case, options: RunOptions) -> Self {
        let started = Instant::now();
        let mut record = match run_case(&engine, &target, &case, &options).await {
            Ok(record) => record,
            Err(why) => return Self { problems: vec![why], ..self },
        };
        if case.expect.is_empty() {
            self.problems =
                vec!["the case expects nothing; fill in `expect`, or write `expect: {}` and use --update".to_owned()];
            self.problems.extend(case.expect.unnamed_setup_failure(&record).map(complaint));
        } else if let Some(error) = case.expect.mistaken_failure(&record) {
            self.problems = vec![complaint(error)];
        } else {
            self.problems = case.expect.problems(&record);
            self.outcome = if self.problems.is_empty() { CaseOutcome::Passed } else { CaseOutcome::Failed };
        }
        self.traceback = traceback(&record).filter(|_| self.outcome != CaseOutcome::Passed);
        let lacks_result = case.expect == Expectation::success();
        if lacks_result || !self.problems.is_empty() {
            self.updated = match case.expect.update_refusal(&record) {
                Some(why) => Some(Err(why)),
                None => Some(case.expect.updated(&record)).filter(|updated| *updated != case.expect).map(Ok),
            };
        }
        for call in &mut record.calls {
            call.headers.clear();
        }
        Self { record: Some(record), duration_us: started.elapsed().as_micros() as u64, ..self }
    }
}

/// A case's report so far, and what to run unless the case is invalid.
type Pending = (CaseReport, Option<(Target, Case)>);

/// The cases that `filters` let through, and the flows that they test or that lie under `path`.
fn gather(workspace: &Workspace, path: &str, filters: &[String]) -> Result<(Vec<Pending>, Vec<Flow>), LoadError> {
    let folder = format!("{}/", path.trim_end_matches('/'));
    let mut files = if is_case_file(path) { vec![path.to_owned()] } else { workspace.files()? };
    files.retain(|file| path.is_empty() || file == path || file.starts_with(&folder));
    let mut targets = HashMap::new();
    let mut pending = Vec::new();
    for file in files.iter().filter(|file| is_case_file(file)) {
        let read = || {
            let text =
                workspace.read_text(file)?.ok_or_else(|| LoadError::Unreadable(format!("{file} does not exist")))?;
            let document = Document::parse(file, &text)?;
            Ok::<_, LoadError>((cases_in(&document).map_err(LoadError::Unreadable)?, document))
        };
        let (found, document) = match read() {
            Ok(read) => read,
            Err(error) => {
                pending.push((CaseReport::invalid(file.clone(), file, 1, error.to_string()), None));
                continue;
            }
        };
        let is_wanted =
            |name: &str| filters.is_empty() || filters.iter().any(|part| name.contains(part) || file.contains(part));
        for Found { name, pointer, case } in found.into_iter().filter(|found| is_wanted(&found.name)) {
            let ready = case.and_then(|case| Ok((target_of(workspace, file, &case, &mut targets)?, case)));
            let why = ready.as_ref().err().cloned().unwrap_or_default();
            pending.push((
                CaseReport {
                    pointer: pointer.clone(),
                    ..CaseReport::invalid(name, file, document.line(&pointer), why)
                },
                ready.ok(),
            ));
        }
    }

    let others = files.iter().filter(|file| is_flow_file(file)).filter_map(|file| workspace.flow(file).ok());
    let tested =
        targets.into_values().filter_map(|target| if let Target::Flow(flow) = target { Some(flow) } else { None });
    Ok((pending, tested.chain(others).collect()))
}

pub(crate) async fn run_cases(
    engine: &Arc<Engine>,
    workspace: &Workspace,
    path: &str,
    filters: &[String],
    options: &RunOptions,
) -> Result<TestReport, LoadError> {
    let (workspace, path, filters) = (workspace.clone(), path.to_owned(), filters.to_vec());
    let (pending, flows) = blocking(move || gather(&workspace, &path, &filters)).await?;
    let (coverage, mut options) = (Coverage::default(), RunOptions { queues_patiently: true, ..options.clone() });
    options.test.get_or_insert_default().coverage = Some(coverage.clone());
    let run = |(report, ready): Pending| {
        let (engine, options, mut task) = (engine.clone(), options.clone(), JoinSet::new());
        async move {
            let Some((target, case)) = ready else { return report };
            task.spawn(report.clone().run(engine, target, case, options));
            let lost = || CaseReport { problems: vec!["the case's task failed".to_owned()], ..report };
            task.join_next().await.and_then(Result::ok).unwrap_or_else(lost)
        }
    };
    let at_once = 2 * std::thread::available_parallelism().map_or(1, usize::from);
    let cases = futures::stream::iter(pending).map(run).buffered(at_once).collect().await;
    Ok(TestReport { cases, unreached: unreached(&flows, &coverage) })
}

fn unreached(flows: &[Flow], coverage: &Coverage) -> Vec<Unreached> {
    let definitions: BTreeMap<_, _> =
        flows.iter().flat_map(Flow::definitions).map(|definition| (&definition.path, definition)).collect();
    let (mut missed, reached) = (Vec::new(), locked(coverage));
    for (path, flow) in definitions {
        let has = |label: &str, branch| reached.contains(&(path.clone(), label.to_owned(), branch));
        for module in flow.all_modules() {
            let mut miss =
                |branch| missed.push(Unreached { flow: path.clone(), step_id: module.label.to_string(), branch });
            match &module.action {
                _ if !has(&module.label, None) => miss(None),
                stepbox_flow::Action::One { branches } => {
                    for (index, branch) in
                        branches.iter().enumerate().filter(|(index, _)| !has(&module.label, Some(*index)))
                    {
                        miss(Some(if branch.summary.is_empty() {
                            (index + 1).to_string()
                        } else {
                            branch.summary.clone()
                        }));
                    }
                }
                _ => {}
            }
        }
    }
    missed
}
