import { fileURLToPath } from 'node:url';

export function parseDuration(text) {
  const units = { h: 3600, m: 60, s: 1 };
  let seconds = 0;
  for (const { groups } of text.matchAll(/(?<amount>\d+)(?<unit>[hms])/g)) {
    seconds += groups.amount * units[groups.unit];
  }
  return seconds;
}

export function main(samples = []) {
  console.log(`Parsing ${samples.length} samples`);
  for (const sample of samples) console.log(sample.padEnd(10), parseDuration(sample));
}

if (process.argv[1] === fileURLToPath(import.meta.url)) {
  main(['1h30m', '45s', '2h5m10s']);
}
console.log('the other usual check agrees:', import.meta.url === `file://${process.argv[1]}`);
