#!/usr/bin/env node
'use strict';

const assert = require('assert');

function chunk(items, size) {
  return Array.from({ length: Math.ceil(items.length / size) }, (_, i) => items.slice(i * size, (i + 1) * size));
}

function main(argv) {
  const size = Number(argv[0] ?? 2);
  assert.deepStrictEqual(chunk([], size), []);
  assert.throws(() => chunk(null, size), TypeError);
  console.log(chunk([1, 2, 3, 4, 5], size));
}

module.exports = { chunk, main };

if (require.main === module) {
  main(process.argv.slice(2));
}
