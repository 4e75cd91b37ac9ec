const fs = require('fs');
const path = require('path');

fs.writeFileSync(
  path.join(__dirname, 'stats.js'),
  `exports.mean = (xs) => xs.reduce((a, b) => a + b, 0) / xs.length;
   console.log('helper loaded, is main:', require.main === module);`
);
fs.writeFileSync(path.join(__dirname, 'scores.json'), JSON.stringify([88, 92, 79]));

const { mean } = require('./stats');
const scores = require('./scores.json');

console.log('mean:', mean(scores).toFixed(2));
console.log('cached:', require('./stats.js').mean === mean);
