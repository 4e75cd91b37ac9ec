//! `--args`, `--retries`, `--rate` and `--retry-failed` on workers.

use std::time::{Duration, Instant};

use serde_json::json;
use stepbox::Target;

use super::server::Nats;
use crate::batch::{DOUBLE, Gate, doubled, fails, lines, numbers, read, results, until};
use crate::support::folder;

#[test]
#[ignore = "needs nats-server"]
fn a_reference_in_the_arguments_needs_the_workers_grant() {
    let nats = Nats::start(&[]);
    let settings = |key: &str| format!("[variables]\n\"f/a/key\" = \"{key}\"\n");
    let root = folder(&[
        ("stepbox.toml", &settings("from the sender")),
        ("f/a/check.js", "export const main = (n, key) => key === 'from the worker';"),
        ("rows.jsonl", &numbers(1)),
    ]);
    let own = folder(&[("stepbox.toml", &settings("from the worker"))]);
    let own = own.path().to_str().unwrap();
    let args = ["f/a/check", "rows.jsonl", "-a", "key=$var:f/a/key", "--allow-var", "**"];

    let strict = nats.worker(&["--workspace", own]);
    fails(&lines(&nats.batch(&root, &args).finish(), 1)[0], "denied", "--allow-var f/a/key");
    drop(strict);
    let _generous = nats.worker(&["--workspace", own, "--allow-var", "f/a/key"]);
    assert_eq!(results(&nats.batch(&root, &args).finish(), 0), json!([true]));
}

#[test]
#[ignore = "needs nats-server"]
fn a_worker_retries_a_row_that_failed() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(3, |n| n == 1))]);
    let _worker = nats.worker(&["--allow-private", &gate.authority]);
    let batch = nats.batch(&root, &["double.js", "rows.jsonl", "--retries", "1"]);
    drop(gate.call());
    gate.call().answer();
    let output = batch.finish();
    assert_eq!(results(&output, 0), json!([0, 2, 4]));
}

#[test]
#[ignore = "needs nats-server"]
fn only_a_job_with_new_options_is_unreadable_to_an_older_worker() {
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(1))]);
    for flags in [&[][..], &["-a", "url=x"], &["--retries", "1"], &["--rate", "5/s"]] {
        let nats = Nats::start(&[]);
        let _batch = nats.batch(&root, &[&["double.js", "rows.jsonl"], flags].concat());
        let job = until(|| nats.request("$JS.API.DIRECT.GET.OBJ_STEPBOX_OBJECTS", r#"{"seq":1}"#));
        // What an older worker does with it, and then gives as each row's error.
        match serde_json::from_str::<Target>(&job["target"].to_string()) {
            Ok(_) => assert!(flags.is_empty(), "{flags:?}"),
            Err(error) => assert!(!flags.is_empty() && error.to_string().contains("newer stepbox worker"), "{error}"),
        }
    }
}

#[test]
#[ignore = "needs nats-server"]
fn failed_rows_that_lie_apart_run_again() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(40, |n| n % 7 == 3))]);
    let _worker = nats.worker(&["--allow-private", &gate.authority]);
    let args = ["double.js", "rows.jsonl", "-o", "out.jsonl"];
    assert_eq!(nats.batch(&root, &args).finish_while(|| drop(gate.poll())).code, 1);
    let again = nats.batch(&root, &[&args[..], &["--resume", "--retry-failed"]].concat());
    assert_eq!(again.finish_while(|| gate.answer_any()).code, 0);
    assert_eq!(read(root.path().join("out.jsonl")), doubled(40));
}

#[test]
#[ignore = "needs nats-server"]
fn the_rate_holds_across_workers_that_join_late() {
    let nats = Nats::start(&[]);
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(40))]);
    let batch = nats.batch(&root, &["double.js", "rows.jsonl", "--rate", "10/s"]);
    until(|| batch.stderr().contains("waiting for a worker").then_some(()));
    let started = Instant::now();
    let _workers = [nats.worker(&["--jobs", "4"]), nats.worker(&["--jobs", "4"])];
    assert_eq!(batch.finish().stdout, doubled(40));
    assert!(started.elapsed() > Duration::from_millis(3500), "{:?}", started.elapsed());
}

#[test]
#[ignore = "needs nats-server"]
fn retries_count_towards_the_rate() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(5, |_| true))]);
    let _worker = nats.worker(&["--jobs", "5", "--allow-private", &gate.authority]);
    let (started, mut attempts) = (Instant::now(), 0);
    let batch = nats.batch(&root, &["double.js", "rows.jsonl", "--rate", "2/s", "--retries", "1"]);
    let output = batch.finish_while(|| attempts += usize::from(gate.poll().is_some()));
    assert_eq!((output.code, attempts), (1, 10));
    assert!(started.elapsed() > Duration::from_secs(4), "{:?}", started.elapsed());
}

#[test]
#[ignore = "needs nats-server"]
fn a_turn_may_be_further_away_than_a_worker_waits() {
    let nats = Nats::start(&[]);
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(2))]);
    let _worker = nats.worker(&[]);
    let started = Instant::now();
    assert_eq!(nats.batch(&root, &["double.js", "rows.jsonl", "--rate", "0.125/s"]).finish().stdout, doubled(2));
    assert!(started.elapsed() > Duration::from_secs(7), "{:?}", started.elapsed());
}

#[test]
#[ignore = "needs nats-server"]
fn a_slow_or_killed_batch_neither_holds_a_worker_nor_runs_unpaced() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("slow.jsonl", &gate.rows(5, |_| true)), ("rows.jsonl", &numbers(3))]);
    let _worker = nats.worker(&["--jobs", "1", "--allow-private", &gate.authority]);
    let slow = nats.batch(&root, &["double.js", "slow.jsonl", "--rate", "0.001/s"]);
    let held = gate.call();
    until(|| (nats.stream("STEPBOX_WORK")["state"]["messages"] == 2).then_some(()));
    held.answer();
    assert_eq!(nats.batch(&root, &["double.js", "rows.jsonl"]).finish().stdout, doubled(3));

    drop(slow);
    nats.wait_until_all_work_is_acknowledged();
    assert!(gate.poll().is_none());
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_with_a_rate_that_was_out_of_reach_loses_no_row() {
    let (nats, gate) = (Nats::start(&[]), Gate::new());
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(8, |n| n == 0))]);
    let _worker = nats.worker(&["--jobs", "1", "--allow-private", &gate.authority]);
    let batch = nats.batch(&root, &["double.js", "rows.jsonl", "--rate", "4/s"]);
    let held = gate.call();
    until(|| (nats.stream("STEPBOX_WORK")["state"]["messages"].as_u64() > Some(1)).then_some(()));
    batch.signal("STOP");
    held.answer();
    // The worker drops the rows for which it gets no answer.
    nats.wait_until_all_work_is_acknowledged();
    batch.signal("CONT");
    let output = batch.finish_while(|| gate.answer_any());
    assert_eq!((output.code, output.stdout), (0, doubled(8)));
}
