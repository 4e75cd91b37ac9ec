import { agentClass } from "../http/agent.js";
import { ClientRequest } from "../http/client-request.js";
import { client } from "../http/client.js";
import { validateHeaderName, validateHeaderValue } from "../http/headers.js";
import { IncomingMessage } from "../http/incoming-message.js";
import { METHODS, STATUS_CODES } from "../http/names.js";
import { guarded } from "../support/missing.js";

const Agent = agentClass({ protocol: "http:", defaultPort: 80 });

/** @type {any} */
const http = guarded("node:http", {
  ...client(() => http.globalAgent),
  Agent,
  ClientRequest,
  globalAgent: new Agent(),
  IncomingMessage,
  maxHeaderSize: 16384,
  METHODS,
  STATUS_CODES,
  validateHeaderName,
  validateHeaderValue,
});

export default http;
