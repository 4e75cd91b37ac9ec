//! AES and ChaCha20, a piece of a message at a time. The guest adds and removes padding, and compares tags.

use aes::cipher::consts::U16;
use aes::cipher::{
    BlockCipherDecrypt, BlockCipherEncrypt, BlockModeDecrypt, BlockModeEncrypt, InnerIvInit, KeyInit, KeyIvInit,
    StreamCipher, StreamCipherCore, StreamCipherSeek,
};
use aes::{Aes128, Aes192, Aes256, Block};
use aes_kw::{AesKw, InnerInit};
use chacha20::ChaCha20;
use chacha20poly1305::{AeadInOut, ChaCha20Poly1305};
use ghash::GHash;
use ghash::universal_hash::UniversalHash;
use serde::Deserialize;

use crate::bytes::Bytes;
use crate::fuel::Fuel;
use crate::refusal::Result;

const BLOCK_BYTES: usize = 16;
const FUEL_PER_KEY: u64 = 500;
const FUEL_PER_BYTE: u64 = 2;
const FUEL_PER_WRAPPED_BYTE: u64 = 32;
const GCM_COUNTER_BITS: u32 = 32;
/// The first block of ChaCha20's key stream is Poly1305's key.
const CHACHA_FIRST_BYTE: u64 = 64;

#[derive(Deserialize)]
pub(crate) struct Cipher {
    mode: Mode,
    key: Bytes,
    #[serde(default)]
    iv: Bytes,
    #[serde(default)]
    decrypts: bool,
    /// For a key stream, how many bytes of the message came before.
    #[serde(default)]
    offset: u64,
    /// For CTR, how many of the last bits of `iv` count. By default all do.
    counter_bits: Option<u32>,
}

#[derive(Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Mode {
    Ecb,
    Cbc,
    Ctr,
    Gcm,
    Kw,
    #[serde(rename = "chacha20-poly1305")]
    ChaCha20Poly1305,
}

trait Aes: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt {}

impl<C: KeyInit + BlockCipherEncrypt<BlockSize = U16> + BlockCipherDecrypt> Aes for C {}

impl Cipher {
    pub(crate) fn apply(&self, data: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        let rate = if self.mode == Mode::Kw { FUEL_PER_WRAPPED_BYTE } else { FUEL_PER_BYTE };
        fuel.charge(FUEL_PER_KEY)?;
        fuel.charge_each(data.len() + self.iv.len(), rate)?;
        match self.key.len() {
            _ if self.mode == Mode::ChaCha20Poly1305 => self.apply_chacha(data),
            16 => self.apply_aes::<Aes128>(data),
            24 => self.apply_aes::<Aes192>(data),
            _ => self.apply_aes::<Aes256>(data),
        }
    }

    /// The whole tag of a whole message.
    pub(crate) fn tag(&self, associated: &[u8], ciphertext: &[u8], fuel: &mut Fuel) -> Result<Vec<u8>> {
        fuel.charge(FUEL_PER_KEY)?;
        fuel.charge_each(associated.len() + ciphertext.len() + self.iv.len(), FUEL_PER_BYTE)?;
        match (&self.mode, self.key.len()) {
            (Mode::ChaCha20Poly1305, _) => self.poly1305_tag(associated, ciphertext),
            (Mode::Gcm, 16) => self.gcm_tag(&self.keyed::<Aes128>()?, associated, ciphertext),
            (Mode::Gcm, 24) => self.gcm_tag(&self.keyed::<Aes192>()?, associated, ciphertext),
            (Mode::Gcm, _) => self.gcm_tag(&self.keyed::<Aes256>()?, associated, ciphertext),
            _ => Err("the mode has no authentication tag".to_owned()),
        }
    }

    fn keyed<C: KeyInit>(&self) -> Result<C> {
        C::new_from_slice(&self.key).map_err(|_| format!("the cipher takes no key of {} bytes", self.key.len()))
    }

    fn iv_block(&self) -> Result<Block> {
        Block::try_from(&self.iv[..]).map_err(|_| format!("the IV must have {BLOCK_BYTES} bytes"))
    }

    fn apply_aes<C: Aes>(&self, data: &[u8]) -> Result<Vec<u8>> {
        let aes = self.keyed::<C>()?;
        match self.mode {
            Mode::Ctr => {
                let first = u128::from_be_bytes(self.iv_block()?.into());
                count(&aes, first, self.counter_bits.unwrap_or(u128::BITS), self.offset, data)
            }
            Mode::Gcm => {
                let offset = self.offset.saturating_add(BLOCK_BYTES as u64);
                count(&aes, u128::from_be_bytes(self.gcm_counter(&aes)?.into()), GCM_COUNTER_BITS, offset, data)
            }
            Mode::Kw => self.wrap(&AesKw::inner_init(aes), data),
            _ => self.apply_to_blocks(&aes, data),
        }
    }

    fn apply_to_blocks(&self, aes: &impl Aes, data: &[u8]) -> Result<Vec<u8>> {
        let mut output = data.to_vec();
        let (blocks, []) = Block::slice_as_chunks_mut(&mut output) else {
            return Err(format!("the length of the data is not a multiple of {BLOCK_BYTES} bytes"));
        };
        match (&self.mode, self.decrypts) {
            (Mode::Cbc, false) => cbc::Encryptor::inner_iv_init(aes, &self.iv_block()?).encrypt_blocks(blocks),
            (Mode::Cbc, true) => cbc::Decryptor::inner_iv_init(aes, &self.iv_block()?).decrypt_blocks(blocks),
            (_, false) => aes.encrypt_blocks(blocks),
            (_, true) => aes.decrypt_blocks(blocks),
        }
        Ok(output)
    }

    fn wrap(&self, wrapper: &AesKw<impl Aes>, data: &[u8]) -> Result<Vec<u8>> {
        if data.len() < BLOCK_BYTES + if self.decrypts { aes_kw::IV_LEN } else { 0 } {
            return Err(format!("AES-KW wraps no key of less than {BLOCK_BYTES} bytes"));
        }
        let mut buffer = vec![0; data.len() + aes_kw::IV_LEN];
        let output =
            if self.decrypts { wrapper.unwrap_key(data, &mut buffer) } else { wrapper.wrap_key(data, &mut buffer) };
        output.map(<[u8]>::to_vec).map_err(|error| format!("AES-KW: {error}"))
    }

    /// J₀ of NIST SP 800-38D. GCM is put together here from its two parts, since the crate `aes-gcm` fixes the length
    /// of the IV in a type, and takes no message in pieces.
    fn gcm_counter(&self, aes: &impl Aes) -> Result<Block> {
        match self.iv.len() {
            0 => Err("the IV must not be empty".to_owned()),
            12 => Ok(self.iv.iter().copied().chain([0, 0, 0, 1]).collect()),
            _ => Ok(ghash(aes, &[], &self.iv)),
        }
    }

    fn gcm_tag(&self, aes: &impl Aes, associated: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>> {
        let mut mask = self.gcm_counter(aes)?;
        aes.encrypt_block(&mut mask);
        Ok(ghash(aes, associated, ciphertext).iter().zip(mask).map(|(byte, mask)| byte ^ mask).collect())
    }

    fn apply_chacha(&self, data: &[u8]) -> Result<Vec<u8>> {
        let mut stream = ChaCha20::new_from_slices(&self.key, &self.iv)
            .map_err(|_| "ChaCha20 takes a key of 32 bytes and an IV of 12")?;
        let mut output = data.to_vec();
        stream
            .try_seek(self.offset.saturating_add(CHACHA_FIRST_BYTE))
            .and_then(|()| stream.try_apply_keystream(&mut output))
            .map_err(|_| "the message is too long for ChaCha20")?;
        Ok(output)
    }

    /// The library gives a tag only while it encrypts, so the message is decrypted first.
    fn poly1305_tag(&self, associated: &[u8], ciphertext: &[u8]) -> Result<Vec<u8>> {
        let mut message = self.apply_chacha(ciphertext)?;
        let nonce = self.iv[..].try_into().map_err(|_| "the IV must have 12 bytes")?;
        let tag =
            self.keyed::<ChaCha20Poly1305>()?.encrypt_inout_detached(nonce, associated, (&mut message[..]).into());
        Ok(tag.map_err(|error| error.to_string())?.to_vec())
    }
}

fn ghash(aes: &impl Aes, associated: &[u8], ciphertext: &[u8]) -> Block {
    let mut key = Block::default();
    aes.encrypt_block(&mut key);
    let mut hash = GHash::new(&key);
    hash.update_padded(associated);
    hash.update_padded(ciphertext);
    hash.update_padded([associated, ciphertext].map(|part| (8 * part.len() as u64).to_be_bytes()).as_flattened());
    hash.finalize()
}

/// CTR from `offset` bytes on, where only the last `bits` of the block `first` count and wrap around.
fn count(aes: &impl Aes, first: u128, bits: u32, offset: u64, data: &[u8]) -> Result<Vec<u8>> {
    if !(1..=u128::BITS).contains(&bits) {
        return Err("the counter must have 1 to 128 bits".to_owned());
    }
    let counted = u128::MAX >> (u128::BITS - bits);
    let skipped = (offset % BLOCK_BYTES as u64) as usize;
    let mut output = [&[0; BLOCK_BYTES][..skipped], data].concat();
    let blocks_before = u128::from(offset / BLOCK_BYTES as u64);
    if (blocks_before + output.len().div_ceil(BLOCK_BYTES) as u128).saturating_sub(1) > counted {
        return Err("the counter would repeat within the message".to_owned());
    }
    let start = first.wrapping_add(blocks_before) & counted;
    let bytes_to_wrap = (counted - start).saturating_add(1).saturating_mul(BLOCK_BYTES as u128);
    let wrap = bytes_to_wrap.min(output.len() as u128) as usize;
    let (before, after) = output.split_at_mut(wrap);
    for (counter, part) in [(start, before), (0, after)] {
        let block = (first & !counted | counter).to_be_bytes().into();
        ctr::CtrCore::<_, ctr::flavors::Ctr128BE>::inner_iv_init(aes, &block)
            .try_apply_keystream_partial(part.into())
            .map_err(|error| error.to_string())?;
    }
    output.drain(..skipped);
    Ok(output)
}
