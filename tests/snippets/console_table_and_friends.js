const products = [
  { name: 'Laptop', price: 999.99, stock: 4 },
  { name: 'Mouse', price: 25, stock: 0, discontinued: true },
];

console.table(products);
console.table({ north: { q1: 10, q2: 12 }, south: { q1: 7, q2: 9 } }, ['q2']);

console.group('Stock check');
for (const p of products) {
  console.count('checked');
  console.assert(p.stock > 0, '%s is out of stock', p.name);
}
console.info('%s costs %d (%i rounded down)', 'Laptop', 999.99, 999.99);
console.groupEnd();

const nested = { a: { b: { c: { d: [1, 2] } } } };
console.log(nested);
console.dir(nested, { depth: null });
console.error('one product needs attention');
console.log(Array.from({ length: 30 }, (_, i) => i * i));
