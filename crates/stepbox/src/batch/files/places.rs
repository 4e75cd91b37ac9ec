//! The hidden files beside an output, and replacing a file so that no crash leaves half of it.

use std::fs::File;
use std::io;
use std::path::{Path, PathBuf};

/// `out.csv` has `.out.csv.stepbox`, with `suffix` after that.
pub(super) fn hidden_beside(output: &Path, suffix: &str) -> PathBuf {
    output.with_file_name(format!(".{}.stepbox{suffix}", output.file_name().unwrap_or_default().to_string_lossy()))
}

pub(super) fn hash_of_file(path: &Path) -> io::Result<String> {
    Ok(blake3::Hasher::new().update_reader(File::open(path)?)?.finalize().to_string())
}

pub(super) fn remove_if_there(path: &Path) -> io::Result<()> {
    std::fs::remove_file(path)
        .or_else(|error| if error.kind() == io::ErrorKind::NotFound { Ok(()) } else { Err(error) })
}

/// A file that will take the place of another. Its name is fixed, so crashes leave no more than one behind.
pub(super) struct Replacement {
    pub(super) file: File,
    path: PathBuf,
    target: PathBuf,
}

impl Replacement {
    pub(super) fn of(target: &Path) -> io::Result<Self> {
        // A link stays a link.
        let target = target.canonicalize().or_else(|_| std::path::absolute(target))?;
        let path = hidden_beside(&target, "-new");
        remove_if_there(&path)?;
        let file = File::options().read(true).write(true).create_new(true).open(&path)?;
        if let Ok(existing) = target.metadata() {
            file.set_permissions(existing.permissions())?;
        }
        Ok(Self { file, path, target })
    }

    pub(super) fn folder(&self) -> &Path {
        self.target.parent().unwrap_or(&self.target)
    }

    pub(super) fn publish(&self) -> io::Result<()> {
        self.file.sync_data()?;
        std::fs::rename(&self.path, &self.target)
    }
}
