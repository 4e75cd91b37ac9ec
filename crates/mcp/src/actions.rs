//! What each tool does.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use anyhow::{Result, anyhow, ensure};
use serde::Serialize;
use serde_json::json;
use serde_json::value::to_raw_value;
use stepbox::{
    Answer, ErrorKind, Event, Gate, LoadError, Record, RunOptions, RunState, Service, Severity, StepError, StepRequest,
    Store, StoreError, StoredRun, Target, Test, Warning,
};

use crate::arguments::Arguments;
use crate::catalog::RUN_CODE;
use crate::replies::Output;
use crate::server::Server;
use crate::wording::ForModel;

const LISTED_RUNS: usize = 50;

/// Cancels a stored run whose call is dropped, so that nothing resumes it later.
#[derive(Default)]
struct CancelOnDrop(Arc<OnceLock<String>>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        let run = self.0.get().and_then(|id| Store::open_default().ok()?.run(id).ok());
        if let Some(run) = run.filter(|run| run.state == RunState::Interrupted) {
            let _ = run.cancel();
        }
    }
}

fn value(value: &impl Serialize) -> Result<Output> {
    Ok(Output::Value(to_raw_value(value)?))
}

/// Whatever goes wrong is a result that the model can act on. `given` is a JSON object.
pub(crate) async fn act(server: &Server, tool: &str, given: &str, gate: Option<Gate>) -> Output {
    let mut action = Action { server, options: server.setup.options.clone(), stored: CancelOnDrop::default() };
    let stored = action.stored.0.clone();
    action.options.gate = gate;
    action.options.test = Some(Test::default());
    action.options.events = Some(Arc::new(move |event| {
        if let Event::Stored { run_id, .. } = event {
            stored.get_or_init(|| (*run_id).to_owned());
        }
    }));
    Box::pin(action.dispatch(tool, given)).await.unwrap_or_else(|error| {
        let error = match error.downcast::<LoadError>() {
            Ok(LoadError::Step(error)) => error,
            Ok(other) => StepError::new(ErrorKind::BadArgs, other.to_string()),
            Err(other) => {
                other.downcast().unwrap_or_else(|other| StepError::new(ErrorKind::BadArgs, format!("{other:#}")))
            }
        };
        Record::from(error).into()
    })
}

/// One call of a tool.
struct Action<'a> {
    server: &'a Server,
    options: RunOptions,
    stored: CancelOnDrop,
}

impl Action<'_> {
    fn service(&self) -> Service<'_> {
        Service::new(&self.server.setup.executor, &self.options).worded(&ForModel)
    }

    async fn dispatch(&mut self, tool: &str, given: &str) -> Result<Output> {
        if self.server.root().is_some() || !matches!(tool, RUN_CODE | "end_session" | "read_output") {
            self.options.workspace = Some(self.server.workspace()?);
        }
        let mut offered = self.server.specs().await.iter().zip(&self.server.setup.offered);
        if let Some((spec, path)) = offered.find(|(spec, _)| spec.name == tool) {
            return self.run(path, &spec.arguments(given)?).await;
        }
        if tool == RUN_CODE {
            return Ok(self.server.code.call(self.service(), given).await.into());
        }
        let given = Arguments::new(tool, given)?;
        let mut output = self.built_in(tool, &given).await?;
        if let Output::Run(record) = &mut output {
            record.warnings.extend(given.ignored.map(Warning::new));
        }
        Ok(output)
    }

    async fn built_in(&mut self, tool: &str, given: &Arguments<'_>) -> Result<Output> {
        self.set_up_test(given)?;
        match tool {
            "end_session" => {
                self.server.code.end_session(&given.text("session"))?;
                value(&json!({"ended": given.text("session")}))
            }
            "read_output" => self
                .server
                .outputs
                .read(&given.text("output_id"), &given.text("part"), given.get("offset")?)
                .map(Output::Text),
            "validate" => {
                let problems = self.service().validate(&self.inside(&given.text("path"))?).await?;
                value(
                    &json!({"valid": problems.iter().all(|problem| problem.severity != Severity::Error), "problems": problems}),
                )
            }
            "test_run_script" | "test_run_flow" => {
                let path = self.inside(&given.text(if tool == "test_run_flow" { "flow" } else { "path" }))?;
                self.run(&path, given.object("args")?.get()).await
            }
            "test_run_step" => self.test_step(given).await,
            _ => {
                self.options.store = Some(Store::open_default()?);
                self.on_runs(tool, given).await
            }
        }
    }

    fn set_up_test(&mut self, given: &Arguments<'_>) -> Result<()> {
        let (test, stubs) = (self.options.test.get_or_insert_default(), given.object("stubs")?);
        test.stubs.add_document("stubs.json", stubs.get())?;
        test.skip_waits = given.get("skip_waits")?;
        for (id, value) in given.by_name("answers")? {
            test.answers.entry(id).or_default().value = value;
        }
        self.options.flow.strict = given.get("strict")?;
        self.options.flow.triggered = given.get("triggered")?;
        Ok(())
    }

    async fn run(&mut self, path: &str, args: &str) -> Result<Output> {
        let target = self.service().load(path).await?;
        self.options.store = matches!(target, Target::Flow(_)).then(Store::open_default).transpose()?;
        Ok(self.service().run(&target, args).await.into())
    }

    async fn test_step(&mut self, given: &Arguments<'_>) -> Result<Output> {
        let flow = self.service().load_flow(&self.inside(&given.text("flow"))?).await?;
        let mut request = StepRequest::new(given.text("step_id"));
        request.source = given.has("source").then(|| given.text("source").into_owned().into_bytes());
        let from_run = given.text("from_run");
        if !from_run.is_empty() {
            self.options.store = Some(Store::open_default()?);
            if from_run != "last" {
                self.find_run(&from_run)?;
            }
            request.from_run = Some(from_run.into_owned());
        }
        let inputs = &mut request.inputs;
        inputs.iterations = given.get("iteration").or_else(|_| given.get("iteration").map(|index| vec![index]))?;
        inputs.flow_input = Some(given.object("flow_input")?);
        inputs.args = Some(given.object("args")?);
        inputs.resume = given.any("resume");
        inputs.error = given.any("error");
        inputs.results = given.by_name("results")?;
        Ok(self.service().test_step(&flow, request).await?.into())
    }

    async fn on_runs(&self, tool: &str, given: &Arguments<'_>) -> Result<Output> {
        if tool == "runs_list" {
            return value(&self.service().runs(LISTED_RUNS)?);
        }
        let run = self.find_run(&given.text("run_id"))?;
        match tool {
            "runs_show" if given.has("step_id") => {
                let id = given.text("step_id");
                let tries = run.tries(&id)?;
                ensure!(!tries.is_empty(), "no script with the id or address `{id}` ran in {}", run.id);
                value(&tries)
            }
            "runs_show" => Ok(run.record()?.into()),
            "runs_interactions" => value(&run.interactions()?),
            "runs_cancel" => value(&json!({"cancelled": self.changeable(&run)?.cancel()?.run_id})),
            "runs_answer" => {
                let mut answer = Answer::default();
                answer.value = given.any("answer").unwrap_or_default();
                answer.deny = given.get("deny")?;
                Ok(self.service().answer(self.driven(&run)?, &given.text("interaction_id"), &answer).await?.into())
            }
            _ if given.get("from_failed")? => Ok(self
                .service()
                .resume_failed(self.changeable(&run)?, stepbox::ResumeRequest::default())
                .await?
                .into()),
            _ => Ok(self.service().resume(self.driven(&run)?).await?.into()),
        }
    }

    /// A path from the workspace's root.
    fn inside(&self, path: &str) -> Result<String> {
        let from_root =
            self.server.root().and_then(|root| Path::new(path).strip_prefix(root).ok()?.to_str()).unwrap_or(path);
        ensure!(
            !from_root.starts_with('/') && from_root.split('/').all(|part| part != ".."),
            "{path} lies outside the workspace"
        );
        Ok(from_root.split('/').filter(|part| !matches!(*part, "" | ".")).collect::<Vec<_>>().join("/"))
    }

    fn find_run(&self, name: &str) -> Result<StoredRun> {
        self.service().find_run(name).map_err(|error| match error {
            StoreError::NotFound(why) => anyhow!("{why}; runs_list shows them"),
            other => other.into(),
        })
    }

    /// A resumed run keeps its grants, so one with other grants than the server's is not carried on.
    fn changeable<'r>(&self, run: &'r StoredRun) -> Result<&'r StoredRun> {
        let id = &run.id;
        ensure!(run.test, "{id} is not a test run, so it refuses synthetic answers and cannot be changed from here");
        ensure!(
            run.has_powers_of(&self.options)?,
            "{id} was started with other grants or limits than this server has; start a new test run"
        );
        Ok(run)
    }

    /// The same for a run that this call is about to drive.
    fn driven<'r>(&self, run: &'r StoredRun) -> Result<&'r StoredRun> {
        self.changeable(run).inspect(|run| drop(self.stored.0.set(run.id.clone())))
    }
}
