//! Notes which files and folders of a volume are looked at, so that a test can be given just those.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::draft::read_span;
use super::layer::{Layer, joined};
use crate::fs::{File, Kind, Metadata, OpenOptions, Result, Volume, locked};

const MAX_SEEN: usize = 1000;

/// By path. A folder has no content, and a file that was never read is empty.
pub type SeenFiles = BTreeMap<String, Option<Vec<u8>>>;

pub(super) struct Watcher {
    lower: Layer,
    was_used: AtomicBool,
    /// It stops at one more than `MAX_SEEN`.
    paths: Mutex<BTreeSet<String>>,
}

impl Watcher {
    pub(super) fn new(lower: Layer) -> Self {
        Self { lower, was_used: AtomicBool::new(false), paths: Mutex::default() }
    }

    pub(super) fn was_used(&self) -> bool {
        self.was_used.load(Relaxed)
    }

    /// The path and size of each file that was looked at or is in `read`.
    pub(super) fn files(&self, read: &BTreeSet<String>) -> Vec<(String, u64)> {
        let paths = locked(&self.paths).clone();
        let sized = |path: &String| {
            let metadata = self.lower.metadata(path, true).ok()?;
            (metadata.kind == Kind::File).then(|| (path.clone(), metadata.size))
        };
        paths.union(read).filter_map(sized).collect()
    }

    pub(super) fn seen(&self, read: &BTreeSet<String>, most_bytes: u64) -> Option<SeenFiles> {
        let paths = locked(&self.paths).clone();
        if paths.len() > MAX_SEEN {
            return None;
        }
        let (mut seen, mut left) = (SeenFiles::new(), most_bytes);
        for path in paths {
            // A link that leads nowhere gave the step nothing either.
            let Ok(metadata) = self.lower.metadata(&path, true) else { continue };
            let content = match metadata.kind {
                Kind::Directory => None,
                Kind::File if read.contains(&path) => {
                    left = left.checked_sub(metadata.size)?;
                    Some(read_span(&self.lower, &path, 0, metadata.size).ok()?)
                }
                _ => Some(Vec::new()),
            };
            seen.insert(path, content);
        }
        Some(seen)
    }

    fn note(&self, path: &str) {
        let mut paths = locked(&self.paths);
        if !path.is_empty() && paths.len() <= MAX_SEEN {
            paths.insert(path.to_owned());
        }
    }
}

impl Volume for Watcher {
    fn metadata(&self, path: &str, follow_links: bool) -> Result<Metadata> {
        self.was_used.store(true, Relaxed);
        self.lower.metadata(path, follow_links).inspect(|_| self.note(path))
    }

    fn open(&self, path: &str, _options: OpenOptions) -> Result<Arc<dyn File>> {
        self.lower.open(path, OpenOptions::default()).inspect(|_| self.note(path))
    }

    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        self.was_used.store(true, Relaxed);
        let children = self.lower.list(path)?;
        self.note(path);
        for (name, _) in &children {
            self.note(&joined(path, name));
        }
        Ok(children)
    }

    fn read_link(&self, path: &str) -> Result<String> {
        self.lower.read_link(path)
    }
}
