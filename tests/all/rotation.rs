//! What a step returned or stored comes back exactly as it was, and known secrets are not stored in clear.

use std::os::unix::fs::PermissionsExt;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde_json::json;
use tempfile::TempDir;

use crate::alone::{command, files_in};
use crate::support::{client_script, disguised, folder, lies_in_clear, script_module, shows, undisguised};

const OLD: &str = "old/made-up secret";
const NEW: &str = "NEW-SECRET";
const READ: &str = "await wmill.getVariable('f/a/token')";
const WAITS: &str = "suspend: {required_events: 1}";
const APPROVE: &str = "runs answer last a --approver x";

fn set_secret(root: &TempDir, value: &str) {
    let settings = format!("[variables]\n'f/a/token' = {{ value = '{value}', secret = true }}\n");
    std::fs::write(root.path().join("stepbox.toml"), settings).unwrap();
}

fn delete_secret(root: &TempDir) {
    std::fs::write(root.path().join("stepbox.toml"), "").unwrap();
}

/// In the flow `f/a/x`, the script `f/a/first` has this body and these options, and then `b` disguises the expression.
fn workspace(secret: &str, body: &str, options: &str, expression: &str) -> TempDir {
    let (first, second) = (script_module("f/a/first", "1"), script_module("f/a/show", expression));
    let root = folder(&[
        ("f/a/first.js", &client_script(body)),
        ("f/a/show.js", &client_script("return disguise(x);")),
        ("f/a/x.flow.yaml", &format!("modules: [{{id: a, {options}, value: {first}}}, {{id: b, value: {second}}}]")),
    ]);
    set_secret(&root, secret);
    root
}

fn parked(secret: &str, body: &str, expression: &str) -> TempDir {
    let root = workspace(secret, body, WAITS, expression);
    command(&root, "run f/a/x").complains(3, "is waiting");
    root
}

#[track_caller]
fn assert_sealed(root: &TempDir, text: &str) {
    assert!(!lies_in_clear(&root.path().join(".state"), text), "{text} is in the store");
}

#[test]
fn a_rotation_does_not_change_a_result_that_happens_to_hold_the_secret() {
    let root = parked("postgres", "return 'Learning postgres';", "results.a");
    set_secret(&root, NEW);
    assert_eq!(undisguised(&command(&root, APPROVE).json(0)), "Learning postgres");
}

#[test]
fn a_rotation_does_not_change_any_form_of_a_secret_in_a_result() {
    let body = format!("const t = {READ}; return {{ [t]: [t, encodeURIComponent(t), btoa(t)] }};");
    let root = parked(OLD, &body, "JSON.stringify(results.a)");
    assert_sealed(&root, OLD);
    set_secret(&root, NEW);
    let expected = json!({ OLD: [OLD, "old%2Fmade-up%20secret", BASE64_STANDARD.encode(OLD)] });
    assert_eq!(undisguised(&command(&root, APPROVE).json(0)), expected.to_string());
    assert_sealed(&root, OLD);
}

#[test]
fn a_run_goes_on_with_its_results_after_their_secret_is_deleted() {
    let root = parked(OLD, &format!("return {READ};"), "results.a");
    delete_secret(&root);
    assert_eq!(undisguised(&command(&root, APPROVE).json(0)), OLD);
}

#[test]
fn a_secret_that_has_been_rotated_is_still_masked_in_the_run_that_held_it() {
    let root = parked(OLD, &format!("return {READ};"), "[results.a]");
    set_secret(&root, NEW);
    assert_eq!(command(&root, APPROVE).json(0), json!(["***"]));
    for line in ["runs show last --json", "runs show last --step b", "runs replay last --json", "runs save last"] {
        let output = command(&root, line);
        assert!(output.stdout.contains("***") && !format!("{output:?}").contains(OLD), "{output:#?}");
    }
}

#[test]
fn a_reference_is_looked_up_afresh_on_resume() {
    for expression in ["'$var:f/a/token'", "flow_input.token", "variable('f/a/token')"] {
        let root = workspace(OLD, &format!("return {READ};"), WAITS, expression);
        command(&root, "run f/a/x -a token=$var:f/a/token").complains(3, "is waiting");
        set_secret(&root, NEW);
        assert_eq!(undisguised(&command(&root, APPROVE).json(0)), NEW, "{expression}");
    }
}

#[test]
fn a_result_keeps_its_value_when_a_later_step_sets_the_same_secret() {
    let set = client_script("await wmill.setVariable('f/a/session', x, true); return x;");
    let (first, second) = (script_module("f/a/set", "'from-step-a'"), script_module("f/a/set", "'from-step-b'"));
    let last = script_module("f/a/show", "[results.a, results.b, variable('f/a/session')].join()");
    let flow = format!("modules: [{{id: a, value: {first}}}, {{id: b, {WAITS}, value: {second}}}, {{value: {last}}}]");
    let show = client_script("return disguise(x);");
    let root = folder(&[("f/a/set.js", &set), ("f/a/show.js", &show), ("f/a/x.flow.yaml", &flow)]);
    command(&root, "run f/a/x").complains(3, "is waiting");
    let resumed = command(&root, "runs answer last b --approver x").json(0);
    assert_eq!(undisguised(&resumed), "from-step-a,from-step-b,from-step-b");
}

#[test]
fn state_holds_a_secret_that_its_script_set_at_a_new_path() {
    let body = "if (!x) return disguise(await wmill.getState());\n\
        const session = 'session-' + x;\n\
        await wmill.setVariable('f/a/session', session, true); await wmill.setState(session);";
    let root = workspace(OLD, body, WAITS, "1");
    command(&root, "run f/a/first --record -a x=4711").json(0);
    for _ in 0..2 {
        assert_eq!(command(&root, "run f/a/first --record").json(0), disguised("session-4711"));
    }
    assert_sealed(&root, "session-4711");
}

#[test]
fn state_is_not_changed_by_rotating_or_deleting_its_secret() {
    let body = format!("if (!x) return disguise(await wmill.getState()); await wmill.setState({READ});");
    let root = workspace(OLD, &body, WAITS, "1");
    command(&root, "run f/a/first --record -a x=1").json(0);
    set_secret(&root, NEW);
    assert_eq!(undisguised(&command(&root, "run f/a/first --record").json(0)), OLD);
    delete_secret(&root);
    assert_eq!(undisguised(&command(&root, "run f/a/first --record").json(0)), OLD);
    assert_sealed(&root, OLD);
}

#[test]
fn a_cached_result_is_not_changed_by_a_rotation() {
    let root = workspace("postgres", "return 'Learning postgres';", "cache_ttl: 600", "results.a");
    command(&root, "run f/a/x").json(0);
    set_secret(&root, NEW);
    let record = command(&root, "run f/a/x --json").json(0);
    assert_eq!(undisguised(&record["result"]), "Learning postgres");
    assert_eq!(record["steps"][0]["mode"], "cached");
}

#[test]
fn a_replay_after_a_rotation_shows_no_differences() {
    let root = workspace(OLD, &format!("return {READ};"), "summary: reads", "results.a");
    command(&root, "run f/a/x").json(0);
    set_secret(&root, NEW);
    let replay = command(&root, "runs replay last --json").json(0);
    assert_eq!((&replay["differences"], &replay["result"]), (&json!([]), &disguised(OLD)));
}

#[test]
fn a_secret_that_a_step_has_set_is_not_in_clear_while_its_run_waits() {
    let body = "await wmill.setVariable('f/a/session', 'session-' + 4711, true);";
    let root = parked(OLD, body, "variable('f/a/session')");
    assert_sealed(&root, "session-4711");
    assert_eq!(command(&root, APPROVE).json(0), disguised("session-4711"));
    assert_sealed(&root, "session-4711");
}

#[test]
fn an_approvers_answer_is_not_in_clear_even_while_the_wait_is_open() {
    let root = workspace("made-up-secret", "return 1;", "suspend: {required_events: 2}", "resumes[0].key");
    command(&root, "run f/a/x").complains(3, "is waiting");
    let answer = r#"{"key":"made-up-secret","pin":"known-to-the-approver"}"#;
    command(&root, &format!("{APPROVE} --answer {answer}")).complains(3, "is waiting");
    assert_sealed(&root, "made-up-secret");
    assert_sealed(&root, "known-to-the-approver");
    assert_eq!(command(&root, "runs answer last a --approver y").json(0), disguised("made-up-secret"));
    assert_sealed(&root, "made-up-secret");
}

#[test]
fn sealed_rows_are_of_no_use_without_the_private_key_beside_the_database() {
    let root = parked(OLD, &format!("return {READ};"), "results.a");
    let mut keys = 0;
    for file in files_in(&root.path().join(".state")).into_keys() {
        assert_eq!(file.metadata().unwrap().permissions().mode() & 0o077, 0, "{}", file.display());
        if !file.file_name().unwrap().to_str().unwrap().starts_with("runs.db") && file.metadata().unwrap().len() > 0 {
            std::fs::remove_file(file).unwrap();
            keys += 1;
        }
    }
    assert_ne!(keys, 0, "the state folder has no key");
    let resumed = command(&root, APPROVE);
    assert!(resumed.code > 0 && !shows(&resumed.stdout, OLD), "{resumed:#?}");
}
