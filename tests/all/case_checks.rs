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
    let (python, javascript) = ("line 2, in divide", "at refuse (f/t/other.ts:2");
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
