//! Saved cases, and what else is made from a recorded run.

use serde_json::{Value, json};
use stepbox::{CaseOutcome, Workspace};
use tempfile::TempDir;

use crate::alone::{column, command, every_kind, record_a_failure};
use crate::replay::edit;
use crate::support::{EXECUTOR, Server, folder, repository, stepbox};

const CASES: &str = "tests/cases.test.yaml";
const ADD: &str = "script: f/t/add\nargs: { a: 1, b: 2 }\n";

const ORDER: &str = r#"
export async function main(units) {
  if (units < 1) throw new RangeError("too few units");
  console.log("ordering", units);
  await fetch("https://shop.test/orders", { method: "POST", body: JSON.stringify({ units, rush: false }) });
  return { units, lines: [{ id: 1, price: 2 }] };
}
"#;

const ORDER_FLOW: &str = r"
value:
  modules:
    - id: order
      value:
        type: script
        path: f/t/order
        input_transforms: { units: { type: javascript, expr: flow_input.units } }
";

fn with_cases(text: &str) -> TempDir {
    every_kind(&[(CASES, text)])
}

fn read(root: &TempDir, file: &str) -> String {
    std::fs::read_to_string(root.path().join(file)).unwrap()
}

fn first_problem(case: &Value) -> &str {
    case["problems"][0].as_str().unwrap_or_default()
}

#[test]
fn the_examples_cases_pass_and_reach_every_step() {
    let example = repository("guest-examples/quotes");
    let report = stepbox(folder(&[]).path(), &["test", example.to_str().unwrap(), "--json"]).json(0);
    assert_eq!(report["unreached"], json!([]));
}

#[test]
fn each_kind_of_expectation_can_pass_and_fail() {
    let rows = [
        (3, "status: ok", "status: failed", "the status is ok, not failed"),
        (0, "status: failed", "logs_contain: ordering", "too few units"),
        (3, "result: { lines: [{ price: 2.0, id: 1 }], units: 3 }", "result: { units: 3 }", "`result` differs"),
        (3, "result_contains: { lines: [{ id: 1 }] }", "result_contains: { lines: [] }", "`result_contains`"),
        (3, "result_contains: { units: 3 }", "result_contains: { absent: null }", "`result_contains`"),
        (0, "error: { kind: exception }", "error: { kind: timeout }", "`error` differs"),
        (0, "error: { name: RangeError }", "error: { name: TypeError }", "`error` differs"),
        (0, "error: { message: too few }", "error: { message: too many }", "`error` differs"),
        (0, "error: { step_id: order }", "error: { step_id: other }", "`error` differs"),
        (3, "calls: [{ name: POST */orders }]", "calls: []", "`calls` differs"),
        (3, "calls: [{ name: P*, args: { units: 3 } }]", "calls: [{ name: P*, args: { units: 4 } }]", "`calls`"),
        (3, "steps: { order: { args: { units: 3 } } }", "steps: { order: { args: { units: 4 } } }", "`steps`"),
        (3, "steps: { order: { mode: real, attempts: 1 } }", "steps: { order: { attempts: 2 } }", "`steps`"),
        (3, "steps: { order: { status: ok } }", "steps: { other: { status: ok } }", "other"),
        (3, "warnings: []", "warnings: [never used]", "`warnings` differs"),
        (3, "logs_contain: ordering 3", "logs_contain: ordering 4", "`logs_contain` differs"),
        (3, "max_fuel: 1000000000", "max_fuel: 1", "`max_fuel` is 1"),
    ];
    let mut text = "flow: f/t/shop\nstubs: { POST https://shop.test/orders: { status: 201 } }\ncases:\n".to_owned();
    for (units, holds, fails, _) in rows {
        text.extend([holds, fails].map(|keys| format!("  - {{ args: {{ units: {units} }}, expect: {{ {keys} }} }}\n")));
    }
    let root = every_kind(&[(CASES, &text), ("f/t/order.ts", ORDER), ("f/t/shop.flow/flow.yaml", ORDER_FLOW)]);
    let report = command(&root, "test --json").json(1);
    for (index, (_, holds, fails, words)) in rows.into_iter().enumerate() {
        let (passed, failed) = (&report["cases"][2 * index], &report["cases"][2 * index + 1]);
        assert_eq!(passed["outcome"], "passed", "{holds}: {}", first_problem(passed));
        assert_eq!(failed["outcome"], "failed", "{fails}");
        assert!(first_problem(failed).contains(words), "{fails}: {}", first_problem(failed));
    }
}

#[test]
fn a_failure_shows_its_place_and_a_diff() {
    let output = command(&with_cases(&format!("{ADD}cases:\n  - name: sums\n    expect: {{ result: 4 }}\n")), "test");
    assert_eq!(output.code, 1);
    for words in ["FAIL  sums (tests/cases.test.yaml:4)", "      -4\n      +3\n", "0 passed, 1 failed"] {
        assert!(output.stdout.contains(words), "{output:#?}");
    }
}

#[test]
fn an_empty_or_misspelt_case_is_an_error() {
    for (text, words) in [
        (String::new(), "a case is a mapping"),
        (ADD.to_owned(), "expects nothing"),
        (format!("{ADD}expect: {{}}"), "expects nothing"),
        (format!("{ADD}expect: {{ result_contains: {{}} }}"), "expects nothing"),
        (format!("{ADD}expcet: {{ result: 3 }}"), "expcet"),
        (format!("{ADD}expect: {{ result: 3, max_feul: 1 }}"), "max_feul"),
        (format!("{ADD}expect: {{ error: {{ nmae: Error }} }}"), "nmae"),
        (format!("{ADD}cases: []"), "`cases` is a list"),
        ("expect: { result: 3 }".to_owned(), "either `flow` or `script`"),
        ("flow: f/t/absent\nexpect: { result: 3 }".to_owned(), "no flow f/t/absent"),
        ("flow: f/t/main\nstep: sum\nexpect: { result: 3 }".to_owned(), "the result of `first`"),
        ("flow: f/t/main\nresults: { first: 1 }\nexpect: { result: 3 }".to_owned(), "go with `step`"),
    ] {
        let case = command(&with_cases(&text), "test --json").json(2)["cases"][0].take();
        assert!(case["outcome"] == "invalid" && first_problem(&case).contains(words), "{text}: {case}");
    }
    command(&every_kind(&[]), "test").complains(2, "there is no *.test.yaml");
}

#[test]
fn a_case_has_its_own_clock_and_seed() {
    let nap = "export async function main() {
      await new Promise((done) => setTimeout(done, 30000));
      return { at: new Date().toISOString().slice(0, 19), random: Math.random() };
    }";
    let cases = "
script: ../nap.js
cases:
  - expect: { result_contains: { at: '2025-01-01T00:00:30' } }
  - now: 2030-06-01T12:00:00Z
    expect: { result_contains: { at: '2030-06-01T12:00:30' } }
  - { seed: 7, expect: { status: ok } }
";
    let report = command(&every_kind(&[("nap.js", nap), (CASES, cases)]), "test --json").json(0);
    let random = column(&column(&column(&report["cases"], "record"), "result"), "random");
    assert_eq!(random[0], random[1]);
    assert_ne!(random[0], random[2]);
}

#[test]
fn filters_and_paths_pick_cases() {
    let two = format!("{ADD}expect: {{ result: 3 }}\ncases: [{{ name: apple }}, {{ name: pear }}]");
    let root = every_kind(&[(CASES, &two), ("more/wrong.test.yaml", &format!("{ADD}expect: {{ result: 4 }}"))]);
    let names = |line: &str, code| column(&command(&root, &format!("test --json {line}")).json(code)["cases"], "name");
    assert_eq!(names("", 1), json!(["wrong", "apple", "pear"]));
    assert_eq!(names("tests", 0), json!(["apple", "pear"]));
    assert_eq!(names("more/wrong.test.yaml", 1), json!(["wrong"]));
    assert_eq!(names("-k pea", 0), json!(["pear"]));
    assert_eq!(names("-k app -k more/", 1), json!(["wrong", "apple"]));
    command(&root, "test -k plum").complains(2, "matches --filter");
}

#[test]
fn update_rewrites_only_what_did_not_hold() {
    let text = |stale: &str, empty: &str| {
        format!(
            "# Kept.\n{ADD}cases:\n  - name: stale # Kept too.\n    expect:{stale}\n\n  - name: right\n    \
             expect: {{ result: 3 }}\n  - name: empty\n    expect:{empty}\n"
        )
    };
    let root = with_cases(&text(" { result: 4 }", " {}"));
    command(&root, "test --update").complains(0, "updated 2 cases");
    assert_eq!(read(&root, CASES), text("\n      result: 3", "\n      result: 3"));

    let ceiling = format!("{ADD}expect: {{ result: 3, max_fuel: 1 }}\n");
    let root = with_cases(&ceiling);
    assert_eq!((command(&root, "test --update").code, read(&root, CASES)), (1, ceiling));
}

#[test]
fn junit_counts_each_outcome_and_escapes_text() {
    let cases = "cases:\n  - { name: 'a <b> & c', expect: { result: 3 } }\n  - expect: { result: 4 }\n  - expect: {}";
    let root = with_cases(&format!("{ADD}{cases}"));
    assert_eq!(command(&root, "test --junit report.xml").code, 2);
    let xml = read(&root, "report.xml");
    for words in [
        r#"<testsuites tests="3" failures="1" errors="1""#,
        r#"<testcase name="a &#60;b&#62; &#38; c" classname="tests/cases.test.yaml" line="4""#,
        r#"<failure message="`result` differs"#,
        r#"<error message="the case expects nothing"#,
    ] {
        assert!(xml.contains(words), "{words}: {xml}");
    }
}

#[tokio::test]
async fn steps_and_branches_that_never_really_ran_are_listed() {
    let root = with_cases("flow: f/t/main\nstubs: { left: { result: 0 } }\nexpect: { result: 206 }");
    let workspace = Workspace::open(&root).unwrap();
    let report = EXECUTOR.test(&workspace, "", &[], &workspace.run_options(None).unwrap()).await.unwrap();
    assert_eq!(report.cases[0].outcome, CaseOutcome::Passed);
    let missed: Vec<_> = report.unreached.iter().map(|step| (step.step_id.as_str(), step.branch.as_deref())).collect();
    assert_eq!(
        missed,
        [
            ("preprocessor", None),
            ("mocked", None),
            ("pick", Some("large")),
            ("large", None),
            ("left", None),
            ("failure", None),
        ]
    );
}

#[test]
fn a_failed_run_becomes_cases_that_pass_once_it_is_fixed() {
    let root = every_kind(&[]);
    record_a_failure(&root);
    let save = "runs save last tests/step.test.yaml --step invert";
    command(&root, "runs save last tests/flow.test.yaml").complains(0, "the case fails until");
    command(&root, save).complains(0, "the case fails until");
    command(&root, save).complains(2, "cannot make tests/step.test.yaml");
    assert_eq!(column(&command(&root, "test --json").json(1)["cases"], "outcome"), json!(["failed", "failed"]));

    edit(&root, "f/t/main.flow/flow.yaml", "1000 // x", "1000 // x if x else -1");
    command(&root, "test --update").complains(0, "updated 2 cases");
    assert!(read(&root, "tests/step.test.yaml").contains("result: -1"));
    assert!(read(&root, "tests/flow.test.yaml").contains("result: 210"));
}

#[test]
fn a_saved_run_needs_no_network() {
    let get = "export async function main(url) { return (await (await fetch(url)).json()).path; }";
    let (root, server) = (folder(&[("stepbox.toml", ""), ("f/t/get.ts", get)]), Server::start());
    let line = format!("run f/t/get --record -a url={}/rates?day=1 --allow-private {}", server.base, server.authority);
    assert_eq!(command(&root, &line).json(0), "/rates?day=1");
    command(&root, "runs save last --json").complains(0, "printed as YAML");
    let saved = command(&root, &format!("runs save last {CASES} --json")).json(0);
    assert_eq!(saved, json!({"file": CASES, "passes": true}));
    let record = command(&root, "test --json").json(0)["cases"][0]["record"].take();
    assert_eq!((&record["result"], &record["calls"][0]["mode"]), (&json!("/rates?day=1"), &json!("stubbed")));
    assert_eq!(server.requests().len(), 1);
}

#[test]
fn a_script_at_the_root_can_be_saved_into_a_folder() {
    let root = folder(&[("stepbox.toml", ""), ("one.js", "export const main = () => 1")]);
    assert_eq!(command(&root, "run one.js --record").json(0), 1);
    command(&root, &format!("runs save last {CASES}")).complains(0, "the case passes");
    assert_eq!(command(&root, "test --json").json(0)["cases"][0]["outcome"], "passed");
}

/// A flow whose step logs and throws markup, the page's own markers, and a terminal's escapes.
fn with_a_hostile_run() -> TempDir {
    let hostile = r#"export function main() {
      const text = "\x1b[2J</script><img src=x onerror=alert(1)><!-- /*DATA*/ /*SCRIPT*/";
      console.log(text);
      throw new Error(text);
    }"#;
    let flow = format!("{ORDER_FLOW}      summary: </script><img src=x>\n");
    let root = every_kind(&[
        ("f/t/order.ts", hostile),
        ("f/t/shop.flow/flow.yaml", &flow),
        (CASES, "flow: f/t/shop\nargs: { units: 1 }\nexpect: { status: ok }"),
    ]);
    command(&root, r#"run f/t/shop --args {"units":1}"#).complains(1, "<img src=x");
    root
}

#[test]
fn the_page_of_a_run_keeps_hostile_text_as_text() {
    let root = with_a_hostile_run();
    assert_eq!(command(&root, "runs show last --html run.html").code, 0);
    let page = read(&root, "run.html");
    assert!(!page.contains("<img src=x"));
    let data = page.split_once(r#"id="data">"#).unwrap().1.split_once('<').unwrap().0;
    let data: Value = serde_json::from_str(data).unwrap();
    assert_eq!(
        data["record"]["error"]["message"],
        "\x1b[2J</script><img src=x onerror=alert(1)><!-- /*DATA*/ /*SCRIPT*/"
    );
    assert_eq!(data["outline"][0]["summary"], "</script><img src=x>");
}

#[test]
fn no_report_passes_a_steps_escapes_to_the_terminal() {
    let root = with_a_hostile_run();
    for line in [
        "test",
        "runs show last",
        "runs replay last",
        "step f/t/shop order --from last",
        "step f/t/shop order --from last --variant more:set.units=2",
    ] {
        let output = command(&root, line);
        let shown = output.stdout + &output.stderr;
        assert!(shown.contains("[2J") && !shown.contains('\x1b'), "{line}: {shown:?}");
    }
}

#[test]
fn a_case_warns_of_integers_that_it_rounds() {
    let case = "{ script: ./big.py, expect: { result: 123456789012345678901234 } }";
    let root = folder(&[("big.py", "def main(): return 123456789012345678901235"), ("big.test.yaml", case)]);
    let output = command(&root, "test");
    assert!(output.stdout.contains("a number beyond 64 bits is rounded"), "{output:#?}");
}
