import assert from "node:assert/strict";
import EventEmitter, { once } from "node:events";
import { format, isDeepStrictEqual, types } from "node:util";

class Queue extends EventEmitter {}

export async function main() {
  const [queue, seen] = [new Queue(), []];
  queue.on("job", (id) => seen.push(`on ${id}`)).prependOnceListener("job", (id) => seen.push(`once ${id}`));
  setTimeout(() => [1, 2].forEach((id) => queue.emit("job", id)));
  seen.push(await once(queue, "job"));

  const target = new EventTarget();
  target.addEventListener("ping", (event) => seen.push(event.detail), { once: true });
  for (const detail of ["first", "second"]) target.dispatchEvent(new CustomEvent("ping", { detail }));

  assert(queue instanceof EventEmitter);
  assert.throws(() => queue.emit("error", new RangeError("unheard")), RangeError);
  assert.deepEqual({ a: new Set([[1]]), b: new Date(1) }, { b: new Date(1), a: new Set([[1]]) });
  assert.throws(() => assert.equal(1, "1"), { code: "ERR_ASSERTION", actual: 1 });
  assert.throws(() => assert.throws(() => {}), /Missing expected exception/);
  await assert.rejects(async () => assert.match("a", /b/, "no b"), { message: "no b" });
  const unequal = [isDeepStrictEqual([1], [1, undefined]), isDeepStrictEqual(new Map([[1, 2]]), new Map([[1, 3]]))];
  return [seen, unequal, format("%s:%d", "a", 1), types.isDate(new Date(0)), (await import("node:os")).EOL];
}
