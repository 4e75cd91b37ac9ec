//! The files that a caller hands to a run, and those that it gets back.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use stepbox_policy::Limit;
use stepbox_sandbox::{Content, Folder};

use crate::{ErrorKind, Limits, StepError};

/// Files for the working folder of a script or a turn. Together they must fit [`Limits::max_tmp`]. It is cheap to clone.
///
/// ```
/// let mut options = stepbox::RunOptions::default();
/// options.files.add("data/sales.csv", "region,total\nnorth,12\n")?;
/// # Ok::<(), stepbox::StepError>(())
/// ```
#[derive(Clone, Default)]
pub struct Files(pub(crate) Option<Arc<Folder>>);

impl Files {
    /// Adds a file, or replaces one. `name` is a path inside the working folder, whose folders are made.
    pub fn add(&mut self, name: &str, content: impl Into<Vec<u8>>) -> Result<(), StepError> {
        let refused = |why| {
            let name = &name[..name.floor_char_boundary(200)];
            StepError::new(ErrorKind::BadArgs, format!("cannot add the file `{name}`: {why}"))
        };
        let content = Content(Arc::new(content.into()));
        Arc::make_mut(self.0.get_or_insert_default()).insert(name, Some(content)).map_err(refused)
    }

    /// Whether it has no file.
    pub fn is_empty(&self) -> bool {
        self.iter().next().is_none()
    }

    pub(crate) fn iter(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.0.iter().flat_map(|folder| folder.files()).map(|(path, content)| (path, content.0.as_slice()))
    }

    pub(crate) fn check(&self, limits: &Limits) -> Result<(), StepError> {
        let fits = self.0.as_ref().is_none_or(|folder| folder.size() <= limits.max_tmp);
        if fits { Ok(()) } else { Err(limits.exceeded(Limit::Files)) }
    }
}

/// A file that a run made or changed in its working folder.
#[derive(Clone, Serialize, Deserialize)]
#[non_exhaustive]
pub struct OutputFile {
    /// From the working folder.
    pub path: String,
    /// In bytes.
    pub size: u64,
    /// What the ending of its name stands for, or `application/octet-stream`.
    pub media_type: String,
    #[serde(skip)]
    content: Content,
}

impl OutputFile {
    pub(crate) fn new(path: String, content: Content) -> Self {
        let media_type = mime_guess::from_path(&path).first_or_octet_stream().to_string();
        Self { path, size: content.0.len() as u64, media_type, content }
    }

    /// Its bytes, with known secrets masked. A record that was read from JSON or from the store has none.
    pub fn content(&self) -> &[u8] {
        &self.content.0
    }

    pub(crate) fn set_content(&mut self, content: Vec<u8>) {
        self.size = content.len() as u64;
        self.content = Content(Arc::new(content));
    }
}

impl std::fmt::Debug for OutputFile {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(formatter, "{} ({}, {} bytes)", self.path, self.media_type, self.size)
    }
}
