export const main = () => ({ 2: undefined, a: undefined, b: [undefined, NaN, -0], c: Symbol("c"), d: { e: undefined }, f: "é\nš" });
