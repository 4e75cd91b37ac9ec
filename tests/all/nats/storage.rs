//! Servers and accounts that limit messages and storage.

use serde_json::{Value, json};

use super::server::{Nats, STREAMS};
use crate::batch::{DOUBLE, doubled, fails, lines, numbers, results, until};
use crate::support::folder;

const REPEAT: (&str, &str) = ("repeat.js", "export const main = (text, times) => text.repeat(times);");

/// A server with one account, which every client joins.
fn with_account(settings: &str) -> Nats {
    Nats::with_config(&format!(
        "accounts: {{ A: {{ users: [{{ user: a, password: a }}]\n{settings} }} }}\nno_auth_user: a\n"
    ))
}

/// Its streams get 1 MiB each, and the object store 2 MiB.
fn with_small_account() -> Nats {
    with_account("jetstream: { max_file: 8MB, max_bytes_required: true }")
}

fn row(length: usize, times: usize) -> String {
    json!({ "text": "x".repeat(length), "times": times }).to_string() + "\n"
}

#[test]
#[ignore = "needs nats-server"]
fn jobs_rows_and_results_may_be_larger_than_a_small_max_payload() {
    let nats = Nats::with_config("max_payload: 65536\n");
    let source = format!("{}\n// {}\n", REPEAT.1, "long ".repeat(40_000));
    let root = folder(&[(REPEAT.0, &source), ("rows.jsonl", &[row(1, 100_000), row(300_000, 1), row(1, 1)].concat())]);
    let _worker = nats.worker(&[]);
    let found = results(&nats.batch(&root, &[REPEAT.0, "rows.jsonl"]).finish(), 0);
    assert!(found == json!(["x".repeat(100_000), "x".repeat(300_000), "x"]), "the results differ");
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_may_be_larger_than_an_account_that_requires_max_bytes() {
    let nats = with_small_account();
    // Some fit into a message, and the others go through the object store.
    let lengths = [60_000, 400_000].repeat(30);
    let rows: String = lengths.iter().map(|length| row(*length, 1)).collect();
    let root = folder(&[REPEAT, ("rows.jsonl", &rows)]);
    let _worker = nats.worker(&["--jobs", "4"]);
    let found = results(&nats.batch(&root, &[REPEAT.0, "rows.jsonl"]).finish(), 0);
    assert!(found == lengths.iter().map(|length| "x".repeat(*length)).collect::<Value>(), "the results differ");
    for name in STREAMS {
        let info = nats.stream(name);
        assert!(info["config"]["max_bytes"].as_i64() > Some(0) && info["config"]["discard"] == "new", "{info}");
    }
}

#[test]
#[ignore = "needs nats-server"]
fn results_that_fill_the_store_together_take_turns() {
    let nats = with_small_account();
    let root = folder(&[REPEAT, ("rows.jsonl", &row(1, 900_000).repeat(12))]);
    let _worker = nats.worker(&["--jobs", "4"]);
    let found = results(&nats.batch(&root, &[REPEAT.0, "rows.jsonl"]).finish(), 0);
    assert!(found == json!(vec!["x".repeat(900_000); 12]), "the results differ");
}

#[test]
#[ignore = "needs nats-server"]
fn a_row_or_a_result_that_cannot_be_stored_fails_alone_with_the_cause() {
    let nats = with_small_account();
    let root = folder(&[REPEAT, ("rows.jsonl", &[row(1, 1_500_000), row(1_500_000, 0), row(1, 2)].concat())]);
    let _worker = nats.worker(&["--max-result", "4MiB"]);
    let found = lines(&nats.batch(&root, &[REPEAT.0, "rows.jsonl"]).finish(), 1);
    fails(&found[0], "result_size", "STEPBOX_OBJECTS takes at most 1MiB");
    fails(&found[1], "bad_args", "STEPBOX_OBJECTS takes at most 1MiB");
    assert_eq!(found[2]["result"], "xx");
}

#[test]
#[ignore = "needs nats-server"]
fn a_batch_names_a_stream_that_others_have_filled_and_goes_on_once_it_has_room() {
    let nats = with_small_account();
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(3))]);
    let _worker = nats.worker(&[]);
    for length in [100_000, 5_000, 100] {
        let filler = "x".repeat(length);
        until(|| nats.request("stepbox.v1.results.0", &filler).filter(|answer| answer["error"].is_object()));
    }
    let batch = nats.batch(&root, &["double.js", "rows.jsonl"]);
    until(|| batch.stderr().contains("STEPBOX_RESULTS is full").then_some(()));
    until(|| nats.request("$JS.API.STREAM.PURGE.STEPBOX_RESULTS", r#"{"filter":"stepbox.v1.results.0"}"#));
    assert_eq!(batch.finish().stdout, doubled(3));
}

#[test]
#[ignore = "needs nats-server"]
fn a_failed_set_up_names_its_cause() {
    let root = folder(&[DOUBLE, ("rows.jsonl", &numbers(3))]);
    for (settings, cause) in
        [("", "JetStream not enabled for account"), ("jetstream: { max_streams: 1 }", "maximum number of streams")]
    {
        let nats = with_account(settings);
        let output = nats.batch(&root, &["double.js", "rows.jsonl"]).finish();
        output.complains(2, cause);
        assert!(!output.stderr.contains("nats-server -js"), "{output:#?}");
    }
}
