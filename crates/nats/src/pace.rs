//! One rate for a batch on all workers: each attempt asks the batch for its turn.
//!
//! Every request is answered within two seconds, if only with "later". So a worker can tell a low rate from a batch
//! that has died.

use std::pin::pin;
use std::sync::{Mutex, PoisonError};
use std::time::{Duration, Instant};

use async_nats::{Client, Message, Request, Subject, Subscriber};
use futures::StreamExt;
use stepbox::Pacer;
use tokio::sync::watch;
use tokio::task::JoinHandle;

use crate::fault::{Fault, RETRY_DELAY};
use crate::streams::SUBJECTS;

const GO: &str = "go";
const LATER: &str = "later";
/// A request that has waited this long is put off at the next check, and checks are as far apart.
const HOLD: Duration = Duration::from_millis(700);
/// A turn that nobody took for this long would come too close to the next.
const LATE: Duration = Duration::from_millis(10);
const ANSWER_TIMEOUT: Duration = Duration::from_secs(3);
/// A worker gives up on a batch that has not answered for this long.
const LONGEST_SILENCE: Duration = Duration::from_secs(6);

fn subject(batch: &str) -> String {
    format!("{SUBJECTS}.pace.{batch}")
}

/// The batch's side. It is a task, so that it answers while nobody reads the batch's output, until it is dropped.
pub(crate) struct PaceServer {
    pub(crate) rate: f64,
    /// How many turns it has given.
    pub(crate) turns: watch::Receiver<u64>,
    task: JoinHandle<()>,
}

impl PaceServer {
    pub(crate) async fn start(client: &Client, batch: &str, rate: f64) -> Result<Self, Fault> {
        let requests = client.subscribe(subject(batch)).await.map_err(Fault::away)?;
        let (given, turns) = watch::channel(0);
        let line = Line { client: client.clone(), requests, waiting: Vec::new() };
        Ok(Self { rate, turns, task: tokio::spawn(line.serve(rate, given)) })
    }
}

impl Drop for PaceServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

struct Waiter {
    reply: Subject,
    asked: Instant,
    /// How long it had waited before this request.
    waited: Duration,
}

/// The requests that have no answer yet.
struct Line {
    client: Client,
    requests: Subscriber,
    waiting: Vec<Waiter>,
}

impl Line {
    async fn serve(mut self, rate: f64, given: watch::Sender<u64>) {
        let (mut pacer, mut check) = (Pacer::new(rate), tokio::time::interval(HOLD));
        loop {
            {
                let mut turn = pin!(pacer.wait());
                loop {
                    tokio::select! {
                        biased;
                        _ = check.tick() => self.put_off().await,
                        Some(request) = self.requests.next() => self.add(request),
                        () = &mut turn => break,
                    }
                }
            }
            let due = Instant::now();
            while self.waiting.is_empty() {
                let Some(request) = self.requests.next().await else { return };
                self.add(request);
            }
            self.give_turn().await;
            given.send_modify(|turns| *turns += 1);
            if due.elapsed() > LATE {
                // The next turn counts from now, and not from when this one was due.
                pacer = Pacer::new(rate);
                pacer.wait().await;
            }
        }
    }

    fn add(&mut self, request: Message) {
        let waited = Duration::from_millis(serde_json::from_slice::<u32>(&request.payload).unwrap_or(0).into());
        if let Some(reply) = request.reply {
            self.waiting.push(Waiter { reply, asked: Instant::now(), waited });
        }
    }

    /// To the one that has waited longest, so that rows start about in order.
    async fn give_turn(&mut self) {
        let now = Instant::now();
        let longest =
            (0..self.waiting.len()).max_by_key(|&at| self.waiting[at].waited + (now - self.waiting[at].asked));
        if let Some(at) = longest {
            let reply = self.waiting.swap_remove(at).reply;
            let _ = self.client.publish(reply, GO.into()).await;
        }
    }

    async fn put_off(&mut self) {
        let due: Vec<_> = self.waiting.extract_if(.., |waiter| waiter.asked.elapsed() >= HOLD).collect();
        for waiter in due {
            let _ = self.client.publish(waiter.reply, LATER.into()).await;
        }
    }
}

/// Why an attempt may not start.
pub(crate) enum NoTurn {
    /// The batch answers, but has given no turn in time.
    NotYet,
    /// The batch has died, or is out of reach.
    Silent,
}

/// A worker's side, for one batch.
pub(crate) struct PaceClient {
    client: Client,
    subject: String,
    gave_up: Mutex<Option<Instant>>,
}

impl PaceClient {
    pub(crate) fn new(client: &Client, batch: &str) -> Self {
        Self { client: client.clone(), subject: subject(batch), gave_up: Mutex::new(None) }
    }

    /// Waits for a turn, for about `limit`.
    pub(crate) async fn wait(&self, limit: Duration) -> Result<(), NoTurn> {
        // The other chunks that a dead batch has left need not each find that out.
        if self.has_just_given_up() {
            return Err(NoTurn::Silent);
        }
        let started = Instant::now();
        let mut last_heard = started;
        loop {
            let waited = started.elapsed().as_millis().to_string();
            let request = Request::new().payload(waited.into()).timeout(Some(ANSWER_TIMEOUT));
            match self.client.send_request(self.subject.clone(), request).await {
                Ok(answer) if answer.payload == GO.as_bytes() => return Ok(()),
                Ok(_) if started.elapsed() >= limit => return Err(NoTurn::NotYet),
                Ok(_) => last_heard = Instant::now(),
                Err(_) if last_heard.elapsed() >= LONGEST_SILENCE => {
                    *self.gave_up.lock().unwrap_or_else(PoisonError::into_inner) = Some(Instant::now());
                    return Err(NoTurn::Silent);
                }
                Err(_) => tokio::time::sleep(RETRY_DELAY).await,
            }
        }
    }

    fn has_just_given_up(&self) -> bool {
        self.gave_up.lock().unwrap_or_else(PoisonError::into_inner).is_some_and(|at| at.elapsed() < ANSWER_TIMEOUT)
    }
}
