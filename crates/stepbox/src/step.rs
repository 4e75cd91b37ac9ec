//! A step's sources.

use std::sync::{Arc, OnceLock};

use serde::{Deserialize, Serialize};
use stepbox_source::{Bundle, Surroundings};

use crate::Language;
use crate::workspace::Origin;

/// A step with all of its sources, and nothing compiled. It is cheap to clone, and serialisable.
///
/// For a step that imports other scripts or packages, use a [`Workspace`](crate::Workspace).
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Step {
    pub(crate) bundle: Arc<Bundle>,
    /// The step's path in its workspace, if it is one of the workspace's own.
    pub(crate) path: Option<Arc<str>>,
    /// The workspace on disk that it was read from, and its file there.
    #[serde(skip)]
    pub(crate) source: Option<Arc<(Origin, String)>>,
    #[serde(skip)]
    hash: Arc<OnceLock<blake3::Hash>>,
}

impl Step {
    /// A step that is one source text, or one component.
    pub fn new(language: Language, source: impl Into<Vec<u8>>) -> Self {
        let bundle = Bundle::single(language, source.into());
        Self::of(bundle, None)
    }

    /// The same step, unless it has no `main` or ends by calling it. Then its result is its last
    /// expression, and its arguments are global variables, and are also in `args`.
    #[must_use]
    pub fn or_snippet(self) -> Self {
        Self::of(Arc::unwrap_or_clone(self.bundle).into_snippet(), self.path)
    }

    pub(crate) fn gathered(
        language: Language,
        file: &str,
        content: Vec<u8>,
        path: Option<&str>,
        surroundings: Surroundings<'_>,
    ) -> Result<Self, crate::StepError> {
        Ok(Self::of(Bundle::gather(language, file, content, surroundings)?, path.map(Arc::from)))
    }

    pub(crate) fn of(bundle: Bundle, path: Option<Arc<str>>) -> Self {
        Self { bundle: Arc::new(bundle), path, source: None, hash: Arc::default() }
    }

    /// The same step, calling the function or export `name` instead of `main`.
    #[must_use]
    pub fn with_entrypoint(self, name: &str) -> Self {
        let mut bundle = Arc::unwrap_or_clone(self.bundle);
        bundle.entrypoint = Some(name.to_owned());
        Self { source: self.source, ..Self::of(bundle, self.path) }
    }

    /// The same code with no standing in a workspace.
    pub(crate) fn as_outsider(&self) -> Self {
        Self { path: None, ..self.clone() }
    }

    /// What the step is written in.
    pub fn language(&self) -> Language {
        self.bundle.language
    }

    pub(crate) fn name(&self) -> &str {
        self.path.as_deref().unwrap_or(&self.bundle.entry)
    }

    /// Identifies the code, wherever it is from.
    pub(crate) fn hash(&self) -> blake3::Hash {
        *self.hash.get_or_init(|| self.bundle.content_hash())
    }
}
