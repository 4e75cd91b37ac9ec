//! The embedder's tools, and scripts that start scripts.

use serde_json::json;
use stepbox::{ErrorKind, Executor, RunOptions, Workspace};

use crate::support::{config, failure, folder, js, python, result, run_script};

#[tokio::test]
async fn a_tool_gets_only_arguments_that_fit_its_schema_and_cannot_crash_the_run() {
    let mut options = RunOptions::default();
    let schema = json!({"type": "object", "properties": {"n": {"type": "integer"}}, "required": ["n"]});
    options
        .tools
        .add("invert", "", schema, async |args| Ok::<_, String>(json!(100 / args["n"].as_i64().unwrap())))
        .unwrap();
    let record = python("return [await tools.invert(n=4), tools.invert.sync(n=5)]", &options).await;
    assert_eq!(result(&record), json!([25, 20]));
    assert_eq!(
        (record.calls[0].kind.as_str(), record.calls[0].name.as_str(), record.calls[0].args.get()),
        ("tool", "invert", r#"{"n": 4}"#)
    );
    failure(&js("await tools.invert({ n: 'x' });", &options).await, ErrorKind::Exception, "n: want integer");
    failure(&js("await tools.invert({ n: 0 });", &options).await, ErrorKind::Exception, "panicked");
    failure(&js("await tools.revert({});", &options).await, ErrorKind::Exception, "there are invert");
    assert!(options.tools.add("bad name", "", json!({}), async |args| Ok::<_, String>(args)).is_err());
}

#[tokio::test]
async fn scripts_start_scripts_to_a_limited_depth_even_with_one_slot() {
    let down =
        "import wmill\ndef main(n):\n  print(n)\n  return n and 1 + wmill.run_script_by_path('f/a/down', {'n': n - 1})";
    let root = folder(&[("f/a/down.py", down)]);
    let workspace = Workspace::open(&root).unwrap();
    let mut config = config();
    config.slots = 1;
    let (executor, step, options) =
        (Executor::new(config).unwrap(), workspace.script("f/a/down").unwrap(), workspace.run_options(None).unwrap());
    let record = executor.run(&step, r#"{"n": 3}"#, &options).await;
    assert_eq!((result(&record), record.logs.as_str(), record.calls.len()), (json!(3), "3\n2\n1\n0\n", 3));
    failure(&executor.run(&step, r#"{"n": 99}"#, &options).await, ErrorKind::Denied, "at most 8 deep");
}

#[tokio::test]
async fn a_started_script_shares_its_callers_deadline() {
    let caller = "import * as wmill from 'windmill-client'; export async function main() { for (;;) await wmill.runScriptByPath('f/a/nap', {}).catch(() => {}); }";
    let root = folder(&[("f/a/caller.ts", caller), ("f/a/nap.js", "export function main() { for (;;); }")]);
    let record = run_script(&root, "f/a/caller", |options| options.limits.set("timeout", "300ms").unwrap()).await;
    failure(&record, ErrorKind::Timeout, "300ms");
}
