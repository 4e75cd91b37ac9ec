//! Why the server did not do something, sorted by what can help.

use std::error::Error;
use std::fmt;
use std::time::{Duration, Instant};

use async_nats::jetstream::context::{CreateStreamError, CreateStreamErrorKind, PublishError, PublishErrorKind};
use async_nats::jetstream::stream::{ConsumerError, ConsumerErrorKind};
use async_nats::jetstream::{self, ErrorCode};

pub(crate) const RETRY_DELAY: Duration = Duration::from_secs(1);

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Cause {
    /// No answer, as during a restart or the election of a leader.
    Away,
    /// No room until something else is removed.
    Full,
    /// It would not fit into an empty stream.
    TooLarge,
    /// The server's settings forbid it.
    Refused,
}

#[derive(Debug)]
pub(crate) struct Fault {
    pub(crate) cause: Cause,
    /// The server's code, if it gave one.
    pub(crate) code: Option<ErrorCode>,
    message: String,
}

impl Fault {
    pub(crate) fn new(cause: Cause, message: impl fmt::Display) -> Self {
        Self { cause, code: None, message: message.to_string() }
    }

    pub(crate) fn away(message: impl fmt::Display) -> Self {
        Self::new(Cause::Away, message)
    }

    /// Puts what it happened to in front.
    pub(crate) fn about(self, subject: impl fmt::Display) -> Self {
        Self { message: format!("{subject}: {}", self.message), ..self }
    }
}

impl fmt::Display for Fault {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

impl Error for Fault {}

impl From<&jetstream::Error> for Fault {
    fn from(error: &jetstream::Error) -> Self {
        let message = error.to_string();
        let cause = match error.error_code() {
            ErrorCode::ACCOUNT_RESOURCES_EXCEEDED
            | ErrorCode::INSUFFICIENT_RESOURCES
            | ErrorCode::STORAGE_RESOURCES_EXCEEDED => Cause::Full,
            // Only the text tells a limit of the stream from a failure of the disk.
            ErrorCode::STREAM_STORE_FAILED if message.contains("maximum") => Cause::Full,
            ErrorCode::STREAM_MESSAGE_EXCEEDS_MAXIMUM => Cause::TooLarge,
            // Another client has just made the stream, and the next try finds it.
            ErrorCode::STREAM_NAME_EXIST => Cause::Away,
            ErrorCode::JETSTREAM_NOT_ENABLED_FOR_ACCOUNT | ErrorCode::STREAM_REPLICAS_NOT_SUPPORTED => Cause::Refused,
            _ if error.code() == 400 => Cause::Refused,
            _ => Cause::Away,
        };
        Self { cause, code: Some(error.error_code()), message }
    }
}

impl From<PublishError> for Fault {
    fn from(error: PublishError) -> Self {
        match error.source().and_then(|source| source.downcast_ref::<jetstream::Error>()) {
            Some(answer) => Self::from(answer),
            None if error.kind() == PublishErrorKind::MaxPayloadExceeded => Self::new(Cause::TooLarge, error),
            None => Self::away(error),
        }
    }
}

impl From<CreateStreamError> for Fault {
    fn from(error: CreateStreamError) -> Self {
        match error.kind() {
            CreateStreamErrorKind::JetStream(answer) => Self::from(&answer),
            _ => Self::away(error),
        }
    }
}

impl From<ConsumerError> for Fault {
    fn from(error: ConsumerError) -> Self {
        match error.kind() {
            ConsumerErrorKind::JetStream(answer) => Self::from(&answer),
            _ => Self::away(error),
        }
    }
}

/// Repeats `attempt` while the server is away, for about `limit`.
pub(crate) async fn retry_while_away<T, F>(limit: Duration, mut attempt: impl FnMut() -> F) -> Result<T, Fault>
where
    F: Future<Output = Result<T, Fault>>,
{
    let started = Instant::now();
    loop {
        match attempt().await {
            Err(fault) if fault.cause == Cause::Away && started.elapsed() < limit => {}
            done => return done,
        }
        tokio::time::sleep(RETRY_DELAY).await;
    }
}
