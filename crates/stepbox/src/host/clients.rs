//! HTTP clients that connect only to addresses that have been checked.

use std::convert::Infallible;
use std::error::Error;
use std::net::{IpAddr, SocketAddr};
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::Duration;

use bytes::Bytes;
use futures::future::BoxFuture;
use http_body_util::combinators::BoxBody;
use hyper_rustls::{HttpsConnector, HttpsConnectorBuilder};
use hyper_util::client::legacy::connect::HttpConnector;
use hyper_util::client::legacy::connect::dns::Name;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use rustls::ClientConfig;
use rustls::client::Resumption;
use stepbox_policy::{Network, Permit, special_range};

use super::client_cache::ClientCache;
use super::storage::Buckets;
use super::tls::TlsConfigs;
use crate::StepError;

const MAX_IDLE_PER_HOST: usize = 16;
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);
const KEEPALIVE: Duration = Duration::from_secs(15);
/// Each unread response takes up to 2 MiB of it, so three would use up the default, and stall the rest.
const HTTP2_CONNECTION_WINDOW: u32 = 1 << 30;

pub(super) type RequestBody = BoxBody<Bytes, Infallible>;
/// It uses no proxy, follows no redirect, and sends a request's target as it is given.
pub(super) type Client = hyper_util::client::legacy::Client<HttpsConnector<HttpConnector<Resolver>>, RequestBody>;

/// Each policy has a client of its own, so that no connection is shared between policies.
#[derive(Default)]
pub(crate) struct HttpClients {
    http: ClientCache<Policy, Client>,
    pub(super) tls: TlsConfigs,
    pub(super) buckets: Buckets,
}

type Policy = (Network, Permit, Option<Arc<str>>);

impl HttpClients {
    pub(super) async fn get(
        &self,
        network: &Network,
        permit: Permit,
        certificates: Option<&Arc<str>>,
    ) -> Result<Client, StepError> {
        let policy = (network.clone(), permit, certificates.cloned());
        self.http.get_or_make(policy, async { Ok(build(permit, self.tls.get(certificates).await?)) }).await
    }
}

fn build(permit: Permit, mut tls: ClientConfig) -> Client {
    tls.resumption = Resumption::default();
    let mut tcp = HttpConnector::new_with_resolver(Resolver(permit));
    tcp.enforce_http(false);
    tcp.set_nodelay(true);
    tcp.set_keepalive(Some(KEEPALIVE));
    let connector = HttpsConnectorBuilder::new().with_tls_config(tls).https_or_http().enable_all_versions();
    hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .http2_initial_connection_window_size(HTTP2_CONNECTION_WINDOW)
        .pool_timer(TokioTimer::new())
        .pool_max_idle_per_host(MAX_IDLE_PER_HOST)
        .pool_idle_timeout(IDLE_TIMEOUT)
        .build(connector.wrap_connector(tcp))
}

/// A name resolved to an address that is not public.
#[derive(Debug, thiserror::Error)]
#[error("the name resolves to a special address")]
pub(super) struct SpecialAddress(pub(super) IpAddr);

/// The client dials exactly what this returns, so no second look-up can give another answer.
#[derive(Clone)]
pub(super) struct Resolver(Permit);

impl tower_service::Service<Name> for Resolver {
    type Response = std::vec::IntoIter<SocketAddr>;
    type Error = Box<dyn Error + Send + Sync>;
    type Future = BoxFuture<'static, Result<Self::Response, Self::Error>>;

    fn poll_ready(&mut self, _context: &mut Context<'_>) -> Poll<Result<(), Self::Error>> {
        Poll::Ready(Ok(()))
    }

    fn call(&mut self, name: Name) -> Self::Future {
        let permit = self.0;
        Box::pin(async move {
            let addresses = tokio::net::lookup_host((name.as_str(), 0)).await?.collect();
            Ok(if permit == Permit::AnyAddress { addresses } else { only_public(addresses)? }.into_iter())
        })
    }
}

fn only_public(addresses: Vec<SocketAddr>) -> Result<Vec<SocketAddr>, SpecialAddress> {
    match addresses.iter().find(|address| special_range(address.ip()).is_some()) {
        Some(special) => Err(SpecialAddress(special.ip())),
        None => Ok(addresses),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn one_special_address_among_public_ones_refuses_the_name() {
        let addresses = |list: &[&str]| list.iter().map(|address| address.parse().unwrap()).collect::<Vec<_>>();
        assert_eq!(only_public(addresses(&["11.0.0.1:0", "10.0.0.1:0"])).unwrap_err().0, IpAddr::from([10, 0, 0, 1]));
        assert_eq!(only_public(addresses(&["11.0.0.1:0"])).unwrap(), addresses(&["11.0.0.1:0"]));
    }
}
