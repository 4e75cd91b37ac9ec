//! A step's sources, and who wrote them.

use std::path::PathBuf;
use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use stepbox_source::Bundle;

use crate::paths::script_name;
use crate::{Author, Language};

/// A step with all of its sources, and nothing compiled. It is cheap to clone, and serialisable.
///
/// For a step that imports other scripts or packages, use a [`Workspace`](crate::Workspace).
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "SerialisedStep", into = "SerialisedStep")]
pub struct Step {
    pub(crate) bundle: Arc<Bundle>,
    pub(crate) author: Author,
    /// Its path where it was read from, under which its state is kept.
    pub(crate) path: Option<Arc<str>>,
    pub(crate) home: Option<Arc<Home>>,
    /// Where its packages were looked for.
    pub(crate) package_dirs: Arc<[PathBuf]>,
    hash: Arc<OnceLock<blake3::Hash>>,
}

/// Where a script or a flow was read from.
#[derive(Clone, Debug)]
pub(crate) struct Home {
    pub(crate) workspace_id: Arc<str>,
    /// `None` if that is not on disk.
    pub(crate) location: Option<Location>,
    pub(crate) file: String,
}

/// What it takes to open a workspace on disk again.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Location {
    pub(crate) root: PathBuf,
    pub(crate) packages: Vec<PathBuf>,
    pub(crate) ignores_hashes: bool,
    /// A run keeps the values that it began with, whichever branch is checked out when it goes on.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) windmill_workspace: Option<String>,
}

/// Only a workspace's own step has a `path`.
#[derive(Serialize, Deserialize)]
struct SerialisedStep {
    bundle: Arc<Bundle>,
    path: Option<Arc<str>>,
}

impl From<Step> for SerialisedStep {
    fn from(step: Step) -> Self {
        Self { path: step.path.filter(|_| step.author == Author::Workspace), bundle: step.bundle }
    }
}

impl From<SerialisedStep> for Step {
    fn from(SerialisedStep { bundle, path }: SerialisedStep) -> Self {
        Self::of(bundle, path)
    }
}

impl Step {
    /// A step that is one source text, or one component. Its author is an outsider.
    pub fn new(language: Language, source: impl Into<Vec<u8>>) -> Self {
        Self::of(Bundle::single(language, source.into()), None)
    }

    /// The same under the name `file`.
    pub(crate) fn in_file(language: Language, file: &str, source: Vec<u8>) -> Self {
        Self::of(Bundle::at(language, file.to_owned(), source), None)
    }

    /// A workspace's own step if it has a `path` there, and otherwise an outsider's.
    pub(crate) fn of(bundle: impl Into<Arc<Bundle>>, path: Option<Arc<str>>) -> Self {
        let author = if path.is_some() { Author::Workspace } else { Author::Outsider };
        Self { bundle: bundle.into(), author, path, home: None, package_dirs: Arc::default(), hash: Arc::default() }
    }

    /// The same code as the workspace's own script at `path`.
    pub(crate) fn owned_at(self, path: &str) -> Self {
        Self { author: Author::Workspace, path: Some(path.into()), ..self }
    }

    /// The same code, to run as `python3` or `node` would run it. Its result is its last expression, and its
    /// arguments are global variables, and are also in `args`. If it has a `main` and does not call that itself,
    /// `main` is called with the arguments, and gives the result.
    #[must_use]
    pub fn or_snippet(self) -> Self {
        self.with_bundle(Bundle::into_snippet)
    }

    /// The same step, calling the function or export `name` instead of `main`.
    #[must_use]
    pub fn with_entrypoint(self, name: &str) -> Self {
        self.with_bundle(|mut bundle| {
            bundle.entrypoint = Some(name.to_owned());
            bundle
        })
    }

    fn with_bundle(self, change: impl FnOnce(Bundle) -> Bundle) -> Self {
        Self { bundle: Arc::new(change(Arc::unwrap_or_clone(self.bundle))), hash: Arc::default(), ..self }
    }

    /// The same code as if it came from outside the workspace: it reads no variable unless that is granted.
    #[must_use]
    pub fn into_outsider(self) -> Self {
        Self { author: Author::Outsider, ..self }
    }

    /// Who wrote it: the workspace or an outsider.
    pub fn author(&self) -> Author {
        self.author
    }

    /// What the step is written in.
    pub fn language(&self) -> Language {
        self.bundle.language
    }

    /// Its workspace path, or for an outsider's the name of its file.
    pub(crate) fn name(&self) -> &str {
        self.path.as_deref().filter(|_| self.author == Author::Workspace).map_or(&self.bundle.entry, script_name)
    }

    /// The source that the gate shows, which is that of an outsider.
    pub(crate) fn outside_code(&self) -> Option<&[u8]> {
        (self.author != Author::Workspace).then(|| self.bundle.entry_content())
    }

    /// Identifies the code, wherever it is from.
    pub(crate) fn hash(&self) -> blake3::Hash {
        *self.hash.get_or_init(|| self.bundle.content_hash())
    }

    pub(crate) fn hash_in_format_1(&self) -> blake3::Hash {
        self.bundle.hash_in_format_1(&self.package_dirs)
    }
}
