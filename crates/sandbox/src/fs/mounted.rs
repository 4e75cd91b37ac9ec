//! Host folders. `cap-std` keeps every path, and every link on the way, inside the folder.

use std::os::fd::AsFd;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use bytes::Bytes;
use cap_std::fs::{Dir, FileType, MetadataExt, OpenOptionsExt};
use stepbox_policy::{Access, ErrorKind, Mount, StepError};

use super::{ENTRY_BYTES, Errno, File, Kind, Metadata, OpenOptions, Quota, Result, Volume};

/// A listing is held in host memory.
const MAX_DIRECTORY_ENTRIES: usize = 100_000;

/// A host folder that has been opened for a run.
#[derive(Clone)]
pub struct OpenMount {
    pub(crate) guest: String,
    folder: Arc<Dir>,
    writable: bool,
}

impl OpenMount {
    /// The folder that the steps of a flow share, which they see as `./shared`.
    pub fn shared(folder: &Path) -> std::io::Result<Self> {
        let folder = Arc::new(Dir::open_ambient_dir(folder, cap_std::ambient_authority())?);
        Ok(Self { guest: format!("{}/shared", super::WORKING_DIRECTORY), folder, writable: true })
    }

    pub(crate) fn open_all(mounts: &[Mount], protected: &[PathBuf]) -> std::result::Result<Vec<Self>, StepError> {
        let open = |(position, mount): (usize, &Mount)| {
            let others = mounts.iter().enumerate().filter(|(other, _)| *other != position).map(|(_, other)| other);
            Self::open(mount, others, protected).map_err(|why| {
                StepError::new(ErrorKind::Denied, format!("cannot mount {}: {why}", mount.host.display()))
            })
        };
        mounts.iter().enumerate().map(open).collect()
    }

    fn open<'a>(
        mount: &Mount,
        others: impl Iterator<Item = &'a Mount>,
        protected: &[PathBuf],
    ) -> std::io::Result<Self> {
        let refuse = |why: String| Err(std::io::Error::other(why));
        let (root, writable) = (mount.host.canonicalize()?, mount.access == Access::ReadWrite);
        for folder in protected.iter().map(|folder| real_path(folder)) {
            if writable && (folder.starts_with(&root) || root.starts_with(&folder)) {
                return refuse(format!(
                    "a step could then change {}, which stepbox trusts; mount a narrower folder",
                    folder.display()
                ));
            }
        }
        // A step could swap such a root for a link before the next run opens it.
        for outer in others.filter(|other| other.access == Access::ReadWrite).map(|other| real_path(&other.host)) {
            if root != outer && root.starts_with(&outer) {
                return refuse(format!("it lies inside the writable mount {}", outer.display()));
            }
        }
        let folder = Dir::open_ambient_dir(&root, cap_std::ambient_authority())?;
        if root.starts_with("/dev") && !root.starts_with("/dev/shm") || is_kernel_tree(&folder) {
            return refuse("it holds devices or kernel state, not files".to_owned());
        }
        Ok(Self { guest: mount.guest.clone(), folder: Arc::new(folder), writable })
    }
}

/// Resolves the links in as much of `path` as exists.
fn real_path(path: &Path) -> PathBuf {
    let path = std::path::absolute(path).unwrap_or_else(|_| path.to_owned());
    let resolved =
        path.ancestors().find_map(|start| Some(start.canonicalize().ok()?.join(path.strip_prefix(start).ok()?)));
    resolved.unwrap_or(path)
}

/// `/proc` and `/sys` pass for regular files, and hold the host's memory and environment.
fn is_kernel_tree(file: impl AsFd) -> bool {
    const PROC_AND_SYSFS: [u64; 2] = [0x9fa0, 0x6265_6572];
    cfg!(target_os = "linux")
        && rustix::fs::fstatfs(file).is_ok_and(|info| PROC_AND_SYSFS.contains(&(info.f_type as u64)))
}

pub(super) struct MountedVolume {
    mount: OpenMount,
    quota: Arc<Quota>,
}

fn or_root(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

fn kind_of(file_type: FileType) -> Kind {
    match file_type {
        _ if file_type.is_file() => Kind::File,
        _ if file_type.is_dir() => Kind::Directory,
        _ if file_type.is_symlink() => Kind::Link,
        _ => Kind::Other,
    }
}

fn describe(metadata: &cap_std::fs::Metadata, writable: bool) -> Metadata {
    let kind = kind_of(metadata.file_type());
    Metadata { kind, size: metadata.len(), inode: metadata.ino(), writable, modified: metadata.mtime() }
}

impl MountedVolume {
    pub(super) fn new(mount: OpenMount, quota: Arc<Quota>) -> Self {
        Self { mount, quota }
    }

    fn for_writing(&self) -> Result<&Dir> {
        if self.mount.writable { Ok(&self.mount.folder) } else { Err(Errno::ROFS) }
    }
}

impl Volume for MountedVolume {
    fn metadata(&self, path: &str, follow_links: bool) -> Result<Metadata> {
        let (folder, path) = (&self.mount.folder, or_root(path));
        Ok(describe(
            &if follow_links { folder.metadata(path) } else { folder.symlink_metadata(path) }?,
            self.mount.writable,
        ))
    }

    fn open(&self, path: &str, options: OpenOptions) -> Result<Arc<dyn File>> {
        let folder = if options.changes() { self.for_writing()? } else { &self.mount.folder };
        match self.metadata(path, true).map(|metadata| metadata.kind) {
            Ok(Kind::Directory) => return Err(Errno::ISDIR),
            Ok(Kind::Other) => return Err(Errno::NOTSUP),
            Err(_) if options.create => self.quota.take(ENTRY_BYTES)?,
            _ => {}
        }
        let mut how = cap_std::fs::OpenOptions::new();
        how.read(true).write(options.changes()).truncate(options.truncate);
        how.create(options.create).create_new(options.create && options.exclusive);
        // The file may have become a FIFO since it was looked at, and opening one would block.
        let file = folder.open_with(path, how.custom_flags(libc::O_NONBLOCK))?;
        if !file.metadata()?.is_file() || is_kernel_tree(&file) {
            return Err(Errno::NOTSUP);
        }
        Ok(Arc::new(MountedFile { file: file.into_std(), quota: options.write.then(|| self.quota.clone()) }))
    }

    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        let mut entries = Vec::new();
        for entry in self.mount.folder.read_dir(or_root(path))? {
            let entry = entry?;
            if entries.len() == MAX_DIRECTORY_ENTRIES {
                return Err(Errno::NOTSUP);
            }
            entries.push((entry.file_name().to_string_lossy().into_owned(), kind_of(entry.file_type()?)));
        }
        Ok(entries)
    }

    fn read_link(&self, path: &str) -> Result<String> {
        Ok(self.mount.folder.read_link(or_root(path))?.to_string_lossy().into_owned())
    }

    fn make_directory(&self, path: &str) -> Result<()> {
        let folder = self.for_writing()?;
        self.quota.take(ENTRY_BYTES)?;
        Ok(folder.create_dir(path)?)
    }

    fn remove(&self, path: &str, directory: bool) -> Result<()> {
        let folder = self.for_writing()?;
        Ok(if directory { folder.remove_dir(path) } else { folder.remove_file(path) }?)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let folder = self.for_writing()?;
        Ok(folder.rename(from, folder, to)?)
    }
}

struct MountedFile {
    file: std::fs::File,
    /// Present if the file is open for writing.
    quota: Option<Arc<Quota>>,
}

impl MountedFile {
    /// Charges `written` bytes, and any hole between the end of the file and `offset`.
    fn charge(&self, offset: u64, written: u64) -> Result<()> {
        let hole = offset.saturating_sub(self.file.metadata()?.len());
        self.quota.as_ref().ok_or(Errno::BADF)?.take(hole.saturating_add(written))
    }
}

impl File for MountedFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(describe(&cap_std::fs::Metadata::from_file(&self.file)?, self.quota.is_some()))
    }

    fn read_at(&self, offset: u64, length: usize) -> Result<Bytes> {
        let mut buffer = vec![0; length];
        let read = self.file.read_at(&mut buffer, offset)?;
        buffer.truncate(read);
        Ok(buffer.into())
    }

    fn write_at(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.charge(offset, data.len() as u64)?;
        Ok(self.file.write_all_at(data, offset)?)
    }

    fn set_length(&self, length: u64) -> Result<()> {
        self.charge(length, 0)?;
        Ok(self.file.set_len(length)?)
    }
}
