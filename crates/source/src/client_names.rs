//! The names of Windmill's client that a step uses and stepbox lacks.
//!
//! The names that stepbox has are read from the source of its own clients, so that no list can go stale.

use std::collections::BTreeSet;

use crate::bundle::NODE_MODULES;
use crate::{Bundle, Language, javascript, python};

/// A use of a name that only a stub can answer.
pub struct LackingName {
    /// The file in the bundle.
    pub file: String,
    /// From 1.
    pub line: u64,
    /// As its stub is named, after `wmill.`.
    pub name: String,
}

impl Bundle {
    /// The first use of each such name in each of the step's own files. A file that cannot be parsed has none.
    pub fn lacking_client_names(&self) -> Vec<LackingName> {
        let mut found = Vec::new();
        for file in self.files.keys().filter(|file| !file.starts_with(NODE_MODULES)) {
            let Ok(source) = self.text(file) else { continue };
            let uses = match self.language {
                Language::Python if source.contains("wmill") => python::lacking_client_names(file, &source),
                Language::JavaScript | Language::TypeScript if source.contains("windmill") => {
                    javascript::lacking_client_names(self, file, &source)
                }
                _ => continue,
            };
            let mut seen = BTreeSet::new();
            for (offset, name) in uses.unwrap_or_default().into_iter().filter(|(_, name)| seen.insert(name.clone())) {
                let line = source.bytes().take(offset).filter(|byte| *byte == b'\n').count() as u64 + 1;
                found.push(LackingName { file: file.clone(), line, name });
            }
        }
        found
    }
}
