//! A file that has been opened for writing in a layer.

use std::sync::{Arc, Mutex};

use bytes::Bytes;

use super::reads::Reads;
use super::room::Room;
use crate::fs::{Errno, File, Kind, MAX_TRANSFER, Metadata, OpenOptions, Result, Volume, locked};

/// Its start stays in the volume below until that is written to, so appending to a large file takes little memory.
pub(super) struct Draft {
    lower: Arc<dyn Volume>,
    /// Its path in `lower`.
    origin: String,
    room: Arc<Room>,
    parts: Mutex<Parts>,
}

struct Parts {
    /// How many bytes at its start are those of `origin`.
    kept: u64,
    /// What follows them. It is charged to the room.
    rest: Vec<u8>,
    /// Where reading it counts as reading `origin`, until it is emptied.
    reads: Option<Arc<Reads>>,
}

impl Parts {
    fn length(&self) -> u64 {
        self.kept + self.rest.len() as u64
    }
}

/// The bytes of the file `path` from `start` to `end`, with zeros for any that it lacks.
pub(super) fn read_span(volume: &dyn Volume, path: &str, start: u64, end: u64) -> Result<Vec<u8>> {
    let file = volume.open(path, OpenOptions::default())?;
    let length = (end - start) as usize;
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        let read = file.read_at(start + bytes.len() as u64, MAX_TRANSFER.min(length - bytes.len()))?;
        if read.is_empty() {
            break;
        }
        bytes.extend_from_slice(&read);
    }
    bytes.resize(length, 0);
    Ok(bytes)
}

impl Draft {
    /// A file that starts as the first `kept` bytes of `origin`.
    pub(super) fn new(
        lower: Arc<dyn Volume>,
        origin: &str,
        kept: u64,
        room: Arc<Room>,
        reads: Option<Arc<Reads>>,
    ) -> Arc<Self> {
        let parts = Mutex::new(Parts { kept, rest: Vec::new(), reads });
        Arc::new(Self { lower, origin: origin.to_owned(), room, parts })
    }

    pub(super) fn open(self: Arc<Self>, writable: bool) -> Arc<dyn File> {
        Arc::new(DraftFile { draft: self, writable })
    }

    pub(super) fn metadata(&self) -> Metadata {
        Metadata::virtual_entry(Kind::File, &self.origin, locked(&self.parts).length() as usize, true)
    }

    pub(super) fn set_length(&self, length: u64) -> Result<()> {
        self.resize(&mut locked(&self.parts), length)
    }

    fn resize(&self, parts: &mut Parts, length: u64) -> Result<()> {
        let (before, after) = (parts.rest.len() as u64, length.saturating_sub(parts.kept));
        self.room.take(after.saturating_sub(before))?;
        parts.kept = parts.kept.min(length);
        if length == 0 {
            parts.reads = None;
        }
        parts.rest.resize(after as usize, 0);
        if after < before {
            parts.rest.shrink_to_fit();
            self.room.give_back(before - after);
        }
        Ok(())
    }

    /// With no `offset`, at the end.
    fn write(&self, offset: Option<u64>, data: &[u8]) -> Result<()> {
        let mut parts = locked(&self.parts);
        let (kept, length) = (parts.kept, parts.length());
        let offset = offset.unwrap_or(length);
        let end = offset.checked_add(data.len() as u64).ok_or(Errno::INVAL)?;
        if offset < kept {
            self.room.take(kept - offset)?;
            let mut copied = read_span(&*self.lower, &self.origin, offset, kept)
                .inspect_err(|_| self.room.give_back(kept - offset))?;
            copied.extend_from_slice(&parts.rest);
            parts.kept = offset;
            parts.rest = copied;
        }
        if end > length {
            self.resize(&mut parts, end)?;
        }
        let start = (offset - parts.kept) as usize;
        parts.rest[start..start + data.len()].copy_from_slice(data);
        Ok(())
    }

    fn read(&self, offset: u64, length: usize) -> Result<Bytes> {
        let parts = locked(&self.parts);
        if let Some(reads) = &parts.reads {
            reads.note(&self.origin);
        }
        let end = offset.saturating_add(length as u64).min(parts.length());
        let mut bytes = Vec::new();
        if offset < parts.kept {
            bytes = read_span(&*self.lower, &self.origin, offset, end.min(parts.kept))?;
        }
        let in_rest = |position: u64| position.saturating_sub(parts.kept) as usize;
        bytes.extend_from_slice(parts.rest.get(in_rest(offset)..in_rest(end)).unwrap_or_default());
        Ok(bytes.into())
    }
}

impl Drop for Draft {
    fn drop(&mut self) {
        self.room.give_back(locked(&self.parts).rest.len() as u64);
    }
}

struct DraftFile {
    draft: Arc<Draft>,
    writable: bool,
}

impl DraftFile {
    fn for_writing(&self) -> Result<&Draft> {
        if self.writable { Ok(&*self.draft) } else { Err(Errno::BADF) }
    }
}

impl File for DraftFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.draft.metadata())
    }

    fn read_at(&self, offset: u64, length: usize) -> Result<Bytes> {
        self.draft.read(offset, length)
    }

    fn write_at(&self, offset: u64, data: &[u8]) -> Result<()> {
        self.for_writing()?.write(Some(offset), data)
    }

    fn append(&self, data: &[u8]) -> Result<()> {
        self.for_writing()?.write(None, data)
    }

    fn set_length(&self, length: u64) -> Result<()> {
        self.for_writing()?.set_length(length)
    }
}
