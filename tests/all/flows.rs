//! Loading and running flows. OpenFlow's rules are the saved cases in `tests/flows`.

use serde_json::json;
use stepbox::{Catalog, RunOptions, Workspace};

use crate::support::{EXECUTOR, folder, repository, result, stepbox};

pub(crate) const ECHO: (&str, &str) = ("f/a/echo.js", "export const main = (x) => x;");

/// The `value` of a module that returns what the expression gives.
pub(crate) fn echo(expression: &str) -> String {
    format!("{{type: script, path: f/a/echo, input_transforms: {{x: {{type: javascript, expr: {expression:?}}}}}}}")
}

#[test]
fn the_saved_cases_pass() {
    let output = stepbox(folder(&[]), &["test", repository("tests/flows").to_str().unwrap()]);
    assert_eq!(output.code, 0, "{}{}", output.stdout, output.stderr);
}

#[test]
fn every_spelling_loads_and_steps_import_their_siblings() {
    let root = folder(&[
        ("f/a/one.ts", "export const one = 1;"),
        ("f/a/two.py", "two = 2"),
        ("f/a/x.flow/flow.yaml", "modules:\n- value: {type: rawscript, language: bun, content: !inline a.ts }"),
        ("f/a/x.flow/a.ts", "import { one } from '../one.ts'; export const main = () => one;"),
        (
            "f/a/y__flow/flow.json",
            r#"{"modules":[{"value":{"type":"rawscript","language":"python3","content":"!inline a.py"}}]}"#,
        ),
        ("f/a/y__flow/a.py", "from ..two import two\ndef main(): return two"),
    ]);
    for (target, expected) in [("f/a/x", 1), ("f/a/x.flow", 1), ("f/a/y", 2), ("f/a/y__flow/flow.json", 2)] {
        assert_eq!(stepbox(&root, &["run", target]).json(0), expected);
    }
}

#[test]
fn an_unmatched_hash_offers_the_file_which_may_be_a_component() {
    let add = std::fs::read_to_string(repository("guest-examples/components/add.wat")).unwrap();
    let flow = "modules: [{value: {type: script, path: f/a/add, hash: abc, input_transforms: \
        {a: {type: static, value: 1}, b: {type: static, value: 2}}}}]";
    let root = folder(&[("f/a/add.wat", &add), ("f/a/x.flow/flow.yaml", flow)]);
    stepbox(&root, &["run", "f/a/x"]).complains(1, "--ignore-hashes");
    assert_eq!(stepbox(&root, &["run", "f/a/x", "--ignore-hashes"]).json(0), 3);
}

#[tokio::test]
async fn a_catalog_supplies_a_flow_that_runs_with_no_store() {
    struct Memory;
    impl Catalog for Memory {
        fn read(&self, file: &str) -> std::io::Result<Option<Vec<u8>>> {
            let flow = format!("modules: [{{value: {}}}]", echo("flow_input.n + 1"));
            let files = [ECHO, ("f/a/x.flow/flow.yaml", flow.as_str())];
            Ok(files.iter().find(|(name, _)| *name == file).map(|(_, text)| text.as_bytes().to_vec()))
        }
    }
    let flow = Workspace::new(Memory).flow("f/a/x").unwrap();
    let record = EXECUTOR.run_flow(&flow, r#"{"n": 1}"#, &RunOptions::default()).await;
    assert_eq!((result(&record), record.run_id), (json!(2), None));
}

#[test]
fn a_cached_result_serves_the_next_run() {
    let flow = format!("modules: [{{cache_ttl: 3600, value: {}}}]", echo("flow_input.n"));
    let root = folder(&[ECHO, ("f/a/x.flow/flow.yaml", &flow)]);
    for (args, mode) in [(r#"{"n":1}"#, "real"), (r#"{"n":1}"#, "cached"), (r#"{"n":2}"#, "real")] {
        assert_eq!(stepbox(&root, &["run", "f/a/x", "--args", args, "--json"]).json(0)["steps"][0]["mode"], mode);
    }
}

/// Each iteration leaves a file and waits for the other's, so they end only side by side.
#[test]
fn parallel_iterations_meet_in_the_shared_folder_unless_parallelism_forbids_it() {
    let meet = "import fs from 'node:fs'; export async function main(x) { fs.writeFileSync(`./shared/${x}`, ''); \
        while (!fs.existsSync(`./shared/${1 - x}`)) await new Promise((done) => setTimeout(done, 5)); return x; }";
    let flow = format!(
        "value: {{same_worker: true, modules: [{{value: {{type: forloopflow, parallel: true, parallelism: \
        {{type: javascript, expr: flow_input.n}}, iterator: {{type: static, value: [0, 1]}}, modules: [{{value: {}}}]}}}}]}}",
        echo("flow_input.iter.value")
    );
    let root = folder(&[(ECHO.0, meet), ("f/a/x.flow/flow.yaml", &flow)]);
    assert_eq!(stepbox(&root, &["run", "f/a/x", "--args", r#"{"n":2}"#]).json(0), json!([0, 1]));
    stepbox(&root, &["run", "f/a/x", "--args", r#"{"n":1}"#, "--timeout", "300ms"]).complains(1, "ran out of time");
}

#[test]
fn endless_flows_and_expressions_meet_limits() {
    let root = folder(&[
        ECHO,
        ("f/a/deep.flow.yaml", "modules: [{value: {type: flow, path: f/a/deep}}]"),
        ("f/a/long.flow.yaml", "modules: [{value: {type: whileloopflow, modules: [{value: {type: identity}}]}}]"),
        ("f/a/spin.flow.yaml", &format!("modules: [{{value: {}}}]", echo("for (;;) {}"))),
    ]);
    stepbox(&root, &["run", "f/a/deep"]).complains(1, "may nest 32 deep");
    stepbox(&root, &["run", "f/a/long", "--max-steps", "20"]).complains(1, "--max-steps");
    stepbox(&root, &["run", "f/a/spin", "--fuel", "5e7"]).complains(1, "--fuel");
}
