//! Stores a worker's results, or else tells the batch why they cannot be stored.

use std::time::{Duration, Instant};

use stepbox::{ErrorKind, RowOutcome, StepError};

use crate::fault::{Cause, Fault, RETRY_DELAY};
use crate::messages::Results;
use crate::queue::Queue;

/// Fails only if the batch cannot be told anything.
pub(crate) async fn report(queue: &Queue, batch: &str, results: Results) -> Result<(), Fault> {
    let Err(fault) = store(queue, batch, &results).await else { return Ok(()) };
    if fault.cause != Cause::TooLarge || results.rows.len() == 1 {
        return report_failure(queue, batch, results, fault).await;
    }
    let took = results.took / results.rows.len() as u32;
    for row in results.rows {
        let single = Results { rows: vec![row], took };
        if let Err(fault) = store(queue, batch, &single).await {
            report_failure(queue, batch, single, fault).await?;
        }
    }
    Ok(())
}

/// Waits out an outage or a full stream, since sending again costs less than running again.
async fn store(queue: &Queue, batch: &str, results: &Results) -> Result<(), Fault> {
    let (started, mut has_warned) = (Instant::now(), false);
    loop {
        let Err(fault) = queue.send_results(batch, results).await else { return Ok(()) };
        if !matches!(fault.cause, Cause::Away | Cause::Full) || started.elapsed() >= queue.options.timeout {
            return Err(fault);
        }
        // Nobody waits for the results of a batch that has been withdrawn.
        if fault.cause == Cause::Full && matches!(queue.objects().has(batch).await, Ok(false)) {
            return Ok(());
        }
        // A small stream is often full for a moment.
        if started.elapsed() > 2 * RETRY_DELAY && !std::mem::replace(&mut has_warned, true) {
            queue.warn(&format!("NATS takes no results, and the worker waits: {}", queue.explain(&fault)));
        }
        // At random, so that two large results do not keep taking each other's room.
        let delay = Duration::from_millis(100) + RETRY_DELAY.mul_f64(rand::random::<f64>());
        tokio::time::sleep(delay).await;
    }
}

async fn report_failure(queue: &Queue, batch: &str, mut results: Results, fault: Fault) -> Result<(), Fault> {
    let kind = match fault.cause {
        Cause::Away => return Err(fault),
        Cause::TooLarge => ErrorKind::ResultSize,
        Cause::Full | Cause::Refused => ErrorKind::Host,
    };
    let error =
        StepError::new(kind, format!("the row ran, but NATS cannot store its result: {}", queue.explain(&fault)));
    for (_, outcome) in &mut results.rows {
        let ran = std::mem::replace(outcome, RowOutcome::new(error.clone().into(), false));
        outcome.fuel = ran.fuel;
        outcome.duration_us = ran.duration_us;
        outcome.retries = ran.retries;
    }
    store(queue, batch, &results).await
}
