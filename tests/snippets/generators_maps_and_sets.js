function* fibonacci() {
  let [a, b] = [0n, 1n];
  while (true) {
    yield a;
    [a, b] = [b, a + b];
  }
}
console.log(fibonacci().filter((n) => n % 2n === 0n).drop(30).take(2).toArray());

const words = ['listen', 'silent', 'google', 'enlist', 'banana'];
const anagrams = Map.groupBy(words, (w) => [...w].sort().join(''));
console.log(anagrams);

const frontend = new Set(['ann', 'bo', 'cy']);
const backend = new Set(['bo', 'di']);
console.log(frontend.intersection(backend), frontend.union(backend).size);

const copy = structuredClone({ anagrams, when: new Date(Date.UTC(2024, 0, 15)) });
copy.anagrams.clear();
console.log(copy, anagrams.size, JSON.stringify(frontend));
