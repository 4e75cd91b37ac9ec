//! Decompresses a body piece by piece, no faster than it is read.

use std::io;

use async_compression::tokio::bufread::{DeflateDecoder, GzipDecoder, ZlibDecoder};
use bytes::Bytes;
use futures::stream::{self, BoxStream};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH};
use tokio::io::{AsyncBufReadExt, AsyncRead, AsyncReadExt};
use tokio_util::io::StreamReader;

const PIECE_BYTES: usize = 64 << 10;
const GZIP_START: u8 = 0x1f;

pub(super) type Pieces = BoxStream<'static, io::Result<Bytes>>;
type Compressed = StreamReader<Pieces, Bytes>;

enum Decoder {
    BeforeGzip(Compressed),
    BeforeDeflate(Compressed),
    Gzip(Box<GzipDecoder<Compressed>>),
    Deflate(Box<dyn AsyncRead + Send + Unpin>),
}

/// If `headers` name a compression that is known, those that then no longer hold are removed.
pub(super) fn decompressed(headers: &mut HeaderMap, pieces: Pieces) -> Pieces {
    let decoder = match headers.get(CONTENT_ENCODING).map(|name| name.as_bytes().to_ascii_lowercase()).as_deref() {
        Some(b"gzip" | b"x-gzip") => Decoder::BeforeGzip(StreamReader::new(pieces)),
        Some(b"deflate") => Decoder::BeforeDeflate(StreamReader::new(pieces)),
        _ => return pieces,
    };
    headers.remove(CONTENT_ENCODING);
    headers.remove(CONTENT_LENGTH);
    Box::pin(stream::try_unfold(decoder, Decoder::next_piece))
}

async fn peek(body: &mut Compressed) -> io::Result<Option<u8>> {
    Ok(body.fill_buf().await?.first().copied())
}

async fn read(reader: &mut (impl AsyncRead + Unpin)) -> io::Result<Option<Bytes>> {
    let mut piece = Vec::with_capacity(PIECE_BYTES);
    Ok((reader.read_buf(&mut piece).await? > 0).then(|| piece.into()))
}

impl Decoder {
    /// The piece is empty where it has only gone on to another state.
    async fn next_piece(self) -> io::Result<Option<(Bytes, Self)>> {
        let gzip = |body| Self::Gzip(Box::new(GzipDecoder::new(body)));
        let next = match self {
            Self::BeforeGzip(mut body) => peek(&mut body).await?.map(|_| gzip(body)),
            // Servers differ on whether `deflate` has zlib's header, which names method 8 in its low bits.
            Self::BeforeDeflate(mut body) => peek(&mut body).await?.map(|first| match first & 0x0f {
                8 => Self::Deflate(Box::new(ZlibDecoder::new(body))),
                _ => Self::Deflate(Box::new(DeflateDecoder::new(body))),
            }),
            Self::Deflate(mut decoder) => {
                return Ok(read(&mut decoder).await?.map(|piece| (piece, Self::Deflate(decoder))));
            }
            Self::Gzip(mut decoder) => {
                if let Some(piece) = read(&mut decoder).await? {
                    return Ok(Some((piece, Self::Gzip(decoder))));
                }
                // It may have several members, and padding after the last.
                let mut body = decoder.into_inner();
                (peek(&mut body).await? == Some(GZIP_START)).then(|| gzip(body))
            }
        };
        Ok(next.map(|decoder| (Bytes::new(), decoder)))
    }
}
