import zlib from "node:zlib";

function messageOf(action) {
  try {
    return action();
  } catch (error) {
    return error.message.replace(" is not available in stepbox", "");
  }
}

export function main() {
  return [
    () => zlib.zstdCompressSync("a"),
    () => zlib.createZstdDecompress(),
    () => zlib.createGzip().params(1, 0),
    () => zlib.createBrotliCompress().flush(),
    () => zlib.brotliCompressSync("a", { params: { [zlib.constants.BROTLI_PARAM_LGWIN]: 10 } }),
    () => zlib.brotliCompressSync(Buffer.alloc((8 << 20) + 1)),
    () => zlib.brotliDecompressSync("plain text"),
    () => zlib.brotliDecompressSync(Buffer.alloc((9 << 20) + 1)),
    // An empty stream with a window of 1 GiB.
    () => zlib.brotliDecompressSync(Uint8Array.of(0x11, 0xde)),
  ].map(messageOf);
}
