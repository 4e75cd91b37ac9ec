//! The native objects that JavaScript holds.

use std::sync::Arc;

use napi_derive::napi;
use stepbox::RunOptions;
use stepbox_bindings::Engine;
use tokio::sync::oneshot;

use crate::runtime::DroppedInBackground;

/// What [`Options`] are made of.
#[napi(object, object_to_js = false)]
pub struct Settings {
    /// The executor's settings, as JSON.
    pub executor: String,
    /// The options of runs, as JSON.
    pub run: String,
    /// Whether to send `approval` messages.
    pub approves: bool,
    /// Whether to send `event` messages.
    pub listens: bool,
}

/// A target, a session, a code tool or connected servers.
#[napi]
pub struct Handle {
    pub(crate) inner: DroppedInBackground<stepbox_bindings::Handle>,
}

/// An engine, and the options of runs on it.
#[napi]
pub struct Options {
    pub(crate) inner: DroppedInBackground<Arc<Configured>>,
}

pub(crate) struct Configured {
    pub(crate) engine: Arc<Engine>,
    pub(crate) settings: Settings,
    pub(crate) servers: Option<stepbox_bindings::Handle>,
    /// Those that runs share. They are kept with what they were made of, since a flow or a batch makes its own.
    pub(crate) shared: RunOptions,
}

/// The way back from a tool or an approval.
#[napi]
pub struct Reply {
    pub(crate) inner: stepbox_bindings::Reply,
}

#[napi]
impl Reply {
    /// With `succeeded`, `text` is JSON. Otherwise it is a message.
    #[napi]
    pub fn send(&self, succeeded: bool, text: String) {
        self.inner.send(succeeded, text);
    }

    /// Whether nobody waits for it any more.
    #[napi]
    pub fn is_abandoned(&self) -> bool {
        self.inner.is_abandoned()
    }
}

/// An operation under way. Dropping it cancels the operation too, which is how the end of a worker stops its runs.
#[napi]
pub struct Task {
    pub(crate) wanted: Option<oneshot::Sender<()>>,
}

#[napi]
impl Task {
    /// Asks the operation to stop. Its last message says whether it did, or had ended already.
    #[napi]
    pub fn cancel(&mut self) {
        self.wanted = None;
    }
}
