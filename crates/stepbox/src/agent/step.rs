//! The loop of one agent: it asks the model, runs the tools that the model calls, and asks again.

use serde_json::{Value, json};
use stepbox_flow::{Call, Halt, Json, Outcome, Target, Toolbox};
use stepbox_policy::json::parse_bounded;
use stepbox_policy::listed;

use super::answer::{Answer, Told, is_wanted};
use super::conversation::{Prompt, Reply, Stop, Tokens};
use super::host::AgentHost;
use super::inputs::{Inputs, wrong};
use super::message::{Function, Message, Role, ToolCall};
use super::question::Question;
use super::review::review;
use super::tools::{Tool, named_tools};
use super::turn::model_error;
use crate::json::to_json;
use crate::model_text::start_of;
use crate::{ErrorKind, Event, StepError, ToolSpec, Warning};

const MAX_CALLS_IN_A_TURN: usize = 128;
const EVENT_CHARACTERS: usize = 15_000;
const NAME_CHARACTERS: usize = 200;
const WARNING_CHARACTERS: usize = 1000;

struct Agent<'a> {
    host: &'a dyn AgentHost,
    call: &'a Call<'a>,
    toolbox: &'a dyn Toolbox,
    inputs: &'a Inputs,
    /// Only those that are enabled, so no other can be called.
    tools: Vec<Tool<'a>>,
    /// The names of the others.
    disabled: Vec<String>,
    /// One for each of `tools`, and perhaps one more for the answer.
    specs: Vec<ToolSpec>,
    answer: Option<Answer<'a>>,
}

pub(crate) async fn run(host: &dyn AgentHost, call: &Call<'_>, toolbox: &dyn Toolbox) -> Result<Outcome, Halt> {
    let inputs = match read_inputs(host, call) {
        Ok(inputs) => inputs,
        Err(error) => return Ok(Err(error)),
    };
    match Agent::new(host, call, toolbox, &inputs).await {
        Ok(agent) => agent.converse().await,
        Err(error) => Ok(Err(error)),
    }
}

fn read_inputs(host: &dyn AgentHost, call: &Call<'_>) -> Result<Inputs, StepError> {
    let args = host.context().resolve(&call.args, host.flow().author())?;
    let too_dense =
        || wrong("the agent's inputs hold too many values; pass large data as text, or let a tool look into it");
    let inputs = parse_bounded(args.text().as_bytes()).ok_or_else(too_dense)?;
    for finding in review(call.place.module, &inputs) {
        warn(host, call, finding.outcome?);
    }
    Inputs::new(&inputs)
}

fn warn(host: &dyn AgentHost, call: &Call<'_>, what: String) {
    let (id, what) = (&call.place.module.id, host.context().secrets().mask(what));
    let message = format!("step {id}: {}", start_of(&what, WARNING_CHARACTERS));
    host.warn(Warning { step_id: Some(id.to_string()), ..Warning::new(message) });
}

/// `own` is where the messages of this run begin.
fn result_of(output: &Value, mut messages: Vec<Message>, own: usize, used: Tokens) -> Json {
    // These are large, and of use only to the next turn.
    for message in messages.iter_mut().skip(own) {
        (message.continuation, message.reasoning_details) = Default::default();
    }
    let Tokens { input_tokens, output_tokens } = used;
    let total_tokens = input_tokens.saturating_add(output_tokens);
    let usage = json!({"input_tokens": input_tokens, "output_tokens": output_tokens, "total_tokens": total_tokens});
    Json::of(&json!({"output": output, "messages": messages, "usage": usage}))
}

impl<'a> Agent<'a> {
    async fn new(
        host: &'a dyn AgentHost,
        call: &'a Call<'a>,
        toolbox: &'a dyn Toolbox,
        inputs: &'a Inputs,
    ) -> Result<Self, StepError> {
        let (mut tools, mut disabled) = (Vec::new(), Vec::new());
        for tool in named_tools(call.place.module) {
            if inputs.enabled_tools.as_ref().is_none_or(|entries| entries.iter().any(|entry| tool.answers_to(entry))) {
                tools.push(tool.describe(host, call).await?);
            } else {
                disabled.push(tool.name);
            }
        }
        let may_use_format = tools.is_empty() && inputs.provider.kind.takes_format(&inputs.provider.model);
        let schema = &inputs.output_schema;
        let answer = is_wanted(schema).then(|| Answer::new(schema, may_use_format)).transpose()?;
        let specs =
            tools.iter().map(|tool| &tool.spec).chain(answer.as_ref().and_then(Answer::tool)).cloned().collect();
        Ok(Self { host, call, toolbox, inputs, tools, disabled, specs, answer })
    }

    fn warn(&self, what: &str) {
        warn(self.host, self.call, what.to_owned());
    }

    async fn converse(&self) -> Result<Outcome, Halt> {
        let mut messages = self.inputs.messages.clone();
        if let Some(answer) = &self.answer {
            answer.announce(&mut messages);
        }
        let (supplied, turns) = (messages.len(), self.inputs.max_turns);
        let (mut used, mut calls_made, mut endpoint) = (Tokens::default(), 0, None);
        for number in 1..=turns {
            let reply = match self.ask(number, &self.prompt(&messages, supplied), &mut endpoint).await? {
                Ok(reply) => reply,
                Err(error) => return Ok(Err(error)),
            };
            used.add(reply.usage);
            let calls = reply.message.tool_calls.len();
            if let Some(output) = self.follow(reply, calls_made, &mut messages).await? {
                return Ok(Ok(result_of(&output, messages, supplied, used)));
            }
            calls_made += calls;
        }
        let message = format!("the agent had no answer after {turns} turns; raise its `max_iterations`");
        Ok(Err(StepError::new(ErrorKind::Flow, message).named("TurnLimit")))
    }

    fn prompt<'p>(&'p self, messages: &'p [Message], supplied: usize) -> Prompt<'p> {
        let Inputs { provider, temperature, max_tokens, streams, .. } = self.inputs;
        Prompt {
            model: &provider.model,
            messages,
            supplied,
            tools: &self.specs,
            format: self.answer.as_ref().filter(|it| matches!(it.told, Told::AsFormat)).map(|it| it.schema),
            has_schema: self.answer.is_some(),
            temperature: *temperature,
            reasoning_effort: provider.reasoning_effort.as_deref(),
            max_tokens: *max_tokens,
            streams: *streams,
        }
    }

    /// `endpoint` is the position of the one that has answered before. Later turns stay with it.
    async fn ask(
        &self,
        number: usize,
        prompt: &Prompt<'_>,
        endpoint: &mut Option<usize>,
    ) -> Result<Result<Reply, StepError>, Halt> {
        let stubs = self.host.context().options.test.as_ref().map(|test| &test.stubs);
        let recorded = self.host.recorded_turn(self.call, number)?;
        let question = Question::new(&self.inputs.provider, prompt, *endpoint, recorded, stubs);
        let (is_current, first) = (question.version.is_some(), question.requests.first().map(|it| it.position));
        let result = self.host.turn(self.call, number, question).await?.into_result();
        let unreadable = |why| model_error(format!("the stored answer of the model cannot be read: {why}"));
        let mut reply = match result.and_then(|json| serde_json::from_str::<Reply>(json.get()).map_err(unreadable)) {
            Ok(reply) => reply,
            Err(error) => return Ok(Err(error)),
        };
        if is_current {
            *endpoint = Some(reply.endpoint.unwrap_or(0));
            if *endpoint > first {
                self.warn("the server refused the first URL, and answered chat completions at a later one");
            }
        } else {
            reply.is_of_first_release = true;
            self.require_same_calls(&reply)?;
        }
        for (position, call) in reply.message.tool_calls.iter_mut().enumerate() {
            call.id.get_or_insert_with(|| format!("call_{number}_{position}"));
        }
        Ok(Ok(reply))
    }

    /// The first release ran calls that are now held back. To go on would tell the model that they did not run.
    fn require_same_calls(&self, reply: &Reply) -> Result<(), Halt> {
        let calls = &reply.message.tool_calls;
        let what = match calls.iter().find(|call| self.disabled.contains(&call.function.name)) {
            Some(call) => format!("the tool `{}`, which `enabled_tools` leaves out", call.function.name),
            None if reply.stop() == Stop::CutOff && !calls.is_empty() => "tool calls that were cut off".to_owned(),
            None => return Ok(()),
        };
        let message = format!(
            "an earlier release of stepbox began this run, and may have run {what}. This release does not run such \
             calls, so it cannot go on from there; start a new run"
        );
        let mut error = StepError::new(ErrorKind::Flow, message).named("AgentChanged");
        error.step_id = Some((*self.call.place.module.id).into());
        Err(Halt::Aborted(error))
    }

    /// Adds the reply and the responses to it to `messages`. Gives the output, if the reply has it.
    async fn follow(
        &self,
        reply: Reply,
        calls_made: usize,
        messages: &mut Vec<Message>,
    ) -> Result<Option<Value>, Halt> {
        let (is_cut_off, is_of_first_release) = (reply.stop() == Stop::CutOff, reply.is_of_first_release);
        let (text, calls) = (reply.message.content.text(), reply.message.tool_calls.clone());
        messages.push(reply.message);
        if calls.is_empty() {
            if is_cut_off {
                self.warn("the answer was cut off; raise `max_completion_tokens`");
            } else if text.is_empty() && self.answer.is_none() {
                self.warn("the model's answer is empty");
            }
            let output = self.answer.as_ref().map_or_else(|| Ok(text.as_str().into()), |answer| answer.read(&text));
            return Ok(output.map_err(|why| messages.push(Message::new(Role::User, why))).ok());
        }
        // Arguments that were cut off can be valid JSON all the same, and an earlier call may count on a lost one.
        if is_cut_off {
            self.warn("the model's tool calls were cut off, so they did not run; raise `max_completion_tokens`");
            let why = "Error: your reply was cut off at the limit on tokens, so none of its calls ran.";
            messages.extend(calls.iter().map(|call| Message::tool_result(call, why.to_owned(), true)));
            return Ok(None);
        }
        let answered = self.answer_calls(&calls, calls_made).await?;
        // The model wrote its answer before it knew of the error. A run of the first release has gone on with it.
        let is_premature = !is_of_first_release && answered.iter().any(|(result, _)| result.is_error.is_some());
        let mut accepted = None;
        for (call, (result, output)) in calls.iter().zip(answered) {
            if is_premature && output.is_some() {
                let why = "Error: another call of this turn failed, so the answer was not accepted. Give it again.";
                messages.push(Message::tool_result(call, why.to_owned(), true));
            } else {
                messages.push(result);
                accepted = accepted.or(output);
            }
        }
        Ok(accepted)
    }

    /// The result of every call, with the output if that call was the answer.
    async fn answer_calls(
        &self,
        calls: &[ToolCall],
        first_number: usize,
    ) -> Result<Vec<(Message, Option<Value>)>, Halt> {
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
        answered.into_iter().collect()
    }

    async fn answer_call(
        &self,
        call: &ToolCall,
        position: usize,
        number: usize,
    ) -> Result<(Message, Option<Value>), Halt> {
        let Function { name, arguments } = &call.function;
        if let Some(answer) = &self.answer
            && let Some(spec) = answer.tool().filter(|spec| spec.name == *name)
        {
            let output = spec.arguments(arguments).map_err(|error| error.message).and_then(|text| answer.read(&text));
            let text = output.as_ref().err().cloned().unwrap_or_else(|| "Accepted.".to_owned());
            return Ok((Message::tool_result(call, text, output.is_err()), output.ok()));
        }
        let (step, masked) = (&self.call.place.address, |text: String| self.host.context().secrets().mask(text));
        let id = start_of(&masked(call.id.clone().unwrap_or_default()), NAME_CHARACTERS);
        let shown_name = start_of(&masked(name.clone()), NAME_CHARACTERS);
        let args = start_of(&masked(arguments.clone()), EVENT_CHARACTERS);
        self.host.emit(&Event::ToolStarted { step, id: &id, name: &shown_name, args: &args });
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
        let result = start_of(&text, EVENT_CHARACTERS);
        self.host.emit(&Event::ToolFinished { step, id: &id, name: &shown_name, result: &result, failed });
        Ok((Message::tool_result(call, text, failed), None))
    }

    async fn use_tool(&self, name: &str, arguments: &str, number: usize) -> Result<Outcome, Halt> {
        let Some(tool) = self.tools.iter().find(|tool| tool.spec.name == name) else {
            let known = listed(self.specs.iter().map(|spec| spec.name.as_str()));
            return Ok(Err(wrong(&format!("there is no tool `{name}`; the tools are: {known}")).named("UnknownTool")));
        };
        let given = tool.spec.arguments(arguments);
        let chosen = match given.and_then(|text| tool.accept(serde_json::from_str(&text).unwrap_or_default())) {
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
