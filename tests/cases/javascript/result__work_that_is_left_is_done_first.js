export function main(later) {
  const result = { done: false };
  const finish = () => (result.done = true);
  if (later === "tick") process.nextTick(finish);
  else Promise.resolve().then(finish);
  return result;
}
