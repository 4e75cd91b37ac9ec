//! Decides which URLs a step may call, and where it may open a socket.

use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use url::Url;

use crate::hosts::{Hosts, special_host};
use crate::{Endpoint, ErrorKind, Fix, HostPattern, InvalidSetting, StepError, special_range};

/// The network allowlist. The default allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    public: Vec<HostPattern>,
    private: Vec<HostPattern>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    tcp: Vec<HostPattern>,
}

/// Permission to call one URL, or to open one socket.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Permit {
    /// Only if every address that the name resolves to passes [`Network::check_resolved`].
    PublicAddresses,
    /// Wherever the name leads.
    AnyAddress,
}

/// A refusal. The text names the host, the rule and the flag that would allow the call.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{0}")]
pub struct Denied(String, Option<Fix>);

impl Denied {
    fn with_fix(cause: String, fix: Fix) -> Self {
        Self(format!("{cause}; {fix}"), Some(fix))
    }
}

#[doc(hidden)] // For the other stepbox crates.
impl From<Denied> for StepError {
    fn from(denied: Denied) -> Self {
        Self { fix: denied.1.map(Box::new), ..Self::new(ErrorKind::Denied, denied.0) }
    }
}

impl Endpoint {
    /// Decides on one address that the name resolved to, under [`Permit::PublicAddresses`].
    pub fn check_resolved(&self, address: IpAddr) -> Result<(), Denied> {
        let Some(range) = special_range(address) else { return Ok(()) };
        let cause = format!("{self} is blocked because it resolves to an address in the {range} range");
        Err(Denied::with_fix(cause, Fix::AllowPrivate { host: self.to_string() }))
    }

    fn check_not_special(&self) -> Result<(), Denied> {
        let Some(range) = special_host(&self.host) else { return Ok(()) };
        let cause = format!("{self} is blocked because it is in the {range} range");
        Err(Denied::with_fix(cause, Fix::AllowPrivate { host: self.to_string() }))
    }
}

impl Network {
    /// Each pattern that is allowed, as it would be written.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn patterns(&self) -> Vec<String> {
        self.public.iter().chain(&self.private).cloned().map(String::from).collect()
    }

    /// The same for sockets.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn tcp_patterns(&self) -> Vec<String> {
        self.tcp.iter().cloned().map(String::from).collect()
    }

    /// Allows the public addresses of `HOST[:PORT]`, `*.example.com` or `*`.
    pub fn allow(&mut self, pattern: &str) -> Result<(), InvalidSetting> {
        let pattern: HostPattern = pattern.parse()?;
        if let Hosts::Exactly(host) = &pattern.hosts
            && let Some(range) = special_host(host)
        {
            let port = pattern.port.map_or("PORT".to_owned(), |port| port.to_string());
            return Err(InvalidSetting(format!(
                "{host} is in the {range} range, which --allow-net never reaches; use --allow-private {host}:{port}"
            )));
        }
        self.public.push(pattern);
        Ok(())
    }

    /// Allows one `HOST:PORT`, even if it is or resolves to a loopback or private address.
    pub fn allow_private(&mut self, host_and_port: &str) -> Result<(), InvalidSetting> {
        let pattern @ HostPattern { hosts: Hosts::Exactly(_), port: Some(_) } = host_and_port.parse()? else {
            return Err(InvalidSetting(format!(
                "--allow-private takes one host with its port, like 127.0.0.1:8080, not `{host_and_port}`"
            )));
        };
        self.private.push(pattern);
        Ok(())
    }

    /// Allows sockets to `HOST:PORT`, where the host may also be `*.example.com` or `*`.
    /// A loopback or private address needs [`Network::allow_private`] as well.
    pub fn allow_tcp(&mut self, host_and_port: &str) -> Result<(), InvalidSetting> {
        let pattern @ HostPattern { port: Some(_), .. } = host_and_port.parse()? else {
            return Err(InvalidSetting(format!(
                "--allow-tcp takes a host with its port, like db.example.com:5432, not `{host_and_port}`"
            )));
        };
        self.tcp.push(pattern);
        Ok(())
    }

    /// Decides on a socket to `endpoint` without resolving its name.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn check_tcp(&self, endpoint: &Endpoint) -> Result<Permit, Denied> {
        let is_private = self.private.iter().any(|pattern| pattern.covers(endpoint));
        if !self.tcp.iter().any(|pattern| pattern.covers(endpoint)) {
            let also_private = !is_private && special_host(&endpoint.host).is_some();
            let fix = Fix::AllowTcp { host: endpoint.to_string(), also_private };
            return Err(Denied::with_fix(format!("a TCP connection to {endpoint} is not granted"), fix));
        }
        if is_private { Ok(Permit::AnyAddress) } else { endpoint.check_not_special().map(|()| Permit::PublicAddresses) }
    }

    /// Decides on `url` without resolving its name.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn check(&self, url: &Url) -> Result<Permit, Denied> {
        let (Some(endpoint), "http" | "https") = (Endpoint::of_url(url), url.scheme()) else {
            return Err(Denied(
                format!("`{}:` URLs cannot be called; a step can use only http and https", url.scheme()),
                None,
            ));
        };
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Denied(
                format!("the URL for {endpoint} holds a user name or password; send them in an Authorization header"),
                None,
            ));
        }
        if self.private.iter().any(|pattern| pattern.covers(&endpoint)) {
            return Ok(Permit::AnyAddress);
        }
        endpoint.check_not_special()?;
        if self.public.iter().any(|pattern| pattern.covers(&endpoint)) {
            return Ok(Permit::PublicAddresses);
        }
        let rule = if url.port().is_some() { endpoint.to_string() } else { endpoint.host.to_string() };
        Err(Denied::with_fix(format!("{endpoint} is not on the network allowlist"), Fix::AllowNet { host: rule }))
    }

    /// Decides on one address that the name of `url` resolved to, under [`Permit::PublicAddresses`].
    #[doc(hidden)] // For the other stepbox crates.
    pub fn check_resolved(url: &Url, address: IpAddr) -> Result<(), Denied> {
        Endpoint::of_url(url).map_or(Ok(()), |endpoint| endpoint.check_resolved(address))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn check(public: &[&str], private: &[&str], url: &str) -> Result<Permit, String> {
        let mut network = Network::default();
        public.iter().for_each(|pattern| network.allow(pattern).unwrap());
        private.iter().for_each(|pattern| network.allow_private(pattern).unwrap());
        network.check(&url.parse().unwrap()).map_err(|denied| denied.0)
    }

    #[test]
    fn nothing_is_allowed_by_default_and_the_refusal_names_the_flag() {
        assert!(check(&[], &[], "https://api.example.com/x").unwrap_err().ends_with("--allow-net api.example.com"));
        assert!(check(&[], &[], "http://example.com:81").unwrap_err().ends_with("--allow-net example.com:81"));
    }

    #[test]
    fn names_match_on_label_boundaries_whatever_their_spelling() {
        for (pattern, url, allowed) in [
            ("Example.COM", "https://example.com./", true),
            ("bücher.example", "https://xn--bcher-kva.example/", true),
            ("example.com", "https://sub.example.com/", false),
            ("*.example.com", "https://a.b.example.com/", true),
            ("*.example.com", "https://example.com/", false),
            ("*.example.com", "https://badexample.com/", false),
            ("example.com", "https://example.com.evil.test/", false),
            ("example.com:443", "https://example.com/", true),
            ("example.com:443", "http://example.com/", false),
            ("example.com", "https://user@example.com/", false),
            ("*", "ftp://example.com/", false),
        ] {
            assert_eq!(check(&[pattern], &[], url).is_ok(), allowed, "{pattern} {url}");
        }
    }

    #[test]
    fn a_wildcard_never_reaches_a_special_address_in_any_notation() {
        for host in [
            "127.0.0.1",
            "2130706433",
            "0x7f.1",
            "0177.0.0.1",
            "[::1]",
            "[::ffff:a00:1]",
            "LOCALHOST.",
            "a.localhost",
            "0",
        ] {
            assert!(check(&["*"], &[], &format!("http://{host}/")).unwrap_err().contains("--allow-private"), "{host}");
        }
    }

    #[test]
    fn allow_private_opens_one_port_and_is_enough_by_itself() {
        assert_eq!(check(&[], &["127.0.0.1:80"], "http://127.1/"), Ok(Permit::AnyAddress));
        assert_eq!(check(&[], &["[::1]:80"], "http://[::1]/"), Ok(Permit::AnyAddress));
        assert!(check(&["*"], &["127.0.0.1:80"], "http://127.0.0.1:81/").is_err());
    }

    #[test]
    fn an_allowed_name_may_not_resolve_to_a_special_address() {
        let url = "https://db.example.com/".parse().unwrap();
        let refusal = Network::check_resolved(&url, [10, 0, 0, 7].into()).unwrap_err();
        assert!(refusal.0.ends_with("--allow-private db.example.com:443"));
        assert_eq!(Network::check_resolved(&url, [11, 0, 0, 7].into()), Ok(()));
    }

    fn check_tcp(tcp: &[&str], private: &[&str], host: &str, port: u16) -> Result<Permit, String> {
        let mut network = Network::default();
        network.allow("*").unwrap();
        tcp.iter().for_each(|pattern| network.allow_tcp(pattern).unwrap());
        private.iter().for_each(|pattern| network.allow_private(pattern).unwrap());
        network.check_tcp(&Endpoint::new(host, port).unwrap()).map_err(|denied| denied.0)
    }

    #[test]
    fn a_socket_needs_a_grant_of_its_own_with_the_port() {
        assert!(check_tcp(&[], &[], "db.example.com", 5432).unwrap_err().ends_with("--allow-tcp db.example.com:5432"));
        assert!(check_tcp(&[], &["[::1]:1"], "::1", 1).unwrap_err().ends_with("--allow-tcp [::1]:1"));
        assert!(check_tcp(&[], &[], "::1", 1).unwrap_err().ends_with("--allow-tcp [::1]:1 --allow-private [::1]:1"));
        assert_eq!(check_tcp(&["*.example.com:25"], &[], "Mail.Example.com.", 25), Ok(Permit::PublicAddresses));
        assert!(check_tcp(&["*.example.com:25"], &[], "mail.example.com", 26).is_err());
        assert!(Network::default().allow_tcp("db.example.com").is_err());
    }

    #[test]
    fn a_socket_to_a_special_address_needs_both_grants_in_any_notation() {
        for host in ["127.0.0.1", "2130706433", "0x7f.1", "::1", "::ffff:a00:1", "LOCALHOST.", "0", "10.1"] {
            assert!(check_tcp(&["*:80"], &[], host, 80).unwrap_err().contains("--allow-private"), "{host}");
        }
        assert_eq!(check_tcp(&["127.0.0.1:80"], &["127.0.0.1:80"], "127.1", 80), Ok(Permit::AnyAddress));
    }

    #[test]
    fn a_grant_for_sockets_allows_no_http() {
        let mut network = Network::default();
        network.allow_tcp("example.com:443").unwrap();
        assert!(network.check(&"https://example.com/".parse().unwrap()).is_err());
    }

    #[test]
    fn rules_that_cannot_work_are_refused_when_they_are_read() {
        let mut network = Network::default();
        assert!(network.allow("localhost:3000").unwrap_err().0.ends_with("--allow-private localhost:3000"));
        for pattern in ["https://example.com", "a.*.com", "a.com,b.com", "example.com:http", "::1", ""] {
            assert!(network.allow(pattern).is_err(), "{pattern}");
        }
        for pattern in ["%2A", "＊", "%2A.example.com", ".example.com", "127.0.0.1..", "*.11.0.0.1", "*.."] {
            assert!(network.allow(pattern).is_err(), "{pattern}");
        }
        for pattern in ["127.0.0.1", "*:80", "*.internal:80"] {
            assert!(network.allow_private(pattern).is_err(), "{pattern}");
        }
    }
}
