//! What an earlier release wrote must still open. The files are in `tests/formats`.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::alone::{column, command};
use crate::support::repository;

const SCRIPT_RUN: &str = "a13da6d981ec";
const PARKED_RUN: &str = "a3b642c7e183";
const FAILED_AGENT_RUN: &str = "47e6d06da81f";
const PARKED_AGENT_RUN: &str = "f2ec211173a4";
const SECRET: &str = "test/token+123";

/// Runs `script` on the store, and gives the rows of `query` as JSON.
fn sql(root: &TempDir, script: &str, query: &str) -> Value {
    let store = rusqlite::Connection::open(root.path().join(".state/runs.db")).unwrap();
    store.execute_batch(script).unwrap();
    let cell = |row: &rusqlite::Row<'_>, at| {
        row.get::<_, i64>(at).map(Value::from).or_else(|_| row.get::<_, String>(at).map(Value::from))
    };
    let mut query = store.prepare(query).unwrap();
    let width = query.column_count();
    query
        .query_map([], |row| (0..width).map(|at| cell(row, at)).collect::<Result<Value, _>>())
        .unwrap()
        .map(Result::unwrap)
        .collect()
}

/// A copy of the workspace of format 1, with the store of `format`.
fn with_store(format: u32) -> TempDir {
    copied("1", &format.to_string(), format)
}

/// `workspace` and `store` name folders of `tests/formats`.
fn copied(workspace: &str, store: &str, format: u32) -> TempDir {
    let (root, files) = (TempDir::new().unwrap(), repository(&format!("tests/formats/{store}")));
    let workspace = repository(&format!("tests/formats/{workspace}")).join("workspace/.");
    assert!(Command::new("cp").arg("-R").arg(workspace).arg(root.path()).status().unwrap().success());
    std::fs::create_dir(root.path().join(".state")).unwrap();
    let dump = std::fs::read_to_string(files.join("runs.sql")).unwrap();
    let dump = dump.replace("@ROOT@", root.path().canonicalize().unwrap().to_str().unwrap());
    assert_eq!(sql(&root, &dump, "PRAGMA user_version"), json!([[format]]));
    root
}

fn format_1() -> TempDir {
    with_store(1)
}

#[test]
fn sealed_rows_open_with_their_key_and_only_with_that() {
    let root = with_store(2);
    let answer = format!("runs answer {PARKED_RUN} review --approver second");
    command(&root, &answer).complains(2, "runs.key");
    std::fs::copy(repository("tests/formats/2/runs.key"), root.path().join(".state/runs.key")).unwrap();

    let bill = json!({"bill": "35 EUR", "region": "eu", "token_length": 14, "approvers": ["first", "second"]});
    assert_eq!(command(&root, &answer).json(0), bill);
    for run in [PARKED_RUN, SCRIPT_RUN] {
        assert_eq!(command(&root, &format!("runs replay {run} --recorded --json")).json(0)["differences"], json!([]));
    }
}

#[test]
fn stored_runs_are_listed_and_shown() {
    let root = format_1();
    let runs = command(&root, "runs list --json").json(0);
    assert_eq!(column(&runs, "run_id"), json!([PARKED_RUN, SCRIPT_RUN]));
    assert_eq!(column(&runs, "status"), json!(["waiting", "ok"]));
    let record = command(&root, &format!("runs show {PARKED_RUN} --json")).json(0);
    assert_eq!(column(&record["steps"], "address"), json!(["each", "each[0]/price", "each[1]/price", "review"]));
    let tries = command(&root, &format!("runs show {PARKED_RUN} --step price")).json(0);
    assert_eq!(tries[1]["result"], json!({"total": 21, "token": "***", "at": 1_798_212_426_699_u64}));
    let open = command(&root, &format!("runs interactions {PARKED_RUN} --json")).json(0);
    assert_eq!((&open[0]["received"], &open[0]["required"]), (&json!(1), &json!(2)));
}

#[test]
fn a_parked_run_resumes_and_then_replays() {
    let root = format_1();
    // No server gives the prices any more, so they can only come from the store.
    let bill = json!({"bill": "35 EUR", "region": "eu", "token_length": 14, "approvers": ["first", "second"]});
    assert_eq!(command(&root, &format!("runs answer {PARKED_RUN} review --approver second")).json(0), bill);
    let replay = command(&root, &format!("runs replay {PARKED_RUN} --recorded --json")).json(0);
    assert_eq!((&replay["result"], &replay["differences"]), (&bill, &json!([])));
}

#[test]
fn a_new_run_goes_on_from_a_parked_one_that_was_cancelled() {
    let root = format_1();
    command(&root, &format!("runs cancel {PARKED_RUN} --json")).json(0);
    command(&root, &format!("runs resume {PARKED_RUN} --from-failed")).complains(3, "(0 of 2)");
    command(&root, "runs answer last review --approver first").complains(3, "(1 of 2)");
    let bill = json!({"bill": "35 EUR", "region": "eu", "token_length": 14, "approvers": ["first", "second"]});
    assert_eq!(command(&root, "runs answer last review --approver second").json(0), bill);
}

#[test]
fn a_recorded_script_replays_with_its_clock_and_replies() {
    let replay = command(&format_1(), &format!("runs replay {SCRIPT_RUN} --recorded --json")).json(0);
    assert_eq!(replay["result"], json!({"total": 14, "token": "***", "at": 1_798_212_426_573_u64}));
    assert_eq!(replay["differences"], json!([]));
}

#[test]
fn a_known_secret_in_an_answer_is_stored_as_a_reference() {
    let root = format_1();
    let answer = format!(r#"runs answer {PARKED_RUN} review --approver second --answer "{SECRET}""#);
    assert_eq!(command(&root, &answer).json(0)["approvers"], json!(["first", "second"]));
    let answers = sql(&root, "", "SELECT answers FROM waits").to_string();
    assert!(answers.contains(":f/shop/token") && !answers.contains(SECRET), "{answers}");
    assert_eq!(command(&root, &format!("runs replay {PARKED_RUN} --json")).json(0)["differences"], json!([]));
}

#[test]
fn a_saved_case_passes() {
    assert_eq!(column(&command(&format_1(), "test --json").json(0)["cases"], "outcome"), json!(["passed"]));
}

#[test]
fn a_batch_resumes() {
    let root = format_1();
    command(&root, "batch f/shop/times rows.jsonl -o out.jsonl --resume").complains(0, "1 of them from before");
    let lines = std::fs::read_to_string(root.path().join("out.jsonl")).unwrap();
    let rows: Value = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(column(&rows, "result"), json!([6, 20]));
}

#[test]
fn lines_that_were_begun_under_the_name_of_a_table_go_on_as_lines() {
    let root = format_1();
    for (from, to) in [("out.jsonl", "out.csv"), (".out.jsonl.stepbox", ".out.csv.stepbox")] {
        std::fs::rename(root.path().join(from), root.path().join(to)).unwrap();
    }
    command(&root, "batch f/shop/times rows.jsonl -o out.csv --resume --retry-failed").complains(0, "as JSON Lines");
    let lines = std::fs::read_to_string(root.path().join("out.csv")).unwrap();
    let rows: Value = lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()).collect();
    assert_eq!(column(&rows, "result"), json!([6, 20]));
}

#[test]
fn a_step_with_packages_resumes_its_batch_and_replays_without_them() {
    let root = copied("1-packages", "1-packages", 1);
    let batch = "batch f/a/greet rows.jsonl -o out.jsonl --packages site --resume";
    command(&root, batch).complains(0, "1 of them from before");
    std::fs::write(root.path().join("site/greeter/__init__.py"), "").unwrap();
    command(&root, batch).complains(2, "has changed");
    let replay = command(&root, "runs replay last --recorded --json").json(0);
    assert_eq!((&replay["result"], &replay["differences"]), (&json!("Hello, c"), &json!([])));
}

#[test]
fn runs_and_cases_of_agents_that_spoke_chat_completions_go_on() {
    let root = copied("agents-1", "agents-1", 2);
    assert_eq!(column(&command(&root, "test --json").json(0)["cases"], "outcome"), json!(["passed"]));
    assert_eq!(
        command(&root, &format!("runs answer {PARKED_AGENT_RUN} reply --approver first")).json(0),
        "They cost 21."
    );
    for code in ["", "--recorded"] {
        let replay = command(&root, &format!("runs replay {PARKED_AGENT_RUN} {code} --json")).json(0);
        assert_eq!((&replay["result"], &replay["differences"]), (&json!("They cost 21."), &json!([])));
    }

    let response = json!({"output": [{"type": "message", "content": [{"text": "Mended."}]}]});
    std::fs::write(root.path().join("model.yaml"), json!({"POST */responses": {"json": response}}).to_string())
        .unwrap();
    let resume = format!("runs resume {FAILED_AGENT_RUN} --from-failed --test --stubs model.yaml --json");
    let steps = &command(&root, &resume).json(3)["steps"];
    assert_eq!(column(steps, "mode"), json!(["real", "taken_over", "taken_over", "stubbed"]));
    assert_eq!(steps[3]["args"]["tools"][0]["description"], "Looks a price up.");
}

#[test]
fn the_replay_of_such_an_agent_still_shows_an_edit() {
    let root = copied("agents-1", "agents-1", 2);
    command(&root, &format!("runs answer {PARKED_AGENT_RUN} reply --approver first")).json(0);
    let file = root.path().join("f/shop/helper.flow/flow.yaml");
    std::fs::write(&file, std::fs::read_to_string(&file).unwrap().replace("model: m,", "model: other,")).unwrap();
    let replay = command(&root, &format!("runs replay {PARKED_AGENT_RUN} --json")).json(1);
    assert_eq!(replay["differences"][0]["replayed"]["model"], "other");
}

#[test]
fn such_an_agent_does_not_go_on_past_a_call_that_would_not_run_today() {
    let restricted = r#""enabled_tools":{"type":"static","value":[]},"user_message":{"#;
    let edits = [
        (r#""stop":"tool_calls""#, r#""stop":"length""#, "tool calls that were cut off"),
        (r#""user_message":{"#, restricted, "the tool `price`"),
    ];
    for (old, new, what) in edits {
        let root = copied("agents-1", "agents-1", 2);
        sql(&root, &format!("UPDATE journal SET entry = replace(entry, '{old}', '{new}')"), "SELECT 1");
        let answer = format!("runs answer {PARKED_AGENT_RUN} reply --approver first");
        command(&root, &answer).complains(1, &format!("may have run {what}"));
    }
}

#[test]
fn newer_formats_are_refused_and_left_as_they_are() {
    let root = format_1();
    sql(&root, "PRAGMA user_version = 1000", "SELECT 1");
    command(&root, "runs list").complains(2, "format 1000, which a newer stepbox wrote");
    assert_eq!(sql(&root, "", "SELECT user_version, count(*) FROM pragma_user_version, runs"), json!([[1000, 2]]));

    let side_file = root.path().join(".out.jsonl.stepbox");
    let newer = std::fs::read_to_string(&side_file).unwrap().replace(r#""format":1"#, r#""format":1000"#);
    std::fs::write(&side_file, &newer).unwrap();
    command(&root, "batch f/shop/times rows.jsonl -o out.jsonl --resume").complains(2, "a newer stepbox");
    assert_eq!(std::fs::read_to_string(side_file).unwrap(), newer);
}
