// A CommonJS consumer. It is type-checked, and not run.

import stepbox = require("stepbox");

export async function add(): Promise<number> {
  const record: stepbox.RunRecord<number> = await new stepbox.Sandbox().run("a + b", { a: 19, b: 23 });
  return record.unwrap();
}
