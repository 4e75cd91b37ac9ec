//! Batches against services that fail: retries, the rate, mending an output, and stopping early.

use std::collections::HashMap;
use std::io::{BufRead, BufReader, Write};
use std::net::TcpListener;
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use serde_json::{Value, json};

use crate::batch::{DOUBLE, Gate, Running, doubled, fails, lines, numbers, piped, read, summary, until};
use crate::batch_tables::table;
use crate::support::{Output, folder, stepbox};

const CALL: (&str, &str) = (
    "call.ts",
    "export async function main(n: number, base: string) { const response = await fetch(`${base}/${n}`); \
     if (!response.ok) throw new Error(`status ${response.status}`); return 2 * n; }",
);

/// A loopback API that answers with the status that `answer` gives for a row and its number of earlier requests.
struct Api {
    authority: String,
    base: String,
    requests: Arc<Mutex<HashMap<u64, u32>>>,
}

impl Api {
    fn start(answer: fn(u64, u32) -> u16) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (authority, requests) =
            (listener.local_addr().unwrap().to_string(), Arc::<Mutex<HashMap<_, _>>>::default());
        let seen = requests.clone();
        std::thread::spawn(move || {
            for mut stream in listener.incoming().map_while(Result::ok) {
                let head = BufReader::new(&stream).lines().map_while(Result::ok).take_while(|line| !line.is_empty());
                let head: String = head.collect();
                let Some(row) = head.split(['/', ' ']).nth(2).and_then(|row| row.parse().ok()) else { continue };
                let count = *seen.lock().unwrap().entry(row).and_modify(|count| *count += 1).or_insert(1);
                let status = answer(row, count - 1);
                let _ = write!(stream, "HTTP/1.1 {status} X\r\nconnection: close\r\ncontent-length: 0\r\n\r\n");
            }
        });
        Self { base: format!("base=http://{authority}"), authority, requests }
    }

    fn flags<'a>(&'a self, more: &[&'a str]) -> Vec<&'a str> {
        [&["-a", &self.base, "--allow-private", &self.authority, "--json"], more].concat()
    }

    fn counts(&self, rows: u64) -> Vec<u32> {
        (0..rows).map(|row| self.requests.lock().unwrap().get(&row).copied().unwrap_or(0)).collect()
    }
}

#[test]
fn only_failures_that_can_pass_are_retried() {
    let api = Api::start(|row, earlier| match (row, earlier) {
        (1, 0) => 429,
        (2, 0 | 1) | (4, _) => 503,
        (3, _) => 404,
        _ => 200,
    });
    let output = piped(&folder(&[CALL]), &api.flags(&["--retries", "2", "call.ts"]), "n\n0\n1\n2\n3\n4\nx\n");
    let found = lines(&output, 1);
    let column = |key: &str| found.iter().map(|line| line[key].clone()).collect::<Value>();
    assert_eq!(column("result"), json!([0, 2, 4, null, null, null]));
    assert_eq!(column("retries"), json!([null, 1, 2, null, 2, null]));
    fails(&found[4], "exception", "status 503");
    assert_eq!((api.counts(5), &summary(&output)["retries"]), (vec![1, 2, 3, 1, 3], &json!(5)));
}

#[test]
fn a_row_that_waits_for_its_retry_holds_no_other_up() {
    let (api, root) = (Api::start(|row, _| if row == 0 { 503 } else { 200 }), folder(&[CALL]));
    std::fs::write(root.path().join("rows.jsonl"), numbers(300)).unwrap();
    let flags = api.flags(&["--retries", "100", "--jobs", "1"]);
    let _batch = Running::start(Output::command(&root).args(["batch", "call.ts", "rows.jsonl"]).args(flags));
    until(|| (api.counts(300)[299] > 0).then_some(()));
    assert_eq!(api.counts(300)[1..], [1; 299]);
}

#[test]
fn the_rate_holds_for_all_jobs_and_for_retries() {
    let (api, root) = (Api::start(|_, earlier| if earlier == 0 { 429 } else { 200 }), folder(&[CALL]));
    let flags = api.flags(&["--retries", "1", "--rate", "1200/min", "--jobs", "20", "call.ts"]);
    let started = Instant::now();
    assert_eq!(lines(&piped(&root, &flags, numbers(20)), 0).len(), 20);
    // A slow machine can only make it later.
    assert!(started.elapsed() > Duration::from_millis(1900));
    piped(&root, &["call.ts", "--rate", "0/s"], "").complains(2, "above 0");
}

#[test]
fn retry_failed_runs_only_those_rows_and_mends_the_output() {
    for name in ["out.jsonl", "out.csv", "out.xlsx"] {
        let api = Api::start(|row, earlier| if row % 3 == 1 && (earlier == 0 || row == 4) { 500 } else { 200 });
        let root = folder(&[CALL, ("rows.jsonl", &numbers(9))]);
        let run = |more: &[&str]| {
            stepbox(&root, &[&["batch", "call.ts", "rows.jsonl", "-o", name], &api.flags(more)[..]].concat())
        };
        assert_eq!(summary(&run(&["--limit", "8"]))["failed"], 3);
        let found = summary(&run(&["--resume", "--retry-failed"]));
        assert_eq!(json!([found["rows"], found["resumed"], found["errors"]]), json!([9, 5, {"exception": 1}]));
        assert_eq!(api.counts(9), [1, 2, 1, 1, 2, 1, 1, 2, 1]);

        let path = root.path().join(name);
        let result =
            |line: &str| serde_json::from_str::<Value>(line).unwrap()["result"].to_string().replace("null", "");
        let results: Vec<_> = match name {
            "out.jsonl" => read(path).lines().map(result).collect(),
            _ => table(&path).into_iter().skip(1).map(|row| row[1].clone()).collect(),
        };
        assert_eq!(results, ["0", "2", "4", "6", "", "10", "12", "14", "16"], "{name}");
    }
}

#[test]
fn mending_that_is_killed_loses_neither_the_output_nor_its_progress() {
    let gate = Gate::new();
    let root = folder(&[DOUBLE, ("rows.jsonl", &gate.rows(6, |n| n % 2 == 1))]);
    let [out, retried] = ["out.jsonl", ".out.jsonl.stepbox-retried"].map(|name| root.path().join(name));
    let args = ["batch", "double.js", "rows.jsonl", "-o", "out.jsonl", "--jobs", "1", "--json"];
    assert_eq!(summary(&stepbox(&root, &args))["errors"], json!({"denied": 3}));
    let before = read(&out);

    let mend = [&args[..], &["--resume", "--retry-failed", "--allow-private", &gate.authority]].concat();
    let killed = Running::start(Output::command(&root).args(&mend));
    gate.call().answer();
    let _held = gate.call();
    until(|| read(&retried).contains('\n').then_some(()));
    drop(killed);
    assert_eq!(read(&out), before);
    std::fs::write(&retried, read(&retried) + r#"{"index":3,"sta"#).unwrap();

    let last = Running::start(Output::command(&root).args(&mend)).finish_while(|| gate.answer_any());
    assert_eq!((read(&out), &summary(&last)["resumed"], retried.exists()), (doubled(6), &json!(4), false));
}

#[test]
fn a_batch_that_lacks_a_grant_stops_and_says_how_to_go_on() {
    let api = Api::start(|_, _| 200);
    let root = folder(&[CALL, ("rows.jsonl", &numbers(100))]);
    let args = ["batch", "call.ts", "rows.jsonl", "-o", "out.jsonl", "-a", &api.base, "--retries", "3"];
    let run = |more: &[&str]| stepbox(&root, &[&args[..], more].concat());

    run(&["--keep-going"]).complains(1, "100 rows: 0 ok, 100 failed (denied: 100)\n");
    let stopped = run(&["--force"]);
    for words in ["20 rows: 0 ok", &format!("--allow-private {}", api.authority), "--resume --retry-failed"] {
        stopped.complains(1, words);
    }
    assert_eq!(run(&["--resume", "--retry-failed", "--allow-private", &api.authority]).code, 0);
    assert_eq!(read(root.path().join("out.jsonl")), doubled(100));
}

#[test]
fn rows_that_all_throw_stop_no_batch() {
    let root = folder(&[("throw.js", "export function main(n) { throw new Error('no'); }")]);
    assert_eq!(lines(&piped(&root, &["throw.js"], numbers(50)), 1).len(), 50);
}
