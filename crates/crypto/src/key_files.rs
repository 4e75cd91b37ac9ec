//! Reads and writes keys as DER. The guest deals with PEM.

use p256::elliptic_curve::ALGORITHM_OID as EC_OID;
use pkcs8::der::asn1::{AnyRef, BitStringRef, OctetStringRef};
use pkcs8::der::{Decode, Encode, Tag, Tagged};
use pkcs8::pkcs5::pbes2;
use pkcs8::{
    AlgorithmIdentifierRef, EncryptedPrivateKeyInfoRef, ObjectIdentifier, PrivateKeyInfoRef, SubjectPublicKeyInfoRef,
};
use rand::RngExt;
use rsa::pkcs1::{ALGORITHM_ID as RSA_ID, ALGORITHM_OID as RSA_OID};
use sec1::{EcParameters, EcPrivateKey};
use serde::Deserialize;

use crate::bytes::Bytes;
use crate::certificate;
use crate::curves::{Curve, EcKey};
use crate::fuel::Fuel;
use crate::keys::Key;
use crate::okp::OkpCurve;
use crate::refusal::{Result, invalid_key, unavailable};
use crate::rsa_keys::RsaKey;

const MAX_KEY_BYTES: usize = 64 << 10;
const MAX_ITERATIONS: u32 = 100_000;
/// As OpenSSL has it.
const WRITTEN_ITERATIONS: u32 = 2048;
const FUEL_PER_ITERATION: u64 = 600;
const FUEL_PER_FILE: u64 = 5000;

#[derive(Clone, Copy, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Format {
    Spki,
    /// Also encrypted.
    Pkcs8,
    Pkcs1Public,
    Pkcs1Private,
    Sec1,
    Certificate,
}

/// For PKCS #8, with AES-CBC.
#[derive(Deserialize)]
pub(crate) struct Encryption {
    passphrase: Bytes,
    key_bits: u32,
    seed: Bytes,
}

pub(crate) fn read(format: Format, der: &[u8], passphrase: Option<&[u8]>, fuel: &mut Fuel) -> Result<Key> {
    if der.len() > MAX_KEY_BYTES {
        return Err(invalid_key(format_args!("it has more than {MAX_KEY_BYTES} bytes")));
    }
    fuel.charge(FUEL_PER_FILE)?;
    match format {
        Format::Spki => read_spki(der, fuel),
        Format::Pkcs8 => match PrivateKeyInfoRef::from_der(der) {
            Ok(info) => read_pkcs8(&info, fuel),
            Err(_) if is_encrypted(der) => decrypt(der, passphrase.ok_or("the key needs a passphrase")?, fuel),
            Err(error) => Err(invalid_key(error)),
        },
        Format::Pkcs1Public => RsaKey::read_public(der, fuel).map(Key::Rsa),
        Format::Pkcs1Private => RsaKey::read_private(der, fuel).map(Key::Rsa),
        Format::Sec1 => read_sec1(der, None, fuel).map(Key::Ec),
        Format::Certificate => read_spki(&certificate::public_key(der, fuel)?, fuel),
    }
}

fn curve_of(algorithm: &AlgorithmIdentifierRef<'_>) -> Result<ObjectIdentifier> {
    algorithm.parameters_oid().map_err(|_| unavailable("an EC key whose curve has no name"))
}

fn read_spki(der: &[u8], fuel: &mut Fuel) -> Result<Key> {
    let info = SubjectPublicKeyInfoRef::from_der(der).map_err(invalid_key)?;
    let key = info.subject_public_key.as_bytes().ok_or_else(|| invalid_key("it is not whole bytes"))?;
    match info.algorithm.oid {
        RSA_OID => RsaKey::read_public(key, fuel).map(Key::Rsa),
        EC_OID => Curve::with_oid(curve_of(&info.algorithm)?)?.public_key(key, fuel).map(Key::Ec),
        other => OkpCurve::with_oid(other)?.public_key(key).map(Key::Okp),
    }
}

fn read_pkcs8(info: &PrivateKeyInfoRef<'_>, fuel: &mut Fuel) -> Result<Key> {
    let key = info.private_key.as_bytes();
    match info.algorithm.oid {
        RSA_OID => RsaKey::read_private(key, fuel).map(Key::Rsa),
        EC_OID => read_sec1(key, Some(curve_of(&info.algorithm)?), fuel).map(Key::Ec),
        other => {
            let curve = OkpCurve::with_oid(other)?;
            curve.private_key(<&OctetStringRef>::from_der(key).map_err(invalid_key)?.as_bytes(), fuel).map(Key::Okp)
        }
    }
}

fn read_sec1(der: &[u8], outer_curve: Option<ObjectIdentifier>, fuel: &mut Fuel) -> Result<EcKey> {
    let file = EcPrivateKey::from_der(der).map_err(invalid_key)?;
    let curve = match (outer_curve, file.parameters.and_then(EcParameters::named_curve)) {
        (Some(outer), Some(inner)) if outer != inner => return Err(invalid_key("it names two curves")),
        (outer, inner) => Curve::with_oid(outer.or(inner).ok_or_else(|| invalid_key("it names no curve"))?)?,
    };
    let key = curve.private_key(file.private_key, fuel)?;
    match file.public_key {
        Some(point) if curve.public_key(point, fuel)?.point()? != key.point()? => {
            Err(invalid_key("its point is not that of its secret"))
        }
        _ => Ok(key),
    }
}

/// By its shape alone, so that an encryption that the library does not know is still named as one.
fn is_encrypted(der: &[u8]) -> bool {
    let Ok(parts) = Vec::<AnyRef<'_>>::from_der(der) else { return false };
    matches!(parts[..], [scheme, data] if scheme.tag() == Tag::Sequence && data.tag() == Tag::OctetString)
}

fn decrypt(der: &[u8], passphrase: &[u8], fuel: &mut Fuel) -> Result<Key> {
    let other_scheme = || unavailable("a key whose encryption is not AES with PBKDF2 and SHA-2");
    let file = EncryptedPrivateKeyInfoRef::from_der(der).map_err(|_| other_scheme())?;
    let derivation = file.encryption_algorithm.pbes2().and_then(|scheme| scheme.kdf.pbkdf2());
    let derivation = derivation.filter(|it| it.prf != pbes2::Pbkdf2Prf::HmacWithSha1).ok_or_else(other_scheme)?;
    if derivation.iteration_count > MAX_ITERATIONS {
        return Err(unavailable(format_args!("a key that is encrypted with more than {MAX_ITERATIONS} iterations")));
    }
    fuel.charge(u64::from(derivation.iteration_count) * FUEL_PER_ITERATION)?;
    let wrong_passphrase = "bad decrypt: the passphrase is wrong";
    let plain = file.decrypt(passphrase).map_err(|_| wrong_passphrase)?;
    read_pkcs8(&PrivateKeyInfoRef::from_der(plain.as_bytes()).map_err(|_| wrong_passphrase)?, fuel)
}

pub(crate) fn write(key: &Key, format: Format, encryption: Option<&Encryption>, fuel: &mut Fuel) -> Result<Vec<u8>> {
    fuel.charge(FUEL_PER_FILE)?;
    match (format, key, encryption) {
        (Format::Pkcs8, _, _) => write_pkcs8(key, encryption, fuel),
        (_, _, Some(_)) => Err(unavailable("encrypting a key that is not PKCS #8")),
        (Format::Spki, _, None) => write_spki(key),
        (Format::Pkcs1Public, Key::Rsa(key), None) => key.write_public(),
        (Format::Pkcs1Private, Key::Rsa(key), None) => key.write_private(),
        (Format::Sec1, Key::Ec(key), None) => write_sec1(key, Some(EcParameters::NamedCurve(key.curve()?.oid))),
        _ => Err("the format cannot hold a key of this type".to_owned()),
    }
}

fn algorithm_of(key: &Key) -> Result<AlgorithmIdentifierRef<'static>> {
    Ok(match key {
        Key::Rsa(_) => RSA_ID,
        Key::Ec(key) => AlgorithmIdentifierRef { oid: EC_OID, parameters: Some((&key.curve()?.oid).into()) },
        Key::Okp(key) => AlgorithmIdentifierRef { oid: key.crv.oid(), parameters: None },
    })
}

fn write_spki(key: &Key) -> Result<Vec<u8>> {
    let bare = match key {
        Key::Rsa(key) => key.write_public()?,
        Key::Ec(key) => key.point()?,
        Key::Okp(key) => key.x.to_vec(),
    };
    let subject_public_key = BitStringRef::from_bytes(&bare).map_err(invalid_key)?;
    SubjectPublicKeyInfoRef { algorithm: algorithm_of(key)?, subject_public_key }.to_der().map_err(invalid_key)
}

fn write_sec1(key: &EcKey, parameters: Option<EcParameters>) -> Result<Vec<u8>> {
    EcPrivateKey { private_key: key.secret()?, parameters, public_key: Some(&key.point()?) }
        .to_der()
        .map_err(invalid_key)
}

fn write_pkcs8(key: &Key, encryption: Option<&Encryption>, fuel: &mut Fuel) -> Result<Vec<u8>> {
    let bare = match key {
        Key::Rsa(key) => key.write_private()?,
        Key::Ec(key) => write_sec1(key, None)?,
        Key::Okp(key) => OctetStringRef::new(&key.secret()?).and_then(|secret| secret.to_der()).map_err(invalid_key)?,
    };
    let info = PrivateKeyInfoRef::new(algorithm_of(key)?, OctetStringRef::new(&bare).map_err(invalid_key)?);
    let Some(encryption) = encryption else { return info.to_der().map_err(invalid_key) };
    fuel.charge(u64::from(WRITTEN_ITERATIONS) * FUEL_PER_ITERATION)?;
    let file = info.encrypt_with_params(encryption.parameters()?, &encryption.passphrase[..]).map_err(invalid_key)?;
    Ok(file.as_bytes().to_vec())
}

impl Encryption {
    fn parameters(&self) -> Result<pbes2::Parameters> {
        let (salt, iv): ([u8; 16], _) = self.seed.generator()?.random();
        let encryption = match self.key_bits {
            128 => pbes2::EncryptionScheme::Aes128Cbc { iv },
            192 => pbes2::EncryptionScheme::Aes192Cbc { iv },
            256 => pbes2::EncryptionScheme::Aes256Cbc { iv },
            bits => return Err(format!("AES takes no key of {bits} bits")),
        };
        let derivation = pbes2::Pbkdf2Params::hmac_sha256(WRITTEN_ITERATIONS, &salt).map_err(invalid_key)?;
        Ok(pbes2::Parameters { kdf: derivation.into(), encryption })
    }
}
