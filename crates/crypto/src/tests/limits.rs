//! Work beyond a limit is refused by name, before it is done.

use serde_json::{Value, json};

use super::{ask, ask_with_fuel, base64, key_on, rsa_key, seed};
use crate::fuel::MAX_FUEL;

#[track_caller]
fn assert_unavailable(query: &Value, attachment: &[u8], what: &str) {
    let (reply, fuel) = ask_with_fuel(query, attachment);
    let message = reply.unwrap_err();
    assert!(message.contains(what) && message.contains("is not available in stepbox"), "{message}");
    assert!(fuel < MAX_FUEL / 100, "{fuel}");
}

#[test]
fn scrypt_is_bounded_in_each_of_its_parameters() {
    let scrypt = |log_n: u8, r: u32, p: u32, salt: usize, length: usize| {
        let salt = base64(&vec![0; salt]);
        json!({"operation": "scrypt", "salt": salt, "log_n": log_n, "r": r, "p": p, "length": length})
    };
    assert_unavailable(&scrypt(16, 8, 1, 0, 1), &[], "N * r * p above 262144");
    assert_unavailable(&scrypt(14, 8, 3, 0, 1), &[], "N * r * p above 262144");
    assert_unavailable(&scrypt(255, u32::MAX, u32::MAX, 0, 1), &[], "N * r * p above 262144");
    assert_unavailable(&scrypt(1, 1, 1, 0, 1 << 40), &[], "more than 65536 bytes");
    assert_unavailable(&scrypt(1, 1, 1000, 100_000, 1), &[], "units of fuel");
    assert_unavailable(&scrypt(1, 1, 1000, 0, 65_536), &[], "units of fuel");
}

#[test]
fn rsa_keys_are_bounded() {
    let public = |n: usize, e: &[u8]| {
        let key = json!({"kty": "RSA", "n": base64(&vec![255; n]), "e": base64(e)});
        json!({"operation": "check_key", "key": key})
    };
    assert!(ask(&public(1024, &[3]), &[]).is_ok());
    assert_unavailable(&public(1025, &[3]), &[], "an RSA key of more than");
    assert!(ask(&public(256, &[255; 5]), &[]).unwrap_err().contains("exponent too large"));
    assert!(ask(&public(63, &[3]), &[]).unwrap_err().contains("modulus too small"));

    let mut key = rsa_key([256, 256], 3);
    key["n"] = base64(&[255; 513]);
    assert_unavailable(&json!({"operation": "check_key", "key": key}), &[], "an RSA key of more than");
    let search = json!({"operation": "find_prime", "bits": 2049, "exponent": 3, "seed": seed(0)});
    assert_unavailable(&search, &[], "512 to 4096 bits");
}

#[test]
fn an_encrypted_key_cannot_ask_for_endless_iterations() {
    use pkcs8::der::{Decode, Encode};
    use pkcs8::pkcs5::{EncryptionScheme, pbes2::Kdf};

    let encryption = json!({"passphrase": seed(1), "key_bits": 256, "seed": seed(2)});
    let write =
        json!({"operation": "write_key", "key": key_on("Ed25519"), "format": "pkcs8", "encryption": encryption});
    let der = ask(&write, &[]).unwrap();
    let mut file = pkcs8::EncryptedPrivateKeyInfoRef::from_der(&der).unwrap();
    let EncryptionScheme::Pbes2(scheme) = &mut file.encryption_algorithm else { panic!("not PBES2") };
    let Kdf::Pbkdf2(derivation) = &mut scheme.kdf else { panic!("not PBKDF2") };
    derivation.iteration_count = 100_001;
    let read = json!({"operation": "read_key", "format": "pkcs8", "passphrase": seed(1)});
    assert_unavailable(&read, &file.to_der().unwrap(), "more than 100000 iterations");
}

#[test]
fn fuel_grows_with_the_work() {
    let fuel_for = |rounds: u32| {
        ask_with_fuel(&json!({"operation": "pbkdf2", "hash": "sha256", "key_length": 0, "rounds": rounds}), &[]).1
    };
    assert_eq!(fuel_for(1000), 1000 * fuel_for(1));
    assert_eq!(fuel_for(8193), 0);
}
