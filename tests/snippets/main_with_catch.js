const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

async function retry(fn, attempts) {
  for (let attempt = 1; ; attempt++) {
    try {
      return await fn(attempt);
    } catch (err) {
      if (attempt === attempts) throw err;
      console.warn(`Attempt ${attempt} failed: ${err.message}`);
      await sleep(2 ** attempt);
    }
  }
}

async function main() {
  const result = await retry(async (n) => {
    if (n < 3) throw new Error('503 Service Unavailable');
    return { status: 200, attempts: n };
  }, 5);
  console.log('Result:', result);
}

main().catch((err) => {
  console.error(err);
  process.exit(1);
});
