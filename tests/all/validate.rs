//! `stepbox validate`.

use crate::flows::{ECHO, echo};
use crate::support::{folder, stepbox};

#[test]
fn every_problem_is_reported_at_once_with_its_line() {
    let modules: [(&str, &str, &str); 8] = [
        ("a", &echo("1 +"), "is not valid"),
        ("b", &echo("results.nope"), "no such step"),
        ("c", &echo("results.d"), "runs later"),
        ("d", "{type: script, path: f/a/gone}", "f/a/gone"),
        ("e", "{type: rawscript, language: bun, content: '!inline gone.ts'}", "does not exist"),
        ("f", "{type: flow, path: f/a/x}", "cycle"),
        ("g", "{type: script, path: f/a/echo}", "needs the argument `x`"),
        ("a", "{type: identity}", "used twice"),
    ];
    let lines = modules.map(|(id, value, _)| format!("- {{id: {id}, value: {value}}}\n"));
    let root = folder(&[ECHO, ("f/a/x.flow/flow.yaml", &format!("modules:\n{}", lines.concat()))]);
    let report = stepbox(&root, &["validate", "f/a/x", "--json"]).json(1);
    assert_eq!(report["errors"], modules.len(), "{report:#}");
    for (index, (_, _, words)) in modules.into_iter().enumerate() {
        let problem = &report["problems"][index];
        assert!(problem["line"] == index + 2 && problem["message"].as_str().unwrap().contains(words), "{problem}");
    }
}

#[test]
fn what_cannot_run_here_is_only_a_warning() {
    let root = folder(&[("f/a/x.flow.yaml", "modules: [{value: {type: rawscript, language: go, content: ls}}]")]);
    assert_eq!(stepbox(&root, &["validate", "f/a/x", "--json"]).json(0)["warnings"], 1);
}
