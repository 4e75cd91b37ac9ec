//! PBKDF2, HKDF and scrypt.

use serde::Deserialize;

use crate::bytes::Bytes;
use crate::fuel::Fuel;
use crate::hashes::{BLOCK_BYTES, Hash};
use crate::refusal::{Result, unavailable};

const MAX_PBKDF2_ROUNDS: usize = 8192;
const MAX_HKDF_BLOCKS: usize = 255;
/// N × r × p. Each counts for 128 bytes of memory at most, so this is 32 MiB.
const MAX_SCRYPT_WORK: u64 = 1 << 18;
const MAX_SCRYPT_OUTPUT: usize = 64 << 10;
const FUEL_PER_SCRYPT_WORK: u64 = 350;

/// A part of PBKDF2, which the guest repeats.
#[derive(Deserialize)]
pub(crate) struct Pbkdf2Rounds {
    hash: Hash,
    /// The attachment is the password, of this length, and then the first message.
    key_length: usize,
    rounds: usize,
}

impl Pbkdf2Rounds {
    /// The last link of a chain of HMACs, and then the XOR of all.
    pub(crate) fn chain(&self, attachment: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        if !(1..=MAX_PBKDF2_ROUNDS).contains(&self.rounds) {
            return Err(format!("one query has 1 to {MAX_PBKDF2_ROUNDS} rounds"));
        }
        let (key, data) =
            attachment.split_at_checked(self.key_length).ok_or("the key is longer than the attachment")?;
        fuel.charge_each(attachment.len() + self.rounds * 2 * BLOCK_BYTES, self.hash.fuel_per_byte)?;
        let (link, combined) = self.hash.hmac_chain(key, data, self.rounds);
        Ok([link, combined].concat())
    }
}

#[derive(Deserialize)]
pub(crate) struct Hkdf {
    hash: Hash,
    salt: Bytes,
    info: Bytes,
    length: usize,
}

impl Hkdf {
    pub(crate) fn derive(&self, secret: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        let blocks = self.length.div_ceil(self.hash.length());
        if blocks > MAX_HKDF_BLOCKS {
            return Err(format!("HKDF gives at most {} bytes with this hash", MAX_HKDF_BLOCKS * self.hash.length()));
        }
        let hashed = secret.len() + self.salt.len() + (blocks + 2) * (self.info.len() + 2 * BLOCK_BYTES);
        fuel.charge_each(hashed, self.hash.fuel_per_byte)?;
        let mut output = vec![0; self.length];
        self.hash.hkdf(secret, &self.salt, &self.info, &mut output)?;
        Ok(output)
    }
}

#[derive(Deserialize)]
pub(crate) struct Scrypt {
    salt: Bytes,
    log_n: u8,
    r: u32,
    p: u32,
    length: usize,
}

impl Scrypt {
    pub(crate) fn derive(&self, password: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        let blocks = u64::from(self.r) * u64::from(self.p);
        let work = blocks.saturating_mul(2u64.saturating_pow(self.log_n.into()));
        if work > MAX_SCRYPT_WORK {
            return Err(unavailable(format_args!("scrypt with N * r * p above {MAX_SCRYPT_WORK}")));
        }
        if self.length > MAX_SCRYPT_OUTPUT {
            return Err(unavailable(format_args!("scrypt with a key of more than {MAX_SCRYPT_OUTPUT} bytes")));
        }
        // PBKDF2 makes the blocks from the salt, and the output from the blocks, 32 bytes at a time.
        let hashed_before = 4 * blocks * (self.salt.len() + 2 * BLOCK_BYTES) as u64;
        let hashed_after = self.length.div_ceil(32) as u64 * 128 * blocks;
        fuel.charge(work * FUEL_PER_SCRYPT_WORK + 2 * password.len() as u64 + hashed_before + hashed_after)?;
        let parameters = scrypt::Params::new(self.log_n, self.r, self.p).map_err(|error| error.to_string())?;
        let mut output = vec![0; self.length];
        if self.length > 0 {
            scrypt::scrypt(password, &self.salt, &parameters, &mut output).map_err(|error| error.to_string())?;
        }
        Ok(output)
    }
}
