//! Imports of workspace scripts and packages, and installing them.

use std::os::unix::fs::PermissionsExt;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use stepbox::{ErrorKind, Language, RunOptions, Workspace};

use crate::support::{EXECUTOR, Output, failure, folder, result, run_script, stepbox};

#[tokio::test]
async fn scripts_import_each_other_by_every_spelling() {
    let root = folder(&[
        (
            "f/a/main.bun.ts",
            "import { one } from './one.ts'; import { two } from '../b/two'; import type { T } from './absent.ts';
            export const main = async (_?: T) => [one, two(), (await import('/f/b/two.ts')).two()];",
        ),
        ("f/a/one.bun.ts", "export const one: number = 1;"),
        ("f/b/two.ts", "import { one } from '/f/a/one'; export const two = () => one + 1;"),
        (
            "f/my-a/run.py",
            "from f.b.three import three\nfrom .four import four\nfrom ..b import three as t\nimport f.b.three\ndef main(): return [three, four, t.three, f.b.three.three]",
        ),
        ("f/b/three.py", "three = 3"),
        ("f/my-a/four.py", "four = 4"),
    ]);
    assert_eq!(result(&run_script(&root, "f/a/main", |_| {}).await), json!([1, 2, 2]));
    assert_eq!(result(&run_script(&root, "f/my-a/run", |_| {}).await), json!([3, 4, 3, 3]));
}

#[test]
fn an_import_reads_only_code_and_only_inside_the_workspace() {
    let importer = |specifier: &str| format!("import x from '{specifier}'; export const main = () => x;");
    let root = folder(&[
        ("outside.js", "export default 1;"),
        ("w/wmill.yaml", ""),
        ("w/key.variable.json", "{\"value\": 1}"),
        ("w/up.js", &importer("../outside.js")),
        ("w/data.js", &importer("./key.variable.json")),
        ("w/linked.js", &importer("./link.js")),
    ]);
    std::os::unix::fs::symlink("../outside.js", root.path().join("w/link.js")).unwrap();
    stepbox(&root, &["run", "w/up.js"]).complains(1, "no such script inside the workspace");
    stepbox(&root, &["run", "w/data.js"]).complains(1, "no such script inside the workspace");
    stepbox(&root, &["run", "w/linked.js"]).complains(1, "cannot read link.js");
}

#[test]
fn a_missing_package_names_the_command_and_native_code_is_called_so() {
    let root = folder(&[
        ("a.py", "import absent\ndef main(): pass"),
        ("a.js", "import 'absent'; export function main() {}"),
        ("b.py", "import fast\ndef main(): pass"),
        ("b.js", "import 'node:child_process'; export function main() {}"),
        ("lib/fast/__init__.py", "from fast._core import *"),
        ("lib/fast/_core.cpython-314-x86_64-linux-gnu.so", ""),
    ]);
    stepbox(&root, &["run", "a.py"]).complains(1, "stepbox install");
    stepbox(&root, &["run", "a.js"]).complains(1, "stepbox install");
    stepbox(&root, &["run", "b.py", "--packages", "lib"])
        .complains(1, "(unsupported): ModuleNotFoundError: No module named 'fast._core': it is native code");
    stepbox(&root, &["run", "b.js"])
        .complains(1, "(unsupported): ImportError: b.js cannot import 'node:child_process'");
}

#[test]
fn a_required_module_that_we_lack_fails_when_it_is_used_unless_the_failure_may_be_caught() {
    let root = folder(&[
        ("node_modules/tool/index.js", "const { exec } = require('child_process'); exports.run = () => exec('ls');"),
        ("node_modules/fast/index.js", "require('./threads');"),
        ("node_modules/fast/threads.js", "require('node:worker_threads');"),
        (
            "node_modules/careful/index.js",
            "const attempt = (load) => { try { load(); return 'loaded'; } catch { return 'fell back'; } };
            module.exports = [attempt(() => require('http2')), attempt(() => require('fast'))];",
        ),
        (
            "loads.js",
            "import { run } from 'tool'; import seen from 'careful'; export const main = () => [typeof run, seen];",
        ),
        ("uses.js", "import { run } from 'tool'; export const main = () => run();"),
        ("own.js", "require('child_process'); export function main() {}"),
    ]);
    let run = |file| stepbox(&root, &["run", file, "--packages", "."]);
    assert_eq!(run("loads.js").json(0), json!(["function", ["fell back", "fell back"]]));
    run("uses.js").complains(1, "child_process.exec is not available");
    run("own.js").complains(1, "cannot import 'child_process'");
}

#[test]
fn a_module_is_imported_later_beside_one_that_waited_for_the_run() {
    let root = folder(&[
        ("node_modules/timely/index.mjs", "export const at = Date.now();"),
        ("node_modules/late/index.mjs", "import { at } from 'timely'; export const kind = typeof at;"),
        ("shared.js", "export const loaded = [];"),
        ("late.js", "import { loaded } from './shared.js'; loaded.push('late');"),
        ("package.js", "import 'timely'; export const main = async () => (await import('late')).kind;"),
        (
            "own.js",
            "import { loaded } from './shared.js'; export const main = () => import('./late.js').then(() => loaded);",
        ),
        ("node_modules/timely/package.json", r#"{"main": "index.mjs"}"#),
        ("node_modules/late/package.json", r#"{"main": "index.mjs"}"#),
    ]);
    assert_eq!(stepbox(&root, &["run", "package.js", "--packages", "."]).json(0), "number");
    assert_eq!(stepbox(&root, &["run", "own.js"]).json(0), json!(["late"]));
}

#[tokio::test]
async fn packages_are_imported_ahead_unless_they_depend_on_the_run() {
    let packages = folder(&[
        ("heavy.py", "import os\ntotal = sum(range(10**5))\nmode = os.getenv('MODE')"),
        ("timely.py", "import time\nat = int(time.time())"),
        (
            "node_modules/heavy/index.js",
            "exports.total = 0; for (let i = 0; i < 1e5; i++) exports.total += i; exports.mode = process.env.MODE;",
        ),
        ("node_modules/timely/package.json", r#"{"exports": {"import": "./module.mjs"}}"#),
        ("node_modules/timely/module.mjs", "export const at = Date.now() / 1000;"),
    ]);
    let workspace = Workspace::open(&packages).unwrap();
    let elsewhere = Workspace::open(folder(&[]).keep()).unwrap().with_packages(workspace.root().map(Into::into));
    let sources = [
        (Language::Python, "step.py", "import heavy, timely\ndef main(): return [heavy.total, heavy.mode, timely.at]"),
        (
            Language::JavaScript,
            "step.js",
            "import * as heavy from 'heavy'; import { at } from 'timely'; export const main = () => [heavy.total, heavy.mode, at];",
        ),
    ];
    for (language, file, source) in sources {
        let mut options = RunOptions::default();
        let prepared =
            EXECUTOR.prepare(&elsewhere.outside_step(language, file, source).unwrap(), &options).await.unwrap();
        options.now = Some(UNIX_EPOCH + Duration::from_secs(5));
        let ahead = prepared.run("{}", &options).await;
        options.grants.env.insert("MODE".into(), "live".into());
        let in_run = prepared.run("{}", &options).await;
        assert_eq!(
            [result(&ahead), result(&in_run)],
            [json!([4_999_950_000_u64, null, 5]), json!([4_999_950_000_u64, "live", 5])]
        );
        assert!(ahead.usage.fuel * 5 < in_run.usage.fuel, "{language:?}: {:?} {:?}", ahead.usage, in_run.usage);
    }
    std::fs::remove_dir(elsewhere.root().unwrap()).unwrap();
}

#[tokio::test]
async fn a_package_that_never_finishes_loading_meets_the_runs_limits() {
    let root = folder(&[
        ("lib/greedy.py", "a = []\nwhile True: a.append(bytes(10**6) + b'x')"),
        ("step.py", "import greedy\ndef main(): pass"),
    ]);
    let workspace = Workspace::open(&root).unwrap().with_packages([root.path().join("lib")]);
    failure(
        &EXECUTOR.run(&workspace.script("step").unwrap(), "{}", &RunOptions::default()).await,
        ErrorKind::Memory,
        "--memory",
    );
}

#[test]
fn install_asks_the_users_npm_to_run_no_scripts() {
    // It notes its arguments, and "installs" one module into the folder that it is given.
    let npm = "#!/bin/sh\nPATH=/usr/bin:/bin\necho \"$@\" > \"$0.args\"\nwhile [ \"$2\" != -- ]; do shift; done\n\
        mkdir -p \"$1/node_modules/zod\"\necho 'module.exports = 2;' > \"$1/node_modules/zod/index.js\"\n";
    let step = "import z from 'npm:zod@3'; import 'windmill-client'; import 'node:fs'; export const main = () => z;";
    let root = folder(&[("wmill.yaml", ""), ("f/a/t.ts", step), ("bin/npm", npm)]);
    let program = root.path().join("bin/npm");
    std::fs::set_permissions(&program, std::fs::Permissions::from_mode(0o755)).unwrap();
    stepbox(&root, &["run", "f/a/t"]).complains(1, "stepbox install");
    let installed =
        Output::of(Output::command(&root).env("PATH", root.path().join("bin")).args(["install", "f/a/t"]), b"");
    assert_eq!(installed.code, 0, "{installed:?}");
    let asked = std::fs::read_to_string(program.with_extension("args")).unwrap();
    assert!(asked.ends_with("-- zod@3\n") && asked.contains("--ignore-scripts"), "{asked}");
    assert_eq!(stepbox(&root, &["run", "f/a/t"]).json(0), 2);
}
