// An agent only keeps its options, since the host makes the connections and shares them.

import EventEmitter from "../node/events.js";
import { callable } from "../support/callable.js";
import { missing } from "../support/missing.js";

/** @typedef {{protocol: string, defaultPort: number}} Scheme */

/** The methods by which a subclass makes connections of its own. */
const CONNECTING = ["addRequest", "createConnection", "createSocket"];
const connect = missing("a connection of an HTTP agent");

/**
 * @param {Scheme} scheme
 * @param {any} [Base]
 * @returns {any}
 */
export function agentClass(scheme, Base = EventEmitter) {
  /** @param {any} agent @param {any} [options] */
  const setUp = (agent, options) => {
    const { keepAlive = false, maxSockets = Infinity, maxFreeSockets = 256 } = options ?? {};
    Object.assign(agent, scheme, { options: { ...options }, keepAlive, maxSockets, maxFreeSockets });
    Object.assign(agent, { requests: {}, sockets: {}, freeSockets: {} });
  };
  class Agent extends Base {
    /** @param {object} [options] */
    constructor(options) {
      super();
      setUp(this, options);
    }

    destroy() {}
  }
  for (const name of CONNECTING) Agent.prototype[name] = connect;
  return callable(Agent, setUp);
}

/** As the agents for proxies do. @param {any} agent */
export const makesConnections = (agent) => CONNECTING.some((name) => agent[name] !== connect);
