function thrown(action) {
  try {
    return action();
  } catch (error) {
    return error.name;
  }
}

export function main() {
  const { toLocaleUpperCase, localeCompare } = String.prototype;
  const methods = [Date.prototype.toLocaleDateString, [].toLocaleString, toLocaleUpperCase, localeCompare];
  const bytes = Object.defineProperty(new Uint16Array([1, 2000]), "length", { value: 1 });
  const detached = new Uint8Array(2);
  detached.buffer.transfer();
  return {
    shapes: methods.map((method) => `${method.name}/${method.length} ${"prototype" in method}`),
    refused: [
      () => localeCompare.call(null, "null"),
      () => Number.prototype.toLocaleString.call("1"),
      () => Date.prototype.toLocaleString.call({ getTime: () => 0 }),
      () => bytes.toLocaleString.call([1]),
      () => detached.toLocaleString(),
    ].map(thrown),
    lists: [bytes.toLocaleString(), [null, { toLocaleString: () => null }, 1234.5].toLocaleString("de")],
  };
}
