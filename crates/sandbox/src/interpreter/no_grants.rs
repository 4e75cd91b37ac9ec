//! The surroundings in which images are made. They are the same every time, so the images are too.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::UNIX_EPOCH;

use bytes::Bytes;
use futures::future::BoxFuture;
use stepbox_policy::{Compile, Limits};

use crate::text::MAX_ERROR_TEXT;
use crate::{Host, HostReply, PureHost, Queueing, Run, Time};

/// A host that grants nothing.
pub(super) struct NoGrants {
    pure_host: Option<Arc<dyn PureHost>>,
    logs: Mutex<Vec<u8>>,
}

impl NoGrants {
    pub(super) fn new(pure_host: Option<Arc<dyn PureHost>>) -> Self {
        Self { pure_host, logs: Mutex::default() }
    }

    pub(super) fn run(self: Arc<Self>, limits: Limits) -> Run {
        Run {
            limits,
            host: self,
            mounts: Vec::new(),
            mount_log: None,
            change_log: None,
            overlays: None,
            folder: None,
            seed: [0; 32],
            time: Time::Simulated(UNIX_EPOCH),
            clock_log: None,
            queueing: Queueing::Unbounded,
            compile: Compile::Never,
            is_repeated: false,
        }
    }

    pub(super) fn logs(&self) -> String {
        String::from_utf8_lossy(&self.logs.lock().unwrap_or_else(PoisonError::into_inner)).into_owned()
    }
}

impl PureHost for NoGrants {
    fn query(&self, query: &[u8], attachment: &[u8], fuel: &mut u64) -> Result<Vec<u8>, String> {
        self.pure_host
            .as_ref()
            .ok_or("the host answers no queries while an interpreter starts")?
            .query(query, attachment, fuel)
    }
}

impl Host for NoGrants {
    fn log(&self, bytes: &[u8]) {
        let mut logs = self.logs.lock().unwrap_or_else(PoisonError::into_inner);
        let room = MAX_ERROR_TEXT.saturating_sub(logs.len());
        logs.extend(bytes.iter().take(room));
    }

    fn warn(&self, message: &str) {
        self.log(message.as_bytes());
    }

    fn environment(&self) -> Vec<(String, String)> {
        Vec::new()
    }

    /// The host ABI refuses requests before they get here.
    fn start(self: Arc<Self>, _request: &[u8], _body: Bytes) -> BoxFuture<'static, HostReply> {
        Box::pin(std::future::pending())
    }
}
