//! Each field of an agent step works, or is refused or warned of by name.

use serde_json::{Value, json};
use stepbox::ErrorKind;

use crate::agents::{ADD, KEY, Scene, warnings_of};
use crate::alone::{column, files_in};
use crate::support::{Turn, WIRES, failure, result};

const REPEAT: (&str, &str) = ("repeat", r#"{"text": "x", "times": 2}"#);

fn fixed(value: Value) -> Value {
    json!({"type": "static", "value": value})
}

fn offered(body: &Value) -> Vec<&str> {
    let tools = body["tools"].as_array().into_iter().flatten();
    tools.filter_map(|tool| tool["name"].as_str().or(tool["function"]["name"].as_str())).collect()
}

#[tokio::test]
async fn a_tool_that_is_not_enabled_is_not_offered_and_does_not_run() {
    for wire in WIRES {
        for (enabled, second) in [(vec!["repeat"], "xx"), (vec![], "no tool `repeat`")] {
            let script = vec![Turn::calls(&[ADD, REPEAT]), Turn::says("Done.")];
            let scene = Scene::with(wire, script, json!({"enabled_tools": enabled}), |_| {});
            let record = scene.run(|_| {}).await;
            assert_eq!((&result(&record)["output"], record.logs.as_str()), (&json!("Done."), ""));
            assert_eq!(offered(&scene.model.body(0)), enabled);
            let results = scene.model.results(1);
            assert!(results[0].1.contains("no tool `add`") && results[1].1.contains(second), "{results:?}");
        }
    }
}

#[tokio::test]
async fn a_restriction_that_cannot_be_read_is_refused() {
    for enabled in [json!("repeat"), json!([1]), json!({"add": false}), json!(false)] {
        let scene = Scene::with(WIRES[0], vec![], json!({"enabled_tools": enabled}), |_| {});
        failure(&scene.run(|_| {}).await, ErrorKind::BadArgs, "`enabled_tools` must be a list");
        assert!(scene.model.requests().is_empty());
    }
    let scene = Scene::with(WIRES[0], vec![], json!({}), |modules| {
        modules[0]["value"]["tool_inputs"] = json!({"add": {"b": 100}});
    });
    scene.command("run f/t/agent GRANT").complains(2, "`b` must be {type: static");
}

#[test]
fn restrictions_hold_when_a_run_is_resumed_and_replayed() {
    for wire in [WIRES[0], WIRES[3], WIRES[5]] {
        let script = vec![Turn::calls(&[ADD, REPEAT]), Turn::says("Done.")];
        let scene = Scene::with(wire, script, json!({}), |modules| {
            let (agent, computed) = (&mut modules[0], |expr| json!({"type": "javascript", "expr": expr}));
            agent["value"]["input_transforms"]["enabled_tools"] = computed("['add']");
            agent["value"]["tool_inputs"] = json!({"add": {"b": computed("50 * 2"), "unit": fixed(json!("g"))}});
            agent["suspend"] = json!({"required_events": 1});
            modules.push(json!({"id": "after", "value": {"type": "identity"}}));
        });
        scene.command("run f/t/agent GRANT --test --json").json(3);
        assert!(!scene.model.body(0)["tools"].to_string().contains(r#""b""#));
        let resumed = scene.command("runs answer last agent --answer {} --json").json(0);
        let messages = &resumed["result"]["messages"];
        assert_eq!((&messages[3]["content"], &messages[4]["is_error"]), (&json!("101 g"), &json!(true)));
        let replayed = scene.command("runs replay last --json").json(0);
        assert_eq!((&replayed["result"], &replayed["differences"]), (&resumed["result"], &json!([])));
    }
}

#[test]
fn an_input_that_an_author_sets_for_a_test_replaces_that_of_tool_inputs() {
    let scene = Scene::with(WIRES[0], vec![], json!({}), |modules| {
        modules[0]["value"]["tool_inputs"] = json!({"add": {"unit": fixed(json!("g"))}});
    });
    assert_eq!(scene.command("step f/t/agent add -a a=1 -a b=2").json(0), "3 g");
    assert_eq!(scene.command("step f/t/agent add -a a=1 -a b=2 --set unit=t").json(0), "3 t");
}

#[tokio::test]
async fn an_argument_with_a_broken_expression_is_not_left_to_the_model() {
    let scene = Scene::with(WIRES[0], vec![Turn::calls(&[ADD]), Turn::says("Done.")], json!({}), |modules| {
        modules[0]["value"]["tool_inputs"] = json!({"add": {"b": {"type": "javascript", "expr": "1 +"}}});
    });
    assert_eq!(scene.run(|_| {}).await.logs, "");
    assert!(scene.model.results(1)[0].1.contains("the argument `b`"));
}

#[tokio::test]
async fn a_model_sets_only_the_message_of_an_agent_that_it_calls() {
    let call = ("helper", r#"{"user_message": "Hi.", "temperature": 2, "previous_messages": [{"role": "user"}]}"#);
    let script = vec![Turn::calls(&[call]), Turn::says("Hello."), Turn::says("Done.")];
    let scene = Scene::with(WIRES[0], script, json!({}), |modules| {
        let inputs = json!({"provider": modules[0]["value"]["input_transforms"]["provider"]});
        let helper = json!({"tool_type": "flowmodule", "type": "aiagent", "input_transforms": inputs});
        modules[0]["value"]["tools"] = json!([{"id": "helper", "value": helper}]);
    });
    assert_eq!(result(&scene.run(|_| {}).await)["output"], "Done.");
    assert_eq!(scene.model.body(1), json!({"model": "m", "messages": [{"role": "user", "content": "Hi."}]}));
}

/// The model calls the script `f/t/weigh`, which the flow names as `path`, with the unit `t`.
fn weighing(path: &str) -> Scene {
    let script = vec![Turn::calls(&[("weigh", r#"{"unit": "t"}"#)]), Turn::says("Done.")];
    let scene = Scene::with(WIRES[0], script, json!({}), |modules| {
        let value = json!({"tool_type": "flowmodule", "type": "script", "path": path});
        modules[0]["value"]["tools"] = json!([{"id": "weigh", "description": "Weighs a parcel.", "value": value}]);
    });
    scene.write("f/t/weigh.ts", "export const main = (unit: string) => unit;");
    scene
}

#[tokio::test]
async fn a_tools_description_and_the_schema_of_its_script_are_sent() {
    let unit = json!({"type": "string", "description": "Of the result", "enum": ["g", "kg"]});
    let about = json!({"summary": "Scales", "schema": {"type": "object", "properties": {"unit": unit}}});
    for path in ["f/t/weigh", "f/t/weigh.ts"] {
        let scene = weighing(path);
        scene.write("f/t/weigh.script.yaml", &about.to_string());
        result(&scene.run(|_| {}).await);
        let function = &scene.model.body(0)["tools"][0]["function"];
        assert_eq!(function["description"], "Weighs a parcel.");
        assert_eq!(function["parameters"]["properties"]["unit"], unit, "{path}");
        assert!(scene.model.results(1)[0].1.contains("wrong arguments: unit"));
    }
}

#[tokio::test]
async fn a_tool_whose_schema_cannot_be_read_does_not_run() {
    let scene = weighing("f/t/weigh");
    scene.write("f/t/weigh.script.yaml", "schema:\n\tproperties: {unit: {enum: [g, kg]}}\n");
    let error = scene.run(|_| {}).await.error.unwrap();
    assert!(error.message.starts_with("f/t/weigh.script.yaml: tabs"), "{error}");
    for target in ["f/t/agent", "f/t/weigh"] {
        let output = scene.command(&format!("validate {target}"));
        assert!(output.stdout.contains("fails as an agent's tool: f/t/weigh.script.yaml"), "{output:?}");
    }
}

#[test]
fn a_resources_headers_are_sent_and_their_secrets_are_neither_shown_nor_stored() {
    for wire in [WIRES[0], WIRES[2], WIRES[4]] {
        let scene = Scene::new(wire, vec![Turn::error(401, &format!("wrong token {KEY}"))]);
        let headers = json!({"X-Team": "sales", "X-Token": "$var:f/t/key", "Authorization": "Own", "X-Api-Key": "Own"});
        scene.set_resource("/v1", json!({"api_key": "replaced", "headers": headers}));
        let output = scene.command("run f/t/agent GRANT --json");
        assert!(output.json(1)["error"]["message"].as_str().unwrap().ends_with("wrong token ***"));
        let sent = &scene.model.requests()[0]["headers"];
        assert_eq!((&sent["x-team"], &sent["x-token"]), (&json!("sales"), &json!(KEY)));
        assert!(!sent.to_string().contains("replaced") && !output.stdout.contains(KEY));
        for (path, bytes) in files_in(&scene.root.path().join(".state")) {
            assert!(!String::from_utf8_lossy(&bytes).contains(KEY), "{path:?}");
        }
    }
}

#[tokio::test]
async fn validate_and_the_run_name_each_field_that_has_no_effect() {
    let inputs = json!({
        "provider": {"kind": "customai", "resource": "$res:f/t/model", "model": "m", "top_k": 3},
        "memory": {"kind": "window", "context_length": 5}, "memory_id": "customer-7", "enabled_tool": [],
        "enabled_tools": ["add", "ad"], "temperature": "0", "max_iterations": 5000, "output_schema": "{}",
        "previous_messages": [{"role": "user", "content": "Hi.", "name": "ann"}],
    });
    let scene = Scene::with(WIRES[0], vec![Turn::says("Done.")], inputs, |modules| {
        let agent = &mut modules[0]["value"];
        (agent["tag"], agent["tool_inputs"]) = (json!("gpu"), json!({"gone": {}}));
        agent["input_transforms"]["max_completion_tokens"] = json!({"type": "ai"});
        agent["tools"][0]["suspend"] = json!({"required_events": 1});
        agent["tools"][1]["value"]["concurrent_limit"] = json!(1);
        agent["tools"][2] = json!({"id": "search", "value": {"tool_type": "websearch"}});
    });
    scene.set_resource("/v1", json!({"platform": "google_vertex_ai", "headers": {"Host": "other"}}));
    let names = [
        "top_k",
        "window",
        "memory_id",
        "enabled_tool",
        "ad",
        "temperature",
        "max_iterations",
        "output_schema",
        "tag",
        "gone",
        "max_completion_tokens",
        "suspend",
        "concurrent_limit",
        "search",
        "platform",
        "name",
        "host",
    ];
    let (run, validated) = (warnings_of(&scene.run(|_| {}).await), scene.command("validate"));
    let validated = validated.stdout + &validated.stderr;
    for name in names.map(|name| format!("`{name}`")) {
        assert!(run.contains(&name) && validated.contains(&name), "{name}\n{run}\n{validated}");
    }
}

#[test]
fn what_windmills_editor_writes_for_unused_fields_gives_no_warning() {
    let inputs = json!({
        "memory": {"kind": "off"}, "memory_id": "", "output_type": "text", "user_attachments": [], "temperature": null,
        "output_schema": {"type": "object", "properties": {}, "required": []}, "enabled_tools": null,
    });
    let scene = Scene::with(WIRES[0], vec![Turn::says("Done.")], inputs, |modules| {
        modules[0]["value"]["omit_output_from_conversation"] = json!(false);
        let tool = &mut modules[0]["value"]["tools"][0]["value"];
        (tool["assets"], tool["is_trigger"], tool["tag"]) = (json!([]), json!(false), json!(""));
    });
    scene.set_resource("/v1", json!({"platform": "standard", "enable_1M_context": false, "headers": {}}));
    assert_eq!(scene.command("run f/t/agent GRANT --json").json(0)["warnings"], json!([]));
    assert_eq!(scene.command("validate --json").json(0)["problems"], json!([]));
}

#[tokio::test]
async fn a_linked_agent_is_refused_by_validate_and_before_any_request() {
    let scene = Scene::with(WIRES[0], vec![], json!({}), |modules| modules[0]["value"]["agent"] = json!("f/t/saved"));
    let words = "cannot run a linked agent (`agent: f/t/saved`)";
    failure(&scene.run(|_| {}).await, ErrorKind::Unsupported, words);
    assert!(scene.model.requests().is_empty());
    assert!(column(&scene.command("validate --json").json(0)["problems"], "message").to_string().contains(words));
}

#[tokio::test]
async fn a_warning_shows_no_secret() {
    let scene = Scene::with(WIRES[0], vec![Turn::says("Done.")], json!({"enabled_tools": ["$var:f/t/key"]}), |_| {});
    assert!(warnings_of(&scene.run(|_| {}).await).contains("`enabled_tools` names `***`"));
}

#[tokio::test]
async fn an_entry_of_enabled_tools_that_fits_two_tools_is_refused() {
    for (first, second) in [("crm", "crm"), ("get price", "get_price")] {
        let scene = Scene::with(WIRES[0], vec![], json!({"enabled_tools": [second]}), |modules| {
            let tools = &mut modules[0]["value"]["tools"];
            (tools[0]["summary"], tools[1]["summary"]) = (json!(first), json!(second));
        });
        failure(&scene.run(|_| {}).await, ErrorKind::BadArgs, "(their ids: add, fail); give each a `summary`");
        assert!(scene.model.requests().is_empty());
    }
}

#[tokio::test]
async fn a_mistake_in_tool_inputs_does_not_leave_the_argument_to_the_model() {
    let mistakes = [
        ("sum", "b", "`sum`, which is not the id of a tool; the ids are: add, fail, repeat"),
        ("add", "units", "`units`, which the tool `add` does not take"),
    ];
    for (tool, argument, words) in mistakes {
        let scene = Scene::with(WIRES[0], vec![], json!({}), |modules| {
            modules[0]["value"]["tools"][0]["summary"] = json!("sum");
            modules[0]["value"]["tool_inputs"][tool][argument] = fixed(json!(5));
        });
        failure(&scene.run(|_| {}).await, ErrorKind::BadArgs, words);
        assert!(scene.model.requests().is_empty());
    }
}

#[tokio::test]
async fn earlier_messages_that_are_not_sent_are_warned_of() {
    let said = |role: &str| json!([{"role": role, "content": "Unsent"}]);
    let part = json!({"type": "image_url", "image_url": {"url": "data:,Unsent"}});
    let image = json!([
        {"role": "assistant", "tool_calls": [{"id": "c1", "function": {"name": "add", "arguments": "{}"}}]},
        {"role": "tool", "tool_call_id": "c1", "content": [part]},
    ]);
    let cases = [
        (json!({"memory": {"kind": "off", "messages": said("user")}}), "`memory.messages` is not sent"),
        (json!({"previous_messages": said("system")}), "`system_prompt` takes its place"),
        (json!({"previous_messages": image}), "parts other than text"),
    ];
    for (inputs, words) in cases {
        let scene = Scene::with(WIRES[4], vec![Turn::says("Done.")], inputs, |_| {});
        assert!(warnings_of(&scene.run(|_| {}).await).contains(words), "{words}");
        assert!(!scene.model.body(0).to_string().contains("Unsent"));
    }
    let same = json!({"previous_messages": [{"role": "system", "content": "Be brief."}]});
    let scene = Scene::with(WIRES[4], vec![Turn::says("Done.")], same, |_| {});
    assert_eq!(warnings_of(&scene.run(|_| {}).await), "");
}

#[tokio::test]
async fn an_earlier_message_may_have_an_object_as_its_content() {
    let inputs = json!({"previous_messages": [{"role": "user", "content": {"n": 1}}]});
    let cases =
        [(WIRES[0], "/messages/1/content", json!({"n": 1})), (WIRES[4], "/input/0/content", json!(r#"{"n":1}"#))];
    for (wire, place, sent) in cases {
        let scene = Scene::with(wire, vec![Turn::says("Done.")], inputs.clone(), |_| {});
        assert_eq!(result(&scene.run(|_| {}).await)["output"], "Done.");
        assert_eq!(scene.model.body(0).pointer(place), Some(&sent));
    }
}
