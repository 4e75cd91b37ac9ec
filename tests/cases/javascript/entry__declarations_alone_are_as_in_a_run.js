const MINUTE = 60 * 1000;
const TABLE = { sizes: [1, -2.5], pattern: /b+/g };
let calls = 0;

class Counter {
  #count = 1;
  next() {
    return ++this.#count;
  }
}

export const main = async (text) => [MINUTE, TABLE.sizes, text.match(TABLE.pattern), ++calls, new Counter().next()];
