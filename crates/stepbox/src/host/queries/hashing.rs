//! Digests and HMACs for the runtimes.

use hmac::digest::Digest;
use hmac::{EagerHash, Hmac, KeyInit, Mac};

pub(super) enum Hashing<'a> {
    Digest,
    Hmac {
        key: &'a [u8],
    },
    /// Each HMAC is that of the one before. Gives the last, and then the XOR of all.
    Chain {
        key: &'a [u8],
        rounds: u32,
    },
}

pub(super) fn hash(algorithm: &str, hashing: Hashing<'_>, data: &[u8]) -> Result<Vec<u8>, String> {
    match algorithm {
        "md5" => with::<md5::Md5>(hashing, data),
        "sha1" => with::<sha1::Sha1>(hashing, data),
        "sha224" => with::<sha2::Sha224>(hashing, data),
        "sha256" => with::<sha2::Sha256>(hashing, data),
        "sha384" => with::<sha2::Sha384>(hashing, data),
        "sha512" => with::<sha2::Sha512>(hashing, data),
        _ => Err(format!("the hash `{algorithm}` is not available in stepbox")),
    }
}

fn with<D: EagerHash>(hashing: Hashing<'_>, data: &[u8]) -> Result<Vec<u8>, String> {
    let keyed = |key| Hmac::<D>::new_from_slice(key).map_err(|error| error.to_string());
    match hashing {
        Hashing::Digest => Ok(<D as Digest>::digest(data).to_vec()),
        Hashing::Hmac { key } => Ok(keyed(key)?.chain_update(data).finalize().into_bytes().to_vec()),
        Hashing::Chain { key, rounds } => {
            let keyed = keyed(key)?;
            let sign = |message: &[u8]| keyed.clone().chain_update(message).finalize().into_bytes();
            let mut link = sign(data);
            let mut combined = link.clone();
            for _ in 1..rounds {
                link = sign(&link);
                combined.iter_mut().zip(&link).for_each(|(byte, next)| *byte ^= next);
            }
            Ok([&link[..], &combined[..]].concat())
        }
    }
}
