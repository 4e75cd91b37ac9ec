mod catalog;
mod command;
mod model;
mod model_responses;
#[cfg(target_os = "linux")]
mod process;
mod secrets;
mod server;
mod servers;
mod sessions;

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use serde_json::Value;
use stepbox::{Config, ErrorKind, Executor, Language, Record, RunOptions, Step, StepError, Workspace};
use tempfile::TempDir;

pub(crate) use self::catalog::in_memory;
pub(crate) use self::command::{Output, stepbox};
pub(crate) use self::model::{Model, Turn, WIRES, Wire};
#[cfg(target_os = "linux")]
pub(crate) use self::process::{Cost, Process, measure};
pub(crate) use self::secrets::{client_script, disguised, lies_in_clear, script_module, shows, undisguised};
pub(crate) use self::server::Server;
pub(crate) use self::servers::{MySql, PASSWORD, Postgres, RealServer, Redis, S3Server};
pub(crate) use self::sessions::{Sent, session, snippet, turn};

pub(crate) const BOTH: [Language; 2] = [Language::JavaScript, Language::Python];

pub(crate) fn repository(path: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../..").join(path).canonicalize().unwrap()
}

/// Shared by all tests and kept between their runs, so that the interpreters compile once.
pub(crate) fn cache_dir() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cache")
}

pub(crate) fn config() -> Config {
    let mut config = Config::default();
    (config.cache_dir, config.state_dir, config.slots) = (Some(cache_dir()), None, 128);
    config
}

pub(crate) static EXECUTOR: LazyLock<Executor> = LazyLock::new(|| Executor::new(config()).unwrap());

/// A step whose `main` has this body, and which may await.
pub(crate) fn step(language: Language, body: &str) -> Step {
    Step::new(language, source(language, body))
}

pub(crate) fn source(language: Language, body: &str) -> String {
    match language {
        Language::Python => {
            let keyword = if body.contains("await ") { "async def" } else { "def" };
            format!("{keyword} main(x):\n    {}\n", body.replace('\n', "\n    "))
        }
        _ => format!("export async function main(x) {{\n{body}\n}}\n"),
    }
}

pub(crate) fn with_limits(limits: &[(&str, &str)]) -> RunOptions {
    let mut options = RunOptions::default();
    limits.iter().for_each(|(name, value)| options.limits.set(name, value).unwrap());
    options
}

pub(crate) async fn js(body: &str, options: &RunOptions) -> Record {
    EXECUTOR.run(&step(Language::JavaScript, body), "{}", options).await
}

pub(crate) async fn python(body: &str, options: &RunOptions) -> Record {
    EXECUTOR.run(&step(Language::Python, body), "{}", options).await
}

#[track_caller]
pub(crate) fn result(record: &Record) -> Value {
    assert!(record.error.is_none(), "{:#?}\n{}", record.error, record.logs);
    serde_json::from_str(record.result.get()).unwrap()
}

#[track_caller]
pub(crate) fn failure<'a>(record: &'a Record, kind: ErrorKind, words: &str) -> &'a StepError {
    let error = record.error.as_ref().unwrap_or_else(|| panic!("expected {kind}, got {}", record.result));
    assert!(error.kind == kind && error.message.contains(words), "expected {kind} with {words:?}, got {error:#?}");
    error
}

pub(crate) fn folder(files: &[(&str, &str)]) -> TempDir {
    let folder = TempDir::new().unwrap();
    for (path, content) in files {
        let path = folder.path().join(path);
        std::fs::create_dir_all(path.parent().unwrap()).unwrap();
        std::fs::write(path, content).unwrap();
    }
    folder
}

pub(crate) async fn run_script(root: &TempDir, path: &str, adjust: impl FnOnce(&mut RunOptions)) -> Record {
    let workspace = Workspace::open(root).unwrap();
    let mut options = workspace.run_options(None).unwrap();
    adjust(&mut options);
    EXECUTOR.run(&workspace.script(path).unwrap(), "{}", &options).await
}
