//! Host folders. `cap-std` keeps every path, and every link on the way, inside the folder.

use std::io::Write;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use bytes::Bytes;
use cap_std::fs::{Dir, FileType, MetadataExt, OpenOptionsExt};
use rustix::fs::{OFlags, fcntl_setfl};

use super::change_log::{ChangeLog, MountAction};
use super::{ENTRY_BYTES, Errno, File, Kind, Metadata, OpenOptions, Quota, Result, Volume};
use crate::mount::{OpenMount, is_kernel_tree};

/// A listing is held in host memory.
const MAX_DIRECTORY_ENTRIES: usize = 100_000;

#[derive(Clone)]
pub(super) struct MountedVolume {
    mount: OpenMount,
    quota: Arc<Quota>,
    change_log: Option<Arc<ChangeLog>>,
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
    pub(super) fn new(mount: OpenMount, quota: Arc<Quota>, change_log: Option<Arc<ChangeLog>>) -> Self {
        Self { mount, quota, change_log }
    }

    pub(super) fn read_only(mount: OpenMount) -> Self {
        Self::new(OpenMount { writable: false, ..mount }, Quota::none(), None)
    }

    fn note(&self, path: &str, action: MountAction) {
        if let Some(log) = &self.change_log {
            log.note(&self.mount.guest, path, action);
        }
    }

    fn note_removal(&self, path: &str, directory: bool) {
        self.note(path, if directory { MountAction::RemovedFolder } else { MountAction::RemovedFile });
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
        let found = self.metadata(path, true);
        match found.as_ref().map(|metadata| metadata.kind) {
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
        if found.is_err() && options.create {
            self.note(path, MountAction::Created);
        }
        if let Some(earlier) = found.as_ref().ok().filter(|_| options.truncate) {
            self.note(path, if earlier.size == 0 { MountAction::AppendedAt(0) } else { MountAction::Overwritten });
        }
        let quota = options.write.then(|| self.quota.clone());
        let is_noted = found.is_ok() && options.write && !options.truncate && self.change_log.is_some();
        let noted_as = is_noted.then(|| (self.clone(), path.to_owned()));
        Ok(Arc::new(MountedFile {
            file: file.into_std(),
            quota,
            appends: AtomicBool::new(false),
            noted_as,
            was_extended: AtomicBool::new(false),
            was_overwritten: AtomicBool::new(false),
        }))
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
        folder.create_dir(path)?;
        self.note(path, MountAction::Created);
        Ok(())
    }

    fn remove(&self, path: &str, directory: bool) -> Result<()> {
        let folder = self.for_writing()?;
        if directory {
            folder.remove_dir(path)?;
        } else {
            folder.remove_file(path)?;
        }
        self.note_removal(path, directory);
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let folder = self.for_writing()?;
        let replaced = self.metadata(to, false);
        folder.rename(from, folder, to)?;
        if let Ok(replaced) = replaced {
            self.note_removal(to, replaced.kind == Kind::Directory);
        }
        self.note(to, MountAction::MovedFrom(from.to_owned()));
        Ok(())
    }
}

struct MountedFile {
    file: std::fs::File,
    /// Present if the file is open for writing.
    quota: Option<Arc<Quota>>,
    /// The descriptor has `O_APPEND` now.
    appends: AtomicBool,
    /// Its volume and path, if what happens to its earlier content goes into a change log.
    noted_as: Option<(MountedVolume, String)>,
    was_extended: AtomicBool,
    was_overwritten: AtomicBool,
}

impl MountedFile {
    /// Notes that it is about to change from `offset` on. Each kind of change is noted once.
    fn note_change(&self, offset: u64) -> Result<()> {
        let Some((volume, path)) = &self.noted_as else { return Ok(()) };
        let length = self.file.metadata()?.len();
        let (was_noted, action) = if offset < length {
            (&self.was_overwritten, MountAction::Overwritten)
        } else {
            (&self.was_extended, MountAction::AppendedAt(length))
        };
        if !was_noted.swap(true, Ordering::Relaxed) {
            volume.note(path, action);
        }
        Ok(())
    }

    /// Charges `written` bytes, and any hole between the end of the file and `offset`.
    fn charge(&self, offset: u64, written: u64) -> Result<()> {
        let hole = offset.saturating_sub(self.file.metadata()?.len());
        self.quota.as_ref().ok_or(Errno::BADF)?.take(hole.saturating_add(written))
    }

    /// A component chooses for each write whether it appends.
    fn set_appending(&self, appends: bool) -> std::io::Result<()> {
        if self.appends.swap(appends, Ordering::Relaxed) != appends {
            fcntl_setfl(&self.file, if appends { OFlags::APPEND } else { OFlags::empty() })?;
        }
        Ok(())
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
        self.note_change(offset)?;
        self.set_appending(false)?;
        Ok(self.file.write_all_at(data, offset)?)
    }

    /// The kernel finds the end, since other runs may be appending too.
    fn append(&self, data: &[u8]) -> Result<()> {
        self.charge(0, data.len() as u64)?;
        self.note_change(u64::MAX)?;
        self.set_appending(true)?;
        Ok((&self.file).write_all(data)?)
    }

    fn set_length(&self, length: u64) -> Result<()> {
        self.charge(length, 0)?;
        self.note_change(length)?;
        Ok(self.file.set_len(length)?)
    }
}
