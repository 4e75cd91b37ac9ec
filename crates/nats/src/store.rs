//! One stream, which may be limited in size.

use async_nats::jetstream::Context;
use async_nats::jetstream::stream::{Config, Stream};
use serde::de::IgnoredAny;
use serde_json::json;

use crate::fault::Fault;

/// A stream, and how much fits into it.
#[derive(Clone)]
pub(crate) struct Store {
    pub(crate) jetstream: Context,
    pub(crate) stream: Stream,
    /// In bytes: its own limit, or else its share of the account's, or else `usize::MAX`.
    pub(crate) capacity: usize,
}

impl Store {
    pub(crate) fn config(&self) -> &Config {
        &self.stream.cached_info().config
    }

    pub(crate) fn is_in_cluster(&self) -> bool {
        self.stream.cached_info().cluster.as_ref().is_some_and(|cluster| cluster.name.is_some())
    }

    /// The largest message that it takes, given the largest that the server takes.
    pub(crate) fn max_message_bytes(&self, max_payload: usize) -> usize {
        let own = usize::try_from(self.config().max_message_size).ok().filter(|bytes| *bytes > 0);
        max_payload.min(own.unwrap_or(usize::MAX)).min(self.capacity / 8)
    }

    /// Sends a message, and waits until the server has stored it.
    pub(crate) async fn publish(&self, subject: String, payload: Vec<u8>) -> Result<(), Fault> {
        self.jetstream.publish(subject, payload.into()).await?.await?;
        Ok(())
    }

    /// Removes the messages that match `subject`. What is left after a failure only takes up room until it expires.
    pub(crate) async fn remove(&self, subject: String) {
        if self.capacity == usize::MAX {
            let _ = self.stream.purge().filter(subject).await;
            return;
        }
        // After a purge by subject, a 2.9 server still counts the messages against the account's limit.
        let (delete, mut sequence) = (format!("STREAM.MSG.DELETE.{}", self.config().name), 1);
        while let Ok(message) = self.stream.get_first_raw_message_by_subject(&subject, sequence).await {
            let request = json!({ "seq": message.sequence, "no_erase": true });
            let _: Result<IgnoredAny, _> = self.jetstream.request(delete.clone(), &request).await;
            sequence = message.sequence + 1;
        }
    }
}
