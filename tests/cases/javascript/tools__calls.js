export async function main() {
  return {
    echo: await tools.echo({ a: [1] }),
    together: await Promise.all([tools.meet(), tools.meet()]),
    failure: await tools.fail().catch((error) => [error.name, error.message.includes("out of stock")]),
    unknown: await tools.absent().catch((error) => error.name),
    listed: Object.keys(tools).sort(),
  };
}
