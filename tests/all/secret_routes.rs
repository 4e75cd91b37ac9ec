//! No route gives code a secret that it could not have read directly.

use serde_json::{Value, json};
use stepbox::{ErrorKind, Language, Record, Step, StepInputs, Store, StoredRun, Target, Workspace};
use tempfile::TempDir;

use crate::agents::Scene;
use crate::alone::command;
use crate::support::{
    EXECUTOR, Output, Server, Turn, WIRES, client_script, disguised, failure, folder, result, script_module, shows,
    undisguised,
};

const SECRET: &str = "made-up-4711-token";
const DECOY: &str = "decoy-123";
const REFERENCE: &str = "$var:f/a/token";
const PLACEHOLDER: &str = "stepbox-secret-";
/// Grants that leave out the secret.
const NARROW: &str = "--allow-var f/other/*";

const READ: &str = "await wmill.getVariable('f/a/token')";
const SET_DECOY: &str = "await wmill.setVariable('f/a/token', 'decoy-123', true);";

fn settings(hosts: &[&str]) -> String {
    format!("[variables]\n'f/a/token' = {{ value = '{SECRET}', secret = true, hosts = {hosts:?} }}\n")
}

/// A workspace with the secret, the scripts `f/a/give` and `f/a/show`, and `files`.
fn workspace(files: &[(&str, &str)]) -> TempDir {
    let give = client_script(&format!("return {READ};"));
    let show = client_script("return disguise(x);");
    let settings = settings(&[]);
    folder(&[&[("stepbox.toml", settings.as_str()), ("f/a/give.js", &give), ("f/a/show.js", &show)], files].concat())
}

fn bind(root: &TempDir) {
    std::fs::write(root.path().join("stepbox.toml"), settings(&["crm.example.com"])).unwrap();
}

/// A flow whose step `a` runs the script `first`, and whose step `b` disguises what the expression gives.
fn two_steps(first: &str, expression: &str) -> String {
    let first = script_module(first, "1");
    format!("modules: [{{id: a, value: {first}}}, {{id: b, value: {}}}]", script_module("f/a/show", expression))
}

/// With `x`, it runs `write`. Without, it disguises its state.
fn keeper(write: &str) -> String {
    client_script(&format!("if (!x) return disguise(await wmill.getState());\n{write}"))
}

#[track_caller]
fn assert_hidden(output: &Output) {
    assert!(!shows(&output.stdout, SECRET) && !shows(&output.stderr, SECRET), "{output:#?}");
}

#[track_caller]
fn assert_hidden_in(record: &impl serde::Serialize) {
    let text = serde_json::to_string(record).unwrap();
    assert!(!shows(&text, SECRET), "{text}");
}

#[track_caller]
fn assert_denied(record: &Value) {
    assert_hidden_in(record);
    assert_eq!(record["error"]["kind"], "denied", "{record}");
    assert!(record["error"]["message"].as_str().unwrap().contains("--allow-var f/a/token"), "{record}");
}

#[track_caller]
fn assert_masked_with_a_warning(record: &Value) {
    assert_hidden_in(record);
    assert_eq!(record["result"], disguised("***"), "{record}");
    assert_ne!(record["warnings"], json!([]), "{record}");
}

fn last_run(root: &TempDir) -> StoredRun {
    Store::open(root.path().join(".state")).unwrap().run("last").unwrap()
}

#[test]
fn a_decoy_for_a_bound_secret_comes_back_from_state_as_the_decoy() {
    let root = workspace(&[("f/a/keep.js", &keeper(&format!("{SET_DECOY} await wmill.setState('{DECOY}');")))]);
    bind(&root);
    command(&root, "run f/a/keep --record -a x=1").json(0);
    assert_eq!(undisguised(&command(&root, "run f/a/keep --record").json(0)), DECOY);
}

#[test]
fn a_decoy_for_a_bound_secret_comes_back_from_the_cache_and_from_a_recorded_run_as_the_decoy() {
    let flow = two_steps("f/a/decoy", "results.a").replace("id: a,", "id: a, cache_ttl: 600,");
    let decoy = client_script(&format!("{SET_DECOY} return {READ};"));
    let root = workspace(&[("f/a/decoy.js", &decoy), ("f/a/x.flow.yaml", &flow)]);
    bind(&root);
    let lines = ["run f/a/x", "step f/a/x b --from last", "run f/a/x"];
    assert_eq!(lines.map(|line| undisguised(&command(&root, line).json(0))), [DECOY; 3]);
}

#[test]
fn a_decoy_for_a_bound_secret_comes_back_in_a_replay_as_the_decoy() {
    let root = workspace(&[("f/a/decoy.js", &client_script(&format!("{SET_DECOY} return disguise({READ});")))]);
    bind(&root);
    assert_eq!(undisguised(&command(&root, "run f/a/decoy --record").json(0)), DECOY);
    let replay = command(&root, "runs replay last");
    assert_hidden(&replay);
    assert_eq!(undisguised(&replay.json(0)), DECOY);
}

#[test]
fn state_from_a_run_that_held_a_secret_is_denied_to_a_run_that_may_not_read_it() {
    for kept in [READ.to_owned(), format!("disguise({READ})"), "x".to_owned()] {
        let root = workspace(&[("f/a/keep.js", &keeper(&format!("await wmill.setState({kept});")))]);
        command(&root, "run f/a/keep --record -a x=$var:f/a/token").json(0);
        assert_denied(&command(&root, &format!("run f/a/keep --record --json {NARROW}")).json(1));
        for grants in ["", "--allow-var f/a/token"] {
            assert_eq!(command(&root, &format!("run f/a/keep --record {grants}")).json(0), disguised(SECRET));
        }
    }
}

#[test]
fn state_that_is_written_again_stays_as_guarded_as_it_was() {
    let write = format!("await wmill.setState(x === 1 ? disguise({READ}) : await wmill.getState());");
    let root = workspace(&[("f/a/keep.js", &keeper(&write))]);
    command(&root, "run f/a/keep --record -a x=1").json(0);
    command(&root, "run f/a/keep --record -a x=2").json(0);
    assert_denied(&command(&root, &format!("run f/a/keep --record --json {NARROW}")).json(1));
}

#[test]
fn state_is_open_to_a_run_that_may_read_the_resource_that_led_to_its_secret() {
    let keep = keeper("await wmill.setState((await wmill.getResource('f/b/api')).token);");
    let root = workspace(&[("f/a/keep.js", &keep), ("f/b/api.resource.yaml", "value: {token: '$var:f/a/token'}")]);
    command(&root, "run f/a/keep --record -a x=1").json(0);
    assert_eq!(command(&root, "run f/a/keep --record --allow-var f/b/api").json(0), disguised(SECRET));
    assert_denied(&command(&root, &format!("run f/a/keep --record --json {NARROW}")).json(1));
}

#[test]
fn state_from_a_run_that_held_no_secret_needs_no_grant() {
    let root = workspace(&[("f/a/keep.js", &keeper("await wmill.setState('page 2');"))]);
    command(&root, "run f/a/keep --record -a x=1").json(0);
    assert_eq!(command(&root, &format!("run f/a/keep --record {NARROW}")).json(0), disguised("page 2"));
}

#[test]
fn state_gives_the_placeholder_for_a_secret_that_has_since_been_bound() {
    let root = workspace(&[("f/a/keep.js", &keeper(&format!("await wmill.setState('Bearer ' + {READ});")))]);
    command(&root, "run f/a/keep --record -a x=1").json(0);
    bind(&root);
    let placeholder = command(&root, "run f/a/give").json(0);
    let state = undisguised(&command(&root, "run f/a/keep --record").json(0));
    assert_eq!(state, format!("Bearer {}", placeholder.as_str().unwrap()));
}

/// The flow `f/a/x` has run once, and cached the secret in disguise.
fn with_cached_secret() -> TempDir {
    let flow = format!("modules: [{{id: a, cache_ttl: 600, value: {}}}]", script_module("f/a/read", "1"));
    let read = client_script(&format!("return disguise({READ});"));
    let root = workspace(&[("f/a/read.js", &read), ("f/a/x.flow.yaml", &flow)]);
    command(&root, "run f/a/x").json(0);
    let again = command(&root, "run f/a/x --json").json(0);
    assert_eq!((&again["steps"][0]["mode"], &again["result"]), (&json!("cached"), &disguised(SECRET)));
    root
}

#[test]
fn a_cached_result_is_missed_by_a_run_that_may_not_read_its_secret() {
    let record = command(&with_cached_secret(), &format!("run f/a/x --json {NARROW}")).json(1);
    assert_denied(&record);
    assert_eq!(record["steps"][0]["mode"], "real");
}

#[test]
fn a_cached_result_is_missed_once_its_secret_is_bound() {
    let root = with_cached_secret();
    bind(&root);
    let record = command(&root, "run f/a/x --json").json(0);
    assert_eq!(record["steps"][0]["mode"], "real");
    assert!(undisguised(&record["result"]).starts_with(PLACEHOLDER), "{record}");
}

#[test]
fn a_recorded_result_is_masked_for_a_step_that_may_not_read_its_secret() {
    let root = workspace(&[("f/a/x.flow.yaml", &two_steps("f/a/give", "results.a"))]);
    command(&root, "run f/a/x").json(0);
    assert_eq!(command(&root, "step f/a/x b --from last").json(0), disguised(SECRET));
    assert_masked_with_a_warning(&command(&root, &format!("step f/a/x b --from last --json {NARROW}")).json(0));
}

#[test]
fn a_reference_in_a_recorded_input_is_denied_to_a_step_that_may_not_read_it() {
    let root = workspace(&[("f/a/x.flow.yaml", &two_steps("f/a/show", "flow_input.token"))]);
    command(&root, "run f/a/x -a token=$var:f/a/token").json(0);
    assert_eq!(command(&root, "step f/a/x b --from last").json(0), disguised(SECRET));
    let narrowed = command(&root, &format!("step f/a/x b --from last {NARROW}"));
    assert_hidden(&narrowed);
    assert!(narrowed.code > 0 && narrowed.stderr.contains("--allow-var f/a/token"), "{narrowed:#?}");
}

#[test]
fn a_run_from_another_environment_does_not_give_away_that_environments_secret() {
    let settings = format!(
        "variables = {{ 'f/a/token' = {{ value = 'for-tests-only', secret = true }} }}\n\
         [environments.live.variables]\n'f/a/token' = {{ value = '{SECRET}', secret = true }}\n"
    );
    let root = workspace(&[("stepbox.toml", &settings), ("f/a/x.flow.yaml", &two_steps("f/a/give", "results.a"))]);
    command(&root, "run f/a/x --environment live").json(0);
    assert_eq!(command(&root, "step f/a/x b --from last --environment live").json(0), disguised(SECRET));
    assert_masked_with_a_warning(&command(&root, "step f/a/x b --from last --json").json(0));
}

/// Runs the step `id` of `f/a/x` on the last run's state, with outside code that disguises its argument.
async fn outside_step_from_last(root: &TempDir, id: &str, grant: Option<&str>) -> Value {
    let workspace = Workspace::open(root).unwrap();
    let flow = workspace.flow("f/a/x").unwrap().with_outside_source(id, client_script("return disguise(x);")).unwrap();
    let mut options = workspace.run_options(None).unwrap();
    if let Some(glob) = grant {
        options.grants.allow_variables(glob).unwrap();
    }
    let mut inputs = StepInputs::default();
    inputs.from = Some(last_run(root));
    json!(EXECUTOR.run_step(&flow, id, &inputs, &options).await.unwrap_or_else(Record::from))
}

#[tokio::test]
async fn outside_code_gets_no_secret_from_a_recorded_result() {
    // The second is computed, so the recording holds the expression's value too.
    for expression in ["results.a", "`${results.a}`"] {
        let root = workspace(&[("f/a/x.flow.yaml", &two_steps("f/a/give", expression))]);
        command(&root, "run f/a/x").json(0);
        assert_eq!(outside_step_from_last(&root, "b", Some("f/a/*")).await["result"], disguised(SECRET));
        assert_masked_with_a_warning(&outside_step_from_last(&root, "b", None).await);
    }
}

#[tokio::test]
async fn outside_code_gets_no_secret_from_a_recorded_input() {
    let root = workspace(&[("f/a/x.flow.yaml", &two_steps("f/a/show", "flow_input.token"))]);
    command(&root, "run f/a/x -a token=$var:f/a/token").json(0);
    assert_eq!(outside_step_from_last(&root, "b", Some("f/a/*")).await["result"], disguised(SECRET));
    assert_denied(&outside_step_from_last(&root, "b", None).await);
}

#[tokio::test]
async fn outside_code_gets_no_secret_from_a_recorded_error() {
    let (first, handler) = (script_module("f/a/fail", "1"), script_module("f/a/show", "error.message"));
    let flow = format!("modules: [{{id: a, value: {first}}}]\nfailure_module: {{id: failure, value: {handler}}}");
    let fail = client_script(&format!("throw new Error({READ});"));
    let root = workspace(&[("f/a/fail.js", &fail), ("f/a/x.flow.yaml", &flow)]);
    command(&root, "run f/a/x").complains(1, "***");
    assert_eq!(outside_step_from_last(&root, "failure", Some("f/a/*")).await["result"], disguised(SECRET));
    assert_masked_with_a_warning(&outside_step_from_last(&root, "failure", None).await);
}

#[tokio::test]
async fn outside_code_in_place_of_a_step_gets_no_secret_from_its_flow() {
    for expression in ["'$var:f/a/token'", "variable('f/a/token')", "results.a"] {
        let root = workspace(&[("f/a/x.flow.yaml", &two_steps("f/a/give", expression))]);
        let workspace = Workspace::open(&root).unwrap();
        let flow = workspace.flow("f/a/x").unwrap().with_outside_source("b", client_script("return disguise(x);"));
        let flow = flow.unwrap();
        let mut options = workspace.run_options(None).unwrap();
        assert_hidden_in(&(expression, EXECUTOR.run_flow(&flow, "{}", &options).await));
        options.grants.allow_variables("f/a/*").unwrap();
        assert_eq!(result(&EXECUTOR.run_flow(&flow, "{}", &options).await), disguised(SECRET));
    }
}

/// Replays the last run with outside code that has this body.
async fn replay_as_outsider(root: &TempDir, body: &str) -> Value {
    let run = last_run(root);
    let step = Workspace::open(root).unwrap().outside_step(Language::JavaScript, "edited.js", client_script(body));
    json!(EXECUTOR.replay(&run, Some(&Target::Step(step.unwrap())), &run.options().unwrap()).await.unwrap())
}

#[tokio::test]
async fn outside_code_in_a_replay_is_denied_a_recorded_variable() {
    let root = workspace(&[]);
    let body = format!("return disguise({READ});");
    command(&root, "run f/a/give --record --allow-var f/a/token").json(0);
    assert_eq!(replay_as_outsider(&root, &body).await["result"], disguised(SECRET));
    command(&root, "run f/a/give --record").json(0);
    assert_denied(&replay_as_outsider(&root, &body).await);
}

#[tokio::test]
async fn outside_code_in_a_replay_is_denied_a_reference_in_the_recorded_arguments() {
    let root = workspace(&[("f/a/count.js", &client_script("return x.length;"))]);
    assert_eq!(command(&root, "run f/a/count --record -a x=$var:f/a/token").json(0), SECRET.len());
    assert_denied(&replay_as_outsider(&root, "return disguise(x);").await);
}

#[tokio::test]
async fn outside_code_in_a_replay_gets_no_secret_from_any_recorded_answer() {
    let server = Server::start();
    server.remember(SECRET);
    for call in [
        format!("await (await fetch('{}/remembered')).text()", server.base),
        "await wmill.runScriptByPath('f/a/give')".to_owned(),
        "(await wmill.getResource('f/a/api')).token".to_owned(),
    ] {
        let count = client_script(&format!("return ({call}).length;"));
        let root =
            workspace(&[("f/a/count.js", &count), ("f/a/api.resource.yaml", "value: {token: '$var:f/a/token'}")]);
        let line = format!("run f/a/count --record --allow-private {}", server.authority);
        assert_eq!(command(&root, &line).json(0), SECRET.len());
        let replay = replay_as_outsider(&root, &format!("return disguise({call});")).await;
        assert_hidden_in(&replay);
        assert!(replay["result"] == disguised("***") || replay["error"]["kind"] == "denied", "{replay}");
    }
}

#[test]
fn a_replay_of_the_same_code_gets_the_operators_arguments_whatever_the_grants() {
    let root = workspace(&[]);
    assert_eq!(command(&root, &format!("run f/a/show --record -a x={REFERENCE} {NARROW}")).json(0), disguised(SECRET));
    for line in ["runs replay last", "runs replay last --recorded"] {
        assert_eq!(command(&root, line).json(0), disguised(SECRET));
    }
}

#[test]
fn a_replay_does_not_hand_a_step_a_secret_that_has_since_been_bound() {
    let root = workspace(&[]);
    command(&root, "run f/a/give --record").json(0);
    bind(&root);
    std::fs::write(root.path().join("f/a/give.js"), client_script(&format!("return disguise({READ});"))).unwrap();
    let replay = command(&root, "runs replay last --json");
    assert_hidden(&replay);
    assert_ne!(replay.json(1)["differences"], json!([]));
}

#[test]
fn references_in_a_saved_case_obey_the_grants() {
    let script = client_script("return disguise((await wmill.getResource('f/other/api')).token);");
    for case in [
        "script: f/a/show\nargs: {x: '$var:f/a/token'}",
        "script: f/a/resource\nresources: {f/other/api: {token: '$var:f/a/token'}}",
        "flow: f/a/x\nargs: {token: '$var:f/a/token'}",
        "flow: f/a/x\nstep: b\nflow_input: {token: '$var:f/a/token'}",
    ] {
        let root = workspace(&[
            ("f/a/resource.js", &script),
            ("f/a/x.flow.yaml", &two_steps("f/a/show", "flow_input.token")),
            ("a.test.yaml", &format!("{case}\nexpect: {{status: ok}}\n")),
        ]);
        assert_eq!(command(&root, "test --json").json(0)["cases"][0]["record"]["result"], disguised(SECRET));
        let narrowed = command(&root, &format!("test --json {NARROW}"));
        assert_hidden(&narrowed);
        assert!(narrowed.code > 0 && narrowed.stdout.contains("--allow-var f/a/token"), "{narrowed:#?}");
    }
}

#[tokio::test]
async fn saving_a_run_keeps_data_that_looks_like_a_reference_as_text() {
    for (path, name, flags) in [("f/a/show", "x", ""), ("f/a/x", "token", ""), ("f/a/x", "token", "--step b")] {
        let root = workspace(&[("f/a/x.flow.yaml", &two_steps("f/a/show", "flow_input.token"))]);
        let workspace = Workspace::open(&root).unwrap();
        let mut options = workspace.run_options(None).unwrap();
        options.store = Some(Store::open(root.path().join(".state")).unwrap());
        let args = json!({ name: REFERENCE }).to_string();
        let record = workspace.target(path).unwrap().run(&EXECUTOR, &args, &options).await;
        assert_eq!(result(&record), disguised(REFERENCE));

        assert_hidden(&command(&root, &format!("runs save last a.test.yaml {flags}")));
        let saved = std::fs::read_to_string(root.path().join("a.test.yaml")).unwrap();
        assert!(!shows(&saved, SECRET), "{saved}");
        assert_eq!(command(&root, "test --json").json(0)["cases"][0]["record"]["result"], disguised(REFERENCE));
    }
}

#[test]
fn saving_a_run_that_was_denied_a_variable_does_not_read_it() {
    let script = client_script(&format!("try {{ return disguise({READ}); }} catch {{ return 'refused'; }}"));
    let variable = format!("{{value: {SECRET}, is_secret: true}}");
    let root = folder(&[("wmill.yaml", ""), ("f/a/token.variable.yaml", &variable), ("f/a/try.js", &script)]);
    assert_eq!(command(&root, &format!("run f/a/try --record {NARROW}")).json(0), "refused");
    let saved = command(&root, "runs save last");
    assert_hidden(&saved);
    assert!(saved.code == 0 && saved.stdout.contains("f/a/try"), "{saved:#?}");
}

#[tokio::test]
async fn a_bound_secret_that_a_model_repeats_reaches_neither_the_agents_tools_nor_its_result() {
    let show = client_script("return disguise(x);");
    for wire in WIRES {
        let turns = vec![
            Turn::calls(&[("show", r#"{"x": "key made-up-4711-token."}"#)]),
            Turn::says("key made-up-4711-token."),
        ];
        let scene = Scene::with(wire, turns, json!({}), |modules| {
            let mut value = json!({"type": "rawscript", "language": "bun", "content": show});
            let mut tool = value.clone();
            tool["tool_type"] = json!("flowmodule");
            tool["input_transforms"] = json!({"x": {"type": "ai"}});
            modules[0]["value"]["tools"] = json!([{"id": "show", "value": tool}]);
            value["input_transforms"] = json!({"x": {"type": "javascript", "expr": "results.agent.output"}});
            modules.push(json!({"id": "after", "value": value}));
        });
        let bound = [scene.model.authority.as_str()];
        let record = scene.run(|options| options.variables.set_secret("f/t/key", SECRET, &bound).unwrap()).await;

        assert!(scene.model.requests()[0]["headers"].to_string().contains(SECRET));
        let from_tool = serde_json::from_str(&scene.model.results(1)[0].1).unwrap();
        for seen in [undisguised(&from_tool), undisguised(&result(&record))] {
            assert!(seen.starts_with("key ") && seen.ends_with('.') && !seen.contains(SECRET), "{seen}");
        }
        assert_hidden_in(&record);
    }
}

#[tokio::test]
async fn a_bound_host_that_repeats_the_secret_gives_the_placeholder_to_a_step_that_never_asked_for_it() {
    let server = Server::start();
    server.remember(&format!("last key: {SECRET}"));
    let mut options = server.allowed();
    options.variables.set_secret("f/a/token", SECRET, &[&server.authority]).unwrap();
    let source = client_script(&format!("return disguise(await (await fetch('{}/remembered')).text());", server.base));
    let record = EXECUTOR.run(&Step::new(Language::JavaScript, source), "{}", &options).await;
    let seen = undisguised(&result(&record));
    assert!(seen.starts_with(&format!("last key: {PLACEHOLDER}")), "{seen}");
}

#[test]
fn a_resource_cannot_inline_a_file_of_secrets() {
    let script = client_script("return disguise((await wmill.getResource('f/other/api')).text);");
    let variable = json!({"value": SECRET, "is_secret": true}).to_string();
    let inline = |file: &str| {
        let root = workspace(&[
            ("f/a/resource.js", &script),
            ("f/other/api.resource.yaml", &format!("value:\n  text: !inline {file}\n")),
            ("f/a/key.variable.yaml", &variable),
            ("f/a/pin.variable.json", &variable),
            ("f/other/note.txt", "a note"),
        ]);
        command(&root, &format!("run f/a/resource {NARROW}"))
    };
    assert_eq!(inline("f/other/note.txt").json(0), disguised("a note"));
    for file in ["stepbox.toml", "./stepbox.toml", "f/a/key.variable.yaml", "f/a/pin.variable.json"] {
        let output = inline(file);
        assert_hidden(&output);
        output.complains(1, file.trim_start_matches("./"));
    }
}

#[tokio::test]
async fn a_grant_is_not_widened_by_the_spelling_of_a_path() {
    let variable = json!({"value": SECRET, "is_secret": true}).to_string();
    let root = folder(&[("f/a/token.variable.yaml", &variable), ("f/other/note.txt", "")]);
    let workspace = Workspace::open(&root).unwrap();
    let source = client_script("return disguise(await wmill.getVariable(x));");
    let step = workspace.outside_step(Language::JavaScript, "read.js", source).unwrap();
    let mut options = workspace.run_options(None).unwrap();
    options.grants.allow_variables("f/other/*").unwrap();
    failure(&EXECUTOR.run(&step, r#"{"x": "f/a/token"}"#, &options).await, ErrorKind::Denied, "--allow-var");
    for path in ["f/other/../a/token", "f/other/./../a/token", "f/other//../a/token", "$var:f/other/../a/token"] {
        let record = EXECUTOR.run(&step, &json!({ "x": path }).to_string(), &options).await;
        assert!(record.error.is_some(), "{path} gave {}", record.result);
    }
}

#[track_caller]
fn assert_not_in_store(root: &TempDir, text: &str) {
    let files = std::fs::read_dir(root.path().join(".state")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.is_file()) {
        assert!(!String::from_utf8_lossy(&std::fs::read(&file).unwrap()).contains(text), "{}", file.display());
    }
}

#[tokio::test]
async fn a_secret_that_is_json_is_masked_and_sealed_also_once_it_is_parsed() {
    let variable =
        json!({"value": r#"{"user": "bob", "password": "hunter2", "pin": 90817263}"#, "is_secret": true}).to_string();
    let give = client_script("return JSON.parse(await wmill.getVariable('f/a/login'));");
    let flow = two_steps("f/a/parse", "results.a");
    let root = workspace(&[
        ("f/a/login.variable.json", &variable),
        ("f/a/parse.js", &give),
        ("f/a/x.flow.yaml", &flow),
        ("f/a/show.js", "export const main = (x) => 1;"),
    ]);
    assert_eq!(command(&root, "run f/a/x --json").json(0)["steps"][0]["result"], "***");
    assert_not_in_store(&root, "hunter2");
    assert_masked_with_a_warning(&outside_step_from_last(&root, "b", None).await);
}

#[test]
fn a_secret_that_comes_back_as_a_number_is_sealed_also_in_the_record() {
    let give = client_script("return Number(await wmill.getVariable('f/a/pin'));");
    let flow = format!(
        "modules: [{{id: a, value: {}, suspend: {{required_events: 1}}}}, {{value: {{type: identity}}}}]",
        script_module("f/a/pin", "1")
    );
    let root = workspace(&[
        ("f/a/pin.variable.yaml", "{value: '48151623', is_secret: true}"),
        ("f/a/pin.js", &give),
        ("f/a/x.flow.yaml", &flow),
    ]);
    command(&root, "run f/a/pin --record").json(0);
    command(&root, "run f/a/x --json").json(3);
    command(&root, "runs cancel last --json").json(0);
    assert_not_in_store(&root, "48151623");
}

#[test]
fn a_secret_that_waited_in_the_shared_folder_is_still_known_after_the_wait() {
    let write = "import fs from 'node:fs'; export const main = (x) => fs.writeFileSync('./shared/kept', x);";
    let read = "import fs from 'node:fs'; export const main = (x) => fs.readFileSync('./shared/kept', 'utf8');";
    let (first, second) = (script_module("f/a/write", &format!("'{REFERENCE}'")), script_module("f/a/read", "1"));
    let flow = format!(
        "{{same_worker: true, modules: [{{id: a, value: {first}, suspend: {{required_events: 1}}}}, {{id: b, value: {second}}}]}}"
    );
    let variable = format!("{{value: {SECRET}, is_secret: true}}");
    let root = folder(&[
        ("stepbox.toml", ""),
        ("f/a/token.variable.yaml", &variable),
        ("f/a/write.js", write),
        ("f/a/read.js", read),
        ("f/a/x.flow.yaml", &flow),
    ]);
    command(&root, "run f/a/x --json").json(3);
    assert_eq!(command(&root, "runs answer last a --approver x").json(0), "***");
    assert_not_in_store(&root, SECRET);
}

#[test]
fn state_is_not_denied_for_a_secret_that_the_operator_passes_to_a_later_step() {
    let count =
        client_script("const count = ((await wmill.getState()) ?? 0) + 1; await wmill.setState(count); return count;");
    let (first, second) = (script_module("f/a/count", "1"), script_module("f/a/show", "flow_input.token"));
    let flow = format!("modules: [{{id: a, value: {first}}}, {{id: b, value: {second}}}, {{id: c, value: {first}}}]");
    let root = workspace(&[("f/a/count.js", &count), ("f/a/x.flow.yaml", &flow)]);
    for count in [2, 4] {
        assert_eq!(command(&root, &format!("run f/a/x -a token={REFERENCE} {NARROW}")).json(0), count);
    }
    assert_denied(&command(&root, &format!("run f/a/x -a token=plain {NARROW} --json")).json(1));
}
