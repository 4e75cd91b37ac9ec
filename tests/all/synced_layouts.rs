//! Workspaces as `wmill sync` leaves them, and the corners of real flows.

use serde_json::{Value, json};
use stepbox::{ErrorKind, RunOptions, Workspace};
use tempfile::TempDir;

use crate::alone::command;
use crate::support::{EXECUTOR, failure, folder, in_memory, result, run_script, stepbox};

const ECHO: &str = "def main(value=None): return value";
const BRANCHES: &str = "workspaces:
  dev: {gitBranch: develop}
  prod/eu: {gitBranch: main}
  commonSpecificItems: {variables: ['f/a/*.variable.yaml']}
";

fn workspace(files: &[(&str, &str)]) -> TempDir {
    folder(&[&[("wmill.yaml", "defaultTs: bun"), ("f/a/echo.py", ECHO)], files].concat())
}

fn inline(id: &str, content: &str, expression: &str) -> Value {
    let inputs = json!({"value": {"type": "javascript", "expr": expression}});
    json!({"id": id, "value": {"type": "rawscript", "language": "python3", "content": content, "input_transforms": inputs}})
}

fn with_flow(value: &Value, files: &[(&str, &str)]) -> TempDir {
    workspace(&[&[("f/a/flow.flow/flow.json", &*json!({"value": value}).to_string())], files].concat())
}

/// What the reference stands for, or the error.
fn resolved(root: &TempDir, reference: &str, flags: &[&str]) -> Result<Value, String> {
    let argument = format!("value={reference}");
    let output = stepbox(root, &[&["run", "f/a/echo", "-a", &argument], flags].concat());
    if output.code == 0 { Ok(output.json(0)) } else { Err(output.stderr) }
}

#[track_caller]
fn assert_refused(outcome: Result<Value, String>, words: &str) {
    assert!(outcome.as_ref().is_err_and(|message| message.contains(words)), "expected {words:?}: {outcome:?}");
}

#[test]
fn a_script_in_a_folder_has_its_timeout_its_lock_and_its_modules() {
    let call = |path| json!({"id": path, "value": {"type": "script", "path": format!("f/a/{path}")}});
    let root = with_flow(
        &json!({"modules": [call("slow")]}),
        &[
            ("f/a/slow__mod/script.py", "import time\nfrom .delays import LONG\ndef main(): time.sleep(LONG)"),
            ("f/a/slow__mod/delays.py", "LONG = 3600"),
            ("f/a/slow__mod/script.yaml", "timeout: 1\nlock: '!inline f/a/slow__mod/script.lock'"),
            ("f/a/pinned__mod/script.py", "import six\ndef main(): pass"),
            ("f/a/pinned__mod/script.lock", "# py: 3.12\nsix==1.15.0"),
        ],
    );
    let error = stepbox(&root, &["run", "f/a/flow", "--timeout", "100s", "--json"]).json(1)["error"].take();
    assert!(error["kind"] == "timeout" && error["message"].as_str().unwrap().contains(" 1s"), "{error}");
    for target in [".", "f/a/pinned", "f/a/pinned__mod/script.py"] {
        let listed = stepbox(&root, &["install", target, "--dry-run"]).stdout;
        assert!(listed.starts_with("six==1.15.0 into"), "{target}: {listed}");
    }
    assert!(stepbox(&root, &["validate"]).stdout.contains("pinned__mod/script.py:1: warning"));
}

fn calling(reference: &Value, metadata: &str) -> TempDir {
    with_flow(
        &json!({"modules": [{"id": "nap", "value": reference}]}),
        &[("f/a/nap.py", "import time\ndef main(seconds=0.5): time.sleep(seconds)"), ("f/a/nap.script.yaml", metadata)],
    )
}

#[test]
fn a_script_that_is_named_by_its_file_has_its_timeout_and_its_hash() {
    let root = calling(&json!({"type": "script", "path": "f/a/nap.py", "hash": "ab12"}), "timeout: 0.1\nhash: ab12");
    let error = stepbox(&root, &["run", "f/a/flow", "--json"]).json(1)["error"].take();
    assert_eq!(error["kind"], "timeout", "{error}");
}

#[test]
fn a_batch_that_began_without_its_scripts_settings_resumes() {
    // Format 1 overlooked the settings of such scripts, so its batches have the fingerprint of a flow without them.
    for (path, settings) in [("f/a/echo.py", "f/a/echo.script.yaml"), ("f/a/kept", "f/a/kept__mod/script.yaml")] {
        let root = with_flow(
            &json!({"modules": [{"id": "a", "value": {"type": "script", "path": path}}]}),
            &[("f/a/kept__mod/script.py", ECHO), ("rows.jsonl", "{}\n{}\n")],
        );
        let batch = "batch f/a/flow rows.jsonl -o out.jsonl --resume";
        assert_eq!(command(&root, &format!("{batch} --limit 1")).code, 0);
        std::fs::write(root.path().join(settings), "timeout: 60\nsummary: Echoes").unwrap();
        command(&root, batch).complains(0, "1 of them from before");
    }
}

#[test]
fn a_script_whose_settings_cannot_be_read_runs_with_a_warning() {
    let root = calling(&json!({"type": "script", "path": "f/a/nap"}), "schema:\n\ttype: object\ntimeout: 0.1");
    for line in ["run f/a/flow --record --json", "runs show last --json", "step f/a/flow nap --json"] {
        let warning = command(&root, line).json(0)["warnings"][0].take();
        assert_eq!(warning["step_id"], "nap", "{line}");
        assert!(warning["message"].as_str().unwrap().contains("ignored: f/a/nap.script.yaml: tabs"), "{warning}");
    }
}

#[test]
fn a_whole_synced_workspace_is_what_windmill_gets_of_it() {
    let root = folder(&[
        ("wmill.yaml", "excludes: ['**/tests/**']"),
        ("f/a/step.py", "import six\ndef main(): pass"),
        ("f/a/tests/check.py", "import pytest"),
        ("tools/deploy.py", "import local_settings\ndef main(): pass"),
        ("f/a/site.fileset/page.py", "import flask"),
    ]);
    for (target, wanted) in [(".", "six into"), ("f/a/tests", "pytest into"), ("tools", "local_settings into")] {
        let listed = stepbox(&root, &["install", target, "--dry-run"]).stdout;
        assert!(listed.starts_with(wanted) && listed.lines().count() == 1, "{target}: {listed}");
    }
}

#[tokio::test]
async fn a_fileset_is_the_text_of_its_files() {
    let files = [
        ("f/a/read.py", "import wmill\ndef main(): return wmill.get_resource('f/a/site')"),
        ("f/a/site.fileset/.env", "A=1"),
        ("f/a/site.fileset/css/main.css", "p {}"),
        ("f/a/site.fileset.bak/old", "no"),
    ];
    let expected = json!({".env": "A=1", "css/main.css": "p {}"});
    for value in ["value: '!inline_fileset f/a/site.fileset'", "value: !inline_fileset f/a/site.fileset/"] {
        let files = [&files[..], &[("f/a/site.resource.yaml", value)]].concat();
        assert_eq!(result(&run_script(&workspace(&files), "f/a/read", |_| {}).await), expected);
    }

    let without_listing = in_memory(&[files[0], ("f/a/site.resource.yaml", "value: !inline_fileset f/a")]);
    let mut options = RunOptions::default();
    options.workspace = Some(without_listing.clone());
    let record = EXECUTOR.run(&without_listing.script("f/a/read").unwrap(), "{}", &options).await;
    failure(&record, ErrorKind::Exception, "must be in f/a/site.fileset, not in f/a");
}

#[test]
fn a_fileset_gives_no_variable() {
    let root = workspace(&[
        ("f/keys/token.variable.yaml", "{value: made-up-secret, is_secret: true}"),
        ("f/a/elsewhere.resource.yaml", "value: !inline_fileset f/keys"),
        ("f/a/upwards.resource.yaml", "value: !inline_fileset f/a/upwards.fileset/../../keys"),
        ("f/a/holder.resource.yaml", "value: !inline_fileset f/a/holder.fileset"),
        ("f/a/holder.fileset/token.variable.yaml", "{value: made-up-secret, is_secret: true}"),
        ("f/a/linked.resource.yaml", "value: !inline_fileset f/a/linked.fileset"),
        ("f/a/links.resource.yaml", "value: !inline_fileset f/a/links.fileset"),
        ("f/a/links.fileset/plain", "text"),
        ("f/a/gone.resource.yaml", "value: !inline_fileset f/a/gone.fileset"),
    ]);
    let link = |target, name| std::os::unix::fs::symlink(target, root.path().join(name)).unwrap();
    link("../keys", "f/a/linked.fileset");
    link("../../keys/token.variable.yaml", "f/a/links.fileset/token.txt");
    link("../../keys", "f/a/links.fileset/keys");

    for (name, words) in [
        ("elsewhere", "must be in f/a/elsewhere.fileset"),
        ("upwards", "must be in f/a/upwards.fileset"),
        ("holder", "holds variables"),
        ("linked", "is a link"),
        ("gone", "cannot be listed"),
    ] {
        assert_refused(resolved(&root, &format!("$res:f/a/{name}"), &[]), words);
    }
    assert_eq!(resolved(&root, "$res:f/a/links", &[]), Ok(json!({"plain": "text"})));
}

#[test]
fn a_fileset_is_bounded() {
    let names: Vec<_> = (0..1001).map(|number| format!("f/a/many.fileset/{number}")).collect();
    let large = "x".repeat(5 << 20);
    let mut files: Vec<_> = names.iter().map(|name| (name.as_str(), "")).collect();
    files.extend([
        ("f/a/many.resource.yaml", "value: !inline_fileset f/a/many.fileset"),
        ("f/a/large.resource.yaml", "value: !inline_fileset f/a/large.fileset"),
        ("f/a/large.fileset/1", &large),
        ("f/a/large.fileset/2", &large),
    ]);
    let root = workspace(&files);
    assert_refused(resolved(&root, "$res:f/a/many", &[]), "at most 1000");
    assert_refused(resolved(&root, "$res:f/a/large", &[]), "at most 8MiB");
}

fn with_specific_items(more: &[(&str, &str)]) -> TempDir {
    let files = [
        ("wmill.yaml", BRANCHES),
        ("f/a/url.dev.variable.yaml", "value: of dev"),
        ("f/a/url.prod_eu.variable.yaml", "value: of prod"),
        ("f/a/flag.variable.yaml", "value: stale"),
        ("f/a/flag.dev.variable.yaml", "value: of dev"),
        ("f/b/name.variable.yaml", "value: common"),
        ("f/b/page.dev.resource.yaml", "value: {content: '!inline f/b/page.resource.file.txt', url: '$var:f/a/url'}"),
        ("f/b/page.dev.resource.file.txt", "text of dev"),
    ];
    workspace(&[&files[..], more].concat())
}

#[test]
fn the_environment_chooses_among_specific_items() {
    let root = with_specific_items(&[("stepbox.toml", "[environments.dev]\n[environments.other]")]);
    let (dev, prod) = (["--environment", "dev"], ["--environment", "prod/eu"]);
    assert_eq!(resolved(&root, "$var:f/a/url", &prod), Ok(json!("of prod")));
    assert_eq!(resolved(&root, "$var:f/b/name", &prod), Ok(json!("common")));
    assert_eq!(resolved(&root, "$res:f/b/page", &dev), Ok(json!({"content": "text of dev", "url": "of dev"})));

    assert_refused(resolved(&root, "$var:f/a/url", &[]), "has a value only for dev, prod/eu");
    assert_refused(resolved(&root, "$var:f/a/url", &["--environment", "other"]), "has a value only for");
    assert_refused(resolved(&root, "$var:f/a/flag", &prod), "has a value only for dev");
    assert_refused(resolved(&root, "$var:f/a/url.prod_eu", &dev), "f/a/url.prod_eu");
    assert_refused(resolved(&root, "$var:f/a/url", &["--environment", "staging"]), "no [environments.staging]");
}

#[test]
fn else_the_branch_chooses_and_a_run_keeps_its_choice() {
    let mut ask = inline("ask", ECHO, "0");
    ask["suspend"] = json!({"required_events": 1});
    let flow = json!({"value": {"modules": [ask, inline("b", ECHO, "variable('f/a/url')")]}}).to_string();
    let root = with_specific_items(&[(".git/HEAD", "ref: refs/heads/develop\n"), ("f/a/flow.flow/flow.json", &flow)]);
    assert_eq!(resolved(&root, "$var:f/a/url", &[]), Ok(json!("of dev")));
    assert_eq!(resolved(&root, "$var:f/a/url", &["--environment", "prod/eu"]), Ok(json!("of prod")));

    assert_eq!(stepbox(&root, &["run", "f/a/flow"]).code, 3);
    std::fs::write(root.path().join(".git/HEAD"), "ref: refs/heads/main\n").unwrap();
    assert_eq!(resolved(&root, "$var:f/a/url", &[]), Ok(json!("of prod")));
    assert_eq!(stepbox(&root, &["runs", "answer", "last", "ask", "--approver", "ada"]).json(0), "of dev");
}

#[tokio::test]
async fn older_names_of_the_table_of_workspaces_count() {
    let older = BRANCHES.replace("workspaces", "gitBranches");
    let read = "import wmill\ndef main(): return wmill.get_variable('f/a/url')";
    let root = with_specific_items(&[("wmill.yaml", &older), ("f/a/read.py", read)]);
    let workspace = Workspace::open(&root).unwrap();
    let options = workspace.run_options(Some("dev")).unwrap();
    assert_eq!(result(&EXECUTOR.run(&workspace.script("f/a/read").unwrap(), "{}", &options).await), "of dev");
}

#[test]
fn the_special_modules_run_alone_by_either_id_and_with_another_source() {
    let flow = json!({
        "preprocessor_module": {"id": "prepare", "value": {"type": "script", "path": "f/a/prepare"}},
        "modules": [inline("a", ECHO, "1")],
        "failure_module": inline("on_error", ECHO, "error.message"),
    });
    let scripts = [("f/a/prepare.py", "def preprocessor(): return 1"), ("new.py", "def preprocessor(): return 2")];
    let root = with_flow(&flow, &scripts);
    for id in ["preprocessor", "prepare"] {
        assert_eq!(stepbox(&root, &["step", "f/a/flow", id]).json(0), 1);
        assert_eq!(stepbox(&root, &["step", "f/a/flow", id, "--source", "new.py"]).json(0), 2);
    }
    for id in ["failure", "on_error"] {
        assert_eq!(stepbox(&root, &["step", "f/a/flow", id, "--error", r#"{"message": "no"}"#]).json(0), "no");
    }
}

#[test]
fn an_expression_never_rounds_an_integer_in_silence() {
    let first = "def main(value): return {'id': 7300000000000000123, 'n': 5, 'rows': [-2**60 - 1], 'exact': 10**20}";
    let run = |expression: &str, flags: &[&str], code| {
        let root = with_flow(
            &json!({"modules": [inline("a", first, "0"), inline("b", ECHO, expression)]}),
            &[("f/a/big.resource.yaml", "value: {id: 7300000000000000123}")],
        );
        stepbox(&root, &[&["run", "f/a/flow", "--json"], flags].concat()).json(code)
    };
    for rounding in ["results.a.id ?? 0", "({...previous_result})", "results.a.rows.map(String)", "resource('f/a/big')"]
    {
        let warnings = run(rounding, &[], 0)["warnings"].take();
        assert!(warnings[0]["message"].as_str().unwrap().contains("beyond 2^53"), "{rounding}: {warnings}");
        assert_eq!(run(rounding, &["--strict"], 1)["error"]["name"], "RoundedInteger");
    }
    assert_eq!(run("results.a.id", &["--strict"], 0)["result"], 7_300_000_000_000_000_123_u64);
    assert_eq!(run("results.a.n + results.a.rows.length + results.a.exact / 1e20", &["--strict"], 0)["result"], 7);
}
