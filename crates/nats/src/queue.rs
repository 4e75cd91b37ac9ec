//! The connection, and the messages that pass through it.

use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context as _, Result, anyhow, ensure};
use async_nats::jetstream::consumer::{PullConsumer, pull};
use async_nats::jetstream::object_store::{self, ObjectStore};
use async_nats::jetstream::stream::{self, RetentionPolicy, Stream};
use async_nats::jetstream::{self, Context};
use async_nats::{Client, ConnectOptions, ServerAddr};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use stepbox::RowOutcome;
use tokio::io::AsyncReadExt;

const WORK: &str = "STEPBOX_WORK";
const RESULTS: &str = "STEPBOX_RESULTS";
const OBJECTS: &str = "STEPBOX_OBJECTS";
/// The consumer of the work that all workers share.
pub(crate) const WORKERS: &str = "workers";
/// The version in it keeps releases that cannot read each other's messages apart.
pub(crate) const SUBJECTS: &str = "stepbox.v1";
/// What a batch that died has left behind goes after this long.
pub(crate) const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);
/// A chunk goes to another worker once its own has been silent for this long.
pub(crate) const SILENCE: Duration = Duration::from_secs(6);
const MAX_OBJECT_BYTES: u64 = 1 << 30;

/// What a connection needs besides its URL.
#[derive(Default)]
pub struct Credentials {
    /// A credentials file.
    pub file: Option<PathBuf>,
    /// A PEM file of certificates to trust. With one, TLS is required.
    pub root_certificates: Option<PathBuf>,
    /// A certificate and its key.
    pub client_certificate: Option<(PathBuf, PathBuf)>,
}

/// Something that the user should hear of.
pub enum Notice<'a> {
    /// No worker has taken rows for a while.
    NoWorker,
    /// Something failed, and is tried again.
    Warning(&'a str),
}

/// Rows of one batch, each with its index.
#[derive(Serialize, Deserialize)]
pub(crate) struct Chunk {
    /// The name of its job in the object store, and the last part of its subjects.
    pub(crate) batch: String,
    pub(crate) rows: Vec<(u64, String)>,
}

/// The outcomes of some rows, and how long a worker spent on them.
#[derive(Serialize, Deserialize)]
pub(crate) struct Results {
    pub(crate) rows: Vec<(u64, RowOutcome)>,
    pub(crate) took: Duration,
}

/// The size of the parts of `outcome` that a step can make large.
pub(crate) fn size(outcome: &RowOutcome) -> usize {
    let error = outcome
        .error
        .as_ref()
        .map_or(0, |error| error.message.len() + error.stack.as_ref().map_or(0, |stack| stack.len()));
    outcome.result.get().len() + outcome.logs.as_ref().map_or(0, String::len) + error
}

/// What is too large for a message travels through the object store.
#[derive(Serialize, Deserialize)]
enum Parcel<T> {
    Here(T),
    Stored(String),
}

/// A connection to the streams that batches and workers share.
#[derive(Clone)]
pub struct Queue {
    pub(crate) notices: fn(Notice<'_>),
    pub(crate) client: Client,
    jetstream: Context,
    pub(crate) work: Stream,
    pub(crate) results: Stream,
    pub(crate) objects: ObjectStore,
}

pub(crate) fn fresh_name() -> String {
    format!("{:032x}", rand::random::<u128>())
}

async fn client(url: &str, credentials: &Credentials) -> Result<Client> {
    let servers = url.split(',').map(str::parse).collect::<Result<Vec<ServerAddr>, _>>()?;
    let mut options = ConnectOptions::new().name("stepbox");
    if let Some(first) = servers.first() {
        let decoded = |text: &str| {
            url::form_urlencoded::parse(text.replace('+', "%2B").replace('&', "%26").replace('=', "%3D").as_bytes())
                .map(|(text, _)| text.into_owned())
                .collect::<String>()
        };
        options = match (first.username(), first.password()) {
            (Some(user), Some(password)) => options.user_and_password(decoded(user), decoded(password)),
            (Some(token), None) => options.token(decoded(token)),
            _ => options,
        };
    }
    if let Some(file) = &credentials.file {
        options = options.credentials_file(file).await.with_context(|| format!("--nats-creds {}", file.display()))?;
    }
    if let Some(file) = &credentials.root_certificates {
        options = options.add_root_certificates(file.clone()).require_tls(true);
    }
    if let Some((certificate, key)) = credentials.client_certificate.clone() {
        options = options.add_client_certificate(certificate, key).require_tls(true);
    }
    // Its text has its causes in it already.
    options.connect(servers).await.map_err(|error| anyhow!("{error}"))
}

impl Queue {
    /// Connects to the servers in `url`, and makes the streams if need be.
    pub async fn connect(url: &str, credentials: &Credentials, notices: fn(Notice<'_>)) -> Result<Self> {
        // The URL may hold a password.
        let client = client(url, credentials)
            .await
            .with_context(|| format!("cannot connect to NATS at {}", url.rsplit('@').next().unwrap_or(url)))?;
        Self::set_up(client, notices).await
    }

    /// Makes what is missing, as all is when a server comes back without its storage.
    pub(crate) async fn set_up(client: Client, notices: fn(Notice<'_>)) -> Result<Self> {
        let jetstream = jetstream::new(client.clone());
        let queue = |name: &str, kind: &str| {
            let (name, subjects, retention) =
                (name.to_owned(), vec![format!("{SUBJECTS}.{kind}.*")], RetentionPolicy::WorkQueue);
            jetstream.get_or_create_stream(stream::Config {
                name,
                subjects,
                retention,
                max_age: KEPT_FOR,
                ..Default::default()
            })
        };
        let set_up = async {
            let (work, results) = (queue(WORK, "work").await?, queue(RESULTS, "results").await?);
            let config = object_store::Config { bucket: OBJECTS.to_owned(), max_age: KEPT_FOR, ..Default::default() };
            let objects = match jetstream.get_object_store(OBJECTS).await {
                Ok(objects) => objects,
                Err(_) => jetstream.create_object_store(config).await?,
            };
            Ok::<_, anyhow::Error>((work, results, objects))
        };
        let (work, results, objects) =
            set_up.await.context("cannot set up JetStream; start the server as `nats-server -js`")?;
        Ok(Self { notices, client, jetstream, work, results, objects })
    }

    pub(crate) async fn consumer(stream: &Stream, name: &str, config: pull::Config) -> Result<PullConsumer> {
        Ok(stream
            .get_or_create_consumer(
                name,
                pull::Config { durable_name: Some(name.to_owned()), max_ack_pending: -1, ..config },
            )
            .await?)
    }

    pub(crate) async fn put(&self, name: &str, bytes: &[u8]) -> Result<()> {
        ensure!(bytes.len() as u64 <= MAX_OBJECT_BYTES, "a job, a chunk or its results may be at most 1GiB");
        Ok(self.objects.put(name, &mut &*bytes).await.map(drop)?)
    }

    /// `None` if there is no such object.
    pub(crate) async fn get<T: DeserializeOwned>(&self, name: &str) -> Result<Option<serde_json::Result<T>>> {
        let object = match self.objects.get(name).await {
            Err(error) if error.kind() == object_store::GetErrorKind::NotFound => return Ok(None),
            object => object?,
        };
        let mut bytes = Vec::new();
        tokio::time::timeout(Duration::from_secs(120), object.take(MAX_OBJECT_BYTES).read_to_end(&mut bytes)).await??;
        Ok(Some(serde_json::from_slice(&bytes)))
    }

    /// Sends `content`, and waits until the server has stored it.
    pub(crate) async fn send(&self, kind: &str, batch: &str, content: &impl Serialize) -> Result<()> {
        let mut payload = serde_json::to_vec(&Parcel::Here(content))?;
        if payload.len() + 1024 > self.client.server_info().max_payload {
            let name = format!("{batch}.{}", fresh_name());
            self.put(&name, &serde_json::to_vec(content)?).await?;
            payload = serde_json::to_vec(&Parcel::<()>::Stored(name))?;
        }
        self.jetstream.publish(format!("{SUBJECTS}.{kind}.{batch}"), payload.into()).await?.await?;
        Ok(())
    }

    /// The content of a message, and the object to remove once that is dealt with. `None` if it can never be read.
    pub(crate) async fn unpack<T: DeserializeOwned>(&self, payload: &[u8]) -> Result<Option<(T, Option<String>)>> {
        Ok(match serde_json::from_slice(payload) {
            Ok(Parcel::Here(content)) => Some((content, None)),
            Ok(Parcel::Stored(name)) => {
                self.get(&name).await?.and_then(Result::ok).map(|content| (content, Some(name)))
            }
            Err(_) => None,
        })
    }

    /// What is left after a failure here only takes up room until it expires.
    pub(crate) async fn settle(&self, message: &jetstream::Message, object: Option<String>) {
        let _ = message.ack().await;
        if let Some(name) = object {
            let _ = self.objects.delete(name).await;
        }
    }
}
