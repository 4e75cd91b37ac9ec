import { agentClass } from "../http/agent.js";
import { client } from "../http/client.js";
import { guarded } from "../support/missing.js";
import http from "./http.js";

const Agent = agentClass({ protocol: "https:", defaultPort: 443 }, http.Agent);

/** @type {any} */
const https = guarded("node:https", { ...client(() => https.globalAgent), Agent, globalAgent: new Agent() });

export default https;
