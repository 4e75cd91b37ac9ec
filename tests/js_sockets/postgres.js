import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import postgres from "postgres";

export async function main(port, password, tls) {
  const url = `postgres://stepbox:${password}@127.0.0.1:${port}/stepbox`;
  const sql = postgres(url, { ssl: tls && "verify-full", max: 1 });
  const seen = { secure: (await sql`SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()`)[0].ssl === tls };

  await sql`CREATE TEMP TABLE notes (id int, body text, data jsonb, at timestamptz, raw bytea)`;
  const note = {
    id: 1,
    body: "'; -- é😀",
    data: sql.json({ a: [1] }),
    at: new Date(86400000),
    raw: Buffer.from([0, 255]),
  };
  [seen.row] = await sql`INSERT INTO notes ${sql(note)} RETURNING *`;
  seen.large = (await sql`SELECT ${"x".repeat(600000)}::text || 'y' AS text`)[0].text.length;
  const failing = sql.begin(async (sql) => {
    await sql`DELETE FROM notes`;
    await sql`SELECT 1 / 0`;
  });
  seen.error = await failing.catch((error) => error.code);
  await pipeline(Readable.from(["2\ttwo\n", "3\tthree\n"]), await sql`COPY notes (id, body) FROM STDIN`.writable());
  seen.copied = (await (await sql`COPY notes (id) TO STDOUT`.readable()).toArray()).join("");
  seen.batches = [];
  for await (const rows of sql`SELECT id FROM notes`.cursor(2)) seen.batches.push(rows.length);
  const notified = Promise.withResolvers();
  await sql.listen("news", notified.resolve);
  await sql.notify("news", "hello");
  seen.notified = await notified.promise;
  await sql.end();

  const refused = postgres(url.replace(password, "wrong"), { ssl: tls && "verify-full" });
  seen.refused = await refused`SELECT 1`.catch((error) => error.code);
  await refused.end();
  return seen;
}
