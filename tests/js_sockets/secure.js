// Each scenario gives the same in Node. `tests/all/js_sockets/peer.rs` has the commands that the peer takes.

import { createHash } from "node:crypto";
import { once } from "node:events";
import net from "node:net";
import tls from "node:tls";

const host = "127.0.0.1";

const textOf = async (socket) => Buffer.concat(await socket.toArray()).toString();
const failureOf = async (socket) => (await once(socket, "error"))[0];

const scenarios = {
  async connects(port) {
    const socket = tls.connect(port, host, { ALPNProtocols: ["other", "echo"] });
    const seen = [socket.encrypted, socket.authorized, socket instanceof net.Socket];
    for (const name of ["connect", "secureConnect", "end", "close"]) socket.on(name, () => seen.push(name));
    socket.write("echo\nearly");
    await once(socket, "secureConnect");
    seen.push(socket.authorized, socket.alpnProtocol, socket.getProtocol(), socket.getCipher().version);
    return [await textOf(socket.end()), seen];
  },

  async shows_the_certificate(port) {
    const socket = tls.connect({ host, port });
    await once(socket, "secureConnect");
    const certificate = socket.getPeerCertificate();
    socket.destroy();
    const { raw, fingerprint256, subject, issuer, subjectaltname, valid_from, valid_to, pubkey, serialNumber } =
      certificate;
    const isItsOwn =
      createHash("sha256").update(raw).digest("hex") === fingerprint256.replaceAll(":", "").toLowerCase();
    const names = [host, "127.0.0.2", "a.peer.test", "A.peer.test.", "peer.test", "a.b.peer.test"];
    const covers = names.map((name) => tls.checkServerIdentity(name, certificate)?.code ?? true);
    return [isItsOwn, subject, issuer, subjectaltname, valid_from, valid_to, pubkey.length, serialNumber, covers];
  },

  async starts_in_mid_connection(port) {
    const plain = net.connect(port, host);
    plain.write("starttls\n");
    const [answer] = await once(plain, "data");
    const socket = tls.connect({ socket: plain, servername: "a.peer.test" });
    const closed = Promise.all([once(plain, "close"), once(socket, "close")]);
    return [`${answer}`, await textOf(socket.end("echo\nhidden")), await closed];
  },

  async starts_on_a_socket_that_is_connecting(port) {
    return textOf(tls.connect({ socket: net.connect(port, host), host }).end("echo\nhidden"));
  },

  async closes_with_the_plain_socket(port) {
    const plain = net.connect(port, host);
    const socket = tls.connect({ socket: plain, host });
    await once(socket, "secureConnect");
    plain.destroy();
    await once(socket, "close");
    return socket.destroyed;
  },

  async carries_much(port) {
    const socket = tls.connect(port, host);
    socket.write("count\n");
    return textOf(socket.end(Buffer.alloc(1 << 20)));
  },

  async refuses_another_name(port) {
    return (await failureOf(tls.connect({ host, port, servername: "other.test" }))).code;
  },

  async asks_the_steps_own_check(port) {
    const checkServerIdentity = (name, { subject }) => new Error(`${subject.CN} is not pinned for ${name}`);
    return (await failureOf(tls.connect({ host, port, checkServerIdentity }))).message;
  },
};

export async function main(port) {
  const seen = {};
  for (const [name, scenario] of Object.entries(scenarios)) seen[name] = await scenario(port);
  return seen;
}
