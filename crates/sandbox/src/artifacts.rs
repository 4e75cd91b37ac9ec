//! Makes each compiled artifact once, and loads it. The only place that trusts native code.

use std::hash::{Hash, Hasher};
use std::path::Path;
use std::sync::Arc;

use bytes::Bytes;
use stepbox_policy::{ErrorKind, StepError};
use wasmtime::component::Component;
use wasmtime::{Engine, Module};

use crate::cache::{Artifact, Cache};

/// Takes messages about slow one-time work and fallbacks.
pub type Notices = Arc<dyn Fn(&str) + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Artifacts {
    pub(crate) engine: Engine,
    pub(crate) notices: Notices,
    cache: Option<Arc<Cache>>,
    engine_hash: blake3::Hash,
}

/// The name of an entry: what it is, and a hash of everything that it is made from.
#[derive(Clone)]
pub(crate) struct Key(String);

impl Artifacts {
    pub(crate) fn new(engine: Engine, cache_dir: Option<&Path>, cache_size: u64, notices: Notices) -> Self {
        let cache = cache_dir.and_then(|folder| {
            let report = |error: &_| notices(&format!("cannot use the cache in {}: {error}", folder.display()));
            Cache::open(folder, cache_size).inspect_err(report).ok().map(Arc::new)
        });
        Self { engine_hash: hash_of(&engine), engine, notices, cache }
    }

    /// The same cache, for what another engine makes.
    pub(crate) fn for_engine(&self, engine: Engine) -> Self {
        Self { engine_hash: hash_of(&engine), engine, ..self.clone() }
    }

    /// Compiled functions are many, and a step decides how many, so they cannot crowd out other entries.
    /// They are quick to make again, so a cache that cannot take them is not worth a notice.
    pub(crate) fn for_functions(&self) -> Self {
        let cache = self.cache.as_ref().and_then(|cache| cache.for_functions().ok()).map(Arc::new);
        Self { cache, notices: Arc::new(|_| {}), ..self.clone() }
    }

    pub(crate) fn key(&self, label: &str, inputs: &[&[u8]]) -> Key {
        let mut hasher = blake3::Hasher::new_keyed(self.engine_hash.as_bytes());
        for input in inputs {
            hasher.update(&input.len().to_le_bytes()).update(input);
        }
        Key(format!("{label}-{}", &hasher.finalize().to_hex()[..40]))
    }

    pub(crate) fn get(&self, key: &Key) -> Option<Artifact> {
        self.cache.as_ref()?.get(&key.0).map(Artifact::File)
    }

    /// Whether there is such an entry, without checking it.
    pub(crate) fn has(&self, key: &Key) -> bool {
        self.cache.as_ref().is_some_and(|cache| cache.has(&key.0))
    }

    pub(crate) fn put(&self, key: &Key, bytes: Vec<u8>) -> Artifact {
        match self.cache.as_ref().map(|cache| cache.put(&key.0, &bytes)) {
            Some(Ok(file)) => return Artifact::File(file),
            Some(Err(error)) => {
                (self.notices)(&format!("cannot write to the cache, so this is made again next time: {error}"))
            }
            None => {}
        }
        Artifact::Bytes(bytes)
    }

    /// Blocks while this or another process makes the entry.
    pub(crate) fn get_or_make(
        &self,
        key: &Key,
        make: impl FnOnce() -> Result<Vec<u8>, StepError>,
    ) -> Result<Artifact, StepError> {
        if let Some(artifact) = self.get(key) {
            return Ok(artifact);
        }
        let _lock = self.cache.as_ref().and_then(|cache| cache.lock(&key.0));
        self.get(key).map_or_else(|| Ok(self.put(key, make()?)), Ok)
    }
}

#[expect(unsafe_code, reason = "loading precompiled code and mapping files")]
impl Artifact {
    pub(crate) fn into_module(self, engine: &Engine) -> Result<Module, StepError> {
        // SAFETY: an artifact is output of our own compiler, straight from it or from the private
        // cache, whose entries are checked and never rewritten.
        unsafe {
            match self {
                Self::File(file) => Module::deserialize_open_file(engine, file),
                Self::Bytes(bytes) => Module::deserialize(engine, bytes),
            }
        }
        .map_err(host_fault)
    }

    /// Unlike the mapped module, it holds no file open.
    pub(crate) fn into_copied_module(self, engine: &Engine) -> Result<Module, StepError> {
        // SAFETY: as for `into_module`.
        unsafe { Module::deserialize(engine, self.into_bytes()?) }.map_err(host_fault)
    }

    pub(crate) fn into_component(self, engine: &Engine) -> Result<Component, StepError> {
        // SAFETY: as for `into_module`.
        unsafe { Component::deserialize(engine, self.into_bytes()?) }.map_err(host_fault)
    }

    pub(crate) fn into_bytes(self) -> Result<Bytes, StepError> {
        match self {
            // SAFETY: cache entries are never rewritten.
            Self::File(file) => unsafe { memmap2::Mmap::map(&file) }.map(Bytes::from_owner).map_err(host_fault),
            Self::Bytes(bytes) => Ok(bytes.into()),
        }
    }
}

pub(crate) fn host_fault(error: impl std::fmt::Display) -> StepError {
    StepError::new(ErrorKind::Host, format!("{error:#}"))
}

/// Runs slow work off the async threads.
pub(crate) async fn blocking<T: Send + 'static>(
    work: impl FnOnce() -> Result<T, StepError> + Send + 'static,
) -> Result<T, StepError> {
    tokio::task::spawn_blocking(work).await.map_err(host_fault)?
}

fn hash_of(engine: &Engine) -> blake3::Hash {
    let mut hasher = StableHasher(blake3::Hasher::new());
    (engine.precompile_compatibility_hash(), env!("CARGO_PKG_VERSION")).hash(&mut hasher);
    hasher.0.finalize()
}

struct StableHasher(blake3::Hasher);

impl Hasher for StableHasher {
    fn write(&mut self, bytes: &[u8]) {
        self.0.update(bytes);
    }

    fn finish(&self) -> u64 {
        self.0.count()
    }
}
