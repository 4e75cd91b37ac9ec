//! What goes into an operation, and what comes out.

use anyhow::{Context, Result};
use serde::Serialize;
use stepbox::Record;

use crate::files::InputFile;
use crate::handle::Handle;

/// One operation. The [crate's table](crate#operations) says which fields each reads; leave the others at the default.
#[derive(Default)]
pub struct Request<'a> {
    /// Its name.
    pub operation: &'a str,
    /// What it acts on.
    pub handle: Option<&'a Handle>,
    /// JSON text.
    pub payload: &'a str,
    /// Source text, which is apart from the JSON so that nobody has to escape it.
    pub code: &'a str,
    /// A saved session, or a component.
    pub bytes: &'a [u8],
    /// What to place in the working folder.
    pub files: Vec<InputFile>,
}

impl<'a> Request<'a> {
    pub(crate) fn subject(&self) -> Result<&'a Handle> {
        self.handle.with_context(|| format!("the operation `{}` needs a handle", self.operation))
    }
}

/// What an operation gave.
pub struct Output {
    /// JSON text, which is `null` if there is nothing to tell.
    pub json: String,
    /// A record's result with its bytes tagged, if it holds any.
    pub tagged_result: Option<String>,
    /// The contents of a record's files, or a saved session.
    pub blobs: Vec<Vec<u8>>,
    /// What was made.
    pub handle: Option<Handle>,
}

impl Output {
    pub(crate) fn nothing() -> Self {
        Self { json: "null".to_owned(), tagged_result: None, blobs: Vec::new(), handle: None }
    }

    pub(crate) fn of(value: &impl Serialize) -> Result<Self> {
        Ok(Self { json: serde_json::to_string(value)?, tagged_result: None, blobs: Vec::new(), handle: None })
    }

    pub(crate) fn of_record(record: &Record) -> Result<Self> {
        Ok(Self {
            json: serde_json::to_string(record)?,
            tagged_result: record.result_with_bytes().map(|result| result.get().to_owned()),
            blobs: record.files.iter().map(|file| file.content().to_vec()).collect(),
            handle: None,
        })
    }

    pub(crate) fn with_handle(self, handle: Handle) -> Self {
        Self { handle: Some(handle), ..self }
    }
}
