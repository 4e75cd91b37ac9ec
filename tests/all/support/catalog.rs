//! A workspace that is not on disk.

use std::collections::BTreeMap;
use std::io;

use stepbox::{Catalog, Workspace};

struct Files(BTreeMap<String, String>);

impl Catalog for Files {
    fn read(&self, file: &str) -> io::Result<Option<Vec<u8>>> {
        Ok(self.0.get(file).map(|content| content.clone().into_bytes()))
    }

    fn script_with_hash(&self, hash: &str) -> Option<String> {
        self.0.keys().nth(hash.parse().ok()?).cloned()
    }
}

/// The hash of a script is its position among the sorted files.
pub(crate) fn in_memory(files: &[(&str, &str)]) -> Workspace {
    Workspace::new(Files(files.iter().map(|&(file, content)| (file.to_owned(), content.to_owned())).collect()))
}
