//! OpenFlow flows, loaded with all that they refer to.

mod edit;
mod load;
mod options;
mod outline;
mod route;

use std::collections::BTreeMap;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use stepbox_flow::{Definition, Module};

pub(crate) use self::load::Parsed;
pub use self::options::FlowOptions;
pub(crate) use self::route::{Route, split_part};
use crate::schema::Form;
use crate::step::Home;
use crate::workspace::description;
use crate::{Author, ErrorKind, Step, StepError, Warning, Workspace};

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
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct Sources {
    main: String,
    /// Written as whether it is the workspace's own.
    #[serde(rename = "is_own", with = "is_own")]
    pub(crate) author: Author,
    /// By flow path.
    documents: BTreeMap<String, Result<Value, StepError>>,
    /// By flow path, and then by the module's label.
    scripts: BTreeMap<String, BTreeMap<String, Script>>,
}

mod is_own {
    use serde::{Deserialize, Deserializer, Serializer};

    use crate::Author;

    pub(super) fn serialize<S: Serializer>(author: &Author, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bool(*author == Author::Workspace)
    }

    pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Author, D::Error> {
        Ok(if bool::deserialize(deserializer)? { Author::Workspace } else { Author::Outsider })
    }
}

#[derive(Clone, Serialize, Deserialize)]
struct Script {
    /// Its place among the flow's steps.
    step: Result<usize, StepError>,
    /// From its `.script.yaml`, in seconds.
    timeout: Option<f64>,
    #[serde(default)]
    description: String,
    /// That of its `.script.yaml`, if it is an agent's tool.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    tool_schema: Option<Value>,
    /// Why its `.script.yaml` could not be read.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    metadata_error: Option<String>,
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
    /// A flow has one author, who is the least trusted of its own and its steps'.
    pub(crate) fn assemble(mut sources: Sources, mut steps: Vec<Step>) -> Self {
        let author = steps.iter().map(Step::author).fold(sources.author, Author::min);
        sources.author = author;
        for step in &mut steps {
            step.author = author;
        }
        let readable = sources.documents.iter().filter_map(|(path, document)| Some((path, document.as_ref().ok()?)));
        let definitions =
            readable.map(|(path, document)| (path.clone(), Arc::new(Definition::parse_as(author, path, document).0)));
        Self::of(definitions.collect(), sources, steps)
    }

    fn of(definitions: BTreeMap<String, Arc<Definition>>, sources: Sources, steps: Vec<Step>) -> Self {
        let main =
            definitions.get(&sources.main).cloned().unwrap_or_else(|| Arc::new(Definition::parse("", &Value::Null).0));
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

    /// Who wrote it: the workspace or an outsider.
    pub fn author(&self) -> Author {
        self.sources().author
    }

    pub(crate) fn sources(&self) -> &Sources {
        &self.parts.sources
    }

    pub(crate) fn steps(&self) -> &[Step] {
        &self.parts.steps
    }

    pub(crate) fn home_id(&self) -> Option<&Arc<str>> {
        self.home.as_deref().map(|(workspace, _)| &workspace.id)
    }

    pub(crate) fn home(&self) -> Option<Home> {
        let (workspace, file) = self.home.as_deref()?;
        Some(workspace.home_of(file.clone()))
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
        let Script { step, timeout, .. } = self.about(flow, module).ok_or_else(|| lost(&module.label))?;
        Ok((self.steps().get(step.clone()?).ok_or_else(|| lost(&module.label))?, *timeout))
    }

    /// The path that `module` refers to as it is written, and that of the script that it leads to.
    pub(crate) fn paths_of<'a>(
        &'a self,
        flow: &Definition,
        module: &'a Module,
    ) -> impl Iterator<Item = &'a str> + use<'a> {
        let found = module.referenced_path().and_then(|_| self.script(flow, module).ok()?.0.path.as_deref());
        module.referenced_path().into_iter().chain(found)
    }

    /// The description of the tool `module`, or else what its script or flow says of itself, or else its title.
    pub(crate) fn description_of(&self, flow: &Definition, module: &Module) -> String {
        if !module.description.trim().is_empty() {
            return module.description.trim().to_owned();
        }
        let nested = || module.referenced_path().and_then(|path| self.document(path)).map(description);
        let own = self.about(flow, module).map(|script| script.description.clone()).or_else(nested);
        own.filter(|own| !own.is_empty()).unwrap_or_else(|| module.summary.clone())
    }

    /// The schema in the `.script.yaml` of the tool `module`.
    pub(crate) fn declared_schema(&self, flow: &Definition, module: &Module) -> Option<&Value> {
        self.about(flow, module)?.tool_schema.as_ref()
    }

    /// The warning for a `module` that runs without its `.script.yaml`.
    pub(crate) fn metadata_warning(&self, flow: &Definition, module: &Module) -> Option<Warning> {
        let error = self.about(flow, module)?.metadata_error.as_ref()?;
        Some(Warning::new(format!("the script's settings are ignored: {error}")))
    }

    fn about(&self, flow: &Definition, module: &Module) -> Option<&Script> {
        self.sources().scripts.get(&flow.path)?.get(&*module.label)
    }

    /// Changes with any change to the flow or to what it refers to.
    pub(crate) fn hash(&self) -> blake3::Hash {
        self.hash_with(Step::hash)
    }

    pub(crate) fn hash_with(&self, hash_of: fn(&Step) -> blake3::Hash) -> blake3::Hash {
        let mut hasher = blake3::Hasher::new();
        hasher.update(crate::json::to_json(self.sources()).get().as_bytes());
        for step in self.steps() {
            hasher.update(hash_of(step).as_bytes());
        }
        hasher.finalize()
    }
}
