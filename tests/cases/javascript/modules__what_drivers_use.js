import diagnostics from "diagnostics_channel";
import { StringDecoder } from "string_decoder";
import { isAnyArrayBuffer, isDate, isUint8Array } from "util/types";

function piecewise(encoding, bytes) {
  const decoder = new StringDecoder(encoding);
  return [decoder.encoding, Array.from(bytes, (byte) => decoder.write(Buffer.of(byte))).join("") + decoder.end()];
}

async function traced() {
  const seen = [];
  const channel = diagnostics.tracingChannel("query");
  const note = (event) => [event, ({ result, error }) => seen.push(`${event} ${result ?? error ?? ""}`.trim())];
  const subscribers = Object.fromEntries(["start", "end", "asyncStart", "asyncEnd", "error"].map(note));
  channel.subscribe(subscribers);
  channel.traceSync(() => 1);
  await channel.tracePromise(() => Promise.reject("lost")).catch(() => {});
  channel.traceCallback(
    (done) => done(null, 2),
    -1,
    {},
    null,
    () => seen.push("called back"),
  );
  return [seen.join("; "), channel.unsubscribe(subscribers), diagnostics.hasSubscribers("tracing:query:start")];
}

export async function main() {
  const bytes = Buffer.alloc(12);
  bytes.writeIntBE(-2, bytes.writeUIntLE(2 ** 40 + 5, 0, 6), 3);
  bytes.utf8Write("aéé", 9);
  return [
    ["UTF-8", "ucs2", "base64", "binary"].map((encoding) => piecewise(encoding, Buffer.from("aé😀", "utf16le"))),
    piecewise(undefined, Buffer.from("aé😀").subarray(0, -1)),
    [bytes.toString("hex"), bytes.readUIntLE(0, 6), bytes.readIntBE(6, 3), bytes.readIntLE(6, 3), bytes.utf8Slice(9)],
    [bytes.toString("hex", -1, 1), bytes.toString("hex", 11, 99), bytes.toString("hex", 5, 2)],
    [bytes.readInt16BE(6), bytes.readInt32BE(6), bytes.readUInt32BE(6), bytes.readInt32BE()],
    await Promise.all([-1, 9, 0.5].map((at) => Promise.try(() => bytes.readInt32BE(at)).catch(({ code }) => code))),
    [isDate(new Date(0)), isDate({}), isUint8Array(bytes), isAnyArrayBuffer(bytes.buffer), isAnyArrayBuffer(bytes)],
    await traced(),
  ];
}
