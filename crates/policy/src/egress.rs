//! Decides which URLs a step may call.

use std::fmt;
use std::net::IpAddr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{ErrorKind, Fix, InvalidSetting, StepError, special_range};

/// `HOST[:PORT]`, where the host may also be `*.example.com` (its subdomains) or `*`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    hosts: Hosts,
    port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
enum Hosts {
    Any,
    SubdomainsOf(String),
    Exactly(Host),
}

impl HostPattern {
    /// Whether `url` has this host and port.
    pub fn matches(&self, url: &Url) -> bool {
        let host_matches = match (&self.hosts, url.host().map(|host| canonical(host.to_owned()))) {
            (Hosts::Any, Some(_)) => true,
            (Hosts::SubdomainsOf(parent), Some(Host::Domain(name))) => is_subdomain(&name, parent),
            (Hosts::Exactly(expected), Some(host)) => *expected == host,
            _ => false,
        };
        host_matches && self.port.is_none_or(|port| Some(port) == url.port_or_known_default())
    }
}

fn is_subdomain(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|labels| labels.ends_with('.'))
}

fn canonical(host: Host) -> Host {
    match host {
        Host::Domain(name) => Host::Domain(name.trim_end_matches('.').to_owned()),
        address => address,
    }
}

/// What sort of special host this is, as far as that shows without a look-up.
fn special_host(host: &Host) -> Option<&'static str> {
    match host {
        Host::Domain(name) => (name == "localhost" || is_subdomain(name, "localhost")).then_some("loopback"),
        Host::Ipv4(address) => special_range((*address).into()),
        Host::Ipv6(address) => special_range((*address).into()),
    }
}

impl FromStr for HostPattern {
    type Err = InvalidSetting;

    fn from_str(text: &str) -> Result<Self, InvalidSetting> {
        let invalid = |why: &str| InvalidSetting(format!("`{text}` is not a host pattern: {why}"));
        if text.contains(['/', '@']) {
            return Err(invalid("give only HOST or HOST:PORT, with no scheme, user or path"));
        }
        let (host, port) = match text.trim().rsplit_once(':').filter(|(_, port)| !port.ends_with(']')) {
            Some((host, _)) if host.contains(':') && !host.starts_with('[') => {
                return Err(invalid("write an IPv6 address in brackets, like [::1]:8080"));
            }
            Some((host, port)) => {
                (host, Some(port.parse().map_err(|_| invalid("the port must be a number up to 65535"))?))
            }
            None => (text.trim(), None),
        };
        // Judged after parsing, which decodes: `%2A` must not be stored as `*` and read back as a wildcard.
        let parse = |host: &str| match Host::parse(host) {
            Ok(Host::Domain(name))
                if name.contains(['*', ','])
                    || name.strip_suffix('.').unwrap_or(&name).split('.').any(str::is_empty) =>
            {
                Err(invalid("write one host; a wildcard is `*` or `*.example.com`"))
            }
            parsed => parsed.map(canonical).map_err(|error| invalid(&error.to_string())),
        };
        let hosts = match host.strip_prefix("*.") {
            _ if host == "*" => Hosts::Any,
            Some(parent) => match parse(parent)? {
                Host::Domain(name) => Hosts::SubdomainsOf(name),
                _ => return Err(invalid("an address has no subdomains")),
            },
            None => Hosts::Exactly(parse(host)?),
        };
        Ok(Self { hosts, port })
    }
}

impl fmt::Display for HostPattern {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.hosts {
            Hosts::Any => write!(formatter, "*"),
            Hosts::SubdomainsOf(parent) => write!(formatter, "*.{parent}"),
            Hosts::Exactly(host) => write!(formatter, "{host}"),
        }?;
        self.port.map_or(Ok(()), |port| write!(formatter, ":{port}"))
    }
}

impl TryFrom<String> for HostPattern {
    type Error = InvalidSetting;

    fn try_from(text: String) -> Result<Self, InvalidSetting> {
        text.parse()
    }
}

impl From<HostPattern> for String {
    fn from(pattern: HostPattern) -> Self {
        pattern.to_string()
    }
}

/// The network allowlist. The default allows nothing.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(default)]
pub struct Network {
    public: Vec<HostPattern>,
    private: Vec<HostPattern>,
}

/// Permission to call one URL.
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

impl Network {
    /// Each pattern that is allowed, as it would be written.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn patterns(&self) -> Vec<String> {
        self.public.iter().chain(&self.private).cloned().map(String::from).collect()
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

    /// Decides on `url` without resolving its name.
    #[doc(hidden)] // For the other stepbox crates.
    pub fn check(&self, url: &Url) -> Result<Permit, Denied> {
        let (Some(host), "http" | "https") = (url.host(), url.scheme()) else {
            return Err(Denied(
                format!("`{}:` URLs cannot be called; a step can use only http and https", url.scheme()),
                None,
            ));
        };
        let host = canonical(host.to_owned());
        let port = url.port_or_known_default().unwrap_or_default();
        if !url.username().is_empty() || url.password().is_some() {
            return Err(Denied(
                format!(
                    "the URL for {host}:{port} holds a user name or password; send them in an Authorization header"
                ),
                None,
            ));
        }
        if self.private.iter().any(|pattern| pattern.matches(url)) {
            return Ok(Permit::AnyAddress);
        }
        if let Some(range) = special_host(&host) {
            let cause = format!("{host}:{port} is blocked because it is in the {range} range");
            return Err(Denied::with_fix(cause, Fix::AllowPrivate { host: format!("{host}:{port}") }));
        }
        if self.public.iter().any(|pattern| pattern.matches(url)) {
            return Ok(Permit::PublicAddresses);
        }
        let rule = if url.port().is_some() { format!("{host}:{port}") } else { host.to_string() };
        Err(Denied::with_fix(format!("{host}:{port} is not on the network allowlist"), Fix::AllowNet { host: rule }))
    }

    /// Decides on one address that the name of `url` resolved to, under [`Permit::PublicAddresses`].
    #[doc(hidden)] // For the other stepbox crates.
    pub fn check_resolved(url: &Url, address: IpAddr) -> Result<(), Denied> {
        let Some(range) = special_range(address) else { return Ok(()) };
        let (host, port) = (url.host_str().unwrap_or_default(), url.port_or_known_default().unwrap_or_default());
        let cause = format!("{host}:{port} is blocked because it resolves to an address in the {range} range");
        Err(Denied::with_fix(cause, Fix::AllowPrivate { host: format!("{host}:{port}") }))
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
