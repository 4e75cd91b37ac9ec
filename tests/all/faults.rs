//! A fault of the machine gives a clear error or a fallback, and loses nothing that is stored.
//!
//! `ulimit -f` plays the full disk, because unlike a file's mode it also binds root.
#![cfg(target_os = "linux")]

use std::fs::{self, Permissions};
use std::os::unix::fs::PermissionsExt;
use std::process::{Command, Stdio};

use serde_json::json;
use tempfile::TempDir;

use crate::flows::{ECHO, echo};
use crate::support::{Output, cache_dir, folder, repository, stepbox};

const FULL_DISK: &str = "ulimit -f 0";
const TOO_LARGE: &str = "File too large";

/// Runs the command from a shell that has done `setup`.
pub(crate) fn after(setup: &str, root: &TempDir, args: &[&str]) -> Output {
    let mut shell = Command::new("/bin/sh");
    shell.args(["-c", &format!("{setup} && exec \"$0\" \"$@\""), env!("CARGO_BIN_EXE_stepbox")]).args(args);
    shell.current_dir(root).env_clear().env("STEPBOX_CACHE_DIR", cache_dir()).env("STEPBOX_STATE_DIR", ".state");
    // Each thread takes address space, and a cap must fit on a machine with many cores too.
    Output::of(shell.env("TOKIO_WORKER_THREADS", "2").env("RAYON_NUM_THREADS", "2"), b"")
}

fn with_flow(modules: &str) -> TempDir {
    folder(&[ECHO, ("f/a/x.flow.yaml", &format!("modules: [{modules}]"))])
}

/// A run that waits for an approval of `a`, and then gives 42.
fn parked() -> TempDir {
    let (first, second) = (echo("41"), echo("results.a + 1"));
    let root = with_flow(&format!("{{id: a, suspend: {{required_events: 1}}, value: {first}}}, {{value: {second}}}"));
    stepbox(&root, &["run", "f/a/x"]).complains(3, "is waiting");
    root
}

const ANSWER: [&str; 6] = ["runs", "answer", "last", "a", "--approver", "x"];

/// A component, which compiles in no time, with a cache of its own.
fn add(setup: &str, root: &TempDir) -> Output {
    let component = repository("guest-examples/components/add.wat");
    let args = ["run", component.to_str().unwrap(), "-a", "a=19", "-a", "b=23"];
    let output = after(&format!("STEPBOX_CACHE_DIR=cache && {setup}"), root, &args);
    assert_eq!(output.json(0), 42);
    output
}

fn entries(root: &TempDir) -> Vec<std::path::PathBuf> {
    fs::read_dir(root.path().join("cache/compiled")).unwrap().map(|entry| entry.unwrap().path()).collect()
}

#[test]
fn a_run_that_fills_the_disk_goes_on_when_there_is_room() {
    let (first, large) = (echo("1"), echo("'x'.repeat(3e6)"));
    let last = echo("results.a + results.b.length");
    let root = with_flow(&format!("{{id: a, value: {first}}}, {{id: b, value: {large}}}, {{value: {last}}}"));
    assert_eq!(stepbox(&root, &["run", "f/a/echo", "-a", "x=0", "--record"]).json(0), 0);

    let stopped = after("ulimit -f 2000", &root, &["run", "f/a/x"]);
    stopped.complains(1, "cannot use the run store");
    stopped.complains(1, "carry on with `stepbox runs resume");
    let tries = || stepbox(&root, &["runs", "show", "last", "--step", "a"]).json(0);
    let before = tries();
    assert_eq!(stepbox(&root, &["runs", "resume", "last"]).json(0), 3_000_001);
    assert_eq!(tries(), before);
    assert_eq!(stepbox(&root, &["runs", "list", "--json"]).json(0)[1]["status"], "ok");
}

#[test]
fn a_full_disk_leaves_a_waiting_run_as_it_was() {
    let root = parked();
    for args in [&ANSWER[..], &["runs", "cancel", "last"], &["run", "f/a/x"]] {
        after(FULL_DISK, &root, args).complains(2, "cannot use the run store");
    }
    assert_eq!(stepbox(&root, &ANSWER).json(0), 42);
}

#[test]
fn a_full_disk_spoils_no_file_of_the_users() {
    let case = "script: f/a/echo\nargs: { x: 1 }\nexpect:\n  result: 2\n";
    let root = folder(&[ECHO, ("a.test.yaml", case)]);
    stepbox(&root, &["test", "--junit", "/dev/full"]).complains(2, "cannot write /dev/full: No space left");
    after(FULL_DISK, &root, &["test", "--update"]).complains(1, TOO_LARGE);
    assert_eq!(fs::read_to_string(root.path().join("a.test.yaml")).unwrap(), case);
    after(FULL_DISK, &root, &["init"]).complains(2, TOO_LARGE);
    stepbox(&root, &["init"]).complains(0, "made a workspace");
}

#[test]
fn a_step_hears_that_its_mount_is_full() {
    let step = "import fs from 'node:fs';\n\
        export function main() { try { fs.writeFileSync('/out/a', 'x'); } catch (error) { return error.code; } }";
    let root = folder(&[("step.js", step), ("out/kept", "")]);
    let args = ["run", "step.js", "--mount", "out:/out:rw"];
    assert_eq!(stepbox(&root, &args).json(0), json!(null));
    assert_eq!(after(FULL_DISK, &root, &args).json(0), "ENOSPC");
}

#[test]
fn a_cache_that_is_full_or_cannot_be_made_is_done_without() {
    let root = folder(&[]);
    add(FULL_DISK, &root).complains(0, "cannot write to the cache");
    assert!(entries(&root).iter().all(|file| file.extension().is_some_and(|ending| ending == "lock")));
    add("true", &folder(&[("cache", "a file")])).complains(0, "cannot use the cache");
}

#[test]
fn a_read_only_cache_is_still_read() {
    let root = folder(&[]);
    add("true", &root);
    let set_modes = |folder, file| {
        entries(&root).iter().for_each(|entry| fs::set_permissions(entry, Permissions::from_mode(file)).unwrap());
        fs::set_permissions(root.path().join("cache/compiled"), Permissions::from_mode(folder)).unwrap();
    };
    set_modes(0o500, 0o400);
    let output = add(FULL_DISK, &root);
    set_modes(0o700, 0o600);
    assert_eq!(output.stderr, "");
}

#[test]
fn each_damaged_file_of_the_cache_is_made_again() {
    let root = folder(&[]);
    add("true", &root);
    let damages: [fn(&mut Vec<u8>); 3] = [Vec::clear, |bytes| bytes.truncate(bytes.len() / 2), |bytes| bytes.reverse()];
    for file in entries(&root) {
        for damage in damages {
            let mut bytes = fs::read(&file).unwrap();
            damage(&mut bytes);
            fs::write(&file, bytes).unwrap();
            add("true", &root);
            // Without a sound entry, this would try to write one.
            assert_eq!(add(FULL_DISK, &root).stderr, "", "{}", file.display());
        }
    }
}

#[test]
fn a_damaged_store_is_named_and_left_for_repair() {
    let root = parked();
    let file = root.path().join(".state/runs.db");
    let sound = fs::read(&file).unwrap();
    let overwritten = [&sound[..4096], &vec![0xab; sound.len() - 4096]].concat();
    for damaged in [&sound[..sound.len() / 2], &sound[100..], &overwritten] {
        fs::write(&file, damaged).unwrap();
        for args in [&ANSWER[..], &["runs", "list"], &["runs", "prune"]] {
            stepbox(&root, args).complains(2, "cannot use the run store");
        }
        let started = stepbox(&root, &["run", "f/a/x"]);
        assert!(started.code > 0 && started.stderr.contains("cannot use the run store"), "{started:?}");
        assert_eq!(stepbox(&root, &["run", "f/a/echo", "-a", "x=1"]).json(0), 1);
        assert!(fs::read(&file).unwrap() == damaged);
    }
    fs::write(&file, sound).unwrap();
    assert_eq!(stepbox(&root, &ANSWER).json(0), 42);
}

#[test]
fn a_store_that_cannot_be_made_stops_a_flow_before_its_first_step() {
    let root = with_flow(&format!("{{value: {}}}", echo("1")));
    fs::write(root.path().join(".state"), "a file").unwrap();
    stepbox(&root, &["run", "f/a/x"]).complains(2, "STEPBOX_STATE_DIR picks another");
}

#[test]
fn a_result_that_cannot_be_printed_is_in_the_store() {
    let root = with_flow(&format!("{{value: {}}}", echo("flow_input.x")));
    let stored = || stepbox(&root, &["runs", "show", "last", "--json"]).json(0)["result"].take();
    let run = |setup, args| after(setup, &root, &["run", "f/a/x", "--args", args]);
    let full = run("exec > /dev/full", r#"{"x": 1}"#);
    full.complains(2, "cannot write to standard output: No space left");
    full.complains(2, "stepbox runs show");
    assert_eq!(stored(), 1);
    assert_eq!((run("exec >&- 2>&- <&-", r#"{"x": 2}"#).code, stored()), (0, json!(2)));
    assert_eq!(run("exec 2> /dev/full", r#"{"x": 3}"#).json(0), 3);
}

#[test]
fn a_reader_that_has_left_is_no_error() {
    let root = folder(&[ECHO]);
    for args in [&["run", "f/a/echo", "-a", "x=1"][..], &["completions", "bash"], &["licenses"], &["--help"]] {
        let (reader, writer) = std::io::pipe().unwrap();
        drop(reader);
        let output = Output::command(&root).args(args).stdout(writer).stderr(Stdio::piped()).output().unwrap();
        assert!(output.status.success(), "{output:?}");
    }
}

#[test]
fn flows_run_when_the_machine_refuses_the_pools_address_space() {
    let root = with_flow(&format!("{{value: {}}}", echo("6 * 7")));
    let output = after("ulimit -v 3000000", &root, &["run", "f/a/x"]);
    assert_eq!(output.json(0), 42);
    output.complains(0, "cannot reserve address space");
}

#[test]
fn a_step_that_wants_more_than_the_machine_gives_fails_alone() {
    let step = "export function main() { const kept = []; for (;;) kept.push(new ArrayBuffer(2 ** 29)); }";
    let root = folder(&[("step.js", step)]);
    let record = after("ulimit -v 2000000", &root, &["run", "step.js", "--memory", "4GiB", "--json"]).json(1);
    assert_eq!(record["error"]["kind"], "memory", "{record}");
}
