//! Notes which files and folders of a volume are looked at, so that a test can be given just those.

use std::collections::BTreeMap;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, Mutex};

use super::draft::read_span;
use super::layer::{Layer, joined};
use crate::fs::{File, Kind, Metadata, OpenOptions, Result, Volume, locked};

const MAX_SEEN: usize = 1000;

/// By path. A folder has no content, and a file that was never opened is empty.
pub type SeenFiles = BTreeMap<String, Option<Vec<u8>>>;

pub(super) struct Watcher {
    lower: Layer,
    was_used: AtomicBool,
    /// Whether each path was opened. It stops at one more than `MAX_SEEN`.
    paths: Mutex<BTreeMap<String, bool>>,
}

impl Watcher {
    pub(super) fn new(lower: Layer) -> Self {
        Self { lower, was_used: AtomicBool::new(false), paths: Mutex::default() }
    }

    pub(super) fn was_used(&self) -> bool {
        self.was_used.load(Relaxed)
    }

    pub(super) fn seen(&self, most_bytes: u64) -> Option<SeenFiles> {
        let paths = locked(&self.paths).clone();
        if paths.len() > MAX_SEEN {
            return None;
        }
        let (mut seen, mut left) = (SeenFiles::new(), most_bytes);
        for (path, was_opened) in paths {
            // A link that leads nowhere gave the step nothing either.
            let Ok(metadata) = self.lower.metadata(&path, true) else { continue };
            let content = match metadata.kind {
                Kind::Directory => None,
                Kind::File if was_opened => {
                    left = left.checked_sub(metadata.size)?;
                    Some(read_span(&self.lower, &path, 0, metadata.size).ok()?)
                }
                _ => Some(Vec::new()),
            };
            seen.insert(path, content);
        }
        Some(seen)
    }

    fn note(&self, path: &str, is_opened: bool) {
        let mut paths = locked(&self.paths);
        if !path.is_empty() && paths.len() <= MAX_SEEN {
            *paths.entry(path.to_owned()).or_default() |= is_opened;
        }
    }
}

impl Volume for Watcher {
    fn metadata(&self, path: &str, follow_links: bool) -> Result<Metadata> {
        self.was_used.store(true, Relaxed);
        self.lower.metadata(path, follow_links).inspect(|_| self.note(path, false))
    }

    fn open(&self, path: &str, _options: OpenOptions) -> Result<Arc<dyn File>> {
        self.lower.open(path, OpenOptions::default()).inspect(|_| self.note(path, true))
    }

    fn list(&self, path: &str) -> Result<Vec<(String, Kind)>> {
        self.was_used.store(true, Relaxed);
        let children = self.lower.list(path)?;
        self.note(path, false);
        for (name, _) in &children {
            self.note(&joined(path, name), false);
        }
        Ok(children)
    }

    fn read_link(&self, path: &str) -> Result<String> {
        self.lower.read_link(path)
    }
}
