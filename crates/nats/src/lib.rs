//! Batches over NATS JetStream, which does the queueing, the redelivery and the storage.
//!
//! Chunks of rows wait in one work queue that all workers share, and each batch has a subject for
//! its results. Delivery is at least once, so the batch keeps the first result of each row.
//! This crate is internal to stepbox and makes no promise of stability.

mod queue;
mod submit;
mod worker;

pub use self::queue::{Credentials, Notice, Queue};
pub use self::submit::Submission;
pub use self::worker::Worker;
