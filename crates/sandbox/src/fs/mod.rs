//! The files that a guest sees: volumes at fixed paths, and nothing else.
//!
//! Paths are resolved by their text, so `..` never depends on a link. Inside a volume they are
//! relative and free of `.` and `..`; the empty path is the volume's root.

mod change_log;
mod errno;
mod folder;
mod listing;
mod memory;
mod mount_log;
mod mounted;
mod null;
mod overlay;
mod packed;

use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use bytes::Bytes;
use serde::{Deserialize, Serialize};
use stepbox_policy::{Limit, Limits, StepError};

pub use self::change_log::{ChangeLog, MountAction, MountChange};
pub(crate) use self::errno::Errno;
pub use self::folder::{Content, Folder};
pub(crate) use self::listing::Listing;
use self::memory::MemoryVolume;
pub(crate) use self::memory::{Node, Whereabouts};
pub use self::mount_log::{MountLog, MountRecording};
use self::mounted::MountedVolume;
use self::null::NullDevice;
pub use self::overlay::{Fate, FoundFile, Overlays, SeenFiles};

pub(crate) use self::packed::{PackedVolume, time_zones};
use crate::mount::OpenMount;
pub(crate) use crate::mount::WORKING_DIRECTORY;

pub(crate) const MAX_OPEN_FILES: usize = 64;
/// Longer reads and writes are cut short, so that no single call holds the thread for long.
pub(crate) const MAX_TRANSFER: usize = 4 << 20;
const MAX_PATH_BYTES: usize = 1024;
const MAX_NAME_BYTES: usize = 255;
/// What a file or folder costs of a quota before it has any content.
const ENTRY_BYTES: u64 = 4096;

pub(crate) type Result<T> = std::result::Result<T, Errno>;

#[derive(Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) enum Kind {
    File,
    Directory,
    Link,
    Other,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub(crate) struct Metadata {
    pub(crate) kind: Kind,
    pub(crate) size: u64,
    pub(crate) inode: u64,
    pub(crate) writable: bool,
    /// Seconds since the Unix epoch.
    pub(crate) modified: i64,
}

impl Metadata {
    /// For what is not on a disk. Its identity is its path.
    fn virtual_entry(kind: Kind, path: &str, size: usize, writable: bool) -> Self {
        let inode =
            blake3::hash(path.as_bytes()).as_bytes().first_chunk().map_or(1, |bytes| u64::from_le_bytes(*bytes) >> 12);
        // The start of 1980, because zip files cannot hold an earlier time.
        Self { kind, size: size as u64, inode, writable, modified: 315_532_800 }
    }
}

#[derive(Clone, Copy, Default)]
pub(crate) struct OpenOptions {
    pub(crate) write: bool,
    pub(crate) create: bool,
    pub(crate) exclusive: bool,
    pub(crate) truncate: bool,
}

impl OpenOptions {
    fn changes(self) -> bool {
        self.write || self.create || self.truncate
    }
}

pub(crate) trait File: Send + Sync {
    fn metadata(&self) -> Result<Metadata>;
    fn read_at(&self, offset: u64, length: usize) -> Result<Bytes>;
    fn write_at(&self, _offset: u64, _data: &[u8]) -> Result<()> {
        Err(Errno::BADF)
    }
    fn append(&self, data: &[u8]) -> Result<()> {
        self.write_at(self.metadata()?.size, data)
    }

    fn set_length(&self, _length: u64) -> Result<()> {
        Err(Errno::BADF)
    }

    /// What holds its content, if it is in the working folder.
    fn node(&self) -> Option<&Arc<Node>> {
        None
    }
}

pub(crate) trait Volume: Send + Sync {
    fn metadata(&self, path: &str, follow_links: bool) -> Result<Metadata>;
    fn open(&self, path: &str, options: OpenOptions) -> Result<Arc<dyn File>>;
    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>>;
    fn read_link(&self, path: &str) -> Result<String> {
        self.metadata(path, false).and(Err(Errno::INVAL))
    }
    fn make_directory(&self, _path: &str) -> Result<()> {
        Err(Errno::ROFS)
    }
    fn remove(&self, _path: &str, _directory: bool) -> Result<()> {
        Err(Errno::ROFS)
    }
    fn rename(&self, _from: &str, _to: &str) -> Result<()> {
        Err(Errno::ROFS)
    }
}

type Warn = Arc<dyn Fn(&str) + Send + Sync>;

/// What a run's files are made from.
pub(crate) struct Setup<'a> {
    pub(crate) limits: &'a Limits,
    pub(crate) folder: Option<&'a Folder>,
    pub(crate) mounts: &'a [OpenMount],
    pub(crate) mount_log: Option<&'a Arc<MountLog>>,
    pub(crate) change_log: Option<&'a Arc<ChangeLog>>,
    pub(crate) overlays: Option<&'a Overlays>,
    pub(crate) warn: Warn,
}

/// Bytes that may still be written. An error number cannot name a flag, so the first refusal warns.
struct Quota {
    left: AtomicU64,
    warned: AtomicBool,
    refusal: StepError,
    warn: Warn,
}

impl Quota {
    fn new(bytes: u64, limit: Limit, setup: &Setup<'_>) -> Arc<Self> {
        let refusal = setup.limits.exceeded(limit);
        Arc::new(Self { left: bytes.into(), warned: false.into(), refusal, warn: setup.warn.clone() })
    }

    /// For a volume that takes no writes.
    fn none() -> Arc<Self> {
        let refusal = Limits::default().exceeded(Limit::Writes);
        Arc::new(Self { left: AtomicU64::new(0), warned: false.into(), refusal, warn: Arc::new(|_: &str| {}) })
    }

    fn take(&self, bytes: u64) -> Result<()> {
        if self.left.fetch_update(Ordering::Relaxed, Ordering::Relaxed, |left| left.checked_sub(bytes)).is_ok() {
            return Ok(());
        }
        if !self.warned.swap(true, Ordering::Relaxed) {
            (self.warn)(&self.refusal.message);
        }
        Err(Errno::NOSPC)
    }

    fn give_back(&self, bytes: u64) {
        self.left.fetch_add(bytes, Ordering::Relaxed);
    }
}

/// One run's view. Its methods take paths that [`resolve`] made.
pub(crate) struct FileSystem {
    volumes: Vec<(String, Box<dyn Volume>)>,
    working_folder: MemoryVolume,
    quotas: [Arc<Quota>; 2],
    listed: Arc<AtomicUsize>,
}

impl FileSystem {
    pub(crate) fn new(setup: &Setup<'_>, mut volumes: Vec<(String, Box<dyn Volume>)>) -> Self {
        let tmp = Quota::new(setup.limits.max_tmp, Limit::Tmp, setup);
        let working_folder = MemoryVolume::new(tmp.clone(), setup.folder);
        volumes.push((WORKING_DIRECTORY.to_owned(), Box::new(working_folder.clone())));
        let writes = Quota::new(setup.limits.max_writes, Limit::Writes, setup);
        let volume_of = |mount: &OpenMount| -> Box<dyn Volume> {
            match setup.overlays.and_then(|overlays| overlays.volume_at(&mount.guest)) {
                Some(overlay) => overlay,
                None => Box::new(MountedVolume::new(mount.clone(), writes.clone(), setup.change_log.cloned())),
            }
        };
        let mounted = setup.mounts.iter().map(|mount| (mount.guest.clone(), volume_of(mount))).collect();
        volumes.extend(match setup.mount_log {
            Some(log) => log.around(mounted),
            None => mounted,
        });
        Self { volumes, working_folder, quotas: [tmp, writes], listed: Arc::default() }
    }

    /// The working folder as it is now.
    pub(crate) fn folder(&self) -> Folder {
        self.working_folder.folder()
    }

    /// Where `file`, which was opened at `path`, is now.
    pub(crate) fn whereabouts(&self, file: &dyn File, path: &str) -> Whereabouts {
        file.node().map_or_else(|| Whereabouts::At(path.to_owned()), |node| self.working_folder.whereabouts(node))
    }

    /// Opens a file of an earlier run again.
    pub(crate) fn reopen(&self, whereabouts: &Whereabouts, write: bool) -> Result<Arc<dyn File>> {
        match whereabouts {
            Whereabouts::Removed(content) => self.working_folder.open_nameless(content.clone(), write),
            Whereabouts::At(path) => {
                let options = OpenOptions { write, ..OpenOptions::default() };
                self.open_file_or_directory(&resolve("/", path)?, options, false)?.ok_or(Errno::ISDIR)
            }
        }
    }

    /// The error of a quota that has refused a write.
    pub(crate) fn refusal(&self) -> Option<StepError> {
        self.quotas.iter().find(|quota| quota.warned.load(Ordering::Relaxed)).map(|quota| quota.refusal.clone())
    }

    /// The innermost volume that holds `path`; of two at one place, the later.
    fn locate<'a>(&self, path: &'a str) -> Option<(&dyn Volume, &'a str)> {
        let candidates = self.volumes.iter().rev().filter_map(|(root, volume)| Some((&**volume, below(path, root)?)));
        candidates.min_by_key(|(_, rest)| rest.len())
    }

    /// The names in `path` that lead to a volume further down.
    fn ways_down(&self, path: &str) -> impl Iterator<Item = &str> {
        let rests = self.volumes.iter().filter_map(move |(root, _)| below(root, path.trim_end_matches('/')));
        rests.filter_map(|rest| rest.split('/').next()).filter(|name| !name.is_empty())
    }

    pub(crate) fn metadata(&self, path: &str, follow_links: bool) -> Result<Metadata> {
        match self.locate(path).ok_or(Errno::NOENT).and_then(|(volume, rest)| volume.metadata(rest, follow_links)) {
            Err(_) if path == null::PATH => NullDevice.metadata(),
            Err(_) if self.ways_down(path).next().is_some() => {
                Ok(Metadata::virtual_entry(Kind::Directory, path, 0, false))
            }
            found => found,
        }
    }

    /// Gives `None` for a directory, which needs nothing opened.
    pub(crate) fn open_file_or_directory(
        &self,
        path: &str,
        options: OpenOptions,
        only_directory: bool,
    ) -> Result<Option<Arc<dyn File>>> {
        match self.metadata(path, true).map(|metadata| metadata.kind) {
            Ok(Kind::Directory) if options.create && options.exclusive => Err(Errno::EXIST),
            Ok(Kind::Directory) if options.write => Err(Errno::ISDIR),
            Ok(Kind::Directory) => Ok(None),
            found if only_directory => Err(found.err().unwrap_or(Errno::NOTDIR)),
            Ok(Kind::Other) if path == null::PATH => Ok(Some(Arc::new(NullDevice))),
            _ => {
                let (volume, rest) =
                    self.locate(path).ok_or(if options.create { Errno::ROFS } else { Errno::NOENT })?;
                volume.open(rest, options).map(Some)
            }
        }
    }

    pub(crate) fn open_listing(&self, path: &str) -> Result<Listing> {
        Listing::new(self.list(path)?, self.listed.clone())
    }

    /// Sorted, so that a listing does not depend on the host's disk.
    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        let mut entries: Vec<_> = self.ways_down(path).map(|name| (name.to_owned(), Kind::Directory)).collect();
        match self.locate(path).ok_or(Errno::NOENT).and_then(|(volume, rest)| volume.list(rest)) {
            Ok(listed) => entries.extend(listed),
            Err(error) if entries.is_empty() => return Err(error),
            Err(_) => {}
        }
        entries.sort_by(|left, right| left.0.cmp(&right.0));
        entries.dedup_by(|left, right| left.0 == right.0);
        Ok(entries)
    }

    pub(crate) fn read_link(&self, path: &str) -> Result<String> {
        self.metadata(path, false)?;
        self.locate(path).ok_or(Errno::INVAL).and_then(|(volume, rest)| volume.read_link(rest))
    }

    pub(crate) fn make_directory(&self, path: &str) -> Result<()> {
        if self.metadata(path, false).is_ok() {
            return Err(Errno::EXIST);
        }
        self.inside_volume(path).and_then(|(volume, rest)| volume.make_directory(rest))
    }

    pub(crate) fn remove(&self, path: &str, directory: bool) -> Result<()> {
        self.metadata(path, false)?;
        self.inside_volume(path).and_then(|(volume, rest)| volume.remove(rest, directory))
    }

    pub(crate) fn rename(&self, from: &str, to: &str) -> Result<()> {
        let ((source, from), (target, to)) = (self.inside_volume(from)?, self.inside_volume(to)?);
        if std::ptr::addr_eq(source, target) { source.rename(from, to) } else { Err(Errno::XDEV) }
    }

    fn inside_volume<'a>(&self, path: &'a str) -> Result<(&dyn Volume, &'a str)> {
        self.locate(path).filter(|(_, rest)| !rest.is_empty()).ok_or(Errno::ROFS)
    }
}

fn locked<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Inside a volume.
fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// The rest of `path` if it is `root` or lies in it.
fn below<'a>(path: &'a str, root: &str) -> Option<&'a str> {
    let rest = path.strip_prefix(root)?;
    if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
}

/// The absolute form of `path`, which is taken from `base` if it is relative.
pub(crate) fn resolve(base: &str, path: &str) -> Result<String> {
    if path.is_empty() {
        return Err(Errno::NOENT);
    }
    if path.contains('\0') {
        return Err(Errno::INVAL);
    }
    if path.len() > MAX_PATH_BYTES {
        return Err(Errno::NAMETOOLONG);
    }
    let mut parts = Vec::new();
    for part in (if path.starts_with('/') { "" } else { base }).split('/').chain(path.split('/')) {
        match part {
            "" | "." => {}
            ".." => drop(parts.pop()),
            name if name.len() > MAX_NAME_BYTES => return Err(Errno::NAMETOOLONG),
            name => parts.push(name),
        }
    }
    Some(format!("/{}", parts.join("/"))).filter(|path| path.len() <= MAX_PATH_BYTES).ok_or(Errno::NAMETOOLONG)
}
