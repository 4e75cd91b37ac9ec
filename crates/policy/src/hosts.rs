//! Hosts with their ports, and the patterns that stand for several.

use std::fmt;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use url::{Host, Url};

use crate::{InvalidSetting, special_range};

/// `HOST[:PORT]`, where the host may also be `*.example.com` (its subdomains) or `*`.
#[derive(Clone, Debug, PartialEq, Eq, Hash, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct HostPattern {
    pub(crate) hosts: Hosts,
    pub(crate) port: Option<u16>,
}

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Hosts {
    Any,
    SubdomainsOf(String),
    Exactly(Host),
}

impl HostPattern {
    /// Whether `url` has this host and port.
    pub fn matches(&self, url: &Url) -> bool {
        Endpoint::of_url(url).is_some_and(|endpoint| self.covers(&endpoint))
    }

    /// Whether `endpoint` has this host and port.
    pub fn covers(&self, Endpoint { host, port }: &Endpoint) -> bool {
        let host_matches = match (&self.hosts, host) {
            (Hosts::Any, _) => true,
            (Hosts::SubdomainsOf(parent), Host::Domain(name)) => is_subdomain(name, parent),
            (Hosts::SubdomainsOf(_), _) => false,
            (Hosts::Exactly(expected), host) => expected == host,
        };
        host_matches && self.port.is_none_or(|own| own == *port)
    }
}

/// A host and a port, in one spelling.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Endpoint {
    /// A name in lower case and in ASCII, or an address.
    pub host: Host,
    /// The port.
    pub port: u16,
}

impl Endpoint {
    /// `host` is a name, or an address in any notation. IPv6 needs no brackets.
    pub fn new(host: &str, port: u16) -> Result<Self, url::ParseError> {
        let host = host.parse().map(Host::Ipv6).or_else(|_| Host::parse(host))?;
        Ok(Self { host: canonical(host), port })
    }

    /// Where `url` leads.
    pub fn of_url(url: &Url) -> Option<Self> {
        Some(Self { host: canonical(url.host()?.to_owned()), port: url.port_or_known_default()? })
    }
}

impl fmt::Display for Endpoint {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "{}:{}", self.host, self.port)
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
pub(crate) fn special_host(host: &Host) -> Option<&'static str> {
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
