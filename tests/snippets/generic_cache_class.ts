interface Store<K, V> {
  get(key: K): V | undefined;
  set(key: K, value: V): this;
}

abstract class Counted {
  protected hits = 0;
  abstract describe(): string;
}

class LRUCache<K, V> extends Counted implements Store<K, V> {
  private readonly entries = new Map<K, V>();
  private readonly capacity: number;

  constructor(capacity: number) {
    super();
    this.capacity = capacity;
  }

  get(key: K): V | undefined {
    if (!this.entries.has(key)) return undefined;
    const value = this.entries.get(key)!;
    this.hits++;
    this.set(key, value);
    return value;
  }

  set(key: K, value: V): this {
    this.entries.delete(key);
    this.entries.set(key, value);
    if (this.entries.size > this.capacity) this.entries.delete(this.entries.keys().next().value as K);
    return this;
  }

  override describe(): string {
    return `${this.entries.size}/${this.capacity} entries, ${this.hits} hit(s)`;
  }
}

const cache = new LRUCache<string, number>(2).set('a', 1).set('b', 2);
console.log(cache.get('a'), cache.set('c', 3).get('b'), cache.describe());
console.log(cache);
