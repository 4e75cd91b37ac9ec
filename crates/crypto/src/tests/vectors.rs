//! What this crate puts together itself, against published values and OpenSSL's.

use serde_json::{Value, json};

use super::{ask, ask_json, base64, certificate, rsa_key, seed};
use crate::bytes::Bytes;

fn hex(text: &str) -> Vec<u8> {
    (0..text.len()).step_by(2).map(|at| u8::from_str_radix(&text[at..at + 2], 16).unwrap()).collect()
}

fn cipher(mode: &str, key: &[u8], iv: &[u8]) -> Value {
    json!({"operation": "cipher", "mode": mode, "key": base64(key), "iv": base64(iv)})
}

/// Test cases 4 and 5 of the GCM specification.
#[test]
fn gcm_gives_the_published_tags_for_ivs_of_12_and_8_bytes() {
    let message = hex("d9313225f88406e5a55909c5aff5269a86a7a9531534f7da2e4c303d8a318a72\
         1c3c0c95956809532fcf0e2449a6b525b16aedf5aa0de657ba637b39");
    let associated = base64(&hex("feedfacedeadbeeffeedfacedeadbeefabaddad2"));
    for (iv, tag) in [
        ("cafebabefacedbaddecaf888", "5bc94fbc3221a5db94fae95ae7121a47"),
        ("cafebabefacedbad", "3612d2e79e3b0785561be14aaca2fccb"),
    ] {
        let cipher = cipher("gcm", &hex("feffe9928665731c6d6a8f9467308308"), &hex(iv));
        let query = json!({"operation": "authentication_tag", "cipher": cipher, "associated": associated});
        assert_eq!(ask(&query, &ask(&cipher, &message).unwrap()).unwrap(), hex(tag));
    }
}

#[test]
fn a_key_stream_is_the_same_wherever_the_message_is_cut() {
    for (mode, iv) in [("ctr", 16), ("gcm", 12), ("gcm", 17), ("chacha20-poly1305", 12)] {
        let mut query = cipher(mode, &[1; 32], &vec![255; iv]);
        let whole = ask(&query, &[0; 150]).unwrap();
        for offset in 0..=150 {
            query["offset"] = json!(offset);
            assert_eq!(ask(&query, &vec![0; 150 - offset]).unwrap(), whole[offset..], "{mode} at {offset}");
        }
    }
}

#[test]
fn a_short_counter_wraps_around_but_never_repeats() {
    let block = |last: u8| [[0xaa; 15].as_slice(), &[last]].concat();
    let mut query = cipher("ctr", &[1; 16], &block(0xfe));
    query["counter_bits"] = json!(2);
    let counters = [0xfe, 0xff, 0xfc, 0xfd].map(block).concat();
    assert_eq!(ask(&query, &[0; 64]), ask(&cipher("ecb", &[1; 16], &[]), &counters));
    assert!(ask(&query, &[0; 65]).unwrap_err().contains("would repeat"));
}

#[test]
fn a_generated_rsa_key_has_all_of_its_bits_and_works() {
    for (prime_bits, exponent) in [([256, 256], 3), ([258, 257], 15), ([512, 512], 65_537)] {
        let key = rsa_key(prime_bits, exponent);
        let modulus: Bytes = serde_json::from_value(key["n"].clone()).unwrap();
        assert_eq!(8 * modulus.len() as u32 - modulus[0].leading_zeros(), prime_bits.iter().sum::<u32>());
        let apply = |name| json!({"operation": name, "key": key, "padding": {"name": "pkcs1"}, "seed": seed(0)});
        let encrypted = ask(&apply("apply_public_key"), b"text").unwrap();
        assert_eq!(ask(&apply("apply_private_key"), &encrypted).unwrap(), b"text");
    }
}

#[test]
fn a_certificate_is_described_as_openssl_does() {
    let description = ask_json(&json!({"operation": "certificate"}), &certificate());
    assert_eq!(description["subject"], json!([["2.5.4.10", "Example"], ["2.5.4.3", "a.test"]]));
    let names = json!(["DNS:a.test", "IP Address:127.0.0.1", "IP Address:0:0:0:0:0:0:0:1"]);
    assert_eq!(description["alternative_names"], names);
    assert_eq!(description["serial_number"], base64(&[0, 0x80, 0xaa]));
    let key = ask_json(&json!({"operation": "read_key", "format": "certificate"}), &certificate());
    assert_eq!((&key["crv"], &key["x"]), (&json!("Ed25519"), &description["public_key"]));
}
