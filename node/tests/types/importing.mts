// A consumer that uses the package with the SDKs' own types. It is type-checked, and not run.

import type Anthropic from "@anthropic-ai/sdk";
import { generateText, type LanguageModel } from "ai";
import type OpenAI from "openai";
import { DeniedError, Sandbox, tool, type BatchSummary, type RunRecord, type Target } from "stepbox";
import { z } from "zod";

const stock = tool({
  inputSchema: z.object({ sku: z.string(), shelf: z.number().default(1) }),
  outputSchema: z.number(),
  execute({ sku, shelf }, { signal }) {
    signal.throwIfAborted();
    // @ts-expect-error The schema makes it a string.
    sku.toFixed();
    return sku.length + shelf;
  },
});

await using sandbox = new Sandbox({
  timeout: "5s",
  executor: { maxSessions: 10 },
  tools: {
    stock,
    plain: ({ a }: { a: number }) => a,
    described: { inputSchema: { type: "object" }, execute: (args) => args.anything },
  },
  approve: async (question) => question.kind === "step" || "no tools today",
  onEvent: (event) => event.event === "step_ended" && event.step.usage.durationUs,
});

interface Pair {
  a: number;
  b: number;
}

export async function add(pair: Pair): Promise<number | undefined> {
  const record = await sandbox.run<number>("a + b", pair, { signal: AbortSignal.timeout(1000) });
  return record.error instanceof DeniedError ? undefined : record.unwrap();
}

export async function chart(): Promise<Buffer> {
  using session = sandbox.session({ language: "python" });
  await using fork = await session.fork();
  const record: RunRecord = await fork.run("draw()", null, { files: { a: "text", b: await session.save() } });
  return record.file("chart.png");
}

export async function price(target: Target, signal: AbortSignal): Promise<number> {
  const options = { map: { Qty: "units" }, args: { discount_percent: 10 }, retries: 2, timeout: "5s", signal };
  const summary: BatchSummary = await target.batch("orders.csv", new URL("file:///totals.csv"), options);
  if (summary.stopped) throw summary.stopped;
  // @ts-expect-error A batch needs an output.
  await target.batch("orders.csv");
  // @ts-expect-error A batch takes no files.
  await target.batch("orders.csv", "totals.csv", { files: {} });
  return summary.errors.timeout ?? summary.p50Us;
}

export async function mistakes() {
  // @ts-expect-error There is no such option.
  await sandbox.run("1", {}, { max_calls: 1 });
  // @ts-expect-error A component has no sessions.
  sandbox.session({ language: "component" });
  // @ts-expect-error Only a sandbox has a workspace.
  await sandbox.run("1", {}, { workspace: "." });
}

const runCode = await sandbox.asTool();

export const anthropic: Anthropic.Messages.Tool = runCode.anthropic();
export const chat: OpenAI.Chat.Completions.ChatCompletionTool = runCode.openai();
export const responses: OpenAI.Responses.Tool = runCode.openaiResponses();

export const answer = (block: Anthropic.Messages.ToolUseBlock): Promise<string> => runCode.call(block.input);

export async function ask(model: LanguageModel): Promise<string> {
  const { staticToolResults } = await generateText({ model, prompt: "Count.", tools: { run_code: runCode.aiSdk() } });
  return staticToolResults[0].output;
}
