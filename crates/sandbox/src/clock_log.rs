//! What a guest learns from time alone: its clock readings, and the order of its replies.

use std::collections::VecDeque;
use std::sync::{Mutex, MutexGuard, PoisonError};

use serde::{Deserialize, Serialize};

/// Of each kind.
const MAX_EVENTS: usize = 100_000;

/// The events of one run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub struct Timeline {
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    wall: VecDeque<u64>,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    monotonic: VecDeque<u64>,
    #[serde(skip_serializing_if = "VecDeque::is_empty")]
    replies: VecDeque<u32>,
    /// There were more events than are kept.
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub overflowed: bool,
}

impl Timeline {
    /// About the memory that it takes.
    pub fn size(&self) -> usize {
        8 * (self.wall.len() + self.monotonic.len()) + 4 * self.replies.len()
    }
}

/// A timeline that is being written or played.
pub struct ClockLog {
    playing: bool,
    timeline: Mutex<Timeline>,
}

#[derive(Clone, Copy)]
pub(crate) enum Reading {
    Wall,
    Monotonic,
}

impl ClockLog {
    /// Plays `recorded`, or without one writes a new timeline.
    pub fn new(recorded: Option<Timeline>) -> Self {
        Self { playing: recorded.is_some(), timeline: recorded.unwrap_or_default().into() }
    }

    /// What has been written.
    pub fn take(&self) -> Timeline {
        std::mem::take(&mut self.timeline())
    }

    fn timeline(&self) -> MutexGuard<'_, Timeline> {
        self.timeline.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// The reading that the guest gets where the clock says `actual`. Past the end of a timeline,
    /// a clock never goes back.
    pub(crate) fn reading(&self, which: Reading, actual: u64) -> u64 {
        let Timeline { wall, monotonic, overflowed, .. } = &mut *self.timeline();
        let readings = if matches!(which, Reading::Wall) { wall } else { monotonic };
        if !self.playing {
            *overflowed |= readings.len() == MAX_EVENTS;
            readings.extend((readings.len() < MAX_EVENTS).then_some(actual));
            return actual;
        }
        let reading = readings.pop_front().unwrap_or(actual);
        if readings.is_empty() {
            readings.push_back(reading.max(actual).saturating_add(1000));
        }
        reading
    }

    /// The timer or call that answered next in the recording.
    pub(crate) fn next_reply(&self) -> Option<u32> {
        self.playing.then(|| self.timeline().replies.pop_front())?
    }

    pub(crate) fn replied(&self, id: u32) {
        let Timeline { replies, overflowed, .. } = &mut *self.timeline();
        if !self.playing {
            *overflowed |= replies.len() == MAX_EVENTS;
            replies.extend((replies.len() < MAX_EVENTS).then_some(id));
        }
    }
}
