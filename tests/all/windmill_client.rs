//! Windmill's client, in both languages. The steps are the functions of tests/windmill_client/step.py and step.js.

use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Workspace};
use tempfile::TempDir;

use crate::support::{BOTH, EXECUTOR, Output, failure, folder, lies_in_clear, result, session, source, stepbox};

const PYTHON: (&str, &str) = ("f/a/step.py", include_str!("../windmill_client/step.py"));
const JAVASCRIPT: (&str, &str) = ("f/a/step.js", include_str!("../windmill_client/step.js"));
const TOKEN: (&str, &str) = ("f/a/token.variable.yaml", "{value: the-secret-token, is_secret: true}");
const APPROVAL: &str = "suspend: {required_events: 1}";
const TEMPLATE: &str = "https://hooks.test/{run}/{interaction}/{action}";

fn workspace(step: (&str, &str), files: &[(&str, &str)]) -> TempDir {
    folder(&[&[("stepbox.toml", ""), TOKEN, step], files].concat())
}

fn in_both(files: &[(&str, &str)]) -> [TempDir; 2] {
    [PYTHON, JAVASCRIPT].map(|step| workspace(step, files))
}

/// A module of a flow that calls the function `name`, with the expression `x`.
fn module(id: &str, name: &str, x: &str, options: &str) -> String {
    let inputs = format!("{{name: {{type: static, value: {name}}}, x: {{type: javascript, expr: {x:?}}}}}");
    format!("{{id: {id:?}, value: {{type: script, path: f/a/step, input_transforms: {inputs}}}, {options}}}")
}

fn flow(modules: &[String]) -> String {
    format!("modules: [{}]", modules.join(", "))
}

fn record_of(output: Output) -> Value {
    serde_json::from_str(&output.stdout).unwrap_or_else(|_| panic!("{output:#?}"))
}

fn run(root: &TempDir, target: &str, flags: &[&str]) -> Value {
    let is_test = flags.iter().any(|flag| ["--stub", "--answer", "--skip-waits"].contains(flag));
    let test: &[&str] = if is_test { &["--test"] } else { &[] };
    record_of(stepbox(root, &[&["run", target, "--json"], flags, test].concat()))
}

/// The record of the function `name`.
fn call(root: &TempDir, name: &str, x: Value, flags: &[&str]) -> Value {
    run(root, "f/a/step", &[&["--args", &json!({"name": name, "x": x}).to_string()], flags].concat())
}

#[track_caller]
fn ok(record: &Value) -> &Value {
    assert_eq!(record["status"], "ok", "{record:#}");
    &record["result"]
}

#[track_caller]
fn assert_fails(record: &Value, kind: &str, words: &str) {
    let error = &record["error"];
    assert!(error["kind"] == kind && error["message"].as_str().unwrap().contains(words), "{kind} {words}: {record:#}");
}

#[track_caller]
fn assert_warns(record: &Value, words: &str) {
    assert!(record["warnings"].to_string().contains(words), "{words}: {record:#}");
}

fn answer(root: &TempDir, run: &str, interaction: &str) -> Output {
    stepbox(root, &["runs", "answer", run, interaction, "--approver", "ada", "--json"])
}

#[test]
fn progress_never_goes_back_and_only_a_change_costs_a_call() {
    for root in in_both(&[]) {
        let record = call(&root, "progress", Value::Null, &[]);
        assert_eq!(ok(&record), &json!([null, 50, 99]));
        assert_eq!(record["calls"].as_array().unwrap().len(), 8);
        assert_eq!(stepbox(&root, &["run", "f/a/step", "-a", "name=progress"]).stderr, "0%\n25%\n50%\n99%\n");
    }
}

#[test]
fn a_job_knows_its_parent_and_its_root() {
    for root in in_both(&[("f/a/x.flow.yaml", &flow(&[module("a", "family", "null", "")]))]) {
        for (record, root_key) in [(call(&root, "family", Value::Null, &[]), "own"), (run(&root, "f/a/x", &[]), "flow")]
        {
            let ids = ok(&record);
            assert!(ids[root_key].is_string() && ids["root"] == ids[root_key] && ids["parent"] == ids["flow"], "{ids}");
            assert_eq!(ids["child"], json!({"own": ids["started"], "root": ids["root"], "parent": ids["own"]}));
        }
    }
}

#[test]
fn only_the_user_of_the_run_has_an_email() {
    for root in in_both(&[]) {
        assert_eq!(ok(&call(&root, "email", Value::Null, &[])), "stepbox@stepbox.invalid");
        assert_fails(&call(&root, "email", json!("ada"), &[]), "unsupported", "no user ada");
    }
}

#[test]
fn user_state_and_jobs_outlast_parking_and_a_secret_in_them_is_sealed() {
    let modules = [
        module("a", "remember_secret", "null", ""),
        module("b", "leave", "'echo'", APPROVAL),
        module("c", "recall", "null", ""),
        module("d", "wait", "results.b", ""),
        module("e", "echo", "[results.c.length, results.c, results.d]", ""),
    ];
    for root in in_both(&[("f/a/x.flow.yaml", &flow(&modules))]) {
        assert_eq!(run(&root, "f/a/x", &[])["status"], "waiting");
        assert!(!lies_in_clear(&root.path().join(".state"), "the-secret-token"));
        assert_eq!(ok(&record_of(answer(&root, "last", "b"))), &json!([16, "***", "left behind"]));
        assert_eq!(stepbox(&root, &["runs", "replay", "last"]).code, 0);
    }
}

#[test]
fn user_state_needs_a_flow_and_is_bounded() {
    for root in in_both(&[("f/a/x.flow.yaml", &flow(&[module("a", "remember_much", "flow_input", "")]))]) {
        let alone = call(&root, "recall", Value::Null, &[]);
        assert_eq!(ok(&alone), &Value::Null);
        assert_warns(&alone, "does not run in a flow");
        for args in [r#"{"keys": 5, "bytes": 1000000}"#, r#"{"keys": 1001, "bytes": 1}"#] {
            assert_fails(
                &run(&root, "f/a/x", &["--args", args, "--max-calls", "2000"]),
                "exception",
                "1000 keys and 4MiB",
            );
        }
    }
}

#[tokio::test]
async fn an_outsider_starts_only_what_is_granted_and_reads_only_its_own_jobs() {
    let root = workspace(JAVASCRIPT, &[]);
    let workspace = Workspace::open(&root).unwrap();
    let mut options = workspace.run_options(None).unwrap();
    let start = "import * as wmill from 'windmill-client';\n";
    let outsider = |body: &str| {
        let code = format!("{start}{}", source(Language::JavaScript, body));
        workspace.outside_step(Language::JavaScript, "code.js", code).unwrap()
    };
    for body in ["await wmill.runScriptByPathAsync('f/a/step')", "await wmill.runFlowAsync('f/a/x')"] {
        failure(&EXECUTOR.run(&outsider(body), "{}", &options).await, ErrorKind::Denied, "may not use f/a/");
    }
    options.grants.allow_variables("f/a/step").unwrap();
    let read = "return wmill.waitJob(await wmill.runScriptByPath('f/a/step', {name: 'leave', x: 'echo'}))";
    let own = "return wmill.waitJob(await wmill.runScriptByPathAsync('f/a/step', {name: 'echo', x: 1}))";
    assert_eq!(result(&EXECUTOR.run(&outsider(own), "{}", &options).await), 1);
    failure(&EXECUTOR.run(&outsider(read), "{}", &options).await, ErrorKind::Denied, "own code has started");
}

#[tokio::test]
async fn an_outsider_neither_reads_nor_replaces_the_user_state_of_the_workspaces_code() {
    let root = workspace(JAVASCRIPT, &[("f/a/x.flow.yaml", &flow(&[module("a", "echo", "1", "")]))]);
    let workspace = Workspace::open(&root).unwrap();
    let mut options = workspace.run_options(None).unwrap();
    options.grants.allow_variables("f/a/step").unwrap();
    let run = async |action: &str| {
        let code = format!(
            "import * as wmill from 'windmill-client';
            export async function main(name, x) {{
              await wmill.runScriptByPath('f/a/step', {{name: 'remember', x: 1}});
              return {action};
            }}"
        );
        let flow = workspace.flow("f/a/x").unwrap().with_outside_source("a", code).unwrap();
        EXECUTOR.run_flow(&flow, "{}", &options).await
    };
    for action in ["wmill.getFlowUserState('key')", "wmill.setFlowUserState('key', 1)"] {
        failure(&run(action).await, ErrorKind::Denied, "own code has set this key");
    }
    assert_eq!(result(&run("wmill.setFlowUserState('own', 1).then(() => wmill.getFlowUserState('own'))").await), 1);
}

#[test]
fn jobs_overlap_and_many_wait_their_turn() {
    for root in in_both(&[]) {
        assert_eq!(ok(&call(&root, "overlap", Value::Null, &[])), &json!([["left", 40], ["right", 40]]));
        assert_eq!(ok(&call(&root, "many", json!(70), &[])), &json!((0..70).collect::<Vec<_>>()));
        assert_fails(&call(&root, "many", json!(70), &["--max-calls", "20"]), "denied", "too many calls");
    }
}

#[test]
fn a_job_can_be_polled_also_where_sleeps_are_skipped_and_in_a_replay() {
    for root in in_both(&[]) {
        let skipping = ["--now", "2025-01-01T00:00:00Z", "--skip-waits", "--max-calls", "5"];
        assert_eq!(ok(&call(&root, "poll", json!("echo"), &skipping)), &json!([true, "text"]));
        let record = call(&root, "poll", json!("fail"), &["--record"]);
        assert_eq!((ok(&record), &record["warnings"]), (&json!([false, "text"]), &json!([])));
        assert_eq!(stepbox(&root, &["runs", "replay", "last"]).code, 0);
    }
}

#[test]
fn a_step_ends_after_its_jobs_and_warns_of_a_failure_that_it_did_not_read() {
    for root in in_both(&[]) {
        assert_eq!(call(&root, "leave", json!("echo"), &[])["logs"], "echo left behind\n");
        let thrown = call(&root, "leave_and_fail", Value::Null, &[]);
        assert_fails(&thrown, "exception", "own failure");
        assert_eq!(thrown["logs"], "echo left behind\n");
        let unread = call(&root, "leave", json!("fail"), &[]);
        assert!(ok(&unread).is_string());
        assert_warns(&unread, "a job of f/a/step failed");
    }
}

#[test]
fn a_job_ends_with_the_deadline_of_its_step_or_when_it_is_cancelled() {
    let roots = in_both(&[]);
    for root in &roots {
        let late = call(root, "leave", json!("hang"), &["--timeout", "3s"]);
        assert_fails(&late, "timeout", "");
        assert_warns(&late, "was stopped with the step");
        let cancelled = json!(["RUNNING", true, "the job was cancelled: enough"]);
        assert_eq!(ok(&call(root, "cancel", Value::Null, &[])), &cancelled);
    }
    assert_eq!(ok(&call(&roots[0], "give_up", Value::Null, &[])), true);
}

/// The names of the record's calls of this kind that have set something.
fn set_by<'a>(record: &'a Value, kind: &str) -> Vec<&'a str> {
    let calls = record["calls"].as_array().unwrap().iter();
    let setting = calls.filter(|call| call["kind"] == kind && call["args"]["action"] == "set");
    setting.map(|call| call["name"].as_str().unwrap()).collect()
}

#[test]
fn what_was_stopped_leaves_its_logs_and_calls_in_the_record() {
    let modules =
        [module("a", "echo", "1", ""), module("b", "remember", "1", ""), module("c", "linger", "'outer'", "")];
    let root = workspace(PYTHON, &[("f/a/inner.flow.yaml", &flow(&modules))]);

    let nested = call(&root, "cancel_when_set", json!("start_and_linger"), &[]);
    assert_eq!((ok(&nested), &nested["logs"]), (&Value::Null, &json!("lingering\nlingering\n")));
    assert_eq!(set_by(&nested, "resource"), ["f/a/outer", "f/a/inner"]);

    let in_flow = call(&root, "cancel_when_set", json!("f/a/inner"), &[]);
    assert_eq!((ok(&in_flow), &in_flow["logs"]), (&Value::Null, &json!("echo 1\nlingering\n")));
    assert_eq!((set_by(&in_flow, "user_state"), set_by(&in_flow, "resource")), (vec!["key"], vec!["f/a/outer"]));

    let late = call(&root, "await_script", json!({"name": "linger", "x": "late"}), &["--timeout", "5s"]);
    assert_fails(&late, "timeout", "");
    assert_eq!((set_by(&late, "resource"), &late["logs"]), (vec!["f/a/late"], &json!("lingering\n")));
}

#[test]
fn jobs_share_the_calls_of_their_step_and_an_awaited_script_has_its_own() {
    let root = workspace(PYTHON, &[]);
    let made = |name: &str, x: Value| {
        let record = call(&root, name, x, &["--max-calls", "30"]);
        ok(&record);
        record["calls"].as_array().unwrap().len()
    };
    let spending = json!({"name": "spend", "x": 100});
    assert_eq!(made("spend_in_jobs", spending.clone()), 30);
    assert_eq!(made("spend_in_jobs", json!({"name": "await_script", "x": spending})), 30);
    assert_eq!(made("await_script", spending), 31);
}

#[test]
fn logs_that_a_job_has_lost_count_as_lost() {
    let record = call(&workspace(PYTHON, &[]), "leave", json!("echo"), &["--max-logs", "4"]);
    assert_eq!((&record["logs"], &record["logs_truncated"]), (&json!("echo"), &json!(true)));
}

#[test]
fn what_cannot_be_started_or_found_is_named() {
    for root in in_both(&[]) {
        assert_fails(&call(&root, "schedule", Value::Null, &[]), "unsupported", "scheduled for later");
        assert_fails(&call(&root, "wait", json!("nobody"), &[]), "exception", "there is no job nobody");
        let absent = call(&root, "start_flow", json!({"path": "f/a/absent"}), &[]);
        assert!(absent["error"]["message"].as_str().unwrap().contains("has no flow f/a/absent"), "{absent}");
        assert_eq!(absent["calls"].as_array().unwrap().len(), 1);
    }
}

#[tokio::test]
async fn a_turn_of_a_session_ends_after_its_jobs() {
    let root = workspace(JAVASCRIPT, &[]);
    let mut options = Workspace::open(&root).unwrap().run_options(None).unwrap();
    options.grants.allow_variables("f/a/step").unwrap();
    let turns = [
        "import * as wmill from 'windmill-client';
         await wmill.runScriptByPathAsync('f/a/step', {name: 'echo', x: 1}); 2",
        "import wmill\nwmill.run_script_by_path_async('f/a/step', {'name': 'echo', 'x': 1})\n2",
    ];
    for (language, code) in BOTH.into_iter().zip(turns) {
        let record = session(language).run(code, "{}", &options).await;
        assert_eq!((result(&record), &*record.logs), (json!(2), "echo 1\n"));
    }
}

#[test]
fn a_started_flow_takes_its_arguments_as_data_and_is_gated_and_stubbed_by_its_path() {
    let inner = flow(&[module("a", "echo", "flow_input.x", "")]);
    for root in in_both(&[("f/a/inner.flow/flow.yaml", &inner)]) {
        for name in ["run_flow", "start_flow"] {
            let outer = flow(&[module("a", name, "({path: 'f/a/inner.flow', args: {x: 0}})", "")]);
            std::fs::write(root.path().join("f/a/x.flow.yaml"), outer).unwrap();
            let with = |flags: &[&str]| run(&root, "f/a/x", flags);
            let record = with(&[]);
            assert!(record["calls"][0]["kind"] == "flow" && record["calls"][0]["name"] == "f/a/inner", "{record}");
            assert_fails(&with(&["--refuse", "tool:f/a/inner"]), "denied", "does not allow it");
            assert_eq!(ok(&with(&["--stub", "f/a/inner=1"])), 1);
            assert_eq!(ok(&with(&["--stub", "f/a/inner/a=2"])), 2);
            let given = json!({"path": "f/a/inner", "args": {"x": 0}});
            assert_eq!(ok(&call(&root, name, given, &["--stub", "a=3"])), 0, "a bare id is not the inner step's");
        }
    }
    let python = "import wmill\ndef main(): return wmill.run_flow('f/a/inner', {'x': '$var:f/a/token'})";
    let root = workspace(PYTHON, &[("f/a/inner.flow.yaml", &inner), ("f/a/caller.py", python)]);
    assert_eq!(ok(&run(&root, "f/a/caller", &[])), "$var:f/a/token");
}

#[test]
fn a_started_flow_shares_user_state_unless_it_is_detached() {
    let modules = [
        module("a", "remember", "'shared'", ""),
        module("b", "run_flow", "({path: 'f/a/inner'})", ""),
        module("c", "start_flow", "({path: 'f/a/inner'})", ""),
        module("d", "echo", "[results.b, results.c]", ""),
    ];
    let inner = flow(&[module("a", "recall", "null", "")]);
    for root in in_both(&[("f/a/x.flow.yaml", &flow(&modules)), ("f/a/inner.flow.yaml", &inner)]) {
        assert_eq!(ok(&run(&root, "f/a/x", &[])), &json!(["shared", null]));
    }
}

#[test]
fn a_started_flow_stays_within_the_limits_of_its_step() {
    let each = |options: &str, body: String| {
        let iterator = "{type: javascript, expr: 'Array(60).fill(0)'}";
        format!(
            "modules: [{{id: each, value: {{type: forloopflow, iterator: {iterator}, {options} modules: [{body}]}}}}]"
        )
    };
    let root = workspace(
        JAVASCRIPT,
        &[
            ("f/a/cycle.flow.yaml", &flow(&[module("a", "run_flow", "({path: 'f/a/cycle'})", "")])),
            ("f/a/sleepy.flow.yaml", &flow(&[module("a", "echo", "1", "sleep: 3600"), module("b", "echo", "1", "")])),
            ("f/a/chatty.flow.yaml", &each("", module("a", "recall", "null", ""))),
            ("f/a/wide.flow.yaml", &each("parallel: true,", module("a", "poll", "'echo'", ""))),
        ],
    );
    let start = |path: &str, flags: &[&str]| call(&root, "start_flow", json!({"path": path}), flags);
    assert_fails(&start("f/a/cycle", &[]), "denied", "at most 8 deep");
    assert_fails(&start("f/a/sleepy", &["--timeout", "2s"]), "timeout", "");
    let chatty = start("f/a/chatty", &["--max-calls", "10"]);
    assert_fails(&chatty, "denied", "too many calls");
    assert!(chatty["calls"].as_array().unwrap().len() < 20, "{chatty}");
    assert_eq!(ok(&start("f/a/wide", &[])).as_array().unwrap().len(), 60);
}

#[test]
fn an_approval_in_a_started_flow_needs_the_answer_of_a_test() {
    let inner = flow(&[module("a", "echo", "1", APPROVAL), module("b", "echo", "resume", "")]);
    for root in in_both(&[("f/a/inner.flow.yaml", &inner)]) {
        let with = |flags: &[&str]| call(&root, "run_flow", json!({"path": "f/a/inner"}), flags);
        assert_fails(&with(&[]), "unsupported", "f/a/inner/a waits for an approval");
        assert_eq!(ok(&with(&["--answer", "f/a/inner/a=7"])), 7);
    }
}

#[test]
fn a_saved_case_has_stubs_for_jobs_and_flows() {
    let modules = [
        module("a", "leave", "'echo'", ""),
        module("b", "wait", "results.a", ""),
        module("c", "start_flow", "({path: 'f/a/inner'})", ""),
        module("d", "echo", "[results.b, results.c]", ""),
    ];
    // The script that the flow's steps run must not be the one that is stubbed.
    let step = JAVASCRIPT.1.replace(r#"Async("f/a/step""#, r#"Async("f/a/other""#);
    let files = [
        ("f/a/x.flow.yaml", &*flow(&modules)),
        ("f/a/inner.flow.yaml", &flow(&[module("a", "echo", "5", "")])),
        ("f/a/other.js", JAVASCRIPT.1),
    ];
    let root = workspace(("f/a/step.js", &step), &files);
    assert_eq!(ok(&run(&root, "f/a/x", &[])), &json!(["left behind", 5]));
    assert_eq!(stepbox(&root, &["runs", "save", "last", "f/a/x.test.yaml"]).code, 0);
    assert!(std::fs::read_to_string(root.path().join("f/a/x.test.yaml")).unwrap().contains("left behind"));
    for file in ["f/a/other.js", "f/a/inner.flow.yaml"] {
        std::fs::remove_file(root.path().join(file)).unwrap();
    }
    let tested = stepbox(&root, &["test"]);
    assert_eq!(tested.code, 0, "{tested:#?}");
}

/// The run, the interaction and the action, as a server would read them.
fn parts_of(link: &Value) -> Vec<String> {
    let path = link.as_str().unwrap().strip_prefix("https://hooks.test/").unwrap();
    let decoded = |part: &str| {
        [("%2F", "/"), ("%3F", "?"), ("%5B", "["), ("%5D", "]")]
            .iter()
            .fold(part.to_owned(), |part, (code, character)| part.replace(code, character))
    };
    path.split('/').map(decoded).collect()
}

#[test]
fn a_link_answers_its_own_approval_and_no_other() {
    // An inner step has the id of the outer one, and that is also the number of an interaction.
    let body = [module("1", "links", "null", APPROVAL), module("b", "echo", "flow_input.iter.index", "")].join(", ");
    let each = format!(
        "{{id: each, value: {{type: forloopflow, parallel: true, iterator: {{type: static, value: [0, 0]}}, \
         modules: [{body}]}}}}"
    );
    for root in in_both(&[("f/a/x.flow.yaml", &flow(&[module("1", "links", "null", APPROVAL), each]))]) {
        let open = || stepbox(&root, &["runs", "interactions", "last", "--json"]).json(0);
        let record = run(&root, "f/a/x", &["--resume-url", TEMPLATE]);
        assert_eq!(record["warnings"], json!([]));
        let links = open()[0]["context"].clone();
        let first = parts_of(&links["resume"]);
        assert_eq!((&*first[0], &*first[2]), (record["run_id"].as_str().unwrap(), "resume"));
        assert_eq!([&parts_of(&links["cancel"])[2], &parts_of(&links["approvalPage"])[2]], ["cancel", "approve"]);
        assert_eq!(answer(&root, &first[0], &first[1]).code, 3);

        let second = open().as_array().unwrap().iter().find(|it| it["address"] == "each[1]/1~2").cloned().unwrap();
        let second = parts_of(&second["context"]["resume"]);
        assert_eq!(answer(&root, &second[0], &second[1]).code, 3);
        for used in [first, second] {
            answer(&root, &used[0], &used[1]).complains(2, "does not name one interaction");
        }
        assert_eq!(open().as_array().unwrap().iter().map(|it| &it["address"]).collect::<Vec<_>>(), ["each[0]/1~2"]);
    }
}

#[test]
fn a_link_that_leads_nowhere_is_warned_of() {
    for root in in_both(&[]) {
        assert_warns(&call(&root, "links", Value::Null, &[]), "--resume-url");
        let record = call(&root, "links", json!("a&b {run}"), &["--resume-url", &format!("{TEMPLATE}?k=1#top")]);
        assert_warns(&record, "nothing to answer");
        assert_eq!(ok(&record)["resume"], "https://hooks.test/none/none/resume?k=1&approver=a%26b%20%7Brun%7D#top");
    }
}

#[test]
fn objects_are_written_read_and_deleted() {
    for root in in_both(&[]) {
        let expected = json!(["a/b.bin", [0, 255, 10], {"s3": "x/y", "storage": "other"}]);
        assert_eq!(ok(&call(&root, "objects", Value::Null, &[])), &expected);
        assert_eq!(std::fs::read_to_string(root.path().join(".stepbox/s3/text.txt")).unwrap(), "é");
        assert_eq!(ok(&call(&root, "load", json!({"s3": "text.txt"}), &[])), "é");
        assert_eq!(call(&root, "load", json!("s3:///a/b.bin"), &[])["error"]["name"], "NotFound");
        assert_fails(&call(&root, "load", json!("text.txt"), &[]), "exception", "s3:///KEY");
        assert_fails(&call(&root, "load", json!({}), &[]), "exception", "needs its key");
    }
}

#[test]
fn connection_settings_come_from_a_resource() {
    let bucket = "value: {bucket: b, region: r, endPoint: s3.test, port: 9000, useSSL: false, accessKey: \"it's\", \
                  secretKey: s, pathStyle: true}";
    let roots = in_both(&[("f/a/bucket.resource.yaml", bucket)]);
    let [python, javascript] = roots.each_ref().map(|root| call(root, "settings", json!("f/a/bucket"), &[]));
    let boto3 = json!({
        "endpoint_url": "http://s3.test:9000", "region_name": "r", "use_ssl": false,
        "aws_access_key_id": "it's", "aws_secret_access_key": "s",
    });
    assert_eq!(ok(&python)[0], boto3);
    assert!(ok(&python)[1].as_str().unwrap().contains("SET s3_access_key_id='it''s';"));
    assert_eq!(ok(&javascript)["endPoint"], "s3.test");
    for root in roots {
        assert_fails(&call(&root, "settings", json!(""), &[]), "unsupported", "path of an s3 resource");
    }
}

#[test]
fn any_function_can_be_stubbed_and_the_record_leaves_values_out() {
    let stubs =
        ["wmill.get_variable=\"a\"", "wmill.getIdToken=\"b\"", "wmill.load_s3_file=\"c\"", "wmill.set_variable=null"];
    let flags: Vec<_> = stubs.iter().flat_map(|stub| ["--stub", stub]).chain(["--record"]).collect();
    let roots = in_both(&[]);
    for root in &roots {
        let record = call(root, "stubbed", Value::Null, &flags);
        assert_eq!((ok(&record), &record["warnings"]), (&json!(["a", "b", "c"]), &json!([])));
        assert_eq!(record["calls"][0]["args"], json!({"path": "f/a/x"}));
        assert_eq!(stepbox(root, &["runs", "replay", "last"]).code, 0);
        assert_fails(&call(root, "lacking", Value::Null, &[]), "unsupported", "with the stub wmill.get");
    }
    let record = call(&roots[1], "service", Value::Null, &["--stub", "wmill.VariableService.createVariable=1"]);
    assert_eq!((ok(&record), &record["calls"][0]["args"]), (&json!(1), &json!({"workspace": "w"})));
}

#[test]
fn the_clients_take_the_other_forms_that_windmills_take() {
    let [python, javascript] = in_both(&[]);
    assert_eq!(ok(&call(&python, "on_the_class", json!("text"), &[])), &json!(["text", "text"]));
    assert_fails(&call(&python, "raw_request", Value::Null, &[]), "unsupported", "wmill.client");
    assert_eq!(ok(&call(&javascript, "base64", json!([1, 2]), &[])), &json!(["AQI=", "AQI="]));
}

#[test]
fn a_task_runs_in_place_with_a_warning() {
    for root in in_both(&[]) {
        let record = call(&root, "tasks", json!(1), &[]);
        assert_eq!(ok(&record), 1);
        assert_warns(&record, "the task echo ran inside this step");
    }
}

/// The line and name of each warning about the client.
fn lacking_names(file: &str, source: &str) -> Vec<(u64, String)> {
    let root = folder(&[("stepbox.toml", ""), (file, source)]);
    let found = record_of(stepbox(&root, &["validate", "--json"]));
    let lacking = |problem: &Value| {
        let name = problem["message"].as_str()?.strip_prefix("stepbox lacks wmill.")?.split(';').next()?;
        Some((problem["line"].as_u64()?, name.to_owned()))
    };
    found["problems"]
        .as_array()
        .unwrap()
        .iter()
        .map(|problem| lacking(problem).unwrap_or_else(|| panic!("{problem}")))
        .collect()
}

#[test]
fn validate_gives_the_line_of_each_name_that_is_lacking() {
    let python = "import wmill as w
from wmill import datatable, S3Object, ducklake as unused
def other(client): return client.get('x')
def main(x: w.DataTableClient):
    own = w.Windmill()
    own.get_job(own.workspace), S3Object(), w.s3_types
    own.post('x')
    datatable().query()
    w.get_id_token('a'), w.get_id_token('b')
    client = w.Windmill()";
    let expected = [(7, "post"), (8, "datatable"), (9, "get_id_token")].map(|(line, name)| (line, name.to_owned()));
    assert_eq!(lacking_names("f/a/x.py", python), expected);

    let typescript = "import * as w from 'windmill-client@1';
        import { S3Object, JobService, datatable } from 'windmill-client';
        const other = (w: any) => w.anything;
        export async function main(x: S3Object, y: w.Resource) {
          await JobService.getJob(x), w.waitJob(x);
          await JobService.listJobs();
          datatable();
          w.FlowService.listFlows();
          const { getIdToken } = await import('windmill-client');
          getIdToken();
        }";
    let expected = [(6, "JobService.listJobs"), (7, "datatable"), (8, "FlowService.listFlows"), (10, "getIdToken")];
    assert_eq!(lacking_names("f/a/x.ts", typescript), expected.map(|(line, name)| (line, name.to_owned())));
}

#[test]
fn validate_knows_each_name_that_the_clients_have() {
    let listers = [
        ("py", "import wmill\n", "def main(): return wmill.__all__", "def main():\n  "),
        (
            "js",
            "import wmill from 'windmill-client';\n",
            "export const main = () => Object.keys(wmill)",
            "export const main = () =>",
        ),
    ];
    for (ending, import, lister, start) in listers {
        let file = format!("f/a/x.{ending}");
        let record = run(&folder(&[("stepbox.toml", ""), (&file, &format!("{import}{lister}"))]), "f/a/x", &[]);
        let names = ok(&record).as_array().unwrap().iter().filter_map(Value::as_str);
        let uses: Vec<_> =
            names.filter(|name| !["json", "os"].contains(name)).map(|name| format!("wmill.{name}")).collect();
        assert!(uses.len() > 40, "{uses:?}");
        let found = lacking_names(&file, &format!("{import}{start}[{}, wmill.absent]", uses.join(", ")));
        assert_eq!(found.iter().map(|(_, name)| name).collect::<Vec<_>>(), ["absent"]);
    }
}
