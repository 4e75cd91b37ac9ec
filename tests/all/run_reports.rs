//! How a run is shown, in the terminal and as a page.

use std::process::Command;

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::alone::command;
use crate::support::{Output, folder, repository};

/// The flow `f/t/main`, which runs `body` for each `n` below `count`, in a step `b` with these `options`.
fn with_a_loop(count: usize, body: &str, options: Value) -> TempDir {
    let mut step = json!({"id": "b", "value": {
        "type": "rawscript",
        "language": "bun",
        "content": format!("export async function main(n) {{ {body} }}"),
        "input_transforms": {"n": {"type": "javascript", "expr": "flow_input.iter.value"}},
    }});
    step.as_object_mut().unwrap().extend(options.as_object().unwrap().clone());
    let items = json!({"type": "static", "value": Vec::from_iter(0..count)});
    let each = json!({"id": "each", "value": {"type": "forloopflow", "iterator": items, "modules": [step]}});
    folder(&[("stepbox.toml", ""), ("f/t/main.flow/flow.yaml", &json!({"value": {"modules": [each]}}).to_string())])
}

/// The name and the status in each row of the tree.
fn rows(root: &TempDir, flags: &str) -> Vec<String> {
    let row = |line: &str| {
        let cells = line.split_once("─ ")?.1.split("  ").map(str::trim).filter(|cell| !cell.is_empty());
        Some(cells.take(2).collect::<Vec<_>>().join(": "))
    };
    command(root, &format!("runs show last {flags}")).stdout.lines().filter_map(row).collect()
}

#[test]
fn iterations_that_succeeded_are_folded_and_those_that_failed_are_not() {
    let body = "if (n === 4 || n === 6) throw new Error('no');";
    let root = with_a_loop(10, body, json!({"continue_on_error": true}));
    assert_eq!(command(&root, "run f/t/main").code, 0);
    assert_eq!(rows(&root, ""), ["each: ok", "[0-3]: ok", "[4] b: failed", "[5] b: ok", "[6] b: failed", "[7-9]: ok"]);
    assert_eq!(rows(&root, "--all").len(), 11);
    assert_eq!(command(&root, "runs show last --json").json(0)["steps"].as_array().unwrap().len(), 11);
}

#[test]
fn an_iteration_that_waits_is_not_folded() {
    let root =
        with_a_loop(4, "", json!({"sleep": {"type": "javascript", "expr": "flow_input.iter.value === 2 ? 3600 : 0"}}));
    assert_eq!(command(&root, "run f/t/main").code, 3);
    assert_eq!(rows(&root, ""), ["each: waiting", "[0-1]: ok", "[2] b: ok"]);
}

#[test]
fn an_iteration_whose_call_went_wrong_is_not_folded() {
    let root = with_a_loop(8, "await fetch(`https://shop.test/${n}`).catch(() => {});", json!({}));
    let stubs = json!({
        "GET https://shop.test/*": {"status": 200},
        "GET https://shop.test/2": {"status": 400},
        "GET https://shop.test/5": {"throw": "connection reset"},
    });
    std::fs::write(root.path().join("stubs.json"), stubs.to_string()).unwrap();
    assert_eq!(command(&root, "run f/t/main --test --stubs stubs.json").code, 0);
    assert_eq!(rows(&root, ""), ["each: ok", "[0-1]: ok", "[2] b: ok", "[3-4]: ok", "[5] b: ok", "[6-7]: ok"]);
}

const FETCHES: &str =
    "const { status } = await fetch(`https://shop.test/${n}`); if (status > 200) throw new Error(`got ${status}`);";

/// In a loop of 40, iteration 2 gets 503 once, and iteration 30 always gets 404. Gives what the command printed too.
fn with_a_retried_run() -> (TempDir, String) {
    let root = with_a_loop(40, FETCHES, json!({"retry": {"constant": {"attempts": 1, "seconds": 1}}}));
    let stubs = json!({
        "GET https://shop.test/*": {"status": 200},
        "GET https://shop.test/2": {"sequence": [{"status": 503}, {"status": 200}]},
        "GET https://shop.test/30": {"status": 404},
    });
    std::fs::write(root.path().join("stubs.json"), stubs.to_string()).unwrap();
    let output = command(&root, "run f/t/main --test --skip-waits --stubs stubs.json");
    output.complains(1, "got 404");
    (root, output.stderr)
}

#[test]
fn a_step_that_succeeds_on_a_retry_says_so() {
    let (root, printed) = with_a_retried_run();
    let lines: Vec<_> =
        printed.lines().filter_map(|line| line.strip_prefix("· each[2]/b ")?.split(',').next()).collect();
    assert_eq!(lines, ["try 1 failed: Error: got 503", "ok (2 tries)"]);
    assert_eq!(rows(&root, "")[1..5], ["[0-1]: ok", "[2] b: ok (2 tries)", "[3-29]: ok", "[30] b: failed (2 tries)"]);
}

#[test]
#[ignore = "needs Node"]
fn the_page_opens_at_the_failure_and_shows_what_each_request_got() {
    let (root, _) = with_a_retried_run();
    assert_eq!(command(&root, "runs show last --html run.html").code, 0);
    let mut node = Command::new(std::env::var_os("STEPBOX_TEST_NODE").expect("set STEPBOX_TEST_NODE, as .ci/run does"));
    let page = Output::of(node.arg(repository("tests/page/driver.mjs")).arg(root.path().join("run.html")), b"").json(0);
    let rows = page["rows"].as_array().unwrap();
    let place = |label: &str| rows.iter().position(|row| row["label"] == label).unwrap_or_else(|| panic!("{page}"));

    assert_eq!(page["first_in_view"], place("✕ each[30]/b 2 tries") - 3);
    assert_eq!(rows[place("✓ each[2]/b 2 tries")]["classes"], "row ok");
    assert_eq!(rows[place("✕ 503 http https://shop.test/2 stubbed")]["classes"], "row call failed");
    assert_eq!(rows[place("✓ 200 http https://shop.test/2 stubbed")]["classes"], "row call ok");
    let details = page["details"].as_str().unwrap();
    assert!(details.starts_with("each[30]/b") && details.contains("✕ 404 http"), "{details}");
}
