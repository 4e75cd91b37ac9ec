//! The hash functions, and everything that is generic over one. The rest of the crate is not.

use std::marker::PhantomData;
use std::ops::Deref;

use hkdf::{GenericHkdf, HmacImpl};
use hmac::digest::common::hazmat::{SerializableState, SerializedState};
use hmac::digest::const_oid::AssociatedOid;
use hmac::digest::{Digest, FixedOutputReset};
use hmac::{Hmac, SimpleHmac};
use rand::rngs::ChaCha20Rng;
use rsa::{Oaep, Pkcs1v15Sign, PrivateKey, Pss, PublicKey};
use serde::Deserialize;

use crate::bytes::Bytes;
use crate::fuel::Fuel;
use crate::refusal::{Result, unavailable};

/// No block is longer. Even an empty message pays for one.
pub(crate) const BLOCK_BYTES: usize = 144;

#[derive(Clone, Copy, Deserialize)]
#[serde(try_from = "String")]
pub(crate) struct Hash {
    function: &'static dyn HashFunction,
    pub(crate) fuel_per_byte: u64,
}

impl TryFrom<String> for Hash {
    type Error = String;

    fn try_from(name: String) -> Result<Self> {
        use {md5::Md5, sha1::Sha1, sha2::*, sha3::*};
        let (function, fuel_per_byte): (&'static dyn HashFunction, _) = match name.as_str() {
            "md5" => (&Of::<Md5, Hmac<Md5>>(PhantomData), 2),
            "sha1" => (&Of::<Sha1, Hmac<Sha1>>(PhantomData), 1),
            "sha224" => (&Of::<Sha224, Hmac<Sha224>>(PhantomData), 1),
            "sha256" => (&Of::<Sha256, Hmac<Sha256>>(PhantomData), 1),
            "sha384" => (&Of::<Sha384, Hmac<Sha384>>(PhantomData), 2),
            "sha512" => (&Of::<Sha512, Hmac<Sha512>>(PhantomData), 2),
            "sha512-224" => (&Of::<Sha512_224, Hmac<Sha512_224>>(PhantomData), 2),
            "sha512-256" => (&Of::<Sha512_256, Hmac<Sha512_256>>(PhantomData), 2),
            "sha3-224" => (&Of::<Sha3_224, SimpleHmac<Sha3_224>>(PhantomData), 4),
            "sha3-256" => (&Of::<Sha3_256, SimpleHmac<Sha3_256>>(PhantomData), 4),
            "sha3-384" => (&Of::<Sha3_384, SimpleHmac<Sha3_384>>(PhantomData), 5),
            "sha3-512" => (&Of::<Sha3_512, SimpleHmac<Sha3_512>>(PhantomData), 7),
            _ => return Err(unavailable(format_args!("the hash `{name}`"))),
        };
        Ok(Self { function, fuel_per_byte })
    }
}

impl Hash {
    pub(crate) fn hmac(self, key: &[u8], data: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        fuel.charge_each(key.len() + data.len() + 3 * BLOCK_BYTES, self.fuel_per_byte)?;
        Ok(self.hmac_chain(key, data, 1).0)
    }
}

impl Deref for Hash {
    type Target = dyn HashFunction;

    fn deref(&self) -> &Self::Target {
        self.function
    }
}

/// A piece of a message, so that one of any length can be hashed.
#[derive(Deserialize)]
pub(crate) struct Part {
    hash: Hash,
    /// The reply for the piece before.
    state: Option<Bytes>,
    /// Whether more is to come, and so the reply is a state and not the digest.
    #[serde(default)]
    continues: bool,
}

impl Part {
    pub(crate) fn digest(&self, data: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        fuel.charge_each(data.len() + BLOCK_BYTES, self.hash.fuel_per_byte)?;
        self.hash.absorb(self, data).ok_or_else(|| "the state of the hash is damaged".to_owned())
    }
}

pub(crate) trait HashFunction {
    fn length(&self) -> usize;
    fn absorb(&self, part: &Part, data: &[u8]) -> Option<Vec<u8>>;
    /// Each HMAC is that of the one before. Gives the last, and the XOR of all.
    fn hmac_chain(&self, key: &[u8], data: &[u8], rounds: usize) -> (Vec<u8>, Vec<u8>);
    fn hkdf(&self, secret: &[u8], salt: &[u8], info: &[u8], output: &mut [u8]) -> Result<()>;
    fn pkcs1(&self) -> Pkcs1v15Sign;
    fn pss_sign(&self, key: &PrivateKey, salt: usize, digest: &[u8], random: &mut ChaCha20Rng) -> RsaOutput;
    fn pss_verify(&self, key: &PublicKey, salt: Option<usize>, digest: &[u8], signature: &[u8]) -> bool;
    fn oaep_encrypt(&self, key: &PublicKey, label: &[u8], data: &[u8], random: &mut ChaCha20Rng) -> RsaOutput;
    fn oaep_decrypt(&self, key: &PrivateKey, label: &[u8], data: &[u8], random: &mut ChaCha20Rng) -> RsaOutput;
}

type RsaOutput = rsa::Result<Vec<u8>>;

/// The digest `D` and its HMAC `M`.
struct Of<D, M>(PhantomData<(D, M)>);

impl<D, M> HashFunction for Of<D, M>
where
    D: Digest + FixedOutputReset + SerializableState + AssociatedOid,
    M: HmacImpl,
{
    fn length(&self) -> usize {
        <D as Digest>::output_size()
    }

    fn absorb(&self, part: &Part, data: &[u8]) -> Option<Vec<u8>> {
        let hasher = match &part.state {
            Some(state) => D::deserialize(&SerializedState::<D>::try_from(&state[..]).ok()?).ok()?,
            None => D::new(),
        };
        let hasher = hasher.chain_update(data);
        Some(if part.continues { hasher.serialize().to_vec() } else { hasher.finalize().to_vec() })
    }

    fn hmac_chain(&self, key: &[u8], data: &[u8], rounds: usize) -> (Vec<u8>, Vec<u8>) {
        let keyed = M::new_from_slice(key);
        let sign = |message: &[u8]| {
            let mut hmac = keyed.clone();
            hmac.update(message);
            hmac.finalize()
        };
        let mut link = sign(data);
        let mut combined = link.to_vec();
        for _ in 1..rounds {
            link = sign(&link);
            combined.iter_mut().zip(&link).for_each(|(byte, next)| *byte ^= next);
        }
        (link.to_vec(), combined)
    }

    fn hkdf(&self, secret: &[u8], salt: &[u8], info: &[u8], output: &mut [u8]) -> Result<()> {
        GenericHkdf::<M>::new(Some(salt), secret).expand(info, output).map_err(|error| error.to_string())
    }

    fn pkcs1(&self) -> Pkcs1v15Sign {
        Pkcs1v15Sign::new::<D>()
    }

    fn pss_sign(&self, key: &PrivateKey, salt: usize, digest: &[u8], random: &mut ChaCha20Rng) -> RsaOutput {
        key.sign_with_rng(random, Pss::<D>::new_with_salt(salt), digest)
    }

    fn pss_verify(&self, key: &PublicKey, salt: Option<usize>, digest: &[u8], signature: &[u8]) -> bool {
        key.verify(Pss { salt_len: salt, ..Pss::<D>::new() }, digest, signature).is_ok()
    }

    fn oaep_encrypt(&self, key: &PublicKey, label: &[u8], data: &[u8], random: &mut ChaCha20Rng) -> RsaOutput {
        key.encrypt(random, Oaep::<D>::new_with_label(label), data)
    }

    fn oaep_decrypt(&self, key: &PrivateKey, label: &[u8], data: &[u8], random: &mut ChaCha20Rng) -> RsaOutput {
        key.decrypt_blinded(random, Oaep::<D>::new_with_label(label), data)
    }
}
