type Job<T> = () => Promise<T>;

async function runPool<T>(jobs: Job<T>[], limit: number): Promise<T[]> {
  const results = new Array<T>(jobs.length);
  let next = 0;
  const worker = async (): Promise<void> => {
    while (next < jobs.length) {
      const index = next++;
      results[index] = await jobs[index]!();
    }
  };
  await Promise.all(Array.from({ length: limit }, worker));
  return results;
}

async function main(): Promise<void> {
  let active = 0;
  let peak = 0;
  const jobs = [1, 2, 3, 4, 5].map((n): Job<number> => async () => {
    peak = Math.max(peak, ++active);
    await new Promise<void>((resolve) => setTimeout(resolve, 2));
    active--;
    return n ** 3;
  });
  console.log(await runPool(jobs, 2), { peak });
}

void main();
