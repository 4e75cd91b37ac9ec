//! One entry of a folder of Python packages, read once and shared by all steps that use it.

use std::collections::BTreeMap;
use std::fmt;
use std::hash::{Hash, Hasher};
use std::sync::Arc;

use bytes::Bytes;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use stepbox_guests::Pack;

use crate::content::Content;

const WASM_MAGIC: &[u8] = b"\0asm";
/// What the name of a module for our Python has in it, if it names a Python at all.
const OUR_TAG: &str = ".cpython-314-wasm32-emscripten.";

/// A package's folder, a single module, or a distribution's metadata. It is cheap to clone.
#[derive(Clone)]
pub struct Package(Arc<Packed>);

struct Packed {
    files: Bytes,
    hash: blake3::Hash,
    native_modules: Vec<String>,
}

/// Whether the file at `path` is compiled code, for any platform.
pub(crate) fn is_compiled(path: &str) -> bool {
    let name = path.rsplit('/').next().unwrap_or(path);
    let is_versioned = name.split_once(".so.").is_some_and(|(_, version)| version.starts_with(char::is_numeric));
    is_versioned || [".so", ".pyd", ".dylib", ".dll"].iter().any(|ending| name.ends_with(ending))
}

/// Whether the file at `path`, which begins with `start`, is a native module that we can link.
pub(crate) fn is_native_module(path: &str, start: &[u8]) -> bool {
    is_compiled(path) && start.starts_with(WASM_MAGIC) && (path.contains(OUR_TAG) || !path.contains(".cpython-"))
}

impl Package {
    /// The paths start at the folder of packages.
    pub(crate) fn new(files: &BTreeMap<String, impl AsRef<[u8]>>) -> Self {
        let native = files.iter().filter(|(path, content)| is_native_module(path, content.as_ref()));
        let native_modules = native.map(|(path, _)| path.clone()).collect();
        let files = Bytes::from(Pack::write(files));
        Self(Arc::new(Packed { hash: blake3::hash(&files), files, native_modules }))
    }

    /// Its files, as a [`Pack`].
    pub fn files(&self) -> &Bytes {
        &self.0.files
    }

    /// A hash of its files.
    pub fn content_hash(&self) -> blake3::Hash {
        self.0.hash
    }

    /// The paths of the files that are to be linked into the interpreter.
    pub fn native_modules(&self) -> &[String] {
        &self.0.native_modules
    }

    pub(crate) fn get(&self, path: &str) -> Option<&[u8]> {
        Pack::new(&self.0.files).get(path)
    }

    pub(crate) fn entries_from(&self, path: &str) -> impl Iterator<Item = (&str, &[u8])> {
        Pack::new(&self.0.files).entries_from(path)
    }

    /// Whether it holds the Python module `name`: as a source, as compiled code, or as a folder.
    pub(crate) fn has_module(&self, name: &str) -> bool {
        let stem = name.replace('.', "/");
        let has = |prefix: String, accept: fn(&str) -> bool| {
            self.entries_from(&prefix).take_while(|(path, _)| path.starts_with(&prefix)).any(|(path, _)| accept(path))
        };
        has(format!("{stem}/"), |_| true) || has(format!("{stem}."), |path| path.ends_with(".py") || is_compiled(path))
    }
}

impl fmt::Debug for Package {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.debug_tuple("Package").field(&self.0.hash).finish()
    }
}

impl PartialEq for Package {
    fn eq(&self, other: &Self) -> bool {
        self.0.hash == other.0.hash
    }
}

impl Eq for Package {}

impl Hash for Package {
    fn hash<H: Hasher>(&self, state: &mut H) {
        self.0.hash.hash(state);
    }
}

impl Serialize for Package {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.collect_map(self.entries_from("").map(|(path, content)| (path, Content(content.to_vec()))))
    }
}

impl<'de> Deserialize<'de> for Package {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        Ok(Self::new(&BTreeMap::<String, Content>::deserialize(deserializer)?))
    }
}
