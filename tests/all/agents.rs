//! Agent steps, against a scripted model in each wire format.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use stepbox::{ErrorKind, Event, Record, RunOptions, Workspace};
use tempfile::TempDir;

use crate::alone::{column, command, files_in};
use crate::support::{EXECUTOR, Model, Output, Turn, WIRES, Wire, failure, folder, result};

pub(crate) const KEY: &str = "sk-test-0123456789";
const ANSWER: &str = "Voilà ✓ 3 kg";
pub(crate) const ADD: (&str, &str) = ("add", r#"{"a": 1, "b": 2}"#);

const TOOLS: [(&str, &str); 3] = [
    ("add", "export function main(a: number, b: number, unit: string) { console.log(a); return `${a + b} ${unit}`; }"),
    ("fail", "export function main() { throw new Error('out of stock'); }"),
    ("repeat", "export function main(text: string, times: number) { return text.repeat(times); }"),
];

/// A workspace with the flow `f/t/agent`, and the model that it asks.
pub(crate) struct Scene {
    pub(crate) model: Model,
    pub(crate) root: TempDir,
}

impl Scene {
    pub(crate) fn new(wire: Wire, script: Vec<Turn>) -> Self {
        Self::with(wire, script, json!({}), |_| {})
    }

    /// `inputs` are added to the agent's own, and `adjust` is given the flow's modules.
    pub(crate) fn with(wire: Wire, script: Vec<Turn>, inputs: Value, adjust: impl FnOnce(&mut Vec<Value>)) -> Self {
        // Shown if the test fails.
        eprintln!("{wire:?}");
        let model = Model::start(wire, script);
        let fixed = |value: &Value| json!({"type": "static", "value": value});
        let usual = json!({
            "provider": {"kind": wire.kind, "resource": "$res:f/t/model", "model": "m"},
            "system_prompt": "Be brief.", "user_message": "Add.", "streaming": wire.streams,
        });
        let mut transforms = json!({});
        for (name, value) in usual.as_object().unwrap().iter().chain(inputs.as_object().unwrap()) {
            transforms[name.as_str()] = fixed(value);
        }
        let mut tools = TOOLS.map(|(id, code)| {
            let value = json!({"tool_type": "flowmodule", "type": "rawscript", "language": "bun", "content": code});
            json!({"id": id, "value": value})
        });
        tools[0]["value"]["input_transforms"] =
            json!({"a": {"type": "ai"}, "b": fixed(&Value::Null), "unit": fixed(&json!("kg"))});
        let agent = json!({"type": "aiagent", "input_transforms": transforms, "tools": tools});
        let mut modules = vec![json!({"id": "agent", "value": agent})];
        adjust(&mut modules);

        let flow = json!({"value": {"modules": modules}}).to_string();
        let key = json!({"value": KEY, "is_secret": true}).to_string();
        let root = folder(&[
            ("stepbox.toml", ""),
            ("f/t/agent.flow/flow.yaml", flow.as_str()),
            ("f/t/key.variable.yaml", key.as_str()),
        ]);
        let scene = Self { model, root };
        scene.set_resource("/v1", json!({"api_key": "$var:f/t/key"}));
        scene
    }

    pub(crate) fn write(&self, path: &str, content: &str) {
        std::fs::write(self.root.path().join(path), content).unwrap();
    }

    /// The provider's resource has `fields`, and a `base_url` with this path on the model's server.
    pub(crate) fn set_resource(&self, path: &str, mut fields: Value) {
        fields["base_url"] = json!(format!("http://{}{path}", self.model.authority));
        self.write("f/t/model.resource.yaml", &json!({"value": fields}).to_string());
    }

    pub(crate) async fn run(&self, adjust: impl FnOnce(&mut RunOptions)) -> Record {
        let workspace = Workspace::open(&self.root).unwrap();
        let mut options = workspace.run_options(None).unwrap();
        options.grants.network.allow_private(&self.model.authority).unwrap();
        adjust(&mut options);
        EXECUTOR.run_flow(&workspace.flow("f/t/agent").unwrap(), "{}", &options).await
    }

    async fn run_with_events(&self) -> (Record, Vec<Value>) {
        let events = Arc::new(Mutex::new(Vec::new()));
        let heard = events.clone();
        let listen = move |event: &Event<'_>| {
            let event = match event {
                Event::AgentText { step, text, .. } => json!({"step": step, "text": text}),
                Event::ToolStarted { id, name, args, .. } => json!({"started": id, "name": name, "args": args}),
                Event::ToolFinished { id, result, failed, .. } => {
                    json!({"ended": id, "result": result, "failed": failed})
                }
                _ => return,
            };
            heard.lock().unwrap().push(event);
        };
        let record = self.run(|options| options.events = Some(Arc::new(listen))).await;
        let events = events.lock().unwrap().clone();
        (record, events)
    }

    pub(crate) fn command(&self, line: &str) -> Output {
        command(&self.root, &line.replace("GRANT", &format!("--allow-private {}", self.model.authority)))
    }
}

pub(crate) fn warnings_of(record: &Record) -> String {
    record.warnings.iter().map(|warning| warning.message.as_str()).collect::<Vec<_>>().join("\n")
}

fn text_of(events: &[Value]) -> String {
    events.iter().filter_map(|event| event["text"].as_str()).collect()
}

#[tokio::test]
async fn the_first_request_has_the_providers_form_and_only_open_parameters() {
    let numbers = json!({"a": {"type": "number"}, "b": {"type": "number"}});
    let schema = json!({"type": "object", "properties": numbers, "required": ["a", "b"]});
    for wire in WIRES {
        let inputs = json!({"temperature": 0.5, "max_completion_tokens": 99});
        let scene = Scene::with(wire, vec![Turn::says(ANSWER)], inputs, |_| {});
        assert_eq!(result(&scene.run(|_| {}).await)["output"], ANSWER);
        let request = scene.model.requests().remove(0);
        let (headers, body) = (&request["headers"], &request["body"]);
        assert_eq!((&body["model"], &body["temperature"]), (&json!("m"), &json!(0.5)));
        if wire.kind == "anthropic" {
            assert_eq!(request["path"], "/v1/messages");
            assert_eq!((&headers["x-api-key"], &headers["anthropic-version"]), (&json!(KEY), &json!("2023-06-01")));
            assert_eq!((&body["system"], &body["max_tokens"]), (&json!("Be brief."), &json!(99)));
            assert_eq!(body["messages"], json!([{"role": "user", "content": [{"type": "text", "text": "Add."}]}]));
            assert_eq!((&body["tools"][0]["name"], &body["tools"][0]["input_schema"]), (&json!("add"), &schema));
        } else if wire.kind == "openai" {
            assert_eq!(request["path"], "/v1/responses");
            assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
            assert_eq!((&body["instructions"], &body["max_output_tokens"]), (&json!("Be brief."), &json!(99)));
            assert_eq!(body["input"], json!([{"type": "message", "role": "user", "content": "Add."}]));
            let tool =
                json!({"type": "function", "name": "add", "description": "", "parameters": schema, "strict": false});
            assert_eq!((&body["tools"][0], &body["store"]), (&tool, &json!(false)));
        } else {
            assert_eq!(request["path"], "/v1/chat/completions");
            assert_eq!(headers["authorization"], format!("Bearer {KEY}"));
            assert_eq!(body["max_tokens"], 99);
            assert_eq!(body["stream_options"]["include_usage"] == true, wire.streams);
            assert_eq!(column(&body["messages"], "content"), json!(["Be brief.", "Add."]));
            let function = &body["tools"][0]["function"];
            assert_eq!((&function["name"], &function["parameters"]), (&json!("add"), &schema));
        }
    }
}

#[tokio::test]
async fn several_calls_are_answered_in_order_and_tokens_add_up() {
    for (wire, parallel) in WIRES.into_iter().flat_map(|wire| [(wire, false), (wire, true)]) {
        let calls = Turn::calls(&[ADD, ("repeat", r#"{"text": "é\"✓", "times": 2}"#)]);
        let script = vec![calls, Turn::says(ANSWER)];
        let scene = Scene::with(wire, script, json!({}), |modules| modules[0]["value"]["parallel"] = json!(parallel));
        let answer = result(&scene.run(|_| {}).await);
        assert_eq!(json!(scene.model.results(1)), json!([["call_0", "3 kg"], ["call_1", "é\"✓é\"✓"]]));
        assert_eq!(answer["output"], ANSWER);
        assert_eq!(answer["usage"], json!({"input_tokens": 20, "output_tokens": 6, "total_tokens": 26}));
        let roles = json!(["system", "user", "assistant", "tool", "tool", "assistant"]);
        assert_eq!(column(&answer["messages"], "role"), roles);
        if wire.kind == "anthropic" {
            assert_eq!(column(&scene.model.body(1)["messages"], "role"), json!(["user", "assistant", "user"]));
        }
    }
}

#[tokio::test]
async fn mistakes_and_tool_errors_go_back_to_the_model() {
    let mistakes = [
        (("add", r#"{"a": 1,"#), "JSON"),
        (("add", r#"{"a": "x", "b": 1}"#), "a: want number"),
        (("add", r#"{"a": 1}"#), "b: is required"),
        (("subtract", "{}"), "the tools are: add, fail, repeat"),
        (("fail", "{}"), "out of stock"),
    ];
    for wire in WIRES {
        let scene = Scene::new(wire, vec![Turn::calls(&mistakes.map(|(call, _)| call)), Turn::says(ANSWER)]);
        let record = scene.run(|_| {}).await;
        assert_eq!((&result(&record)["output"], record.logs.as_str()), (&json!(ANSWER), ""));
        let results = scene.model.results(1);
        for (position, (_, words)) in mistakes.iter().enumerate() {
            assert!(results[position].1.contains(*words), "{results:#?}");
        }
        if wire.kind == "anthropic" {
            assert_eq!(column(&scene.model.body(1)["messages"][2]["content"], "is_error"), json!(vec![true; 5]));
        }
    }
}

#[tokio::test]
async fn a_model_can_neither_change_a_fixed_argument_nor_resolve_a_reference() {
    let calls = [("add", r#"{"a": 1, "b": 2, "unit": "t"}"#), ("repeat", r#"{"text": "$var:f/t/key", "times": 1}"#)];
    let scene = Scene::new(WIRES[0], vec![Turn::calls(&calls), Turn::says(ANSWER)]);
    result(&scene.run(|options| options.trusted_args = true).await);
    assert_eq!(json!(scene.model.results(1)), json!([["call_0", "3 kg"], ["call_1", "$var:f/t/key"]]));
}

#[tokio::test]
async fn turns_are_limited() {
    for wire in WIRES {
        let scene = Scene::with(wire, vec![Turn::calls(&[ADD]); 3], json!({"max_iterations": 2}), |_| {});
        let record = scene.run(|_| {}).await;
        assert_eq!(failure(&record, ErrorKind::Flow, "max_iterations").name, "TurnLimit");
        assert_eq!(scene.model.requests().len(), 2);
    }
}

#[tokio::test]
async fn thinking_goes_back_as_it_came_and_is_not_output() {
    for wire in WIRES {
        let first = Turn { thinking: "Un, deux… trois.", text: "One moment. ", ..Turn::calls(&[ADD]) };
        let scene = Scene::new(wire, vec![first, Turn { thinking: "Done.", ..Turn::says(ANSWER) }]);
        let (record, events) = scene.run_with_events().await;
        assert_eq!(result(&record)["output"], ANSWER);
        assert_eq!(text_of(&events), format!("One moment. {ANSWER}"));
        let body = scene.model.body(1);
        if wire.kind == "anthropic" {
            let blocks = json!([
                {"type": "thinking", "thinking": "Un, deux… trois.", "signature": "signed"},
                {"type": "text", "text": "One moment. "},
                {"type": "tool_use", "id": "call_0", "name": "add", "input": {"a": 1, "b": 2}},
            ]);
            assert_eq!(body["messages"][1]["content"], blocks);
        } else if wire.kind == "openai" {
            let types = ["message", "reasoning", "message", "function_call", "function_call_output"];
            assert_eq!(column(&body["input"], "type"), json!(types));
            assert_eq!(body["input"][1]["encrypted_content"], "Un, deux… trois.");
            assert!(!result(&record).to_string().contains("trois"));
        } else {
            assert_eq!(body["messages"][2]["reasoning_content"], "Un, deux… trois.");
        }
    }
}

#[tokio::test]
async fn the_messages_of_one_run_open_the_next_with_either_provider() {
    let script = vec![Turn { thinking: "Hm.", ..Turn::calls(&[ADD, ("fail", "{}")]) }, Turn::says(ANSWER)];
    let earlier = result(&Scene::new(WIRES[3], script).run(|_| {}).await)["messages"].clone();
    for wire in WIRES {
        let inputs = json!({"previous_messages": earlier, "user_message": "Again."});
        let scene = Scene::with(wire, vec![Turn::says("Still 3.")], inputs, |_| {});
        let roles = json!(["system", "user", "assistant", "tool", "tool", "assistant", "user", "assistant"]);
        assert_eq!(column(&result(&scene.run(|_| {}).await)["messages"], "role"), roles);
        assert_eq!(scene.model.results(0)[0].1, "3 kg");
        let sent = scene.model.body(0).to_string();
        assert_eq!(["Be brief.", ANSWER, "Again."].map(|words| sent.matches(words).count()), [1, 1, 1]);
    }
}

#[tokio::test]
async fn rate_limits_are_tried_again_five_times_and_other_refusals_are_not() {
    for wire in WIRES {
        let scene = Scene::new(wire, vec![Turn::error(429, "slow down"), Turn::error(529, "busy"), Turn::says(ANSWER)]);
        assert_eq!(result(&scene.run(|_| {}).await)["usage"]["total_tokens"], 13);
        assert_eq!(scene.model.body(0), scene.model.body(2));

        for (status, tries) in [(429, 5), (401, 1)] {
            let scene = Scene::new(wire, vec![Turn::error(status, "not now"); 9]);
            let record = scene.run(|_| {}).await;
            assert_eq!(failure(&record, ErrorKind::Exception, &format!("{status}: not now")).name, "ModelError");
            assert_eq!(scene.model.requests().len(), tries);
        }
    }
}

#[tokio::test]
async fn an_error_inside_a_stream_is_tried_again() {
    let event = r#"data: {"type": "error", "error": {"type": "overloaded_error", "message": "Overloaded"}}"#;
    let scene = Scene::new(WIRES[3], vec![Turn::raw(200, &format!("event: error\n{event}\n\n")), Turn::says(ANSWER)]);
    assert_eq!(result(&scene.run(|_| {}).await)["output"], ANSWER);
}

#[tokio::test]
async fn half_an_answer_is_never_taken_for_a_whole_one() {
    for wire in WIRES {
        let cut = |text, inputs| Scene::with(wire, vec![Turn { is_cut_off: true, ..Turn::says(text) }], inputs, |_| {});
        let own_limit = || json!({"max_completion_tokens": 2});
        let record = cut("Voi", own_limit()).run(|_| {}).await;
        assert!(result(&record)["output"] == "Voi" && warnings_of(&record).contains("cut off"));
        for scene in [cut("Voi", json!({})), cut("", own_limit())] {
            failure(&scene.run(|_| {}).await, ErrorKind::Exception, "cut off; raise `max_completion_tokens`");
        }

        let mut broken = vec![Turn::raw(200, "<html>"), Turn::raw(200, "[]")];
        broken.extend(wire.streams.then(|| Turn { breaks_off: true, ..Turn::calls(&[ADD]) }));
        for turn in broken {
            let record = Scene::new(wire, vec![turn; 2]).run(|_| {}).await;
            failure(&record, ErrorKind::Exception, "broke off");
            assert_eq!(record.logs, "");
        }
    }
}

#[tokio::test]
async fn an_answer_must_fit_the_output_schema() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    for wire in WIRES {
        let answer = |arguments: &'static str| Turn::calls(&[("final_answer", arguments)]);
        let script = vec![Turn::says("three"), answer(r#"{"n": "x"}"#), answer(r#"{"n": 3}"#)];
        let scene = Scene::with(wire, script, json!({"output_schema": schema}), |_| {});
        assert_eq!(result(&scene.run(|_| {}).await)["output"], json!({"n": 3}));
        assert!(scene.model.body(0)["tools"][3].to_string().contains("final_answer"));
        assert!(scene.model.results(2)[0].1.contains("n: want integer"));

        let script = vec![Turn::says("```json\n{\"n\": 3}\n```")];
        let scene = Scene::with(wire, script, json!({"output_schema": schema}), |modules| {
            modules[0]["value"]["tools"] = json!([]);
        });
        assert_eq!(result(&scene.run(|_| {}).await)["output"], json!({"n": 3}));
        let shown =
            if wire.kind == "anthropic" { "/tools/0/input_schema" } else { "/response_format/json_schema/schema" };
        assert_eq!(scene.model.body(0).pointer(shown), Some(&schema));
    }
}

#[tokio::test]
async fn a_schema_that_is_not_an_objects_is_shown_to_the_model_too() {
    let list = json!({"type": "array", "items": {"type": "integer", "description": "A weight"}});
    for (schema, has_tools) in [(list.clone(), true), (json!({"anyOf": [list]}), false)] {
        for wire in WIRES {
            let script = vec![Turn::says("3"), Turn::says("[3]")];
            let scene = Scene::with(wire, script, json!({"output_schema": schema}), |modules| {
                if !has_tools {
                    modules[0]["value"]["tools"] = json!([]);
                }
            });
            let answer = result(&scene.run(|_| {}).await);
            assert_eq!(answer["output"], json!([3]));
            assert_eq!(
                column(&answer["messages"], "role"),
                json!(["system", "user", "assistant", "user", "assistant"])
            );
            let body = scene.model.body(0);
            assert!(body.to_string().contains("A weight") && body["response_format"].is_null());
        }
    }
}

#[tokio::test]
async fn events_cut_a_long_result_that_the_model_gets_whole() {
    let long = ("repeat", r#"{"text":"é","times":20000}"#);
    for wire in WIRES {
        let scene = Scene::new(wire, vec![Turn::calls(&[long, ("fail", "{}")]), Turn::says(ANSWER)]);
        let (_, events) = scene.run_with_events().await;
        assert_eq!(scene.model.results(1)[0].1, "é".repeat(20_000));
        let cut = format!("{}\n[cut: these are the first 15000 of 20000 characters]", "é".repeat(15_000));
        assert_eq!(events[0], json!({"started": "call_0", "name": "repeat", "args": long.1}));
        assert_eq!(events[1], json!({"ended": "call_0", "result": cut, "failed": false}));
        assert_eq!((&events[3]["ended"], &events[3]["failed"]), (&json!("call_1"), &json!(true)));
        assert_eq!((&events[4]["step"], text_of(&events).as_str()), (&json!("agent"), ANSWER));
    }
}

#[tokio::test]
async fn text_arrives_in_pieces_that_do_not_add_up_to_a_secret() {
    for wire in WIRES {
        let said = "The key that you gave me a moment ago is sk-test-0123456789, so keep it safe.";
        let (record, events) = Scene::new(wire, vec![Turn::says(said)]).run_with_events().await;
        assert_eq!(result(&record)["output"], said.replace(KEY, "***"));
        assert_eq!((text_of(&events), events.len() > 1), (said.replace(KEY, "***"), wire.streams));
    }
}

#[test]
fn the_key_is_neither_shown_nor_stored() {
    let scene = Scene::new(WIRES[0], vec![Turn::error(401, &format!("wrong key {KEY}"))]);
    let output = scene.command("run f/t/agent GRANT --json");
    assert!(output.json(1)["error"]["message"].as_str().unwrap().ends_with("wrong key ***"));
    assert!(!output.stdout.contains(KEY));
    for (path, bytes) in files_in(&scene.root.path().join(".state")) {
        assert!(!String::from_utf8_lossy(&bytes).contains(KEY), "{path:?}");
    }
}

#[test]
fn a_model_needs_a_grant_like_any_server() {
    let scene = Scene::new(WIRES[0], vec![Turn::says(ANSWER)]);
    scene.command("run f/t/agent").complains(1, "--allow-private");
    assert!(scene.model.requests().is_empty());
}

#[test]
fn a_replay_makes_no_connection() {
    for wire in WIRES {
        let scene = Scene::new(wire, vec![Turn::error(429, "slow down"), Turn::calls(&[ADD]), Turn::says(ANSWER)]);
        let recorded = scene.command("run f/t/agent GRANT --json").json(0);
        let replayed = scene.command("runs replay last --json").json(0);
        assert_eq!((&replayed["result"], &replayed["differences"]), (&recorded["result"], &json!([])));
        assert_eq!(column(&replayed["calls"], "mode"), json!(["replayed", "replayed", "replayed"]));
        assert_eq!(scene.model.requests().len(), 3);
    }
}

#[test]
fn a_resumed_run_does_not_ask_the_model_again() {
    for wire in WIRES {
        let scene = Scene::with(wire, vec![Turn::calls(&[ADD]), Turn::says(ANSWER)], json!({}), |modules| {
            modules[0]["suspend"] = json!({"required_events": 1});
            modules.push(json!({"id": "after", "value": {"type": "identity"}}));
        });
        assert_eq!(scene.command("run f/t/agent GRANT --test --json").json(3)["status"], "waiting");
        assert_eq!(scene.command("runs answer last agent --answer {} --json").json(0)["result"]["output"], ANSWER);
        assert_eq!(scene.model.requests().len(), 2);
    }
}

#[test]
fn an_author_changes_the_prompt_stubs_a_tool_and_reads_each_turn() {
    let line = "step f/t/agent agent GRANT --set system_prompt=Rhyme. --stub add=99";
    for wire in WIRES {
        let script = [Turn::calls(&[("add", r#"{"a":1,"b":2}"#)]), Turn::says(ANSWER)];
        let scene = Scene::new(wire, script.iter().chain(&script).cloned().collect());
        let record = scene.command(&format!("{line} --json")).json(0);
        let steps = &record["steps"];
        assert_eq!(column(steps, "address"), json!(["agent", "agent/turn1", "agent[0]/add", "agent/turn2"]));
        assert_eq!((&steps[1]["args"], &steps[3]["args"]), (&scene.model.body(0), &scene.model.body(1)));
        assert_eq!(steps[1]["result"]["message"]["tool_calls"][0]["function"]["arguments"], r#"{"a":1,"b":2}"#);
        assert_eq!((&steps[2]["mode"], &record["logs"]), (&json!("stubbed"), &json!("")));
        assert_eq!(steps[2]["args"], json!({"a": 1, "b": 2, "unit": "kg"}));
        assert!(scene.model.body(0).to_string().contains("Rhyme."));
        assert_eq!(scene.model.results(1)[0].1, "99");

        let report = scene.command(line);
        for words in ["agent/turn2:", "Rhyme.", "→ tools:", "the stub of add was called with"] {
            report.complains(0, words);
        }
    }
}

#[tokio::test]
async fn cut_text_is_no_answer_short_of_the_flows_limit_or_with_a_schema() {
    for wire in WIRES {
        let cases = [
            (json!({"max_completion_tokens": 4000}), "its context may be full"),
            (json!({"max_completion_tokens": 2, "output_schema": {"type": "integer"}}), "cut off; raise"),
        ];
        for (inputs, words) in cases {
            let scene = Scene::with(wire, vec![Turn { is_cut_off: true, ..Turn::says("12") }], inputs, |_| {});
            failure(&scene.run(|_| {}).await, ErrorKind::Exception, words);
        }
    }
}

#[tokio::test]
async fn an_answer_beside_a_failed_call_is_not_accepted() {
    let script = vec![
        Turn::calls(&[("final_answer", r#"{"n": 1}"#), ("fail", "{}")]),
        Turn::calls(&[ADD, ("final_answer", r#"{"n": 3}"#)]),
    ];
    let inputs = json!({"output_schema": {"type": "object", "properties": {"n": {"type": "integer"}}}});
    let scene = Scene::with(WIRES[0], script, inputs, |_| {});
    assert_eq!(result(&scene.run(|_| {}).await)["output"], json!({"n": 3}));
    let results = scene.model.results(1);
    assert!(results[0].1.contains("not accepted") && results[1].1.contains("out of stock"), "{results:?}");
}

#[tokio::test]
async fn events_mask_and_cut_the_name_and_the_id_of_a_call() {
    let long = format!("{KEY}{}", "x".repeat(1000));
    let call = json!({"id": long, "function": {"name": long, "arguments": "{}"}});
    let reply = json!({"choices": [{"message": {"tool_calls": [call]}}]}).to_string();
    let (_, events) = Scene::new(WIRES[0], vec![Turn::raw(200, &reply), Turn::says(ANSWER)]).run_with_events().await;
    let shown = format!("***{}\n[cut: these are the first 200 of 1003 characters]", "x".repeat(197));
    assert_eq!(events[0], json!({"started": shown, "name": shown, "args": "{}"}));
    assert_eq!(events[1]["ended"], shown);
}
