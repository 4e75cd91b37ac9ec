function main({ verbose = false } = {}) {
  const matrix = [[1, 2, 3], [4, 5, 6]];
  const transposed = matrix[0].map((_, col) => matrix.map((row) => row[col]));
  if (verbose) console.log('input:', matrix);
  console.log('transposed:', transposed);
}

const commands = { start: main };

function bootstrap(name) {
  const handler = commands[name];
  handler.call(null, { verbose: true });
}

bootstrap('start');
