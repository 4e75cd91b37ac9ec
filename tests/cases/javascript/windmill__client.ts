import * as wmill from "windmill-client";

export async function main() {
  const before = await wmill.getState();
  await wmill.setState({ runs: 1 });
  await wmill.setVariable("f/demo/written", "new");
  await wmill.setResource({ a: 1 }, "f/demo/written");
  return {
    variable: await wmill.getVariable("f/demo/greeting"),
    resource: await wmill.getResource("$res:f/demo/service"),
    absent: [
      await wmill.getResource("f/demo/absent", true),
      await wmill.getResource("f/demo/absent").catch((error) => error.name),
    ],
    state: [before, await wmill.getState()],
    written: [await wmill.getVariable("f/demo/written"), await wmill.getResource("f/demo/written")],
    sums: await Promise.all([
      wmill.runScriptByPath("f/demo/add", { a: 1, b: 2 }),
      wmill.runScript("f/demo/add", null, { a: 3, b: 4 }),
    ]),
  };
}
