const crypto = require('crypto');
const { promisify, inspect } = require('util');

const url = new URL('https://api.example.com/v1/search?q=café au lait&page=2');
url.searchParams.set('page', '3');
url.searchParams.sort();
console.log(url.href);

const payload = Buffer.from(JSON.stringify({ sub: 42, path: url.pathname }));
const signature = crypto.createHmac('sha256', 'example-key').update(payload).digest('base64url');
console.log(`${payload.toString('base64url')}.${signature}`);
console.log(payload.subarray(0, 6), crypto.createHash('md5').update('hello').digest('hex'));

function lookup(key, callback) {
  setImmediate(callback, null, { key, bytes: new TextEncoder().encode(key) });
}
promisify(lookup)('né').then((found) => console.log(inspect(found, { breakLength: Infinity })));
