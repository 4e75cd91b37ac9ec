// Each scenario gives the same in Node. `tests/all/js_sockets/peer.rs` has the commands that the peer takes.

import { once } from "node:events";
import net from "node:net";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";

const host = "127.0.0.1";
const MEBIBYTE = 1 << 20;

/** Resolves, once the socket has closed, with all of its events but `data`. */
function eventsOf(socket) {
  const seen = [];
  for (const name of ["connect", "ready", "end", "finish", "timeout"]) {
    socket.on(name, () => seen.push(`${name} ${socket.readyState}`));
  }
  socket.on("error", (error) => seen.push(`error ${error.code} ${error.syscall}`));
  return new Promise((resolve) => socket.on("close", (hadError) => resolve([...seen, `close ${hadError}`])));
}

const textOf = async (socket) => Buffer.concat(await socket.toArray()).toString();

function codeOf(action) {
  try {
    action();
  } catch (error) {
    return `${error.name} ${error.code}`;
  }
}

const scenarios = {
  async writes_before_connecting_and_ends(port) {
    const socket = net.connect(port, host);
    const before = [socket.connecting, socket.pending, socket.readyState, socket.remotePort];
    let text = "";
    socket.setEncoding("utf8").on("data", (chunk) => (text += chunk));
    socket.write("echo\n");
    socket.write("c3a9", "hex");
    socket.end(new Uint8Array([33]));
    return [before, await eventsOf(socket), text, socket.bytesRead, socket.bytesWritten, socket.destroyed];
  },

  async ends_when_the_peer_does(port) {
    const socket = net.createConnection({ host, port: `${port}` }, () => socket.write("greet\n"));
    const events = await eventsOf(socket.resume());
    return [events, await new Promise((resolve) => socket.write("late", (error) => resolve(error.code)))];
  },

  async stays_half_open(port) {
    const socket = net.connect({ host, port, allowHalfOpen: true });
    const events = eventsOf(socket.resume());
    socket.write("greet\n");
    await once(socket, "end");
    const written = await new Promise((resolve) => socket.write("more", resolve));
    socket.end();
    return [written ?? null, await events];
  },

  async asks_the_writer_to_wait(port) {
    const socket = net.connect(port, host);
    await once(socket, "connect");
    const hadRoom = [socket.write("count\n"), socket.write(Buffer.alloc(24 * MEBIBYTE)), socket.writableNeedDrain];
    await once(socket, "drain");
    return [hadRoom, socket.writableLength, socket.remoteAddress, await textOf(socket.end())];
  },

  async reads_only_so_far_while_paused(port) {
    const socket = net.connect(port, host);
    socket.write(`flood ${4 * MEBIBYTE}\n`);
    let [length] = (await once(socket, "data")).map((chunk) => (socket.pause(), chunk.length));
    socket.on("data", (chunk) => (length += chunk.length));
    await new Promise((resolve) => setTimeout(resolve, 50));
    const heldBack = socket.bytesRead < MEBIBYTE;
    await once(socket.resume(), "close");
    return [heldBack, length];
  },

  async keeps_the_order_of_many_writes(port) {
    const socket = net.connect(port, host);
    await once(socket, "connect");
    const lines = Array.from({ length: 300 }, (_, index) => `${index},`.repeat(index % 50 === 7 ? 90000 : 3));
    const reused = Buffer.from("a");
    socket.write("echo\n");
    await new Promise((resolve) => socket.write(reused, resolve));
    reused.fill("b");
    const chunks = [];
    socket.on("data", (chunk) => chunks.push(chunk));
    await pipeline(Readable.from(lines), socket);
    if (!socket.readableEnded) await once(socket, "end");
    return Buffer.concat(chunks).toString() === `a${lines.join("")}`;
  },

  async is_iterated(port) {
    const socket = net.connect(port, host).setEncoding("utf8");
    socket.write("echo\none");
    for await (const chunk of socket) if (chunk.endsWith("e")) break;
    return socket.destroyed;
  },

  async times_out_and_goes_on(port) {
    const socket = net.connect(port, host, () => socket.setTimeout(20));
    await once(socket, "timeout");
    socket.setTimeout(0);
    return [socket.readyState, await textOf(socket.end("echo\nstill"))];
  },

  async reads_into_the_callers_buffer(port) {
    let text = "";
    const callback = (length, buffer) => {
      text += buffer.toString("latin1", 0, length);
      setTimeout(() => socket.resume());
      return false;
    };
    const socket = net.connect({ host, port, onread: { buffer: Buffer.alloc(3), callback } });
    await once(socket.end("echo\nabcdefgh"), "close");
    return text;
  },

  async is_destroyed_while_connecting(port) {
    const socket = net.connect(port, host);
    const written = new Promise((resolve) => socket.write("echo\n", (error) => resolve(error.code)));
    return [await eventsOf(socket.destroy()), await written];
  },

  async is_destroyed_with_a_write_stuck(port) {
    const socket = net.connect(port, host);
    await once(socket, "connect");
    socket.write("stall\n");
    socket.write(Buffer.alloc(24 * MEBIBYTE));
    return eventsOf(socket.destroy(Object.assign(new Error("given up"), { code: "MINE" })));
  },

  async is_aborted(port) {
    const controller = new AbortController();
    return eventsOf(net.connect({ host, port, signal: controller.signal }).on("ready", () => controller.abort()));
  },

  async is_reset(port) {
    const socket = net.connect(port, host);
    socket.write("reset\nunread");
    return eventsOf(socket);
  },

  async is_refused_and_connects_again(port, closedPort) {
    const socket = new net.Socket();
    const events = eventsOf(socket.connect(closedPort, host));
    const [error] = await once(socket, "error");
    const fields = [error.errno, error.address, error.port === closedPort];
    const isWorded = error.message.startsWith(`connect ECONNREFUSED ${host}:${closedPort}`);
    return [fields, isWorded, await events, await textOf(socket.connect(port, host).end("echo\nagain"))];
  },

  async refuses_bad_use(port) {
    const unconnected = new net.Socket();
    unconnected.write("x");
    const ended = net.connect(port, host).end("echo\n");
    ended.write("x");
    return [
      await Promise.all([eventsOf(unconnected), eventsOf(ended)]),
      [70000, -1, 1.5].map((bad) => codeOf(() => net.connect({ host, port: bad }))),
      codeOf(() => new net.Socket().write(5)),
      codeOf(() => new net.Socket().setTimeout(-1)),
    ];
  },

  tells_addresses_from_names() {
    const addresses = "1.2.3.4 1.2.3 01.2.3.4 256.1.1.1 db :: ::1 1::2::3 ::ffff:1.2.3.4 1:2:3:4:5:6:7:8 1:2:3:4:5:6:7";
    const more = "1:2:3:4:5:6:7:: 1:2:3:4:5:6:7::8 fe80::1%eth0 [::1] :1 12345:: 1.2.3.4%a ::: 1:2:3:4:5:6:1.2.3.4";
    return [...`${addresses} ${more}`.split(" "), "", undefined].map(net.isIP).join("");
  },
};

export async function main(port, closedPort) {
  const seen = {};
  for (const [name, scenario] of Object.entries(scenarios)) seen[name] = await scenario(port, closedPort);
  return seen;
}
