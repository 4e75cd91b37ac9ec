//! Packages with native modules, here written by hand. They are one set, so that one interpreter serves all tests.

use std::path::Path;
use std::sync::LazyLock;
use std::time::{Duration, UNIX_EPOCH};

use serde_json::json;
use stepbox::{Compile, ErrorKind, Language, Record, RunOptions, Step, Workspace};

use crate::support::{EXECUTOR, Output, failure, folder, result, stepbox, with_limits};

const SUFFIX: &str = "cpython-314-wasm32-emscripten.so";

/// Each with its fields, and words of the reason.
const REFUSED: [(&str, &str, &str); 9] = [
    ("forks", r#"(import "env" "fork" (func (result i32)))"#, "it needs `fork`"),
    ("unreviewed", r#"(import "env" "opendir" (func (param i32) (result i32)))"#, "it needs `opendir`"),
    ("calls_host", r#"(import "abi" "wait" (func (param i32) (result i32)))"#, "it needs `wait`"),
    ("enters", r#"(import "GOT.func" "enter" (global (mut i32)))"#, "it needs `enter`"),
    ("reads_directory", r#"(import "GOT.mem" "native_modules" (global (mut i32)))"#, "it needs `native_modules`"),
    ("mistyped", r#"(import "env" "malloc" (func (param i64) (result i32)))"#, "it imports `malloc` as"),
    ("stateful", "(global (mut i32) (i32.const 0)) (func (global.set 0 (i32.const 1)))", "state in a Wasm global"),
    ("vast", "(@dylink.0 (mem-info (memory 4000000000 2)))", "more than 128MiB of static data"),
    (
        "overwrites",
        r#"(import "env" "memory" (memory 0)) (import "env" "__memory_base" (global i32)) (data (global.get 0) "x")"#,
        "its data lies outside",
    ),
];

pub(crate) fn write_packages(site: &Path) {
    let write = |path: String, content: &[u8]| {
        std::fs::create_dir_all(site.join(&path).parent().unwrap()).unwrap();
        std::fs::write(site.join(path), content).unwrap();
    };
    let wasm = |text: &str| wat::parse_str(text).unwrap();
    write("probe/__init__.py".to_owned(), b"");
    write(format!("probe/core.{SUFFIX}"), &wasm(include_str!("native/core.wat")));
    write("probe/libs/sibling.so".to_owned(), &wasm(include_str!("native/sibling.wat")));
    write(format!("probe/cut_short.{SUFFIX}"), &wasm(include_str!("native/core.wat"))[..300]);
    for (name, fields, _) in REFUSED {
        write(format!("probe/{name}.{SUFFIX}"), &wasm(&format!("(module {fields})")));
    }
}

static WORKSPACE: LazyLock<Workspace> = LazyLock::new(|| {
    let site = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("native-packages-{}", std::process::id()));
    write_packages(&site);
    Workspace::empty().with_packages([site])
});

fn step(source: &str) -> Step {
    WORKSPACE.outside_step(Language::Python, "step.py", source).unwrap().or_snippet()
}

async fn call(method: &str, options: &RunOptions) -> Record {
    EXECUTOR.run(&step(&format!("from probe import core\ncore.{method}()")), "{}", options).await
}

#[tokio::test]
async fn exceptions_are_caught_inside_a_module_and_never_leave_it() {
    let options = RunOptions::default();
    assert_eq!(result(&call("catches", &options).await), 107);
    failure(&call("throws", &options).await, ErrorKind::Exception, "threw an exception that it did not catch");
}

#[tokio::test]
async fn modules_share_data_within_a_run_and_none_across_runs() {
    let options = RunOptions::default();
    let step = step("from probe import core\n[core.counts(), core.counts()]");
    let prepared = EXECUTOR.prepare(&step, &options).await.unwrap();
    for _ in 0..3 {
        assert_eq!(result(&prepared.run("{}", &options).await), json!([41, 42]));
    }
}

#[tokio::test]
async fn native_code_meets_every_limit() {
    failure(&call("spins", &with_limits(&[("fuel", "1e8")])).await, ErrorKind::Fuel, "--fuel");
    failure(&call("spins", &with_limits(&[("timeout", "200ms")])).await, ErrorKind::Timeout, "--timeout");
    failure(&call("grows", &RunOptions::default()).await, ErrorKind::Memory, "--memory");
    failure(&call("recurses", &RunOptions::default()).await, ErrorKind::Stack, "");
    failure(&call("strays", &RunOptions::default()).await, ErrorKind::Exception, "out of bounds");
}

#[tokio::test]
async fn native_code_reads_the_runs_clock() {
    let mut options = RunOptions::default();
    options.now = Some(UNIX_EPOCH + Duration::from_secs(1_700_000_000));
    assert_eq!(result(&call("seconds", &options).await), 1_700_000_000);
}

#[tokio::test]
async fn a_function_may_have_too_few_parameters_but_not_those_of_another_type() {
    assert_eq!(result(&call("misdeclared", &RunOptions::default()).await), 5);
    failure(&call("mistyped", &RunOptions::default()).await, ErrorKind::Unsupported, "other parameters");
}

#[tokio::test]
async fn compiled_functions_run_beside_native_modules() {
    let step = step(
        "from probe import core\ndef count(n): return sum(i % 2 for i in range(n))\n\
        def call(n): return core.misdeclared() + count(n)\nsum([call(1000) for _ in range(9)])",
    );
    let run = async |compile| {
        let mut options = RunOptions::default();
        options.compile = compile;
        let record = EXECUTOR.prepare(&step, &options).await.unwrap().run("{}", &options).await;
        assert_eq!(result(&record), 9 * 505);
        record.usage.fuel
    };
    let interpreted = run(Compile::Never).await;
    for compile in [Compile::Auto, Compile::Always] {
        assert_ne!(run(compile).await, interpreted);
    }
}

#[tokio::test]
async fn what_native_code_prints_is_in_the_logs() {
    assert_eq!(call("misdeclared", &RunOptions::default()).await.logs, "core");
}

#[tokio::test]
async fn a_module_that_cannot_be_linked_fails_by_name_and_alone() {
    let refused = REFUSED.map(|(name, _, words)| (name, words));
    for (name, words) in refused.into_iter().chain([("cut_short", "not Wasm that can run here")]) {
        let record = EXECUTOR.run(&step(&format!("import probe.{name}")), "{}", &RunOptions::default()).await;
        let error = failure(&record, ErrorKind::Unsupported, words);
        assert!(error.message.contains(&format!("probe.{name}")), "{error}");
    }
}

#[tokio::test]
async fn a_serialised_step_carries_its_native_code() {
    let json = serde_json::to_string(&step("from probe import core\ncore.catches()")).unwrap();
    let step: Step = serde_json::from_str(&json).unwrap();
    assert_eq!(result(&EXECUTOR.run(&step, "{}", &RunOptions::default()).await), 107);
}

#[test]
fn validate_names_a_refused_module_and_a_stored_run_keeps_its_packages() {
    let root = folder(&[
        ("wmill.yaml", ""),
        ("f/a/bad.py", "import probe.forks\ndef main(): pass"),
        ("f/a/good.py", "from probe import core\ndef main(): return core.counts()"),
    ]);
    let site = root.path().join(".stepbox/packages/python");
    write_packages(&site);
    let problems = stepbox(&root, &["validate", "--json"]).json(0)["problems"].take();
    assert_eq!(problems.as_array().unwrap().len(), 1, "{problems}");
    let message = problems[0]["message"].as_str().unwrap();
    assert!(message.contains("(unsupported)") && message.contains("`fork`"), "{message}");

    let store = || std::fs::metadata(root.path().join(".state/runs.db")).unwrap().len();
    std::fs::write(site.join("probe/table.bin"), (0..1 << 18).flat_map(u32::to_le_bytes).collect::<Vec<_>>()).unwrap();
    let sizes = [1, 2].map(|number| {
        let source = format!("from probe import core\ndef main(): return core.counts() # {number}");
        std::fs::write(root.path().join("f/a/good.py"), source).unwrap();
        assert_eq!(stepbox(&root, &["run", "f/a/good", "--record"]).json(0), 41);
        store()
    });
    assert!(sizes[0] > 1 << 19 && sizes[1] - sizes[0] < 1 << 17, "a package is stored once: {sizes:?}");
    std::fs::remove_dir_all(site).unwrap();
    let replayed = stepbox(&root, &["runs", "replay", "last", "--recorded"]);
    assert!(replayed.code == 0 && replayed.stdout.contains("41"), "{replayed:?}");
}

#[test]
#[ignore = "needs pip"]
fn install_links_a_wheel_and_names_the_modules_that_it_refuses() {
    let info = |release: &str, file: &str| format!("{release}/{release}.dist-info/{file}");
    let wheels = [("probe-1", "cp314-cp314-pyemscripten_2026_0_wasm32"), ("extra-2", "py3-none-any")];
    let mut files = vec![("extra-2/extra.py".to_owned(), "value = 1".to_owned())];
    for (release, tags) in wheels {
        let (name, version) = release.split_once('-').unwrap();
        files.push((info(release, "METADATA"), format!("Metadata-Version: 2.1\nName: {name}\nVersion: {version}\n")));
        files.push((info(release, "WHEEL"), format!("Wheel-Version: 1.0\nTag: {tags}\n")));
    }
    let index = folder(&files.iter().map(|(path, text)| (&**path, &**text)).collect::<Vec<_>>());
    write_packages(&index.path().join("probe-1"));
    for (release, tags) in wheels {
        let mut zip = std::process::Command::new("sh");
        zip.arg("-c").arg(format!("python3 -m zipfile -c ../{release}-{tags}.whl *"));
        assert!(zip.current_dir(index.path().join(release)).status().unwrap().success());
    }

    // The lock lacks one of the imports.
    let step = "import extra\nfrom probe import core\ndef main(): return core.counts() + extra.value";
    let root = folder(&[("wmill.yaml", ""), ("f/a/good.py", step), ("f/a/good.script.lock", "probe==1\n")]);
    let mut command = Output::command(&root);
    command.env("PATH", std::env::var_os("PATH").unwrap()).env("PIP_NO_INDEX", "1");
    let installed = Output::of(command.args(["install", "--index"]).arg(index.path()), b"");
    installed.complains(1, "`fork`");
    assert!(installed.stderr.contains("unsupported") && installed.stderr.contains("forks"), "{installed:?}");
    let ran = stepbox(&root, &["run", "f/a/good"]);
    assert!(ran.json(0) == 42 && !ran.stderr.contains("ompiling"), "{ran:?}");
    assert_eq!(stepbox(&root, &["validate", "--json"]).json(0)["problems"], json!([]));
}
