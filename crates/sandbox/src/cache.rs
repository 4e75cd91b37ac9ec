//! Compiled code on disk.
//!
//! Loading an entry runs it as native code, so the folder must belong to this user alone. Entries
//! are mapped, so they are replaced by renaming and never rewritten. Beside each lies a seal with
//! its checksum and the file's identity when that was last verified: an untouched entry loads
//! without being read through, and any other is checked first.

use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

/// Beyond this, the entries that were written first are removed.
const MAX_BYTES: u64 = 2 << 30;

pub(crate) struct Cache {
    folder: PathBuf,
}

/// A checked entry, or the bytes that could not be stored.
pub(crate) enum Artifact {
    File(File),
    Bytes(Vec<u8>),
}

impl Cache {
    /// Entries go in a subfolder, so `parent` may be any folder that the user names.
    pub(crate) fn open(parent: &Path) -> io::Result<Self> {
        let folder = parent.join("compiled");
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let metadata = fs::symlink_metadata(&folder)?;
        if !metadata.is_dir() || metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
            return Err(io::Error::other(format!("{} must be a folder of yours with mode 700", folder.display())));
        }
        Ok(Self { folder })
    }

    pub(crate) fn get(&self, name: &str) -> Option<File> {
        let file = File::open(self.folder.join(name)).ok()?;
        let seal = fs::read_to_string(self.seal_path(name)).ok()?;
        let (checksum, verified) = seal.split_once(' ')?;
        let identity = identity(&file).ok()?;
        if verified != identity {
            if blake3::Hasher::new().update_reader(&file).ok()?.finalize().to_hex().as_str() != checksum {
                return None;
            }
            // A cache that cannot be written is only checked every time.
            let _ = self.replace(&self.seal_path(name), format!("{checksum} {identity}").as_bytes());
        }
        Some(file)
    }

    pub(crate) fn put(&self, name: &str, bytes: &[u8]) -> io::Result<File> {
        self.make_room(bytes.len() as u64)?;
        let file = self.replace(&self.folder.join(name), bytes)?;
        self.replace(&self.seal_path(name), format!("{} {}", blake3::hash(bytes), identity(&file)?).as_bytes())?;
        Ok(file)
    }

    /// Makes other processes wait for this entry instead of making it too. Only an optimisation.
    pub(crate) fn lock(&self, name: &str) -> Option<File> {
        let file = File::create(self.folder.join(format!("{name}.lock"))).ok()?;
        file.lock().ok().map(|()| file)
    }

    fn seal_path(&self, name: &str) -> PathBuf {
        self.folder.join(format!("{name}.seal"))
    }

    fn replace(&self, path: &Path, bytes: &[u8]) -> io::Result<File> {
        let mut file = tempfile::NamedTempFile::new_in(&self.folder)?;
        file.write_all(bytes)?;
        file.as_file().sync_data()?;
        Ok(file.persist(path)?)
    }

    fn make_room(&self, needed: u64) -> io::Result<()> {
        let entries = fs::read_dir(&self.folder)?.flatten();
        let mut files: Vec<_> = entries.filter_map(|entry| Some((entry.metadata().ok()?, entry.path()))).collect();
        files.sort_by_key(|(metadata, _)| std::cmp::Reverse(metadata.mtime()));
        let mut total = needed;
        for (metadata, path) in files {
            total += metadata.len();
            if total > MAX_BYTES {
                // Another process may be removing it too.
                let _ = fs::remove_file(path);
            }
        }
        Ok(())
    }
}

/// Changes whenever the file is written to or replaced.
fn identity(file: &File) -> io::Result<String> {
    let metadata = file.metadata()?;
    Ok(format!("{}-{}-{}.{}", metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
}
