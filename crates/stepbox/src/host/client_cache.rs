//! Keeps what takes milliseconds to set up, such as a client with the system's root certificates.

use std::hash::Hash;
use std::sync::Mutex;

use indexmap::IndexMap;

use crate::StepError;
use crate::tasks::locked;

/// The oldest gives way.
const MAX_ENTRIES: usize = 32;

pub(super) struct ClientCache<K, V>(Mutex<IndexMap<K, V>>);

impl<K, V> Default for ClientCache<K, V> {
    fn default() -> Self {
        Self(Mutex::default())
    }
}

impl<K: Hash + Eq, V: Clone> ClientCache<K, V> {
    /// `make` is awaited only if there is none. Of two that are made at once, the first is kept.
    pub(super) async fn get_or_make(
        &self,
        key: K,
        make: impl Future<Output = Result<V, StepError>>,
    ) -> Result<V, StepError> {
        if let Some(known) = locked(&self.0).get(&key) {
            return Ok(known.clone());
        }
        let made = make.await?;
        let mut entries = locked(&self.0);
        if entries.len() >= MAX_ENTRIES {
            entries.shift_remove_index(0);
        }
        Ok(entries.entry(key).or_insert(made).clone())
    }
}
