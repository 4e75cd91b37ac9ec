//! Decodes an input that is text.

use std::io::{self, BufRead, BufReader, Cursor, Read};

use anyhow::{Result, bail};
use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};
use encoding_rs_io::DecodeReaderBytesBuilder;

const MAX_OPENING_BYTES: usize = 1 << 20;

/// UTF-8 without a byte-order mark. Bytes that are not valid stay, for a row to report.
pub(super) struct Text {
    pub(super) reader: Box<dyn BufRead + Send>,
    /// About how many bytes it has, if that is known.
    pub(super) size: Option<u64>,
}

/// What share of a text of `size` lies before `position`.
pub(super) fn share(position: u64, size: Option<u64>) -> f32 {
    size.map_or(0.0, |size| position as f32 / size.max(1) as f32)
}

impl Text {
    pub(super) fn decode(
        mut source: impl BufRead + Send + 'static,
        size: Option<u64>,
        named: Option<&'static Encoding>,
    ) -> Result<Self> {
        let encoding = match source.fill_buf()? {
            [0x1f, 0x8b, ..] => bail!("it is compressed; unpack it, or pipe it in with zcat"),
            [0xff, 0xfe, 0, 0, ..] | [0, 0, ..] | [_, 0, 0, 0, ..] => {
                bail!("it is UTF-32, or not text; save it as UTF-8")
            }
            [0xef, 0xbb, 0xbf, ..] => None,
            [0xfe, 0xff, ..] | [0, _, ..] => Some(UTF_16BE),
            [0xff, 0xfe, ..] | [_, 0, ..] => Some(UTF_16LE),
            _ => named.filter(|named| *named != encoding_rs::UTF_8),
        };
        let text = DecodeReaderBytesBuilder::new().encoding(encoding).utf8_passthru(true).strip_bom(true).build(source);
        let is_wide = encoding == Some(UTF_16BE) || encoding == Some(UTF_16LE);
        Ok(Self {
            reader: Box::new(BufReader::new(text)),
            size: size.map(|size| if is_wide { size / 2 } else { size }),
        })
    }

    /// Its first line with content, and all of it again.
    pub(super) fn opening(mut self) -> io::Result<(Vec<u8>, Self)> {
        let mut start = Vec::new();
        while start.trim_ascii().is_empty()
            && start.len() < MAX_OPENING_BYTES
            && (&mut self.reader).take(MAX_OPENING_BYTES as u64).read_until(b'\n', &mut start)? > 0
        {}
        let opening = start.trim_ascii().to_vec();
        Ok((opening, Self { reader: Box::new(Cursor::new(start).chain(self.reader)), size: self.size }))
    }
}
