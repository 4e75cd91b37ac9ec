//! Bounds the sessions of an executor in number, memory and age.

use std::collections::HashMap;
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use stepbox_policy::{format_duration, format_size};
use tokio::task::JoinHandle;

use crate::tasks::locked;
use crate::{Config, ErrorKind, StepError};

/// How soon after its time an idle session's memory is freed.
const SWEEP_EVERY: Duration = Duration::from_secs(10);

/// A session, as far as its age goes.
pub(crate) trait Expiring: Send + Sync {
    /// Ends it if it has not been used for too long.
    fn expire_if_idle(&self);
}

pub(crate) struct SessionLimits {
    most: usize,
    most_bytes: u64,
    pub(crate) idle_timeout: Duration,
    bytes: AtomicU64,
    last_number: AtomicU64,
    sessions: Mutex<HashMap<u64, Option<Weak<dyn Expiring>>>>,
    sweeper: Mutex<Option<JoinHandle<()>>>,
}

/// One session's share. Dropping it gives that back.
pub(crate) struct Place {
    limits: Arc<SessionLimits>,
    number: u64,
    bytes: u64,
}

fn busy(message: String) -> StepError {
    StepError::new(ErrorKind::Busy, message)
}

impl SessionLimits {
    pub(crate) fn new(config: &Config) -> Arc<Self> {
        Arc::new(Self {
            most: config.max_sessions as usize,
            most_bytes: config.session_memory,
            idle_timeout: config.session_idle_timeout,
            bytes: AtomicU64::new(0),
            last_number: AtomicU64::new(0),
            sessions: Mutex::default(),
            sweeper: Mutex::default(),
        })
    }

    pub(crate) fn admit(self: &Arc<Self>) -> Result<Place, StepError> {
        if locked(&self.sessions).len() >= self.most {
            self.sweep();
        }
        let mut sessions = locked(&self.sessions);
        if sessions.len() >= self.most {
            return Err(busy(format!(
                "there are {} sessions already, which is the limit (`max_sessions`); end one that is no longer needed",
                self.most
            )));
        }
        let number = self.last_number.fetch_add(1, Ordering::Relaxed);
        sessions.insert(number, None);
        Ok(Place { limits: self.clone(), number, bytes: 0 })
    }

    fn sweep(&self) {
        // Ending one takes the lock.
        let sessions: Vec<_> = locked(&self.sessions).values().flatten().filter_map(Weak::upgrade).collect();
        for session in sessions {
            session.expire_if_idle();
        }
    }

    /// Frees idle sessions for as long as the executor and the current runtime last.
    pub(crate) fn keep_sweeping(self: &Arc<Self>) {
        let mut sweeper = locked(&self.sweeper);
        if sweeper.as_ref().is_some_and(|task| !task.is_finished()) {
            return;
        }
        let limits = Arc::downgrade(self);
        *sweeper = Some(tokio::spawn(async move {
            while limits.upgrade().map(|limits| limits.sweep()).is_some() {
                tokio::time::sleep(SWEEP_EVERY).await;
            }
        }));
    }

    pub(crate) fn expiry(&self) -> String {
        format!("it was not used for {} (`session_idle_timeout`)", format_duration(self.idle_timeout))
    }

    /// Refuses a saved session that could not be kept anyway, before it is read.
    pub(crate) fn check_saved(&self, bytes: usize) -> Result<(), StepError> {
        // JSON takes up to six bytes for one.
        if bytes as u64 / 6 > self.most_bytes { Err(self.full()) } else { Ok(()) }
    }

    fn full(&self) -> StepError {
        busy(format!(
            "the sessions would hold more than {} together (`session_memory`); keep less, or end another session",
            format_size(self.most_bytes)
        ))
    }
}

impl Place {
    /// Has `session`, which holds this place, ended once it is too old.
    pub(crate) fn watch(&self, session: Weak<dyn Expiring>) {
        locked(&self.limits.sessions).insert(self.number, Some(session));
    }

    pub(crate) fn resize(&mut self, bytes: u64) -> Result<(), StepError> {
        let SessionLimits { bytes: used, most_bytes, .. } = &*self.limits;
        let resized = |used: u64| Some(used - self.bytes + bytes).filter(|new| new <= most_bytes || *new <= used);
        let resize = || used.fetch_update(Ordering::Relaxed, Ordering::Relaxed, resized);
        let after_sweep = |_| {
            self.limits.sweep();
            resize()
        };
        resize().or_else(after_sweep).map_err(|_| self.limits.full())?;
        self.bytes = bytes;
        Ok(())
    }
}

impl Drop for Place {
    fn drop(&mut self) {
        self.limits.bytes.fetch_sub(self.bytes, Ordering::Relaxed);
        locked(&self.limits.sessions).remove(&self.number);
    }
}
