//! ECDSA and ECDH, on the NIST curves and secp256k1.

use std::ops::Deref;

use p256::ecdsa::signature::hazmat::{PrehashSigner, PrehashVerifier};
use p256::elliptic_curve::Generate;
use p256::elliptic_curve::sec1::ToSec1Point;
use pkcs8::{AssociatedOid, ObjectIdentifier};
use rand::rngs::ChaCha20Rng;
use serde::{Deserialize, Serialize};

use crate::bytes::{Bytes, without_leading_zeros};
use crate::fuel::Fuel;
use crate::refusal::{Result, invalid_key, unavailable};

const UNCOMPRESSED: u8 = 4;
const OFF_THE_CURVE: &str = "its point is not on the curve";
const OUT_OF_RANGE: &str = "its secret is out of range";

pub(crate) struct Curve {
    name: &'static str,
    pub(crate) oid: ObjectIdentifier,
    /// Of a coordinate, and of a secret.
    bytes: usize,
    fuel_per_multiplication: u64,
    arithmetic: &'static (dyn Arithmetic + Sync),
}

/// On secrets and points as SEC 1 encodes them.
pub(crate) trait Arithmetic {
    fn random_secret(&self, random: &mut ChaCha20Rng) -> Vec<u8>;
    fn point_of(&self, secret: &[u8]) -> Option<Vec<u8>>;
    fn uncompressed(&self, point: &[u8]) -> Option<Vec<u8>>;
    fn sign(&self, secret: &[u8], digest: &[u8], is_der: bool) -> Option<Vec<u8>>;
    fn verify(&self, point: &[u8], digest: &[u8], signature: &[u8], is_der: bool) -> Option<()>;
    fn agree(&self, secret: &[u8], point: &[u8]) -> Option<Vec<u8>>;
}

/// A macro, since a generic function would need a dozen bounds from crates that the curves only re-export.
macro_rules! curve {
    ($library:ident :: $curve:ident, $name:literal, bytes: $bytes:literal, fuel: $fuel:literal) => {{
        use $library::ecdsa::{Signature, SigningKey, VerifyingKey};
        use $library::{PublicKey, SecretKey};

        struct Library;

        impl Arithmetic for Library {
            fn random_secret(&self, random: &mut ChaCha20Rng) -> Vec<u8> {
                SecretKey::generate_from_rng(random).to_bytes().to_vec()
            }

            fn point_of(&self, secret: &[u8]) -> Option<Vec<u8>> {
                Some(SecretKey::from_slice(secret).ok()?.public_key().to_sec1_point(false).as_bytes().to_vec())
            }

            fn uncompressed(&self, point: &[u8]) -> Option<Vec<u8>> {
                Some(PublicKey::from_sec1_bytes(point).ok()?.to_sec1_point(false).as_bytes().to_vec())
            }

            fn sign(&self, secret: &[u8], digest: &[u8], is_der: bool) -> Option<Vec<u8>> {
                let signature: Signature = SigningKey::from_slice(secret).ok()?.sign_prehash(digest).ok()?;
                Some(if is_der { signature.to_der().as_bytes().to_vec() } else { signature.to_vec() })
            }

            fn verify(&self, point: &[u8], digest: &[u8], signature: &[u8], is_der: bool) -> Option<()> {
                let signature = if is_der { Signature::from_der(signature) } else { Signature::from_slice(signature) };
                // For secp256k1 the library takes only the lower of the two values of s. OpenSSL gives either.
                VerifyingKey::from_sec1_bytes(point).ok()?.verify_prehash(digest, &signature.ok()?.normalize_s()).ok()
            }

            fn agree(&self, secret: &[u8], point: &[u8]) -> Option<Vec<u8>> {
                let peer = PublicKey::from_sec1_bytes(point).ok()?;
                Some(SecretKey::from_slice(secret).ok()?.diffie_hellman(&peer).raw_secret_bytes().to_vec())
            }
        }

        let oid = <$library::$curve as AssociatedOid>::OID;
        Curve { name: $name, oid, bytes: $bytes, fuel_per_multiplication: $fuel, arithmetic: &Library }
    }};
}

static CURVES: [Curve; 4] = [
    curve!(p256::NistP256, "P-256", bytes: 32, fuel: 150_000),
    curve!(p384::NistP384, "P-384", bytes: 48, fuel: 600_000),
    curve!(p521::NistP521, "P-521", bytes: 66, fuel: 800_000),
    curve!(k256::Secp256k1, "secp256k1", bytes: 32, fuel: 80_000),
];

impl Curve {
    pub(crate) fn named(name: &str) -> Result<&'static Self> {
        CURVES.iter().find(|curve| curve.name == name).ok_or_else(|| unavailable(format_args!("the curve {name}")))
    }

    pub(crate) fn with_oid(oid: ObjectIdentifier) -> Result<&'static Self> {
        CURVES.iter().find(|curve| curve.oid == oid).ok_or_else(|| unavailable(format_args!("the curve {oid}")))
    }

    /// With its leading zeros, which some programs leave out.
    fn padded(&self, number: &[u8]) -> Option<Vec<u8>> {
        let number = without_leading_zeros(number);
        Some([&vec![0; self.bytes.checked_sub(number.len())?], number].concat())
    }

    pub(crate) fn public_key(&self, point: &[u8], fuel: &mut Fuel) -> Result<EcKey> {
        fuel.charge(self.fuel_per_multiplication / 8)?;
        // The library also reads the compact form, which has the tag 5 and is in no standard.
        let point = self.uncompressed(point).filter(|_| point[0] <= UNCOMPRESSED);
        Ok(self.key(&point.ok_or_else(|| invalid_key(OFF_THE_CURVE))?, None))
    }

    pub(crate) fn private_key(&self, secret: &[u8], fuel: &mut Fuel) -> Result<EcKey> {
        fuel.charge(self.fuel_per_multiplication)?;
        let secret = self.padded(secret).ok_or_else(|| invalid_key(OUT_OF_RANGE))?;
        let point = self.point_of(&secret).ok_or_else(|| invalid_key(OUT_OF_RANGE))?;
        Ok(self.key(&point, Some(Bytes(secret))))
    }

    fn key(&self, point: &[u8], d: Option<Bytes>) -> EcKey {
        let (x, y) = point[1..].split_at(self.bytes);
        EcKey { x: x.into(), y: y.into(), crv: self.name.to_owned(), d }
    }
}

impl Deref for Curve {
    type Target = dyn Arithmetic;

    fn deref(&self) -> &Self::Target {
        self.arithmetic
    }
}

#[derive(Deserialize, Serialize)]
pub(crate) struct EcKey {
    x: Bytes,
    y: Bytes,
    crv: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    d: Option<Bytes>,
}

impl EcKey {
    pub(crate) fn curve(&self) -> Result<&'static Curve> {
        Curve::named(&self.crv)
    }

    pub(crate) fn point(&self) -> Result<Vec<u8>> {
        let curve = self.curve()?;
        let (x, y) = curve.padded(&self.x).zip(curve.padded(&self.y)).ok_or_else(|| invalid_key(OFF_THE_CURVE))?;
        Ok([vec![UNCOMPRESSED], x, y].concat())
    }

    pub(crate) fn secret(&self) -> Result<&[u8]> {
        self.d.as_deref().ok_or_else(|| invalid_key("it is not a private key"))
    }

    pub(crate) fn checked(&self, fuel: &mut Fuel) -> Result<Self> {
        let public = self.curve()?.public_key(&self.point()?, fuel)?;
        let Some(secret) = &self.d else { return Ok(public) };
        let private = self.curve()?.private_key(secret, fuel)?;
        if private.point()? != public.point()? {
            return Err(invalid_key("its point is not that of its secret"));
        }
        Ok(private)
    }

    /// The nonce follows from the key and the digest (RFC 6979), so a known seed cannot give the key away.
    pub(crate) fn sign(&self, digest: &[u8], is_der: bool, fuel: &mut Fuel) -> Result<Vec<u8>> {
        let curve = self.curve()?;
        fuel.charge(2 * curve.fuel_per_multiplication)?;
        curve.sign(self.secret()?, digest, is_der).ok_or_else(|| invalid_key(OUT_OF_RANGE))
    }

    pub(crate) fn verify(&self, digest: &[u8], signature: &[u8], is_der: bool, fuel: &mut Fuel) -> Result<bool> {
        let curve = self.curve()?;
        fuel.charge(2 * curve.fuel_per_multiplication)?;
        Ok(curve.verify(&self.point()?, digest, signature, is_der).is_some())
    }

    pub(crate) fn agree(&self, peer: &Self, fuel: &mut Fuel) -> Result<Vec<u8>> {
        if self.crv != peer.crv {
            return Err("the keys are on different curves".to_owned());
        }
        let curve = self.curve()?;
        fuel.charge(curve.fuel_per_multiplication)?;
        curve.agree(self.secret()?, &peer.point()?).ok_or_else(|| invalid_key(OFF_THE_CURVE))
    }
}
