//! Runs, state and cached results belong to one workspace, and a run's identity is its own for good.

use std::path::Path;
use std::time::Duration;

use serde_json::{Value, json};
use stepbox::{Answer, Mode, RunOptions, Status, Store, Workspace};

use crate::alone::{column, command};
use crate::flows::{ECHO, echo};
use crate::support::{EXECUTOR, Output, client_script, folder, in_memory, result, script_module};

/// Counts its runs in its state.
fn counter() -> String {
    client_script("const count = ((await wmill.getState()) ?? 0) + 1; await wmill.setState(count); return count;")
}

fn waiting_flow() -> String {
    format!("modules: [{{id: a, suspend: {{required_events: 1}}, value: {}}}, {{value: {}}}]", echo("1"), echo("'own'"))
}

/// Runs the command in `folder`, with the store of `home`.
fn with_store_of(home: impl AsRef<Path>, folder: impl AsRef<Path>, line: &str) -> Output {
    Output::of(Output::command(home).current_dir(folder).args(line.split(' ')), b"")
}

fn stored_in(store: &Store, workspace: &Workspace) -> RunOptions {
    let mut options = workspace.run_options(None).unwrap();
    options.store = Some(store.clone());
    options
}

#[test]
#[cfg(target_os = "linux")]
fn a_driver_that_has_lost_its_run_writes_nothing_into_a_new_one() {
    use rustix::process::Signal;

    let hold = "import fs from 'node:fs';\nexport async function main() {\n\
        fs.writeFileSync('/signs/begun', '');\n\
        while (!fs.existsSync('/signs/go')) await new Promise((done) => setTimeout(done, 5));\n\
        return 'stale';\n}";
    let root = folder(&[
        ECHO,
        ("signs/kept", ""),
        ("f/a/hold.js", hold),
        ("f/a/old.flow.yaml", &format!("modules: [{{id: a, value: {}}}]", script_module("f/a/hold", "1"))),
        ("f/a/new.flow.yaml", &waiting_flow()),
    ]);
    let run = ["run", "f/a/old", "--mount", "signs:/signs:rw"];
    let first = crate::support::Process::start(Output::command(&root).args(run));
    first.wait_until(|_| root.path().join("signs/begun").exists());
    first.signal(Signal::STOP);
    command(&root, "runs cancel last --json").json(0);
    assert_eq!(command(&root, "runs prune --older-than 0 --json").json(0)["removed"], 1);
    command(&root, "run f/a/new").complains(3, "is waiting");
    let waiting = command(&root, "runs show last --json").json(0);
    std::fs::write(root.path().join("signs/go"), "").unwrap();
    first.signal(Signal::CONT);

    let (stopped, _) = first.finish();
    assert_eq!(column(&command(&root, "runs list --json").json(0), "status"), json!(["waiting"]));
    assert!(stopped.code > 0 && !stopped.stdout.contains("stale"), "{stopped:#?}");
    assert_eq!(command(&root, "runs show last --json").json(0), waiting);
    assert_eq!(command(&root, "runs answer last a --approver x").json(0), "own");
}

#[tokio::test]
async fn a_handle_of_a_pruned_run_does_not_reach_a_new_one() {
    let root = folder(&[ECHO, ("f/a/x.flow.yaml", &waiting_flow())]);
    let (workspace, store) = (Workspace::open(&root).unwrap(), Store::open(root.path().join(".state")).unwrap());
    let (flow, options) = (workspace.flow("f/a/x").unwrap(), stored_in(&store, &workspace));
    EXECUTOR.run_flow(&flow, "{}", &options).await;
    let old = store.run("last").unwrap();
    old.cancel().unwrap();
    assert_eq!(store.prune(Duration::ZERO).unwrap(), 1);
    EXECUTOR.run_flow(&flow, "{}", &options).await;

    let mut answer = Answer::default();
    answer.approver = Some("x".to_owned());
    assert!(old.answer("a", &answer).is_err());
    assert!(EXECUTOR.resume(&old, &options).await.is_err());
    assert!(old.cancel().is_err());
    let new = store.run("last").unwrap();
    assert_eq!((new.record().unwrap().status, new.interactions().unwrap()[0].received), (Status::Waiting, 0));
}

#[test]
fn from_last_takes_this_workspaces_run() {
    let flow = format!("modules: [{{id: a, value: {}}}]", echo("flow_input.x"));
    let [ours, theirs, unused] = [(); 3].map(|()| folder(&[ECHO, ("stepbox.toml", ""), ("f/a/x.flow.yaml", &flow)]));
    with_store_of(&ours, &ours, "run f/a/x -a x=ours").json(0);
    with_store_of(&ours, &theirs, "run f/a/x -a x=theirs").json(0);
    assert_eq!(with_store_of(&ours, &ours, "step f/a/x a --from last").json(0), "ours");
    assert_eq!(with_store_of(&ours, &theirs, "step f/a/x a --from last").json(0), "theirs");
    with_store_of(&ours, &unused, "step f/a/x a --from last").complains(2, "no run of f/a/x");
}

#[test]
fn the_runs_commands_see_the_whole_store() {
    let [ours, theirs] = [(); 2].map(|()| folder(&[ECHO, ("stepbox.toml", ""), ("f/a/x.flow.yaml", &waiting_flow())]));
    with_store_of(&ours, &theirs, "run f/a/x").complains(3, "is waiting");
    assert_eq!(column(&command(&ours, "runs list --json").json(0), "status"), json!(["waiting"]));
    assert_eq!(command(&ours, "runs answer last a --approver x").json(0), "own");
}

#[tokio::test]
async fn two_workspaces_that_are_not_on_disk_keep_their_state_apart() {
    let state = folder(&[]);
    let store = Store::open(&state).unwrap();
    let [first, second] = [(); 2].map(|()| in_memory(&[("f/a/count.js", &counter())]));
    let mut counts = Vec::new();
    for workspace in [&first, &first.clone(), &second, &first] {
        let step = workspace.script("f/a/count").unwrap();
        counts.push(result(&EXECUTOR.run(&step, "{}", &stored_in(&store, workspace)).await));
    }
    assert_eq!(counts, [1, 2, 1, 3]);
}

#[tokio::test]
async fn two_workspaces_that_are_not_on_disk_keep_their_cached_results_apart() {
    let state = folder(&[]);
    let store = Store::open(&state).unwrap();
    let flow = format!("modules: [{{id: a, cache_ttl: 600, value: {}}}]", echo("1"));
    let [first, second] = [(); 2].map(|()| in_memory(&[ECHO, ("f/a/x.flow.yaml", &flow)]));
    let mut modes = Vec::new();
    for workspace in [&first, &first, &second] {
        let flow = workspace.flow("f/a/x").unwrap();
        modes.push(EXECUTOR.run_flow(&flow, "{}", &stored_in(&store, workspace)).await.steps[0].mode);
    }
    assert_eq!(modes, [Mode::Real, Mode::Cached, Mode::Real]);
}

/// A script and a flow that count their runs, and the commands that run each from `folder` with a store.
fn counters() -> ([(&'static str, String); 2], impl Fn(&Path) -> [String; 2]) {
    let flow =
        json!({"modules": [{"id": "a", "value": {"type": "rawscript", "language": "bun", "content": counter()}}]});
    let lines = |folder: &Path| ["count.js --record", "x.flow"].map(|end| format!("run {}/{end}", folder.display()));
    ([("count.js", counter()), ("x.flow/flow.yaml", flow.to_string())], lines)
}

#[test]
fn a_flow_or_script_outside_any_workspace_keeps_state_by_its_folder() {
    let (files, lines) = counters();
    let files = files.each_ref().map(|(path, content)| (*path, content.as_str()));
    let (home, first, second) = (folder(&[]), folder(&files), folder(&files));
    let counts = [&first, &first, &second, &first]
        .map(|outside| lines(outside.path()).map(|line| command(&home, &line).json(0)));
    assert_eq!(json!(counts), json!([[1, 1], [2, 2], [1, 1], [3, 3]]));
}

#[test]
fn code_from_outside_does_not_share_the_state_of_a_workspaces_own_at_the_same_path() {
    let (files, lines) = counters();
    let files = files.each_ref().map(|(path, content)| (*path, content.as_str()));
    let (workspace, outside) = (folder(&[&files[..], &[("stepbox.toml", "")]].concat()), folder(&files));
    let counts: [[Value; 2]; 5] = [&workspace, &workspace, &outside, &outside, &workspace]
        .map(|source| lines(source.path()).map(|line| command(&workspace, &line).json(0)));
    assert_eq!(json!(counts), json!([[1, 1], [2, 2], [1, 1], [2, 2], [3, 3]]));
}

/// No file may grow past the database's size, so pages can be written in place but not all be copied.
#[test]
#[cfg(target_os = "linux")]
fn pruning_frees_space_on_a_full_disk() {
    let large = "export const main = () => 'x'.repeat(4e6);";
    let root = folder(&[ECHO, ("f/a/large.js", large), ("f/a/x.flow.yaml", &waiting_flow())]);
    for _ in 0..6 {
        assert_eq!(command(&root, "run f/a/large --record").code, 0);
    }
    command(&root, "run f/a/x").complains(3, "is waiting");
    let size = || root.path().join(".state/runs.db").metadata().unwrap().len();
    let before = size();

    let prune = ["runs", "prune", "--older-than", "0", "--json"];
    assert_eq!(crate::faults::after(&format!("ulimit -f {}", before / 512), &root, &prune).json(0)["removed"], 6);
    assert!(size() < before / 4, "{} of {before} bytes are left", size());
    assert_eq!(column(&command(&root, "runs list --json").json(0), "status"), json!(["waiting"]));
    assert_eq!(command(&root, "runs answer last a --approver x").json(0), "own");
}
