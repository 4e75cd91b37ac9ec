console.log('1 sync start');

setTimeout(() => {
  console.log('7 first timeout');
  setImmediate(() => {
    setTimeout(() => console.log('11 nested timeout'), 0);
    console.log('10 immediate');
  });
  Promise.resolve().then(() => console.log('9 promise in timeout'));
  process.nextTick(() => console.log('8 nextTick in timeout'));
}, 0);

clearTimeout(setTimeout(() => console.log('cancelled'), 0));

Promise.resolve().then(() => console.log('5 promise'));
process.nextTick(() => console.log('4 nextTick'));

(async () => {
  console.log('2 async function starts at once');
  await undefined;
  console.log('6 after await');
})();

console.log('3 sync end');
