// An MCP server over standard input and output, with one tool.

import { createInterface } from "node:readline";

const inputSchema = { type: "object", properties: { stage: { type: "string" } }, required: ["stage"] };

const methods = {
  initialize: () => ({
    protocolVersion: "2025-06-18",
    capabilities: { tools: {} },
    serverInfo: { name: "crm", version: "1" },
  }),
  "tools/list": () => ({ tools: [{ name: "list-deals", description: "Lists the deals.", inputSchema }] }),
  "tools/call": (params) => ({
    content: [],
    structuredContent: { stage: params.arguments.stage, processId: process.pid },
  }),
};

for await (const line of createInterface({ input: process.stdin })) {
  const { id, method, params } = JSON.parse(line);
  if (id === undefined) continue;
  const error = { code: -32601, message: `there is no method ${method}` };
  const outcome = method in methods ? { result: methods[method](params) } : { error };
  console.log(JSON.stringify({ jsonrpc: "2.0", id, ...outcome }));
}
