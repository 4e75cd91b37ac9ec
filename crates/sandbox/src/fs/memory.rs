//! The private `/tmp`: files in host memory.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex};

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    Content, ENTRY_BYTES, Errno, File, Folder, Kind, Metadata, OpenOptions, Quota, Result, Volume, WORKING_DIRECTORY,
    below, locked, parent,
};

#[derive(Clone)]
pub(super) struct MemoryVolume {
    /// By path. A folder has no node.
    entries: Arc<Mutex<Entries>>,
    quota: Arc<Quota>,
}

type Entries = BTreeMap<String, Option<Arc<Node>>>;

/// Content outlives its name while it is open, and is charged until then.
pub(crate) struct Node {
    content: Mutex<Content>,
    first_path: String,
    quota: Arc<Quota>,
}

/// How an open file can be found again.
#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Whereabouts {
    At(String),
    Removed(Content),
}

struct MemoryFile {
    node: Arc<Node>,
    writable: bool,
}

fn require_folder(entries: &Entries, path: &str) -> Result<()> {
    match entries.get(path) {
        Some(None) => Ok(()),
        Some(Some(_)) => Err(Errno::NOTDIR),
        None => Err(Errno::NOENT),
    }
}

/// The entries below the folder `path`, relative to it.
fn descendants<'a>(
    entries: &'a Entries,
    path: &str,
) -> impl Iterator<Item = (&'a str, &'a Option<Arc<Node>>)> + use<'a> {
    let prefix = if path.is_empty() { String::new() } else { format!("{path}/") };
    let from_prefix = entries.range(prefix.clone()..).filter(|(name, _)| !name.is_empty());
    from_prefix.map_while(move |(name, node)| Some((name.strip_prefix(&prefix)?, node)))
}

impl MemoryVolume {
    /// The caller has checked that `start` fits the quota.
    pub(super) fn new(quota: Arc<Quota>, start: Option<&Folder>) -> Self {
        let mut entries = Entries::from([(String::new(), None)]);
        if let Some(folder) = start.filter(|folder| quota.take(folder.size()).is_ok()) {
            let node = |path, content: &Option<Content>| Some(Node::new(path, content.clone()?, &quota));
            entries.extend(folder.0.iter().map(|(path, content)| (path.clone(), node(path, content))));
        }
        Self { entries: Arc::new(Mutex::new(entries)), quota }
    }

    pub(super) fn folder(&self) -> Folder {
        let entries = locked(&self.entries);
        let content = |node: &Option<Arc<Node>>| Some(locked(&node.as_ref()?.content).clone());
        Folder(descendants(&entries, "").map(|(path, node)| (path.to_owned(), content(node))).collect())
    }

    pub(super) fn whereabouts(&self, node: &Arc<Node>) -> Whereabouts {
        match locked(&self.entries).iter().find(|(_, other)| other.as_ref().is_some_and(|it| Arc::ptr_eq(it, node))) {
            Some((path, _)) => Whereabouts::At(format!("{WORKING_DIRECTORY}/{path}")),
            None => Whereabouts::Removed(locked(&node.content).clone()),
        }
    }

    pub(super) fn open_nameless(&self, content: Content, writable: bool) -> Result<Arc<dyn File>> {
        self.quota.take(content.0.len() as u64)?;
        Ok(Node::new("", content, &self.quota).open(writable))
    }

    fn add(&self, entries: &mut Entries, path: &str, node: Option<Arc<Node>>) -> Result<()> {
        require_folder(entries, parent(path))?;
        self.quota.take(ENTRY_BYTES)?;
        entries.insert(path.to_owned(), node);
        Ok(())
    }

    fn remove_from(&self, entries: &mut Entries, path: &str, directory: bool) -> Result<()> {
        match (entries.get(path).ok_or(Errno::NOENT)?, directory) {
            (None, false) => return Err(Errno::ISDIR),
            (Some(_), true) => return Err(Errno::NOTDIR),
            (None, true) if descendants(entries, path).next().is_some() => return Err(Errno::NOTEMPTY),
            _ => {}
        }
        entries.remove(path);
        self.quota.give_back(ENTRY_BYTES);
        Ok(())
    }
}

impl Volume for MemoryVolume {
    fn metadata(&self, path: &str, _follow_links: bool) -> Result<Metadata> {
        match locked(&self.entries).get(path).ok_or(Errno::NOENT)? {
            Some(node) => Ok(node.metadata()),
            None => Ok(Metadata::virtual_entry(Kind::Directory, path, 0, true)),
        }
    }

    fn open(&self, path: &str, options: OpenOptions) -> Result<Arc<dyn File>> {
        let mut entries = locked(&self.entries);
        let node = match entries.get(path) {
            Some(_) if options.create && options.exclusive => return Err(Errno::EXIST),
            Some(node) => node.clone().ok_or(Errno::ISDIR)?,
            None if options.create => {
                let node = Node::new(path, Content::default(), &self.quota);
                self.add(&mut entries, path, Some(node.clone()))?;
                node
            }
            None => return Err(Errno::NOENT),
        };
        if options.truncate {
            node.resize(&mut locked(&node.content), 0)?;
        }
        Ok(node.open(options.write))
    }

    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        let entries = locked(&self.entries);
        require_folder(&entries, path)?;
        let children = descendants(&entries, path).filter(|(name, _)| !name.contains('/'));
        Ok(children
            .map(|(name, node)| (name.to_owned(), if node.is_some() { Kind::File } else { Kind::Directory }))
            .collect())
    }

    fn make_directory(&self, path: &str) -> Result<()> {
        self.add(&mut locked(&self.entries), path, None)
    }

    fn remove(&self, path: &str, directory: bool) -> Result<()> {
        self.remove_from(&mut locked(&self.entries), path, directory)
    }

    fn rename(&self, from: &str, to: &str) -> Result<()> {
        let mut entries = locked(&self.entries);
        let directory = entries.get(from).ok_or(Errno::NOENT)?.is_none();
        require_folder(&entries, parent(to))?;
        if let Some(rest) = below(to, from) {
            return if rest.is_empty() { Ok(()) } else { Err(Errno::INVAL) };
        }
        let mut moved: Vec<_> = descendants(&entries, from).map(|(rest, _)| format!("/{rest}")).collect();
        if moved.iter().any(|rest| WORKING_DIRECTORY.len() + 1 + to.len() + rest.len() > super::MAX_PATH_BYTES) {
            return Err(Errno::NAMETOOLONG);
        }
        if entries.contains_key(to) {
            self.remove_from(&mut entries, to, directory)?;
        }
        moved.push(String::new());
        for rest in moved {
            let node = entries.remove(&format!("{from}{rest}")).flatten();
            entries.insert(format!("{to}{rest}"), node);
        }
        Ok(())
    }
}

impl Node {
    /// `content` has been charged to `quota`.
    fn new(path: &str, content: Content, quota: &Arc<Quota>) -> Arc<Self> {
        Arc::new(Self { content: Mutex::new(content), first_path: path.to_owned(), quota: quota.clone() })
    }

    pub(crate) fn open(self: &Arc<Self>, writable: bool) -> Arc<dyn File> {
        Arc::new(MemoryFile { node: self.clone(), writable })
    }

    fn metadata(&self) -> Metadata {
        Metadata::virtual_entry(Kind::File, &self.first_path, locked(&self.content).0.len(), true)
    }

    fn resize(&self, content: &mut Content, length: u64) -> Result<()> {
        let before = content.0.len() as u64;
        self.quota.take(length.saturating_sub(before))?;
        let content = Arc::make_mut(&mut content.0);
        content.resize(length as usize, 0);
        if length < before {
            content.shrink_to_fit();
            self.quota.give_back(before - length);
        }
        Ok(())
    }
}

impl Drop for Node {
    fn drop(&mut self) {
        self.quota.give_back(locked(&self.content).0.len() as u64);
    }
}

impl File for MemoryFile {
    fn metadata(&self) -> Result<Metadata> {
        Ok(self.node.metadata())
    }

    fn read_at(&self, offset: u64, length: usize) -> Result<Bytes> {
        let content = locked(&self.node.content);
        let rest = content.0.get(offset as usize..).unwrap_or_default();
        Ok(Bytes::copy_from_slice(&rest[..length.min(rest.len())]))
    }

    fn write_at(&self, offset: u64, data: &[u8]) -> Result<()> {
        let end = offset.checked_add(data.len() as u64).filter(|_| self.writable).ok_or(Errno::BADF)?;
        let mut content = locked(&self.node.content);
        if end > content.0.len() as u64 {
            self.node.resize(&mut content, end)?;
        }
        Arc::make_mut(&mut content.0)[offset as usize..end as usize].copy_from_slice(data);
        Ok(())
    }

    fn set_length(&self, length: u64) -> Result<()> {
        if self.writable { self.node.resize(&mut locked(&self.node.content), length) } else { Err(Errno::BADF) }
    }

    fn node(&self) -> Option<&Arc<Node>> {
        Some(&self.node)
    }
}
