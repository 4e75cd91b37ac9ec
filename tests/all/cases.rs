//! Runs the steps in `tests/cases` here, and on native Node and Python.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::process::Command;
use std::sync::Arc;

use serde::Deserialize;
use serde_json::value::RawValue;
use serde_json::{Value, json};
use stepbox::{Compile, ErrorKind, Language, Record, RunOptions, Workspace};
use tokio::sync::Barrier;

use crate::support::{EXECUTOR, Output, Server, repository, result};

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Case {
    #[serde(skip)]
    name: String,
    source: Option<PathBuf>,
    #[serde(default)]
    args: indexmap::IndexMap<String, Box<RawValue>>,
    entrypoint: Option<String>,
    #[serde(default)]
    limits: BTreeMap<String, String>,
    #[serde(default)]
    env: BTreeMap<String, String>,
    #[serde(default)]
    result: Box<RawValue>,
    error: Option<ExpectedError>,
    logs: Option<String>,
    warning: Option<String>,
    native: Option<bool>,
    #[serde(default)]
    server: bool,
    #[serde(default)]
    packages: bool,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct ExpectedError {
    kind: ErrorKind,
    name: Option<String>,
    message: Option<String>,
    stack: Option<String>,
}

fn cases(group: &str) -> Vec<Case> {
    let folder = repository(&format!("tests/cases/{group}"));
    let mut files: Vec<_> = std::fs::read_dir(&folder).unwrap().map(|entry| entry.unwrap().path()).collect();
    files.sort();
    let read = |file: &PathBuf| {
        let mut case: Case =
            serde_json::from_slice(&std::fs::read(file).unwrap()).unwrap_or_else(|error| panic!("{file:?}: {error}"));
        let beside = || files.iter().find(|other| other.file_stem() == file.file_stem() && *other != file).cloned();
        case.source = case.source.map(|source| folder.join(source)).or_else(beside);
        Case { name: file.file_stem().unwrap().to_string_lossy().into(), ..case }
    };
    files.iter().filter(|file| file.extension().is_some_and(|ending| ending == "json")).map(read).collect()
}

/// With digits compared as they are written, but not white space or escapes.
fn canonical(json: &str) -> (Value, String) {
    let value: Value = serde_json::from_str(json).unwrap_or_else(|_| json!(format!("not JSON: {json}")));
    let long_numbers = json.split(|character: char| !character.is_ascii_digit()).filter(|digits| digits.len() > 18);
    (value.clone(), format!("{value}{}", long_numbers.collect::<String>()))
}

impl Case {
    fn args_for(&self, server: &Server) -> String {
        let mut args = self.args.clone();
        if self.server {
            args.insert("base".to_owned(), serde_json::value::to_raw_value(&server.base).unwrap());
            if self.source.as_ref().is_some_and(|source| source.extension().unwrap() == "wat") {
                args.insert("authority".to_owned(), serde_json::value::to_raw_value(&server.authority).unwrap());
            }
        }
        serde_json::to_string(&args).unwrap()
    }

    async fn run(&self, server: &Server, packages: Option<PathBuf>, compile: Compile) -> Record {
        let source = self.source.as_ref().unwrap();
        let file = source.file_name().unwrap().to_str().unwrap();
        let workspace = Workspace::open(repository("tests/workspace")).unwrap().with_packages(packages);
        let step =
            workspace.outside_step(Language::of_file(file).unwrap(), file, std::fs::read(source).unwrap()).unwrap();
        let mut options = if self.server { server.allowed() } else { RunOptions::default() };
        options.grants.allow_variables("*").unwrap();
        (options.workspace, options.grants.env) = (Some(workspace), self.env.clone());
        self.limits.iter().for_each(|(name, value)| options.limits.set(name, value).unwrap());
        options.compile = compile;
        add_tools(&mut options);
        let step = self.entrypoint.iter().fold(step, |step, name| step.with_entrypoint(name));
        EXECUTOR.run(&step, &self.args_for(server), &options).await
    }

    fn accepts(&self, record: &Record) -> bool {
        let holds = |part: &Option<String>, text: &str| part.as_ref().is_none_or(|part| text.contains(part));
        let outcome_fits = match (&self.error, &record.error) {
            (None, None) => canonical(self.result.get()) == canonical(record.result.get()),
            (Some(expected), Some(error)) => {
                let stack = error.stack.as_deref().unwrap_or_default();
                expected.kind == error.kind
                    && expected.name.as_ref().is_none_or(|name| *name == error.name)
                    && holds(&expected.message, &error.message)
                    && holds(&expected.stack, stack)
                    && !stack.contains("stepbox:")
                    && !stack.contains("/usr/lib/stepbox")
            }
            _ => false,
        };
        let warnings: String = record.warnings.iter().map(|warning| warning.message.as_str()).collect();
        outcome_fits && self.logs.as_ref().is_none_or(|logs| *logs == record.logs) && holds(&self.warning, &warnings)
    }
}

fn add_tools(options: &mut RunOptions) {
    let barrier = Arc::new(Barrier::new(2));
    options.tools.add("echo", "", json!({}), async |args| Ok::<_, String>(args)).unwrap();
    options.tools.add("fail", "", json!({}), async |_| Err("out of stock")).unwrap();
    let meet = move |_| {
        let barrier = barrier.clone();
        async move {
            barrier.wait().await;
            Ok::<_, String>(json!("met"))
        }
    };
    options.tools.add("meet", "", json!({}), meet).unwrap();
}

async fn check(group: &str, packages: Option<PathBuf>, compile: Compile) {
    let (server, mut failures) = (Server::start(), Vec::new());
    let chosen: Vec<_> = cases(group).into_iter().filter(|case| case.packages == packages.is_some()).collect();
    assert!(!chosen.is_empty());
    for case in chosen {
        let record = case.run(&server, packages.clone(), compile).await;
        if !case.accepts(&record) {
            failures.push(format!("{}: {:.3000}", case.name, json!(record).to_string()));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

fn from_environment(name: &str) -> PathBuf {
    std::env::var_os(name).unwrap_or_else(|| panic!("set {name}, as .ci/run does")).into()
}

/// The driver prints the step's logs, a NUL, and `{"result": …}` or `{"error": name}`.
fn check_native(group: &str, program: PathBuf, driver: &str) {
    let (server, mut failures) = (Server::start(), Vec::new());
    let chosen: Vec<_> = cases(group).into_iter().filter(|case| case.native != Some(false) && !case.packages).collect();
    assert!(!chosen.is_empty());
    for case in chosen {
        let scratch = tempfile::tempdir().unwrap();
        let mut command = Command::new(&program);
        command.arg(repository(driver)).arg(case.source.as_ref().unwrap()).arg(case.args_for(&server));
        command.current_dir(&scratch).env_clear().envs([
            ("TZ", "UTC"),
            ("LANG", "C.UTF-8"),
            ("PYTHONDONTWRITEBYTECODE", "1"),
        ]);
        let output = Output::of(command.envs(&case.env), b"");
        let (logs, outcome) = output.stdout.rsplit_once('\0').unwrap_or_default();
        let outcome: BTreeMap<String, Box<RawValue>> = serde_json::from_str(outcome).unwrap_or_default();
        let fits = match (&case.error, outcome.get("result"), outcome.get("error")) {
            (None, Some(result), _) => canonical(result.get()) == canonical(case.result.get()),
            (Some(expected), _, Some(name)) => {
                expected.name.as_ref().is_none_or(|expected| name.get().trim_matches('"') == expected)
            }
            _ => false,
        };
        if !fits || case.logs.as_ref().is_some_and(|expected| expected != logs) {
            failures.push(format!("{}: {output:?}", case.name));
        }
    }
    assert!(failures.is_empty(), "{}", failures.join("\n\n"));
}

#[tokio::test]
async fn javascript_cases() {
    check("javascript", None, Compile::Auto).await;
}

#[tokio::test]
async fn javascript_cases_with_every_function_compiled() {
    check("javascript", None, Compile::Always).await;
}

#[tokio::test]
async fn python_cases() {
    check("python", None, Compile::Auto).await;
}

#[tokio::test]
async fn python_cases_with_every_function_compiled() {
    check("python", None, Compile::Always).await;
}

#[tokio::test]
async fn component_cases() {
    check("component", None, Compile::Auto).await;
}

#[tokio::test]
#[ignore = "needs the packages of tests/packages installed"]
async fn cases_with_real_packages() {
    let installed = from_environment("STEPBOX_TEST_PACKAGES");
    check("javascript", Some(installed.join("node_modules")), Compile::Auto).await;
    check("python", Some(installed.join("python")), Compile::Auto).await;
}

#[tokio::test]
#[ignore = "needs the packages of tests/packages installed"]
async fn real_packages_are_in_the_image_and_still_draw_fresh_randomness() {
    let source = "import uuid, numpy as np, pydantic\n\
        [np.random.rand(), np.random.default_rng().random(), np.random.RandomState().rand(), uuid.uuid4().hex]";
    let workspace = Workspace::empty().with_packages([from_environment("STEPBOX_TEST_PACKAGES").join("python")]);
    let step = workspace.outside_step(Language::Python, "step.py", source).unwrap().or_snippet();
    let prepared = EXECUTOR.prepare(&step, &RunOptions::default()).await.unwrap();
    let draw = async |seed| {
        let mut options = RunOptions::default();
        options.seed = seed;
        let record = prepared.run("{}", &options).await;
        assert!(record.usage.fuel < 10_000_000, "{:?}", record.usage);
        result(&record)
    };
    let (first, second) = (draw(None).await, draw(None).await);
    assert!((0..4).all(|at| first[at] != second[at]), "{first} {second}");
    assert_eq!(draw(Some(7)).await, draw(Some(7)).await);
}

#[tokio::test]
#[ignore = "needs real packages"]
async fn what_a_package_draws_from_numpy_on_import_is_fresh_in_each_run() {
    let own = crate::support::folder(&[("salted.py", "import numpy\nsalt = numpy.random.rand()")]);
    let folders = [own.path().to_owned(), from_environment("STEPBOX_TEST_PACKAGES").join("python")];
    let workspace = Workspace::empty().with_packages(folders);
    let step = workspace.outside_step(Language::Python, "step.py", "import numpy, salted\nsalted.salt").unwrap();
    let prepared = EXECUTOR.prepare(&step.or_snippet(), &RunOptions::default()).await.unwrap();
    let draw = async || result(&prepared.run("{}", &RunOptions::default()).await);
    assert_ne!(draw().await, draw().await);
}

#[test]
#[ignore = "needs Node"]
fn node_gives_the_same_answers() {
    check_native("javascript", from_environment("STEPBOX_TEST_NODE"), "tests/native/driver.mjs");
}

#[test]
#[ignore = "needs Python 3.14"]
fn native_python_gives_the_same_answers() {
    check_native("python", from_environment("STEPBOX_TEST_PYTHON"), "tests/native/driver.py");
}
