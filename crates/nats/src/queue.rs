//! A connection with its streams, and how messages pass through it.

use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, bail};
use async_nats::Client;
use async_nats::connection::State;
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::{self, Context};
use serde::Serialize;
use serde::de::DeserializeOwned;

use crate::connect::{Credentials, client};
use crate::fault::{Cause, Fault, retry_while_away};
use crate::messages::{Chunk, Parcel, Results, fresh_name, to_json};
use crate::notice::Notice;
use crate::objects::Objects;
use crate::store::Store;
use crate::streams::{SAFE_REPLICAS, SUBJECTS, Streams};

/// The consumer of the work that all workers share.
pub(crate) const WORKERS: &str = "workers";
/// A chunk goes to another worker once its own has been silent for this long.
pub(crate) const SILENCE: Duration = Duration::from_secs(6);
/// A request to a node that has died gets no answer at all.
const REQUEST_TIMEOUT: Duration = Duration::from_secs(5);
/// Long enough for a cluster to elect new leaders.
const ELECTION: Duration = Duration::from_secs(20);

/// How the streams are kept, and how long to wait for them.
#[derive(Clone, Copy)]
pub struct QueueOptions {
    /// The fewest replicas that each stream must have. With `None`, a new stream gets three if it can, or else one.
    pub replicas: Option<usize>,
    /// How long the server may be away or full before a batch stops, or a worker gives up storing a result.
    pub timeout: Duration,
}

/// A connection to the streams that batches and workers share.
#[derive(Clone)]
pub struct Queue {
    pub(crate) notices: fn(Notice<'_>),
    pub(crate) options: QueueOptions,
    pub(crate) client: Client,
    jetstream: Context,
    pub(crate) streams: Streams,
}

impl Queue {
    /// Connects to the servers in `url`, and makes the streams if need be.
    pub async fn connect(
        url: &str,
        credentials: &Credentials,
        options: QueueOptions,
        notices: fn(Notice<'_>),
    ) -> Result<Self> {
        // The URL may hold a password.
        let client = client(url, credentials)
            .await
            .with_context(|| format!("cannot connect to NATS at {}", url.rsplit('@').next().unwrap_or(url)))?;
        let mut jetstream = jetstream::new(client.clone());
        jetstream.set_timeout(REQUEST_TIMEOUT);
        let server = client.server_info();
        // Without JetStream of its own, a server may still reach that of others.
        let has_jetstream = server.jetstream || server.cluster.is_some();
        let limit = if has_jetstream { ELECTION.min(options.timeout) } else { Duration::ZERO };
        let streams = match retry_while_away(limit, || Streams::open(&jetstream, options.replicas)).await {
            Ok(streams) => streams,
            Err(fault) => {
                let advice = match fault.cause {
                    Cause::Away if has_jetstream => "; a node that it needs may be down",
                    Cause::Away => "; start the server as `nats-server -js`",
                    Cause::Full => "; the account or the server needs more storage",
                    Cause::TooLarge | Cause::Refused => "",
                };
                bail!("cannot set up JetStream: {fault}{advice}")
            }
        };
        let queue = Self { notices, options, client, jetstream, streams };
        queue.warn_of_replicas();
        Ok(queue)
    }

    fn warn_of_replicas(&self) {
        let (_, most) = self.streams.replicas();
        match self.options.replicas {
            Some(asked) if most > asked => self.warn(&format!(
                "the streams keep their {most} replicas, since --nats-replicas {asked} never lowers them"
            )),
            None if self.streams.lack_replicas() => self.warn(&format!(
                "the streams have too few replicas to outlive the loss of a NATS node; \
                 --nats-replicas {SAFE_REPLICAS} raises them, and --nats-replicas 1 accepts the risk"
            )),
            _ => {}
        }
    }

    pub(crate) fn warn(&self, message: &str) {
        (self.notices)(Notice::Warning(message));
    }

    /// `fault`, with its likely cause and the way on.
    pub(crate) fn explain(&self, fault: &Fault) -> String {
        match fault.cause {
            Cause::Away if self.streams.lack_replicas() => format!(
                "{fault}; the NATS node that holds the streams may be down, and they have too few replicas to go on \
                 without it: start it again, and then use --nats-replicas {SAFE_REPLICAS}"
            ),
            Cause::Away => format!("{fault}; check that the NATS server, or most nodes of its cluster, are up"),
            Cause::Full => format!("{fault}; give it more storage, or purge what killed batches have left in it"),
            Cause::TooLarge | Cause::Refused => fault.to_string(),
        }
    }

    /// Repeats a part of the start of a batch or a worker, which may fall into an election.
    pub(crate) async fn start<T, F>(&self, attempt: impl FnMut() -> F) -> Result<T>
    where
        F: Future<Output = Result<T, Fault>>,
    {
        retry_while_away(ELECTION.min(self.options.timeout), attempt)
            .await
            .map_err(|fault| anyhow!(self.explain(&fault)))
    }

    /// Makes the streams that are missing, as all are when a server comes back without its storage.
    pub(crate) async fn repair(&self) -> Result<(), Fault> {
        if self.client.connection_state() != State::Connected {
            return Err(Fault::away("the connection is lost"));
        }
        Streams::open(&self.jetstream, self.options.replicas).await.map(drop)
    }

    /// It has as many replicas as its stream.
    pub(crate) async fn consumer(store: &Store, name: &str, config: pull::Config) -> Result<PullConsumer, Fault> {
        let config = pull::Config { durable_name: Some(name.to_owned()), max_ack_pending: -1, ..config };
        let consumer = store.stream.get_or_create_consumer(name, config).await;
        consumer.map_err(|error| Fault::from(error).about(format!("a consumer of {}", store.config().name)))
    }

    pub(crate) fn objects(&self) -> Objects<'_> {
        Objects { store: &self.streams.objects, max_payload: self.client.max_payload() }
    }

    pub(crate) async fn send_chunk(&self, chunk: &Chunk) -> Result<(), Fault> {
        self.send(&self.streams.work, "work", &chunk.batch, chunk).await
    }

    pub(crate) async fn send_results(&self, batch: &str, results: &Results) -> Result<(), Fault> {
        self.send(&self.streams.results, "results", batch, results).await
    }

    /// Sends `content`, and waits until the server has stored it.
    async fn send(&self, store: &Store, kind: &str, batch: &str, content: &impl Serialize) -> Result<(), Fault> {
        let (mut payload, mut object) = (to_json(&Parcel::Here(content))?, None);
        if payload.len() + 1024 > store.max_message_bytes(self.client.max_payload()) {
            let name = format!("{batch}.{}", fresh_name());
            self.objects().put(&name, &to_json(content)?).await?;
            payload = to_json(&Parcel::<()>::Stored(name.clone()))?;
            object = Some(name);
        }
        let Err(fault) = store.publish(format!("{SUBJECTS}.{kind}.{batch}"), payload).await else { return Ok(()) };
        // Without an answer, the message may be there all the same.
        if let Some(name) = object.filter(|_| fault.cause != Cause::Away) {
            self.objects().delete(&name).await;
        }
        Err(fault.about(format!("the stream {}", store.config().name)))
    }

    /// The content of a message, and the object to remove once that is dealt with. `None` if it can never be read.
    pub(crate) async fn unpack<T: DeserializeOwned>(
        &self,
        payload: &[u8],
    ) -> Result<Option<(T, Option<String>)>, Fault> {
        let name = match serde_json::from_slice::<Parcel<T>>(payload) {
            Ok(Parcel::Here(content)) => return Ok(Some((content, None))),
            Ok(Parcel::Stored(name)) => name,
            Err(_) => return Ok(None),
        };
        let bytes = self.objects().get(&name).await?;
        Ok(bytes.and_then(|bytes| serde_json::from_slice::<T>(&bytes).ok()).map(|content| (content, Some(name))))
    }

    /// If the acknowledgement is lost, the message comes again.
    pub(crate) async fn settle(&self, message: &jetstream::Message, object: Option<String>) {
        let _ = message.ack().await;
        if let Some(name) = object {
            self.objects().delete(&name).await;
        }
    }
}
