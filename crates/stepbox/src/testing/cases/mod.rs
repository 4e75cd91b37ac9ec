//! Saved test cases.

mod expectation;
mod file;
mod junit;
mod save;

use std::collections::{BTreeSet, HashMap};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use futures::StreamExt;
use serde::Serialize;
use tokio::task::JoinSet;

use self::expectation::Expectation;
use self::file::{Case, Found, cases_in, is_case_file};
pub use self::save::SavedCase;
use crate::flows::{beside, is_flow_file};
use crate::json::to_json;
use crate::workspace::Document;
use crate::{Executor, LoadError, Record, RunOptions, Target, Workspace, locked};

/// The steps and branches that have really run, each as [`coverage_key`] names it.
pub(crate) type Reached = Arc<Mutex<BTreeSet<String>>>;

pub(crate) fn coverage_key(flow: &str, label: &str, branch: Option<usize>) -> String {
    format!("{flow} {label} {branch:?}")
}

/// What the saved cases under one path did.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct TestReport {
    /// In the order of their files.
    pub cases: Vec<CaseReport>,
    /// The steps and branches of the flows there that no case really ran.
    pub unreached: Vec<Unreached>,
}

/// What one case did.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct CaseReport {
    /// Its own name, or else its file's.
    pub name: String,
    /// Its file's path from the workspace's root.
    pub file: String,
    /// Where it starts there.
    pub line: u64,
    /// How it ended.
    pub outcome: CaseOutcome,
    /// Why it did not pass, for a person.
    pub problems: Vec<String>,
    /// Its run, if it got so far.
    pub record: Option<Record>,
    /// How long it took.
    pub duration_us: u64,
    #[serde(skip)]
    pointer: String,
    #[serde(skip)]
    updated: Option<Expectation>,
}

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaseOutcome {
    /// It met all of its expectations.
    Passed,
    /// It did not.
    Failed,
    /// The case itself is wrong.
    Invalid,
}

/// A step or branch that no case reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unreached {
    /// The flow's path.
    pub flow: String,
    /// The step.
    pub step_id: String,
    /// The title or number of its branch, if the step itself was reached.
    pub branch: Option<String>,
}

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

async fn run_case(executor: &Executor, target: &Target, case: &Case, base: &RunOptions) -> Result<Record, String> {
    let options = case.options(base)?;
    let mut record = match (target, &case.step) {
        (Target::Flow(flow), Some(id)) => {
            executor.run_step(flow, id, &case.step_inputs(), &options).await.map_err(|error| {
                let advice = "In a case these are the keys `results`, `flow_input`, `resume`, `error` and `args`.";
                error.message.rsplit_once('\n').map_or(error.message.clone(), |(needs, _)| format!("{needs}\n{advice}"))
            })
        }
        _ => {
            let mut record = target.run(executor, to_json(&case.args).get(), &options).await;
            if let (Target::Step(_), Ok(schema)) = (target, target.schema(executor).await) {
                record.warnings.extend(crate::schema::strays(&schema, case.args.keys()));
            }
            Ok(record)
        }
    }?;
    if [serde_json::json!(case), serde_json::from_str(record.result.get()).unwrap_or_default()]
        .iter()
        .any(may_be_rounded)
    {
        let message = "a number beyond 64 bits is rounded to 17 digits here; pass and return it as text";
        record.warnings.push(crate::Warning::new(message.to_owned()));
    }
    Ok(record)
}

fn may_be_rounded(value: &serde_json::Value) -> bool {
    match value {
        serde_json::Value::Array(items) => items.iter().any(may_be_rounded),
        serde_json::Value::Object(fields) => fields.values().any(may_be_rounded),
        _ => value.is_f64() && value.as_f64().is_some_and(|number| number.abs() >= i64::MAX as f64),
    }
}

impl CaseReport {
    fn invalid(name: String, file: &str, line: u64, why: String) -> Self {
        let (file, outcome, problems) = (file.to_owned(), CaseOutcome::Invalid, vec![why]);
        Self {
            name,
            file,
            line,
            outcome,
            problems,
            record: None,
            duration_us: 0,
            pointer: String::new(),
            updated: None,
        }
    }

    async fn run(mut self, executor: Executor, target: Target, case: Case, options: RunOptions) -> Self {
        let started = Instant::now();
        let record = match run_case(&executor, &target, &case, &options).await {
            Ok(record) => record,
            Err(why) => return Self { problems: vec![why], ..self },
        };
        if case.expect.is_empty() {
            self.problems =
                vec!["the case expects nothing; fill in `expect`, or write `expect: {}` and use --update".to_owned()];
        } else {
            self.problems = case.expect.problems(&record);
            self.outcome = if self.problems.is_empty() { CaseOutcome::Passed } else { CaseOutcome::Failed };
        }
        let lacks_result = case.expect == Expectation::success();
        self.updated = Some(case.expect.updated(&record))
            .filter(|updated| (lacks_result || !self.problems.is_empty()) && *updated != case.expect);
        Self { record: Some(record), duration_us: started.elapsed().as_micros() as u64, ..self }
    }
}

impl Executor {
    /// Runs the cases in the file `path`, or in every `*.test.yaml` under the folder `path` (`""` is
    /// the root), side by side. With `filters`, only those whose name or file holds one of them.
    pub async fn test(
        &self,
        workspace: &Workspace,
        path: &str,
        filters: &[String],
        options: &RunOptions,
    ) -> Result<TestReport, LoadError> {
        let folder = format!("{}/", path.trim_end_matches('/'));
        let mut files = if is_case_file(path) { vec![path.to_owned()] } else { workspace.files()? };
        files.retain(|file| path.is_empty() || file == path || file.starts_with(&folder));
        let (reached, mut options, mut targets) = (Reached::default(), options.clone(), HashMap::new());
        options.test.get_or_insert_default().reached = Some(reached.clone());

        let mut pending = Vec::new();
        for file in files.iter().filter(|file| is_case_file(file)) {
            let read = || {
                let text = workspace
                    .read_text(file)?
                    .ok_or_else(|| LoadError::Unreadable(format!("{file} does not exist")))?;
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
            let is_wanted = |name: &str| {
                filters.is_empty() || filters.iter().any(|part| name.contains(part) || file.contains(part))
            };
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

        let run = |(report, ready): (CaseReport, Option<(Target, Case)>)| {
            let (executor, options, mut task) = (self.clone(), options.clone(), JoinSet::new());
            async move {
                let Some((target, case)) = ready else { return report };
                task.spawn(report.clone().run(executor, target, case, options));
                task.join_next()
                    .await
                    .and_then(Result::ok)
                    .unwrap_or(CaseReport { problems: vec!["the case's task failed".to_owned()], ..report })
            }
        };
        let cases = futures::stream::iter(pending).map(run).buffered(crate::flows::processors()).collect().await;
        let others = files.iter().filter(|file| is_flow_file(file)).filter_map(|file| workspace.flow(file).ok());
        let tested =
            targets.into_values().filter_map(|target| if let Target::Flow(flow) = target { Some(flow) } else { None });
        Ok(TestReport { cases, unreached: unreached(tested.chain(others), &locked(&reached)) })
    }
}

fn unreached(flows: impl Iterator<Item = crate::Flow>, reached: &BTreeSet<String>) -> Vec<Unreached> {
    let definitions: std::collections::BTreeMap<_, _> = flows
        .flat_map(|flow| {
            flow.definitions().map(|definition| (definition.path.clone(), definition.clone())).collect::<Vec<_>>()
        })
        .collect();
    let mut missed = Vec::new();
    for (path, flow) in &definitions {
        let has = |label: &str, branch| reached.contains(&coverage_key(path, label, branch));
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

impl TestReport {
    /// Rewrites the expectations that did not hold to what happened, and says how that went for each.
    pub fn update(&self, workspace: &Workspace) -> Vec<Result<(), LoadError>> {
        let rewrite = |(case, expect): (&CaseReport, &Expectation)| {
            let failed =
                |why: String| LoadError::Unreadable(format!("cannot update {} in {}: {why}", case.name, case.file));
            let root = workspace.root().ok_or_else(|| failed("it is not on disk".to_owned()))?;
            let text = file::with_expectation(
                &case.file,
                &workspace.read_text(&case.file)?.unwrap_or_default(),
                &case.pointer,
                expect,
            );
            replace_file(&root.join(&case.file), &text.map_err(failed)?).map_err(|error| failed(error.to_string()))
        };
        self.cases.iter().filter_map(|case| Some((case, case.updated.as_ref()?))).map(rewrite).collect()
    }
}

/// The old text stays if the new one cannot be written whole.
fn replace_file(path: &std::path::Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let fresh = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    std::fs::write(&fresh, text)?;
    std::fs::set_permissions(&fresh, path.metadata()?.permissions())?;
    fresh.persist(path).map(drop).map_err(|failure| failure.error)
}
