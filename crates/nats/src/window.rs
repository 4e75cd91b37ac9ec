//! The rows of a batch that have been read, and not yet given out.

use std::collections::VecDeque;

use stepbox::RowOutcome;

use crate::messages::size;

/// What the server stores besides a row that is alone in its chunk.
const ROW_OVERHEAD: usize = 160;

enum Slot {
    Sent(String),
    Done(Box<RowOutcome>),
}

/// Its indices rise, and may have gaps.
#[derive(Default)]
pub(crate) struct Window {
    slots: VecDeque<(u64, Slot)>,
    /// How many rows have no outcome yet.
    pub(crate) open_rows: usize,
    /// About how much room those take on the server.
    pub(crate) open_bytes: usize,
    /// The size of the outcomes that wait for earlier rows.
    pub(crate) done_bytes: usize,
}

impl Window {
    pub(crate) fn rows(&self) -> usize {
        self.slots.len()
    }

    pub(crate) fn push_open(&mut self, index: u64, args: String) {
        self.open_rows += 1;
        self.open_bytes += args.len() + ROW_OVERHEAD;
        self.slots.push_back((index, Slot::Sent(args)));
    }

    pub(crate) fn push_done(&mut self, index: u64, outcome: RowOutcome) {
        self.done_bytes += size(&outcome);
        self.slots.push_back((index, Slot::Done(outcome.into())));
    }

    /// The first row, if it has its outcome.
    pub(crate) fn pop_done(&mut self) -> Option<(u64, RowOutcome)> {
        let (index, Slot::Done(outcome)) = self.slots.pop_front_if(|(_, slot)| matches!(slot, Slot::Done(_)))? else {
            return None;
        };
        self.done_bytes -= size(&outcome);
        Some((index, *outcome))
    }

    fn position(&self, index: u64) -> Option<usize> {
        self.slots.binary_search_by_key(&index, |(index, _)| *index).ok()
    }

    /// The arguments of a row that has no outcome yet.
    pub(crate) fn open_args(&self, index: u64) -> Option<&str> {
        match &self.slots[self.position(index)?].1 {
            Slot::Sent(args) => Some(args.as_str()),
            Slot::Done(_) => None,
        }
    }

    pub(crate) fn open_indices(&self) -> Vec<u64> {
        self.slots.iter().filter(|(_, slot)| matches!(slot, Slot::Sent(_))).map(|(index, _)| *index).collect()
    }

    /// Keeps `outcome` if it is the row's first.
    pub(crate) fn close(&mut self, index: u64, outcome: RowOutcome) {
        let Some(at) = self.position(index) else { return };
        let Slot::Sent(args) = &self.slots[at].1 else { return };
        self.open_rows -= 1;
        self.open_bytes -= args.len() + ROW_OVERHEAD;
        self.done_bytes += size(&outcome);
        self.slots[at].1 = Slot::Done(outcome.into());
    }
}
