import { env } from "node:process";

export async function main() {
  process.env.ADDED = 1;
  await Bun.sleep(1);
  const ticked = await new Promise((resolve) => process.nextTick(resolve, "ticked"));
  const hasJob = "WM_JOB_ID" in env;
  return [env.REGION, Bun.env.REGION, Deno.env.get("REGION"), env.USER, env.ADDED, hasJob, process.cwd(), ticked];
}
