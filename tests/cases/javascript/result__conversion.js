export function main() {
  return {
    z: undefined,
    a: [NaN, Infinity, undefined],
    date: new Date(0),
    big: 2n ** 64n,
    map: new Map([[1, 2]]),
    bytes: Uint8Array.of(1),
    own: { toJSON: () => "custom" },
    text: "NaN bread",
  };
}
