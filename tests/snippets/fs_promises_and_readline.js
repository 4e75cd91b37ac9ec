import { createReadStream } from 'fs';
import fs from 'fs/promises';
import os from 'os';
import path from 'path';
import readline from 'readline';

const dir = await fs.mkdtemp(path.join(os.tmpdir(), 'logs-'));
const file = path.join(dir, 'app.log');
await fs.writeFile(file, 'INFO boot\nERROR disk full\nINFO retry\n');
await fs.appendFile(file, 'WARN slow\nERROR disk full\n');

const counts = {};
for await (const line of readline.createInterface({ input: createReadStream(file), crlfDelay: Infinity })) {
  const [level] = line.split(' ');
  counts[level] = (counts[level] || 0) + 1;
}
console.log(counts, await fs.readdir(dir), (await fs.stat(file)).size);

await fs.rm(dir, { recursive: true, force: true });
await fs.readFile(file).catch((err) => console.log('after cleanup:', err.code));
