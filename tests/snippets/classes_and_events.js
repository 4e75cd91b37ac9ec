const EventEmitter = require('node:events');

class InsufficientFunds extends Error {
  constructor(missing) {
    super(`short by ${missing}`);
    this.name = 'InsufficientFunds';
  }
}

class Account extends EventEmitter {
  static #nextId = 1;
  #balance = 0;
  id = Account.#nextId++;

  get balance() {
    return this.#balance;
  }

  apply(amount) {
    if (this.#balance + amount < 0) throw new InsufficientFunds(-amount - this.#balance);
    this.#balance += amount;
    this.emit('change', new Entry(this.id, amount));
    return this;
  }
}

class Entry {
  constructor(account, amount) {
    Object.assign(this, { account, amount });
  }
}

const account = new Account();
account.once('change', () => console.log('first transaction!')).on('change', console.log);
try {
  account.apply(100).apply(-30).apply(-500);
} catch (err) {
  console.log(String(err), err instanceof InsufficientFunds);
}
console.log('balance:', account.balance);
