//! A map that keeps only what was used last.

use std::any::Any;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, PoisonError};

use indexmap::IndexMap;

pub(super) struct Recent<T> {
    /// With the most recently used last. The type is erased, or each crate that shares an executor between threads
    /// would spend its `recursion_limit` on Wasmtime's types behind it.
    entries: Mutex<IndexMap<blake3::Hash, Arc<dyn Any + Send + Sync>>>,
    capacity: usize,
    _type: PhantomData<fn() -> T>,
}

impl<T: Default + Send + Sync + 'static> Recent<T> {
    pub(super) fn new(capacity: usize) -> Self {
        Self { entries: Mutex::default(), capacity, _type: PhantomData }
    }

    pub(super) fn get_or_default(&self, key: blake3::Hash) -> Arc<T> {
        let mut entries = self.entries.lock().unwrap_or_else(PoisonError::into_inner);
        let entry: Arc<T> = entries.shift_remove(&key).and_then(|entry| entry.downcast().ok()).unwrap_or_default();
        if entries.len() == self.capacity {
            entries.shift_remove_index(0);
        }
        entries.insert(key, entry.clone());
        entry
    }
}
