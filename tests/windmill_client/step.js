// The JavaScript side of tests/all/windmill_client.rs. step.py has the same functions.

import * as wmill from "windmill-client";
import { JobService } from "windmill-client";

export const main = (name, x = null) => functions[name](x);

const start = (name, x = null) => wmill.runScriptByPathAsync("f/a/step", { name, x });
const sleep = (milliseconds) => new Promise((resolve) => setTimeout(resolve, milliseconds));

const functions = {
  echo(x) {
    console.log("echo", x);
    return x;
  },
  fail(x) {
    throw new Error(x);
  },
  hang: () => sleep(3_600_000),
  async progress() {
    const seen = [await wmill.getProgress()];
    for (let index = 0; index < 3000; index++) await wmill.setProgress(Math.floor(index / 1000) * 25);
    for (const value of [10, 500]) {
      await wmill.setProgress(value);
      seen.push(await wmill.getProgress());
    }
    return seen;
  },
  async ids() {
    const own = process.env.WM_JOB_ID;
    return { own, root: await wmill.getRootJobId(), parent: (await JobService.getJob({ id: own })).parent_job };
  },
  async family() {
    const started = await start("ids");
    return { ...(await this.ids()), started, child: await wmill.waitJob(started), flow: process.env.WM_FLOW_JOB_ID };
  },
  email: (x) => wmill.usernameToEmail(x ?? process.env.WM_USERNAME),
  remember: (x) => wmill.setFlowUserState("key", x),
  remember_secret: async () => wmill.setFlowUserState("key", await wmill.getVariable("f/a/token")),
  async remember_much({ keys, bytes }) {
    for (let index = 0; index < keys; index++) await wmill.setFlowUserState(`key${index}`, "x".repeat(bytes));
  },
  recall: () => wmill.getFlowUserState("key"),
  /** Ends only if the other job runs at the same time. */
  async meet([own, other]) {
    await wmill.setResource(true, `f/a/${own}`);
    await wmill.setProgress(40);
    while (!(await wmill.getResource(`f/a/${other}`, true))) await sleep(200);
    return own;
  },
  async overlap() {
    const jobs = [await start("meet", ["left", "right"]), await start("meet", ["right", "left"])];
    return Promise.all(jobs.map(async (job) => [await wmill.waitJob(job), await wmill.getProgress(job)]));
  },
  many: (x) => Promise.all(Array.from({ length: x }, async (_, index) => wmill.waitJob(await start("echo", index)))),
  async poll(x) {
    const job = await start(x, "text");
    while (!(await wmill.getResultMaybe(job)).completed) await sleep(200);
    const result = await wmill.getResult(job);
    return [(await wmill.getResultMaybe(job)).success, x === "fail" ? result.error.message : result];
  },
  leave: (x) => start(x, "left behind"),
  async leave_and_fail() {
    await start("echo", "left behind");
    this.fail("own failure");
  },
  wait: (x) => wmill.waitJob(x),
  async cancel() {
    const id = await start("hang");
    const status = (await JobService.getJob({ id })).running ? "RUNNING" : "WAITING";
    await wmill.cancelJob(id, "enough");
    return [status, (await JobService.getJob({ id })).canceled, (await wmill.getResult(id)).error.message];
  },
  schedule: () => wmill.runScriptAsync("f/a/step", null, {}, 60),
  run_flow: ({ path, args }) => wmill.runFlow(path, args),
  start_flow: async ({ path, args }) => wmill.waitJob(await wmill.runFlowAsync(path, args)),
  links: (x) => wmill.getResumeUrls(x),
  async objects() {
    const written = await wmill.writeS3File({ s3: "a/b.bin" }, new Blob([new Uint8Array([0, 255, 10])]));
    const copy = await wmill.writeS3File(undefined, (await wmill.loadS3FileStream("s3:///a/b.bin")).stream());
    await wmill.writeS3File("s3:///text.txt", "é", undefined, "text/plain");
    await wmill.deleteS3File(written);
    return [written.s3, [...(await wmill.loadS3File(copy))], wmill.parseS3Object("s3://other/x/y")];
  },
  load: async (x) => new TextDecoder().decode(await wmill.loadS3File(x)),
  settings: (x) => wmill.denoS3LightClientSettings(x),
  async stubbed() {
    await wmill.setVariable("f/a/x", "not for the record");
    return Promise.all([wmill.getVariable("f/a/absent"), wmill.getIdToken("audience"), this.load({ s3: "absent" })]);
  },
  lacking: () => wmill.getIdToken("audience"),
  service: () => wmill.VariableService.createVariable({ workspace: "w", requestBody: { value: "not for the record" } }),
  base64: (x) => [new Uint8Array(x), new Uint8Array(x).buffer].map((bytes) => wmill.uint8ArrayToBase64(bytes)),
  tasks: (x) => wmill.task(functions.echo)(x),
};
