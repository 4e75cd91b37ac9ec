//! Batches over NATS JetStream, which does the queueing, the redelivery and the storage.
//!
//! Chunks of rows wait in one work queue that all workers share, and each batch has a subject for
//! its results. Delivery is at least once, so the batch keeps the first result of each row.
//! This crate is internal to stepbox and makes no promise of stability.

mod connect;
mod exchange;
mod fault;
mod job;
mod messages;
mod notice;
mod objects;
mod pace;
mod prepared;
mod queue;
mod report;
mod runner;
mod store;
mod streams;
mod submit;
mod window;
mod worker;

pub use self::connect::Credentials;
pub use self::notice::Notice;
pub use self::queue::{Queue, QueueOptions};
pub use self::submit::Submission;
pub use self::worker::Worker;
