//! Stored runs: parking, answering and resuming.

use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::time::Duration;

use serde_json::json;
use tempfile::TempDir;

use crate::flows::{ECHO, echo};
use crate::support::{Output, Server, folder, stepbox};

const TOKEN: &str = "f/a/token.variable.yaml";

/// A run that has parked after a step that returns a secret.
fn parked(options: &str, then: &str) -> TempDir {
    let (first, then) = (echo("'$var:f/a/token'"), echo(then));
    let flow = format!("modules: [{{id: a, {options}, value: {first}}}, {{id: b, value: {then}}}]");
    let root = folder(&[ECHO, (TOKEN, "{value: first-secret, is_secret: true}"), ("f/a/x.flow.yaml", &flow)]);
    stepbox(&root, &["run", "f/a/x", "--park-after", "0"]).complains(3, "is waiting");
    root
}

fn answer(root: &TempDir, flags: &[&str]) -> Output {
    stepbox(root, &[&["runs", "answer", "last", "a"][..], flags].concat())
}

#[test]
fn an_approval_takes_named_people_whose_answers_fit() {
    let options = "suspend: {required_events: 2, resume_form: {schema: {properties: {n: {type: integer}}}}}";
    let root = parked(options, "approvers");
    assert_eq!(stepbox(&root, &["runs", "interactions", "last", "--json"]).json(0)[0]["step_id"], "a");
    answer(&root, &[]).complains(2, "synthetic");
    answer(&root, &["--approver", "x", "--answer", r#"{"n":"many"}"#]).complains(2, "does not fit");
    answer(&root, &["--approver", "x"]).complains(3, "is waiting");
    answer(&root, &["--approver", "x"]).complains(2, "already");
    assert_eq!(answer(&root, &["--approver", "y"]).json(0), json!(["x", "y"]));
}

#[test]
fn an_approval_can_be_denied_or_expire() {
    answer(&parked("suspend: {required_events: 1}", "1"), &["--approver", "x", "--deny"])
        .complains(1, "Disapproved by x");
    let root = parked("suspend: {required_events: 1, timeout: 2}", "1");
    std::thread::sleep(Duration::from_secs(2));
    assert_eq!(stepbox(&root, &["runs", "resume", "--json"]).json(1)[0]["error"]["name"], "SuspendedTimedOut");
}

#[test]
fn a_sleeping_run_is_not_pruned_until_it_is_cancelled() {
    let root = parked("sleep: 50", "1");
    let prune = || stepbox(&root, &["runs", "prune", "--older-than", "0", "--json"]).json(0);
    assert_eq!(prune()["removed"], 0);
    assert_eq!(stepbox(&root, &["runs", "cancel", "last", "--json"]).json(0)["error"]["kind"], "cancelled");
    assert_eq!(prune()["removed"], 1);
}

#[test]
fn the_store_is_private_and_a_secret_is_read_again() {
    let root = parked("suspend: {required_events: 1}", "variable('f/a/token').length");
    let files = std::fs::read_dir(root.path().join(".state")).unwrap().map(|entry| entry.unwrap().path());
    for file in files.filter(|file| file.is_file()) {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0);
        assert!(!String::from_utf8_lossy(&std::fs::read(file).unwrap()).contains("first-secret"));
    }
    std::fs::write(root.path().join(TOKEN), "{value: second, is_secret: true}").unwrap();
    assert_eq!(answer(&root, &["--approver", "x"]).json(0), 6);
}

#[test]
fn a_newer_or_damaged_store_is_named() {
    let root = parked("sleep: 50", "1");
    let file = root.path().join(".state/runs.db");
    let mut bytes = std::fs::read(&file).unwrap();
    // The last byte of SQLite's `user_version`.
    bytes[63] = 99;
    std::fs::write(&file, bytes).unwrap();
    stepbox(&root, &["runs", "list"]).complains(2, "newer stepbox");
    std::fs::write(&file, "damaged".repeat(999)).unwrap();
    stepbox(&root, &["runs", "list"]).complains(2, "cannot use the run store");
}

#[test]
fn a_killed_run_keeps_its_grants_and_repeats_only_the_step_in_flight() {
    let server = Server::start();
    // The second step hangs until its variable changes.
    let get = "export const main = async (x) => (await (await fetch(x)).json()).path;";
    let (first, second) = (echo(&format!("'{}/first'", server.base)), echo("'$var:f/a/token'"));
    let flow = format!("modules: [{{value: {first}}}, {{value: {second}}}]");
    let slow = format!("value: {}/slow", server.base);
    let root = folder(&[(ECHO.0, get), (TOKEN, &slow), ("f/a/x.flow.yaml", &flow)]);
    let run = ["run", "f/a/x", "--allow-private", &server.authority];
    let mut child = Output::command(&root).args(run).stderr(Stdio::null()).spawn().unwrap();
    while server.requests().len() < 2 {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(20));
    }
    let second_driver = stepbox(&root, &["runs", "resume", "last"]);
    child.kill().unwrap();
    child.wait().unwrap();
    second_driver.complains(2, "another process");
    std::fs::write(root.path().join(TOKEN), format!("value: {}/again", server.base)).unwrap();
    assert_eq!(stepbox(&root, &["runs", "resume", "last"]).json(0), "/again");
    assert_eq!(server.requests().len(), 3);
}

#[test]
fn an_argument_may_have_the_name_of_an_option() {
    let flow = format!(
        "modules: [{{id: a, suspend: {{required_events: 1}}, value: {{type: identity}}}}, \
        {{stop_after_if: {{expr: '1 > 2'}}, value: {}}}, {{value: {}}}]",
        echo("1 + 1").replace("{x:", "{stop:"),
        echo("7")
    );
    let root = folder(&[ECHO, ("f/a/x.flow.yaml", &flow)]);
    stepbox(&root, &["run", "f/a/x"]).complains(3, "is waiting");
    assert_eq!(answer(&root, &["--approver", "x"]).json(0), 7);
}

#[test]
fn a_resumed_run_stays_in_its_environment() {
    let flow = format!(
        "modules: [{{id: a, suspend: {{required_events: 1}}, value: {{type: identity}}}}, {{value: {}}}]",
        echo("'$var:f/a/v'")
    );
    let settings = "variables = { 'f/a/v' = 'plain' }\n[environments.live.variables]\n'f/a/v' = 'live'\n";
    let root = folder(&[ECHO, ("stepbox.toml", settings), ("f/a/x.flow.yaml", &flow)]);
    stepbox(&root, &["run", "f/a/x", "--environment", "live"]).complains(3, "is waiting");
    assert_eq!(answer(&root, &["--approver", "x"]).json(0), "live");
}
