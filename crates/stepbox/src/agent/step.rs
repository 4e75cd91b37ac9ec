//! The loop of one agent: it asks the model, runs the tools that the model calls, and asks again.

use std::sync::Arc;

use futures::future::BoxFuture;
use indexmap::IndexMap;
use serde_json::{Value, json};
use stepbox_flow::{Call, Definition, Halt, Json, Module, Outcome, Target, Toolbox};
use stepbox_policy::json::parse_bounded;
use stepbox_policy::listed;

use super::conversation::{Prompt, Reply, Tokens, tool_result};
use super::provider::Provider;
use crate::context::RunContext;
use crate::json::{items, to_json};
use crate::model_text::start_of;
use crate::schema::{Form, Validator};
use crate::{Author, ErrorKind, Event, Flow, Record, StepError, ToolSpec, Warning};

const USUAL_TURNS: u64 = 10;
const MAX_TURNS: u64 = 1000;
const MAX_CALLS_IN_A_TURN: usize = 128;
const MAX_ARGUMENTS: usize = 1000;
const EVENT_CHARACTERS: usize = 15_000;
/// The tool through which a model gives an answer that must fit a schema.
const ANSWER_TOOL: &str = "final_answer";

/// What the gate says of a tool call: its arguments if they were changed, or the denial.
pub(crate) type Admission = Result<Option<crate::json::Json>, StepError>;

/// What an agent needs of the flow that it runs in.
pub(crate) trait AgentHost: Sync {
    fn context(&self) -> &Arc<RunContext>;

    fn flow(&self) -> &Flow;

    /// The JSON Schema of the arguments of `module`.
    fn schema_of<'f>(&'f self, flow: &'f Definition, module: &'f Module) -> BoxFuture<'f, Value>;

    fn warn(&self, warning: Warning);

    fn emit(&self, event: &Event<'_>);

    /// The record of the turn `number` of the agent at `call`, from the journal or else from the model.
    fn turn<'f>(
        &'f self,
        call: &'f Call<'f>,
        number: usize,
        provider: &'f Provider,
        request: crate::json::Json,
    ) -> BoxFuture<'f, Result<Record, Halt>>;

    /// The gate's decision is journaled under `key`, so that nobody is asked twice.
    fn admit<'f>(
        &'f self,
        key: String,
        tool: &'f str,
        args: crate::json::Json,
    ) -> BoxFuture<'f, Result<Admission, Halt>>;
}

struct Tool<'a> {
    module: &'a Module,
    /// Of the arguments that the flow leaves to the model.
    schema: Value,
}

struct Agent<'a> {
    host: &'a dyn AgentHost,
    call: &'a Call<'a>,
    toolbox: &'a dyn Toolbox,
    tools: Vec<Tool<'a>>,
    /// One for each of `tools`, and perhaps one more for the answer.
    specs: Vec<ToolSpec>,
    answer: Option<Validator>,
}

fn wrong(message: &str) -> StepError {
    StepError::new(ErrorKind::BadArgs, message)
}

/// The system prompt, the earlier messages and the user's.
fn opening(inputs: &Value) -> Result<Vec<Value>, StepError> {
    let lacks = |name: &str| inputs[name].is_null() || inputs[name] == json!([]);
    if inputs["output_type"] == "image" || !lacks("user_attachments") || !lacks("user_images") {
        return Err(StepError::new(
            ErrorKind::Unsupported,
            "stepbox's agents neither take attachments nor make images",
        ));
    }
    let said = |role: &str, name: &str| match &inputs[name] {
        Value::Null => None,
        Value::String(text) => (!text.is_empty()).then(|| json!({"role": role, "content": text})),
        other => Some(json!({"role": role, "content": other.to_string()})),
    };
    let system = said("system", "system_prompt");
    let earlier = items(&inputs["memory"]["messages"]).chain(items(&inputs["previous_messages"]));
    let earlier = earlier.filter(|message| system.is_none() || message["role"] != "system").cloned();
    let messages: Vec<_> = system.clone().into_iter().chain(earlier).chain(said("user", "user_message")).collect();
    match messages.iter().all(|message| message["role"].is_string()) {
        false => Err(wrong("each earlier message of an agent needs a `role` and a `content`")),
        true if messages.iter().all(|message| message["role"] == "system") => {
            Err(wrong("the agent needs a `user_message`"))
        }
        true => Ok(messages),
    }
}

pub(crate) async fn run(host: &dyn AgentHost, call: &Call<'_>, toolbox: &dyn Toolbox) -> Result<Outcome, Halt> {
    let begin = async {
        let args = host.context().resolve(&call.args, host.flow().author())?;
        let too_dense =
            || wrong("the agent's inputs hold too many values; pass large data as text, or let a tool look into it");
        let inputs = parse_bounded(args.text().as_bytes()).ok_or_else(too_dense)?;
        let (provider, messages) = (Provider::new(&inputs["provider"])?, opening(&inputs)?);
        Ok::<_, StepError>((Agent::new(host, call, toolbox, &inputs, &provider).await?, provider, messages, inputs))
    };
    match begin.await {
        Ok((agent, provider, messages, inputs)) => agent.converse(&provider, messages, &inputs).await,
        Err(error) => Ok(Err(error)),
    }
}

impl<'a> Agent<'a> {
    async fn new(
        host: &'a dyn AgentHost,
        call: &'a Call<'a>,
        toolbox: &'a dyn Toolbox,
        inputs: &Value,
        provider: &Provider,
    ) -> Result<Self, StepError> {
        let (flow, id) = (call.place.flow, &call.place.module.id);
        let warn = |what: String| {
            host.warn(Warning { step_id: Some(id.to_string()), ..Warning::new(format!("step {id}: {what}")) })
        };
        if inputs["memory"]["kind"] == "auto" {
            warn("stepbox keeps no memory between runs; pass earlier messages in `previous_messages`".to_owned());
        }
        let mut agent = Self { host, call, toolbox, tools: Vec::new(), specs: Vec::new(), answer: None };
        for module in call.place.module.bodies().into_iter().flatten() {
            let Some(step) = module.step().filter(|step| !matches!(step.target, Target::Unknown { .. })) else {
                warn(format!(
                    "the tool `{}` is of the type {}, which the model is not offered",
                    module.id,
                    module.type_name()
                ));
                continue;
            };
            let mut schema = host.schema_of(flow, module).await;
            if let Some(fields) = schema["properties"].as_object_mut() {
                for name in step.left_to_agent() {
                    fields.entry(name).or_insert(json!({}));
                }
                fields.retain(|name, _| !step.fixes(name));
            }
            schema["required"] = items(&schema["required"])
                .filter(|name| name.as_str().is_some_and(|name| !step.fixes(name)))
                .cloned()
                .collect();
            let title = if module.summary.is_empty() { &*module.id } else { &module.summary };
            let mut spec = ToolSpec::new(title, &host.flow().description_of(flow, module), &schema);
            if spec.name == ANSWER_TOOL || agent.specs.iter().any(|other| other.name == spec.name) {
                spec.name = format!("{}_{}", spec.name, agent.specs.len());
            }
            agent.tools.push(Tool { module, schema });
            agent.specs.push(spec);
        }
        let schema = &inputs["output_schema"];
        // Windmill writes an object with no fields where no schema is wanted.
        let has_forms = ["$ref", "anyOf", "oneOf", "allOf", "enum"].iter().any(|key| !schema[*key].is_null());
        if !Form::new(schema).is_open() || has_forms || schema["type"].as_str().is_some_and(|kind| kind != "object") {
            let spec = ToolSpec::new(ANSWER_TOOL, "Gives your final answer. Call it once, when you are done.", schema);
            let validator = Validator::new(schema).or_else(|_| Validator::new(&spec.input_schema));
            agent.answer = Some(validator.map_err(|why| wrong(&format!("the agent's `output_schema`: {why}")))?);
            // Many servers cannot hold their text to a schema and call tools as well.
            if !Form::new(schema).is_open() && (!provider.takes_format() || !agent.tools.is_empty()) {
                agent.specs.push(spec);
            }
        }
        Ok(agent)
    }

    async fn converse(&self, provider: &Provider, mut messages: Vec<Value>, inputs: &Value) -> Result<Outcome, Halt> {
        let turns =
            inputs["max_iterations"].as_u64().filter(|turns| *turns > 0).unwrap_or(USUAL_TURNS).min(MAX_TURNS) as usize;
        let format =
            self.answer.as_ref().map(|_| &inputs["output_schema"]).filter(|_| self.specs.len() == self.tools.len());
        // OpenAI holds its text only to an object's schema.
        let enforced =
            format.filter(|schema| self.specs.is_empty() && provider.takes_format() && schema["type"] == "object");
        if let (Some(schema), None) = (format, enforced) {
            let demand = format!("Give your final answer as JSON alone, with this schema: {schema}");
            // Some models' templates take only one system message.
            match messages
                .first_mut()
                .filter(|first| first["role"] == "system")
                .and_then(|first| first.get_mut("content"))
            {
                Some(Value::String(prompt)) if prompt.ends_with(&demand) => {}
                Some(Value::String(prompt)) => prompt.push_str(&format!("\n\n{demand}")),
                _ => messages.insert(0, json!({"role": "system", "content": demand})),
            }
        }
        let (mut used, mut calls_made) = (Tokens::default(), 0);
        for number in 1..=turns {
            let request = provider.request(&Prompt {
                model: &provider.model,
                messages: &messages,
                tools: &self.specs,
                format: enforced,
                temperature: inputs["temperature"].as_f64(),
                max_tokens: inputs["max_completion_tokens"].as_u64().filter(|most| *most > 0),
                streams: inputs["streaming"] == true,
            });
            let mut reply: Reply =
                match self.host.turn(self.call, number, provider, to_json(&request)).await?.into_result() {
                    Ok(reply) => serde_json::from_str(reply.get()).unwrap_or_default(),
                    Err(error) => return Ok(Err(error)),
                };
            used.input_tokens = used.input_tokens.saturating_add(reply.usage.input_tokens);
            used.output_tokens = used.output_tokens.saturating_add(reply.usage.output_tokens);
            for (position, call) in
                reply.message.get_mut("tool_calls").and_then(Value::as_array_mut).into_iter().flatten().enumerate()
            {
                call["id"] =
                    call["id"].as_str().map_or_else(|| format!("call_{number}_{position}"), str::to_owned).into();
            }
            let calls: Vec<_> = items(&reply.message["tool_calls"]).cloned().collect();
            let text = reply.message["content"].as_str().unwrap_or_default().to_owned();
            messages.push(reply.message);

            let output = match calls.is_empty() {
                true => {
                    self.answer_in(&text).map_err(|why| messages.push(json!({"role": "user", "content": why}))).ok()
                }
                false => self.answer_calls(&calls, calls_made, &mut messages).await?,
            };
            calls_made += calls.len();
            if let Some(output) = output {
                if ["length", "max_tokens"].contains(&&*reply.stop) {
                    let message = format!(
                        "step {}: the answer was cut off; raise `max_completion_tokens`",
                        self.call.place.module.id
                    );
                    self.host.warn(Warning::new(message));
                }
                let total = used.input_tokens.saturating_add(used.output_tokens);
                let usage = json!({"input_tokens": used.input_tokens, "output_tokens": used.output_tokens, "total_tokens": total});
                return Ok(Ok(Json::of(&json!({"output": output, "messages": messages, "usage": usage}))));
            }
        }
        let message = format!("the agent had no answer after {turns} turns; raise its `max_iterations`");
        Ok(Err(StepError::new(ErrorKind::Flow, message).named("TurnLimit")))
    }

    /// The output that `text` is, or what to tell the model.
    fn answer_in(&self, text: &str) -> Result<Value, String> {
        let Some(validator) = &self.answer else { return Ok(text.into()) };
        let bare = text.trim().trim_start_matches("```json").trim_matches('`');
        let how = if self.specs.len() > self.tools.len() {
            format!("Call {ANSWER_TOOL} with it.")
        } else {
            "Give only the JSON.".to_owned()
        };
        let value = parse_bounded(bare.as_bytes())
            .ok_or_else(|| format!("The answer must be JSON that fits its schema. {how}"))?;
        let problems = validator.problems(&value);
        if problems.is_empty() {
            Ok(value)
        } else {
            Err(format!("The answer does not fit its schema: {}. {how}", problems.join("; ")))
        }
    }

    /// Adds a result for every call. Gives the output, if one of them was the answer.
    async fn answer_calls(
        &self,
        calls: &[Value],
        first_number: usize,
        messages: &mut Vec<Value>,
    ) -> Result<Option<Value>, Halt> {
        let mut pending = Vec::new();
        for (position, call) in calls.iter().enumerate() {
            pending.push(Box::pin(self.answer_call(call, position, first_number + position)));
        }
        let mut answered = Vec::new();
        if matches!(self.call.place.module.step().map(|step| &step.target), Some(Target::Agent { parallel: true, .. }))
        {
            answered = futures::future::join_all(pending).await;
        } else {
            for call in pending {
                answered.push(Ok(call.await?));
            }
        }
        let (results, outputs): (Vec<_>, Vec<_>) = answered.into_iter().collect::<Result<_, _>>()?;
        messages.extend(results);
        Ok(outputs.into_iter().flatten().next())
    }

    async fn answer_call(&self, call: &Value, position: usize, number: usize) -> Result<(Value, Option<Value>), Halt> {
        let [name, arguments] = ["name", "arguments"].map(|key| call["function"][key].as_str().unwrap_or_default());
        if let Some(spec) = self.specs.get(self.tools.len()).filter(|spec| spec.name == name) {
            let output =
                spec.arguments(arguments).map_err(|error| error.message).and_then(|text| self.answer_in(&text));
            return Ok((
                tool_result(
                    &call["id"],
                    output.as_ref().err().cloned().unwrap_or_else(|| "Accepted.".to_owned()),
                    output.is_err(),
                ),
                output.ok(),
            ));
        }
        let (step, masked) = (&self.call.place.address, |text: String| self.host.context().secrets().mask(text));
        let id = call["id"].as_str().unwrap_or_default();
        self.host.emit(&Event::ToolStarted {
            step,
            id,
            name,
            args: &start_of(&masked(arguments.to_owned()), EVENT_CHARACTERS),
        });
        let outcome = match position < MAX_CALLS_IN_A_TURN {
            true => self.use_tool(name, arguments, number).await?,
            false => Err(wrong(&format!("a turn may have at most {MAX_CALLS_IN_A_TURN} calls"))),
        };
        let failed = outcome.is_err();
        let text = match outcome {
            Ok(result) => result
                .string()
                .map_or_else(|| self.host.context().secrets().masked_json(result.raw()).get().to_owned(), masked),
            Err(error) => masked(format!("Error: {error}")),
        };
        self.host.emit(&Event::ToolFinished { step, id, name, result: &start_of(&text, EVENT_CHARACTERS), failed });
        Ok((tool_result(&call["id"], text, failed), None))
    }

    async fn use_tool(&self, name: &str, arguments: &str, number: usize) -> Result<Outcome, Halt> {
        let Some((tool, spec)) = self.tools.iter().zip(&self.specs).find(|(_, spec)| spec.name == name) else {
            let known = listed(self.specs.iter().map(|spec| spec.name.as_str()));
            return Ok(Err(wrong(&format!("there is no tool `{name}`; the tools are: {known}")).named("UnknownTool")));
        };
        let chosen = match spec
            .arguments(arguments)
            .and_then(|text| tool.accept(serde_json::from_str(&text).unwrap_or_default()))
        {
            Ok(chosen) => chosen,
            Err(error) => return Ok(Err(error)),
        };
        let key = format!("{}?gate{number}", self.call.place.key);
        let chosen = match self.host.admit(key, name, to_json(&chosen)).await? {
            Ok(changed) => changed.map_or(Ok(chosen), |changed| tool.accept(changed)),
            Err(error) => Err(error),
        };
        match chosen {
            Ok(chosen) => self.toolbox.call(tool.module, number, chosen).await,
            Err(error) => Ok(Err(error)),
        }
    }
}

impl Tool<'_> {
    /// The model cannot set what the flow has set.
    fn accept(&self, given: crate::json::Json) -> Result<IndexMap<String, Json>, StepError> {
        let given = Json::new(given, Author::Data);
        let is_open =
            |name: &str| name != "_ENTRYPOINT_OVERRIDE" && self.module.step().is_some_and(|step| !step.fixes(name));
        let fields = given.fields().filter(|(name, _)| is_open(name)).take(MAX_ARGUMENTS + 1);
        let chosen: IndexMap<_, _> = fields.map(|(name, value)| (name.into_owned(), value)).collect();
        if chosen.len() > MAX_ARGUMENTS {
            return Err(wrong(&format!("a call may have at most {MAX_ARGUMENTS} arguments")));
        }
        let checked = Form::new(&self.schema).fill(&Json::object(chosen.clone()), Author::Data);
        checked.map(|_| chosen).map_err(|why| wrong(&format!("wrong arguments: {why}")))
    }
}
