const { parseArgs } = require('node:util') as typeof import('node:util');

interface Options {
  width: number;
}

function wrap(text: string, { width }: Options): string[] {
  return text.match(new RegExp(`\\S.{0,${width - 1}}(?=\\s|$)`, 'g')) ?? [];
}

function main(): number {
  const { values } = parseArgs({ options: { width: { type: 'string', default: '20' } } });
  const lines = wrap('The quick brown fox jumps over the lazy dog and runs far away', { width: Number(values.width) });
  lines.forEach((line: string, i: number) => console.log(`${i + 1}| ${line}`));
  return 0;
}

if (require.main === module) {
  process.exitCode = main();
}
