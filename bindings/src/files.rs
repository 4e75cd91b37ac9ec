//! The files that a caller hands in.

use std::fs::File;
use std::io::Read;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use stepbox::{ErrorKind, Files, Fix, RunOptions, StepError};
use stepbox_policy::format_size;

/// A file for the working folder of one run or turn.
pub struct InputFile {
    /// Its path there, such as `data/sales.csv`.
    pub name: String,
    /// What it holds.
    pub content: Content,
}

/// Where the bytes of an [`InputFile`] are.
pub enum Content {
    /// They are at hand.
    Bytes(Vec<u8>),
    /// They are in this file of the host, which is read on a blocking thread.
    Path(PathBuf),
}

/// A copy of `options` that has `given`.
pub(crate) async fn with_files(options: &RunOptions, given: Vec<InputFile>) -> Result<Box<RunOptions>> {
    let mut options = Box::new(options.clone());
    let limit = options.limits.max_tmp;
    options.files = if given.iter().any(|file| matches!(file.content, Content::Path(_))) {
        tokio::task::spawn_blocking(move || gather(given, limit)).await??
    } else {
        gather(given, limit)?
    };
    Ok(options)
}

fn gather(given: Vec<InputFile>, limit: u64) -> Result<Files> {
    let mut files = Files::default();
    let mut room = limit;
    for InputFile { name, content } in given {
        let content = match content {
            Content::Bytes(bytes) => bytes,
            Content::Path(path) => read_start(&path, room.saturating_add(1))
                .with_context(|| format!("cannot read {} for the file `{name}`", path.display()))?,
        };
        room = room.checked_sub(content.len() as u64).ok_or_else(|| too_large(&name, limit))?;
        files.add(&name, content)?;
    }
    Ok(files)
}

fn read_start(path: &Path, most_bytes: u64) -> Result<Vec<u8>> {
    // Opening a pipe would wait for a writer.
    ensure!(path.metadata()?.is_file(), "it is not a regular file");
    let mut content = Vec::new();
    File::open(path)?.take(most_bytes).read_to_end(&mut content)?;
    Ok(content)
}

fn too_large(name: &str, limit: u64) -> StepError {
    let message = format!("with `{name}`, the files pass the {} that the working folder may hold", format_size(limit));
    StepError::new(ErrorKind::BadArgs, message).with_fix(Fix::RaiseLimit { limit: "max_tmp".to_owned() })
}
