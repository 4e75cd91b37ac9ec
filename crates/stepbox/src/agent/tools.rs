//! Which tools a model is offered, and which of their arguments it may set.

use std::collections::HashSet;

use indexmap::IndexMap;
use serde_json::{Map, Value, json};
use stepbox_flow::{Call, Json, Module, Step, Target};
use stepbox_policy::hint;

use super::host::AgentHost;
use super::inputs::{INPUTS, wrong};
use super::tool_schema::enrich;
use crate::json::items;
use crate::schema::Form;
use crate::{Author, StepError, ToolSpec};

/// The tool through which a model gives an answer that must fit a schema.
pub(super) const ANSWER_TOOL: &str = "final_answer";
const ENTRYPOINT: &str = "_ENTRYPOINT_OVERRIDE";
const MAX_ARGUMENTS: usize = 1000;

/// A tool that stepbox can run.
pub(super) struct Named<'a> {
    /// What the model calls it. It does not depend on which tools are enabled.
    pub(super) name: String,
    pub(super) module: &'a Module,
    step: &'a Step,
}

pub(super) struct Tool<'a> {
    pub(super) module: &'a Module,
    pub(super) spec: ToolSpec,
    step: &'a Step,
    /// Of the arguments that the flow leaves to the model.
    schema: Value,
}

/// `None` for an MCP server, a web search, a loop and the like.
pub(super) fn runnable(tool: &Module) -> Option<&Step> {
    tool.step().filter(|step| !matches!(step.target, Target::Unknown { .. }))
}

pub(super) fn named_tools(agent: &Module) -> Vec<Named<'_>> {
    let (mut tools, mut taken) = (Vec::new(), HashSet::from([ANSWER_TOOL.to_owned()]));
    for module in agent.bodies().into_iter().flatten() {
        let Some(step) = runnable(module) else { continue };
        let title = if module.summary.is_empty() { &*module.id } else { &module.summary };
        let mut name = ToolSpec::new(title, "", &Value::Null).name;
        while !taken.insert(name.clone()) {
            name = format!("{name}_{}", tools.len());
        }
        tools.push(Named { name, module, step });
    }
    tools
}

impl<'a> Named<'a> {
    /// Whether an entry of `enabled_tools` means it.
    pub(super) fn answers_to(&self, entry: &str) -> bool {
        entry == self.name || (entry == self.module.summary && !entry.is_empty())
    }

    /// Refuses an argument in the `tool_inputs` of `agent` that the tool does not take, since the model would set the
    /// one that was meant. `schema` has all of the tool's parameters.
    fn check_tool_inputs(&self, agent: &Module, schema: &Value) -> Result<(), StepError> {
        let Some(Step { target: Target::Agent { tool_inputs, .. }, .. }) = agent.step() else { return Ok(()) };
        let known: Vec<&str> = match self.step.target {
            Target::Agent { .. } => INPUTS.to_vec(),
            _ if schema["additionalProperties"] == true || self.step.fixes(ENTRYPOINT) => return Ok(()),
            _ => schema["properties"].as_object().into_iter().flat_map(Map::keys).map(String::as_str).collect(),
        };
        for (id, name) in tool_inputs {
            if *self.module.id == **id && self.step.fixes(name) && !known.contains(&name.as_str()) {
                let advice = hint(name, known.iter().copied());
                return Err(wrong(&format!(
                    "`tool_inputs` sets `{name}`, which the tool `{id}` does not take{advice}"
                )));
            }
        }
        Ok(())
    }

    /// `call` is the agent's.
    pub(super) async fn describe(self, host: &dyn AgentHost, call: &Call<'_>) -> Result<Tool<'a>, StepError> {
        let (flow, module, step) = (call.place.flow, self.module, self.step);
        let mut schema = match step.target {
            Target::Agent { .. } => json!({
                "type": "object", "properties": {"user_message": {"type": "string"}}, "required": ["user_message"],
            }),
            _ => host.schema_of(flow, module).await,
        };
        if let Some(declared) = host.flow().declared_schema(flow, module) {
            let has_no_parameters = Form::new(&schema).is_open() && schema["additionalProperties"] != true;
            if !has_no_parameters {
                enrich(&mut schema, declared);
            }
        }
        self.check_tool_inputs(call.place.module, &schema)?;
        if let Some(fields) = schema["properties"].as_object_mut() {
            for name in step.left_to_agent() {
                fields.entry(name).or_insert(json!({}));
            }
            fields.retain(|name, _| !step.fixes(name));
        }
        let is_open = |name: &&Value| name.as_str().is_some_and(|name| !step.fixes(name));
        schema["required"] = items(&schema["required"]).filter(is_open).cloned().collect();
        let mut spec = ToolSpec::new("", &host.flow().description_of(flow, module), &schema);
        spec.name = self.name;
        Ok(Tool { module, spec, step, schema })
    }
}

impl Tool<'_> {
    fn leaves_to_model(&self, name: &str) -> bool {
        match self.step.target {
            // Its other inputs choose the server that is called, and what is sent there.
            Target::Agent { .. } => self.schema["properties"].get(name).is_some(),
            _ => name != ENTRYPOINT && !self.step.fixes(name),
        }
    }

    /// The model cannot set what the flow has set.
    pub(super) fn accept(&self, given: crate::json::Json) -> Result<IndexMap<String, Json>, StepError> {
        let given = Json::new(given, Author::Data);
        let fields = given.fields().filter(|(name, _)| self.leaves_to_model(name)).take(MAX_ARGUMENTS + 1);
        let chosen: IndexMap<_, _> = fields.map(|(name, value)| (name.into_owned(), value)).collect();
        if chosen.len() > MAX_ARGUMENTS {
            return Err(wrong(&format!("a call may have at most {MAX_ARGUMENTS} arguments")));
        }
        let checked = Form::new(&self.schema).fill(&Json::object(chosen.clone()), Author::Data);
        checked.map(|_| chosen).map_err(|why| wrong(&format!("wrong arguments: {why}")))
    }
}
