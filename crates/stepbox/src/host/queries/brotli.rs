//! Brotli for the JavaScript runtime, on whole inputs. Its tables would make every sandbox larger.

use std::io::Read;

use brotli::enc::BrotliEncoderParams;

/// The limits keep one query to some tenths of a second, or to two seconds for data that is made to be slow.
const MAX_PLAIN_BYTES: usize = 32 << 20;
const MAX_BYTES_TO_COMPRESS: usize = 8 << 20;
/// Enough for whatever `compress` gives. Each block has tables to build, however little it holds.
const MAX_BYTES_TO_DECOMPRESS: usize = 9 << 20;
/// Starts a stream whose window may have 1 GiB. The library allows that, but RFC 7932 and Node do not.
const LARGE_WINDOW_MARK: u8 = 0x11;
const NOT_VALID: &str = "the data is not valid Brotli";
/// For inputs up to a size: the best quality, and the fuel for each byte at that quality.
const EFFORTS: [(usize, u8, u64); 3] = [(64 << 10, 11, 1500), (2 << 20, 5, 50), (MAX_BYTES_TO_COMPRESS, 3, 20)];
const FUEL_TO_START: u64 = 1_000_000;
const FUEL_PER_COMPRESSED_BYTE: u64 = 16;
const FUEL_PER_DECOMPRESSED_BYTE: u64 = 4;
const BUFFER_BYTES: usize = 16 << 10;

pub(super) fn compress(plain: &[u8], quality: u8, fuel: &mut u64) -> Result<Vec<u8>, String> {
    let effort = EFFORTS.into_iter().find(|(size, ..)| plain.len() <= *size);
    let (_, best_quality, fuel_per_byte) = effort.ok_or("Brotli compresses at most 8MiB; use gzip for more")?;
    *fuel += FUEL_TO_START + fuel_per_byte * plain.len() as u64;
    let quality = quality.min(best_quality).into();
    let settings = BrotliEncoderParams { quality, size_hint: plain.len(), ..Default::default() };
    let mut compressed = Vec::new();
    brotli::BrotliCompress(&mut &*plain, &mut compressed, &settings).map_err(|error| error.to_string())?;
    Ok(compressed)
}

pub(super) fn decompress(compressed: &[u8], fuel: &mut u64) -> Result<Vec<u8>, String> {
    if compressed.len() > MAX_BYTES_TO_DECOMPRESS {
        return Err("Brotli decompresses at most 9MiB; use gzip for more".to_owned());
    }
    if compressed.first() == Some(&LARGE_WINDOW_MARK) {
        return Err(NOT_VALID.to_owned());
    }
    let mut plain = Vec::new();
    let read =
        brotli::Decompressor::new(compressed, BUFFER_BYTES).take(MAX_PLAIN_BYTES as u64 + 1).read_to_end(&mut plain);
    *fuel += FUEL_TO_START + FUEL_PER_COMPRESSED_BYTE * compressed.len() as u64;
    *fuel += FUEL_PER_DECOMPRESSED_BYTE * plain.len() as u64;
    read.map_err(|_| NOT_VALID)?;
    if plain.len() > MAX_PLAIN_BYTES {
        return Err("Brotli decompresses to at most 32MiB".to_owned());
    }
    Ok(plain)
}
