const wait = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const saved = [];

async function save(id) {
  await wait(5);
  saved.push(id);
  console.log('saved', id);
}

async function run() {
  ['a', 'b', 'c'].forEach(async (id) => {
    await save(id);
  });
  console.log('forEach returned with', saved.length, 'saved');
  await wait(50);
  console.log('finally saved:', saved);
}

// A watchdog that must not keep the process alive.
setTimeout(() => console.log('watchdog fired'), 60000).unref();

run();
console.log('started');
