//! Slots, cancellation and sharing.

use std::sync::{Arc, Mutex};
use std::time::Duration;

use futures::future::join_all;
use serde_json::json;
use stepbox::{ErrorKind, Event, Executor, Language, RunOptions, Step};
use tokio::sync::mpsc;

use crate::support::{BOTH, EXECUTOR, config, failure, result, step};

#[tokio::test(flavor = "multi_thread")]
async fn a_prepared_step_runs_from_many_tasks_at_once() {
    for language in BOTH {
        let prepared = EXECUTOR.prepare(&step(language, "return x * 2"), &RunOptions::default()).await.unwrap();
        let start = |x: i64| {
            let prepared = prepared.clone();
            tokio::spawn(
                async move { result(&prepared.run(&json!({ "x": x }).to_string(), &RunOptions::default()).await) },
            )
        };
        let doubled: Vec<_> = join_all((0..500).map(start)).await.into_iter().map(Result::unwrap).collect();
        assert_eq!(doubled, (0..500).map(|x| json!(x * 2)).collect::<Vec<_>>());
    }
}

#[tokio::test]
async fn a_full_executor_is_busy_until_a_run_is_dropped() {
    let mut config = config();
    (config.slots, config.queue_timeout) = (1, Duration::from_millis(50));
    let (executor, plain) = (Executor::new(config).unwrap(), RunOptions::default());
    let quick = executor.prepare(&step(Language::JavaScript, "return 1;"), &plain).await.unwrap();

    let (logged, mut logs) = mpsc::unbounded_channel();
    let mut options = RunOptions::default();
    options.events = Some(Arc::new(move |_| logged.send(()).unwrap()));
    let endless = tokio::spawn(async move {
        executor.run(&step(Language::JavaScript, "console.log(1); for (;;);"), "{}", &options).await
    });
    logs.recv().await;
    failure(&quick.run("{}", &plain).await, ErrorKind::Busy, "all 1 sandboxes");

    endless.abort();
    assert!(endless.await.unwrap_err().is_cancelled());
    assert_eq!(result(&quick.run("{}", &plain).await), 1);
}

#[tokio::test]
async fn sandboxes_share_a_memory_budget_and_give_it_back() {
    let mut config = config();
    config.total_memory = 64 << 20;
    let (executor, options) = (Executor::new(config).unwrap(), RunOptions::default());
    let allocate = step(Language::JavaScript, "return new Uint8Array(x << 20).length >> 20;");
    failure(&executor.run(&allocate, r#"{"x": 200}"#, &options).await, ErrorKind::Busy, "64MiB together");
    for _ in 0..3 {
        assert_eq!(result(&executor.run(&allocate, r#"{"x": 80}"#, &options).await), 80);
    }
}

#[tokio::test]
async fn logs_stream_in_whole_lines() {
    let (seen, mut options) = (Arc::new(Mutex::new(Vec::new())), RunOptions::default());
    let sink = seen.clone();
    options.events = Some(Arc::new(move |event| {
        if let Event::Log { text, .. } = event {
            sink.lock().unwrap().push((*text).to_owned());
        }
    }));
    let record = EXECUTOR
        .run(
            &step(Language::Python, "import os\nprint('a', 1); os.write(2, b'50%\\n'); print('b', end='')"),
            "{}",
            &options,
        )
        .await;
    assert_eq!(
        (record.logs.as_str(), seen.lock().unwrap().clone()),
        ("a 1\n50%\nb", ["a 1\n", "50%\n", "b"].map(String::from).to_vec())
    );
}

#[tokio::test]
async fn a_step_survives_being_serialised() {
    let step: Step =
        serde_json::from_str(&json!(step(Language::TypeScript, "return 'é' as string;")).to_string()).unwrap();
    assert_eq!(result(&EXECUTOR.run(&step, "{}", &RunOptions::default()).await), "é");
}

/// Fuel does not depend on the machine, so it can guard what a timing cannot.
#[tokio::test]
async fn an_async_python_step_pays_no_fuel_for_sockets_that_it_does_not_open() {
    let step = Step::new(Language::Python, "async def main():\n    return 1");
    let record = EXECUTOR.run(&step, "{}", &RunOptions::default()).await;
    assert_eq!(result(&record), 1);
    assert!(record.usage.fuel <= 370_000, "{}", record.usage.fuel);
}
