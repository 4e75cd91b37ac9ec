export function main() {
  const bytes = new TextEncoder().encode("\ufeffé€😀\ud800");
  const decoder = new TextDecoder();
  let refusal;
  try {
    new TextDecoder("utf-8", { fatal: true }).decode(Uint8Array.of(0xff));
  } catch (error) {
    refusal = error.name;
  }
  return {
    bytes: [...bytes],
    streamed: [...bytes].map((byte) => decoder.decode(Uint8Array.of(byte), { stream: true })).join(""),
    latin: [new TextDecoder("latin1").encoding, new TextDecoder("latin1").decode(Uint8Array.of(0xe9).buffer)],
    wide: new TextDecoder("utf-16le").decode(Uint16Array.of(104, 105)),
    into: new TextEncoder().encodeInto("a€", new Uint8Array(3)),
    base64: [btoa("é"), atob("6Q==")],
    refusal,
  };
}
