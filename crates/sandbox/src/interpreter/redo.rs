//! What the host answered in one turn. A guest is deterministic, so these answers lead to the same memory again.

use std::sync::Arc;

use bytes::Bytes;

/// A turn that needs more is not worth doing again, and gets a checkpoint instead.
pub(super) const MAX_REDO_BYTES: usize = 256 << 10;

/// The number that a call returned, and its reply if it had one.
type Answer = (i64, Option<Bytes>);

#[derive(Default)]
pub(super) struct RedoLog {
    pub(super) seed: [u8; 32],
    answers: Vec<Answer>,
    /// Past the limit, the log is not whole.
    pub(super) size: usize,
}

impl RedoLog {
    pub(super) fn new(seed: [u8; 32]) -> Self {
        Self { seed, answers: Vec::new(), size: size_of::<Self>() }
    }

    pub(super) fn push(&mut self, number: i64, reply: Option<&Bytes>) {
        self.size = self.size.saturating_add(size_of::<Answer>() + reply.map_or(0, Bytes::len));
        if self.size <= MAX_REDO_BYTES {
            // A copy, since a short reply can be part of a large buffer.
            self.answers.push((number, reply.map(|reply| Bytes::copy_from_slice(reply))));
        }
    }
}

/// A log that is being played.
pub(super) struct Redo {
    log: Arc<RedoLog>,
    played: usize,
}

impl Redo {
    pub(super) fn new(log: Arc<RedoLog>) -> Self {
        Self { log, played: 0 }
    }

    pub(super) fn next(&mut self) -> Option<Answer> {
        self.played += 1;
        self.log.answers.get(self.played - 1).cloned()
    }

    pub(super) fn is_done(&self) -> bool {
        self.played == self.log.answers.len()
    }
}
