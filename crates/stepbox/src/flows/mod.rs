//! OpenFlow flows: loading them, and hosting their runs.

mod alone;
mod driver;
mod expressions;
mod form;
mod load;
mod preflight;
mod probe;
mod report;
mod route;
mod runs;
mod scripts;
mod validate;
mod waits;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepbox_flow::{Definition, Module};

pub use self::alone::StepInputs;
pub(crate) use self::alone::recorded_state;
pub(crate) use self::driver::{Driver, Pass, processors};
pub(crate) use self::form::Form;
pub(crate) use self::load::{beside, is_flow_file};
pub(crate) use self::probe::Probe;
pub(crate) use self::report::Report;
pub use self::validate::{Diagnostic, Severity};
use crate::workspace::Origin;
use crate::{ErrorKind, Step, StepError, Workspace};

/// A flow with every script and flow that it refers to, and nothing compiled.
/// It is cheap to clone, and serialisable. Get one from [`Workspace::flow`].
#[derive(Clone, Deserialize)]
#[serde(from = "(Sources, Vec<Step>)")]
pub struct Flow {
    parts: Arc<Parts>,
    /// The workspace that it was read from, and its file there.
    home: Option<Arc<(Workspace, String)>>,
}

struct Parts {
    sources: Sources,
    steps: Vec<Step>,
    definitions: BTreeMap<String, Arc<Definition>>,
    main: Arc<Definition>,
}

/// All of a flow but the sources of its scripts.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Sources {
    main: String,
    /// It is one of its workspace's own, and so may read the variables there.
    is_own: bool,
    /// By flow path.
    documents: BTreeMap<String, Result<Value, StepError>>,
    /// By flow path, and then by the module's label.
    scripts: BTreeMap<String, BTreeMap<String, Script>>,
}

#[derive(Clone, Serialize, Deserialize)]
struct Script {
    /// Its place among the flow's steps.
    step: Result<usize, StepError>,
    /// From its `.script.yaml`, in seconds.
    timeout: Option<f64>,
    #[serde(default)]
    description: String,
}

impl Serialize for Flow {
    fn serialize<S: serde::Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.sources(), self.steps()).serialize(serializer)
    }
}

#[doc(hidden)] // For deserialising.
impl From<(Sources, Vec<Step>)> for Flow {
    fn from((sources, steps): (Sources, Vec<Step>)) -> Self {
        Self::assemble(sources, steps)
    }
}

impl fmt::Debug for Flow {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Flow").field(&self.path()).finish()
    }
}

fn lost(what: &str) -> StepError {
    StepError::new(ErrorKind::Host, format!("the flow does not hold {what}"))
}

impl Flow {
    pub(crate) fn assemble(sources: Sources, steps: Vec<Step>) -> Self {
        let readable = sources.documents.iter().filter_map(|(path, document)| Some((path, document.as_ref().ok()?)));
        let definitions =
            readable.map(|(path, document)| (path.clone(), Arc::new(Definition::parse(path, document).0)));
        Self::of(definitions.collect(), sources, steps)
    }

    fn of(definitions: BTreeMap<String, Arc<Definition>>, sources: Sources, steps: Vec<Step>) -> Self {
        let main = definitions.get(&sources.main).cloned().unwrap_or_default();
        Self { parts: Arc::new(Parts { sources, steps, definitions, main }), home: None }
    }

    /// Its workspace path, such as `f/crm/sale`.
    pub fn path(&self) -> &str {
        &self.parts.sources.main
    }

    /// Its title.
    pub fn summary(&self) -> &str {
        self.document(self.path()).and_then(|document| document["summary"].as_str()).unwrap_or_default()
    }

    /// The JSON Schema of its inputs. A flow that declares none takes any.
    pub fn schema(&self) -> Value {
        match &self.main().schema {
            schema if !Form::new(schema).is_open() => schema.clone(),
            _ => json!({"type": "object", "properties": {}, "additionalProperties": true}),
        }
    }

    /// The same flow as if it came from outside the workspace.
    pub(crate) fn as_outsider(&self) -> Self {
        let sources = Sources { is_own: false, ..self.sources().clone() };
        let steps = self.steps().iter().map(Step::as_outsider).collect();
        Self { home: self.home.clone(), ..Self::of(self.parts.definitions.clone(), sources, steps) }
    }

    pub(crate) fn sources(&self) -> &Sources {
        &self.parts.sources
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.parts.steps
    }

    pub(crate) fn source(&self) -> Option<(Origin, String)> {
        let (home, file) = self.home.as_deref()?;
        Some((home.origin()?, file.clone()))
    }

    pub(crate) fn main(&self) -> &Arc<Definition> {
        &self.parts.main
    }

    pub(crate) fn definitions(&self) -> impl Iterator<Item = &Arc<Definition>> {
        self.parts.definitions.values()
    }

    pub(crate) fn document(&self, path: &str) -> Option<&Value> {
        self.sources().documents.get(path)?.as_ref().ok()
    }

    pub(crate) fn definition(&self, path: &str) -> Result<&Arc<Definition>, StepError> {
        self.parts.definitions.get(path).ok_or_else(|| match self.sources().documents.get(path) {
            Some(Err(error)) => error.clone(),
            _ => lost(path),
        })
    }

    /// The script of `module`, and the seconds that it allows itself.
    pub(crate) fn script(&self, flow: &Definition, module: &Module) -> Result<(&Step, Option<f64>), StepError> {
        let script = self.sources().scripts.get(&flow.path).and_then(|scripts| scripts.get(&*module.label));
        let Script { step, timeout, .. } = script.ok_or_else(|| lost(&module.label))?;
        Ok((self.steps().get(step.clone()?).ok_or_else(|| lost(&module.label))?, *timeout))
    }

    /// What the script or flow of `module` says of itself, or else the module's title.
    pub(crate) fn description_of(&self, flow: &Definition, module: &Module) -> String {
        let script = self.sources().scripts.get(&flow.path).and_then(|scripts| scripts.get(&*module.label));
        let nested = || module.referenced_path().and_then(|path| self.document(path)).map(crate::target::description);
        let own = script.map(|script| script.description.clone()).or_else(nested);
        own.filter(|own| !own.is_empty()).unwrap_or_else(|| module.summary.clone())
    }

    /// Changes with any change to the flow or to what it refers to.
    pub(crate) fn hash(&self) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        hasher.update(crate::json::to_json(self.sources()).get().as_bytes());
        for step in self.steps() {
            hasher.update(step.hash().as_bytes());
        }
        hasher.finalize()
    }

    /// The module that `address` names, such as `b`, `each[3]/b` or `subflow/b`, after those that
    /// hold it in its own flow. Also gives that flow, and the module's address in this one.
    pub(crate) fn find(&self, address: &str) -> Result<(&Arc<Definition>, Vec<&Module>, String), StepError> {
        let (mut flow, mut lineage, mut outer) = (self.main(), Vec::<&Module>::new(), String::new());
        for part in address.split('/') {
            if let Some(stepbox_flow::Target::Flow { path }) =
                lineage.last().and_then(|last| last.step()).map(|step| &step.target)
            {
                outer.extend(lineage.iter().flat_map(|module| [&module.label, "/"]));
                flow = self.definition(path)?;
            }
            let (label, _) = route::split_part(part);
            let holder = lineage.last().filter(|last| last.type_name() != "flow").map(|last| last.label.clone());
            lineage = flow.lineage(label);
            let is_handler = label == "failure";
            if let Some(holder) = holder.filter(|holder| {
                !lineage.is_empty() && !is_handler && lineage.iter().all(|outer| outer.label != *holder)
            }) {
                return Err(StepError::new(ErrorKind::BadArgs, format!("the step `{label}` is not inside `{holder}`"))
                    .named("UnknownStep"));
            }
            if lineage.is_empty() {
                let modules = flow.all_modules();
                let labels = || modules.iter().map(|module| &*module.label);
                let nearest =
                    stepbox_flow::nearest(label, labels()).map(|nearest| format!("; did you mean `{nearest}`?"));
                let holds = |module: &&&Module| {
                    module
                        .referenced_path()
                        .and_then(|path| self.definition(path).ok())
                        .is_some_and(|inner| !inner.lineage(label).is_empty())
                };
                let nearest = modules
                    .iter()
                    .find(holds)
                    .map(|caller| format!("; did you mean `{}/{label}`?", caller.label))
                    .or(nearest);
                let (all, nearest) = (labels().collect::<Vec<_>>().join(", "), nearest.unwrap_or_default());
                let message = format!("{} has no step `{label}`; its steps are {all}{nearest}", flow.path);
                return Err(StepError::new(ErrorKind::BadArgs, message).named("UnknownStep"));
            }
        }
        let inner: Vec<_> = lineage.iter().map(|module| &*module.label).collect();
        Ok((flow, lineage, outer + &inner.join("/")))
    }
}
