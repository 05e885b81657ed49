// A worker that holds the connection to thenar, so that the skill's own thread can block on a call.

import { connect } from "node:net";
import { createInterface } from "node:readline";
import { workerData } from "node:worker_threads";

/** @type {{ ticket: string, channel: import("node:worker_threads").MessagePort, received: Int32Array }} */
const { ticket, channel, received } = workerData;
const [port, token] = ticket.split(":");

/** @type {(line: string | null) => void} */
function deliver(line) {
  channel.postMessage(line);
  Atomics.add(received, 0, 1);
  Atomics.notify(received, 0);
}

const socket = connect({ host: "127.0.0.1", port: Number(port), noDelay: true });
socket.on("close", () => deliver(null));
socket.write(token);
createInterface(socket).on("line", deliver).on("error", () => socket.destroy());
channel.on("message", (line) => socket.write(`${line}\n`));
