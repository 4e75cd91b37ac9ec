//! What each tool does.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Context, Result, bail, ensure};
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::value::{RawValue, to_raw_value};
use serde_json::{Map, Value, json};
use stepbox::{
    Answer, ErrorKind, Event, Gate, Language, LoadError, Record, RunOptions, Severity, Step, StepError, StepInputs,
    StoredRun, Target, Test, Warning,
};

use super::{Server, catalog};
use crate::flags::store;

/// What a tool gives.
pub(super) enum Output {
    Run(Box<Record>),
    Value(Box<RawValue>),
    /// A part of an earlier output, which is not cut again.
    Text(String),
}

/// Other spellings that models and Windmill's own tools use.
const ALIASES: [(&str, &str); 10] = [
    ("stepId", "step_id"),
    ("step", "step_id"),
    ("run", "run_id"),
    ("interaction", "interaction_id"),
    ("id", "interaction_id"),
    ("from", "from_run"),
    ("script", "path"),
    ("flow", "path"),
    ("target", "path"),
    ("path", "flow"),
];

struct Arguments(Map<String, Value>);

impl Arguments {
    fn new(tool: &str, given: Map<String, Value>) -> Result<Self> {
        let parameters = catalog::parameters_of(tool);
        let names = || parameters.iter().map(|name| name.trim_end_matches('?'));
        let mut known = Map::new();
        for (name, value) in given.into_iter().filter(|(_, value)| !value.is_null()) {
            let meanings = [name.as_str()]
                .into_iter()
                .chain(ALIASES.iter().filter(|(alias, _)| *alias == name).map(|(_, real)| *real));
            let real = meanings.into_iter().find(|meaning| names().any(|own| own == *meaning));
            let real = real.with_context(|| {
                format!("{tool} has no parameter `{name}`; it has {}", names().collect::<Vec<_>>().join(", "))
            })?;
            known.insert(real.to_owned(), value);
        }
        match parameters.iter().find(|name| !name.ends_with('?') && !known.contains_key(**name)) {
            Some(missing) => bail!("{tool} needs `{missing}`"),
            None => Ok(Self(known)),
        }
    }

    /// Models sometimes send JSON inside a string.
    fn get<T: DeserializeOwned + Default>(&self, name: &str) -> Result<T> {
        let Some(value) = self.0.get(name) else { return Ok(T::default()) };
        let from_text = |error| value.as_str().and_then(|text| serde_json::from_str(text).ok()).ok_or(error);
        serde_json::from_value(value.clone()).or_else(from_text).with_context(|| format!("`{name}` has the wrong type"))
    }

    fn text(&self, name: &str) -> String {
        self.0
            .get(name)
            .map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned))
            .unwrap_or_default()
    }

    fn object(&self, name: &str) -> Result<Box<RawValue>> {
        Ok(to_raw_value(&self.get::<Map<String, Value>>(name)?)?)
    }

    fn any(&self, name: &str) -> Option<Box<RawValue>> {
        self.object(name).or_else(|_| to_raw_value(&self.0[name])).ok().filter(|_| self.0.contains_key(name))
    }
}

/// Cancels a stored run whose call is dropped, so that nothing resumes it later.
#[derive(Default)]
struct CancelOnDrop(Arc<OnceLock<String>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let run = self.0.get().and_then(|id| store().ok()?.run(id).ok());
        run.filter(|run| run.state == stepbox::RunState::Interrupted).iter().for_each(|run| drop(run.cancel()));
    }
}

fn value(value: &impl Serialize) -> Result<Output> {
    Ok(Output::Value(to_raw_value(value)?))
}

/// A warning if any of `args` is no parameter in `schema`.
fn strays(schema: &Value, args: &Map<String, Value>) -> Option<Warning> {
    let known = schema["properties"].as_object().filter(|_| schema["additionalProperties"] != true)?;
    let unknown: Vec<_> = args.keys().filter(|name| !known.contains_key(*name)).collect();
    let known: Vec<_> = known.keys().collect();
    (!unknown.is_empty()).then(|| Warning::new(format!("{unknown:?} were dropped, since the parameters are {known:?}")))
}

impl Server {
    /// Whatever goes wrong is a result that the model can act on.
    pub(super) async fn act(&self, tool: &str, given: Map<String, Value>, gate: Option<Gate>) -> Output {
        let (guard, mut options) = (CancelOnDrop::default(), self.options.clone());
        let stored = guard.0.clone();
        options.gate = gate;
        options.events = Some(Arc::new(move |event| {
            if let Event::Stored { run_id, .. } = event {
                stored.get_or_init(|| (*run_id).to_owned());
            }
        }));
        let output = Box::pin(self.dispatch(tool, given, options, &guard)).await;
        output.unwrap_or_else(|error| {
            let error = match error.downcast::<LoadError>() {
                Ok(LoadError::Step(error)) => error,
                Ok(other) => StepError::new(ErrorKind::BadArgs, other.to_string()),
                Err(other) => {
                    other.downcast().unwrap_or_else(|other| StepError::new(ErrorKind::BadArgs, format!("{other:#}")))
                }
            };
            Output::Run(Box::new(error.into()))
        })
    }

    async fn dispatch(
        &self,
        tool: &str,
        given: Map<String, Value>,
        mut options: RunOptions,
        guard: &CancelOnDrop,
    ) -> Result<Output> {
        options.workspace = self.root.as_ref().map(|_| self.workspace()).transpose()?;
        let mut offered = self.specs().await.iter().zip(&self.settings.offered);
        if let Some((spec, path)) = offered.find(|(spec, _)| spec.name == tool) {
            let (target, args) = (self.workspace()?.target(path)?, spec.arguments(&Value::from(given).to_string())?);
            options.test = Some(Test::default());
            return self.run(&target, &args, options).await;
        }
        let given = Arguments::new(tool, given)?;
        let test = options.test.insert(Test::default());
        test.stubs.add_document("stubs.json", given.object("stubs")?.get())?;
        test.skip_waits = given.get("skip_waits")?;
        for (id, value) in given.get::<Map<String, Value>>("answers")? {
            test.answers.entry(id).or_default().value = to_raw_value(&value)?;
        }
        (options.flow.strict, options.flow.triggered) = (given.get("strict")?, given.get("triggered")?);
        let args = given.object("args")?;

        let record = match tool {
            "run_code" => self.snippet(&given)?.run(&self.executor, args.get(), &options).await,
            "read_output" => {
                return self
                    .outputs
                    .read(&given.text("output_id"), &given.text("part"), given.get("offset")?)
                    .map(Output::Text);
            }
            "validate" => {
                let problems = self.executor.validate(&self.workspace()?, &self.inside(&given.text("path"))?).await?;
                return value(
                    &json!({"valid": problems.iter().all(|problem| problem.severity != Severity::Error), "problems": problems}),
                );
            }
            "test_run_script" | "test_run_flow" => {
                let path = self.inside(&given.text(if tool == "test_run_flow" { "flow" } else { "path" }))?;
                return self.run(&self.workspace()?.target(&path)?, args.get(), options).await;
            }
            "test_run_step" => self.run_step(&given, &options).await?,
            "runs_list" => return value(&self.runs()?.into_iter().take(50).collect::<Vec<_>>()),
            "runs_show" if given.0.contains_key("step_id") => {
                let (run, id) = (self.stored(&given.text("run_id"))?, given.text("step_id"));
                let tries = run.tries(&id)?;
                ensure!(!tries.is_empty(), "no script with the id or address `{id}` ran in {}", run.id);
                return value(&tries);
            }
            "runs_show" => self.stored(&given.text("run_id"))?.record()?,
            "runs_interactions" => return value(&self.stored(&given.text("run_id"))?.interactions()?),
            "runs_cancel" => return value(&json!({"cancelled": self.own_run(&given)?.cancel()?.run_id})),
            _ => {
                let (run, mut answer) = (self.own_run(&given)?, Answer::default());
                if tool == "runs_answer" {
                    (answer.value, answer.deny) = (given.any("answer").unwrap_or_default(), given.get("deny")?);
                    run.answer(&given.text("interaction_id"), &answer)?;
                }
                guard.0.get_or_init(|| run.id.clone());
                self.executor.resume(&run, &options).await?
            }
        };
        Ok(Output::Run(Box::new(record)))
    }

    async fn run(&self, target: &Target, args: &str, mut options: RunOptions) -> Result<Output> {
        options.store = matches!(target, Target::Flow(_)).then(store).transpose()?;
        let mut record = target.run(&self.executor, args, &options).await;
        // A flow warns of unknown inputs by itself.
        if let Target::Step(step) = target
            && let Ok(schema) = self.executor.schema(step).await
        {
            record.warnings.extend(strays(&schema, &serde_json::from_str(args)?));
        }
        Ok(Output::Run(Box::new(record)))
    }

    /// A model's code can import the workspace's scripts and packages, but is not one of its own.
    fn snippet(&self, given: &Arguments) -> Result<Target> {
        let (language, code): (Language, _) = (given.text("language").parse()?, given.text("code"));
        ensure!(language != Language::Component, "`language` is python, javascript or typescript");
        let workspace = match self.root {
            Some(_) => self.workspace()?,
            None if self.settings.packages.is_empty() => {
                return Ok(Target::Step(Step::new(language, code).or_snippet()));
            }
            None => self.configured(stepbox::Workspace::new(NoFiles)),
        };
        Ok(Target::Step(
            workspace.outside_step(language, &format!("code.{}", language.extension()), code)?.or_snippet(),
        ))
    }

    async fn run_step(&self, given: &Arguments, options: &RunOptions) -> Result<Record> {
        let (mut flow, id) = (self.workspace()?.flow(&self.inside(&given.text("flow"))?)?, given.text("step_id"));
        if given.0.contains_key("source") {
            // The flow's own references would hand the model's code their secrets, so they need a grant too.
            let changed = Target::Flow(flow.with_outside_source(&id, given.text("source"))?);
            let Target::Flow(outsider) = changed.into_outsider() else { bail!("`source` changes a step of a flow") };
            flow = outsider;
        }
        let mut inputs = StepInputs::default();
        inputs.from = match given.text("from_run").as_str() {
            "" => None,
            "last" => Some(
                self.runs()?
                    .into_iter()
                    .find(|run| run.target == flow.path())
                    .context("no run of this flow is stored")?,
            ),
            name => Some(self.stored(name)?),
        };
        inputs.iterations = given.get("iteration").or_else(|_| given.get("iteration").map(|index| vec![index]))?;
        (inputs.flow_input, inputs.args) = (Some(given.object("flow_input")?), Some(given.object("args")?));
        (inputs.resume, inputs.error) = (given.any("resume"), given.any("error"));
        inputs.results = serde_json::from_str(given.object("results")?.get())?;
        self.executor.run_step(&flow, &id, &inputs, options).await.map_err(|mut error| {
            let spellings = [
                ("--from RUN", "`from_run`"),
                ("--result ", "`results`: "),
                ("--flow-input", "`flow_input`:"),
                ("--resume", "`resume`:"),
                ("--error", "`error`:"),
                ("--args", "`args`"),
            ];
            spellings.iter().for_each(|(flag, parameter)| error.message = error.message.replace(flag, parameter));
            error.into()
        })
    }

    /// A path from the workspace's root.
    fn inside(&self, path: &str) -> Result<String> {
        let from_root =
            self.root.as_ref().and_then(|root| Path::new(path).strip_prefix(root).ok()?.to_str()).unwrap_or(path);
        ensure!(
            !from_root.starts_with('/') && from_root.split('/').all(|part| part != ".."),
            "{path} lies outside the workspace"
        );
        Ok(from_root.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"))
    }

    fn is_here(&self, run: &StoredRun) -> bool {
        self.root.is_some() && run.workspace_root() == self.root.as_deref()
    }

    fn runs(&self) -> Result<Vec<StoredRun>> {
        Ok(store()?.runs(1000)?.into_iter().filter(|run| self.is_here(run)).collect())
    }

    /// The store is shared between workspaces, and the runs of others stay out of sight.
    fn stored(&self, name: &str) -> Result<StoredRun> {
        let found = if name == "last" { self.runs()?.into_iter().next() } else { store()?.run(name).ok() };
        found
            .filter(|run| self.is_here(run))
            .with_context(|| format!("this workspace has no run `{name}`; runs_list shows them"))
    }

    /// A resumed run keeps its grants, so one with other grants than the server's is not carried on.
    fn own_run(&self, given: &Arguments) -> Result<StoredRun> {
        let run = self.stored(&given.text("run_id"))?;
        ensure!(
            run.test,
            "{} is not a test run, so it refuses synthetic answers and cannot be changed from here",
            run.id
        );
        ensure!(
            run.has_powers_of(&self.options)?,
            "{} was started with other grants or limits than this server has; start a new test run",
            run.id
        );
        Ok(run)
    }
}

struct NoFiles;

impl stepbox::Catalog for NoFiles {
    fn read(&self, _: &str) -> std::io::Result<Option<Vec<u8>>> {
        Ok(None)
    }
}
