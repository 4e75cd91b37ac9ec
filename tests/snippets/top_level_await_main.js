import { setTimeout as delay } from 'node:timers/promises';

async function check(name, healthy) {
  await delay(2);
  if (!healthy) throw new Error(`${name} is down`);
  return `${name} ok`;
}

export default async function main() {
  const results = await Promise.allSettled([check('db', true), check('cache', false), check('queue', true)]);
  results.forEach((r) => console.log(r.status, '-', r.value ?? r.reason.message));

  try {
    await delay(60_000, null, { signal: AbortSignal.timeout(5) });
  } catch (err) {
    console.log(err.name, err.code);
  }
  return results.filter((r) => r.status === 'fulfilled').length;
}

const healthy = await main();
console.log(`${healthy}/3 healthy`);
