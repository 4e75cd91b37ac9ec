//! The responses of one sandbox whose bodies it is still reading.

use std::collections::HashMap;
use std::sync::{Arc, Mutex};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

use super::body::Body;
use crate::tasks::locked;

/// Each holds a connection and its buffers.
const MAX_OPEN: usize = 64;

#[derive(Default)]
pub(in crate::host) struct OpenResponses(Mutex<Table>);

#[derive(Default)]
struct Table {
    /// By the number of the call. One that is being read is not here, so that cancelling the read closes it.
    idle: HashMap<u64, OpenResponse>,
    /// Made on first use.
    room: Option<Arc<Semaphore>>,
}

/// Dropping it closes the connection, or in HTTP/2 the stream.
pub(super) struct OpenResponse {
    pub(super) body: Body,
    pub(super) _room: OwnedSemaphorePermit,
}

impl OpenResponses {
    /// `None` if too many are open.
    pub(super) fn reserve(&self) -> Option<OwnedSemaphorePermit> {
        let room = locked(&self.0).room.get_or_insert_with(|| Arc::new(Semaphore::new(MAX_OPEN))).clone();
        room.try_acquire_owned().ok()
    }

    pub(super) fn put(&self, number: u64, response: OpenResponse) {
        locked(&self.0).idle.insert(number, response);
    }

    pub(super) fn take(&self, number: u64) -> Option<OpenResponse> {
        locked(&self.0).idle.remove(&number)
    }

    pub(in crate::host) fn close_all(&self) {
        locked(&self.0).idle.clear();
    }
}
