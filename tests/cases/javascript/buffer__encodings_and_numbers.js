export function main() {
  const text = Buffer.from("héllo wörld?>");
  const encodings = ["hex", "base64", "base64url", "latin1", "ascii"];
  const numbers = Buffer.alloc(14);
  numbers.writeDoubleLE(1.5, numbers.writeInt32LE(-2, numbers.writeUInt16BE(258)));
  const shared = Buffer.from("abc");
  shared.slice(1).write("X");
  return {
    encoded: encodings.map((encoding) => text.toString(encoding)),
    decoded: [Buffer.from("aGk_\nPg", "base64"), Buffer.from("6869zz", "hex"), Buffer.from("hi", "utf16le")],
    numbers: [numbers.readUInt8(1), numbers.readInt32LE(2), numbers.readDoubleLE(6), `${numbers.readBigUInt64BE()}`],
    found: [
      text.indexOf("l"),
      text.lastIndexOf("l"),
      text.includes("wö"),
      text.indexOf(33),
      text.toString("utf8", 1, 3),
    ],
    joined: [`${Buffer.concat([shared, Uint8Array.of(33)])}`, `${Buffer.alloc(5, "ab")}`, Buffer.concat([shared], 2)],
    facts: [Buffer.byteLength("é"), Buffer.isBuffer(text.subarray(1)), text.equals(text), shared.compare(text)],
  };
}
