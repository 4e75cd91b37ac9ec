import { once } from "node:events";
import http from "node:http";

class ProxyAgent extends http.Agent {
  addRequest() {}
}

const refusal = (act) => Promise.try(act).catch((error) => error.message.replace(" is not available in stepbox", ""));

export async function main(base) {
  await once(http.get(base, { agent: new ProxyAgent() }), "response");
  return Promise.all([
    refusal(() => http.get(base, { socketPath: "/tmp/a.sock" })),
    refusal(() => http.get(base, { headers: { Upgrade: "websocket" } })),
    refusal(() => http.createServer()),
  ]);
}
