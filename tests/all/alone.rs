//! One step of a flow, run alone.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepbox::{ErrorKind, StepInputs, Workspace};
use tempfile::TempDir;

use crate::support::{EXECUTOR, Output, folder, result, stepbox};

const MAIN: &str = r#"
schema:
  type: object
  properties:
    n: { type: integer, default: 2 }
    items: { type: array, default: [10, 20, 30] }
value:
  preprocessor_module:
    id: preprocessor
    value: { type: rawscript, language: bun, content: "export function preprocessor(raw) { return { n: raw }; }" }
  modules:
    - id: first
      value:
        type: rawscript
        language: python3
        content: "def main(x):\n    print('first got', x)\n    return x + 1"
        input_transforms: { x: { type: javascript, expr: flow_input.n } }
    - id: mocked
      mock: { enabled: true, return_value: 100 }
      value: { type: rawscript, language: bun, content: "export function main() { return 'real'; }" }
    - id: sum
      value:
        type: script
        path: f/t/add
        input_transforms:
          a: { type: javascript, expr: results.first }
          b: { type: javascript, expr: results.mocked }
    - id: each
      value:
        type: forloopflow
        iterator: { type: javascript, expr: flow_input.items }
        modules:
          - id: plus
            value:
              type: script
              path: f/t/add
              input_transforms:
                a: { type: javascript, expr: flow_input.iter.value }
                b: { type: javascript, expr: results.first }
          - id: invert
            value:
              type: rawscript
              language: python3
              content: "def main(x):\n    return 1000 // x"
              input_transforms: { x: { type: javascript, expr: results.plus } }
    - id: pick
      value:
        type: branchone
        branches:
          - summary: large
            expr: results.first > 5
            modules:
              - id: large
                value: { type: rawscript, language: bun, content: "export const main = () => 'large'" }
        default:
          - { id: small, value: { type: rawscript, language: bun, content: "export const main = () => 'small'" } }
    - { id: same, value: { type: identity } }
    - id: both
      value:
        type: branchall
        branches:
          - modules:
              - { id: left, value: { type: rawscript, language: bun, content: "export const main = () => 'l'" } }
          - modules:
              - { id: right, value: { type: rawscript, language: bun, content: "export const main = () => 'r'" } }
    - id: until
      stop_after_if: { expr: result >= 2 }
      value:
        type: whileloopflow
        modules:
          - id: tick
            value:
              type: script
              path: f/t/add
              input_transforms:
                a: { type: javascript, expr: flow_input.iter.index }
                b: { type: static, value: 0 }
    - id: sub
      value:
        type: flow
        path: f/t/inner
        input_transforms: { m: { type: javascript, expr: results.sum } }
  failure_module:
    id: failure
    value:
      type: rawscript
      language: bun
      content: "export function main(why) { return `handled ${why}`; }"
      input_transforms: { why: { type: javascript, expr: error.name } }
"#;

const INNER: &str = r"
value:
  modules:
    - id: twice
      value:
        type: script
        path: f/t/add
        input_transforms:
          a: { type: javascript, expr: flow_input.m }
          b: { type: javascript, expr: flow_input.m }
";

/// The flow `f/t/main`, which has every kind of step, and `more` files.
pub(crate) fn every_kind(more: &[(&str, &str)]) -> TempDir {
    let files = [
        ("stepbox.toml", ""),
        ("f/t/main.flow/flow.yaml", MAIN),
        ("f/t/inner.flow/flow.yaml", INNER),
        ("f/t/add.ts", "export function main(a: number, b: number) { return a + b; }"),
    ];
    folder(&[&files[..], more].concat())
}

/// Runs a command line in which no argument holds a space.
pub(crate) fn command(root: &TempDir, line: &str) -> Output {
    stepbox(root, &line.split_whitespace().collect::<Vec<_>>())
}

/// One field of each item of a list.
pub(crate) fn column(list: &Value, field: &str) -> Value {
    list.as_array().unwrap().iter().map(|item| item[field].clone()).collect()
}

pub(crate) fn files_in(folder: &Path) -> BTreeMap<PathBuf, Vec<u8>> {
    let mut files = BTreeMap::new();
    for path in std::fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path()) {
        if path.is_dir() {
            files.extend(files_in(&path));
        } else {
            files.insert(path.clone(), std::fs::read(path).unwrap());
        }
    }
    files
}

fn alone(root: &TempDir, line: &str) -> Output {
    command(root, &format!("step f/t/main {line}"))
}

/// `first` gives 5, so `invert` gets 10, 20 and then 0, on which it fails.
pub(crate) fn record_a_failure(root: &TempDir) -> String {
    let record = command(root, r#"run f/t/main --json --args {"n":4,"items":[5,15,-5,45]}"#).json(1);
    assert_eq!(record["error"]["step_id"], "invert");
    record["run_id"].as_str().unwrap().to_owned()
}

#[test]
fn every_kind_of_step_runs_alone() {
    let root = every_kind(&[]);
    for (line, expected) in [
        ("first", json!(3)),
        ("mocked", json!("real")),
        ("sum --result first=1", json!(101)),
        ("each --result first=0", json!([100, 50, 33])),
        ("plus --result first=1", json!(11)),
        ("pick --result first=9", json!("large")),
        ("pick --result first=1", json!("small")),
        ("large", json!("large")),
        ("same --result pick=7", json!(7)),
        ("both", json!(["l", "r"])),
        ("until", json!([0, 1, 2])),
        ("tick --iteration 4", json!(4)),
        ("sub --result sum=4", json!(8)),
        (r#"sub/twice --flow-input {"m":3}"#, json!(6)),
        (r#"failure --error {"name":"Oops"}"#, json!("handled Oops")),
        ("preprocessor -a raw=5", json!({"n": 5})),
    ] {
        assert_eq!(alone(&root, line).json(0), expected, "{line}");
    }
}

#[test]
fn the_report_has_that_step_alone_and_where_each_argument_came_from() {
    let root = every_kind(&[]);
    let record = alone(&root, "sum --result first=1 --json").json(0);
    assert_eq!(column(&record["steps"], "id"), json!(["sum"]));
    assert_eq!((&record["test"], &record["run_id"]), (&json!(true), &Value::Null));
    assert_eq!(
        record["arguments"],
        json!([
            {"name": "a", "value": 1, "source": "results.first, from --result"},
            {"name": "b", "value": 100, "source": "results.mocked, from its mock"},
        ])
    );
    let plain = alone(&root, "first");
    for words in ["first got 2", "x = 2", "flow_input.n, from the schema's default", "fuel"] {
        plain.complains(0, words);
    }
}

#[test]
fn each_source_of_inputs_beats_the_one_before() {
    let root = every_kind(&[]);
    record_a_failure(&root);
    for (line, expected) in [
        ("first", 3),
        ("first --from last", 5),
        (r#"first --from last --flow-input {"n":8}"#, 9),
        (r#"first --from last --flow-input {"n":8} --args {"x":20}"#, 21),
        (r#"first --from last --flow-input {"n":8} --args {"x":20} -a x=30"#, 31),
        ("sum --from last", 105),
        ("sum --from last --stub first=7", 107),
        ("sum --from last --stub first=7 --result first=8", 108),
        ("sum --from last --result mocked=1", 6),
    ] {
        assert_eq!(alone(&root, line).json(0), expected, "{line}");
    }
}

#[test]
fn the_transform_of_a_given_argument_is_not_evaluated() {
    let broken = MAIN.replace("expr: flow_input.n }", "expr: 'JSON.parse(`{`)' }");
    let root = every_kind(&[("f/t/main.flow/flow.yaml", &broken)]);
    alone(&root, "first").complains(1, "JSON");
    assert_eq!(alone(&root, "first -a x=1").json(0), 2);
    assert_eq!(alone(&root, "sum -a a=1").json(0), 101);
}

#[test]
fn a_recorded_run_gives_the_iteration_that_failed_unless_another_is_picked() {
    let root = every_kind(&[]);
    let run = record_a_failure(&root);
    let failed = alone(&root, "invert --from last --json").json(1);
    assert_eq!(failed["error"]["name"], "ZeroDivisionError");
    assert_eq!(failed["arguments"][0]["source"], format!("results.plus, from run {run}"));
    assert_eq!(alone(&root, &format!("invert --from {run} --iteration 1")).json(0), 50);
    assert_eq!(alone(&root, "each[0]/invert --from last").json(0), 100);
    assert_eq!(alone(&root, "failure --from last").json(0), "handled ZeroDivisionError");
}

#[test]
fn last_is_the_latest_run_of_that_flow() {
    let root = every_kind(&[]);
    record_a_failure(&root);
    assert_eq!(command(&root, r#"run f/t/inner --args {"m":1}"#).json(0), 2);
    assert_eq!(alone(&root, "first --from last").json(0), 5);
    alone(&root, "first --from zzz").complains(2, "there is no run `zzz`");
}

#[test]
fn a_step_that_the_run_did_not_reach_gets_the_results_so_far() {
    let root = every_kind(&[]);
    record_a_failure(&root);
    let output = alone(&root, "sub --from last");
    assert_eq!(output.json(0), 210);
    output.complains(0, "did not reach");
}

#[test]
fn an_iteration_that_the_run_did_not_reach_borrows_nothing_from_another() {
    let root = every_kind(&[]);
    record_a_failure(&root);
    assert_eq!(alone(&root, "plus --from last --iteration 3").json(0), 50);
    alone(&root, "invert --from last --iteration 3").complains(2, "the result of `plus`");
}

#[test]
fn what_is_missing_is_named_and_nothing_runs() {
    let root = every_kind(&[]);
    for (line, words) in [
        ("sum", "the result of `first` (--result first=JSON)"),
        ("each", "the result of `first`"),
        ("same", "the result of `pick`"),
        ("sub/twice", "the flow's input `m` (--flow-input"),
        ("failure", "an error to handle (--error"),
        ("each[9]/plus --result first=1", "iteration 9 of `each`"),
        (r#"each --args {"x":1}"#, "takes no arguments"),
    ] {
        let output = alone(&root, line);
        output.complains(2, words);
        assert_eq!(output.stdout, "", "{line}");
    }
}

#[test]
fn an_unknown_id_lists_the_ids_and_the_nearest() {
    let root = every_kind(&[]);
    for line in ["invret", "first --result invret=1"] {
        for words in ["no step `invret`", "each, plus, invert", "did you mean `invert`?"] {
            alone(&root, line).complains(2, words);
        }
    }
}

#[test]
fn overrides_hold_for_one_run_and_nothing_is_written() {
    let root = every_kind(&[("f/t/v.variable.yaml", "value: disk"), ("echo.py", "def main(x):\n    return [x]\n")]);
    let before = files_in(root.path());
    let reference = "first --source echo.py --set x=$var:f/t/v";
    assert_eq!(alone(&root, "first --source echo.py").json(0), json!([2]));
    assert_eq!(alone(&root, "first --set x=5").json(0), 6);
    assert_eq!(alone(&root, reference).json(0), json!(["disk"]));
    assert_eq!(alone(&root, &format!("{reference} --var f/t/v=memory")).json(0), json!(["memory"]));
    assert_eq!(alone(&root, "each --result first=0 --set plus.a=500").json(0), json!([2, 2, 2]));
    assert_eq!(alone(&root, "first").json(0), 3);
    assert!(files_in(root.path()) == before, "a file was written");
}

#[test]
fn variants_share_the_state_and_the_seed_and_see_nothing_of_each_other() {
    let marks = "import random, wmill
def main(x):
    seen = wmill.get_state()
    wmill.set_state(x)
    return [x, seen, random.random()]
";
    let root = every_kind(&[("marks.py", marks)]);
    record_a_failure(&root);
    let line = "first --from last --variant a:source=marks.py --variant b:source=marks.py --variant b:set.x=9";
    let records = alone(&root, &format!("{line} --json")).json(0);
    let random = records["a"]["result"][2].as_f64().unwrap();
    assert_eq!(records["original"]["result"], 5);
    assert_eq!(records["a"]["result"], json!([4, null, random]));
    assert_eq!(records["b"]["result"], json!([9, null, random]));

    let table = alone(&root, line).stdout;
    assert_eq!(table.lines().next().unwrap().split_whitespace().collect::<Vec<_>>(), ["original", "a", "b"]);
    alone(&root, "first --variant a:colour=red").complains(2, "LABEL:source=FILE");
}

#[tokio::test]
async fn the_library_runs_a_step_alone() {
    let root = every_kind(&[]);
    let workspace = Workspace::open(&root).unwrap();
    let (flow, options) = (workspace.flow("f/t/main").unwrap(), workspace.run_options(None).unwrap());
    let mut inputs = StepInputs::default();
    let missing = EXECUTOR.run_step(&flow, "sum", &inputs, &options).await.unwrap_err();
    assert_eq!((missing.kind, missing.name.as_str()), (ErrorKind::BadArgs, "MissingState"));

    inputs.results.insert("first".to_owned(), RawValue::from_string("1".to_owned()).unwrap());
    let changed = flow.with_source("sum", "export function main(a, b) { return a - b; }").unwrap();
    assert_eq!(result(&EXECUTOR.run_step(&changed, "sum", &inputs, &options).await.unwrap()), -99);
    assert_eq!(result(&EXECUTOR.run_step(&flow, "sum", &inputs, &options).await.unwrap()), 101);
}

const CALLERS: &str = r"
value:
  flow_env: { rate: 3 }
  modules:
    - { id: eu, value: { type: flow, path: f/t/callee, input_transforms: { m: { type: static, value: 1 } } } }
    - { id: us, value: { type: flow, path: f/t/callee, input_transforms: { m: { type: static, value: 2 } } } }
    - id: outer
      value:
        type: forloopflow
        iterator: { type: static, value: [10, 20] }
        modules:
          - id: inner
            value:
              type: forloopflow
              iterator: { type: static, value: [4, 5, 6] }
              modules:
                - { id: look, value: { type: script, path: f/t/add, input_transforms: {
                    a: { type: javascript, expr: previous_result.iter.value },
                    b: { type: javascript, expr: previous_result.iter_parent.value } } } }
                - { id: call, value: { type: flow, path: f/t/callee, input_transforms: {
                    m: { type: javascript, expr: results.look } } } }
";

#[test]
fn a_step_of_a_nested_flow_gets_the_state_of_the_call_that_was_named() {
    let callee =
        INNER.replace("b: { type: javascript, expr: flow_input.m }", "b: { type: javascript, expr: flow_env.rate }");
    let root = every_kind(&[("f/t/callers.flow/flow.yaml", CALLERS), ("f/t/callee.flow/flow.yaml", &callee)]);
    command(&root, "run f/t/callers").json(0);
    for (line, expected) in [
        ("eu/twice --from last", 4),
        ("us/twice --from last", 5),
        ("outer[1]/inner[2]/call/twice --from last", 29),
        ("call/twice --from last --iteration 1 --iteration 1", 28),
        ("inner[2]/look --from last", 16),
        ("outer[1]/inner[1]/look", 25),
    ] {
        assert_eq!(command(&root, &format!("step f/t/callers {line} --json")).json(0)["result"], expected, "{line}");
    }
    command(&root, "step f/t/callers outer[9]/call/twice --from last").complains(2, "never entered f/t/callee");
    assert!(command(&root, "runs save last --step us/twice").stdout.contains("result: 5"));
    command(&root, "run f/t/callers --test --stub us/twice=0").complains(0, "us/twice (stubbed)");
}

#[test]
fn the_preprocessor_gets_the_event_of_a_recorded_run() {
    let root = every_kind(&[]);
    command(&root, r#"run f/t/main --triggered --args {"raw":4}"#);
    let record = alone(&root, "preprocessor --from last --json").json(0);
    assert_eq!((&record["result"], &record["warnings"]), (&json!({"n": 4}), &json!([])));
}
