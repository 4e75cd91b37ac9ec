//! HTTP clients that connect only to addresses that have been checked.

use std::net::IpAddr;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use indexmap::IndexMap;
use reqwest::dns::{Addrs, Name, Resolve, Resolving};
use reqwest::{Certificate, Client};
use stepbox_policy::{Network, Permit, special_range};

use crate::tasks::locked;
use crate::{ErrorKind, StepError};

const MAX_CLIENTS: usize = 32;
const MAX_IDLE_PER_HOST: usize = 16;
const IDLE_TIMEOUT: Duration = Duration::from_secs(20);

/// Each policy has a client of its own, so that no connection is shared between policies.
#[derive(Default)]
pub(crate) struct HttpClients(Mutex<IndexMap<Policy, Client>>);

type Policy = (Network, Permit, Option<Arc<str>>);

impl HttpClients {
    pub(super) fn get(
        &self,
        network: &Network,
        permit: Permit,
        certificates: Option<&Arc<str>>,
    ) -> Result<Client, StepError> {
        let policy = (network.clone(), permit, certificates.cloned());
        let mut clients = locked(&self.0);
        if let Some(client) = clients.get(&policy) {
            return Ok(client.clone());
        }
        let client = build(permit, certificates.map_or("", |pem| pem)).map_err(|error| {
            StepError::new(ErrorKind::Host, format!("cannot set up HTTP: {:#}", anyhow::Error::new(error)))
        })?;
        if clients.len() >= MAX_CLIENTS {
            clients.shift_remove_index(0);
        }
        Ok(clients.entry(policy).or_insert(client).clone())
    }
}

fn build(permit: Permit, certificates: &str) -> reqwest::Result<Client> {
    // This fails only if the embedder has installed a provider, which is then used.
    #[expect(deprecated, reason = "the other provider adds minutes of C to the build, for post-quantum key exchange")]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let certificates = Certificate::from_pem_bundle(certificates.as_bytes())?;
    let builder = || {
        // A proxy would resolve names itself, and a followed redirect would skip the allowlist.
        let builder = Client::builder().no_proxy().redirect(reqwest::redirect::Policy::none()).referer(false);
        let builder = builder.gzip(true).deflate(true).no_brotli().no_zstd();
        let builder = builder.user_agent(concat!("stepbox/", env!("CARGO_PKG_VERSION")));
        let builder = builder.pool_max_idle_per_host(MAX_IDLE_PER_HOST).pool_idle_timeout(IDLE_TIMEOUT);
        if permit == Permit::AnyAddress { builder } else { builder.dns_resolver(PublicOnly) }
    };
    // A machine without root certificates can still use plain HTTP and a private CA.
    builder().tls_certs_merge(certificates.clone()).build().or_else(|_| builder().tls_certs_only(certificates).build())
}

/// A name resolved to an address that is not public.
#[derive(Debug, thiserror::Error)]
#[error("the name resolves to a special address")]
pub(super) struct SpecialAddress(pub(super) IpAddr);

/// The client dials exactly what this returns, so no second look-up can give another answer.
struct PublicOnly;

impl Resolve for PublicOnly {
    fn resolve(&self, name: Name) -> Resolving {
        Box::pin(async move {
            Ok(Box::new(only_public(tokio::net::lookup_host((name.as_str(), 0)).await?.collect())?.into_iter())
                as Addrs)
        })
    }
}

fn only_public(addresses: Vec<std::net::SocketAddr>) -> Result<Vec<std::net::SocketAddr>, SpecialAddress> {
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
