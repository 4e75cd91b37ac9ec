export function main(x) {
  if (x < 0) throw new Error(`bad ${x}`);
  return x;
}
