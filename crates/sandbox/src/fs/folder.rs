//! The content of a working folder, outside any run.

use std::collections::BTreeMap;
use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{ENTRY_BYTES, WORKING_DIRECTORY, below, resolve};

/// A file's bytes, which are copied only when a shared file is changed. They are serialised as base64.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Content(pub Arc<Vec<u8>>);

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(&BASE64_STANDARD.encode(&*self.0))
    }
}

impl<'de> Deserialize<'de> for Content {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = BASE64_STANDARD.decode(String::deserialize(deserializer)?).map_err(serde::de::Error::custom)?;
        Ok(Self(Arc::new(bytes)))
    }
}

/// By path. A folder has no content.
type Entries = BTreeMap<String, Option<Content>>;

/// Files and folders by their relative paths. The folders around an entry are entries too.
#[derive(Clone, Default, Serialize, Deserialize)]
#[serde(try_from = "Entries")]
pub struct Folder(pub(super) Entries);

impl TryFrom<Entries> for Folder {
    type Error = String;

    fn try_from(entries: Entries) -> Result<Self, String> {
        let mut folder = Self::default();
        for ((path, content), count) in entries.into_iter().zip(1..) {
            folder.insert(&path, content)?;
            // Or a few bytes could stand for hundreds of folders.
            if folder.0.len() > count {
                return Err(format!("the folders around {path} are not listed"));
            }
        }
        Ok(folder)
    }
}

impl Folder {
    /// Adds a file, or with no content a folder. It replaces a file of that name. The error speaks of it as "it".
    pub fn insert(&mut self, name: &str, content: Option<Content>) -> Result<(), String> {
        let too_long = "its name is empty, has a NUL or is too long: a path may have 1,019 bytes, and each part 255";
        let absolute = resolve(WORKING_DIRECTORY, name).map_err(|_| too_long)?;
        let path = below(&absolute, WORKING_DIRECTORY)
            .filter(|path| !path.is_empty())
            .ok_or("its name must be a path inside the working folder, such as data/sales.csv")?;
        let parents = || path.match_indices('/').map(|(end, _)| &path[..end]);
        if let Some(file) = parents().find(|parent| matches!(self.0.get(*parent), Some(Some(_)))) {
            return Err(format!("{file} is a file, so it cannot lie in there"));
        }
        if self.0.get(path).is_some_and(|old| old.is_some() != content.is_some()) {
            return Err("a file and a folder cannot have the same name".to_owned());
        }
        self.0.extend(parents().map(|parent| (parent.to_owned(), None)));
        self.0.insert(path.to_owned(), content);
        Ok(())
    }

    /// Its files, with their paths.
    pub fn files(&self) -> impl Iterator<Item = (&str, &Content)> {
        self.0.iter().filter_map(|(path, content)| Some((path.as_str(), content.as_ref()?)))
    }

    /// What it counts for against `max_tmp`.
    pub fn size(&self) -> u64 {
        self.0.len() as u64 * ENTRY_BYTES + self.files().map(|(_, content)| content.0.len() as u64).sum::<u64>()
    }

    /// The files that `before` lacks, or has with other content.
    pub(crate) fn changes_since(&self, before: Option<&Self>) -> Vec<(String, Content)> {
        let old = |path: &str| before?.0.get(path)?.as_ref();
        let changed = self.files().filter(|(path, content)| old(path) != Some(content));
        changed.map(|(path, content)| (path.to_owned(), content.clone())).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_name_must_stay_inside_and_fit_what_is_there() {
        let (mut folder, file) = (Folder::default(), || Some(Content::default()));
        for name in ["a/b.csv", "./c.csv", "/tmp/d.csv"] {
            folder.insert(name, file()).unwrap();
        }
        assert_eq!(folder.files().map(|(path, _)| path).collect::<Vec<_>>(), ["a/b.csv", "c.csv", "d.csv"]);
        for name in ["", ".", "../e", "/etc/e", "a", "c.csv/e", "e\0", &"e".repeat(256)] {
            assert!(folder.insert(name, file()).is_err(), "{name}");
        }
    }

    #[test]
    fn stored_entries_list_their_folders() {
        let read = |json| serde_json::from_str::<Folder>(json).map(|folder| folder.0.len()).ok();
        assert_eq!([read(r#"{"a": null, "a/b": ""}"#), read(r#"{"a/b": ""}"#)], [Some(2), None]);
    }
}
