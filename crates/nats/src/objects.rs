//! What is too large for a message, in the format of a NATS object store.
//!
//! The library's client does not suit a small or replicated store: it leaves the pieces of a failed write behind, needs
//! room in order to delete, and reads from replicas that may lag.

use async_nats::jetstream::message::StreamMessage;
use async_nats::jetstream::stream::{RawMessageError, RawMessageErrorKind};
use base64::Engine;
use base64::prelude::BASE64_URL_SAFE;
use serde::{Deserialize, Serialize};
use stepbox_policy::format_size;

use crate::fault::{Cause, Fault};
use crate::messages::{fresh_name, to_json};
use crate::store::Store;
use crate::streams::BUCKET;

const MAX_OBJECT_BYTES: usize = 1 << 30;
const MAX_PIECE_BYTES: usize = 128 << 10;

/// The message that describes an object. It is written after the pieces.
#[derive(Serialize, Deserialize)]
struct Description {
    name: String,
    bucket: String,
    /// The end of the subject of its pieces.
    nuid: String,
    size: usize,
    chunks: usize,
    #[serde(default)]
    deleted: bool,
}

/// An object's name is that of its batch, or begins with that and a dot.
pub(crate) struct Objects<'a> {
    pub(crate) store: &'a Store,
    pub(crate) max_payload: usize,
}

fn description_subject(name: &str) -> String {
    format!("$O.{BUCKET}.M.{}", BASE64_URL_SAFE.encode(name))
}

fn piece_subject(nuid: &str) -> String {
    format!("$O.{BUCKET}.C.{nuid}")
}

fn found(message: Result<StreamMessage, RawMessageError>) -> Result<Option<StreamMessage>, Fault> {
    match message {
        Ok(message) => Ok(Some(message)),
        Err(error) if error.kind() == RawMessageErrorKind::NoMessageFound => Ok(None),
        Err(error) => Err(Fault::away(error).about(format!("the object store {BUCKET}"))),
    }
}

impl Objects<'_> {
    pub(crate) async fn put(&self, name: &str, bytes: &[u8]) -> Result<(), Fault> {
        // A row stays in the store until its result is there too.
        let limit = MAX_OBJECT_BYTES.min(self.store.capacity / 2);
        if bytes.len() > limit {
            let advice = if limit < MAX_OBJECT_BYTES { "; give it or the account more storage" } else { "" };
            let message = format!(
                "it has {} bytes, and the object store {BUCKET} takes at most {} at once{advice}",
                bytes.len(),
                format_size(limit as u64)
            );
            return Err(Fault::new(Cause::TooLarge, message));
        }
        let nuid = format!("{name}.{}", fresh_name());
        let written = self.write(name, &nuid, bytes).await;
        // Without an answer, the object may be there whole, and another client may be reading it.
        if written.as_ref().is_err_and(|fault| fault.cause != Cause::Away) {
            self.store.remove(piece_subject(&nuid)).await;
        }
        written.map_err(|fault| fault.about(format!("the object store {BUCKET}")))
    }

    async fn write(&self, name: &str, nuid: &str, bytes: &[u8]) -> Result<(), Fault> {
        // A piece is read back as Base64, which must fit into a message too.
        let piece_bytes = (self.store.max_message_bytes(self.max_payload) / 2).clamp(1, MAX_PIECE_BYTES);
        for piece in bytes.chunks(piece_bytes) {
            self.store.publish(piece_subject(nuid), piece.to_vec()).await?;
        }
        let description = to_json(&Description {
            name: name.to_owned(),
            bucket: BUCKET.to_owned(),
            nuid: nuid.to_owned(),
            size: bytes.len(),
            chunks: bytes.len().div_ceil(piece_bytes),
            deleted: false,
        })?;
        self.store.publish(description_subject(name), description).await
    }

    async fn describe(&self, name: &str) -> Result<Option<Description>, Fault> {
        let subject = description_subject(name);
        let message = found(self.store.stream.get_last_raw_message_by_subject(&subject).await)?;
        let description = message.and_then(|message| serde_json::from_slice::<Description>(&message.payload).ok());
        Ok(description.filter(|description| !description.deleted && description.size <= MAX_OBJECT_BYTES))
    }

    pub(crate) async fn has(&self, name: &str) -> Result<bool, Fault> {
        Ok(self.describe(name).await?.is_some())
    }

    /// `None` if the object, or a piece of it, is not there.
    pub(crate) async fn get(&self, name: &str) -> Result<Option<Vec<u8>>, Fault> {
        let Some(Description { nuid, size, .. }) = self.describe(name).await? else { return Ok(None) };
        let (mut bytes, mut sequence) = (Vec::new(), 1);
        while bytes.len() < size {
            let next = self.store.stream.get_first_raw_message_by_subject(piece_subject(&nuid), sequence).await;
            let Some(piece) = found(next)? else { return Ok(None) };
            bytes.extend_from_slice(&piece.payload);
            sequence = piece.sequence + 1;
        }
        Ok(Some(bytes))
    }

    pub(crate) async fn delete(&self, name: &str) {
        if let Ok(Some(description)) = self.describe(name).await {
            self.store.remove(description_subject(name)).await;
            self.store.remove(piece_subject(&description.nuid)).await;
        }
    }

    /// Deletes the job of `batch`, and the content of all its other objects.
    pub(crate) async fn delete_batch(&self, batch: &str) {
        self.store.remove(description_subject(batch)).await;
        self.store.remove(piece_subject(&format!("{batch}.>"))).await;
    }
}
