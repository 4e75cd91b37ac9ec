export function main(when: Date, id: bigint, never?: Date) {
  return [when.toISOString(), id + 1n, never];
}
