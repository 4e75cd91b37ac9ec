//! Shares the processors among runs, and keeps each run to its timeout.
//!
//! Guests run without epoch checks, which would slow their loops. They yield instead between slices
//! of fuel and after costly host calls, and the deadline is checked at each yield.
//!
//! A timeout counts the time in which a run computes or waits for a call or a timer. Time in which it could
//! run, but others do, is added to its queue time instead. So that this cannot stretch a run without end, only
//! so many compute at once, and the others wait to start.

use std::future::poll_fn;
use std::pin::pin;
use std::sync::Arc;
use std::sync::atomic::{AtomicU64, AtomicUsize, Ordering};
use std::task::{Context, Poll, Wake, Waker};
use std::time::Duration;

use futures::task::AtomicWaker;
use stepbox_policy::{ErrorKind, Limit, Limits, StepError};
use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use tokio::time::Instant;

/// A guest yields at its next host call, or when it next needs fuel, once it has run for this long.
const TIME_PER_SLICE: Duration = Duration::from_micros(500);
/// More than one, so that a few endless loops do not keep a short run from starting.
const TURNS_PER_CORE: usize = 8;
/// Slots that only runs started by a step can take, so that parents cannot leave them none.
pub(crate) const NESTED_SLOTS: u32 = 16;
/// If no run has yielded for this long, nobody is polling those that hold the turns.
const STALL: Duration = Duration::from_millis(500);
/// While the deadline is paused, it is looked at again this often.
const PAUSE_POLL: Duration = Duration::from_millis(10);
const LONGEST_TIMEOUT: Duration = Duration::from_secs(10 * 365 * 86_400);
/// A run that has waited for a processor for this many of its timeouts, beyond the queue's, fails as busy.
const MOST_STRETCH: u32 = 4 * TURNS_PER_CORE as u32;

/// How a run waits when the executor is full.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Queueing {
    /// Until the queue's timeout. It then fails as busy.
    Bounded,
    /// For a processor, as long as it takes. For the parts of a flow or batch, which limits their number itself.
    Unbounded,
    /// Not at all: a step waits for this run, which computes in that step's time.
    Nested,
}

pub(crate) struct Scheduler {
    cores: usize,
    slot_count: u32,
    queue_timeout: Duration,
    /// A run holds one from its start until it first waits.
    turns: Arc<Semaphore>,
    slots: Arc<Semaphore>,
    nested_slots: Arc<Semaphore>,
    /// The threads that are inside a guest now.
    computing: AtomicUsize,
    yields: AtomicU64,
}

/// A run's place in the executor. It must outlive the run's store.
pub(crate) struct Admission {
    scheduler: Arc<Scheduler>,
    queueing: Queueing,
    turn: Option<OwnedSemaphorePermit>,
    _slots: OwnedSemaphorePermit,
    /// The time spent waiting for a slot or a processor.
    pub(crate) queued: Duration,
}

fn busy(message: String) -> StepError {
    StepError::new(ErrorKind::Busy, message)
}

impl Scheduler {
    pub(crate) fn new(slots: u32, queue_timeout: Duration) -> Arc<Self> {
        let cores = std::thread::available_parallelism().map_or(1, usize::from);
        Arc::new(Self {
            cores,
            slot_count: slots,
            queue_timeout: queue_timeout.min(LONGEST_TIMEOUT),
            turns: Arc::new(Semaphore::new(cores * TURNS_PER_CORE)),
            slots: Arc::new(Semaphore::new(slots as usize)),
            nested_slots: Arc::new(Semaphore::new(NESTED_SLOTS as usize)),
            computing: AtomicUsize::new(0),
            yields: AtomicU64::new(0),
        })
    }

    /// Takes a turn and `slots` slots.
    pub(crate) async fn admit(self: &Arc<Self>, slots: u32, queueing: Queueing) -> Result<Admission, StepError> {
        let mut queued = Duration::ZERO;
        let turn = match queueing {
            Queueing::Nested => None,
            _ => match self.turns.clone().try_acquire_owned() {
                Ok(turn) => Some(turn),
                Err(_) => Box::pin(self.wait_for_turn(queueing, &mut queued)).await?,
            },
        };
        let slots = match self.slots.clone().try_acquire_many_owned(slots) {
            Ok(slots) => slots,
            Err(_) => Box::pin(self.wait_for_slots(slots, queueing, &mut queued)).await?,
        };
        Ok(Admission { scheduler: self.clone(), queueing, turn, _slots: slots, queued })
    }

    /// `None` if the run is to go without one.
    async fn wait_for_turn(
        &self,
        queueing: Queueing,
        queued: &mut Duration,
    ) -> Result<Option<OwnedSemaphorePermit>, StepError> {
        let (started, mut turn) = (Instant::now(), pin!(self.turns.clone().acquire_owned()));
        let allowed = if queueing == Queueing::Bounded { self.queue_timeout } else { LONGEST_TIMEOUT };
        loop {
            let before = (self.yields.load(Ordering::Relaxed), Instant::now());
            let waited = tokio::time::timeout(STALL.min(allowed.saturating_sub(*queued)), &mut turn).await;
            *queued = started.elapsed();
            let has_stalled = before.1.elapsed() >= STALL
                && self.yields.load(Ordering::Relaxed) == before.0
                && self.computing.load(Ordering::Relaxed) == 0;
            match waited {
                Ok(turn) => return Ok(turn.ok()),
                Err(_) if has_stalled => return Ok(None),
                Err(_) if *queued >= allowed => {
                    return Err(busy(format!(
                        "other runs kept the processors busy for {allowed:?}; try again later, or run fewer at once"
                    )));
                }
                Err(_) => {}
            }
        }
    }

    async fn wait_for_slots(
        &self,
        count: u32,
        queueing: Queueing,
        queued: &mut Duration,
    ) -> Result<OwnedSemaphorePermit, StepError> {
        let (started, slots, timeout) = (Instant::now(), self.slot_count, self.queue_timeout);
        if queueing == Queueing::Nested {
            return self.nested_slots.clone().try_acquire_many_owned(count).map_err(|_| {
                busy(format!("all {slots} sandboxes are in use, and a script that a step starts cannot wait for one"))
            });
        }
        let waited = tokio::time::timeout(timeout, self.slots.clone().acquire_many_owned(count)).await;
        *queued += started.elapsed();
        waited.ok().and_then(Result::ok).ok_or_else(|| {
            busy(format!(
                "all {slots} sandboxes stayed in use for {timeout:?}; raise `slots` or `queue_timeout` in the executor's Config"
            ))
        })
    }
}

impl Admission {
    /// Runs `guest` to its end, or until its timeout. `paused_for` is other time that does not count.
    /// A run that `is_compiling` keeps its turn, or on a cold cache all that are queued would start.
    pub(crate) async fn within<T>(
        &mut self,
        limits: &Limits,
        paused_for: impl Fn() -> Duration,
        is_compiling: impl Fn() -> bool,
        guest: impl Future<Output = T>,
    ) -> Result<T, StepError> {
        let (started, timeout) = (Instant::now(), limits.timeout.min(LONGEST_TIMEOUT));
        let wakeup = Arc::new(Wakeup { task: AtomicWaker::new(), started, at_ns: AtomicU64::new(NOT_WOKEN) });
        let waker = Waker::from(wakeup.clone());
        let mut guest = pin!(guest);
        // Most runs never wait, and never pay for a timer.
        let mut timer = pin!(None::<tokio::time::Sleep>);
        let (mut last_poll_end, mut preempted) = (started, Duration::ZERO);
        let outcome = poll_fn(|context| {
            wakeup.task.register(context.waker());
            let poll_start = Instant::now();
            if let Some(woken) = wakeup.take() {
                preempted += poll_start.saturating_duration_since(woken.max(last_poll_end));
            }
            let computing = Computing::begin(&self.scheduler, self.queueing);
            let polled = guest.as_mut().poll(&mut Context::from_waker(&waker));
            last_poll_end = Instant::now();
            preempted += computing.others_share(last_poll_end - poll_start);
            if let Poll::Ready(output) = polled {
                return Poll::Ready(Ok(output));
            }

            self.scheduler.yields.fetch_add(1, Ordering::Relaxed);
            let due = started + timeout + preempted + paused_for();
            if last_poll_end >= due {
                return Poll::Ready(Err(limits.exceeded(Limit::Timeout)));
            }
            if preempted > self.scheduler.queue_timeout + timeout * MOST_STRETCH {
                let message = "other runs left this one too little of the processors; run fewer at once";
                return Poll::Ready(Err(busy(message.to_owned())));
            }
            if !wakeup.is_set() {
                self.turn.take_if(|_| !is_compiling());
                if timer.as_ref().as_pin_ref().is_none_or(|timer| timer.is_elapsed()) {
                    timer.set(Some(tokio::time::sleep_until(due.max(last_poll_end + PAUSE_POLL))));
                }
                if timer.as_mut().as_pin_mut().is_some_and(|timer| timer.poll(context).is_ready()) {
                    context.waker().wake_by_ref();
                }
            }
            Poll::Pending
        })
        .await;
        self.queued += preempted;
        outcome
    }

    /// Lets another run start, while this one's instance stays.
    pub(crate) fn end_turn(&mut self) {
        self.turn = None;
    }
}

/// Counts a thread that is inside a guest. An embedder may run steps on more threads than there are cores.
struct Computing<'a> {
    scheduler: &'a Scheduler,
    /// A nested run is on its caller's thread, which is counted already.
    weight: usize,
    threads_before: usize,
}

impl<'a> Computing<'a> {
    fn begin(scheduler: &'a Scheduler, queueing: Queueing) -> Self {
        let weight = usize::from(queueing != Queueing::Nested);
        Self { scheduler, weight, threads_before: scheduler.computing.fetch_add(weight, Ordering::Relaxed) + weight }
    }

    /// The part of `elapsed` in which other threads had the cores.
    fn others_share(self, elapsed: Duration) -> Duration {
        let threads = self.threads_before.max(self.scheduler.computing.load(Ordering::Relaxed));
        match threads.saturating_sub(self.scheduler.cores) {
            0 => Duration::ZERO,
            surplus => elapsed.mul_f64(surplus as f64 / threads as f64),
        }
    }
}

impl Drop for Computing<'_> {
    fn drop(&mut self) {
        self.scheduler.computing.fetch_sub(self.weight, Ordering::Relaxed);
    }
}

const NOT_WOKEN: u64 = u64::MAX;

/// Wakes a run's task, and notes when that first happened since its last poll.
struct Wakeup {
    task: AtomicWaker,
    started: Instant,
    at_ns: AtomicU64,
}

impl Wakeup {
    fn take(&self) -> Option<Instant> {
        let at_ns = self.at_ns.swap(NOT_WOKEN, Ordering::Relaxed);
        (at_ns != NOT_WOKEN).then(|| self.started + Duration::from_nanos(at_ns))
    }

    fn is_set(&self) -> bool {
        self.at_ns.load(Ordering::Relaxed) != NOT_WOKEN
    }
}

impl Wake for Wakeup {
    fn wake(self: Arc<Self>) {
        self.wake_by_ref();
    }

    fn wake_by_ref(self: &Arc<Self>) {
        self.at_ns.fetch_min(self.started.elapsed().as_nanos() as u64, Ordering::Relaxed);
        self.task.wake();
    }
}

/// The time since a guest last yielded in a host call.
pub(crate) struct Slice(Instant);

impl Slice {
    pub(crate) fn new() -> Self {
        Self(Instant::now())
    }

    pub(crate) async fn yield_if_over(&mut self) {
        if self.0.elapsed() > TIME_PER_SLICE {
            yield_now().await;
            *self = Self::new();
        }
    }
}

/// Unlike Tokio's, it wakes the task at once, so the run does not seem to wait for a call.
async fn yield_now() {
    let mut has_yielded = false;
    poll_fn(|context| {
        if std::mem::replace(&mut has_yielded, true) {
            return Poll::Ready(());
        }
        context.waker().wake_by_ref();
        Poll::Pending
    })
    .await;
}
