//! The objects behind the Windmill client's S3 calls: files of a folder, or a part of a bucket.

mod bucket;
mod folder;

use bytes::Bytes;
use futures::future::BoxFuture;

pub(super) use self::bucket::Buckets;
pub(super) use self::folder::Folder;
use crate::{ErrorKind, StepError};

/// As in S3.
const MAX_KEY_BYTES: usize = 1024;

/// Segments that a file system takes for nothing but names.
#[derive(Clone)]
pub(super) struct Key(String);

impl Key {
    pub(super) fn parse(text: &str) -> Result<Self, StepError> {
        let text = text.trim_start_matches('/');
        let is_name = |part: &str| !matches!(part, "" | "." | "..") && !part.contains(char::is_control);
        if text.len() <= MAX_KEY_BYTES && text.split('/').all(is_name) {
            return Ok(Self(text.to_owned()));
        }
        let message = format!(
            "an S3 key has 1 to {MAX_KEY_BYTES} bytes, no control character, and no segment that is empty, `.` or `..`"
        );
        Err(StepError::new(ErrorKind::Exception, message).named("InvalidKey"))
    }

    pub(super) fn as_str(&self) -> &str {
        &self.0
    }
}

pub(super) enum Operation {
    Read,
    Write { content: Bytes, content_type: Option<String>, content_disposition: Option<String> },
    Delete,
}

/// An object that has been found. It takes no memory until `content` is awaited, so its size can be charged first.
pub(super) struct Object {
    pub(super) size: u64,
    /// At most `size` bytes.
    pub(super) content: BoxFuture<'static, Result<Bytes, StepError>>,
}

fn not_found(key: &Key) -> StepError {
    StepError::new(ErrorKind::Exception, format!("there is no S3 object {}", key.0)).named("NotFound")
}

fn failure(message: String) -> StepError {
    StepError::new(ErrorKind::Exception, message).named("S3Error")
}
