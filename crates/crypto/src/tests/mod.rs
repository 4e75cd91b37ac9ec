//! Tests through [`Query`], as a guest sends it. `tests/cases/javascript/crypto__*` compare the results with Node's.

mod damage;
mod limits;
mod vectors;

use serde_json::{Value, json};

use crate::Query;
use crate::bytes::Bytes;

/// Self-signed, for `a.test`, 127.0.0.1 and ::1.
const CERTIFICATE: &str = "\
    MIIBdzCCASmgAwIBAgIDAICqMAUGAytlcDAjMRAwDgYDVQQKDAdFeGFtcGxlMQ8wDQYDVQQDDAZhLnRlc3QwIBcNMjYxMjMxMDkxNTQyWhgPMjEy\
    NjEyMDcwOTE1NDJaMCMxEDAOBgNVBAoMB0V4YW1wbGUxDzANBgNVBAMMBmEudGVzdDAqMAUGAytlcAMhAPXmX3kuUHhrVt5EgvIPMt6GKWpGpgOU\
    E0UTmtp6f/bko34wfDAdBgNVHQ4EFgQUSeVhVuNz3v7LXFMU2NsL2GUSF6UwHwYDVR0jBBgwFoAUSeVhVuNz3v7LXFMU2NsL2GUSF6UwDwYDVR0T\
    AQH/BAUwAwEB/zApBgNVHREEIjAgggZhLnRlc3SHBH8AAAGHEAAAAAAAAAAAAAAAAAAAAAEwBQYDK2VwA0EAKTIz97uXTMtdddlMruBSBNwupqmz\
    fLrzrurwiFvp6ZJsGIqONzB012t3L93l+ru8m0eDL84H0tpAe3++vQIbBg==";

fn certificate() -> Vec<u8> {
    Bytes::try_from(CERTIFICATE.to_owned()).unwrap().0
}

fn base64(bytes: &[u8]) -> Value {
    json!(Bytes::from(bytes))
}

fn seed(number: u8) -> Value {
    base64(&[number; 32])
}

fn ask_with_fuel(query: &Value, attachment: &[u8]) -> (Result<Vec<u8>, String>, u64) {
    let mut fuel = 0;
    let query = serde_json::from_str::<Query>(&query.to_string()).map_err(|error| error.to_string());
    (query.and_then(|query| query.answer(attachment, &mut fuel)), fuel)
}

fn ask(query: &Value, attachment: &[u8]) -> Result<Vec<u8>, String> {
    ask_with_fuel(query, attachment).0
}

fn ask_json(query: &Value, attachment: &[u8]) -> Value {
    serde_json::from_slice(&ask(query, attachment).unwrap()).unwrap()
}

fn key_on(curve: &str) -> Value {
    ask_json(&json!({"operation": "generate_key", "curve": curve, "seed": seed(1)}), &[])
}

fn rsa_key(prime_bits: [u32; 2], exponent: u32) -> Value {
    let mut seeds = (0..=u8::MAX).map(seed);
    let [p, q] = prime_bits.map(|bits| {
        let search = |seed| json!({"operation": "find_prime", "bits": bits, "exponent": exponent, "seed": seed});
        base64(&seeds.by_ref().map(|seed| ask(&search(seed), &[]).unwrap()).find(|prime| !prime.is_empty()).unwrap())
    });
    ask_json(&json!({"operation": "key_of_primes", "p": p, "q": q, "exponent": exponent}), &[])
}
