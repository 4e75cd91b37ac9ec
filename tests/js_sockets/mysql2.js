import mysql from "mysql2/promise";

export async function main(port, password, tls) {
  const config = { host: "127.0.0.1", port, user: "stepbox", password, database: "stepbox", ssl: tls ? {} : undefined };
  const connection = await mysql.createConnection({ ...config, allowPublicKeyRetrieval: true });
  const [[{ Value: version }]] = await connection.query("SHOW STATUS LIKE 'Ssl_version'");
  await connection.query("CREATE TEMPORARY TABLE notes (id int, body text, data json, raw blob)");
  await connection.query("INSERT INTO notes VALUES (?, ?, ?, ?)", [1, "'; -- é😀", '{"a":[1]}', Buffer.of(0, 255)]);
  const [[row]] = await connection.execute("SELECT * FROM notes WHERE id = ?", [1]);
  const error = await connection.query("SELECT nothing").catch(({ code }) => code);
  await connection.end();

  const pool = mysql.createPool({ ...config, connectionLimit: 2 });
  const doubled = await Promise.all([1, 2, 3].map(async (n) => (await pool.query("SELECT ? * 2 AS n", [n]))[0][0].n));
  await pool.end();
  return { secure: (version !== "") === tls, row, error, doubled };
}
