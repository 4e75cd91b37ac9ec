//! What the host holds for a step stays under a small multiple of the bytes that the step sent.
//!
//! Each test compares the peak memory of two processes, whose guests do the same work. Arrays of zeroes are used
//! because their parsed form is largest beside their text.
#![cfg(target_os = "linux")]

use std::net::TcpListener;
use std::process::Command;
use std::sync::LazyLock;

use serde_json::{Value, json};
use stepbox::{Language, RunOptions, Step, Store};
use tempfile::TempDir;

use crate::flows::{ECHO, echo};
use crate::support::{
    Cost, EXECUTOR, Output, Server, client_script, folder, js, measure, result, script_module, stepbox,
};

const MULTIPLE: u64 = 8;
const CONSTANT: u64 = 96 << 20;

/// Just under the most that one call may carry.
const CALL_BYTES: u64 = 8_000_000;
const ZEROES: &str = "Array(4e6).fill(0)";
const TEXT: &str = "'0,'.repeat(4e6)";

#[track_caller]
fn assert_bounded(what: &str, cost: Cost, baseline: Cost, bytes: u64) {
    let extra = cost.peak_bytes.saturating_sub(baseline.peak_bytes);
    let report = format!("{what}: {} MB more than the baseline, for {} MB", extra / 1_000_000, bytes / 1_000_000);
    // Shown if the test fails.
    eprintln!("{report}");
    assert!(extra < MULTIPLE * bytes + CONSTANT, "{report}");
}

fn run(root: &TempDir, line: &str) -> (Output, Cost) {
    // Compiling the interpreter must not count.
    static WARM: LazyLock<Value> =
        LazyLock::new(|| stepbox(folder(&[ECHO]), &["run", "f/a/echo", "-a", "x=1"]).json(0));
    assert_eq!(*WARM, 1);
    measure(Output::command(root).args(line.split_whitespace()))
}

fn run_body(body: &str, flags: &str) -> (Value, Cost) {
    let root = folder(&[
        ("stepbox.toml", ""),
        ("f/a/step.js", &client_script(body)),
        ("f/a/count.js", "export const main = (x) => x.length;"),
    ]);
    let (output, cost) = run(&root, &format!("run f/a/step {flags}"));
    (output.json(0), cost)
}

/// A guest that writes and reads the JSON of a call, and makes none.
static NO_CALL: LazyLock<Cost> = LazyLock::new(|| {
    let (length, cost) = run_body(&format!("return JSON.parse(JSON.stringify({ZEROES})).length;"), "");
    assert_eq!(length, 4_000_000);
    cost
});

/// `body` moves `CALL_BYTES` in each of `calls` calls. It is run with and without a recording.
#[track_caller]
fn assert_calls_bounded(body: &str, flags: &str, calls: u64, expected: &Value) {
    for record in ["", "--record"] {
        let (result, cost) = run_body(body, &format!("{flags} {record}"));
        assert_eq!(&result, expected);
        assert_bounded(&format!("{body} {record}"), cost, *NO_CALL, calls * CALL_BYTES);
    }
}

#[test]
fn calls_that_are_not_granted_or_awaited_take_little_host_memory() {
    let body = format!(
        "const value = {ZEROES};\n\
         const calls = [1, 2, 3, 4, 5].map(() => wmill.setResource(value, 'f/a/x'));\n\
         return (await Promise.allSettled(calls)).filter((call) => call.status === 'rejected').length;"
    );
    let (refused, cost) = run_body(&body, "--allow-var f/other/*");
    assert_eq!(refused, 5);
    assert_bounded("five refused calls", cost, *NO_CALL, 5 * CALL_BYTES);
}

#[test]
fn setting_and_getting_a_resource_takes_little_host_memory() {
    let body = format!("await wmill.setResource({ZEROES}, 'f/a/x'); return (await wmill.getResource('f/a/x')).length;");
    assert_calls_bounded(&body, "", 2, &json!(4_000_000));
}

#[test]
fn setting_and_getting_a_variable_takes_little_host_memory() {
    let body = format!("await wmill.setVariable('f/a/x', {TEXT}); return (await wmill.getVariable('f/a/x')).length;");
    assert_calls_bounded(&body, "", 2, &json!(CALL_BYTES));
}

#[test]
fn setting_and_getting_state_takes_little_host_memory() {
    let body = format!("await wmill.setState({ZEROES}); return (await wmill.getState()).length;");
    assert_calls_bounded(&body, "", 2, &json!(4_000_000));
}

#[test]
fn starting_a_script_takes_little_host_memory() {
    // The baseline has only one sandbox, so the second counts as a call.
    let body = format!("return await wmill.runScriptByPath('f/a/count', {{ x: {ZEROES} }});");
    assert_calls_bounded(&body, "", 2, &json!(4_000_000));
}

#[test]
fn starting_a_job_and_reading_it_takes_little_host_memory() {
    let body = format!("return wmill.waitJob(await wmill.runScriptByPathAsync('f/a/count', {{ x: {ZEROES} }}));");
    assert_calls_bounded(&body, "", 2, &json!(4_000_000));
}

#[test]
fn user_state_and_a_flows_arguments_take_little_host_memory() {
    for call in [format!("setFlowUserState('key', {ZEROES})"), format!("runFlow('f/a/absent', {{ x: {ZEROES} }})")] {
        let body = format!("return await wmill.{call}.then(() => 'ended', () => 'ended');");
        assert_calls_bounded(&body, "", 1, &json!("ended"));
    }
}

#[test]
fn asking_for_resume_urls_takes_little_host_memory() {
    let body = format!("return await wmill.getResumeUrls({ZEROES}).then(() => 'ended', () => 'ended');");
    assert_calls_bounded(&body, "", 1, &json!("ended"));
}

#[test]
fn an_http_request_takes_little_host_memory() {
    let server = Server::start();
    server.remember(&format!("[{}0]", "0,".repeat(3_999_999)));
    let body = format!(
        "const headers = {{ 'content-type': 'application/json' }};\n\
         const request = {{ method: 'POST', headers, body: `[${{{TEXT}}}0]` }};\n\
         return (await (await fetch('{}/remembered', request)).arrayBuffer()).byteLength;",
        server.base
    );
    assert_calls_bounded(&body, &format!("--allow-private {}", server.authority), 2, &json!(CALL_BYTES + 1));
}

/// It sends back what it gets. Gives its port, and the flags that allow it.
fn echo_server() -> (u16, String) {
    let listener = TcpListener::bind("127.0.0.1:0").unwrap();
    let address = listener.local_addr().unwrap();
    std::thread::spawn(move || {
        for stream in listener.incoming().flatten() {
            let _ = std::io::copy(&mut &stream, &mut &stream);
        }
    });
    (address.port(), format!("--allow-tcp {address} --allow-private {address}"))
}

#[test]
fn the_bytes_of_a_socket_take_little_host_memory() {
    let (port, flags) = echo_server();
    // A recording spells out zero bytes at the greatest length.
    for content in [TEXT, "new Uint8Array(8e6)"] {
        let body = format!(
            "const socket = (await import('node:net')).connect({port}, '127.0.0.1').end({content});\n\
             let size = 0;\n\
             for await (const piece of socket) size += piece.length;\n\
             return size;"
        );
        assert_calls_bounded(&body, &flags, 2, &json!(CALL_BYTES));
    }
}

#[test]
fn writing_and_reading_an_s3_object_takes_little_host_memory() {
    let body = format!("return (await wmill.loadS3File(await wmill.writeS3File({{ s3: 'x' }}, {TEXT}))).length;");
    assert_calls_bounded(&body, "", 2, &json!(CALL_BYTES));
}

#[test]
fn s3_objects_beyond_the_traffic_limit_take_no_host_memory() {
    let body = format!(
        "const object = await wmill.writeS3File({{ s3: 'x' }}, {TEXT});\n\
         const reads = await Promise.allSettled(Array.from({{ length: 64 }}, () => wmill.loadS3File(object)));\n\
         return reads.some((read) => read.reason?.message.includes('--max-traffic'));"
    );
    assert_calls_bounded(&body, "--max-traffic 20MB", 2, &json!(true));
}

#[test]
fn a_stubbed_function_of_the_client_takes_little_host_memory() {
    let body = format!("return await wmill.getJob({ZEROES});");
    assert_calls_bounded(&body, "--test --stub wmill.getJob=7", 1, &json!(7));
}

#[test]
fn a_call_of_an_unknown_tool_takes_little_host_memory() {
    let body = format!("return await tools.unknown({{ x: {ZEROES} }}).catch(() => 'failed');");
    assert_calls_bounded(&body, "", 1, &json!("failed"));
}

fn with_length_tool() -> RunOptions {
    let mut options = RunOptions::default();
    let length = async |args: Value| {
        Ok::<_, String>(json!(args["x"].as_array().map(Vec::len).or(args["x"].as_str().map(str::len))))
    };
    options.tools.add("length", "", json!({"type": "object", "required": ["x"]}), length).unwrap();
    options
}

#[tokio::test]
async fn tool_arguments_that_would_swell_when_parsed_fail_the_call() {
    let options = with_length_tool();
    let call = async |value: &str| {
        result(&js(&format!("return await tools.length({{ x: {value} }}).catch(String);"), &options).await)
    };
    assert_eq!(call(TEXT).await, CALL_BYTES);
    assert_eq!(call("Array(1e5).fill(0)").await, 100_000);
    let refusal = call(ZEROES).await;
    assert!(refusal.as_str().is_some_and(|message| message.contains("--memory")), "{refusal}");
}

/// Only an embedder has tools, so this test runs itself in a process of its own.
#[tokio::test]
async fn a_call_of_a_known_tool_takes_little_host_memory() {
    const NAME: &str = "host_memory::a_call_of_a_known_tool_takes_little_host_memory";
    const BODY: &str = "STEPBOX_TEST_BODY";
    const STORE: &str = "STEPBOX_TEST_STORE";
    if let Ok(body) = std::env::var(BODY) {
        let mut options = with_length_tool();
        options.store = std::env::var_os(STORE).map(|folder| Store::open(folder).unwrap());
        let step = Step::new(Language::JavaScript, client_script(&body));
        assert_eq!(result(&EXECUTOR.run(&step, "{}", &options).await), "ended");
        return;
    }
    let in_child = |call: &str, store: Option<&TempDir>| {
        let mut command = Command::new(std::env::current_exe().unwrap());
        command.args([NAME, "--exact"]).env(BODY, format!("{call}; return 'ended';"));
        let (output, cost) = measure(command.envs(store.map(|folder| (STORE, folder.path()))));
        assert!(output.code == 0 && output.stdout.contains("1 passed"), "{output:#?}");
        cost
    };
    assert_eq!(result(&js("return 'compiled';", &RunOptions::default()).await), "compiled");
    let baseline = in_child(&format!("JSON.stringify({ZEROES})"), None);
    for store in [None, Some(&folder(&[]))] {
        for value in [TEXT, ZEROES] {
            let call = format!("await tools.length({{ x: {value} }}).catch(() => {{}})");
            assert_bounded(&call, in_child(&call, store), baseline, CALL_BYTES);
        }
    }
}

/// Just under the largest result.
const RESULT_BYTES: u64 = 10_000_000;

/// Runs a flow whose step `a` returns `value`, and whose `modules` follow.
fn after_large_result(value: &str, modules: &str) -> (Value, Cost) {
    let flow = format!("modules: [{{id: a, value: {}}}, {modules}]", script_module("f/a/large", "1"));
    let root =
        folder(&[ECHO, ("f/a/large.js", &format!("export const main = () => {value};")), ("f/a/x.flow.yaml", &flow)]);
    let (output, cost) = run(&root, "run f/a/x");
    (output.json(0), cost)
}

#[track_caller]
fn assert_reading_bounded(value: &str, bytes: u64, modules: &str, expected: &Value) {
    let (_, baseline) = after_large_result(value, &format!("{{value: {}}}", echo("flow_input")));
    let (result, cost) = after_large_result(value, modules);
    assert_eq!(&result, expected);
    assert_bounded(value, cost, baseline, bytes);
}

#[test]
fn bare_paths_into_a_large_array_take_little_host_memory() {
    let (length, item) = (echo("results.a.length"), echo("results.a[4999999]"));
    let both = echo("[results.length, results.item]");
    let modules = format!("{{id: length, value: {length}}}, {{id: item, value: {item}}}, {{value: {both}}}");
    assert_reading_bounded("Array(5e6).fill(7)", RESULT_BYTES, &modules, &json!([5_000_000, 7]));
}

#[test]
fn a_bare_path_into_a_large_object_takes_little_host_memory() {
    let module = format!("{{value: {}}}", echo("results.a['899999']"));
    assert_reading_bounded("Object.assign({}, Array(9e5).fill(7))", RESULT_BYTES, &module, &json!(7));
}

#[test]
fn a_loop_over_a_large_array_takes_little_host_memory() {
    let body = format!("{{value: {}}}", echo("flow_input.iter.value"));
    let module = format!(
        "{{stop_after_if: {{expr: 'true'}}, \
         value: {{type: forloopflow, iterator: {{type: javascript, expr: results.a}}, modules: [{body}]}}}}"
    );
    assert_reading_bounded("Array(1e6).fill(7)", 2_000_000, &module, &json!([7]));
}

#[test]
fn checking_a_large_input_against_a_schema_takes_little_host_memory() {
    let schema =
        "{type: object, required: [x], properties: {x: {type: array, items: {type: integer}}, y: {default: 7}}}";
    let flow = format!("schema: {schema}\nvalue: {{modules: [{{value: {}}}]}}", echo("flow_input.y"));
    let input = |count: usize, last: &str| format!("{{\"x\": [{}{last}]}}", "0,".repeat(count));
    let root = folder(&[
        ECHO,
        ("f/a/x.flow.yaml", &flow),
        ("small.json", &input(1, "0")),
        ("large.json", &input(5_000_000, "0")),
        ("wrong.json", &input(5_000_000, "\"text\"")),
    ]);
    let (output, baseline) = run(&root, "run f/a/x --args @small.json");
    assert_eq!(output.json(0), 7);
    let (output, cost) = run(&root, "run f/a/x --args @large.json");
    assert_eq!(output.json(0), 7);
    assert_bounded("an input that fits", cost, baseline, RESULT_BYTES);
    let (output, cost) = run(&root, "run f/a/x --args @wrong.json");
    output.complains(1, "bad_args");
    assert_bounded("an input that does not fit", cost, baseline, RESULT_BYTES);
}

#[test]
fn a_recorded_result_that_repeats_a_secret_takes_little_memory_and_little_of_the_store() {
    const BYTES: u64 = 4_000_000;
    let root = folder(&[
        ("stepbox.toml", "[variables]\n'f/a/pin' = { value = 'q7z4', secret = true }\n"),
        ("f/a/repeat.js", "export const main = (x) => x.repeat(1e6);"),
    ]);
    let (output, baseline) = run(&root, "run f/a/repeat -a x=none");
    assert_eq!(output.code, 0);
    let (output, cost) = run(&root, "run f/a/repeat -a x=$var:f/a/pin --record");
    assert!(output.code == 0 && output.stdout.starts_with("\"***") && !output.stdout.contains("q7z4"));
    assert_bounded("a repeated secret", cost, baseline, BYTES);
    let files = std::fs::read_dir(root.path().join(".state")).unwrap();
    let stored: u64 = files.map(|file| file.unwrap().metadata().unwrap().len()).sum();
    assert!(stored < MULTIPLE * BYTES, "the store has {stored} bytes");
}
