//! Sandboxes with the same executor settings share an engine, also across workers.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, OnceLock, PoisonError, Weak};

use anyhow::Result;
use stepbox_bindings::Engine;

const DEFAULT_SETTINGS: &str = "{}";

static IN_USE: Mutex<BTreeMap<String, Weak<Engine>>> = Mutex::new(BTreeMap::new());
/// It stays, so that a program that makes a sandbox for each run loads the interpreters once.
static DEFAULT: OnceLock<Arc<Engine>> = OnceLock::new();

/// Blocks while an engine starts.
pub(crate) fn shared(settings: &str) -> Result<Arc<Engine>> {
    let mut in_use = IN_USE.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some(engine) = in_use.get(settings).and_then(Weak::upgrade) {
        return Ok(engine);
    }
    let engine = Arc::new(Engine::new(settings)?);
    in_use.retain(|_, engine| engine.strong_count() > 0);
    in_use.insert(settings.to_owned(), Arc::downgrade(&engine));
    if settings == DEFAULT_SETTINGS {
        DEFAULT.get_or_init(|| engine.clone());
    }
    Ok(engine)
}
