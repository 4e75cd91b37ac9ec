// The arrays have room for another item, and only their length forbids it.

function attempt(append) {
  const list = [1, 2, 3];
  list.pop();
  Object.defineProperty(list, "length", { writable: false });
  try {
    append(list);
  } catch (error) {
    return [error.name, list];
  }
  return list;
}

export function main() {
  return [attempt((list) => (list[2] = 9)), attempt((list) => list.push(9))];
}
