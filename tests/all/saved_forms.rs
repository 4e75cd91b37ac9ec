//! Files as people save them give the clean file's result, or a message that names the cause.

use serde_json::json;
use tempfile::TempDir;

use crate::support::{folder, stepbox};

const ROOT: &str = "Mes données (2)";
const FLOW: &str = r#"value:
  modules:
    - id: a
      value:
        type: script
        path: f/café/mon étape
        input_transforms:
          text: { type: javascript, expr: flow_input.text }
          place: { type: static, value: "$var:f/café/place" }
    - id: b
      value:
        type: rawscript
        language: bun
        content: "!inline deuxième étape.ts"
        input_transforms:
          text:
            type: javascript
            expr: |
              results.a + `
              ü`
    - id: c
      value: { type: script, path: f/café/last, input_transforms: { text: { type: javascript, expr: results.b } } }
"#;
const CASE: &str = r#"flow: f/café/x
args: { text: é }
stubs:
  c: { result: ç }
expect:
  steps:
    b: { result: "é\nZürich\nü\nñ" }
  result: ç
"#;
const FILES: [(&str, &str); 8] = [
    ("stepbox.toml", "[variables]\n\"f/café/place\" = \"\"\"\nZürich\"\"\"\n"),
    ("f/café/x.flow/flow.yaml", FLOW),
    ("f/café/x.flow/deuxième étape.ts", "export function main(text: string) {\n  return `${text}\nñ`;\n}\n"),
    ("f/café/mon étape.py", "def main(text, place):\n    return text + \\\n        '''\n''' + place\n"),
    ("f/café/last.js", "export const main = (text) =>\n  text + 'ø';\n"),
    ("mes arguments.json", "{\n  \"text\": \"é\"\n}\n"),
    ("mes réponses.yaml", "a:\n  result: |-\n    à\n    è\n"),
    ("un cas.test.yaml", CASE),
];

fn utf16(text: &str, order: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(order).collect()
}

/// The workspace, with `save` applied to the files whose names end in one of `endings`.
fn workspace(endings: &[&str], save: impl Fn(&str) -> Vec<u8>) -> TempDir {
    let outer = folder(&[]);
    for (name, text) in FILES {
        let file = outer.path().join(ROOT).join(name);
        std::fs::create_dir_all(file.parent().unwrap()).unwrap();
        let is_chosen = endings.iter().any(|ending| name.ends_with(ending));
        std::fs::write(file, if is_chosen { save(text) } else { text.into() }).unwrap();
    }
    outer
}

const RUN: [&str; 4] = ["run", "f/café/x", "--args", "@mes arguments.json"];
const STUBS: [&str; 3] = ["--test", "--stubs", "mes réponses.yaml"];

#[track_caller]
fn gives_the_clean_results(outer: &TempDir) {
    let root = outer.path().join(ROOT);
    assert_eq!(stepbox(&root, &RUN).json(0), "é\nZürich\nü\nñø");
    assert_eq!(stepbox(&root, &[&RUN[..], &STUBS].concat()).json(0), "à\nè\nü\nñø");
    assert_eq!(stepbox(&root, &["test", "--json"]).json(0)["cases"][0]["outcome"], "passed");
}

#[test]
fn byte_order_marks_and_utf16_change_nothing() {
    gives_the_clean_results(&workspace(&[""], |text| text.into()));
    gives_the_clean_results(&workspace(&[""], |text| format!("\u{feff}{text}").into()));
    gives_the_clean_results(&workspace(&[""], |text| utf16(&format!("\u{feff}{text}"), u16::to_be_bytes)));
    gives_the_clean_results(&workspace(&[""], |text| utf16(text, u16::to_le_bytes)));
}

#[test]
fn line_ends_change_nothing() {
    gives_the_clean_results(&workspace(&[""], |text| text.replace('\n', "\r\n").into()));
    gives_the_clean_results(&workspace(&[""], |text| text.trim_end().into()));
    let as_powershell = |text: &str| utf16(&format!("\u{feff}{}\r\n", text.replace('\n', "\r\n")), u16::to_le_bytes);
    gives_the_clean_results(&workspace(&[""], as_powershell));
}

#[test]
fn tabs_may_indent_all_but_yaml() {
    let with_tabs = |text: &str| text.replace("    ", "\t").replace("  ", "\t").into();
    gives_the_clean_results(&workspace(&[".py", ".ts", ".js", ".json", ".toml"], with_tabs));
    let output = stepbox(workspace(&["flow.yaml"], with_tabs).path().join(ROOT), &RUN);
    output.complains(2, "tab");
    output.complains(2, "line 2");
}

#[test]
fn another_encoding_is_named_with_its_file_and_line() {
    let latin1 = |text: &str| text.chars().map(|character| character as u8).collect();
    for (ending, line) in [("flow.yaml", 6), (".toml", 2), (".json", 2), ("réponses.yaml", 3), (".ts", 3), (".js", 2)]
    {
        let output = stepbox(workspace(&[ending], latin1).path().join(ROOT), &[&RUN[..], &STUBS].concat());
        let cause = format!("{ending}: line {line} is not valid UTF-8; save the file as UTF-8");
        assert!(output.code > 0 && output.stderr.contains(&cause), "{cause}: {output:?}");
    }
    let output = stepbox(workspace(&[".test.yaml"], latin1).path().join(ROOT), &["test"]);
    assert!(output.code == 2 && output.stdout.contains("line 1 is not valid UTF-8"), "{output:?}");
}

#[test]
fn a_no_break_space_that_breaks_a_file_is_named() {
    for (ending, line) in [("flow.yaml", 3), (".toml", 2)] {
        let pasted = |text: &str| text.replace("id: ", "id:\u{a0}").replace(" = ", " =\u{a0}").into();
        let output = stepbox(workspace(&[ending], pasted).path().join(ROOT), &RUN);
        output.complains(2, &format!("line {line} has a no-break space"));
    }
}

#[test]
fn a_case_can_be_updated_however_it_was_saved() {
    let stale = |text: &str| {
        utf16(
            &format!("\u{feff}{}", text.replace("  result: ç\n", "  result: 0\n").replace('\n', "\r\n")),
            u16::to_le_bytes,
        )
    };
    let outer = workspace(&[".test.yaml"], stale);
    stepbox(outer.path().join(ROOT), &["test", "--update"]).complains(0, "updated 1 case");
    gives_the_clean_results(&outer);
}

#[test]
fn endings_may_be_in_upper_case() {
    let root = folder(&[
        ("STEP.PY", "def main(x: int): return x"),
        ("f/a/STEP.PY", "def main(x: int): return x"),
        ("Step.Ts", "export const main = (x: number) => x"),
        ("ARGS.JSON", "{\"x\": 1}"),
        ("FLOW.YAML", "modules: [{value: {type: identity}}]"),
    ]);
    for file in ["STEP.PY", "f/a/STEP.PY", "Step.Ts"] {
        assert_eq!(stepbox(&root, &["run", file, "--args", "@ARGS.JSON"]).json(0), 1);
    }
    assert_eq!(stepbox(&root, &["run", "FLOW.YAML", "--args", "@ARGS.JSON"]).json(0), json!({"x": 1}));
}
