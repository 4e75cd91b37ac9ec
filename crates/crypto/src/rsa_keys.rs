//! RSA keys, their signatures and their encryption.

use rand::rngs::ChaCha20Rng;
use rsa::pkcs1::der::{Decode, Encode};
use rsa::pkcs1::{RsaPrivateKeyRef, RsaPublicKeyRef, UintRef};
use rsa::traits::{PrivateKeyParts, PublicKeyParts};
use rsa::{BoxedUint, Pkcs1v15Encrypt, PrivateKey, PublicKey, hazmat};
use serde::{Deserialize, Serialize};

use crate::bytes::{Bytes, without_leading_zeros};
use crate::fuel::Fuel;
use crate::hashes::Hash;
use crate::refusal::{Result, invalid_key, unavailable};

pub(crate) const MIN_BITS: u32 = 512;
pub(crate) const MAX_PRIVATE_BITS: u32 = 4096;
const MAX_PUBLIC_BITS: u32 = 8192;
/// Blinding makes a prime and its exponent this much longer.
const BLINDING_BITS: u32 = 128;
/// As many multiplications as it takes to set up a modulus and apply the largest exponent that the library allows.
const PUBLIC_MULTIPLICATIONS: u32 = 96;
const PRIVATE_SETUP_MULTIPLICATIONS: u32 = 192;

/// What so many multiplications cost under a modulus of `bits`.
pub(crate) fn fuel_for(multiplications: u32, bits: u32) -> u64 {
    2 * u64::from(multiplications) * u64::from(bits.div_ceil(64)).pow(2)
}

#[derive(Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub(crate) enum SignaturePadding {
    Pkcs1,
    /// With no length, signing takes the longest salt and verifying takes any.
    Pss {
        salt_length: Option<u32>,
    },
}

#[derive(Deserialize)]
#[serde(tag = "name", rename_all = "snake_case")]
pub(crate) enum EncryptionPadding {
    None,
    Pkcs1,
    Oaep { hash: Hash, label: Bytes },
}

#[derive(Deserialize, Serialize)]
pub(crate) struct RsaKey {
    n: Bytes,
    e: Bytes,
    #[serde(flatten, skip_serializing_if = "Option::is_none")]
    secrets: Option<Secrets>,
}

#[derive(Deserialize, Serialize)]
struct Secrets {
    d: Bytes,
    p: Bytes,
    q: Bytes,
    dp: Bytes,
    dq: Bytes,
    qi: Bytes,
}

fn number(bytes: &[u8], max_bits: u32) -> Result<BoxedUint> {
    let digits = without_leading_zeros(bytes);
    if digits.len() > max_bits as usize / 8 {
        let limits = format!("more than {MAX_PRIVATE_BITS} bits, or {MAX_PUBLIC_BITS} if it is public");
        return Err(unavailable(format_args!("an RSA key of {limits},")));
    }
    BoxedUint::from_be_slice(digits, 8 * digits.len().max(1) as u32).map_err(invalid_key)
}

fn bytes_of(number: &BoxedUint) -> Bytes {
    without_leading_zeros(&number.to_be_bytes()).into()
}

impl RsaKey {
    pub(crate) fn of_primes(p: &[u8], q: &[u8], exponent: u32, fuel: &mut Fuel) -> Result<Self> {
        let (p, q) = (number(p, MAX_PRIVATE_BITS / 2)?, number(q, MAX_PRIVATE_BITS / 2)?);
        fuel.charge(fuel_for(2 * PRIVATE_SETUP_MULTIPLICATIONS, p.bits_precision() + q.bits_precision()))?;
        Self::from_private(&PrivateKey::from_p_q(p, q, u64::from(exponent).into()).map_err(invalid_key)?)
    }

    fn from_private(key: &PrivateKey) -> Result<Self> {
        let ([p, q], Some(dp), Some(dq), Some(qi)) = (key.primes(), key.dp(), key.dq(), key.qinv()) else {
            return Err(invalid_key("it has no two primes"));
        };
        let [d, p, q, dp, dq, qi] = [key.d(), p, q, dp, dq, &qi.retrieve()].map(bytes_of);
        Ok(Self { n: bytes_of(key.n()), e: bytes_of(key.e()), secrets: Some(Secrets { d, p, q, dp, dq, qi }) })
    }

    /// From PKCS #1.
    pub(crate) fn read_public(der: &[u8], fuel: &mut Fuel) -> Result<Self> {
        let key = RsaPublicKeyRef::from_der(der).map_err(invalid_key)?;
        Self { n: key.modulus.as_bytes().into(), e: key.public_exponent.as_bytes().into(), secrets: None }.checked(fuel)
    }

    pub(crate) fn read_private(der: &[u8], fuel: &mut Fuel) -> Result<Self> {
        let key = RsaPrivateKeyRef::from_der(der).map_err(invalid_key)?;
        if key.other_prime_infos.is_some() {
            return Err(unavailable("an RSA key with more than two primes"));
        }
        let bytes = |number: UintRef<'_>| Bytes::from(number.as_bytes());
        let [d, p, q, dp, dq, qi] =
            [key.private_exponent, key.prime1, key.prime2, key.exponent1, key.exponent2, key.coefficient].map(bytes);
        let secrets = Some(Secrets { d, p, q, dp, dq, qi });
        Self { n: bytes(key.modulus), e: bytes(key.public_exponent), secrets }.checked(fuel)
    }

    /// As PKCS #1.
    pub(crate) fn write_public(&self) -> Result<Vec<u8>> {
        RsaPublicKeyRef { modulus: integer(&self.n)?, public_exponent: integer(&self.e)? }.to_der().map_err(invalid_key)
    }

    pub(crate) fn write_private(&self) -> Result<Vec<u8>> {
        let secrets = self.secrets()?;
        let key = RsaPrivateKeyRef {
            modulus: integer(&self.n)?,
            public_exponent: integer(&self.e)?,
            private_exponent: integer(&secrets.d)?,
            prime1: integer(&secrets.p)?,
            prime2: integer(&secrets.q)?,
            exponent1: integer(&secrets.dp)?,
            exponent2: integer(&secrets.dq)?,
            coefficient: integer(&secrets.qi)?,
            other_prime_infos: None,
        };
        key.to_der().map_err(invalid_key)
    }

    pub(crate) fn checked(&self, fuel: &mut Fuel) -> Result<Self> {
        let public = self.public(fuel)?;
        if self.secrets.is_some() {
            return Self::from_private(&self.private(fuel)?);
        }
        Ok(Self { n: bytes_of(public.n()), e: bytes_of(public.e()), secrets: None })
    }

    fn secrets(&self) -> Result<&Secrets> {
        self.secrets.as_ref().ok_or_else(|| invalid_key("it is not a private key"))
    }

    /// Also pays for one use.
    fn public(&self, fuel: &mut Fuel) -> Result<PublicKey> {
        let (n, e) = (number(&self.n, MAX_PUBLIC_BITS)?, number(&self.e, MAX_PUBLIC_BITS)?);
        fuel.charge(fuel_for(PUBLIC_MULTIPLICATIONS, n.bits_precision()))?;
        PublicKey::new_with_size_limits(n, e, MIN_BITS as usize..=MAX_PUBLIC_BITS as usize).map_err(invalid_key)
    }

    fn private(&self, fuel: &mut Fuel) -> Result<PrivateKey> {
        let Secrets { d, p, q, .. } = self.secrets()?;
        let [n, e, d, p, q] = [&self.n, &self.e, d, p, q].map(|bytes| number(bytes, MAX_PRIVATE_BITS));
        let (n, primes) = (n?, vec![p?, q?]);
        if n.bit_width() < MIN_BITS {
            return Err(invalid_key(rsa::Error::ModulusTooSmall));
        }
        fuel.charge(fuel_for(PRIVATE_SETUP_MULTIPLICATIONS, n.bits_precision()))?;
        // Some generators, such as python-rsa, make one prime longer than the other.
        let is_balanced = primes.iter().all(|prime| prime.bit_width() <= n.bit_width().div_ceil(2));
        let make = if is_balanced { PrivateKey::from_components } else { PrivateKey::from_components_with_wide_primes };
        make(n, e?, d?, primes).map_err(invalid_key)
    }

    fn private_for_one_use(&self, fuel: &mut Fuel) -> Result<PrivateKey> {
        let key = self.private(fuel)?;
        for prime in key.primes() {
            let bits = prime.bits_precision() + BLINDING_BITS;
            fuel.charge(fuel_for(bits, bits))?;
        }
        Ok(key)
    }

    pub(crate) fn sign(
        &self,
        (hash, padding): (Hash, &SignaturePadding),
        digest: &[u8],
        random: &mut ChaCha20Rng,
        fuel: &mut Fuel,
    ) -> Result<Vec<u8>> {
        let key = self.private_for_one_use(fuel)?;
        let signature = match padding {
            SignaturePadding::Pkcs1 => key.sign_with_rng(random, hash.pkcs1(), digest),
            SignaturePadding::Pss { salt_length } => {
                let room = (key.n().bit_width() as usize - 1).div_ceil(8).checked_sub(hash.length() + 2);
                let salt = room.map(|room| salt_length.map_or(room, |length| length as usize));
                let salt = salt.filter(|salt| Some(*salt) <= room).ok_or("the salt is too long for the key")?;
                hash.pss_sign(&key, salt, digest, random)
            }
        };
        signature.map_err(describe)
    }

    pub(crate) fn verify(
        &self,
        (hash, padding): (Hash, &SignaturePadding),
        digest: &[u8],
        signature: &[u8],
        fuel: &mut Fuel,
    ) -> Result<bool> {
        let key = self.public(fuel)?;
        Ok(match padding {
            SignaturePadding::Pkcs1 => key.verify(hash.pkcs1(), digest, signature).is_ok(),
            SignaturePadding::Pss { salt_length } => {
                hash.pss_verify(&key, salt_length.map(|length| length as usize), digest, signature)
            }
        })
    }

    pub(crate) fn encrypt(
        &self,
        padding: &EncryptionPadding,
        data: &[u8],
        random: &mut ChaCha20Rng,
        fuel: &mut Fuel,
    ) -> Result<Vec<u8>> {
        let key = self.public(fuel)?;
        let output = match padding {
            EncryptionPadding::None => unpadded(&key, data, |input| hazmat::rsa_encrypt(&key, input)),
            EncryptionPadding::Pkcs1 => key.encrypt(random, Pkcs1v15Encrypt, data),
            EncryptionPadding::Oaep { hash, label } => {
                fuel.charge_each(label.len(), hash.fuel_per_byte)?;
                hash.oaep_encrypt(&key, label, data, random)
            }
        };
        output.map_err(describe)
    }

    pub(crate) fn decrypt(
        &self,
        padding: &EncryptionPadding,
        data: &[u8],
        random: &mut ChaCha20Rng,
        fuel: &mut Fuel,
    ) -> Result<Vec<u8>> {
        let key = self.private_for_one_use(fuel)?;
        let output = match padding {
            EncryptionPadding::None => {
                unpadded(key.as_public_key(), data, |input| hazmat::rsa_decrypt_and_check(&key, Some(random), input))
            }
            EncryptionPadding::Pkcs1 => key.decrypt_blinded(random, Pkcs1v15Encrypt, data),
            EncryptionPadding::Oaep { hash, label } => {
                fuel.charge_each(label.len(), hash.fuel_per_byte)?;
                hash.oaep_decrypt(&key, label, data, random)
            }
        };
        output.map_err(describe)
    }
}

fn integer(bytes: &[u8]) -> Result<UintRef<'_>> {
    UintRef::new(bytes).map_err(invalid_key)
}

fn unpadded(
    key: &PublicKey,
    data: &[u8],
    raise: impl FnOnce(&BoxedUint) -> rsa::Result<BoxedUint>,
) -> rsa::Result<Vec<u8>> {
    if data.len() != key.size() {
        return Err(rsa::Error::InvalidPadLen);
    }
    let input = BoxedUint::from_be_slice(data, key.n_bits_precision())?;
    if input >= *key.n().as_ref() {
        return Err(rsa::Error::MessageTooLong);
    }
    let output = raise(&input)?.to_be_bytes();
    Ok(output[output.len() - key.size()..].to_vec())
}

fn describe(error: rsa::Error) -> String {
    match error {
        rsa::Error::MessageTooLong => "data too large for key size".to_owned(),
        rsa::Error::InvalidPadLen => "data without padding must be as long as the key".to_owned(),
        other => format!("RSA: {other}"),
    }
}
