export function main(rows) {
  rows[0].c = 1;
  delete rows[1].a;
  Object.freeze(rows[2]);
  delete rows[3].a;
  rows[3].a = 9;
  rows[4].b.k = 1;
  // Enough cycles to make the collector run.
  for (let i = 0; i < 20000; i++) {
    const garbage = { a: i, b: null };
    garbage.b = garbage;
  }
  return [rows.map((row) => JSON.stringify(row)), rows.map(Object.isFrozen)];
}
