async function* pages() {
  for (let page = 1; page <= 3; page++) {
    await new Promise((r) => setTimeout(r, 1));
    yield { page, items: [page * 10, page * 10 + 1] };
  }
}

async function main() {
  const all = [];
  for await (const { page, items } of pages()) {
    console.log('page %d: %j', page, items);
    all.push(...items);
  }
  return all;
}

(async () => {
  try {
    console.log('items:', await main());
  } finally {
    console.log('done');
  }
})();
console.log('started');
