//! Compiled code on disk.
//!
//! Loading an entry runs it as native code, so the folder must belong to this user alone. Entries
//! are mapped, so they are replaced by renaming and never rewritten. Beside each lies a seal with
//! its checksum and the file's identity when that was last verified: an untouched entry loads
//! without being read through, and any other is checked first.

use std::collections::BTreeMap;
use std::fs::{self, DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use stepbox_policy::format_size;

/// How the names of the entries start that make up an interpreter. They are slow to make, and all else needs them.
const INTERPRETER_LABELS: [&str; 3] = ["base-", "code-", "library-"];
/// An interpreter that has been unused for this long may give way to another.
const ABANDONED_AFTER: Duration = Duration::from_secs(24 * 3600);

/// Each new entry lists all others, so this is kept to about a thousand functions.
const MAX_FUNCTION_BYTES: u64 = 32 << 20;

pub(crate) struct Cache {
    folder: PathBuf,
    max_bytes: u64,
}

/// An entry with its seal and its lock.
#[derive(Default)]
struct Stored {
    files: Vec<PathBuf>,
    bytes: u64,
    last_use: Option<SystemTime>,
}

impl Stored {
    fn is_abandoned(&self) -> bool {
        self.last_use.and_then(|time| time.elapsed().ok()).is_some_and(|idle| idle > ABANDONED_AFTER)
    }

    /// Gives the bytes that are freed.
    fn remove(&self) -> u64 {
        for file in &self.files {
            // Another process may be removing it too.
            let _ = fs::remove_file(file);
        }
        self.bytes
    }
}

/// A checked entry, or the bytes that could not be stored.
pub(crate) enum Artifact {
    File(File),
    Bytes(Vec<u8>),
}

impl Cache {
    /// Entries go in a subfolder, so `parent` may be any folder that the user names.
    pub(crate) fn open(parent: &Path, max_bytes: u64) -> io::Result<Self> {
        Self::in_folder(parent.join("compiled"), max_bytes)
    }

    /// A small cache beside this one.
    pub(crate) fn for_functions(&self) -> io::Result<Self> {
        Self::in_folder(self.folder.with_file_name("functions"), MAX_FUNCTION_BYTES.min(self.max_bytes))
    }

    fn in_folder(folder: PathBuf, max_bytes: u64) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(&folder)?;
        let metadata = fs::symlink_metadata(&folder)?;
        if !metadata.is_dir() || metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o077 != 0 {
            return Err(io::Error::other(format!("{} must be a folder of yours with mode 700", folder.display())));
        }
        Ok(Self { folder, max_bytes })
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
        // The seal's time is that of the last use.
        let _ = File::open(self.seal_path(name)).and_then(|seal| seal.set_modified(SystemTime::now()));
        Some(file)
    }

    pub(crate) fn has(&self, name: &str) -> bool {
        self.seal_path(name).exists()
    }

    pub(crate) fn put(&self, name: &str, bytes: &[u8]) -> io::Result<File> {
        self.make_room(name, bytes.len() as u64)?;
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

    /// Removes images and components, the least recently used first. An interpreter is always stored, and never
    /// removed for one of those.
    fn make_room(&self, name: &str, needed: u64) -> io::Result<()> {
        let mut entries: Vec<_> = self.entries()?.into_iter().filter(|(other, _)| other != name).collect();
        entries.sort_by_key(|(_, stored)| stored.last_use);
        let (interpreters, images): (Vec<_>, Vec<_>) = entries.into_iter().partition(|(name, _)| is_interpreter(name));
        let bytes_of = |entries: &[(String, Stored)]| entries.iter().map(|(_, stored)| stored.bytes).sum::<u64>();

        let mut total = needed + bytes_of(&interpreters);
        if is_interpreter(name) {
            // The other half is left for images, which cannot make room for themselves.
            for (_, stored) in interpreters.iter().filter(|(_, stored)| stored.is_abandoned()) {
                if total > self.max_bytes / 2 {
                    total -= stored.remove();
                }
            }
        } else if total > self.max_bytes {
            let size = format_size(self.max_bytes);
            return Err(io::Error::other(format!("its size is {size}; raise that with STEPBOX_CACHE_SIZE")));
        }
        total += bytes_of(&images);
        for (_, stored) in &images {
            if total > self.max_bytes {
                total -= stored.remove();
            }
        }
        Ok(())
    }

    /// What another process is writing is not an entry until it has been left for good.
    fn entries(&self) -> io::Result<BTreeMap<String, Stored>> {
        let mut entries = BTreeMap::<_, Stored>::new();
        for file in fs::read_dir(&self.folder)?.flatten() {
            let (path, Ok(metadata)) = (file.path(), file.metadata()) else { continue };
            let name = path.file_stem().unwrap_or_default().to_string_lossy().into_owned();
            let modified = metadata.modified()?;
            if name.starts_with('.') && modified.elapsed().is_ok_and(|age| age < ABANDONED_AFTER) {
                continue;
            }
            let stored = entries.entry(name).or_default();
            stored.files.push(path);
            stored.bytes += metadata.len();
            stored.last_use = stored.last_use.max(Some(modified));
        }
        Ok(entries)
    }
}

fn is_interpreter(name: &str) -> bool {
    INTERPRETER_LABELS.iter().any(|label| name.starts_with(label))
}

/// Changes whenever the file is written to or replaced.
fn identity(file: &File) -> io::Result<String> {
    let metadata = file.metadata()?;
    Ok(format!("{}-{}-{}.{}", metadata.ino(), metadata.len(), metadata.ctime(), metadata.ctime_nsec()))
}

#[cfg(test)]
mod tests {
    use super::*;

    const SIZE: usize = 10_000;

    fn cache_for(entries: u64) -> (tempfile::TempDir, Cache) {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::open(folder.path(), entries * SIZE as u64 + 1000).unwrap();
        (folder, cache)
    }

    fn put_aged(cache: &Cache, name: &str, age: Duration) {
        cache.put(name, &[0; SIZE]).unwrap().set_modified(SystemTime::now() - age).unwrap();
        File::open(cache.seal_path(name)).unwrap().set_modified(SystemTime::now() - age).unwrap();
    }

    fn names(cache: &Cache) -> Vec<String> {
        cache.entries().unwrap().into_keys().collect()
    }

    #[test]
    fn the_image_that_was_used_least_recently_gives_way() {
        let (_folder, cache) = cache_for(3);
        for (name, age) in [("code-a", 9_000_000), ("image-used", 200), ("image-idle", 100)] {
            put_aged(&cache, name, Duration::from_secs(age));
        }
        cache.get("image-used").unwrap();
        cache.put("image-new", &[0; SIZE]).unwrap();
        assert_eq!(names(&cache), ["code-a", "image-new", "image-used"]);
    }

    #[test]
    fn an_image_that_does_not_fit_beside_the_interpreters_removes_nothing() {
        let (_folder, cache) = cache_for(2);
        for name in ["code-a", "image-small"] {
            put_aged(&cache, name, 2 * ABANDONED_AFTER);
        }
        assert!(cache.put("image-large", &[0; 2 * SIZE]).unwrap_err().to_string().contains("STEPBOX_CACHE_SIZE"));
        assert_eq!(names(&cache), ["code-a", "image-small"]);
    }

    #[test]
    fn abandoned_interpreters_leave_half_of_the_room_to_images() {
        let (_folder, cache) = cache_for(4);
        for (name, days) in [("code-oldest", 4), ("code-older", 3), ("image-a", 9), ("code-old", 2)] {
            put_aged(&cache, name, days * ABANDONED_AFTER);
        }
        cache.put("code-new", &[0; SIZE]).unwrap();
        assert_eq!(names(&cache), ["code-new", "code-old", "image-a"]);
    }

    #[test]
    fn an_interpreter_takes_the_place_only_of_an_abandoned_one() {
        let (_folder, cache) = cache_for(2);
        put_aged(&cache, "code-abandoned", 2 * ABANDONED_AFTER);
        put_aged(&cache, "code-used", Duration::ZERO);
        cache.put("code-new", &[0; 2 * SIZE]).unwrap();
        assert_eq!(names(&cache), ["code-new", "code-used"]);
    }
}
