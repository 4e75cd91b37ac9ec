//! Runs one step of a flow alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::FutureExt;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use stepbox_flow::{Approval, Author, Given, Json, Need, Origin, Runner, State};

use super::probe::{Probe, Sighting};
use super::route::Route;
use super::{Driver, Flow, Form, Pass};
use crate::session::{Job, Session};
use crate::store::Journal;
use crate::testing::Subject;
use crate::{Argument, ErrorKind, Executor, Record, RunOptions, StepError, StoredRun, Target, Warning, locked};

/// What a step that runs alone is told of the flow around it. Later fields win over earlier ones,
/// and all of them over the flow's schema defaults and mocks.
#[derive(Clone, Default)]
#[non_exhaustive]
pub struct StepInputs {
    /// A recorded run, whose state at the step is taken.
    pub from: Option<StoredRun>,
    /// The index of each loop around the step, outermost first. By default the iteration in which
    /// the step failed, or else the first. An address such as `each[3]/b` sets this too.
    pub iterations: Vec<usize>,
    /// Fields of `flow_input`, as a JSON object.
    pub flow_input: Option<Box<RawValue>>,
    /// The results of earlier steps, by id.
    pub results: BTreeMap<String, Box<RawValue>>,
    /// The answer to the approval before the step.
    pub resume: Option<Box<RawValue>>,
    /// For the failure module, the error that it handles.
    pub error: Option<Box<RawValue>>,
    /// Arguments that go straight to the step, as a JSON object. Their transforms are not evaluated.
    pub args: Option<Box<RawValue>>,
}

/// Where each value that expressions can read came from, such as `results.a`.
type Provenance = BTreeMap<String, String>;

fn wrong(message: String) -> StepError {
    StepError::new(ErrorKind::BadArgs, message)
}

fn fields(object: Option<&RawValue>, what: &str, author: Author) -> Result<IndexMap<String, Json>, StepError> {
    let Some(object) = object else { return Ok(IndexMap::new()) };
    Json::new(object.to_owned(), author).fields().cloned().ok_or_else(|| wrong(format!("{what} must be a JSON object")))
}

fn explain(id: &str, needs: &BTreeSet<Need>) -> StepError {
    let describe = |need: &Need| match need {
        Need::Result(id) => format!("the result of `{id}` (--result {id}=JSON)"),
        Need::Input(name) if name == "iter" => {
            r#"the loop's item, unless its list can be computed (--flow-input '{"iter": {"index": 0, "value": JSON}}')"#
                .to_owned()
        }
        Need::Input(name) => format!("the flow's input `{name}` (--flow-input '{{\"{name}\": JSON}}')"),
        Need::Answer => "the answer to the approval before it (--resume JSON)".to_owned(),
        Need::Error => r#"an error to handle (--error '{"message": "…"}')"#.to_owned(),
        Need::Iteration(id, index) => format!("iteration {index} of `{id}`, which does not have that many items"),
    };
    let needs: Vec<_> = needs.iter().map(|need| format!("\n  {}", describe(need))).collect();
    let advice =
        "Supply that, take it from a recorded run with --from RUN, or give the arguments themselves with --args.";
    wrong(format!("the step `{id}` needs what is not known:{}\n{advice}", needs.concat())).named("MissingState")
}

impl Executor {
    /// Runs one step of `flow` as a test, and nothing before or after it. Nothing is stored.
    ///
    /// `id` may name a step at any depth, a loop or a branch, `failure` or `preprocessor`, or be an
    /// address such as `each[3]/b` or `subflow/b`. The step's own mock, retries, skips and waits do
    /// not apply. The error is for an unknown id, or for state that the step needs and was not given.
    #[inline(never)]
    pub fn run_step<'a>(
        &'a self,
        flow: &'a Flow,
        id: &'a str,
        inputs: &'a StepInputs,
        options: &'a RunOptions,
    ) -> impl Future<Output = Result<Record, StepError>> + Send + 'a {
        // Boxed for the reason that `Loaded::run` is.
        self.step_alone(flow, id, inputs, options).boxed()
    }

    async fn step_alone(
        &self,
        flow: &Flow,
        id: &str,
        inputs: &StepInputs,
        options: &RunOptions,
    ) -> Result<Record, StepError> {
        let route = flow.route(id, &inputs.iterations)?;
        let Route { definition, step: module, ref lineage, plain_address: ref address, .. } = route;
        let mut options = RunOptions { store: None, ..options.clone() };
        options.test.get_or_insert_default().skip_waits = true;
        flow.check_stubs(&options)?;
        let session = Session::new(self.clone(), &options);

        let (mut given, provenance) = Box::pin(assemble(&session, flow, &route, inputs, id)).await?;
        let author = if options.trusted_args { Author::Operator } else { Author::Data };
        let (name, args) = (format!("{}/{address}", flow.path()), inputs.args.as_deref().map_or("{}", RawValue::get));
        let outside_code = flow.script(definition, module).ok().filter(|(step, _)| step.path.is_none());
        let changed = match session.admit_run(&name, args, outside_code.map(|(step, _)| step.bundle.as_written())).await
        {
            Ok(changed) => changed,
            Err(error) if error.kind == ErrorKind::Denied => return Ok(error.into()),
            Err(error) => return Err(error),
        };
        given.args = fields(changed.as_deref().or(inputs.args.as_deref()), "a step's arguments", author)?;
        if module.step().is_none() && !given.args.is_empty() {
            return Err(wrong(format!(
                "`{id}` is a {}, which takes no arguments; use --flow-input and --result",
                module.type_name()
            )));
        }

        let driver = Driver::new(session.clone(), flow, session.first_job()?, None, Pass::Live { resumed: false });
        let own_address = route.address_of(lineage);
        let outer = own_address.strip_suffix(&*module.label).unwrap_or_default();
        let (ended, args) =
            match Runner::new(&driver, &driver.settings).run_alone(definition, lineage, outer, given.clone()).await {
                Ok(Err(needs)) => return Err(explain(id, &needs)),
                Ok(Ok((end, args))) => (Ok(end), args),
                Err(halt) => (Err(halt), None),
            };
        let mut record = driver.record(ended);
        if record.error.is_some() && record.steps.len() == 1 {
            record.result = Box::default();
        }
        for (name, value) in args.iter().filter_map(Json::fields).flatten() {
            let value = locked(&session.secrets).masked_json(value.raw());
            record.arguments.push(Argument {
                name: name.clone(),
                value,
                source: source(given.origin(module, name), &provenance),
            });
        }
        if &*module.id != "preprocessor" {
            record.warnings.extend(crate::schema::strays(
                &flow.schema_of(self, definition, module).await,
                args.iter().filter_map(Json::fields).flat_map(IndexMap::keys),
            ));
            let known = |name: &&String| !name.starts_with("iter") && !Form::new(&definition.schema).is_open();
            record.warnings.extend(
                crate::schema::strays(
                    &definition.schema,
                    fields(inputs.flow_input.as_deref(), "", author)?.keys().filter(known),
                )
                .into_iter()
                .map(|warning| {
                    Warning::new(format!("flow_input: {}", warning.message.replace(", so it is dropped", "")))
                }),
            );
        }
        if let (Some(run), false) = (&inputs.from, given.is_complete) {
            record.warnings.push(Warning::new(format!(
                "the run {} did not reach `{own_address}`, so only its results so far were used",
                run.id
            )));
        }
        session.conclude(&mut record);
        Ok(record)
    }
}

fn source(origin: Origin, provenance: &Provenance) -> String {
    match origin {
        Origin::Given => "given".to_owned(),
        Origin::Static => "static".to_owned(),
        Origin::Expression(text, reads) => {
            let of = |read: &String| provenance.get(read).or_else(|| provenance.get(read.split('.').next()?));
            let sources: BTreeSet<_> = reads.iter().filter_map(of).map(String::as_str).collect();
            if sources.is_empty() { text } else { format!("{text}, from {}", Vec::from_iter(sources).join(" and ")) }
        }
    }
}

/// What the recorded `run` shows of the step that `probe` looks for.
pub(crate) async fn recorded_state(
    session: &Arc<Session>,
    run: &StoredRun,
    probe: Probe,
) -> Result<Option<Sighting>, StepError> {
    let journal = Journal::for_replaying(run, &session.executor, run.restore(&session.options))?;
    let started = journal.start()?;
    let Target::Flow(flow) = &started.target else { return Ok(None) };
    let job = Job { seed: run.setup.seed, ..session.first_job()? };
    let driver = Driver::new(journal.session.clone(), flow, job, Some(&journal), Pass::Probe(Box::new(probe.into())));
    driver.pass(driver.input(started.args.get())).await;
    let known = locked(&journal.session.secrets).known.clone();
    known.iter().for_each(|(path, value)| locked(&session.secrets).add(path, value));
    Ok(if let Pass::Probe(probe) = &driver.pass { locked(probe).found() } else { None })
}

async fn assemble(
    session: &Arc<Session>,
    flow: &Flow,
    route: &Route<'_>,
    inputs: &StepInputs,
    id: &str,
) -> Result<(Given, Provenance), StepError> {
    let author = if session.options.trusted_args { Author::Operator } else { Author::Data };
    let Route { definition, lineage, .. } = route;
    let mut provenance = Provenance::new();
    let (mut state, is_complete) = match &inputs.from {
        Some(run) => {
            let found = recorded_state(session, run, Probe::new(route)).await?;
            let names = ["flow_input", "results", "previous_result", "resume", "resumes", "error"];
            provenance.extend(names.map(|name| (name.to_owned(), format!("run {}", run.id))));
            let found = found.ok_or_else(|| {
                let (path, address) = (&definition.path, route.address_of(lineage));
                wrong(format!(
                    "the run {} is of {}, and never entered {path} on the way to {address}",
                    run.id, run.target
                ))
            })?;
            (found.state, found.address.is_some())
        }
        _ => (State::new(Json::object(IndexMap::new())), false),
    };
    // What is left there belongs to whichever iteration came last.
    let loops = lineage.iter().rev().skip(1).filter(|holder| holder.is_loop() && !is_complete);
    loops
        .flat_map(|holder| holder.with_inner().into_iter().skip(1))
        .for_each(|inner| drop(state.results.shift_remove(&inner.id)));
    let starts_with_input = state.previous.is_same(&state.input);

    let mut input = state.input.fields().cloned().unwrap_or_default();
    for (name, value) in fields(inputs.flow_input.as_deref(), "the flow's input", author)? {
        provenance.insert(format!("flow_input.{name}"), "--flow-input".to_owned());
        input.insert(name, value);
    }
    let schema = if definition.is_preprocessor(route.step) { &serde_json::Value::Null } else { &definition.schema };
    state.input = Form::new(schema).with_defaults(&Json::object(input.clone()), Author::Definition);
    let defaults = state.input.fields().into_iter().flatten().filter(|(name, _)| !input.contains_key(*name));
    provenance.extend(defaults.map(|(name, _)| (format!("flow_input.{name}"), "the schema's default".to_owned())));
    if starts_with_input {
        state.previous = state.input.clone();
    }

    let own_work = route.step.with_inner();
    let upstream = definition
        .all_modules()
        .into_iter()
        .take_while(|module| own_work.first().is_none_or(|own| own.label != module.label));
    for module in upstream.filter(|module| lineage.iter().all(|holder| holder.label != module.label)) {
        let address = route.address_of(&definition.lineage(&module.label));
        let subject = Subject::Step { id: &module.id, address: &address, is_top: definition.path == flow.path() };
        let stub = session
            .stub(subject)
            .or_else(|| session.stub(Subject::Path(module.referenced_path()?)))
            .and_then(|stub| stub.into_result().ok())
            .map(|result| (Json::new(result, Author::Data), "a stub"));
        let mock =
            || module.mock.clone().filter(|_| !state.results.contains_key(&module.id)).map(|mock| (mock, "its mock"));
        if let Some((result, source)) = stub.or_else(mock) {
            provenance.insert(format!("results.{}", module.id), source.to_owned());
            state.results.insert(module.id.clone(), result);
        }
    }
    for (name, result) in &inputs.results {
        if definition.lineage(name).is_empty() {
            flow.find(&format!(
                "{}{name}",
                id.rsplit_once('/').map_or(String::new(), |(outer, _)| format!("{outer}/"))
            ))?;
        }
        provenance.insert(format!("results.{name}"), "--result".to_owned());
        state.results.insert(name.as_str().into(), Json::new(result.clone(), Author::Data));
    }
    if let Some(answer) = &inputs.resume {
        provenance.insert("resume".to_owned(), "--resume".to_owned());
        state.approval = Some(Approval {
            answers: vec![Json::new(answer.clone(), Author::Data)],
            approvers: vec!["a synthetic answer".to_owned()],
        });
    }
    if let Some(error) = &inputs.error {
        provenance.insert("error".to_owned(), "--error".to_owned());
        state.previous = Json::object([("error".to_owned(), Json::new(error.clone(), Author::Data))].into());
    }
    let (iterations, env) = (route.iterations.clone(), route.env.clone());
    Ok((Given { state, is_complete, iterations, env, args: IndexMap::new() }, provenance))
}
