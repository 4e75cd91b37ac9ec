export async function main() {
  return {
    async *[Symbol.asyncIterator]() {
      yield* ["a", "b"];
    },
  };
}
