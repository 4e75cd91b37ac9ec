//! Who may read variables, and where secrets may show.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use stepbox::{ErrorKind, Language, RunOptions, Step};

use crate::support::{EXECUTOR, Output, Server, failure, folder, python, result, run_script, step, stepbox};

const SECRET: &str = "s3cr3t/\"value\"";
const TOKEN: (&str, &str) = ("f/a/token.variable.yaml", "value: 's3cr3t/\"value\"'\nis_secret: true\n");
const READER: &str = "import wmill\ndef main(): return len(wmill.get_variable('f/a/token'))";

#[test]
fn only_the_workspaces_own_scripts_read_its_variables_unless_a_pattern_says_otherwise() {
    let (root, outside) =
        (folder(&[("wmill.yaml", ""), TOKEN, ("f/a/read.py", READER)]), folder(&[("read.py", READER)]));
    let stranger = outside.path().join("read.py");
    let stranger = stranger.to_str().unwrap();
    assert_eq!(stepbox(&root, &["run", "f/a/read"]).json(0), SECRET.len());
    stepbox(&root, &["run", "f/a/read", "--allow-var", "f/b/*"]).complains(1, "--allow-var f/a/token");
    stepbox(&root, &["run", stranger]).complains(1, "--allow-var f/a/token");
    assert_eq!(stepbox(&root, &["run", stranger, "--allow-var", "f/a/*"]).json(0), SECRET.len());
}

#[test]
fn a_secret_is_masked_wherever_it_is_shown() {
    let leak = "import base64, json, sys, wmill\ndef main(fail):\n  t = wmill.get_variable('f/a/token')\n  \
        for c in t: sys.stdout.write(c)\n  print(json.dumps(t), base64.b64encode(t.encode()))\n  \
        if fail: raise ValueError(t)\n  return {'t': t}";
    let root = folder(&[("wmill.yaml", ""), TOKEN, ("f/a/leak.py", leak)]);
    for flags in [
        &["-a", "fail=0"][..],
        &["-a", "fail=1"],
        &["-a", "fail=0", "--json"],
        &["-a", "fail=1", "--json"],
        &["--max-logs", "5", "--json"],
    ] {
        let Output { stdout, stderr, .. } = stepbox(&root, &[&["run", "f/a/leak"], flags].concat());
        let shown = stdout + &stderr;
        assert!(!shown.contains("s3cr") && !shown.contains("czNjcjN0") && shown.contains("***"), "{shown}");
    }
}

#[test]
fn the_settings_file_reads_the_hosts_environment_only_for_a_named_environment() {
    let settings = "[variables]\n'f/a/token' = { env = 'HOST_TOKEN' }\n[environments.live]\n";
    let root = folder(&[("stepbox.toml", settings), ("f/a/read.py", READER)]);
    let run = |flags: &[&str]| {
        Output::of(Output::command(&root).env("HOST_TOKEN", "12345").args(["run", "f/a/read"]).args(flags), b"")
    };
    run(&[]).complains(1, "needs --environment");
    assert_eq!(run(&["--environment", "live"]).json(0), 5);
    run(&["--environment", "lvie"]).complains(2, "there are live");
    stepbox(&root, &["run", "f/a/read", "--environment", "live"])
        .complains(2, "set the environment variable HOST_TOKEN");
}

#[tokio::test]
async fn references_resolve_only_in_the_operators_arguments() {
    let mut options = RunOptions::default();
    options.variables.set("f/a/name", "kettle");
    options.variables.set_resource("f/a/shop", json!({"item": "$var:f/a/name"}));
    options.variables.set_resource("f/a/loop", json!("$res:f/a/loop"));
    let (echo, args) = (step(Language::Python, "return x"), r#"{"x": ["$res:f/a/shop", "a $var:f/a/name"]}"#);
    assert_eq!(result(&EXECUTOR.run(&echo, args, &options).await), json!(["$res:f/a/shop", "a $var:f/a/name"]));
    options.trusted_args = true;
    assert_eq!(result(&EXECUTOR.run(&echo, args, &options).await), json!([{"item": "kettle"}, "a $var:f/a/name"]));
    failure(&EXECUTOR.run(&echo, r#"{"x": "$res:f/a/loop"}"#, &options).await, ErrorKind::BadArgs, "cycle");
}

#[tokio::test]
async fn a_step_cannot_reach_a_variable_through_a_resource_that_it_sets() {
    let body = "import wmill\ndef main():\n  wmill.set_resource('f/b/mine', {'t': '$var:f/a/token'}, 'any')\n  return wmill.get_resource('f/b/mine')";
    let root = folder(&[TOKEN, ("f/b/trick.py", body)]);
    let record = run_script(&root, "f/b/trick", |options| options.grants.allow_variables("f/b/*").unwrap()).await;
    assert_eq!(result(&record), json!({"t": "$var:f/a/token"}));
}

#[tokio::test]
async fn a_bound_secret_reaches_its_host_alone_and_never_the_step() {
    let (bound, other) = (Server::start(), Server::start());
    let mut options = bound.allowed();
    options.grants.network.allow_private(&other.authority).unwrap();
    options.grants.allow_variables("*").unwrap();
    options.variables.set_secret("f/a/token", SECRET, &[&bound.authority]).unwrap();
    let body = format!(
        "import base64, json, wmill\nfrom urllib.request import Request, urlopen\nt = wmill.get_variable('f/a/token')\n\
         headers = {{'x-t': t, 'authorization': 'Basic ' + base64.b64encode(f'me:{{t}}'.encode()).decode(), 'content-type': 'application/json'}}\n\
         echoes = [urlopen(Request(f'{{base}}/echo?t={{t}}', json.dumps([t]).encode(), headers)).read().decode() for base in ('{}', '{}')]\n\
         return [t[::-1], echoes[0][::-1]]",
        bound.base, other.base
    );
    let seen_by_step = result(&python(&body, &options).await).to_string().chars().rev().collect::<String>();
    let basic = BASE64_STANDARD.encode(format!("me:{SECRET}"));
    assert!(
        seen_by_step.contains("stepbox-secret-") && !seen_by_step.contains("s3cr3t") && !seen_by_step.contains(&basic),
        "{seen_by_step}"
    );

    let request = &bound.requests()[0];
    assert_eq!(
        (&request["headers"]["x-t"], &request["headers"]["authorization"]),
        (&json!(SECRET), &json!(format!("Basic {basic}")))
    );
    assert_eq!(
        (&request["path"], &request["body"]),
        (&json!("/echo?t=s3cr3t%2F%22value%22"), &json!(json!([SECRET]).to_string()))
    );
    assert!(other.requests()[0]["headers"]["x-t"].as_str().unwrap().starts_with("stepbox-secret-"));
}

fn with_secret(value: &str, hosts: &[&str], mut options: RunOptions) -> RunOptions {
    options.grants.allow_variables("*").unwrap();
    options.variables.set_secret("f/a/token", value, hosts).unwrap();
    options
}

#[tokio::test]
async fn cutting_an_error_leaves_no_part_of_a_secret() {
    let mut options = with_secret(&"7q".repeat(50), &[], RunOptions::default());
    options.trusted_args = true;
    for step in [
        step(Language::JavaScript, "throw new Error(' '.repeat(65500) + x);"),
        step(Language::Python, "raise ValueError(' ' * 65500 + x)"),
        step(Language::Python, "raise ValueError(x + ' ' * 65500)"),
        Step::new(Language::Component, include_str!("../../guest-examples/components/add.wat")),
    ] {
        let record = EXECUTOR.run(&step, r#"{"x": "$var:f/a/token", "a": "$var:f/a/token"}"#, &options).await;
        let error = json!(record.error.unwrap()).to_string();
        assert!(!error.contains("7q7q"), "{}", error.replace("  ", ""));
    }
}

#[tokio::test]
async fn a_bound_secret_counts_against_the_body_limit_at_its_real_size() {
    let server = Server::start();
    let mut options = with_secret(&"s".repeat(3000), &[&server.authority], server.allowed());
    options.limits.set("max_body", "10KiB").unwrap();
    let post = |count: usize| {
        format!(
            "import wmill, urllib.request\nbody = wmill.get_variable('f/a/token').encode() * {count}\n\
             return urllib.request.urlopen('{}/status/200', body).status",
            server.base
        )
    };
    assert_eq!(result(&python(&post(3), &options).await), 200);
    failure(&python(&post(4), &options).await, ErrorKind::Denied, "--max-body");
    assert_eq!(server.requests().len(), 1);
}
