// Node's `tls.TLSSocket`, as a client. The host does the TLS.

import { unsupported } from "../core/errors.js";
import { codedError } from "../support/coded-error.js";
import { markMissing } from "../support/missing.js";
import { describeCertificate } from "./certificate.js";
import { connectArguments } from "./options.js";
import { connectionOf, Socket, takeOver } from "./socket.js";
import { alpnNames, reviewed } from "./tls-options.js";

/** Only `connect` makes a TLS socket. */
const FROM_CONNECT = Symbol("connect");

export class TLSSocket extends Socket {
  encrypted = true;
  authorized = false;
  authorizationError = null;
  /** @type {string | false | null} */
  alpnProtocol = null;
  /** @type {string | false | null} */
  servername = null;
  /** @type {import("../core/loop.js").Answer | undefined} */
  #agreed;
  #options;

  /** @param {unknown} origin @param {any} options */
  constructor(origin, options) {
    if (origin !== FROM_CONNECT) throw unsupported("making a TLSSocket other than by tls.connect");
    super({ ...options, allowHalfOpen: options.socket?.allowHalfOpen ?? options.allowHalfOpen });
    this.#options = options;
    if (!options.socket) return;
    if (!(options.socket instanceof Socket && connectionOf(options.socket))) {
      throw unsupported("TLS over anything but a net.Socket on which `connect` has been called");
    }
    if (options.socket.destroyed) return this.destroy(codedError(Error, "ERR_SOCKET_CLOSED", "Socket is closed"));
    takeOver(this, options.socket);
    this.#startTls();
  }

  /** @param {any[]} values */
  connect(...values) {
    super.connect(...values);
    if (!this.destroyed) this.#startTls();
    return this;
  }

  #startTls() {
    const { servername, host, socket, ALPNProtocols } = this.#options;
    const name = servername || (socket && host) || null;
    connectionOf(this)?.startTls({
      fields: { server_name: name, alpn: alpnNames(ALPNProtocols) },
      check: (answer) => this.#check(answer, name ?? connectionOf(this)?.peer.host),
      done: ({ value }) => {
        Object.assign(this, { authorized: true, alpnProtocol: value.alpn ?? false, servername: servername || false });
        this.emit("secureConnect");
        this.emit("secure");
        if (!this.isPaused()) this.read(0);
      },
    });
  }

  /**
   * A step may ask for more than the host does.
   * @param {import("../core/loop.js").Answer} answer
   * @param {string} name
   */
  #check(answer, name) {
    const { minVersion, checkServerIdentity } = this.#options;
    this.#agreed = answer;
    if (answer.value.version < minVersion) {
      return codedError(Error, "EPROTO", `the server has ${answer.value.version}, and the step wants ${minVersion}`);
    }
    try {
      return checkServerIdentity?.(name, this.getPeerCertificate());
    } catch (error) {
      return error;
    }
  }

  getPeerCertificate() {
    return this.#agreed ? describeCertificate(this.#agreed.body) : {};
  }

  getCertificate() {
    return {};
  }

  /** The host keeps sessions to itself. */
  getSession() {
    return undefined;
  }

  isSessionReused() {
    return false;
  }

  getProtocol() {
    return this.#agreed?.value.version ?? null;
  }

  getCipher() {
    const agreed = this.#agreed?.value;
    return agreed && { name: agreed.cipher, standardName: agreed.cipher, version: agreed.version };
  }
}

markMissing("TLSSocket", TLSSocket.prototype, "exportKeyingMaterial getFinished getPeerFinished");
markMissing("TLSSocket", TLSSocket.prototype, "getEphemeralKeyInfo getPeerX509Certificate renegotiate");

/** @param {any[]} values */
export function connect(...values) {
  const { options: given, listener } = connectArguments(values);
  const options = reviewed(given);
  const socket = new TLSSocket(FROM_CONNECT, options);
  if (listener) socket.once("secureConnect", listener);
  if (options.socket) return socket;
  if (options.timeout) socket.setTimeout(options.timeout);
  return socket.connect(options);
}
