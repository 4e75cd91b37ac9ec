import { strict as assert } from 'node:assert';

export type Version = readonly [major: number, minor: number, patch: number];

export const parse = (text: string): Version => text.replace(/^v/, '').split('.').map(Number) as unknown as Version;
export const compare = (a: Version, b: Version): number => a[0] - b[0] || a[1] - b[1] || a[2] - b[2];

export async function main(tags: string[] = []): Promise<void> {
  assert.deepEqual(parse('v1.2.3'), [1, 2, 3]);
  console.log(tags.toSorted((a, b) => compare(parse(a), parse(b))));
}

if (import.meta.main) {
  await main(['v1.10.0', 'v1.2.3', 'v0.9.12', 'v1.2.10']);
}
