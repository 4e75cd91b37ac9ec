//! Makes a file that must not exist yet.

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use anyhow::{Context, Result};

/// Leaves no half-written file, which would stand in the way of another try.
pub(crate) fn create(file: &Path, text: &str) -> Result<()> {
    let write = || {
        file.parent().map_or(Ok(()), fs::create_dir_all)?;
        File::create_new(file)?.write_all(text.as_bytes()).inspect_err(|_| drop(fs::remove_file(file)))
    };
    write().with_context(|| format!("cannot make {}", file.display()))
}
