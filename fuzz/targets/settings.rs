//! Limits, mounts and host patterns are read or refused, and no pattern opens a special address.
#![no_main]

use stepbox_policy::{Limits, Mount, Network, special_range};
use url::{Host, Url};

libfuzzer_sys::fuzz_target!(|text: &str| {
    let (setting, url) = text.split_once('\n').unwrap_or((text, text));
    for name in ["fuel", "timeout", "memory"] {
        drop(Limits::default().set(name, setting));
    }
    drop(setting.parse::<Mount>());
    let mut network = Network::default();
    drop((network.allow(setting), network.allow("*")));
    let Ok(url) = Url::parse(url) else { return };
    let address = match url.host() {
        Some(Host::Ipv4(address)) => address.into(),
        Some(Host::Ipv6(address)) => address.into(),
        _ => return drop(network.check(&url)),
    };
    assert!(special_range(address).is_none() || network.check(&url).is_err());
});
