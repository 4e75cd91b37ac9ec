//! A rule, a stub or a gate applies to a script or a URL however either side spells it.

use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use stepbox::{ErrorKind, Gate, Question, Rule, RunOptions, Test};
use tempfile::TempDir;

use crate::support::{EXECUTOR, client_script, failure, folder, in_memory, js, python, result, script_module, stepbox};

/// The names of three scripts, each with its canonical one first.
const SPELLINGS: [&[&str]; 3] =
    [&["f/a/x", "f/a/x.py", "$res:f/a/x"], &["f/a/y", "f/a/y.bun.ts"], &["f/a/z", "f/a/z__mod/script.py"]];

const SCRIPTS: [(&str, &str); 5] = [
    ("stepbox.toml", ""),
    ("f/a/x.py", "def main(): return 'real'"),
    ("f/a/y.bun.ts", "export const main = () => 'real';"),
    ("f/a/z__mod/script.py", "def main(): return 'real'"),
    ("f/a/xy.js", "export const main = () => 'real';"),
];

/// Has a script start each of `paths`, and gives their results or the names of their errors.
fn call_all(root: &TempDir, paths: &[&str], flags: &[&str]) -> Value {
    let start = "(path) => wmill.runScriptByPath(path).catch((error) => error.name)";
    let source = client_script(&format!("return Promise.all({}.map({start}));", json!(paths)));
    std::fs::write(root.path().join("f/a/call.js"), source).unwrap();
    stepbox(root, &[&["run", "f/a/call"], flags].concat()).json(0)
}

#[test]
fn a_refused_script_cannot_be_started_in_any_spelling() {
    let root = folder(&SCRIPTS);
    for names in SPELLINGS {
        assert_eq!(call_all(&root, names, &[]), json!(vec!["real"; names.len()]));
        for name in names {
            let outcomes = call_all(&root, names, &["--refuse", &format!("tool:{name}")]);
            assert_eq!(outcomes, json!(vec!["NotApproved"; names.len()]), "--refuse tool:{name}");
        }
    }
}

#[test]
fn a_stubbed_script_is_stubbed_in_any_spelling() {
    let root = folder(&SCRIPTS);
    for names in SPELLINGS {
        for name in names {
            let outcomes = call_all(&root, names, &["--test", "--stub", &format!("path:{name}=\"stub\"")]);
            assert_eq!(outcomes, json!(vec!["stub"; names.len()]), "--stub path:{name}");
        }
    }
}

#[test]
fn no_odd_spelling_gets_past_a_rule_or_a_stub() {
    let root = folder(&SCRIPTS);
    let odd = [
        "./f/a/x",
        "/f/a/x",
        "f//a/x",
        "f/a/./x",
        "f/a/../a/x",
        "f/a/x/",
        "res://f/a/x",
        "$var:f/a/x.py",
        "f/a/y.bun",
        "f/a/z__mod/script",
    ];
    for flags in [
        &["--refuse", "f/a/x", "--refuse", "f/a/y", "--refuse", "f/a/z"][..],
        &["--test", "--stub", "f/a/x=1", "--stub", "f/a/y=1", "--stub", "f/a/z=1"],
    ] {
        let outcomes = call_all(&root, &odd, flags);
        assert!(!outcomes.as_array().unwrap().contains(&json!("real")), "{flags:?}: {outcomes}");
    }
}

#[test]
fn a_rule_or_stub_for_one_script_leaves_the_others_alone() {
    let root = folder(&SCRIPTS);
    for flags in [&["--refuse", "tool:f/a/x.py"][..], &["--test", "--stub", "f/a/x.py=1"]] {
        assert_eq!(call_all(&root, &["f/a/xy", "f/a/y"], flags), json!(["real", "real"]));
    }
}

#[test]
fn a_refused_script_cannot_be_run_in_any_spelling() {
    let root = folder(&SCRIPTS);
    for names in SPELLINGS {
        for target in &names[..2] {
            for name in names {
                stepbox(&root, &["run", target, "--refuse", &format!("step:{name}")]).complains(1, "NotApproved");
            }
        }
    }
}

#[test]
fn a_stub_stands_in_for_a_script_however_a_flow_refers_to_it() {
    let root = folder(&SCRIPTS);
    for names in SPELLINGS {
        for (written, stubbed) in [(names[0], names[1]), (names[1], names[0])] {
            let flow = format!("modules: [{{id: a, value: {}}}]", script_module(written, "1"));
            std::fs::write(root.path().join("f/a/main.flow.yaml"), flow).unwrap();
            let stub = format!("{stubbed}=\"stub\"");
            assert_eq!(stepbox(&root, &["run", "f/a/main", "--test", "--stub", &stub]).json(0), "stub", "{written}");
        }
    }
}

#[tokio::test]
async fn a_gate_is_asked_about_the_canonical_name() {
    let body = format!(
        "for (const path of {}) await wmill.runScriptByPath(path).catch(() => {{}});\n\
         return await wmill.runScriptByHash('1');",
        json!(SPELLINGS.concat())
    );
    let workspace = in_memory(&[&SCRIPTS[..], &[("f/a/call.js", &client_script(&body))]].concat());
    let asked = Arc::new(Mutex::new(Vec::new()));
    let names = asked.clone();
    let mut options = workspace.run_options(None).unwrap();
    options.gate = Some(Gate::new(move |question: &Question| {
        if question.kind == "step" {
            return Rule::Allow;
        }
        names.lock().unwrap().push(question.name.clone());
        Rule::Deny("not today".to_owned())
    }));
    let record = EXECUTOR.run(&workspace.script("f/a/call").unwrap(), "{}", &options).await;
    failure(&record, ErrorKind::Denied, "not today");
    let expected = ["f/a/x", "f/a/x", "f/a/x", "f/a/y", "f/a/y", "f/a/z", "f/a/z", "f/a/x"];
    assert_eq!(*asked.lock().unwrap(), expected);
}

/// Nothing is granted, so a request that the stub misses is refused before its name is looked up.
#[tokio::test]
async fn an_http_stub_answers_every_spelling_of_its_url() {
    let spellings = [
        "http://crm.invalid/a-b",
        "http://CRM.Invalid/a-b",
        "http://crm.invalid./a-b",
        "http://crm.invalid:80/a-b",
        "http://crm.invalid/%61%2Db",
        "http://crm.invalid/a%2db",
    ];
    let urls = json!([&spellings[..], &["http://crm.invalid/A-b", "http://crm.invalid/a%2Fb"]].concat());
    let in_javascript = format!("return Promise.all({urls}.map((url) => fetch(url).then(() => true, () => false)));");
    let in_python = format!(
        "from urllib.request import urlopen\n\
         def is_answered(url):\n  try: return urlopen(url).status == 200\n  except OSError: return False\n\
         return [is_answered(url) for url in {urls}]"
    );
    for stubbed in spellings {
        let mut test = Test::default();
        test.stubs.add_document("stubs.yaml", &format!("GET {stubbed}: {{json: 1}}")).unwrap();
        let mut options = RunOptions::default();
        options.test = Some(test);
        for record in [js(&in_javascript, &options).await, python(&in_python, &options).await] {
            assert_eq!(result(&record), json!([true, true, true, true, true, true, false, false]), "{stubbed}");
        }
    }
}

#[test]
fn a_glob_with_an_ending_refuses_the_scripts_in_such_files() {
    let root = folder(&SCRIPTS);
    for rule in ["tool:f/a/*.ts", "tool:*.ts"] {
        let outcomes = call_all(&root, &["f/a/y", "f/a/y.bun.ts", "f/a/x"], &["--refuse", rule]);
        assert_eq!(outcomes, json!(["NotApproved", "NotApproved", "real"]), "{rule}");
    }
}
