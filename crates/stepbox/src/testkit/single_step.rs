//! Runs one step of a flow alone.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures::future::BoxFuture;
use indexmap::IndexMap;
use serde_json::value::RawValue;
use stepbox_flow::{Approval, ArgumentSource, Given, Json, Runner, State};

use super::probe::probe;
use crate::context::{Recipient, RunContext};
use crate::engine::{Driver, Engine, Unstored, check_options};
use crate::flow::Route;
use crate::host::Job;
use crate::overrides::Subject;
use crate::schema::Form;
use crate::{
    Argument, Author, ErrorKind, Fix, Flow, Record, RunOptions, StepError, StoredRun, UnknownArguments, Warning,
};

/// A record lists no more of a step's arguments, and says where no more of the flow's inputs came from.
const MAX_LISTED_NAMES: usize = 1000;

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

fn object(given: Option<&RawValue>, what: &str, author: Author) -> Result<Json, StepError> {
    let object = given.map_or_else(|| Json::object(IndexMap::new()), |given| Json::new(given.to_owned(), author));
    Some(object).filter(Json::is_object).ok_or_else(|| wrong(format!("{what} must be a JSON object")))
}

/// Boxed for the reason that `Loaded::run` is.
#[inline(never)]
pub(crate) fn run_step<'a>(
    engine: &'a Arc<Engine>,
    flow: &'a Flow,
    id: &'a str,
    inputs: &'a StepInputs,
    options: &'a RunOptions,
) -> BoxFuture<'a, Result<Record, StepError>> {
    Box::pin(async move {
        let route = flow.route(id, &inputs.iterations)?;
        let mut options = RunOptions { store: None, ..options.clone() };
        options.test.get_or_insert_default().skip_waits = true;
        check_options(flow, &options)?;
        let context = Arc::new(RunContext::new(options, flow.home_id()));
        let mut single = SingleStep {
            engine,
            context,
            flow,
            id,
            route,
            inputs,
            provenance: Provenance::new(),
            warnings: Vec::new(),
        };
        let mut record = single.run().await?;
        record.warnings.append(&mut single.warnings);
        single.context.conclude(&mut record);
        Ok(record)
    })
}

struct SingleStep<'a> {
    engine: &'a Arc<Engine>,
    context: Arc<RunContext>,
    flow: &'a Flow,
    /// As the caller wrote it.
    id: &'a str,
    route: Route<'a>,
    inputs: &'a StepInputs,
    provenance: Provenance,
    warnings: Vec<Warning>,
}

impl SingleStep<'_> {
    async fn run(&mut self) -> Result<Record, StepError> {
        let (mut state, is_complete) = match &self.inputs.from {
            Some(run) => Box::pin(self.recorded_state(run)).await?,
            None => (State::new(Json::object(IndexMap::new())), false),
        };
        self.add_flow_input(&mut state)?;
        self.add_stand_ins(&mut state);
        self.add_given(&mut state)?;

        let Route { definition, step: module, ref lineage, .. } = self.route;
        let (name, args) = (format!("{}/{}", self.flow.path(), self.route.plain_address), self.inputs.args.as_deref());
        let outside_code = self.flow.script(definition, module).ok().and_then(|(step, _)| step.outside_code());
        let changed = match self.context.admit_run(&name, args.map_or("{}", RawValue::get), outside_code).await {
            Err(error) if error.kind == ErrorKind::Denied => return Ok(error.into()),
            admitted => admitted?,
        };
        let args = object(changed.as_deref().or(args), "a step's arguments", self.context.args_author)?;
        let args = self.context.with_shared_author(args);
        if module.step().is_none() && args.fields().next().is_some() {
            let (id, kind) = (self.id, module.type_name());
            return Err(wrong(format!(
                "`{id}` is a {kind}, which takes no arguments; give it the flow's input and earlier results"
            )));
        }
        let given =
            Given { state, is_complete, iterations: self.route.iterations.clone(), env: self.route.env.clone(), args };

        let driver =
            Driver::new(self.engine, self.context.clone(), self.flow, Job::first(&self.context.options)?, &Unstored);
        let own_address = self.route.address_of(lineage);
        let outer = own_address.strip_suffix(&*module.label).unwrap_or_default();
        let (ended, args) =
            match Runner::new(&driver, &driver.settings).run_single(definition, lineage, outer, given.clone()).await {
                Ok(Err(needs)) => {
                    let error = wrong(format!("the step `{}` needs what is not known:", self.id)).named("MissingState");
                    return Err(error.with_fix(Fix::SupplyState { needs: needs.into_iter().collect() }));
                }
                Ok(Ok((end, args))) => (Ok(end), args),
                Err(halt) => (Err(halt), None),
            };
        let mut record = driver.record(ended);
        if record.error.is_some() && record.steps.len() == 1 {
            record.result = Box::default();
        }
        let args = args.unwrap_or_else(Json::null);
        for (name, value) in args.fields().take(MAX_LISTED_NAMES) {
            let source = self.describe(given.source_of(module, &name));
            record.arguments.push(Argument { name: name.into_owned(), value: value.raw().to_owned(), source });
        }
        if !definition.is_preprocessor(module) {
            let schema = self.engine.module_schema(self.flow, definition, module).await;
            let unknown = UnknownArguments::among(args.fields().map(|(name, _)| name), &schema);
            record.warnings.extend(unknown.iter().flat_map(UnknownArguments::warnings).map(Warning::new));
        }
        Ok(record)
    }

    /// The state that `run` had at the step, without the secrets that the step could not read itself,
    /// and whether that is all that the run had there.
    async fn recorded_state(&mut self, run: &StoredRun) -> Result<(State, bool), StepError> {
        let Route { definition, ref lineage, .. } = self.route;
        let (context, address) = (&self.context, self.route.address_of(lineage));
        // Under other grants than the run had, the operator's references of then are not the operator's choice now.
        let has_operators_args = context.args_author == Author::Operator
            && run.shown_start()?.grants.only_variables() == context.options.grants.only_variables();
        let args_author = if has_operators_args { Author::Operator } else { Author::Workspace };
        let found = probe(self.engine, run, &self.route, &context.options, args_author).await?;
        let elsewhere = || {
            wrong(format!(
                "the run {} is of {}, and never entered {} on the way to {address}",
                run.id, run.target, definition.path
            ))
        };
        let (sighting, secrets) = found.ok_or_else(elsewhere)?;
        let names = ["flow_input", "results", "previous_result", "resume", "resumes", "error"];
        self.provenance.extend(names.map(|name| (name.to_owned(), format!("run {}", run.id))));
        if !sighting.is_whole && sighting.address.is_some() {
            self.warnings.push(Warning::new(format!("the run {} was imported without some of its results", run.id)));
        }
        self.warnings.extend(run.unresolved_references(&sighting.state.input.raw().to_owned()));
        if !context.is_workspace_of(run) {
            self.warnings.push(Warning::new(format!("the run {} belongs to another workspace", run.id)));
        }

        let withheld =
            context.withheld(Recipient { author: self.flow.author(), has_operators_args, recording: run }, &secrets);
        context.take_over(&secrets);
        let mut was_edited = false;
        let mut state = sighting.state.edited(|json| withheld.replaced_in_json(json).inspect(|_| was_edited = true));
        if was_edited {
            let message = format!(
                "the run {} holds secrets that this step may not read, so they are masked in what it is given",
                run.id
            );
            self.warnings.push(Warning::new(message));
        }
        if sighting.address.is_none() {
            let or_lost = if run.imported_from.is_some() { " or was imported without it" } else { "" };
            self.warnings.push(Warning::new(format!(
                "the run {} did not reach `{address}`{or_lost}, so only its results so far were used",
                run.id
            )));
            // What is left there belongs to whichever iteration came last.
            let loops = lineage.iter().rev().skip(1).filter(|holder| holder.is_loop());
            for inner in loops.flat_map(|holder| holder.with_inner().into_iter().skip(1)) {
                state.results.shift_remove(&inner.id);
            }
        }
        if let Some(iterations) = sighting.iterations {
            self.route.iterations = iterations;
        }
        Ok((state, sighting.is_whole))
    }

    /// The given fields of `flow_input`, and then the schema's defaults.
    fn add_flow_input(&mut self, state: &mut State) -> Result<(), StepError> {
        let Route { definition, step, .. } = self.route;
        let given = object(self.inputs.flow_input.as_deref(), "the flow's input", self.context.args_author)?;
        let names = || given.fields().map(|(name, _)| name);
        self.provenance.extend(
            names().take(MAX_LISTED_NAMES).map(|name| (format!("flow_input.{name}"), "--flow-input".to_owned())),
        );
        let input = match state.input.fields().next() {
            Some(_) => {
                state.input.with_fields(given.fields().map(|(name, value)| (name.into_owned(), value)).collect())
            }
            None => given.clone(),
        };
        let schema = if definition.is_preprocessor(step) { &serde_json::Value::Null } else { &definition.schema };
        let (form, starts_with_input) = (Form::new(schema), state.previous.is_same(&state.input));
        state.input = form.with_defaults(&input, self.flow.author());
        if starts_with_input {
            state.previous = state.input.clone();
        }
        let declared = schema["properties"].as_object().into_iter().flat_map(|fields| fields.keys());
        for name in declared.filter(|name| input.get(name).is_none() && state.input.get(name).is_some()) {
            self.provenance.insert(format!("flow_input.{name}"), "the schema's default".to_owned());
        }
        if let Some(unknown) = UnknownArguments::among(names().filter(|name| !name.starts_with("iter")), schema)
            .filter(|_| !form.is_open())
        {
            let warn = |name: &String| {
                Warning::new(format!("flow_input: there is no parameter `{name}`{}", unknown.advice(name)))
            };
            self.warnings.extend(unknown.names.iter().map(warn));
        }
        Ok(())
    }

    /// The stubs and mocks of the steps before it.
    fn add_stand_ins(&mut self, state: &mut State) {
        let Route { definition, step, ref lineage, .. } = self.route;
        let earlier = definition.all_modules().into_iter().take_while(|module| module.label != step.label);
        for module in earlier.filter(|module| lineage.iter().all(|holder| holder.label != module.label)) {
            let address = self.route.address_of(&definition.lineage(&module.label));
            let own = Subject::Step { id: &module.id, address: &address, is_top: definition.path == self.flow.path() };
            let mut subjects = std::iter::once(own).chain(self.flow.paths_of(definition, module).map(Subject::Path));
            let stub = subjects.find_map(|subject| self.context.stub(subject)).and_then(|stub| stub.into_result().ok());
            let stub = stub.map(|result| (Json::new(result, Author::Data), "a stub"));
            let mock = || {
                module.mock.clone().filter(|_| !state.results.contains_key(&module.id)).map(|mock| (mock, "its mock"))
            };
            if let Some((result, source)) = stub.or_else(mock) {
                self.provenance.insert(format!("results.{}", module.id), source.to_owned());
                state.results.insert(module.id.clone(), result);
            }
        }
    }

    /// The results, the answer and the error that the caller gave.
    fn add_given(&mut self, state: &mut State) -> Result<(), StepError> {
        let data = |json: &RawValue| Json::new(json.to_owned(), Author::Data);
        for (name, result) in &self.inputs.results {
            if self.route.definition.lineage(name).is_empty() {
                self.flow.find(
                    &self.id.rsplit_once('/').map_or_else(|| name.clone(), |(outer, _)| format!("{outer}/{name}")),
                )?;
            }
            self.provenance.insert(format!("results.{name}"), "--result".to_owned());
            state.results.insert(name.as_str().into(), data(result));
        }
        if let Some(answer) = &self.inputs.resume {
            self.provenance.insert("resume".to_owned(), "--resume".to_owned());
            state.approval =
                Some(Approval { answers: vec![data(answer)], approvers: vec!["a synthetic answer".to_owned()] });
        }
        if let Some(error) = &self.inputs.error {
            self.provenance.insert("error".to_owned(), "--error".to_owned());
            state.previous = Json::object([("error".to_owned(), data(error))].into());
        }
        Ok(())
    }

    fn describe(&self, source: ArgumentSource) -> String {
        match source {
            ArgumentSource::Given => "given".to_owned(),
            ArgumentSource::Static => "static".to_owned(),
            ArgumentSource::Expression(text, reads) => {
                let of =
                    |read: &String| self.provenance.get(read).or_else(|| self.provenance.get(read.split('.').next()?));
                let sources: BTreeSet<_> = reads.iter().filter_map(of).map(String::as_str).collect();
                if sources.is_empty() {
                    text
                } else {
                    format!("{text}, from {}", Vec::from_iter(sources).join(" and "))
                }
            }
        }
    }
}
