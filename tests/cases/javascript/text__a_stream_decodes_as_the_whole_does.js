// Random bytes, most of them where the encodings' rules change, are decoded whole and in random pieces.

const ENCODINGS = "utf-8 utf-16le utf-16be gbk gb18030 big5 euc-jp iso-2022-jp shift_jis euc-kr latin1".split(" ");
const ESCAPES = ["1b2842", "1b284a", "1b2849", "1b2442", "1b2440", "1b24", "1b28", "1b"];
const MARKS = ["efbbbf", "fffe", "feff"];
const BYTES = "00 0a 21 24 2f 30 39 41 5c 7e 80 81 8e 8f 90 9f a0 a1 b0 bf c2 d8 dc e0 ed f0 f4 fc fe ff".split(" ");
const PARTS = [...ESCAPES, ...MARKS, ...BYTES, ...BYTES, "81308130", "f09f9880", "3dd800de", "d83dde00"];

let state = 1;
const below = (limit) => (state = (state * 48271) % 2147483647) % limit;

function inPieces(decoder, bytes) {
  let text = "";
  for (let at = 0; at < bytes.length; ) text += decoder.decode(bytes.subarray(at, (at += below(5))), { stream: true });
  return text + decoder.decode();
}

export function main(rounds = 150) {
  const differences = [];
  for (const encoding of ENCODINGS) {
    const decoder = new TextDecoder(encoding);
    for (let round = 0; round < rounds; round++) {
      const hex = Array.from({ length: 1 + below(10) }, () => PARTS[below(PARTS.length)]).join("");
      const bytes = Buffer.from(hex, "hex");
      if (inPieces(decoder, bytes) !== decoder.decode(bytes)) differences.push(`${encoding} ${hex}`);
    }
  }
  const japanese = new TextDecoder("shift_jis");
  const prompt = [0x93, 0xfa, 0x96, 0x7b].map((byte) => japanese.decode(Uint8Array.of(byte), { stream: true }));
  return { differences, prompt };
}
