//! Reads an `aiagent` module. A field here may restrict a model, so each one that has no effect is named.

use serde_json::{Value, json};
use stepbox_policy::{hint, listed};

use super::{At, Parser};
use crate::{Action, Module, Problem, Target};

const STEP_FIELDS: [&str; 4] = ["type", "tool_type", "input_transforms", "input_transform"];
const AGENT_FIELDS: [&str; 4] = ["tools", "tool_inputs", "parallel", "agent"];
/// A tool's error always goes back to the model, so `continue_on_error` holds.
const TOOL_FIELDS: [&str; 10] =
    ["id", "summary", "description", "value", "mock", "skip_if", "timeout", "cache_ttl", "retry", "continue_on_error"];
/// Windmill's editor writes these with an empty value where they are not used.
const OFTEN_EMPTY: [&str; 11] = [
    "assets",
    "concurrency_time_window_s",
    "concurrent_limit",
    "custom_concurrency_key",
    "hash",
    "is_trigger",
    "omit_output_from_conversation",
    "pass_flow_input_directly",
    "path",
    "tag",
    "tag_override",
];
const MAX_NAMED_FIELDS: usize = 20;

/// Whether `value` is null, false, zero or empty.
pub fn is_blank(value: &Value) -> bool {
    match value {
        Value::Null => true,
        Value::Bool(flag) => !flag,
        Value::Number(number) => number.as_f64() == Some(0.0),
        Value::String(text) => text.is_empty(),
        Value::Array(items) => items.is_empty(),
        Value::Object(fields) => fields.is_empty(),
    }
}

/// The first fields of `value` that are set and not among `read`. One of `often_empty` is set only if it is not blank.
pub fn unread_fields<'a>(value: &'a Value, read: &[&str], often_empty: &[&str]) -> Vec<&'a str> {
    let fields = value.as_object().into_iter().flatten().map(|(name, value)| (name.as_str(), value));
    let set =
        fields.filter(|(name, value)| !if often_empty.contains(name) { is_blank(value) } else { value.is_null() });
    set.map(|(name, _)| name).filter(|name| !read.contains(name)).take(MAX_NAMED_FIELDS).collect()
}

/// The fields that say what a step of this type runs. `None` for a type that a model is not offered.
fn fields_of(type_name: &str) -> Option<Vec<&'static str>> {
    let own: &[&str] = match type_name {
        "rawscript" => &["language", "content", "lock"],
        "script" => &["path", "hash"],
        "flow" => &["path"],
        "aiagent" => &AGENT_FIELDS,
        _ => return None,
    };
    Some([&STEP_FIELDS, own].concat())
}

impl Parser {
    /// `at` is the module's `value`.
    pub(super) fn agent(&mut self, at: &At<'_>) -> Target {
        let mut ignored = self.unread(at, "the agent", &fields_of("aiagent").unwrap_or_default());
        let (entries, mut tools) = (at.key("tools"), Vec::new());
        if entries.value.is_array() {
            for entry in self.list(&entries) {
                tools.push(self.tool(&entry, &mut ignored));
            }
        } else if !is_blank(entries.value) {
            ignored.push(self.warning(&entries, "the agent's `tools` is not a list, so it is ignored".to_owned()));
        }
        let tool_inputs = self.apply_tool_inputs(&at.key("tool_inputs"), &mut tools, &mut ignored);
        ignored.extend(self.inputs_left_to_nobody(at));
        let link = self.text(&at.key("agent")).filter(|path| !path.is_empty());
        Target::Agent { tools, tool_inputs, parallel: self.flag(&at.key("parallel"), false), link, ignored }
    }

    fn warning(&self, at: &At<'_>, message: String) -> Problem {
        Problem { pointer: at.pointer.clone(), step_id: self.step_id.clone(), message, is_error: false }
    }

    fn unread(&self, at: &At<'_>, owner: &str, read: &[&str]) -> Vec<Problem> {
        let warn = |name: &str| {
            let advice = hint(name, read.iter().copied());
            self.warning(&at.key(name), format!("stepbox ignores the field `{name}` of {owner}{advice}"))
        };
        unread_fields(at.value, read, &OFTEN_EMPTY).into_iter().map(warn).collect()
    }

    fn tool(&mut self, at: &At<'_>, ignored: &mut Vec<Problem>) -> Module {
        // MCP and web search tools have a `tool_type` and no `type`.
        if let Some(name) = at.value["value"]["tool_type"].as_str().filter(|name| *name != "flowmodule") {
            let value = json!({"id": at.value["id"], "summary": at.value["summary"], "value": {"type": name}});
            return self.module(&At { value: &value, pointer: at.pointer.clone() }, None);
        }
        let mut tool = self.module(at, None);
        tool.description = self.text(&at.key("description")).unwrap_or_default();
        let owner = format!("the tool `{}`", tool.id);
        ignored.extend(self.unread(at, &owner, &TOOL_FIELDS));
        // An agent names its own.
        if let Some(read) = fields_of(tool.type_name()).filter(|_| tool.type_name() != "aiagent") {
            ignored.extend(self.unread(&at.key("value"), &owner, &read));
        }
        tool
    }

    /// Lays the transforms at `at` over those of the tools, so that everything else sees only one set.
    /// Gives the tool's id and the argument's name for each.
    fn apply_tool_inputs(
        &mut self,
        at: &At<'_>,
        tools: &mut [Module],
        ignored: &mut Vec<Problem>,
    ) -> Vec<(String, String)> {
        let mut applied = Vec::new();
        for id in self.typed(at, "a mapping", Value::as_object).into_iter().flat_map(|by_tool| by_tool.keys()) {
            let inputs = at.key(id);
            let Some(names) = self.typed(&inputs, "a mapping", Value::as_object) else { continue };
            for tool in tools.iter_mut().filter(|tool| *tool.id == **id) {
                let Action::Step(step) = &mut tool.action else { continue };
                step.inputs.extend(names.keys().map(|name| (name.clone(), self.transform(&inputs.key(name)))));
                applied.extend(names.keys().map(|name| (id.clone(), name.clone())));
            }
            if !tools.iter().any(|tool| *tool.id == **id) {
                let ids = listed(tools.iter().map(|tool| &*tool.id));
                let message = format!("`tool_inputs` names `{id}`, which is not the id of a tool; the ids are: {ids}");
                // The model would set the arguments that the entry is meant to fix.
                ignored.push(Problem { is_error: !names.is_empty(), ..self.warning(&inputs, message) });
            }
        }
        applied
    }

    /// `type: ai` leaves an input to the model that calls a tool. An agent that is no tool has no such caller.
    fn inputs_left_to_nobody(&self, at: &At<'_>) -> Vec<Problem> {
        let (inputs, is_tool) = (at.inputs(), at.pointer.rsplit('/').nth(2) == Some("tools"));
        let all = inputs.value.as_object().into_iter().flatten();
        let warn = |(name, _): (&String, &Value)| {
            let message =
                format!("the input `{name}` is of the type `ai`, but no model calls this agent, so it is unset");
            self.warning(&inputs.key(name), message)
        };
        all.filter(|(_, transform)| !is_tool && transform["type"] == "ai").map(warn).collect()
    }
}
