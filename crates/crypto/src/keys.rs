//! A public or private key of any algorithm.

use serde::{Deserialize, Serialize};

use crate::bytes::Bytes;
use crate::curves::{Curve, EcKey};
use crate::fuel::Fuel;
use crate::hashes::Hash;
use crate::okp::{OkpCurve, OkpKey};
use crate::refusal::Result;
use crate::rsa_keys::{RsaKey, SignaturePadding};

/// A JSON Web Key (RFC 7517).
#[derive(Deserialize, Serialize)]
#[serde(tag = "kty", rename_all = "UPPERCASE")]
pub(crate) enum Key {
    Rsa(RsaKey),
    Ec(EcKey),
    Okp(OkpKey),
}

/// How a signature is made. Each algorithm reads its own fields.
#[derive(Deserialize)]
pub(crate) struct Scheme {
    hash: Option<Hash>,
    padding: Option<SignaturePadding>,
    #[serde(default)]
    is_der: bool,
}

impl Scheme {
    fn for_rsa(&self) -> Result<(Hash, &SignaturePadding)> {
        Ok((self.hash.ok_or("RSA needs a hash")?, self.padding.as_ref().unwrap_or(&SignaturePadding::Pkcs1)))
    }

    fn checked_digest<'a>(&self, digest: &'a [u8]) -> Result<&'a [u8]> {
        let fits = self.hash.is_some_and(|hash| hash.length() == digest.len());
        if fits { Ok(digest) } else { Err("the data is not a digest of the hash".to_owned()) }
    }
}

impl Key {
    /// From a bare secret or point.
    pub(crate) fn from_raw(curve: &str, raw: &[u8], is_private: bool, fuel: &mut Fuel) -> Result<Self> {
        match OkpCurve::try_from(curve.to_owned()) {
            Ok(curve) if is_private => curve.private_key(raw, fuel).map(Self::Okp),
            Ok(curve) => curve.public_key(raw).map(Self::Okp),
            Err(_) if is_private => Curve::named(curve)?.private_key(raw, fuel).map(Self::Ec),
            Err(_) => Curve::named(curve)?.public_key(raw, fuel).map(Self::Ec),
        }
    }

    pub(crate) fn generate(curve: &str, seed: &Bytes, fuel: &mut Fuel) -> Result<Self> {
        match Curve::named(curve) {
            Ok(curve) => curve.private_key(&curve.random_secret(&mut seed.generator()?), fuel).map(Self::Ec),
            // Any 32 bytes are a secret for Ed25519 and X25519.
            Err(_) => Self::from_raw(curve, seed, true, fuel),
        }
    }

    /// In its canonical form, if it is valid.
    pub(crate) fn checked(&self, fuel: &mut Fuel) -> Result<Self> {
        match self {
            Self::Rsa(key) => key.checked(fuel).map(Self::Rsa),
            Self::Ec(key) => key.checked(fuel).map(Self::Ec),
            Self::Okp(key) => key.checked(fuel).map(Self::Okp),
        }
    }

    /// `data` is the message for Ed25519, and otherwise its digest. Only RSA needs a seed.
    pub(crate) fn sign(&self, scheme: &Scheme, data: &[u8], seed: &Bytes, fuel: &mut Fuel) -> Result<Vec<u8>> {
        match self {
            Self::Rsa(key) => key.sign(scheme.for_rsa()?, scheme.checked_digest(data)?, &mut seed.generator()?, fuel),
            Self::Ec(key) => key.sign(scheme.checked_digest(data)?, scheme.is_der, fuel),
            Self::Okp(key) => key.sign(data, fuel),
        }
    }

    pub(crate) fn verify(&self, scheme: &Scheme, data: &[u8], signature: &[u8], fuel: &mut Fuel) -> Result<bool> {
        match self {
            Self::Rsa(key) => key.verify(scheme.for_rsa()?, scheme.checked_digest(data)?, signature, fuel),
            Self::Ec(key) => key.verify(scheme.checked_digest(data)?, signature, scheme.is_der, fuel),
            Self::Okp(key) => key.verify(data, signature, fuel),
        }
    }

    pub(crate) fn agree(&self, peer: &Self, fuel: &mut Fuel) -> Result<Vec<u8>> {
        match (self, peer) {
            (Self::Ec(key), Self::Ec(peer)) => key.agree(peer, fuel),
            (Self::Okp(key), Self::Okp(peer)) => key.agree(peer, fuel),
            _ => Err("key agreement takes two EC keys or two X25519 keys".to_owned()),
        }
    }
}
