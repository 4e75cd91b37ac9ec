import Redis from "ioredis";

export async function main(port, password) {
  const redis = new Redis({ host: "127.0.0.1", port, password });
  await redis.set("note", "é😀");
  const batch = await redis.multi().del("n").incr("n").get("note").exec();
  const listener = redis.duplicate();
  await listener.subscribe("news");
  const heard = new Promise((resolve) => listener.once("message", (_, message) => resolve(message)));
  await redis.publish("news", "hello");
  const seen = { batch: batch.slice(1), heard: await heard, error: await redis.incr("note").catch(({ name }) => name) };
  listener.disconnect();
  await redis.quit();
  return seen;
}
