//! Notes which files below a layer a sandbox has read. Opening one, or writing to it, is no read.

use std::collections::BTreeSet;
use std::sync::{Arc, Mutex};

use bytes::Bytes;

use crate::fs::{File, Metadata, Result, locked};

const MAX_READS: usize = 10_000;

#[derive(Default)]
pub(super) struct Reads(Mutex<BTreeSet<String>>);

impl Reads {
    pub(super) fn note(&self, path: &str) {
        let mut paths = locked(&self.0);
        if paths.len() < MAX_READS {
            paths.insert(path.to_owned());
        }
    }

    pub(super) fn paths(&self) -> BTreeSet<String> {
        locked(&self.0).clone()
    }

    /// `file`, which is open only for reading, with its reads noted as those of `path`.
    pub(super) fn watch(self: Arc<Self>, path: String, file: Arc<dyn File>) -> Arc<dyn File> {
        Arc::new(WatchedFile { file, path, reads: self })
    }
}

struct WatchedFile {
    file: Arc<dyn File>,
    path: String,
    reads: Arc<Reads>,
}

impl File for WatchedFile {
    fn metadata(&self) -> Result<Metadata> {
        self.file.metadata()
    }

    fn read_at(&self, offset: u64, length: usize) -> Result<Bytes> {
        self.reads.note(&self.path);
        self.file.read_at(offset, length)
    }
}
