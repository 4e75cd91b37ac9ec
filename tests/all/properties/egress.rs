//! The egress rules, as pure decisions: nothing here resolves a name or opens a socket.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use rand::rngs::ChaCha8Rng;
use rand::{RngExt, SeedableRng};
use serde_json::json;
use stepbox_policy::{Network, Permit};
use url::Url;

use super::pick;

const SPECIAL_V4: &str = "0.0.0.0/8 10.0.0.0/8 100.64.0.0/10 127.0.0.0/8 168.63.129.16/32 169.254.0.0/16 172.16.0.0/12 \
    192.0.0.0/24 192.0.2.0/24 192.88.99.0/24 192.168.0.0/16 198.18.0.0/15 198.51.100.0/24 203.0.113.0/24 224.0.0.0/3";
const SPECIAL_V6: &str = "::/3 4000::/2 8000::/1 2001::/23 2001:db8::/32 2002::/16 3fff::/20";

fn ranges(list: &str) -> Vec<(u128, u128)> {
    let range = |text: &str| {
        let (start, prefix) = text.split_once('/').unwrap();
        let (start, bits) = match start.parse::<IpAddr>().unwrap() {
            IpAddr::V4(start) => (u128::from(start.to_bits()), 32),
            IpAddr::V6(start) => (start.to_bits(), 128),
        };
        (start, start + ((1_u128 << (bits - prefix.parse::<u32>().unwrap())) - 1))
    };
    list.split_whitespace().map(range).collect()
}

/// At any distance from the edge of a range, with small ones as likely as large ones.
fn near_an_edge(random: &mut ChaCha8Rng, ranges: &[(u128, u128)], bits: u32) -> u128 {
    let (first, last) = pick(random, ranges);
    let distance = random.random::<u128>() >> random.random_range(128 - bits..128);
    let edge = pick(random, &[first, last]);
    pick(random, &[edge.wrapping_add(distance), edge.wrapping_sub(distance)]) & (u128::MAX >> (128 - bits))
}

#[test]
fn an_address_is_judged_by_its_range_in_every_notation() {
    let (mut random, mut everything) = (ChaCha8Rng::seed_from_u64(3), Network::default());
    everything.allow("*").unwrap();
    let named: Url = "https://name.example/".parse().unwrap();
    let check = |host: &str, address: IpAddr, is_special: bool| {
        let url = format!("http://{host}/").parse().unwrap();
        assert_eq!(everything.check(&url).is_err(), is_special, "{host}");
        assert_eq!(Network::check_resolved(&named, address).is_err(), is_special, "{address}");
        assert_eq!(Network::default().allow(host).is_err(), is_special, "{host}");
        assert!(Network::default().check(&url).is_err(), "{host}");
    };
    let (v4, v6) = (ranges(SPECIAL_V4), ranges(SPECIAL_V6));
    let within =
        |ranges: &[(u128, u128)], bits: u128| ranges.iter().any(|(first, last)| (*first..=*last).contains(&bits));
    for _ in 0..3000 {
        let bits = near_an_edge(&mut random, &v4, 32);
        let (address, is_special) = (Ipv4Addr::from_bits(bits as u32), within(&v4, bits));
        let [a, b, c, d] = address.octets();
        let short = format!("{a}.{}", bits & 0xff_ffff);
        for host in
            [format!("{address}."), format!("{bits}"), format!("{bits:#x}"), format!("0{a:o}.{b:#x}.{c}.{d}"), short]
        {
            check(&host, address.into(), is_special);
        }
        for wrapped in [address.to_ipv6_mapped(), Ipv6Addr::from_bits((0x0064_ff9b_u128 << 96) | bits)] {
            check(&format!("[{wrapped}]"), wrapped.into(), is_special);
        }
        let address = Ipv6Addr::from_bits(near_an_edge(&mut random, &v6, 128));
        if address.to_ipv4_mapped().is_none() {
            check(&format!("[{address}]"), address.into(), within(&v6, address.to_bits()));
        }
    }
}

/// Few, and ends of each other, so that near misses are common.
fn labels(random: &mut ChaCha8Rng, most: usize) -> Vec<&'static str> {
    (0..random.random_range(1..=most)).map(|_| pick(random, &["a", "ba", "bücher", "localhost"])).collect()
}

fn spelt(random: &mut ChaCha8Rng, labels: &[&str]) -> String {
    let name = labels.join(".");
    match random.random_range(0..4) {
        0 => name.to_uppercase(),
        1 => name.replace("bücher", "xn--bcher-kva"),
        2 => name + ".",
        _ => name,
    }
}

#[test]
fn a_name_is_allowed_exactly_when_a_rule_has_its_labels_and_port() {
    let (mut random, mut outcomes) = (ChaCha8Rng::seed_from_u64(4), std::collections::HashSet::new());
    for _ in 0..1000 {
        let (mut network, private) = (Network::default(), labels(&mut random, 2));
        network.allow_private(&format!("{}:8080", spelt(&mut random, &private))).unwrap();
        let mut rules = Vec::new();
        for _ in 0..random.random_range(0..4) {
            let (below, name) = (random.random::<bool>(), labels(&mut random, 2));
            let port = pick(&mut random, &[None, None, Some(443), Some(8080)]);
            let (start, end) = (if below { "*." } else { "" }, port.map(|port| format!(":{port}")).unwrap_or_default());
            let accepted = network.allow(&format!("{start}{}{end}", spelt(&mut random, &name))).is_ok();
            assert_eq!(accepted, below || !name.ends_with(&["localhost"]), "{name:?}");
            rules.push((below, name, port));
        }
        for _ in 0..20 {
            let name = labels(&mut random, 3);
            let (start, end, port) =
                pick(&mut random, &[("http", "", 80), ("https", "", 443), ("http", ":8080", 8080)]);
            let url = format!("{start}://{}{end}/a?b@a#@ba", spelt(&mut random, &name));
            let is_listed = rules.iter().any(|(below, rule, only)| {
                name.ends_with(rule) && (name.len() > rule.len()) == *below && only.is_none_or(|only| only == port)
            });
            let expected = if name == private && port == 8080 {
                Some(Permit::AnyAddress)
            } else {
                (is_listed && !name.ends_with(&["localhost"])).then_some(Permit::PublicAddresses)
            };
            assert_eq!(network.check(&url.parse().unwrap()).ok(), expected, "{url} under {network:?}");
            assert!(network.check(&url.replace("://", "://a@").parse().unwrap()).is_err(), "{url}");
            outcomes.insert(expected);
        }
    }
    assert_eq!(outcomes.len(), 3);
}

/// A resumed run reads its grants back from the store.
#[test]
fn whatever_is_accepted_as_a_rule_is_the_same_rule_after_it_is_stored() {
    const PIECES: [&str; 16] =
        ["*", "*.", ".", "a", "É", "11", "0x", ":", ":80", "[2606::1]", "%2A", "%2E", "＊", "。", " ", "11.0.0.1"];
    let (mut random, mut accepted) = (ChaCha8Rng::seed_from_u64(5), 0);
    for _ in 0..20_000 {
        let pattern: String = (0..random.random_range(1..5)).map(|_| pick(&mut random, &PIECES)).collect();
        let mut network = Network::default();
        if network.allow(&pattern).is_ok() {
            assert_eq!(serde_json::from_value::<Network>(json!(network)).ok(), Some(network), "{pattern}");
            accepted += 1;
        }
    }
    assert!(accepted > 1000, "{accepted}");
}
