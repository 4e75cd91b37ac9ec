//! The host ABI's file operations, in the terms of WASI libc.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};

use bytes::{BufMut, Bytes};
use stepbox_guests::Op;

use super::returned::Returned;
use crate::fs::{self, Errno, File, FileSystem, Kind, MAX_OPEN_FILES, MAX_TRANSFER, Metadata, OpenOptions, Result};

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
    },
    Directory {
        path: String,
        entries: Option<fs::Listing>,
    },
}

pub(super) struct Files {
    system: FileSystem,
    handles: Vec<Option<Handle>>,
    working_directory: String,
}

impl Files {
    pub(super) fn new(system: FileSystem) -> Self {
        Self { system, handles: Vec::new(), working_directory: fs::WORKING_DIRECTORY.to_owned() }
    }

    pub(super) fn perform(&mut self, op: Op, a: i64, b: i64, data: &[u8], attachment: &[u8]) -> Result<Returned> {
        let done = |()| Returned::Number(0);
        match op {
            Op::Open => self.open(self.path(b, data)?, if data.ends_with(b"/") { a | O_DIRECTORY } else { a }),
            Op::Close => self.slot(a)?.take().map(|_| Returned::Number(0)).ok_or(Errno::BADF),
            Op::Duplicate => {
                let Some(Handle::File { file, position, append }) = self.slot(a)? else { return Err(Errno::BADF) };
                let copy = Handle::File { file: file.clone(), position: position.clone(), append: *append };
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
            (Handle::File { file, position, append }, Op::Write) => {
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
        }
    }

    fn open(&mut self, path: String, flags: i64) -> Result<Returned> {
        let free = self.free_slot()?;
        let has = |flag| flags & flag != 0;
        let options =
            OpenOptions { write: has(O_WRONLY), create: has(O_CREAT), exclusive: has(O_EXCL), truncate: has(O_TRUNC) };
        let handle = match self.system.open_file_or_directory(&path, options, has(O_DIRECTORY))? {
            Some(file) => Handle::File { file, position: Arc::default(), append: has(O_APPEND) },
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
