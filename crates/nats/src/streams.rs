//! Finds or makes the streams, with as many replicas and as much room as the server allows.

use std::collections::HashMap;
use std::time::Duration;

use async_nats::jetstream::stream::{Config, DiscardPolicy, RetentionPolicy, Stream};
use async_nats::jetstream::{Context, ErrorCode};
use serde::Deserialize;

use crate::fault::{Cause, Fault};
use crate::store::Store;

pub(crate) const BUCKET: &str = "STEPBOX_OBJECTS";
/// The version in it keeps releases that cannot read each other's messages apart.
pub(crate) const SUBJECTS: &str = "stepbox.v1";
/// What a batch that died has left behind goes after this long.
pub(crate) const KEPT_FOR: Duration = Duration::from_secs(7 * 86_400);
/// The fewest that outlive the loss of a node.
pub(crate) const SAFE_REPLICAS: usize = 3;
const MIN_STREAM_BYTES: i64 = 64 << 10;

/// The size of a stream in an account that requires one.
#[derive(Clone, Copy)]
struct Share {
    /// The account's storage is divided by this.
    divisor: i64,
    max_bytes: i64,
}

/// Together they take half of the account, which may have other uses.
const QUEUE_SHARE: Share = Share { divisor: 8, max_bytes: 256 << 20 };
const OBJECTS_SHARE: Share = Share { divisor: 4, max_bytes: 4 << 30 };

/// The library's own type cannot read the answer of a 2.9 server.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Account {
    limits: AccountLimits,
    /// Limits for each number of replicas, as `R1` and `R3`.
    tiers: HashMap<String, Account>,
}

/// Only a positive number is a limit.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(default)]
struct AccountLimits {
    max_storage: i64,
    storage_max_stream_bytes: i64,
}

impl Account {
    /// Limits that cannot be read count as none. The server's refusals then show them.
    async fn read(jetstream: &Context) -> Self {
        jetstream.request("INFO", &()).await.unwrap_or_default()
    }

    /// The most that one replica of a stream should hold.
    fn bytes_for(&self, share: Share, replicas: usize) -> Option<i64> {
        let limits = self.tiers.get(&format!("R{replicas}")).unwrap_or(self).limits;
        let part = limits.max_storage / share.divisor / replicas.max(1) as i64;
        [part, limits.storage_max_stream_bytes].into_iter().filter(|bytes| *bytes > 0).min()
    }
}

#[derive(Clone)]
pub(crate) struct Streams {
    pub(crate) work: Store,
    pub(crate) results: Store,
    pub(crate) objects: Store,
}

impl Streams {
    /// Makes what is missing, and raises the replicas of what exists to `replicas`.
    pub(crate) async fn open(jetstream: &Context, replicas: Option<usize>) -> Result<Self, Fault> {
        // A stream that is full must refuse new messages: the old ones are rows that nobody has seen yet.
        let common = Config { max_age: KEPT_FOR, discard: DiscardPolicy::New, ..Default::default() };
        let queue = |name: &str, kind: &str| Config {
            name: name.to_owned(),
            subjects: vec![format!("{SUBJECTS}.{kind}.*")],
            retention: RetentionPolicy::WorkQueue,
            ..common.clone()
        };
        let bucket = Config {
            name: format!("OBJ_{BUCKET}"),
            subjects: vec![format!("$O.{BUCKET}.C.>"), format!("$O.{BUCKET}.M.>")],
            allow_rollup: true,
            allow_direct: true,
            ..common.clone()
        };
        let opener = Opener { jetstream, account: Account::read(jetstream).await, replicas };
        // The largest first, in case that other streams have left little room.
        let objects = opener.open(bucket, OBJECTS_SHARE).await?;
        let work = opener.open(queue("STEPBOX_WORK", "work"), QUEUE_SHARE).await?;
        let results = opener.open(queue("STEPBOX_RESULTS", "results"), QUEUE_SHARE).await?;
        Ok(Self { work, results, objects })
    }

    /// The fewest and the most replicas that one of them has.
    pub(crate) fn replicas(&self) -> (usize, usize) {
        let mut counts = [&self.work, &self.results, &self.objects].map(|store| store.config().num_replicas);
        counts.sort_unstable();
        (counts[0], counts[2])
    }

    /// Whether they are in a cluster, and yet the loss of one node can stop them.
    pub(crate) fn lack_replicas(&self) -> bool {
        self.work.is_in_cluster() && self.replicas().0 < SAFE_REPLICAS
    }
}

struct Opener<'a> {
    jetstream: &'a Context,
    account: Account,
    replicas: Option<usize>,
}

impl Opener<'_> {
    async fn open(&self, config: Config, share: Share) -> Result<Store, Fault> {
        let name = format!("the stream {}", config.name);
        let opened = match self.replicas {
            Some(replicas) => self.with_at_least(replicas, &config, share).await,
            None => match self.get_or_create(SAFE_REPLICAS, &config, share).await {
                // If something else than the replicas is refused, the second refusal names it.
                Err(fault) if fault.cause != Cause::Away => self.get_or_create(1, &config, share).await,
                opened => opened,
            },
        };
        opened.map_err(|fault| fault.about(name))
    }

    async fn with_at_least(&self, replicas: usize, config: &Config, share: Share) -> Result<Store, Fault> {
        let refusal = |fault: Fault| match fault.cause {
            Cause::Away => fault,
            _ => fault.about(format!("cannot have --nats-replicas {replicas}")),
        };
        let store = self.get_or_create(replicas, config, share).await.map_err(refusal)?;
        if store.config().num_replicas >= replicas {
            return Ok(store);
        }
        // A lone 2.9 server accepts the update, and then reports replicas that it does not have.
        if !store.is_in_cluster() {
            return Err(refusal(Fault::new(Cause::Refused, "the server is not part of a cluster")));
        }
        // Its consumers follow by themselves.
        let raised = Config { num_replicas: replicas, ..store.config().clone() };
        self.jetstream.update_stream(raised).await.map_err(|error| refusal(Fault::from(error)))?;
        self.get_or_create(replicas, config, share).await
    }

    async fn get_or_create(&self, replicas: usize, config: &Config, share: Share) -> Result<Store, Fault> {
        let mut config = Config { num_replicas: replicas, ..config.clone() };
        loop {
            let fault = match self.jetstream.get_or_create_stream(config.clone()).await {
                Ok(stream) => return Ok(self.store(stream, share)),
                Err(error) => Fault::from(error),
            };
            let lacks_room = fault.cause == Cause::Full || fault.code == Some(ErrorCode::CLUSTER_NO_PEERS);
            if fault.code == Some(ErrorCode::STREAM_MAX_BYTES_REQUIRED) && config.max_bytes == 0 {
                config.max_bytes = self.account.bytes_for(share, replicas).unwrap_or(i64::MAX).min(share.max_bytes);
            } else if lacks_room && config.max_bytes >= 2 * MIN_STREAM_BYTES {
                // The server does not tell how much other streams have reserved.
                config.max_bytes /= 2;
            } else {
                return Err(fault);
            }
        }
    }

    fn store(&self, stream: Stream, share: Share) -> Store {
        let config = &stream.cached_info().config;
        let limit = match config.max_bytes {
            own @ 1.. => Some(own),
            _ => self.account.bytes_for(share, config.num_replicas),
        };
        let capacity = limit.and_then(|bytes| usize::try_from(bytes).ok()).unwrap_or(usize::MAX);
        Store { jetstream: self.jetstream.clone(), stream, capacity }
    }
}
