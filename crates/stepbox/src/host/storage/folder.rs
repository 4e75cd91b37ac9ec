//! Objects as the files of a folder, which no key or link leads out of.

use std::io::{self, ErrorKind, Read};
use std::path::PathBuf;

use cap_std::ambient_authority;
use cap_std::fs::Dir;

use super::{Key, Object, Operation, failure, not_found};
use crate::StepError;
use crate::tasks::blocking;

/// How the name of a file starts until all of it is written.
const UNFINISHED: &str = ".stepbox-upload-";

pub(in crate::host) enum Folder {
    /// The operator named it.
    Granted(PathBuf),
    /// `.stepbox/s3` under this root.
    OfWorkspace(PathBuf),
}

impl Folder {
    /// It is made for the first write.
    fn open(&self, is_to_write: bool) -> io::Result<Dir> {
        match self {
            Self::Granted(path) => {
                if is_to_write {
                    std::fs::create_dir_all(path)?;
                }
                Dir::open_ambient_dir(path, ambient_authority())
            }
            Self::OfWorkspace(root) => {
                let ours = subfolder(&Dir::open_ambient_dir(root, ambient_authority())?, ".stepbox", is_to_write)?;
                if is_to_write && ours.symlink_metadata(".gitignore").is_err() {
                    ours.write(".gitignore", "*\n")?;
                }
                subfolder(&ours, "s3", is_to_write)
            }
        }
    }

    /// Blocks. Only a read gives an object.
    pub(in crate::host) fn perform(&self, key: &Key, operation: Operation) -> Result<Option<Object>, StepError> {
        let outcome = self.open(matches!(operation, Operation::Write { .. })).and_then(|folder| match &operation {
            Operation::Read => open_object(&folder, key).map(Some),
            Operation::Write { content, .. } => write(&folder, key, content).map(|()| None),
            Operation::Delete => delete(&folder, key).map(|()| None),
        });
        outcome.or_else(|error| match (error.kind(), operation) {
            (
                ErrorKind::NotADirectory | ErrorKind::IsADirectory | ErrorKind::AlreadyExists,
                Operation::Write { .. },
            ) => Err(failure(format!("cannot write {}: in a folder, no key can be the prefix of another", key.0))),
            (ErrorKind::NotFound | ErrorKind::NotADirectory, Operation::Delete) => Ok(None),
            (ErrorKind::NotFound | ErrorKind::NotADirectory, Operation::Read) => Err(not_found(key)),
            _ => Err(failed_at(key, &error)),
        })
    }
}

fn failed_at(key: &Key, error: &io::Error) -> StepError {
    failure(format!("the S3 folder failed at `{}`: {error}", key.0))
}

/// The workspace may be a stranger's, in which a link would let steps change its other files.
fn subfolder(parent: &Dir, name: &str, creates: bool) -> io::Result<Dir> {
    if parent.symlink_metadata(name).is_ok_and(|found| found.is_symlink()) {
        return Err(io::Error::other(format!("{name} is a link, which is not followed; name a folder instead")));
    }
    if creates {
        parent.create_dir_all(name)?;
    }
    parent.open_dir(name)
}

/// A folder is no object, and opening a pipe would block.
fn require_file(folder: &Dir, key: &Key) -> io::Result<()> {
    if folder.metadata(&key.0)?.is_file() { Ok(()) } else { Err(ErrorKind::NotFound.into()) }
}

fn open_object(folder: &Dir, key: &Key) -> io::Result<Object> {
    require_file(folder, key)?;
    let file = folder.open(&key.0)?;
    let size = file.metadata()?.len();
    let key = key.clone();
    let read = move || {
        let mut content = Vec::with_capacity(size as usize);
        file.take(size).read_to_end(&mut content).map_err(|error| failed_at(&key, &error))?;
        Ok(content.into())
    };
    Ok(Object { size, content: Box::pin(blocking(read)) })
}

/// A reader sees the old object or the new one, never a part.
fn write(folder: &Dir, key: &Key, content: &[u8]) -> io::Result<()> {
    if let Some((parent, _)) = key.0.rsplit_once('/') {
        folder.create_dir_all(parent)?;
    }
    let unfinished = format!("{UNFINISHED}{:x}", getrandom::u64().map_err(io::Error::other)?);
    // Deleting objects leaves their folder, which must not stand in the way of a key.
    let _ = folder.remove_dir(&key.0);
    let written = folder.write(&unfinished, content).and_then(|()| folder.rename(&unfinished, folder, &key.0));
    written.inspect_err(|_| drop(folder.remove_file(&unfinished)))
}

fn delete(folder: &Dir, key: &Key) -> io::Result<()> {
    require_file(folder, key).and_then(|()| folder.remove_file(&key.0))
}
