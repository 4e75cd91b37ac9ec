//! A volume that shows another, and keeps its own changes to that in memory.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard};

use super::draft::Draft;
use super::reads::Reads;
use super::room::Room;
use crate::fs::change_log::MountAction;
use crate::fs::{
    ENTRY_BYTES, Errno, File, Kind, MAX_PATH_BYTES, Metadata, OpenOptions, Result, Volume, below, locked, parent,
};

#[derive(Clone)]
pub(super) struct Layer {
    /// It is only ever read.
    lower: Arc<dyn Volume>,
    entries: Arc<Mutex<Entries>>,
    room: Arc<Room>,
    writable: bool,
    reads: Arc<Reads>,
}

/// The paths that differ from the lower volume. What has been removed has no entry.
type Entries = BTreeMap<String, Option<Entry>>;

#[derive(Clone)]
enum Entry {
    /// It holds nothing of the lower volume.
    Folder,
    File(Arc<Draft>),
    /// What the lower volume has at this path, if anything.
    Lower(String),
}

/// What `path` leads to, by the closest entry at or above it.
fn find(entries: &Entries, path: &str) -> Result<Entry> {
    for end in std::iter::once(path.len()).chain(path.rmatch_indices('/').map(|(end, _)| end)) {
        let (start, rest) = path.split_at(end);
        match entries.get(start) {
            None => {}
            Some(Some(Entry::Lower(origin))) => return Ok(Entry::Lower(format!("{origin}{rest}"))),
            Some(Some(entry)) if rest.is_empty() => return Ok(entry.clone()),
            Some(Some(Entry::File(_))) => return Err(Errno::NOTDIR),
            Some(_) => return Err(Errno::NOENT),
        }
    }
    Ok(Entry::Lower(path.to_owned()))
}

pub(super) fn joined(folder: &str, name: &str) -> String {
    if folder.is_empty() { name.to_owned() } else { format!("{folder}/{name}") }
}

/// The paths of the entries in `folder` at any depth, relative to it.
fn paths_in(entries: &Entries, folder: &str) -> Vec<String> {
    let prefix = joined(folder, "");
    let from_prefix = entries.range(prefix.clone()..);
    from_prefix.map_while(|(path, _)| path.strip_prefix(prefix.as_str()).map(str::to_owned)).collect()
}

impl Layer {
    pub(super) fn new(lower: Arc<dyn Volume>, room: Arc<Room>, writable: bool) -> Self {
        Self { lower, entries: Arc::default(), room, writable, reads: Arc::default() }
    }

    /// The paths of the files that have been read in the lower volume.
    pub(super) fn paths_read(&self) -> BTreeSet<String> {
        self.reads.paths()
    }

    /// Makes it look as if `action` had not happened. What a removed file held is lost, so it comes back empty.
    pub(super) fn undo(&self, path: &str, action: &MountAction) -> Result<()> {
        let restored = match action {
            MountAction::MovedFrom(origin) => return self.rename(path, origin),
            MountAction::AppendedAt(length) => {
                let file = self.open(path, OpenOptions { write: true, ..OpenOptions::default() })?;
                return file.set_length(file.metadata()?.size.min(*length));
            }
            MountAction::Overwritten => return Ok(()),
            MountAction::Created => None,
            _ if self.metadata(path, false).is_ok() => return Ok(()),
            MountAction::RemovedFolder => Some(Entry::Folder),
            MountAction::RemovedFile => Some(match self.lower.metadata(path, true) {
                Ok(successor) if successor.kind == Kind::File => Entry::Lower(path.to_owned()),
                _ => Entry::File(self.empty_draft(path)),
            }),
        };
        let mut entries = self.for_writing()?;
        self.set(&mut entries, path, restored)
    }

    fn for_writing(&self) -> Result<MutexGuard<'_, Entries>> {
        if self.writable { Ok(locked(&self.entries)) } else { Err(Errno::ROFS) }
    }

    fn empty_draft(&self, path: &str) -> Arc<Draft> {
        Draft::new(self.lower.clone(), path, 0, self.room.clone(), None)
    }

    fn draft(&self, origin: &str, kept: u64) -> Arc<Draft> {
        Draft::new(self.lower.clone(), origin, kept, self.room.clone(), Some(self.reads.clone()))
    }

    /// Replaces `path` with all that is in it.
    fn set(&self, entries: &mut Entries, path: &str, entry: Option<Entry>) -> Result<()> {
        if !entries.contains_key(path) {
            self.room.take(ENTRY_BYTES)?;
        }
        for inner in paths_in(entries, path) {
            entries.remove(&joined(path, &inner));
        }
        entries.insert(path.to_owned(), entry);
        Ok(())
    }

    fn describe(&self, entries: &Entries, path: &str, follow_links: bool) -> Result<Metadata> {
        let metadata = match find(entries, path)? {
            Entry::Folder => Metadata::virtual_entry(Kind::Directory, path, 0, true),
            Entry::File(draft) => draft.metadata(),
            Entry::Lower(origin) => self.lower.metadata(&origin, follow_links)?,
        };
        Ok(Metadata { writable: self.writable, ..metadata })
    }

    fn children(&self, entries: &Entries, path: &str) -> Result<BTreeMap<String, Kind>> {
        let mut children: BTreeMap<String, Kind> = match find(entries, path)? {
            Entry::Folder => BTreeMap::new(),
            Entry::File(_) => return Err(Errno::NOTDIR),
            Entry::Lower(origin) => self.lower.list(&origin)?.into_iter().collect(),
        };
        for name in paths_in(entries, path).into_iter().filter(|name| !name.contains('/')) {
            match self.describe(entries, &joined(path, &name), false) {
                Ok(metadata) => children.insert(name, metadata.kind),
                Err(_) => children.remove(&name),
            };
        }
        Ok(children)
    }

    fn require_parent(&self, entries: &Entries, path: &str) -> Result<()> {
        if self.describe(entries, parent(path), true)?.kind == Kind::Directory { Ok(()) } else { Err(Errno::NOTDIR) }
    }

    fn require_removable(&self, entries: &Entries, path: &str, directory: bool) -> Result<()> {
        match (self.describe(entries, path, false)?.kind == Kind::Directory, directory) {
            (true, false) => Err(Errno::ISDIR),
            (false, true) => Err(Errno::NOTDIR),
            (true, true) if !self.children(entries, path)?.is_empty() => Err(Errno::NOTEMPTY),
            _ => Ok(()),
        }
    }
}

impl Volume for Layer {
    fn metadata(&self, path: &str, follow_links: bool) -> Result<Metadata> {
        self.describe(&locked(&self.entries), path, follow_links)
    }

    fn open(&self, path: &str, options: OpenOptions) -> Result<Arc<dyn File>> {
        let mut entries = if options.changes() { self.for_writing()? } else { locked(&self.entries) };
        let draft = match self.describe(&entries, path, true) {
            Ok(_) if options.create && options.exclusive => return Err(Errno::EXIST),
            Ok(metadata) if metadata.kind == Kind::Directory => return Err(Errno::ISDIR),
            Ok(metadata) => match find(&entries, path)? {
                Entry::File(draft) => draft,
                Entry::Lower(origin) if !options.changes() => {
                    let file = self.lower.open(&origin, OpenOptions::default())?;
                    return Ok(self.reads.clone().watch(origin, file));
                }
                Entry::Lower(origin) if metadata.kind == Kind::File => self.draft(&origin, metadata.size),
                _ => return Err(Errno::NOTSUP),
            },
            Err(Errno::NOENT) if options.create => {
                self.require_parent(&entries, path)?;
                self.empty_draft(path)
            }
            Err(error) => return Err(error),
        };
        self.set(&mut entries, path, Some(Entry::File(draft.clone())))?;
        if options.truncate {
            draft.set_length(0)?;
        }
        Ok(draft.open(options.write))
    }

    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        Ok(self.children(&locked(&self.entries), path)?.into_iter().collect())
    }

    fn read_link(&self, path: &str) -> Result<String> {
        let entry = find(&locked(&self.entries), path)?;
        if let Entry::Lower(origin) = entry { self.lower.read_link(&origin) } else { Err(Errno::INVAL) }
    }

    fn make_directory(&self, path: &str) -> Result<()> {
        let mut entries = self.for_writing()?;
        if self.describe(&entries, path, false).is_ok() {
            return Err(Errno::EXIST);
        }
        self.require_parent(&entries, path)?;
        self.set(&mut entries, path, Some(Entry::Folder))
    }

    fn remove(&self, path: &str, directory: bool) -> Result<()> {
        let mut entries = self.for_writing()?;
        self.require_removable(&entries, path, directory)?;
        self.set(&mut entries, path, None)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let mut entries = self.for_writing()?;
        let directory = self.describe(&entries, from, false)?.kind == Kind::Directory;
        self.require_parent(&entries, to)?;
        if let Some(rest) = below(to, from) {
            return if rest.is_empty() { Ok(()) } else { Err(Errno::INVAL) };
        }
        if self.describe(&entries, to, false).is_ok() {
            self.require_removable(&entries, to, directory)?;
        }
        let moved = |inner: String| (joined(to, &inner), entries.get(&joined(from, &inner)).cloned().flatten());
        let inside: Vec<(String, Option<Entry>)> = paths_in(&entries, from).into_iter().map(moved).collect();
        if inside.iter().any(|(path, _)| path.len() > MAX_PATH_BYTES) {
            return Err(Errno::NAMETOOLONG);
        }
        let entry = find(&entries, from)?;
        self.set(&mut entries, to, Some(entry))?;
        self.set(&mut entries, from, None)?;
        entries.extend(inside);
        Ok(())
    }
}
