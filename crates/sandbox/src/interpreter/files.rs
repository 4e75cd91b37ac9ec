//! The host ABI's file operations, in the terms of WASI libc.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::{BufMut, Bytes};
use serde::{Deserialize, Serialize};
use stepbox_guests::Op;

use super::returned::Returned;
use crate::fs::{
    self, Errno, File, FileSystem, Kind, MAX_OPEN_FILES, MAX_TRANSFER, Metadata, Node, OpenOptions, Result, Whereabouts,
};

const O_APPEND: i64 = 1;
const O_CREAT: i64 = 1 << 12;
const O_DIRECTORY: i64 = 2 << 12;
const O_EXCL: i64 = 4 << 12;
const O_TRUNC: i64 = 8 << 12;
const O_WRONLY: i64 = 1 << 28;

/// Files 0 to 2 are the empty input and the logs.
pub(super) const FIRST_FILE: i64 = 3;

enum Handle {
    /// Duplicates share the position.
    File {
        file: Arc<dyn File>,
        position: Arc<AtomicU64>,
        append: bool,
        write: bool,
        path: String,
    },
    Directory {
        path: String,
        entries: Option<fs::Listing>,
    },
    /// Of an earlier turn, and no longer there. It keeps its number until it is closed.
    Lost,
}

/// What is open between the turns of a session. It holds no grant: each turn opens the files again.
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct OpenFiles {
    handles: Vec<Option<KeptHandle>>,
    working_directory: Option<String>,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum KeptHandle {
    File {
        source: Source,
        position: u64,
        append: bool,
        write: bool,
    },
    /// Of the earlier handle with this index.
    Duplicate(usize),
    Directory(String),
    Lost,
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum Source {
    Own(Whereabouts),
    /// The file of the earlier handle with this index, which may have no name any more.
    SameAs(usize),
}

impl OpenFiles {
    pub(super) fn open_for_writing(&self) -> i64 {
        self.handles.iter().filter(|handle| matches!(handle, Some(KeptHandle::File { write: true, .. }))).count() as i64
    }

    /// The bytes of the files that have no name any more.
    pub(super) fn size(&self) -> u64 {
        let size = |handle: &KeptHandle| match handle {
            KeptHandle::File { source: Source::Own(Whereabouts::Removed(content)), .. } => content.0.len() as u64,
            _ => 0,
        };
        self.handles.iter().flatten().map(size).sum()
    }
}

impl Handle {
    fn node(&self) -> Option<&Arc<Node>> {
        if let Self::File { file, .. } = self { file.node() } else { None }
    }

    fn duplicate(&self) -> Result<Self> {
        let Self::File { file, position, append, write, path } = self else { return Err(Errno::BADF) };
        let (file, position, path) = (file.clone(), position.clone(), path.clone());
        Ok(Self::File { file, position, append: *append, write: *write, path })
    }
}

pub(super) struct Files {
    pub(super) system: FileSystem,
    handles: Vec<Option<Handle>>,
    working_directory: String,
}

impl Files {
    pub(super) fn new(system: FileSystem, kept: Option<&OpenFiles>) -> Self {
        let directory = kept.and_then(|kept| fs::resolve("/", kept.working_directory.as_ref()?).ok());
        let working_directory = directory.unwrap_or_else(|| fs::WORKING_DIRECTORY.to_owned());
        let mut files = Self { system, handles: Vec::new(), working_directory };
        for kept in kept.iter().flat_map(|kept| &kept.handles).take(MAX_OPEN_FILES) {
            files.handles.push(kept.as_ref().map(|kept| files.reopen(kept).unwrap_or(Handle::Lost)));
        }
        files
    }

    fn reopen(&self, kept: &KeptHandle) -> Result<Handle> {
        match kept {
            KeptHandle::File { source, position, append, write } => Ok(Handle::File {
                file: match source {
                    Source::Own(whereabouts) => self.system.reopen(whereabouts, *write)?,
                    Source::SameAs(index) => {
                        self.handles.get(*index).and_then(|it| it.as_ref()?.node()).ok_or(Errno::BADF)?.open(*write)
                    }
                },
                position: Arc::new(AtomicU64::new(*position.min(&(i64::MAX as u64)))),
                append: *append,
                write: *write,
                path: if let Source::Own(Whereabouts::At(path)) = source { path.clone() } else { String::new() },
            }),
            KeptHandle::Duplicate(index) => {
                self.handles.get(*index).and_then(Option::as_ref).ok_or(Errno::BADF)?.duplicate()
            }
            KeptHandle::Directory(path) => Ok(Handle::Directory { path: fs::resolve("/", path)?, entries: None }),
            KeptHandle::Lost => Err(Errno::BADF),
        }
    }

    pub(super) fn open_for_writing(&self) -> i64 {
        self.handles.iter().filter(|handle| matches!(handle, Some(Handle::File { write: true, .. }))).count() as i64
    }

    pub(super) fn keep(&self) -> OpenFiles {
        let keep = |index: usize, handle: &Handle| match handle {
            Handle::File { file, position, append, write, path } => {
                let is_twin = |other: &Option<Handle>| matches!(other, Some(Handle::File { position: shared, .. }) if Arc::ptr_eq(shared, position));
                let is_same_file = |other: &Option<Handle>| {
                    other
                        .as_ref()
                        .and_then(Handle::node)
                        .zip(file.node())
                        .is_some_and(|(one, own)| Arc::ptr_eq(one, own))
                };
                let own = || Source::Own(self.system.whereabouts(&**file, path));
                match self.handles[..index].iter().position(is_twin) {
                    Some(first) => KeptHandle::Duplicate(first),
                    None => KeptHandle::File {
                        source: self.handles[..index].iter().position(is_same_file).map_or_else(own, Source::SameAs),
                        position: position.load(Relaxed),
                        append: *append,
                        write: *write,
                    },
                }
            }
            Handle::Directory { path, .. } => KeptHandle::Directory(path.clone()),
            Handle::Lost => KeptHandle::Lost,
        };
        let handles = self.handles.iter().enumerate().map(|(index, handle)| Some(keep(index, handle.as_ref()?)));
        OpenFiles { handles: handles.collect(), working_directory: Some(self.working_directory.clone()) }
    }

    pub(super) fn perform(&mut self, op: Op, a: i64, b: i64, data: &[u8], attachment: &[u8]) -> Result<Returned> {
        let done = |()| Returned::Number(0);
        match op {
            Op::Open => self.open(self.path(b, data)?, if data.ends_with(b"/") { a | O_DIRECTORY } else { a }),
            Op::Close => self.slot(a)?.take().map(|_| Returned::Number(0)).ok_or(Errno::BADF),
            Op::Duplicate => {
                let copy = self.slot(a)?.as_ref().ok_or(Errno::BADF)?.duplicate()?;
                self.free_slot().map(|free| self.fill(free, copy))
            }
            Op::Stat => self.system.metadata(&self.path(b, data)?, a == 1).map(stat),
            Op::ReadLink => self.system.read_link(&self.path(b, data)?).map(|target| Returned::Bytes(target.into())),
            Op::MakeDirectory => self.system.make_directory(&self.path(b, data)?).map(done),
            Op::Remove => self.system.remove(&self.path(b, data)?, a != 0).map(done),
            Op::Rename => self.system.rename(&self.path(a, attachment)?, &self.path(b, data)?).map(done),
            Op::WorkingDirectory => Ok(Returned::Bytes(self.working_directory.clone().into())),
            Op::ChangeDirectory => {
                let path = self.path(b, data)?;
                if self.system.metadata(&path, true)?.kind != Kind::Directory {
                    return Err(Errno::NOTDIR);
                }
                self.working_directory = path;
                Ok(Returned::Number(0))
            }
            _ => self.perform_on_handle(op, a, b, data),
        }
    }

    fn perform_on_handle(&mut self, op: Op, a: i64, b: i64, data: &[u8]) -> Result<Returned> {
        let index = usize::try_from(i64::from(a as i32) - FIRST_FILE).map_err(|_| Errno::BADF)?;
        let unsigned = |number: i64| u64::try_from(number).map_err(|_| Errno::INVAL);
        match (self.handles.get_mut(index).and_then(Option::as_mut).ok_or(Errno::BADF)?, op) {
            (Handle::File { file, .. }, Op::FileStat) => file.metadata().map(stat),
            (Handle::File { file, .. }, Op::Truncate) => file.set_length(unsigned(b)?).map(|()| Returned::Number(0)),
            (Handle::File { file, position, .. }, Op::Read) => {
                let bytes = file.read_at(position.load(Relaxed), (unsigned(b)? as usize).min(MAX_TRANSFER))?;
                position.fetch_add(bytes.len() as u64, Relaxed);
                Ok(Returned::Bytes(bytes))
            }
            (Handle::File { file, position, append, .. }, Op::Write) => {
                let data = &data[..data.len().min(MAX_TRANSFER)];
                if *append {
                    file.append(data)?;
                    position.store(file.metadata()?.size, Relaxed);
                } else {
                    file.write_at(position.load(Relaxed), data)?;
                    position.fetch_add(data.len() as u64, Relaxed);
                }
                Ok(Returned::Number(data.len() as i64))
            }
            (Handle::File { file, position, .. }, Op::Seek) => {
                let origin = match a >> 32 {
                    0 => 0,
                    1 => position.load(Relaxed),
                    _ => file.metadata()?.size,
                };
                position.store(unsigned((origin as i64).checked_add(b).ok_or(Errno::INVAL)?)?, Relaxed);
                Ok(Returned::Number(position.load(Relaxed) as i64))
            }
            (Handle::File { .. }, _) => Err(Errno::NOTDIR),
            (Handle::Directory { path, .. }, Op::FileStat) => self.system.metadata(path, true).map(stat),
            (Handle::Directory { path, entries }, Op::ReadDirectory) => {
                let entries = match entries {
                    Some(entries) => entries,
                    None => entries.insert(self.system.open_listing(path)?),
                };
                Ok(Returned::Bytes(entries.next().map(dirent).unwrap_or_default()))
            }
            (Handle::Directory { .. }, _) => Err(Errno::ISDIR),
            (Handle::Lost, _) => Err(Errno::BADF),
        }
    }

    fn open(&mut self, path: String, flags: i64) -> Result<Returned> {
        let free = self.free_slot()?;
        let has = |flag| flags & flag != 0;
        let options =
            OpenOptions { write: has(O_WRONLY), create: has(O_CREAT), exclusive: has(O_EXCL), truncate: has(O_TRUNC) };
        let handle = match self.system.open_file_or_directory(&path, options, has(O_DIRECTORY))? {
            Some(file) => {
                Handle::File { file, position: Arc::default(), append: has(O_APPEND), write: options.write, path }
            }
            None => Handle::Directory { path, entries: None },
        };
        Ok(self.fill(free, handle))
    }

    fn free_slot(&self) -> Result<usize> {
        let free = self.handles.iter().position(Option::is_none).unwrap_or(self.handles.len());
        if free < MAX_OPEN_FILES { Ok(free) } else { Err(Errno::MFILE) }
    }

    fn fill(&mut self, free: usize, handle: Handle) -> Returned {
        self.handles.resize_with(self.handles.len().max(free + 1), || None);
        self.handles[free] = Some(handle);
        Returned::Number(free as i64 + FIRST_FILE)
    }

    fn slot(&mut self, file: i64) -> Result<&mut Option<Handle>> {
        usize::try_from(file.saturating_sub(FIRST_FILE))
            .ok()
            .and_then(|index| self.handles.get_mut(index))
            .ok_or(Errno::BADF)
    }

    /// Relative paths start at the open directory `directory`, or else at the working directory.
    fn path(&self, directory: i64, path: &[u8]) -> Result<String> {
        let base = match usize::try_from(directory.saturating_sub(FIRST_FILE)).map(|index| self.handles.get(index)) {
            Err(_) => &self.working_directory,
            Ok(Some(Some(Handle::Directory { path, .. }))) => path,
            Ok(_) => return Err(Errno::BADF),
        };
        fs::resolve(base, str::from_utf8(path).map_err(|_| Errno::ILSEQ)?)
    }
}

pub(super) fn standard_stream_stat() -> Returned {
    stat(Metadata { kind: Kind::Other, size: 0, inode: 0, writable: true, modified: 0 })
}

/// A `struct stat`, without its reserved tail.
fn stat(metadata: Metadata) -> Returned {
    let kind_and_access = match metadata.kind {
        Kind::File => 0o100_444,
        Kind::Directory => 0o040_555,
        Kind::Link => 0o120_555,
        Kind::Other => 0o020_444,
    };
    let mode = kind_and_access | if metadata.writable { 0o200 } else { 0 };
    let (device, links, owners, special_device, block_size, time) = (1, 1, 0, 0, 8192, metadata.modified as u64);
    let fields = [
        device,
        metadata.inode,
        links,
        mode,
        owners,
        special_device,
        metadata.size,
        block_size,
        metadata.size.div_ceil(512),
    ];
    Returned::Bytes(fields.into_iter().chain([time, 0, time, 0, time, 0]).flat_map(u64::to_le_bytes).collect())
}

/// A `struct dirent`. Its inode is not zero, which some programs take for a deleted entry.
fn dirent((name, kind): (String, Kind)) -> Bytes {
    let mut entry = 1_u64.to_le_bytes().to_vec();
    entry.put_u8(match kind {
        Kind::Other => 0,
        Kind::Directory => 3,
        Kind::File => 4,
        Kind::Link => 7,
    });
    entry.put_slice(&name.as_bytes()[..name.floor_char_boundary(255)]);
    entry.put_u8(0);
    entry.into()
}
