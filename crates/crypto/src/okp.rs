//! Ed25519 and X25519, whose keys a JSON Web Key calls octet key pairs.

use ed25519_dalek::{Signature, Signer, SigningKey, VerifyingKey};
use pkcs8::ObjectIdentifier;
use serde::{Deserialize, Serialize};
use x25519_dalek::{PublicKey, StaticSecret};

use crate::bytes::Bytes;
use crate::fuel::Fuel;
use crate::refusal::{Result, invalid_key, unavailable};

const FUEL_PER_MULTIPLICATION: u64 = 50_000;
/// Signing hashes the message twice.
const FUEL_PER_BYTE: u64 = 4;

#[derive(Clone, Copy, PartialEq, Deserialize, Serialize)]
#[serde(try_from = "String")]
pub(crate) enum OkpCurve {
    Ed25519,
    X25519,
}

impl TryFrom<String> for OkpCurve {
    type Error = String;

    fn try_from(name: String) -> Result<Self> {
        match name.as_str() {
            "Ed25519" => Ok(Self::Ed25519),
            "X25519" => Ok(Self::X25519),
            _ => Err(unavailable(format_args!("the curve {name}"))),
        }
    }
}

impl OkpCurve {
    pub(crate) fn oid(self) -> ObjectIdentifier {
        match self {
            Self::Ed25519 => const { ObjectIdentifier::new_unwrap("1.3.101.112") },
            Self::X25519 => const { ObjectIdentifier::new_unwrap("1.3.101.110") },
        }
    }

    pub(crate) fn with_oid(oid: ObjectIdentifier) -> Result<Self> {
        let known = [Self::Ed25519, Self::X25519].into_iter().find(|curve| curve.oid() == oid);
        known.ok_or_else(|| unavailable(format_args!("a key of the algorithm {oid} (not RSA, EC, Ed25519 or X25519)")))
    }

    pub(crate) fn public_key(self, point: &[u8]) -> Result<OkpKey> {
        Ok(OkpKey { crv: self, d: None, x: Bytes(array(point)?.to_vec()) })
    }

    pub(crate) fn private_key(self, secret: &[u8], fuel: &mut Fuel) -> Result<OkpKey> {
        fuel.charge(FUEL_PER_MULTIPLICATION)?;
        let point = match self {
            Self::Ed25519 => SigningKey::from_bytes(&array(secret)?).verifying_key().to_bytes(),
            Self::X25519 => PublicKey::from(&StaticSecret::from(array(secret)?)).to_bytes(),
        };
        Ok(OkpKey { crv: self, d: Some(secret.into()), x: Bytes(point.to_vec()) })
    }
}

fn array(bytes: &[u8]) -> Result<[u8; 32]> {
    bytes.try_into().map_err(|_| invalid_key(format_args!("it has {} bytes, not 32", bytes.len())))
}

#[derive(Deserialize, Serialize)]
pub(crate) struct OkpKey {
    pub(crate) crv: OkpCurve,
    #[serde(skip_serializing_if = "Option::is_none")]
    d: Option<Bytes>,
    pub(crate) x: Bytes,
}

impl OkpKey {
    pub(crate) fn secret(&self) -> Result<[u8; 32]> {
        array(self.d.as_deref().ok_or_else(|| invalid_key("it is not a private key"))?)
    }

    pub(crate) fn checked(&self, fuel: &mut Fuel) -> Result<Self> {
        let Some(secret) = &self.d else { return self.crv.public_key(&self.x) };
        let key = self.crv.private_key(secret, fuel)?;
        if key.x != self.x {
            return Err(invalid_key("its point is not that of its secret"));
        }
        Ok(key)
    }

    fn require(&self, curve: OkpCurve) -> Result<()> {
        if self.crv != curve {
            return Err("Ed25519 keys are for signatures, and X25519 keys for key agreement".to_owned());
        }
        Ok(())
    }

    pub(crate) fn sign(&self, message: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        self.require(OkpCurve::Ed25519)?;
        fuel.charge(FUEL_PER_MULTIPLICATION + FUEL_PER_BYTE * message.len() as u64)?;
        Ok(SigningKey::from_bytes(&self.secret()?).sign(message).to_bytes().to_vec())
    }

    /// Strictly, as Web Crypto has it: points of small order are refused.
    pub(crate) fn verify(&self, message: &[u8], signature: &[u8], fuel: &mut Fuel) -> Result<bool> {
        self.require(OkpCurve::Ed25519)?;
        fuel.charge(FUEL_PER_MULTIPLICATION + FUEL_PER_BYTE / 2 * message.len() as u64)?;
        let key = VerifyingKey::from_bytes(&array(&self.x)?);
        Ok(key.and_then(|key| key.verify_strict(message, &Signature::from_slice(signature)?)).is_ok())
    }

    pub(crate) fn agree(&self, peer: &Self, fuel: &mut Fuel) -> Result<Vec<u8>> {
        self.require(OkpCurve::X25519)?;
        peer.require(OkpCurve::X25519)?;
        fuel.charge(FUEL_PER_MULTIPLICATION)?;
        let shared = StaticSecret::from(self.secret()?).diffie_hellman(&PublicKey::from(array(&peer.x)?));
        if !shared.was_contributory() {
            return Err(invalid_key("the peer's point has a small order"));
        }
        Ok(shared.as_bytes().to_vec())
    }
}
