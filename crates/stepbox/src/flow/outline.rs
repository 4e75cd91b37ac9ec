//! A flow that ran elsewhere, of which only the documents are known.

use std::collections::BTreeMap;

use serde_json::Value;

use super::{Flow, Sources};
use crate::Author;

impl Flow {
    /// The flow `main` among `documents`, which are by path. It holds no script, so none of it can run.
    pub(crate) fn outline(main: &str, documents: BTreeMap<String, Value>) -> Self {
        let documents = documents.into_iter().map(|(path, document)| (path, Ok(document))).collect();
        let sources = Sources { main: main.to_owned(), author: Author::Outsider, documents, scripts: BTreeMap::new() };
        Self::assemble(sources, Vec::new())
    }
}
