//! Names each field of an agent that would have no effect. `validate` and a run say the same, by the same code.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use stepbox_flow::{Module, Problem, Step, Target, Transform, is_blank, split_reference, unread_fields};
use stepbox_policy::{hint, listed};

use super::answer::{Answer, is_wanted};
use super::inputs::{MAX_TURNS, earlier_messages, enabled_tools};
use super::provider::{self, Provider};
use super::tools::{named_tools, runnable};
use crate::json::tree;
use crate::{ErrorKind, StepError};

const INPUTS: [&str; 16] = [
    "provider",
    "user_message",
    "system_prompt",
    "previous_messages",
    "enabled_tools",
    "output_schema",
    "output_type",
    "max_iterations",
    "max_completion_tokens",
    "temperature",
    "streaming",
    "memory",
    "memory_id",
    "messages_context_length",
    "user_attachments",
    "user_images",
];
const MAX_NAMED: usize = 20;

/// Warnings, or why the agent cannot run.
type Verdict = Result<Vec<String>, StepError>;

/// A warning or a refusal, and where its cause stands in the flow's document.
pub(super) struct Finding {
    pointer: String,
    pub(super) outcome: Result<String, StepError>,
}

fn unsupported(message: String) -> StepError {
    StepError::new(ErrorKind::Unsupported, message)
}

fn no_memory(what: &str) -> String {
    format!("stepbox keeps no memory between runs, so {what} is ignored; pass earlier messages in `previous_messages`")
}

fn review_messages(name: &str, list: &Value) -> Verdict {
    if !list.is_array() && !is_blank(list) {
        return Ok(vec![format!("`{name}` is not a list, so it is ignored")]);
    }
    let messages = earlier_messages(name, list)?;
    // Windmill adds these two to the messages of a result, for its own pages.
    let is_unknown = |field: &&String| !["agent_action", "annotations"].contains(&field.as_str());
    let fields: BTreeSet<_> = messages.iter().flat_map(|message| message.other.keys()).filter(is_unknown).collect();
    let warn = |field: &String| format!("the field `{field}` in `{name}` is sent only in chat completions");
    Ok(fields.into_iter().take(MAX_NAMED).map(warn).collect())
}

fn review_memory(memory: &Value) -> Verdict {
    if !memory.is_object() {
        return Ok(Vec::from_iter((!is_blank(memory)).then(|| no_memory("`memory`"))));
    }
    let mut warnings = review_messages("memory.messages", &memory["messages"])?;
    match memory["kind"].as_str().filter(|kind| !["off", "manual"].contains(kind)) {
        // In Windmill too, this turns the memory off.
        Some(_) if memory["context_length"] == 0 => {}
        Some(kind) => warnings.push(no_memory(&format!("`memory` of the kind `{kind}`"))),
        None => {
            let unread = unread_fields(memory, &["kind", "messages"], &["context_length", "memory_id"]);
            warnings.extend(unread.into_iter().map(|name| no_memory(&format!("`memory.{name}`"))));
        }
    }
    Ok(warnings)
}

fn review_enabled_tools(agent: &Module, value: &Value) -> Verdict {
    let (entries, tools) = (enabled_tools(value)?.unwrap_or_default(), named_tools(agent));
    let warn = |entry: &String| {
        let known = listed(tools.iter().map(|tool| tool.name.as_str()));
        format!("`enabled_tools` names `{entry}`, which is not a tool that stepbox can offer; the tools are: {known}")
    };
    let unknown = entries.iter().filter(|entry| !tools.iter().any(|tool| tool.answers_to(entry)));
    Ok(unknown.take(MAX_NAMED).map(warn).collect())
}

fn review_output_schema(schema: &Value) -> Verdict {
    if is_wanted(schema) {
        return Answer::new(schema, false).map(|_| Vec::new());
    }
    let harmless = ["type", "properties", "$schema", "order", "title", "description"];
    let says_more = match schema {
        Value::Object(_) => schema["type"].is_array() || !unread_fields(schema, &harmless, &["required"]).is_empty(),
        other => !is_blank(other),
    };
    let warning = "`output_schema` has neither `properties` nor one `type` other than object, so it is ignored";
    Ok(Vec::from_iter(says_more.then(|| warning.to_owned())))
}

/// `inputs` has those that are known.
fn review_input(agent: &Module, name: &str, inputs: &Value) -> Verdict {
    let value = &inputs[name];
    let ignored = |expected: &str| format!("`{name}` is not {expected}, so it is ignored");
    let warning = match name {
        _ if value.is_null() => return Ok(Vec::new()),
        "provider" => return provider::review(value),
        "enabled_tools" => return review_enabled_tools(agent, value),
        "previous_messages" => return review_messages(name, value),
        "memory" => return review_memory(value),
        "output_schema" => return review_output_schema(value),
        "output_type" if value == "image" => {
            return Err(unsupported("stepbox's agents do not make images, which `output_type` asks for".to_owned()));
        }
        "user_attachments" | "user_images" if !is_blank(value) => {
            return Err(unsupported(format!("stepbox's agents do not take attachments, which `{name}` has")));
        }
        "output_type" if value != "text" && value != "" => ignored("`text` or `image`"),
        "memory_id" | "messages_context_length" if !is_blank(value) => no_memory(&format!("`{name}`")),
        "max_iterations" | "max_completion_tokens" if value.as_u64().is_none_or(|count| count == 0) => {
            ignored("a whole number above 0")
        }
        "max_iterations" if value.as_u64() > Some(MAX_TURNS) => format!("`{name}` is lowered to {MAX_TURNS}"),
        "temperature" if !value.is_number() => ignored("a number"),
        "temperature" if Provider::new(&inputs["provider"]).is_ok_and(|provider| provider.excludes_temperature()) => {
            "this provider takes no `temperature` beside a `reasoning_effort`, so it is not sent".to_owned()
        }
        "streaming" if !value.is_boolean() => ignored("true or false"),
        _ if INPUTS.contains(&name) => return Ok(Vec::new()),
        _ => format!("stepbox ignores the agent's input `{name}`{}", hint(name, INPUTS)),
    };
    Ok(vec![warning])
}

/// All that there is to say of the module `agent`, given those of its `inputs` that are known.
pub(super) fn review(agent: &Module, inputs: &Value) -> Vec<Finding> {
    let Some(Step { target: Target::Agent { tools, link, ignored, .. }, .. }) = agent.step() else { return Vec::new() };
    if let Some(path) = link {
        let message = format!(
            "stepbox cannot run a linked agent (`agent: {path}`); unlink the step in Windmill's editor, which copies \
             the agent's settings and tools into it, or stub the step"
        );
        return vec![Finding { pointer: format!("{}/value/agent", agent.pointer), outcome: Err(unsupported(message)) }];
    }
    let warning = |pointer: &str, message: String| Finding { pointer: pointer.to_owned(), outcome: Ok(message) };
    let mut findings: Vec<_> = ignored.iter().map(|it| warning(&it.pointer, it.message.clone())).collect();
    for tool in tools.iter().filter(|tool| runnable(tool).is_none()) {
        let (id, kind) = (&tool.id, tool.type_name());
        let message = format!("the tool `{id}` is of the type {kind}, which the model is not offered");
        findings.push(warning(&tool.pointer, message));
    }
    for name in inputs.as_object().into_iter().flat_map(Map::keys) {
        let pointer = format!("{}/value/input_transforms/{name}", agent.pointer);
        match review_input(agent, name, inputs) {
            Ok(warnings) => findings.extend(warnings.into_iter().map(|message| warning(&pointer, message))),
            Err(error) => findings.push(Finding { pointer, outcome: Err(error) }),
        }
    }
    findings
}

/// Takes the references out, since only a run knows their values.
fn remove_references(value: &mut Value) {
    let is_known = |value: &mut Value| {
        remove_references(value);
        value.as_str().and_then(split_reference).is_none()
    };
    match value {
        Value::Array(items) => items.retain_mut(is_known),
        Value::Object(fields) => fields.retain(|_, value| is_known(value)),
        _ => {}
    }
}

/// What `validate` can say of the module `agent`. `resource` gives a resource of the workspace as it is written.
pub(crate) fn problems(agent: &Module, resource: &dyn Fn(&str) -> Option<Value>) -> Vec<Problem> {
    let known = |(name, transform): (&String, &Transform)| match transform {
        Transform::Static(value) => Some((name.clone(), tree(&value.text()))),
        // Whatever its value is, it is ignored.
        _ if !INPUTS.contains(&name.as_str()) || name == "memory_id" => Some((name.clone(), true.into())),
        _ => None,
    };
    let mut inputs: Value = agent.step().into_iter().flat_map(|step| &step.inputs).filter_map(known).collect();
    for pointer in ["/provider", "/provider/resource"] {
        if let Some(place) = inputs.pointer_mut(pointer)
            && let Some(value) = place.as_str().and_then(|text| resource(text.strip_prefix("$res:")?))
        {
            *place = value;
        }
    }
    remove_references(&mut inputs);
    let problem = |Finding { pointer, outcome }| {
        let is_error = outcome.as_ref().is_err_and(|error: &StepError| error.kind != ErrorKind::Unsupported);
        let message = outcome.unwrap_or_else(|error| error.message);
        Problem { pointer, step_id: Some(agent.id.to_string()), message, is_error }
    };
    review(agent, &inputs).into_iter().map(problem).collect()
}
