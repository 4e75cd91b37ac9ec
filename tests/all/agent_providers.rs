//! What agent steps send to each provider, and what they make of odd answers.

use serde_json::{Value, json};
use stepbox::ErrorKind;

use crate::agents::{ADD, Scene, warnings_of};
use crate::alone::column;
use crate::support::{Turn, WIRES, Wire, failure, result};

fn whole(kind: &'static str) -> Wire {
    Wire { kind, streams: false }
}

fn stream(events: &[Value]) -> Turn {
    Turn::raw(200, &events.iter().map(|event| format!("data: {event}\n\n")).collect::<String>())
}

/// A chat completion that is made of `deltas`. If it is not streamed, there is one.
fn completion(streams: bool, deltas: &[Value], stop: &str) -> Turn {
    if !streams {
        return Turn::raw(200, &json!({"choices": [{"message": deltas[0], "finish_reason": stop}]}).to_string());
    }
    let chunks = deltas.iter().map(|delta| json!({"choices": [{"delta": delta}]}));
    stream(&chunks.chain([json!({"choices": [{"delta": {}, "finish_reason": stop}]})]).collect::<Vec<_>>())
}

fn call_to_add(id: &str) -> Value {
    json!({"id": id, "type": "function", "function": {"name": ADD.0, "arguments": ADD.1}})
}

fn paths(scene: &Scene) -> Value {
    column(&json!(scene.model.requests()), "path")
}

#[tokio::test]
async fn a_call_that_was_cut_off_does_not_run() {
    for wire in WIRES {
        let cut = Turn { is_cut_off: true, ..Turn::calls(&[ADD, ("fail", "")]) };
        let scene = Scene::new(wire, vec![cut, Turn::says("Done.")]);
        let record = scene.run(|_| {}).await;
        assert_eq!(column(&json!(record.steps), "id"), json!(["agent", "turn1", "turn2"]));
        assert!(scene.model.results(1).iter().all(|(_, text)| text.contains("none of its calls ran")));
        assert!(warnings_of(&record).contains("did not run; raise `max_completion_tokens`"));
    }
}

#[tokio::test]
async fn a_response_that_used_all_its_tokens_is_cut_off_whatever_its_status() {
    for wire in [WIRES[4], WIRES[5]] {
        let inputs = json!({"max_completion_tokens": 3});
        let scene = Scene::with(wire, vec![Turn::calls(&[ADD]), Turn::says("Done.")], inputs, |_| {});
        assert_eq!(scene.run(|_| {}).await.logs, "");
        assert!(scene.model.results(1)[0].1.contains("none of its calls ran"));
    }
}

#[tokio::test]
async fn only_a_known_good_stop_reason_is_a_success() {
    for wire in WIRES {
        for reason in ["error", "model_context_window_exceeded", "pause_turn", "new_reason"] {
            let scene = Scene::new(wire, vec![Turn { stop: Some(reason), text: "Half", ..Turn::calls(&[ADD]) }]);
            let record = scene.run(|_| {}).await;
            assert_eq!(failure(&record, ErrorKind::Exception, &format!("`{reason}`")).name, "ModelError");
            assert_eq!((record.logs.as_str(), scene.model.requests().len()), ("", 1));
        }
        let filtered = Scene::new(wire, vec![Turn { stop: Some("content_filter"), ..Turn::says("Half") }]);
        assert_eq!(failure(&filtered.run(|_| {}).await, ErrorKind::Exception, "refused").name, "ModelRefused");
    }
    let without_call = Scene::new(WIRES[0], vec![Turn { stop: Some("tool_calls"), ..Turn::says("") }]);
    failure(&without_call.run(|_| {}).await, ErrorKind::Exception, "called no tool");
}

#[tokio::test]
async fn an_event_that_cannot_be_read_fails_the_answer() {
    let end = json!({"choices": [{"delta": {"content": " safe."}, "finish_reason": "stop"}]});
    for lost in [r#"{"choices": [{"delta": {"content": "not"#, r#"{"choices": [{"delta": {"content": 7}}]}"#] {
        let scene = Scene::new(WIRES[1], vec![Turn::raw(200, &format!("data: {lost}\n\ndata: {end}\n\n"))]);
        failure(&scene.run(|_| {}).await, ErrorKind::Exception, "not in the provider's format");
    }
}

#[tokio::test]
async fn content_in_parts_is_text_and_its_thinking_goes_back() {
    let thinking = |text: &str| json!({"type": "thinking", "thinking": [{"type": "text", "text": text}]});
    let said = |text: &str| json!({"type": "text", "text": text});
    for streams in [false, true] {
        let calling = json!({"content": [thinking("H"), thinking("m.")], "tool_calls": [call_to_add("c1")]});
        let answer = json!({"content": [thinking("So."), said("3 "), said("kg")]});
        let script = vec![completion(streams, &[calling], "tool_calls"), completion(streams, &[answer], "stop")];
        let scene = Scene::new(Wire { kind: "mistral", streams }, script);
        assert_eq!(result(&scene.run(|_| {}).await)["output"], "3 kg");
        assert_eq!(scene.model.body(1)["messages"][2]["content"], json!([thinking("Hm.")]));
        assert!(scene.model.body(0)["stream_options"].is_null());
    }
}

#[tokio::test]
async fn reasoning_effort_is_sent_in_each_providers_way() {
    let encrypted = ["reasoning.encrypted_content"];
    let adaptive = json!({"thinking": {"type": "adaptive"}, "output_config": {"effort": "high"}, "temperature": null});
    let cases = [
        ("openai", "high", json!({"reasoning": {"effort": "high"}, "include": encrypted})),
        ("anthropic", "high", adaptive),
        ("anthropic", "none", json!({"thinking": {"type": "disabled"}, "output_config": null, "temperature": 0.5})),
        ("groq", "high", json!({"reasoning_effort": "high", "temperature": 0.5})),
        ("mistral", "high", json!({"reasoning_effort": "high", "temperature": null})),
        ("deepseek", "none", json!({"reasoning_effort": null, "thinking": {"type": "disabled"}})),
    ];
    for (kind, effort, expected) in cases {
        let provider = json!({"kind": kind, "resource": "$res:f/t/model", "model": "m", "reasoning_effort": effort});
        let inputs = json!({"provider": provider, "temperature": 0.5});
        let scene = Scene::with(whole(kind), vec![Turn::says("Done.")], inputs, |_| {});
        let (record, body) = (scene.run(|_| {}).await, scene.model.body(0));
        for (key, value) in expected.as_object().unwrap() {
            assert_eq!(&body[key], value, "{kind} {key}");
        }
        assert_eq!(warnings_of(&record).contains("`temperature`"), body["temperature"].is_null());
    }
}

#[tokio::test]
async fn openrouters_reasoning_details_go_back_whole() {
    let signed = json!({"type": "reasoning.text", "text": "Add them.", "index": 0, "signature": "s"});
    let encrypted = json!({"type": "reasoning.encrypted", "data": "d", "index": 1});
    let pieces = [
        json!({"reasoning_details": [{"type": "reasoning.text", "text": "Add ", "index": 0, "signature": null}]}),
        json!({"reasoning_details": [{"type": "reasoning.text", "text": "them.", "index": 0}]}),
        json!({"reasoning_details": [{"type": "reasoning.text", "index": 0, "signature": "s"}, encrypted]}),
        json!({"tool_calls": [call_to_add("c1")]}),
    ];
    let at_once = [json!({"reasoning_details": [signed, encrypted], "tool_calls": [call_to_add("c1")]})];
    for (streams, deltas) in [(true, &pieces[..]), (false, &at_once[..])] {
        let script = vec![completion(streams, deltas, "tool_calls"), Turn::says("Done.")];
        let scene = Scene::new(Wire { kind: "openrouter", streams }, script);
        result(&scene.run(|_| {}).await);
        assert_eq!(scene.model.body(1)["messages"][2]["reasoning_details"], json!([signed, encrypted]));
    }
}

#[tokio::test]
async fn one_providers_thinking_is_not_sent_to_another() {
    let earlier = json!([{"role": "user", "content": "Hi."}, {"role": "assistant", "content": "Hi.", "reasoning_content": "Hm."}]);
    for kind in ["deepseek", "mistral", "groq", "googleai", "openai", "anthropic"] {
        let scene = Scene::with(whole(kind), vec![Turn::says("Done.")], json!({"previous_messages": earlier}), |_| {});
        assert_eq!(result(&scene.run(|_| {}).await)["messages"][2], earlier[1]);
        assert_eq!(scene.model.body(0).to_string().contains("Hm."), kind == "deepseek", "{kind}");
    }
}

#[tokio::test]
async fn deepseek_is_given_a_schema_as_a_tool() {
    let inputs =
        json!({"output_schema": {"type": "object", "properties": {"n": {"type": "integer"}}}, "enabled_tools": []});
    let scene = Scene::with(whole("deepseek"), vec![Turn::calls(&[("final_answer", r#"{"n": 3}"#)])], inputs, |_| {});
    assert_eq!(result(&scene.run(|_| {}).await)["output"], json!({"n": 3}));
    assert!(scene.model.body(0)["response_format"].is_null());
}

#[tokio::test]
async fn the_responses_api_is_given_a_schema_as_the_format_of_its_text() {
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}});
    let inputs = json!({"output_schema": schema, "enabled_tools": []});
    let scene = Scene::with(whole("azure_openai"), vec![Turn::says(r#"{"n": 3}"#)], inputs, |_| {});
    assert_eq!(result(&scene.run(|_| {}).await)["output"], json!({"n": 3}));
    assert_eq!(scene.model.body(0)["text"]["format"]["schema"], schema);
}

#[tokio::test]
async fn azure_is_asked_at_its_v1_routes_and_then_at_the_address_as_it_is_written() {
    let script = vec![Turn::error(404, "no"), Turn::error(404, "no"), Turn::says("Done.")];
    let scene = Scene::new(whole("azure_openai"), script);
    scene.set_resource("/openai/deployments/m", json!({"api_key": "k"}));
    assert_eq!(result(&scene.run(|_| {}).await)["output"], "Done.");
    let tried = ["/openai/v1/responses", "/openai/v1/chat/completions", "/openai/deployments/m/chat/completions"];
    assert_eq!((paths(&scene), &scene.model.requests()[0]["headers"]["api-key"]), (json!(tried), &json!("k")));
}

#[test]
fn a_server_without_the_responses_api_gets_chat_completions_and_the_run_replays() {
    let scene = Scene::new(WIRES[5], vec![Turn::error(404, "no route"), Turn::calls(&[ADD]), Turn::says("Done.")]);
    let record = scene.command("run f/t/agent GRANT --json").json(0);
    assert_eq!(paths(&scene), json!(["/v1/responses", "/v1/chat/completions", "/v1/chat/completions"]));
    assert!(record["warnings"].to_string().contains("chat completions"));
    assert_eq!(scene.command("runs replay last --json").json(0)["differences"], json!([]));

    let scene = Scene::new(WIRES[4], vec![Turn::error(400, "no such effort"), Turn::error(404, "no route")]);
    scene.command("run f/t/agent GRANT").complains(1, "400: no such effort");
}

#[test]
fn a_stub_chooses_between_openais_two_formats() {
    let chat = json!({"json": {"choices": [{"message": {"content": "Stubbed."}}]}});
    let response = json!({"json": {"output": [{"type": "message", "content": [{"text": "Stubbed."}]}]}});
    for stubs in
        [json!({"POST */chat/completions": chat}), json!({"POST *": chat}), json!({"POST */responses": response})]
    {
        let scene = Scene::new(WIRES[4], vec![]);
        scene.write("stubs.yaml", &stubs.to_string());
        let record = scene.command("run f/t/agent GRANT --test --stubs stubs.yaml --json").json(0);
        assert_eq!((&record["result"]["output"], &record["warnings"]), (&json!("Stubbed."), &json!([])));
        assert_eq!(scene.command("runs replay last --json").json(0)["differences"], json!([]));
        assert!(scene.model.requests().is_empty());
    }
}

#[tokio::test]
async fn a_block_that_starts_twice_is_one_call() {
    let block = json!({"type": "tool_use", "id": "c1", "name": "add", "input": {}});
    let start = json!({"type": "content_block_start", "index": 0, "content_block": block});
    let delta = json!({"type": "content_block_delta", "index": 0, "delta": {"type": "input_json_delta", "partial_json": ADD.1}});
    let end = json!({"type": "message_delta", "delta": {"stop_reason": "tool_use"}});
    for events in [[&start, &start, &delta, &end], [&start, &delta, &start, &end]] {
        let scene = Scene::new(WIRES[3], vec![stream(&events.map(Value::clone)), Turn::says("Done.")]);
        result(&scene.run(|_| {}).await);
        assert_eq!(json!(scene.model.results(1)), json!([["c1", "3 kg"]]));
    }
}

#[tokio::test]
async fn streamed_calls_with_empty_ids_stay_apart() {
    let delta = json!({"tool_calls": [call_to_add("")]});
    let scene = Scene::new(WIRES[1], vec![completion(true, &[delta.clone(), delta], "stop"), Turn::says("Done.")]);
    result(&scene.run(|_| {}).await);
    assert_eq!(json!(scene.model.results(1)), json!([["call_1_0", "3 kg"], ["call_1_1", "3 kg"]]));
}

#[tokio::test]
async fn a_server_decides_whether_a_request_is_sent_again() {
    let cases = [(500, "x-should-retry: false\r\n", 1), (403, "x-should-retry: true\r\n", 2), (409, "", 2)];
    for (status, headers, requests) in cases {
        let scene = Scene::new(WIRES[0], vec![Turn { headers, ..Turn::error(status, "no") }, Turn::says("Done.")]);
        let record = scene.run(|_| {}).await;
        assert_eq!((scene.model.requests().len(), record.error.is_none()), (requests, requests == 2));
    }
}

fn response_message(phase: &str, text: &str) -> Value {
    json!({"type": "message", "phase": phase, "content": [{"type": "output_text", "text": text}]})
}

fn response_end(status: &str, output: &[Value]) -> Value {
    json!({"type": format!("response.{status}"), "response": {"status": status, "output": output}})
}

#[tokio::test]
async fn commentary_is_no_part_of_the_answer() {
    let items = [response_message("commentary", "3"), response_message("final_answer", "42")];
    let scene = Scene::new(WIRES[4], vec![Turn::raw(200, &json!({"output": items}).to_string())]);
    assert_eq!(result(&scene.run(|_| {}).await)["output"], "42");

    let scene = Scene::new(WIRES[5], vec![stream(&[response_end("completed", &items[..1])])]);
    failure(&scene.run(|_| {}).await, ErrorKind::Exception, "neither a final answer nor a tool call");
}

#[tokio::test]
async fn text_in_an_unusual_place_is_neither_lost_nor_doubled() {
    let added = |phase: &str| json!({"type": "response.output_item.added", "item": response_message(phase, "")});
    let delta = |text: &str| json!({"type": "response.output_text.delta", "delta": text});
    let done = json!({"type": "response.output_item.done", "item": response_message("final_answer", "42")});
    let end = || response_end("completed", &[]);
    let message = || json!({"choices": [{"message": {"content": "42"}, "finish_reason": "stop"}]});
    let cases = [
        (WIRES[5], stream(&[delta("4"), delta("2"), end()])),
        (WIRES[5], stream(&[delta("42"), done, end()])),
        (WIRES[5], stream(&[added("commentary"), delta("3"), added("final_answer"), delta("42"), end()])),
        (WIRES[4], Turn::raw(200, r#"{"output": [{"type": "message", "content": "42"}]}"#)),
        (WIRES[1], stream(&[message()])),
        (WIRES[1], stream(&[json!({"choices": [{"delta": {"content": "42"}}]}), message()])),
    ];
    for (wire, turn) in cases {
        assert_eq!(result(&Scene::new(wire, vec![turn]).run(|_| {}).await)["output"], "42");
    }
}

#[tokio::test]
async fn a_later_end_does_not_mend_an_incomplete_response() {
    let events = [response_end("incomplete", &[response_message("final_answer", "4")]), response_end("completed", &[])];
    failure(&Scene::new(WIRES[5], vec![stream(&events)]).run(|_| {}).await, ErrorKind::Exception, "`incomplete`");
}

#[tokio::test]
async fn the_events_of_a_reply_share_one_limit_on_values() {
    // About 40 MB once it is parsed, so one event alone would pass.
    let part = json!({"type": "other", "values": vec![json!({}); 100_000]});
    let cases = [
        (WIRES[1], json!({"choices": [{"delta": {"reasoning_details": [part]}}]})),
        (WIRES[3], json!({"type": "content_block_start", "content_block": part})),
        (WIRES[5], json!({"type": "response.output_item.done", "item": part})),
    ];
    for (wire, event) in cases {
        let scene = Scene::new(wire, vec![stream(&[event.clone(), event])]);
        failure(&scene.run(|_| {}).await, ErrorKind::Exception, "its events hold too many values");
    }
}

#[tokio::test]
async fn harmless_oddities_in_a_reply_are_taken() {
    let call = json!({"id": 1, "function": {"name": ADD.0, "arguments": ADD.1}});
    let usage = json!({"prompt_tokens": 3.0, "completion_tokens": 1.0});
    let odd = json!({"choices": [{"message": {"tool_calls": [call]}, "finish_reason": null}], "usage": usage});
    let scene = Scene::new(WIRES[0], vec![Turn::raw(200, &odd.to_string()), Turn::says("Done.")]);
    assert_eq!(result(&scene.run(|_| {}).await)["usage"]["total_tokens"], 17);
    assert_eq!(json!(scene.model.results(1)), json!([["call_1_0", "3 kg"]]));

    let chunk = json!({"choices": [{"delta": {"content": "Hi."}, "finish_reason": "stop"}]});
    let message = json!({"content": [{"type": "text", "text": "Hi."}], "stop_reason": null});
    for (wire, body) in [(WIRES[1], format!("data: ping\n\ndata: {chunk}\n\n")), (WIRES[2], message.to_string())] {
        assert_eq!(result(&Scene::new(wire, vec![Turn::raw(200, &body)]).run(|_| {}).await)["output"], "Hi.");
    }
}

#[tokio::test]
async fn a_gateway_that_forbids_or_fails_the_responses_api_gets_chat_completions() {
    for (status, tries) in [(403, 1), (500, 5)] {
        let mut script = vec![Turn::error(status, "no"); tries];
        script.push(Turn::says("Done."));
        let scene = Scene::new(WIRES[4], script);
        assert_eq!(result(&scene.run(|_| {}).await)["output"], "Done.");
        assert_eq!(paths(&scene)[tries], "/v1/chat/completions");
    }
}
