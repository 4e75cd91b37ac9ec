//! When more runs arrive than the cores can serve, they wait their turn or fail as `busy`.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::StreamExt;
use futures::future::join_all;
use futures::stream::{self, FuturesUnordered};
use serde_json::json;
use stepbox::{Compile, ErrorKind, Event, Executor, Language, RunOptions, Target};
use tokio::sync::Barrier;

use crate::alone::command;
use crate::support::{
    config, failure, folder, in_memory, repository, result, script_module, source, step, with_limits,
};

/// Bounds a hang, and measures nothing.
const HANG: Duration = Duration::from_secs(60);
/// Counts to `x`.
const COUNT: &str = "let count = 0; while (count < x) count++; return count;";

/// The most runs that compute at once.
fn most_computing() -> usize {
    8 * std::thread::available_parallelism().unwrap().get()
}

/// With so many slots that no run waits for one.
fn executor(runs: usize, queue_timeout: Duration) -> Executor {
    let mut config = config();
    config.slots = u32::try_from(runs + 16).unwrap();
    config.queue_timeout = queue_timeout;
    Executor::new(config).unwrap()
}

#[tokio::test]
async fn runs_that_share_a_core_do_not_use_up_each_others_timeouts() {
    const RUNS: usize = 64;
    const ARGS: &str = r#"{"x": 1500000}"#;
    let mut options = RunOptions::default();
    // Compiled, a run is so short that one pause by the kernel could use up its timeout.
    options.compile = Compile::Never;
    let count = executor(RUNS, 10 * HANG).prepare(&step(Language::JavaScript, COUNT), &options).await.unwrap();
    let alone = count.run(ARGS, &options).await.usage.duration_us;
    options.limits.timeout = Duration::from_micros(8 * alone);

    let records = join_all((0..RUNS).map(|_| count.run(ARGS, &options))).await;
    for record in &records {
        assert_eq!(result(record), 1_500_000);
    }
    let longest_wait = records.iter().map(|record| record.usage.queued_us).max().unwrap();
    assert!(longest_wait > alone, "no run waited for over {longest_wait} µs, and one takes {alone}");
}

#[tokio::test]
async fn endless_runs_still_time_out_when_they_share_a_core() {
    let options = with_limits(&[("timeout", "20ms")]);
    let endless = executor(32, HANG).prepare(&step(Language::JavaScript, "for (;;);"), &options).await.unwrap();
    for record in join_all((0..32).map(|_| endless.run("{}", &options))).await {
        failure(&record, ErrorKind::Timeout, "--timeout");
    }
}

#[tokio::test]
async fn a_run_that_gets_no_turn_to_compute_fails_as_busy() {
    const SURPLUS: usize = 4;
    let count = most_computing() + SURPLUS;
    let options = with_limits(&[("timeout", "1h"), ("fuel", "1e15")]);
    let executor = executor(count, Duration::from_millis(100));
    let endless = executor.prepare(&step(Language::JavaScript, "for (;;);"), &options).await.unwrap();
    let mut runs: FuturesUnordered<_> = (0..count).map(|_| endless.run("{}", &options)).collect();
    for _ in 0..SURPLUS {
        let record = tokio::time::timeout(HANG, runs.next()).await.expect("every run computes").unwrap();
        failure(&record, ErrorKind::Busy, "");
    }
    drop(runs);
    assert_eq!(result(&executor.run(&step(Language::JavaScript, "return 1;"), "{}", &options).await), 1);
}

#[tokio::test]
async fn queued_runs_start_in_the_order_of_their_arrival() {
    let most = most_computing();
    let log = Arc::new(Mutex::new(Vec::new()));
    let heard = log.clone();
    let mut options = RunOptions::default();
    options.events = Some(Arc::new(move |event: &Event<'_>| {
        if let Event::Log { text, .. } = event {
            heard.lock().unwrap().extend(text.lines().map(str::to_owned));
        }
    }));
    let body = "console.log(x); for (let count = 0; count < 5e5; count++); console.log('ended');";
    let announce = executor(3 * most, 10 * HANG).prepare(&step(Language::JavaScript, body), &options).await.unwrap();
    let args: Vec<_> = (0..3 * most).map(|number| json!({ "x": number }).to_string()).collect();
    join_all(args.iter().map(|args| announce.run(args, &options))).await;

    let mut ended = 0;
    for line in log.lock().unwrap().iter() {
        match line.parse::<usize>() {
            Ok(number) => assert!(number < ended + most, "run {number} started when only {ended} had ended"),
            Err(_) => ended += 1,
        }
    }
    assert_eq!(ended, 3 * most);
}

#[tokio::test]
async fn steps_of_a_flow_and_rows_of_a_batch_wait_for_their_turn_without_limit() {
    let runs = (2 * most_computing()).min(1024);
    let flow = format!(
        "modules: [{{value: {{type: forloopflow, parallel: true, iterator: {{type: javascript, expr: flow_input.x}}, \
         modules: [{{value: {}}}]}}}}]",
        script_module("f/a/count", "flow_input.iter.value")
    );
    let workspace = in_memory(&[("f/a/count.js", &source(Language::JavaScript, COUNT)), ("f/a/x.flow.yaml", &flow)]);
    let (executor, options) = (executor(runs, Duration::from_millis(1)), workspace.run_options(None).unwrap());
    let counts = json!(vec![300_000; runs]);

    let record =
        executor.run_flow(&workspace.flow("f/a/x").unwrap(), &json!({ "x": counts }).to_string(), &options).await;
    assert_eq!(result(&record), counts);

    let batch = executor.batch(&Target::Step(workspace.script("f/a/count").unwrap()), &options).await.unwrap();
    let rows = stream::iter((0..runs as u64).map(|index| (index, Ok(json!({"x": 300_000}).to_string()))));
    let results: Vec<_> = batch.run(rows, runs).map(|(_, record)| result(&record)).collect().await;
    assert_eq!(json!(results), counts);
}

#[tokio::test]
async fn a_thousand_steps_wait_on_the_host_at_once() {
    const RUNS: usize = 1000;
    let everyone = Arc::new(Barrier::new(RUNS));
    let meet = move |_| {
        let everyone = everyone.clone();
        async move { Ok::<_, String>(json!(everyone.wait().await.is_leader())) }
    };
    let mut options = RunOptions::default();
    options.tools.add("meet", "", json!({}), meet).unwrap();
    let body = "await new Promise((done) => setTimeout(done, 1)); await tools.meet({}); return 'met';";
    let waiter = executor(RUNS, HANG).prepare(&step(Language::JavaScript, body), &options).await.unwrap();
    for record in join_all((0..RUNS).map(|_| waiter.run("{}", &options))).await {
        assert_eq!(result(&record), "met");
    }
}

#[test]
fn rows_that_append_to_one_mounted_file_lose_no_line() {
    const ROWS: usize = 5000;
    let rows: Vec<_> = (0..ROWS).map(|number| format!("{{\"x\": {number}}}\n")).collect();
    let scripts = [
        (
            "step.js",
            "import fs from 'node:fs';\nexport const main = (x) => fs.appendFileSync('/out/lines', `${x}\\n`);",
        ),
        ("step.py", "def main(x):\n  with open('/out/lines', 'a') as file: file.write(f'{x}\\n')"),
    ];
    for (file, source) in scripts {
        let root = folder(&[(file, source), ("rows.jsonl", &rows.concat()), ("out/lines", "")]);
        let output = command(&root, &format!("batch {file} rows.jsonl --jobs 2 --mount out:/out:rw"));
        assert_eq!(output.code, 0, "{}", output.stderr);
        let lines = std::fs::read_to_string(root.path().join("out/lines")).unwrap();
        let numbers: BTreeSet<usize> = lines.lines().flat_map(str::parse).collect();
        assert_eq!((lines.lines().count(), numbers.len()), (ROWS, ROWS), "{file}");
    }
}

/// Each request of a component is a task of its own, which can still be listing its call while the run ends.
#[test]
fn a_component_that_leaves_requests_behind_never_hangs_the_host() {
    let waits = std::fs::read_to_string(repository("tests/cases/component/http.wat")).unwrap();
    let (before, rest) =
        waits.split_once("      (if (i32.load8_u (i32.const 0)) (then (return (i32.const 0))))").unwrap();
    let (_, after) = rest.split_once("(call $status (i32.load (i32.const 24))))))").unwrap();
    let before = before.replace("(local.set $request", "(loop $again (local.set $request");
    let count = "(local.set $future (i32.add (local.get $future) (i32.const 1)))";
    let leaves = format!("{before}{count} (br_if $again (i32.lt_u (local.get $future) (i32.const 20)))){after}");
    let inputs =
        json!({"authority": {"type": "static", "value": "example.invalid"}, "path": {"type": "static", "value": "/"}});
    let step = json!({"id": "a", "value": {"type": "script", "path": "f/a/leave", "input_transforms": inputs}});
    let iterator = json!({"type": "static", "value": vec![0; 1000]});
    let flow =
        json!({"modules": [{"id": "each", "value": {"type": "forloopflow", "iterator": iterator, "modules": [step]}}]});
    let root = folder(&[("stepbox.toml", ""), ("f/a/leave.wat", &leaves), ("f/a/x.flow.json", &flow.to_string())]);

    let (sender, ended) = std::sync::mpsc::channel();
    std::thread::spawn(move || sender.send(command(&root, "run f/a/x").json(0)));
    assert_eq!(ended.recv_timeout(HANG).unwrap().as_array().unwrap().len(), 1000);
}
