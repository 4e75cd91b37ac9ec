//! What saved cases check, and what they report when they do not pass.

use serde_json::{Value, json};
use tempfile::TempDir;

use crate::alone::{column, command};
use crate::support::folder;

const CASES: &str = "a.test.yaml";

fn read(root: &TempDir, file: &str) -> String {
    std::fs::read_to_string(root.path().join(file)).unwrap()
}

/// A flow whose one step is `f/t/step`, and which goes on if that fails.
const FORGIVING: &str = "value:\n  modules:\n    - { id: a, continue_on_error: true, value: { type: script, path: f/t/step } }\n    \
    - { id: b, value: { type: rawscript, language: bun, content: 'export const main = () => 1' } }\n";

#[test]
fn a_failing_case_shows_its_traceback_in_every_report() {
    let cases = "cases:
  - { script: f/t/step, expect: { result: 1 } }
  - { script: f/t/other, expect: { result: 1 } }
  - { flow: f/t/main, expect: { steps: { a: { status: ok } } } }
  - { script: f/t/step, expect: { status: failed } }
";
    let root = folder(&[
        ("stepbox.toml", ""),
        ("f/t/step.py", "def divide():\n    return 1 // 0\n\ndef main():\n    return divide()\n"),
        (
            "f/t/other.ts",
            "function refuse() {\n  throw new Error('no');\n}\nexport const main = () => { refuse(); };\n",
        ),
        ("f/t/main.flow/flow.yaml", FORGIVING),
        (CASES, cases),
    ]);
    let (python, javascript) = ("line 2, in divide", "other.ts:2");
    let tracebacks = column(&command(&root, "test --json").json(1)["cases"], "traceback");
    for (index, frame) in [python, javascript, python].into_iter().enumerate() {
        assert!(tracebacks[index].as_str().unwrap().contains(frame), "{tracebacks}");
    }
    assert_eq!(tracebacks[3], Value::Null);
    let shown = command(&root, "test --junit report.xml").stdout;
    for text in [shown, read(&root, "report.xml")] {
        assert_eq!([text.matches(python).count(), text.matches(javascript).count()], [2, 1], "{text}");
    }
}

#[test]
fn a_failure_of_set_up_is_not_the_failure_that_a_case_expects() {
    let caught = "export const main = () => fetch('https://shop.test/').catch(() => { throw new Error('gave up'); })";
    for (file, source, named) in [
        ("step.py", "import absent_package\ndef main(): raise ValueError", "name: ModuleNotFoundError"),
        ("step.py", "def main(): import absent_package", "message: absent_package"),
        ("step.js", "import 'absent-package'; export const main = () => 1", "name: ImportError"),
        ("step.js", "export const main = () => import('absent-package')", "message: absent-package"),
        ("step.js", "export const main = () => import('node:child_process')", "kind: unsupported"),
        ("step.js", "import './absent.js'; export const main = () => 1", "name: ImportError"),
        ("step.js", "export const main = () => import('absent' + String(1))", "message: absent1"),
        ("step.py", "from json import absent\ndef main(): pass", "name: ImportError"),
        ("step.py", "import f.t.absent\ndef main(): pass", "name: ModuleNotFoundError"),
        ("step.py", "def main(:", "kind: syntax"),
        ("step.py", "import wmill\ndef main(): wmill.get_variable('f/t/absent')", "name: NotFound"),
        ("step.js", "export const main = () => fetch('https://shop.test/')", "kind: denied"),
        ("step.js", caught, "message: gave up"),
    ] {
        let cases = format!(
            "script: ./{file}\ncases:\n  - expect: {{ status: failed }}\n  - expect: {{ error: {{ kind: exception }} }}\n  \
             - expect: {{ error: {{ {named} }} }}\n"
        );
        let root = folder(&[("stepbox.toml", ""), (file, source), (CASES, &cases)]);
        let report = command(&root, "test --json --update").json(2);
        assert_eq!(column(&report["cases"], "outcome"), json!(["invalid", "invalid", "passed"]), "{source}: {report}");
        assert!(report["cases"][0]["problems"].to_string().contains("one of set-up"), "{report}");
        assert_eq!(read(&root, CASES), cases, "{source}");
    }
}

#[test]
fn a_steps_own_error_about_an_import_is_no_failure_of_set_up() {
    let cases = "cases:
  - { script: ./words.js, expect: { status: failed } }
  - { script: ./class.js, expect: { status: failed } }
  - { script: ./load.py, expect: { status: failed } }
  - { script: f/t/step, expect: { status: failed } }
  - { flow: f/t/main, stubs: { b: { throw: { name: ImportError, message: bad } } }, expect: { status: failed } }
";
    let class = "class ImportError extends Error { name = 'ImportError' }
        export function main() { throw new ImportError('row 3 is bad') }";
    let root = folder(&[
        ("stepbox.toml", ""),
        ("words.js", r#"export function main() { throw new Error("we cannot import 'orders.csv': bad header") }"#),
        ("class.js", class),
        ("load.py", "class LoadError(Exception): pass\ndef main(): raise LoadError('row 3 is bad')"),
        ("f/t/step.py", "def main(): raise ImportError('row 3 is bad')"),
        ("f/t/main.flow/flow.yaml", FORGIVING),
        (CASES, cases),
    ]);
    assert_eq!(column(&command(&root, "test --json").json(0)["cases"], "outcome"), json!(vec!["passed"; 5]));
}

#[test]
fn a_step_that_is_expected_to_fail_must_have_been_set_up() {
    let cases = "flow: f/t/main
cases:
  - expect: { steps: { a: { status: failed } } }
  - expect: { steps: { a: { status: failed, result: {} } } }
  - expect: { steps: { a: { status: failed, result: { error: { name: ModuleNotFoundError } } } } }
";
    let outcomes = |source: &str, code| {
        let files =
            [("stepbox.toml", ""), ("f/t/step.py", source), ("f/t/main.flow/flow.yaml", FORGIVING), (CASES, cases)];
        column(&command(&folder(&files), "test --json").json(code)["cases"], "outcome")
    };
    assert_eq!(outcomes("import absent_package\ndef main(): pass", 2), json!(["invalid", "invalid", "passed"]));
    assert_eq!(outcomes("def main(): raise ValueError", 1), json!(["passed", "passed", "failed"]));
}

#[test]
fn a_later_failure_does_not_hide_one_of_set_up() {
    let first = json!({"id": "a", "value": {"type": "script", "path": "f/t/step"}});
    let raising = |id: &str| json!({"id": id, "value": {"type": "script", "path": "f/t/raising"}});
    let mut forgiven = first.clone();
    forgiven["continue_on_error"] = true.into();
    let cases = "flow: f/t/main
cases:
  - expect: { status: failed }
  - expect: {}
  - expect: { status: failed, steps: { a: { status: failed, result: {} } } }
  - expect: { status: failed, steps: { a: { result: { error: { name: ModuleNotFoundError } } } } }
";
    for flow in [
        json!({"modules": [first], "failure_module": raising("failure")}),
        json!({"modules": [forgiven, raising("b")]}),
    ] {
        let root = folder(&[
            ("stepbox.toml", ""),
            ("f/t/step.py", "import absent_package\ndef main(): pass"),
            ("f/t/raising.py", "def main(): raise ValueError('no')"),
            ("f/t/main.flow/flow.yaml", &json!({"value": flow}).to_string()),
            (CASES, cases),
        ]);
        let report = command(&root, "test --json --update").json(2);
        assert_eq!(column(&report["cases"], "outcome"), json!(["invalid", "invalid", "invalid", "passed"]), "{report}");
        assert_eq!(read(&root, CASES), cases);
    }
}

#[test]
fn an_update_keeps_a_header_check_with_its_call_or_is_refused() {
    let cases = "script: ./step.js
stubs: { 'GET https://shop.test/*': { status: 200 } }
expect:
  calls:
    - { name: 'GET https://shop.test/a' }
    - { name: 'GET https://shop.test/b', headers: { x-version: true } }
";
    let fetching = |path: &str| {
        let step = format!("export const main = async () => (await fetch('https://shop.test/{path}')).status");
        folder(&[("step.js", step.as_str()), (CASES, cases)])
    };
    let root = fetching("b");
    command(&root, "test --update").complains(1, "updated 1 case");
    let updated = read(&root, CASES);
    assert!(updated.contains("x-version: true") && !updated.contains("shop.test/a"), "{updated}");

    let root = fetching("a");
    command(&root, "test --update").complains(1, "no call matches `GET https://shop.test/b`");
    assert_eq!(read(&root, CASES), cases);
}

/// Cases for `step.ts`, each with these `headers` for its one request.
fn header_cases(headers: &[&str]) -> String {
    let start = "script: ./step.ts\nstubs: { GET https://shop.test/: { status: 200 } }\ncases:\n".to_owned();
    let case = |headers: &&str| format!("  - expect: {{ calls: [{{ name: GET *, headers: {{ {headers} }} }}] }}\n");
    start + &headers.iter().map(case).collect::<String>()
}

#[test]
fn a_case_checks_a_requests_headers() {
    let step = "export const main = async () =>
      (await fetch('https://shop.test/', { headers: { 'X-Version': '2', Accept: 'text/csv' } })).status";
    let holding = ["x-version: 2, ACCEPT: text/csv", "X-VERSION: '2'", "accept: true, x-other: false"];
    let failing = ["accept: text/html", "accept: TEXT/CSV", "accept: text/*", "accept: false", "x-other: true"];
    let cases = header_cases(&[&holding[..], &failing[..]].concat());
    let root = folder(&[("step.ts", step), (CASES, &cases)]);
    let report = command(&root, "test --json").json(1);
    assert_eq!(column(&report["cases"], "outcome"), json!([vec!["passed"; 3], vec!["failed"; 5]].concat()));
    let problem = report["cases"][3]["problems"][0].as_str().unwrap();
    assert!(problem.contains(r#"+      "accept": "text/csv""#), "{problem}");
}

#[test]
fn a_case_neither_shows_nor_can_guess_a_secret_in_a_header() {
    let settings = r#"[variables]
"f/t/plain" = { value = "made-up-plain", secret = true }
"f/t/bound" = { value = "made-up-bound", secret = true, hosts = ["shop.test"] }
"#;
    let step = "import * as wmill from 'windmill-client';
    export async function main() {
      const [plain, bound] = [await wmill.getVariable('f/t/plain'), await wmill.getVariable('f/t/bound')];
      const headers = { authorization: `Bearer ${bound}`, 'x-plain': plain, 'x-api-key': 'made-up-fetched' };
      await fetch('https://shop.test/', { headers });
    }";
    let masked = header_cases(&["authorization: 'Bearer ***', x-plain: '***'", "x-plain: no1, x-api-key: no2"]);
    let root = folder(&[("stepbox.toml", settings), ("step.ts", step), (CASES, &masked)]);
    let report = command(&root, "test --json --update --junit report.xml").json(1);
    assert_eq!(column(&report["cases"], "outcome"), json!(["passed", "failed"]));
    for text in [report.to_string(), command(&root, "test").stdout, read(&root, "report.xml"), read(&root, CASES)] {
        assert!(text.contains("x-api-key") && !text.contains("made-up"), "{text}");
    }

    // The right guess is told what a wrong one is.
    let guesses = header_cases(&["authorization: Bearer made-up-bound", "authorization: Bearer made-up-wrong"]);
    std::fs::write(root.path().join(CASES), guesses).unwrap();
    let problems = column(&command(&root, "test --json").json(1)["cases"], "problems");
    assert!(problems[0].to_string().contains("Bearer ***"), "{problems}");
    assert_eq!(problems[0].to_string().replace("bound", "wrong"), problems[1].to_string());
}
