import pg, { Client, Pool } from "pg";

export async function main(port, password, tls) {
  const config = { host: "127.0.0.1", port, user: "stepbox", password, database: "stepbox", ssl: tls };
  const client = new Client({ ...config, enableChannelBinding: true });
  await client.connect();
  const one = async (text, values) => (await client.query(text, values)).rows[0];
  const seen = { secure: (await one("SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()")).ssl === tls };

  await client.query(
    "CREATE TEMP TABLE notes (id serial, body text, data jsonb, at timestamptz, raw bytea, tags int[])",
  );
  const values = ["'); DROP TABLE notes; -- é😀", { a: [1] }, new Date(86400000), Buffer.from([0, 255]), [1, 2]];
  seen.row = await one("INSERT INTO notes VALUES (DEFAULT, $1, $2, $3, $4, $5) RETURNING *", values);
  seen.large = (await one("SELECT $1::text || 'y' AS text", ["x".repeat(600000)])).text.length;
  seen.rows = (await client.query("SELECT n FROM generate_series(1, 500) n")).rowCount;
  seen.error = await one("SELECT 1 / 0").catch((error) => [error instanceof pg.DatabaseError, error.code]);
  const notified = new Promise((resolve) => client.once("notification", resolve));
  await client.query("LISTEN news; NOTIFY news, 'hello'");
  seen.notified = (await notified).payload;
  await client.end();

  const pool = new Pool({ ...config, max: 3 });
  const doubled = await Promise.all([1, 2, 3, 4, 5].map((n) => pool.query("SELECT $1::int * 2 AS n", [n])));
  seen.pool = [doubled.map(({ rows }) => rows[0].n), pool.totalCount];
  await pool.end();

  seen.refused = await new pg.Client({ ...config, password: "wrong" }).connect().catch((error) => error.code);
  return seen;
}
