//! No query panics, however it is damaged, and each gives the same answer for the same fuel every time.

use rand::rngs::ChaCha20Rng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};
use serde_json::{Value, json};

use super::{ask, ask_with_fuel, base64, certificate, key_on, rsa_key, seed};
use crate::bytes::Bytes;

const ROUNDS: usize = 120;
const NUMBERS: [u64; 14] = [0, 1, 2, 3, 7, 15, 17, 63, 64, 129, 255, 65_537, u32::MAX as u64, u64::MAX];

type Sample = (Value, Vec<u8>);

fn symmetric_samples() -> Vec<Sample> {
    let (key, data) = (base64(&[7; 32]), vec![9; 48]);
    let mut queries = vec![
        json!({"operation": "hmac", "hash": "sha3-256", "key": key}),
        json!({"operation": "pbkdf2", "hash": "sha1", "key_length": 4, "rounds": 2}),
        json!({"operation": "hkdf", "hash": "sha256", "salt": key, "info": key, "length": 40}),
        json!({"operation": "scrypt", "salt": key, "log_n": 2, "r": 1, "p": 1, "length": 8}),
        json!({"operation": "find_prime", "bits": 256, "exponent": 3, "seed": key}),
    ];
    for hash in ["md5", "sha1", "sha512", "sha3-512"] {
        let state = ask(&json!({"operation": "digest", "hash": hash, "continues": true}), &data).unwrap();
        queries.push(json!({"operation": "digest", "hash": hash, "state": base64(&state)}));
    }
    for (mode, iv) in [("ecb", 0), ("cbc", 16), ("ctr", 16), ("gcm", 12), ("kw", 0), ("chacha20-poly1305", 12)] {
        let cipher = json!({"mode": mode, "key": key, "iv": base64(&vec![255; iv]), "offset": 0, "counter_bits": 8});
        let mut query = cipher.clone();
        query["operation"] = json!("cipher");
        queries.push(query.clone());
        query["decrypts"] = json!(mode != "kw");
        queries.push(query);
        if iv == 12 {
            queries.push(json!({"operation": "authentication_tag", "cipher": cipher, "associated": key}));
        }
    }
    queries.into_iter().map(|query| (query, data.clone())).collect()
}

fn file_samples(key: &Value, formats: &[&str]) -> Vec<Sample> {
    let encryption = json!({"passphrase": seed(2), "key_bits": 128, "seed": seed(3)});
    let plain = formats.iter().chain(&["spki", "pkcs8"]).map(|format| (*format, Value::Null));
    let mut samples = vec![(json!({"operation": "check_key", "key": key}), vec![])];
    for (format, encryption) in plain.chain([("pkcs8", encryption)]) {
        let write = json!({"operation": "write_key", "key": key, "format": format, "encryption": encryption});
        let der = ask(&write, &[]).unwrap();
        samples.push((json!({"operation": "read_key", "format": format, "passphrase": seed(2)}), der));
        samples.push((write, vec![]));
    }
    samples
}

fn signature_samples(key: &Value, scheme: &Value) -> [Sample; 2] {
    let sign = json!({"operation": "sign", "key": key, "scheme": scheme, "seed": seed(4)});
    let signature = base64(&ask(&sign, &[1; 20]).unwrap());
    let verify = json!({"operation": "verify", "key": key, "scheme": scheme, "signature": signature});
    assert_eq!(ask(&verify, &[1; 20]).unwrap(), b"true");
    [(sign, vec![1; 20]), (verify, vec![1; 20])]
}

fn rsa_samples() -> Vec<Sample> {
    let key = rsa_key([256, 256], 65_537);
    let mut samples = file_samples(&key, &["pkcs1_public", "pkcs1_private"]);
    samples.push((json!({"operation": "key_of_primes", "p": key["p"], "q": key["q"], "exponent": 65_537}), vec![]));
    for padding in [json!({"name": "pkcs1"}), json!({"name": "pss"}), json!({"name": "pss", "salt_length": 4})] {
        samples.extend(signature_samples(&key, &json!({"hash": "sha1", "padding": padding})));
    }
    for (name, length) in [("none", 64), ("pkcs1", 5), ("oaep", 5)] {
        let padding = json!({"name": name, "hash": "sha1", "label": seed(5)});
        let apply = |operation| json!({"operation": operation, "key": key, "padding": padding, "seed": seed(6)});
        samples.push((apply("apply_private_key"), ask(&apply("apply_public_key"), &vec![1; length]).unwrap()));
        samples.push((apply("apply_public_key"), vec![1; length]));
    }
    samples
}

fn curve_samples() -> Vec<Sample> {
    let mut samples = Vec::new();
    for curve in ["P-256", "P-521", "secp256k1", "Ed25519", "X25519"] {
        let key = key_on(curve);
        samples.extend(file_samples(&key, if key["kty"] == "EC" { &["sec1"] } else { &[] }));
        samples.push((json!({"operation": "raw_key", "curve": curve, "is_private": true}), vec![1; 32]));
        if curve != "X25519" {
            samples.extend(signature_samples(&key, &json!({"hash": "sha1", "is_der": curve == "P-256"})));
        }
        if curve != "Ed25519" {
            samples.push((json!({"operation": "agree", "key": key, "peer": key}), vec![]));
        }
    }
    samples.push((json!({"operation": "certificate"}), certificate()));
    samples.push((json!({"operation": "read_key", "format": "certificate"}), certificate()));
    samples
}

fn damage_bytes(bytes: &mut Vec<u8>, random: &mut ChaCha20Rng) {
    let place = random.random_range(0..=bytes.len());
    match random.random_range(0..8) {
        0 => bytes.truncate(place),
        1 => bytes.insert(place, random.random()),
        2 => bytes.fill(*[0, 1, 255].choose(random).unwrap()),
        3 => *bytes = vec![random.random_range(0..4); random.random_range(0..3)],
        _ if place < bytes.len() => bytes[place] ^= 1 << random.random_range(0..8),
        _ => bytes.extend_from_within(..),
    }
}

fn damage(value: &mut Value, random: &mut ChaCha20Rng) {
    match value {
        Value::Object(fields) => {
            let place = random.random_range(0..fields.len());
            damage(fields.values_mut().nth(place).unwrap(), random);
        }
        Value::String(text) => {
            let mut bytes = Bytes::try_from(text.clone()).unwrap_or_default().0;
            damage_bytes(&mut bytes, random);
            *value = base64(&bytes);
        }
        Value::Bool(flag) => *flag = !*flag,
        _ => *value = json!(NUMBERS.choose(random)),
    }
}

fn survives(samples: Vec<Sample>) {
    let mut random = ChaCha20Rng::seed_from_u64(17);
    for (query, attachment) in samples {
        let (reply, fuel) = ask_with_fuel(&query, &attachment);
        assert!(reply.is_ok() && fuel > 0, "{query}: {reply:?} for {fuel}");
        assert_eq!(ask_with_fuel(&query, &attachment), (reply, fuel), "{query}");
        let mut refused = 0;
        for _ in 0..ROUNDS {
            let (mut query, mut attachment) = (query.clone(), attachment.clone());
            if !attachment.is_empty() && random.random() {
                damage_bytes(&mut attachment, &mut random);
            } else {
                damage(&mut query, &mut random);
            }
            let reply = std::panic::catch_unwind(|| ask(&query, &attachment));
            refused += usize::from(reply.unwrap_or_else(|_| panic!("{query} with {attachment:?}")).is_err());
        }
        assert!(refused > 0, "{query}");
    }
}

#[test]
fn damaged_symmetric_queries_do_not_panic() {
    survives(symmetric_samples());
}

#[test]
fn damaged_rsa_queries_do_not_panic() {
    survives(rsa_samples());
}

#[test]
fn damaged_curve_queries_and_certificates_do_not_panic() {
    survives(curve_samples());
}
