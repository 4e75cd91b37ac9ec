export function main() {
  const shared = { n: 1 };
  const original = { shared, map: new Map([[shared, new Set([1n])]]), date: new Date(5), bytes: Uint16Array.of(7) };
  Object.assign(original, { self: original, error: new RangeError("far"), pattern: /a/gi });
  const copy = structuredClone(original);
  shared.n = original.bytes[0] = 2;
  let refusal;
  try {
    structuredClone({ main });
  } catch (error) {
    refusal = error.name;
  }
  const given = Uint8Array.of(9);
  const moved = [structuredClone(given, { transfer: [given.buffer] })[0], given.buffer.detached];
  const values = [copy.shared, copy.date.getTime(), copy.bytes[0], String(copy.pattern), String(copy.error)];
  return [...values, copy.self === copy, copy.map.get(copy.shared).has(1n), refusal, moved];
}
