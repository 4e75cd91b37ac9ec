//! The timers and requests that a guest has started and not yet collected.

use std::collections::{BTreeMap, HashMap, VecDeque};

use futures::future::{AbortHandle, BoxFuture, abortable};
use futures::stream::FuturesUnordered;
use futures::{FutureExt, StreamExt};
use stepbox_policy::{ErrorKind, StepError};

use crate::HostReply;
use crate::clock::{Alarm, Clock};

/// Each costs host memory that the guest's own limit does not count.
const MAX_PENDING: usize = 100_000;

#[derive(Default)]
pub(super) struct Pending {
    pub(super) last_id: u32,
    /// By due time and then by id, so that equal timers fire in the order in which they were set.
    timers: BTreeMap<(u64, u32), Alarm>,
    timer_due: HashMap<u32, u64>,
    requests: FuturesUnordered<BoxFuture<'static, Option<(u32, HostReply)>>>,
    cancellers: HashMap<u32, AbortHandle>,
    /// Answers that arrived while the guest waited for another.
    answered: VecDeque<(u32, HostReply)>,
}

impl Pending {
    pub(super) fn after(last_id: u32) -> Self {
        Self { last_id, ..Self::default() }
    }

    fn next_id(&mut self) -> Result<u32, StepError> {
        if self.timers.len() + self.requests.len() + self.answered.len() >= MAX_PENDING {
            let message = format!("the step has more than {MAX_PENDING} timers and calls pending; start fewer at once");
            return Err(StepError::new(ErrorKind::Memory, message));
        }
        self.last_id = self.last_id % i32::MAX as u32 + 1;
        Ok(self.last_id)
    }

    pub(super) fn add_timer(&mut self, alarm: Alarm) -> Result<u32, StepError> {
        let id = self.next_id()?;
        self.timers.insert((alarm.due, id), alarm);
        self.timer_due.insert(id, alarm.due);
        Ok(id)
    }

    pub(super) fn add_request(&mut self, request: BoxFuture<'static, HostReply>) -> Result<u32, StepError> {
        let id = self.next_id()?;
        let (request, canceller) = abortable(request);
        self.requests.push(request.map(move |answer| Some((id, answer.ok()?))).boxed());
        self.cancellers.insert(id, canceller);
        Ok(id)
    }

    pub(super) fn has(&self, id: u32) -> bool {
        let is_answered = || self.answered.iter().any(|(other, _)| *other == id);
        self.timer_due.contains_key(&id) || self.cancellers.contains_key(&id) || is_answered()
    }

    pub(super) fn cancel(&mut self, id: u32) {
        if let Some(due) = self.timer_due.remove(&id) {
            self.timers.remove(&(due, id));
        } else if let Some(canceller) = self.cancellers.remove(&id) {
            canceller.abort();
        } else {
            self.answered.retain(|(other, _)| *other != id);
        }
    }

    /// Waits for `wanted`, or for anything if it is `None`. Gives `None` if that can never come.
    pub(super) async fn wait(&mut self, wanted: Option<u32>, clock: &Clock) -> Option<(u32, HostReply)> {
        loop {
            if let Some(position) = self.answered.iter().position(|(id, _)| wanted.is_none_or(|wanted| wanted == *id)) {
                return self.answered.remove(position);
            }
            let (timer, expects_answer) = match wanted {
                Some(id) => (
                    self.timer_due.get(&id).and_then(|due| self.timers.get_key_value(&(*due, id))),
                    self.cancellers.contains_key(&id),
                ),
                None => (self.timers.first_key_value(), !self.cancellers.is_empty()),
            };
            let timer = timer.map(|((_, id), alarm)| (*id, *alarm));
            if timer.is_none() && !expects_answer {
                return None;
            }
            let ring = async {
                let (id, alarm) = timer?;
                // A timer that guards a request must give the request its time.
                if expects_answer || !clock.skips_sleeps() {
                    alarm.ring().await;
                }
                Some((id, alarm))
            };
            tokio::select! {
                biased;
                Some(finished) = self.requests.next() => {
                    self.answered.extend(finished.filter(|(id, _)| self.cancellers.remove(id).is_some()));
                }
                Some((id, alarm)) = ring => {
                    self.cancel(id);
                    clock.reach(alarm);
                    return Some((id, HostReply::default()));
                }
                else => return None,
            }
        }
    }
}
