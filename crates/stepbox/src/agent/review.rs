//! Names each field of an agent that would have no effect. `validate` and a run say the same, by the same code.

use std::collections::BTreeSet;

use serde_json::{Map, Value};
use stepbox_flow::{Module, Problem, Step, Target, Transform, is_blank, split_reference, unread_fields};
use stepbox_policy::{hint, listed};

use super::answer::{Answer, DEMAND, is_wanted};
use super::inputs::{INPUTS, MAX_TURNS, earlier_messages, enabled_tools, prompt_text, wrong};
use super::message::{Content, Message, Role};
use super::provider::{self, Provider};
use super::tools::{named_tools, runnable};
use crate::json::tree;
use crate::{ErrorKind, StepError};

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

/// Whether `message` is a system message that says something other than `prompt`, which takes its place.
fn is_replaced(message: &Message, prompt: &str) -> bool {
    // The result of an earlier run has the prompt with that run's schema after it.
    let is_added = |rest: &str| rest.is_empty() || rest.trim_start().starts_with(DEMAND);
    message.role == Role::System && !message.content.text().strip_prefix(prompt).is_some_and(is_added)
}

fn is_result_beyond_text(message: &Message) -> bool {
    message.role == Role::Tool
        && matches!(&message.content, Content::Parts(parts) if parts.iter().any(|part| part.said().is_none()))
}

/// `list` is the input `name`.
fn review_messages(name: &str, list: &Value, system_prompt: &Value) -> Verdict {
    if !list.is_array() && !is_blank(list) {
        return Ok(vec![format!("`{name}` is not a list, so it is ignored")]);
    }
    let messages = earlier_messages(name, list)?;
    // Windmill adds these two to the messages of a result, for its own pages.
    let is_unknown = |field: &&String| !["agent_action", "annotations"].contains(&field.as_str());
    let fields: BTreeSet<_> = messages.iter().flat_map(|message| message.other.keys()).filter(is_unknown).collect();
    let warn = |field: &String| format!("the field `{field}` in `{name}` is sent only in chat completions");
    let mut warnings: Vec<_> = fields.into_iter().take(MAX_NAMED).map(warn).collect();
    if prompt_text(system_prompt).is_some_and(|prompt| messages.iter().any(|message| is_replaced(message, &prompt))) {
        warnings.push(format!("a system message in `{name}` is not sent, since `system_prompt` takes its place"));
    }
    if messages.iter().any(is_result_beyond_text) {
        warnings.push(format!(
            "a tool's result in `{name}` has parts other than text, which the Responses API is not sent"
        ));
    }
    Ok(warnings)
}

fn review_memory(memory: &Value, system_prompt: &Value) -> Verdict {
    if !memory.is_object() {
        return Ok(Vec::from_iter((!is_blank(memory)).then(|| no_memory("`memory`"))));
    }
    let mut warnings = if memory["kind"] == "off" && !is_blank(&memory["messages"]) {
        vec!["`memory` is of the kind `off`, so `memory.messages` is not sent".to_owned()]
    } else {
        review_messages("memory.messages", &memory["messages"], system_prompt)?
    };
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
    for entry in &entries {
        let ids: Vec<&str> = tools.iter().filter(|tool| tool.answers_to(entry)).map(|tool| &*tool.module.id).collect();
        if ids.len() > 1 {
            return Err(wrong(&format!(
                "`enabled_tools` names `{entry}`, which fits several tools (their ids: {}); give each a `summary` \
                 that differs in its letters or digits, and list that",
                listed(ids)
            )));
        }
    }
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
        "previous_messages" => return review_messages(name, value, &inputs["system_prompt"]),
        "memory" => return review_memory(value, &inputs["system_prompt"]),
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
    let finding = |Problem { pointer, message, is_error, .. }: &Problem| {
        let outcome = if *is_error { Err(wrong(message)) } else { Ok(message.clone()) };
        Finding { pointer: pointer.clone(), outcome }
    };
    let mut findings: Vec<_> = ignored.iter().map(finding).collect();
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
