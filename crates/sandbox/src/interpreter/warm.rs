//! The instances of the sessions that ran last. They only save time, so any of them can be dropped at any moment.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use super::instance::Sandbox;

/// What their memories may come to. The latest is kept whatever its size.
const MOST_BYTES: u64 = 1 << 30;

pub(super) struct WarmInstances {
    /// With the most recently used last.
    idle: Mutex<Vec<(u64, Sandbox)>>,
    capacity: usize,
    tickets: AtomicU64,
}

/// One session's claim to its instance.
pub(super) struct Ticket {
    instances: Arc<WarmInstances>,
    number: u64,
}

impl WarmInstances {
    pub(super) fn new(capacity: u32) -> Arc<Self> {
        Arc::new(Self { idle: Mutex::default(), capacity: capacity as usize, tickets: AtomicU64::new(0) })
    }

    pub(super) fn ticket(self: &Arc<Self>) -> Ticket {
        Ticket { instances: self.clone(), number: self.tickets.fetch_add(1, Ordering::Relaxed) }
    }
}

impl Ticket {
    fn idle(&self) -> MutexGuard<'_, Vec<(u64, Sandbox)>> {
        self.instances.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }

    pub(super) fn another(&self) -> Self {
        self.instances.ticket()
    }

    pub(super) fn take(&self) -> Option<Sandbox> {
        let mut idle = self.idle();
        let position = idle.iter().rposition(|(number, _)| *number == self.number)?;
        Some(idle.remove(position).1)
    }

    /// The caller still holds its admission, which covers the instance until another has made room.
    pub(super) fn put(&self, mut sandbox: Sandbox) {
        sandbox.release_budget();
        let mut idle = self.idle();
        let mut bytes = sandbox.peak_memory();
        let fits = |(_, other): &&(u64, Sandbox)| {
            bytes += other.peak_memory();
            bytes <= MOST_BYTES
        };
        let surplus = idle.len() - idle.iter().rev().take(self.instances.capacity - 1).take_while(fits).count();
        let evicted: Vec<_> = idle.drain(..surplus).collect();
        idle.push((self.number, sandbox));
        // Resetting a slot takes a while.
        drop(idle);
        drop(evicted);
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        // Under the lock, or others would count on a slot that is not free yet.
        self.idle().retain(|(number, _)| *number != self.number);
    }
}
