//! What saved cases did, and the rewriting of their expectations.

use serde::Serialize;

use super::expectation::Expectation;
use super::file;
use crate::{LoadError, Record, Workspace};

/// What the saved cases under one path did.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct TestReport {
    /// In the order of their files.
    pub cases: Vec<CaseReport>,
    /// The steps and branches of the flows there that no case really ran.
    pub unreached: Vec<Unreached>,
}

/// What one case did.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct CaseReport {
    /// Its own name, or else its file's.
    pub name: String,
    /// Its file's path from the workspace's root.
    pub file: String,
    /// Where it starts there.
    pub line: u64,
    /// How it ended.
    pub outcome: CaseOutcome,
    /// Why it did not pass, for a person.
    pub problems: Vec<String>,
    /// If it did not pass, the stack trace of its run's error, or else of the first step that failed.
    pub traceback: Option<String>,
    /// Its run, if it got so far.
    pub record: Option<Record>,
    /// How long it took.
    pub duration_us: u64,
    #[serde(skip)]
    pub(super) pointer: String,
    /// What `--update` writes, or why it does not.
    #[serde(skip)]
    pub(super) updated: Option<Result<Expectation, String>>,
}

/// How a case ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CaseOutcome {
    /// It met all of its expectations.
    Passed,
    /// It did not.
    Failed,
    /// The case itself is wrong, or the failure that it expects was one of set-up.
    Invalid,
}

/// A step or branch that no case reaches.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Unreached {
    /// The flow's path.
    pub flow: String,
    /// The step.
    pub step_id: String,
    /// The title or number of its branch, if the step itself was reached.
    pub branch: Option<String>,
}

impl CaseReport {
    pub(super) fn invalid(name: String, file: &str, line: u64, why: String) -> Self {
        let (file, outcome, problems) = (file.to_owned(), CaseOutcome::Invalid, vec![why]);
        Self {
            name,
            file,
            line,
            outcome,
            problems,
            traceback: None,
            record: None,
            duration_us: 0,
            pointer: String::new(),
            updated: None,
        }
    }
}

impl TestReport {
    /// Rewrites the expectations that did not hold to what happened, and says how that went for each.
    pub fn update(&self, workspace: &Workspace) -> Vec<Result<(), LoadError>> {
        let rewrite = |(case, expect): (&CaseReport, &Result<Expectation, String>)| {
            let failed =
                |why: String| LoadError::Unreadable(format!("cannot update {} in {}: {why}", case.name, case.file));
            let expect = expect.as_ref().map_err(|why| failed(why.clone()))?;
            let root = workspace.root().ok_or_else(|| failed("it is not on disk".to_owned()))?;
            let text = file::with_expectation(
                &case.file,
                &workspace.read_text(&case.file)?.unwrap_or_default(),
                &case.pointer,
                expect,
            );
            replace_file(&root.join(&case.file), &text.map_err(failed)?).map_err(|error| failed(error.to_string()))
        };
        self.cases.iter().filter_map(|case| Some((case, case.updated.as_ref()?))).map(rewrite).collect()
    }
}

/// The old text stays if the new one cannot be written whole.
fn replace_file(path: &std::path::Path, text: &str) -> std::io::Result<()> {
    let path = path.canonicalize()?;
    let fresh = tempfile::NamedTempFile::new_in(path.parent().unwrap_or(&path))?;
    std::fs::write(&fresh, text)?;
    std::fs::set_permissions(&fresh, path.metadata()?.permissions())?;
    fresh.persist(path).map(drop).map_err(|failure| failure.error)
}
