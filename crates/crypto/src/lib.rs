//! Answers the cryptographic queries of stepbox's runtimes, with RustCrypto's crates. Start at [`Query`].
//!
//! A query holds no state and reads no randomness, and its work is bounded. The guest keeps each key as a JSON Web Key,
//! sends a seed where one is needed, and splits long work into several queries.
//!
//! This crate is internal to stepbox and makes no promise of stability.

mod bytes;
mod certificate;
mod ciphers;
mod curves;
mod fuel;
mod hashes;
mod key_derivation;
mod key_files;
mod keys;
mod okp;
mod primes;
mod refusal;
mod rsa_keys;
#[cfg(test)]
mod tests;

use serde::{Deserialize, Serialize};

use self::bytes::Bytes;
use self::ciphers::Cipher;
use self::fuel::Fuel;
use self::hashes::{Hash, Part};
use self::key_derivation::{Hkdf, Pbkdf2Rounds, Scrypt};
use self::key_files::{Encryption, Format};
use self::keys::{Key, Scheme};
use self::refusal::Result;
use self::rsa_keys::{EncryptionPadding, RsaKey};

/// A question of a guest, which is not trusted.
#[derive(Deserialize)]
#[serde(transparent)]
pub struct Query(Box<Operation>);

/// The input that may be large is the attachment, which is never parsed as JSON. Other bytes are in Base64.
#[derive(Deserialize)]
#[serde(tag = "operation", rename_all = "snake_case")]
enum Operation {
    Digest(Part),
    Hmac { hash: Hash, key: Bytes },
    Pbkdf2(Pbkdf2Rounds),
    Hkdf(Hkdf),
    Scrypt(Scrypt),
    Cipher(Cipher),
    AuthenticationTag { cipher: Cipher, associated: Bytes },
    ReadKey { format: Format, passphrase: Option<Bytes> },
    WriteKey { key: Key, format: Format, encryption: Option<Encryption> },
    CheckKey { key: Key },
    RawKey { curve: String, is_private: bool },
    GenerateKey { curve: String, seed: Bytes },
    FindPrime { bits: u32, exponent: u32, seed: Bytes },
    KeyOfPrimes { p: Bytes, q: Bytes, exponent: u32 },
    Sign { key: Key, scheme: Scheme, seed: Option<Bytes> },
    Verify { key: Key, scheme: Scheme, signature: Bytes },
    ApplyPublicKey { key: RsaKey, padding: EncryptionPadding, seed: Bytes },
    ApplyPrivateKey { key: RsaKey, padding: EncryptionPadding, seed: Bytes },
    Agree { key: Key, peer: Key },
    Certificate,
}

impl Query {
    /// The reply, or why there is none. What the work costs is added to `fuel` in either case.
    pub fn answer(self, attachment: &[u8], fuel: &mut u64) -> Result<Vec<u8>> {
        let mut spent = Fuel::default();
        let reply = self.0.perform(attachment, &mut spent);
        *fuel += spent.total();
        reply
    }
}

impl Operation {
    fn perform(self, data: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        match self {
            Self::Digest(part) => part.digest(data, fuel),
            Self::Hmac { hash, key } => hash.hmac(&key, data, fuel),
            Self::Pbkdf2(rounds) => rounds.chain(data, fuel),
            Self::Hkdf(hkdf) => hkdf.derive(data, fuel),
            Self::Scrypt(scrypt) => scrypt.derive(data, fuel),
            Self::Cipher(cipher) => cipher.apply(data, fuel),
            Self::AuthenticationTag { cipher, associated } => cipher.tag(&associated, data, fuel),
            Self::ReadKey { format, passphrase } => json(&key_files::read(format, data, passphrase.as_deref(), fuel)?),
            Self::WriteKey { key, format, encryption } => key_files::write(&key, format, encryption.as_ref(), fuel),
            Self::CheckKey { key } => json(&key.checked(fuel)?),
            Self::RawKey { curve, is_private } => json(&Key::from_raw(&curve, data, is_private, fuel)?),
            Self::GenerateKey { curve, seed } => json(&Key::generate(&curve, &seed, fuel)?),
            Self::FindPrime { bits, exponent, seed } => primes::search(bits, exponent, &mut seed.generator()?, fuel),
            Self::KeyOfPrimes { p, q, exponent } => json(&Key::Rsa(RsaKey::of_primes(&p, &q, exponent, fuel)?)),
            Self::Sign { key, scheme, seed } => key.sign(&scheme, data, &seed.unwrap_or_default(), fuel),
            Self::Verify { key, scheme, signature } => json(&key.verify(&scheme, data, &signature, fuel)?),
            Self::ApplyPublicKey { key, padding, seed } => key.encrypt(&padding, data, &mut seed.generator()?, fuel),
            Self::ApplyPrivateKey { key, padding, seed } => key.decrypt(&padding, data, &mut seed.generator()?, fuel),
            Self::Agree { key, peer } => key.agree(&peer, fuel),
            Self::Certificate => json(&certificate::describe(data, fuel)?),
        }
    }
}

fn json(reply: &impl Serialize) -> Result<Vec<u8>> {
    serde_json::to_vec(reply).map_err(|error| error.to_string())
}
