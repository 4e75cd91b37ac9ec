//! The threads that do the work. All workers of a process share them, and they never hold up its exit.

use std::io;
use std::sync::LazyLock;

use tokio::runtime::{Builder, Runtime};

static RUNTIME: LazyLock<io::Result<Runtime>> =
    LazyLock::new(|| Builder::new_multi_thread().thread_name("stepbox").enable_all().build());

pub(crate) fn runtime() -> napi::Result<&'static Runtime> {
    RUNTIME.as_ref().map_err(|error| napi::Error::from_reason(format!("stepbox cannot start its threads: {error}")))
}

/// A value that JavaScript owns. Dropping it may free much memory or end a server, so that is done off the event loop.
pub(crate) struct DroppedInBackground<T: Send + 'static>(Option<T>);

impl<T: Send + 'static> DroppedInBackground<T> {
    pub(crate) fn new(value: T) -> Self {
        Self(Some(value))
    }

    pub(crate) fn get(&self) -> &T {
        self.0.as_ref().expect("only `drop` takes the value")
    }
}

impl<T: Send + 'static> Drop for DroppedInBackground<T> {
    fn drop(&mut self) {
        let value = self.0.take();
        if let Ok(runtime) = runtime() {
            runtime.spawn_blocking(move || drop(value));
        }
    }
}
