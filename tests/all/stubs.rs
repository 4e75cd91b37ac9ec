//! Stubs for steps, paths, tools and HTTP.

use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepbox::{Mode, RunOptions};
use tempfile::TempDir;

use crate::alone::{column, command, every_kind};
use crate::support::{Server, folder, js, result, stepbox};

const SQL_FLOW: &str = r"
value:
  modules:
    - id: rows
      retry: { constant: { attempts: 2, seconds: 3600 } }
      value:
        type: rawscript
        language: mysql
        content: select 1
        input_transforms: { since: { type: static, value: 2020 } }
    - id: count
      value:
        type: script
        path: count
        input_transforms: { rows: { type: javascript, expr: results.rows } }
";

const REQUESTS: &str = r#"
export async function main(base) {
  const seen = [];
  for (const request of ["GET /items/1?full=1", "POST /items", "POST /items", "DELETE /items/1", "PUT /status/404"]) {
    const [method, path] = request.split(" ");
    const body = method === "POST" ? JSON.stringify({ n: seen.length }) : undefined;
    const read = async (reply) => [reply.status, reply.headers.get("retry-after"), await reply.text()];
    seen.push(await fetch(base + path, { method, body }).then(read, (error) => error.cause.name));
  }
  return seen;
}
"#;

const RESPONSES: &str = r#"
GET */items/*: { json: { id: 1 } }
POST */items:
  sequence:
    - { status: 429, headers: { Retry-After: "3" }, body: slow down }
    - { status: 201 }
DELETE *: { throw: reset }
"#;

/// `count` is both a step and a script there.
fn with_sql(stubs: &str) -> TempDir {
    folder(&[
        ("stepbox.toml", ""),
        ("f/t/sql.flow/flow.yaml", SQL_FLOW),
        ("count.ts", "export const main = (rows) => rows.length"),
        ("stubs.yaml", stubs),
    ])
}

#[track_caller]
fn step_at<'a>(record: &'a Value, address: &str) -> &'a Value {
    record["steps"].as_array().unwrap().iter().find(|step| step["address"] == address).unwrap()
}

#[test]
fn a_stubbed_step_does_not_run_and_keeps_its_arguments() {
    let root = every_kind(&[]);
    let record = command(&root, "run f/t/main --test --stub first=50 --json").json(0);
    let first = step_at(&record, "first");
    assert_eq!((&first["mode"], &first["args"], &first["logs"]), (&json!("stubbed"), &json!({"x": 2}), &json!("")));
    assert_eq!((&record["result"], &step_at(&record, "sum")["mode"]), (&json!(300), &json!("real")));
    command(&root, "run f/t/main --test --stub first=50").complains(0, "first (stubbed)");
}

#[test]
fn a_stub_names_a_loop_an_iteration_a_nested_step_or_a_path() {
    let root = every_kind(&[]);
    for (stub, address, expected) in [
        ("each=7", "each", json!(7)),
        ("plus=5", "each", json!([200, 200, 200])),
        ("each[1]/plus=5", "each", json!([76, 200, 30])),
        ("sub/twice=1", "sub", json!(1)),
        ("f/t/inner=1", "sub", json!(1)),
        ("f/t/add=4", "each", json!([250, 250, 250])),
        ("path:f/t/add=4", "sub", json!(4)),
    ] {
        let record = command(&root, &format!("run f/t/main --test --stub {stub} --json")).json(0);
        assert_eq!((&step_at(&record, address)["result"], &record["warnings"]), (&expected, &json!([])), "{stub}");
    }
}

#[test]
fn the_last_answer_of_a_sequence_repeats() {
    let root = every_kind(&[("stubs.yaml", "plus: { sequence: [{ result: 1 }, { result: 2 }] }")]);
    let output = command(&root, "step f/t/main each --result first=1 --stubs stubs.yaml");
    assert_eq!(output.json(0), json!([1000, 500, 500]));
}

#[test]
fn a_step_in_another_language_can_be_stubbed() {
    let root = with_sql("");
    command(&root, "run f/t/sql --test --skip-waits").complains(1, "does not run mysql");
    let record = command(&root, "run f/t/sql --test --stub rows=[1,2] --json").json(0);
    assert_eq!((&record["result"], &step_at(&record, "rows")["args"]), (&json!(2), &json!({"since": 2020})));
}

#[test]
fn a_stub_that_throws_is_retried_like_the_step() {
    let line = "run f/t/sql --test --skip-waits --stubs stubs.yaml --json";
    let record = command(&with_sql("rows: { sequence: [{ throw: locked }, { result: [1] }] }"), line).json(0);
    assert_eq!((&record["result"], &step_at(&record, "rows")["attempts"]), (&json!(1), &json!(2)));

    let record = command(&with_sql("rows: { throw: { name: Gone, message: dropped } }"), line).json(1);
    assert_eq!((&record["error"]["name"], &record["error"]["message"]), (&json!("Gone"), &json!("dropped")));
    assert_eq!(step_at(&record, "rows")["attempts"], 3);
}

#[test]
fn a_stub_answers_for_a_script_that_a_step_starts() {
    let caller = "import wmill\ndef main():\n    return wmill.run_script_by_path('f/t/elsewhere', {'n': 1})";
    let root = every_kind(&[("f/t/caller.py", caller)]);
    let record = command(&root, "run f/t/caller --test --stub f/t/elsewhere=5 --json").json(0);
    let call = &record["calls"][0];
    assert_eq!((&record["result"], &call["args"], &call["mode"]), (&json!(5), &json!({"n": 1}), &json!("stubbed")));
}

#[tokio::test]
async fn a_stub_takes_the_place_of_a_tool() {
    let (mut options, body) = (RunOptions::default(), "return await tools.search({ q: 'a' });");
    options.tools.add("search", "", json!({"type": "object"}), async |_| Ok::<_, String>(json!("real"))).unwrap();
    assert_eq!(result(&js(body, &options).await), "real");

    options.test.get_or_insert_default().stubs.add("tool:search", &RawValue::from_string("[1]".to_owned()).unwrap());
    let record = js(body, &options).await;
    assert_eq!((result(&record), record.calls[0].mode), (json!([1]), Mode::Stubbed));
    assert_eq!(record.calls[0].args.get(), r#"{"q":"a"}"#);
}

#[test]
fn http_is_stubbed_by_method_and_url_and_only_the_rest_goes_out() {
    let (root, server) = (folder(&[("requests.js", REQUESTS), ("stubs.yaml", RESPONSES)]), Server::start());
    let line = format!("run requests.js -a base={} --test --stubs stubs.yaml --json", server.base);
    let record = command(&root, &line).json(0);
    assert_eq!(
        record["result"],
        json!([[200, null, r#"{"id":1}"#], [429, "3", "slow down"], [201, null, ""], "ConnectError", "Denied"])
    );
    assert_eq!((&record["calls"][2]["args"]["body"], server.connections()), (&json!({"n": 2}), 0));

    let record = command(&root, &format!("{line} --allow-private {}", server.authority)).json(0);
    assert_eq!(column(&record["calls"], "mode"), json!(["stubbed", "stubbed", "stubbed", "stubbed", "real"]));
    assert_eq!(column(&Value::from(server.requests()), "path"), json!(["/status/404"]));
}

#[test]
fn a_stub_fits_a_url_with_a_query_in_both_languages() {
    let root = folder(&[
        ("get.js", "export async function main(url) { return (await fetch(url)).json(); }"),
        ("get.py", "import json, urllib.request\ndef main(url):\n    return json.load(urllib.request.urlopen(url))"),
    ]);
    let url = "https://shop.test/items?page=2";
    let (argument, stub) = (format!("url={url}"), format!(r#"GET {url}={{"a": "b=1"}}"#));
    for file in ["get.js", "get.py"] {
        let output = stepbox(&root, &["run", file, "-a", &argument, "--test", "--stub", &stub]);
        assert_eq!(output.json(0), json!({"a": "b=1"}), "{file}");
    }
}

#[test]
fn a_stub_that_was_never_used_is_a_warning() {
    let root = every_kind(&[]);
    let record = command(&root, "run f/t/main --test --stub first=1 --stub large=1 --json").json(0);
    assert_eq!(column(&record["warnings"], "message"), json!(["the stub `large` was never used"]));
}

#[test]
fn an_ambiguous_name_needs_its_prefix() {
    let root = with_sql("");
    let run = |stub: &str| command(&root, &format!("step f/t/sql count --result rows=[] --stub {stub}"));
    run("count=9").complains(2, "write step:count or path:count");
    assert_eq!((run("step:count=8").json(0), run("path:count=9").json(0)), (json!(8), json!(9)));
}

#[test]
fn a_malformed_stub_is_refused_by_name() {
    for (stubs, words) in [
        ("rows: 1", "give one of `result`"),
        ("rows: { result: 1, throw: both }", "give one of `result`"),
        ("rows: { reslt: 1 }", "reslt"),
        ("rows: { status: 200 }", "only a stub named like"),
        ("rows: { sequence: [{ sequence: [{ result: 1 }] }] }", "cannot hold a sequence"),
    ] {
        let output = command(&with_sql(stubs), "run f/t/sql --test --stubs stubs.yaml");
        output.complains(2, "stubs.yaml: the stub `rows`");
        output.complains(2, words);
    }
    command(&with_sql(""), "run f/t/sql --test --stub rows=text").complains(2, "needs JSON");
}

#[test]
fn only_a_test_run_may_pretend() {
    let root = with_sql("rows: { result: [] }");
    for flag in ["--stub rows=[]", "--stubs stubs.yaml", "--var f/t/v=1", "--set rows.since=1", "--source count=a.ts"] {
        command(&root, &format!("run f/t/sql {flag}")).complains(2, "only a test run accepts");
    }
    assert_eq!(command(&root, "runs list --json").json(0), json!([]));
}
