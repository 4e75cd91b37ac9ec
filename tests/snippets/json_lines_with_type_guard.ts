import * as fs from 'node:fs';
import type { PathLike } from 'node:fs';

type Reading = { sensor: string; value: number };

const isReading = (x: unknown): x is Reading =>
  typeof x === 'object' && x !== null && 'sensor' in x && typeof (x as Reading).value === 'number';

function* readings(file: PathLike): Generator<Reading> {
  for (const [i, line] of fs.readFileSync(file, 'utf-8').trim().split('\n').entries()) {
    try {
      const parsed: unknown = JSON.parse(line);
      if (isReading(parsed)) yield parsed;
      else console.warn(`line ${i + 1}: wrong shape`);
    } catch (err: unknown) {
      console.error(`line ${i + 1}: ${(err as Error).name}`);
    }
  }
}

fs.writeFileSync('data.jsonl', '{"sensor":"a","value":20.5}\n{"sensor":"b"}\n{oops\n{"sensor":"a","value":22}\n');
for (const reading of readings('data.jsonl')) console.log(reading);
fs.unlinkSync('data.jsonl');
